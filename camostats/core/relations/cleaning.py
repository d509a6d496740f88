"""Convert matrix entries to a simple undirected graph in CSR form, and validate that form."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from camostats.core.relations.arrays import MAX_NODES
from camostats.errors import CamostatsError
from camostats.parallel import CsrRows, kernel, stream_rows


@dataclass(frozen=True)
class CleaningCounts:
    """The number of input entries, and how many of them were dropped or changed."""

    stored: int  # all input entries
    zeros: int = 0  # explicit zeros, dropped
    weights: int = 0  # values other than 0 and 1, replaced by 1
    self_loops: int = 0  # non-zero diagonal entries, dropped
    repeats: int = 0  # duplicate entries, dropped
    one_way: int = 0  # entries whose transpose was added

    def to_dict(self) -> dict[str, int]:
        """Return the counts under the keys that graph stores and `Graph.summary` use."""
        return {
            "stored": self.stored,
            "zeros": self.zeros,
            "weights": self.weights,
            "self_loops": self.self_loops,
            "repeats": self.repeats,
            "one_way": self.one_way,
        }

    @classmethod
    def from_dict(cls, counts: Mapping[str, Any]) -> Self:
        """Invert `to_dict`. Only the key "stored" is required; the other counts default to 0."""
        return cls(
            stored=int(counts["stored"]),
            zeros=int(counts.get("zeros", 0)),
            weights=int(counts.get("weights", 0)),
            self_loops=int(counts.get("self_loops", 0)),
            repeats=int(counts.get("repeats", 0)),
            one_way=int(counts.get("one_way", 0)),
        )

    def describe_changes(self) -> list[str]:
        """Return a phrase for each kind of change whose count is not zero."""
        counts = {
            "stored zeros dropped": self.zeros,
            "weights read as plain edges": self.weights,
            "self-loops dropped": self.self_loops,
            "repeats dropped": self.repeats,
            "one-way edges made two-way": self.one_way,
        }
        return [f"{count:,} {change}" for change, count in counts.items() if count]


def validate_endpoints(
    sources: ArrayLike, targets: ArrayLike, n_nodes: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return `sources` and `targets` as arrays of node indices with equal lengths, or raise."""
    sources, targets = np.asarray(sources), np.asarray(targets)
    if sources.ndim != 1 or sources.shape != targets.shape:
        raise CamostatsError(
            f"sources has shape {sources.shape} and targets {targets.shape}, expected (E,) each"
        )
    if len(sources) and not {sources.dtype.kind, targets.dtype.kind} <= set("iu"):
        raise CamostatsError(
            f"sources and targets must be integers, got {sources.dtype} and {targets.dtype}"
        )
    if n_nodes > MAX_NODES:
        raise CamostatsError(f"n_nodes must be <= {MAX_NODES:,}, got {n_nodes:,}")
    for nodes in (sources, targets) if len(sources) else ():
        for node in (nodes.min(), nodes.max()):
            if not 0 <= node < n_nodes:
                raise CamostatsError(f"an edge has node index {node}, expected 0 to {n_nodes - 1}")
    return sources, targets


def clean_entries(
    sources: np.ndarray, targets: np.ndarray, n_nodes: int, values: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, CleaningCounts]:
    """Return `(indptr, indices, counts)` for the COO matrix M, with sorted rows::

        A[u, v] = u != v and (M[u, v] != 0 or M[v, u] != 0)

    Duplicate entries of M are tested separately, not summed. sources, targets, values: (E,).
    """
    entry_count = nonzero_count = len(sources)
    is_edge, weight_count = sources != targets, 0
    if values is not None:
        if not np.isfinite(values).all():
            raise CamostatsError("an edge's value is NaN or infinite; use 1 for an edge, else 0")
        if values.min(initial=0) < 0:
            raise CamostatsError(
                "an edge's value is negative; pass the matrix to Graph, or the edges to "
                "from_pandas, which put negative weights in a separate relation"
            )
        is_edge &= values != 0
        nonzero_count = int(np.count_nonzero(values))
        weight_count = nonzero_count - int(np.count_nonzero(values == 1))
    # A fixed dtype and layout prevent numba from compiling further specialisations.
    sources, targets = (np.require(nodes, np.int32, ["C", "W"]) for nodes in (sources, targets))
    keys = _encode_edges(sources, targets, is_edge)
    keys.sort()
    indptr = np.zeros(n_nodes + 1, dtype=np.int64)
    directed_edge_count = _count_degrees(keys, indptr[1:])
    np.cumsum(indptr, out=indptr)
    indices = np.empty(indptr[-1], dtype=np.int32)
    _fill_rows(keys, indptr[:-1].copy(), indices)
    counts = CleaningCounts(
        stored=entry_count,
        zeros=entry_count - nonzero_count,
        weights=weight_count,
        self_loops=nonzero_count - len(keys),
        repeats=len(keys) - directed_edge_count,
        one_way=len(indices) - directed_edge_count,
    )
    return indptr, indices, counts


def is_simple(indptr: np.ndarray, indices: np.ndarray) -> bool:
    """Return whether CSR rows with valid offsets are in range, sorted, loop-free and symmetric."""
    is_valid, checksum = scan_rows((indptr, indices), 0, len(indptr) - 1)
    return is_valid and checksum == 0


