import logging

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score
from timed_tables import CUTOFF, build_payments, make_payments

import camostats as cs
import cofraud
from cofraud.evaluation.rules import AmountRule

TABLE = make_payments()
GRAPH = build_payments(TABLE)


def run_rules(graph=GRAPH, **options):
    return cofraud.run_backtest(graph, AmountRule, **{"start_time": CUTOFF} | options)


@pytest.mark.parametrize("period", [None, "84h"])  # the second divides days between periods
def test_run_backtest_metrics_equal_direct_computation(period):
    backtest = run_rules(budget=2, period=period)
    assert backtest.overall["method"].tolist() == ["amount", "fraud-rate"]
    for metrics in backtest.overall.itertuples():
        scores = backtest.scores[backtest.scores["method"] == metrics.method]
        rows = scores.merge(TABLE, left_on="node", right_on="payment")
        assert sorted(rows["node"]) == sorted(TABLE["payment"][TABLE["at"] >= CUTOFF])
        reviewed = pd.Series(0.0, rows.index)
        for _, day in rows.groupby(rows["at"].dt.date):
            remaining = 2
            for _, ties in day.groupby(-day["score"]):
                reviewed[ties.index] = min(remaining, len(ties)) / len(ties)
                remaining -= min(remaining, len(ties))
        fraud_amounts = rows["paid"] * rows["fraud"]
        expected = {
            "auc": roc_auc_score(rows["fraud"], rows["score"]),
            "ap": average_precision_score(rows["fraud"], rows["score"]),
            "precision": rows["fraud"][rows["prediction"] == 1].mean(),
            "precision_at_budget": reviewed @ rows["fraud"] / reviewed.sum(),
            "amount_caught": reviewed @ fraud_amounts,
            "fraud_amount": fraud_amounts.sum(),
        }
        assert {key: getattr(metrics, key) for key in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("time_zone", "start", "end", "period", "expected"),
    [
        (None, "2024-04-10", "2024-04-20", "7d", ["2024-04-10", "2024-04-17"]),
        (None, "2024-03-20", None, "1mo", ["2024-03-20", "2024-04-20"]),
        # The clocks change on 2024-03-31.
        ("Europe/Berlin", "2024-03-27", "2024-04-10", "1w", ["2024-03-27", "2024-04-03"]),
    ],
)
def test_run_backtest_dates_give_calendar_periods(time_zone, start, end, period, expected):
    graph = build_payments(TABLE, time_zone=time_zone)
    periods = run_rules(graph, start_time=start, end_time=end, period=period).periods
    counts = np.diff(TABLE["at"].searchsorted(pd.to_datetime([*expected, end or "2025-01-01"])))
    assert periods["period"][::2].tolist() == expected
    assert periods["nodes"][::2].tolist() == counts.tolist()


def test_run_backtest_numeric_times_skip_empty_period_and_budget_each_period():
    graph = build_payments(TABLE.assign(at=TABLE.index + 50 * (TABLE.index >= 350)))
    periods = run_rules(graph, start_time=300, period=50, budget=1).periods[::2]
    largest = TABLE.loc[[TABLE["paid"][300:350].idxmax(), TABLE["paid"][350:].idxmax()]]
    assert periods["period"].tolist() == ["300", "400"]
    assert periods["amount_caught"].tolist() == (largest["paid"] * largest["fraud"]).tolist()


def test_run_backtest_unlabelled_period_has_scores_and_no_metrics():
    table = TABLE.assign(fraud=TABLE["fraud"].where(TABLE["at"] < "2024-04-20"))
    backtest = run_rules(build_payments(table), period="10d")
    assert len(backtest.scores) == 2 * np.sum(TABLE["at"] >= CUTOFF)
    assert backtest.periods["ap"].isna().tolist() == [False, False, True, True]
    assert "nan" not in repr(backtest)


def test_run_backtest_second_call_reuses_only_valid_cache_entries(tmp_path, caplog):
    caplog.set_level(logging.INFO, "camostats")
    expected = run_rules(period="10d", run_directory=tmp_path).scores
    min(tmp_path.iterdir()).write_text("corrupt")
    pd.testing.assert_frame_equal(run_rules(period="10d", run_directory=tmp_path).scores, expected)
    run_rules(build_payments(TABLE, label_delay="1h"), period="10d", run_directory=tmp_path)
    assert caplog.text.count(": cached") == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"graph": cs.synthetic(50)}, "needs times"),
        ({"start_time": "2030-01-01"}, "no event"),
        ({"end_time": "2024-03-05"}, "no event"),
        ({"start_time": "2024-03-01"}, "start later"),
        ({"start_time": "soon"}, "start_time"),
        ({"period": "0d"}, "positive"),
        ({"period": "1s"}, "1,000 periods"),
        ({"period": "often"}, "period"),
        ({"budget": 0}, "budget"),
    ],
)
def test_run_backtest_invalid_argument_raises(options, message):
    with pytest.raises(cs.CamostatsError, match=message):
        run_rules(**options)
