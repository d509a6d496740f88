"""Labels from a fraud list, and from several nodes tables."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import camostats as cs
from cofraud.baselines.xgb import XGB

TRANSFERS = pd.DataFrame(
    {"source": [*"abcd"], "target": [*"bcae"], "sent": pd.date_range("2024-01-01", periods=4)}
)
REPORTS = pd.DataFrame(
    {
        "id": [*"aac"],
        "report": ["R1", "R2", "R1"],
        "filed": ["2024-03-01", "2024-02-01", "2024-04-01"],
    }
)
OPTIONS = {"source": "source", "target": "target", "fraud_list": REPORTS}


def get_labels(graph):
    return dict(zip(graph.ids, graph.labels.tolist(), strict=True))


@pytest.mark.parametrize(("unlisted", "expected"), [(None, 0), ("normal", 0), ("unknown", -1)])
def test_build_fraud_list_labels_its_ids_and_adds_no_feature(unlisted, expected):
    graph = cs.build(TRANSFERS, **OPTIONS, unlisted=unlisted)
    assert get_labels(graph) == {"a": 1, "c": 1} | dict.fromkeys("bde", expected)
    assert not [name for name in graph.features if name.startswith(("report", "filed"))]


def test_get_snapshot_knows_a_listed_fraud_from_its_first_report():
    graph = cs.build(TRANSFERS, **OPTIONS, time="sent", label_time="filed")
    assert 1 not in graph.get_snapshot("2024-01-20").labels
    labels = get_labels(graph.get_snapshot("2024-02-15"))
    assert (labels["a"], labels["c"]) == (1, labels["b"])


def test_build_fraud_list_reports_ids_outside_the_tables(caplog):
    reports = pd.DataFrame({"id": ["a", "zz"]})
    graph = cs.build(TRANSFERS, **OPTIONS | {"fraud_list": reports})
    assert graph.n_nodes == 5
    assert "zz" in caplog.text


def test_build_fraud_list_finds_its_id_column_by_name():
    reports = REPORTS.rename(columns={"id": "AccountID"})[["filed", "AccountID"]]
    assert get_labels(cs.build(TRANSFERS, **OPTIONS | {"fraud_list": reports}))["c"] == 1


def test_build_fraud_list_without_a_header_raises(tmp_path):
    (path := tmp_path / "reports.csv").write_text("a\nc\n")
    with pytest.raises(cs.CamostatsError, match="starts with the id a; add a header"):
        cs.build(TRANSFERS, **OPTIONS | {"fraud_list": path})


def test_build_command_joins_every_nodes_table(cli):
    Path("payments.csv").write_text("tx,card,amount\nt1,c1,1.5\nt2,c1,2.5\nt3,c2,4.5\nt4,c2,3.5\n")
    Path("devices.csv").write_text("tx,device,score\nt1,d1,0.5\nt3,d1,1.5\nt4,d2,2.5\n")
    Path("labels.csv").write_text("tx,fraud\nt1,0\nt2,1\nt3,0\nt4,1\n")
    command = "build", "payments.csv", "-o", "g.camo", "--node", "tx", "--nodes", "devices.csv"
    cli(*command, "--same", "device", "--label", "fraud", "--nodes", "labels.csv")
    graph = cs.load("g.camo")
    assert graph.labels.tolist() == [0, 1, 0, 1]
    assert graph["device"].degrees.tolist() == [1, 0, 1, 0]
    assert {"amount", "score"} <= set(graph.features)


def test_top_with_a_fraud_list_ranks_every_unlisted_node():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(200, size=(900, 2)), columns=["source", "target"])
    graph = cs.build(table, **OPTIONS | {"fraud_list": pd.DataFrame({"id": range(40)})})
    suspects = XGB().fit(graph).top(graph, 500)
    assert set(suspects.index) == set(graph.ids[graph.labels == 0])


def test_load_by_recipe_needs_the_current_fraud_list(tmp_path):
    TRANSFERS.to_csv(path := tmp_path / "transfers.csv", index=False)
    (reports := tmp_path / "reports.csv").write_text("id\nb\n")
    recipe = cs.build(TRANSFERS, **OPTIONS).recipe
    assert cs.load(path, recipe=recipe, fraud_list=reports).labels.tolist() == [0, 1, 0, 0, 0]
    with pytest.raises(cs.CamostatsError, match="pass it with --fraud-list"):
        cs.load(path, recipe=recipe)
