"""Statistics of which accounts pay each other, regardless of times and amounts."""

import numpy as np

from camostats.core import Transfers
from camostats.features.transfer.index import count_pair_transfers
from camostats.parallel import kernel

MAX_TRIANGLE_DEGREE = 256  # bounds the work per pair of accounts


def summarize_structure(transfers: Transfers) -> dict[tuple[str, str | None], np.ndarray]:
    """Return the value per account of each structural statistic, by family and direction."""
    outgoing = count_pair_transfers(transfers)
    incoming = outgoing.T.tocsr()
    undirected = outgoing + incoming
    degrees = np.diff(undirected.indptr).astype(np.float64)
    mutual_counts = np.diff(outgoing.indptr) + np.diff(incoming.indptr) - degrees
    triangles = _count_triangles(undirected.indptr, undirected.indices)
    return {
        ("pair-count", "in"): incoming.max(axis=1).toarray().ravel(),
        ("pair-count", "out"): outgoing.max(axis=1).toarray().ravel(),
        ("reciprocity", None): mutual_counts / degrees,
        ("triangles", None): triangles,
        ("clustering", None): 2 * triangles / (degrees * (degrees - 1)),
    }


@kernel
def _count_triangles(indptr: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Count each account's triangles that have at most one account over `MAX_TRIANGLE_DEGREE`."""
    account_count = len(indptr) - 1
    counts, is_marked = np.zeros(account_count, np.int64), np.zeros(account_count, np.bool_)
    for u in range(account_count):
        partners = indices[indptr[u] : indptr[u + 1]]
        if len(partners) > MAX_TRIANGLE_DEGREE:
            continue
        for v in partners:
            is_marked[v] = True
        for v in partners:
            if v < u or indptr[v + 1] - indptr[v] > MAX_TRIANGLE_DEGREE:
                continue
            for w in indices[indptr[v] : indptr[v + 1]]:
                if is_marked[w] and (w > v or indptr[w + 1] - indptr[w] > MAX_TRIANGLE_DEGREE):
                    counts[u] += 1
                    counts[v] += 1
                    counts[w] += 1
        for v in partners:
            is_marked[v] = False
    return counts
