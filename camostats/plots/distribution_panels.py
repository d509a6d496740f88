"""The panels that show the distribution of one statistic, drawn with seaborn.

The *floor* is a lowest possible value that gets bars of its own: 0, or an isolated node's PageRank.
seaborn receives weighted bins and quantiles, so its time is independent of the number of nodes.
It is imported on first use, because that loads pyplot and scipy.stats.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Patch
from matplotlib.typing import ColorType

from camostats.core import FRAUD, Graph
from camostats.plots import style
from camostats.plots.scale import create_scale
from camostats.plots.text import format_compact_number, format_title
from camostats.plots.values import StatisticValues, list_class_labels

_MAX_ECDF_STEPS = 1_000
_MIN_FLOOR_FRACTION = 0.1  # on a linear scale


class DistributionPlotter(StatisticValues):
    """Draws the panels of one statistic."""

    def __init__(self, graph: Graph, column: pd.Series, palette: style.Palette) -> None:
        super().__init__(graph, column)
        self.colours = style.get_class_colours(palette)
        values = self.values[self.rows]
        self.scale = create_scale(values, self.statistic)
        if self.statistic.family == "pagerank":
            self.floor_name, self._is_floor = "isolated", self.statistic.get_degrees(graph)[0] == 0
        else:
            self.floor_name, self._is_floor = "zero", self.values == 0
        self.has_floor = not column.attrs.get("paper_filter") and self._needs_floor(values)
        self.sorted_values, self.floor_fractions, self.values_above_floor = {}, {}, {}
        for label, rows in self.class_rows.items():
            floor_count = int(np.count_nonzero(self._is_floor[rows])) * self.has_floor
            self.sorted_values[label] = np.sort(self.values[rows])
            self.floor_fractions[label] = floor_count / len(rows)
            self.values_above_floor[label] = self.sorted_values[label][floor_count:]

    def draw_floor(self, ax: Axes) -> None:
        if self.class_rows:
            fractions = {key: self._is_floor[rows].mean() for key, rows in self.class_rows.items()}
            self._draw_bars(ax, fractions, self.floor_name)
        else:
            style.draw_placeholder(ax, "")

    def draw_histogram(self, ax: Axes, max_ticks: int = 7) -> None:
        import seaborn

        samples = [values for values in self.values_above_floor.values() if len(values)]
        if not samples:
            message = f"{self.floor_name.capitalize()} for all {len(self.rows):,} nodes"
            message += "\nwhere it is defined"
            style.draw_placeholder(ax, message if self.class_rows else "Undefined for every node")
            return
        values = np.concatenate(samples)
        if np.ptp(values) <= 1e-12 * abs(values[0]):
            fractions = {label: 1 - fraction for label, fraction in self.floor_fractions.items()}
            subject = "all the others" if any(self.floor_fractions.values()) else "all"
            self._draw_bars(ax, fractions, f"{subject} tie at {format_compact_number(values[0])}")
            ax.set(xlim=np.mean(ax.get_xlim()) + np.array([-3.5, 3.5]), xlabel=self.axis_label)
            return
        scale = type(self.scale)(values)
        bin_count = int(np.clip(1.6 * min(map(len, samples)) ** 0.5, 10, 40))
        edges = scale.compute_bin_edges(values.min(), values.max(), bin_count)
        scale.apply(ax, "x", max_ticks)
        if scale.is_integer:  # the outer edges are half a unit beyond the data
            start, end = scale.apply_transform(edges[[0, -1]])
            margins = np.array([-1, 1]) * scale.MARGIN * (end - start)
            ax.set_xlim(*scale.invert_transform(margins + np.array([start, end])))
        for label, values in self.values_above_floor.items():
            counts = np.diff([0, *np.searchsorted(values, edges[1:-1]), len(values)])
            seaborn.histplot(
                x=(edges[:-1] + edges[1:]) / 2,
                weights=counts / len(self.class_rows[label]),
                bins=scale.apply_transform(edges).tolist(),  # seaborn bins after scaling
                element="step",
                ax=ax,
                **_get_patch_style(label, self.colours[label]),
            )
        ax.locator_params(axis="y", nbins=4, steps=[1, 2, 5, 10])
        ax.set(xlabel=self.axis_label, ylabel="share of class")
        style.format_percent_axis(ax.yaxis)

    def draw_ecdf(self, ax: Axes) -> None:
        import seaborn

        if not self.class_rows or not np.ptp(self.values[self.rows]):
            style.draw_placeholder(ax, "No spread to compare")
            return
        self.scale.apply(ax, "x")
        left, right = self.scale.get_limits()
        for label, values in self.sorted_values.items():
            indices = np.linspace(0, len(values) - 1, min(len(values), _MAX_ECDF_STEPS)).astype(int)
            steps = np.r_[left, np.unique(values[indices]), right]
            counts = np.diff(np.searchsorted(values, steps, "right"), prepend=0)
            factor, alpha = (1, 1) if label == FRAUD else (1.65, 0.55)
            width, colour = factor * rcParams["lines.linewidth"], self.colours[label]
            seaborn.ecdfplot(x=steps, weights=counts, color=colour, lw=width, alpha=alpha, ax=ax)
        ax.set(ylim=(-0.02, 1.03), yticks=[0, 0.25, 0.5, 0.75, 1])
        ax.set(xlabel=self.axis_label, ylabel="share at or below")
        style.format_percent_axis(ax.yaxis)

    def add_legend(self, ax: Axes, **options: Any) -> None:
        handles = []
        for label in reversed(list_class_labels(self.graph)):
            defined_count = len(self.class_rows.get(label, ()))
            text = f"{style.CLASS_NAMES[label]}, n = {defined_count:,}"
            if undefined_count := np.count_nonzero(self.graph.labels == label) - defined_count:
                text += f" (+{undefined_count:,} undefined)"
            handles.append(Patch(label=text, **_get_patch_style(label, self.colours[label])))
        ax.legend(handles=handles, **options)

    def add_title_and_legend(self, ax: Axes) -> Axes:
        ax.set_title(format_title(self.statistic, 50))
        self.add_legend(ax)
        return ax

    def _needs_floor(self, values: np.ndarray) -> bool:
        """Return whether the histogram of the defined `values` excludes the floor."""
        if (values < 0).any():
            return False
        if self.statistic.family in ("overlap", "pagerank"):
            return True
        zero_count = int(np.count_nonzero(values == 0))
        if self.scale.is_logarithmic:
            return zero_count > 0
        return not self.scale.is_integer and zero_count >= _MIN_FLOOR_FRACTION * len(values)

    def _draw_bars(self, ax: Axes, fractions: dict[int, float], tick_label: str) -> None:
        for x, (label, fraction) in enumerate(reversed(fractions.items())):
            bar = ax.bar(x, fraction, 0.74, **_get_patch_style(label, self.colours[label]))
            bound = "<1%" if 0 < fraction < 0.01 else ">99%" if 0.99 < fraction < 1 else None
            size = 0.88 * rcParams["font.size"]
            text = bound or f"{fraction:.0%}"
            ax.bar_label(bar, [text], padding=2, size=size, color=self.colours[label])
        centre = (len(fractions) - 1) / 2
        ax.set_xticks([centre], [tick_label])
        ax.set(xlim=(centre - 1.1, centre + 1.1), ylim=(0, 1.14), yticks=[0, 0.5, 1])
        ax.set_ylabel("share of class")
        ax.grid(False, axis="x")
        style.format_percent_axis(ax.yaxis)


def create_class_legend(graph: Graph, palette: style.Palette) -> dict[str, Patch]:
    """Map the name of each class of `graph` to a legend handle for its histogram."""
    colours = style.get_class_colours(palette)
    return {
        style.CLASS_NAMES[label]: Patch(**_get_patch_style(label, colours[label]))
        for label in reversed(list_class_labels(graph))
    }


def _get_patch_style(label: int, colour: ColorType) -> dict[str, Any]:
    # The classes differ in fill and outline, so they are also distinct in greyscale.
    alpha, width = (0.14, 0.18) if label == FRAUD else (0.42, 0.07)
    return {
        "facecolor": to_rgba(colour, alpha),
        "edgecolor": colour,
        "linewidth": width * rcParams["font.size"],
    }
