"""A statistic against degree. Where the classes follow one curve, degree explains their gap."""

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from camostats.core import FRAUD, NORMAL, UNKNOWN, Graph
from camostats.features import resolve_statistic
from camostats.plots import style
from camostats.plots.layout import FigureGrid, get_or_create_axes
from camostats.plots.scale import SymlogScale, create_scale
from camostats.plots.selection import MIN_BIN_SIZE, describe_options, sample_rows, select_columns
from camostats.plots.text import format_title, get_family_title
from camostats.plots.values import StatisticValues, list_class_labels
from camostats.stats import compute_matched_percentiles

_MAX_POINTS = 800
_MAX_PERCENTILE_NODES = 300_000
_LINE_STYLES: dict[int, dict] = {
    NORMAL: {"marker": "o", "ms": 5.5, "lw": 2.6},
    FRAUD: {"marker": "D", "ms": 3.4, "lw": 1.3},
    UNKNOWN: {"marker": "o", "ms": 4, "lw": 1.8},
}


@style.follow_theme
def plot_against_degree(
    graph: Graph, column: pd.Series, *, palette: style.Palette = None, ax: Axes | None = None
) -> Axes:
    """Plot a statistic against degree, with the mean of each class as a line.

    The points are a sample of at most 800 nodes per class. The lines use every node, in 5 to 12
    logarithmic bins of degree. A bin of under 5 nodes is merged with the next, and isolated nodes
    have a separate bin; a mean of under 5 nodes is omitted. For an overlap, the degree is the
    geometric mean of the two degrees. For a column without a relation, it is the sum of all.

    Parameters
    ----------
    graph : Graph
        Provides the labels and degrees.
    column : pandas.Series
        Any numeric column, indexed by node. Undefined and infinite values are omitted.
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
    >>> cs.plots.plot_against_degree(graph, cs.pagerank(graph)["pagerank_UPU"]).get_xlabel()
    'degree'
    """
    ax, plotter = get_or_create_axes(ax, graph.name), _DegreePlotter(graph, column, palette)
    plotter.draw_values(ax)
    if not plotter.placeholder:
        ax.legend()
    return ax


@style.apply_style
def degree_figure(
    graph: Graph,
    table: pd.DataFrame,
    comparison: pd.DataFrame | None = None,
    *,
    most: int = 12,
    palette: style.Palette = None,
) -> Figure:
    """Draw `plot_against_degree` for each statistic, above its degree-matched percentiles.

    PageRank correlates so strongly with degree that the class means can look equal when they are
    not. The lower panels therefore show each class's mean percentile among nodes of similar degree,
    computed on at most 300,000 nodes.

    Parameters
    ----------
    graph : Graph
        Provides the labels and degrees.
    table : pandas.DataFrame
        Any numeric columns, indexed by node. Degrees are omitted, unless there is no other column.
    comparison : pandas.DataFrame, optional
        The result of `compare`, which ranks the statistics if there are more than `most`.
    most : int, default 12
        The maximum number of statistics: the strongest in `comparison`, or else the first.
    palette : str, list or dict, optional
        A seaborn palette, the colours of normal and fraud nodes, or a dict with those two names.
        Default: the theme's colour cycle, if it has been changed.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, with a title, a caption and a legend.

    Examples
    --------
    >>> import camostats as cs
    >>> graph = cs.synthetic(200, n_relations=1)
    >>> cs.plots.degree_figure(graph, cs.pagerank(graph)).get_label()
    'PageRank against degree: ...'
    """
    candidates = [name for name in table if resolve_statistic(graph, name).family != "degree"]
    columns, selection_note = select_columns(candidates or table.columns, comparison, most)
    colours = style.get_class_colours(palette)
    caption = (
        f"Above: up to {_MAX_POINTS} nodes of each class, and class means by degree. Below: the "
        "mean percentile among nodes of like degree. If degree explains a gap, both stay near 50%."
    )
    max_columns, cell_size = (2, (4.2, 4.0)) if len(columns) in (1, 2, 4) else (3, (2.8, 3.6))
    grid = FigureGrid(
        f"{get_family_title(graph, table.columns)} against degree",
        graph.name,
        caption + selection_note + describe_options(table),
        cell_count=len(columns),
        max_columns=max_columns,
        cell_size=cell_size,
        legend={
            style.CLASS_NAMES[label]: Line2D([], [], color=colours[label], **_LINE_STYLES[label])
            for label in reversed(list_class_labels(graph))
        },
    )
    for index, column in enumerate(columns):
        plotter = _DegreePlotter(graph, table[column], palette)
        upper = grid.add_axes(index, left=0.64, top=0.42, right=0.14, bottom=1.44)
        plotter.draw_values(upper)
        if not plotter.placeholder:
            upper.set(xlabel="", xticklabels=[])
            lower = grid.add_axes(index, left=0.64, top=cell_size[1] - 1.3, right=0.14, bottom=0.5)
            plotter.draw_percentiles(lower)
    return grid.figure


