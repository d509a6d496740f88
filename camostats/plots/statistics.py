"""The set of figures for one table of statistics."""

from os import PathLike
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from camostats.core import Graph
from camostats.plots.degree import degree_figure
from camostats.plots.distribution import distribution_figure
from camostats.plots.export import save_figures
from camostats.plots.forest import effects_figure
from camostats.plots.text import get_common_family


def draw_statistic_figures(
    graph: Graph, table: pd.DataFrame, comparison: pd.DataFrame | None, *, compact: bool = False
) -> dict[str, Figure]:
    """Return the distribution, effect (if any is defined) and degree figures, by file stem.

    The stem is the common family of the columns, or "statistics". It never contains a column name.
    """
    family = get_common_family(graph, table.columns)
    stem = family.replace("-", "_")
    figures = {stem: distribution_figure(graph, table, comparison, compact=compact)}
    if comparison is not None and comparison["effect"].notna().any():
        figures[f"{stem}_effects"] = effects_figure(graph, comparison)
    if family != "degree":
        figures[f"{stem}_degree"] = degree_figure(graph, table, comparison)
    return figures


def save_statistic_figures(
    graph: Graph,
    table: pd.DataFrame,
    comparison: pd.DataFrame | None,
    output_directory: str | PathLike[str],
    figure_format: str = "png",
    *,
    bare: bool = False,
    compact: bool = False,
) -> list[Path]:
    """Write the figures of `draw_statistic_figures`, and return their paths."""
    figures = draw_statistic_figures(graph, table, comparison, compact=compact)
    return save_figures(figures, output_directory, figure_format, bare=bare)
