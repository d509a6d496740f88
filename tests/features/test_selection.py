import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from strategies import relations, seeds
from timed_tables import build_accounts, build_payments, make_account_events, make_payments

import camostats as cs
from camostats.features import CustomStatistic, Statistic, resolve_statistic


def compute_mean(values):
    values = [value for value in values if value == value]
    return np.mean(values) if values else np.nan


@given(relations(), seeds)
def test_statistic_table_equals_brute_force(drawn, seed):
    [(relation, neighbour_sets)], rng = drawn, np.random.default_rng(seed)
    count = relation.n_nodes
    numbers = pd.Series(rng.choice([1, 2, 5, 9, np.nan], count))
    kinds, labels = rng.choice(["a", "b"], count), np.append(0, rng.integers(-1, 2, count - 1))
    graph = cs.Graph({"R": relation}, labels, pd.DataFrame({"number": numbers, "kind": kinds}))
    quantiles = numbers.rank(pct=True)
    expected = [
        (
            compute_mean(len(neighbour_sets[u]) for u in neighbours),
            compute_mean(
                [
                    abs(quantiles[v] - compute_mean(quantiles[u] for u in neighbours)),
                    compute_mean(kinds[u] != kinds[v] for u in neighbours),
                ]
            ),
            compute_mean(labels[u] == 0 for u in neighbours if labels[u] >= 0),
        )
        for v, neighbours in enumerate(neighbour_sets)
    ]
    names = ["neighbour_degree_R", "feature_distance_R", "normal_share_R"]
    np.testing.assert_allclose(cs.compute_statistic_table(graph)[names], expected, atol=1e-12)


def test_statistic_table_aligns_custom_columns_by_id(graph):
    own = pd.Series([1.5, 2.5], ["user 7", "user 3"], name="risk")
    table = cs.compute_statistic_table(graph, ["overlap_USU_UPU", own, "x0"])
    assert table["risk"].dropna().to_dict() == {"user 3": 2.5, "user 7": 1.5}
    assert table["x0"].equals(graph.features["x0"])
    np.testing.assert_array_equal(table["overlap_USU_UPU"], cs.overlap(graph)["overlap_UPU_USU"])


@pytest.mark.parametrize(
    ("statistics", "message"),
    [
        ("clustring_UPU", "did you mean clustering_UPU"),
        (["x0", "x0"], "duplicate columns: x0"),
        ([np.zeros(500)], "got ndarray"),
        (pd.Series([1], ["nobody"]), "unknown or duplicate ids: nobody"),
    ],
)
def test_statistic_table_rejects_invalid_columns(graph, statistics, message):
    with pytest.raises(cs.CamostatsError, match=message):
        cs.compute_statistic_table(graph, statistics)


def test_statistic_table_has_timing_and_flow_where_the_data_does():
    payments, accounts = build_payments(make_payments()), build_accounts(make_account_events())
    expected = cs.compute_temporal_features(
        payments, ["gap", "amount-ratio"], windows=[], pairs=False
    )
    pd.testing.assert_frame_equal(cs.compute_statistic_table(payments)[expected.columns], expected)
    assert cs.compute_statistic_table(accounts).filter(like="active_time").max().max() > 0
    assert cs.compute_statistic_table(cs.synthetic(50)).filter(regex="gap|time").empty


def test_resolve_statistic_returns_the_record_or_a_custom_one(graph):
    assert resolve_statistic(graph, "overlap_UVU_UPU") == Statistic("overlap", ("UVU", "UPU"))
    custom = resolve_statistic(graph, "my_score")
    assert isinstance(custom, CustomStatistic) and custom.title == custom.column == "my_score"
