"""Per node, the common neighbours in two relations. For adjacency matrices A and B::

    out = (A * B) @ weights

where `*` is the elementwise product, and `weights`, of shape (N,), defaults to ones. Each of the
three combinations of `EdgeRelation` and `GroupRelation` has a kernel.
"""

import numpy as np

from camostats.core.relations.base import Relation, make_readonly
from camostats.core.relations.edges import EdgeRelation
from camostats.core.relations.past import PastRelation
from camostats.core.relations.simd import LANE_COUNT, count_bits, match_lanes
from camostats.parallel import CsrRows, kernel, stream_rows

Weights = np.ndarray | None  # one per node; None is equivalent to ones
Spans = tuple[np.ndarray, np.ndarray, np.ndarray]  # `(positions, starts, stops)` of a relation


def count_common_neighbours(
    first: Relation, second: Relation, weights: Weights = None
) -> np.ndarray:
    """Return per node the number of neighbours in both relations, or the sum of their `weights`.

    The time is linear in the stored edges, or O(N log N) if both relations are groups.
    """
    weights = None if weights is None else make_readonly(weights, np.float64)
    first, second = (  # the rows of a `PastRelation` ascend, which is all that the kernels require
        EdgeRelation(*relation.get_rows()) if isinstance(relation, PastRelation) else relation
        for relation in (first, second)
    )
    if isinstance(second, EdgeRelation):
        first, second = second, first
    if isinstance(first, EdgeRelation):
        rows = first.indptr, first.indices
        if isinstance(second, EdgeRelation):
            return intersect_rows(rows, (second.indptr, second.indices), weights)
        spans = second.positions, second.starts, second.stops
        return intersect_rows_with_spans(rows, *spans, weights)
    counts = _intersect_groups(first, second, np.ones(first.n_nodes))
    # Differences of prefix sums leave a rounding error where the exact result is zero.
    return counts if weights is None else _intersect_groups(first, second, weights) * (counts > 0)


def intersect_rows(first: CsrRows, second: CsrRows, weights: Weights) -> np.ndarray:
    """Compute `count_common_neighbours` for the same block of rows of two edge relations."""
    a, b = sorted((first, second), key=lambda rows: rows[0][-1] - rows[0][0])
    out = np.empty(len(a[0]) - 1)
    stream_rows(lambda start, stop: _merge_rows(a, b, weights, start, out[start:stop]), a, b)
    return out


def intersect_rows_with_spans(
    rows: CsrRows, positions: np.ndarray, starts: np.ndarray, stops: np.ndarray, weights: Weights
) -> np.ndarray:
    """Compute `count_common_neighbours` for a block of CSR rows and the same nodes' group spans."""
    spans, out = (positions, starts, stops), np.zeros(len(starts))
    stream_rows(lambda start, stop: _sum_within_spans(rows, spans, weights, start, stop, out), rows)
    return out


def _intersect_groups(first: Relation, second: Relation, weights: np.ndarray) -> np.ndarray:
    """Answer a 2-D range query per node: its two spans bound a rectangle of position pairs."""
    spans = second.positions, second.starts, second.stops
    before_start = _sum_prefixes_within_spans(first.members, first.starts, spans, weights)
    before_stop = _sum_prefixes_within_spans(first.members, first.stops, spans, weights)
    return before_stop - before_start - weights  # each rectangle contains the node itself


