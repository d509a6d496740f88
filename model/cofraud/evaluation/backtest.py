"""Train and score period by period, as a team that retrains regularly would have done."""

import logging
from collections.abc import Iterable, Mapping
from datetime import timedelta
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from camostats import core, io
from camostats.core import Graph, format_time
from camostats.errors import CamostatsError
from camostats.features import list_periods
from cofraud.base import Split, splits
from cofraud.evaluation.backtest_results import Backtest
from cofraud.evaluation.records import RunRecord
from cofraud.evaluation.rules import AmountRule, FraudRateRule
from cofraud.evaluation.runs import Method, clone_detector, create_templates, fit_detector

log = logging.getLogger("camostats")


def run_backtest(
    graph: Graph,
    methods: Method | Iterable[Method] | Mapping[str, Method] = "camoboost",
    *,
    start_time: Any = None,
    end_time: Any = None,
    period: str | float | timedelta | None = None,
    budget: int = 100,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    run_directory: str | PathLike[str] | None = None,
) -> Backtest:
    """Train each method at the start of each period, and score the nodes of that period.

    Training uses only the events and labels known before the period, as after `cofraud.split`. Two
    rules are added as baselines: "amount", if the graph has amounts, and "fraud-rate", the recent
    fraud rate of the key that is best on validation. An account that is not yet known as fraud can
    be scored in several periods, each time with its final label and amount.

    Parameters
    ----------
    graph : Graph
        A graph with times and labels.
    methods : str, Detector, type, or an iterable or mapping of those, default "camoboost"
        As for `evaluate`.
    start_time : str, datetime or float, optional
        The start of the first period. Default: the start of the test set of `cofraud.split`.
    end_time : str, datetime or float, optional
        The exclusive end of the last period. Default: after the last event.
    period : str, float or datetime.timedelta, optional
        The time between trainings: such as "7d" or "1mo" for dates, and else a plain number.
        Default: one period. Periods without nodes are skipped.
    budget : int, default 100
        The number of nodes that can be reviewed per day, or per period if the times are numbers.
    seed : int, default 0
        The seed of every method.
    settings : mapping, optional
        Values that override the setting of the same name in each method that has one.
    run_directory : str or path-like, optional
        The directory in which finished runs are cached, so that an interrupted call resumes.

    Returns
    -------
    Backtest
        The scores, and the metrics per period and overall.

    Raises
    ------
    CamostatsError
        If no node is in the range, there are over 1,000 periods, or the labels known before a
        period lack a class. These are checked before any training.

    Examples
    --------
    >>> import camostats as cs
    >>> import cofraud
    >>> graph = cs.synthetic(400, fraud_rate=0.25).replace(times=range(400))
    >>> backtest = cofraud.run_backtest(graph, "xgb", start_time=300, period=50)
    >>> backtest.periods[["period", "method", "nodes"]].to_numpy().tolist()[:2]
    [['300', 'xgb', 50], ['300', 'fraud-rate', 50]]
    """
    if graph.times is None:
        raise CamostatsError(
            f"a back-test needs times, and {graph.name} has none; build with --time"
        )
    if budget < 1:
        raise CamostatsError(f"budget must be at least 1, got {budget}")
    templates = create_templates(methods, settings or {})
    threshold = {key: value for key, value in (settings or {}).items() if key == "threshold"}
    for rule in [AmountRule] * (graph.amounts is not None) + [FraudRateRule]:
        templates.setdefault(rule.method, rule(**threshold))
    if start_time is None:
        start = splits.split(graph, by_time=True).start
    else:
        start = io.parse_time_option(start_time, graph, "start_time")
    end = None if end_time is None else io.parse_time_option(end_time, graph, "end_time")
    periods = list_periods(graph, start, end, period)
    for bounds in periods:
        _create_split(graph, *bounds, seed)
    tables = []
    for bounds in periods:
        split, rows = _create_split(graph, *bounds, seed)
        name = format_time(bounds[0], graph.time_zone)
        for label, template in templates.items():
            detector = clone_detector(template, seed=seed)
            record = RunRecord(run_directory, graph, detector, split)
            arrays, status = record.read_arrays(), "cached"
            if arrays is None:
                scores, is_flagged = fit_detector(detector, graph, split).predict_held_out(
                    graph, rows
                )
                record.write_arrays(
                    arrays := {"score": scores, "prediction": is_flagged.astype(np.int8)}
                )
                status = f"{detector.training['seconds']:.1f} s"
            table = pd.DataFrame({"period": name, "method": label} | arrays, graph.nodes[rows])
            tables.append(
                graph.node_table(table).assign(**_describe_nodes(graph, rows, bounds, budget))
            )
            run_count = len(periods) * len(templates)
            log.info(f"Run {len(tables)} of {run_count}: {label} from {name}: {status}")
    return Backtest(
        pd.concat(tables, ignore_index=True), graph.name, budget, graph.time_zone is not None
    )


def _create_split(
    graph: Graph, start: float, end: float | None, seed: int
) -> tuple[Split, np.ndarray]:
    """Return the split of a period, and the rows to score, which include unlabelled nodes."""
    split = splits.split_at_time(graph, start, end, seed=seed)
    try:
        return split.validate(graph), split.test
    except CamostatsError as error:
        name = format_time(start, graph.time_zone)
        raise CamostatsError(f"cannot train before {name}, so start later: {error}") from None


def _describe_nodes(
    graph: Graph, rows: np.ndarray, bounds: tuple[float, float | None], budget: int
) -> dict[str, Any]:
    """Return the columns `amount`, `day` and `budget`: nodes of one day share one budget.

    Unless the nodes are rows with dates, `day` identifies the period.
    """
    assert graph.times is not None
    columns = {"amount": np.nan if graph.amounts is None else np.abs(graph.amounts[rows])}
    if graph.time_zone and core.has_timed_rows(graph):
        days = core.to_local_seconds(graph.times[rows], graph.time_zone) // core.SECONDS_PER_DAY
        return columns | {"day": days, "budget": budget}
    start, end = bounds
    seconds = (np.nanmax(graph.times) if end is None else end) - start
    day_count = max(seconds / core.SECONDS_PER_DAY, 1) if graph.time_zone else 1
    return columns | {"day": start, "budget": budget * day_count}
