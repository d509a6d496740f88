import numpy as np
import pandas as pd
from figure_fixtures import create_markup_graph, extract_figure_text

import camostats as cs
from camostats.plots.statistics import draw_statistic_figures


def test_draw_statistic_figures_markup_names_are_drawn_literally(tmp_path):
    graph = create_markup_graph()
    table = cs.pagerank(graph)
    figures = draw_statistic_figures(graph, table, cs.compare(graph, table))
    assert list(figures) == ["pagerank", "pagerank_effects", "pagerank_degree"]
    for figure in figures.values():
        text = extract_figure_text(figure, tmp_path)
        assert any(line.endswith(f": {graph.name}") for line in text)
        assert {f"PageRank {name}" for name in graph.relations} <= set(text)


def test_draw_statistic_figures_own_column_has_fixed_stem_and_names_covariates(graph, tmp_path):
    table = pd.DataFrame({"../$x$": np.linspace(-1, 1, 600)}, graph.nodes)
    comparison = cs.compare(graph, table)
    comparison.attrs["matched_on"] = "$age$"
    figures = draw_statistic_figures(graph, table, comparison)
    assert list(figures) == ["statistics", "statistics_effects", "statistics_degree"]
    for name, figure in figures.items():
        text = extract_figure_text(figure, tmp_path)
        assert "../$x$" in text
        assert ("at equal $age$" in " ".join(text)) == (name != "statistics_degree")


def test_draw_statistic_figures_degrees_are_not_drawn_against_degree(graph):
    table = cs.compute_statistic_table(graph, "degree_UPU")
    assert list(draw_statistic_figures(graph, table, None)) == ["degree"]
