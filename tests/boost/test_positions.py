"""Spectral positions, and the members that CamoBoost adds for few labels."""

from functools import cache

import numpy as np
import pytest
import scipy.linalg
from scipy.spatial import KDTree
from scipy.stats import spearmanr

import camostats as cs
import cofraud
from cofraud.boost.positions import compute_positions
from cofraud.boost.random_trees import RandomTrees

SETTINGS = {"trees": 10, "epochs": 0, "folds": 2}


def make_strip_graph(node_count=700, seed=0, prefix="a"):
    """Close points of a strip are linked, and those at one end are fraud."""
    rng = np.random.default_rng(seed)
    points = rng.random((node_count, 2)) * [3, 1]
    pairs = KDTree(points).query_pairs(0.15, output_type="ndarray")
    relation = cs.EdgeRelation.from_edges(*pairs.T, node_count)
    ids = [f"{prefix}{row}" for row in range(node_count)]
    return cs.Graph({"near": relation}, points[:, 0] < 0.7, rng.random(node_count), ids=ids)


GRAPH = make_strip_graph()
OLD_GRAPH = GRAPH.subgraph(np.arange(700) < 600)
SPLIT = cofraud.split(OLD_GRAPH, label_count=30)


@cache
def get_fitted_detector():
    return cofraud.CamoBoost(**SETTINGS).fit(OLD_GRAPH, SPLIT)


def test_compute_positions_matches_dense_eigenvector():
    matrix = GRAPH["near"].to_scipy().toarray()
    expected = scipy.linalg.eigh(matrix, np.diag(matrix.sum(axis=1)))[1][:, -2]
    assert abs(spearmanr(compute_positions(GRAPH, 0)[:, 15], expected).statistic) > 0.99


def test_compute_positions_permuted_nodes_gives_equal_values(permute_nodes):
    order = np.random.default_rng(0).permutation(GRAPH.n_nodes)
    expected = compute_positions(GRAPH, 0)[order]
    np.testing.assert_array_equal(compute_positions(permute_nodes(GRAPH, order), 0), expected)


@pytest.mark.parametrize("keys", [np.arange(300), np.arange(300) % 2])
def test_compute_positions_cliques_or_no_edges_returns_none(keys):
    assert compute_positions(cs.Graph({"key": cs.GroupRelation.from_keys(keys)}), 0) is None


def test_compute_positions_star_gives_leaves_one_position():
    star = cs.EdgeRelation.from_edges(np.zeros(199, int), np.arange(1, 200), 200)
    positions = compute_positions(cs.Graph({"star": star}), 0)
    assert positions is None or len(np.unique(positions[1:], axis=0)) == 1


def test_fit_few_labels_generalises_to_the_region():
    without = cofraud.CamoBoost(**SETTINGS, without=["position"]).fit(OLD_GRAPH, SPLIT)
    assert "position trees" not in without.members
    assert get_fitted_detector().metrics["test"]["ap"] > max(0.9, without.metrics["test"]["ap"])
    assert "its region of the graph" in get_fitted_detector().top(OLD_GRAPH, 1)["reasons"].iloc[0]


def test_predict_proba_new_nodes_take_positions_from_neighbours(tmp_path):
    get_fitted_detector().save(tmp_path / "model.pt")
    scores = cofraud.load(tmp_path / "model.pt").predict_proba(GRAPH)
    assert spearmanr(scores[600:], GRAPH.labels[600:]).statistic > 0.6


def test_predict_proba_unknown_graph_ignores_the_stored_positions():
    graph, detector = make_strip_graph(600, seed=1, prefix="b"), get_fitted_detector()
    changed = detector.with_id_policy("auto")
    changed.positions = 255 - detector.positions
    np.testing.assert_array_equal(changed.predict_proba(graph), detector.predict_proba(graph))
    assert "region" not in " ".join(detector.top(graph, 20)["reasons"])


def test_random_trees_skewed_column_with_gaps_separates_the_classes():
    rng = np.random.default_rng(0)
    matrix = np.exp(10 * rng.normal(size=(400, 1))).astype(np.float32)
    labels, matrix[::10] = (matrix[:, 0] < 1e-4) & (np.arange(400) % 10 > 0), np.nan
    trees = RandomTrees.fit(matrix, np.arange(200), labels[:200].astype(int), 0, lambda: False)
    log_odds = trees.predict_log_odds(matrix)
    assert np.mean((log_odds > 0) == labels) > 0.97
    assert np.ptp(log_odds - trees.compute_contributions(matrix).sum(axis=1)) < 1e-4
