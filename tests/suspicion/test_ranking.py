import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import camostats as cs


@pytest.fixture(scope="module")
def graph():
    return cs.synthetic()


def test_camouflage_score_detects_planted_camouflage_without_labels(graph):
    score = cs.camouflage_score(graph.replace(labels=None, features=None))
    assert score.equals(cs.camouflage_score(graph)) and score.between(0, 1).all()
    assert roc_auc_score(graph.labels, score) > 0.8


def test_camouflage_score_is_independent_of_degree_and_node_order(graph):
    score = cs.camouflage_score(graph)
    assert abs(score.corr(pd.Series(graph["USU"].degrees), method="spearman")) < 0.05
    order = np.argsort(graph.labels)
    reordered = cs.Graph(
        {name: r.to_scipy()[order][:, order] for name, r in graph.relations.items()}
    )
    assert cs.camouflage_score(reordered).to_numpy() == pytest.approx(score[order].to_numpy())


def test_suspects_by_camouflage_lists_the_highest_scores(graph):
    table = cs.suspects(graph, top=30, rank_by="camouflage")
    assert list(table)[:5] == ["rank", "score", "group", "alienation", "marginalization"]
    assert "percentile_pagerank_UPU" in table
    assert table["score"].tolist() == cs.camouflage_score(graph).nlargest(30).tolist()
    assert table["rank"].tolist() == list(range(1, 31))
    assert table["degree_UPU"].tolist() == graph["UPU"].degrees[table.index].tolist()
    pd.testing.assert_frame_equal(cs.suspects(graph, top=30, rank_by="camouflage"), table)


def test_suspects_does_not_break_ties_by_row_order():
    table = cs.suspects(cs.Graph({"A": cs.GroupRelation.from_keys([-1] * 1000)}), top=200)
    assert set(table["rank"]) == {1}
    assert np.mean(table.index) == pytest.approx(500, abs=60)


@pytest.mark.parametrize("expanded", [False, True])
def test_suspects_groups_are_the_dense_subgraphs(expanded):
    keys = np.random.default_rng(0).permutation([0] * 250 + [1] * 6 + [2] * 2 + [-1] * 742)
    relation = cs.GroupRelation.from_keys(keys)
    graph = cs.Graph({"A": relation.to_scipy() if expanded else relation})
    groups = cs.suspects(graph, top=5000)["group"].sort_index()
    assert groups.notna().tolist() == np.isin(keys, [0, 1]).tolist()
    assert sorted(groups.value_counts()) == [6, 250]


def test_suspects_rejects_top_below_one(graph):
    with pytest.raises(cs.CamostatsError, match="at least 1"):
        cs.suspects(graph, top=0)


def test_suspects_rejects_unknown_ranking(graph):
    with pytest.raises(cs.CamostatsError, match="suspicion"):
        cs.suspects(graph, rank_by="degree")


def test_suspects_components_sum_to_the_highest_suspicion_scores(graph):
    table = cs.suspects(graph, top=30)
    assert table["score"].tolist() == cs.compute_suspicion_score(graph).nlargest(30).tolist()
    sums = table[["features", "neighbours", "structure", "ring"]].sum(axis=1)
    np.testing.assert_allclose(sums, table["score"], atol=1e-8)


@pytest.mark.parametrize("node_count", [0, 1, 2, 5])
def test_suspects_tiny_graph_lists_every_node(graph, node_count):
    table = cs.suspects(graph.subgraph(np.arange(graph.n_nodes) < node_count))
    assert len(table) == node_count and table["score"].notna().all()
