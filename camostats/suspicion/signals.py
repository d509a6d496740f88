"""The signals whose sum is the label-free score. Each has mean 0 in the reference graph.

The signals are logarithms of ratios or of tail probabilities, so they add like log-odds.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from camostats.core import Graph, GroupRelation, Relation, is_past_view
from camostats.features import Statistic
from camostats.features.families import BATCH_SIZE
from camostats.features.structural.cohesion import compute_clustering
from camostats.rings import compute_ring_scores
from camostats.stats import compute_matched_percentiles
from camostats.suspicion.phrases import describe_value, format_feature_name
from camostats.suspicion.reference import BLOCK_ROWS, Reference, compute_normal_scores

COMPONENTS = ("features", "neighbours", "structure", "ring")

_TAIL_START = 2.0  # the standard score below which a value contributes little
_ISOLATION_WEIGHT = 4.0
_RING_WEIGHT = 4.0
# Rings that hold this fraction of the nodes, beyond the first few, are a graph's normal structure.
_MAX_RING_RATE, _EXEMPT_RING_MEMBERS = 0.1, 100
_MAX_NAMED_FEATURES = 2
_MAX_QUOTED_STRENGTH = 9


class Signal(NamedTuple):
    """One term of the score: its component, a value per node, and the phrase for a row."""

    component: str
    values: np.ndarray
    describe_row: Callable[[int], str]


def compute_signals(graph: Graph, reference: Reference) -> list[Signal]:
    """Return the signals of `graph`, without reading its labels.

    In a past view, a node's signals depend only on `reference`, the node and earlier nodes.
    """
    normal_scores = compute_normal_scores(reference.marginals, graph.features)
    signals = [
        _compute_tail_signal(graph, reference),
        _compute_combination_signal(reference, normal_scores),
        _compute_disagreement_signal(graph, reference, normal_scores),
        _compute_activity_signal(graph, reference),
        _compute_hub_signal(graph, reference),
        _compute_isolation_signal(graph, reference),
    ]
    if graph.n_nodes and not is_past_view(graph):  # these two read the whole graph
        signals += [
            _compute_cohesion_signal(graph, reference),
            _compute_ring_signal(graph, reference),
        ]
    return signals


def sum_signals(signals: Sequence[Signal]) -> np.ndarray:
    """Return the sum, rounded so that values that differ only by summation order are equal."""
    return np.round(sum(signal.values for signal in signals), 9)


def is_regular(relation: Relation) -> bool:
    """Return whether all neighbours have equal degrees, as in the cliques of a shared key."""
    return bool((relation @ relation.degrees == np.square(relation.degrees, dtype=float)).all())


def _compute_tail_signal(graph: Graph, reference: Reference) -> Signal:
    """Sum log(1 + (z / 2)⁴) / 2 over the features' standard scores z."""

    def iterate_terms(features: pd.DataFrame) -> Iterator[np.ndarray]:
        for squares in _iterate_squared_scores(features, reference):
            yield np.log(np.hypot(1, squares / _TAIL_START**2))

    def describe_row(row: int) -> str:
        terms = np.concatenate(list(iterate_terms(graph.features.iloc[[row]])))
        names = _select_names([*reference.marginals, *reference.frequencies], terms)
        return " and ".join(
            describe_value(graph.features[name], row) + " (rare)" * (name in reference.frequencies)
            for name in names
        )

    values = sum(iterate_terms(graph.features), np.zeros(graph.n_nodes))
    return Signal("features", reference.centre_values("tail", values), describe_row)


