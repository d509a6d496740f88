"""Train every combination of method, training ratio and seed on identical splits."""

import logging
from collections.abc import Iterable, Mapping
from contextlib import suppress
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from camostats.core import Graph
from camostats.datasets import synthetic
from camostats.errors import CamostatsError, collect_warnings, make_choice_error
from cofraud.base import Detector, Split
from cofraud.evaluation.protocol import create_protocol, format_split_keys
from cofraud.evaluation.records import RunRecord
from cofraud.evaluation.results import Evaluation
from cofraud.evaluation.usage import measure_usage
from cofraud.methods import create

log = logging.getLogger("camostats")

Method = str | Detector | type[Detector]


def evaluate(
    graph: Graph,
    methods: Method | Iterable[Method] | Mapping[str, Method] = ("cofraud", "camoboost", "xgb"),
    *,
    train_ratios: float | Iterable[float] = 0.4,
    label_count: int | Iterable[int] | None = None,
    seeds: int | Iterable[int] | None = None,
    settings: Mapping[str, Any] | None = None,
    split_by: str | None = None,
    split_by_time: bool | None = None,
    split: Split | Iterable[Split] | None = None,
    folder: str | PathLike[str] | None = None,
) -> Evaluation:
    """Train and test each method once per training ratio and seed, on identical splits.

    Each seed draws one split, which all methods use, and is also each method's `seed` setting.

    Parameters
    ----------
    graph : Graph
        A graph with fraud and normal labels.
    methods : str, Detector, type, or an iterable or mapping of those
        Method names, detector classes, or detectors, whose settings are copied. The keys of a
        mapping label the methods, so one method can appear with several settings. The first method
        is the default reference of `Evaluation.differences`.
    train_ratios : float or iterable of float, default 0.4
        The fractions of the labelled nodes used for training. Ignored if `label_count` or `split`
        is given.
    label_count : int or iterable of int, optional
        The number of training nodes, and of validation nodes, as `cofraud.split` describes.
    seeds : int or iterable of int, optional
        The seeds. An integer `n` means `range(n)`. Default: 5, or 1 if several splits are given.
    settings : mapping, optional
        Values that override the setting of the same name in each method that has one.
    split_by : str, optional
        A relation whose connected nodes are assigned to the same subset of the split.
    split_by_time : bool, optional
        Train on the earliest nodes and test on the latest, as `cofraud.split` describes. Default:
        true if the graph has times and no other split is chosen.
    split : Split or iterable of Split, optional
        The splits to use, such as `cofraud.stored_splits(graph)`. Each is run with every seed, and
        the seeds then affect only the methods.
    folder : str or path-like, optional
        The directory in which finished runs are cached. A later call reuses a run if the graph's
        content, the method, its settings, the split and the camostats version are equal. An
        interrupted run is not cached.

    Returns
    -------
    Evaluation
        The test metrics, time and memory of every run.

    Raises
    ------
    CamostatsError
        If no method has one of `settings`, or if a split's test nodes lack a class. The settings,
        and the first split of each ratio, are checked before any training.

    Examples
    --------
    >>> import camostats as cs
    >>> import cofraud
    >>> graph = cs.synthetic(200, fraud_rate=0.25)
    >>> evaluation = cofraud.evaluate(graph, "xgb", seeds=2, settings={"trees": 5})
    >>> evaluation.runs[["method", "train_ratio", "seed"]].to_numpy().tolist()
    [['xgb', 0.4, 0], ['xgb', 0.4, 1]]
    """
    templates = create_templates(methods, settings or {})
    protocol = create_protocol(
        graph,
        train_ratios=train_ratios,
        label_count=label_count,
        seeds=seeds,
        split_by=split_by,
        split_by_time=split_by_time,
        split=split,
    )
    rows: list[dict[str, Any]] = []
    runner = Runner(folder)
    for keys, run_split in protocol:
        for label, template in templates.items():
            detector = clone_detector(template, seed=keys["seed"])
            results, status = runner.run(detector, graph, run_split)
            rows.append({"method": label} | keys | results)
            progress = f"Run {len(rows)} of {len(templates) * len(protocol)}"
            log.info(f"{progress}: {label}, {format_split_keys(keys)}: {status}")
    runs = pd.DataFrame(rows)
    return Evaluation(runs, graph.name, protocol.description, protocol.has_fixed_test_nodes)


