import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import camostats as cs
from camostats.stats.synergy import _assign_folds, _compute_placement_values, _split_large_rings


@pytest.mark.parametrize(
    "settings, helps",
    [
        ({"alienation": 0.6, "marginalization": 0}, [False, False, True]),
        ({"alienation": 0, "marginalization": 0.6}, [False, True, False]),
        ({"alienation": 0, "marginalization": 0, "ring_share": 1}, [False, False, False]),
    ],
)
def test_synergy_attributes_the_gain_to_the_planted_statistic(settings, helps):
    table = cs.synergy(cs.synthetic(**settings))
    assert table["helps"][:3].tolist() == helps
    assert table["gain"][1:].to_numpy() == pytest.approx(np.diff(table["auc"]))


def test_synergy_does_not_attribute_degree_to_the_statistics():
    graph = cs.synthetic(alienation=0, marginalization=0, ring_share=0, fraud_activity=0.3)
    table = cs.synergy(graph := graph.replace(features=None))
    assert table["auc"][0] > 0.75 and not table["helps"].any()
    pd.testing.assert_frame_equal(cs.synergy(graph), table)


def test_synergy_does_not_leak_row_order():
    graph = cs.Graph({"A": cs.GroupRelation.from_keys([-1] * 500)}, [1] * 63 + [0] * 437)
    table = cs.synergy(graph)
    assert table["features"][:2].tolist() == ["degrees", "degrees + PageRank"]
    assert table["auc"].tolist() == pytest.approx([0.5] * 5, abs=0.02)


def test_synergy_adds_each_family_and_then_each_own_column():
    graph = cs.synthetic(alienation=0, marginalization=0, ring_share=0)
    noise = np.random.default_rng(0).standard_normal(graph.n_nodes)
    table = cs.synergy(graph, [pd.Series(noise, name="noise"), "x0"]).set_index("added")
    assert table.index[3:].tolist() == [
        *("neighbour degree", "clustering", "core number", "feature distance", "noise", "x0")
    ]
    assert table["helps"][-2:].tolist() == [False, True]
    twin = (graph.features["x0"] + 0.01 * noise).rename("twin")
    assert not cs.synergy(graph, twin, match="x0")["helps"].iloc[-1]
    with pytest.raises(cs.CamostatsError, match="reads labels"):
        cs.synergy(graph, "normal_share_UPU")


@given(st.lists(st.integers(0, 5), min_size=4, max_size=30))
def test_placement_values_of_each_class_average_to_the_auc(scores):
    fraud = np.arange(len(scores)) % 3 == 0
    placements = _compute_placement_values(np.array(scores, dtype=float), fraud)
    assert [placements[fraud].mean(), placements[~fraud].mean()] == pytest.approx(
        [roc_auc_score(fraud, scores)] * 2
    )


def test_synergy_rejects_too_few_labels_and_too_many_folds():
    with pytest.raises(cs.CamostatsError, match="0 fraud"):
        cs.synergy(cs.synthetic(200, fraud_rate=0))
    with pytest.raises(cs.CamostatsError, match="folds"):
        cs.synergy(cs.synthetic(200), folds=21)


def test_assign_folds_balances_folds_and_keeps_rings_whole():
    rings = np.repeat(np.arange(8), [10, 10, 5, 5, 4, 3, 2, 1])
    folds = _assign_folds(rings, 12, 4)
    assert (pd.Series(folds[:40]).groupby(rings).nunique() == 1).all()
    assert np.bincount(folds[:40]).tolist() == [10] * 4
    assert np.bincount(folds[40:]).tolist() == [3] * 4


def test_split_large_rings_splits_only_rings_above_max_size():
    rings = _split_large_rings(np.array([90, 90, 90, 90, 90, 0, 0, 7]), 2)
    assert rings.tolist() == [0, 0, 1, 1, 2, 3, 3, 4]
