import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp
from mat_files import write_mat_file

import camostats as cs
from camostats.core import EdgeEntries
from camostats.io.arrays import build_from_heterograph


def test_load_amazon_benchmark_masks_unlabelled_prefix(tmp_path):
    labels, names = np.arange(11_944) // 11_000, ["net_upu", "net_usu", "net_uvu"]
    variables = dict.fromkeys(names, sp.csc_array((11_944, 11_944)))
    scipy.io.savemat(tmp_path / "g.mat", variables | {"label": labels})
    entries = EdgeEntries(np.array([0]), np.array([1]), None)
    edges = {("user", name, "user"): lambda: entries for name in names}
    heterograph = build_from_heterograph({"user": 11_944}, edges, {"user": {"label": labels}})
    for graph in (cs.load(tmp_path / "g.mat"), heterograph):
        assert graph.labels.tolist() == [-1] * 3305 + labels[3305:].tolist()


@pytest.mark.parametrize("labels", [{}, {"label": [0, 0, 0, 0]}])
def test_load_empty_relation_or_missing_class_supports_statistics(labels, cli, tmp_path):
    path = write_mat_file(tmp_path, net_b=sp.csc_array((4, 4)), **labels)
    graph = cs.load(path)
    np.testing.assert_allclose(cs.pagerank(graph).sum(), 1)
    assert cs.overlap(graph).isna().all(axis=None)
    assert "fraud" in cli("pagerank", path, "-o", "p.csv").output
    assert len(pd.read_csv("p.csv")) == 4


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("g.csv", "source,target\nЛиля,Юля\n"),
        ("g.jsonl", '{"source": "Лиля", "target": "Юля"}\n'),
        ("g.edges", "Лиля Юля\n"),
    ],
)
def test_load_encoding_applies_to_edges_and_nodes(name, content, tmp_path):
    (tmp_path / name).write_text(content, "cp1251")
    (tmp_path / "nodes.csv").write_text("node,label\nЮля,1\nЛиля,0\n", "cp1251")
    graph = cs.load(tmp_path / name, nodes=tmp_path / "nodes.csv", encoding="cp1251")
    assert (list(graph.ids), graph.labels.tolist()) == (["Юля", "Лиля"], [1, 0])
    assert cs.load(graph.source, **graph.load_options).fingerprint == graph.fingerprint
