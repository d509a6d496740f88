"""CamoBoost for timed rows: boosted trees on the node features and the temporal features.

A temporal feature reads only labels that were known before its row, so no folds are needed.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from camostats import features
from camostats.core import Graph
from camostats.errors import CamostatsError
from camostats.features import Statistic, TransferStatistic, Window
from cofraud.base import Split
from cofraud.boost.forest import Examples, Forest
from cofraud.boost.inputs import Rescaling, TreeEncoding
from cofraud.boost.temporal_reasons import describe_temporal_statistic
from cofraud.boost.training import CamoBoostSettings
from cofraud.boost.trees import sum_by_key
from cofraud.reasons import Evidence, describe_feature

_DEPTH_REDUCTIONS = {"shallow trees": 3, "deep trees": 0}
# More known fraud, or more recent, never lowers a score, which keeps the trees valid under drift.
_DIRECTIONS = {"frauds": 1, "fraud-rate": 1, "fraud-run": 1, "since-fraud": -1}
_MAX_DROPPED_GAIN = 0.05
_BLOCK_VALUES, _MAX_BLOCK_COUNT = 2**26, 8  # each block of rows scans all histories
_FINAL_TREE_FACTOR = 1.25  # the final forests have more rows, and no early stopping


@dataclass(frozen=True)
class TemporalEnsemble:
    """The mean log-odds of `forests`, on the encoded node features and then `statistics`."""

    encoding: TreeEncoding
    rescaling: Rescaling
    statistics: list[Statistic]
    uses_node_features: bool
    forests: dict[str, Forest]

    @staticmethod
    def fit(
        view: Graph, split: Split, settings: CamoBoostSettings, should_stop: Callable[[], bool]
    ) -> "TemporalEnsemble":
        """Fit on the training rows, with early stopping on the validation rows."""
        rng, rates = (
            np.random.default_rng(settings.seed),
            _compute_rates(view, split.train, settings),
        )
        train_rows, validation_rows = (
            _sample_rows(view, r, rates, rng) for r in (split.train, split.validation)
        )
        encoding = TreeEncoding.fit(view.features.iloc[train_rows])
        rescaling = Rescaling.fit(
            encoding(view.features.iloc[train_rows]), np.arange(len(train_rows))
        )
        families = set(features.TEMPORAL_FAMILIES) - settings.excluded_families
        statistics = features.list_temporal_statistics(
            view, features.choose_windows(view), families
        )
        if not statistics:
            raise CamostatsError("`without` leaves no temporal columns; keep `count`")
        ensemble = TemporalEnsemble(
            encoding, rescaling, statistics, "own" not in settings.without, {}
        )
        matrix, labels = ensemble._build_examples(view, np.r_[train_rows, validation_rows])
        train, validation = (
            (matrix[rows], labels[rows]) for rows in np.s_[: len(train_rows), len(train_rows) :]
        )
        forests = ensemble._fit_forests(
            train, validation, _list_member_settings(settings), should_stop
        )
        return replace(ensemble, forests=forests)

    def refit(
        self,
        view: Graph,
        split: Split,
        settings: CamoBoostSettings,
        should_stop: Callable[[], bool],
    ) -> "TemporalEnsemble":
        """Return forests of a similar size that also learn from the validation rows, the latest."""
        rng, rates = (
            np.random.default_rng(settings.seed),
            _compute_rates(view, split.train, settings),
        )
        # The rates are those of `fit`, so that its calibration still applies.
        rows = _sample_rows(view, np.r_[split.train, split.validation], rates, rng)
        member_settings = [
            replace(member, trees=min(round(_FINAL_TREE_FACTOR * len(forest)), settings.trees))
            for member, forest in zip(
                _list_member_settings(settings), self.forests.values(), strict=True
            )
        ]
        ensemble = replace(self, statistics=self._select_statistics())
        forests = ensemble._fit_forests(
            ensemble._build_examples(view, rows), None, member_settings, should_stop
        )
        return self if should_stop() else replace(ensemble, forests=forests)

    def predict_log_odds(self, view: Graph, rows: np.ndarray) -> np.ndarray:
        block_count, log_odds = (
            min(1 + len(rows) * len(self.statistics) // _BLOCK_VALUES, _MAX_BLOCK_COUNT),
            [],
        )
        for block in np.array_split(rows, block_count):
            matrix = self._compute_matrix(view, block)
            log_odds.append(
                np.mean([f.predict_log_odds(matrix) for f in self.forests.values()], axis=0)
            )
        return np.concatenate(log_odds)

    def compute_evidence(self, view: Graph, rows: np.ndarray) -> Evidence:
        distinct_rows, indices = np.unique(rows, return_inverse=True)
        matrix = self._compute_matrix(view, distinct_rows)[indices]
        contributions = np.mean(
            [f.compute_contributions(matrix) for f in self.forests.values()], axis=0
        )
        sources, names = self.encoding.sources, list(self._encode_features(view, rows[:0]))
        keys = [
            *(sources[name][0] if name in sources else name for name in names),
            *self.statistics,
        ]
        causes, weights = sum_by_key(keys, contributions)

        def describe_cause(node_index: int, cause_index: int) -> str:
            cause, row = causes[cause_index], rows[node_index]
            if not isinstance(cause, Statistic):
                return describe_feature(view.features[cause], row)
            return describe_temporal_statistic(
                view, cause, row, matrix[node_index, keys.index(cause)]
            )

        return Evidence(weights, describe_cause)

    def to_dict(self) -> dict[str, Any]:
        statistics = [
            s.to_dict() if isinstance(s, TransferStatistic) else [s.family, s.relations, s.window]
            for s in self.statistics
        ]
        forests = {name: forest.to_array() for name, forest in self.forests.items()}
        state = {"statistics": statistics, "own": self.uses_node_features, "forests": forests}
        return state | self.encoding.to_dict() | self.rescaling.to_dict()

    @staticmethod
    def from_dict(state: dict[str, Any]) -> "TemporalEnsemble":
        statistics = list(map(_restore_statistic, state["statistics"]))
        forests = {name: Forest.from_array(array) for name, array in state["forests"].items()}
        encoding, rescaling = TreeEncoding.from_dict(state), Rescaling.from_dict(state)
        return TemporalEnsemble(encoding, rescaling, statistics, state["own"], forests)

    def _fit_forests(
        self,
        train: Examples,
        validation: Examples | None,
        member_settings: list[CamoBoostSettings],
        should_stop: Callable[[], bool],
    ) -> dict[str, Forest]:
        directions = [0] * (train[0].shape[1] - len(self.statistics))
        directions += [_DIRECTIONS.get(statistic.family, 0) for statistic in self.statistics]
        forests = Forest.fit_all(train, validation, member_settings, should_stop, directions)
        return dict(zip(_DEPTH_REDUCTIONS, forests, strict=True))

    def _select_statistics(self) -> list[Statistic]:
        """Return the statistics without those that together have a negligible part of the gain."""
        gains = sum(forest.compute_gains() for forest in self.forests.values())
        statistic_gains = np.asarray(gains)[-len(self.statistics) :]
        order = np.argsort(statistic_gains, kind="stable")
        is_dropped = np.cumsum(statistic_gains[order]) < _MAX_DROPPED_GAIN * statistic_gains.sum()
        return [self.statistics[index] for index in np.sort(order[~is_dropped])]

    def _encode_features(self, view: Graph, rows: np.ndarray) -> pd.DataFrame:
        table = view.features.reset_index(drop=True).take(rows)
        return self.encoding(table if self.uses_node_features else table[[]])

    def _compute_matrix(self, view: Graph, rows: np.ndarray) -> np.ndarray:
        table = self._encode_features(view, rows)
        matrix = features.compute_temporal_matrix(view, self.statistics, rows, table.shape[1])
        if table.shape[1]:
            matrix[:, : table.shape[1]] = self.rescaling.convert_table(table)
        return matrix

    def _build_examples(self, view: Graph, rows: np.ndarray) -> Examples:
        return self._compute_matrix(view, rows), view.labels[rows]


def _restore_statistic(state: dict[str, Any] | list[Any]) -> Statistic:
    if isinstance(state, dict):
        return TransferStatistic.from_dict(state)
    family, relations, window = state
    return Statistic(family, tuple(relations), window=window and Window(*window))


def _compute_rates(view: Graph, train_rows: np.ndarray, settings: CamoBoostSettings) -> np.ndarray:
    """Return the sampling rate of each class that leaves at most `settings.rows` training rows."""
    return np.minimum(settings.rows / np.bincount(view.labels[train_rows]), 1)


def _sample_rows(
    view: Graph, rows: np.ndarray, rates: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return a sample of each class of `rows` at its rate, with at least one row of each."""
    by_class = (rows[view.labels[rows] == label] for label in range(len(rates)))
    samples = (
        rng.choice(r, math.ceil(rate * len(r)), replace=False)
        for r, rate in zip(by_class, rates, strict=True)
    )
    return np.sort(np.concatenate(list(samples)))


def _list_member_settings(settings: CamoBoostSettings) -> list[CamoBoostSettings]:
    return [settings.derive(depth, learning_rate_factor=2) for depth in _DEPTH_REDUCTIONS.values()]
