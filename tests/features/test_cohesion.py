import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from strategies import make_skewed_relation, relations

import camostats as cs
from camostats.features.structural import cohesion


@settings(max_examples=80)
@given(relations(max_nodes=40))
def test_clustering_and_core_numbers_equal_networkx(drawn):
    [(relation, neighbour_sets)] = drawn
    network = nx.Graph(dict(enumerate(neighbour_sets)))
    nodes, clustering = range(relation.n_nodes), nx.clustering(network)
    expected = [clustering[node] if network.degree(node) > 1 else np.nan for node in nodes]
    np.testing.assert_allclose(cohesion.compute_clustering(relation), expected)
    core_numbers = nx.core_number(network)
    assert cohesion.compute_core_numbers(relation).tolist() == [core_numbers[n] for n in nodes]


def test_sampled_clustering_is_unbiased_and_exact_in_cliques(monkeypatch):
    relation, _ = make_skewed_relation(np.random.default_rng(0), 600)
    expected = cohesion.compute_clustering(relation)
    monkeypatch.setattr(cohesion, "_LOOKUP_BUDGET", 0)
    errors = cohesion.compute_clustering(relation) - expected
    assert np.nanmax(np.abs(errors)) > 0 and np.nanmean(errors) == pytest.approx(0, abs=0.01)
    assert not np.nan_to_num(errors[relation.degrees <= 8]).any()
    assert (cohesion.compute_clustering(cs.EdgeRelation.from_matrix(np.ones((50, 50)))) == 1).all()


def test_cohesion_of_a_group_with_billions_of_edges_is_not_expanded():
    times = np.arange(100_000)
    relation = cs.GroupRelation.from_keys(times * 0, times, window=30_000)
    assert (cohesion.compute_core_numbers(relation) == 30_000).all()
    assert cohesion.compute_clustering(relation)[[0, 50_000]] == pytest.approx([1, 0.75], abs=1e-4)
