"""Split the nodes into training, validation and test sets."""

import logging
from dataclasses import dataclass, replace
from itertools import product
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from camostats.core import FRAUD, NORMAL, SPLIT_NAMES, UNKNOWN, Graph, format_time, has_timed_rows
from camostats.errors import CamostatsError, format_list
from cofraud.base import time_splits
from cofraud.base.time_splits import TEST, TRAIN, UNASSIGNED, VALIDATION

log = logging.getLogger("camostats")

_MAX_GROUP_FRACTION = 0.5
_LABELS_PER_FRAUD = 5  # with `label_count`, as in GADBench
FUTURE_WARNING = (
    "so the model reads the future of its nodes, and its metrics are too high for use on new rows"
)


@dataclass(frozen=True, eq=False)
class Split:
    """The assignment of nodes to the training, validation and test sets.

    Parameters
    ----------
    parts : numpy.ndarray
        A code per node: 0 (train), 1 (validation), 2 (test) or -1 (unassigned).
    until : float, optional
        Training uses only the events and labels up to this time, inclusive, and the model never
        reads the future of a node. Default: the model reads the whole graph, unless all test nodes
        are later than all others.
    end : float, optional
        The exclusive end of the test period. Default: after the last event.

    Examples
    --------
    >>> import numpy as np, cofraud
    >>> split = cofraud.Split(np.array([0, 0, 1, 2, -1]))
    >>> split
    <Split: 2 train, 1 validation, 1 test>
    >>> split.train.tolist()
    [0, 1]
    """

    parts: np.ndarray
    until: float | None = None
    end: float | None = None

    @property
    def start(self) -> float:
        """The start of the test period: the next number after `until`, or infinity."""
        return np.inf if self.until is None else float(np.nextafter(self.until, np.inf))

    @property
    def train(self) -> np.ndarray:
        """The row indices of the training nodes."""
        return np.flatnonzero(self.parts == TRAIN)

    @property
    def validation(self) -> np.ndarray:
        """The row indices of the validation nodes."""
        return np.flatnonzero(self.parts == VALIDATION)

    @property
    def test(self) -> np.ndarray:
        """The row indices of the test nodes."""
        return np.flatnonzero(self.parts == TEST)

    def to_categorical(self) -> pd.Categorical:
        """Return the name of each node's set.

        Returns
        -------
        pandas.Categorical
            "train", "validation" or "test" per node; missing for an unassigned node.
        """
        return pd.Categorical.from_codes(self.parts, SPLIT_NAMES)

    def validate(self, graph: Graph) -> "Split":
        """Check that the training and validation sets each contain both classes.

        Parameters
        ----------
        graph : Graph
            The graph whose nodes the split assigns.

        Returns
        -------
        Split
            A copy in which the unlabelled nodes are unassigned, and so are the training and
            validation nodes whose labels were not known by `until`.

        Raises
        ------
        CamostatsError
            If the node counts differ, or a set lacks a class.
        """
        codes = np.asarray(graph.node_index.align(self.parts, "the split"))
        if len(codes) != graph.n_nodes:
            raise CamostatsError(
                f"the split is for {len(codes):,} nodes, and the graph has {graph.n_nodes:,}"
            )
        result = replace(
            self, until=_infer_until(graph, codes) if self.until is None else self.until
        )
        labels, causes = graph.labels, ""
        if result.until is not None and graph.times is not None:
            labels = np.where(codes == TEST, labels, graph.get_known_labels(result.start))
        for code in (TRAIN, VALIDATION):
            for label, class_name in ((FRAUD, "fraud"), (NORMAL, "normal")):
                if np.any((codes == code) & (labels == label)):
                    continue
                if labels is not graph.labels:
                    causes = "; the split is by time, and --random-split is not"
                    causes += time_splits.describe_undated_nodes(graph)
                    causes += time_splits.describe_late_labels(graph, result.start)
                raise CamostatsError(
                    f"the {SPLIT_NAMES[code]} set has no {class_name} node (the graph has "
                    f"{np.sum(graph.labels == label):,}); label more nodes, or change the "
                    f"split{causes}"
                )
        return replace(result, parts=np.where(labels == UNKNOWN, UNASSIGNED, codes).astype(np.int8))

    def __repr__(self) -> str:
        sizes = (f"{np.sum(self.parts == code):,} {name}" for code, name in enumerate(SPLIT_NAMES))
        return f"<Split: {format_list(sizes)}>"