@kernel
def _merge_rows(a: CsrRows, b: CsrRows, weights: Weights, first_row: int, out: np.ndarray) -> None:
    """Intersect the sorted rows of two CSR matrices A and B, from `first_row` on::

        out[r] = sum(weights[v] for v in set(A[first_row + r]) & set(B[first_row + r]))

    This is a two-pointer merge over vectors of `LANE_COUNT` entries: compare all pairs of the two
    current vectors, then advance the one whose maximum is lower, or both if they are equal.
    Unsigned subscripts avoid numba's check for negative indices.

    a, b: at least `first_row` + R rows, with int32 indices; weights: (N,); out: (R,).
    """
    a_indptr, a_indices = a[0][first_row:], a[1]
    b_indptr, b_indices = b[0][first_row:], b[1]
    for row in range(len(out)):
        a_start, a_stop = a_indptr[row], a_indptr[row + 1]
        b_start, b_stop = b_indptr[row], b_indptr[row + 1]
        match_count, weight_sum = 0, 0.0
        is_b_much_longer = b_stop - b_start > 3 * (a_stop - a_start) + 32
        while (a_start < a_stop) & (b_start < b_stop):
            a_max = a_indices[np.uint64(min(a_start + LANE_COUNT, a_stop) - 1)]
            match_mask = 0  # bit k is set if a_indices[a_start + k] is in the row of B
            # In a much longer row this branch is predictable, so the iterations are pipelined.
            while is_b_much_longer and b_start + LANE_COUNT < b_stop:
                b_next = b_start + LANE_COUNT
                if b_indices[np.uint64(b_next - 1)] >= a_max:
                    break
                match_mask |= match_lanes(a_indices, a_start, a_stop, b_indices, b_start, b_next)
                b_start = b_next
            match_mask |= match_lanes(a_indices, a_start, a_stop, b_indices, b_start, b_stop)
            match_count += count_bits(match_mask)
            if weights is not None:
                while match_mask:
                    lowest_lane = count_bits(~match_mask & (match_mask - 1))
                    weight_sum += weights[a_indices[a_start + lowest_lane]]
                    match_mask &= match_mask - 1
            b_max = b_indices[np.uint64(min(b_start + LANE_COUNT, b_stop) - 1)]
            a_start += LANE_COUNT * (a_max <= b_max)
            b_start += LANE_COUNT * (b_max <= a_max)
        out[row] = match_count if weights is None else weight_sum


@kernel
def _sum_within_spans(
    rows: CsrRows, spans: Spans, weights: Weights, start: int, stop: int, out: np.ndarray
) -> None:
    """Intersect the rows `start` to `stop` of a CSR matrix A with spans::

        out[r] += sum(weights[v] for v in A[r] if starts[r] <= positions[v] < stops[r])

    indptr: (R + 1,); positions, weights: (N,); starts, stops, out: (R,).
    """
    (indptr, indices), (positions, starts, stops) = rows, spans
    for row in range(start, stop):
        span_start, span_stop = starts[row], stops[row]
        for neighbour in indices[indptr[row] : indptr[row + 1]]:
            if span_start <= positions[neighbour] < span_stop:
                out[row] += 1.0 if weights is None else weights[neighbour]


@kernel
def _sum_prefixes_within_spans(
    members: np.ndarray, prefix_lengths: np.ndarray, spans: Spans, weights: np.ndarray
) -> np.ndarray:
    """Intersect prefixes of `members` with spans, by a sweep line over a Fenwick tree::

        out[v] = sum(weights[u] for u in members[:prefix_lengths[v]]
                     if starts[v] <= positions[u] < stops[v])

    All arrays have shape (N,), and `prefix_lengths[members]` is non-decreasing.
    """
    positions, starts, stops = spans
    tree, out = np.zeros(len(members) + 1), np.zeros(len(members))
    inserted_count = 0
    for node in members:
        while inserted_count < prefix_lengths[node]:
            member = members[inserted_count]
            tree_index = positions[member] + 1
            while tree_index < len(tree):
                tree[tree_index] += weights[member]
                tree_index += tree_index & -tree_index
            inserted_count += 1
        # Subtract two prefix queries, omitting the tree nodes that they have in common.
        low, high = starts[node], stops[node]
        while low != high:
            if high > low:
                out[node] += tree[high]
                high &= high - 1
            else:
                out[node] -= tree[low]
                low &= low - 1
    return out
