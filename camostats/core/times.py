"""Convert and format the times of a graph: seconds since 1970 for dates, or else plain numbers.

A `time_zone` of None means that the times are plain numbers.
"""

import math
from datetime import date, datetime, timedelta
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

from camostats.errors import CamostatsError, make_choice_error

SECONDS_PER_DAY = 86400
_SECONDS_PER_UNIT = {"d": SECONDS_PER_DAY, "h": 3600, "min": 60, "s": 1}


@cache
def resolve_time_zone(name: str) -> str:
    """Return the IANA name that equals `name` in any letter case."""
    if name == "UTC":
        return name
    names = {zone.casefold(): zone for zone in sorted(available_timezones())}
    if name.strip().casefold() not in names:
        raise make_choice_error("time zone", name, names.values(), max_items=3)
    return names[name.strip().casefold()]


def to_time(value: Any, time_zone: str | None, name: str) -> float:
    """Convert the argument `name` to a time. It is a number, a date, or the ISO text of either."""
    try:
        if isinstance(value, str):
            value = datetime.fromisoformat(value.strip()) if time_zone else float(value)
        if isinstance(value, date | np.datetime64) and time_zone:
            timestamp = pd.Timestamp(value)
            if timestamp.tz is None:
                timestamp = timestamp.tz_localize(time_zone, True, "shift_forward")
            return (timestamp - pd.Timestamp(0, tz="UTC")).total_seconds()
        if not math.isnan(value):
            return float(value)
    except (TypeError, ValueError):
        pass
    expected = "a date such as 2024-03-31 or 2024-03-31 14:05" if time_zone else "a number"
    raise CamostatsError(f"{name} is {value!r}, expected {expected}, like the graph's times")


def format_time(time: float, time_zone: str | None) -> str:
    """Return `time` as ISO text in `time_zone`, without a clock time at midnight."""
    if time_zone is None or not abs(time) < 2.5e11:  # `datetime` ends with the year 9999
        return f"{time:.15g}"
    utc_time = datetime(1970, 1, 1, tzinfo=ZoneInfo("UTC")) + timedelta(seconds=time)
    local_time = utc_time.astimezone(ZoneInfo(time_zone)).replace(tzinfo=None)
    return local_time.isoformat(" ").removesuffix(" 00:00:00")


def format_duration(duration: float, time_zone: str | None) -> str:
    """Return `duration` as an option takes it, such as `7d`, `90min` or `2000`."""
    if time_zone is None:
        return np.format_float_positional(duration, trim="-")
    unit = next((unit for unit, size in _SECONDS_PER_UNIT.items() if not duration % size), "s")
    return f"{duration / _SECONDS_PER_UNIT[unit]:.15g}{unit}"


def to_local_seconds(times: np.ndarray, time_zone: str) -> np.ndarray:
    """Return the seconds since midnight of 1970-01-01 that the clocks of `time_zone` show."""
    if time_zone == "UTC":
        return times
    seconds = np.nan_to_num(times).clip(-2e9, 7e9).astype(np.int64)
    dates = pd.DatetimeIndex(seconds.astype("M8[s]"), tz="UTC").tz_convert(time_zone)
    return times + (dates.tz_localize(None).asi8 - seconds)
