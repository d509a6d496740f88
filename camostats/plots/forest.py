"""Forest plots of raw and degree-matched effects with their confidence intervals."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from camostats.core import Graph
from camostats.features import resolve_statistic
from camostats.plots import style
from camostats.plots.layout import FigureGrid, get_or_create_axes
from camostats.plots.selection import describe_matching, describe_options, select_columns
from camostats.plots.text import escape_text, format_title, get_family_title

_MATCHED_STYLE: dict = {"marker": "D", "ms": 4.6, "lw": 2}
_MAX_TITLE_LENGTH = 28
# The offset of each text column from the right edge of the axes, in points.
_COLUMN_OFFSETS = {"fraud": 12, "raw": 54, "matched": 86, "verdict": 134}


@style.follow_theme
def plot_effects(
    graph: Graph, comparison: pd.DataFrame, *, palette: style.Palette = None, ax: Axes | None = None
) -> Axes:
    """Plot the raw and the degree-matched effect of each statistic, with 95% intervals.

    Parameters
    ----------
    graph : Graph
        The graph that was compared.
    comparison : pandas.DataFrame
        The result of `compare`. Its verdicts set the colours of the matched effects.
    palette : str, list or dict, optional
        A seaborn palette, the colours of the verdicts `lower`, `higher` and `degree-explained`, or
        a dict with those names. Default: the theme's colour cycle, if it has been changed.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. Default: those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on, with a row per statistic.

    Examples
    --------
    >>> import camostats as cs
    >>> graph = cs.synthetic(200, n_relations=1)
    >>> ax = cs.plots.plot_effects(graph, cs.compare(graph, cs.pagerank(graph)))
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['PageRank UPU']
    """
    ax = get_or_create_axes(ax, graph.name)
    _draw_effects(ax, graph, comparison, palette)
    # Right alignment lets the label and the legend extend over the tick labels in a narrow figure.
    ax.set_xlabel("effect:  ← fraud higher   fraud lower →", loc="right")
    legend = _create_legend("raw", escape_text(describe_matching(comparison)))
    ax.legend(
        legend.values(), legend, ncols=2, loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0
    )
    return ax


@style.apply_style
def effects_figure(graph: Graph, comparison: pd.DataFrame, *, most: int = 30) -> Figure:
    """Draw `plot_effects` beside a table of the fraud counts, effects and verdicts.

    Parameters
    ----------
    graph : Graph
        The graph that was compared.
    comparison : pandas.DataFrame
        The result of `compare`.
    most : int, default 30
        The maximum number of statistics. If there are more, the strongest are drawn.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, with a title, a caption and a legend.

    Examples
    --------
    >>> import camostats as cs
    >>> graph = cs.synthetic(200)
    >>> cs.plots.effects_figure(graph, cs.compare(graph, cs.pagerank(graph))).get_label()
    'PageRank, fraud against normal: ...'
    """
    columns, selection_note = select_columns(comparison["statistic"], comparison, most)
    selected = comparison.set_index("statistic").loc[columns].reset_index()
    grid = FigureGrid(
        f"{get_family_title(graph, comparison['statistic'])}, fraud against normal",
        graph.name,
        "Effect: the chance that a fraudster's value is below a normal node's, ties counted half. "
        "Lines are 95% intervals. The fraud column counts the fraudsters who have a value."
        + selection_note
        + describe_options(comparison),
        cell_size=(8.4, 0.78 + 0.4 * max(len(columns), 1)),
        legend=_create_legend("raw effect", f"matched: {describe_matching(comparison)}"),
    )
    grid.figure.verdict_width = 1.3
    titles = [resolve_statistic(graph, column).title for column in columns]
    label_length = min(max(map(len, titles), default=0), _MAX_TITLE_LENGTH + 2)
    ax = grid.add_axes(left=0.2 + 0.075 * label_length, top=0.28, right=3.15, bottom=0.5)
    _draw_effects(ax, graph, selected)
    ax.set_xlabel("←  fraud higher            effect            fraud lower  →")
    _draw_table(ax, selected)
    return grid.figure


def _create_legend(raw: str, matched: str) -> dict[str, Line2D]:
    return {
        raw: Line2D([], [], **_get_raw_style()),
        matched: Line2D([], [], color=rcParams["text.color"], **_MATCHED_STYLE),
    }


def _get_raw_style() -> dict[str, Any]:
    colours = {"color": "#8a94a3", "mfc": rcParams["axes.facecolor"]}
    return {"marker": "o", "ms": 5, "mew": 1.2, "lw": 1.3, **colours}


def _draw_effects(
    ax: Axes, graph: Graph, comparison: pd.DataFrame, palette: style.Palette = None
) -> None:
    colours = style.get_verdict_colours(palette)
    raw = comparison[["effect_low", "effect", "effect_high"]].to_numpy(dtype=float)
    matched = comparison[["matched_low", "matched_effect", "matched_high"]].to_numpy(dtype=float)
    for y, verdict in enumerate(comparison["verdict"]):
        options: dict = _MATCHED_STYLE | {"color": colours[verdict], "label": style.VERDICT_LABEL}
        ax.plot(raw[y], [y - 0.17] * 3, markevery=[1], solid_capstyle="butt", **_get_raw_style())
        ax.plot(matched[y], [y + 0.17] * 3, markevery=[1], solid_capstyle="butt", **options)
    rows = np.arange(len(comparison))
    ax.hlines(rows[1:] - 0.5, 0, 1, color=style.get_grey(0.12), linewidth=0.6, zorder=0)
    ax.axvline(0.5, color=rcParams["text.color"], linewidth=0.8, zorder=1)
    titles = [
        format_title(resolve_statistic(graph, column), _MAX_TITLE_LENGTH)
        for column in comparison["statistic"]
    ]
    ax.set_yticks(rows, titles, color=rcParams["text.color"], size=rcParams["axes.labelsize"])
    ax.grid(False, axis="y")
    half_width = min(1.1 * np.nanmax(np.abs(np.hstack([raw, matched]) - 0.5), initial=0.08), 0.52)
    ax.set(xlim=(0.5 - half_width, 0.5 + half_width), ylim=(max(len(rows), 1) - 0.5, -0.5))
    ax.locator_params(axis="x", nbins="auto", steps=[1, 2, 5, 10])
    ax.tick_params(axis="y", length=0, pad=6)
    ax.spines["left"].set_visible(False)


def _draw_table(ax: Axes, comparison: pd.DataFrame) -> None:
    def draw_cell(column: str, y: float, text: str, **options: Any) -> None:
        options.setdefault("color", style.get_grey())
        options["label"] = style.VERDICT_LABEL if column == "verdict" else ""
        options.update(va="center", annotation_clip=False)
        offset = (_COLUMN_OFFSETS[column], 0)
        ax.annotate(text, (1, y), offset, ("axes fraction", "data"), "offset points", **options)

    for column in _COLUMN_OFFSETS:
        draw_cell(column, -0.8, column)
    for y, row in enumerate(comparison.to_dict("records")):
        raw, matched = f"{row['effect']:.3f}", f"{row['matched_effect']:.3f}"
        colour = style.get_verdict_colours()[row["verdict"]]
        weight = "normal" if colour == style.get_grey() else "bold"
        draw_cell("fraud", y, f"{row['n_fraud']:,}")
        draw_cell("raw", y, raw.replace("nan", "–"))
        draw_cell("matched", y, matched.replace("nan", "–"), color=rcParams["text.color"])
        draw_cell("verdict", y, row["verdict"], color=colour, weight=weight)
