"""Optimized implementations of the statistics in other libraries.

Each `prepare_` function converts the adjacency matrices to its library's structures, untimed, and
returns the call to time. That call returns one array per pair or relation.
"""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any

import graphblas as gb
import igraph
import networkit as nk
import numpy as np
import scipy.sparse as sp

from camostats.parallel import get_thread_count

Matrices = Sequence[sp.csr_array]  # boolean
Call = Callable[[], list[np.ndarray]]

DAMPING = 0.85
L1_TOLERANCE = 1e-9
# A power iteration step with a smaller L1 change bounds the error by `L1_TOLERANCE`.
STEP_TOLERANCE = L1_TOLERANCE * (1 - DAMPING) / DAMPING
_MAX_ITERATIONS = 1000

gb.ss.config["nthreads"] = get_thread_count()
nk.setNumberOfThreads(get_thread_count())


def prepare_scipy_overlap(matrices: Matrices) -> Call:
    return lambda: [
        _normalize_overlap(np.diff(first.multiply(second).indptr), first, second)
        for first, second in combinations(matrices, 2)
    ]


def prepare_graphblas_overlap(matrices: Matrices) -> Call:
    def count_common(first: gb.Matrix, second: gb.Matrix) -> np.ndarray:
        intersection = first.ewise_mult(second, gb.binary.pair).new()
        return intersection.reduce_rowwise(gb.monoid.plus).new().to_dense(fill_value=0)

    operands = [(matrix, _to_graphblas(matrix)) for matrix in matrices]
    return lambda: [
        _normalize_overlap(count_common(first[1], second[1]), first[0], second[0])
        for first, second in combinations(operands, 2)
    ]


def prepare_igraph_pagerank(matrices: Matrices) -> Call:
    graphs = [igraph.Graph(m.shape[0], np.column_stack(_get_upper_edges(m))) for m in matrices]
    return lambda: [np.array(graph.pagerank(damping=DAMPING)) for graph in graphs]


def prepare_networkit_pagerank(matrices: Matrices) -> Call:
    def build_graph(matrix: sp.csr_array) -> nk.Graph:
        graph = nk.Graph(matrix.shape[0])
        graph.addEdges(tuple(endpoints.astype(np.uint64) for endpoints in _get_upper_edges(matrix)))
        return graph

    def solve_pagerank(graph: nk.Graph) -> np.ndarray:
        solver = nk.centrality.PageRank(graph, DAMPING, STEP_TOLERANCE)
        solver.norm = nk.centrality.Norm.L1_NORM
        ranks = np.array(solver.run().scores())
        return ranks / ranks.sum()

    graphs = [build_graph(matrix) for matrix in matrices]
    return lambda: [solve_pagerank(graph) for graph in graphs]


def prepare_sknetwork_pagerank(matrices: Matrices) -> Call:
    """Solve without the isolated nodes, which scikit-network treats differently, then add them."""
    from sknetwork.ranking import PageRank

    def solve_pagerank(submatrix: sp.csr_matrix, is_connected: np.ndarray) -> np.ndarray:
        solver = PageRank(DAMPING, solver="piteration", n_iter=_MAX_ITERATIONS, tol=STEP_TOLERANCE)
        ranks = np.ones(len(is_connected))
        ranks[is_connected] = solver.fit_predict(submatrix) * is_connected.sum() / (1 - DAMPING)
        return ranks / ranks.sum()

    masks = [np.diff(matrix.indptr) > 0 for matrix in matrices]
    operands = [
        (sp.csr_matrix(m[mask][:, mask]), mask) for m, mask in zip(matrices, masks, strict=True)
    ]
    return lambda: [solve_pagerank(*operand) for operand in operands]


def prepare_scipy_pagerank(matrices: Matrices) -> Call:
    operands = [matrix.astype(np.float64) for matrix in matrices]
    return lambda: [run_power_iteration(matrix.dot, np.diff(matrix.indptr)) for matrix in operands]


def prepare_graphblas_pagerank(matrices: Matrices) -> Call:
    operands = [(_to_graphblas(matrix), np.diff(matrix.indptr)) for matrix in matrices]
    return lambda: [
        run_graphblas_iteration(*operand, gb.semiring.plus_second) for operand in operands
    ]


def run_graphblas_iteration(matrix: gb.Matrix, degrees: np.ndarray, semiring: Any) -> np.ndarray:
    def multiply(values: np.ndarray) -> np.ndarray:
        vector = gb.Vector.ss.import_full(values, take_ownership=True)
        product = gb.Vector.ss.import_full(np.zeros(len(degrees)), take_ownership=True)
        product(gb.binary.plus) << matrix.mxv(vector, semiring)
        return product.ss.unpack("full")["values"]

    return run_power_iteration(multiply, degrees)


OVERLAP_PEERS = {"scipy": prepare_scipy_overlap, "python-graphblas": prepare_graphblas_overlap}
PAGERANK_PEERS = {
    "igraph": prepare_igraph_pagerank,
    "NetworKit": prepare_networkit_pagerank,
    "scikit-network": prepare_sknetwork_pagerank,
    "python-graphblas": prepare_graphblas_pagerank,
    "scipy": prepare_scipy_pagerank,
}


def _normalize_overlap(
    common_counts: np.ndarray, first: sp.csr_array, second: sp.csr_array
) -> np.ndarray:
    product = np.diff(first.indptr).astype(np.float64) * np.diff(second.indptr)
    return common_counts / np.log(np.where(product > 1, product, np.nan))


def run_power_iteration(multiply: Callable[[np.ndarray], Any], degrees: np.ndarray) -> np.ndarray:
    edge_weights = DAMPING / np.where(degrees > 0, degrees, 1)
    ranks = np.full(len(degrees), 1 / len(degrees))
    for _ in range(_MAX_ITERATIONS):
        previous, ranks = ranks, multiply(ranks * edge_weights)
        ranks += (1 - ranks.sum()) / len(ranks)
        previous -= ranks
        if np.abs(previous, out=previous).sum() < STEP_TOLERANCE:
            break
    return ranks


def _to_graphblas(matrix: sp.csr_array) -> gb.Matrix:
    return gb.Matrix.from_csr(matrix.indptr, matrix.indices, 1.0, ncols=matrix.shape[1])


def _get_upper_edges(matrix: sp.csr_array) -> tuple[np.ndarray, np.ndarray]:
    return sp.triu(matrix, format="coo").coords
