"""`perturb_graph`, checked against sets of edges and rows of features."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict

import camostats as cs
from camostats.datasets import PERTURBATIONS

GRAPH = cs.synthetic(400, fraud_rate=0.2, ring_share=0.8, n_features=3)
FRAUDS = set(np.flatnonzero(GRAPH.labels == 1).tolist())


def list_edges(graph):
    return {
        (name, u, v)
        for name, matrix in cs.to_scipy(graph).items()
        for u, v in np.transpose(matrix.nonzero()).tolist()
        if u < v
    }


def list_changes(graph):
    """Return the added edges, the dropped edges and the changed feature rows."""
    edges, original_edges = list_edges(graph), list_edges(GRAPH)
    rows = graph.features[(graph.features != GRAPH.features).any(axis="columns")]
    return edges - original_edges, original_edges - edges, set(rows.itertuples(name=None))


def count_fraud_endpoints(edges):
    return {len(FRAUDS & {u, v}) for _, u, v in edges}


@pytest.mark.parametrize("kind", PERTURBATIONS)
@pytest.mark.parametrize("seed", range(3))
def test_perturb_graph_larger_budget_extends_smaller(kind, seed):
    graphs = [cs.perturb_graph(GRAPH, kind, budget, seed=seed) for budget in (0, 0.3, 0.6, 1)]
    assert graphs[0] is GRAPH
    changes = [list_changes(graph) for graph in graphs]
    for smaller, larger in pairwise(changes):
        assert smaller != larger
        assert all(a <= b for a, b in zip(smaller, larger, strict=True))
    assert cs.perturb_graph(GRAPH, kind, 1, seed=seed).fingerprint == graphs[-1].fingerprint
    assert cs.perturb_graph(GRAPH, kind, 1, seed=9).fingerprint != graphs[-1].fingerprint
    assert np.array_equal(graphs[-1].labels, GRAPH.labels)


def test_perturb_graph_means_are_disjoint_and_combined_is_their_union():
    rewired, dropped, copied, combined = (
        list_changes(cs.perturb_graph(GRAPH, kind, 0.5)) for kind in PERTURBATIONS
    )
    assert count_fraud_endpoints(rewired[0]) == count_fraud_endpoints(rewired[1]) == {1}
    assert count_fraud_endpoints(dropped[1]) == {2}
    assert {row[0] for row in copied[2]} < FRAUDS
    assert not (rewired[2] or dropped[0] or dropped[2] or copied[0] or copied[1])
    assert combined == (rewired[0], rewired[1] | dropped[1], copied[2])


def test_perturb_graph_nodes_limits_changes_to_those_frauds():
    nodes = set(sorted(FRAUDS)[::4])
    added, dropped, rows = list_changes(cs.perturb_graph(GRAPH, nodes=nodes))
    all_added, all_dropped, all_rows = list_changes(cs.perturb_graph(GRAPH))
    assert added == {edge for edge in all_added if nodes & set(edge)}
    assert dropped == {edge for edge in all_dropped if nodes & set(edge)}
    assert rows == {row for row in all_rows if row[0] in nodes}


def test_drop_edges_full_budget_equalizes_fraud_share_of_neighbours():
    graph = cs.synthetic(4000, n_relations=1, fraud_rate=0.1, ring_share=1)

    def compute_share_ratio(graph):
        matrix, is_fraud = graph["UPU"].to_scipy(), graph.labels == 1
        fraud, other = (
            matrix[m][:, is_fraud].sum() / matrix[m].sum() for m in (is_fraud, ~is_fraud)
        )
        return fraud / other

    assert compute_share_ratio(graph) > 3
    disguised = cs.perturb_graph(graph, "drop-edges", 1)
    assert compute_share_ratio(disguised) == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize("budget", [0.5, 1])
def test_perturb_graph_random_labels_are_not_revealed(budget):
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.lognormal(2, 1, 1500))
    features = pd.DataFrame({"count": counts, "twice": 2 * counts, "noise": rng.random(1500)})
    graph = cs.synthetic(1500, n_relations=1, fraud_rate=0)
    graph = graph.replace(labels=rng.random(1500) < 0.15, features=features)
    disguised = cs.perturb_graph(graph, budget=budget)
    table = disguised.features.assign(
        degree=disguised["UPU"].degrees,
        inconsistency=lambda t: t["twice"] - 2 * t["count"],
        is_repeat=lambda t: t["noise"].duplicated(keep=False),
    )
    forest = RandomForestClassifier(30, min_samples_leaf=10, random_state=0)
    scores = cross_val_predict(forest, table, graph.labels, cv=3, method="predict_proba")[:, 1]
    assert roc_auc_score(graph.labels, scores) < 0.58


def test_features_copies_rows_of_normal_nodes_and_keeps_dtypes():
    labels = np.tile([1, 0, 0, -1], 10)
    features = pd.DataFrame(
        {
            "city": pd.Categorical(np.tile(["a", "b", None, "c"], 10)),
            "count": np.tile(np.array([1, 2, 3, 4], np.uint8), 10),
            "amount": np.tile(np.array([0.5, np.nan, np.inf, 1.5], np.float32), 10),
            "flag": labels == 1,
        }
    )
    graph = cs.Graph({"R": np.zeros((40, 40))}, labels, features, ids=[f"n{i}" for i in range(40)])
    disguised = cs.perturb_graph(graph, budget=1).features
    pd.testing.assert_series_equal(disguised.dtypes, graph.features.dtypes)
    pd.testing.assert_frame_equal(disguised[labels != 1], graph.features[labels != 1])
    assert len(pd.concat([disguised[labels == 1], features[labels == 0]]).drop_duplicates()) == 2
    assert graph.features["flag"].sum() == 10
    assert cs.perturb_graph(graph, budget=1, nodes="n4").features["flag"].sum() == 9


@pytest.mark.parametrize("is_symmetric", [False, True])
def test_rewire_edges_copies_direction_and_weight_of_donor(is_symmetric):
    matrix = np.zeros((5, 5))
    matrix[[0, 1, 4], [2, 3, 1]] = [9, 5, 7]  # fraud 0 pays 2; the only normal node is 1
    expected = np.zeros((5, 5))
    expected[[1, 4, 0, 4], [3, 1, 3, 0]] = [5, 7, 5, 7]
    if is_symmetric:
        matrix, expected = matrix + matrix.T, expected + expected.T
    disguised = cs.perturb_graph(cs.Graph({"R": matrix}, [1, 0, -1, -1, -1]), "rewire-edges", 1)
    assert np.array_equal(cs.to_scipy(disguised, directed=True)["R"].toarray(), expected)
    assert np.array_equal(disguised["R"].to_scipy().toarray(), expected + expected.T > 0)
    assert disguised["R"].has_direction != is_symmetric


@pytest.mark.parametrize("seed", range(5))
def test_rewire_edges_moves_frauds_to_key_and_time_of_donor(seed):
    rng = np.random.default_rng(seed)
    keys, times = np.r_[0, rng.integers(-1, 3, 39)], rng.integers(10, size=40)
    labels = np.r_[0, rng.choice([1, -1], 39)]  # node 0 is the only possible donor
    graph = cs.Graph({"R": cs.GroupRelation.from_keys(keys, times, 3)}, labels)
    relation = cs.perturb_graph(graph, "rewire-edges", 1)["R"]
    keys, times = (np.where(labels == 1, values[0], values) for values in (keys, times))
    expected = (keys == keys[:, None]) & (keys >= 0) & (abs(times - times[:, None]) <= 3)
    np.fill_diagonal(expected, False)
    validated = cs.GroupRelation.from_arrays(**relation.to_arrays())
    assert np.array_equal(validated.to_scipy().toarray(), expected)


def test_drop_edges_dissolves_fraud_group_without_expanding_groups():
    keys = np.repeat([0, 1, 2, 3], [20_000, 60_000, 60_000, 60_000])  # 5.6 billion edges
    graph = cs.Graph({"R": cs.GroupRelation.from_keys(keys)}, keys == 0)
    relation = cs.perturb_graph(graph, "drop-edges", 1)["R"]
    assert relation.kind == "groups"
    assert (relation @ (keys != 0))[keys == 0].min() == 60_000


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"kind": "noise"}, "unknown perturbation"),
        ({"budget": 1.5}, "from 0 to 1"),
        ({"budget": np.nan}, "from 0 to 1"),
        ({"seed": -1}, "seed"),
        ({"nodes": [999]}, "no node 999"),
        ({"nodes": np.flatnonzero(GRAPH.labels == 0)}, "labelled as fraud"),
        ({"nodes": GRAPH.labels == 1}, "boolean mask"),
        ({"graph": GRAPH.replace(times=np.arange(400))}, "has times"),
        ({"graph": GRAPH.replace(labels=None)}, "no fraud node"),
    ],
)
def test_perturb_graph_invalid_argument_raises(arguments, message):
    with pytest.raises(cs.CamostatsError, match=message):
        cs.perturb_graph(**{"graph": GRAPH} | arguments)


def test_perturb_graph_transfers_allow_only_features():
    transfers = pd.DataFrame({"payer": [*"aabc"], "payee": [*"bcca"], "sum": [1, 2, 3, 4]})
    graph = cs.build(transfers, source="payer", target="payee", amount="sum")
    graph = graph.replace(labels=[1, 0, 0])
    assert cs.perturb_graph(graph, "features", 1).events is None
    with pytest.raises(cs.CamostatsError, match="single transfers"):
        cs.perturb_graph(graph)
