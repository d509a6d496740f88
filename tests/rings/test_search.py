import itertools

import numpy as np
import pandas as pd
import pytest

import camostats as cs
from benchmarks.rings_data import TableSettings, build_account_graph, generate_accounts
from camostats.rings import compute_ring_scores

SETTINGS = TableSettings(account_count=3000, ring_count=3, ring_sizes=(20, 40), ring_noise=0)


def compute_best_f1(rings, rows):
    return max(2 * np.isin(r.rows, rows).sum() / (len(r.rows) + len(rows)) for r in rings)


def list_results(graph):
    return [(set(ring.members), ring.score) for ring in cs.find_rings(graph)]


def find_significant_rings(graph):
    return [ring for ring in cs.find_rings(graph) if ring.is_significant]


def build_table_graph(table, **options):
    cells = table.where(table >= 0).astype("Int64").rename_axis("id").reset_index()
    return cs.build(cells, node="id", same=list(table), features=[], **options)


@pytest.mark.parametrize("seed", range(3))
def test_find_rings_planted_rings_are_the_significant_groups(seed):
    table, planted = generate_accounts(SETTINGS, seed)
    rings = find_significant_rings(build_account_graph(table))
    assert len(rings) == len(planted)
    assert min(compute_best_f1(rings, rows) for rows in planted) > 0.85
    assert [ring.score for ring in rings] == sorted((ring.score for ring in rings), reverse=True)


@pytest.mark.parametrize(
    "options",
    [
        {"household_fraction": 0, "popular_fraction": 0, "collision_fraction": 1},
        {"household_fraction": 0.9, "household_sizes": (2, 8)},
        {"household_fraction": 0.9, "household_value_count": 2},
        {"popular_fraction": 0.9},
        {"office_count": 10},
        {"town_size": 200},
    ],
)
def test_find_rings_ordinary_groups_are_not_significant(options):
    table, _ = generate_accounts(TableSettings(3000, ring_count=0, **options), seed=0)
    assert not find_significant_rings(build_account_graph(table))


def test_find_rings_ignores_labels_row_order_and_relation_order():
    table, _ = generate_accounts(SETTINGS, seed=0)
    graph = build_table_graph(table)
    labels = np.random.default_rng(0).integers(2, size=len(table))
    expected = list_results(graph)
    assert list_results(graph.replace(labels=labels)) == expected
    assert (
        list_results(build_table_graph(table.sample(frac=1, random_state=0).iloc[:, ::-1]))
        == expected
    )


def test_find_rings_keys_as_edges_give_the_same_result():
    graph = build_account_graph(generate_accounts(SETTINGS, seed=1)[0])
    expanded = cs.Graph({name: relation.to_scipy() for name, relation in graph.relations.items()})
    assert list_results(expanded) == list_results(graph)


@pytest.mark.parametrize("has_events", [True, False])
def test_find_rings_accounts_with_several_keys(has_events):
    table, planted = generate_accounts(SETTINGS, seed=2)
    second_rows = pd.DataFrame(
        10**6 + np.arange(table.size).reshape(table.shape), columns=list(table)
    )
    second_rows["key0"] = 10**7 + np.arange(len(table)) // 3
    graph = build_table_graph(pd.concat([table, second_rows]))
    rings = find_significant_rings(graph if has_events else graph.replace(events=None))
    assert min(compute_best_f1(rings, graph.locate(rows)) for rows in planted) > 0.8


def test_find_rings_clique_in_edges_is_significant_and_hub_is_not():
    edges = np.random.default_rng(0).integers(2000, size=(5000, 2)).tolist()
    edges += [*itertools.combinations(range(14), 2), *((100, node) for node in range(200, 900))]
    graph = cs.Graph({"calls": cs.EdgeRelation.from_edges(*np.transpose(edges), 2000)})
    [ring] = find_significant_rings(graph)
    assert ring.kind == "dense-edges" and compute_best_f1([ring], range(14)) > 0.9
    adjacency = graph["calls"].to_scipy()[ring.rows][:, ring.rows]
    assert len(ring.edges) == adjacency.nnz // 2 > 20 * ring.rarity["expected_edges"]


