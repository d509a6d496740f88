import os
import subprocess

import numpy as np
import pandas as pd
import pytest
from directed_graphs import get_weights

import camostats as cs

WRITER_SCRIPT = """
import sys, dgl, torch, camostats as cs
directory = sys.argv[1]
def save_graphs(name, *arguments, **options):
    dgl.save_graphs(f"{directory}/{name}", *arguments, **options)
def make_graph(**options):
    edges = {"net_b": ([3, 0, 0, 2], [1, 1, 4, 2]), "homo": ([0], [1]), "a": ([4], [3])}
    edges["c"] = [], []
    g = dgl.heterograph({("u", k, "u"): v for k, v in edges.items()}, {"u": 6}, **options)
    g.ndata["feature"] = torch.arange(12.0).reshape(6, 2)
    g.ndata["label"] = torch.eye(2)[[0, 1, 1, 0, 0, 1]]
    for name, rows in {"train_mask": [0, 1], "val_mask": [2], "test_mask": [3, 4]}.items():
        g.ndata[name] = torch.isin(torch.arange(6), torch.tensor(rows)).to(torch.uint8)
    g.edges["a"].data["w"] = torch.ones(1)
    g.edges["net_b"].data["weight"] = torch.tensor([2.0, 3, 4, 5])
    return g
for formats in ("coo", "csr", "csc", "coo csr csc", "csr csc"):
    save_graphs(formats, [make_graph()], {"y": torch.ones(1)}, formats=formats.split())
save_graphs("int32", [make_graph(idtype=torch.int32).formats("csc"), dgl.rand_graph(3, 2)])
save_graphs("plain", [dgl.graph(([0, 1], [1, 2]))])
buys = {("user", "buys", "item"): ([0, 1], [0, 0])}
save_graphs("bipartite", [dgl.heterograph(buys)])
save_graphs("mixed", [dgl.heterograph(buys | {("user", "pays", "user"): ([0], [2])})])
cs.save(cs.from_dgl(make_graph()), f"{directory}/from_dgl.camo")
converted = cs.to_dgl(cs.load(f"{directory}/rich.camo"))
assert converted.num_edges("CALL") == 8 and converted.ndata["feature"].shape == (8, 5)
save_graphs("to_dgl", [converted])
save_graphs("directed", [cs.to_dgl(cs.from_dgl(make_graph()), directed=True)])
"""


def test_load_files_written_by_dgl_returns_expected_graphs(
    full_graph, get_edge_set, assert_graphs_equal, tmp_path
):
    python = os.environ.get("CAMOSTATS_DGL_PYTHON")
    if not python:
        pytest.skip("set CAMOSTATS_DGL_PYTHON to a Python that has DGL and camostats")
    cs.save(full_graph, tmp_path / "rich.camo")
    environment = os.environ | {"DGLBACKEND": "pytorch"}
    subprocess.run([python, "-c", WRITER_SCRIPT, tmp_path], check=True, env=environment)
    for name in (
        "coo",
        "csr",
        "csc",
        "coo csr csc",
        "csr csc",
        "int32",
        "from_dgl.camo",
        "directed",
    ):
        graph = cs.load(tmp_path / name)
        edges = {relation: get_edge_set(graph, relation) for relation in graph.relations}
        assert edges == {"A": {(3, 4)}, "B": {(0, 1), (0, 4), (1, 3)}, "C": set()}
        assert get_weights(graph["B"]) == {(3, 1): 2, (0, 1): 3, (0, 4): 4}
        assert graph.labels.tolist() == [0, 1, 1, 0, 0, 1]
        assert graph.split.tolist() == [0, 0, 1, 2, 2, -1]
        np.testing.assert_equal(graph.features.to_numpy(), np.arange(12).reshape(6, 2))
    assert get_edge_set(cs.load(tmp_path / "plain"), "EDGES") == {(0, 1), (1, 2)}
    assert get_edge_set(cs.load(tmp_path / "mixed"), "PAYS") == {(0, 2)}
    with pytest.raises(cs.CamostatsError, match="build --same"):
        cs.load(tmp_path / "bipartite")
    assert_graphs_equal(cs.load(tmp_path / "to_dgl"), full_graph.replace(ids=None), features=False)


def test_load_fdcompcn_dgl_equals_mat(data_directory, load_public_graph):
    graph, exported = cs.load(data_directory / "fdcompcn.dgl"), load_public_graph("fdcompcn")
    assert [r.n_edges for r in graph.relations.values()] == [2774, 380, 521]
    assert graph.labels.tolist() == exported.labels.tolist()
    assert set(graph.split) == {0, 1, 2}
    np.testing.assert_allclose(graph.features, exported.features, rtol=1e-6)
    for statistic in (cs.overlap, cs.pagerank):
        pd.testing.assert_frame_equal(statistic(graph), statistic(exported), check_exact=True)


def test_load_dgl_version_1_raises_and_multiple_graphs_warn(data_directory, caplog):
    with pytest.raises(cs.CamostatsError, match=r"version 1.*dgl\.save_graphs"):
        cs.load(data_directory / "formats/dgl_v1.bin")
    assert list(cs.load(data_directory / "formats/dgl_v2_hetero.bin").relations) == [
        "FOLLOWS",
        "KNOWS",
    ]
    assert "contains 6 graphs" in caplog.text
