"""Relations between nodes whose rows share a key, optionally within a time window."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from camostats import parallel
from camostats.core.relations.base import Relation
from camostats.core.relations.edges import EdgeRelation
from camostats.core.relations.groups import GroupRelation
from camostats.errors import CamostatsError
from camostats.parallel import kernel

# (row_offsets, starts, stops, members), of shapes (nodes + 1,) and three times (rows,). Node v has
# the neighbours N(v) = ∪ members[starts[r]:stops[r]] − {v}, over its rows r in `row_offsets`.
Spans = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]

_BYTES_PER_ENTRY = 8  # an int32 index, and a copy of it for saving or processing
_MAX_COMPARISONS = 2e11  # a few minutes of CPU time
_MAX_UNSAMPLED_COMPARISONS = 10**8  # above this, the edge count is estimated first
_COMPARISONS_PER_BLOCK = 10**8


def link_shared_keys(
    nodes: np.ndarray,
    keys: np.ndarray,
    n_nodes: int,
    times: np.ndarray | None = None,
    window: float = 0,
    *,
    name: str,
    get_remedy: Callable[[], str],
) -> Relation:
    """Link two nodes if a row of each has the same key, with `times` at most `window` apart.

    `nodes`, `keys` and `times` have one element per row. Returns a `GroupRelation` if each node
    has one key and time, else an `EdgeRelation`; if that is too large, the error message ends
    with `get_remedy()`.
    """
    if not (nodes[1:] > nodes[:-1]).all():
        rows = _deduplicate_rows(nodes, keys, times)
        nodes, keys, times = nodes[rows], keys[rows], None if times is None else times[rows]
        if (nodes[1:] == nodes[:-1]).any():
            row_relation = GroupRelation.from_keys(keys, times, window)
            return _project_onto_nodes(row_relation, nodes, n_nodes, name, get_remedy)
    node_keys = np.full(n_nodes, -1)
    node_keys[nodes] = keys
    if times is None:
        return GroupRelation(*_group_by_key(node_keys))
    node_times = np.zeros(n_nodes, times.dtype)
    node_times[nodes] = times
    return GroupRelation.from_keys(node_keys, node_times, window)


def _deduplicate_rows(nodes: np.ndarray, keys: np.ndarray, times: np.ndarray | None) -> np.ndarray:
    """Return the distinct rows sorted by node, key and time, without the single-node keys."""
    pairs = nodes.astype(np.int64) * (int(keys.max()) + 1) + keys
    order = np.argsort(pairs) if times is None else np.lexsort((times, pairs))
    is_distinct = is_new_pair = np.append(True, np.diff(pairs[order]) != 0)
    if times is not None:
        is_distinct = is_new_pair | np.append(True, np.diff(times[order]) != 0)
    nodes_per_key = np.bincount(keys[order[is_new_pair]])
    return order[is_distinct & (nodes_per_key[keys[order]] > 1)]


def _project_onto_nodes(
    row_relation: GroupRelation,
    nodes: np.ndarray,
    n_nodes: int,
    name: str,
    get_remedy: Callable[[], str],
) -> EdgeRelation:
    """Return the relation between `nodes` that `row_relation` between their rows induces."""
    row_offsets = np.searchsorted(nodes, np.arange(n_nodes + 1))
    # Rows are sorted by node, key and time, so a node's spans ascend. Clip their overlaps.
    starts, stops = row_relation.starts.copy(), row_relation.stops
    previous_rows = np.flatnonzero(nodes[1:] == nodes[:-1])
    starts[previous_rows + 1] = np.maximum(starts[previous_rows + 1], stops[previous_rows])
    spans = row_offsets, starts, stops, nodes[row_relation.members].astype(np.int32)
    work_offsets = np.append(0, np.cumsum(stops - starts))[row_offsets]
    total_work = work_offsets[-1]

    def check_memory(entry_count: float) -> None:
        if entry_count > 10**6:
            size = f"several keys and about {entry_count / 2:,.0f} edges"
            job = f"relation {name}, whose nodes have {size},"
            parallel.require_memory(_BYTES_PER_ENTRY * entry_count, job, get_remedy())

    if total_work > _MAX_UNSAMPLED_COMPARISONS:
        # Estimate the entries per comparison from nodes sampled in proportion to their work.
        positions = np.linspace(0, total_work, 64, endpoint=False)
        sample = np.searchsorted(work_offsets, positions, "right") - 1
        sample, weights = np.unique(sample, return_counts=True)
        entry_rates = _count_neighbours(spans, sample) / np.diff(work_offsets)[sample]
        check_memory(total_work * np.average(entry_rates, weights=weights))
    if total_work > _MAX_COMPARISONS:
        raise CamostatsError(f"relation {name} needs {total_work:,} comparisons; {get_remedy()}")
    degrees = parallel.map_row_blocks(
        lambda start, stop: _count_neighbours(spans, np.arange(start, stop)), work_offsets
    )
    indptr = np.append(0, np.cumsum(np.concatenate(degrees)))
    check_memory(indptr[-1])
    indices = np.empty(indptr[-1], np.int32)

    def fill_block(offset: int, start: int, stop: int) -> None:
        _fill_neighbours(spans, offset + start, offset + stop, indptr, indices)

    block_count = total_work // _COMPARISONS_PER_BLOCK + 1
    with parallel.track_progress(f"Linking {name}", n_nodes) as advance:
        for start, stop in parallel.partition_rows(work_offsets, block_count):
            parallel.map_row_blocks(partial(fill_block, start), work_offsets[start : stop + 1])
            advance(stop - start)
    return EdgeRelation(indptr, indices)


@kernel
def _count_neighbours(spans: Spans, query_nodes: np.ndarray) -> np.ndarray:
    """Return |N(v)| for each v in `query_nodes` (k,). See `Spans` for N."""
    row_offsets, starts, stops, members = spans
    last_visitor = np.full(len(row_offsets) - 1, -1, np.int32)
    degrees = np.zeros(len(query_nodes), np.int64)
    for index, node in enumerate(query_nodes):
        last_visitor[node], degree = node, 0
        for row in range(row_offsets[node], row_offsets[node + 1]):
            for neighbour in members[starts[row] : stops[row]]:
                degree += last_visitor[np.uint32(neighbour)] != node
                last_visitor[np.uint32(neighbour)] = node
        degrees[index] = degree
    return degrees


@kernel
def _fill_neighbours(
    spans: Spans, start: int, stop: int, indptr: np.ndarray, indices: np.ndarray
) -> None:
    """Set indices[indptr[v]:indptr[v + 1]] = sorted(N(v)) for start <= v < stop, via a bitset."""
    row_offsets, starts, stops, members = spans
    bitset, one = np.zeros(len(indptr) // 64 + 1, np.uint64), np.uint64(1)
    nonzero_words = np.empty(len(bitset) + 1, np.uint32)
    for node in range(start, stop):
        if row_offsets[node + 1] - row_offsets[node] == 1:
            span = members[starts[row_offsets[node]] : stops[row_offsets[node]]]
            if _copy_if_ascending(span, node, indices[indptr[node] : indptr[node + 1]]):
                continue
        word_count = 0
        for row in range(row_offsets[node], row_offsets[node + 1]):
            for neighbour in members[starts[row] : stops[row]]:
                word = np.uint32(neighbour) >> np.uint32(6)
                nonzero_words[np.uint32(word_count)] = word
                word_count += bitset[word] == 0
                bitset[word] |= one << np.uint64(neighbour & 63)
        bitset[node >> 6] &= ~(one << np.uint64(node & 63))
        if word_count * 32 < len(bitset):
            nonzero_words[:word_count].sort()
        else:  # scanning a dense bitset is faster than sorting
            word_count = 0
            for index in range(len(bitset)):
                nonzero_words[np.uint32(word_count)] = index
                word_count += bitset[index] != 0
        cursor = np.uint64(indptr[node])
        for word in nonzero_words[:word_count]:
            bits, bitset[word] = bitset[word], 0
            while bits:
                indices[cursor] = 64 * word + np.uint32(trailing_zeros(bits))  # type: ignore[call-arg]
                bits &= bits - one
                cursor += one


@kernel
def _copy_if_ascending(span: np.ndarray, node: int, out: np.ndarray) -> bool:
    """If `span` (k,) strictly ascends, copy it without `node` to `out` (k − 1,) and return True."""
    inversion_count = 0
    for index in range(len(span) - 1):
        inversion_count += span[index] >= span[index + 1]
    if inversion_count:
        return False
    node_position = np.searchsorted(span, node)
    for index in range(len(out)):
        out[index] = span[index + 1] if index >= node_position else span[index]
    return True


@kernel
def _group_by_key(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Counting sort of the dense `keys` (nodes,) into the three arrays of a `GroupRelation`.

    members[starts[v]:stops[v]] = {u : keys[u] = keys[v]}, or {v} if keys[v] = −1.
    """
    offsets = np.zeros(keys.max() + 3, np.int64)
    for key in keys:
        offsets[key + 2] += 1
    offsets = np.cumsum(offsets)
    cursors, members = offsets.copy(), np.empty(len(keys), np.int32)
    starts, stops = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64)
    for node, key in enumerate(keys):
        index = cursors[key + 1]
        members[index], cursors[key + 1] = node, index + 1
        starts[node] = index if key < 0 else offsets[key + 1]
        stops[node] = index + 1 if key < 0 else offsets[key + 2]
    return members, starts, stops
