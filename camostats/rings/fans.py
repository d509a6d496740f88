"""Fans: one account's partners that are alike in time, amount or number of transfers."""

from collections.abc import Iterator

import numpy as np

from camostats.rings.bursts import find_bursts
from camostats.rings.candidates import Candidate
from camostats.rings.concentration import compute_quantile_bounds, compute_rarity
from camostats.rings.flows import Flows

# A pair whose middle half of transfers spans more of the period is recurring, like rent or wages.
_MAX_PAIR_SPAN = 0.15


def find_fans(flows: Flows) -> list[Iterator[Candidate]]:
    """Return the searches for fan-ins and for fan-outs.

    The unit is an ordered pair of accounts, with the median time and amount of its transfers.
    """
    pair_codes = flows.sources.astype(np.int64) * flows.account_count + flows.targets
    by_time = np.argsort(pair_codes, kind="stable")
    by_amount = np.lexsort((flows.amount_bounds[:, 0], pair_codes))
    _, starts, counts = np.unique(pair_codes[by_time], return_index=True, return_counts=True)
    medians = starts + (counts - 1) // 2
    features = [flows.time_bounds[by_time[medians]], flows.amount_bounds[by_amount[medians]]]
    # Quantiles among pairs, because a few pairs can have most of the transfers.
    values = [np.where(np.ptp(bounds, axis=1) < 1, bounds[:, 0], np.nan) for bounds in features]
    bounds = np.stack([*map(compute_quantile_bounds, [*values, counts.astype(float)])], axis=1)
    times = flows.time_bounds[by_time, 0]
    spans = times[starts + counts - 1 - counts // 4] - times[starts + counts // 4]
    pairs = np.flatnonzero(spans <= _MAX_PAIR_SPAN)

    def search_hubs(kind: str, accounts: np.ndarray) -> Iterator[Candidate]:
        hubs = accounts[by_time[starts[pairs]]]
        sorted_pairs = pairs[np.argsort(hubs, kind="stable")]
        offsets = np.append(0, np.cumsum(np.bincount(hubs)))
        for entries, evidence in find_bursts(offsets, bounds[sorted_pairs]):
            indices = [by_time[starts[p] : starts[p] + counts[p]] for p in sorted_pairs[entries]]
            rarity = compute_rarity(bounds[sorted_pairs[entries]])
            yield flows.create_candidate(kind, np.concatenate(indices), evidence, rarity)

    return [search_hubs("fan-in", flows.targets), search_hubs("fan-out", flows.sources)]