def _iterate_squared_scores(features: pd.DataFrame, reference: Reference) -> Iterator[np.ndarray]:
    """Yield z² per feature. For a category with frequency p, it is Σp² / p − 1, at least 0."""
    for name, marginal in reference.marginals.items():
        yield marginal.compute_standard_scores(features[name]) ** 2
    for name, frequencies in reference.frequencies.items():
        rates = np.array([rate for rate in frequencies.values() if rate > 0])
        typical_rate, column = np.sum(np.sort(rates) ** 2), features[name].astype("category").cat
        category_rates = [frequencies.get(str(value)) or rates.min() for value in column.categories]
        # A missing value has the code −1.
        ratios = typical_rate / np.array([*category_rates, typical_rate])
        yield np.maximum(ratios - 1, 0)[column.codes]


def _compute_combination_signal(reference: Reference, normal_scores: np.ndarray) -> Signal:
    """Return F/2 · log(1 + d² / F), for the Mahalanobis distance d of the F normal scores."""

    def compute_terms(rows: slice) -> np.ndarray:
        return normal_scores[rows] * (normal_scores[rows] @ reference.precision)

    def describe_row(row: int) -> str:
        names = _select_names(list(reference.marginals), compute_terms(slice(row, row + 1))[0])
        return f"unusual {_format_names(names)} for its other features"

    squared_distances, feature_count = np.zeros(len(normal_scores)), max(normal_scores.shape[1], 1)
    for start in range(0, len(normal_scores), BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        squared_distances[rows] = compute_terms(rows).sum(axis=1)
    values = feature_count / 2 * np.log1p(squared_distances / feature_count)
    return Signal("features", reference.centre_values("combination", values), describe_row)


def _compute_disagreement_signal(
    graph: Graph, reference: Reference, normal_scores: np.ndarray
) -> Signal:
    """Average log(1 + (normal score − the neighbours' mean)²) over features and relations."""
    feature_count, terms = normal_scores.shape[1], {}
    for name, relation in graph.relations.items():
        sums = np.zeros(graph.n_nodes)
        for start in range(0, feature_count, BATCH_SIZE):
            batch = np.ascontiguousarray(normal_scores[:, start : start + BATCH_SIZE], np.float64)
            means = (relation @ batch) / np.where(relation.degrees, relation.degrees, np.nan)[
                :, None
            ]
            sums += np.log1p((batch - means) ** 2).sum(axis=1)
        terms[name] = reference.centre_values(f"disagreement {name}", sums / max(feature_count, 1))

    def describe_row(row: int) -> str:
        name = _find_largest_term(terms, row)
        neighbours = graph.relations[name].get_rows([row])[1]
        differences = np.abs(normal_scores[row] - normal_scores[neighbours].mean(axis=0))
        names = _select_names(list(reference.marginals), differences)
        return f"differs from its {name} neighbours in {_format_names(names)}"

    return Signal("neighbours", _average_terms(terms), describe_row)


def _compute_activity_signal(graph: Graph, reference: Reference) -> Signal:
    """Return the largest log((1 + degree) / (1 + mean degree)) over the relations."""
    terms = {
        name: np.log1p(r.degrees) - np.log1p(reference.get_mean(f"degree {name}", r.degrees))
        for name, r in graph.relations.items()
    }

    def describe_row(row: int) -> str:
        name = _find_largest_term(terms, row)
        degree, mean = graph.relations[name].degrees[row], reference.means[f"degree {name}"]
        return f"{degree:,} {name} neighbour{'s' * int(degree != 1)}, against a mean of {mean:,.1f}"

    values = np.max(list(terms.values()), axis=0)
    return Signal("structure", reference.centre_values("activity", values), describe_row)


def _compute_hub_signal(graph: Graph, reference: Reference) -> Signal:
    """Average log(degree / the neighbours' mean degree), which is 0 in a clique."""
    terms, ratios = {}, {}
    for name, relation in graph.relations.items():
        degrees = np.where(relation.degrees, relation.degrees, np.nan)
        # In a past view, a node's neighbours can have degree 0.
        ratios[name] = degrees**2 / (relation @ np.maximum(relation.degrees, 1))
        terms[name] = reference.centre_values(f"hub {name}", np.log(ratios[name]))

    def describe_row(row: int) -> str:
        name = _find_largest_term(terms, row)
        ratio, typical_ratio = ratios[name][row], np.exp(reference.means[f"hub {name}"])
        return (
            f"its {name} degree is {ratio:,.1f} times its neighbours' mean "
            f"(typically {typical_ratio:.1f})"
        )

    return Signal("structure", _average_terms(terms), describe_row)


def _compute_isolation_signal(graph: Graph, reference: Reference) -> Signal:
    """For a linked node, return the largest fraction of linked nodes in a relation without it."""
    masks = {name: relation.degrees > 0 for name, relation in graph.relations.items()}
    rates = {name: reference.get_mean(f"linked {name}", mask) for name, mask in masks.items()}
    is_linked = np.any(list(masks.values()), axis=0)
    terms = {name: rates[name] * (is_linked & ~mask) for name, mask in masks.items()}

    def describe_row(row: int) -> str:
        name = _find_largest_term(terms, row)
        return f"no {name} neighbour, although {rates[name]:.0%} of nodes have one"

    values = _ISOLATION_WEIGHT * np.max(list(terms.values()), axis=0)
    return Signal("structure", reference.centre_values("isolation", values), describe_row)


def _compute_cohesion_signal(graph: Graph, reference: Reference) -> Signal:
    """Average −log(1 − percentile of the clustering coefficient among nodes of similar degree)."""
    terms, coefficients = {}, {}
    for name, relation in graph.relations.items():
        statistic = Statistic("clustering", (name,))
        coefficients[name] = compute_clustering(relation).round(12)
        table = pd.DataFrame({statistic.column: coefficients[name]}, graph.nodes)
        percentiles = compute_matched_percentiles(graph, table, [statistic]).to_numpy()[:, 0]
        terms[name] = reference.centre_values(f"cohesion {name}", -np.log1p(-percentiles))

    def describe_row(row: int) -> str:
        name = _find_largest_term(terms, row)
        return (
            f"{100 * coefficients[name][row]:.3g}% of the pairs of its {name} neighbours are "
            "linked, which is high for its degree"
        )

    return Signal("structure", _average_terms(terms), describe_row)


def _compute_ring_signal(graph: Graph, reference: Reference) -> Signal:
    """Weight log(1 + strength), for the strength −log10(p) of the node's significant ring."""
    strengths = compute_ring_scores(graph) if _has_keys(graph) else np.zeros(graph.n_nodes)
    rate = max(int(np.count_nonzero(strengths)) - _EXEMPT_RING_MEMBERS, 0) / graph.n_nodes

    def describe_row(row: int) -> str:
        return f"in a ring (p ≤ {10 ** -min(strengths[row], _MAX_QUOTED_STRENGTH):.1g})"

    values = _RING_WEIGHT * max(1 - (rate / _MAX_RING_RATE) ** 2, 0) * np.log1p(strengths)
    return Signal("ring", reference.centre_values("ring", values), describe_row)


def _has_keys(graph: Graph) -> bool:
    """Return whether `graph` has keys or transfers. Dense groups of plain edges are communities."""
    return graph.events is not None or any(
        isinstance(r, GroupRelation) or r.transfers is not None or (r.n_edges and is_regular(r))
        for r in graph.relations.values()
    )


def _average_terms(terms: dict[str, np.ndarray]) -> np.ndarray:
    return np.mean(list(terms.values()), axis=0)


def _find_largest_term(terms: dict[str, np.ndarray], row: int) -> str:
    return max(terms, key=lambda name: terms[name][row])


def _select_names(names: list[str], terms: np.ndarray) -> list[str]:
    """Return the names of the largest `terms`, without those below half of the largest."""
    indices = np.argsort(-terms, kind="stable")[:_MAX_NAMED_FEATURES]
    return [names[index] for index in indices if terms[index] >= terms.max() / 2]


def _format_names(names: list[str]) -> str:
    return " and ".join(map(format_feature_name, names))
