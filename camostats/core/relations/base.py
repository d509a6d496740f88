"""The interface that all representations of a relation implement."""

from abc import ABC, abstractmethod
from functools import cached_property, partial
from typing import ClassVar

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, DTypeLike

from camostats.core.relations.arrays import MAX_NODES as MAX_NODES
from camostats.core.relations.arrays import make_readonly as make_readonly
from camostats.core.relations.cleaning import CleaningCounts
from camostats.core.relations.directed import (
    DeferredRelation,
    DirectedRelation,
    resolve_relation,
    select_directed_nodes,
)
from camostats.core.relations.transfers import Transfers, defer_directed_relation, select_transfers
from camostats.errors import CamostatsError
from camostats.parallel import CsrRows, kernel, map_row_blocks, require_memory

_MIN_CHECKED_ENTRIES = 10**7  # `get_rows` skips the memory check for smaller results


class Relation(ABC):
    """An immutable, simple, undirected graph on the nodes 0 to N − 1.

    This is the abstract base class of `EdgeRelation` and `GroupRelation`. For the symmetric 0/1
    adjacency matrix A and finite `values` of shape (N,) or (N, F), `relation @ values` returns::

        out[v] = sum(A[v, u] * values[u] for u in range(N))

    The result is float32 if `values` is, and float64 otherwise.

    Attributes
    ----------
    kind : str
        The representation: "edges" or "groups".
    members : numpy.ndarray of int32
        Node indices. The span `members[starts[v]:stops[v]]` contains the neighbours of node v.
    starts, stops : numpy.ndarray of int64, shape (N,)
        The bounds of each node's span in `members`.
    positions : numpy.ndarray of int64, shape (N,) or (0,)
        If not empty, the span of node v also contains v itself, at index `positions[v]` of
        `members`, and the spans of different nodes can overlap.
    cleaning : CleaningCounts or None
        The number of input entries, and how many were dropped or changed, if known.
    transfers : Transfers or None
        The payments from which `build` derived the relation, if it was given a source and a target.

    Examples
    --------
    >>> import camostats as cs
    >>> path = cs.EdgeRelation.from_edges([0, 1], [1, 2], n_nodes=3)
    >>> isinstance(path, cs.Relation)
    True
    >>> path.degrees.tolist()
    [1, 2, 1]
    >>> (path @ [1, 10, 100]).tolist()
    [10.0, 101.0, 10.0]
    """

    kind: ClassVar[str]
    samples_latest: ClassVar[bool] = False  # whether `get_rows` keeps the end of a long span
    members: np.ndarray
    starts: np.ndarray
    stops: np.ndarray
    positions: np.ndarray
    cleaning: CleaningCounts | None = None
    transfers: Transfers | None = None
    _directed: DirectedRelation | DeferredRelation | None = None

    @property
    def directed(self) -> DirectedRelation | None:
        """The ordered pairs and their weights, built on first use; None if neither is known."""
        if (source := self._get_directed_source()) is None:
            return None
        self._directed = directed = resolve_relation(source)
        return directed

    @property
    def has_direction(self) -> bool:
        """Whether `directed` distinguishes an edge's source from its target."""
        return (source := self._get_directed_source()) is not None and source.has_direction

    @property
    def has_weights(self) -> bool:
        """Whether `directed` has weights."""
        return (source := self._get_directed_source()) is not None and source.has_weights

    def _get_directed_source(self) -> DirectedRelation | DeferredRelation | None:
        if self._directed is None and has_account_transfers(self):
            assert self.transfers is not None
            self._directed = defer_directed_relation(self.transfers)
        return self._directed

    @property
    def n_nodes(self) -> int:
        """The number of nodes, N."""
        return len(self.starts)

    @property
    def n_edges(self) -> int:
        """The number of undirected edges, each counted once."""
        return int(self.degrees.sum()) // 2

    @cached_property
    def degrees(self) -> np.ndarray:
        """The number of neighbours of each node: a read-only int64 array of shape (N,)."""
        spans_contain_node = len(self.positions) > 0
        return make_readonly(self.stops - self.starts - spans_contain_node, np.int64)

    @abstractmethod
    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the arrays that define the relation, without copying.

        Returns
        -------
        dict of str to numpy.ndarray
            The keyword arguments of the `from_arrays` method of the same class.
        """

    @abstractmethod
    def label_components(self) -> np.ndarray:
        """Label the connected components. An isolated node is a component of size 1.

        Returns
        -------
        numpy.ndarray of int, shape (N,)
            The component of each node, numbered consecutively from 0.
        """

    @abstractmethod
    def _select_nodes(self, nodes: np.ndarray) -> "Relation":
        """Return the subgraph induced by the sorted `nodes`, in which `nodes[i]` becomes node i."""

    @abstractmethod
    def _multiply(self, values: np.ndarray, out: np.ndarray) -> None:
        """Write `self @ values` into `out`."""

    def __matmul__(self, values: ArrayLike) -> np.ndarray:
        values = np.asarray(values)
        if values.ndim not in (1, 2) or len(values) != self.n_nodes:
            expected = f"({self.n_nodes},) or ({self.n_nodes}, F)"
            raise CamostatsError(f"values has shape {values.shape}, expected {expected}")
        values = make_readonly(values, np.float32 if values.dtype == np.float32 else np.float64)
        out = np.empty_like(values)
        self._multiply(values, out)
        return out

    def induce_subgraph(self, mask: ArrayLike) -> "Relation":
        """Return the subgraph induced by the nodes where `mask` is true.

        Only the edges of the selected nodes are read, and groups are not expanded. The time is
        O(N + sum of the selected degrees) for an `EdgeRelation`, and O(N) for a `GroupRelation`.

        Parameters
        ----------
        mask : array_like of bool, shape (N,)
            Whether each node is selected.

        Returns
        -------
        Relation
            A relation of the same `kind`, whose node i is node `numpy.flatnonzero(mask)[i]`.

        Examples
        --------
        >>> import camostats as cs
        >>> path = cs.EdgeRelation.from_edges([0, 1, 2], [1, 2, 3], n_nodes=4)
        >>> path.induce_subgraph([True, False, True, True]).degrees.tolist()
        [0, 1, 1]
        """
        return select_nodes(self, np.flatnonzero(validate_mask(mask, self.n_nodes, "mask")))

    def get_rows(
        self, nodes: ArrayLike | None = None, *, limit: int | None = None, seed: int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the neighbours of `nodes`, or a sample of them, as CSR arrays.

        Parameters
        ----------
        nodes : array_like of int, optional
            Node indices. Default: all nodes.
        limit : int, optional
            The maximum number of neighbours per node. A node with more gets a systematic sample
            without replacement, which includes each neighbour with equal probability.
        seed : int, default 0
            The random seed. A node's sample does not depend on the other `nodes`.

        Returns
        -------
        indptr : numpy.ndarray of int64, shape (len(nodes) + 1,)
            Row offsets into `indices`.
        indices : numpy.ndarray of int32
            `indices[indptr[i]:indptr[i + 1]]` are neighbours of `nodes[i]`, in `members` order.
        """
        nodes = np.arange(self.n_nodes) if nodes is None else np.array(nodes, dtype=np.int64)
        degrees = self.degrees[nodes]
        indptr = np.zeros(len(nodes) + 1, dtype=np.int64)
        np.cumsum(degrees if limit is None else np.minimum(degrees, limit), out=indptr[1:])
        if indptr[-1] > _MIN_CHECKED_ENTRIES:
            job = f"an array of {indptr[-1]:,} neighbours"
            require_memory(4.0 * indptr[-1], job, "omit this relation, or store it as groups")
        indices = np.empty(indptr[-1], dtype=np.int32)
        spans = self.members, self.starts, self.degrees, self.positions
        if self.samples_latest and limit is not None:
            sizes = make_readonly(np.minimum(self.degrees, limit), np.int64)
            spans = self.members, make_readonly(self.stops - sizes, np.int64), sizes, self.positions

        def sample_block(start: int, stop: int) -> None:
            _sample_rows(spans, nodes[start:stop], seed % 2**63, (indptr[start:], indices))

        map_row_blocks(sample_block, indptr)
        return indptr, indices

    def neighbours(self, node: int) -> np.ndarray:
        """Return the neighbours of one node.

        Parameters
        ----------
        node : int
            A node index. `Graph.locate` converts ids to indices.

        Returns
        -------
        numpy.ndarray of int32
            The indices of the neighbours, in ascending order.
        """
        return np.sort(self.get_rows([node])[1])

    def to_scipy(self, dtype: DTypeLike = np.float64, *, limit: int | None = None) -> sp.csr_array:
        """Return the 0/1 adjacency matrix. A group of k nodes is expanded to k(k − 1) entries.

        Parameters
        ----------
        dtype : data-type, default numpy.float64
            The type of the entries.
        limit : int, optional
            The maximum number of entries per row. Longer rows are sampled as by `get_rows`.

        Returns
        -------
        scipy.sparse.csr_array, shape (N, N)
            A matrix with sorted indices, which is symmetric unless a row was sampled.

        Raises
        ------
        CamostatsError
            If the matrix would exceed the available memory.
        """
        entry_count = float(np.clip(self.degrees, 0, limit).sum())
        required_bytes = entry_count * (8 + np.dtype(dtype).itemsize)
        job = f"a matrix of {entry_count / 2:,.0f} edges"
        require_memory(required_bytes, job, "omit this relation, or save it in a .camo store")
        indptr, indices = self.get_rows(limit=limit)
        if len(indices) < 2**31:
            indptr = indptr.astype(np.int32)  # otherwise scipy upcasts `indices` to int64
        shape = (self.n_nodes, self.n_nodes)
        matrix = sp.csr_array((np.ones(len(indices), dtype), indices, indptr), shape=shape)
        matrix.sort_indices()
        return matrix

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.n_nodes:,} nodes, {self.n_edges:,} edges>"


