"""The transfers of a relation, prepared for the search for cycles and fans."""

from dataclasses import dataclass

import numpy as np

from camostats.core import Relation, Transfers
from camostats.rings.candidates import Candidate
from camostats.rings.concentration import compute_quantile_bounds


def derive_transfers(relation: Relation) -> Transfers | None:
    """Return the transfers of `relation` or, failing that, its directed edges as transfers."""
    if relation.transfers is not None or not relation.has_direction:
        return relation.transfers
    assert relation.directed is not None
    return Transfers(*relation.directed.get_edges(), relation.n_nodes, relation.directed.weights)


@dataclass(frozen=True)
class Flows:
    """The transfers between distinct, known accounts, sorted by source, time, amount and target.

    `rows` are their indices in `Transfers`. If the accounts are nodes, they are numbered by rank.
    Otherwise the transfers are nodes, with the `transfer_ranks`. The bounds are quantile bounds.
    """

    relation: str
    account_count: int
    rows: np.ndarray
    sources: np.ndarray
    targets: np.ndarray
    time_bounds: np.ndarray
    amount_bounds: np.ndarray
    transfer_ranks: np.ndarray | None

    @classmethod
    def create(cls, relation: str, transfers: Transfers, ranks: np.ndarray) -> "Flows":
        sources, targets = transfers.sources, transfers.targets
        rows = np.flatnonzero((sources != targets) & (sources >= 0) & (targets >= 0))
        sources, targets = sources[rows], targets[rows]
        if not transfers.are_nodes:
            sources, targets = ranks[sources], ranks[targets]
        times, amounts = (
            compute_quantile_bounds(np.full(len(rows), np.nan) if values is None else values[rows])
            for values in (transfers.times, transfers.amounts)
        )
        order = np.lexsort((targets, amounts[:, 0], times[:, 0], sources))
        arrays = (array[order] for array in (rows, sources, targets, times, amounts))
        transfer_ranks = ranks[rows[order]] if transfers.are_nodes else None
        return cls(relation, transfers.account_count, *arrays, transfer_ranks=transfer_ranks)  # type: ignore[misc]

    def create_candidate(
        self, kind: str, indices: np.ndarray, evidence: float, rarity: dict[str, float]
    ) -> Candidate:
        """Return the pattern of the transfers at `indices`."""
        if self.transfer_ranks is None:
            nodes = np.union1d(self.sources[indices], self.targets[indices])
        else:
            nodes = self.transfer_ranks[indices]
        return Candidate(kind, nodes, evidence, evidence, self.relation, self.rows[indices], rarity)
