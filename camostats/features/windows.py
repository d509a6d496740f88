"""The lengths of time windows: parsing, and the choice of round lengths."""

from collections.abc import Iterable
from datetime import timedelta

import numpy as np

from camostats import io
from camostats.core import SECONDS_PER_DAY

Duration = str | float | timedelta

_DATE_WINDOWS = (1, 60, 600, 3600, *(days * SECONDS_PER_DAY for days in (1, 7, 30, 90, 365)))
_NUMERIC_WINDOWS = tuple(float(f"{digit}e{power}") for power in range(-9, 19) for digit in (1, 3))
_MAX_WINDOW_COUNT = 4
GAP_QUANTILE = 0.25
_MAX_SPAN_FRACTION = 1 / 3


def parse_windows(windows: Duration | Iterable[Duration], time_zone: str | None) -> list[float]:
    """Return the distinct lengths of `windows` in ascending order, in seconds for dates."""
    values = [windows] if isinstance(windows, str) or not isinstance(windows, Iterable) else windows
    is_date = time_zone is not None
    return sorted({io.parse_duration(value, "a window", is_date=is_date) for value in values})


def select_round_windows(quantiles: list[float], span: float, time_zone: str | None) -> list[float]:
    """Return up to four round lengths from the median of the gap `quantiles` to `span` / 3."""
    lengths = np.array(_DATE_WINDOWS if time_zone else _NUMERIC_WINDOWS, np.float64)
    last = max(int(np.searchsorted(lengths, _MAX_SPAN_FRACTION * span, "right")) - 1, 0)
    first = min(int(np.searchsorted(lengths, np.median(quantiles))), len(lengths) - 1)
    indices = np.linspace(min(first, last), max(first, last), _MAX_WINDOW_COUNT)
    return lengths[np.unique(indices.round().astype(int))].tolist()
