"""The camouflage profile as a forest plot by family, and its drift over periods."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from camostats.errors import CamostatsError
from camostats.features import resolve_statistic
from camostats.plots import style
from camostats.plots.forest import plot_effects
from camostats.plots.layout import FigureGrid, get_or_create_axes
from camostats.plots.selection import select_columns
from camostats.plots.text import format_title
from camostats.stats import FINDINGS, Profile

_MAX_ROWS, _MAX_DRIFT_PANELS = 60, 12
_ROW_HEIGHT = 0.23  # inches


@style.follow_theme
def plot_profile(
    profile: Profile, *, palette: style.Palette = None, ax: Axes | None = None
) -> Axes:
    """Plot the raw and the matched effect of each statistic, with a band per family.

    Parameters
    ----------
    profile : camostats.stats.Profile
        The result of `compute_profile`. Of more than 60 statistics, the strongest are drawn.
    palette : str, list or dict, optional
        The colours of the verdicts, as for `plot_effects`.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on, which need about 0.2 inches per row. Default: those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import camostats as cs
    >>> profile = cs.compute_profile(cs.synthetic(300, n_relations=1))
    >>> len(cs.plots.plot_profile(profile).get_yticklabels())
    7
    """
    rows, _ = _select_rows(profile)
    if ax is None:
        ax = get_or_create_axes(None, profile.graph.name)
        ax.figure.set_figheight(1.2 + _ROW_HEIGHT * len(rows))  # type: ignore[union-attr]
    plot_effects(profile.graph, rows, palette=palette, ax=ax)
    for _, first, last in _list_families(rows)[::2]:
        ax.axhspan(first - 0.5, last + 0.5, color=style.get_grey(0.08), lw=0, zorder=-1)
    return ax


@style.apply_style
def profile_figure(profile: Profile) -> Figure:
    """Draw `plot_profile` with the families and the verdicts, under the profile's summary.

    Parameters
    ----------
    profile : camostats.stats.Profile
        The result of `compute_profile`.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, with a title and a caption.

    Examples
    --------
    >>> import camostats as cs
    >>> cs.plots.profile_figure(cs.compute_profile(cs.synthetic(300))).get_label()
    'Camouflage profile: synthetic'
    """
    rows, selection_note = _select_rows(profile)
    grid = FigureGrid(
        "Camouflage profile",
        profile.graph.name,
        " ".join(profile.summary) + " Lines are 95% intervals." + selection_note,
        cell_size=(8.4, 0.8 + _ROW_HEIGHT * len(rows)),
    )
    ax = grid.add_axes(left=3.3, top=0.3, right=1.2, bottom=0.5)
    plot_profile(profile, ax=ax)
    coordinates = ("axes fraction", "data"), "offset points"
    for family, first, _ in _list_families(rows):
        name = family.replace("-", " ")
        ax.annotate(name, (0, first), (-3.3 * 72, 0), *coordinates, va="center", weight="bold")
    colours = style.get_verdict_colours()
    for index, verdict in enumerate(rows["verdict"]):
        if verdict != "none":
            text = ax.annotate(verdict, (1, index), (8, 0), *coordinates, va="center")
            weight = "bold" if verdict in FINDINGS else "normal"
            text.set(color=colours[verdict], weight=weight, label=style.VERDICT_LABEL)
    return grid.figure


@style.apply_style
def drift_figure(profile: Profile) -> Figure:
    """Draw the matched effect in each period, with a panel for each of up to 12 statistics.

    Parameters
    ----------
    profile : camostats.stats.Profile
        The result of `compute_profile` with `period`. The statistics that drift come first, and
        then those with the largest mean effect.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, with a title and a caption.

    Examples
    --------
    >>> import camostats as cs
    >>> graph = cs.synthetic(600, n_relations=1).replace(times=range(600))
    >>> cs.plots.drift_figure(cs.compute_profile(graph, period=300)).get_label()
    'Profile by period: synthetic'
    """
    if (drift := profile.drift) is None:
        raise CamostatsError("profile has no drift; pass `period` to compute_profile")
    periods, rows = pd.Index(drift["period"].unique()), drift[drift["verdict"] != "undetermined"]
    priorities = (rows["matched_effect"] - 0.5).abs() + rows["drifts"]
    columns = priorities.groupby(rows["statistic"]).mean().nlargest(_MAX_DRIFT_PANELS).index
    grid = FigureGrid(
        "Profile by period",
        profile.graph.name,
        f"{profile.summary[-1]} Each point is a matched effect, with its 95% interval; above 0.5, "
        "fraudsters are lower. Filled points are findings.",
        cell_count=len(columns),
        cell_size=(2.8, 1.9),
    )
    if not len(columns):
        style.draw_placeholder(grid.add_axes(), "No period has enough labels")
    margin = 1.08 * (rows[["matched_low", "matched_high"]] - 0.5).abs().max(axis=None)
    for index, column in enumerate(columns):
        ax = grid.add_axes(index, left=0.5, right=0.35, bottom=0.36)
        _draw_periods(ax, rows[rows["statistic"] == column].set_index("period").reindex(periods))
        ax.set_title(format_title(resolve_statistic(profile.graph, column), 30, wrap=False))
        ax.set_ylim(0.5 - margin, 0.5 + margin)
    return grid.figure


def _select_rows(profile: Profile) -> tuple[pd.DataFrame, str]:
    comparisons = profile.comparisons
    columns, note = select_columns(comparisons["statistic"], comparisons, _MAX_ROWS)
    return comparisons[comparisons["statistic"].isin(columns)].reset_index(drop=True), note


def _list_families(rows: pd.DataFrame) -> list[tuple[str, int, int]]:
    """Return each family with the index of its first and of its last row."""
    groups = rows.groupby("family", sort=False)
    return [(str(family), group.index[0], group.index[-1]) for family, group in groups]


def _draw_periods(ax: Axes, rows: pd.DataFrame) -> None:
    x, colour = np.arange(len(rows)), style.get_series_style(0)["color"]
    ax.axhline(0.5, color=style.get_grey(), linewidth=0.8)
    ax.vlines(x, rows["matched_low"], rows["matched_high"], color=colour, linewidth=1, alpha=0.5)
    ax.plot(x, rows["matched_effect"], color=colour, linewidth=1.2)
    fills = [colour if verdict in FINDINGS else ax.get_facecolor() for verdict in rows["verdict"]]
    ax.scatter(x, rows["matched_effect"], 16, fills, edgecolors=colour, zorder=3)
    ticks = np.unique(x[[0, -1]])
    ax.set_xticks(ticks, rows.index[ticks].str.replace(r"[T ]", "\n", n=1, regex=True))
    ax.set_xticks(x, minor=True)
    ax.set_xlim(-0.5, len(x) - 0.5)
