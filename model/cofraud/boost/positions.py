"""Spectral coordinates of the nodes, with which a model generalises a label to a whole region."""

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

from camostats.core import Graph, Relation
from camostats.features import Statistic, shuffle_rows
from camostats.suspicion import is_regular

# The eigenvectors of D⁻ᵃ A D⁻ᵃ follow the sparse cuts for a = 1/2, and the dense groups for a = 0.
_DEGREE_EXPONENTS = (0.5, 0.0)
_VECTOR_COUNT = 16  # per exponent
POSITION_COLUMNS = [
    Statistic("position", (), str(index)) for index in range(_VECTOR_COUNT * len(_DEGREE_EXPONENTS))
]

_MIN_NODES, _MAX_NODES, _MAX_EDGES = 100, 500_000, 10**7
_TOLERANCE, _MAX_RESTARTS = 1e-2, 30
_QUANTUM = 2.0**-30  # sums of its multiples are exact, and so independent of the node order


def compute_positions(graph: Graph, seed: int) -> np.ndarray | None:
    """Return each node's quantiles in the leading eigenvectors of the sum of the relations.

    The result is uint8, of shape (nodes, 32), and has the median outside the largest component.
    It is None if that component has under half of the nodes, or if the graph is too large.
    """
    if not _MIN_NODES <= graph.n_nodes <= _MAX_NODES:
        return None
    relations = _select_relations(graph)
    if not 0 < sum(relation.n_edges for relation in relations) <= _MAX_EDGES:
        return None
    rows = _find_largest_component(relations)
    if 2 * len(rows) < graph.n_nodes:
        return None
    rows = shuffle_rows(graph, rows, seed)
    try:
        blocks = [_compute_eigenvectors(relations, rows, a, seed) for a in _DEGREE_EXPONENTS]
    except ArpackError:  # such as no convergence on a long path
        return None
    positions = np.full((graph.n_nodes, len(POSITION_COLUMNS)), 128, np.uint8)
    positions[rows] = 255 * pd.DataFrame(np.hstack(blocks)).rank(pct=True).to_numpy()
    return positions


def attach_positions(graph: Graph, positions: np.ndarray, rows: np.ndarray | None) -> Graph:
    """Return `graph` with positions as its last features. Training node i is at `rows[i]`, or −1.

    A new node has the mean position of its neighbours from training, and NaN without any.
    """
    values = np.full((graph.n_nodes, positions.shape[1]), np.nan, np.float32)
    if rows is not None:
        values[rows[rows >= 0]] = positions[rows >= 0]
    is_new = np.isnan(values[:, 0])
    if is_new.any() and not is_new.all():
        known = np.column_stack([np.nan_to_num(values), ~is_new]).astype(np.float64)
        relations = _select_relations(graph) or graph.relations.values()
        sums = sum((r @ known for r in relations), np.zeros(known.shape))[is_new]
        values[is_new] = sums[:, :-1] / np.where(sums[:, -1:] > 0, sums[:, -1:], np.nan)
    table = pd.DataFrame(values, graph.features.index).add_prefix("\0position ")
    return graph.replace(features=pd.concat([graph.features, table], axis=1), copy=False)


def detach_positions(graph: Graph) -> tuple[Graph, np.ndarray]:
    """Invert `attach_positions`."""
    features, count = graph.features, len(POSITION_COLUMNS)
    positions = features.iloc[:, -count:].to_numpy(np.float32)
    return graph.replace(features=features.iloc[:, :-count], copy=False), positions


def _compute_eigenvectors(
    relations: list[Relation], rows: np.ndarray, exponent: float, seed: int
) -> np.ndarray:
    """Return the eigenvectors after the first of D⁻ᵃ A D⁻ᵃ on `rows`, for the `exponent` a."""
    degrees = sum(relation.degrees[rows] for relation in relations)
    scales, values = np.power(degrees, -exponent), np.zeros(relations[0].n_nodes)

    def sum_neighbours(vector: np.ndarray) -> np.ndarray:
        values[rows] = np.rint(scales * vector / _QUANTUM) * _QUANTUM
        return np.sum([relation @ values for relation in relations], axis=0)[rows]

    operator = LinearOperator((len(rows),) * 2, lambda v: scales * sum_neighbours(v), dtype=float)
    start = np.random.default_rng(seed).uniform(-1, 1, len(rows))
    _, vectors = eigsh(
        operator, _VECTOR_COUNT + 1, which="LA", v0=start, tol=_TOLERANCE, maxiter=_MAX_RESTARTS
    )
    # Averaging gives equal coordinates to the nodes that have the same neighbours.
    return np.column_stack([sum_neighbours(vector) / degrees for vector in vectors.T[:-1]])


def _select_relations(graph: Graph) -> list[Relation]:
    """Omit the relations of disjoint cliques, whose eigenvectors only identify the cliques."""
    return [relation for relation in graph.relations.values() if not is_regular(relation)]


def _find_largest_component(relations: list[Relation]) -> np.ndarray:
    """Return the rows of the largest connected component of the union of `relations`."""
    node_count = relations[0].n_nodes
    nodes = np.tile(np.arange(node_count), len(relations))
    representatives = []
    for relation in relations:
        components = relation.label_components()
        representatives.append(np.unique(components, return_index=True)[1][components])
    edges = np.ones(len(nodes)), (nodes, np.concatenate(representatives))
    _, labels = connected_components(sp.coo_array(edges, (node_count, node_count)), directed=False)
    return np.flatnonzero(labels == np.bincount(labels).argmax())
