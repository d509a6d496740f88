"""Cycles: transfers in time order that return similar amounts to the first account.

In a configuration model with shuffled times and amounts, a cycle from account a₀ through a₁, a₂, …
has the weight 1 / (in-degree(a₀) out-degree(a₁) out-degree(a₂) …), and the expected total weight of
the cycles of one length is at most 1. The evidence adds the concentration of times and amounts.
"""

import math
from collections.abc import Iterator

import numpy as np

from camostats.parallel import kernel
from camostats.rings.candidates import Candidate, select_best_indices
from camostats.rings.concentration import calibrate_evidence, compute_range_evidence, compute_rarity
from camostats.rings.flows import Flows

_MIN_LENGTH, _MAX_LENGTH = 3, 20
_MAX_FOLLOWED_TRANSFERS = 16  # per account and step
_MAX_STEPS = 256  # per first transfer
_MIN_PATH_EVIDENCE = -3.0
_MIN_EVIDENCE = -7.0


def find_cycles(flows: Flows) -> Iterator[Candidate]:
    """Yield the best cycle that each transfer starts, unless its evidence is very low."""
    offsets = np.searchsorted(flows.sources, np.arange(flows.account_count + 1))
    lengths = np.arange(_MAX_LENGTH + 1).clip(_MIN_LENGTH)
    # The prior of each length, the options of ignoring times or amounts, and any clustering.
    penalties = np.log(4 * (lengths - 1) * (lengths - 2) * _estimate_inflation(flows, offsets))
    in_degrees = np.bincount(flows.targets, minlength=flows.account_count)
    bounds = flows.time_bounds, flows.amount_bounds
    paths = _search_cycles(offsets, flows.sources, flows.targets, in_degrees, *bounds, penalties)
    for index in select_best_indices(np.array([evidence for _, evidence in paths])):
        path, evidence = paths[index]
        path_bounds = np.stack([flows.time_bounds[path], flows.amount_bounds[path]], axis=1)
        yield flows.create_candidate("cycle", path, evidence, compute_rarity(path_bounds))


def _estimate_inflation(flows: Flows, offsets: np.ndarray) -> np.ndarray:
    """Return the factor by which the cycles of each length exceed the null, as among friends.

    Their total weight is the expected number of returns of one random walk from each account.
    """
    rng, degrees = np.random.default_rng(0), np.diff(offsets)
    origins = accounts = np.flatnonzero(degrees)
    return_counts = np.zeros(_MAX_LENGTH + 1)
    for length in range(1, _MAX_LENGTH + 1):
        accounts = flows.targets[offsets[accounts] + rng.integers(degrees[accounts])]
        return_counts[length] = np.count_nonzero(accounts == origins)
        continues = (accounts != origins) & (degrees[accounts] > 0)
        origins, accounts = origins[continues], accounts[continues]
    return (return_counts / 2).clip(1)  # halved, because a count of 2 is within the noise


@kernel
def _search_cycles(
    offsets: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
    in_degrees: np.ndarray,
    times: np.ndarray,
    amounts: np.ndarray,
    penalties: np.ndarray,
) -> list[tuple[np.ndarray, float]]:
    """Search depth-first from each transfer, and return (transfers, evidence) per cycle.

    k ordered time gaps with the total quantile range G have p = G^k / k!.
    """
    path, stops = np.zeros(_MAX_LENGTH, np.int64), np.zeros(_MAX_LENGTH, np.int64)
    # Per depth: the log weight, the total time gap, and the lowest and highest amount.
    states = np.zeros((_MAX_LENGTH, 4))
    results = [(path, 0.0)][:0]
    for first in range(len(sources)):
        origin, best_path, best_evidence = sources[first], path[:0], _MIN_EVIDENCE
        if not in_degrees[origin]:
            continue
        path[0], depth, is_extended = first, 0, True
        states[0, 2], states[0, 3] = amounts[first, 0], amounts[first, 1]
        for _ in range(_MAX_STEPS):
            if is_extended:
                account, depth = targets[path[depth]], depth + 1
                low, high = offsets[account], offsets[account + 1]
                while low < high:
                    middle = (low + high) // 2
                    if times[middle, 0] < times[path[depth - 1], 0]:
                        low = middle + 1
                    else:
                        high = middle
                path[depth] = low - 1
                stops[depth] = min(low + _MAX_FOLLOWED_TRANSFERS, offsets[account + 1])
            while depth and path[depth] + 1 >= stops[depth]:
                depth -= 1
            if not depth:
                break
            path[depth] += 1
            transfer, account = path[depth], sources[path[depth]]
            log_weight = states[depth - 1, 0] - math.log(offsets[account + 1] - offsets[account])
            gap = states[depth - 1, 1] + times[transfer, 1] - times[path[depth - 1], 0]
            lowest = min(states[depth - 1, 2], amounts[transfer, 0])
            highest = max(states[depth - 1, 3], amounts[transfer, 1])
            evidence = log_weight + compute_range_evidence(highest - lowest, depth + 1)
            evidence += calibrate_evidence(math.lgamma(depth + 1) - depth * math.log(gap), depth)
            is_extended = evidence > _MIN_PATH_EVIDENCE and depth + 1 < _MAX_LENGTH
            for index in range(depth):
                is_extended &= sources[path[index]] != targets[transfer]
            if targets[transfer] == origin and depth + 1 >= _MIN_LENGTH:
                evidence -= math.log(in_degrees[origin]) + penalties[depth + 1]
                if evidence > best_evidence:
                    best_path, best_evidence = path[: depth + 1].copy(), evidence
            states[depth, 0], states[depth, 1] = log_weight, gap
            states[depth, 2], states[depth, 3] = lowest, highest
        if len(best_path):
            results.append((best_path, best_evidence))
    return results
