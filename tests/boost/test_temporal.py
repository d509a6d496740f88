import re

import numpy as np
import pandas as pd
import pytest
from timed_tables import build_payments, create_quick_detector, make_payments

from camostats import features
from camostats.core import create_past_view
from camostats.features.transfer.statistic import ROW_TRANSFER_FAMILIES
from cofraud.boost.temporal_reasons import describe_temporal_statistic

TABLE = make_payments()
GRAPH = build_payments(TABLE)


@pytest.fixture(scope="module")
def detector():
    return create_quick_detector("camoboost", trees=20).fit(GRAPH)


def test_predict_proba_fresh_labels_change_only_later_scores(detector):
    time = TABLE["at"][300]
    flipped = TABLE.assign(fraud=TABLE["fraud"].mask(TABLE["at"] >= time, 1 - TABLE["fraud"]))
    is_changed = detector.predict_proba(build_payments(flipped)) != detector.predict_proba(GRAPH)
    assert not is_changed[TABLE["at"] <= time].any()
    assert is_changed[TABLE["at"] > time].mean() > 0.5


@pytest.mark.parametrize("row", [50, 200, 350])  # training, validation and test
def test_predict_proba_flipped_label_keeps_score_of_its_row(detector, row):
    flipped = TABLE.assign(fraud=TABLE["fraud"].mask(TABLE.index == row, 1 - TABLE["fraud"]))
    actual = detector.predict_proba(build_payments(flipped))
    assert actual[row] == detector.predict_proba(GRAPH)[row]


def test_predict_proba_other_method_ignores_fresh_labels():
    detector = create_quick_detector("xgb-graph").fit(GRAPH)
    actual = detector.predict_proba(build_payments(TABLE.assign(fraud=1 - TABLE["fraud"])))
    np.testing.assert_array_equal(actual, detector.predict_proba(GRAPH))


def test_top_shuffled_rows_names_key_value_of_each_row(detector):
    graph = build_payments(TABLE.sample(frac=1, random_state=0))
    reasons, shops = detector.top(graph, 10)["reasons"], TABLE.set_index("payment")["shop"]
    for node, text in reasons.items():
        assert set(re.findall(r"shop (s\d+)", text)) == {shops[node]}


def test_describe_temporal_statistic_every_statistic_has_readable_phrase():
    table = TABLE[:120].assign(at=TABLE["at"].mask(TABLE.index == 119))
    view, order = create_past_view(build_payments(table, near="recent=shop@at:2d", link="parent"))
    statistics = features.list_temporal_statistics(view, [86400])
    matrix = features.compute_temporal_matrix(view, statistics, np.arange(view.n_nodes))
    expected_families = set(features.TEMPORAL_FAMILIES) - set(ROW_TRANSFER_FAMILIES)
    assert {statistic.family for statistic in statistics} == expected_families
    for statistic, values in zip(statistics, matrix.T, strict=True):
        for row in range(0, 119, 7):
            phrase = describe_temporal_statistic(view, statistic, row, values[row])
            assert phrase and not re.search(r"\b(nan|inf|None)\b|[{}]|  ", phrase)
            cells = table.iloc[order[row]]
            if statistic.relations[:1] == ("card",) and pd.notna(cells["card"]):
                assert f"card {cells['card']}" in phrase
                assert ("in the last 1d" in phrase) == (statistic.window is not None)
        assert describe_temporal_statistic(view, statistic, 119, values[119]) == "it has no time"
