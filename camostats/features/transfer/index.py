"""Transfers grouped by account and sorted by time, and each account's distinct partners."""

from dataclasses import dataclass
from typing import NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np
import scipy.sparse as sp

from camostats.core import EdgeRelation, Graph, Transfers
from camostats.errors import CamostatsError
from camostats.parallel import kernel

DIRECTIONS = ("in", "out")


class Adjacency(NamedTuple):
    """The transfers of one direction. Account a has the positions `offsets[a]:offsets[a + 1]`."""

    offsets: np.ndarray
    rows: np.ndarray  # the index in `Transfers`
    partners: np.ndarray
    times: np.ndarray  # ascending within an account; infinite if unknown
    successors: np.ndarray  # the next position with the same two accounts, or `len(rows)`


@dataclass(frozen=True)
class TransferIndex:
    """The `Adjacency` of each direction, without self-transfers.

    Ties in time are ordered by amount and currency, so sums do not depend on the row order. If
    `is_strict`, a transfer precedes another only if its time is lower, and else also if equal.
    """

    transfers: Transfers
    adjacencies: dict[str, Adjacency]
    is_strict: bool

    @classmethod
    def create(cls, transfers: Transfers) -> Self:
        """Index `transfers`. Without times, all have time 0; an unknown account is a new one."""
        has_times = transfers.times is not None
        times = np.zeros(len(transfers)) if transfers.times is None else transfers.times
        times = np.where(np.isnan(times), np.inf, times)
        sources, targets, count = transfers.sources, transfers.targets, transfers.account_count
        if transfers.are_nodes:
            accounts = np.stack([sources, targets])
            unknown_count = int(np.count_nonzero(accounts < 0))
            accounts[accounts < 0] = np.arange(count, count + unknown_count)
            (sources, targets), count = accounts, count + unknown_count
        keys = (transfers.currencies, transfers.amounts, times)
        rows = np.lexsort([key for key in keys if key is not None]).astype(np.int32)
        rows = rows[(sources != targets)[rows]]
        sources, targets, times = sources[rows], targets[rows], times[rows]
        adjacencies = {
            "in": Adjacency(*_group_by_account(targets, sources, times, rows, count)),
            "out": Adjacency(*_group_by_account(sources, targets, times, rows, count)),
        }
        return cls(transfers, adjacencies, transfers.are_nodes and has_times)

    def get_amounts(self, direction: str, currency: str | None) -> np.ndarray:
        """Return the amount at each position, or NaN if it is unknown or not in `currency`."""
        return select_amounts(self.transfers, currency)[self.adjacencies[direction].rows]


def get_transfers(graph: Graph, name: str) -> Transfers:
    """Return the transfers of the relation `name`, or raise if it has none."""
    if (transfers := graph.relations[name].transfers) is None:
        raise CamostatsError(
            f"relation {name} of {graph.name} has no transfers, which the model reads; build it "
            "with --source and --target"
        )
    return transfers


def list_currencies(transfers: Transfers, limit: int = 3) -> list[str | None]:
    """List the currencies that get columns: [None] for a single one, and [] without amounts."""
    if transfers.amounts is None:
        return []
    return [None] if transfers.currencies is None else list(transfers.currency_names[:limit])


def select_amounts(transfers: Transfers, currency: str | None) -> np.ndarray:
    """Return the amounts in `currency`, and NaN for the others. None is the most frequent one."""
    names = (*transfers.currency_names, currency)
    if transfers.amounts is None:
        return np.full(len(transfers), np.nan)
    if transfers.currencies is None:
        return transfers.amounts
    code = 0 if currency is None else names.index(currency)
    return np.where(transfers.currencies == code, transfers.amounts, np.nan)


def count_pair_transfers(transfers: Transfers) -> sp.csr_array:
    """Return the number of transfers from each account to each other account."""
    mask = transfers.sources != transfers.targets
    pairs = transfers.sources[mask], transfers.targets[mask]
    shape = (transfers.account_count,) * 2
    return sp.csr_array((np.ones(len(pairs[0]), np.int32), pairs), shape=shape)


_partner_cache: WeakKeyDictionary[Transfers, dict[str, EdgeRelation]] = WeakKeyDictionary()


def get_partners(transfers: Transfers) -> dict[str, EdgeRelation]:
    """Return each account's distinct payers ("in") and payees ("out").

    The matrices are not symmetric, so only `degrees` and `@` are valid.
    """
    if transfers not in _partner_cache:
        counts = count_pair_transfers(transfers)
        _partner_cache[transfers] = {
            direction: EdgeRelation(matrix.indptr, matrix.indices)
            for direction, matrix in (("in", counts.T.tocsr()), ("out", counts))
        }
    return _partner_cache[transfers]


@kernel
def _group_by_account(
    accounts: np.ndarray, partners: np.ndarray, times: np.ndarray, rows: np.ndarray, count: int
) -> tuple[np.ndarray, ...]:
    """Return the fields of `Adjacency`, by a stable counting sort on `accounts` < `count`."""
    offsets = np.zeros(count + 2, np.int64)
    for account in accounts:
        offsets[account + 2] += 1
    for account in range(count):
        offsets[account + 2] += offsets[account + 1]
    sorted_rows, sorted_partners = np.empty_like(rows), np.empty_like(partners)
    sorted_times, successors = np.empty_like(times), np.empty_like(rows)
    for index, account in enumerate(accounts):
        position = offsets[account + 1]
        offsets[account + 1] += 1
        sorted_rows[position], sorted_partners[position] = rows[index], partners[index]
        sorted_times[position] = times[index]
    next_positions = np.full(count, len(rows), np.int32)
    for account in range(count - 1, -1, -1):
        for position in range(offsets[account + 1] - 1, offsets[account] - 1, -1):
            successor = next_positions[sorted_partners[position]]
            successors[position] = successor if successor < offsets[account + 1] else len(rows)
            next_positions[sorted_partners[position]] = position
    return offsets[:-1], sorted_rows, sorted_partners, sorted_times, successors
