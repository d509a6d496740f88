"""What the nodes are matched on when one statistic is compared: degrees, or chosen columns."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from camostats.core import UNKNOWN, Graph
from camostats.errors import format_list
from camostats.features import (
    Columns,
    Statistic,
    compute_normal_shares,
    compute_statistic_table,
    get_numeric_column,
)

_LABEL_FOLD_COUNT = 4


@dataclass(frozen=True)
class Covariates:
    """Per-node `numbers` that are matched closely, and `groups` that are matched exactly.

    A node with a number that is not finite, or with the group −1, cannot be matched. `text` names
    the covariates for sentences, and is empty if there is none.
    """

    numbers: list[np.ndarray]
    groups: np.ndarray | None = None
    text: str = ""

    @classmethod
    def from_statistic(cls, graph: Graph, statistic: Statistic, match: pd.DataFrame | None) -> Self:
        """Use the columns of `match`, a result of `resolve_match`, or else the degrees."""
        if match is None:
            is_degree = statistic.family == "degree"
            return cls([]) if is_degree else cls(statistic.get_degrees(graph), text="degree")
        match = match.drop(columns=statistic.column, errors="ignore")
        numeric = match.select_dtypes("number")
        numbers = [
            column.to_numpy() if column.dtype == np.int64 else get_numeric_column(numeric, name)
            for name, column in numeric.items()
        ]
        covariates = cls(numbers, text=format_list(match.columns))
        for _, column in match.drop(columns=numeric.columns).items():
            covariates = covariates.split_groups(pd.factorize(column)[0])
        return covariates

    def split_groups(self, codes: np.ndarray) -> Self:
        """Return covariates that also match exactly on `codes`."""
        if self.groups is None:
            return replace(self, groups=codes)
        groups = pd.factorize(self.groups * (codes.max(initial=0) + 1) + codes)[0]
        return replace(self, groups=np.where((self.groups < 0) | (codes < 0), -1, groups))

    def select_nodes(self, nodes: np.ndarray) -> Self:
        groups = None if self.groups is None else self.groups[nodes]
        return replace(self, numbers=[number[nodes] for number in self.numbers], groups=groups)

    def find_complete_nodes(self, nodes: np.ndarray) -> np.ndarray:
        """Return the mask of those of `nodes` that can be matched."""
        masks = [np.isfinite(number[nodes]) for number in self.numbers if number.dtype.kind == "f"]
        masks += [] if self.groups is None else [self.groups[nodes] >= 0]
        return np.all([np.ones(len(nodes), bool), *masks], axis=0)


def resolve_match(graph: Graph, match: Columns | None) -> pd.DataFrame | None:
    """Return the argument `match` of `compare` as a table by node, or None if it names nothing."""
    table = compute_statistic_table(graph, () if match is None else match)
    for name, column in table.items():
        if column.dtype.kind in "mM":  # dates and durations are matched closely, as numbers
            table[name] = (column - column.min()).dt.total_seconds()
    return table if table.shape[1] else None


def compute_held_out_shares(graph: Graph, statistic: Statistic) -> tuple[np.ndarray, np.ndarray]:
    """Return each node's share of normal neighbours outside its random fold, and that fold.

    In a clique, a fraud node sees one fraud fewer than a normal node does, whatever the labels
    mean. Nodes of one fold do not read each other's labels, so they can be compared without bias.
    """
    folds = np.random.default_rng(0).integers(_LABEL_FOLD_COUNT, size=graph.n_nodes)
    is_held_out = folds[:, None] == np.arange(_LABEL_FOLD_COUNT)
    labels = np.where(is_held_out, UNKNOWN, graph.labels[:, None])
    return compute_normal_shares(graph[statistic.relations[0]], labels)[is_held_out], folds
