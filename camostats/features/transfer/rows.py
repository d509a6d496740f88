"""The transfer statistics of graphs whose nodes are transfers. Each reads only earlier ones."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from camostats.core import FRAUD, Graph, Transfers
from camostats.features.transfer import patterns, scans
from camostats.features.transfer.index import Adjacency, TransferIndex
from camostats.features.transfer.statistic import TransferStatistic


def compute_row_statistics(
    graph: Graph, index: TransferIndex, statistics: Sequence[TransferStatistic]
) -> Iterator[tuple[TransferStatistic, np.ndarray]]:
    """Yield each of `statistics` with its values; NaN for self-transfers and unknown times."""
    scanner = _RowScanner(graph, index)
    for statistic in statistics:
        queries = index.adjacencies["in" if statistic.role == "target" else "out"]
        values = np.full(graph.n_nodes, np.nan)
        with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
            values[queries.rows] = scanner.compute_column(statistic, queries)
        values[queries.rows[np.isinf(queries.times)]] = np.nan
        yield statistic, values


class _RowScanner:
    def __init__(self, graph: Graph, index: TransferIndex) -> None:
        self.index = index
        self.get_patterns = lru_cache(1)(lambda window: patterns.count_patterns(index, window)[0])
        self.get_fraud_index = lru_cache(1)(partial(_index_frauds, graph, index.transfers))

    def compute_column(self, statistic: TransferStatistic, queries: Adjacency) -> np.ndarray:
        """Return the value of `statistic` at each position of `queries`."""
        index, family, window = self.index, statistic.family, statistic.length
        if family in ("cycles", "scatter-gather"):
            column = patterns.CYCLE_LENGTHS.index(statistic.size) if statistic.size else -1
            return self.get_patterns(window)[:, column]
        if family == "pass-through":
            balances = scans.match_payments(index, statistic.currency, window)[0]
            ratios = index.get_amounts("out", statistic.currency) / balances
            return np.where(balances > 0, ratios, np.nan)
        direction = statistic.direction or "in"
        history = (self.get_fraud_index() if family == "fraud-exposure" else index).adjacencies[
            direction
        ]
        starts, stops = scans.find_windows(queries, history, window, index.is_strict)
        if family == "fan":
            return scans.count_partners(history.successors, starts, stops)
        if family in ("transfer-count", "fraud-exposure"):
            return stops - starts
        has_history = stops > starts
        first, last = starts[has_history], stops[has_history] - 1
        values = np.full(len(starts), np.nan if family == "hold-time" else 0.0)
        if family == "hold-time":
            values[has_history] = queries.times[has_history] - history.times[last]
        else:
            amounts = np.nan_to_num(index.get_amounts(direction, statistic.currency))
            totals_before, totals_after = scans.accumulate_amounts(history.offsets, amounts)
            values[has_history] = totals_after[last] - totals_before[first]
        return values


def _index_frauds(graph: Graph, transfers: Transfers) -> TransferIndex:
    """Index the transfers by the time of their fraud label; the others have no time."""
    times = np.where(
        graph.labels == FRAUD, np.nan if transfers.times is None else transfers.times, np.nan
    )
    if graph.label_times is not None:
        times = np.maximum(times, graph.label_times)
    return TransferIndex.create(replace(transfers, times=times, amounts=None, currencies=None))
