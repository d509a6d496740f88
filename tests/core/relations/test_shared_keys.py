import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import camostats as cs


def test_build_several_keys_per_node_matches_sparse_product():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"id": rng.integers(0, 9000, 20_000), "k": rng.zipf(1.1, 20_000) % 9999})
    incidence = sp.csr_array(
        (np.ones(len(table), bool), (pd.factorize(table["id"])[0], table["k"]))
    )
    expected = sp.csr_array(incidence @ incidence.T)
    expected.setdiag(False)
    expected.eliminate_zeros()
    expected.sort_indices()
    relation = cs.build(table, node="id", same="k")["k"]
    np.testing.assert_array_equal(relation.indptr, expected.indptr)
    np.testing.assert_array_equal(relation.indices, expected.indices)


def test_build_missing_keys_add_no_edges(get_edge_set):
    table = pd.DataFrame({"k": ["", " ", None, None, "NULL", "NULL", "0", "0", "NA", "NA"]})
    assert get_edge_set(cs.build(table, same="k", missing=["0"]), "k") == {(8, 9)}


def test_build_large_clique_and_star_use_linear_memory():
    n_nodes = 200_000
    table = pd.DataFrame({"id": np.arange(n_nodes), "key": 1, "hub": 0})
    cs.pagerank(cs.build(table[:9], node="id", same="key", link="hub"))  # compiles the kernels
    tracemalloc.start()
    graph = cs.build(table, node="id", same="key", link="hub", features=[])
    overlap, ranks = cs.overlap(graph, measure="count"), cs.pagerank(graph)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (graph["key"].n_edges, graph["hub"].n_edges) == (
        n_nodes * (n_nodes - 1) // 2,
        n_nodes - 1,
    )
    assert overlap.iloc[:2, 0].tolist() == [n_nodes - 1, 1]
    np.testing.assert_allclose(ranks["pagerank_key"], 1 / n_nodes)
    assert peak_bytes < 500 * n_nodes


def test_build_over_memory_limit_suggests_max_group(monkeypatch):
    monkeypatch.setenv("CAMOSTATS_MEMORY_GB", "2")
    ids = np.arange(50_000)
    table = pd.DataFrame(
        {"id": np.tile(ids, 2), "ip": ["proxy"] * len(ids) + list(map(str, ids // 2))}
    )
    with pytest.raises(cs.CamostatsError, match=r"proxy \(50,000 nodes\).*--max-group 10000"):
        cs.build(table, node="id", same="ip")
    assert cs.build(table, node="id", same="ip", max_group=10_000)["ip"].n_edges == 25_000
