"""Group CamoBoost's column contributions into causes, and describe them."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from camostats import suspicion
from camostats.core import Graph
from camostats.features import (
    AGGREGATE_FAMILIES,
    TRANSFER_AMOUNT_FAMILIES,
    Statistic,
    TransferStatistic,
    compute_transfer_statistics,
    count_labelled_neighbours,
    count_labelled_partners,
)
from cofraud import reasons
from cofraud.boost.layout import NODE_FAMILIES
from cofraud.boost.transfer_reasons import describe_transfer_statistic
from cofraud.boost.trees import sum_by_key
from cofraud.reasons import CategoryKey, Evidence

_SUBJECT_TEMPLATES = {
    "degree": "the number of its {0} neighbours",
    "pagerank": "its PageRank in {0} relative to the average",
    "overlap": "the overlap of its {0} and {1} neighbours",
    "neighbour-degree": "the typical number of {1} links among its {0} neighbours",
    "mean": "the mean of {feature} among its {0} neighbours",
    "difference": "{feature} minus the mean of its {0} neighbours",
    "spread": "the spread of {feature} among its {0} neighbours",
}
_COMPARISON_PHRASES = {
    "two-hop-excess": ("are closer to known fraud", "are further from known fraud"),
    "neighbour-score": ("look more suspicious", "look less suspicious"),
}
_ZERO_FILLED_FAMILIES = ("pagerank", "two-hop-excess")  # an isolated node has 0 instead of NaN


def build_evidence(
    graph: Graph,
    one_hot_sources: dict[str, CategoryKey],
    values: dict[Statistic, np.ndarray],
    rows: np.ndarray,
    contributions: np.ndarray,
) -> Evidence:
    """Return the evidence for `rows`, from `contributions` of shape (rows, columns of `values`)."""
    relation_counts = count_labelled_neighbours(graph, graph.labels)
    neighbour_counts = {
        name: counts[:, rows].astype(np.int64)
        for name, counts in zip(graph.relations, relation_counts, strict=True)
    }
    columns, contributions = _distribute_total_excess(values, rows, contributions)
    keys = [_get_cause(column, one_hot_sources) for column in columns]
    causes, weights = sum_by_key(keys, contributions)

    amounts = _compute_amounts(graph, causes)
    label_kind = "training" if graph.times is None else "known"  # a timed model reads new labels

    @cache
    def get_partner_counts(name: str) -> dict[str | None, np.ndarray]:
        return dict(
            zip(("in", "out"), count_labelled_partners(graph, name, graph.labels), strict=True)
        )

    def describe_transfers(cause: TransferStatistic, row: int) -> str:
        if cause.family == "fraud-exposure":
            counts = get_partner_counts(cause.relations[0])[cause.direction][:, row].astype(
                np.int64
            )
            noun = "payer" if cause.direction == "in" else "payee"
            return f"{_describe_labelled_neighbours(noun, *counts)} ({label_kind} labels)"
        value, inflows = amounts.get(cause, values[cause])[row], amounts.get(_get_inflow(cause))
        received = None if inflows is None or cause.inner else inflows[row]
        return describe_transfer_statistic(graph, cause, float(value), received)

    def describe_cause(node_index: int, cause_index: int) -> str:
        cause, row = causes[cause_index], rows[node_index]
        if isinstance(cause, TransferStatistic):
            return describe_transfers(cause, row)
        if cause.family == "position":
            return f"its region of the graph has more fraud than others ({label_kind} labels)"
        if cause.family == "own":
            return reasons.describe_feature(graph.features[cause.feature], row)
        for name in cause.relations[: 2 if cause.family == "overlap" else 1]:
            if not graph.relations[name].degrees[row]:
                return f"it has no neighbours in {name}"
        relation_name = cause.relations[0]
        if cause.family == "fraud-excess":
            counts = neighbour_counts[relation_name][:, node_index]
            noun = f"{relation_name} neighbour"
            return f"{_describe_labelled_neighbours(noun, *counts)} ({label_kind} labels)"
        if cause.feature in one_hot_sources:
            (name, category), fraction = one_hot_sources[cause.feature], values[cause][row]
            return f"{name} is {category} for {fraction:.0%} of its {relation_name} neighbours"
        if cause.family in _ZERO_FILLED_FAMILIES:
            has_edges = graph.relations[relation_name].degrees > 0
            return _describe_statistic(cause, np.where(has_edges, values[cause], np.nan), row)
        return _describe_statistic(cause, values[cause], row)

    return Evidence(weights, describe_cause)


def _compute_amounts(graph: Graph, causes: list[Statistic]) -> dict[Statistic, np.ndarray]:
    """Return the amounts that the reasons of `causes` quote, with more digits than float32 has."""
    statistics = [
        _get_inflow(cause) if cause.family == "pass-through" else cause
        for cause in causes
        if isinstance(cause, TransferStatistic)
        and cause.family in (*TRANSFER_AMOUNT_FAMILIES, "pass-through")
    ]
    return dict(compute_transfer_statistics(graph, list(dict.fromkeys(statistics))))


def _get_inflow(statistic: TransferStatistic) -> TransferStatistic:
    """Return the statistic of the total amount received in the currency of `statistic`."""
    return replace(statistic, family="total-amount", direction="in", window=None)


def _distribute_total_excess(
    values: dict[Statistic, np.ndarray], rows: np.ndarray, contributions: np.ndarray
) -> tuple[list[Statistic], np.ndarray]:
    """Remove the total fraud excess, and distribute its contribution over the relations."""
    columns = list(values)
    *indices, total_index = np.flatnonzero([column.family == "fraud-excess" for column in columns])
    excesses = np.column_stack([values[columns[index]][rows] for index in indices]).clip(min=0)
    fractions = excesses / np.maximum(excesses.sum(axis=1, keepdims=True), 1e-12)
    contributions[:, indices] += fractions * contributions[:, [total_index]]
    del columns[total_index]
    return columns, np.delete(contributions, total_index, axis=1)


def _get_cause(column: Statistic, one_hot_sources: dict[str, CategoryKey]) -> Statistic:
    """Return the statistic under which the contribution of `column` is reported."""
    if column.family == "position":
        return Statistic("position")
    if column.feature in one_hot_sources:
        if column.family in AGGREGATE_FAMILIES:  # the mean of a 0/1 column determines the others
            return replace(column, family="mean")
        return replace(column, family="own", feature=one_hot_sources[column.feature][0])
    return replace(column, family="own") if column.family in NODE_FAMILIES else column


def _describe_labelled_neighbours(noun: str, label_count: int, fraud_count: int) -> str:
    if label_count == 0:
        return f"none of its {noun}s has been cleared"
    if label_count == 1:
        return f"its one labelled {noun} is {'fraud' if fraud_count else 'normal'}"
    predicate = "is fraud" if fraud_count == 1 else "are fraud"
    return f"{fraud_count:,} of its {label_count:,} labelled {noun}s {predicate}"


def _describe_statistic(column: Statistic, values: np.ndarray, row: int) -> str:
    if column.family not in _COMPARISON_PHRASES:
        feature = suspicion.format_feature_name(column.feature)
        subject = _SUBJECT_TEMPLATES[column.family].format(*column.relations, feature=feature)
        return reasons.describe_feature(pd.Series(values, name=subject, copy=False), row)
    if np.isnan(values[row]):
        return f"all of its {column.relations[0]} neighbours are labelled"
    is_above, percentile = suspicion.describe_percentile(values, row)
    comparison = _COMPARISON_PHRASES[column.family][0 if is_above else 1]
    return f"its {column.relations[0]} neighbours {comparison} than those of {percentile}"
