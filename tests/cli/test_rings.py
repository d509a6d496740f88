"""`camostats rings`, its files, and the rings that `predict --top` names."""

import json
from pathlib import Path

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pytest

import camostats as cs
import cofraud

RING_IDS = ["=1+1", "<b>&\x07", *(f"u{index}" for index in range(2, 36))]
KEYS = ["device", "card", "phone"]


@pytest.fixture
def table():
    """Return 600 accounts. The first 36 are a ring, which arrives from day 500 to day 535."""
    rng, indices = np.random.default_rng(0), np.arange(600)
    table = pd.DataFrame(dict.fromkeys(KEYS, indices))
    table.iloc[:36] = [[i % 6, i // 6, (i + i // 6) % 6] for i in range(36)]
    is_fraud = (indices < 36) | (rng.random(600) < 0.15)
    ids = RING_IDS + [f"u{index}" for index in indices[36:]]
    columns = {"id": ids, "day": (indices + 500) % 600, "fraud": is_fraud.astype(int)}
    return table.assign(**columns, x=rng.random(600) + is_fraud + (indices < 36))


def build_graph(table, **options):
    return cs.build(table, node="id", same=KEYS, label="fraud", features=["x"], **options)


@pytest.fixture
def graph(cli, table):
    cs.save(graph := build_graph(table), "g.camo")
    return graph


def test_rings_json_and_spreadsheet_list_the_members(cli, graph):
    [ring] = json.loads(cli("rings", "g.camo", "--json", "-o", "r.xlsx").stdout)["rings"]
    assert sorted(ring["members"]) == sorted(ring["known_frauds"]) == sorted(RING_IDS)
    assert ring["p_value"] == pytest.approx(10 ** -ring["score"]) and ring["score"] > 5
    assert [value["holder_count"] for value in ring["values"]] == [6] * 18
    cells = {
        cell.value: cell.data_type for cell in openpyxl.load_workbook("r.xlsx").active["B"][1:]
    }
    assert len(cells) == 36 and cells["=1+1"] == "s"


def test_rings_graphml_links_each_member_to_its_values(cli, graph):
    result = cli("rings", "g.camo", "-o", "r.graphml", "--format", "svg")
    assert "\x07" not in result.stdout and max(map(len, result.stdout.splitlines())) <= 100
    network = nx.read_graphml("r.graphml")
    network = nx.relabel_nodes(network, dict(network.nodes(data="name")))
    assert (len(network), network.number_of_edges()) == (36 + 18, 36 * 3)
    assert set(network["<b>&\\x07"]) == {"device 1", "card 0", "phone 1"}
    assert Path("figures/ring_1.svg").exists()


@pytest.mark.parametrize("name", ["r.csv", "r.graphml"])
def test_rings_empty_graph_writes_an_empty_file(cli, name):
    cs.save(cs.synthetic(0), "empty.camo")
    assert "No group" in cli("rings", "empty.camo", "-o", name).stdout
    assert Path(name).exists()


def test_rings_unknown_suffix_lists_graphml(cli):
    assert ".graphml" in cli("rings", "-o", "r.docx", fails=True).stderr


def test_rings_model_adds_scores_and_predict_names_the_ring(cli, graph):
    cli("train", "g.camo", "--method", "xgb", "-o", "m.pt")
    [ring] = json.loads(cli("rings", "--model", "m.pt", "--json").stdout)["rings"]
    scores = cofraud.load("m.pt").predictions(graph)["score"]
    assert ring["model_scores"] == pytest.approx(scores[ring["members"]].tolist())
    assert ring["score"] == cs.find_rings(graph)[0].score
    arguments = "predict", "--model", "m.pt", "--top", 600, "--among", "all"
    top = json.loads(cli(*arguments, "--json").stdout)["top"]
    assert {row["node"]: row["ring"] for row in top if row["ring"]} == dict.fromkeys(RING_IDS, 1)
    assert "ring  reasons" in cli(*arguments).stdout


@pytest.mark.parametrize(("as_of", "expected"), [(503, set()), (540, {1})])
def test_predict_as_of_names_only_rings_that_existed(cli, table, as_of, expected):
    cs.save(build_graph(table, time="day"), "timed.camo")
    cli("train", "timed.camo", "--method", "xgb", "-o", "m.pt")
    result = cli(
        "predict", "--model", "m.pt", "--top", 30, "--as-of", as_of, "--among", "all", "--json"
    )
    assert {row["ring"] for row in json.loads(result.stdout)["top"]} - {None} == expected


def test_rings_plot_keeps_the_figures_of_another_graph(cli, graph):
    cli("rings", "g.camo", "--plot")
    content = Path("figures/ring_1.png").read_bytes()
    cs.save(cs.synthetic(300), "other.camo")
    cli("rings", "other.camo", "--top", 1, "--plot")
    assert Path("figures/ring_1.png").read_bytes() == content
    assert Path("figures-other/ring_1.png").exists()