class _DegreePlotter(StatisticValues):
    """Draws the panels of one statistic, which use the same degree axis and bins."""

    def __init__(self, graph: Graph, column: pd.Series, palette: style.Palette) -> None:
        super().__init__(graph, column)
        self.colours = style.get_class_colours(palette)
        degrees = self.statistic.get_degrees(graph)
        if self.statistic.family == "overlap":
            self.degrees = np.sqrt(np.prod(degrees, axis=0, dtype=float))
            self.degree_label = "geometric mean of the degrees"
        else:
            self.degrees = np.sum(degrees, axis=0, dtype=float)
            self.degree_label = "degree" if len(degrees) == 1 else "sum of the degrees"
        self.degree_scale = SymlogScale(self.degrees[self.rows])
        self.placeholder = ""
        if self.statistic.family == "degree":
            self.placeholder = "The statistic is the degree"
        elif not self.values[self.rows].any():
            self.placeholder = (
                "Zero at every degree" if self.class_rows else "Undefined for every node"
            )
        min_class_size = min(map(len, self.class_rows.values()), default=0)
        self.bin_count = int(np.clip(min_class_size**0.4, 5, 12))

    def draw_values(self, ax: Axes) -> None:
        title = format_title(self.statistic, 24)
        ax.set_title(title, size="medium" if "\n" in title else rcParams["axes.titlesize"])
        if self.placeholder:
            style.draw_placeholder(ax, self.placeholder)
            return
        for label, rows in self.class_rows.items():
            sample = sample_rows(rows, _MAX_POINTS)
            alpha = np.clip(5 / len(sample) ** 0.5, 0.2, 0.9)
            options: dict = _LINE_STYLES[label] | {"ms": 2.6, "lw": 0, "mew": 0, "alpha": alpha}
            ax.plot(self.degrees[sample], self.values[sample], color=self.colours[label], **options)
            self._draw_bin_means(ax, label, self.degrees[rows], self.values[rows])
        self.degree_scale.apply(ax, "x", max_ticks=6)
        create_scale(self.values[self.rows], self.statistic).apply(ax, "y")
        ax.set(xlabel=self.degree_label, ylabel=self.axis_label)

    def draw_percentiles(self, ax: Axes) -> None:
        rows = sample_rows(self.rows, _MAX_PERCENTILE_NODES)
        table = pd.DataFrame({self.statistic.column: self.values[rows]}, self.graph.nodes[rows])
        percentiles = compute_matched_percentiles(self.graph, table, [self.statistic]).to_numpy()[
            :, 0
        ]
        for label in self.class_rows:
            in_class = self.graph.labels[rows] == label
            self._draw_bin_means(ax, label, self.degrees[rows[in_class]], percentiles[in_class])
        self.degree_scale.apply(ax, "x", max_ticks=6)
        ax.set(xlabel=self.degree_label, ylabel="percentile", ylim=(0, 1), yticks=[0, 0.5, 1])
        style.format_percent_axis(ax.yaxis)

    def _draw_bin_means(
        self, ax: Axes, label: int, degrees: np.ndarray, values: np.ndarray
    ) -> None:
        positions = self.degree_scale.normalise(degrees) * self.bin_count
        bins = np.where(degrees > 0, 1 + np.minimum(positions, self.bin_count - 1), 0).astype(int)
        bins = _merge_small_bins(np.bincount(bins))[bins]
        counts = np.bincount(bins)
        is_used = counts >= MIN_BIN_SIZE
        x, y = (np.bincount(bins, data)[is_used] / counts[is_used] for data in (degrees, values))
        # The fraud line is drawn over the normal line, which an outline would cover.
        stroke = withStroke(linewidth=3.8, foreground=rcParams["axes.facecolor"])
        outline = [] if label == FRAUD else [stroke]
        options: dict = _LINE_STYLES[label] | {"label": style.CLASS_NAMES[label]}
        ax.plot(x, y, color=self.colours[label], mew=0, zorder=3, path_effects=outline, **options)


def _merge_small_bins(counts: np.ndarray) -> np.ndarray:
    """Map each bin to a merged bin, from the highest down. Bin 0 (degree 0) is never merged."""
    merged_bins = np.zeros(len(counts), dtype=int)
    current_bin, current_size = len(counts), 0
    for index in range(len(counts) - 1, 0, -1):
        if min(current_size, counts[1 : index + 1].sum()) >= MIN_BIN_SIZE:
            current_bin, current_size = index, 0
        merged_bins[index] = current_bin
        current_size += counts[index]
    return merged_bins
