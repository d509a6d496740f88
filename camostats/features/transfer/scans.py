"""Linear scans over each account's transfers in time order: sliding windows and FIFO matching."""

import numpy as np

from camostats.features.transfer.index import Adjacency, TransferIndex
from camostats.parallel import kernel, map_row_blocks


def find_windows(
    queries: Adjacency, history: Adjacency, window: float, is_strict: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the span of `history` that precedes each of `queries` by at most `window`.

    The span holds transfers of the same account, and is empty for a query without a time.
    """
    starts, stops = np.empty((2, len(queries.rows)), np.int32)
    map_row_blocks(
        lambda a, b: _find_windows(queries, history, window, is_strict, a, b, starts, stops),
        queries.offsets,
    )
    return starts, stops


def match_payments(index: TransferIndex, currency: str | None, window: float) -> np.ndarray:
    """Match outgoing amounts to those received at most `window` before, first in, first out.

    Returns shape (3, outgoing transfers): the unspent amount before the transfer's time, the
    matched amount, and the sum of each matched part times its holding time.
    """
    incoming, outgoing = index.adjacencies["in"], index.adjacencies["out"]
    starts, stops = find_windows(outgoing, incoming, window, index.is_strict)
    received, paid = index.get_amounts("in", currency), index.get_amounts("out", currency)
    for amounts in received, paid:
        amounts[np.isnan(amounts)] = 0
    totals, out = accumulate_amounts(incoming.offsets, received), np.zeros((3, len(paid)))
    _match_payments(incoming.times, received, totals, outgoing, paid, starts, stops, out)
    return out


@kernel
def is_in_order(time: float, other_time: float, is_strict: bool) -> bool:
    """Return whether `time` is earlier than `other_time`, or equal unless `is_strict`."""
    return time < other_time if is_strict else time <= other_time


@kernel
def count_partners(successors: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Return the number of distinct partners in each span of `find_windows`."""
    counts, is_repeat = np.zeros(len(starts), np.int32), np.zeros(len(successors) + 1, np.bool_)
    start = stop = count = 0
    for query in range(len(starts)):
        while stop < stops[query]:
            count += not is_repeat[stop]
            is_repeat[successors[stop]] = True
            stop += 1
        while start < starts[query]:
            count -= successors[start] >= stop
            is_repeat[successors[start]] = False
            start += 1
        counts[query] = count
    return counts


@kernel
def accumulate_amounts(offsets: np.ndarray, amounts: np.ndarray) -> np.ndarray:
    """Return the sums of the account's `amounts` before and after each position, shape (2, T)."""
    totals = np.empty((2, len(amounts)))
    for account in range(len(offsets) - 1):
        total = 0.0
        for position in range(offsets[account], offsets[account + 1]):
            totals[0, position] = total
            total += amounts[position]
            totals[1, position] = total
    return totals


@kernel
def _find_windows(
    queries: Adjacency,
    history: Adjacency,
    window: float,
    is_strict: bool,
    first_account: int,
    stop_account: int,
    starts: np.ndarray,
    stops: np.ndarray,
) -> None:
    """Fill `starts` and `stops`, which never decrease, for a range of accounts."""
    times = history.times
    for account in range(first_account, stop_account):
        start = stop = history.offsets[account]
        limit = history.offsets[account + 1]
        for query in range(queries.offsets[account], queries.offsets[account + 1]):
            time = queries.times[query]
            if time == np.inf:
                start = stop = limit
            while stop < limit and is_in_order(times[stop], time, is_strict):
                stop += 1
            while start < stop and times[start] < time - window:
                start += 1
            starts[query], stops[query] = start, stop


@kernel
def _match_payments(
    receipt_times: np.ndarray,
    unspent: np.ndarray,
    totals: np.ndarray,
    outgoing: Adjacency,
    paid: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out` as `match_payments` describes, and subtract the matches from `unspent`."""
    head = 0  # the oldest receipt that may have an unspent amount
    for account in range(len(outgoing.offsets) - 1):
        previous_time, balance = -np.inf, 0.0
        for payment in range(outgoing.offsets[account], outgoing.offsets[account + 1]):
            time, stop, head = outgoing.times[payment], stops[payment], max(head, starts[payment])
            if time > previous_time:  # payments with equal times have the same balance
                previous_time, balance = time, 0.0
                if head < stop:
                    balance = unspent[head] + (totals[1, stop - 1] - totals[1, head])
            out[0, payment], remainder = balance, paid[payment]
            while remainder > 0 and head < stop:
                part = min(remainder, unspent[head])
                out[1, payment] += part
                out[2, payment] += part * (time - receipt_times[head])
                remainder -= part
                unspent[head] -= part
                head += unspent[head] == 0
