"""Audit checks of the labels and their row order."""

from collections.abc import Iterator

import numpy as np

from camostats.core import FRAUD, NORMAL, UNKNOWN, Graph
from camostats.stats.audit.findings import MIN_Z_SCORE, Finding, is_auc_significant
from camostats.stats.audit.times import get_arrival_times
from camostats.stats.ranking import compute_auc

_MIN_LABELS_PER_CLASS = 30
_MIN_ROW_ORDER_AUC = 0.6
_TIME_ORDER_AUC_TOLERANCE = 0.05


def check_labels(graph: Graph) -> Iterator[Finding]:
    """Check for too few labels, a fraud-free prefix, and a row order that predicts the label."""
    fraud_count, normal_count = (int(np.sum(graph.labels == label)) for label in (FRAUD, NORMAL))
    minority_size = min(fraud_count, normal_count)
    if minority_size < _MIN_LABELS_PER_CLASS:
        consequence = "comparisons are rough" if minority_size else "classes cannot be compared"
        finding = (
            f"Only {fraud_count:,} fraud and {normal_count:,} normal nodes are labelled, "
            f"so {consequence}."
        )
        advice = "Label more nodes. `camostats suspects` needs no labels."
        yield Finding("warning", "few labels", "", minority_size, finding, advice)
    if minority_size:
        yield from _check_prefix(graph.labels)
        times = get_arrival_times(graph)
        if times is None or not _is_order_explained_by_time(graph.labels, times):
            yield from _check_row_order(graph, fraud_count, normal_count)


def _check_prefix(labels: np.ndarray) -> Iterator[Finding]:
    """Check for an initial run of normal nodes that is much longer than any later run."""
    known_labels = labels[labels != UNKNOWN]
    fraud_indices = np.flatnonzero(known_labels == FRAUD)
    label_count, prefix_length = len(known_labels), fraud_indices[0]
    max_later_run = np.diff(fraud_indices, append=label_count).max() - 1
    p_value = (1 - prefix_length / label_count) ** len(fraud_indices)
    is_long = prefix_length > 3 * max_later_run and prefix_length >= 0.02 * label_count
    # If `max_later_run` is 0, the rows are sorted by label, which `_check_row_order` reports.
    if max_later_run and is_long and p_value < 1e-6:
        prefix_end = int(np.argmax(labels == FRAUD))
        fraud_rate = len(fraud_indices) / (label_count - prefix_length)
        is_sorted = _has_few_runs(known_labels[prefix_length:])
        cause = (
            "The rest come in blocks too, so the file may simply be sorted."
            if is_sorted
            else "They may be unlabelled nodes stored as normal."
        )
        finding = (
            f"The first {prefix_end:,} nodes hold no fraud, against {fraud_rate:.1%} of the "
            f"rest. {cause}"
        )
        advice = f"If nobody checked them, add `--unlabelled-prefix {prefix_end}` to every command."
        yield Finding(
            "note" if is_sorted else "warning", "fraud-free prefix", "", prefix_end, finding, advice
        )


def _is_order_explained_by_time(labels: np.ndarray, times: np.ndarray) -> bool:
    """Return whether the row order separates the classes no better than the time order does."""
    tie_breakers = np.random.default_rng(0).random(len(times))
    orderings = labels, labels[np.lexsort((tie_breakers, times))]
    row_effect, time_effect = (abs(compute_auc(x, np.arange(len(x))) - 0.5) for x in orderings)
    row_count, time_count = (_count_transitions(x[x != UNKNOWN])[0] for x in orderings)
    return row_effect < time_effect + _TIME_ORDER_AUC_TOLERANCE and 2 * row_count >= time_count


def _check_row_order(graph: Graph, fraud_count: int, normal_count: int) -> Iterator[Finding]:
    labels = graph.labels
    auc, known_labels = compute_auc(labels, np.arange(len(labels))), labels[labels != UNKNOWN]
    transition_count, expected_count = _count_transitions(known_labels)
    two_sided_auc = max(auc, 1 - auc)
    if two_sided_auc >= _MIN_ROW_ORDER_AUC and is_auc_significant(auc, fraud_count, normal_count):
        finding = (
            f"The row number alone predicts the label (AUC {two_sided_auc:.2f}): "
            f"fraud comes {'late' if auc > 0.5 else 'early'} in the file"
            + (", which is sorted by label." if transition_count == 1 else ".")
        )
    elif _has_few_runs(known_labels):
        finding = (
            f"Labels come in blocks: the class changes {transition_count:,} times down the rows, "
            f"against {expected_count:,.0f} in a shuffled file."
        )
    else:
        return
    split = "shuffles before it splits" if graph.times is None else "splits by time, not by row"
    advice = (
        "Never split by position, break ties by row, or give a model the row number or an id "
        f"that follows it. `camostats train` {split}."
    )
    yield Finding("warning", "row order", "", two_sided_auc, finding, advice)


def _count_transitions(labels: np.ndarray) -> tuple[int, float]:
    """Return how many consecutive 0/1 `labels` differ, and the expected count in random order."""
    rate = labels.mean()
    return int(np.count_nonzero(np.diff(labels))), float(2 * len(labels) * rate * (1 - rate))


def _has_few_runs(labels: np.ndarray) -> bool:
    """Apply the Wald–Wolfowitz runs test, and require under half the expected transitions."""
    count, expected = _count_transitions(labels)
    standard_error = np.sqrt(max(expected * (expected - 1), 0) / max(len(labels) - 1, 1))
    return bool(count < min(expected / 2, expected - MIN_Z_SCORE * standard_error))
