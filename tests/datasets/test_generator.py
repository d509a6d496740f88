import numpy as np
import pandas as pd
import pytest
from scipy.stats import mannwhitneyu

import camostats as cs
from camostats.datasets.generator import _assign_means


def compute_matched_effects(**settings):
    graph = cs.synthetic(6000, ring_share=0, n_features=0, **settings)
    table = pd.concat([cs.overlap(graph), cs.pagerank(graph)], axis=1)
    effects = cs.compare(graph, table)["matched_effect"]
    return effects[:3].mean(), effects[3:].mean()


def test_synthetic_seed_determines_graph():
    assert cs.synthetic().fingerprint == cs.synthetic().fingerprint
    assert cs.synthetic(seed=1).fingerprint != cs.synthetic().fingerprint


def test_synthetic_arguments_determine_shape():
    graph = cs.synthetic(300, n_relations=5, fraud_rate=0.2, n_features=4)
    assert list(graph.relations) == ["UPU", "USU", "UVU", "R4", "R5"]
    assert (graph.name, graph.labels.sum(), graph.features.shape) == ("synthetic", 60, (300, 4))


def test_synthetic_node_order_and_degree_are_independent_of_labels():
    graph = cs.synthetic(20_000, n_features=0)
    is_fraud = graph.labels == 1
    for values in (np.arange(graph.n_nodes), *(r.degrees for r in graph.relations.values())):
        u_statistic = mannwhitneyu(values[is_fraud], values[~is_fraud]).statistic
        assert u_statistic / is_fraud.sum() / (~is_fraud).sum() == pytest.approx(0.5, abs=0.03)
    assert graph["USU"].degrees.max() > 15 * np.median(graph["USU"].degrees)


def test_synthetic_camouflage_parameters_act_independently():
    assert compute_matched_effects(alienation=0, marginalization=0) == pytest.approx(
        (0.5, 0.5), abs=0.03
    )
    overlap, pagerank = compute_matched_effects(alienation=0.8, marginalization=0)
    assert overlap > 0.8 and pagerank == pytest.approx(0.5, abs=0.04)
    overlap, pagerank = compute_matched_effects(alienation=0, marginalization=0.8)
    assert pagerank > 0.7 and overlap == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("n_nodes", [0, 1, 2, 3])
@pytest.mark.parametrize("fraud_rate", [0, 0.5, 1])
def test_synthetic_tiny_n_nodes_returns_graph(n_nodes, fraud_rate):
    assert cs.synthetic(n_nodes, fraud_rate=fraud_rate, marginalization=1).n_nodes == n_nodes


@pytest.mark.parametrize(
    "name, value",
    [("alienation", 1.5), ("fraud_rate", np.nan), ("n_nodes", -1), ("n_relations", 0)],
)
def test_synthetic_invalid_parameter_raises_with_its_name(name, value):
    with pytest.raises(cs.CamostatsError, match=name):
        cs.synthetic(**{name: value})


def test_synthetic_synergy_correlates_the_two_means_and_keeps_their_rates():
    for synergy in 0, 0.5, 1:
        first, second = _assign_means(20_000, 0.3, synergy, seed=0)
        assert [first.mean(), second.mean()] == pytest.approx([0.3, 0.3], abs=0.01)
        assert np.corrcoef(first, second)[0, 1] == pytest.approx(synergy, abs=0.03)
