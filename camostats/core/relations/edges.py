"""A relation stored as an adjacency matrix in compressed sparse row (CSR) format."""

from dataclasses import replace
from functools import partial
from typing import Any, Self, cast

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from camostats.core.relations.base import Relation, make_readonly, set_directed
from camostats.core.relations.cleaning import (
    CleaningCounts,
    check_offsets,
    clean_entries,
    is_simple,
    validate_endpoints,
)
from camostats.core.relations.directed import DeferredRelation
from camostats.core.relations.entries import EdgeEntries
from camostats.core.relations.products import multiply_rows
from camostats.errors import CamostatsError
from camostats.parallel import kernel, open_thread_pool, stream_rows


class EdgeRelation(Relation):
    """A relation stored as a CSR adjacency matrix, in 8 bytes per edge and 8 per node.

    The constructor does not validate its arguments. For untrusted input use `from_edges`,
    `from_matrix` or `from_arrays`.

    Parameters
    ----------
    indptr : numpy.ndarray of int, shape (N + 1,)
        Row offsets into `indices`.
    indices : numpy.ndarray of int
        `indices[indptr[v]:indptr[v + 1]]` are the neighbours of node v, in ascending order.
        The matrix must be symmetric, without self-loops or duplicates.
    cleaning : CleaningCounts, optional
        The changes that were made to the input entries.

    Examples
    --------
    The reversed duplicate (1, 0) and the self-loop (3, 3) add no edge:

    >>> import camostats as cs
    >>> relation = cs.EdgeRelation.from_edges([0, 1, 1, 3], [1, 0, 2, 3], n_nodes=4)
    >>> relation
    <EdgeRelation: 4 nodes, 2 edges>
    >>> relation.neighbours(1).tolist()
    [0, 2]
    """

    kind = "edges"

    def __init__(
        self, indptr: np.ndarray, indices: np.ndarray, cleaning: CleaningCounts | None = None
    ) -> None:
        self.indptr = make_readonly(indptr, np.int64)
        self.indices = self.members = make_readonly(indices, np.int32)
        self.starts, self.stops = self.indptr[:-1], self.indptr[1:]
        self.positions = make_readonly([], np.int64)
        self.cleaning = cleaning

    @classmethod
    def from_edges(
        cls,
        sources: ArrayLike,
        targets: ArrayLike,
        n_nodes: int,
        values: ArrayLike | None = None,
        *,
        directed: bool = False,
    ) -> Self:
        """Create a relation from an edge list, dropping self-loops and duplicates.

        Parameters
        ----------
        sources, targets : array_like of int, shape (E,)
            The two nodes of each entry, from 0 to `n_nodes` − 1.
        n_nodes : int
            The number of nodes, less than 2³¹.
        values : array_like of float, shape (E,), optional
            Finite, non-negative values. An entry is an edge unless its value is 0.
        directed : bool, default False
            Keep the direction, and `values` as weights, in the attribute `directed`.

        Returns
        -------
        EdgeRelation
            The relation, whose attribute `cleaning` counts the changes.
        """
        sources, targets = validate_endpoints(sources, targets, n_nodes)
        values = None if values is None else np.asarray(values)
        if values is not None and values.shape != sources.shape:
            raise CamostatsError(f"values has shape {values.shape}, expected {sources.shape}")
        relation = cls(*clean_entries(sources, targets, n_nodes, values))
        if directed:
            _defer_entries(relation, EdgeEntries(sources, targets, values), values is not None)
        return relation

    @classmethod
    def from_matrix(cls, matrix: Any, *, copy: bool = True) -> Self:
        """Create a relation from an adjacency matrix, whose entries are read as by `from_edges`.

        Parameters
        ----------
        matrix : array_like or scipy sparse array, shape (N, N)
            Finite, non-negative numbers. Unless the matrix is symmetric and 0/1, the attribute
            `directed` keeps entry (u, v) as the weight of the edge from u to v.
        copy : bool, default True
            If false, the relation may share the indices of `matrix`, which must then not change.

        Returns
        -------
        EdgeRelation
            The relation, whose attribute `cleaning` counts the changes.
        """
        matrix = validate_matrix(matrix)
        if getattr(matrix, "format", None) in ("csr", "csc"):
            indptr, indices = matrix.indptr, matrix.indices
            check_offsets(indptr, len(indices))
            if (matrix.data == 1).all() and is_simple(
                make_readonly(indptr, np.int64), make_readonly(indices, indices.dtype)
            ):
                counts = CleaningCounts(stored=len(indices))
                return cls(indptr.astype(np.int64), indices.astype(np.int32, copy=copy), counts)
        return cast(
            Self, build_from_matrix_entries(EdgeEntries.from_matrix(matrix), matrix.shape[0])
        )

    @classmethod
    def from_arrays(cls, indptr: np.ndarray, indices: np.ndarray) -> Self:
        """Validate the result of `to_arrays`, and create a relation that shares its memory.

        Parameters
        ----------
        indptr, indices : numpy.ndarray of int
            The arguments of the constructor.

        Returns
        -------
        EdgeRelation
            The relation.

        Raises
        ------
        CamostatsError
            If the arrays do not represent a simple undirected graph with sorted rows.
        """
        relation = cls(indptr, indices)
        check_offsets(relation.indptr, len(indices))
        if not is_simple(relation.indptr, relation.indices):
            raise CamostatsError(
                "a relation's indices are corrupt: expected sorted, symmetric rows without "
                "self-loops; export the graph again"
            )
        return relation

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"indptr": self.indptr, "indices": self.indices}

    def label_components(self) -> np.ndarray:
        # scipy.sparse.csgraph would copy the edges of a memory-mapped relation into memory.
        parents, rows = np.arange(self.n_nodes, dtype=np.int32), (self.indptr, self.indices)
        with open_thread_pool(1):
            stream_rows(lambda start, stop: _merge_components(*rows, start, stop, parents), rows)
        while (parents != (grandparents := parents[parents])).any():
            parents = grandparents
        is_root = parents == np.arange(self.n_nodes)
        return (np.cumsum(is_root) - 1)[parents]

    def _select_nodes(self, nodes: np.ndarray) -> "EdgeRelation":
        new_indices = np.full(self.n_nodes, -1, dtype=np.int32)
        new_indices[nodes] = np.arange(len(nodes))
        indptr, indices = self.get_rows(nodes)
        _renumber_columns(indptr, indices, new_indices)
        return EdgeRelation(indptr, indices[: indptr[-1]].copy())

    def _multiply(self, values: np.ndarray, out: np.ndarray) -> None:
        multiply_rows(self.indptr, self.indices, values, out)


