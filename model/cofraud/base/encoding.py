"""Encode features as a dense float32 matrix, with all scaling fitted on the training nodes."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import pandas as pd

from camostats.core import Graph
from camostats.errors import CamostatsError
from cofraud.base.categories import encode_one_hot, select_frequent_categories
from cofraud.base.serialization import Key, Serializable

_KNOT_COUNT = 256  # interpolation points of a column's empirical distribution function
_MAX_STANDARD_SCORE = 10.0  # limits an outlier's effect on its neighbours' hidden states
_BLOCK_ROWS = 2**16  # a block fits in the CPU cache

# The checkpoint's keys: "name", and either "categories" or "mean", "spread" (standard deviation),
# "knots", "quantiles" and "has_gaps" (whether a training value was missing).
FeatureParameters = dict[str, Any]


@dataclass(frozen=True)
class Encoding(Serializable):
    """The parameters of each feature that varies over the training nodes.

    A number becomes two columns, its standard score and its quantile, since the better one
    depends on the data. A missing number becomes zeros, with an indicator column if training had
    any. A category is one-hot encoded. If no feature varies, the log degrees are the features.
    """

    features: Annotated[list[FeatureParameters], Key("features")]
    from_degrees: Annotated[bool, Key("from_degrees")]

    @staticmethod
    def fit(graph: Graph, rows: np.ndarray) -> "Encoding":
        if features := _fit_columns(graph.features.iloc[rows]):
            return Encoding(features, from_degrees=False)
        return Encoding(_fit_columns(_compute_log_degrees(graph).iloc[rows]), from_degrees=True)

    @property
    def sources(self) -> list[str]:
        """The name of the source feature of each encoded column."""
        return [feature["name"] for feature in self.features for _ in range(_get_width(feature))]

    @property
    def width(self) -> int:
        return max(len(self.sources), 1)

    def get_source_table(self, graph: Graph) -> pd.DataFrame:
        """Return the source features of `graph`, before encoding."""
        return _compute_log_degrees(graph) if self.from_degrees else graph.features

    def __call__(self, graph: Graph) -> np.ndarray:
        """Return the (nodes, `width`) matrix; a column of ones if there are no features."""
        table = self.get_source_table(graph)
        encoded = np.ones((graph.n_nodes, self.width), dtype=np.float32)
        for start in range(0, graph.n_nodes, _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            columns = [
                column
                for feature in self.features
                for column in _encode_column(feature, table[feature["name"]].iloc[rows])
            ]
            if columns:
                encoded[rows] = np.array(columns, dtype=np.float32).T
        return encoded


def to_numeric_array(column: pd.Series) -> np.ndarray:
    """Return a feature that was numeric in training as float64, with NaN for missing values."""
    if isinstance(column.dtype, pd.CategoricalDtype) and column.notna().any():
        raise CamostatsError(
            f"feature {column.name!r} held numbers in training and holds text here, "
            f"such as {column.dropna().iloc[0]!r}; correct the table and build the graph again"
        )
    return column.to_numpy(dtype=np.float64, na_value=np.nan)


def fit_quantiles(sorted_values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return distinct knots among the finite `sorted_values`, and their mid-rank quantiles."""
    count = len(sorted_values)
    knots = np.unique(sorted_values[np.linspace(0, count - 1, _KNOT_COUNT).astype(int)])
    ranks = np.searchsorted(sorted_values, knots) + np.searchsorted(sorted_values, knots, "right")
    return knots, ranks / 2 / count


def _compute_log_degrees(graph: Graph) -> pd.DataFrame:
    relations = graph.relations.items()
    return pd.DataFrame({f"log degree in {name}": np.log1p(r.degrees) for name, r in relations})


def _fit_columns(table: pd.DataFrame) -> list[FeatureParameters]:
    fitted = ((name, _fit_column(column)) for name, column in table.items())
    return [{"name": name, **parameters} for name, parameters in fitted if parameters]


def _fit_column(column: pd.Series) -> FeatureParameters | None:
    if isinstance(column.dtype, pd.CategoricalDtype):
        categories = select_frequent_categories(column, max_count=len(column) - 1)
        return {"categories": categories} if categories else None
    values = column.to_numpy(dtype=np.float64)
    finite = np.sort(values[np.isfinite(values)])
    has_missing_values = len(finite) < len(values)
    if not len(finite) or (finite[0] == finite[-1] and not has_missing_values):
        return None
    knots, quantiles = fit_quantiles(finite)
    return {
        "mean": float(finite.mean()),
        "spread": float(finite.std()) or 1.0,
        "knots": knots,
        "quantiles": quantiles,
        "has_gaps": has_missing_values,
    }


def _get_width(feature: FeatureParameters) -> int:
    return len(feature["categories"]) if "categories" in feature else 2 + feature["has_gaps"]


def _encode_column(feature: FeatureParameters, column: pd.Series) -> list[np.ndarray]:
    if "categories" in feature:
        return encode_one_hot(column, feature["categories"])
    values = to_numeric_array(column)
    is_missing = ~np.isfinite(values)
    standard_scores = (values - feature["mean"]) / feature["spread"]
    standard_scores = np.clip(standard_scores, -_MAX_STANDARD_SCORE, _MAX_STANDARD_SCORE)
    # A uniform variable has variance 1/12, so this has mean 0 and variance 1.
    quantiles = (np.interp(values, feature["knots"], feature["quantiles"]) - 0.5) * 12**0.5
    standard_scores[is_missing] = quantiles[is_missing] = 0
    return [standard_scores, quantiles, is_missing][: _get_width(feature)]