def split(
    graph: Graph,
    train_ratio: float = 0.4,
    seed: int = 0,
    *,
    group_by: str | None = None,
    by_time: bool | None = None,
    label_count: int | None = None,
) -> Split:
    """Split the labelled nodes into training, validation and test sets.

    A graph with times is split by time. The latest rows test, and the rows whose labels were known
    before them train and then validate. Rows with equal times are in the same set. Accounts train
    and validate on a snapshot; the test set holds the later accounts, and a sample of those in the
    snapshot that were not known as fraud.

    Any other split is shuffled and stratified by class. A class with at least three nodes, or
    groups, then occurs in every set. Unlabelled nodes are unassigned.

    Parameters
    ----------
    graph : Graph
        A graph with labels of both classes.
    train_ratio : float, default 0.4
        The fraction of training nodes, strictly between 0 and 1. The remaining nodes are divided
        1 : 2 between validation and test.
    seed : int, default 0
        The seed of the shuffle.
    group_by : str, optional
        The name of a relation. All nodes of one of its connected components are in the same set.
    by_time : bool, optional
        Whether to split by time, which excludes `group_by`. Default: true if the graph has times
        and `group_by` is not given.
    label_count : int, optional
        The size of the training set and of the validation set, at least 5. A fifth of each is
        fraud, as in GADBench (Tang et al. 2023), and all other labelled nodes test. With
        `group_by`, each is instead a sample of the set that `train_ratio` gives. A graph with
        times requires `by_time=False` or `group_by`.

    Returns
    -------
    Split
        If it is by time, its `until` is just before the first test time.

    Raises
    ------
    CamostatsError
        If the training or validation set lacks a class, one group has over half of the labelled
        nodes, a split by time has fewer than three distinct times, or a class has too few nodes
        for `label_count`.

    Examples
    --------
    >>> import camostats as cs, cofraud
    >>> cofraud.split(cs.synthetic(200), train_ratio=0.4)
    <Split: 80 train, 40 validation, 80 test>
    >>> cofraud.split(cs.synthetic(200), label_count=20)
    <Split: 20 train, 20 validation, 160 test>
    """
    if not 0 < train_ratio < 1:
        raise CamostatsError(f"train_ratio must be strictly between 0 and 1, not {train_ratio}")
    if group_by and by_time:
        raise CamostatsError("split by group or by time, not by both")
    labelled_rows = np.flatnonzero(graph.labels != UNKNOWN)
    if not len(labelled_rows):
        raise CamostatsError(
            f"{graph.name} has no labels to train on; `camostats suspects` works without them"
        )
    cumulative_fractions = _compute_cumulative_fractions(train_ratio)
    codes = np.full(graph.n_nodes, UNASSIGNED, dtype=np.int8)
    if by_time or (by_time is None and graph.times is not None and not group_by):
        if label_count is not None:
            raise CamostatsError(
                "label_count cannot limit a split by time, whose models read each label when it "
                "arrives; add --random-split, or by_time=False in `split`"
            )
        start = time_splits.choose_test_start(graph, cumulative_fractions[1])
        result = split_at_time(graph, start, None, train_ratio, seed).validate(graph)
        _log_exclusions(graph, result)
        return result
    groups = graph[group_by].label_components()[labelled_rows] if group_by else labelled_rows
    groups = np.unique(groups, return_inverse=True)[1]
    if group_by and (fraction := np.bincount(groups).max() / len(groups)) > _MAX_GROUP_FRACTION:
        raise CamostatsError(
            f"{group_by} connects {fraction:.0%} of the labelled nodes in one group; "
            "split by a relation with small groups, such as the same user"
        )
    if group_by and graph.times is not None:
        log.warning(f"The split by {group_by} ignores the times, {FUTURE_WARNING}")
    labels = graph.labels[labelled_rows]
    codes[labelled_rows] = assign_stratified(groups, labels, cumulative_fractions, seed)
    if label_count is not None:
        codes = _sample_labels(graph, codes if group_by else None, label_count, seed)
    return Split(codes).validate(graph)


def split_at_time(
    graph: Graph, start: float, end: float | None, train_ratio: float = 0.4, seed: int = 0
) -> Split:
    """Return the split by time whose test period is from `start` to just before `end`.

    It is not validated, so its test set includes the unlabelled nodes.
    """
    fractions = _compute_cumulative_fractions(train_ratio)
    codes = time_splits.assign_by_time(
        graph, start, np.inf if end is None else end, fractions, seed
    )
    return Split(codes, float(np.nextafter(start, -np.inf)), end)


def split_for_refit(graph: Graph, seed: int, *, by_time: bool) -> Split:
    """Return a split of all labelled nodes that has no test set."""
    labels, until = graph.labels, None
    if by_time and graph.times is not None:
        times = (
            graph.times if graph.label_times is None else np.fmax(graph.times, graph.label_times)
        )
        labels = graph.get_known_labels(np.inf)
        until = float(np.nanmax(np.where(labels == UNKNOWN, graph.times, times)))
    return Split(time_splits.assign_for_refit(graph, labels, seed, by_time=by_time), until)


