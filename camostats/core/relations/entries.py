"""The raw entries of an edge list or a matrix, before they become a relation."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from camostats.core.names import normalize_relation_name
from camostats.core.relations.cleaning import check_offsets
from camostats.core.relations.directed import DirectedRelation
from camostats.errors import CamostatsError

log = logging.getLogger("camostats")


@dataclass(frozen=True, eq=False)
class EdgeEntries:
    """Entries of shape (E,), which may include repeats, self-loops, and weights of any sign."""

    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray | None = None
    is_undirected: np.ndarray | None = None  # true for an entry that stands for both directions

    @classmethod
    def from_matrix(cls, matrix: Any) -> Self:
        """Return the stored entries of a square matrix. The row is the source."""
        if getattr(matrix, "format", None) not in ("csr", "csc"):
            entries = sp.coo_array(matrix)
            return cls(entries.row, entries.col, entries.data)
        check_offsets(matrix.indptr, len(matrix.indices))
        major = np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))
        if matrix.format == "csr":
            return cls(major, matrix.indices, matrix.data)
        return cls(matrix.indices, major, matrix.data)

    @property
    def has_direction(self) -> bool:
        return self.is_undirected is None or not self.is_undirected.all()

    def select_entries(self, selection: np.ndarray | slice) -> Self:
        arrays = self.sources, self.targets, self.weights, self.is_undirected
        return type(self)(*(None if a is None else a[selection] for a in arrays))  # type: ignore[arg-type]

    def split_by_sign(self, name: str) -> dict[str, Self]:
        """Return the entries by relation name. Negative weights go to `NAME_negative`, negated."""
        if self.weights is None or not (is_negative := self.weights < 0).any():
            return {name: self}
        negative = self.select_entries(is_negative)
        negative = replace(negative, weights=-self.weights[is_negative].astype(np.float64))
        return {name: self.select_entries(~is_negative), get_negative_name(name): negative}

    def list_ordered_pairs(self) -> "EdgeEntries":
        """Drop self-loops and zero weights, and add the reverse of each undirected entry."""
        is_edge = self.sources != self.targets
        edges = self.select_entries(is_edge & (self.weights is None or self.weights != 0))
        if edges.is_undirected is None:
            return edges
        mask, weights = edges.is_undirected, edges.weights
        return EdgeEntries(
            np.append(edges.sources, edges.targets[mask]),
            np.append(edges.targets, edges.sources[mask]),
            None if weights is None else np.append(weights, weights[mask]),
        )

    def build_directed(self, n_nodes: int, has_weights: bool) -> DirectedRelation:
        pairs = self.list_ordered_pairs()
        weights = pairs.weights if has_weights else None
        return DirectedRelation.from_edges(pairs.sources, pairs.targets, n_nodes, weights)


def get_negative_name(name: str) -> str:
    return f"{name}_negative"


def report_negative_relation(name: str, input_names: Iterable[str]) -> None:
    """Warn that relation `name` was split by sign. Raise if the new name is in `input_names`."""
    negative_name = get_negative_name(name)
    if normalize_relation_name(negative_name) in map(normalize_relation_name, input_names):
        raise CamostatsError(
            f"relation {name} has negative weights, but {negative_name} exists; rename one"
        )
    log.warning(
        f"{name} has negative weights: they form the relation {negative_name}, as absolute values"
    )
