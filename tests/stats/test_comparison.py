import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from comparisons import compare_values, compute_effect, make_clique_graph
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.stats import binomtest
from strategies import relations

import camostats as cs

PAIR_GRAPH = cs.Graph(
    {"pair": cs.GroupRelation.from_keys(np.arange(200) // 2)}, np.arange(200) % 4 == 0
)


def compute_table(graph):
    return pd.concat([cs.overlap(graph), cs.pagerank(graph)], axis=1)


@pytest.fixture(scope="module")
def graph():
    return cs.synthetic()


@given(relations(2, max_nodes=40), st.integers(0, 99))
def test_compare_counts_medians_and_effect_match_brute_force(pair, seed):
    labels = np.random.default_rng(seed).integers(-1, 2, pair[0][0].n_nodes)
    graph = cs.Graph({"A": pair[0][0], "B": pair[1][0]}, labels)
    table = compute_table(graph)
    for row in cs.compare(graph, table).itertuples():
        fraud, normal = (table[row.statistic][labels == label].dropna() for label in (1, 0))
        assert (row.n_fraud, row.n_normal) == (len(fraud), len(normal))
        assert row.undefined_fraud == (labels == 1).sum() - len(fraud)
        assert row.undefined_normal == (labels == 0).sum() - len(normal)
        if len(fraud) and len(normal):
            assert row.median_fraud == pytest.approx(fraud.median())
            assert row.effect == pytest.approx(compute_effect(fraud, normal))
            assert 0 <= row.effect_low <= row.effect <= row.effect_high <= 1
            assert 0 <= row.p_value <= 1
        else:
            assert row.verdict == "undetermined" and np.isnan(row.effect)


def test_compare_of_isolated_nodes_matches_the_mann_whitney_p_value():
    rng = np.random.default_rng(3)
    graph = make_clique_graph([1] * 4000, fraud := rng.random(4000) < 0.2)
    values = rng.standard_normal(4000) * np.where(fraud, 0.9, 1) - 0.06 * fraud
    expected = stats.mannwhitneyu(values[fraud], values[~fraud]).pvalue
    assert compare_values(graph, values)["p_value"] == pytest.approx(expected, rel=0.05)


def test_compare_interval_is_unchanged_by_copies_within_rings():
    rng = np.random.default_rng(0)
    fraud = np.arange(400) < 40
    values = rng.standard_normal(400) - 0.3 * fraud
    original = compare_values(make_clique_graph([1] * 400, fraud), values)
    copied = compare_values(make_clique_graph([25] * 400, fraud.repeat(25)), values.repeat(25))
    assert copied["matched_low"] == pytest.approx(original["matched_low"], abs=0.02)
    assert copied["matched_high"] == pytest.approx(original["matched_high"], abs=0.02)


def test_compare_of_a_negligible_effect_gives_no_finding():
    rng = np.random.default_rng(0)
    graph = make_clique_graph([1] * 200_000, fraud := rng.random(200_000) < 0.3)
    row = compare_values(graph, rng.standard_normal(200_000) - 0.05 * fraud)
    assert row["matched_p_value"] < 1e-6
    assert row["verdict"] == "none" and "too small" in row["sentence"]


def test_compare_verdict_follows_the_sign_of_the_effect(graph):
    assert set(cs.compare(graph, compute_table(graph))["verdict"]) == {"lower"}
    assert set(cs.compare(graph, -compute_table(graph))["verdict"]) == {"higher"}


def test_compare_adjusts_p_values_by_holm(graph):
    table = cs.pagerank(graph)
    unadjusted = np.array([cs.compare(graph, table[[c]])["matched_p_value"][0] for c in table])
    adjusted = cs.compare(graph, table)["matched_p_value"].to_numpy()
    low, middle, high = np.sort(unadjusted)
    assert adjusted[np.argsort(unadjusted)] == pytest.approx(
        np.maximum.accumulate([3 * low, 2 * middle, high])
    )


def test_compare_ignores_row_order_and_unlabelled_nodes(graph):
    graph = graph.replace(labels=np.where(np.arange(graph.n_nodes) < 500, -1, graph.labels))
    table = compute_table(graph)
    expected = cs.compare(graph, table)
    pd.testing.assert_frame_equal(cs.compare(graph, table[500:][::-1]), expected)


def test_compare_effects_are_independent_of_node_order(graph):
    order = np.argsort(graph.labels)
    matrices = {name: r.to_scipy()[order][:, order] for name, r in graph.relations.items()}
    reordered = cs.Graph(matrices, graph.labels[order])
    columns = ["effect", "matched_effect", "verdict"]
    first, second = (cs.compare(g, compute_table(g))[columns] for g in (graph, reordered))
    pd.testing.assert_frame_equal(first, second)


@pytest.mark.parametrize(
    "labels, reason",
    [
        ([-1] * 60, "no user is labelled,"),
        ([0] * 60, "labelled fraud"),
        ([1] * 60, "labelled normal"),
        ([1] * 3 + [0] * 57, "3 fraud and 57 normal"),
        ([1] * 20 + [0] * 40, "can be matched"),
    ],
)
def test_compare_with_insufficient_data_gives_the_reason(labels, reason):
    row = compare_values(make_clique_graph([20, 40], labels), np.arange(60))
    assert row["verdict"] == "undetermined" and reason in row["sentence"]


def test_compare_rejects_invalid_tables(graph):
    table = cs.pagerank(graph)
    for invalid_table, message in [
        (table.set_axis(table.index + 1), "indexed by the nodes"),
        (table.astype(str), "expected a numeric dtype"),
        (pd.concat([table, table], axis=1), "duplicate columns"),
    ]:
        with pytest.raises(cs.CamostatsError, match=message):
            cs.compare(graph, invalid_table)


def test_compare_does_not_expand_large_groups():
    rng, node_count = np.random.default_rng(0), 150_000
    groups = {name: cs.GroupRelation.from_keys(rng.integers(0, 3, node_count)) for name in "AB"}
    graph = cs.Graph(groups, (rng.random(node_count) < 0.02).astype(int))
    assert graph["A"].n_edges > 3e9
    assert set(cs.compare(graph, compute_table(graph))["verdict"]) == {"none"}


@pytest.mark.parametrize(
    "name, effects",
    [
        ("amazon_sample", [0.560, 0.580, 0.649, 0.490, 0.704, 0.694]),
        ("yelpchi_structure", [0.500, 0.500, 0.502, 0.697, 0.492, 0.500]),
        ("fdcompcn", [0.523, 0.495, 0.612, 0.541, 0.506, 0.501]),
    ],
)
def test_compare_of_public_graphs_matches_reference_effects(load_public_graph, name, effects):
    rows = cs.compare(load_public_graph(name), compute_table(load_public_graph(name))).set_index(
        "statistic"
    )
    assert rows["effect"].tolist() == pytest.approx(effects, abs=5e-4)
    assert not rows["verdict"].isin(["lower", "higher"]).any()
    if name == "amazon_sample":
        assert rows.loc["pagerank_USU", "verdict"] == "degree-explained"
        assert rows.loc["pagerank_USU", "matched_effect"] == pytest.approx(0.49, abs=0.02)
    if name == "yelpchi_structure":
        assert rows.loc["pagerank_RSR", "verdict"] == "none"


def test_compare_rejects_an_ambiguous_column():
    names = ["user_item", "day", "user", "item_day"]
    graph = cs.synthetic(100, n_relations=4)
    graph = graph.replace(relations=dict(zip(names, graph.relations.values(), strict=True)))
    with pytest.raises(cs.CamostatsError, match=r"user_item–day, .*user–item_day"):
        cs.compare(graph, cs.overlap(graph, [("user_item", "day")]))


def test_compare_interval_of_a_tied_effect_depends_on_class_sizes():
    comparison = cs.compare(PAIR_GRAPH, cs.pagerank(PAIR_GRAPH))
    margin = sum(binomtest(0, size).proportion_ci(method="wilson").high for size in (50, 150)) / 2
    bounds = comparison[["effect_low", "effect_high", "matched_low", "matched_high"]].iloc[0]
    np.testing.assert_allclose(bounds, [0.5 - margin, 0.5 + margin] * 2)
    assert "same value" in comparison["sentence"].item()


def test_compare_imports_neither_scipy_stats_nor_sklearn_nor_torch():
    code = (
        "import sys, camostats as cs; g = cs.synthetic(); cs.compare(g, cs.overlap(g));"
        "print({'scipy.stats', 'sklearn', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