def has_account_transfers(relation: Relation) -> bool:
    """Return whether `relation.directed` is derived from `relation.transfers`."""
    return relation.transfers is not None and not relation.transfers.are_nodes


def set_directed(relation: Relation, directed: DirectedRelation | DeferredRelation) -> None:
    """Give a new `relation` the direction or the weights of its edges."""
    relation._directed = directed


def select_nodes(relation: Relation, nodes: np.ndarray) -> Relation:
    """Return the subgraph of the sorted `nodes`, with its transfers, direction and weights."""
    subgraph = relation._select_nodes(nodes)
    if relation.transfers is not None:
        subgraph.transfers = select_transfers(relation.transfers, nodes)
    if (source := relation._directed) is not None and not has_account_transfers(relation):
        build = partial(select_directed_nodes, source, nodes)
        set_directed(subgraph, DeferredRelation(build, source.has_direction, source.has_weights))
    return subgraph


def validate_mask(values: ArrayLike, n_nodes: int, name: str) -> np.ndarray:
    """Return the argument `name` as a boolean array of shape (`n_nodes`,), or raise."""
    mask = np.asarray(values)
    if mask.dtype != bool or mask.shape != (n_nodes,):
        raise CamostatsError(
            f"{name} has dtype {mask.dtype} and shape {mask.shape}, expected bool and ({n_nodes},)"
        )
    return mask


@kernel
def _sample_rows(
    spans: tuple[np.ndarray, ...], nodes: np.ndarray, seed: int, rows: CsrRows
) -> None:
    """Fill row r of `get_rows` with a systematic sample of neighbours of `nodes[r]`.

    For a row of length `size`, and a pseudo-random `offset` in [0, degree)::

        row[i] = neighbours[(i * degree + offset) // size]

    nodes: (R,); indptr: at least (R + 1,); `spans` are attributes of `Relation`.
    """
    (members, starts, degrees, positions), (indptr, indices) = spans, rows
    for row, node in enumerate(nodes):
        row_start, size, degree = indptr[row], indptr[row + 1] - indptr[row], degrees[node]
        self_position = positions[node] if len(positions) else len(members)
        offset = 0
        if size < degree:
            # The SplitMix64 finaliser hashes the node and the seed.
            bits = np.uint64(node) + np.uint64(seed + 1) * np.uint64(0x9E3779B97F4A7C15)
            bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            offset = int(bits >> np.uint64(31)) % degree
        for i in range(size):
            position = starts[node] + ((i * degree + offset) // size if size < degree else i)
            indices[row_start + i] = members[position + (position >= self_position)]
