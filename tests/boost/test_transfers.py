import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from timed_tables import create_quick_detector
from transfer_graphs import create_transfer_graph, make_transfers

import camostats as cs
import cofraud
from camostats import features
from camostats.features import TransferStatistic, Window
from cofraud.boost.transfer_reasons import describe_transfer_statistic


def make_mule_table(mule_count=40, account_count=200):
    """Return transfers in which each account receives 12,400, and mules pass on 97% at once."""
    rng, accounts = np.random.default_rng(0), np.arange(account_count)
    is_mule, times = accounts < mule_count, rng.integers(0, 90 * 86400, account_count)
    delays = np.where(is_mule, 1800, rng.integers(-60, 60, account_count) * 86400)
    return pd.DataFrame(
        {
            "payer": np.r_[np.full(account_count, 1000), accounts],
            "payee": np.r_[accounts, np.full(account_count, 1001)],
            "paid": np.repeat([12400, 12028], account_count),
            "at": pd.to_datetime(np.r_[times, times + delays] + 1.7e9, unit="s"),
            "fraud": np.r_[np.zeros(account_count), is_mule].astype(int),
        }
    )


def fit_detector(graph, by_time=False, **settings):
    detector = create_quick_detector("camoboost", epochs=0, trees=15, **settings)
    return detector.fit(graph, cofraud.split(graph, by_time=by_time))


COLUMNS = {"source": "payer", "target": "payee", "amount": "paid", "time": "at"}
TABLE = make_mule_table()
ACCOUNTS = pd.DataFrame({"id": range(200), "fraud": (np.arange(200) < 40).astype(int)})
GRAPH = cs.build(TABLE.drop(columns="fraud"), **COLUMNS, nodes=ACCOUNTS, label="fraud")
ROW_GRAPH = cs.build(TABLE.reset_index(), node="index", **COLUMNS, label="fraud")


@pytest.fixture(scope="module")
def detector():
    return fit_detector(GRAPH)


def test_top_mules_reports_pass_through(detector):
    top = detector.top(GRAPH, 10, among="unseen")
    assert (top.index.astype(int) < 40).all()
    assert top["reasons"].str.contains("passed on 97% of 12,400|held money for 30 minutes").all()


def test_fit_without_transfers_has_no_transfer_columns():
    assert not fit_detector(GRAPH, without=("transfers",)).layout.transfer_statistics


@pytest.mark.parametrize(
    ("graph", "by_time"), [(GRAPH, False), (GRAPH, True), (ROW_GRAPH, False), (ROW_GRAPH, True)]
)
def test_load_saved_detector_gives_same_scores_and_reasons(graph, by_time, tmp_path):
    detector = fit_detector(graph, by_time)
    detector.save(tmp_path / "model.pt")
    loaded = cofraud.load(tmp_path / "model.pt")
    statistics = (
        loaded.temporal.statistics if loaded.temporal else loaded.layout.transfer_statistics
    )
    assert any(isinstance(statistic, TransferStatistic) for statistic in statistics)
    pd.testing.assert_frame_equal(loaded.top(graph, 5), detector.top(graph, 5), check_exact=True)


def test_predict_proba_shorter_period_keeps_training_windows(detector):
    graph = GRAPH.get_snapshot(TABLE["at"].quantile(0.02))
    assert features.choose_transfer_windows(graph) != features.choose_transfer_windows(GRAPH)
    actual, expected = (detector.layout.compute_label_free_matrix(g)[0] for g in (graph, GRAPH))
    assert actual == expected


def test_predict_proba_relation_without_transfers_raises():
    graph = create_transfer_graph(make_transfers(0, account_count=40), labels=np.arange(40) % 2)
    plain = graph.replace(relations={"pay": graph["pay"].to_scipy()})
    with pytest.raises(cs.CamostatsError, match="has no transfers"):
        fit_detector(graph).predict_proba(plain)
    detector = fit_detector(plain)
    np.testing.assert_array_equal(detector.predict_proba(graph), detector.predict_proba(plain))


def test_describe_transfer_statistic_pass_through_names_amount_and_window():
    statistic = TransferStatistic("pass-through", ("transfers",), window=Window(7200, "2h"))
    phrase = describe_transfer_statistic(GRAPH, replace(statistic, currency="USD"), 0.97, 12400)
    assert phrase == "it passed on 97% of 12,400 USD within 2 hours"


@pytest.mark.parametrize("are_nodes", [False, True])
def test_describe_transfer_statistic_every_statistic_has_readable_phrase(are_nodes):
    graph = create_transfer_graph(make_transfers(0, count=15, are_nodes=are_nodes))
    families = (*features.TRANSFER_FAMILIES, "fraud-exposure")
    statistics = features.list_transfer_statistics(graph, [5], families)
    for statistic, values in features.compute_transfer_statistics(graph, statistics):
        for value in values:
            phrase = describe_transfer_statistic(graph, statistic, float(value))
            assert phrase.startswith("it") and not re.search(r"\b(nan|inf|None)\b|[{}]|  ", phrase)
