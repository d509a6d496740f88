from itertools import takewhile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from timed_tables import build_accounts, build_payments, make_account_events, make_payments

import camostats as cs
from camostats import features
from camostats.core import FRAUD, UNKNOWN, create_past_view

WINDOWS = [1, 3]
ROW = st.tuples(
    st.integers(-1, 1),
    st.integers(-1, 2),
    st.sampled_from([*range(9), np.nan]),
    st.integers(-1, 4),
    st.integers(-1, 1),
    st.sampled_from([np.nan, 0, -2, 1, 2, 8, 32]),
)


def divide(numerator, denominator):
    return numerator / denominator if denominator else np.nan


def compute_expected_values(view, row, history, window):
    """Return each family's value for `row`, by its definition on the earlier rows `history`."""
    times, amounts, time = view.times, view.amounts, view.times[row]
    label_times = np.maximum(times, view.label_times)
    recent = [v for v in history if times[v] >= time - window]
    all_amounts, recent_amounts = (
        [amounts[v] for v in rows if not np.isnan(amounts[v])] for rows in (history, recent)
    )
    mean = divide(sum(all_amounts), len(all_amounts))
    deviation = np.std(all_amounts, ddof=1) if len(all_amounts) > 1 else np.nan
    known = [v for v in history if view.labels[v] != UNKNOWN and label_times[v] < time]
    known.sort(key=lambda v: label_times[v])
    labels = [int(view.labels[v]) for v in known if label_times[v] >= time - window]
    run = list(takewhile(lambda v: view.labels[v] == FRAUD, reversed(known)))
    ages = time - times
    return {
        "count": len(recent),
        "amount": sum(recent_amounts),
        "amount-ratio": divide(amounts[row] * len(recent_amounts), sum(recent_amounts)),
        "amount-peak": divide(max(recent_amounts, default=np.nan), mean),
        "amount-score": divide(amounts[row] - mean, deviation),
        "gap": min(ages[history], default=np.nan),
        "age": max(ages[history], default=np.nan),
        "frauds": sum(labels),
        "fraud-rate": divide(sum(labels), len(labels)),
        "since-fraud": min((ages[v] for v in known if view.labels[v] == FRAUD), default=np.nan),
        "since-normal": min((ages[v] for v in known if view.labels[v] != FRAUD), default=np.nan),
        "fraud-run": len(run),
        "run-age": max(ages[run], default=np.nan),
    }


@given(st.lists(ROW, min_size=1, max_size=16), st.randoms(use_true_random=False))
def test_compute_temporal_features_any_table_equals_brute_force(rows, random):
    first_keys, second_keys, times, delays, labels, amounts = map(np.array, zip(*rows, strict=True))
    edges = np.array([random.choices(range(len(rows)), k=2) for _ in range(3 * len(rows))])
    edge_relation = cs.EdgeRelation.from_edges(*edges.T, len(rows))
    keys = {"A": first_keys, "B": second_keys}
    table = pd.DataFrame({name: np.where(k < 0, None, k + 10) for name, k in keys.items()})
    table = table.assign(time=times, known=times + delays.clip(0), paid=amounts)
    table = table.assign(fraud=np.where(labels < 0, np.nan, labels))
    # The last row is later than all others, and gives each column a value.
    table.loc[len(table)] = [99, 99, 99, 99, 99, 1]
    keyed_graph = cs.build(
        table, same=["A", "B"], label="fraud", time="time", label_time="known", amount="paid",
        features=[],
    ).subgraph(np.arange(len(table)) < len(rows))  # fmt: skip
    for graph in keyed_graph, keyed_graph.replace(relations={"E": edge_relation}):
        view, order = create_past_view(graph)  # its order breaks ties between label times
        actual = cs.compute_temporal_features(graph, windows=WINDOWS).iloc[order]
        links = {name: (k[order, None] == k[order]) & (k[order] >= 0) for name, k in keys.items()}
        links["E"] = edge_relation.to_scipy(bool).toarray()[np.ix_(order, order)]
        view_keys = {name: k[order] for name, k in keys.items()}
        statistics = features.list_temporal_statistics(view, WINDOWS)
        assert [statistic.column for statistic in statistics] == list(actual)
        for statistic in statistics:
            expected = [
                compute_expected_value(view, statistic, row, links, view_keys)
                for row in range(len(rows))
            ]
            values = actual[statistic.column], expected
            np.testing.assert_allclose(*values, 1e-5, 1e-6, err_msg=statistic.column)


def compute_expected_value(view, statistic, row, links, keys):
    names, is_earlier = statistic.relations, view.times < view.times[row]
    if np.isnan(view.times[row]) or any(name in keys and keys[name][row] < 0 for name in names):
        return np.nan
    masks = [links[name][row] & is_earlier for name in names]
    history = np.flatnonzero(np.all(masks, axis=0))
    if statistic.family == "distinct":
        return len(set(keys[names[1]][masks[0]]) - {-1})
    if statistic.family == "overlap":
        return divide(len(history), np.log(max(masks[0].sum() * masks[1].sum(), 1)))
    return compute_expected_values(view, row, history, statistic.length)[statistic.family]


def test_compute_temporal_features_counts_and_rates_equal_those_of_snapshots():
    table = make_payments(80)
    graph = build_payments(table, label_time="confirmed")
    actual = cs.compute_temporal_features(graph, ["count", "fraud-rate"], windows=[])
    for row in table[table["at"] > table["at"].min()].itertuples():
        snapshot = graph.get_snapshot(row.at)
        labels = snapshot.labels[snapshot.ids.isin(table["payment"][table["shop"] == row.shop])]
        expected = len(labels), divide(np.sum(labels == FRAUD), np.sum(labels != UNKNOWN))
        values = actual.loc[row.payment, ["count_shop", "fraud_rate_shop"]]
        np.testing.assert_allclose(values, expected, 1e-6)


def test_compute_temporal_features_calendar_and_degree_equal_direct_computation():
    table = make_payments(200)
    graph = build_payments(table, near="recent=shop@at:2d", time_zone="Asia/Kolkata")
    actual = cs.compute_temporal_features(graph, ["hour", "weekday", "degree"])
    times, shops = table["at"].to_numpy(), table["shop"].to_numpy()
    gaps = (times[:, None] - times) / np.timedelta64(1, "D")
    degrees = ((gaps > 0) & (gaps <= 2) & (shops[:, None] == shops)).sum(axis=1)
    expected = np.c_[degrees, table["at"].dt.hour, table["at"].dt.day_of_week]
    np.testing.assert_array_equal(actual[["degree_recent", "hour", "weekday"]], expected)


def test_compute_temporal_features_accounts_or_unknown_family_raises():
    with pytest.raises(cs.CamostatsError, match="a node per row"):
        cs.compute_temporal_features(build_accounts(make_account_events(100)))
    with pytest.raises(cs.CamostatsError, match="fraud-rate"):
        cs.compute_temporal_features(build_payments(make_payments(50)), "fraud-rat")
