"""Test methods on a graph whose fraud nodes are disguised, with and without training again."""

import logging
from collections.abc import Iterable, Mapping
from itertools import product
from os import PathLike
from typing import Any

import pandas as pd

from camostats.core import Graph
from camostats.datasets import check_perturbation, perturb_graph
from camostats.errors import CamostatsError
from cofraud.base import Detector, Split, compute_metrics
from cofraud.evaluation.protocol import create_protocol, format_split_keys, to_distinct_list
from cofraud.evaluation.records import RunRecord
from cofraud.evaluation.robustness_results import Robustness
from cofraud.evaluation.runs import Method, Runner, clone_detector, create_templates, fit_detector

log = logging.getLogger("camostats")


def evaluate_robustness(
    graph: Graph,
    methods: Method | Iterable[Method] | Mapping[str, Method] = ("cofraud", "camoboost", "xgb"),
    *,
    perturbations: str | Iterable[str] = "combined",
    budgets: float | Iterable[float] = (0.25, 0.5, 1.0),
    settings: Mapping[str, Any] | None = None,
    run_directory: str | PathLike[str] | None = None,
    **split_options: Any,
) -> Robustness:
    """Measure each method's test metrics as `camostats.perturb_graph` disguises all fraud nodes.

    Each disguised graph is scored twice on the same test nodes: by the model and threshold from the
    original graph, and by a model that is trained on the disguised graph. Each seed draws one split
    and one disguise, which all methods share.

    Parameters
    ----------
    graph : Graph
        A graph with fraud and normal labels. If it has times, they must be ignored by means of
        `split_by_time=False` or `split_by`.
    methods : str, Detector, type, or an iterable or mapping of those
        As for `evaluate`.
    perturbations : str or iterable of str, default "combined"
        Values of `kind` for `perturb_graph`.
    budgets : float or iterable of float, default (0.25, 0.5, 1.0)
        Values of `budget` for `perturb_graph`. Budget 0, the original graph, is always included.
    settings : mapping, optional
        As for `evaluate`.
    run_directory : str or path-like, optional
        The directory in which finished runs are cached. It can be the `folder` of `evaluate`.
    **split_options
        `train_ratios`, `label_count`, `seeds`, `split_by`, `split_by_time` and `split`, as for
        `evaluate`.

    Returns
    -------
    Robustness
        The test metrics of every run.

    Raises
    ------
    CamostatsError
        If `evaluate` or `perturb_graph` rejects an argument. They are checked before any training.

    Examples
    --------
    >>> import camostats as cs
    >>> import cofraud
    >>> graph = cs.synthetic(200, fraud_rate=0.25)
    >>> study = cofraud.evaluate_robustness(graph, "xgb", budgets=1, seeds=1, settings={"trees": 5})
    >>> study.summary[["budget", "retrained"]].to_numpy().tolist()
    [[0.0, False], [0.0, True], [1.0, False], [1.0, True]]
    """
    templates = create_templates(methods, settings or {})
    if graph.times is not None:
        if split_options.get("split_by_time") is not False and not split_options.get("split_by"):
            raise CamostatsError(
                f"{graph.name} has times, and a disguise would copy later edges and features to "
                "earlier nodes; to ignore the times, add --random-split (split_by_time=False)"
            )
        graph = graph.replace(times=None, label_times=None)
    kinds, budgets = to_distinct_list(perturbations), to_distinct_list(budgets)
    if not kinds:
        raise CamostatsError("perturbations needs at least one value")
    for kind, budget in product(kinds, [0, *budgets]):
        check_perturbation(graph, kind, budget)
    conditions = list(product(kinds, sorted({0.0, *map(float, budgets)})))
    protocol, runner = create_protocol(graph, **split_options), Runner(run_directory)
    rows: list[dict[str, Any]] = []
    for keys, split in protocol:
        seed = keys["seed"]
        detectors = {name: clone_detector(item, seed=seed) for name, item in templates.items()}
        originals = {name: runner.run(item, graph, split) for name, item in detectors.items()}
        for kind, budget in conditions:
            disguised = perturb_graph(graph, kind, budget, seed=seed)
            for label, detector in detectors.items():
                retrained, status = originals[label]
                evaded = retrained.copy()
                if budget:
                    evaded |= _measure_evasion(detector, graph, disguised, split, run_directory)
                    retrained, status = runner.run(clone_detector(detector), disguised, split)
                row = {"method": label} | keys | {"perturbation": kind, "budget": budget}
                rows += [row | {"retrained": False} | evaded, row | {"retrained": True} | retrained]
                progress = f"{len(rows) // 2} of {len(protocol) * len(conditions) * len(detectors)}"
                description = f"{label}, {format_split_keys(keys)}, {kind} {budget:g}"
                log.info(f"Run {progress}: {description}: {status}")
    runs = pd.DataFrame(rows)
    return Robustness(runs, graph.name, protocol.description, protocol.has_fixed_test_nodes)


def _measure_evasion(
    detector: Detector,
    graph: Graph,
    disguised: Graph,
    split: Split,
    run_directory: str | PathLike[str] | None,
) -> dict[str, Any]:
    """Return the test metrics on `disguised` of `detector`, after fitting it on `graph`."""
    record = RunRecord(run_directory, graph, detector, split, scored_graph=disguised)
    if (results := record.read_results()) is None:
        if not detector.training:  # its run on `graph` was cached
            fit_detector(detector, graph, split)
        # Otherwise a disguised training node could count as a new node, and lose its label.
        predictions = detector.with_id_policy("same").predict_held_out(disguised, split.test)
        record.write_results(results := compute_metrics(graph.labels[split.test], *predictions))
    return results
