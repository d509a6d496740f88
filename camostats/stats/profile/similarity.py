"""CARE-GNN's label and feature similarity (Dou et al. 2020), over the edges that leave fraud."""

import math

import numpy as np
import pandas as pd

from camostats.core import FRAUD, Graph, Relation
from camostats.parallel import CsrRows, kernel

_ROW_SUM_OFFSET = 0.01
_MIN_SAMPLE_SIZE = 32  # neighbours per fraud node
_OPERATION_BUDGET = 2 * 10**7  # edges times features, per relation


def compute_similarities(graph: Graph) -> pd.DataFrame:
    """Return the table `Profile.relations`. Unlabelled nodes count as normal, as in CARE-GNN."""
    is_fraud = graph.labels == FRAUD
    frauds = np.flatnonzero(is_fraud)
    values = graph.features.select_dtypes(exclude="category").to_numpy(np.float32, na_value=0)
    with np.errstate(all="ignore"):
        row_sums = values.sum(axis=1, keepdims=True) + _ROW_SUM_OFFSET
        values = np.nan_to_num(np.divide(values, row_sums, order="C"), copy=False)
    records = []
    for name, relation in graph.relations.items():
        edge_count = relation.degrees[frauds].sum() or math.nan
        records.append(
            {
                "relation": name,
                "label_similarity": (relation @ is_fraud)[frauds].sum() / edge_count,
                "chance_label_similarity": edge_count / max(relation.degrees.sum(), 1),
                "feature_similarity": _sum_similarities(relation, frauds, values) / edge_count,
            }
        )
    return pd.DataFrame(records)


def _sum_similarities(relation: Relation, nodes: np.ndarray, values: np.ndarray) -> float:
    """Sum the feature similarity over the edges of `nodes`, or estimate the sum from a sample."""
    if not values.shape[1]:
        return math.nan
    degrees, edge_budget = relation.degrees[nodes], _OPERATION_BUDGET // values.shape[1]
    is_exact = degrees.sum() <= edge_budget
    limit = None if is_exact else max(edge_budget // len(nodes), _MIN_SAMPLE_SIZE)
    rows = relation.get_rows(nodes, limit=limit)
    return float(_average_similarities(nodes, rows, values) @ degrees)


@kernel
def _average_similarities(nodes: np.ndarray, rows: CsrRows, values: np.ndarray) -> np.ndarray:
    """Return for each v of `nodes` the mean of exp(−|values[u] − values[v]|²) over its row."""
    (indptr, indices), means = rows, np.zeros(len(nodes))
    for row, node in enumerate(nodes):
        for neighbour in indices[indptr[row] : indptr[row + 1]]:
            distance = 0.0
            for column in range(values.shape[1]):
                distance += (np.float64(values[neighbour, column]) - values[node, column]) ** 2
            means[row] += np.exp(-distance) / (indptr[row + 1] - indptr[row])
    return means
