from dataclasses import replace

import igraph
import numpy as np
import pytest
from directed_graphs import create_graph, sample_entries, sum_entries

import camostats as cs
from camostats.core import Transfers
from camostats.parallel import open_thread_pool


def assert_matches_igraph(entries, n_nodes, directed=True, weighted=True, damping=0.85):
    sums = sum_entries(*entries)
    oracle = igraph.Graph(n_nodes, list(sums), directed=directed)
    expected = oracle.pagerank(damping=damping, weights=list(sums.values()) if weighted else None)
    options = {"directed": directed, "weighted": weighted, "damping": damping}
    ranks = cs.pagerank(create_graph(*entries, n_nodes), **options)["pagerank_PAY"]
    assert np.abs(ranks - expected).sum() <= 1e-9


@pytest.mark.parametrize(("directed", "weighted"), [(True, False), (True, True), (False, True)])
def test_pagerank_random_graphs_match_igraph(directed, weighted):
    rng = np.random.default_rng(0)
    for seed in range(40):
        n_nodes = int(rng.integers(1, 300))
        sources, targets, weights = sample_entries(seed, n_nodes, rng.integers(1, 12 * n_nodes))
        entries = sources, targets, weights ** rng.integers(1, 9) * 10.0 ** rng.integers(-30, 30)
        assert_matches_igraph(entries, n_nodes, directed, weighted, rng.choice([0.1, 0.85, 0.99]))


@pytest.mark.parametrize("damping", [0.85, 0.99])
@pytest.mark.parametrize("last_target", [0, 500, 998, 999])
def test_pagerank_long_path_into_cycle_matches_igraph(last_target, damping):
    entries = np.arange(1000), np.append(np.arange(1, 1000), last_target), np.ones(1000)
    assert_matches_igraph(entries, 1000, damping=damping)


def test_pagerank_hub_longer_than_a_batch_matches_igraph():
    entries = np.arange(9000), np.append(7, np.zeros(8999, int)), np.arange(1.0, 9001)
    assert_matches_igraph(entries, 9000)


def test_pagerank_permuted_copies_tie_exactly():
    sources, targets, weights = sample_entries(1, 30, 45)
    order = np.random.default_rng(0).permutation(60)
    endpoints = (order[np.append(nodes, nodes + 30)] for nodes in (sources, targets))
    graph = create_graph(*endpoints, np.append(weights, weights / 3), 60)
    ranks = cs.pagerank(graph, directed=True, weighted=True).to_numpy()[order, 0]
    assert ranks[:30].tolist() == ranks[30:].tolist()


def test_pagerank_any_thread_count_gives_identical_ranks(monkeypatch):
    monkeypatch.setattr("camostats.parallel.threads._MIN_ENTRIES_PER_THREAD", 100)
    monkeypatch.setattr("camostats.features.structural.solver._NODES_PER_BLOCK", 500)
    graph, results = create_graph(*sample_entries(0, 3000, 5000), 3000), []
    for thread_count in (1, 3):
        with open_thread_pool(thread_count):
            results.append(cs.pagerank(graph, directed=True, weighted=True))
    assert results[0].equals(results[1])


def test_pagerank_iteration_limit_raises(monkeypatch):
    monkeypatch.setattr("camostats.features.structural.solver.MAX_ITERATIONS", 2)
    with pytest.raises(cs.CamostatsError, match="PAY did not converge"):
        cs.pagerank(create_graph(*sample_entries(0)), directed=True)


def test_pagerank_unqualified_relation_is_skipped_unless_requested():
    pay = create_graph(*sample_entries(0)[:2], None)["PAY"]
    graph = cs.Graph({"IP": cs.GroupRelation.from_keys(np.arange(30) // 3), "PAY": pay})
    with cs.collect_warnings() as warnings:
        assert list(cs.pagerank(graph, directed=True)) == ["pagerank_PAY"]
    assert "IP has no direction" in warnings[0]
    with pytest.raises(cs.CamostatsError, match="IP has no direction"):
        cs.pagerank(graph, ["PAY", "IP"], directed=True)
    with pytest.raises(cs.CamostatsError, match="PAY has no weights"):
        cs.pagerank(graph, weighted=True)


def test_pagerank_transfers_need_one_currency_and_zero_amounts_dangle():
    def build_graph(transfers):
        relation = cs.EdgeRelation.from_edges(transfers.sources, transfers.targets, 3)
        relation.transfers = transfers
        return cs.Graph({"PAY": relation})

    transfers = Transfers(np.int32([0, 1]), np.int32([1, 2]), 3, np.array([5.0, 0]))
    ranks = cs.pagerank(build_graph(transfers), directed=True, weighted=True)["pagerank_PAY"]
    np.testing.assert_allclose(ranks, igraph.Graph(3, [(0, 1)], directed=True).pagerank())
    mixed = replace(transfers, currencies=np.int16([0, 1]), currency_names=("EUR", "USD"))
    with pytest.raises(cs.CamostatsError, match="PAY has amounts in several currencies"):
        cs.pagerank(build_graph(mixed), weighted=True)
