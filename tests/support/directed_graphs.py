"""Seeded directed graphs, and their edges as dictionaries."""

import numpy as np

import camostats as cs


def sample_entries(seed, n_nodes=30, entry_count=90):
    """Return sources, targets and weights, with repeats, self-loops and dangling nodes."""
    rng = np.random.default_rng(seed)
    sources = rng.integers(max(n_nodes * 2 // 3, 1), size=entry_count)
    targets = rng.integers(n_nodes, size=entry_count)
    return sources, targets, rng.integers(1, 40, entry_count) / 4


def create_graph(sources, targets, weights, n_nodes=30):
    relation = cs.EdgeRelation.from_edges(sources, targets, n_nodes, weights, directed=True)
    return cs.Graph({"PAY": relation})


def sum_entries(sources, targets, weights):
    sums = {}
    for source, target, weight in zip(sources, targets, weights, strict=True):
        if source != target:
            sums[source, target] = sums.get((source, target), 0) + weight
    return sums


def get_weights(relation):
    """Return the weight, or 1, of each ordered pair of `relation.directed`."""
    return dict(relation.directed.to_scipy().todok().items())
