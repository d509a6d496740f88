import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import camostats as cs

NODE_COUNT = 1200


def make_graph(seed=0):
    """Fraud is a moderate shift of one feature, which no label-free signal identifies."""
    rng = np.random.default_rng(seed)
    features = pd.DataFrame(rng.normal(size=(NODE_COUNT, 4))).add_prefix("x")
    features["channel"] = pd.Categorical(rng.choice(["app", "web"], NODE_COUNT))
    relation = cs.GroupRelation.from_keys(np.arange(NODE_COUNT) // 4)
    ids = [f"a{row}" for row in range(NODE_COUNT)]
    return cs.Graph({"device": relation}, features["x0"] > 1, features, ids=ids)


GRAPH = make_graph()
LABELS = pd.Series(GRAPH.labels, GRAPH.nodes)


def test_compute_scores_without_labels_returns_the_prior():
    expected = cs.compute_suspicion_score(GRAPH).rank()
    pd.testing.assert_series_equal(cs.Reranker(GRAPH).compute_scores({}).rank(), expected)
    scores = np.random.default_rng(0).random(NODE_COUNT)
    np.testing.assert_allclose(cs.Reranker(GRAPH, scores).compute_scores({"a1": -1}), scores)


@pytest.mark.parametrize("seed", range(3))
def test_select_suspects_reviews_find_more_fraud_than_the_fixed_list(seed):
    graph, labels = make_graph(seed), {}
    reranker, truth = cs.Reranker(graph), pd.Series(graph.labels, graph.nodes)
    for _ in range(10):
        labels |= truth[reranker.select_suspects(labels).index].to_dict()
    assert len(labels) == 100
    assert sum(labels.values()) > 1.5 * truth[cs.suspects(graph, 100).index].sum()


def test_compute_scores_only_fraud_labels_rank_other_frauds_high():
    frauds = LABELS[LABELS == 1].iloc[:10]
    scores = cs.Reranker(GRAPH).compute_scores(frauds).drop(frauds.index)
    assert roc_auc_score(LABELS[scores.index], scores) > 0.85


def test_select_suspects_new_fraud_raises_its_neighbours():
    reranker = cs.Reranker(GRAPH.replace(features=None), np.full(NODE_COUNT, 0.1))
    assert set(reranker.select_suspects({"a4": 1}, 3).index) == {"a5", "a6", "a7"}


@pytest.mark.parametrize("label_count", [20, 900])
def test_compute_scores_ignores_graph_labels_and_label_order(label_count):
    labels = LABELS.iloc[:label_count]
    expected = cs.Reranker(GRAPH).compute_scores(labels)
    scores = cs.Reranker(GRAPH.replace(labels=None)).compute_scores(labels[::-1].to_dict())
    np.testing.assert_allclose(scores, expected, atol=1e-4)


@pytest.mark.parametrize("node_count", [0, 1, 3])
def test_select_suspects_tiny_graph_lists_the_unlabelled_nodes(node_count):
    graph = GRAPH.subgraph(np.arange(NODE_COUNT) < node_count)
    suspects = cs.Reranker(graph).select_suspects(dict.fromkeys(graph.nodes[:1], True))
    assert set(suspects.index) == set(graph.nodes[1:])


@pytest.mark.parametrize(
    ("scores", "labels", "message"),
    [
        ([0.5], {}, "shape"),
        (np.full(NODE_COUNT, 2.0), {}, "probabilities"),
        (None, {"a1": "fraud"}, "1, 0 or -1"),
        (None, {"missing": 1}, "missing"),
        (None, [0, 1], "map node ids"),
    ],
)
def test_reranker_invalid_input_raises(scores, labels, message):
    with pytest.raises(cs.CamostatsError, match=message):
        cs.Reranker(GRAPH, scores).compute_scores(labels)
