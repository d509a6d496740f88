"""The label-free feature families: which statistics they contain, and their computation."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import combinations, product

import numpy as np
import pandas as pd

from camostats.core import Graph, GroupRelation, Relation, count_common_neighbours
from camostats.features import neighbours
from camostats.features.statistic import Statistic
from camostats.features.structural.overlap import overlap
from camostats.features.structural.pagerank import pagerank

AGGREGATE_FAMILIES = ("mean", "difference", "spread")
_STRUCTURAL_FAMILIES = ("degree", "pagerank", "overlap", "neighbour-degree")
LABEL_FREE_FAMILIES = (*_STRUCTURAL_FAMILIES, *AGGREGATE_FAMILIES, "agreement")

BATCH_SIZE = 8  # features per pass over the edges
# With more relations, `neighbour-degree` pairs each relation only with itself.
_MAX_CROSSED_RELATIONS = 4
# Below this ratio of spread to mean, `compute_neighbour_spreads` has under ten correct digits.
_CANCELLATION_RATIO = 1e-3
SCRATCH_BYTES_PER_NODE = 8 * 8 * BATCH_SIZE


def list_label_free_statistics(graph: Graph, families: Collection[str]) -> list[Statistic]:
    """List the statistics of `graph` that belong to `families`, in column order."""
    names = list(graph.relations)
    categorical = list(graph.features.select_dtypes("category"))
    numeric = [feature for feature in graph.features if feature not in categorical]
    is_crossed = len(names) <= _MAX_CROSSED_RELATIONS
    degree_pairs = product(names, names) if is_crossed else zip(names, names, strict=True)
    statistics = [
        *(Statistic("degree", (name,)) for name in names),
        *(Statistic("pagerank", (name,), is_relative=True) for name in names),
        *(Statistic("overlap", pair) for pair in combinations(names, 2)),
        *(Statistic("neighbour-degree", pair) for pair in degree_pairs),
        *(
            Statistic(family, (name,), feature)
            for family, name, feature in product(AGGREGATE_FAMILIES, names, numeric)
        ),
        *(Statistic("agreement", (name,), feature) for name in names for feature in categorical),
    ]
    return [statistic for statistic in statistics if statistic.family in families]


def compute_statistics(
    graph: Graph, statistics: Collection[Statistic]
) -> Iterator[tuple[Statistic, np.ndarray]]:
    """Yield each of the label-free `statistics` with its values, in an unspecified order.

    The aggregates of a feature that is not float32 are float64; all other values are float32.
    """
    aggregates = defaultdict(list)
    for statistic in statistics:
        if statistic.family in AGGREGATE_FAMILIES:
            aggregates[statistic.relations[0]].append(statistic)
        else:
            yield statistic, neighbours.to_float32(_compute_statistic(graph, statistic))
    for name, relation_aggregates in aggregates.items():
        yield from _compute_aggregates(graph, graph.relations[name], relation_aggregates)


def _compute_statistic(graph: Graph, statistic: Statistic) -> np.ndarray:
    relation = graph.relations[statistic.relations[0]]
    has_edges = relation.degrees > 0
    match statistic.family:
        case "degree":
            return relation.degrees
        case "pagerank":
            # Relative to this mean, a value depends only on the node's connected component.
            ranks = pagerank(graph, statistic.relations).to_numpy()[:, 0]
            mean_rank = ranks[has_edges].mean() if has_edges.any() else 1
            return np.where(has_edges, ranks, 0) / mean_rank
        case "overlap":
            return overlap(graph, [statistic.relations]).to_numpy()[:, 0]
        case "neighbour-degree":
            log_degrees = np.log1p(statistic.get_degrees(graph)[1]).astype(np.float32)
            log_means = neighbours.compute_neighbour_means(relation, log_degrees[:, None])
            return np.expm1(log_means[:, 0])
        case _:  # agreement
            return compute_agreement(relation, graph.features[statistic.feature])


def compute_agreement(relation: Relation, categories: pd.Series) -> np.ndarray:
    """Return the fraction of each node's neighbours that are in its category."""
    codes, degrees = categories.cat.codes.to_numpy(), relation.degrees
    match_counts = count_common_neighbours(relation, GroupRelation.from_keys(codes))
    return match_counts / np.where((degrees > 0) & (codes >= 0), degrees, np.nan)


def _compute_aggregates(
    graph: Graph, relation: Relation, statistics: list[Statistic]
) -> Iterator[tuple[Statistic, np.ndarray]]:
    table = graph.features
    features = list(dict.fromkeys(statistic.feature for statistic in statistics))
    for start in range(0, len(features), BATCH_SIZE):
        batch = features[start : start + BATCH_SIZE]
        values = np.ascontiguousarray(table[batch].to_numpy(np.float64))
        values = neighbours.clip_to_float32_range(values)
        means = neighbours.compute_neighbour_means(relation, values)
        results = {"mean": means, "difference": values - means}
        if any(statistic.family == "spread" for statistic in statistics):
            results["spread"] = neighbours.compute_neighbour_spreads(relation, values, means)
        for statistic in statistics:
            if statistic.feature not in batch:
                continue
            index = batch.index(statistic.feature)
            result, magnitudes = results[statistic.family][:, index], np.abs(means[:, index])
            if table[statistic.feature].dtype == np.float32:
                result = neighbours.to_float32(result)
            elif statistic.family == "difference":  # the mean of equal values can be 1 ulp off
                result = np.where(np.abs(result) <= np.spacing(magnitudes), 0, result)
            elif statistic.family == "spread" and np.any(
                (result < _CANCELLATION_RATIO * magnitudes) & (relation.degrees > 1)
            ):
                result = neighbours.compute_precise_spreads(relation, values[:, index])
            yield statistic, result
