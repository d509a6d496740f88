"""The base class of all methods: masking test labels, calibration, thresholds and checkpoints."""

import copy
import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import asdict, replace
from inspect import currentframe
from os import PathLike
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
import pandas as pd

from camostats.core import FRAUD, Graph, View, split_names
from camostats.errors import CamostatsError, make_choice_error
from camostats.stats import Ranking, select_top_rows
from cofraud.base import splits, views
from cofraud.base.calibration import Calibration
from cofraud.base.drift import iterate_drift_warnings
from cofraud.base.fraud_only import assume_normal_labels, has_only_frauds
from cofraud.base.identity import ID_POLICIES
from cofraud.base.metrics import compute_metrics
from cofraud.base.native_threads import limit_native_threads
from cofraud.base.provenance import CANDIDATE_DESCRIPTIONS, Provenance
from cofraud.base.registry import get_qualified_name, get_registered_class, register_class
from cofraud.base.settings import Settings, bind_settings
from cofraud.base.splits import Split
from cofraud.base.thresholds import ThresholdRule
from cofraud.base.torch_state import isolate_torch
from cofraud.reasons import Evidence, format_reasons

log = logging.getLogger("camostats")

_MAX_PLAUSIBLE_AUC = 0.995
_MIN_LEAKAGE_FRAUDS = 10  # with fewer, a perfect ranking may be chance

Result = TypeVar("Result")


