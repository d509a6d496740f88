"""The groups that the searches propose, and their ranking."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from camostats.stats import SIGNIFICANCE_LEVEL

MAX_LEAD_COUNT = 1000  # per search


@dataclass(frozen=True)
class Candidate:
    """A group of `nodes`, by rank. Under the null, P(a search reaches `evidence` e) <= exp(−e).

    `priority` orders the candidates without positive evidence. A transfer pattern has the
    `transfer_rows` of its `relation`. `rarity` is as in `Ring`.
    """

    kind: str
    nodes: np.ndarray
    evidence: float
    priority: float
    relation: str | None = None
    transfer_rows: np.ndarray | None = None
    rarity: dict[str, float] = field(default_factory=dict)

    @property
    def score(self) -> float:
        return max(self.evidence, 0) / math.log(10)

    @property
    def p_value(self) -> float:
        return max(10**-self.score, 1e-300)

    @property
    def is_significant(self) -> bool:
        return self.p_value < SIGNIFICANCE_LEVEL


def select_best_indices(priorities: np.ndarray) -> np.ndarray:
    """Return the indices of the positive `priorities` and of `MAX_LEAD_COUNT` more, best first."""
    count = np.count_nonzero(priorities > 0) + MAX_LEAD_COUNT
    return np.argsort(-priorities, kind="stable")[:count]


def rank_candidates(searches: list[Iterable[Candidate]], n_nodes: int) -> list[Candidate]:
    """Return the results of all `searches` best first, with Bonferroni's correction for them.

    A candidate is dropped if better ones have over half of its nodes. If it is a significant
    transfer pattern, it extends the better pattern instead.
    """
    penalty = math.log(len(searches))
    candidates = [replace(c, evidence=c.evidence - penalty) for search in searches for c in search]
    ranked: list[Candidate] = []
    owners = np.full(n_nodes, -1)
    for candidate in sorted(candidates, key=lambda c: (-c.score, -c.priority)):
        indices = owners[candidate.nodes]
        if 2 * np.count_nonzero(indices >= 0) <= len(indices):
            index = len(ranked)
            ranked.append(candidate)
        elif candidate.is_significant and candidate.transfer_rows is not None:
            index = int(np.bincount(indices[indices >= 0]).argmax())
            if ranked[index].relation != candidate.relation:
                continue
            ranked[index] = _merge_patterns(ranked[index], candidate)
        else:
            continue
        owners[candidate.nodes[indices < 0]] = index
    return ranked


def _merge_patterns(better: Candidate, other: Candidate) -> Candidate:
    assert better.transfer_rows is not None and other.transfer_rows is not None
    has_both_fans = {better.kind, other.kind} == {"fan-in", "fan-out"}
    return replace(
        better,
        kind="scatter-gather" if has_both_fans else better.kind,
        nodes=np.union1d(better.nodes, other.nodes),
        transfer_rows=np.union1d(better.transfer_rows, other.transfer_rows),
    )
