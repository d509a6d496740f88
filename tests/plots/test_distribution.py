import numpy as np
import pandas as pd
import pytest
from figure_fixtures import extract_figure_text
from matplotlib.figure import Figure

import camostats as cs
from camostats import plots


def get_histogram(ax, label):
    """Return the bin edges and heights of the filled step curve of class `label`."""
    x, y = ax.collections[label].get_paths()[0].vertices.T
    edges = np.unique(x)
    is_horizontal = y[:-1] == y[1:]
    starts, ends = np.minimum(x[:-1], x[1:]), np.maximum(x[:-1], x[1:])
    centres = (edges[:-1] + edges[1:]) / 2
    heights = [y[:-1][is_horizontal & (starts < c) & (c < ends)].max() for c in centres]
    return edges, np.array(heights)


def test_plot_density_and_plot_floor_fractions_sum_to_one(graph, overlaps):
    column = overlaps.iloc[:, 0]
    ax, bars = plots.plot_density(graph, column), plots.plot_floor(graph, column).patches
    assert get_histogram(ax, 0)[0] == pytest.approx(get_histogram(ax, 1)[0])
    for label, bar in ((1, bars[0]), (0, bars[1])):
        values = column[graph.labels == label].dropna()
        edges, fractions = get_histogram(ax, label)
        edges[[0, -1]] += [-1e-9, 1e-9]
        assert bar.get_height() == pytest.approx((values == 0).mean())
        assert fractions == pytest.approx(np.histogram(values, edges)[0] / len(values))
        assert bar.get_height() + fractions.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("sample", "expected_scale", "has_floor"),
    [
        (lambda rng: rng.normal(size=600), "linear", False),
        (lambda rng: rng.standard_cauchy(600), "symlog", False),
        (lambda rng: -rng.lognormal(0, 3, 600), "symlog", False),
        (lambda rng: rng.poisson(2, 600), "linear", False),
        (lambda rng: rng.random(600) < 0.3, "linear", False),
        (lambda rng: rng.lognormal(0, 3, 600).astype(int), "symlog", True),
        (lambda rng: rng.uniform(-1, 1, 600).clip(0), "linear", True),
        (lambda rng: rng.choice([-np.inf, 0.25, 0.5, np.inf], 600), "linear", False),
    ],
)
def test_distribution_figure_own_column_selects_scale_and_floor(
    graph, sample, expected_scale, has_floor
):
    table = pd.DataFrame({3: sample(np.random.default_rng(0))}, graph.nodes)
    *floor, histogram, cumulative = plots.distribution_figure(graph, table).axes
    assert (histogram.get_xscale(), cumulative.get_xscale()) == (expected_scale, expected_scale)
    assert (len(floor), histogram.get_xlabel()) == (has_floor, "3")
    floor_fraction = floor[0].patches[0].get_height() if has_floor else 0
    edges, fractions = get_histogram(histogram, 1)
    assert floor_fraction + fractions.sum() == pytest.approx(1)
    assert histogram.get_xlim()[0] < edges[0] < edges[-1] < histogram.get_xlim()[1]


def test_plot_density_integer_column_has_one_bin_per_value(graph):
    column = pd.Series(np.arange(600) % 4 + 2001, graph.nodes)
    ax = plots.plot_density(graph, column)
    assert get_histogram(ax, 0)[0].tolist() == [2000.5, 2001.5, 2002.5, 2003.5, 2004.5]
    assert [label.get_text() for label in ax.get_xticklabels()] == ["2001", "2002", "2003", "2004"]


@pytest.mark.parametrize(
    ("column", "message"),
    [(pd.Series(["a"] * 600), "expected a numeric dtype"), (pd.Series([1], ["x"]), "ids: x")],
)
def test_plot_density_invalid_column_raises(graph, column, message):
    with pytest.raises(cs.CamostatsError, match=message):
        plots.plot_density(graph, column)


def test_distribution_figure_compact_fits_one_paper_column(graph, overlaps):
    figure = plots.distribution_figure(graph.replace(name="long name " * 9), overlaps, compact=True)
    bounds = figure.get_tightbbox()
    assert (figure.get_figwidth(), len(figure.axes)) == (3.3, 6)
    assert 0 <= bounds.x0 < bounds.x1 <= 3.3


def test_plot_cumulative_reversed_rows_matches_class_ecdf(graph, overlaps):
    column = overlaps.iloc[:, 1].round(6)  # seaborn's round trip through the scale is inexact
    ax = Figure().add_subplot()
    assert plots.plot_cumulative(graph, column[::-1], ax=ax) is ax
    assert len(ax.lines) == 2
    for label, line in enumerate(ax.lines):
        values = column[graph.labels == label].dropna()
        x, y = line.get_data()
        assert y == pytest.approx([(values <= step + 1e-9).mean() for step in x])


def test_distribution_figure_legend_counts_defined_and_undefined_nodes(graph, overlaps, tmp_path):
    fraud = overlaps.iloc[graph.labels == 1, 0]
    text = extract_figure_text(plots.distribution_figure(graph, overlaps.iloc[:, :1]), tmp_path)
    assert f"fraud, n = {fraud.count()} (+{fraud.isna().sum()} undefined)" in text


def test_distribution_figure_constant_statistic_shows_message(tmp_path):
    nodes = np.arange(60)
    keys = {"A": nodes // 6, "B": nodes % 6}
    graph = cs.Graph(
        {name: cs.GroupRelation.from_keys(key) for name, key in keys.items()}, nodes % 5 == 0
    )
    table = cs.overlap(graph).join(cs.pagerank(graph, ["A"]))
    text = extract_figure_text(plots.distribution_figure(graph, table), tmp_path)
    assert {"Zero for all 60 nodes", "all tie at 1"} <= set(text)


def test_distribution_figure_too_many_statistics_draws_strongest(graph, overlaps, tmp_path):
    comparison = cs.compare(graph, overlaps).assign(verdict=["none", "none", "lower"])
    text = extract_figure_text(
        plots.distribution_figure(graph, overlaps, comparison, most=1), tmp_path
    )
    assert [line for line in text if "–" in line] == ["Overlap USU–UVU"]
    assert "the 1 strongest of 3" in " ".join(text)
