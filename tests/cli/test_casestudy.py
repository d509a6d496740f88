import json
from pathlib import Path

import pandas as pd
import pytest
from command_outputs import parse_written_paths

import camostats as cs
import cofraud


def test_casestudy_in_empty_directory_trains_in_memory(cli):
    pytest.importorskip("torch")
    result = cli("casestudy", "--model", "cofraud.pt", "--relation", "upu", "--pair", "upu,usu")
    assert "synthetic graph, in memory" in result.stderr
    assert sorted(Path().rglob("[!.]*.*")) == sorted(parse_written_paths(result))


def test_casestudy_missing_checkpoint_outside_demonstration_fails(cli):
    pytest.importorskip("torch")
    assert "other.pt" in cli("casestudy", "--model", "other.pt", fails=True).stderr
    cs.save(cs.synthetic(50), "amazon.mat")
    assert "cofraud.pt" in cli("casestudy", "--model", "cofraud.pt", fails=True).stderr


def test_casestudy_two_models_uses_common_test_nodes(cli):
    pytest.importorskip("torch")
    cs.save(cs.synthetic(400, n_relations=1), "graph.mat")
    cs.save(cs.synthetic(400, n_relations=1, seed=1), "other.mat")
    for seed in (0, 1):
        cli("train", "graph.mat", "--epochs", 3, "--seed", seed, "-o", f"{seed}.pt")
    models = "--model", "0.pt", "--model", "1.pt"
    outputs = "-o", "nodes.csv", "--rates", "rates.csv", "--json"
    result = json.loads(cli("casestudy", *models, "--threshold", "argmax", *outputs).stdout)
    first, second = (set(cofraud.load(f"{seed}.pt").split.test) for seed in (0, 1))
    assert set(pd.read_csv("nodes.csv")["node"]) == first & second
    assert [(row["model"], row["decision"][:6]) for row in result["models"]] == [
        ("0.pt", "argmax"),
        ("1.pt", "argmax"),
    ]
    assert len(pd.read_csv("rates.csv")) == len(result["rates"])
    assert "another graph" in cli("casestudy", "other.mat", *models[:2], fails=True).stderr
    page = parse_written_paths(cli("report", "other.mat", *models[:2]))[0].read_text("utf-8")
    assert "nodes of graph.mat" in page and "Case study" not in page


def test_casestudy_statistic_options_select_axes(cli):
    pytest.importorskip("torch")
    cs.save(cs.synthetic(200, n_relations=1), "graph.mat")
    cli("train", "graph.mat", "--epochs", 1, "-o", "m.pt")
    pd.DataFrame({"node": range(200), "age": range(-100, 100)}).to_csv("own.csv", index=False)
    arguments = "casestudy", "--model", "m.pt", "--statistic-file", "own.csv"
    result = cli(*arguments, "--statistic", "age,clustering_UPU", "-o", "nodes.csv")
    nodes = pd.read_csv("nodes.csv")
    assert list(nodes)[2:4] == ["age", "clustering_UPU"]
    assert (nodes["age"] == nodes["node"] - 100).all()
    assert "casestudy_statistics.png" in result.stdout
    assert "cannot be combined" in cli(*arguments, "--relation", "UPU", fails=True).stderr
