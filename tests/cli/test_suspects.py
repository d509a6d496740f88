import json

import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

import camostats as cs


def test_suspects_json_and_table_match_library(cli):
    suspects = json.loads(cli("suspects", "--top", 7, "--json", "-o", "top.csv").stdout)["suspects"]
    assert [row["node"] for row in suspects] == cs.suspects(cs.synthetic(), 7).index.tolist()
    assert pd.read_csv("top.csv")["rank"].tolist() == list(range(1, 8))
    assert {"node", "label", "score", "reasons"} <= set(pd.read_csv("top.csv"))


@pytest.mark.parametrize("rank_by", ["suspicion", "camouflage"])
def test_suspects_labelled_graph_reports_metrics_of_the_ranking(cli, rank_by):
    graph = cs.synthetic()
    scores = (cs.camouflage_score if rank_by == "camouflage" else cs.compute_suspicion_score)(graph)
    auc = roc_auc_score(graph.labels, scores)
    metrics = json.loads(cli("suspects", "--rank-by", rank_by, "--json").stdout)["metrics"]
    assert metrics["auc"] == pytest.approx(auc)
    assert metrics["ap"] == pytest.approx(average_precision_score(graph.labels, scores))
    assert f"{auc:.3f}" in cli("suspects", "--rank-by", rank_by).stdout


def test_suspects_only_fraud_labels_reports_no_metrics(cli):
    graph = cs.synthetic(200)
    cs.save(graph.replace(labels=2 * graph.labels - 1), "frauds.camo")
    assert json.loads(cli("suspects", "frauds.camo", "--json").stdout)["metrics"] is None