def test_find_rings_clique_in_dense_edges_is_found_from_a_sample_of_seeds():
    edges = np.random.default_rng(0).integers(6000, size=(150_000, 2)).tolist()
    edges += itertools.combinations(range(30), 2)
    graph = cs.Graph({"calls": cs.EdgeRelation.from_edges(*np.transpose(edges), 6000)})
    assert compute_best_f1(find_significant_rings(graph), range(30)) > 0.9


def test_find_rings_evidence_matches_the_table():
    table, _ = generate_accounts(SETTINGS, seed=0)
    rng, keys = np.random.default_rng(0), list(table)
    cells = table.where(table >= 0).astype("Int64").assign(day=rng.integers(99, size=len(table)))
    cells = cells.assign(paid=rng.integers(500, size=len(table)), fraud=table.index % 2)
    graph = cs.build(cells, same=keys, time="day", amount="paid", label="fraud")
    ring = cs.find_rings(graph, 1, scores=np.arange(len(table)))[0]
    members = cells.iloc[ring.rows]
    assert (ring.start_time, ring.end_time) == (members["day"].min(), members["day"].max())
    assert ring.amount == members["paid"].sum()
    assert ring.known_frauds == members.index[members["fraud"] == 1].tolist()
    assert ring.model_scores.tolist() == ring.rows.tolist()
    assert ring.values["relation"].nunique() >= 3
    for value in ring.values.itertuples():
        holders = set(table.index[table[value.relation] == int(value.value)])
        assert value.holder_count == len(holders)
        assert set(value.members) == holders & set(ring.members)


def test_find_rings_time_window_links_only_close_rows():
    days = [0, 1, 2, 3, 50, 60, *range(100, 300, 10)]
    table = pd.DataFrame({"ip": ["x"] * 6 + list("abcdefghijklmnopqrst"), "day": days})
    relation = cs.GroupRelation.from_keys(pd.factorize(table["ip"])[0], days, window=5)
    [ring] = cs.find_rings(cs.Graph({"ip": relation}))
    assert sorted(ring.members) == [0, 1, 2, 3]


def test_find_rings_single_key_needs_a_burst_to_be_significant():
    devices, days = np.arange(2000), np.random.default_rng(0).uniform(0, 300, 2000)
    devices[:12], devices[12:30], days[:12] = 0, 12, np.linspace(40, 40.5, 12)
    graph = cs.build(pd.DataFrame({"device": devices, "day": days}), same="device", time="day")
    burst, lead = cs.find_rings(graph)
    assert (burst.kind, sorted(burst.members), burst.is_significant) == (
        "burst",
        [*range(12)],
        True,
    )
    assert (lead.kind, len(lead.members), lead.p_value) == ("single-value", 18, 1)


@pytest.mark.parametrize("n_nodes", [0, 1, 2, 5])
def test_find_rings_tiny_graph_has_no_ring(n_nodes):
    relations = {"card": cs.GroupRelation.from_keys(np.zeros(n_nodes, int))}
    relations["calls"] = cs.EdgeRelation.from_edges([], [], n_nodes, directed=True)
    assert not find_significant_rings(cs.Graph(relations))
    assert compute_ring_scores(cs.Graph(relations)).tolist() == [0] * n_nodes


@pytest.mark.parametrize(
    ("options", "message"),
    [({"top": 0}, "top must"), ({"top": 2.5}, "top must"), ({"scores": [1]}, "scores")],
)
def test_find_rings_invalid_argument_raises(options, message):
    with pytest.raises(cs.CamostatsError, match=message):
        cs.find_rings(cs.synthetic(50), **options)


def test_find_rings_common_communities_warns():
    with cs.collect_warnings(silent=True) as messages:
        cs.find_rings(cs.synthetic(), 1)
    assert "such groups are ordinary" in messages[0]


def test_compute_ring_scores_equal_those_of_the_significant_rings():
    graph = build_account_graph(generate_accounts(SETTINGS, seed=0)[0])
    expected = np.zeros(graph.n_nodes)
    for ring in find_significant_rings(graph):
        expected[ring.rows] = np.maximum(expected[ring.rows], -np.log10(ring.p_value))
    assert expected.any()
    np.testing.assert_allclose(compute_ring_scores(graph), expected)
