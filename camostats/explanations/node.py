"""The explanation of one node: its degrees, statistics, percentiles and neighbours."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from camostats.core import FRAUD, LABEL_NAMES, NORMAL, Graph
from camostats.errors import format_list
from camostats.explanations.flows import format_amount, list_directed_edges, summarize_flows
from camostats.features import Statistic, overlap, pagerank
from camostats.io import TextTable
from camostats.parallel import track_progress
from camostats.stats import MISSING_VALUE_TEXT, compute_matched_percentiles, format_cell

_MAX_COMMON_NEIGHBOURS = 20
_TAIL_FRACTION = 0.05
# From this many nodes of equal degree, a percentile is computed without ranking the whole graph.
_MIN_DIRECT_STRATUM_SIZE = 100
_STATISTIC_COLUMNS = ["statistic", "value", "percentile", "matched_percentile"]


@dataclass(frozen=True, repr=False)
class Explanation:
    """The result of `explain`. Percentiles are mid-ranks from 0 to 1.

    Parameters
    ----------
    graph : Graph
        The graph that contains the node.
    row : int
        The node's row in `graph`.
    degrees : pandas.DataFrame
        Per `relation`: the `degree`, its `percentile`, and the counts of `fraud` and `normal`
        neighbours.
    statistics : pandas.DataFrame
        Per `statistic`: the `value`, its `percentile` among the nodes where it is defined, and its
        `matched_percentile` among nodes of similar degree.
    common : pandas.DataFrame
        Per pair of relations `first` and `second`: the `count` of common neighbours, and the ids
        of the first 20 as `nodes`.
    neighbours : dict of str to numpy.ndarray
        Per relation, the rows of the node's neighbours.
    titles : dict of str to str
        The display name of each `statistic`.
    directed_edges : pandas.DataFrame
        Per directed `relation`, `direction` ("in" or "out"), `currency` and neighbour's `row`: the
        number of `transfers`, and their total `amount` or the edge's weight. NaN is unknown.

    Examples
    --------
    >>> import camostats as cs
    >>> call = cs.EdgeRelation.from_edges([0, 0], [1, 2], 3)
    >>> explanation = cs.explain(cs.Graph({"call": call}, labels=[1, 0, 0]), 0)
    >>> explanation.label, explanation.neighbours["call"].tolist()
    ('fraud', [1, 2])
    """

    graph: Graph
    row: int
    degrees: pd.DataFrame
    statistics: pd.DataFrame
    common: pd.DataFrame
    neighbours: dict[str, np.ndarray]
    titles: dict[str, str]
    directed_edges: pd.DataFrame

    @property
    def flows(self) -> pd.DataFrame:
        """Per `relation`, `direction` and `currency`: the `partners`, `transfers` and `amount`."""
        return summarize_flows(self.directed_edges)

    @property
    def node(self) -> Any:
        """The node's id."""
        return self.graph.nodes[self.row]

    @property
    def label(self) -> str:
        """The name of the node's class."""
        return LABEL_NAMES[int(self.graph.labels[self.row])]

    @property
    def sentence(self) -> str:
        """A summary of the statistics whose matched percentile is in the lowest or highest 5%."""
        percentiles = self.statistics.set_index("statistic")["matched_percentile"].sort_values()
        if percentiles.isna().all() or not self.degrees["degree"].any():
            return "It has no neighbours, so the statistics say nothing about it."
        clauses = [
            f"in the {tail} {_TAIL_FRACTION:.0%} on {format_list(names.map(self.titles), 6)}"
            for tail, names in (
                ("lowest", percentiles.index[percentiles <= _TAIL_FRACTION]),
                ("highest", percentiles.index[percentiles >= 1 - _TAIL_FRACTION][::-1]),
            )
            if len(names)
        ]
        if not clauses:
            return "Among nodes of like degree, its overlaps and PageRanks are ordinary."
        return f"Among nodes of like degree, it is {'; and '.join(clauses)}."

    def to_dict(self) -> dict[str, Any]:
        """Return the contents of `camostats explain --json`.

        Returns
        -------
        dict
            The name of the `graph`, and `node`, `label`, `sentence`, `degrees`, `statistics`,
            `common` and `flows`.
        """
        return {
            "graph": self.graph.name,
            "node": self.node,
            "label": self.label,
            "sentence": self.sentence,
            "degrees": self.degrees,
            "statistics": self.statistics,
            "common": self.common,
            "flows": self.flows,
        }

    def tables(self) -> list[TextTable]:
        """Format the explanation for display.

        Returns
        -------
        list of TextTable
            The table of degrees, that of `flows` if there are any, and that of statistics.
        """
        degree_rows = [
            [name, format_cell(degree), _format_percent(percentile), *map(format_cell, counts)]
            for name, degree, percentile, *counts in self.degrees.itertuples(index=False)
        ]
        statistic_rows = [
            [
                self.titles[name],
                "undefined" if np.isnan(value) else f"{value:.3g}",
                *map(_format_percent, percentiles),
            ]
            for name, value, *percentiles in self.statistics.itertuples(index=False)
        ]
        count_header = "fraud neighbours", "normal neighbours"
        degree_header = ["relation", "degree", "percentile", *count_header]
        statistic_header = ["statistic", "value", "percentile", "at like degree"]
        return [
            TextTable(f"Node {self.node}, label {self.label}.", degree_header, degree_rows),
            *([self._format_flows()] if len(self.directed_edges) else []),
            TextTable(self.sentence, statistic_header, statistic_rows),
        ]

    def _format_flows(self) -> TextTable:
        rows = [
            [
                name,
                direction,
                format_cell(partners),
                MISSING_VALUE_TEXT if pd.isna(transfers) else format_cell(int(transfers)),
                f"{format_amount(amount)} {currency}".strip(),
            ]
            for name, direction, currency, partners, transfers, amount in self.flows.itertuples(
                index=False
            )
        ]
        header = ["relation", "direction", "partners", "transfers", "amount"]
        return TextTable("In and out.", header, rows)

    def _repr_html_(self) -> str:
        return "".join(table.to_html() for table in self.tables())

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self.tables()))


