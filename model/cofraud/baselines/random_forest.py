"""RF-Graph: a random forest on the node features and their neighbourhood means."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logit

from camostats.core import Graph
from cofraud.base import Detector, Encoding, Settings, Split, declare_range
from cofraud.baselines.hops import build_hop_evidence, compute_hop_features
from cofraud.boost import BaggedTrees, grow_forest, monitor_training
from cofraud.reasons import Evidence


@dataclass(frozen=True)
class RFGraphSettings(Settings):
    """The settings of RF-Graph.

    Parameters
    ----------
    trees : int
        The number of trees.
    layers : int
        The number of times that the features are averaged over each node's neighbourhood.
    """

    trees: int = declare_range(100, 1, 10**5)
    layers: int = declare_range(2, 1, 8)


class RFGraph(Detector):
    """RF-Graph (Tang et al., GADBench, NeurIPS 2023).

    Fully grown Gini trees on the inputs of XGB-Graph, each on a bootstrap sample and with the
    square root of the column count as candidates per split. Both classes have equal total weight.
    """

    method = "rf-graph"
    Settings = RFGraphSettings
    uses_global_rng = False

    def _fit(self, graph: Graph, split: Split) -> None:
        from sklearn.ensemble import RandomForestClassifier

        self.encoding = Encoding.fit(graph, split.train)
        matrix, labels = self._compute_inputs(graph)[split.train], graph.labels[split.train]
        weights = np.where(labels == 1, np.sum(labels == 0) / np.sum(labels == 1), 1.0)
        forest = RandomForestClassifier(random_state=self.settings.seed)
        with monitor_training(self.training) as should_stop:
            examples = matrix, labels, weights
            self.forest = grow_forest(forest, examples, self.settings.trees, should_stop)
        self.training["trees"] = len(forest)

    def _log_odds(self, graph: Graph) -> np.ndarray:
        # Half a vote for each class keeps the log-odds finite.
        probabilities = self.forest.predict_means(self._compute_inputs(graph))
        tree_count = len(self.forest.roots)
        return logit((tree_count * probabilities + 0.5) / (tree_count + 1))

    def _evidence(self, graph: Graph, rows: np.ndarray) -> Evidence:
        weights = self.forest.compute_contributions(self._compute_inputs(graph)[rows])
        return build_hop_evidence(graph, self.encoding, rows, weights)

    def _compute_inputs(self, graph: Graph) -> np.ndarray:
        return compute_hop_features(graph, self.encoding, self.settings.layers, self.method)

    def _state(self) -> dict[str, Any]:
        return {"encoding": self.encoding.to_dict(), "forest": self.forest.to_dict()}

    def _restore(self, state: dict[str, Any]) -> None:
        self.encoding = Encoding.from_dict(state["encoding"])
        self.forest = BaggedTrees.from_dict(state["forest"])
