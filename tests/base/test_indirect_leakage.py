"""No indirect path lets later rows, later labels or the order of the file affect a score."""

import numpy as np
import pandas as pd
from timed_tables import (
    CUTOFF,
    build_accounts,
    build_payments,
    create_quick_detector,
    make_account_events,
    make_payments,
)

import cofraud
from camostats.core import create_account_view

END = CUTOFF + pd.Timedelta(days=10)


class LabelCountDetector(cofraud.Detector, register=False):
    def _fit(self, graph, split):
        pass

    def _log_odds(self, graph):
        self.scored_graph = graph
        counts = sum(relation @ (graph.labels + 1.0) for relation in graph.relations.values())
        return counts / 100


def test_create_account_view_shuffled_rows_give_equal_features():
    table = make_account_events()
    table["paid"] = table["paid"].round(2)
    first, second = (
        create_account_view(build_accounts(t))[0]
        for t in (table, table.sample(frac=1, random_state=0))
    )
    pd.testing.assert_frame_equal(first.features, second.features, check_exact=True)


def test_predict_proba_shuffled_rows_without_ids_with_repeated_features_keep_scores():
    table = make_payments()
    table["paid"] = table["paid"].round()
    shuffled, graph = table.sample(frac=1, random_state=0), build_payments(table, node=None)
    detector = LabelCountDetector().fit(graph)
    actual = detector.predict_proba(build_payments(shuffled, node=None))
    np.testing.assert_allclose(actual, detector.predict_proba(graph)[shuffled.index])


def run_on_both_futures(detector):
    table = make_account_events()
    table["fraud"] = table["fraud"].mask(table["user"].str.endswith("1") & (table["at"] < END))
    return [
        cofraud.run_backtest(build_accounts(rows), detector, start_time=CUTOFF, end_time=END)
        .scores.set_index(["method", "node"])
        .loc[detector.method]
        .sort_index()
        for rows in (table[table["at"] < END], table)
    ]


def test_run_backtest_accounts_cost_rule_ignores_later_amounts():
    first, second = run_on_both_futures(create_quick_detector("xgb", threshold="cost=60"))
    assert first["prediction"].tolist() == second["prediction"].tolist()


def test_run_backtest_unlabelled_accounts_ignore_later_labels():
    first, second = run_on_both_futures(LabelCountDetector())
    np.testing.assert_allclose(first["score"], second["score"])


def test_predict_proba_random_split_hides_label_times_of_test_nodes():
    table = make_payments()
    table["confirmed"] = table["confirmed"].where(table["fraud"] == 1)
    graph = build_payments(table, label_time="confirmed")
    split = cofraud.split(graph, by_time=False)
    label_times = LabelCountDetector().fit(graph, split).scored_graph.label_times
    assert label_times is None or np.isnan(label_times[split.test]).all()