def scan_rows(rows: CsrRows, first_node: int, n_nodes: int) -> tuple[bool, int]:
    """Return whether `rows` are in range, sorted and loop-free, and their symmetry checksum.

    Row r belongs to node `first_node + r`. The checksum of a whole symmetric matrix is 0.
    """
    indptr, indices = rows

    def scan_block(start: int, stop: int) -> tuple[bool, int]:
        return _scan_block(indptr[start : stop + 1], indices, first_node + start, n_nodes)

    results = stream_rows(scan_block, rows)
    return all(is_valid for is_valid, _ in results), sum(value for _, value in results) % 2**64


def check_offsets(indptr: np.ndarray, n_entries: int) -> None:
    """Raise unless `indptr` is non-decreasing from 0 to `n_entries`, as the kernels assume."""
    if not len(indptr) or indptr[0] or indptr[-1] != n_entries or (indptr[1:] < indptr[:-1]).any():
        raise CamostatsError(
            f"a relation's indptr is corrupt: expected non-decreasing offsets from 0 to "
            f"{n_entries:,}; export the graph again"
        )


@kernel
def _encode_edges(sources: np.ndarray, targets: np.ndarray, is_edge: np.ndarray) -> np.ndarray:
    """Return an int64 key per entry where `is_edge`. All arguments have shape (E,).

    `key >> 1` identifies the undirected edge, so sorting makes its entries adjacent::

        key = min(source, target) << 32 | max(source, target) << 1 | (source > target)
    """
    keys, key_count = np.empty(len(sources), np.int64), 0
    for entry in range(len(sources)):
        source, target = np.int64(sources[entry]), np.int64(targets[entry])
        keys[key_count] = min(source, target) << 32 | max(source, target) << 1 | (source > target)
        key_count += is_edge[entry]  # branch-free: the next entry overwrites a rejected key
    return keys[:key_count]


@kernel
def _decode_edge(key: int) -> tuple[int, int]:
    """Return the lower and the higher node of a key from `_encode_edges`."""
    return key >> 32, (key & 0xFFFFFFFF) >> 1


@kernel
def _count_degrees(sorted_keys: np.ndarray, degrees: np.ndarray) -> int:
    """Add each undirected edge to `degrees`, shape (N,), and return the number of distinct keys."""
    distinct_count, previous_key = 0, -1
    for key in sorted_keys:
        low_node, high_node = _decode_edge(key)
        is_new_edge = key >> 1 != previous_key >> 1
        degrees[low_node] += is_new_edge
        degrees[high_node] += is_new_edge
        distinct_count += key != previous_key
        previous_key = key
    return distinct_count


@kernel
def _fill_rows(sorted_keys: np.ndarray, write_offsets: np.ndarray, indices: np.ndarray) -> None:
    """Append each undirected edge to both of its rows, which leaves every row sorted.

    `write_offsets`, shape (N,), is initially the offset of each row in `indices`.
    """
    previous_edge = -1
    for key in sorted_keys:
        if key >> 1 != previous_edge:
            low_node, high_node = _decode_edge(key)
            indices[write_offsets[low_node]] = high_node
            indices[write_offsets[high_node]] = low_node
            write_offsets[low_node] += 1
            write_offsets[high_node] += 1
            previous_edge = key >> 1


@kernel
def _scan_block(
    indptr: np.ndarray, indices: np.ndarray, first_node: int, n_nodes: int
) -> tuple[bool, int]:
    """Compute `scan_rows` for one block. With two hashes x and y of each node::

        checksum = xᵀ A y − yᵀ A x = xᵀ (A − Aᵀ) y    (mod 2⁶⁴)

    This is a probabilistic test of symmetry that needs no transpose. indptr: (R + 1,).
    """
    error_count, checksum = 0, np.uint64(0)
    for row in range(len(indptr) - 1):
        node, neighbours = first_node + row, indices[indptr[row] : indptr[row + 1]]
        if not len(neighbours):
            continue
        error_count += (neighbours[0] < 0) + (neighbours[-1] >= n_nodes) + (neighbours[0] == node)
        x_sum, y_sum = _hash_node(neighbours[0])
        for i in range(len(neighbours) - 1):
            error_count += (neighbours[i + 1] <= neighbours[i]) | (neighbours[i + 1] == node)
            x, y = _hash_node(neighbours[i + 1])
            x_sum += x
            y_sum += y
        x, y = _hash_node(node)
        checksum += x * y_sum - y * x_sum
    return not error_count, int(checksum)


@kernel
def _hash_node(node: int) -> tuple[np.uint64, np.uint64]:
    """Return two 32-bit hashes. Truncating each step lets LLVM use 32-bit vector lanes."""
    bits = np.uint32(np.uint32(node + 1) * 0x9E3779B1)
    bits = np.uint32((bits ^ (bits >> 15)) * 0x85EBCA6B)
    x = np.uint32(bits ^ (bits >> 13))
    bits = np.uint32(x * 0xC2B2AE35)
    return np.uint64(x), np.uint64(np.uint32(bits ^ (bits >> 16)))
