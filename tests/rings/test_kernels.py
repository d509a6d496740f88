"""The kernels of the search, against brute force and networkx."""

import itertools
import math
from collections import Counter

import networkx as nx
import numpy as np
import pytest

import camostats as cs
from camostats.rings.cliques import cover_with_cliques
from camostats.rings.concentration import compute_quantile_bounds, compute_range_evidence
from camostats.rings.incidence import build_incidence
from camostats.rings.likelihood import compute_log_stirling
from camostats.rings.subgraph import induce_subgraph, select_core
from camostats.rings.values import extract_values


def test_compute_log_stirling_counts_permutations_by_cycles():
    def count_cycles(permutation):
        return nx.number_connected_components(nx.Graph(list(enumerate(permutation))))

    for cycle_count, count in Counter(map(count_cycles, itertools.permutations(range(6)))).items():
        assert compute_log_stirling(6, cycle_count) == pytest.approx(math.log(count))


def test_compute_log_stirling_large_count_is_a_close_upper_bound():
    row = [1]
    for count in range(300):
        row = [count * same + fewer for same, fewer in zip([*row, 0], [0, *row], strict=True)]
    for value_count in 2, 30, 150, 290:
        assert 0 <= compute_log_stirling(300, value_count) - math.log(row[value_count]) < 5


@pytest.mark.parametrize("seed", range(5))
def test_cover_with_cliques_reproduces_the_edges(seed):
    network = nx.gnp_random_graph(30, 0.3, seed)
    adjacency = nx.to_scipy_sparse_array(network)
    cliques, nodes = cover_with_cliques(
        adjacency.indptr.astype("i8"), adjacency.indices.astype("i4")
    )
    groups = [sorted(nodes[cliques == clique]) for clique in set(cliques)]
    assert {pair for g in groups for pair in itertools.combinations(g, 2)} == set(network.edges)


@pytest.mark.parametrize("seed", range(10))
def test_select_core_is_the_largest_biconnected_component(seed):
    keys = np.tile(np.arange(2000), (3, 1))
    keys[:, :30] = np.random.default_rng(seed).integers(25, size=(3, 30))
    graph = cs.Graph({str(i): cs.GroupRelation.from_keys(row) for i, row in enumerate(keys)})
    ranks = np.arange(2000, dtype=np.int32)
    incidence = build_incidence([extract_values(graph, name, ranks) for name in graph.relations])
    subgraph = induce_subgraph(incidence, ranks[:30], np.zeros(len(incidence.relations), np.int32))
    values = {frozenset(np.flatnonzero(row == key).tolist()) for row in keys for key in range(25)}
    network = nx.Graph([(node, value) for value in values if len(value) > 1 for node in value])
    blocks = [block & set(range(30)) for block in nx.biconnected_components(network)]
    core = set(select_core(subgraph, ranks[:30]).tolist())
    assert core in blocks and len(core) == max(map(len, blocks))


def test_compute_quantile_bounds_includes_ties_and_spans_everything_for_nan():
    bounds = compute_quantile_bounds(np.array([5, np.nan, 1, 5, 9]))
    assert bounds.tolist() == [[0.25, 0.75], [0, 1], [0, 0.25], [0.25, 0.75], [0.75, 1]]


def test_compute_range_evidence_uniform_values_obey_markov_bound():
    fractions = np.ptp(np.random.default_rng(0).random((20_000, 4)), axis=1)
    evidence = np.array([compute_range_evidence(fraction, 4) for fraction in fractions])
    assert 0 < np.mean(evidence > 1) <= math.exp(-1)
