"""The commands on graphs with times."""

import json
from pathlib import Path

import pandas as pd
import pytest
from timed_tables import build_accounts, build_payments, make_account_events, make_payments

import camostats as cs
from camostats import features
from camostats.cli.commands import features as features_command
from camostats.features.families import LABEL_FREE_FAMILIES

QUICK_METHOD = ("--method", "xgb", "--set", "trees=5")


@pytest.fixture
def table(cli):
    """Write a payments table as all.csv, and the graph of its first rows as g.camo."""
    table = make_payments()
    table.to_csv("all.csv", index=False)
    cs.save(build_payments(table[:300], label_delay="2d"), "g.camo")
    return table


def test_train_timed_graph_prints_dates_unless_split_is_random(cli, table):
    times = json.loads(cli("train", "g.camo", *QUICK_METHOD, "--json").stdout)["times"]
    assert times["train"]["last"] < times["validation"]["first"] < times["test"]["first"]
    assert times["test"]["first"] in cli("train", "g.camo", *QUICK_METHOD).stdout
    assert "2024" not in cli("train", "g.camo", *QUICK_METHOD, "--random-split").stdout


def test_train_split_by_relation_warns_of_future(cli, table):
    assert "reads the future" in cli("train", "g.camo", *QUICK_METHOD, "--split-by", "shop").stderr


def test_train_split_file_of_timed_model_gives_same_metrics(cli, table):
    expected = json.loads(cli("train", "g.camo", *QUICK_METHOD, "--json").stdout)
    cli("predict", "--model", "xgb.pt", "-o", "scores.csv")
    actual = cli("train", "g.camo", *QUICK_METHOD, "--split", "scores.csv", "--json")
    assert json.loads(actual.stdout)["test"] == expected["test"]


def test_predict_refitted_model_without_later_rows_suggests_among_all(cli, table):
    assert "before the refit" in cli("train", "g.camo", *QUICK_METHOD, "--refit").stdout
    stdout = cli("predict", "--model", "xgb.pt").stdout
    assert "--among all" in stdout and "0 of the 0" not in stdout


def test_predict_as_of_scores_only_earlier_rows_and_keeps_their_scores(cli, table):
    cli("train", "g.camo", "--method", "camoboost", "--set", "trees=5", "-o", "m.pt")
    arguments = "predict", "all.csv", "--model", "m.pt"
    assert "average precision" in cli(*arguments, "-o", "full.csv").stdout
    cli(*arguments, "--as-of", "2024-04-20", "-o", "past.csv")
    expected = pd.read_csv("full.csv")["score"][table["at"] < "2024-04-20"]
    assert pd.read_csv("past.csv")["score"].tolist() == expected.tolist()
    assert "after --as-of" in cli(*arguments, "--as-of", "2024-03-10").stderr
    assert "no row before" in cli(*arguments, "--as-of", "2020-01-01", fails=True).stderr


def test_predict_table_without_times_and_labels_warns_once(cli, table):
    cli("train", "g.camo", *QUICK_METHOD)
    table[300:].drop(columns=["at", "fraud"]).to_csv("new.csv", index=False)
    result = cli("predict", "new.csv", "--model", "xgb.pt", "--top", 3, "--json")
    assert len(json.loads(result.stdout)["top"]) == 3
    assert result.stderr.count("has no times") == 1


def test_explain_cost_rule_prints_no_nan(cli, table):
    cli("train", "g.camo", *QUICK_METHOD, "--threshold", "cost=5")
    stdout = cli("explain", "p7", "--no-plot", "--model", "xgb.pt").stdout
    assert "review cost of 5" in stdout and "nan" not in stdout


def test_evaluate_late_labels_are_reported_once(cli, table):
    assert cli("evaluate", "g.camo", *QUICK_METHOD, "--seeds", 2).stderr.count("too late") == 1


@pytest.mark.parametrize("build_graph", [build_payments, build_accounts])
def test_backtest_writes_scores_and_figure_and_resumes(cli, build_graph):
    cs.save(build_graph(make_account_events()), "g.camo")
    arguments = "backtest", "g.camo", *QUICK_METHOD, "--start-time", "2024-04-10", "--period", "10d"
    result = json.loads(cli(*arguments, "-o", "scores.csv", "--plot", "--json").stdout)
    assert [row["method"] for row in result["overall"]] == ["xgb", "amount", "fraud-rate"]
    assert len(result["periods"]) == 6
    assert set(map(Path, result["files"])) == {Path("scores.csv"), Path("figures/backtest.png")}
    columns = ["node", "label", "period", "method", "score", "prediction"]
    assert list(pd.read_csv("scores.csv")) == columns
    resumed = cli(*arguments)
    assert resumed.stderr.count(": cached") == 6 and "amount caught" in resumed.stdout


def test_features_timed_rows_equal_library_unless_whole_graph(cli, table):
    cli("features", "g.camo", "--family", "count,fraud-rate", "--window", "1d,7d", "-o", "f.csv")
    graph = cs.load("g.camo")
    expected = cs.compute_temporal_features(graph, ["count", "fraud-rate"], windows=["1d", "7d"])
    actual = pd.read_csv("f.csv", index_col="node").drop(columns="label")
    pd.testing.assert_frame_equal(actual, expected, check_dtype=False, check_index_type=False)
    arguments = "features", "g.camo", "--family", "pagerank", "-o", "f.csv"
    assert "--whole-graph" in cli(*arguments, fails=True).stderr
    assert "from no labels" in cli(*arguments, "--whole-graph").stdout
    assert "no temporal column" in cli(*arguments[:2], "--family", "degree", fails=True).stderr
    assert "--window" in cli(*arguments, "--whole-graph", "--window", "1d", fails=True).stderr


def test_features_family_lists_equal_those_of_library():
    assert features_command._TEMPORAL_FAMILIES == features.TEMPORAL_FAMILIES
    assert features_command._GRAPH_FAMILIES == LABEL_FREE_FAMILIES