class Runner:
    """Measures runs, and caches them in `directory` unless that is None."""

    def __init__(self, directory: str | PathLike[str] | None) -> None:
        self._directory = directory
        self._warmed_up_methods: set[str] = set()

    def run(self, detector: Detector, graph: Graph, split: Split) -> tuple[dict[str, Any], str]:
        """Return the results, and a status for progress messages. Fit `detector` unless cached."""
        record = RunRecord(self._directory, graph, detector, split)
        if (results := record.read_results()) is not None:
            return results, "cached"
        key = f"{detector.method} {detector.get_params() | {'seed': 0}}"  # settings select kernels
        if key not in self._warmed_up_methods:
            self._warmed_up_methods.add(key)
            _warm_up_method(detector)
        record.write_results(results := _measure_run(detector, graph, split))
        return results, f"{results['seconds']:.1f} s"


def create_templates(
    methods: Method | Iterable[Method] | Mapping[str, Method], settings: Mapping[str, Any]
) -> dict[str, Detector]:
    """Return an untrained detector per label, with those of `settings` that it has."""
    if isinstance(methods, Mapping):
        templates = {str(label): _to_detector(method) for label, method in methods.items()}
    else:
        unique = [methods] if isinstance(methods, str | Detector | type) else dict.fromkeys(methods)
        templates = {}
        for detector in map(_to_detector, unique):
            if templates.setdefault(detector.method, detector) is not detector:
                raise CamostatsError(
                    f"{detector.method} is given twice in methods; pass a mapping with a label "
                    "for each, as in {'a': …, 'b': …}"
                )
    if not templates:
        raise CamostatsError("methods needs at least one value")
    if "seed" in settings:
        raise CamostatsError(
            "settings must not contain seed; use `seeds`, or `seed` in a back-test"
        )
    valid_names = {name: None for detector in templates.values() for name in detector.get_params()}
    for name in settings:
        if name not in valid_names:
            raise make_choice_error("setting", name, valid_names)
    for label, detector in templates.items():
        try:
            templates[label] = clone_detector(detector, **settings)
        except CamostatsError as error:
            raise CamostatsError(f"{label}: {error}") from None
    return templates


def clone_detector(detector: Detector, **overrides: Any) -> Detector:
    """Return an untrained copy. Names in `overrides` that are not its settings are ignored."""
    settings = detector.get_params()
    return type(detector)(**{name: overrides.get(name, value) for name, value in settings.items()})


def fit_detector(detector: Detector, graph: Graph, split: Split | None = None) -> Detector:
    """Fit and return `detector`, but re-raise a `KeyboardInterrupt` that `fit` has handled."""
    if detector.fit(graph, split).training["interrupted"]:
        raise KeyboardInterrupt
    return detector


def _to_detector(method: Method) -> Detector:
    if isinstance(method, str):
        return create(method)
    return method() if isinstance(method, type) else method


def _warm_up_method(template: Detector) -> None:
    """Load the method's libraries and kernels, to exclude them from the first run's usage."""
    detector = clone_detector(template, epochs=1, trees=1, drop_features=(), threshold="argmax")
    # A method that requires specific columns fails here. Any other error recurs in its first run.
    with collect_warnings(silent=True), suppress(Exception):
        fit_detector(detector, synthetic(200))


def _measure_run(detector: Detector, graph: Graph, split: Split) -> dict[str, Any]:
    """Fit `detector`, and return the columns of `Evaluation.runs` that its record stores."""
    with measure_usage() as usage:
        fit_detector(detector, graph, split)
    return {
        **detector.metrics["test"],
        "validation_auc": detector.metrics["validation"]["auc"],
        "validation_ap": detector.metrics["validation"]["ap"],
        **usage,
        "epochs": detector.training.get("epochs", np.nan),
        "epoch_seconds": detector.training.get("epoch_seconds", np.nan),
    }
