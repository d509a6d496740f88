"""Label evidence: features computed from the known labels of a node's neighbours."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from camostats.core import FRAUD, UNKNOWN, Graph, Relation, mask_labels
from camostats.features.neighbours import compute_neighbour_means
from camostats.features.statistic import Statistic
from camostats.features.transfer.index import DIRECTIONS, get_partners, get_transfers
from camostats.features.transfer.statistic import TransferStatistic

EVIDENCE_FAMILIES = ("fraud-excess", "two-hop-excess", "fraud-exposure")

_MIN_STRENGTH, _MAX_STRENGTH = 0.5, 100.0


@dataclass(frozen=True)
class Prior:
    """A beta prior on the fraud rate of a node's neighbours.

    `strengths` holds a pseudo-count per relation. It is small where neighbours' labels correlate
    and large where they do not, so the scale of the evidence is independent of the label count.
    `partner_strengths` holds those of payers and of payees, by relation of transfers between nodes.
    """

    fraud_rate: float
    strengths: list[float]
    partner_strengths: dict[str, list[float]] = field(default_factory=dict)

    @classmethod
    def fit(cls, graph: Graph, labels: np.ndarray) -> Self:
        """Estimate the prior from the known entries of `labels`, by the method of moments."""
        is_known = labels != UNKNOWN
        rate = float(labels[is_known].mean()) if is_known.any() else 0.0

        def estimate_strength(counts: np.ndarray) -> float:
            label_counts, fraud_counts = counts
            rows = is_known & (label_counts > 0)
            products = (labels[rows] - rate) * (fraud_counts[rows] / label_counts[rows] - rate)
            # Sorting makes the rounding error of the sum independent of the node order.
            covariance = abs(np.sort(products).sum()) / (len(products) + 1)
            strength = rate * (1 - rate) / max(covariance, 1e-12) - 1
            return float(np.clip(strength, _MIN_STRENGTH, _MAX_STRENGTH))

        strengths = list(map(estimate_strength, count_labelled_neighbours(graph, labels)))
        partner_strengths = {
            name: list(map(estimate_strength, count_labelled_partners(graph, name, labels)))
            for name in _list_account_relations(graph)
        }
        return cls(rate, strengths, partner_strengths)

    def to_dict(self) -> dict[str, Any]:
        partners = {"partner_strengths": self.partner_strengths} if self.partner_strengths else {}
        return {"share": self.fraud_rate, "strengths": self.strengths, **partners}

    @classmethod
    def from_dict(cls, state: Mapping[str, Any]) -> Self:
        return cls(state["share"], state["strengths"], state.get("partner_strengths", {}))


def count_labelled_neighbours(graph: Graph, labels: np.ndarray) -> Iterator[np.ndarray]:
    """Yield a (2, N) array per relation: the counts of labelled and of fraud neighbours."""
    return _count_labels(graph.relations.values(), labels)


def count_labelled_partners(graph: Graph, name: str, labels: np.ndarray) -> Iterator[np.ndarray]:
    """Yield those counts for the payers and then the payees in the transfers of relation `name`."""
    return _count_labels(get_partners(get_transfers(graph, name)).values(), labels)


def _count_labels(relations: Iterable[Relation], labels: np.ndarray) -> Iterator[np.ndarray]:
    indicators = np.column_stack([labels != UNKNOWN, labels == FRAUD]).astype(np.float64)
    return ((relation @ indicators).T for relation in relations)


def _list_account_relations(graph: Graph) -> list[str]:
    return [
        name
        for name, r in graph.relations.items()
        if r.transfers is not None and not r.transfers.are_nodes
    ]


def list_evidence_statistics(graph: Graph, prior: Prior | None = None) -> list[Statistic]:
    """List the columns of `compute_label_evidence`; the one without a relation is the total."""
    one_hop, two_hop = (
        [Statistic(family, (name,)) for name in graph.relations] for family in EVIDENCE_FAMILIES[:2]
    )
    exposures = [
        TransferStatistic("fraud-exposure", (name,), direction=direction)
        for name in (prior.partner_strengths if prior else _list_account_relations(graph))
        for direction in DIRECTIONS
    ]
    return [*one_hop, Statistic("fraud-excess"), *two_hop, *exposures]


def compute_label_evidence(graph: Graph, labels: np.ndarray, prior: Prior) -> np.ndarray:
    """Return the evidence of `labels`, as a float32 column per `list_evidence_statistics`.

    The two-hop columns of a labelled node depend on its label, so training rows must come from
    `compute_out_of_fold_evidence`.
    """

    def compute_excesses(counts: Iterable[np.ndarray], strengths: list[float]) -> list[np.ndarray]:
        return [
            (fraud_counts - prior.fraud_rate * label_counts) / (label_counts + strength)
            for (label_counts, fraud_counts), strength in zip(counts, strengths, strict=True)
        ]

    excesses = compute_excesses(count_labelled_neighbours(graph, labels), prior.strengths)
    exposures = [
        exposure
        for name, strengths in prior.partner_strengths.items()
        for exposure in compute_excesses(count_labelled_partners(graph, name, labels), strengths)
    ]
    total = np.sum(excesses, axis=0).astype(np.float32)[:, None]
    two_hop_excesses = [
        np.nan_to_num(compute_neighbour_means(relation, total))
        for relation in graph.relations.values()
    ]
    return np.column_stack([*excesses, total, *two_hop_excesses, *exposures]).astype(np.float32)


def compute_out_of_fold_evidence(
    graph: Graph, shuffled_rows: np.ndarray, fold_count: int, prior: Prior | None = None
) -> np.ndarray:
    """Return the evidence of the labels of `shuffled_rows`, for every node, without leakage.

    Each of `shuffled_rows` uses only the labels outside its fold (see `iterate_folds`); every other
    node uses all of them. If `prior` is None, it is fitted anew for each fold.
    """

    def compute_evidence(labels: np.ndarray) -> np.ndarray:
        return compute_label_evidence(graph, labels, prior or Prior.fit(graph, labels))

    labels = mask_labels(graph.labels, shuffled_rows)
    evidence = compute_evidence(labels)
    for fold_rows, training_labels in iterate_folds(labels, shuffled_rows, fold_count):
        evidence[fold_rows] = compute_evidence(training_labels)[fold_rows]
    return evidence


def iterate_folds(
    labels: np.ndarray, shuffled_rows: np.ndarray, fold_count: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each fold `shuffled_rows[k::fold_count]`, and `labels` masked to the other folds.

    Leave-one-out would leak: in a clique, the fraud nodes would be exactly those with one fraud
    neighbour fewer.
    """
    for fold in range(min(fold_count, len(shuffled_rows))):
        fold_rows = shuffled_rows[fold::fold_count]
        training_labels = mask_labels(labels, shuffled_rows)
        training_labels[fold_rows] = UNKNOWN
        yield fold_rows, training_labels
