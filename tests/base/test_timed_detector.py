"""Checkpoints, refits and the cost rule after a split by time."""

import numpy as np
import pytest
from timed_tables import (
    build_accounts,
    build_payments,
    create_quick_detector,
    make_account_events,
    make_payments,
)

import camostats as cs
import cofraud
from camostats.core import UNKNOWN


@pytest.fixture(scope="module", params=["rows", "accounts"])
def timed_graph(request):
    if request.param == "rows":
        return build_payments(make_payments(), label_time="confirmed")
    return build_accounts(make_account_events(), label_time="confirmed")


@pytest.mark.parametrize("method", ["camoboost", "cofraud", "graphconsis"])
def test_load_timed_model_restores_scores_and_metrics(timed_graph, method, tmp_path):
    detector = create_quick_detector(method).fit(timed_graph)
    detector.save(tmp_path / "model.pt")
    loaded, rows = cofraud.load(tmp_path / "model.pt"), detector.split.test
    np.testing.assert_equal(loaded.predict_proba(timed_graph), detector.predict_proba(timed_graph))
    assert loaded.reasons(timed_graph, rows[:3]) == detector.reasons(timed_graph, rows[:3])
    assert loaded.with_threshold("f1", timed_graph).metrics == detector.metrics


def test_refit_timed_graph_uses_all_labels_and_keeps_metrics(timed_graph):
    detector = create_quick_detector("camoboost").fit(timed_graph)
    metrics, split = detector.metrics, detector.refit(timed_graph).split
    assert not len(split.test)
    assert len(split.train) + len(split.validation) == np.sum(timed_graph.labels != UNKNOWN)
    assert detector.metrics == detector.with_threshold("argmax", timed_graph).metrics == metrics


@pytest.mark.parametrize("method", ["camoboost", "cofraud"])
def test_fit_test_metrics_equal_backtest_of_same_dates(timed_graph, method):
    detector = create_quick_detector(method).fit(timed_graph)
    backtest = cofraud.run_backtest(timed_graph, detector, start_time=detector.split.start)
    keys = ["nodes", "frauds", "auc", "ap", "precision", "recall"]
    assert backtest.overall.loc[0, keys].tolist() == [detector.metrics["test"][key] for key in keys]


def test_predict_cost_rule_flags_expected_loss_from_cost(timed_graph):
    detector = create_quick_detector("xgb", threshold="cost=20").fit(timed_graph)
    expected = detector.predict_proba(timed_graph) * timed_graph.amounts >= 20
    assert 0 < expected.mean() < 1
    assert detector.predict(timed_graph).tolist() == expected.tolist()


def test_fit_cost_rule_without_amounts_raises():
    with pytest.raises(cs.CamostatsError, match="--amount"):
        create_quick_detector("xgb", threshold="cost=5").fit(cs.synthetic(100))
