"""The bipartite graph of nodes and the shared values of all relations, as bare arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from camostats.parallel import kernel
from camostats.rings.values import SharedValues

MAX_HOUSEHOLD_SIZE = 8

_MAX_HOLDER_FRACTION = 0.25  # a more popular value is no evidence
_MIN_POPULAR_SIZE = 16
_MAX_TABULATED_SIZE = 64
_MIN_SIZE_FRACTION = 0.01
_MAX_RING_NODES, _ORDINARY_FRACTION_BOUNDS = 1500, (0.15, 0.5)
_SAMPLED_NODES, _SAMPLED_VALUES, _SAMPLED_HOLDERS = 201, 12, 256


class Incidence(NamedTuple):
    """Values in ascending order of size, and nodes by rank.

    A node has a stub for each value that it holds in a relation, and one if it shares none.
    """

    value_offsets: np.ndarray  # value v has the `holders[value_offsets[v]:value_offsets[v + 1]]`
    holders: np.ndarray
    node_offsets: np.ndarray  # node x has the `values[node_offsets[x]:node_offsets[x + 1]]`
    values: np.ndarray
    relations: np.ndarray  # the relation index of each value
    stub_totals: np.ndarray  # the effective number of stubs of each relation
    size_fractions: np.ndarray  # of a relation's stubs, by value size; the last column is 1
    are_edges: np.ndarray  # whether each relation's values are single edges


def build_incidence(relations: Sequence[SharedValues]) -> Incidence:
    """Combine `relations`. Of several values with the same holders, only the first is kept."""
    holders = sp.vstack([relation.holders for relation in relations], format="csr")
    n_nodes, sizes = holders.shape[1], np.diff(holders.indptr)
    value_counts = [relation.holders.shape[0] for relation in relations]
    relation_indices = np.repeat(np.arange(len(relations), dtype=np.int32), value_counts)
    stub_totals = np.array([_count_stubs(relation.holders) for relation in relations], np.float64)
    node_hashes = np.random.default_rng(0).integers(2**64, size=n_nodes, dtype=np.uint64)
    _, order = np.unique(holders @ node_hashes, return_index=True)
    order = order[sizes[order] <= max(_MAX_HOLDER_FRACTION * n_nodes, _MIN_POPULAR_SIZE)]
    order = order[np.argsort(sizes[order], kind="stable")]
    holders = holders[order]
    values = holders.tocsc()
    incidence = Incidence(
        holders.indptr.astype(np.int64),
        holders.indices.astype(np.int32, copy=False),
        values.indptr.astype(np.int64),
        values.indices.astype(np.int32, copy=False),
        relation_indices[order],
        stub_totals,
        np.array(list(map(_tabulate_size_fractions, relations, stub_totals))),
        np.array([relation.are_edges for relation in relations]),
    )
    # A correlation is ordinary if more nodes show it than rings could have.
    fraction = np.clip(_MAX_RING_NODES / n_nodes, *_ORDINARY_FRACTION_BOUNDS)
    populations = np.quantile(_estimate_populations(incidence), fraction, axis=0, method="higher")
    return incidence._replace(stub_totals=np.minimum(stub_totals, populations))


@kernel
def get_size_fraction(size_fractions: np.ndarray, relation: int | np.int64, size: int) -> float:
    return size_fractions[relation, min(size, _MAX_TABULATED_SIZE)]


def _count_stubs(holders: sp.csr_array) -> int:
    return int(np.bincount(holders.indices, minlength=holders.shape[1]).clip(1).sum())


def _tabulate_size_fractions(relation: SharedValues, stub_total: float) -> np.ndarray:
    stubs = np.bincount(relation.sizes, relation.sizes, _MAX_TABULATED_SIZE)[:_MAX_TABULATED_SIZE]
    return np.append((stubs / stub_total).clip(_MIN_SIZE_FRACTION), 1)


@kernel
def _estimate_populations(incidence: Incidence) -> np.ndarray:
    """Return the effective number of stubs of each relation, as seen from a sample of nodes.

    Keys such as postcode and branch are correlated through a town, so a link by one is as likely
    as in a table of the town's size. If node x holds the values u and v, and another holder of u
    holds v with probability p, that size is (size of v − 1) / p. Households are excluded: u and v
    are larger than one, and the other holder shares no smaller value with x.
    """
    value_offsets, holders, node_offsets, values, relations, stub_totals = incidence[:6]
    populations = np.full((min(_SAMPLED_NODES, len(node_offsets) - 1), len(stub_totals)), np.inf)
    hit_counts = np.full(len(relations), -1, np.int32)  # non-negative for the values of x
    first_large = np.searchsorted(value_offsets[1:] - value_offsets[:-1], MAX_HOUSEHOLD_SIZE + 1)
    for node in range(len(populations)):
        node_values = values[node_offsets[node] : node_offsets[node + 1]]
        for u in node_values[:_SAMPLED_VALUES]:
            if u < first_large:
                continue
            for v in node_values:
                hit_counts[v] = 0
            others = holders[value_offsets[u] : value_offsets[u + 1]][:_SAMPLED_HOLDERS]
            for other in others:
                for v in values[node_offsets[other] : node_offsets[other + 1]]:
                    if other != node and hit_counts[v] >= 0:
                        if v < first_large:  # the small values come first
                            break
                        hit_counts[v] += 1
            for v in node_values:
                if v != u and hit_counts[v] > 1:
                    size = value_offsets[v + 1] - value_offsets[v]
                    population = (size - 1) * (len(others) - 1) / hit_counts[v]
                    populations[node, relations[v]] = min(
                        populations[node, relations[v]], population
                    )
                hit_counts[v] = -1
    return populations
