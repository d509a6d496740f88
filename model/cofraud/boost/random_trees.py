"""Extremely randomised trees, whose variance stays low with few labels."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from scipy.special import logit

from cofraud.base import Key, Serializable, fit_quantiles
from cofraud.boost.bagging import BaggedTrees, grow_forest

_TREE_COUNT, _MIN_LEAF_ROWS, _COLUMN_FRACTION = 100, 2, 0.3
_SMOOTHING = 0.02  # the distance of the probabilities from 0 and 1


@dataclass(frozen=True)
class RandomTrees(Serializable):
    """Trees whose candidate thresholds are random quantiles. NaN counts as the column's median."""

    trees: Annotated[BaggedTrees, Key("trees")]
    medians: Annotated[np.ndarray, Key("medians")]

    @staticmethod
    def fit(
        matrix: np.ndarray,
        rows: np.ndarray,
        labels: np.ndarray,
        seed: int,
        should_stop: Callable[[], bool],
    ) -> "RandomTrees":
        """Fit to the `labels` of `rows`. The quantiles are those of all rows of `matrix`."""
        from sklearn.ensemble import ExtraTreesClassifier

        distributions = [_fit_distribution(column) for column in matrix.T]
        medians = np.array([np.interp(0.5, quantiles, knots) for knots, quantiles in distributions])
        columns = np.where(np.isnan(matrix[rows]), medians, matrix[rows]).T
        inputs = [np.interp(x, *points) for x, points in zip(columns, distributions, strict=True)]
        forest = ExtraTreesClassifier(
            min_samples_leaf=_MIN_LEAF_ROWS, max_features=_COLUMN_FRACTION, random_state=seed
        )
        trees = grow_forest(forest, (np.column_stack(inputs), labels), _TREE_COUNT, should_stop)
        thresholds = trees.thresholds.copy()
        for index, (knots, quantiles) in enumerate(distributions):  # from quantiles to values
            is_split = trees.columns == index
            thresholds[is_split] = np.interp(thresholds[is_split], quantiles, knots)
        return RandomTrees(replace(trees, thresholds=thresholds), medians)

    def predict_log_odds(self, matrix: np.ndarray) -> np.ndarray:
        probabilities = self.trees.predict_means(self._fill_missing(matrix))
        return _convert_to_log_odds(probabilities)

    def compute_contributions(self, matrix: np.ndarray) -> np.ndarray:
        """Return the contributions to the probability, scaled to sum to the change in log-odds."""
        contributions = self.trees.compute_contributions(self._fill_missing(matrix))
        base_rate = float(self.trees.values[self.trees.roots].mean())
        changes = contributions.sum(axis=1, keepdims=True)
        changes[np.abs(changes) < 1e-6] = 1e-6
        differences = _convert_to_log_odds(base_rate + changes) - _convert_to_log_odds(base_rate)
        return contributions * differences / changes

    def _fill_missing(self, matrix: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(matrix), self.medians.astype(np.float32), matrix)


def _fit_distribution(column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values = np.sort(column[~np.isnan(column)]).astype(np.float64)
    return fit_quantiles(values if len(values) else np.zeros(1))


def _convert_to_log_odds(probabilities: np.ndarray | float) -> np.ndarray:
    return logit(_SMOOTHING + (1 - 2 * _SMOOTHING) * probabilities)
