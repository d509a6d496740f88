"""The product of a block of R rows of a `DirectedRelation` with a vector, in fixed point::

    out[r] = sum(round(weights[e] * values[indices[e]]) for e in range(indptr[r], indptr[r + 1]))

indptr: (R + 1,); values: (N,); out: (R,). The caller scales `values` so that every term and row
sum fits in int64. Integer sums are exact in any order, so the result does not depend on the number
of threads or workers, and nodes with equal terms get equal sums.
"""

import numpy as np

from camostats.core.relations.arrays import make_readonly
from camostats.core.relations.simd import prefetch_item
from camostats.parallel import kernel, release_pages, stream_rows

DirectedRows = tuple[np.ndarray, np.ndarray, np.ndarray | None]  # indptr, indices, weights

_BATCH_SIZE = 2**11  # entries whose prefix sums fit in the L1 cache
_PREFETCH_DISTANCE = 64
_MIN_PREFETCH_BYTES = 2**22


def multiply_directed_rows(rows: DirectedRows, values: np.ndarray, out: np.ndarray) -> None:
    """Write the product into `out`. Without weights, each weight is 1."""
    indptr, indices, weights = rows
    values = make_readonly(values, np.float64)  # numba specialises on the writeable flag

    def multiply_block(start: int, stop: int) -> None:
        _multiply_fixed_point(indptr[start : stop + 1], indices, weights, values, out[start:stop])
        if weights is not None and stop - start < len(out):
            release_pages(weights[indptr[start] : indptr[stop]])

    stream_rows(multiply_block, (indptr, indices))


@kernel
def _multiply_fixed_point(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray | None,
    values: np.ndarray,
    out: np.ndarray,
) -> None:
    """Take each row as a difference of prefix sums, which avoids a branch misprediction per row."""
    prefix_sums = np.zeros(_BATCH_SIZE + 1, np.int64)
    row, total, previous_sum = 0, np.int64(0), np.int64(0)
    out[:] = 0
    for batch_start in range(indptr[0], indptr[-1], _BATCH_SIZE):
        batch = indices[batch_start : min(batch_start + _BATCH_SIZE, indptr[-1])]
        lookahead = indices[batch_start + _PREFETCH_DISTANCE :]
        use_prefetch = values.nbytes > _MIN_PREFETCH_BYTES and len(lookahead) >= len(batch)
        prefix_sums[0] = total
        for i in range(len(batch)):
            if use_prefetch:
                prefetch_item(values, lookahead[i])
            term = values[np.uint32(batch[i])]
            if weights is not None:
                term *= weights[np.uint64(batch_start + i)]
            total += np.int64(np.rint(term))
            prefix_sums[i + 1] = total
        for row_stop in indptr[row + 1 :]:
            if row_stop - batch_start > len(batch):
                break
            prefix_sum = prefix_sums[np.uint64(row_stop - batch_start)]
            out[np.uint64(row)], previous_sum = prefix_sum - previous_sum, prefix_sum
            row += 1
