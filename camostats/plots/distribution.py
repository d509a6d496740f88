"""The distribution of a statistic in each class, as in the paper's Figures 1 and 2."""

from typing import Any

import pandas as pd
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from camostats.core import Graph
from camostats.plots import style
from camostats.plots.distribution_panels import DistributionPlotter, create_class_legend
from camostats.plots.layout import COLUMN_WIDTH, FigureGrid, get_or_create_axes
from camostats.plots.selection import describe_matching, describe_options, select_columns
from camostats.plots.text import escape_text, format_title, get_common_family, get_family_title

_ROW_WIDTH = 8.4
# The left and right margin of each panel within its row, in inches.
_THREE_PANEL_MARGINS = ((0.56, 6.9), (2.02, 3.48), (5.68, 0.05))
_TWO_PANEL_MARGINS = ((0.56, 4.42), (4.74, 0.05))
_COMPACT_MARGINS = ((0.46, 2.2), (1.4, 0.04))


@style.follow_theme
def plot_density(
    graph: Graph, column: pd.Series, *, palette: style.Palette = None, ax: Axes | None = None
) -> Axes:
    """Plot a histogram of a statistic for each class, in up to 40 common bins.

    The bins are logarithmic for overlap, PageRank, degree and heavy-tailed values, else linear.
    The floor is excluded, and reported in the axis label. It is the PageRank of isolated nodes, or
    0 if no value is negative and either the bins are logarithmic or a tenth of a non-integer column
    is 0. Heights are fractions of the class, so they sum to 1 together with the floor.

    Parameters
    ----------
    graph : Graph
        Provides the labels. Unlabelled nodes are omitted, unless no node is labelled.
    column : pandas.Series
        Any numeric column, indexed by node. The legend counts its undefined and infinite values.
    palette : str, list or dict, optional
        A seaborn palette, the colours of normal and fraud nodes, or a dict with those two names.
        Default: the theme's colour cycle, if it has been changed.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. Default: those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import camostats as cs
    >>> graph = cs.synthetic(200)
    >>> cs.plots.plot_density(graph, cs.pagerank(graph)["pagerank_UPU"]).get_ylabel()
    'share of class'
    """
    plotter, ax = DistributionPlotter(graph, column, palette), get_or_create_axes(ax, graph.name)
    plotter.draw_histogram(ax)
    if any(plotter.floor_fractions.values()):
        excluded = ", ".join(
            f"{fraction:.0%} of {style.CLASS_NAMES[label]}"
            for label, fraction in reversed(plotter.floor_fractions.items())
        )
        ax.set_xlabel(f"{ax.get_xlabel()}\nnot drawn, {plotter.floor_name}: {excluded}")
    return plotter.add_title_and_legend(ax)


@style.follow_theme
def plot_floor(
    graph: Graph, column: pd.Series, *, palette: style.Palette = None, ax: Axes | None = None
) -> Axes:
    """Plot the fraction of each class whose value is zero or, for PageRank, that is isolated.

    Parameters
    ----------
    graph : Graph
        Provides the labels. Unlabelled nodes are omitted, unless no node is labelled.
    column : pandas.Series
        Any numeric column, indexed by node. Fractions are of its defined values.
    palette : str, list or dict, optional
        A seaborn palette, the colours of normal and fraud nodes, or a dict with those two names.
        Default: the theme's colour cycle, if it has been changed.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. Default: those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on, with one bar per class.

    Examples
    --------
    >>> import camostats as cs
    >>> graph = cs.synthetic(200)
    >>> len(cs.plots.plot_floor(graph, cs.pagerank(graph)["pagerank_UPU"]).patches)
    2
    """
    plotter, ax = DistributionPlotter(graph, column, palette), get_or_create_axes(ax, graph.name)
    plotter.draw_floor(ax)
    return plotter.add_title_and_legend(ax)


@style.follow_theme
def plot_cumulative(
    graph: Graph, column: pd.Series, *, palette: style.Palette = None, ax: Axes | None = None
) -> Axes:
    """Plot the empirical cumulative distribution of a statistic for each class.

    The upper curve has the lower values. Each curve is evaluated at up to 1,000 quantiles.

    Parameters
    ----------
    graph : Graph
        Provides the labels. Unlabelled nodes are omitted, unless no node is labelled.
    column : pandas.Series
        Any numeric column, indexed by node. Zeros are included, and undefined values are not.
    palette : str, list or dict, optional
        A seaborn palette, the colours of normal and fraud nodes, or a dict with those two names.
        Default: the theme's colour cycle, if it has been changed.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. Default: those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on, with the x-scale of `plot_density`.

    Examples
    --------
    >>> import camostats as cs
    >>> graph = cs.synthetic(200)
    >>> cs.plots.plot_cumulative(graph, cs.pagerank(graph)["pagerank_UPU"]).get_xscale()
    'symlog'
    """
    plotter, ax = DistributionPlotter(graph, column, palette), get_or_create_axes(ax, graph.name)
    plotter.draw_ecdf(ax)
    return plotter.add_title_and_legend(ax)


