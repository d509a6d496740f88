"""How much nodes resemble their neighbours, in features and in labels."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from camostats.core import NORMAL, UNKNOWN, Graph, Relation
from camostats.features.families import BATCH_SIZE, compute_agreement
from camostats.features.neighbours import compute_neighbour_means
from camostats.parallel import kernel


def compute_feature_distances(graph: Graph, names: Sequence[str]) -> dict[str, np.ndarray]:
    """Return per relation of `names` each node's distance from its neighbours, from 0 to 1.

    It is the mean over the features of |quantile − mean quantile of the neighbours| or, for a
    category, of the fraction of neighbours in another one. Missing values are omitted.
    """
    sums, counts = np.zeros((2, len(names), graph.n_nodes))

    relations, features = [graph.relations[name] for name in names], graph.features
    numeric = features.select_dtypes(exclude="category")
    for start in range(0, numeric.shape[1], BATCH_SIZE):
        columns = [column for _, column in numeric.iloc[:, start : start + BATCH_SIZE].items()]
        ranks = np.column_stack([_compute_mid_ranks(column) for column in columns])
        scales = 1 / np.maximum([column.count() for column in columns], 1)
        for index, relation in enumerate(relations):
            differences = ranks - compute_neighbour_means(relation, ranks)
            _add_magnitudes(differences, scales, sums[index], counts[index])
    for _, column in features.select_dtypes("category").items():
        for index, relation in enumerate(relations):
            differences = 1 - compute_agreement(relation, column)[:, None]
            _add_magnitudes(differences, np.ones(1), sums[index], counts[index])
    return dict(zip(names, sums / np.where(counts > 0, counts, np.nan), strict=True))


def compute_normal_shares(relation: Relation, labels: np.ndarray) -> np.ndarray:
    """Return the fraction of each node's labelled neighbours that are normal; NaN without any.

    `labels` has shape (N,), or (N, K) for K label vectors.
    """
    known_counts, normal_counts = (
        relation @ mask.astype(np.float32) for mask in (labels != UNKNOWN, labels == NORMAL)
    )
    return normal_counts.astype(np.float64) / np.where(known_counts > 0, known_counts, np.nan)


def _compute_mid_ranks(column: pd.Series) -> np.ndarray:
    """Return `column.rank()` minus 0.5, in a quarter of its time."""
    values = column.to_numpy(np.float64, na_value=np.nan)
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.where(np.isnan(values), np.nan, (np.cumsum(counts) - counts / 2)[codes])


@kernel
def _add_magnitudes(
    values: np.ndarray, scales: np.ndarray, sums: np.ndarray, counts: np.ndarray
) -> None:
    """Add each row's scaled magnitudes other than NaN to `sums`, and their number to `counts`."""
    for row in range(len(values)):
        for column in range(len(scales)):
            if not np.isnan(values[row, column]):
                sums[row] += abs(values[row, column]) * scales[column]
                counts[row] += 1
