"""Relations between nodes with similar texts."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np
import scipy.sparse as sp

from camostats.core.relations.edges import EdgeRelation
from camostats.errors import CamostatsError
from camostats.parallel import kernel, map_row_blocks, require_memory, track_progress

_MAX_TEXTS = 500_000
_ENTRIES_PER_BLOCK = 2**22
_TIE_TOLERANCE = 1e-6  # cosines are accumulated in float32
_BYTES_PER_EDGE = 60

Pairs = tuple[np.ndarray, np.ndarray]
SparseArrays = tuple[np.ndarray, np.ndarray, np.ndarray]  # indptr, indices, data


def link_similar_texts(
    nodes: np.ndarray, texts: Sequence[str], n_nodes: int, quantity: Fraction, *, is_fraction: bool
) -> EdgeRelation:
    """Link `nodes` by the cosine of the TF-IDF vectors of their `texts`, where it is positive.

    If `is_fraction`, link the top fraction `quantity` of all pairs, including ties. Otherwise
    link each node to its `quantity` nearest neighbours, breaking ties by the lower index.
    """
    from sklearn.feature_extraction.text import TfidfVectorizer

    if len(nodes) > _MAX_TEXTS:
        raise CamostatsError(
            f"--similar supports at most {_MAX_TEXTS:,} nodes with text, got {len(nodes):,}; "
            "use a subset of the rows, or --same for equal texts"
        )
    pair_count = len(nodes) * (len(nodes) - 1) // 2
    edge_count = min(math.ceil(quantity * (pair_count if is_fraction else len(nodes))), pair_count)
    _check_memory(edge_count)
    vectorizer = TfidfVectorizer(dtype=np.float32)
    sources = targets = np.empty(0, np.int64)
    if pair_count and any(map(vectorizer.build_analyzer(), texts)):
        vectors = sp.csr_array(vectorizer.fit_transform(texts))
        vectors.sort_indices()  # a fixed summation order gives equal texts equal cosines
        if is_fraction:
            sources, targets = _find_top_pairs(vectors, edge_count)
        else:
            sources, targets = _find_nearest_neighbours(vectors, int(quantity))
    relation = EdgeRelation.from_edges(nodes[sources], nodes[targets], n_nodes)
    return EdgeRelation(relation.indptr, relation.indices)  # discards the cleaning counts


def _check_memory(edge_count: int) -> None:
    job = f"linking {edge_count:,} pairs of similar texts"
    remedy = "use a lower percentage, or a neighbour count such as COL:10"
    require_memory(_BYTES_PER_EDGE * edge_count, job, remedy)


def _find_top_pairs(vectors: sp.csr_array, pair_count: int) -> Pairs:
    """Buffer the pairs above a threshold, and raise the threshold whenever the buffer is full."""
    threshold, capacity = np.finfo(np.float32).tiny, 2 * pair_count
    buffer: list[tuple[np.ndarray, ...]] = []
    size = 0
    for first_row, block in _iterate_cosine_blocks(vectors, upper_triangle=True):
        entries = np.flatnonzero(block >= threshold).astype(np.int32)
        rows, columns = np.divmod(entries, block.shape[1])
        buffer.append((rows + first_row, columns, block.ravel()[entries]))
        size += len(entries)
        if size > capacity or first_row + len(block) == vectors.shape[0]:
            rows, columns, cosines = map(np.concatenate, zip(*buffer, strict=True))
            if size > pair_count:
                min_top_cosine = np.partition(cosines, -pair_count)[-pair_count]
                threshold = max(threshold, min_top_cosine - np.float32(_TIE_TOLERANCE))
            mask = cosines >= threshold
            buffer, size = [(rows[mask], columns[mask], cosines[mask])], int(mask.sum())
            capacity = max(capacity, 2 * size)
            _check_memory(size)
    return buffer[0][0], buffer[0][1]


def _find_nearest_neighbours(vectors: sp.csr_array, neighbour_count: int) -> Pairs:
    neighbour_count = min(neighbour_count, vectors.shape[0] - 1)
    blocks = _iterate_cosine_blocks(vectors, upper_triangle=False)
    neighbours = np.concatenate([_find_top_columns(block, neighbour_count) for _, block in blocks])
    return np.nonzero(neighbours >= 0)[0], neighbours[neighbours >= 0]


def _iterate_cosine_blocks(
    vectors: sp.csr_array, *, upper_triangle: bool
) -> Iterator[tuple[int, np.ndarray]]:
    """Yield dense row blocks of the cosine matrix, each with the index of its first row."""
    text_count = vectors.shape[0]
    csr, csc = ((m.indptr, m.indices, m.data) for m in (vectors, vectors.tocsc()))
    rows_per_block = max(_ENTRIES_PER_BLOCK // text_count, 1)

    def compute_block(first_row: int) -> np.ndarray:
        block = np.zeros((min(rows_per_block, text_count - first_row), text_count), np.float32)
        map_row_blocks(
            lambda start, stop: _accumulate_cosines(
                csr, csc, first_row + start, upper_triangle, block[start:stop]
            ),
            np.arange(len(block) + 1) * text_count,
        )
        return block

    with track_progress("Comparing texts", text_count) as advance:
        for first_row in range(0, text_count, rows_per_block):
            yield first_row, compute_block(first_row)
            advance(min(rows_per_block, text_count - first_row))


@kernel
def _accumulate_cosines(
    csr: SparseArrays, csc: SparseArrays, first_row: int, upper_triangle: bool, block: np.ndarray
) -> None:
    """Add Σ_w X[t, w] X[u, w] to block[t − first_row, u] for u ≠ t, or u > t if `upper_triangle`.

    X (texts, words) is given in both CSR and CSC form. `block` is (rows, texts), initially zero.
    """
    (csr_indptr, csr_indices, csr_data), (csc_indptr, csc_indices, csc_data) = csr, csc
    for row in range(len(block)):
        text, cosines = first_row + row, block[row]
        for entry in range(csr_indptr[text], csr_indptr[text + 1]):
            word, weight = csr_indices[entry], csr_data[entry]
            start, stop = csc_indptr[word], csc_indptr[word + 1]
            if upper_triangle:
                start += np.searchsorted(csc_indices[start:stop], text)
            word_texts, word_weights = csc_indices[start:stop], csc_data[start:stop]
            for index in range(len(word_texts)):
                cosines[np.uint32(word_texts[index])] += weight * word_weights[index]
        cosines[text] = 0


@kernel
def _find_top_columns(block: np.ndarray, count: int) -> np.ndarray:
    """Return the columns (rows, count) of each row's largest positive entries, padded with −1."""
    columns = np.full((len(block), count), -1, np.int32)
    for row in range(len(block)):
        scores, threshold = np.zeros(count, np.float32), np.float32(0)
        for column, score in enumerate(block[row]):
            if score > threshold:  # insertion sort, descending
                rank = count - 1
                while rank and scores[rank - 1] < score:
                    scores[rank], columns[row, rank] = scores[rank - 1], columns[row, rank - 1]
                    rank -= 1
                scores[rank], columns[row, rank] = score, column
                threshold = scores[-1]
    return columns
