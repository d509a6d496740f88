"""Densely linked groups among the listed suspects."""

import numpy as np
import pandas as pd
import scipy.sparse as sp

from camostats.core import Graph, GroupRelation
from camostats.stats.leiden import detect_communities

_MIN_GROUP_SIZE = 3
# Edges per pair of a group's members, over all relations, in excess of twice the graph's density.
_MIN_EXCESS_DENSITY = 0.25
_NEIGHBOUR_SAMPLE_SIZE = 200  # per suspect, in a `GroupRelation`


def find_dense_groups(graph: Graph, rows: np.ndarray, seed: int) -> pd.arrays.IntegerArray:
    """Return the group of each of `rows`, numbered in order of first occurrence."""
    mask = np.zeros(graph.n_nodes, dtype=bool)
    mask[rows] = True
    adjacency = sp.csr_array((len(rows), len(rows)))
    for relation in graph.relations.values():
        subgraph = relation.induce_subgraph(mask)
        limit = _NEIGHBOUR_SAMPLE_SIZE if isinstance(relation, GroupRelation) else None
        sample = subgraph.to_scipy(limit=limit)
        # Scale each sampled row, so that its sum is the node's degree in the subgraph.
        adjacency += sample * (subgraph.degrees / np.maximum(np.diff(sample.indptr), 1))[:, None]
    order = np.searchsorted(np.sort(rows), rows)
    pair_count = max(graph.n_nodes * (graph.n_nodes - 1) / 2, 1)
    density = sum(relation.n_edges for relation in graph.relations.values()) / pair_count
    resolution = _MIN_EXCESS_DENSITY + 2 * density
    membership = detect_communities(
        adjacency[order][:, order], "CPM", resolution, iteration_count=4, seed=seed
    )
    is_grouped = np.bincount(membership)[membership] >= _MIN_GROUP_SIZE
    groups = np.zeros(len(rows), dtype=np.int64)
    groups[is_grouped] = pd.factorize(membership[is_grouped])[0] + 1
    return pd.arrays.IntegerArray(groups, ~is_grouped)
