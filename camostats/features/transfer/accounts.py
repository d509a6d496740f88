"""The transfer statistics of accounts, which summarise all transfers of a graph."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial

import numpy as np

from camostats.features.neighbours import compute_neighbour_means, to_float32
from camostats.features.transfer import patterns, scans
from camostats.features.transfer.index import TransferIndex, get_partners
from camostats.features.transfer.statistic import TransferStatistic
from camostats.features.transfer.structure import summarize_structure

_BATCH_SIZE = 8  # statistics per pass over the partners


def compute_account_statistics(
    index: TransferIndex, statistics: Sequence[TransferStatistic]
) -> Iterator[tuple[TransferStatistic, np.ndarray]]:
    """Yield each of `statistics` with its value per account, in an unspecified order."""
    summarizer, requested = _AccountSummarizer(index), set(statistics)
    partner_means = [entry for entry in statistics if entry.inner]
    averaged = {entry.inner for entry in partner_means}
    own = list(dict.fromkeys(entry.inner or entry for entry in statistics))
    batch: dict[TransferStatistic, np.ndarray] = {}
    for statistic in own:
        with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
            values = summarizer.compute_column(statistic)
        if statistic in requested:
            yield statistic, values
        if statistic in averaged:
            batch[statistic] = to_float32(np.log1p(values))
        if batch and (len(batch) == _BATCH_SIZE or statistic == own[-1]):
            logarithms = np.column_stack(list(batch.values()))
            for direction, partners in get_partners(index.transfers).items():
                means = np.expm1(compute_neighbour_means(partners, logarithms))
                for entry in partner_means:
                    if entry.direction == direction and entry.inner in batch:
                        yield entry, means[:, list(batch).index(entry.inner)]
            batch.clear()


class _AccountSummarizer:
    """Computes one statistic at a time, and caches the last result that several share."""

    def __init__(self, index: TransferIndex) -> None:
        self.index = index
        self.get_patterns = lru_cache(1)(lambda window: patterns.count_patterns(index, window)[1])
        self.get_structure = lru_cache(1)(partial(summarize_structure, index.transfers))
        self.get_amount_summary = lru_cache(2)(partial(_summarize_amounts, index))
        self.get_peaks = lru_cache(1)(partial(_find_peaks, index))
        self.get_matches = lru_cache(1)(partial(_sum_matches, index))

    def compute_column(self, statistic: TransferStatistic) -> np.ndarray:
        family, currency, window = statistic.family, statistic.currency, statistic.length
        direction = statistic.direction or "in"
        match family:
            case "transfer-count":
                return np.diff(self.index.adjacencies[direction].offsets)
            case "partners":
                return get_partners(self.index.transfers)[direction].degrees
            case "pair-count" | "reciprocity" | "triangles" | "clustering":
                return self.get_structure()[family, statistic.direction]
            case "account-age" | "idle-time" | "active-time":
                return _summarize_times(self.index, direction)[family]
            case "burst" | "fan":
                return self.get_peaks(direction, window)[family]
            case "out-fraction":
                paid = self.get_amount_summary("out", currency)["total-amount"]
                return paid / (paid + self.get_amount_summary("in", currency)["total-amount"])
            case "pass-through":
                received = self.get_amount_summary("in", currency)["total-amount"]
                return np.minimum(self.get_matches(currency, window)[0] / received, 1)
            case "hold-time":
                matched, weighted_times = self.get_matches(currency, window)
                return weighted_times / matched
            case "cycles":
                return self.get_patterns(window)[:, patterns.CYCLE_LENGTHS.index(statistic.size)]
            case "scatter-gather":
                role_index = patterns.SCATTER_GATHER_ROLES.index(statistic.role)
                return self.get_patterns(window)[:, len(patterns.CYCLE_LENGTHS) + role_index]
            case _:
                return self.get_amount_summary(direction, currency)[family]


def _reduce_by_account(
    index: TransferIndex,
    function: np.ufunc,
    direction: str,
    values: np.ndarray,
    default: float = np.nan,
) -> np.ndarray:
    """Reduce `values`, one per position, by account. An account without any has `default`."""
    offsets = index.adjacencies[direction].offsets
    result, has_values = np.full(len(offsets) - 1, default, np.float64), np.diff(offsets) > 0
    result[has_values] = function.reduceat(values, offsets[:-1][has_values])
    return result


def _summarize_amounts(
    index: TransferIndex, direction: str, currency: str | None
) -> dict[str, np.ndarray]:
    amounts = index.get_amounts(direction, currency)
    minima, maxima = (_reduce_by_account(index, f, direction, amounts) for f in (np.fmin, np.fmax))
    is_unknown = np.isnan(amounts)
    counts = _reduce_by_account(index, np.add, direction, ~is_unknown)
    amounts[is_unknown] = 0
    totals = _reduce_by_account(index, np.add, direction, amounts, 0)
    means = (totals / counts).clip(minima, maxima)  # equal amounts have no rounding error
    amounts -= np.repeat(means, np.diff(index.adjacencies[direction].offsets))
    amounts[is_unknown] = 0
    variances = (
        _reduce_by_account(index, np.add, direction, np.square(amounts, out=amounts)) / counts
    )
    return {
        "total-amount": totals,
        "mean-amount": means,
        "min-amount": minima,
        "max-amount": maxima,
        "amount-variation": np.sqrt(variances) / means,
    }


def _summarize_times(index: TransferIndex, direction: str) -> dict[str, np.ndarray]:
    times = index.adjacencies[direction].times
    times = np.where(np.isinf(times), np.nan, times)
    first, last = (_reduce_by_account(index, f, direction, times) for f in (np.fmin, np.fmax))
    end = np.fmax.reduce(last, initial=np.nan)
    return {"account-age": end - first, "idle-time": end - last, "active-time": last - first}


def _find_peaks(index: TransferIndex, direction: str, window: float) -> dict[str, np.ndarray]:
    adjacency = index.adjacencies[direction]
    starts, stops = scans.find_windows(adjacency, adjacency, window, False)
    partner_counts = scans.count_partners(adjacency.successors, starts, stops)
    return {
        "burst": _reduce_by_account(index, np.maximum, direction, stops - starts, 0),
        "fan": _reduce_by_account(index, np.maximum, direction, partner_counts, 0),
    }


def _sum_matches(index: TransferIndex, currency: str | None, window: float) -> list[np.ndarray]:
    _, *matches = scans.match_payments(index, currency, window)
    return [_reduce_by_account(index, np.add, "out", values, 0) for values in matches]
