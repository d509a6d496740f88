import os
import pickle
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from fixture_paths import STORE_FIXTURE_PATH

import camostats as cs
from camostats.core.relations.intersection import count_common_neighbours
from camostats.io.store import open_store_writer
from camostats.parallel.memory_map import locate_in_file


def test_store_round_trip_preserves_graph(full_graph, assert_graphs_equal, tmp_path):
    extra_features = {
        "grade": pd.Categorical([3, 1, 2, 3, None, 1, 1, 2], [3, 2, 1], ordered=True),
        "all_missing": pd.Categorical([None] * 8),
        "flag": np.arange(8) > 3,
        "float32": np.arange(8, dtype=np.float32) / 3,
    }
    graph = full_graph.replace(
        features=full_graph.features.assign(**extra_features), notes=["a note"]
    )
    cs.save(graph, tmp_path / "g.camo")
    loaded = cs.load(tmp_path / "g.camo")
    assert_graphs_equal(loaded, graph, features=False)
    pd.testing.assert_frame_equal(
        loaded.features.drop(columns="all_missing"), graph.features.drop(columns="all_missing")
    )
    assert (loaded.fingerprint, loaded.notes) == (graph.fingerprint, graph.notes)
    assert loaded.summary()["relations"] == graph.summary()["relations"]
    assert not loaded["CALL"].indices.flags.owndata
    assert pickle.loads(pickle.dumps(loaded)).fingerprint == graph.fingerprint


@pytest.mark.parametrize("n_nodes", [0, 1, 2])
@pytest.mark.parametrize("name", ["g.camo", "g.mat", "g.csv", "g.parquet"])
def test_save_tiny_graph_round_trips(n_nodes, name, assert_graphs_equal, tmp_path):
    graph = cs.Graph({"EDGES": 1 - np.eye(n_nodes)}, ids=list("ab")[:n_nodes])
    cs.save(graph, tmp_path / name)
    assert_graphs_equal(cs.load(tmp_path / name), graph)


def test_load_version_1_fixture_returns_expected_graph():
    graph = cs.load(STORE_FIXTURE_PATH)
    assert graph.fingerprint == "47bf19892d3de38d4daacf3a0867e5afae2d68cef1fbc674dc45c084130879e8"
    assert (graph.n_nodes, graph.ids[7], graph["REGION"].kind) == (300, "user-007", "groups")
    assert graph["REGION"].n_edges == 6 * (50 * 49 // 2)
    assert graph.features["plan"][:3].tolist() == ["free", "paid", "trial"]
    assert (graph.split[:4].tolist(), graph.times[299]) == ([-1, 0, 1, 2], 299)


def test_load_newer_version_raises(tmp_path):
    content = bytearray(STORE_FIXTURE_PATH.read_bytes())
    content[8] = 3
    (tmp_path / "g.camo").write_bytes(content)
    with pytest.raises(cs.CamostatsError, match=r"version 3.*upgrade"):
        cs.load(tmp_path / "g.camo")


@pytest.mark.skipif(sys.platform != "linux", reason="needs sparse files")
def test_load_offsets_above_int32_range_are_supported(tmp_path, monkeypatch):
    """The first row is a hole in a sparse file, so only the subsequent rows use disk space."""
    hole_length = 2**31 + 16
    graph = cs.Graph({"R": np.zeros((4, 4))}, labels=[0, 1, 0, 1])
    with open_store_writer(graph, tmp_path / "g.camo") as writer:
        indices = writer.write_array([], np.int32, checksum=False) | {"length": hole_length + 4}
        writer.file.seek(4 * hole_length, os.SEEK_CUR)
        writer.file.write(np.array([1, 0, 2, 1], "<i4").tobytes())
        indptr = writer.write_array([np.append(0, hole_length + np.array([0, 1, 3, 4]))], np.int64)
        writer.add_relation("R", "edges", {"indptr": indptr, "indices": indices}, None)
    monkeypatch.setattr("camostats.core.relations.edges.is_simple", lambda *arrays: True)
    loaded = cs.load(tmp_path / "g.camo")
    monkeypatch.undo()
    assert loaded["R"].degrees.tolist() == [hole_length, 1, 2, 1]
    relation = cs.EdgeRelation(loaded["R"].indptr[1:], loaded["R"].indices)
    assert (relation @ [1, 10, 100]).tolist() == [10, 101, 10]
    assert count_common_neighbours(relation, relation).tolist() == [1, 2, 1]
    assert relation.neighbours(1).tolist() == [0, 2]
    assert loaded.labels.tolist() == [0, 1, 0, 1]


def test_load_small_store_is_independent_of_file(tmp_path):
    graph, path = cs.synthetic(500), tmp_path / "g.camo"
    cs.save(graph, path)
    loaded = cs.load(path)
    assert (
        locate_in_file(loaded["UPU"].indices) is None
    )  # truncating a mapped file would cause SIGBUS
    path.write_bytes(b"")
    assert loaded.fingerprint == graph.fingerprint
    assert cs.pagerank(loaded).equals(cs.pagerank(graph))


@pytest.fixture
def mapped_graph(tmp_path, monkeypatch):
    monkeypatch.setattr("camostats.io.store._MAX_IN_MEMORY_BYTES", 0)
    cs.save(cs.synthetic(500), tmp_path / "g.camo")
    graph = cs.load(tmp_path / "g.camo")
    assert locate_in_file(graph["UPU"].indices)
    return graph


@pytest.mark.skipif(sys.platform == "win32", reason="Windows locks a mapped file")
@pytest.mark.parametrize(
    "read",
    [
        cs.overlap,
        cs.pagerank,
        cs.audit,
        lambda graph: graph.features,
        lambda graph: graph["UPU"].neighbours(0),
    ],
)
def test_mapped_store_overwritten_in_place_raises(mapped_graph, read):
    mapped_graph.source.write_bytes(STORE_FIXTURE_PATH.read_bytes())
    with pytest.raises(cs.CamostatsError, match=r"g\.camo was modified after it was loaded"):
        read(mapped_graph)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows locks a mapped file")
def test_mapped_store_survives_atomic_replacement_and_pickling(mapped_graph):
    cs.save(cs.synthetic(100), mapped_graph.source)
    assert cs.pagerank(mapped_graph).equals(cs.pagerank(cs.synthetic(500)))
    assert pickle.loads(pickle.dumps(mapped_graph)).fingerprint == cs.synthetic(500).fingerprint


@pytest.mark.parametrize(("memory_gb", "is_mapped"), [("1", False), ("0.00001", True)])
def test_load_on_windows_maps_only_if_memory_is_insufficient(memory_gb, is_mapped, monkeypatch):
    monkeypatch.setattr("camostats.io.store._MAX_IN_MEMORY_BYTES", 0)
    monkeypatch.setattr("camostats.io.store.sys", SimpleNamespace(platform="win32"))
    monkeypatch.setenv("CAMOSTATS_MEMORY_GB", memory_gb)
    relations = cs.load(STORE_FIXTURE_PATH).relations.values()
    assert any(locate_in_file(relation.members) for relation in relations) == is_mapped
