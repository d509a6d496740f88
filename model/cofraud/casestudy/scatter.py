"""Scatter plots of the test nodes by outcome, as in the paper's Figures 7 and 8."""

from collections.abc import Hashable, Sequence
from itertools import combinations, permutations, product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from mpl_toolkits.mplot3d.art3d import Poly3DCollection

from camostats import plots
from cofraud.casestudy.bands import BandedAxis
from cofraud.casestudy.results import OUTCOMES, StudyResults

# In the order of a palette. Fraud is orange or red and normal is blue; errors are dark.
_COLOURS = {
    "cleared": "#9db7cc",
    "caught": "#f0a020",
    "false alarm": "#00558c",
    "missed": "#7a1500",
}
# Indexed by outcome code.
_OPACITIES = (0.65, 0.9, 0.95, 0.85)
_MARKERS = ("o", "^", "X", "o")
_MARKER_AREAS = np.array([11.0, 30.0, 38.0, 24.0])
_LEGEND_ORDER = (3, 2, 1, 0)
_BAND_OPACITY = 0.08
_MAX_FRAUD_POINTS, _MAX_NORMAL_POINTS = 500, 1_500


@plots.follow_theme
def plot_outcomes(
    study: StudyResults,
    x: Hashable,
    y: Hashable | None = None,
    *,
    model: str | None = None,
    palette: plots.Palette = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the test nodes over two statistics, marked caught, missed, false alarm or cleared.

    An axis is logarithmic for overlap, PageRank, degree and heavy-tailed values, else linear.
    Undefined values, any value that 10% of the points have, and the zero of a logarithmic axis are
    spread across a band. At most 500 fraud and 1,500 normal nodes are drawn.

    Parameters
    ----------
    study : CaseStudy
        The result of `case_study`.
    x : str
        The column of `study.statistics` on the x-axis.
    y : str, optional
        The column on the y-axis. Default: the degree, summed over the relations of `x`, or the
        model's score if `x` is a degree.
    model : str, optional
        The name of the model. Default: the first.
    palette : str, list or dict, optional
        A seaborn palette, the colours of "cleared", "caught", "false alarm" and "missed", or a dict
        with those names. Default: the theme's colour cycle, if it has been changed.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. Default: those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on. Their data coordinates are positions, not statistic values.

    Examples
    --------
    >>> import camostats as cs
    >>> import cofraud
    >>> graph = cs.synthetic(200, n_relations=1)
    >>> study = cofraud.case_study(graph, cofraud.COFRAUD(epochs=2).fit(graph))
    >>> cofraud.plot_outcomes(study, "pagerank_UPU").get_ylabel()
    'degree in UPU'
    """
    ax = plots.get_or_create_axes(ax, study.graph.name)
    colours = _get_colours(palette)
    y = None if y is None else str(y)  # `case_study` converts the column names
    _draw_outcomes(ax, study, str(x), y, model or next(iter(study.models)), colours)
    handles = [
        Line2D([], [], label=OUTCOMES[code], color=colours[code], **_get_marker_style(code, 1))
        for code in _LEGEND_ORDER
    ]
    ax.legend(handles=handles, ncols=2, loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0)
    return ax


@plots.apply_style
def draw_pairwise_figure(study: StudyResults, columns: Sequence[str], note: str = "") -> Figure:
    """Draw a panel per pair of `columns` and model. A single column is drawn against degree."""
    pairs: Sequence[tuple[str, str | None]] = list(combinations(columns, 2))
    panels = list(product(pairs or [(columns[0], None)], study.models))
    is_comparison = len(study.models) > 1
    grid = _create_grid(
        study,
        columns,
        note,
        cell_count=len(panels),
        max_columns=len(study.models) if is_comparison else 3,
        cell_size=(4.2, 3.5) if len(panels) == 1 or len(study.models) == 2 else (2.8, 2.8),
    )
    for index, ((x, y), model) in enumerate(panels):
        top = 0.44 if is_comparison else 0.16
        ax = grid.add_axes(index, left=0.66, top=top, right=0.1, bottom=0.54)
        _draw_outcomes(ax, study, x, y, model, _get_colours())
        if is_comparison:
            _annotate_model(ax, study, model)
    return grid.figure


@plots.apply_style
def draw_3d_figure(study: StudyResults, columns: Sequence[str]) -> Figure:
    """Draw a 3D scatter plot of three `columns` for each model."""
    is_comparison = len(study.models) > 1
    size = (4.2, 4.2) if is_comparison else (6.4, 5.3)
    grid = _create_grid(
        study, columns, "", cell_count=len(study.models), max_columns=2, cell_size=size
    )
    sample = _sample_nodes(study)
    banded_axes = [_create_value_axis(study, column, sample) for column in columns]
    for index, model in enumerate(study.models):
        top = 0.44 if is_comparison else 0
        ax = grid.add_axes(index, left=0.1, top=top, right=0.4, bottom=0.3, projection="3d")
        _draw_3d_outcomes(ax, banded_axes, study.get_outcome_codes(model)[sample], is_comparison)
        if is_comparison:
            _annotate_model(ax, study, model)
    return grid.figure


def _draw_outcomes(
    ax: Axes, study: StudyResults, x: str, y: str | None, model: str, colours: np.ndarray
) -> None:
    sample = _sample_nodes(study)
    codes = study.get_outcome_codes(model)[sample]
    x_axis = _create_value_axis(study, x, sample)
    if y is not None:
        y_axis = _create_value_axis(study, y, sample)
    elif study.get_statistic(x).family == "degree":
        scores = study.models[model].scores[sample]
        y_axis = BandedAxis(scores, plots.create_scale(scores), "score", seed=0)
    else:
        y_axis = _create_degree_axis(study, x, sample)
    order = _get_drawing_order(codes)
    codes = codes[order]
    areas = _MARKER_AREAS[codes] * _get_marker_scale(len(codes))
    coordinates = x_axis.positions[order], y_axis.positions[order]
    points = ax.scatter(*coordinates, areas, colours[codes], linewidths=0)
    # One collection with a marker path per point preserves the drawing order across outcomes.
    markers = map(MarkerStyle, _MARKERS)
    paths = [marker.get_path().transformed(marker.get_transform()) for marker in markers]
    points.set_paths([paths[code] for code in codes])
    for axis, axis_name, draw_span in ((x_axis, "x", ax.axvspan), (y_axis, "y", ax.axhspan)):
        axis.apply(ax, axis_name)
        for band in axis.bands:
            draw_span(*band, color=plots.get_grey(_BAND_OPACITY), linewidth=0, zorder=0)


def _draw_3d_outcomes(
    ax: Any, banded_axes: list[BandedAxis], codes: np.ndarray, is_compact: bool
) -> None:
    ax.view_init(elev=20, azim=-58)
    ax.set_box_aspect((4, 4, 3.5), zoom=0.98 if is_compact else 1.04)
    for banded_axis, axis_name in zip(banded_axes, "xyz", strict=True):
        banded_axis.apply(ax, axis_name, max_ticks=4 if is_compact else 5)
    for axis in (ax.xaxis, ax.yaxis, ax.zaxis):
        axis.set_pane_color((0, 0, 0, 0))
        axis.labelpad = 0 if is_compact else 3
    ax.tick_params(pad=-1 if is_compact else 1)
    ax.tick_params(axis="z", pad=-3)
    for label in ax.get_zticklabels():  # a centred "isolated" label would overlap the axis
        label.set_horizontalalignment("left")
    # Depth sorting would hide the rare errors, so approximate the 2D drawing order with batches.
    ax.computed_zorder = False
    _draw_3d_bands(ax, banded_axes)
    colours = _get_colours()
    scale = _get_marker_scale(len(codes)) * (0.8 if is_compact else 1)
    for batch in np.array_split(_get_drawing_order(codes), 24):
        for code in np.unique(codes[batch]):
            indices = batch[codes[batch] == code]
            coordinates = [axis.positions[indices] for axis in banded_axes]
            ax.plot(*coordinates, color=colours[code], **_get_marker_style(code, scale))


def _draw_3d_bands(ax: Any, banded_axes: list[BandedAxis]) -> None:
    """Shade each band on the two rear panes that it intersects."""
    limits = np.array([ax.get_xlim(), ax.get_ylim(), ax.get_zlim()])
    pane_positions = limits[0, 0], limits[1, 1], limits[2, 0]  # for the azimuth of the view
    rectangles = []
    for band_index, pane_index, span_index in permutations(range(3)):
        for band in banded_axes[band_index].bands:
            corners = np.full((4, 3), pane_positions[pane_index])
            corners[:, band_index] = band[[0, 1, 1, 0]]
            corners[:, span_index] = limits[span_index, [0, 0, 1, 1]]
            rectangles.append(corners)
    if rectangles:
        colour = plots.get_grey(_BAND_OPACITY)
        bands = Poly3DCollection(rectangles, facecolors=[colour], linewidths=0, zorder=0)
        ax.add_collection3d(bands, autolim=False)


def _create_grid(
    study: StudyResults, columns: Sequence[str], note: str, **options: Any
) -> plots.FigureGrid:
    """Create the figure, with its title, caption and legend."""
    sample, model = _sample_nodes(study), next(iter(study.models))
    counts, colours, legend = study.count_outcomes(model), _get_colours(), {}
    drawn_counts = np.bincount(study.get_outcome_codes(model)[sample], minlength=len(OUTCOMES))
    for code in _LEGEND_ORDER:
        label = OUTCOMES[code]
        if len(study.models) == 1:
            label += f" ({_format_count(drawn_counts[code], counts[code])})"
        legend[label] = Line2D([], [], color=colours[code], **_get_marker_style(code, 1.3))
    family = study.get_family_name(columns)
    caption = study.description
    if family in ("overlap", "PageRank"):
        caption += f" Axes: {study.get_axis_label(columns[0])}, logarithmic."
    elif any(study.get_statistic(column).family == "pagerank" for column in columns):
        caption += " PageRank is in multiples of the average."
    caption += " Equal values are spread over a shaded band."
    if study.statistics[list(columns)].iloc[sample].isna().any(axis=None):
        caption += " n/a: undefined."
    if len(sample) < len(study.rows):
        fraud_count, normal_count = study.fraud[sample].sum(), (~study.fraud[sample]).sum()
        caption += f" Drawn: {fraud_count:,} fraud and {normal_count:,} normal nodes, at random."
        caption += " The counts are of all nodes." * (len(study.models) > 1)
    title = f"Predictions over {family}"
    return plots.FigureGrid(title, study.graph.name, caption + note, legend=legend, **options)


def _format_count(drawn_count: int, count: int) -> str:
    return f"{count:,}" if drawn_count == count else f"{drawn_count:,} drawn of {count:,}"


def _annotate_model(ax: Axes, study: StudyResults, model: str) -> None:
    _, false_alarms, missed, caught = study.count_outcomes(model)
    counts = f"{caught:,} caught, {missed:,} missed, {false_alarms:,} false alarms"
    anchor: dict = {"xy": (0, 1), "xycoords": "axes fraction", "textcoords": "offset points"}
    ax.annotate(plots.escape_text(model, 26), xytext=(0, 16), size=9.5, weight="bold", **anchor)
    ax.annotate(counts, xytext=(0, 4), color=plots.get_grey(), size=7, **anchor)


def _sample_nodes(study: StudyResults) -> np.ndarray:
    """Return a deterministic node sample, shuffled so that neither class covers the other."""
    fraud = plots.sample_rows(np.flatnonzero(study.fraud), _MAX_FRAUD_POINTS)
    normal = plots.sample_rows(np.flatnonzero(~study.fraud), _MAX_NORMAL_POINTS)
    return np.random.default_rng(0).permutation(np.concatenate([fraud, normal]))


def _create_value_axis(study: StudyResults, column: str, sample: np.ndarray) -> BandedAxis:
    values, seed = study.get_display_values(column)[sample], list(study.definitions).index(column)
    statistic = study.get_statistic(column)
    scale, label = plots.create_scale(values, statistic), plots.format_title(statistic, 27)
    return BandedAxis(values, scale, label, seed + 1, study.get_isolated_value(column))


def _create_degree_axis(study: StudyResults, column: str, sample: np.ndarray) -> BandedAxis:
    statistic = study.get_statistic(column)
    degrees = np.sum(statistic.get_degrees(study.graph, study.rows[sample]), axis=0, dtype=float)
    names = " + ".join(plots.escape_text(name, 16) for name in statistic.relations)
    label = f"degree in {names or 'all relations'}"
    return BandedAxis(degrees, plots.SymlogScale(degrees), label, seed=0)


def _get_colours(palette: plots.Palette = None) -> np.ndarray:
    """Return the RGBA colour of each outcome code."""
    colours = plots.resolve_palette(palette, _COLOURS)
    return to_rgba_array([colours[outcome] for outcome in OUTCOMES], _OPACITIES)


def _get_marker_scale(point_count: int) -> float:
    """Return the factor on marker areas, which decreases above 400 points."""
    return float(np.clip(400 / max(point_count, 1), 0.1, 1) ** 0.6)


def _get_marker_style(code: int, scale: float) -> dict[str, Any]:
    size = (_MARKER_AREAS[code] * scale) ** 0.5
    return {"marker": _MARKERS[code], "ms": size, "mew": 0, "lw": 0}


def _get_drawing_order(codes: np.ndarray) -> np.ndarray:
    """Return a stable order with the cleared nodes first and the rare outcomes last."""
    counts = np.bincount(codes, minlength=len(OUTCOMES))
    is_rare = counts < counts[1:].max() / 3
    return np.argsort(np.where(codes > 0, 1 + is_rare[codes], 0), kind="stable")
