"""The direction and the weights of a relation's edges."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from camostats.core.relations.arrays import make_readonly
from camostats.core.relations.cleaning import check_offsets, scan_rows, validate_endpoints
from camostats.errors import CamostatsError
from camostats.parallel import (
    kernel,
    open_thread_pool,
    release_pages,
    require_memory,
    require_unchanged,
    stream_rows,
)

_BYTES_PER_SYMMETRIZED_EDGE = 60


class DirectedRelation:
    """Distinct ordered pairs of nodes without self-loops, and their weights: `Relation.directed`.

    The edges are stored in CSR format by target. This is not a `Relation`, which is symmetric.
    The constructor does not validate its arguments; for untrusted input use `from_edges`.

    Parameters
    ----------
    indptr : numpy.ndarray of int, shape (N + 1,)
        Row offsets into `indices`.
    indices : numpy.ndarray of int, shape (E,)
        `indices[indptr[v]:indptr[v + 1]]` are the sources of the edges to node v, ascending.
    weights : numpy.ndarray of float, shape (E,), optional
        The finite, non-negative weight of each edge. Default: the relation is unweighted.
    has_direction : bool, default True
        False for a weighted, undirected relation, which holds each edge in both directions.

    Examples
    --------
    >>> import camostats as cs
    >>> directed = cs.DirectedRelation.from_edges([0, 0, 1], [1, 1, 2], 3, weights=[5, 7, 1])
    >>> directed
    <DirectedRelation: 3 nodes, 2 edges, weighted>
    >>> directed.out_degrees.tolist(), directed.in_strengths.tolist()
    ([1, 1, 0], [0.0, 12.0, 1.0])
    """

    def __init__(
        self,
        indptr: np.ndarray,
        indices: np.ndarray,
        weights: np.ndarray | None = None,
        *,
        has_direction: bool = True,
    ) -> None:
        self.indptr = make_readonly(indptr, np.int64)
        self.indices = make_readonly(indices, np.int32)
        self.weights = None if weights is None else make_readonly(weights, np.float64)
        self.has_direction = has_direction

    @classmethod
    def from_edges(
        cls,
        sources: ArrayLike,
        targets: ArrayLike,
        n_nodes: int,
        weights: ArrayLike | None = None,
    ) -> Self:
        """Create a directed relation, dropping self-loops and merging repeated edges.

        Parameters
        ----------
        sources, targets : array_like of int, shape (E,)
            The two nodes of each entry, from 0 to `n_nodes` − 1.
        n_nodes : int
            The number of nodes, less than 2³¹.
        weights : array_like of float, shape (E,), optional
            Finite, non-negative weights. Those of a repeated edge are summed.

        Returns
        -------
        DirectedRelation
            The relation. An edge of weight 0 is kept.
        """
        sources, targets = validate_endpoints(sources, targets, n_nodes)
        values = np.ones(len(sources), bool) if weights is None else np.asarray(weights, float)
        if values.shape != sources.shape:
            raise CamostatsError(f"weights has shape {values.shape}, expected {sources.shape}")
        check_weights(values)
        mask = sources != targets
        rows, columns = (nodes[mask].astype(np.int32, copy=False) for nodes in (targets, sources))
        matrix = sp.csr_array((values[mask], (rows, columns)), shape=(n_nodes, n_nodes))
        matrix.sum_duplicates()
        return cls(matrix.indptr, matrix.indices, None if weights is None else matrix.data)

    @property
    def n_nodes(self) -> int:
        """The number of nodes, N."""
        return len(self.indptr) - 1

    @property
    def n_edges(self) -> int:
        """The number of ordered pairs, E."""
        return len(self.indices)

    @property
    def has_weights(self) -> bool:
        """Whether `weights` is an array."""
        return self.weights is not None

    @cached_property
    def in_degrees(self) -> np.ndarray:
        """The number of edges to each node: int64, shape (N,)."""
        return make_readonly(np.diff(self.indptr), np.int64)

    @cached_property
    def out_degrees(self) -> np.ndarray:
        """The number of edges from each node: int64, shape (N,)."""
        return make_readonly(self._sum_by_source(None), np.int64)

    @cached_property
    def in_strengths(self) -> np.ndarray:
        """The total weight of the edges to each node, or their number: float64, shape (N,)."""
        strengths = self.in_degrees.astype(np.float64)
        if self.weights is not None:
            rows = np.flatnonzero(strengths)
            strengths[rows] = np.add.reduceat(self.weights, self.indptr[rows])
        return make_readonly(strengths, np.float64)

    @cached_property
    def out_strengths(self) -> np.ndarray:
        """The total weight of the edges from each node, or their number: float64, shape (N,)."""
        return make_readonly(self._sum_by_source(self.weights), np.float64)

    @cached_property
    def symmetrized(self) -> "DirectedRelation":
        """The relation in which each direction has the sum of the weights of both, in memory."""
        if not self.has_direction:
            return self
        job = f"summing both directions of {self.n_edges:,} edges"
        require_memory(_BYTES_PER_SYMMETRIZED_EDGE * self.n_edges, job, "add --directed")
        matrix = self.to_scipy()
        matrix = sp.csr_array(matrix.T + matrix)
        return DirectedRelation(matrix.indptr, matrix.indices, matrix.data, has_direction=False)

    def get_edges(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the edges in the order of `weights`.

        Returns
        -------
        sources, targets : numpy.ndarray of int32, shape (E,)
            The two nodes of each edge.
        """
        require_unchanged(self.indices)
        return self.indices, np.repeat(np.arange(self.n_nodes, dtype=np.int32), self.in_degrees)

    def to_scipy(self) -> sp.csc_array:
        """Return the adjacency matrix, whose entry (u, v) is the weight of the edge from u to v.

        Returns
        -------
        scipy.sparse.csc_array of float64, shape (N, N)
            A copy of the edges. Without `weights`, each is 1.
        """
        require_unchanged(self.indices)
        values = np.ones(self.n_edges) if self.weights is None else self.weights
        indptr = self.indptr.astype(np.int32 if self.n_edges < 2**31 else np.int64)
        return sp.csc_array((values, self.indices, indptr), (self.n_nodes,) * 2, copy=True)

    def _sum_by_source(self, weights: np.ndarray | None) -> np.ndarray:
        def add_block(start: int, stop: int) -> None:
            entries = slice(self.indptr[start], self.indptr[stop])
            block_weights = None if weights is None else weights[entries]
            _add_by_index(self.indices[entries], block_weights, sums)
            if block_weights is not None:
                release_pages(block_weights)

        require_unchanged(self.indices)
        sums = np.zeros(self.n_nodes)
        with open_thread_pool(1):
            stream_rows(add_block, (self.indptr, self.indices))
        return sums

    def __repr__(self) -> str:
        counts = f"{self.n_nodes:,} nodes, {self.n_edges:,} edges"
        return f"<DirectedRelation: {counts}{', weighted' * self.has_weights}>"


