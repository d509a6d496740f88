"""Detectors that rank without labels. The validation labels only calibrate their scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from camostats.core import Graph
from camostats.features import to_float32
from camostats.suspicion import Reference, compute_signals, sum_signals
from cofraud.base import Detector, Settings, Split, declare_range, to_numeric_array
from cofraud.boost import BaggedTrees, TreeEncoding, sum_by_key
from cofraud.reasons import Evidence, describe_feature


class Suspects(Detector):
    """The score of `camostats.compute_suspicion_score`, relative to the training graph.

    A timed row is scored from its own values and earlier rows, without clustering and rings.
    """

    method = "suspects"
    uses_global_rng = False

    def _fit(self, graph: Graph, split: Split) -> None:
        self.reference = Reference.fit(graph)
        compute_signals(graph, self.reference)  # stores the means of this graph

    def _log_odds(self, graph: Graph) -> np.ndarray:
        for name in self.reference.marginals:
            to_numeric_array(graph.features[name])  # raises if the feature now holds text
        return sum_signals(compute_signals(graph, self.reference))

    def _evidence(self, graph: Graph, rows: np.ndarray) -> Evidence:
        signals = compute_signals(graph, self.reference)
        weights = np.column_stack([signal.values[rows] for signal in signals])
        return Evidence(weights, lambda node, cause: signals[cause].describe_row(rows[node]))

    def _state(self) -> dict[str, Any]:
        return self.reference.to_dict()

    def _restore(self, state: dict[str, Any]) -> None:
        self.reference = Reference.from_dict(state)


@dataclass(frozen=True)
class IsolationForestSettings(Settings):
    """The settings of Isolation Forest.

    Parameters
    ----------
    trees : int
        The number of trees, each of which is fitted to 256 nodes.
    """

    trees: int = declare_range(100, 1, 10**5)


class IsolationForest(Detector):
    """Isolation Forest (Liu, Ting and Zhou, ICDM 2008) on the features and the log degrees.

    The score is minus the mean path length. A missing value counts as the feature's median.
    """

    method = "isolation-forest"
    Settings = IsolationForestSettings
    uses_global_rng = False

    def _fit(self, graph: Graph, split: Split) -> None:
        from sklearn import ensemble

        self.encoding = TreeEncoding.fit(graph.features)
        table = self._compute_table(graph)
        self.medians = table.median().fillna(0).to_numpy(np.float64)
        forest = ensemble.IsolationForest(
            n_estimators=self.settings.trees, random_state=self.settings.seed
        )
        forest.fit(self._fill_table(table))
        root_length = _estimate_path_lengths(np.array(forest.max_samples_))

        def compute_values(tree: Any) -> np.ndarray:
            depths = tree.compute_node_depths() - 1
            return root_length - depths - _estimate_path_lengths(tree.n_node_samples)

        self.forest = BaggedTrees.from_estimators(forest, compute_values)

    def _log_odds(self, graph: Graph) -> np.ndarray:
        return self.forest.predict_means(self._fill_table(self._compute_table(graph)))

    def _evidence(self, graph: Graph, rows: np.ndarray) -> Evidence:
        table, sources = self._compute_table(graph), self.encoding.sources
        contributions = self.forest.compute_contributions(self._fill_table(table.iloc[rows]))
        keys = [sources[name][0] if name in sources else name for name in table]
        names, weights = sum_by_key(keys, contributions)
        columns = [(graph.features if name in graph.features else table)[name] for name in names]
        return Evidence(weights, lambda node, cause: describe_feature(columns[cause], rows[node]))

    def _compute_table(self, graph: Graph) -> pd.DataFrame:
        degrees = {f"log degree in {n}": np.log1p(r.degrees) for n, r in graph.relations.items()}
        return self.encoding(graph.features).assign(**degrees)

    def _fill_table(self, table: pd.DataFrame) -> np.ndarray:
        matrix = table.to_numpy(np.float64)
        return to_float32(np.where(np.isnan(matrix), self.medians, matrix))

    def _state(self) -> dict[str, Any]:
        return self.encoding.to_dict() | {"medians": self.medians, "forest": self.forest.to_dict()}

    def _restore(self, state: dict[str, Any]) -> None:
        self.encoding, self.medians = TreeEncoding.from_dict(state), state["medians"]
        self.forest = BaggedTrees.from_dict(state["forest"])


def _estimate_path_lengths(counts: np.ndarray) -> np.ndarray:
    """Return the mean depth of an unsuccessful search in a binary tree of `counts` keys."""
    harmonic_numbers = np.log(np.maximum(counts - 1, 1)) + np.euler_gamma
    return np.where(counts > 2, 2 * harmonic_numbers - 2 * (counts - 1) / counts, counts - 1)