class Detector(ABC):
    """The abstract base class of fraud detectors.

    A subclass implements `_fit` and `_log_odds`; for checkpoints, `_state` and `_restore`; and
    for reasons, `_evidence`. These hooks never receive a test label. After a split by time, their
    graph has its nodes in time order and, if the nodes are rows, edges only to earlier rows.
    Defining the subclass registers it for `create` and `load`, and adds its settings to its
    signature and docstring.

    Parameters
    ----------
    **settings
        Values for the fields of the class's `Settings`.

    Attributes
    ----------
    method : str
        The registered name. The default is the class name in lower case.
    uses_global_rng : bool
        If true, the default, the hooks run with torch's default settings, with its global
        generator seeded by `seed`, and on one thread of the process at a time.
    uses_fresh_labels : bool
        If true, a model that was split by time receives all labels of the scored graph. For rows,
        it must then read a label only after its `label_times`. The default is false.
    settings : Settings
        The validated settings. Use `set_params` to change them.
    threshold : float
        After `fit`, the lowest probability at which a node is flagged; NaN for the rule "cost=C".
    metrics : dict
        After `fit`, `{"validation": {...}, "test": {...}}`, with each metric from 0 to 1.
    training : dict
        After `fit`, statistics of the run, such as "seconds", "epochs" and "interrupted".

    Examples
    --------
    >>> import camostats as cs, cofraud
    >>> class FirstFeature(cofraud.Detector):
    ...     def _fit(self, graph, split):
    ...         self.mean = graph.features["x0"].iloc[split.train].mean()
    ...     def _log_odds(self, graph):
    ...         return graph.features["x0"].to_numpy() - self.mean
    >>> graph = cs.synthetic(200)
    >>> list(FirstFeature(seed=1).fit(graph).predictions(graph))
    ['split', 'score', 'prediction']
    """

    method: ClassVar[str]
    Settings: ClassVar[type[Settings]] = Settings
    uses_global_rng: ClassVar[bool] = True
    uses_fresh_labels: ClassVar[bool] = False
    metrics: dict[str, dict[str, float]]

    def __init_subclass__(cls, *, register: bool = True, **options: Any) -> None:
        super().__init_subclass__(**options)
        # `method` is not inherited: the subclass's checkpoints would load as the parent class.
        cls.method = vars(cls).get("method", cls.__name__.lower())
        bind_settings(cls)
        if register:
            register_class(cls.method, cls)

    def __init__(self, **settings: Any) -> None:
        self.settings: Any = self.Settings.from_dict(settings)
        self.training: dict[str, Any] = {}
        self._provenance: Provenance | None = None
        self._cached_log_odds: tuple[str, np.ndarray] | None = None
        self._drift_checked_fingerprint = ""
        # Per node of the training graph, for a timed model; NaN where not yet computed.
        self._held_out_log_odds: np.ndarray | None = None
        self._held_out_amounts: np.ndarray | None = None  # of accounts, when they were scored

    def __setattr__(self, name: str, value: Any) -> None:
        """Reject `detector.epochs = 5`, which would have no effect on `settings`."""
        if self._shadows_setting(name, value):
            # Any method of a subclass may assign `self.<name>`, and only the caller's frame
            # distinguishes that from an assignment by the user.
            frame = currentframe()
            if frame and frame.f_back and frame.f_back.f_locals.get("self") is not self:
                raise CamostatsError(
                    f"{name} is a setting of {self.method} and cannot be assigned; call "
                    f"set_params({name}={value!r}), and then fit"
                )
        super().__setattr__(name, value)

    def _shadows_setting(self, name: str, value: Any) -> bool:
        if name == "threshold" and name in vars(self) and not isinstance(value, str):
            return False  # a number replaces the fitted threshold
        is_property = isinstance(getattr(type(self), name, None), property)
        return name in self.Settings.__dataclass_fields__ and not is_property

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the settings by name, as a scikit-learn estimator does.

        Parameters
        ----------
        deep : bool
            Has no effect, since no setting is an estimator.

        Returns
        -------
        dict
            Keyword arguments that construct an untrained detector with the same settings.
        """
        return asdict(self.settings)

    def set_params(self, **settings: Any) -> Self:
        """Change settings. A trained detector becomes untrained if any value changes.

        Parameters
        ----------
        **settings
            New values by name, validated as in the constructor.

        Returns
        -------
        Detector
            This detector.
        """
        untrained = type(self)(**self.get_params() | settings)
        if untrained.settings != self.settings:
            self.__dict__ = vars(untrained)
        return self

    def __sklearn_clone__(self) -> Self:
        return type(self)(**self.get_params())

    @abstractmethod
    def _fit(self, graph: Graph, split: Split) -> None:
        """Train on `graph`, which has only the training and validation labels."""

    @abstractmethod
    def _log_odds(self, graph: Graph) -> np.ndarray:
        """Return the log-odds of every node of `graph`, which has only the training labels."""

    def _log_odds_at(self, graph: Graph, rows: np.ndarray) -> np.ndarray:
        """Return the log-odds of `rows`. Override this if it is faster than scoring all nodes."""
        return self._validate_log_odds(self._log_odds(graph), graph.n_nodes)[rows]

    def _absorb_validation(self, graph: Graph, split: Split) -> None:  # noqa: B027
        """After a split by time, learn from the validation nodes too, once they are scored."""

    def _evidence(self, graph: Graph, rows: np.ndarray) -> Evidence:
        """Return the contributions to the log-odds of `rows`. `graph` is as for `_log_odds`."""
        return Evidence(np.ones((len(rows), 1)), lambda *_: f"{self.method} gives no reasons")

    def _state(self) -> dict[str, Any]:
        """Return the fitted state as numpy arrays, scalars, lists and dictionaries."""
        raise CamostatsError(f"{self.method} cannot be saved; implement `_state` and `_restore`")

    def _restore(self, state: dict[str, Any]) -> None:
        """Restore the fitted state from the result of `_state`."""
        raise CamostatsError(f"{self.method} cannot be loaded; implement `_restore`")

    def fit(self, graph: Graph, split: Split | None = None) -> Self:
        """Train, then calibrate the scores and select the threshold on the validation nodes.

        If no threshold reaches a requested precision, the rule becomes "f1", with a warning.

        Parameters
        ----------
        graph : Graph
            A graph with labels. If they are all fraud, unlabelled nodes count as normal, with a
            warning: ten per fraud, or all in a graph with times.
        split : Split, optional
            The default is `cofraud.split(graph, seed=seed)`.

        Returns
        -------
        Detector
            This detector.
        """
        start_time = time.perf_counter()
        source_graph, assumes_normals = graph, has_only_frauds(graph)
        if assumes_normals:
            log.warning(
                f"{graph.name} has no normal labels, so unlabelled nodes count as normal; the "
                "scores rank the nodes, but they and the metrics do not estimate true fraud rates"
            )
            graph = assume_normal_labels(graph, self.settings.seed)
        split = (split or splits.split(graph, seed=self.settings.seed)).validate(graph)
        feature_names = _select_features(graph, self.settings.drop_features)
        self._provenance = Provenance.from_graph(graph, split, feature_names)
        if assumes_normals:
            self._provenance = self._provenance.record_assumed_normals(source_graph)
        self._cached_log_odds, self.training = None, {"interrupted": False}
        self._held_out_log_odds = self._held_out_amounts = None
        if self._rule.kind == "cost":  # fail before training
            self._rule.flag_nodes(np.zeros(graph.n_nodes), graph.amounts, np.nan)
        (view, view_rows), view_split = views.create_training_view(
            graph, split, self.uses_fresh_labels
        )
        view = full_view = view.replace(features=view.features[feature_names], copy=False)
        self._call_hook(self._fit, view, view_split)
        rows, timing = view_split.validation, self.provenance.timing
        labels = view.labels[rows]
        if timing is None:
            log_odds = self._get_cached_log_odds(graph)[rows]
        else:  # nothing after `split.until` may affect the calibration or the threshold
            if not (self.uses_fresh_labels and timing == "rows"):
                view = views.hide_labels(view, view_split.parts == splits.TRAIN)
            log_odds = self._call_log_odds_hook(view, rows)
            self._call_hook(self._absorb_validation, full_view, view_split)
            self._held_out_log_odds = np.full(graph.n_nodes, np.nan)
            self._held_out_log_odds[view_rows[rows]] = log_odds
            test_rows = split.test
            if timing == "accounts":  # only `split` tells which labels their snapshots may have
                is_present = graph.find_past_nodes(np.inf if split.end is None else split.end)
                test_rows = np.flatnonzero(
                    is_present & ~np.isin(split.parts, (splits.TRAIN, splits.VALIDATION))
                )
                if view.amounts is not None:
                    self._held_out_amounts = np.full(graph.n_nodes, np.nan)
                    self._held_out_amounts[view_rows] = view.amounts
            self._compute_held_out_log_odds(graph, test_rows, split)
        self._calibration = Calibration.fit(labels, log_odds)
        self._validation_ranking = Ranking.from_scores(labels, self._calibration(log_odds))
        try:
            self._update_threshold(graph)
        except CamostatsError as error:  # an unreachable precision must not discard the model
            log.warning(f"Deciding by the best F1 instead, since {error}")
            self.settings = replace(self.settings, threshold="f1")
            self._update_threshold(graph)
        _warn_of_leakage(self.metrics["validation"])
        self.training["seconds"] = time.perf_counter() - start_time
        return self

    def refit(self, graph: Graph) -> Self:
        """Train again on all labelled nodes, and keep the `metrics` of `fit` as the estimate.

        A tenth of each class validates. After a split by time, these are recent nodes.

        Parameters
        ----------
        graph : Graph
            The graph of `fit`.

        Returns
        -------
        Detector
            This detector, whose `split` has no test nodes.
        """
        self.require_training_graph(graph)
        metrics, by_time = self.metrics, self.provenance.timing is not None
        labelled_graph = assume_normal_labels(graph, self.settings.seed)
        self.fit(graph, splits.split_for_refit(labelled_graph, self.settings.seed, by_time=by_time))
        self.metrics, self.training["refit"] = metrics, True
        return self

    def predict_proba(self, graph: Graph) -> np.ndarray:
        """Return each node's calibrated probability of fraud.

        Parameters
        ----------
        graph : Graph
            The training graph or another one. Features and relations are matched by name. Its
            labels have no effect, unless the split was by time and the method `uses_fresh_labels`.

        Returns
        -------
        numpy.ndarray, shape (nodes,)
            Probabilities, in the order of `graph.nodes`.
        """
        log_odds = self._get_cached_log_odds(graph)  # raises if the detector is untrained
        return self._calibration(log_odds)

    def predict(self, graph: Graph) -> np.ndarray:
        """Return each node's predicted class.

        Parameters
        ----------
        graph : Graph
            As for `predict_proba`.

        Returns
        -------
        numpy.ndarray, shape (nodes,)
            1 where the threshold rule flags the node, and 0 elsewhere.
        """
        return self._flag_nodes(graph, slice(None), self.predict_proba(graph)).astype(np.int8)

    def predict_held_out(self, graph: Graph, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Score some nodes outside the training set, as `metrics` does.

        After a split by time, these are the scores from before the model learnt from a validation
        node. Accounts are scored in the snapshot of training, or the first later one that has them.

        Parameters
        ----------
        graph : Graph
            As for `predict_proba`; after a split by time, the training graph.
        rows : numpy.ndarray of int
            Row indices.

        Returns
        -------
        scores, is_flagged : numpy.ndarray, shape (len(rows),)
            The probabilities, and the decisions.
        """
        if self.provenance.timing:
            self.require_training_graph(graph)
            log_odds = self._compute_held_out_log_odds(
                self._complete_labels(graph), rows, self.split
            )
        else:
            log_odds = self._get_cached_log_odds(graph)[rows]
        scores = self._calibration(log_odds)
        if self._held_out_amounts is not None:
            return scores, self._rule.flag_nodes(
                scores, self._held_out_amounts[rows], self.threshold
            )
        return scores, self._flag_nodes(graph, rows, scores)

    def measure_predictions(
        self, graph: Graph, labels: np.ndarray | None = None
    ) -> dict[str, float] | None:
        """Compute the metrics of the scores of `graph` on labels that did not affect them.

        The nodes are those outside the training and validation sets. After a split by time, they
        are the later rows, or the accounts that are not labelled as fraud in `graph`.

        Parameters
        ----------
        graph : Graph
            As for `predict_proba`.
        labels : numpy.ndarray of int, shape (nodes,), optional
            The labels as they are known now, if `graph` is a snapshot. Default: those of `graph`.

        Returns
        -------
        dict or None
            The keys of `metrics["test"]`, or None if these nodes do not have both classes.
        """
        provenance, labels = self.provenance, graph.labels if labels is None else labels
        rows, _ = provenance.select_candidates(graph, "unseen")
        if provenance.timing == "accounts":
            rows = rows[graph.labels[rows] != FRAUD]
        elif provenance.timing and graph.times is not None:
            rows = rows[graph.times[rows] >= self.split.start]
        scores = self.predict_proba(graph)[rows]
        metrics = compute_metrics(labels[rows], scores, self._flag_nodes(graph, rows, scores))
        return None if np.isnan(metrics["auc"]) else metrics

    def predictions(self, graph: Graph) -> pd.DataFrame:
        """Return a table of scores and classes, and log the warnings of `detect_drift`.

        Parameters
        ----------
        graph : Graph
            As for `predict_proba`.

        Returns
        -------
        pandas.DataFrame
            Indexed by node, with the columns `split` (missing for a node outside the training
            split), `score` and `prediction`.
        """
        scores = self.predict_proba(graph)
        is_flagged = self._flag_nodes(graph, slice(None), scores)
        columns = {"score": scores, "prediction": is_flagged.astype(np.int8)}
        split = self.provenance.match_split(graph).to_categorical()
        if self._drift_checked_fingerprint != graph.fingerprint:
            self._drift_checked_fingerprint = graph.fingerprint
            for warning in iterate_drift_warnings(self.provenance, graph, columns["score"]):
                log.warning(warning)
        return pd.DataFrame({"split": split, **columns}, index=graph.nodes)

    def top(self, graph: Graph, count: int = 50, *, among: str | None = None) -> pd.DataFrame:
        """Return the highest-scoring nodes, with reasons.

        Parameters
        ----------
        graph : Graph
            As for `predict_proba`.
        count : int, default 50
            The maximum number of nodes.
        among : {"unlabelled", "new", "unseen", "unlisted", "all"}, optional
            The candidates: nodes without a label, nodes that are not in the training graph, nodes
            outside the training and validation sets, nodes not known as fraud, or all nodes. The
            default is "unlisted" if the nodes not known as fraud counted as normal, else
            "unlabelled" if there are such nodes, and otherwise "unseen".

        Returns
        -------
        pandas.DataFrame
            The rows of `predictions` by descending score, with a column `reasons`.
        """
        table = self.predictions(graph)
        candidates, _ = self.provenance.select_candidates(graph, among)
        rows = select_top_rows(table["score"].to_numpy(), candidates, count)
        return table.iloc[rows].assign(reasons=self.reasons(graph, rows))

    def reasons(self, graph: Graph, rows: Any) -> list[str]:
        """Describe the largest positive contributions to the scores of some nodes.

        Parameters
        ----------
        graph : Graph
            As for `predict_proba`.
        rows : array_like of int
            Row indices; `graph.locate` converts ids to them.

        Returns
        -------
        list of str
            For each of `rows`, up to three reasons, joined by semicolons.
        """
        if not len(rows := np.asarray(rows, dtype=np.int64)):
            return []
        provenance = self.provenance
        view, view_rows = self._match_graph(graph)
        indices = views.invert_rows(view_rows, graph.n_nodes)[rows]
        evidence = self._call_hook(self._evidence, view, indices)
        notes = provenance.categories.describe_fraud_rates(provenance.train_labels.mean())
        return format_reasons(evidence, notes)

    def relation_weights(self, graph: Graph) -> pd.DataFrame | None:
        """Return the weight of each relation in each node's score.

        Parameters
        ----------
        graph : Graph
            As for `predict_proba`.

        Returns
        -------
        pandas.DataFrame or None
            A row per node and a column per relation; None if the method has no such weights.
        """
        return None

    def with_threshold(self, rule: str, graph: Graph, *, among: str | None = None) -> Self:
        """Return a copy that uses another threshold rule, without training again.

        Parameters
        ----------
        rule : str
            "f1", "argmax", "precision=P", "budget=K" or "cost=C", as for the setting `threshold`.
        graph : Graph
            The graph on which the budget applies and `metrics` are computed.
        among : str, optional
            The candidates to which a budget applies, as for `top`.

        Returns
        -------
        Detector
            A shallow copy with a new `threshold` and new `metrics`.
        """
        detector = copy.copy(self)
        detector.settings = replace(self.settings, threshold=rule)
        detector._update_threshold(graph, among)
        return detector

    def with_id_policy(self, policy: str) -> Self:
        """Return a copy with another policy for training ids that occur in a later graph.

        Parameters
        ----------
        policy : {"auto", "same", "new"}
            Whether such an id denotes the "same" node or a "new" one. With "auto", the initial
            policy, the nodes' values decide.

        Returns
        -------
        Detector
            A shallow copy. Checkpoints do not store the policy.
        """
        if policy not in ID_POLICIES:
            raise make_choice_error("id policy", policy, ID_POLICIES)
        detector = copy.copy(self)
        detector._provenance = replace(self.provenance, id_policy=policy)
        detector._cached_log_odds, detector._drift_checked_fingerprint = None, ""
        return detector

    def require_training_graph(self, graph: Graph) -> None:
        """Raise `CamostatsError` unless `graph` is the training graph, apart from its labels.

        Parameters
        ----------
        graph : Graph
            The graph to check.
        """
        if graph.structure_fingerprint != self.provenance.structure_fingerprint:
            raise CamostatsError(
                f"the model was trained on another graph ({self.provenance.name}, as it was then), "
                f"so its test nodes are not those of {graph.name}; train on this graph first"
            )

    def save(self, path: str | PathLike[str]) -> None:
        """Write a checkpoint for `cofraud.load`. It includes node ids and training labels.

        Parameters
        ----------
        path : str or path-like
            The output file, which is replaced atomically.
        """
        from cofraud.base.checkpoint import write_checkpoint

        class_name = get_qualified_name(type(self))
        registered_name = get_qualified_name(get_registered_class(self.method) or type(self))
        if registered_name != class_name:
            raise CamostatsError(
                f"{registered_name} and {class_name} are both named {self.method}, so the "
                "checkpoint would load as the wrong class; give each a distinct `method`"
            )
        provenance, ranking = self.provenance, self._validation_ranking
        contents = {
            "method": self.method,
            "settings": asdict(self.settings),
            "graph": provenance.to_dict(),
            "calibration": self._calibration.to_dict(),
            "validation": {
                "scores": ranking.scores,
                "frauds": ranking.frauds,
                "normals": ranking.normals,
            },
            "threshold": self.threshold,
            "metrics": self.metrics,
            "training": self.training,
            "held_out": self._held_out_log_odds,
            "held_out_amounts": self._held_out_amounts,
            "state": self._call_hook(self._state),
        }
        write_checkpoint(contents, path)

    def restore(self, contents: dict[str, Any]) -> Self:
        """Restore the fitted state from a checkpoint. `cofraud.load` calls this.

        Parameters
        ----------
        contents : dict
            The dictionary that `save` wrote.

        Returns
        -------
        Detector
            This detector.
        """
        self._provenance = Provenance.from_dict(contents["graph"])
        self._calibration = Calibration.from_dict(contents["calibration"])
        ranking = contents["validation"]
        self._validation_ranking = Ranking(ranking["scores"], ranking["frauds"], ranking["normals"])
        self.threshold: float = float(contents["threshold"])
        self.metrics = contents["metrics"]
        self.training, self._held_out_log_odds = contents["training"], contents.get("held_out")
        self._held_out_amounts = contents.get("held_out_amounts")
        self._call_hook(self._restore, contents["state"])
        return self

    @property
    def provenance(self) -> Provenance:
        """The training graph's name, path, fingerprint, relation names and feature names."""
        if self._provenance is None:
            raise CamostatsError(f"this {self.method} detector is not trained; call fit first")
        return self._provenance

    @property
    def split(self) -> Split:
        """The split of the training graph."""
        return self.provenance.split

    @property
    def recipe(self) -> dict[str, Any] | None:
        """The training graph's build recipe, with which `camostats.load` reads a later table."""
        return self.provenance.recipe

    @property
    def decision(self) -> str:
        """A description of the threshold rule, such as "best macro F1 on validation"."""
        return self._rule.description

    def describe_threshold(self) -> str:
        """Describe which nodes are flagged.

        Returns
        -------
        str
            A phrase such as "scores from 0.312 (best macro F1 on validation)".
        """
        if np.isnan(self.threshold):
            return f"nodes whose score × amount reaches the {self.decision}"
        return f"scores from {self.threshold:.3f} ({self.decision})"

    @property
    def _rule(self) -> ThresholdRule:
        return ThresholdRule.parse(self.settings.threshold)

    def _flag_nodes(self, graph: Graph, rows: np.ndarray | slice, scores: np.ndarray) -> np.ndarray:
        amounts = None if graph.amounts is None else graph.amounts[rows]
        return self._rule.flag_nodes(scores, amounts, self.threshold)

    def _complete_labels(self, graph: Graph) -> Graph:
        """Return `graph` with the normal labels that training assumed, if it assumed any."""
        if not self.provenance.assumes_normals:
            return graph
        return assume_normal_labels(graph, self.settings.seed)

    def _match_graph(self, graph: Graph) -> View:
        if self.provenance.timing:  # other models read only the stored labels
            graph = self._complete_labels(graph)
        return self.provenance.match_graph(graph, use_fresh_labels=self.uses_fresh_labels)

    def _call_hook(self, hook: Callable[..., Result], *arguments: Any) -> Result:
        """Call `hook`, isolated from the caller's torch state and thread limits."""
        torch_scope = isolate_torch(self.settings.seed) if self.uses_global_rng else nullcontext()
        with torch_scope, limit_native_threads():
            return hook(*arguments)

    def _get_cached_log_odds(self, graph: Graph) -> np.ndarray:
        """Return the log-odds, cached for the last graph. A timed model's depend on its labels."""
        key = graph.timeline_fingerprint if self.provenance.timing else graph.structure_fingerprint
        entry = self._cached_log_odds  # read once: another thread may replace it
        if entry is None or entry[0] != key:
            view, rows = self._match_graph(graph)
            log_odds = np.empty(graph.n_nodes)
            log_odds[rows] = self._call_log_odds_hook(view)
            entry = self._cached_log_odds = key, log_odds
        return entry[1]

    def _compute_held_out_log_odds(
        self, graph: Graph, rows: np.ndarray, split: Split
    ) -> np.ndarray:
        """Return the log-odds of `rows` of the training graph, computing only the missing ones."""
        log_odds = self._held_out_log_odds
        assert log_odds is not None
        if len(pending_rows := rows[np.isnan(log_odds[rows])]):
            if self.provenance.timing == "rows":
                scoring_views: Iterable[View] = [self._match_graph(graph)]
            else:
                scoring_views = views.iterate_scoring_views(graph, split, pending_rows)
            for view, view_rows in scoring_views:
                if not self.uses_fresh_labels:
                    view = views.hide_labels(view, split.parts[view_rows] == splits.TRAIN)
                indices = views.invert_rows(view_rows, graph.n_nodes)[pending_rows]
                view = self.provenance.match_schema(view)
                log_odds[pending_rows[indices >= 0]] = self._call_log_odds_hook(
                    view, indices[indices >= 0]
                )
                if self._held_out_amounts is not None and view.amounts is not None:
                    self._held_out_amounts[pending_rows[indices >= 0]] = view.amounts[
                        indices[indices >= 0]
                    ]
                pending_rows = pending_rows[indices < 0]
        return log_odds[rows]

    def _call_log_odds_hook(self, graph: Graph, rows: np.ndarray | None = None) -> np.ndarray:
        """Return the validated log-odds of `rows`, by default of all nodes."""
        if not (count := graph.n_nodes if rows is None else len(rows)):
            return np.empty(0)
        if rows is None:
            return self._validate_log_odds(self._call_hook(self._log_odds, graph), count)
        return self._validate_log_odds(self._call_hook(self._log_odds_at, graph, rows), count)

    def _validate_log_odds(self, scores: Any, node_count: int) -> np.ndarray:
        log_odds = np.asarray(scores, np.float64)
        if log_odds.shape != (node_count,):
            raise CamostatsError(
                f"{self.method} returned scores of shape {log_odds.shape}; `_log_odds` must return "
                f"one number for each of the {node_count:,} nodes"
            )
        if not np.isfinite(log_odds).all():
            has_learning_rate = hasattr(self.settings, "learning_rate")
            remedy = "lower its learning rate" if has_learning_rate else "check `_log_odds`"
            raise CamostatsError(f"the scores of {self.method} are not all finite; {remedy}")
        return log_odds

    def _update_threshold(self, graph: Graph, among: str | None = None) -> None:
        """Set `threshold` by the rule in `settings`, and compute `metrics` with it."""
        provenance, rule, candidate_scores = self.provenance, self._rule, np.empty(0)
        candidates, among = provenance.select_candidates(graph, among)
        if rule.kind == "budget":
            if provenance.split.end is None:
                candidate_scores = self.predict_proba(graph)[candidates]
            else:  # the budget of a back-test is that of its period
                candidates, among = provenance.split.test, "unseen"
                candidate_scores = self._calibration(
                    self._compute_held_out_log_odds(graph, candidates, self.split)
                )
            if rule.target >= len(candidates):
                description = f"{len(candidates):,} {CANDIDATE_DESCRIPTIONS[among]}"
                log.warning(f"The budget covers all {description}, so every node is flagged")
        argmax_threshold = float(self._calibration(np.zeros(())))
        self.threshold = rule.select_threshold(
            self._validation_ranking, candidate_scores, argmax_threshold
        )
        is_other_graph = graph.structure_fingerprint != provenance.structure_fingerprint
        if self.training.get("refit") or (provenance.timing and is_other_graph):
            return  # `graph` has no scores that are independent of their nodes' labels
        split, labels = provenance.match_split(graph), self._complete_labels(graph).labels
        self.metrics = {
            name: compute_metrics(labels[rows], *self.predict_held_out(graph, rows))
            for name, rows in (("validation", split.validation), ("test", split.test))
        }

    def __repr__(self) -> str:
        if not hasattr(self, "metrics"):
            return f"<{self.method}: not trained>"
        summary = "test AUC {auc:.3f}, average precision {ap:.3f}".format(**self.metrics["test"])
        return f"<{self.method} on {self.provenance.name}: {summary}>"


def _warn_of_leakage(validation: dict[str, float]) -> None:
    if validation["auc"] >= _MAX_PLAUSIBLE_AUC and validation["frauds"] >= _MIN_LEAKAGE_FRAUDS:
        log.warning(
            f"The validation AUC is {validation['auc']:.3f}, so a feature or relation may leak the "
            "label; run `camostats audit`, and leave such a feature out with --drop-feature"
        )


def _select_features(graph: Graph, drop_features: tuple[str, ...]) -> list[str]:
    """Return the feature names that are not in `drop_features`, ignoring letter case."""
    names = list(graph.features.columns)
    dropped_names = split_names(drop_features, names)
    for name in dropped_names:
        if name.casefold() not in map(str.casefold, names):
            raise make_choice_error("feature", name, names)
    return [name for name in names if name.casefold() not in map(str.casefold, dropped_names)]
