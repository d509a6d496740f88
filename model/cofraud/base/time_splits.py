"""Assign the nodes of a graph with times to the training, validation and test sets."""

import numpy as np
import pandas as pd

from camostats import core
from camostats.core import FRAUD, NORMAL, SPLIT_NAMES, UNKNOWN, Graph, format_time
from camostats.errors import CamostatsError, format_list

TRAIN, VALIDATION, TEST, UNASSIGNED = 0, 1, 2, -1

_REFIT_RECENT_FRACTION, _REFIT_VALIDATION_RATE = 0.2, 0.5


def choose_test_start(graph: Graph, fraction: float) -> float:
    """Return the first time after `fraction` of the labelled rows, or of the accounts' events."""
    if graph.times is None:
        raise CamostatsError(
            f"a split by time needs times, and {graph.name} has none; build with --time"
        )
    times = graph.times[graph.labels != UNKNOWN]
    if graph.events is not None and not core.has_timed_rows(graph):
        times = graph.events.times
    distinct_times = np.unique(times := times[~np.isnan(times)])
    if len(distinct_times) < len(SPLIT_NAMES):
        raise CamostatsError(
            f"a split by time needs 3 distinct times, and the labelled nodes have only "
            f"{len(distinct_times)}; use --random-split{describe_undated_nodes(graph)}"
        )
    index = np.searchsorted(distinct_times, np.quantile(times, fraction, method="lower"), "right")
    return float(distinct_times[np.clip(index, 2, len(distinct_times) - 1)])


def assign_by_time(
    graph: Graph, start: float, end: float, fractions: np.ndarray, seed: int
) -> np.ndarray:
    """Return the split codes for a model that is trained before `start` and tested until `end`.

    `fractions` holds the cumulative fractions of the training and the validation set.
    """
    labels, is_past = graph.get_known_labels(start), graph.find_past_nodes(start)
    codes = np.where(graph.find_past_nodes(end) & ~is_past, TEST, UNASSIGNED).astype(np.int8)
    if core.has_timed_rows(graph):
        assert graph.times is not None
        if (is_known := labels != UNKNOWN).any():
            # Unlabelled rows count too, since it is unknown which of them will get a label.
            known_times = graph.times[is_known]
            times = graph.times[
                (graph.times >= known_times.min()) & (graph.times <= known_times.max())
            ]
            boundary = np.quantile(times, fractions[0] / fractions[1], method="lower")
            boundary = min(
                boundary, known_times[known_times < known_times.max()].max(initial=times.min())
            )
            codes[is_known] = np.where(graph.times[is_known] <= boundary, TRAIN, VALIDATION)
        return codes
    for label in FRAUD, NORMAL, UNKNOWN:  # no later label affects the assignment
        rows = np.flatnonzero(is_past & (labels == label))
        ranks = _rank_nodes(graph, rows, seed)
        # A known fraud cannot be tested.
        boundaries = fractions / fractions[1] if label == FRAUD else fractions
        codes[rows] = np.searchsorted(boundaries, (ranks + 0.5) / max(len(rows), 1))
    return np.where((labels == UNKNOWN) & (codes != TEST), UNASSIGNED, codes).astype(np.int8)


def assign_for_refit(graph: Graph, labels: np.ndarray, seed: int, *, by_time: bool) -> np.ndarray:
    """Return codes in which a tenth of each class validates, recent nodes if `by_time`."""
    codes = np.where(labels == UNKNOWN, UNASSIGNED, TRAIN).astype(np.int8)
    for label in FRAUD, NORMAL:
        rows = np.flatnonzero(labels == label)
        count = max(round(_REFIT_RECENT_FRACTION * _REFIT_VALIDATION_RATE * len(rows)), 1)
        if by_time and graph.times is not None and len(rows):
            times = graph.times[rows]
            rows = rows[times >= np.quantile(times, 1 - _REFIT_RECENT_FRACTION, method="lower")]
        codes[rows[_rank_nodes(graph, rows, seed) < count]] = VALIDATION
    return codes


def describe_undated_nodes(graph: Graph) -> str:
    """Return a clause on the labelled nodes without a time, or "" if there are none."""
    if graph.times is None or not (mask := np.isnan(graph.times) & (graph.labels != UNKNOWN)).any():
        return ""
    column = (graph.recipe or {}).get("time") or "time"
    examples = format_list(graph.nodes[mask][:3])
    return f"; {mask.sum():,} labelled nodes have an empty {column}, such as {examples}"


def describe_late_labels(graph: Graph, start: float) -> str:
    """Return a clause on the earlier nodes whose labels came after `start`, or "" if none did."""
    is_late = graph.find_past_nodes(start) & (graph.get_known_labels(start) != graph.labels)
    if not is_late.any():
        return ""
    fraud_count = np.count_nonzero(graph.labels[is_late] == FRAUD)
    return (
        f"; {is_late.sum():,} labels ({fraud_count:,} fraud) came too late for training, at or "
        f"after {format_time(start, graph.time_zone)}"
    )


def _rank_nodes(graph: Graph, rows: np.ndarray, seed: int) -> np.ndarray:
    """Return a pseudo-random rank for each of `rows`, which does not depend on their order."""
    hashes = pd.util.hash_array(core.hash_nodes(graph, rows) + np.uint64(seed))
    return np.argsort(np.argsort(hashes, kind="stable"))
