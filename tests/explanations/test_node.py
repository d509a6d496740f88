import numpy as np
import pytest
from figure_fixtures import create_edge_case_graphs, create_markup_graph, extract_figure_text
from hypothesis import given, settings
from scipy.stats import percentileofscore
from strategies import relations

import camostats as cs
from camostats.plots import neighbourhood_figure, plot_neighbourhood
from camostats.stats.matching import compute_matched_percentiles


@settings(max_examples=15)
@given(relations(2))
def test_explain_neighbours_and_plotted_edges_match_sets(pair):
    (first, first_sets), (second, second_sets) = pair
    labels = np.arange(first.n_nodes) % 3 - 1
    explanation = cs.explain(cs.Graph({"A": first, "B": second}, labels), 0)
    node_sets = first_sets[0], second_sets[0]
    assert list(explanation.degrees["degree"]) == [len(neighbours) for neighbours in node_sets]
    assert list(explanation.degrees["fraud"]) == [
        sum(n % 3 == 2 for n in neighbours) for neighbours in node_sets
    ]
    assert explanation.common["nodes"].item() == sorted(node_sets[0] & node_sets[1])[:20]
    if all_neighbours := node_sets[0] | node_sets[1]:
        segment_counts = [
            len(c.get_segments()) for c in plot_neighbourhood(explanation).collections
        ]
        assert segment_counts[::2] == [len(neighbours) for neighbours in node_sets]
        induced_edge_counts = [
            sum(len(sets[n] & all_neighbours) for n in all_neighbours) // 2 for _, sets in pair
        ]
        assert segment_counts[1::2] == induced_edge_counts


def test_explain_percentiles_match_the_full_tables():
    graph = cs.synthetic(3000)
    table = cs.overlap(graph).join(cs.pagerank(graph))
    matched = compute_matched_percentiles(graph, table)
    for node in range(4):
        statistics = cs.explain(graph, node).statistics.set_index("statistic")
        assert np.allclose(statistics["value"], table.iloc[node], equal_nan=True)
        assert np.allclose(statistics["matched_percentile"], matched.iloc[node], equal_nan=True)
        for name, row in statistics.dropna().iterrows():
            expected = percentileofscore(table[name].dropna(), row["value"], kind="mean") / 100
            assert row["percentile"] == pytest.approx(expected)


def test_neighbourhood_figure_escapes_ids_and_names(tmp_path):
    graph = create_markup_graph()
    explanation = cs.explain(graph, "$2^$")
    text = extract_figure_text(neighbourhood_figure(explanation), tmp_path)
    assert f"Node $2^$: {graph.name}" in text
    assert f"$x_1$ ({graph['$x_1$'].degrees[2]})" in text
    assert {graph.ids[row] for row in graph["<script>"].neighbours(2) if row} <= set(text)


def test_neighbourhood_figure_samples_a_hub_per_relation(tmp_path):
    nodes = np.arange(50_000)
    keys = {"all": 0 * nodes, "few": nodes // 4}
    graph = cs.Graph({name: cs.GroupRelation.from_keys(key) for name, key in keys.items()})
    text = extract_figure_text(neighbourhood_figure(cs.explain(graph, 0)), tmp_path)
    assert {"1", "2", "3", "all (49,999)"} <= set(text)
    assert "of which 72 are drawn" in " ".join(text)


def test_explain_of_an_isolated_node_reports_no_neighbours(tmp_path):
    explanation = cs.explain(create_edge_case_graphs()["one node"], 0)
    assert "no neighbours" in explanation.sentence
    assert "No neighbours in any relation" in extract_figure_text(
        neighbourhood_figure(explanation), tmp_path
    )


def test_explain_of_an_unknown_node_raises():
    graphs = create_edge_case_graphs()
    for graph, message in ((graphs["no nodes"], "no nodes"), (graphs["two nodes"], "0 to 1")):
        with pytest.raises(cs.CamostatsError, match=message):
            cs.explain(graph, 2)


def test_explain_lists_every_pair_of_five_relations():
    explanation = cs.explain(cs.synthetic(100, n_relations=5), 0)
    assert len(explanation.statistics) == 15
    assert "Overlap UPU–R5" in repr(explanation)
