"""Training on a graph whose only labels are frauds."""

import json

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from timed_tables import (
    build_accounts,
    build_payments,
    create_quick_detector,
    make_account_events,
    make_payments,
)

import camostats as cs
import cofraud

COMPLETE_GRAPH = cs.synthetic(1500)
IS_LISTED = (COMPLETE_GRAPH.labels == 1) & (np.arange(1500) % 2 == 0)
GRAPH = COMPLETE_GRAPH.replace(labels=np.where(IS_LISTED, 1, -1))


def test_fit_only_frauds_ranks_the_unlisted_frauds_high(tmp_path):
    with cs.collect_warnings() as warnings:
        detector = cofraud.CamoBoost(trees=30, epochs=0).fit(GRAPH)
    assert any("no normal labels" in warning for warning in warnings)
    detector.save(tmp_path / "model.pt")
    loaded = cofraud.load(tmp_path / "model.pt")
    suspects = loaded.top(GRAPH, GRAPH.n_nodes)
    assert sorted(suspects.index) == np.flatnonzero(~IS_LISTED).tolist()
    assert roc_auc_score(COMPLETE_GRAPH.labels[suspects.index], suspects["score"]) > 0.8
    assert loaded.with_threshold("f1", GRAPH).metrics == detector.metrics
    assert detector.refit(GRAPH).provenance.train_labels.sum() > 0.85 * IS_LISTED.sum()


@pytest.mark.parametrize("label_time", [None, "confirmed"])
@pytest.mark.parametrize(
    ("make_table", "build_graph"),
    [(make_payments, build_payments), (make_account_events, build_accounts)],
)
def test_fit_only_frauds_with_times_equals_explicit_normal_labels(
    make_table, build_graph, label_time
):
    table = make_table()
    table["confirmed"] = table["confirmed"].where(table["fraud"] == 1)
    graph = build_graph(
        table.assign(fraud=table["fraud"].where(table["fraud"] == 1)), label_time=label_time
    )
    explicit_graph = graph.replace(labels=np.maximum(graph.labels, 0))
    detector, expected = (
        create_quick_detector("camoboost").fit(g) for g in (graph, explicit_graph)
    )
    np.testing.assert_equal(detector.metrics, expected.metrics)
    np.testing.assert_equal(detector.predict_proba(graph), expected.predict_proba(explicit_graph))


def test_train_only_frauds_writes_a_model_that_predict_uses(cli):
    cs.save(GRAPH, "frauds.camo")
    cli("train", "frauds.camo", "--method", "xgb", "-o", "model.pt")
    result = json.loads(cli("predict", "--model", "model.pt", "--top", 5, "--json").stdout)
    assert result["among"] == "unlisted" and len(result["top"]) == 5
    cli("report", "--model", "model.pt")