@dataclass(frozen=True)
class DeferredRelation:
    """A `DirectedRelation` that is built on first use, and the properties known before that."""

    build: Callable[[], DirectedRelation]  # must be picklable
    has_direction: bool
    has_weights: bool


def resolve_relation(relation: DirectedRelation | DeferredRelation) -> DirectedRelation:
    """Return `relation`, after building it if it is deferred."""
    if isinstance(relation, DirectedRelation):
        return relation
    result = relation.build()
    result.has_direction = relation.has_direction
    return result


def select_directed_nodes(
    relation: DirectedRelation | DeferredRelation, nodes: np.ndarray
) -> DirectedRelation:
    """Return the subgraph induced by the sorted `nodes`, in which `nodes[i]` becomes node i."""
    relation = resolve_relation(relation)
    require_unchanged(relation.indices)
    new_indices = np.full(relation.n_nodes, -1, np.int32)
    new_indices[nodes] = np.arange(len(nodes))
    degrees = relation.in_degrees[nodes]
    offsets = np.append(0, np.cumsum(degrees))
    entries = np.repeat(relation.indptr[nodes] - offsets[:-1], degrees) + np.arange(offsets[-1])
    sources = new_indices[relation.indices[entries]]
    kept = np.flatnonzero(sources >= 0)
    weights = None if relation.weights is None else relation.weights[entries[kept]]
    indptr = np.searchsorted(kept, offsets)
    return DirectedRelation(indptr, sources[kept], weights, has_direction=relation.has_direction)


def check_directed_relation(relation: DirectedRelation) -> None:
    """Raise unless the arrays of `relation` are valid, since the kernels do not check bounds."""
    check_offsets(relation.indptr, relation.n_edges)
    is_valid = scan_rows((relation.indptr, relation.indices), 0, relation.n_nodes)[0]
    if not is_valid or (relation.weights is not None and len(relation.weights) != relation.n_edges):
        raise CamostatsError(
            "a relation's directed edges are corrupt: expected sorted rows without self-loops; "
            "export the graph again"
        )
    if relation.weights is not None:
        check_weights(relation.weights)
        release_pages(relation.weights)


def check_weights(weights: np.ndarray) -> None:
    """Raise unless `weights` are non-negative, and have a finite sum."""
    with np.errstate(over="ignore", invalid="ignore"):
        if not (weights.min(initial=0) >= 0 and np.isfinite(2.0 * weights.sum())):
            raise CamostatsError("weights must be non-negative, and their sum must be finite")


@kernel
def _add_by_index(indices: np.ndarray, weights: np.ndarray | None, sums: np.ndarray) -> None:
    """Add each of `weights`, or 1, to `sums[indices]`. indices, weights: (E,); sums: (N,)."""
    for entry in range(len(indices)):
        sums[np.uint32(indices[entry])] += 1.0 if weights is None else weights[entry]
