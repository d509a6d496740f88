"""The likelihood ratio of a group's shared values, against a configuration model.

Under the null, each relation deals its M stubs to its values at random. Under the alternative, a
group's D stubs are partitioned as by a Chinese restaurant process, and a value that c members hold
has n − c other holders with the probability π. With L = Σ (c − 1) links, the unsigned Stirling
number s, and the fraction f(n) of the stubs that are in values of size n::

    ratio = (M − D)^L / (D s(D, D − L)) × Π_values (1/4 + 3/4 π / f(n)) / C(n − 1, c − 1)

If the values are single edges, the alternative is instead a uniform matching of L pairs of stubs.
The evidence is the logarithm of the product over relations, times a prior that sums to at most 1
over all groups. By Markov's inequality, P(any group has evidence >= e) <= exp(−e) under the null.
"""

import math
from functools import partial

import numpy as np

from camostats.parallel import compile_kernel, kernel
from camostats.rings.incidence import Incidence

# The columns of a group's statistics, which have a row per relation: D, L and Σ of the value terms.
STUBS, LINKS, VALUE_TERMS = range(3)

_TABLE_SIZE = 128

# For kernels that allocate nothing. Reference counting of their tuples would dominate their time.
buffer_kernel = partial(compile_kernel, _nrt=False)


def _tabulate_log_stirling() -> np.ndarray:
    """Return ln s(D, K), from the recurrence s(D + 1, K) = D s(D, K) + s(D, K − 1)."""
    table = np.full((_TABLE_SIZE, _TABLE_SIZE), -np.inf)
    table[1, 1] = 0
    for count in range(1, _TABLE_SIZE - 1):
        table[count + 1, 1:] = np.logaddexp(math.log(count) + table[count, 1:], table[count, :-1])
    return table


_LOG_STIRLING = _tabulate_log_stirling()
_LOG_FACTORIALS = np.array([math.lgamma(count + 1) for count in range(_TABLE_SIZE)])


@kernel
def compute_log_binomial(total: int, count: int) -> float:
    if total < _TABLE_SIZE:
        return _LOG_FACTORIALS[total] - _LOG_FACTORIALS[count] - _LOG_FACTORIALS[total - count]
    return math.lgamma(total + 1) - math.lgamma(count + 1) - math.lgamma(total - count + 1)


@kernel
def compute_log_stirling(stub_count: int, value_count: int) -> float:
    """Return ln s(D, K) or, for a large D, the upper bound ln(Γ(α + D) / (Γ(α) α^K))."""
    if stub_count < _TABLE_SIZE:
        return _LOG_STIRLING[stub_count, value_count]
    fraction = value_count / (stub_count + 1)
    alpha = stub_count * fraction**1.3 / (2 - 2 * fraction)  # any α > 0 is valid; this is near-best
    return math.lgamma(alpha + stub_count) - math.lgamma(alpha) - value_count * math.log(alpha)


@kernel
def compute_value_term(size: int, member_count: int, size_fraction: float) -> float:
    """Return the logarithm of a value's factor, with π = 1 / ((n − c + 1) (n − c + 2))."""
    if member_count < 2:
        return 0.0
    probability = 1 / ((size - member_count + 1.0) * (size - member_count + 2.0))
    log_ratio = math.log(0.25 + 0.75 * probability / size_fraction)
    return log_ratio - compute_log_binomial(size - 1, member_count - 1)


@kernel
def _compute_log_matching_ratio(stub_total: float, stubs: int, links: int) -> float:
    """Return −ln of the expected number of ways in which D `stubs` form L `links`, as edges."""
    half_total = max(stub_total + 1, stubs + 1.0) / 2
    log_inverse_chance = math.lgamma(half_total) - math.lgamma(half_total - links)
    log_count = math.lgamma(stubs + 1) - math.lgamma(stubs - 2 * links + 1) - math.lgamma(links + 1)
    return log_inverse_chance - log_count + links * math.log(4)


@buffer_kernel
def compute_evidence(incidence: Incidence, statistics: np.ndarray, size: int) -> float:
    """Return the evidence of a group of `size` nodes, from its `statistics` of shape (R, 3).

    Each relation takes part with the prior probability 1 / (R + 1), and the size k has the prior
    probability 1 / (k (k + 1)).
    """
    n_nodes, stub_totals = len(incidence.node_offsets) - 1, incidence.stub_totals
    evidence = -1 - compute_log_binomial(n_nodes, size) - math.log(max(size, 1) * (size + 1))
    for relation in range(len(stub_totals)):
        stubs, links = int(statistics[relation, STUBS]), int(statistics[relation, LINKS])
        if not links:
            continue
        if incidence.are_edges[relation]:
            log_ratio = _compute_log_matching_ratio(stub_totals[relation], stubs, links)
        else:
            log_ratio = links * math.log(max(stub_totals[relation] - stubs, 1.0))
            log_ratio += statistics[relation, VALUE_TERMS]
            log_ratio -= compute_log_stirling(stubs, stubs - links)
        evidence += max(log_ratio - math.log(stubs * len(stub_totals)), 0.0)
    return evidence
