import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from directed_graphs import create_graph, get_weights, sample_entries, sum_entries

import camostats as cs


@pytest.mark.parametrize("seed", range(4))
def test_from_edges_random_entries_match_networkx(seed):
    entries = sample_entries(seed)
    expected = nx.empty_graph(30, nx.DiGraph)
    expected.add_weighted_edges_from((*pair, w) for pair, w in sum_entries(*entries).items())
    relation = pickle.loads(pickle.dumps(create_graph(*entries)))["PAY"]
    directed = relation.directed
    assert get_weights(relation) == sum_entries(*entries)
    assert dict(enumerate(directed.in_degrees)) == dict(expected.in_degree)
    assert dict(enumerate(directed.out_degrees)) == dict(expected.out_degree)
    assert dict(enumerate(directed.in_strengths)) == dict(expected.in_degree(weight="weight"))
    assert dict(enumerate(directed.out_strengths)) == dict(expected.out_degree(weight="weight"))


def test_from_edges_directed_keeps_fingerprint_and_copies_its_input():
    sources, targets, weights = sample_entries(0)
    graph, expected = create_graph(sources, targets, weights), sum_entries(*sample_entries(0))
    undirected = cs.Graph({"PAY": cs.EdgeRelation.from_edges(sources, targets, 30)})
    sources[:], weights[:] = 0, 0
    assert graph.fingerprint == undirected.fingerprint
    assert get_weights(graph["PAY"]) == expected and undirected["PAY"].directed is None


@pytest.mark.parametrize("weight", [-1, np.nan, np.inf])
@pytest.mark.parametrize("relation_class", [cs.EdgeRelation, cs.DirectedRelation])
def test_from_edges_invalid_weight_raises(relation_class, weight):
    with pytest.raises(cs.CamostatsError, match=r"negative|infinite"):
        relation_class.from_edges([0], [1], 2, [weight])


@pytest.mark.parametrize("seed", range(4))
def test_subgraph_random_mask_equals_submatrix(seed):
    graph, mask = create_graph(*sample_entries(seed)), np.random.default_rng(seed).random(30) < 0.6
    actual = graph.subgraph(mask)["PAY"].directed.to_scipy().toarray()
    np.testing.assert_equal(actual, graph["PAY"].directed.to_scipy().toarray()[mask][:, mask])


@pytest.mark.parametrize("to_matrix", [np.array, sp.csr_array, sp.csc_array, sp.coo_array])
@pytest.mark.parametrize(
    ("matrix", "directed", "weighted"),
    [
        ([[0, 1], [1, 0]], False, False),
        ([[0, 1], [0, 0]], True, False),
        ([[0, 3], [3, 0]], False, True),
        ([[0, 3], [2, 0]], True, True),
    ],
)
def test_summary_matrix_reports_direction_and_weights(to_matrix, matrix, directed, weighted):
    graph = cs.Graph({"A": to_matrix(matrix)})
    summary = graph.summary()["relations"]["A"]
    assert (summary["directed"], summary["weighted"]) == (directed, weighted)
    assert cs.to_scipy(graph, directed=True)["A"].toarray().tolist() == matrix


def test_graph_negative_entries_form_separate_relation():
    matrix = [[0, 2, -3], [0, 0, 0], [0, 0, 0]]
    with cs.collect_warnings() as warnings:
        graph = cs.Graph({"A": matrix})
    assert get_weights(graph["A"]) == {(0, 1): 2} and graph["A"].n_edges == 1
    assert get_weights(graph["A_negative"]) == {(0, 2): 3} and "A_negative" in warnings[0]
    with pytest.raises(cs.CamostatsError, match="A_negative exists"):
        cs.Graph({"A": matrix, "a-negative": np.eye(3)})


def test_directed_built_graph_follows_snapshots_and_subgraphs():
    table = pd.DataFrame(
        {"u": list("aabca"), "v": list("bbcaa"), "paid": [5, 7, None, 2, 9], "day": range(5)}
    )
    graph = cs.build(table, source="u", target="v", amount="paid", time="day")
    assert get_weights(graph["transfers"]) == {(0, 1): 12, (1, 2): 0, (2, 0): 2}
    assert get_weights(graph.get_snapshot(1)["transfers"]) == {(0, 1): 5}
    assert get_weights(graph.subgraph([True, False, True])["transfers"]) == {(1, 0): 2}