def describe_time_ranges(graph: Graph, split: Split) -> dict[str, dict[str, Any]]:
    """Return each set's counts and the text of its first and last time; nothing unless timed.

    The times of accounts are those of the snapshot's events, and for the test set the later ones.
    """
    if split.until is None or graph.times is None:
        return {}
    ranges, has_rows = {}, has_timed_rows(graph)
    for code, name in enumerate(SPLIT_NAMES):
        mask = split.parts == code
        times = graph.times[mask]
        if graph.events is not None and not has_rows:
            times = graph.events.times
            times = times[(times > split.until) == (code == TEST)]
        first, last = (
            format_time(f(times), graph.time_zone) if len(times) else None for f in (np.min, np.max)
        )
        counts = {"nodes": int(mask.sum()), "frauds": int(np.sum(graph.labels[mask] == FRAUD))}
        ranges[name] = counts | {"first": first, "last": last}
    return ranges


def _compute_cumulative_fractions(train_ratio: float) -> np.ndarray:
    return np.array([train_ratio, train_ratio + (1 - train_ratio) / 3])


def _infer_until(graph: Graph, codes: np.ndarray) -> float | None:
    """Return the time just before the test rows, if all training and validation rows precede it."""
    if graph.times is None or not has_timed_rows(graph) or not np.any(codes == TEST):
        return None
    start = graph.times[codes == TEST].min()
    is_ordered = (graph.times[np.isin(codes, (TRAIN, VALIDATION))] < start).all()
    return float(np.nextafter(start, -np.inf)) if is_ordered else None


def _log_exclusions(graph: Graph, result: Split) -> None:
    if undated := time_splits.describe_undated_nodes(graph):
        log.warning(f"The split by time leaves out some nodes{undated.replace(';', ':', 1)}")
    if late := time_splits.describe_late_labels(graph, result.start):
        log.info(f"The split is by time{late}")
    rules = graph.events.relations if graph.events and has_timed_rows(graph) else {}
    if names := [name for name, rule in rules.items() if rule.kind == "similar"]:
        log.warning(
            f"The model ignores {format_list(names)}, since --similar depends on later texts"
        )
    if len(np.unique(graph.labels[result.test])) < 2:
        log.warning(
            f"The test set, from {format_time(result.start, graph.time_zone)}, lacks a class, so "
            "it has no metrics; if the labels came later, build with --label-delay or --label-time"
        )


def _sample_labels(
    graph: Graph, pool_codes: np.ndarray | None, label_count: int, seed: int
) -> np.ndarray:
    """Return codes with `label_count` training nodes and as many validation nodes.

    Each set is sampled from the same set of `pool_codes`, whose test set is kept. Without
    `pool_codes`, both are sampled from all nodes, and the other nodes test.
    """
    if not isinstance(label_count, Integral) or label_count < _LABELS_PER_FRAUD:
        raise CamostatsError(
            f"label_count must be an integer of at least {_LABELS_PER_FRAUD}, got {label_count!r}"
        )
    fraud_count = round(label_count / _LABELS_PER_FRAUD)
    classes = (FRAUD, "fraud", fraud_count), (NORMAL, "normal", label_count - fraud_count)
    order = np.random.default_rng(seed).permutation(graph.n_nodes)
    codes = np.full(graph.n_nodes, TEST, np.int8)
    if pool_codes is not None:
        codes[pool_codes != TEST] = UNASSIGNED
    for code, (label, class_name, count) in product((TRAIN, VALIDATION), classes):
        is_available = codes == TEST if pool_codes is None else pool_codes == code
        rows = order[(is_available & (graph.labels == label))[order]]
        if len(rows) < count:
            raise CamostatsError(
                f"label_count {label_count:,} needs {count:,} {class_name} nodes in the "
                f"{SPLIT_NAMES[code]} set, but only {len(rows):,} are available; lower it"
            )
        codes[rows[:count]] = code
    return codes


def assign_stratified(
    groups: np.ndarray, labels: np.ndarray, cumulative_fractions: np.ndarray, seed: int
) -> np.ndarray:
    """Return each node's split code, by shuffling and partitioning the groups of each class."""
    rng = np.random.default_rng(seed)
    sizes = np.bincount(groups)
    has_fraud = np.bincount(groups, weights=labels) > 0
    group_codes = np.empty(len(sizes), dtype=np.int8)
    for stratum in (has_fraud, ~has_fraud):
        order = rng.permutation(np.flatnonzero(stratum))
        midpoints = np.cumsum(sizes[order]) - sizes[order] / 2
        boundaries = np.searchsorted(midpoints, cumulative_fractions * sizes[order].sum())
        # Shift the boundaries so that every set gets a group, if the stratum has enough groups.
        min_boundaries = np.arange(1, len(boundaries) + 1)
        slack = np.maximum.accumulate(np.maximum(boundaries - min_boundaries, 0))
        boundaries = np.minimum(slack, max(len(order) - len(boundaries) - 1, 0)) + min_boundaries
        group_codes[order] = np.searchsorted(boundaries, np.arange(len(order)), side="right")
    return group_codes[groups]
