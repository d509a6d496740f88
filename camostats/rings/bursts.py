"""Bursts: an account's partners, or a value's holders, that are alike in time or amount."""

import math
from collections.abc import Iterator

import numpy as np

from camostats.parallel import kernel
from camostats.rings.candidates import select_best_indices
from camostats.rings.concentration import compute_range_evidence
from camostats.rings.likelihood import compute_log_binomial

MIN_BURST_SIZE = 3

_MAX_BURST_SIZE = 200
_MAX_ORDINARY_SIZE = 32  # a larger group is a hub, which has its own prices and active period
_MIN_ACTIVE_FRACTION = 0.1
_CONTROL_FRACTION = 0.2
_MIN_CONTROL_COUNT = 100
_ORDINARY_P_VALUE = 0.01
_MIN_RATE_RATIO = 8  # of a hub's burst to its usual rate


def find_bursts(offsets: np.ndarray, bounds: np.ndarray) -> Iterator[tuple[np.ndarray, float]]:
    """Yield the entries and the evidence of the best burst of each group that has some evidence.

    Group g has the entries `offsets[g]:offsets[g + 1]`. `bounds` has the quantile bounds of each
    entry's features, shape (entries, F, 2), with time first and then any amount. The evidence
    allows for the number of groups. A feature in which groups are usually alike is ignored, and
    the evidence is deflated if more groups have bursts than the null allows.
    """
    sizes = np.diff(offsets)
    if not (tested_count := np.count_nonzero(sizes >= MIN_BURST_SIZE)):
        return
    bounds = np.where(_find_ordinary_features(offsets, bounds)[:, None], [0.0, 1.0], bounds)
    groups = np.repeat(np.arange(len(sizes)), sizes)
    orders = np.array([np.lexsort((keys, groups)) for keys in bounds[:, :2, 0].T])
    evidence, windows = _scan_windows(offsets, bounds, orders)
    control = _compute_control_level(evidence[sizes >= MIN_BURST_SIZE])
    inflation = max(control / -math.log(_CONTROL_FRACTION), 1)
    groups = np.flatnonzero(evidence > inflation)
    evidence = evidence[groups] / inflation - math.log(tested_count)
    for index in select_best_indices(evidence):
        order_index, start, stop = windows[groups[index]]
        yield orders[order_index, start:stop], float(evidence[index])


def _compute_control_level(evidence: np.ndarray) -> np.ndarray:
    """Return the level that `_CONTROL_FRACTION` of the rows exceed. A few rows are no control."""
    padding = np.zeros((max(_MIN_CONTROL_COUNT - len(evidence), 0), *evidence.shape[1:]))
    return np.quantile(np.concatenate([evidence, padding]), 1 - _CONTROL_FRACTION, axis=0)


def _find_ordinary_features(offsets: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Return the mask of the features after time in which many whole groups are concentrated."""
    starts = np.unique(offsets)[:-1]
    sizes = np.diff(starts, append=len(bounds))[:, None]
    fractions = np.maximum.reduceat(bounds[..., 1], starts) - np.minimum.reduceat(
        bounds[..., 0], starts
    )
    surprisals = -np.log(sizes) - (sizes - 1) * np.log(fractions)
    levels = _compute_control_level(surprisals[sizes[:, 0] >= MIN_BURST_SIZE])
    return np.append(False, levels[1:] > -math.log(_ORDINARY_P_VALUE))


@kernel
def _scan_windows(
    offsets: np.ndarray, bounds: np.ndarray, orders: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each group's best evidence, and its window as (row of `orders`, start, stop).

    A subset of c among d entries has the prior probability 1 / (C(d, c) (c − 1) (c − 2)).
    """
    best_evidence, windows = np.zeros(len(offsets) - 1), np.zeros((len(offsets) - 1, 3), np.int64)
    lows, highs = np.zeros(bounds.shape[1]), np.zeros(bounds.shape[1])
    for group in range(len(offsets) - 1):
        first, end = offsets[group], offsets[group + 1]
        feature_count, active_fraction = bounds.shape[1], 1.0
        if end - first > _MAX_ORDINARY_SIZE:
            span = bounds[orders[0, end - 1], 0, 1] - bounds[orders[0, first], 0, 0]
            feature_count, active_fraction = 1, max(span, _MIN_ACTIVE_FRACTION)
        for order_index in range(min(len(orders), feature_count)):
            for start in range(first, end - MIN_BURST_SIZE + 1):
                lows.fill(1)
                highs.fill(0)
                for stop in range(start + 1, min(start + _MAX_BURST_SIZE, end) + 1):
                    entry, count = orders[order_index, stop - 1], stop - start
                    for feature in range(feature_count):
                        lows[feature] = min(lows[feature], bounds[entry, feature, 0])
                        highs[feature] = max(highs[feature], bounds[entry, feature, 1])
                    expected_count = (highs[0] - lows[0]) / active_fraction * (end - first)
                    if count < MIN_BURST_SIZE or (
                        feature_count == 1 and _MIN_RATE_RATIO * expected_count > count
                    ):
                        continue
                    evidence = -math.log((count - 1) * (count - 2) * 2**feature_count)
                    evidence -= compute_log_binomial(end - first, count)
                    for feature in range(feature_count):
                        fraction = (highs[feature] - lows[feature]) / active_fraction
                        evidence += compute_range_evidence(fraction, count)
                    if evidence > best_evidence[group]:
                        best_evidence[group] = evidence
                        windows[group, 0] = order_index
                        windows[group, 1], windows[group, 2] = start, stop
    return best_evidence, windows