@style.apply_style
def distribution_figure(
    graph: Graph,
    table: pd.DataFrame,
    comparison: pd.DataFrame | None = None,
    *,
    most: int = 10,
    compact: bool = False,
    palette: style.Palette = None,
) -> Figure:
    """Draw a row of `plot_floor`, `plot_density` and `plot_cumulative` for each statistic.

    Parameters
    ----------
    graph : Graph
        Provides the labels and degrees.
    table : pandas.DataFrame
        Any numeric columns, indexed by node. The first panel is omitted for a column without a
        floor, which `plot_density` defines, and with `paper_filter`.
    comparison : pandas.DataFrame, optional
        The result of `compare`. Each row then states its effects and verdict.
    most : int, default 10
        The maximum number of statistics: the strongest in `comparison`, or else the first.
    compact : bool, default False
        Fit one column of a two-column paper, 3.3 inches, by omitting the cumulative distributions,
        the effects and the verdicts.
    palette : str, list or dict, optional
        A seaborn palette, the colours of normal and fraud nodes, or a dict with those two names.
        Default: the theme's colour cycle, if it has been changed.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, with a title and a caption.

    Examples
    --------
    >>> import camostats as cs
    >>> graph = cs.synthetic(200, n_relations=1)
    >>> len(cs.plots.distribution_figure(graph, cs.pagerank(graph)).axes)
    3
    >>> float(cs.plots.distribution_figure(graph, cs.pagerank(graph), compact=True).get_figwidth())
    3.3
    """
    columns, selection_note = select_columns(table.columns, comparison, most)
    if compact:
        rcParams.update({"font.size": 7, "axes.titlesize": 7.5})  # `apply_style` restores them
    grid = FigureGrid(
        f"{get_family_title(graph, table.columns)} by class",
        graph.name,
        _describe_panels(graph, table, compact) + selection_note + describe_options(table),
        cell_count=len(columns),
        max_columns=1,
        cell_size=(COLUMN_WIDTH, 1.25) if compact else (_ROW_WIDTH, 2.4),
        legend=create_class_legend(graph, palette) if compact else None,
        compact=compact,
    )
    for index, column in enumerate(columns):
        plotter = DistributionPlotter(graph, table[column], palette)
        if compact:
            _draw_compact_row(grid, index, plotter)
            continue
        ax = _draw_row(grid, index, plotter)
        if comparison is not None:
            _annotate_verdict(ax, comparison, plotter.statistic.column)
    return grid.figure


def _describe_panels(graph: Graph, table: pd.DataFrame, compact: bool) -> str:
    floor = "the share of each class at the lowest possible value. Histogram: the rest"
    if table.attrs.get("paper_filter"):
        caption = "Histogram: each class in shared logarithmic bins."
    elif get_common_family(graph, table.columns) in ("overlap", "pagerank"):
        caption = f"Bars: {floor}, in shared logarithmic bins."
    else:
        caption = f"Bars, if any: {floor}, in shared bins."
    if compact:
        return f"{caption} The counts are of nodes that have a value."
    return f"{caption} Curves: all of them, cumulatively; the upper curve has the lower values."


def _draw_row(grid: FigureGrid, index: int, plotter: DistributionPlotter) -> Axes:
    """Draw all panels of one statistic, and return the last."""
    margins = _THREE_PANEL_MARGINS if plotter.has_floor else _TWO_PANEL_MARGINS
    axes = [
        grid.add_axes(index, left=left, top=0.66, right=right, bottom=0.46)
        for left, right in margins
    ]
    plotter.draw_histogram(axes[-2])
    plotter.draw_ecdf(axes[-1])
    if plotter.has_floor:
        plotter.draw_floor(axes[0])
        axes[1].set_ylabel("")
    row_left = -margins[0][0] / (_ROW_WIDTH - sum(margins[0]))  # in the first panel's coordinates
    axes[0].set_title(format_title(plotter.statistic, 64, wrap=False), x=row_left, pad=28)
    plotter.add_legend(axes[0], loc=(row_left, 1.1), ncols=2, borderpad=0)
    return axes[-1]


def _draw_compact_row(grid: FigureGrid, index: int, plotter: DistributionPlotter) -> None:
    (left, _), (_, right) = _COMPACT_MARGINS
    axes = [
        grid.add_axes(index, left=left, top=0.22, right=right, bottom=0.3)
        for left, right in (_COMPACT_MARGINS if plotter.has_floor else [(left, right)])
    ]
    plotter.draw_histogram(axes[-1], max_ticks=5)
    axes[-1].xaxis.labelpad = 1.5
    if plotter.has_floor:
        plotter.draw_floor(axes[0])
        axes[1].set_ylabel("")
    axes[0].yaxis.labelpad = 1
    counts = ", ".join(
        f"{len(rows):,} {style.CLASS_NAMES[label]}"
        for label, rows in reversed(plotter.class_rows.items())
    )
    title = format_title(plotter.statistic, 50 - len(counts), wrap=False)
    axes[0].set_title(title, x=-left / (axes[0].get_position().width * COLUMN_WIDTH), pad=5)
    _annotate_corner(axes[-1], counts, 5, color=style.get_grey(), size=6.5)


def _annotate_verdict(ax: Axes, comparison: pd.DataFrame, column: str) -> None:
    for row in comparison[comparison["statistic"].astype(str) == column][:1].to_dict("records"):
        raw, matched = (
            f"{row[key]:.2f}".replace("nan", "–") for key in ("effect", "matched_effect")
        )
        effects = escape_text(f"effect {raw}, {describe_matching(comparison)} {matched}")
        _annotate_corner(ax, effects, 12, color=style.get_grey())
        options = {"color": style.get_verdict_colours()[row["verdict"]], "weight": "bold"}
        _annotate_corner(ax, f"verdict: {row['verdict']}", 28, label=style.VERDICT_LABEL, **options)


def _annotate_corner(ax: Axes, text: str, offset: float, **options: Any) -> None:
    """Draw `text` at `offset` points above the upper right corner of `ax`."""
    ax.annotate(text, (1, 1), (0, offset), "axes fraction", "offset points", ha="right", **options)
