"""Snapshots and subgraphs, against graphs that are built from the corresponding rows."""

import numpy as np
import pandas as pd
import pytest

import camostats as cs

ROW_COUNT, DAY_COUNT, LABEL_DELAY = 60, 12, 3
RELATIONS = {
    "same": {"pair": "card+shop", "card": "card"},
    "near": {"burst": "shop@day:2"},
    "similar": {"text": "text:20%"},
    "max_group": 9,
}
FEATURES = ["amount", "amount:sum", "amount:std", "shop", "card:distinct", "age"]
LABEL_OPTIONS = {"delay": {"label_delay": LABEL_DELAY}, "column": {"label_time": "seen"}}


def make_tables(seed, has_accounts):
    """Return shuffled events with ties, undated rows and empty cells, and a nodes table."""
    rng = np.random.default_rng(seed)

    def draw_values(values, missing_rate=0.1):
        return pd.Series(rng.choice(values, ROW_COUNT)).mask(rng.random(ROW_COUNT) < missing_rate)

    ids = [f"n{index}" for index in range(15 if has_accounts else ROW_COUNT)]
    words = ["red", "green", "blue", "fast", "slow", "cheap"]
    events = pd.DataFrame(
        {
            "id": draw_values(ids, 0) if has_accounts else ids,
            "target": draw_values([*ids, "shop1", "shop2"], 0.5),
            "card": draw_values(list("abcde")),
            "shop": draw_values(list("stu")),
            "text": draw_values(words) + " " + draw_values(words),
            "amount": draw_values(np.arange(1.0, 50)),
            "day": draw_values(np.arange(1.0, DAY_COUNT)),
            "y": draw_values([0.0, 0.0, 0.0, 1.0]),
        }
    )
    events["seen"] = events["day"] + draw_values(np.arange(6.0), 0.3)
    nodes = pd.DataFrame({"id": draw_values(ids, 0), "age": draw_values(np.arange(18.0, 80))})
    return events, nodes.assign(since=draw_values(np.arange(1.0, DAY_COUNT)))


def build_graph(events, nodes, has_accounts, label_source):
    ids = [*events["id"], *(events["target"] if has_accounts else ())]
    return cs.build(
        events,
        nodes=nodes[nodes["id"].isin(ids)],
        node="id",
        label="y",
        any_fraud=True,
        time="day",
        amount="amount",
        valid_from="since",
        features=FEATURES,
        link={"pay": "target"} if has_accounts else (),
        **RELATIONS,
        **LABEL_OPTIONS[label_source],
    )


def select_past_rows(events, time, label_source):
    """Return the rows before `time`, without the labels that were unknown then."""
    label_times = events["seen"] if label_source == "column" else events["day"] + LABEL_DELAY
    is_known = (label_times < time) | (label_times.isna() & (events["y"] == 0))
    return events.assign(y=events["y"].where(is_known))[events["day"] < time]


@pytest.fixture
def assert_same_content(get_edge_set):
    """Compare two graphs by node id, in any node order."""

    def assert_same(actual, expected):
        assert sorted(actual.nodes) == sorted(expected.nodes)
        rows = actual.require_rows(expected.nodes)
        for name in expected.relations:
            assert get_edge_set(actual, name) == get_edge_set(expected, name), name
        for name in "labels", "times", "amounts":
            np.testing.assert_equal(getattr(actual, name)[rows], getattr(expected, name), name)
        is_known = expected.labels != -1
        np.testing.assert_equal(actual.label_times[rows][is_known], expected.label_times[is_known])
        pd.testing.assert_frame_equal(
            actual.features.iloc[rows], expected.features, check_categorical=False
        )

    return assert_same


@pytest.mark.parametrize("label_source", LABEL_OPTIONS)
@pytest.mark.parametrize("has_accounts", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_get_snapshot_equals_graph_of_past_rows(
    seed, has_accounts, label_source, assert_same_content
):
    events, nodes = make_tables(seed, has_accounts)
    graph = build_graph(events, nodes, has_accounts, label_source)
    assert graph.events.nodes_are_rows != has_accounts
    for time in 5, 8.5, 30:
        past_rows = select_past_rows(events, time, label_source).sample(frac=1, random_state=seed)
        expected = build_graph(past_rows, nodes, has_accounts, label_source)
        assert_same_content(graph.get_snapshot(time), expected)
        assert_same_content(graph.get_snapshot(time + 2).get_snapshot(time), expected)


@pytest.mark.parametrize("has_accounts", [False, True])
def test_get_snapshot_before_first_row_is_empty_and_can_be_saved(has_accounts, tmp_path):
    graph = build_graph(*make_tables(0, has_accounts), has_accounts, "delay")
    cs.save(graph.get_snapshot(1), tmp_path / "g.camo")
    snapshot = cs.load(tmp_path / "g.camo").get_snapshot(5)
    assert (snapshot.n_nodes, len(snapshot.events.rows)) == (0, 0)
    assert list(snapshot.relations) == list(graph.relations)


@pytest.mark.parametrize("has_accounts", [False, True])
def test_subgraph_keeps_events_of_selected_nodes(has_accounts, get_edge_set):
    events, nodes = make_tables(0, has_accounts)
    graph = build_graph(events, nodes, has_accounts, "delay")
    subgraph = graph.subgraph(np.arange(graph.n_nodes) % 3 > 0)
    expected, rows = events[events["id"].isin(subgraph.nodes)], subgraph.events.rows
    assert list(subgraph.nodes[rows["node"]]) == list(expected["id"])
    np.testing.assert_equal(rows["time"].to_numpy(), expected["day"].to_numpy())
    edges = get_edge_set(graph.get_snapshot(8), name := "pay" if has_accounts else "pair")
    expected_edges = {edge for edge in edges if set(edge) <= set(subgraph.nodes)}
    assert get_edge_set(subgraph.get_snapshot(8), name) == expected_edges != set()


@pytest.mark.parametrize("has_accounts", [False, True])
def test_replace_resets_events_only_if_they_become_stale(has_accounts):
    graph = build_graph(*make_tables(0, has_accounts), has_accounts, "delay")
    names = "name", "labels", "features", "relations", "times"
    reset_names = [n for n in names if graph.replace(**{n: getattr(graph, n)}).events is None]
    assert reset_names == ["features"] * has_accounts + ["relations", "times"]


ACCOUNTS = pd.DataFrame({"id": list("aabbc"), "k": "x", "day": [1, None, 2, 3, 9]})


def test_get_snapshot_accounts_labelled_by_replace_keep_both_classes():
    graph = cs.build(ACCOUNTS, node="id", same="k", time="day").replace(labels=[1, 0, 0])
    assert graph.get_snapshot(5).labels.tolist() == [1, 0]


def test_get_snapshot_undated_fraud_row_keeps_label_time():
    table = ACCOUNTS.assign(y=[0, 1, 0, 0, 0], seen=[None, 4, None, None, None])
    options = {"label": "y", "label_time": "seen", "any_fraud": True}
    snapshot = cs.build(table, node="id", same="k", time="day", **options).get_snapshot(8)
    assert [snapshot.get_snapshot(time).labels[0] for time in (4, 5)] == [0, 1]


def test_get_snapshot_date_without_zone_is_in_graph_time_zone():
    table = pd.DataFrame({"k": "x", "at": ["2023-05-01 23:30", "2023-05-02 00:00"]})
    graph = cs.build(table, same="k", time="at", time_zone="America/Denver")
    times = "2023-05-02", pd.Timestamp("2023-05-02"), "2023-05-02T00:00Z"
    assert [graph.get_snapshot(time).n_nodes for time in times] == [1, 1, 0]
