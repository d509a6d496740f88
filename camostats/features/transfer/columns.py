"""Choose the windows of the transfer statistics, and compute them for either type of node."""

from collections.abc import Iterator, Sequence

import numpy as np

from camostats.core import Graph
from camostats.features.transfer.accounts import compute_account_statistics
from camostats.features.transfer.index import TransferIndex, get_transfers
from camostats.features.transfer.rows import compute_row_statistics
from camostats.features.transfer.statistic import TransferStatistic
from camostats.features.windows import GAP_QUANTILE, select_round_windows

_SCRATCH_BYTES_PER_TRANSFER = 130  # the peak of the index and the scans


def estimate_transfer_memory(graph: Graph, statistics: Sequence[TransferStatistic]) -> int:
    """Return the peak bytes of `compute_transfer_statistics`, without its results."""
    sizes = (len(get_transfers(graph, statistic.relations[0])) for statistic in statistics)
    return _SCRATCH_BYTES_PER_TRANSFER * max(sizes, default=0)


def choose_transfer_windows(graph: Graph) -> list[float]:
    """Return up to four round lengths, from the gaps between an account's transfers to the span."""
    quantiles, spans = [], []
    for transfers in (relation.transfers for relation in graph.relations.values()):
        if transfers is None or (times := transfers.times) is None:
            continue
        order = np.argsort(times)
        for accounts in transfers.sources, transfers.targets:
            # Sorting the packed keys is several times faster than a stable `argsort`.
            keys = np.sort(accounts[order].astype(np.int64) << 32 | np.arange(len(order)))
            is_same_account = (np.diff(keys >> 32) == 0) & (keys[1:] >= 0)
            gaps = np.diff(times[order[keys & 0xFFFFFFFF]])[is_same_account]
            if len(gaps := gaps[gaps > 0]):
                quantiles.append(np.quantile(gaps, GAP_QUANTILE))
                spans.append(np.nanmax(times) - np.nanmin(times))
    return select_round_windows(quantiles, max(spans), graph.time_zone) if quantiles else []


def compute_transfer_statistics(
    graph: Graph, statistics: Sequence[TransferStatistic]
) -> Iterator[tuple[TransferStatistic, np.ndarray]]:
    """Yield each of `statistics` with its value per node, in an unspecified order."""
    for name in dict.fromkeys(statistic.relations[0] for statistic in statistics):
        selection = [statistic for statistic in statistics if statistic.relations[0] == name]
        index = TransferIndex.create(get_transfers(graph, name))
        if index.transfers.are_nodes:
            yield from compute_row_statistics(graph, index, selection)
        else:
            yield from compute_account_statistics(index, selection)
