"""The distribution of typical nodes, against which the label-free score measures each node."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from camostats.core import Graph
from camostats.features import clip_to_float32_range
from camostats.parallel import require_memory

_KNOT_COUNT = 512  # interpolation points of a feature's empirical distribution function
_RIDGE = 0.3  # added to the covariance's diagonal, so that collinear features stay invertible
BLOCK_ROWS = 2**15


@dataclass(frozen=True)
class Marginal:
    """The distribution of one numeric feature. `normal_scores` holds Φ⁻¹(mid-rank) at `knots`."""

    mean: float
    std: float
    knots: np.ndarray
    normal_scores: np.ndarray

    @classmethod
    def fit(cls, column: pd.Series) -> Self | None:
        """Return the distribution of the finite values, or None if they do not vary."""
        values = np.sort(_to_array(column))  # which makes the sums independent of the node order
        values = values[~np.isnan(values)]
        if not len(values) or values[0] == values[-1]:
            return None
        knots = values[np.append(True, values[1:] > values[:-1])]
        if len(knots) > _KNOT_COUNT:  # even spacing in normal score resolves the tails
            limit = ndtri(0.5 / len(values))
            quantiles = ndtr(np.linspace(limit, -limit, _KNOT_COUNT))
            knots = np.unique(values[(quantiles * len(values)).astype(np.int64)])
        ranks = (np.searchsorted(values, knots) + np.searchsorted(values, knots, "right")) / 2
        scores = np.interp(values, knots, knot_scores := ndtri(ranks / len(values)))
        knot_scores = (knot_scores - scores.mean()) / scores.std()
        return cls(float(values.mean()), float(values.std()) or 1.0, knots, knot_scores)

    def compute_standard_scores(self, column: pd.Series) -> np.ndarray:
        """Return (value − mean) / std, and 0 for a missing value."""
        return np.nan_to_num((_to_array(column) - self.mean) / self.std)

    def compute_normal_scores(self, column: pd.Series) -> np.ndarray:
        """Return the rank-based scores, with mean 0 and variance 1, and 0 for a missing value."""
        return np.nan_to_num(np.interp(_to_array(column), self.knots, self.normal_scores))


@dataclass(frozen=True)
class Reference:
    """The distribution of a graph's features, and the means of its statistics.

    A detector keeps the reference of its training graph, so later nodes cannot change a score.
    """

    marginals: dict[str, Marginal]
    frequencies: dict[str, dict[str, float]]  # per categorical feature, of each category
    precision: np.ndarray  # the inverse of the normal scores' regularised covariance
    means: dict[str, float] = field(default_factory=dict)

    @classmethod
    def fit(cls, graph: Graph) -> Self:
        features = graph.features
        job = f"the suspicion score of {graph.n_nodes:,} nodes with {features.shape[1]:,} features"
        byte_count = graph.n_nodes * (4.0 * features.shape[1] + 500) + 24.0 * features.shape[1] ** 2
        require_memory(byte_count, job, "drop some features")
        numeric = features.select_dtypes(exclude="category").items()
        marginals = {str(name): fit for name, column in numeric if (fit := Marginal.fit(column))}
        frequencies = {
            str(name): column.value_counts(normalize=True).rename(str).to_dict()
            for name, column in features.select_dtypes("category").items()
            if column.notna().any()
        }
        covariance = _RIDGE * np.eye(len(marginals))
        for start in range(0, graph.n_nodes, BLOCK_ROWS):
            block = compute_normal_scores(marginals, features.iloc[start : start + BLOCK_ROWS])
            covariance += block.T.astype(np.float64) @ block / graph.n_nodes
        return cls(marginals, frequencies, np.linalg.inv(covariance))

    def get_mean(self, key: str, values: np.ndarray) -> float:
        """Return the mean stored as `key`. The first call stores that of the defined `values`."""
        if key not in self.means:
            defined = values[~np.isnan(values)]
            self.means[key] = float(defined.mean()) if len(defined) else 0.0
        return self.means[key]

    def centre_values(self, key: str, values: np.ndarray) -> np.ndarray:
        """Return `values` minus `get_mean`, and 0 where they are undefined."""
        return np.nan_to_num(values - self.get_mean(key, values))

    def to_dict(self) -> dict[str, Any]:
        marginals = {
            name: [marginal.mean, marginal.std, marginal.knots, marginal.normal_scores]
            for name, marginal in self.marginals.items()
        }
        return {
            "marginals": marginals,
            "frequencies": self.frequencies,
            "precision": self.precision,
            "means": self.means,
        }

    @classmethod
    def from_dict(cls, state: dict[str, Any]) -> Self:
        marginals = {name: Marginal(*values) for name, values in state["marginals"].items()}
        return cls(marginals, state["frequencies"], state["precision"], state["means"])


def compute_normal_scores(marginals: dict[str, Marginal], features: pd.DataFrame) -> np.ndarray:
    """Return the normal scores as float32, with a column for each of `marginals`."""
    scores = np.empty((len(features), len(marginals)), np.float32)
    for index, (name, marginal) in enumerate(marginals.items()):
        scores[:, index] = marginal.compute_normal_scores(features[name])
    return scores


def _to_array(column: pd.Series) -> np.ndarray:
    return clip_to_float32_range(column.to_numpy(np.float64, na_value=np.nan))
