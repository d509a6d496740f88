import numpy as np
import pandas as pd
import pytest
from comparisons import compute_effect, make_clique_graph

import camostats as cs

RNG = np.random.default_rng(0)
AGES, REGIONS = RNG.normal(40, 10, 3000), RNG.choice(["north", "south", "west"], 3000)
IS_FRAUD = RNG.random(3000) < 0.02 + 0.25 * (AGES < 32) + 0.15 * (REGIONS == "west")
NOISE = RNG.standard_normal(3000)
GRAPH = cs.Graph(
    cs.synthetic(3000, fraud_rate=0).relations,
    IS_FRAUD.astype(int),
    pd.DataFrame({"age": AGES, "region": REGIONS}),
)


def test_compare_matched_on_a_category_equals_brute_force():
    values = (NOISE + 2 * (REGIONS == "west")).round(1)
    row = cs.compare(GRAPH, pd.Series(values, name="spend"), match="region").iloc[0]
    expected = [
        compute_effect([values[node]], values[~IS_FRAUD & (REGIONS[node] == REGIONS)])
        for node in np.flatnonzero(IS_FRAUD)
    ]
    assert row["matched_effect"] == pytest.approx(np.mean(expected))
    assert row["sentence"].startswith("spend: fraudsters are higher, but not at equal region")


def test_compare_removes_exactly_the_confounders_that_it_matches_on():
    confounded = NOISE - AGES / 4 + 2 * (REGIONS == "west")
    table = pd.DataFrame({"confounded": confounded, "shifted": confounded + IS_FRAUD})
    assert cs.compare(GRAPH, table)["verdict"].tolist() == ["higher", "higher"]
    assert cs.compare(GRAPH, table, match="age")["verdict"].tolist() == ["higher", "higher"]
    match = [GRAPH.features["age"] * 1e9, "region", "degree_UPU"]
    comparison = cs.compare(GRAPH, table, match=match)
    assert comparison["verdict"].tolist() == ["degree-explained", "higher"]
    assert "equal age, region, degree_UPU" in cs.verdict_table(GRAPH, comparison).caption


def test_compare_omits_nodes_without_a_covariate_from_the_matched_effect_only():
    row = cs.compare(GRAPH, pd.Series(NOISE), match=GRAPH.features[:1000]).iloc[0]
    assert (row["n_fraud"], row["n_matched"]) == (IS_FRAUD.sum(), IS_FRAUD[:1000].sum())


def test_compare_of_normal_share_is_unbiased_in_cliques_with_random_labels():
    sizes = np.arange(30, 130)
    graph = make_clique_graph(sizes, np.random.default_rng(0).random(sizes.sum()) < 0.15)
    table = cs.compute_statistic_table(graph, "normal_share_A")
    assert cs.compare(graph, table.add_prefix("own_"))["matched_effect"][0] < 0.1
    assert cs.compare(graph, table)["matched_effect"][0] == pytest.approx(0.5, abs=0.01)


def test_compare_matches_on_dates_and_ignores_categories_without_values():
    dates = pd.Series(pd.Timestamp("2024") + pd.to_timedelta(AGES, "D"), name="opened")
    column = pd.Series(NOISE - AGES, name="risk").where(REGIONS[0] != REGIONS)
    actual, expected = (cs.compare(GRAPH, column, match=match) for match in (dates, "age"))
    assert actual["matched_effect"][0] == pytest.approx(expected["matched_effect"][0], abs=1e-3)
    assert cs.compare(GRAPH, column, match="region")["verdict"][0] == "higher"


def test_compare_of_normal_share_is_undetermined_where_degree_identifies_the_group():
    sizes = np.arange(100, 120)
    rates = np.repeat(np.where(sizes % 2, 0.5, 0.05), sizes)
    graph = make_clique_graph(sizes, np.random.default_rng(0).random(len(rates)) < rates)
    row = cs.compare(graph, cs.compute_statistic_table(graph, "normal_share_A")).iloc[0]
    assert row["verdict"] == "undetermined" and "within their own group" in row["sentence"]
