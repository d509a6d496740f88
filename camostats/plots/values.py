"""The values of a statistic in display units, grouped by class."""

import numpy as np
import pandas as pd

from camostats.core import FRAUD, NORMAL, UNKNOWN, Graph
from camostats.errors import CamostatsError
from camostats.features import Statistic, get_numeric_column, locate_table_rows, resolve_statistic
from camostats.plots.text import escape_text

_MEASURE_LABELS = {
    "count": "common neighbours",
    "jaccard": "Jaccard overlap",
    "adamic-adar": "Adamic–Adar overlap",
    "lift": "overlap ÷ chance",
}
# The other families are labelled with their names.
_FAMILY_LABELS = {
    "pagerank": "PageRank ÷ average",
    "neighbour-degree": "mean degree of neighbours",
    "clustering": "clustering coefficient",
    "feature-distance": "feature distance from neighbours",
    "normal-share": "share of normal neighbours",
    "gap": "time since the previous row",
}
_DURATION_FAMILIES = ("gap", "active-time", "hold-time")


class StatisticValues:
    """A numeric column, aligned with the nodes of `graph`, in display units.

    Infinite values and the nodes that `column` lacks are NaN. `class_rows` maps each class label to
    the indices of its nodes that have a value, and omits empty classes.
    """

    def __init__(self, graph: Graph, column: pd.Series) -> None:
        if not isinstance(column, pd.Series):
            raise CamostatsError(
                f"column must be a pandas Series, got {type(column).__name__}; "
                "select one column of the table, such as table.iloc[:, 0]"
            )
        self.graph = graph
        self.statistic = resolve_statistic(graph, "value" if column.name is None else column.name)
        measure = column.attrs.get("measure", "paper")
        self.axis_label = get_axis_label(graph, self.statistic, measure)
        table = column.to_frame(self.statistic.column)
        self.values = np.full(graph.n_nodes, np.nan)
        self.values[locate_table_rows(graph, table)] = get_numeric_column(table, table.columns[0])
        self.values *= get_display_factor(graph, self.statistic)
        is_defined = np.isfinite(self.values)
        self.values[~is_defined] = np.nan
        self.class_rows = {
            label: rows
            for label in list_class_labels(graph)
            if len(rows := np.flatnonzero(is_defined & (graph.labels == label)))
        }
        self.rows = np.concatenate([np.empty(0, dtype=int), *self.class_rows.values()])


def list_class_labels(graph: Graph) -> tuple[int, ...]:
    """Return the labels to draw. `UNKNOWN` represents all nodes of an unlabelled graph."""
    return (NORMAL, FRAUD) if (graph.labels != UNKNOWN).any() else (UNKNOWN,)


def get_display_factor(graph: Graph, statistic: Statistic) -> int:
    """Return the factor to display units. PageRank is displayed relative to its mean, 1 / N."""
    return graph.n_nodes if statistic.family == "pagerank" else 1


def get_axis_label(graph: Graph, statistic: Statistic, measure: str) -> str:
    """Return the escaped name of the display unit of `statistic`. `measure` applies to overlaps."""
    if statistic.family == "custom":
        return escape_text(statistic.title, 32)
    if statistic.family == "overlap":
        return _MEASURE_LABELS.get(measure, "overlap")
    label = _FAMILY_LABELS.get(statistic.family, statistic.family.replace("-", " "))
    return label + " (s)" * (statistic.family in _DURATION_FAMILIES and graph.time_zone is not None)
