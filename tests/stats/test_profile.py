import numpy as np
import pandas as pd
import pytest
from figure_fixtures import create_edge_case_graphs
from hypothesis import given
from scipy import stats
from strategies import relations, seeds
from timed_tables import build_accounts, make_account_events

import camostats as cs
from camostats.datasets.generator import _assign_means
from camostats.stats.profile import combination, drift, similarity


@pytest.fixture(scope="module")
def profile():
    return cs.compute_profile(cs.synthetic(camouflage_rate=0.5, marginalization=0.7, ring_share=0))


def test_profile_comparisons_equal_compare_on_its_statistics(profile):
    expected = cs.compare(profile.graph, profile.statistics)
    pd.testing.assert_frame_equal(profile.comparisons.drop(columns="family"), expected)
    assert profile.comparisons["family"].nunique() == 8
    assert "share fewer neighbours across relations" in profile.summary[0]
    assert "alienation with marginalization" in repr(profile).replace("\n", " ")


def test_profile_means_identify_the_fraudsters_that_use_them(profile):
    is_planted = _assign_means(2000, 0.5, 1, seed=0)[0][profile.graph.labels == 1]
    is_used = profile.means["marginalization"]
    assert is_used[is_planted].mean() > 0.4 and is_used[~is_planted].mean() < 0.2


@pytest.mark.parametrize("correlation", [-0.5, 0.5])
def test_profile_synergy_discounts_the_correlation_among_normal_nodes(correlation):
    graph = cs.synthetic(4000, alienation=0, marginalization=0, ring_share=0, n_features=0)
    rng = np.random.default_rng(0)
    noise = rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], graph.n_nodes)
    first, second = (rng.random((2, graph.n_nodes)) < 0.5) * graph.labels
    for uses, expected in (second, "none"), (first, "together"), (graph.labels - first, "apart"):
        table = pd.DataFrame(noise + 2.5 * np.column_stack([first, uses]), columns=["a", "b"])
        assert cs.compute_profile(graph, table).synergy["verdict"].tolist() == [expected]


@given(seeds)
def test_rank_among_normals_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    strata, values, is_fraud = (
        rng.integers(3, size=30),
        rng.integers(5, size=30),
        rng.random(30) < 0.4,
    )
    ranks = combination.compute_centred_ranks(values, strata)
    actual = combination._rank_among_normals(strata, ranks, is_fraud)
    for node, value in enumerate(values):
        peers = [*values[~is_fraud & (strata == strata[node]) & (np.arange(30) != node)], value]
        expected = stats.percentileofscore(peers, value, "mean") / 100
        assert actual[node] == pytest.approx(expected) or (is_fraud[node] and len(peers) == 1)


@given(relations(), seeds)
def test_similarities_equal_brute_force(drawn, seed):
    [(relation, neighbour_sets)], rng = drawn, np.random.default_rng(seed)
    labels, features = rng.integers(-1, 2, relation.n_nodes), rng.random((relation.n_nodes, 3))
    rows = features / (features.sum(axis=1, keepdims=True) + 0.01)
    edges = [(v, u) for v in np.flatnonzero(labels == 1) for u in neighbour_sets[v]]
    terms = [(labels[u] == 1, np.exp(-((rows[u] - rows[v]) ** 2).sum())) for v, u in edges]
    table = similarity.compute_similarities(cs.Graph({"R": relation}, labels, features))
    actual = table.loc[0, ["label_similarity", "feature_similarity"]].astype(float)
    np.testing.assert_allclose(actual, np.mean(terms, axis=0) if edges else np.nan, rtol=1e-5)


def test_similarities_equal_the_values_of_dou_et_al(load_public_graph):
    yelp = similarity.compute_similarities(load_public_graph("yelpchi_structure"))
    assert yelp["label_similarity"].round(3).tolist() == [0.909, 0.176, 0.186]
    amazon = cs.compute_profile(load_public_graph("amazon_upu"))
    row = amazon.relations.round(3).iloc[0]
    assert (row["label_similarity"], row["feature_similarity"]) == (0.167, 0.711)
    assert amazon.summary[0].startswith("These fraudsters mostly stand out")


def test_profile_of_groups_equals_that_of_their_edges():
    rng = np.random.default_rng(0)
    groups = cs.GroupRelation.from_keys(rng.integers(9, size=600), rng.integers(50, size=600), 4)
    graph = cs.Graph({"R": groups}, (rng.random(600) < 0.2).astype(int), rng.random((600, 2)))
    expanded = graph.replace(relations={"R": groups.to_scipy()})
    actual, expected = cs.compute_profile(graph), cs.compute_profile(expanded)
    pd.testing.assert_frame_equal(actual.statistics, expected.statistics, check_dtype=False)
    pd.testing.assert_frame_equal(actual.relations, expected.relations)


@pytest.mark.filterwarnings("error")
def test_profile_of_degenerate_graphs_has_no_finding():
    for graph in create_edge_case_graphs().values():
        profile = cs.compute_profile(graph)
        assert repr(profile).startswith(("No statistic has a verdict", "No camouflage was found"))
        assert profile.synergy.empty and len(profile.means) == (graph.labels == 1).sum()


def test_profile_with_period_reports_the_statistic_that_drifts():
    graph = cs.synthetic(3000, alienation=0, marginalization=0, ring_share=0, n_features=0)
    graph, rng = graph.replace(times=np.arange(3000) % 30), np.random.default_rng(0)
    shifts = {"late": graph.labels * (graph.times >= 20), "steady": graph.labels}
    table = pd.DataFrame({name: rng.normal(2.0 * shift) for name, shift in shifts.items()})
    profile = cs.compute_profile(graph, table, period=10)
    rows = profile.drift.query("statistic == 'late'")
    assert rows[["period", "verdict"]].to_numpy().tolist() == [
        *(["0", "none"], ["10", "none"], ["20", "higher"])
    ]
    assert profile.summary[-1] == "Over 3 periods, these effects change: late."
    with pytest.raises(cs.CamostatsError, match="period needs times"):
        cs.compute_profile(cs.synthetic(50), period=10)


def test_select_period_of_accounts_equals_a_build_of_its_rows():
    table = make_account_events()
    graph, (start, end) = build_accounts(table), table["at"].quantile([0.3, 0.6])
    actual, mask = drift._select_period(graph, start.timestamp(), end.timestamp())
    expected = build_accounts(table[table["at"].between(start, end, inclusive="left")])
    assert actual.nodes.equals(graph.nodes[mask]) and (actual.labels == graph.labels[mask]).all()
    tables = [
        cs.compute_statistic_table(g).filter(regex="degree|time").sort_index()
        for g in (actual, expected)
    ]
    pd.testing.assert_frame_equal(*tables)


def test_profile_rejects_own_column_with_the_name_of_a_statistic(graph):
    with pytest.raises(cs.CamostatsError, match="degree_UPU has the name of a statistic"):
        cs.compute_profile(graph, graph.features["x0"].rename("degree_UPU"))
