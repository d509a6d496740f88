"""CamoBoost: a blend of trees and small networks on camouflage statistics and label evidence."""

from typing import Any

import numpy as np

from camostats.core import Graph, View, is_past_view
from camostats.features import Statistic, count_labelled_neighbours
from cofraud.base import Detector, Split
from cofraud.boost.blend import Blend
from cofraud.boost.explanation import build_evidence
from cofraud.boost.layout import Layout
from cofraud.boost.members import Member, predict_members
from cofraud.boost.positions import POSITION_COLUMNS, attach_positions, detach_positions
from cofraud.boost.temporal import TemporalEnsemble
from cofraud.boost.training import LABEL_FREE_MEMBER, CamoBoostSettings, EnsembleTrainer
from cofraud.boost.trees import monitor_training
from cofraud.reasons import Evidence

_BLEND_KEYS = ("aided", "unaided", "unplaced")  # in a checkpoint


class CamoBoost(Detector):
    """An ensemble of boosted trees and small networks on per-node graph statistics.

    Its members are trained in three stages: on the node features; on those and the label-free
    graph statistics; and on those, the label evidence and the neighbours' mean log-odds from the
    second stage. A training node's evidence is computed out of fold, so its own label never
    enters its inputs. Extremely randomised trees join them if there are few labels, and on the
    nodes' spectral coordinates if the graph is connected. The result is::

        log-odds = sum(weight[m] * log_odds[m] for m in members) + offset

    The weights are positive and fitted on the validation nodes; `training["weights"]` holds them,
    normalised. A node without a labelled neighbour uses a second set, fitted with all labels
    masked. The tree settings apply to the deep trees, and the other members' derive from them.

    For rows that are split by time, the ensemble is instead the mean of shallow and deep trees on
    the node features and `camostats.compute_temporal_features`. It uses every label known before a
    row. After validation, the trees are fitted again with the validation rows.

    Examples
    --------
    >>> import camostats as cs, cofraud
    >>> graph = cs.synthetic(200)
    >>> detector = cofraud.CamoBoost(trees=5, epochs=0).fit(graph)
    >>> list(detector.training["weights"])[:5]
    ['own trees', 'own sharp trees', 'label-free trees', 'shallow trees', 'deep trees']
    >>> list(detector.top(graph, 10))
    ['split', 'score', 'prediction', 'reasons']
    """

    method = "camoboost"
    Settings = CamoBoostSettings
    uses_fresh_labels = True
    temporal: TemporalEnsemble | None = None  # replaces the following attributes for timed rows
    layout: Layout
    members: dict[str, Member]
    positions: np.ndarray | None = None  # of the training graph's nodes, if a member reads them
    # For the nodes with a labelled neighbour; without one; and, if `positions`, without a position.
    blends: list[Blend]

    def _fit(self, graph: Graph, split: Split) -> None:
        self.temporal = self.positions = None
        with monitor_training(self.training) as should_stop:
            if is_past_view(graph):
                self.temporal = TemporalEnsemble.fit(graph, split, self.settings, should_stop)
                self.training["weights"] = dict.fromkeys(
                    self.temporal.forests, 1 / len(self.temporal.forests)
                )
                return
            trainer = EnsembleTrainer(graph, split, self.settings, should_stop)
            trainer.fit_members(uses_positions=self.provenance.timing is None)
            self.layout, self.members = trainer.layout, trainer.members
            self.positions, self.blends = trainer.positions, trainer.fit_blends()
        weights = self.blends[0].weights / self.blends[0].weights.sum()
        self.training["weights"] = dict(zip(self.members, weights.tolist(), strict=True))

    def _absorb_validation(self, graph: Graph, split: Split) -> None:
        if self.temporal and not self.training["interrupted"]:
            with monitor_training(self.training) as should_stop:
                self.temporal = self.temporal.refit(graph, split, self.settings, should_stop)

    def _log_odds_at(self, graph: Graph, rows: np.ndarray) -> np.ndarray:
        if self.temporal:
            return self.temporal.predict_log_odds(graph, rows)
        return self._log_odds(graph)[rows]

    def _log_odds(self, graph: Graph) -> np.ndarray:
        if self.temporal:
            return self.temporal.predict_log_odds(graph, np.arange(graph.n_nodes))
        graph, _, matrices = self._compute_inputs(graph)
        log_odds = predict_members(self.members.values(), *matrices)
        return np.choose(
            self._select_blends(graph, matrices), [blend(log_odds) for blend in self.blends]
        )

    def _evidence(self, graph: Graph, rows: np.ndarray) -> Evidence:
        if self.temporal:
            return self.temporal.compute_evidence(graph, rows)
        graph, columns, matrices = self._compute_inputs(graph)
        inputs = np.hstack([matrix[rows] for matrix in matrices])
        weights = np.array([blend.weights for blend in self.blends])
        weights = weights[self._select_blends(graph, matrices)[rows]]
        contributions = sum(
            weights[:, [index]] * member.compute_contributions(inputs)
            for index, member in enumerate(self.members.values())
        )
        arrays = (array for matrix in matrices for array in matrix.T)
        values = dict(zip(columns, arrays, strict=True))
        values |= self.layout.compute_unscaled_aggregates(graph, columns)
        sources = self.layout.encoding.sources
        return build_evidence(graph, sources, values, rows, np.asarray(contributions))

    def _compute_inputs(self, graph: Graph) -> tuple[Graph, list[Statistic], list[np.ndarray]]:
        """Return `graph` without positions; all columns; and their values, in several matrices."""
        if self.positions is not None:
            graph, positions = detach_positions(graph)
        columns, label_free = self.layout.compute_label_free_matrix(graph)
        log_odds = predict_members([self.members[LABEL_FREE_MEMBER]], label_free)[:, 0]
        context = self.layout.compute_context_matrix(graph, graph.labels, log_odds)
        columns += self.layout.list_context_columns(graph)
        if self.positions is None:
            return graph, columns, [label_free, context]
        return graph, columns + POSITION_COLUMNS, [label_free, context, positions]

    def _select_blends(self, graph: Graph, matrices: list[np.ndarray]) -> np.ndarray:
        """Return the index in `blends` of each node."""
        counts = count_labelled_neighbours(graph, graph.labels)
        has_labels = np.any([label_counts > 0 for label_counts, _ in counts], axis=0)
        is_unplaced = self.positions is not None and np.isnan(matrices[-1][:, 0])
        return np.where(is_unplaced, 2, np.where(has_labels, 0, 1))

    def _match_graph(self, graph: Graph) -> View:
        view, rows = super()._match_graph(graph)
        if self.positions is not None:  # an untimed view has the rows of `graph`
            view = attach_positions(view, self.positions, self.provenance.get_matching_rows(graph))
        return view, rows

    def _state(self) -> dict[str, Any]:
        if self.temporal:
            return {"temporal": self.temporal.to_dict()}
        return {
            "layout": self.layout.to_dict(),
            "members": {name: member.to_dict() for name, member in self.members.items()},
            "positions": self.positions,
            **{key: blend.to_dict() for key, blend in zip(_BLEND_KEYS, self.blends, strict=False)},
        }

    def _restore(self, state: dict[str, Any]) -> None:
        if "temporal" in state:
            self.temporal = TemporalEnsemble.from_dict(state["temporal"])
            return
        self.layout = Layout.from_dict(state["layout"])
        self.members = {name: Member.from_dict(member) for name, member in state["members"].items()}
        self.blends = [Blend.from_dict(state[key]) for key in _BLEND_KEYS if key in state]
        self.positions = state.get("positions")
