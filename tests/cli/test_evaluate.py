import json
import signal

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import camostats as cs
import cofraud
from camostats.cli.main import main
from cofraud.baselines.mlp import MLPNetwork


def test_evaluate_output_formats_agree_and_runs_are_cached(cli, tmp_path):
    arguments = "evaluate", "--method", "mlp,XGB", "--seeds", 2, "--epochs", 2, "--set", "trees=3"
    first = cli(*arguments, "-o", "all", "-o", "one.tex")
    assert "Points above mlp" in first.stdout
    assert ": cached" not in first.stderr
    assert (tmp_path / "one.tex").read_text() == (tmp_path / "all/results.tex").read_text()
    repeated = cli(*arguments, "--json")
    assert repeated.stderr.count(": cached") == 4
    result, summary = json.loads(repeated.stdout), pd.read_csv(tmp_path / "all/summary.csv")
    assert [row["auc"] for row in result["summary"]] == pytest.approx(summary["auc"])
    assert [run["epochs"] for run in result["runs"]] == [2, None, 2, None]
    assert f"{100 * summary['auc'][0]:.1f} ± " in (tmp_path / "all/results.md").read_text()


def test_evaluate_invalid_method_or_suffix_fails_before_training(cli, tmp_path):
    assert "choose from" in cli("evaluate", "--method", "gcn,gnn", fails=True).stderr
    assert ".tex" in cli("evaluate", "-o", "results.docx", fails=True).stderr
    assert not any(tmp_path.iterdir())


def test_evaluate_interrupted_run_is_not_cached(cli, tmp_path, monkeypatch):
    epochs = []

    def interrupt_second_run(_network):
        epochs.append(None)
        if len(epochs) == 1 + 3 + 2:  # warm-up, first run, second run
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(MLPNetwork, "end_epoch", interrupt_second_run)
    arguments = ["evaluate", "--method", "mlp", "--seeds", "2", "--epochs", "3", "--json"]
    interrupted = CliRunner().invoke(main, arguments)
    assert interrupted.exit_code == 130 and "the same command resumes" in interrupted.stderr
    assert len(list((tmp_path / "camostats-runs").iterdir())) == 1
    assert [run["epochs"] for run in json.loads(cli(*arguments).stdout)["runs"]] == [3, 3]


QUICK_RUN = "evaluate", "--method", "xgb", "--set", "trees=2"


def test_evaluate_label_count_sets_test_size(cli):
    result = json.loads(cli(*QUICK_RUN, "--label-count", "10,20", "--seeds", 1, "--json").stdout)
    assert [row["label_count"] for row in result["summary"]] == [10, 20]
    small, large = result["runs"]
    assert (small["nodes"] - large["nodes"], small["frauds"] - large["frauds"]) == (20, 4)
    assert "excludes" in cli(*QUICK_RUN, "--label-count", 10, "--stored-split", fails=True).stderr


def test_evaluate_uses_all_stored_splits_and_split_files(cli):
    graph = cs.synthetic(200, fraud_rate=0.3)
    codes = np.column_stack([cofraud.split(graph, seed=seed).parts for seed in range(3)])
    cs.save(graph.replace(split=codes), "g.csv")
    stored = json.loads(cli(*QUICK_RUN, "g.csv", "--stored-split", "--json").stdout)["runs"]
    assert [(run["split"], run["seed"]) for run in stored] == [(0, 0), (1, 0), (2, 0)]
    nodes = pd.read_csv("g.nodes.csv")
    nodes[["node", "split"]].to_csv("first.csv", index=False)
    nodes[["node", "split_1", "split_2"]].to_csv("others.csv", index=False)
    files = "g.csv", "--split", "first.csv", "--split", "others.csv"
    assert json.loads(cli(*QUICK_RUN, *files, "--json").stdout)["runs"] == stored
    assert "takes one --split" in cli("train", *files, fails=True).stderr


def test_evaluate_perturbation_writes_json_tables_and_figure(cli, tmp_path):
    arguments = *QUICK_RUN, "--perturbation", "all", "--perturbation-budget", 1, "--seeds", 1
    result = json.loads(cli(*arguments, "--json", "-o", "out", "--format", "svg").stdout)
    assert len(result["summary"]) == len(pd.read_csv("out/summary.csv")) == 4 * 2 * 2
    assert "figures/robustness.svg" in result["files"]
    assert "budget 1" in (tmp_path / "out/results.md").read_text()
    assert "require --perturbation" in cli(*QUICK_RUN, "--bare", fails=True).stderr


def test_evaluate_accepts_label_free_methods(cli):
    arguments = "--method", "suspects,isolation-forest", "--perturbation", "combined", "--json"
    stdout = cli("evaluate", *arguments, "--perturbation-budget", 1, "--seeds", 1).stdout
    assert all(0 <= row["auc"] <= 1 for row in json.loads(stdout)["summary"])
