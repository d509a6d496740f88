"""Consecutive periods of a graph's time, in the calendar of its time zone."""

import re
from collections.abc import Iterable
from datetime import timedelta
from itertools import chain, count, pairwise
from typing import Any

import numpy as np
import pandas as pd

from camostats import core, io
from camostats.core import Graph, format_time
from camostats.errors import CamostatsError

_MAX_PERIODS = 1000
_MONTHS_PATTERN = re.compile(r"\s*([1-9]\d{0,2})\s*(?:mo|months?)\s*", re.IGNORECASE)


def list_periods(
    graph: Graph, start: float, end: float | None, period: str | float | timedelta | None
) -> list[tuple[float, float | None]]:
    """Return the start and the end of each period that has events."""
    assert graph.times is not None
    has_accounts = graph.events is not None and not core.has_timed_rows(graph)
    times = graph.events.times if graph.events and has_accounts else graph.times
    times = np.sort(times[(times >= start) & (times < (np.inf if end is None else end))])
    if not len(times):
        first, last = (format_time(f(graph.times), graph.time_zone) for f in (np.nanmin, np.nanmax))
        raise CamostatsError(
            f"no event is from start_time to end_time; the times are {first} to {last}"
        )
    if period is None:
        return [(start, end)]
    starts = []
    for time in _iterate_period_starts(start, period, graph.time_zone):
        starts.append(time)
        if time > times[-1]:
            break
        if len(starts) > _MAX_PERIODS:
            raise CamostatsError(
                f"period {period!r} gives over {_MAX_PERIODS:,} periods; use a longer one"
            )
    has_events = np.diff(np.searchsorted(times, starts)) > 0
    return [
        (first, last if end is None else min(last, end))
        for (first, last), is_used in zip(pairwise(starts), has_events, strict=True)
        if is_used
    ]


def _iterate_period_starts(start: float, period: Any, time_zone: str | None) -> Iterable[float]:
    """Yield the start of each period. Days and months are those of the calendar in `time_zone`."""
    if time_zone and (match := _MONTHS_PATTERN.fullmatch(str(period))):
        unit, length = "months", float(match[1])
    else:
        length = io.parse_duration(period, "period", is_date=time_zone is not None)
        if not length:
            raise CamostatsError(f"period must be positive, got {period!r}")
        if not time_zone or length % core.SECONDS_PER_DAY:
            return (start + index * length for index in count())
        unit, length = "days", length / core.SECONDS_PER_DAY
    local_start = pd.Timestamp(format_time(start, time_zone))
    dates = (local_start + pd.DateOffset(**{unit: index * int(length)}) for index in count(1))
    return chain([start], (core.to_time(date, time_zone, "period") for date in dates))
