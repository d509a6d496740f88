"""Recover the keys of a relation that was saved as edges. A key's holders form a clique."""

import numpy as np

from camostats.parallel import kernel

_SAMPLE_SIZE = 1000
_MIN_EDGE_FRACTION, _MIN_NODE_FRACTION = 0.5, 0.25
_MAX_TESTED_NEIGHBOURS = 64
_MIN_RETAINED_FRACTION = 0.7


def is_union_of_cliques(indptr: np.ndarray, indices: np.ndarray) -> bool:
    """Return whether a sorted CSR graph looks like shared keys, from its edges and from its nodes.

    A few planted cliques can have most of the edges, but not many of the nodes.
    """
    if not len(indices):
        return True
    rng, nodes = np.random.default_rng(0), np.flatnonzero(np.diff(indptr))
    nodes = rng.choice(nodes, _SAMPLE_SIZE)
    by_edge = rng.integers(len(indices), size=_SAMPLE_SIZE)
    by_node = rng.integers(indptr[nodes], indptr[nodes + 1])
    return (
        _count_clique_edges(indptr, indices, by_edge) >= _MIN_EDGE_FRACTION * _SAMPLE_SIZE
        and _count_clique_edges(indptr, indices, by_node) >= _MIN_NODE_FRACTION * _SAMPLE_SIZE
    )


@kernel
def _count_clique_edges(indptr: np.ndarray, indices: np.ndarray, entries: np.ndarray) -> int:
    """Count the `entries` that are isolated edges, or whose common neighbours are near a clique."""
    buffer, count = np.empty(len(indptr), np.int32), 0
    for entry in entries:
        u, v = np.searchsorted(indptr, entry, "right") - 1, indices[entry]
        size = min(_list_common_neighbours(indptr, indices, u, v, buffer), _MAX_TESTED_NEIGHBOURS)  # type: ignore[arg-type]
        if size:
            count += (
                _reduce_to_clique(indptr, indices, buffer, size) >= _MIN_RETAINED_FRACTION * size
            )
        else:
            count += indptr[u + 1] - indptr[u] == indptr[v + 1] - indptr[v] == 1
    return count


@kernel
def cover_with_cliques(indptr: np.ndarray, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cover the edges of a sorted CSR graph greedily with maximal cliques.

    Nodes of low degree go first, because they hold the fewest keys. Returns a clique index and a
    node for each membership.
    """
    degrees = indptr[1:] - indptr[:-1]
    is_covered = np.zeros(len(indices), np.bool_)
    buffer, last_cliques = np.empty(len(indptr), np.int32), np.full(len(degrees), -1)
    cliques, nodes, clique = [0][:0], [0][:0], 0
    for u in np.argsort(degrees, kind="mergesort"):
        for entry in range(indptr[u], indptr[u + 1]):
            if is_covered[entry]:
                continue
            v = indices[entry]
            size = _list_common_neighbours(indptr, indices, u, v, buffer)
            size = _reduce_to_clique(indptr, indices, buffer, size)
            buffer[size], buffer[size + 1] = u, v
            for node in buffer[: size + 2]:
                last_cliques[node] = clique
                cliques.append(clique)
                nodes.append(np.int64(node))  # type: ignore[arg-type]
            for node in buffer[: size + 2]:
                for position in range(indptr[node], indptr[node + 1]):
                    is_covered[position] |= last_cliques[indices[position]] == clique
            clique += 1
    return np.array(cliques), np.array(nodes)


@kernel
def _list_common_neighbours(
    indptr: np.ndarray, indices: np.ndarray, u: int, v: int, out: np.ndarray
) -> int:
    """Write the common neighbours of `u` and `v` to `out`, and return their number."""
    degree = indptr[u + 1] - indptr[u]
    out[:degree] = indices[indptr[u] : indptr[u + 1]]
    return _retain_neighbours(indices[indptr[v] : indptr[v + 1]], out, 0, degree)


@kernel
def _reduce_to_clique(indptr: np.ndarray, indices: np.ndarray, nodes: np.ndarray, size: int) -> int:
    """Reduce the ascending `nodes[:size]` in place to a maximal clique, and return its size."""
    index = 0
    while index < size - 1:
        row = indices[indptr[nodes[index]] : indptr[nodes[index] + 1]]
        size = _retain_neighbours(row, nodes, index + 1, size)
        index += 1
    return size


@kernel
def _retain_neighbours(row: np.ndarray, nodes: np.ndarray, start: int, stop: int) -> int:
    """Intersect the ascending `nodes[start:stop]` in place with `row`, and return the new stop."""
    position, new_stop = 0, start
    for index in range(start, stop):
        while position < len(row) and row[position] < nodes[index]:
            position += 1
        if position < len(row) and row[position] == nodes[index]:
            nodes[new_stop] = nodes[index]
            new_stop += 1
    return new_stop
