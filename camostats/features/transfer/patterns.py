"""Search for the short cycles and the scatter-gather patterns that each transfer completes."""

import numpy as np

from camostats.core import prefetch_item
from camostats.features.transfer.index import Adjacency, TransferIndex
from camostats.features.transfer.scans import is_in_order
from camostats.parallel import kernel, map_row_blocks, open_thread_pool

MAX_FOLLOWED_TRANSFERS = 32  # per account and step, so a transfer costs O(32²)
CYCLE_LENGTHS = (2, 3, 4)
SCATTER_GATHER_ROLES = ("scatter", "middle", "gather")

_SCATTER, _MIDDLE, _GATHER = 3, 4, 5  # the columns after those of the cycles
_MAX_THREADS = 8  # each has 56 bytes per account


def count_patterns(index: TransferIndex, window: float) -> tuple[np.ndarray, np.ndarray]:
    """Count the patterns whose transfers precede their last one by at most `window`.

    A transfer u → v completes a cycle for each path of distinct accounts from v to u in time order.
    It completes a scatter-gather for each pair of other accounts (s, m) with s → u, and with
    s → m → v in time order.

    Returns the counts per outgoing position, for `CYCLE_LENGTHS` and then scatter-gather; and per
    participating account, for `CYCLE_LENGTHS` and then `SCATTER_GATHER_ROLES`.
    """
    incoming, outgoing = index.adjacencies["in"], index.adjacencies["out"]
    counts = np.zeros((len(outgoing.rows), _SCATTER + 1), np.int16)

    def search_block(start: int, stop: int) -> np.ndarray:
        totals = np.zeros((len(outgoing.offsets) - 1, _GATHER + 1), np.int64)
        _search_patterns(incoming, outgoing, window, index.is_strict, start, stop, counts, totals)
        return totals

    with open_thread_pool() as (_, thread_count), open_thread_pool(min(thread_count, _MAX_THREADS)):
        totals, *other_totals = map_row_blocks(search_block, outgoing.offsets)
    return counts, sum(other_totals, totals)


@kernel
def _find_latest(
    times: np.ndarray, start: int, stop: int, min_time: float, time: float, is_strict: bool
) -> tuple[int, int]:
    """Narrow a span of `times` to the latest from `min_time` that precede `time`.

    Equal times are included or excluded together, so the result is independent of their order.
    """
    low = start
    while low < stop:
        middle = (low + stop) // 2
        if is_in_order(times[middle], time, is_strict):
            low = middle + 1
        else:
            stop = middle
    while low > max(start, stop - MAX_FOLLOWED_TRANSFERS) and times[low - 1] >= min_time:
        low -= 1
    while start < low < stop and times[low] == times[low - 1]:
        low += 1
    return low, stop


@kernel
def _search_patterns(
    incoming: Adjacency,
    outgoing: Adjacency,
    window: float,
    is_strict: bool,
    first_account: int,
    stop_account: int,
    counts: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Fill the results of `count_patterns` for the transfers u → v from a range of accounts.

    Both patterns mark some accounts, and then search for paths x → y → end from a marked x. For a
    cycle, the payees of v are marked and the end is u. Otherwise the payers of u are, and it is v.
    """
    offsets, _, payers, times, successors = incoming
    marks = np.full(len(totals), np.nan)  # the time that a path from the account must follow
    for u in range(first_account, stop_account):
        for transfer in range(outgoing.offsets[u], outgoing.offsets[u + 1]):
            v, time = outgoing.partners[transfer], outgoing.times[transfer]
            min_time, later_v = time - window, outgoing.partners[min(transfer + 2, len(counts) - 1)]
            prefetch_item(outgoing.times, outgoing.offsets[later_v])
            prefetch_item(outgoing.partners, outgoing.offsets[later_v])
            prefetch_item(times, offsets[later_v])
            prefetch_item(payers, offsets[later_v])
            prefetch_item(successors, offsets[later_v])
            u_span = _find_latest(times, offsets[u], offsets[u + 1], min_time, time, is_strict)
            if time == np.inf or u_span[0] == u_span[1]:
                continue
            for is_cycle in (True, False):
                if is_cycle:
                    start, stop = outgoing.offsets[v], outgoing.offsets[v + 1]
                    marked = _find_latest(outgoing.times, start, stop, min_time, time, is_strict)
                    span, x_column, y_column = u_span, 2, 2
                    for position in range(marked[1] - 1, marked[0] - 1, -1):
                        marks[outgoing.partners[position]] = outgoing.times[position]
                else:
                    span = _find_latest(
                        times, offsets[v], offsets[v + 1], min_time, time, is_strict
                    )
                    marked, x_column, y_column = u_span, _SCATTER, _MIDDLE
                    for position in range(marked[0], marked[1]):
                        marks[payers[position]] = -np.inf
                marks[u] = marks[v] = np.nan
                for last in range(span[0], span[1]):
                    prefetch_item(times, offsets[payers[last]])
                    prefetch_item(payers, offsets[payers[last]])
                for last in range(span[0], span[1]):
                    y = payers[last]
                    if successors[last] < span[1] or y == u:  # only a payer's latest is needed
                        continue
                    if y == v:
                        counts[transfer, 0] = 1
                        continue
                    if is_cycle and is_in_order(marks[y], times[last], is_strict):
                        counts[transfer, 1] += 1
                        totals[y, 1] += 1
                    if marked[0] == marked[1]:
                        continue
                    start, stop = _find_latest(
                        times, offsets[y], offsets[y + 1], min_time, times[last], is_strict
                    )
                    for first in range(start, stop):
                        x = payers[first]
                        if (
                            is_in_order(marks[x], times[first], is_strict)
                            and successors[first] >= stop
                        ):
                            counts[transfer, x_column] += 1
                            totals[x, x_column] += 1
                            totals[y, y_column] += 1
                for position in range(marked[0], marked[1]):
                    marks[outgoing.partners[position] if is_cycle else payers[position]] = np.nan
            for column in range(_SCATTER + 1):
                count = counts[transfer, column]
                if count:
                    totals[u, _MIDDLE if column == _SCATTER else column] += count
                    totals[v, _GATHER if column == _SCATTER else column] += count
