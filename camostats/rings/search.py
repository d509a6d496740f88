"""Find and rank the rings of a graph."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from camostats.core import Graph, derive_arrival_times, hash_nodes
from camostats.errors import CamostatsError
from camostats.rings.candidates import Candidate, rank_candidates
from camostats.rings.concentration import compute_quantile_bounds
from camostats.rings.cycles import find_cycles
from camostats.rings.evidence import EvidenceCollector
from camostats.rings.fans import find_fans
from camostats.rings.flows import Flows, derive_transfers
from camostats.rings.groups import find_linked_groups
from camostats.rings.incidence import build_incidence
from camostats.rings.ring import Ring
from camostats.rings.single_values import find_arrival_bursts, is_identifier, list_large_values
from camostats.rings.values import SharedValues, extract_values

log = logging.getLogger("camostats")

_MAX_RING_FRACTION = 1 / 3
_MIN_COMMON_RING_COUNT = 10


@dataclass(frozen=True)
class SearchResult:
    """The ranked `candidates` of a graph. The node of rank r has the row `order[r]`."""

    order: np.ndarray
    relations: dict[str, SharedValues]
    candidates: list[Candidate]

    @property
    def significant_candidates(self) -> list[Candidate]:
        return [candidate for candidate in self.candidates if candidate.is_significant]

    def assign_nodes(self) -> np.ndarray:
        """Return the index of the best significant candidate of each row, or −1."""
        indices = np.full(len(self.order), -1)
        for index, candidate in reversed(list(enumerate(self.significant_candidates))):
            indices[self.order[candidate.nodes]] = index
        return indices


def find_rings(graph: Graph, top: int = 25, *, scores: ArrayLike | None = None) -> list[Ring]:
    """Find the groups that shared values, edges or transfers link more than chance explains.

    The null keeps each node's degrees and each value's size. Households, popular values and hubs
    are not evidence. Each p-value allows for the whole search, so under the null the chance of
    any significant group is at most about 0.05. The labels are reported, but never used.

    Parameters
    ----------
    graph : Graph
        The graph. Its keys are not expanded to edges.
    top : int, default 25
        The maximum number of groups.
    scores : array_like of float, shape (N,), optional
        A model's score of each node, to report for the members. A Series is aligned by its index.

    Returns
    -------
    list of Ring
        The groups, best first. Those that are not significant come last, as leads.

    Raises
    ------
    CamostatsError
        If `top` is not a positive integer, or `scores` has another shape.

    Examples
    --------
    Among 5,000 accounts, 36 share six devices, six cards and six phones:

    >>> import camostats as cs
    >>> import pandas as pd
    >>> table = pd.DataFrame({key: range(5000) for key in ("device", "card", "phone")})
    >>> table.iloc[:36] = [[i % 6, i // 6, (i + i // 6) % 6] for i in range(36)]
    >>> [ring] = cs.find_rings(cs.build(table, same=["device", "card", "phone"]))
    >>> ring.kind, len(ring.members), ring.is_significant
    ('shared-values', 36, True)
    """
    if not isinstance(top, Integral) or top < 1:
        raise CamostatsError(f"top must be a positive integer, got {top!r}")
    if scores is not None:
        scores = np.asarray(graph.node_index.align(scores, "scores"), np.float64)
        if scores.shape != (graph.n_nodes,):
            raise CamostatsError(f"scores has shape {scores.shape}, expected ({graph.n_nodes},)")
    result = search_graph(graph)
    if not result.candidates:
        return []
    fraction = np.mean(result.assign_nodes() >= 0)
    if (
        fraction > _MAX_RING_FRACTION
        and len(result.significant_candidates) >= _MIN_COMMON_RING_COUNT
    ):
        log.warning(
            f"Significant rings cover {fraction:.0%} of the nodes, so such groups are ordinary in "
            f"{graph.name}; rely on the ranking, and not on the p-values"
        )
    collector = EvidenceCollector(graph, result.order, result.relations)
    ranked = enumerate(result.candidates[:top], 1)
    return [collector.create_ring(candidate, rank, scores) for rank, candidate in ranked]


def compute_ring_scores(graph: Graph) -> np.ndarray:
    """Return the score of each node's best significant ring, without using labels.

    Parameters
    ----------
    graph : Graph
        The graph.

    Returns
    -------
    numpy.ndarray of float64, shape (N,)
        `Ring.score`, which is −log10 of the p-value, or 0 for a node in no significant ring.

    Examples
    --------
    >>> import camostats as cs
    >>> from camostats.rings import compute_ring_scores
    >>> compute_ring_scores(cs.Graph({"card": cs.GroupRelation.from_keys([7, 7, 8])})).tolist()
    [0.0, 0.0, 0.0]
    """
    result = search_graph(graph)
    scores = [candidate.score for candidate in result.significant_candidates]
    return np.array([*scores, 0.0])[result.assign_nodes()]


def search_graph(graph: Graph) -> SearchResult:
    """Run every search that applies to `graph`, on its nodes in a pseudo-random order."""
    if graph.ids is None:
        order = np.random.default_rng(0).permutation(graph.n_nodes)
    else:
        order = np.argsort(hash_nodes(graph, np.arange(graph.n_nodes)))
    if not graph.n_nodes:
        return SearchResult(order, {}, [])
    ranks = np.empty(graph.n_nodes, np.int32)
    ranks[order] = np.arange(graph.n_nodes)
    relations = {name: extract_values(graph, name, ranks) for name in sorted(graph.relations)}
    identifiers = list(filter(is_identifier, relations.values()))
    groups = find_linked_groups(build_incidence(list(relations.values())))
    searches: list[Iterable[Candidate]] = [chain(groups, *map(list_large_values, identifiers))]
    if graph.times is not None and identifiers:
        bounds = compute_quantile_bounds(derive_arrival_times(graph.events, graph.times)[order])
        searches += [find_arrival_bursts(v, bounds) for v in identifiers if not v.has_window]
    for name in relations:
        if (transfers := derive_transfers(graph.relations[name])) is not None:
            flows = Flows.create(name, transfers, ranks)
            searches += [find_cycles(flows), *find_fans(flows)]
    return SearchResult(order, relations, rank_candidates(searches, graph.n_nodes))
