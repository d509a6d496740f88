"""The test of synergy: whether the same fraudsters use several means together."""

import math
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtr

from camostats.core import FRAUD, NORMAL, Graph
from camostats.stats.inference import effects
from camostats.stats.inference.communities import Communities
from camostats.stats.inference.verdicts import FINDINGS, MIN_CLASS_SIZE, SIGNIFICANCE_LEVEL
from camostats.stats.matching import compute_centred_ranks, iterate_matched_ranks

# Moving one edge changes all of these at once, so two of them are no evidence of two means.
_POSITION_FAMILIES = {"marginalization", "neighbour-degree", "clustering", "core-number"}
_USAGE_QUANTILE = 0.9  # of the normal nodes' scores
_MIN_EFFECT_SIZE = 0.1  # minimum excess correlation for a finding, regardless of its p-value
_MAX_NORMAL_COUNT = 50_000  # that get a score; enough for a standard error of 0.005
_MIN_DEVIATION = 1e-9  # a smaller spread of scores is rounding error
_ESTIMATE_COLUMNS = [
    *("n_fraud", "first_rate", "second_rate", "joint_rate", "correlation", "expected_correlation"),
    *("effect", "effect_low", "effect_high", "p_value"),
]


def compute_means_scores(
    graph: Graph,
    table: pd.DataFrame,
    comparisons: pd.DataFrame,
    match: pd.DataFrame | None,
) -> pd.DataFrame:
    """Return a column per means: how far each node goes in the direction of fraud.

    A means is a family with a finding, or a column of the user's with one. Its score is the sum of
    its statistics' normal scores, each weighted by its matched effect's distance from 0.5, and
    scaled to unit weight. Activity is no means, because it is matched away.
    """
    rows = comparisons.query("family != 'activity' and verdict != 'undetermined'")
    names = rows["family"].where(rows["family"] != "custom", "custom " + rows["statistic"])
    normals = np.random.default_rng(0).permutation(np.flatnonzero(graph.labels == NORMAL))
    nodes = np.union1d(np.flatnonzero(graph.labels == FRAUD), normals[:_MAX_NORMAL_COUNT])
    scores = {}
    for name in names[rows["verdict"].isin(FINDINGS)].unique():
        members = rows[names == name]
        rankings = iterate_matched_ranks(graph, table[members["statistic"]].iloc[nodes], match)
        sums, squared_weights = np.zeros((2, graph.n_nodes))
        for weight, (ranked, strata, ranks) in zip(
            0.5 - members["matched_effect"], rankings, strict=True
        ):
            percentiles = _rank_among_normals(strata, ranks, graph.labels[nodes[ranked]] == FRAUD)
            is_defined = ~np.isnan(percentiles)
            sums[nodes[ranked[is_defined]]] += weight * ndtri(percentiles[is_defined])
            squared_weights[nodes[ranked[is_defined]]] += weight**2
        scores[name] = sums / np.sqrt(np.where(squared_weights > 0, squared_weights, np.nan))
    return pd.DataFrame(scores, graph.nodes)


def _rank_among_normals(strata: np.ndarray, ranks: np.ndarray, is_fraud: np.ndarray) -> np.ndarray:
    """Return each node's mid-rank percentile among itself and the normal nodes of its stratum."""
    classes = 2 * strata + is_fraud
    sizes, class_sizes = np.bincount(strata)[strata], np.bincount(classes)[classes]
    class_ranks = compute_centred_ranks(ranks, classes)
    fraud_ranks = (ranks * sizes - class_ranks * class_sizes) / (sizes - class_sizes + 1)
    fraud_ranks[sizes == class_sizes] = np.nan
    return 0.5 + np.where(is_fraud, fraud_ranks, class_ranks)


def find_used_means(labels: np.ndarray, scores: pd.DataFrame) -> pd.DataFrame:
    """Return whether each node's score exceeds that of nine tenths of the normal nodes."""
    thresholds = [
        column[labels == NORMAL].quantile(_USAGE_QUANTILE) for _, column in scores.items()
    ]
    return (scores > np.array(thresholds)).astype(bool)


