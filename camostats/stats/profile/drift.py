"""The profile in each period, and the test of whether it changes."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtri

from camostats import core
from camostats.core import Graph
from camostats.errors import CamostatsError
from camostats.features import Duration, compute_statistic_table, list_periods
from camostats.parallel import track_progress
from camostats.stats.comparison import estimate_effects, tabulate_estimates
from camostats.stats.inference.communities import Communities
from camostats.stats.inference.effects import adjust_p_values
from camostats.stats.inference.verdicts import SIGNIFICANCE_LEVEL

_MIN_EFFECT_RANGE = 0.06  # between two periods, for a change to count

Period = tuple[float, float | None]


def list_profile_periods(graph: Graph, period: Duration) -> list[Period]:
    """Return the periods that have events, from the first event or the midnight before it."""
    if graph.times is None or np.isnan(graph.times).all():
        raise CamostatsError(f"period needs times, and {graph.name} has none; build with --time")
    start = float(np.nanmin(core.derive_arrival_times(graph.events, graph.times)))
    if graph.time_zone:
        date = pd.Timestamp(core.format_time(start, graph.time_zone)).date()
        start = min(start, core.to_time(date.isoformat(), graph.time_zone, "period"))
    return list_periods(graph, start, None, period)


def compare_periods(
    graph: Graph, periods: list[Period], custom_columns: pd.DataFrame, match: pd.DataFrame | None
) -> pd.DataFrame:
    """Return the comparisons on each period's own graph, with error control over all of them."""
    estimates, names = [], []
    with track_progress("Periods", len(periods)) as advance:
        for start, end in periods:
            subgraph, mask = _select_period(graph, start, np.inf if end is None else end)
            table = compute_statistic_table(subgraph)
            table = table.join(custom_columns[mask].set_axis(subgraph.nodes))
            covariates = None if match is None else match[mask]
            estimates += estimate_effects(Communities(subgraph), table, covariates)
            names += [core.format_time(start, graph.time_zone)] * table.shape[1]
            advance()
    table = tabulate_estimates(estimates, match)
    table.insert(0, "period", names)
    return table


def find_drifting_statistics(drift: pd.DataFrame) -> list[str]:
    """Return the statistics whose matched effect differs between periods, by Cochran's Q test."""
    rows = drift[drift["verdict"] != "undetermined"]
    names, p_values = [], []
    for name, periods in rows.groupby("statistic", sort=False):
        effects = periods["matched_effect"].to_numpy()
        errors = (periods["matched_high"] - periods["matched_low"]).to_numpy() / (2 * ndtri(0.975))
        q = (((effects - np.average(effects, weights=errors**-2)) / errors) ** 2).sum()
        names.append(str(name))
        p_values.append(chdtrc(len(effects) - 1, q) if np.ptp(effects) >= _MIN_EFFECT_RANGE else 1)
    is_drifting = adjust_p_values(p_values) <= SIGNIFICANCE_LEVEL
    return [names[index] for index in np.flatnonzero(is_drifting)]


def _select_period(graph: Graph, start: float, end: float) -> tuple[Graph, np.ndarray]:
    """Return the graph of the events in [start, end), with final labels, and its node mask."""
    assert graph.times is not None
    if core.has_timed_rows(graph):
        mask = (graph.times >= start) & (graph.times < end)
        return graph.subgraph(mask), mask
    assert graph.events is not None
    later = graph.replace(events=core.select_later_events(graph.events, start))
    mask = later.find_past_nodes(end)
    return later.get_snapshot(end).replace(labels=graph.labels[mask], label_times=None), mask
