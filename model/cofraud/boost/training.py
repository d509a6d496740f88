"""Train CamoBoost's members in three stages, with out-of-fold inputs to prevent label leakage."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import logit

from camostats.core import UNKNOWN, Graph, mask_labels
from camostats.errors import CamostatsError, make_choice_error
from camostats.features import (
    TEMPORAL_FAMILIES,
    TRANSFER_FAMILIES,
    Prior,
    choose_transfer_windows,
    compute_out_of_fold_evidence,
    iterate_folds,
    list_transfer_statistics,
    shuffle_rows,
)
from cofraud.base import Split, declare_range
from cofraud.boost import layout
from cofraud.boost.blend import FEW_LABELS_PENALTY, L2_PENALTY, Blend
from cofraud.boost.forest import Examples, Forest, TreeSettings
from cofraud.boost.inputs import CountEncoding, Rescaling, TreeEncoding
from cofraud.boost.layout import FAMILIES, NODE_FAMILIES, Layout, compute_neighbour_scores
from cofraud.boost.members import Member, predict_members
from cofraud.boost.network import NetworkEnsemble
from cofraud.boost.positions import POSITION_COLUMNS, compute_positions
from cofraud.boost.random_trees import RandomTrees
from cofraud.boost.screening import find_informative_columns

Dataset = tuple[Examples, Examples]  # for training and for validation

LABEL_FREE_MEMBER = "label-free trees"  # its log-odds give the neighbour scores
POSITION_MEMBER = "position trees"  # the only one that reads the positions, and the last

_MAX_NETWORK_FEATURES = 96
_GRAPH_NETWORK_FAMILIES = (
    *NODE_FAMILIES,
    *layout.STRUCTURAL_FAMILIES,
    *TRANSFER_FAMILIES,
    *layout.CONTEXT_FAMILIES,
)
_GRAPH_NETWORK_FREQUENCIES = 2
_GRAPH_FREE_INITIAL_WEIGHT = 1.5  # gives three of seven members about half of the total
_RANDOM_TREES_INITIAL_WEIGHT = 4.0  # with few labels
_MAX_FEW_LABELS = 300  # training nodes
_POSITION_LEVEL = 1e-4  # with weaker label evidence, positions cost time and gain nothing
_MAX_RANDOM_TREES_ROWS = 20_000


@dataclass(frozen=True)
class CamoBoostSettings(TreeSettings):
    """The settings of CamoBoost.

    Parameters
    ----------
    folds : int
        The number of folds for out-of-fold label evidence and scores.
    rows : int
        The maximum number of training nodes per class to which the members are fitted. Label
        evidence uses all training labels.
    epochs : int
        The maximum number of epochs of the networks; 0 omits them.
    without : tuple of str
        The families of columns to exclude: "own", "repeats", "degree", "pagerank", "overlap",
        "neighbour-degree", "mean", "difference", "spread", "fraud-excess", "two-hop-excess",
        "neighbour-score", "fraud-exposure", "position" or a transfer family of
        `camouflage_features`; for timed rows, "own" or a family of `compute_temporal_features`.
        "transfers" excludes all transfer families.
    """

    trees: int = 2000
    patience: int = 30
    depth: int = 7
    learning_rate: float = 0.06
    row_share: float = 0.85
    column_share: float = 0.3
    l2: float = 4.0
    folds: int = declare_range(5, 2, 100)
    rows: int = declare_range(50_000, 10, 10**9)
    epochs: int = declare_range(40, 0, 10**6)
    without: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        for family in self.without:
            if family not in (
                families := dict.fromkeys((*FAMILIES, *TEMPORAL_FAMILIES, "transfers"))
            ):
                raise make_choice_error("family", family, families, max_items=len(families))

    @property
    def excluded_families(self) -> set[str]:
        """The families of `without`, in which "transfers" stands for all transfer families."""
        transfer_families = (*TRANSFER_FAMILIES, "fraud-exposure")
        return {*self.without, *(transfer_families if "transfers" in self.without else ())}

    def derive(self, depth_reduction: int, learning_rate_factor: int = 1) -> Self:
        """Return the settings of a member with shallower trees that learn faster."""
        return replace(
            self,
            depth=max(self.depth - depth_reduction, 1),
            learning_rate=min(self.learning_rate * learning_rate_factor, 1),
            patience=max(self.patience // learning_rate_factor, 1),
        )


class EnsembleTrainer:
    """The state of one training run. `fit_members` sets `layout`, `members` and `positions`."""

    def __init__(
        self,
        graph: Graph,
        split: Split,
        settings: CamoBoostSettings,
        should_stop: Callable[[], bool],
    ) -> None:
        self.graph, self.settings, self.should_stop = graph, settings, should_stop
        self.members: dict[str, Member] = {}
        self.positions: np.ndarray | None = None
        self.has_few_labels = len(split.train) <= _MAX_FEW_LABELS
        self.train_rows = shuffle_rows(graph, split.train, settings.seed)
        self.validation_rows = shuffle_rows(graph, split.validation, settings.seed)
        self.train_labels = mask_labels(graph.labels, self.train_rows)
        # Both sets use the same sampling rates, since unequal base rates bias early stopping.
        rates = np.minimum(settings.rows / np.bincount(graph.labels[self.train_rows]), 1)
        self.train_sample = self._subsample_rows(self.train_rows, rates)
        self.validation_sample = self._subsample_rows(self.validation_rows, rates)
        sample_indices = pd.Index(self.train_rows).get_indexer(self.train_sample)
        self.sample_folds = sample_indices % settings.folds

    def fit_members(self, *, uses_positions: bool) -> None:
        self._fit_graph_free_members()
        self.initial_weights = dict.fromkeys(self.members, _GRAPH_FREE_INITIAL_WEIGHT)
        fold_log_odds = self._fit_label_free_member()
        indices = self._find_columns(FAMILIES)  # the label-free ones, at this stage
        evidence = self._fit_context_members(fold_log_odds)
        if self.has_few_labels:
            self._add_random_trees("random trees", indices, self.label_free[:, indices])
        if uses_positions and "position" not in self.settings.without and not self.should_stop():
            self._fit_position_member(evidence)

    def fit_blends(self) -> list[Blend]:
        """Fit the members' weights on the validation nodes, as `CamoBoost.blends` lists them."""
        rows, members = self.validation_rows, self.members
        weights = np.array([self.initial_weights.get(name, 1.0) for name in members])
        penalty = FEW_LABELS_PENALTY if self.has_few_labels else L2_PENALTY
        positions = [] if self.positions is None else [self.positions[rows]]
        blends = []
        for labels in self.train_labels, np.full(self.graph.n_nodes, UNKNOWN):
            context = self.layout.compute_context_matrix(
                self.graph, labels, self.label_free_log_odds
            )
            log_odds = predict_members(
                members.values(), self.label_free[rows], context[rows], *positions
            )
            blends.append(Blend.fit(log_odds, self.graph.labels[rows], weights, penalty))
        if positions:
            blend = Blend.fit(log_odds[:, :-1], self.graph.labels[rows], weights[:-1], penalty)
            blends.append(replace(blend, weights=np.append(blend.weights, 0)))
        return blends

    def _fit_graph_free_members(self) -> None:
        """Fit stage 1, which also ranks the features and sets the baseline for screening."""
        encoding = TreeEncoding.fit(self.graph.features.iloc[self.train_rows])
        families = set(TRANSFER_FAMILIES) - self.settings.excluded_families
        windows = choose_transfer_windows(self.graph)
        transfer_statistics = list_transfer_statistics(self.graph, windows, families)
        layout.require_matrix_memory(self.graph, encoding, transfer_statistics)
        features = encoding(self.graph.features)
        prior = Prior.fit(self.graph, self.train_labels)
        rescaling = Rescaling.fit(features, self.train_rows)
        count_encoding = CountEncoding.fit(features)
        records = [statistic.to_dict() for statistic in transfer_statistics]
        self.layout = Layout(encoding, count_encoding, list(features), prior, rescaling, records)
        self.columns = self.layout.list_node_columns(features)
        base_rate = self.graph.labels[self.train_sample].mean()
        self.baseline_log_odds = np.full(len(self.train_sample), logit(base_rate))
        if not len(indices := self._find_columns(NODE_FAMILIES)):
            return
        dataset = self._build_dataset(
            lambda rows: np.column_stack(self.layout.compute_node_columns(features.iloc[rows]))
        )
        forests = self._add_fold_forests("own trees", dataset, indices, depth_reduction=2)
        (matrix, _), _ = _select_columns(dataset, indices)
        for fold, forest in enumerate(forests):
            is_in_fold = self.sample_folds == fold
            self.baseline_log_odds[is_in_fold] = forest.predict_log_odds(matrix[is_in_fold])
        gains = pd.Series(sum(forest.compute_gains() for forest in forests))
        gains = gains.groupby([self.columns[index].feature for index in indices]).sum()
        ranked_features = sorted(features, key=lambda name: -gains.get(name, 0))
        self.layout = replace(self.layout, ranked_features=ranked_features)
        settings = self.settings.derive(depth_reduction=1, learning_rate_factor=2)
        # Without subsampling, trees find rare feature interactions.
        settings = replace(settings, row_share=1.0, column_share=1.0, leaf_weight=0.5, l2=1.0)
        self._add_forest("own sharp trees", dataset, indices, settings)
        self._add_networks("own network", dataset, self._find_columns(["own"]), frequency_count=0)

    def _fit_label_free_member(self) -> list[np.ndarray]:
        """Fit stage 2, and return the log-odds of all nodes from each fold's forest."""
        self.columns, self.label_free = self.layout.compute_label_free_matrix(
            self.graph, self.train_rows
        )
        dataset = self._build_dataset(lambda rows: self.label_free[rows])
        if not len(indices := self._screen_columns(dataset)):
            raise CamostatsError("`without` leaves too few columns; keep `own` or `degree`")
        forests = self._add_fold_forests(LABEL_FREE_MEMBER, dataset, indices, depth_reduction=1)
        fold_log_odds = [
            predict_members([Member(indices, [forest])], self.label_free)[:, 0].astype(np.float32)
            for forest in forests
        ]
        # Use out-of-fold log-odds for training nodes to prevent label leakage.
        self.label_free_log_odds = np.mean(fold_log_odds, axis=0)
        for fold, log_odds in enumerate(fold_log_odds):
            fold_rows = self.train_rows[fold :: self.settings.folds]
            self.label_free_log_odds[fold_rows] = log_odds[fold_rows]
        return fold_log_odds

    def _fit_context_members(self, fold_log_odds: list[np.ndarray]) -> np.ndarray:
        """Fit stage 3, and return the label evidence of `train_sample`.

        A fold's context uses only the labels and the forest of the other folds.
        """
        graph, fold_count, prior = self.graph, self.settings.folds, self.layout.prior
        self.columns += self.layout.list_context_columns(graph)
        evidence = compute_out_of_fold_evidence(graph, self.train_rows, fold_count, prior)
        scores = compute_neighbour_scores(graph, self.train_labels, self.label_free_log_odds)
        folds = iterate_folds(self.train_labels, self.train_rows, fold_count)
        for (fold_rows, labels), log_odds in zip(folds, fold_log_odds, strict=True):
            scores[fold_rows] = compute_neighbour_scores(graph, labels, log_odds)[fold_rows]
        dataset = self._build_dataset(
            lambda rows: np.hstack([self.label_free[rows], evidence[rows], scores[rows]])
        )
        screened_indices = self._screen_columns(dataset)
        self._add_forest("shallow trees", dataset, screened_indices, self.settings.derive(3))
        # The deep trees use every column, since screening ignores interactions.
        self._add_forest("deep trees", dataset, self._find_columns(FAMILIES), self.settings)
        indices = self._find_columns(_GRAPH_NETWORK_FAMILIES)
        self._add_networks("graph network", dataset, indices, _GRAPH_NETWORK_FREQUENCIES)
        return evidence[self.train_sample]

    def _fit_position_member(self, evidence: np.ndarray) -> None:
        """Add trees on the positions, unless many labels show that the `evidence` adds nothing."""
        rows = self.train_sample
        examples = evidence, self.graph.labels[rows], self.label_free_log_odds[rows]
        if not (self.has_few_labels or find_informative_columns(*examples, _POSITION_LEVEL).any()):
            return
        if (positions := compute_positions(self.graph, self.settings.seed)) is None:
            return
        indices = self._find_columns(("own", "degree"))
        self.positions, self.columns = positions, self.columns + POSITION_COLUMNS
        matrix = np.hstack([self.label_free[:, indices], positions])
        indices = np.append(indices, self._find_columns(["position"]))
        self._add_random_trees(POSITION_MEMBER, indices, matrix)

    def _add_random_trees(self, name: str, indices: np.ndarray, matrix: np.ndarray) -> None:
        """Add a member on the columns at `indices`, whose values for all nodes are `matrix`."""
        rows, seed = self.train_sample[:_MAX_RANDOM_TREES_ROWS], self.settings.seed
        trees = RandomTrees.fit(matrix, rows, self.graph.labels[rows], seed, self.should_stop)
        self.members[name] = Member(indices, [trees])
        if self.has_few_labels:
            self.initial_weights[name] = _RANDOM_TREES_INITIAL_WEIGHT

    def _add_forest(
        self, name: str, dataset: Dataset, indices: np.ndarray, settings: TreeSettings
    ) -> None:
        forest = Forest.fit(*_select_columns(dataset, indices), settings, self.should_stop)
        self.members[name] = Member(indices, [forest])

    def _add_fold_forests(
        self, name: str, dataset: Dataset, indices: np.ndarray, depth_reduction: int
    ) -> list[Forest]:
        """Add a member with one forest per fold, each fitted on the other folds."""
        (matrix, labels), validation = _select_columns(dataset, indices)
        settings = self.settings.derive(depth_reduction, learning_rate_factor=2)
        fold_count = min(self.settings.folds, len(self.train_rows))
        forests = [
            Forest.fit((matrix[mask], labels[mask]), validation, settings, self.should_stop)
            for mask in (self.sample_folds != fold for fold in range(fold_count))
        ]
        self.members[name] = Member(indices, forests)
        return forests

    def _add_networks(
        self, name: str, dataset: Dataset, indices: np.ndarray, frequency_count: int
    ) -> None:
        top_features = {None, *self.layout.ranked_features[:_MAX_NETWORK_FEATURES]}
        indices = indices[[self.columns[index].feature in top_features for index in indices]]
        epochs, seed = self.settings.epochs, self.settings.seed
        if epochs and len(indices):
            networks = NetworkEnsemble.fit(
                *_select_columns(dataset, indices), frequency_count, epochs, seed, self.should_stop
            )
            self.members[name] = Member(indices, [networks])

    def _find_columns(self, families: Collection[str]) -> np.ndarray:
        """Return the indices of the columns of `families`, except those in `settings.without`."""
        enabled_families = set(families) - self.settings.excluded_families
        return np.flatnonzero([column.family in enabled_families for column in self.columns])

    def _screen_columns(self, dataset: Dataset) -> np.ndarray:
        """Return the indices of the node features, the degrees and the informative columns."""
        # Degrees are always included, because the other statistics scale with them.
        required = self._find_columns((*NODE_FAMILIES, "degree"))
        candidates = np.setdiff1d(self._find_columns(FAMILIES), required)
        (matrix, labels), _ = dataset
        mask = find_informative_columns(matrix[:, candidates], labels, self.baseline_log_odds)
        return np.union1d(required, candidates[mask])

    def _build_dataset(self, get_inputs: Callable[[np.ndarray], np.ndarray]) -> Dataset:
        train, validation = (
            (get_inputs(rows).astype(np.float32), self.graph.labels[rows])
            for rows in (self.train_sample, self.validation_sample)
        )
        return train, validation

    def _subsample_rows(self, rows: np.ndarray, class_rates: np.ndarray) -> np.ndarray:
        """Return the first `class_rates[label]` of the `rows` of each class."""
        labels = self.graph.labels[rows]
        rank_in_class = pd.Series(labels).groupby(labels).cumcount().to_numpy()
        return rows[rank_in_class < (class_rates * np.bincount(labels))[labels]]


def _select_columns(dataset: Dataset, indices: np.ndarray) -> Dataset:
    train, validation = ((np.ascontiguousarray(x[:, indices]), labels) for x, labels in dataset)
    return train, validation