def compare_pairs(
    communities: Communities, scores: pd.DataFrame, is_used: pd.DataFrame
) -> pd.DataFrame:
    """Return the table `Profile.synergy`, with a row per pair of the columns of `scores`."""
    pairs = [pair for pair in combinations(scores, 2) if not set(pair) <= _POSITION_FAMILIES]
    records = [
        _estimate_pair(communities, scores[[*pair]].to_numpy(), is_used[[*pair]].to_numpy())
        for pair in pairs
    ]
    table = pd.DataFrame(pairs, columns=["first", "second"]).join(
        pd.DataFrame(records, columns=_ESTIMATE_COLUMNS, dtype=float).astype({"n_fraud": int})
    )
    table["p_value"] = effects.adjust_p_values(table["p_value"])
    is_significant = table["p_value"] <= SIGNIFICANCE_LEVEL
    conditions = {
        "undetermined": table["p_value"].isna(),
        "together": is_significant & (table["effect"] >= _MIN_EFFECT_SIZE),
        "apart": is_significant & (table["effect"] <= -_MIN_EFFECT_SIZE),
    }
    return table.assign(verdict=np.select(list(conditions.values()), list(conditions), "none"))


def _estimate_pair(
    communities: Communities, scores: np.ndarray, is_used: np.ndarray
) -> dict[str, float]:
    """Compare the correlation of the (N, 2) `scores` among fraud nodes with the normal nodes'."""
    graph, is_defined = communities.graph, np.isfinite(scores).all(axis=1)
    frauds, normals = (np.flatnonzero(is_defined & (graph.labels == c)) for c in (FRAUD, NORMAL))
    record: dict[str, float] = {"n_fraud": len(frauds)}
    if min(len(frauds), len(normals)) < MIN_CLASS_SIZE:
        return record
    record["first_rate"], record["second_rate"] = is_used[frauds].mean(axis=0)
    record["joint_rate"] = is_used[frauds].all(axis=1).mean()
    degrees = np.sum([relation.degrees for relation in graph.relations.values()], axis=0)
    (correlation, scale, fraud_terms), (normal_correlation, normal_scale, normal_terms) = (
        _compute_partial_correlation(scores[rows], np.log1p(degrees[rows]))
        for rows in (frauds, normals)
    )
    # Means that are used independently add variance and no covariance, a change of scale keeps the
    # correlation, and scores that saturate lose it. No value in that range is evidence of synergy.
    predictions = normal_correlation * normal_scale / scale, normal_correlation, 0
    expected = float(np.clip(correlation, np.min(predictions), np.max(predictions)))
    effect, rings = correlation - expected, pd.factorize(communities.ring_indices[frauds])[0]
    record |= {"correlation": correlation, "expected_correlation": expected, "effect": effect}
    if effects.count_effective_rings(rings) < effects.MIN_RING_COUNT:
        return record
    error, dof = effects.estimate_clustered_error(fraud_terms, rings, normal_terms)
    error = np.maximum(error, 1 / math.sqrt(len(frauds) - 3))  # that of independent normal scores
    margin = effects.compute_critical_t(dof) * error
    record |= {"effect_low": effect - margin, "effect_high": effect + margin}
    return record | {"p_value": 2 * stdtr(dof, -abs(effect) / error)}


def _compute_partial_correlation(
    scores: np.ndarray, log_degrees: np.ndarray
) -> tuple[float, float, np.ndarray]:
    """Return the correlation given the degree, the product of the deviations, and the influences.

    Every means shows more clearly in a node with more edges, which alone would correlate them.
    """
    design = np.vander(log_degrees - log_degrees.mean(), 3)
    residuals = scores - design @ np.linalg.lstsq(design, scores)[0]
    deviations = residuals.std(axis=0)
    deviations[deviations < _MIN_DEVIATION] = np.nan
    first, second = (residuals / deviations).T
    correlation = float((first * second).mean())
    influences = first * second - correlation * (first**2 + second**2) / 2
    return correlation, float(deviations.prod()), influences
