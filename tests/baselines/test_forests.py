"""RF-Graph and Isolation Forest against scikit-learn's own predictions."""

import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.ensemble import IsolationForest, RandomForestClassifier

import camostats as cs
import cofraud
from cofraud.boost import BaggedTrees

GRAPH = cs.synthetic(400, fraud_rate=0.25)


def test_rf_graph_matches_weighted_random_forest_on_xgb_graph_inputs():
    detector = cofraud.create("rf-graph", trees=25).fit(GRAPH)
    matrix = cofraud.create("xgb-graph", trees=1).fit(GRAPH).table(GRAPH).to_numpy()
    rows, labels = detector.split.train, GRAPH.labels[detector.split.train]
    forest = RandomForestClassifier(25, random_state=0)
    forest.fit(matrix[rows], labels, np.where(labels, 3.0, 1.0))
    expected = forest.predict_proba(matrix)[:, 1]
    np.testing.assert_allclose(detector.forest.predict_means(matrix), expected, atol=1e-6)
    root_value = detector.forest.values[detector.forest.roots].mean()
    totals = detector.forest.compute_contributions(matrix).sum(axis=1)
    np.testing.assert_allclose(root_value + totals, expected, atol=1e-5)


def test_isolation_forest_ranks_as_scikit_learn():
    degrees = [np.log1p(relation.degrees) for relation in GRAPH.relations.values()]
    matrix = np.column_stack([GRAPH.features, *degrees])
    expected = -IsolationForest(random_state=0).fit(matrix).score_samples(matrix)
    scores = cofraud.create("isolation-forest").fit(GRAPH).predict_proba(GRAPH)
    assert spearmanr(scores, expected).statistic == pytest.approx(1)


def test_suspects_method_ranks_as_suspicion_score():
    scores = cofraud.create("suspects").fit(GRAPH).predict_proba(GRAPH)
    assert spearmanr(scores, cs.compute_suspicion_score(GRAPH)).statistic == pytest.approx(1)


@pytest.mark.parametrize("child", [0, 10**6])
def test_bagged_trees_invalid_child_index_raises(child):
    state = cofraud.create("rf-graph", trees=2).fit(GRAPH).forest.to_dict()
    state["children"][0, 0] = child
    with pytest.raises(ValueError, match="do not describe trees"):
        BaggedTrees.from_dict(state)
