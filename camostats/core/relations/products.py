"""The product of a block of R rows of a 0/1 CSR matrix with a dense vector or matrix::

    out[r] = values[indices[indptr[r]:indptr[r + 1]]].sum(axis=0)

indptr: (R + 1,); values: (N,) or (N, F); out: (R,) or (R, F). Sums accumulate in float64. No sum
depends on the block boundaries, so results are bitwise equal for any number of threads or workers.
Unsigned subscripts avoid numba's check for negative indices.
"""

import math

import numpy as np

from camostats.core.relations.base import make_readonly
from camostats.core.relations.simd import prefetch_item
from camostats.parallel import kernel, stream_rows

_MAX_SHORT_ROW_LENGTH = 48
_BATCH_SIZE = 2**11  # entries whose prefix sums fit in the L1 cache
_PREFETCH_DISTANCE = 64  # entries between the prefetch of a value and its use
_MIN_PREFETCH_BYTES = 2**22  # a smaller vector stays in the CPU cache


def compute_quantization_step(max_value: float) -> float:
    """Return a power of two of which `_BATCH_SIZE` multiples, each <= `max_value`, sum exactly."""
    return math.ldexp(_BATCH_SIZE, math.frexp(max_value)[1] - 52)


def multiply_rows(
    indptr: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    out: np.ndarray,
    *,
    is_quantized: bool = False,
) -> None:
    """Write the product of the CSR rows and `values` into `out`.

    If `is_quantized`, `values` must be multiples of `compute_quantization_step(abs(values).max())`.
    Their sums are then exact, which permits a faster kernel for short rows.
    """
    values = make_readonly(values, values.dtype)  # numba specialises on the writeable flag
    if values.ndim == 2:
        multiply = _multiply_matrix
    elif is_quantized and indptr[-1] - indptr[0] < _MAX_SHORT_ROW_LENGTH * len(out):
        multiply = _multiply_quantized_vector
    else:
        multiply = _multiply_vector
    stream_rows(
        lambda start, stop: multiply(indptr[start : stop + 1], indices, values, out[start:stop]),
        (indptr, indices),
    )


@kernel
def _multiply_matrix(
    indptr: np.ndarray, indices: np.ndarray, values: np.ndarray, out: np.ndarray
) -> None:
    """Compute the product directly from its definition. values: (N, F); out: (R, F)."""
    row_sum, items = np.empty(values.shape[1]), values.ravel()
    use_prefetch = values.nbytes > _MIN_PREFETCH_BYTES
    for row in range(len(out)):
        row_sum[:] = 0.0
        for entry in range(indptr[row], indptr[row + 1]):
            if use_prefetch:
                later_neighbour = indices[min(entry + _PREFETCH_DISTANCE, len(indices) - 1)]
                prefetch_item(items, later_neighbour * len(row_sum))
                prefetch_item(items, (later_neighbour + 1) * len(row_sum) - 1)
            neighbour = indices[np.uint64(entry)]
            for column in range(len(row_sum)):
                row_sum[column] += values[np.uint32(neighbour), column]
        for column in range(len(row_sum)):
            out[row, column] = row_sum[column]


@kernel
def _multiply_vector(
    indptr: np.ndarray, indices: np.ndarray, values: np.ndarray, out: np.ndarray
) -> None:
    """Compute the product row by row, with prefetching. values: (N,); out: (R,)."""
    last_entry = len(indices) - 1
    for row in range(len(out)):
        if indptr[row + 1] - indptr[row] > _MAX_SHORT_ROW_LENGTH:
            out[row] = _sum_long_row(indices[indptr[row] : indptr[row + 1]], values)
            continue
        row_sum = 0.0
        for entry in range(indptr[row], indptr[row + 1]):
            prefetch_item(values, indices[np.uint64(min(entry + _PREFETCH_DISTANCE, last_entry))])
            row_sum += values[np.uint32(indices[np.uint64(entry)])]
        out[row] = row_sum


@kernel
def _multiply_quantized_vector(
    indptr: np.ndarray, indices: np.ndarray, values: np.ndarray, out: np.ndarray
) -> None:
    """Compute the product from prefix sums over batches of entries that span several rows::

        prefix_sums[k] = values[indices[batch_start:batch_start + k]].sum()
        out[r] = prefix_sums[indptr[r + 1] - batch_start] - prefix_sums[indptr[r] - batch_start]

    This avoids a branch misprediction at the end of each short row. values: (N,); out: (R,).
    """
    prefix_sums = np.zeros(_BATCH_SIZE + 1)
    row = 0
    while row < len(out):
        batch_start = indptr[row]
        if indptr[row + 1] - batch_start > _BATCH_SIZE:
            out[row] = _sum_long_row(indices[batch_start : indptr[row + 1]], values)
            row += 1
            continue
        batch = indices[batch_start : min(batch_start + _BATCH_SIZE, indptr[-1])]
        lookahead = indices[batch_start + _PREFETCH_DISTANCE :]
        use_prefetch = values.nbytes > _MIN_PREFETCH_BYTES and len(lookahead) >= len(batch)
        total = 0.0
        for pair in range(len(batch) // 2):  # adding pairs halves the dependency chain on `total`
            if use_prefetch:
                prefetch_item(values, lookahead[2 * pair])
                prefetch_item(values, lookahead[2 * pair + 1])
            first_value = np.float64(values[np.uint32(batch[2 * pair])])
            prefix_sums[2 * pair + 1] = total + first_value
            total += first_value + values[np.uint32(batch[2 * pair + 1])]
            prefix_sums[2 * pair + 2] = total
        if len(batch) % 2:
            prefix_sums[len(batch)] = total + values[batch[-1]]
        previous_sum = 0.0
        for row_stop in indptr[row + 1 :]:
            if row_stop - batch_start > len(batch):
                break  # the next batch starts with this incomplete row
            prefix_sum = prefix_sums[np.uint64(row_stop - batch_start)]
            out[np.uint64(row)], previous_sum = prefix_sum - previous_sum, prefix_sum
            row += 1


@kernel
def _sum_long_row(neighbours: np.ndarray, values: np.ndarray) -> float:
    """Return `values[neighbours].sum()`. Four accumulators hide the latency of the additions."""
    sum0 = sum1 = sum2 = sum3 = 0.0
    for i in range(len(neighbours) // 4):
        sum0 += values[np.uint32(neighbours[4 * i])]
        sum1 += values[np.uint32(neighbours[4 * i + 1])]
        sum2 += values[np.uint32(neighbours[4 * i + 2])]
        sum3 += values[np.uint32(neighbours[4 * i + 3])]
    for i in range(len(neighbours) // 4 * 4, len(neighbours)):
        sum0 += values[np.uint32(neighbours[i])]
    return (sum0 + sum1) + (sum2 + sum3)
