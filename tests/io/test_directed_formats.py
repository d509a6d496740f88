import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
from directed_graphs import create_graph, get_weights, sample_entries, sum_entries

import camostats as cs
from camostats.core import get_transfer_arrays
from camostats.io import streaming
from camostats.parallel import locate_in_file


@pytest.fixture(scope="module")
def mixed_graph():
    """A graph with each combination of direction and weights."""
    sources, targets, weights = sample_entries(0)
    pay = create_graph(sources, targets, weights)["PAY"]
    relations = {
        "PAY": pay,
        "CALL": create_graph(targets, sources, None)["PAY"],
        "TRUST": pay.directed.symmetrized.to_scipy(),
        "IP": cs.GroupRelation.from_keys(np.arange(30) // 3),
    }
    return cs.Graph(relations)


@pytest.fixture
def force_memory_mapping(monkeypatch):
    monkeypatch.setattr("camostats.io.store._MAX_IN_MEMORY_BYTES", 0)


def describe_relations(graph):
    return {
        name: (r.has_direction, r.has_weights, r.directed and get_weights(r))
        for name, r in graph.relations.items()
    }


@pytest.mark.parametrize("name", ["g.camo", "g.mat", "g.csv", "g.parquet"])
def test_save_round_trip_keeps_direction_and_weights(name, mixed_graph, tmp_path):
    cs.save(mixed_graph, tmp_path / name)
    assert describe_relations(cs.load(tmp_path / name)) == describe_relations(mixed_graph)


def test_load_asymmetric_mat_keeps_direction_and_saves_symmetric_net(tmp_path):
    matrix = create_graph(*sample_entries(0))["PAY"].directed.to_scipy()
    scipy.io.savemat(tmp_path / "g.mat", {"net_pay": matrix})
    graph = cs.load(tmp_path / "g.mat")
    assert get_weights(graph["PAY"]) == sum_entries(*sample_entries(0))
    cs.save(graph, tmp_path / "g.mat")
    assert (scipy.io.loadmat(tmp_path / "g.mat")["net_pay"] != graph["PAY"].to_scipy()).nnz == 0


@pytest.mark.parametrize("library", ["scipy", "pandas", "networkx", "igraph", "pyg"])
def test_converters_directed_round_trip_keeps_ordered_pairs(library, mixed_graph):
    if library == "pyg":
        pytest.importorskip("torch_geometric")
    converted = getattr(cs, f"to_{library}")(mixed_graph, directed=True)
    restored = getattr(cs, f"from_{library}")(*converted if library == "pandas" else [converted])
    actual = cs.to_scipy(restored, directed=True)
    for name, expected in cs.to_scipy(mixed_graph, directed=True).items():
        assert (actual[name] != expected).nnz == 0
        assert restored[name].has_weights == mixed_graph[name].has_weights


def test_to_networkx_directed_has_equal_pagerank(mixed_graph):
    expected = nx.pagerank(cs.to_networkx(mixed_graph, "PAY", directed=True), tol=1e-14)
    ranks = cs.pagerank(mixed_graph, "PAY", directed=True, weighted=True)["pagerank_PAY"]
    assert ranks.to_dict() == pytest.approx(expected)


def test_converters_undirected_source_gains_no_direction():
    assert cs.from_networkx(nx.path_graph(3))["EDGES"].directed is None
    assert cs.from_igraph(igraph.Graph.Ring(3))["EDGES"].directed is None
    graph = cs.from_networkx(nx.Graph([(0, 1, {"weight": 4})]))
    assert describe_relations(graph) == {"EDGES": (False, True, {(0, 1): 4, (1, 0): 4})}


@pytest.mark.parametrize("seed", range(3))
def test_stream_to_store_signed_weights_equal_load(seed, tmp_path, monkeypatch):
    limits = {
        "_MIN_CHUNK_ROWS": 1,
        "_MAX_CHUNK_ROWS": 25,
        "_INDEX_STRIDE": 4,
        "_BYTES_PER_KEY": 900,
    }
    for name, value in limits.items():
        monkeypatch.setattr(streaming, name, value)
    rng, (sources, targets, weights) = np.random.default_rng(seed), sample_entries(seed, 9, 300)
    edges = pd.DataFrame({"source": sources, "target": targets})
    edges["relation"] = rng.choice(["pay", "call", "trust"], 300)
    edges["weight"] = np.where(edges.relation == "call", np.nan, weights - 2)
    edges["directed"] = edges.relation != "trust"
    edges.to_parquet(tmp_path / "g.parquet")
    with cs.collect_warnings() as warnings:
        streaming.stream_to_store(tmp_path / "g.parquet", tmp_path / "g.camo")
    stored, loaded = cs.load(tmp_path / "g.camo"), cs.load(tmp_path / "g.parquet")
    assert stored.fingerprint == loaded.fingerprint and len(warnings) == 2
    assert describe_relations(stored) == describe_relations(loaded)
    for name, sign in {"pay": 1, "pay_negative": -1}.items():
        rows = edges[(edges.relation == "pay") & (sign * edges.weight > 0)]
        assert get_weights(stored[name]) == sum_entries(rows.source, rows.target, abs(rows.weight))


def test_load_mapped_store_validates_directed_edges_on_first_use(force_memory_mapping, tmp_path):
    graph = create_graph(*sample_entries(0))
    cs.save(graph, tmp_path / "g.camo")
    _, offset = locate_in_file(cs.load(tmp_path / "g.camo")["PAY"].directed.weights)
    content = bytearray((tmp_path / "g.camo").read_bytes())
    content[offset] ^= 1
    (tmp_path / "damaged.camo").write_bytes(content)
    damaged = cs.load(tmp_path / "damaged.camo")
    assert cs.pagerank(damaged).equals(cs.pagerank(graph))
    with pytest.raises(cs.CamostatsError, match="checksum mismatch"):
        cs.pagerank(damaged, directed=True)


def test_store_transfers_round_trip_mapped_and_are_validated(force_memory_mapping, tmp_path):
    sources, targets, weights = sample_entries(0)
    table = pd.DataFrame({"u": sources, "v": targets, "paid": weights})
    graph = cs.build(table, source="u", target="v", amount="paid")
    cs.save(graph, tmp_path / "g.camo")
    loaded = cs.load(tmp_path / "g.camo")
    expected, actual = (get_transfer_arrays(g["transfers"].transfers) for g in (graph, loaded))
    np.testing.assert_equal(actual, expected)
    assert locate_in_file(actual["amounts"]) and loaded.fingerprint == graph.fingerprint
    assert (tmp_path / "g.camo").read_bytes().count(expected["amounts"].tobytes()) == 1
    object.__setattr__(graph["transfers"].transfers, "targets", expected["targets"] + 30)
    cs.save(graph, tmp_path / "damaged.camo")
    with pytest.raises(cs.CamostatsError, match="invalid targets"):
        cs.load(tmp_path / "damaged.camo")
