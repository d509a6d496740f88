"""Plots of the detection and false-alarm rates by quantile of a statistic."""

from collections.abc import Hashable, Sequence

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from camostats import plots
from camostats.errors import make_choice_error
from cofraud.casestudy.rates import UNDEFINED_QUANTILE
from cofraud.casestudy.results import StudyResults
from cofraud.casestudy.tables import format_value_ranges, mask_small_quantiles

# The denominator column and the axis label of each rate.
_RATES = {
    "detection": ("n_fraud", "fraud caught"),
    "false_alarm": ("n_normal", "normal nodes flagged"),
}
_MARKER_STYLE: dict = {"lw": 0, "ms": 5.5, "mec": "white", "mew": 0.6, "clip_on": False}


@plots.follow_theme
def plot_rates(
    study: StudyResults,
    column: Hashable,
    *,
    rate: str = "detection",
    palette: plots.Palette = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot each model's rate by quantile of one statistic, with 95% intervals.

    The rate of a quantile with fewer than 5 nodes of the class is omitted.

    Parameters
    ----------
    study : CaseStudy
        The result of `case_study`.
    column : str
        A column of `study.statistics`. Its undefined values form a separate group.
    rate : {"detection", "false_alarm"}, default "detection"
        The fraction of fraud nodes, or of normal nodes, that a model flags.
    palette : str, list or dict, optional
        A seaborn palette, a colour per model, or a dict by model name. Default: the theme's colour
        cycle, if it has been changed.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. Default: those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on. `ax.legend()` names the models.

    Examples
    --------
    >>> import camostats as cs
    >>> import cofraud
    >>> graph = cs.synthetic(200, n_relations=1)
    >>> study = cofraud.case_study(graph, cofraud.COFRAUD(epochs=2).fit(graph))
    >>> cofraud.plot_rates(study, "pagerank_UPU").get_ylabel()
    'fraud caught'
    """
    if rate not in _RATES:
        raise make_choice_error("rate", rate, _RATES)
    column = str(column)  # `case_study` converts the column names
    xlabel, (denominator, ylabel) = study.get_axis_label(column), _RATES[rate]
    ax = plots.get_or_create_axes(ax, study.graph.name)
    rates = mask_small_quantiles(study.rates[study.rates["statistic"] == column])
    for index, (model, rows) in enumerate(rates.groupby("model", sort=False)):
        style = plots.get_series_style(index, palette, str(model))
        offset = (index - (len(study.models) - 1) / 2) * min(0.14, 0.6 / len(study.models))
        x, y = np.arange(len(rows)) + offset, rows[f"{rate}_rate"].to_numpy()
        is_defined = (rows["quantile"] != UNDEFINED_QUANTILE).to_numpy()
        ax.vlines(x, rows[f"{rate}_low"], rows[f"{rate}_high"], color=style["color"], alpha=0.45)
        ax.plot(x[is_defined], y[is_defined], color=style["color"], linewidth=1.1)
        ax.plot(x, y, label=plots.escape_text(model), **_MARKER_STYLE, **style)
    quantiles = rates.drop_duplicates("quantile")
    ranges, counts = format_value_ranges(study, quantiles), quantiles[denominator]
    tick_labels = [f"{text}\nn = {count:,}" for text, count in zip(ranges, counts, strict=True)]
    is_crowded = len(quantiles) > 6 or len(quantiles) * max(map(len, ranges)) > 66
    rotation, size = (30, 0.7) if is_crowded else (0, 0.86)
    size *= rcParams["font.size"]
    ax.set_xticks(np.arange(len(quantiles)), tick_labels, rotation=rotation, size=size)
    max_rate = np.nanmax(rates[f"{rate}_high"].to_numpy(), initial=0.01)
    top = 1 if rate == "detection" else min(1.1 * max_rate, 1)
    ax.set(xlim=(-0.5, len(quantiles) - 0.5), ylim=(-0.03 * top, 1.03 * top))
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.locator_params(axis="y", nbins=5, steps=[1, 2, 2.5, 5, 10])
    plots.format_percent_axis(ax.yaxis)
    return ax


@plots.apply_style
def draw_rates_figure(study: StudyResults, columns: Sequence[str], note: str) -> Figure:
    """Draw a row per column, with the detection and the false-alarm rate."""
    family = study.get_family_name(columns)
    is_camouflage = family in ("overlap", "PageRank")
    claim = " If camouflage works, less fraud is caught at low values." * is_camouflage
    grid = plots.FigureGrid(
        f"Detection by quantile of {family}",
        study.graph.name,
        f"{study.description}{claim} Bars are 95% intervals. Rates of fewer than "
        f"{plots.MIN_BIN_SIZE} nodes are omitted.{note}",
        cell_count=2 * len(columns),
        max_columns=2,
        cell_size=(4.2, 2.35),
        legend=plots.create_series_legend(study.models),
    )
    for row, column in enumerate(columns):
        for index, rate in enumerate(_RATES, start=2 * row):
            ax = grid.add_axes(index, left=0.6, top=0.34, right=0.08, bottom=0.6)
            plot_rates(study, column, rate=rate, ax=ax)
            if rate == "detection":
                ax.set_title(plots.format_title(study.get_statistic(column), 70, wrap=False))
    return grid.figure
