"""Aggregate the values of rows to one value per node."""

from typing import Any

import numpy as np
import pandas as pd


def aggregate_values(values: Any, nodes: np.ndarray, n_nodes: int, function: str = "mean") -> Any:
    """Return per node the pandas aggregate `function` of numbers, or the mode of categories."""
    if function == "mean" and np.array_equal(nodes, np.arange(n_nodes)):
        return values
    if function == "total":  # a compensated sum, which is 0 for a node without rows
        return np.nan_to_num(aggregate_values(values, nodes, n_nodes, "sum"))
    if not isinstance(values, pd.Categorical):
        aggregates = pd.Series(values, dtype=np.float64).groupby(nodes, sort=False).agg(function)
        return aggregates.reindex(range(n_nodes)).to_numpy(np.float64)
    is_valid, stride = values.codes >= 0, max(len(values.categories), 1)
    pairs = nodes[is_valid].astype(np.int64) * stride + values.codes[is_valid]
    pairs, counts = np.unique(pairs, return_counts=True)
    pair_nodes, max_counts = pairs // stride, np.zeros(n_nodes, np.int64)
    np.maximum.at(max_counts, pair_nodes, counts)
    is_mode, codes = counts == max_counts[pair_nodes], np.full(n_nodes, stride)
    np.minimum.at(codes, pair_nodes[is_mode], pairs[is_mode] % stride)  # ties: the lowest code
    return pd.Categorical.from_codes(np.where(codes < stride, codes, -1), dtype=values.dtype)


def reduce_by_node(
    function: np.ufunc, values: np.ndarray, nodes: np.ndarray, n_nodes: int
) -> np.ndarray:
    """Apply `np.fmin` or `np.fmax` to the `values` of each node; NaN for a node without any."""
    results = np.full(n_nodes, np.nan)
    function.at(results, nodes, values)
    return results


def find_last_rows(rows: pd.DataFrame, n_nodes: int) -> np.ndarray:
    """Return the index of each node's latest row in a table of an `EventTable`, or −1."""
    nodes, indices = rows["node"].to_numpy(), np.arange(len(rows))
    if len(rows) == n_nodes and np.array_equal(nodes, indices):
        return indices
    if "time" in rows:
        indices = np.argsort(rows["time"].fillna(-np.inf).to_numpy(), kind="stable")
    last_rows = np.full(n_nodes, -1)
    last_rows[nodes[indices]] = indices
    return last_rows
