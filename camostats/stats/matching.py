"""Ranks within strata of equal or similar covariates. The strata do not depend on labels."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri

from camostats.core import Graph
from camostats.features import (
    Statistic,
    get_numeric_column,
    locate_table_rows,
    resolve_statistic,
)
from camostats.parallel import kernel
from camostats.stats.covariates import Covariates

_MIN_POOL_SIZE = 12  # nodes; enough to fit a linear trend in two covariates
_NODES_PER_COVARIATE = 6  # in a pool, for more covariates
_MIN_PERCENTILE_STRATUM_SIZE = 20


def compute_matched_percentiles(
    graph: Graph,
    table: pd.DataFrame,
    statistics: Sequence[Statistic] | None = None,
    match: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Return each value's mid-rank percentile (0 to 1) in its stratum; NaN if undefined.

    `statistics` describes the columns of `table`; by default they are looked up by name. `match`
    is a result of `resolve_match`.
    """
    percentiles = np.full(table.shape, np.nan, order="F")
    for index, (rows, _, ranks) in enumerate(
        iterate_matched_ranks(graph, table, match, statistics)
    ):
        percentiles[rows, index] = 0.5 + ranks
    return pd.DataFrame(percentiles, table.index, table.columns, copy=False)


def iterate_matched_ranks(
    graph: Graph,
    table: pd.DataFrame,
    match: pd.DataFrame | None,
    statistics: Sequence[Statistic] | None = None,
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield per column the rows of `table` that can be ranked, their strata and centred ranks."""
    nodes = np.arange(graph.n_nodes)[locate_table_rows(graph, table)]
    statistics = statistics or [resolve_statistic(graph, column) for column in table.columns]
    for column, statistic in zip(table.columns, statistics, strict=True):
        values = get_numeric_column(table, column)
        covariates = Covariates.from_statistic(graph, statistic, match)
        rows = np.flatnonzero(np.isfinite(values) & covariates.find_complete_nodes(nodes))
        covariates = covariates.select_nodes(nodes[rows])
        yield rows, *compute_matched_ranks(values[rows], covariates, _MIN_PERCENTILE_STRATUM_SIZE)


def compute_matched_ranks(
    values: np.ndarray, covariates: Covariates, min_stratum_size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each node's stratum, and the centred rank of its value within that stratum.

    A combination of covariates with at least `min_stratum_size` nodes is a stratum. Rarer ones are
    pooled with their nearest neighbours and detrended before ranking, because PageRank is nearly a
    function of degree and would otherwise rank a pool by degree alone.
    """
    numbers, groups = covariates.numbers, covariates.groups
    codes = groups = np.zeros(len(values), np.int64) if groups is None else _encode_sorted(groups)
    for number in numbers:
        number_codes, distinct = pd.factorize(number, sort=True)
        is_first = not codes.any()
        codes = number_codes if is_first else _encode_sorted(codes * len(distinct) + number_codes)
    sizes = np.bincount(codes)
    is_rare = sizes < min_stratum_size
    if not numbers or not is_rare.any():
        return codes, compute_centred_ranks(values, codes)
    pooled = np.flatnonzero(is_rare[codes])
    examples = np.empty(len(sizes), np.int64)  # a node of each combination
    examples[codes[pooled]] = pooled
    examples = examples[is_rare]
    pools = _assign_pools(
        np.column_stack([_compute_coordinates(number[examples]) for number in numbers]),
        sizes[is_rare],
        _encode_sorted(groups[examples]),
        max(min_stratum_size, _MIN_POOL_SIZE, _NODES_PER_COVARIATE * len(numbers)),
    )
    code_strata, exact_stratum_count = np.cumsum(~is_rare) - 1, np.count_nonzero(~is_rare)
    code_strata[is_rare] = exact_stratum_count + pools
    strata, values = code_strata[codes], values.copy()
    values[pooled] = _remove_linear_trend(
        values[pooled], [number[pooled] for number in numbers], strata[pooled] - exact_stratum_count
    )
    return strata, compute_centred_ranks(values, strata)


def _encode_sorted(values: np.ndarray) -> np.ndarray:
    return pd.factorize(values, sort=True)[0]


def _compute_coordinates(number: np.ndarray) -> np.ndarray:
    """Return a scale on which distances compare: logarithms of counts, or else normal scores."""
    if number.dtype.kind == "i" and number.min() >= 0:
        return np.log1p(number)
    return ndtri(0.5 + compute_centred_ranks(number, np.zeros(len(number), np.int64)))


def compute_centred_ranks(values: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Return (fraction of its stratum below - fraction above) / 2 for each of `values`."""
    values = np.require(values, np.float64, ["C", "W"])
    # The stable sort merges sorted runs, so it is faster on nearly sorted input.
    is_nearly_sorted = np.count_nonzero(values[1:] < values[:-1]) < len(values) / 20
    order = np.argsort(values, kind="stable" if is_nearly_sorted else None)
    return _rank_within_strata(values, order, strata, np.bincount(strata))


@kernel
def _rank_within_strata(
    values: np.ndarray, order: np.ndarray, strata: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """Compute (count below + count at or below - size) / (2 size) within each node's stratum.

    `values`, their argsort `order` and `strata` have shape (N,); `sizes` has one entry per stratum.
    """
    ranks, running_counts = np.empty(len(values)), np.zeros(len(sizes), np.int64)
    start = 0
    while start < len(order):
        stop = start
        while stop < len(order) and values[order[stop]] == values[order[start]]:
            ranks[order[stop]] = running_counts[strata[order[stop]]]
            stop += 1
        for node in order[start:stop]:
            running_counts[strata[node]] += 1
        for node in order[start:stop]:
            size = sizes[strata[node]]
            ranks[node] = (ranks[node] + running_counts[strata[node]] - size) / (2 * size)
        start = stop
    return ranks


def _assign_pools(
    points: np.ndarray, sizes: np.ndarray, pools: np.ndarray, min_pool_size: int
) -> np.ndarray:
    """Return the k-d tree leaf of each of `points`, which represent `sizes` nodes each.

    Starting from `pools`, each pool of at least `2 * min_pool_size` nodes is split at the median of
    its widest axis.
    """
    rows = np.arange(len(sizes))
    while True:
        pool_sizes = np.bincount(pools, sizes)
        squares = [np.bincount(pools, _subtract_means(axis, pools) ** 2) for axis in points.T]
        split_axes = np.argmax(squares, axis=0)[pools]
        order = np.lexsort((points[rows, split_axes - 1], points[rows, split_axes], pools))
        midpoints = np.empty(len(sizes))
        midpoints[order] = np.cumsum(sizes[order]) - sizes[order] / 2
        is_upper = midpoints > (np.cumsum(pool_sizes) - pool_sizes / 2)[pools]
        is_upper &= pool_sizes[pools] >= 2 * min_pool_size
        if not is_upper.any():
            return pools
        pools = _encode_sorted(2 * pools + is_upper)


def _remove_linear_trend(
    values: np.ndarray, numbers: list[np.ndarray], pools: np.ndarray
) -> np.ndarray:
    """Return the least-squares residuals of `values` on `numbers` per pool, preserving ties."""
    regressors = np.array([_subtract_means(number, pools) for number in numbers])
    # The pseudo-inverse would otherwise ignore a covariate whose unit is much smaller than another.
    regressors /= np.abs(regressors).max(axis=1, keepdims=True).clip(np.finfo(float).tiny)
    residuals = _subtract_means(values, pools)
    gram = np.array([[np.bincount(pools, x * y) for x in regressors] for y in regressors]).T
    moments = np.array([np.bincount(pools, x * residuals) for x in regressors]).T
    slopes = np.linalg.pinv(gram, rcond=1e-10, hermitian=True) @ moments[:, :, None]
    residuals -= (slopes[pools, :, 0] * regressors.T).sum(axis=1)
    tie_codes = pd.factorize(pd.factorize(values)[0] * len(pools) + pools)[0]
    residuals = _compute_group_means(residuals, tie_codes)
    # Round, so that floating-point error does not rank the nodes where the fit is exact.
    scale = _compute_group_means(np.abs(values), pools)
    return np.round(residuals / np.where(scale > 0, scale, 1), 9)


def _subtract_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return values - _compute_group_means(values, groups)


def _compute_group_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return the mean of each element's group, aligned with `values`."""
    return (np.bincount(groups, values) / np.bincount(groups))[groups]
