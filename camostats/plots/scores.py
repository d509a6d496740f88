"""Precision–recall and calibration curves of fraud scores."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from camostats.core import FRAUD, UNKNOWN
from camostats.errors import CamostatsError
from camostats.plots.layout import FigureGrid, get_or_create_axes
from camostats.plots.selection import MIN_BIN_SIZE
from camostats.plots.style import (
    Palette,
    apply_style,
    create_series_legend,
    draw_placeholder,
    follow_theme,
    format_percent_axis,
    get_grey,
    get_series_style,
)
from camostats.plots.text import escape_text
from camostats.stats import Ranking, compute_wilson_interval

_MAX_POINTS = 1_500
_REFERENCE_STYLE: dict = {"lw": 0.8, "ls": (0, (4, 3)), "zorder": 1}


@follow_theme
def plot_precision_recall(
    labels: ArrayLike,
    scores: ArrayLike,
    *,
    threshold: float | None = None,
    name: str = "",
    series: int = 0,
    palette: Palette = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot precision against recall, with the fraud rate as a dashed baseline.

    Parameters
    ----------
    labels : array_like of shape (N,)
        1 for fraud, 0 for normal, and -1 for nodes to omit.
    scores : array_like of shape (N,)
        Higher is more suspicious. Labelled nodes must have finite scores.
    threshold : float, optional
        Mark the operating point at which scores >= `threshold` are flagged.
    name : str, optional
        The legend label. Default: no legend.
    series : int, default 0
        The index of the colour and marker, for several curves on one `ax`.
    palette : str, list or dict, optional
        A seaborn palette or a list of colours, which `series` indexes, or a dict by `name`.
        Default: the theme's colour cycle, if it has been changed.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. Default: those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on. If no label is fraud, they show a message instead.

    Examples
    --------
    >>> from camostats import plots
    >>> ax = plots.plot_precision_recall([0, 1, 0, 1], [0.1, 0.4, 0.5, 0.9], threshold=0.5)
    >>> ax.lines[1].get_xydata().tolist()
    [[0.5, 0.5]]
    """
    ax = get_or_create_axes(ax)
    is_fraud, scores = _select_labelled(labels, scores)
    if not is_fraud.any():
        return draw_placeholder(ax, "No fraud among these nodes")
    ranking = Ranking.from_scores(is_fraud, scores)
    recall, precision = ranking.frauds[1:] / is_fraud.sum(), ranking.compute_precisions()[1:]
    style = get_series_style(series, palette, name)
    # Subsample uniformly in recall, for the head of the curve, and in rank, for its tail.
    grid = np.linspace(0, 1, _MAX_POINTS // 2)
    indices = np.union1d(np.searchsorted(recall, grid), (grid * (len(recall) - 1)).astype(int))
    x, y = [0, *recall[indices]], [precision[0], *precision[indices]]
    ax.step(x, y, where="pre", color=style["color"], label=escape_text(name))
    if threshold is not None and (index := ranking.find_cutoff(threshold) - 1) >= 0:
        point = recall[index], precision[index]
        ax.plot(*point, ms=7, mec="white", zorder=4, clip_on=False, **style)
    ax.axhline(is_fraud.mean(), color=get_grey(), **_REFERENCE_STYLE)
    ax.set(xlabel="recall: fraud that is flagged", ylabel="precision: flags that are fraud")
    return _format_axes(ax, name)


@follow_theme
def plot_calibration(
    labels: ArrayLike,
    scores: ArrayLike,
    *,
    name: str = "",
    series: int = 0,
    palette: Palette = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the fraud rate against the mean score in each bin, with 95% Wilson intervals.

    There are 10 bins of equal width, or 5 with fewer than 200 fraud nodes. A bin of fewer than 5
    nodes is omitted.

    Parameters
    ----------
    labels : array_like of shape (N,)
        1 for fraud, 0 for normal, and -1 for nodes to omit.
    scores : array_like of shape (N,)
        Probabilities of fraud. Labelled nodes must have finite scores.
    name : str, optional
        The legend label. Default: no legend.
    series : int, default 0
        The index of the colour and marker, for several curves on one `ax`.
    palette : str, list or dict, optional
        A seaborn palette or a list of colours, which `series` indexes, or a dict by `name`.
        Default: the theme's colour cycle, if it has been changed.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. Default: those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on. If a score is outside [0, 1], they show a message instead.

    Examples
    --------
    >>> from camostats import plots
    >>> ax = plots.plot_calibration([0] * 8 + [1] * 5, [0.25] * 6 + [0.5] * 5 + [0.9] * 2)
    >>> ax.lines[1].get_xydata().tolist()
    [[0.25, 0.0], [0.5, 0.6]]
    """
    ax = get_or_create_axes(ax)
    is_fraud, scores = _select_labelled(labels, scores)
    if not len(scores) or scores.min() < 0 or scores.max() > 1:
        return draw_placeholder(ax, "Calibration needs scores from 0 to 1")
    bin_count = 10 if is_fraud.sum() >= 200 else 5
    bins = np.minimum(scores * bin_count, bin_count - 1).astype(int)
    counts = np.bincount(bins)
    is_drawn = counts >= MIN_BIN_SIZE
    fraud_counts, score_sums = (np.bincount(bins, data)[is_drawn] for data in (is_fraud, scores))
    counts = counts[is_drawn]
    x, y, style = (
        score_sums / counts,
        fraud_counts / counts,
        get_series_style(series, palette, name),
    )
    ax.plot([0, 1], [0, 1], color=get_grey(), **_REFERENCE_STYLE)
    ax.vlines(x, *compute_wilson_interval(fraud_counts, counts), color=style["color"], alpha=0.4)
    ax.plot(x, y, ms=5, mec="white", mew=0.6, label=escape_text(name), **style)
    ax.set(xlabel="mean score", ylabel="share that are fraud")
    return _format_axes(ax, name)


@apply_style
def scores_figure(
    labels: ArrayLike,
    scores: Mapping[str, ArrayLike],
    *,
    source: str,
    thresholds: Mapping[str, float] | None = None,
    caption: str = "",
) -> Figure:
    """Draw `plot_precision_recall` and `plot_calibration` for one or more models.

    Parameters
    ----------
    labels : array_like of shape (N,)
        1 for fraud, 0 for normal, and -1 for nodes to omit.
    scores : mapping of str to array_like of shape (N,)
        The scores of each model, by name.
    source : str
        The name of the graph, for the title.
    thresholds : mapping of str to float, optional
        The decision thresholds to mark, by model name.
    caption : str, optional
        Text to append to the caption.

    Returns
    -------
    matplotlib.figure.Figure
        The figure. Its legend gives the average precision of each model.

    Examples
    --------
    >>> from camostats import plots
    >>> figure = plots.scores_figure([0, 1, 1], {"rule": [0.2, 0.7, 0.9]}, source="toy")
    >>> figure.legends[0].get_texts()[0].get_text()
    'rule, average precision 1.000'
    """
    legend = create_series_legend(_format_label(name, labels, scores[name]) for name in scores)
    caption = (
        "Dashed: guessing (left) and perfect calibration (right). Bars are 95% intervals. "
        f"Bins of fewer than {MIN_BIN_SIZE} nodes are omitted. "
        + ("The marker on each curve is its threshold. " if thresholds else "")
        + caption
    )
    grid = FigureGrid("Scores", source, caption, cell_count=2, cell_size=(4.2, 3.5), legend=legend)
    left, right = (grid.add_axes(index, left=0.66, right=0.3) for index in range(2))
    for series, (name, values) in enumerate(scores.items()):
        threshold = (thresholds or {}).get(name)
        plot_precision_recall(labels, values, threshold=threshold, series=series, ax=left)
        plot_calibration(labels, values, series=series, ax=right)
    left.set_title("Precision and recall")
    right.set_title("Calibration")
    return grid.figure


def _select_labelled(labels: ArrayLike, scores: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return the fraud mask and the scores of the labelled nodes."""
    labels, scores = np.asarray(labels), np.asarray(scores, dtype=float)
    if labels.ndim != 1 or labels.shape != scores.shape:
        shapes = f"{labels.shape} and {scores.shape}"
        raise CamostatsError(f"labels and scores must be 1-D and equally long, got shapes {shapes}")
    is_labelled = labels != UNKNOWN
    if count := np.count_nonzero(~np.isfinite(scores[is_labelled])):
        raise CamostatsError(f"scores must be finite, got NaN or inf for {count:,} labelled nodes")
    return labels[is_labelled] == FRAUD, scores[is_labelled]


def _format_label(name: str, labels: ArrayLike, scores: ArrayLike) -> str:
    is_fraud, scores = _select_labelled(labels, scores)
    if not is_fraud.any():
        return name
    average_precision = Ranking.from_scores(is_fraud, scores).compute_average_precision()
    return f"{name}, average precision {average_precision:.3f}"


def _format_axes(ax: Axes, legend_label: str) -> Axes:
    if legend_label:
        ax.legend()
    limits, ticks = (-0.02, 1.02), [0, 0.25, 0.5, 0.75, 1]
    ax.set(xlim=limits, ylim=limits, xticks=ticks, yticks=ticks)
    format_percent_axis(ax.xaxis)
    format_percent_axis(ax.yaxis)
    return ax
