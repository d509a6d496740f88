"""XGBoost on the node features, alone or with their neighbourhood means."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from camostats.core import Graph
from cofraud.base import Encoding, Split, declare_range
from cofraud.baselines.hops import build_hop_evidence, compute_hop_features
from cofraud.boost import TreeDetector, TreeSettings
from cofraud.reasons import Evidence


@dataclass(frozen=True)
class XGBSettings(TreeSettings):
    """The settings of XGBoost on the features."""

    depth: int = 2


@dataclass(frozen=True)
class XGBGraphSettings(XGBSettings):
    """The settings of XGB-Graph.

    Parameters
    ----------
    layers : int
        The number of times that the features are averaged over each node's neighbourhood.
    """

    layers: int = declare_range(2, 1, 8)


class XGB(TreeDetector):
    """XGBoost on the same encoded features as the neural methods, without the graph."""

    method = "xgb"
    Settings: ClassVar[type[TreeSettings]] = XGBSettings

    def table(self, graph: Graph) -> pd.DataFrame:
        return pd.DataFrame(self.encoding(graph), copy=False)

    def _fit(self, graph: Graph, split: Split) -> None:
        self.encoding = Encoding.fit(graph, split.train)
        super()._fit(graph, split)

    def _evidence(self, graph: Graph, rows: np.ndarray) -> Evidence:
        matrix = self.rescaling.convert_table(self.table(graph).iloc[rows])
        weights = self.forest.compute_contributions(matrix)
        return build_hop_evidence(graph, self.encoding, rows, weights)

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"encoding": self.encoding.to_dict()}

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        self.encoding = Encoding.from_dict(state["encoding"])


class XGBGraph(XGB):
    """XGB-Graph (Tang et al., GADBench, NeurIPS 2023).

    XGBoost on [H(0), …, H(L)], where H(0) holds the encoded features, A is the union of the
    relations, and D holds the row sums of A + I::

        H(l) = D^−1 (A + I) H(l−1)
    """

    method = "xgb-graph"
    Settings = XGBGraphSettings

    def table(self, graph: Graph) -> pd.DataFrame:
        matrix = compute_hop_features(graph, self.encoding, self.settings.layers, self.method)
        return pd.DataFrame(matrix, copy=False)
