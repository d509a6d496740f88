"""Audit checks of a graph's times: undated nodes, label delay and the fraud rate over time."""

from collections.abc import Iterator

import numpy as np
from scipy.special import bdtr, ndtr

from camostats import core
from camostats.core import FRAUD, NORMAL, UNKNOWN, Graph, format_time
from camostats.errors import format_list
from camostats.stats.audit.findings import MIN_Z_SCORE, Finding, is_auc_significant
from camostats.stats.ranking import compute_auc

_MIN_MISSING_TIME_AUC = 0.6
_PERIOD_COUNT = 10  # each with an equal number of labelled nodes
_MIN_DRIFT_RATIO = 3.0
_MAX_IMMATURE_RATIO = 0.2
_LATEST_FRACTIONS = (0.3, 0.2, 0.1, 0.05, 0.02)
_MAX_P_VALUE = ndtr(-MIN_Z_SCORE)


def check_times(graph: Graph) -> Iterator[Finding]:
    """Check for undated nodes, labels without a delay, immature labels and fraud rate drift."""
    if (times := get_arrival_times(graph)) is None:
        return
    yield from _check_undated_nodes(graph, np.isnan(times))
    rows = np.flatnonzero((graph.labels != UNKNOWN) & ~np.isnan(times))
    if not len(rows):
        return
    yield from _check_label_delay(graph)
    times, is_fraud = times[rows], graph.labels[rows] == FRAUD
    is_mature = np.ones(len(rows), bool)
    if (is_latest := _find_immature_nodes(times, is_fraud)) is not None:
        is_mature, rate = ~is_latest, is_fraud[is_latest].mean()
        finding = (
            f"From {format_time(times[is_latest].min(), graph.time_zone)}, {rate:.2%} of the "
            f"{is_latest.sum():,} labelled nodes are fraud, against "
            f"{is_fraud[is_mature].mean():.2%} before. Their fraud may not have been reported yet."
        )
        advice = (
            "A split by time tests on these nodes. If their labels are not final, leave the "
            "label cells empty and build again."
        )
        yield Finding("warning", "immature labels", "", rate, finding, advice)
    yield from _check_drift(times[is_mature], is_fraud[is_mature], graph.time_zone)


def get_arrival_times(graph: Graph) -> np.ndarray | None:
    """Return the time of each row, or of each account's first event; None without times."""
    return None if graph.times is None else core.derive_arrival_times(graph.events, graph.times)


def _check_undated_nodes(graph: Graph, is_undated: np.ndarray) -> Iterator[Finding]:
    if not (count := int(is_undated.sum())):
        return
    finding = f"{count:,} nodes have no time, such as {format_list(graph.nodes[is_undated][:3])}."
    fraud, normal = (is_undated[graph.labels == label] for label in (FRAUD, NORMAL))
    if len(fraud) and len(normal):
        auc = compute_auc(graph.labels, is_undated)
        auc = max(auc, 1 - auc)
        if auc >= _MIN_MISSING_TIME_AUC and is_auc_significant(auc, len(fraud), len(normal)):
            finding += (
                f" A missing time gives the label away (AUC {auc:.2f}): {fraud.mean():.0%} of "
                f"fraud and {normal.mean():.0%} of normal nodes have none."
            )
            advice = (
                "Export both classes with their times. A split by time leaves undated nodes out, "
                "and with `--random-split` a model can learn that the time is missing."
            )
            yield Finding("warning", "missing time predicts label", "", auc, finding, advice)
            return
    advice = "A split by time and a snapshot leave them out. Add their times to use them."
    yield Finding("note", "undated nodes", "", count, finding, advice)


def _check_label_delay(graph: Graph) -> Iterator[Finding]:
    recipe = graph.recipe or {}
    if recipe.get("label_delay") or recipe.get("label_time"):
        return
    if graph.label_times is None or not np.any(graph.label_times > graph.times):
        finding = (
            "Each label counts as known immediately after its row, so a model reads labels that "
            "would not have arrived yet, and its metrics are optimistic."
        )
        advice = (
            "Build with `--label-delay`, the time until a label is known, or with `--label-time`. "
            "If labels are immediate, state it with `--label-delay 0`."
        )
        yield Finding("warning", "no label delay", "", 0, finding, advice)


def _assign_periods(times: np.ndarray) -> np.ndarray:
    """Return the index of each time's period. Equal times share one, and no period is empty."""
    bounds = np.quantile(times, np.arange(_PERIOD_COUNT) / _PERIOD_COUNT, method="lower")
    return np.searchsorted(np.unique(bounds), times, "right") - 1


def _find_immature_nodes(times: np.ndarray, is_fraud: np.ndarray) -> np.ndarray | None:
    """Return the mask of the longest final period that has almost no fraud, or None."""
    periods = _assign_periods(times)
    # Unlike the mean, the median is not raised by an early burst of fraud.
    usual_rate = np.median(np.bincount(periods, is_fraud) / np.bincount(periods))
    for fraction in _LATEST_FRACTIONS:
        is_latest = times >= np.quantile(times, 1 - fraction, method="higher")
        node_count, fraud_count = is_latest.sum(), is_fraud[is_latest].sum()
        is_rare = fraud_count <= _MAX_IMMATURE_RATIO * usual_rate * node_count
        if is_rare and bdtr(fraud_count, node_count, usual_rate) < _MAX_P_VALUE:
            return is_latest
    return None


def _check_drift(times: np.ndarray, is_fraud: np.ndarray, zone: str | None) -> Iterator[Finding]:
    """Report the run of consecutive periods whose fraud rate differs most from that of the rest."""
    periods, overall_rate = _assign_periods(times), is_fraud.mean()
    starts, stops = np.triu_indices(periods.max() + 2, 1)
    counts, fraud_counts = (
        (totals := np.append(0, np.bincount(periods, weights).cumsum()))[stops] - totals[starts]
        for weights in (None, is_fraud)
    )
    variances = counts * (1 - counts / len(times)) * overall_rate * (1 - overall_rate)
    z_scores = (fraud_counts - counts * overall_rate) / np.sqrt(np.maximum(variances, 1))
    best = np.argmax(np.abs(z_scores) * (2 * counts <= len(times)))
    if abs(z_scores[best]) <= MIN_Z_SCORE:
        return
    is_inside = (periods >= starts[best]) & (periods < stops[best])
    rate, other_rate = is_fraud[is_inside].mean(), is_fraud[~is_inside].mean()
    if max(rate, other_rate) >= _MIN_DRIFT_RATIO * min(rate, other_rate):
        first, last = (format_time(f(times[is_inside]), zone) for f in (np.min, np.max))
        finding = (
            f"The fraud rate drifts: from {first} to {last} it is {rate:.2%}, against "
            f"{other_rate:.2%} at other times. That period has {is_inside.mean():.0%} of the "
            f"labelled nodes and {is_inside[is_fraud].mean():.0%} of the fraud."
        )
        advice = (
            "The metrics and the threshold of one period may not hold in another, and "
            "`--random-split` hides that. Compare periods with `camostats backtest`."
        )
        yield Finding("warning", "fraud rate drift", "", rate, finding, advice)