def validate_matrix(matrix: Any) -> Any:
    """Return `matrix` as a square sparse or dense array of real numbers, or raise."""
    matrix = matrix if sp.issparse(matrix) else np.asarray(matrix)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise CamostatsError(
            f"the matrix has shape {' × '.join(map(str, matrix.shape))}, expected a square "
            "matrix; to link nodes that share an item, use `camostats build --same`"
        )
    if matrix.dtype.kind not in "biuf":
        raise CamostatsError(f"the matrix has dtype {matrix.dtype}, expected real numbers")
    return matrix


def build_from_list_entries(entries: EdgeEntries, n_nodes: int, has_weights: bool) -> EdgeRelation:
    """Return the relation of an edge list, which is directed except where it states otherwise."""
    relation = EdgeRelation.from_edges(entries.sources, entries.targets, n_nodes, entries.weights)
    if entries.has_direction or has_weights:
        _defer_entries(relation, entries, has_weights)
    return relation


def build_from_matrix_entries(entries: EdgeEntries, n_nodes: int) -> EdgeRelation:
    """Return the relation of a matrix: directed if asymmetric, and weighted unless 0/1."""
    relation = EdgeRelation.from_edges(entries.sources, entries.targets, n_nodes, entries.weights)
    counts = relation.cleaning
    assert counts is not None
    if counts.one_way:
        _defer_entries(relation, entries, counts.weights > 0)
    elif counts.weights:
        directed = entries.build_directed(n_nodes, has_weights=True)
        matrix = directed.to_scipy()
        directed.has_direction = bool((matrix != matrix.T).nnz)
        set_directed(relation, directed)
    return relation


def _defer_entries(relation: EdgeRelation, entries: EdgeEntries, has_weights: bool) -> None:
    """Keep a copy of `entries`, which are sorted only if `relation.directed` is used."""
    assert relation.cleaning is not None
    is_weight_needed = entries.weights is not None and (has_weights or relation.cleaning.zeros)
    entries = replace(
        entries,
        sources=entries.sources.astype(np.int32),
        targets=entries.targets.astype(np.int32),
        weights=np.array(entries.weights, np.float64) if is_weight_needed else None,
    )
    build = partial(entries.build_directed, relation.n_nodes, has_weights)
    set_directed(relation, DeferredRelation(build, entries.has_direction, has_weights))


@kernel
def _renumber_columns(indptr: np.ndarray, indices: np.ndarray, new_indices: np.ndarray) -> None:
    """Replace each entry v by `new_indices[v]` in place, and remove the negative results.

    indptr: (R + 1,), starting at 0; new_indices: (N,).
    """
    row_start = entry_count = 0
    for row in range(len(indptr) - 1):
        for neighbour in indices[row_start : indptr[row + 1]]:
            indices[entry_count] = new_indices[neighbour]
            entry_count += new_indices[neighbour] >= 0
        row_start, indptr[row + 1] = indptr[row + 1], entry_count


@kernel
def _merge_components(
    indptr: np.ndarray, indices: np.ndarray, start: int, stop: int, parents: np.ndarray
) -> None:
    """Apply union-find with path halving to the edges of rows `start` to `stop`.

    Blocks must be processed in ascending order. In the forest `parents`, shape (N,), the root of
    each component is its lowest node.
    """
    for node in range(start, stop):
        root = node
        for neighbour in indices[indptr[node] : indptr[node + 1]]:
            if neighbour > node:
                break
            ancestor = neighbour
            while parents[ancestor] != ancestor:
                parents[ancestor] = parents[parents[ancestor]]
                ancestor = parents[ancestor]
            parents[max(root, ancestor)] = min(root, ancestor)
            root = min(root, ancestor)
