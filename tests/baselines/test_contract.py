"""The contract that every built-in method must satisfy."""

from dataclasses import fields
from functools import cache

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from torch.nn.functional import cross_entropy

import camostats as cs
import cofraud
from cofraud.methods import get_detector_class
from cofraud.neural.trainer import NeuralDetector

NEURAL_METHODS = [
    name for name in cofraud.METHODS if issubclass(get_detector_class(name), NeuralDetector)
]
SUPERVISED_METHODS = [
    name for name in cofraud.METHODS if name not in ("suspects", "isolation-forest")
]
for_each_method = pytest.mark.parametrize("method", cofraud.METHODS)


def make_graph(n_nodes=200, **options):
    return cs.synthetic(
        n_nodes, **{"fraud_rate": 0.25, "mean_degree": 6, "n_features": 8} | options
    )


GRAPH = make_graph()
SPLIT = cofraud.split(GRAPH)


def make_detector(method, **settings):
    field_names = {field.name for field in fields(get_detector_class(method).Settings)}
    overrides = {
        name: count for name, count in {"epochs": 3, "trees": 8}.items() if name in field_names
    }
    return cofraud.create(method, **overrides | settings)


@cache
def get_trained_detector(method):
    return make_detector(method).fit(GRAPH, SPLIT)


def assert_valid_scores(detector, graph):
    scores = detector.predict_proba(graph)
    assert scores.shape == (graph.n_nodes,)
    assert ((scores >= 0) & (scores <= 1)).all()


def add_leaking_feature(graph):
    """Return `graph` with a feature that leaks the label, which a few training steps learn."""
    noise = np.random.default_rng(0).normal(scale=0.1, size=graph.n_nodes)
    return graph.replace(
        features=graph.features.iloc[:, :1].assign(noisy_label=graph.labels + noise)
    )


@for_each_method
def test_load_saved_detector_reproduces_scores(method, tmp_path):
    detector = get_trained_detector(method)
    detector.save(tmp_path / "model.pt")
    loaded = cofraud.load(tmp_path / "model.pt")
    assert loaded.method == method and loaded.threshold == detector.threshold
    for graph in (GRAPH, make_graph(230, seed=1)):
        assert np.array_equal(loaded.predict_proba(graph), detector.predict_proba(graph))


@for_each_method
def test_fit_same_seed_gives_same_scores(method):
    torch.rand(3)
    retrained = make_detector(method).fit(GRAPH, SPLIT)
    assert np.array_equal(
        retrained.predict_proba(GRAPH), get_trained_detector(method).predict_proba(GRAPH)
    )


@pytest.mark.parametrize("method", NEURAL_METHODS)
def test_fit_different_seed_gives_different_scores(method):
    reseeded = make_detector(method, seed=1).fit(GRAPH, SPLIT)
    assert not np.allclose(
        reseeded.predict_proba(GRAPH), get_trained_detector(method).predict_proba(GRAPH)
    )


@for_each_method
def test_fit_flipped_test_labels_give_same_scores(method):
    labels = GRAPH.labels.copy()
    labels[SPLIT.test] = 1 - labels[SPLIT.test]
    flipped = GRAPH.replace(labels=labels)
    detector, baseline = make_detector(method).fit(flipped, SPLIT), get_trained_detector(method)
    assert np.array_equal(detector.predict_proba(flipped), baseline.predict_proba(GRAPH))
    assert detector.threshold == baseline.threshold
    assert detector.metrics["test"]["auc"] == pytest.approx(1 - baseline.metrics["test"]["auc"])


@pytest.mark.parametrize("method", SUPERVISED_METHODS)
def test_fit_isolated_nodes_learns_from_features(method):
    pair = sp.coo_array(([1], ([0], [1])), shape=(200, 200))
    graph = add_leaking_feature(GRAPH).replace(
        relations={"pair": pair, "empty": sp.csr_array((200, 200))}
    )
    detector = make_detector(method, **({"epochs": 30} if method in NEURAL_METHODS else {})).fit(
        graph
    )
    assert detector.metrics["test"]["auc"] > 0.9


@for_each_method
@pytest.mark.parametrize("n_relations", [1, 5])
def test_fit_any_relation_count_gives_valid_scores(method, n_relations):
    graph = make_graph(n_relations=n_relations)
    assert_valid_scores(make_detector(method).fit(graph), graph)


@for_each_method
def test_fit_group_and_edge_relations_give_same_scores(method):
    groups = {f"mod{k}": cs.GroupRelation.from_keys(np.arange(200) % k) for k in (23, 40)}
    edges = {name: relation.to_scipy() for name, relation in groups.items()}
    graphs = [GRAPH.replace(relations=relations) for relations in (groups, edges)]
    scores = [make_detector(method).fit(graph, SPLIT).predict_proba(graph) for graph in graphs]
    np.testing.assert_allclose(*scores, atol=1e-4)


@for_each_method
def test_fit_without_features_gives_valid_scores(method):
    graph = GRAPH.replace(features=None)
    detector = make_detector(method).fit(graph)
    assert_valid_scores(detector, graph)
    assert len(detector.top(graph, 2)) == 2


@for_each_method
@pytest.mark.parametrize("n_nodes", [0, 1, 2, 300])
def test_predict_proba_new_graph_gives_valid_scores(method, n_nodes):
    assert_valid_scores(
        get_trained_detector(method), make_graph(300, seed=2).subgraph(np.arange(300) < n_nodes)
    )


@for_each_method
def test_top_returns_reasons(method):
    reasons = get_trained_detector(method).top(GRAPH, 5)["reasons"]
    assert len(reasons) == 5 and set(reasons) != {"nothing raises its score"}


@pytest.mark.parametrize("method", NEURAL_METHODS)
def test_loss_gives_every_parameter_a_gradient(method):
    detector = get_trained_detector(method)
    network, labels = detector.network, torch.tensor(GRAPH.labels).long()
    iterate_epoch = detector.steps(
        detector.create_sampler(GRAPH), SPLIT.train, GRAPH.labels[SPLIT.train]
    )
    x, batch = next(iterate_epoch())
    loss = network.loss(x, batch, labels[batch.nodes[: batch.n_targets]], cross_entropy)
    names, parameters = zip(*network.named_parameters(), strict=True)
    gradients = torch.autograd.grad(loss, parameters, materialize_grads=True)
    assert [name for name, g in zip(names, gradients, strict=True) if not g.any()] == []


@pytest.mark.parametrize("method", NEURAL_METHODS)
def test_fit_sampled_batches_learns_from_features(method):
    graph = add_leaking_feature(make_graph(ring_share=1.0))
    detector = make_detector(method, batch_size=16, neighbours=3, epochs=8).fit(graph)
    assert detector.training["batch_size"] == (0 if method == "bwgnn" else 16)
    assert detector.metrics["test"]["auc"] > 0.85


@pytest.mark.parametrize("method", ["graphconsis", "care-gnn", "pc-gnn", "fraudre", "bwgnn"])
def test_fit_amazon_sample_reaches_expected_auc(method, load_public_graph):
    detector = cofraud.create(method).fit(load_public_graph("amazon_sample"))
    assert detector.metrics["validation"]["auc"] > 0.9


@for_each_method
def test_fit_split_by_time_threshold_ignores_future_nodes(method):
    graph = GRAPH.replace(times=np.arange(200))
    split = cofraud.split(graph, by_time=True)
    perturbed = graph.replace(
        features=graph.features.mul(np.where(split.parts == 2, -9, 1), axis=0)
    )
    expected = make_detector(method).fit(graph, split).threshold
    assert make_detector(method).fit(perturbed, split).threshold == expected
