"""How tightly each node is embedded in a relation: its clustering coefficient and core number."""

from functools import partial

import numpy as np
import scipy.sparse as sp

from camostats.core import GroupRelation, Relation, has_only_cliques, prefetch_item
from camostats.parallel import CsrRows, kernel, map_row_blocks

_MIN_SAMPLE_SIZE = 8  # neighbours per node
_LOOKUP_BUDGET = 5 * 10**7  # a smaller relation gets a larger sample, and usually an exact result
_PREFETCH_DISTANCE = 8  # entries


def compute_clustering(relation: Relation) -> np.ndarray:
    """Return the fraction of each node's pairs of neighbours that are linked; NaN without a pair.

    Groups are counted exactly. With edges, the result is exact up to a degree that depends on the
    size of the relation, and above it an unbiased estimate from a sample of the neighbours.
    """
    degrees = relation.degrees
    if isinstance(relation, GroupRelation):
        common_counts = 2 * _count_span_triangles(relation) / np.maximum(degrees, 1)
    else:
        sample_size = max(_MIN_SAMPLE_SIZE, _LOOKUP_BUDGET // max(len(relation.members), 1))
        indptr, indices = relation.get_rows(limit=sample_size)
        shape = (relation.n_nodes, relation.n_nodes)
        sample = sp.csr_array((np.zeros(len(indices), np.int32), indices, indptr), shape)
        # Each pair is counted at its end of higher degree, so that no hub's row is ever scanned.
        for _ in range(2):
            sample = sample.T.tocsr()
            rows = sample.indptr.astype(np.int64), sample.indices.astype(np.int32)
            spans = relation.members, relation.starts, relation.stops
            map_row_blocks(partial(_count_common_neighbours, spans, rows, sample.data), rows[0])
        common_counts = sample.sum(axis=1) / np.maximum(np.diff(indptr), 1)
    return common_counts / np.where(degrees > 1, degrees - 1, np.nan)


def compute_core_numbers(relation: Relation) -> np.ndarray:
    """Return per node the largest k of a subgraph that contains it and has minimum degree k."""
    if not isinstance(relation, GroupRelation):
        return _peel_rows(relation.members, relation.starts, relation.stops)
    if has_only_cliques(relation):
        return relation.degrees
    starts, stops = relation.starts[relation.members], relation.stops[relation.members]
    return _peel_spans(starts, stops)[relation.positions]


def _count_span_triangles(relation: GroupRelation) -> np.ndarray:
    """Count each node's triangles from the bounds of the spans, which ascend with the position.

    In the span of v, a position a is linked to the later ones below `min(stops[a], stops[v])`.
    """
    positions, starts, stops = relation.positions, relation.starts, relation.stops
    later_counts = stops[relation.members] - np.arange(1, relation.n_nodes + 1)
    prefix_sums, after_counts = np.append(0, np.cumsum(later_counts)), stops - positions - 1
    before_pairs = prefix_sums[positions] - prefix_sums[starts] - (positions - starts)
    return before_pairs + after_counts * (after_counts - 1) // 2


@kernel
def _count_common_neighbours(
    spans: tuple[np.ndarray, ...], pairs: CsrRows, out: np.ndarray, start: int, stop: int
) -> None:
    """Write |N(v) ∩ N(u)| for each entry (v, u) of `pairs` in which u ranks below v.

    Nodes rank by degree, then by index. `spans` are a relation's `members`, `starts` and `stops`.
    """
    (members, starts, stops), (indptr, indices) = spans, pairs
    is_neighbour = np.zeros(len(starts), np.uint8)
    for node in range(start, stop):
        neighbours = members[starts[node] : stops[node]]
        for neighbour in neighbours:
            is_neighbour[np.uint32(neighbour)] = 1
        for entry in range(indptr[node], indptr[node + 1]):
            prefetch_item(starts, indices[min(entry + 2 * _PREFETCH_DISTANCE, len(indices) - 1)])
            prefetch_item(
                members, starts[indices[min(entry + _PREFETCH_DISTANCE, len(indices) - 1)]]
            )
            other, count = indices[entry], 0
            if stops[other] - starts[other] < len(neighbours) + (other < node):
                for neighbour in members[starts[other] : stops[other]]:
                    count += is_neighbour[np.uint32(neighbour)]
                out[entry] = count
        for neighbour in neighbours:
            is_neighbour[np.uint32(neighbour)] = 0


@kernel
def _peel_rows(members: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Return the core numbers, by removing all nodes of degree at most k for k = 0, 1, …"""
    degrees = (stops - starts).astype(np.int32)
    remaining, stack = np.arange(len(degrees), dtype=np.int32), np.empty(len(degrees), np.int32)
    while len(remaining):
        level, size = degrees[remaining].min(), 0
        for node in remaining:
            stack[size] = node
            size += degrees[node] == level
        while size:
            size -= 1
            node = stack[size]
            neighbours = members[starts[node] : stops[node]]
            for neighbour in neighbours:
                prefetch_item(degrees, neighbour)
            for neighbour in neighbours:
                if degrees[np.uint32(neighbour)] > level:
                    degrees[neighbour] -= 1
                    stack[size] = neighbour
                    size += degrees[neighbour] == level
        remaining = remaining[degrees[remaining] > level]
    return degrees


@kernel
def _peel_spans(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Return the core number of each position, whose neighbours are `starts` to `stops`.

    Removing the position of lowest degree decrements a range of degrees. In the segment tree,
    `minima[i]` is the lowest degree below entry i, including the decrements `offsets[i]`.
    """
    leaf_count, removed = 1 << int(np.ceil(np.log2(len(starts) + 1))), 1 << 40
    minima, offsets = np.full(2 * leaf_count, removed), np.zeros(2 * leaf_count, np.int64)
    minima[leaf_count : leaf_count + len(starts)] = stops - starts - 1
    for entry in range(leaf_count - 1, 0, -1):
        minima[entry] = min(minima[2 * entry], minima[2 * entry + 1])
    core_numbers, level = np.empty(len(starts), np.int64), 0
    for _ in range(len(starts)):
        level, leaf = max(level, minima[1]), 1
        while leaf < leaf_count:
            leaf = 2 * leaf + (minima[2 * leaf + 1] < minima[2 * leaf])
        position = leaf - leaf_count
        core_numbers[position], minima[leaf] = level, removed
        first, last = leaf_count + starts[position], leaf_count + stops[position] - 1
        low, high = first, last + 1
        while low < high:
            for entry, is_covered in ((low, low & 1), (high - 1, high & 1)):
                minima[entry] -= is_covered
                offsets[entry] -= is_covered
            low, high = (low + 1) >> 1, high >> 1
        while leaf > 1:
            leaf, first, last = leaf >> 1, first >> 1, last >> 1
            for entry in (leaf, first, last):
                minima[entry] = min(minima[2 * entry], minima[2 * entry + 1]) + offsets[entry]
    return core_numbers