def explain(graph: Graph, node: object, *, measure: str = "paper") -> Explanation:
    """Compare one node's degrees, overlaps and PageRanks with those of the other nodes.

    Each statistic is computed once for the whole graph, so the time is proportional to the number
    of pairs of relations.

    Parameters
    ----------
    graph : Graph
        The graph.
    node : object
        The node's id, which is its row number if the graph has no ids.
    measure : str, default "paper"
        The overlap measure, as in `overlap`.

    Returns
    -------
    Explanation
        The values and percentiles, which are NaN where a statistic is undefined for the node.

    Examples
    --------
    >>> import camostats as cs
    >>> explanation = cs.explain(cs.synthetic(200, n_relations=2), 0)
    >>> explanation.statistics["statistic"].tolist()
    ['overlap_UPU_USU', 'pagerank_UPU', 'pagerank_USU']
    """
    row = int(graph.require_rows([node])[0])
    neighbours = {name: relation.neighbours(row) for name, relation in graph.relations.items()}
    degree_records = [
        {
            "relation": name,
            "degree": len(rows),
            "percentile": _compute_percentile(graph.relations[name].degrees, row),
            "fraud": np.count_nonzero(graph.labels[rows] == FRAUD),
            "normal": np.count_nonzero(graph.labels[rows] == NORMAL),
        }
        for name, rows in neighbours.items()
    ]
    statistics, common_records, statistic_records = [], [], []
    for first, second in combinations(graph.relations, 2):
        statistics.append(Statistic("overlap", (first, second)))
        rows = np.intersect1d(neighbours[first], neighbours[second], assume_unique=True)
        ids = graph.nodes[rows[:_MAX_COMMON_NEIGHBOURS]].tolist()
        common_records.append((first, second, len(rows), ids))
    statistics += [Statistic("pagerank", (name,)) for name in graph.relations]
    with track_progress("Explaining", len(statistics)) as advance:
        for statistic in statistics:
            statistic_records.append(_evaluate_statistic(graph, statistic, row, measure))
            advance()
    return Explanation(
        graph,
        row,
        pd.DataFrame(degree_records),
        pd.DataFrame(statistic_records, columns=_STATISTIC_COLUMNS),
        pd.DataFrame(common_records, columns=["first", "second", "count", "nodes"]),
        neighbours,
        {statistic.column: statistic.title for statistic in statistics},
        list_directed_edges(graph, row),
    )


def _evaluate_statistic(graph: Graph, statistic: Statistic, row: int, measure: str) -> tuple:
    """Return the `_STATISTIC_COLUMNS` of `statistic` for the node at `row`."""
    if statistic.family == "overlap":
        table = overlap(graph, [statistic.relations], measure=measure)
    else:
        table = pagerank(graph, statistic.relations)
    values = table.to_numpy()[:, 0]
    if np.isnan(values[row]):
        return statistic.column, np.nan, np.nan, np.nan
    masks = [degrees == degrees[row] for degrees in statistic.get_degrees(graph)]
    stratum = np.flatnonzero(np.all(masks, axis=0))
    if len(stratum) >= _MIN_DIRECT_STRATUM_SIZE:
        matched = _compute_percentile(values[stratum], int(np.searchsorted(stratum, row)))
    else:
        matched = compute_matched_percentiles(graph, table, [statistic]).to_numpy()[row, 0]
    return statistic.column, values[row], _compute_percentile(values, row), matched


def _compute_percentile(values: np.ndarray, row: int) -> float:
    balance = np.count_nonzero(values < values[row]) - np.count_nonzero(values > values[row])
    return float(0.5 + balance / (2 * np.count_nonzero(~np.isnan(values))))


def _format_percent(fraction: float) -> str:
    return MISSING_VALUE_TEXT if np.isnan(fraction) else f"{fraction:.0%}"
