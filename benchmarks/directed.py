"""Directed and weighted PageRank, against igraph, NetworKit and python-graphblas."""

from collections.abc import Callable, Iterator

import graphblas as gb
import igraph
import networkit as nk
import numpy as np
import scipy.sparse as sp

import camostats as cs
from benchmarks import peers
from benchmarks.harness import (
    format_duration,
    format_ratio,
    print_table,
    time_call,
)
from camostats.core import set_directed

Call = Callable[[], np.ndarray]

_EDGE_COUNTS = (1_250_000, 5_000_000)  # before repeats are merged
_EDGES_PER_NODE = 10
_COMMUNITY_SIZE = 50
_MAX_L1_DISTANCE = 2e-9  # both results may have an error of 1e-9


def main() -> None:
    for weighted in (False, True):  # loads the compiled kernels
        prepare_camostats(generate_payments(10**4, 0), weighted)()
    print_table(
        "Directed PageRank, to an L1 error of 1e-9",
        ["edges", "graph", "weighted", "camostats", *PEERS, "L1 distance to igraph"],
        iter_rows(),
    )


def iter_rows() -> Iterator[list[str]]:
    for edge_count in _EDGE_COUNTS:
        for name, local_fraction in {"random": 0.0, "communities": 0.8}.items():
            graph = generate_payments(edge_count, local_fraction)
            matrix = cs.to_scipy(graph, directed=True)["pay"]
            for weighted in (False, True):
                cells = compare_peers(graph, matrix, weighted)
                yield [f"{matrix.nnz:,}", name, "yes" if weighted else "no", *cells]


def compare_peers(graph: cs.Graph, matrix: sp.csr_array, weighted: bool) -> list[str]:
    """Return the time of camostats, each peer's ratio to it, and the distance to igraph."""
    timing = time_call(prepare_camostats(graph, weighted), 9, time_limit=1)
    ratios, distances = [], {}
    for name, prepare in PEERS.items():
        peer_timing = time_call(prepare(matrix, weighted), 9, time_limit=1)
        distances[name] = np.abs(peer_timing.result - timing.result).sum()
        assert distances[name] <= _MAX_L1_DISTANCE, f"{name} differs by {distances[name]:.1e}"
        ratios.append(format_ratio(peer_timing.seconds, timing.seconds))
    return [format_duration(timing.seconds), *ratios, f"{distances['igraph']:.0e}"]


def generate_payments(edge_count: int, local_fraction: float) -> cs.Graph:
    """Return a graph with log-normal degrees and amounts, in which 20% of the nodes never pay.

    `local_fraction` of the payments stay within a community. Node indices are random.
    """
    rng, n_nodes = np.random.default_rng(0), edge_count // _EDGES_PER_NODE
    activity = rng.lognormal(size=(2, n_nodes))
    activity[0] *= rng.random(n_nodes) < 0.8
    sources, targets = (
        rng.permutation(np.repeat(np.arange(n_nodes), rng.multinomial(edge_count, a / a.sum())))
        for a in activity
    )
    peer_nodes = sources - sources % _COMMUNITY_SIZE + targets % _COMMUNITY_SIZE
    targets = np.where(rng.random(edge_count) < local_fraction, peer_nodes, targets)
    order, amounts = rng.permutation(n_nodes), rng.lognormal(4, 1.5, edge_count)
    edges = order[sources], order[targets]
    return cs.Graph({"pay": cs.EdgeRelation.from_edges(*edges, n_nodes, amounts, directed=True)})


def prepare_camostats(graph: cs.Graph, weighted: bool) -> Call:
    relation = graph["pay"]
    arrays = relation.directed.indptr, relation.directed.indices, relation.directed.weights

    def solve_pagerank() -> np.ndarray:
        set_directed(relation, cs.DirectedRelation(*arrays))  # discards the cached strengths
        return cs.pagerank(graph, directed=True, weighted=weighted).to_numpy()[:, 0]

    return solve_pagerank


def prepare_igraph(matrix: sp.csr_array, weighted: bool) -> Call:
    entries = matrix.tocoo()
    graph = igraph.Graph(matrix.shape[0], np.column_stack(entries.coords), directed=True)
    weights = entries.data.tolist() if weighted else None
    return lambda: np.array(graph.pagerank(damping=peers.DAMPING, weights=weights))


def prepare_networkit(matrix: sp.csr_array, weighted: bool) -> Call:
    entries = matrix.tocoo()
    endpoints = tuple(nodes.astype(np.uint64) for nodes in entries.coords)
    graph = nk.Graph(matrix.shape[0], weighted=weighted, directed=True)
    graph.addEdges((entries.data, endpoints) if weighted else endpoints)

    def solve_pagerank() -> np.ndarray:
        sinks = nk.centrality.SinkHandling.DistributeSinks
        solver = nk.centrality.PageRank(graph, peers.DAMPING, peers.STEP_TOLERANCE, False, sinks)
        solver.norm = nk.centrality.Norm.L1_NORM
        ranks = np.array(solver.run().scores())
        return ranks / ranks.sum()

    return solve_pagerank


def prepare_graphblas(matrix: sp.csr_array, weighted: bool) -> Call:
    rows = matrix.T.tocsr()
    values = rows.data if weighted else 1.0
    operand = gb.Matrix.from_csr(rows.indptr, rows.indices, values, ncols=rows.shape[1])
    semiring = gb.semiring.plus_times if weighted else gb.semiring.plus_second
    strengths = matrix.sum(axis=1) if weighted else np.diff(matrix.indptr)
    return lambda: peers.run_graphblas_iteration(operand, strengths, semiring)


PEERS = {
    "igraph": prepare_igraph,
    "NetworKit": prepare_networkit,
    "python-graphblas": prepare_graphblas,
}
