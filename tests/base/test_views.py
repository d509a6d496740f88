"""No later row or label, and no order of the file's rows, affects a score."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from timed_tables import (
    CUTOFF,
    build_accounts,
    build_payments,
    create_quick_detector,
    make_account_events,
    make_payments,
)

import cofraud
from camostats.core import FRAUD, UNKNOWN

END = CUTOFF + pd.Timedelta(days=10)
PAYMENTS, EVENTS = make_payments(), make_account_events()
IS_UNDATED = (PAYMENTS.index % 9 == 0) & ~PAYMENTS["payment"].isin(PAYMENTS["parent"])
UNDATED_PAYMENTS = PAYMENTS.assign(
    at=PAYMENTS["at"].mask(IS_UNDATED), parent=PAYMENTS["parent"].mask(IS_UNDATED)
)
ALL_RELATIONS = {"near": "recent=shop@at:3d", "similar": "memo:3", "link": "parent"}
# Name → the table, and the function and options that build its graph.
SCENARIOS = {
    "relations": (
        UNDATED_PAYMENTS,
        build_payments,
        ALL_RELATIONS | {"max_group": 20, "label_time": "confirmed"},
    ),
    "no-ids": (PAYMENTS, build_payments, {"node": None, "label_delay": "3d"}),
    "accounts": (EVENTS, build_accounts, {"label_time": "confirmed"}),
}


class NeighbourDetector(cofraud.Detector, register=False):
    """Score by the neighbours' amounts and labels, and record the arguments of `_fit`."""

    uses_global_rng = False

    def _fit(self, graph, split):
        self.fit_arguments, self.mean = (graph, split), graph.features["paid"].mean()

    def _log_odds(self, graph):
        values = graph.features["paid"].fillna(0).to_numpy() / self.mean + (graph.labels == FRAUD)
        return sum(relation @ values for relation in graph.relations.values()) / 100


METHODS = [*cofraud.METHODS, "user-defined"]
for_each_scenario = pytest.mark.parametrize("scenario", SCENARIOS)


def create_detector(method):
    return NeighbourDetector() if method == "user-defined" else create_quick_detector(method)


@cache
def build_variants(scenario):
    """Return `(graph, node keys)` for the rows before `END`, and for a table with another future.

    The second table has all rows, shuffled, and each label that came after `END` is flipped.
    """
    table, build_graph, options = SCENARIOS[scenario]
    label_times = (
        table["confirmed"] if "label_time" in options else table["at"] + pd.Timedelta("3D")
    )
    flipped = table.assign(fraud=table["fraud"].mask(label_times >= END, 1 - table["fraud"]))
    variants = []
    for rows in table[~(table["at"] >= END)], flipped.sample(frac=1, random_state=0):
        graph = build_graph(rows, **options)
        variants.append((graph, pd.Index(rows["payment"] if graph.ids is None else graph.ids)))
    return variants


def assert_scores_equal(actual, expected):
    assert expected.nunique() > 1
    pd.testing.assert_series_equal(actual[expected.index], expected, rtol=0, atol=1e-6)


@for_each_scenario
@pytest.mark.parametrize("method", METHODS)
def test_predict_proba_other_future_and_row_order_change_no_score(method, scenario):
    variants, scores = build_variants(scenario), []
    detector = create_detector(method).fit(variants[0][0])
    for graph, keys in variants:
        if scenario == "accounts":
            graph = graph.get_snapshot(END)
            keys = graph.ids
        scores.append(pd.Series(detector.predict_proba(graph), keys))
    assert_scores_equal(scores[1], scores[0])


@for_each_scenario
def test_run_backtest_other_future_and_row_order_change_no_score(scenario):
    methods, scores = {method: create_detector(method) for method in METHODS}, []
    for graph, keys in build_variants(scenario):
        table = cofraud.run_backtest(graph, methods, start_time=CUTOFF, end_time=END).scores
        nodes = keys[graph.require_rows(table["node"])]
        scores.append(table.set_index([nodes.rename("key"), "method"])["score"])
    assert len(scores[0]) == len(scores[1])
    assert_scores_equal(scores[1], scores[0])


@for_each_scenario
@pytest.mark.parametrize("uses_fresh_labels", [False, True])
def test_fit_timed_graph_hides_test_labels_and_later_rows(scenario, uses_fresh_labels):
    graph, _ = build_variants(scenario)[1]
    detector = NeighbourDetector()
    detector.uses_fresh_labels = uses_fresh_labels
    split = cofraud.split(graph)
    view, view_split = detector.fit(graph, split).fit_arguments
    is_labelled = view.labels != UNKNOWN
    assert view.times.max() < split.start
    assert view.label_times[view.labels == FRAUD].max() < split.start
    assert is_labelled.sum() == len(split.train) + len(split.validation)
    assert is_labelled[np.r_[view_split.train, view_split.validation]].all()
    assert view.events is None


def test_fit_random_split_hides_events_and_label_times_of_test_nodes():
    table = PAYMENTS.assign(confirmed=PAYMENTS["confirmed"].where(PAYMENTS["fraud"] == 1))
    graph = build_payments(table, label_time="confirmed")
    split = cofraud.split(graph, by_time=False)
    view, _ = NeighbourDetector().fit(graph, split).fit_arguments
    assert view.events is None
    assert np.isnan(view.label_times[split.test]).all()


def test_split_accounts_test_frauds_become_known_after_cutoff():
    graph = build_accounts(EVENTS, label_time="confirmed")
    split = cofraud.split(graph)
    known_times = EVENTS[EVENTS["fraud"] == 1].groupby("user")["confirmed"].min()
    is_late = known_times >= pd.Timestamp(split.start, unit="s")
    test_frauds = graph.ids[split.test][graph.labels[split.test] == FRAUD]
    assert len(test_frauds) and is_late[test_frauds].all()
    assert set(known_times.index[~is_late]) <= set(graph.ids[np.r_[split.train, split.validation]])
