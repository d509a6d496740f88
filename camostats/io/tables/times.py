"""Parse a column of times, which are dates or plain numbers, and single times and durations."""

import logging
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa

from camostats.core import SECONDS_PER_DAY, Graph, normalize_name, to_local_seconds, to_time
from camostats.errors import CamostatsError, format_list
from camostats.io.tables.cells import (
    NUMERIC_NULL_WORDS,
    ParseOptions,
    is_number_column,
    make_cell_error,
    parse_numbers,
    parse_text,
)
from camostats.io.tables.dates import COMPACT_DATE_PATTERN, parse_dates
from camostats.io.tables.reader import find_column, match_columns

log = logging.getLogger("camostats")

QUANTITY_PATTERN = re.compile(r"\s*([0-9]{1,18}(?:\.[0-9]{1,9})?|\.[0-9]{1,9})\s*([a-z]*|%)\s*")
SECONDS_PER_UNIT: dict[str, Fraction | int] = {
    "ms": Fraction(1, 1000),
    **dict.fromkeys(("s", "sec", "second", "seconds"), 1),
    **dict.fromkeys(("min", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
    **dict.fromkeys(("w", "week", "weeks"), 604800),
}

_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_EPOCH_UNITS = ("seconds", "milliseconds", "microseconds", "nanoseconds")
_MIN_EPOCH_SECONDS, _MAX_EPOCH_SECONDS = 6e8, 4e9  # the years 1989 and 2096
# The lowest dates of databases and spreadsheets, which exports write for "no date".
_PLACEHOLDER_DAYS = np.array(
    ["0001-01-01", "1753-01-01", "1899-12-30", "1899-12-31", "1900-01-01", "1970-01-01"], "M8[D]"
)
_MIN_PLACEHOLDER_GAP = np.timedelta64(3650, "D")  # to the earliest other date
_ZERO_DATE_PATTERN = r"0+(?:[-./]0+[-./]0+\b.*)?"
_COMPACT_PLACEHOLDER_PATTERN = r"0+|00010101\d*|9999\d+"
_CLOCK_PATTERN = r"\d\d?(?::\d\d|\s*[AaPp]\.?[Mm]\b)"
_CLOCK_WITH_OFFSET_PATTERN = r"[T ]\d\d:\d\d[\d:.]*(?:Z|[-+][\d:]+)$"
_SAMPLE_SIZE = 1000


@dataclass(frozen=True, eq=False)
class Times:
    """A column of times: `ticks / scale` where `is_valid`, in seconds since 1970 if `is_date`.

    `ticks` is int64, so that differences are exact (0.4 − 0.1 = 0.3), or float64 if no `scale` up
    to 10**9 allows that.
    """

    ticks: np.ndarray
    is_valid: np.ndarray
    scale: int
    is_date: bool

    def to_float(self) -> np.ndarray:
        """Return the times as float64, with NaN where missing."""
        values = self.ticks / self.scale
        if self.is_date:
            # Fingerprints require pandas' rounding of nanoseconds, which span only 1677 to 2262.
            is_in_range = np.abs(values) < 2**63 / 1e9
            nanoseconds = pd.TimedeltaIndex((self.ticks * (10**9 // self.scale)).view("m8[ns]"))
            values = np.where(is_in_range, nanoseconds.total_seconds(), values)
        return np.where(self.is_valid, values, np.nan)

    def has_only_days(self, time_zone: str | None) -> bool:
        """Return whether the times are dates, all of them at midnight in `time_zone`."""
        if not self.is_date or not self.is_valid.any():
            return False
        seconds = to_local_seconds(self.to_float()[self.is_valid], time_zone or "UTC")
        return not np.any(seconds % SECONDS_PER_DAY)


def find_time_columns(table: pd.DataFrame, name: str) -> list[str]:
    """Return the column `name`, or the two columns of `DAY+CLOCK`."""
    names = [name] if match_columns(table, name) else name.split("+", 1)
    return [find_column(table, name) for name in names]


def has_time_columns(table: pd.DataFrame, name: str) -> bool:
    """Return whether `table` has the column `name`, or the first column of `DAY+CLOCK`."""
    return bool(match_columns(table, name, name.partition("+")[0]))


def read_times(table: pd.DataFrame, name: str, options: ParseOptions) -> Times:
    """Parse the column `name` of `table`, or the two columns of `DAY+CLOCK`."""
    days, *clocks = (table[name] for name in find_time_columns(table, name))
    return parse_times(_join_clock(days, clocks[0], options) if clocks else days, options)


def parse_times(column: pd.Series, options: ParseOptions) -> Times:
    """Parse dates or plain numbers. Placeholders and `options.missing` have no time."""
    column = _mask_cells(column, list(map(_to_missing_pattern, options.missing)), options)
    if is_number_column(column) and not _has_compact_dates(column, options):
        return _parse_numeric_times(column, options)
    if column.dtype.kind != "M":
        column = _mask_cells(column, [_ZERO_DATE_PATTERN], options)
    dates = parse_dates(column, options)
    is_valid = dates.notna() & ~_find_placeholder_dates(dates, column.name, options)
    return Times(dates.asi8, is_valid, _TICKS_PER_SECOND[dates.unit], is_date=True)


def parse_time_option(value: object, graph: Graph, name: str) -> float:
    """Convert the option `name` to a time of `graph`. A date may have any format of its table."""
    if isinstance(value, str) and graph.time_zone:
        cell = pd.Series([value], name=(graph.recipe or {}).get("time") or name)
        spelling = (graph.recipe or {}).get("spelling", {})
        formats = dict(spelling.get("habits", {}))
        options = ParseOptions(None, spelling.get("date_order"), formats, [], graph.time_zone)
        with suppress(CamostatsError):  # `to_time` reports an invalid value
            value = parse_dates(cell, options)[0]
    return to_time(value, graph.time_zone, name)


def parse_duration(value: str | float | timedelta, name: str, *, is_date: bool) -> float:
    """Convert the option `name` to seconds if the times are dates, and else to a plain number."""
    text = f"{value.total_seconds():f}s" if isinstance(value, timedelta) else str(value).lower()
    if match := QUANTITY_PATTERN.fullmatch(text):
        quantity, unit = Fraction(match[1]), match[2]
        if not quantity or (unit in SECONDS_PER_UNIT if is_date else not unit):
            return float(quantity * SECONDS_PER_UNIT.get(unit, 1))
    expected = "a number with the unit ms, s, min, h, d or w, such as 7d"
    expected = expected if is_date else "a plain number, in the unit of the times"
    kind = "dates" if is_date else "numbers"
    raise CamostatsError(f"{name} is {value!r}; the times are {kind}, so it must be {expected}")


def _join_clock(days: pd.Series, clocks: pd.Series, options: ParseOptions) -> pd.Series:
    """Return the text of each day and clock time; missing if either is."""
    if days.dtype.kind == "M":
        local_days = days.dt.tz_localize(None)
    else:  # conversion to UTC could change the day
        local_days = parse_text(days).str.replace(_CLOCK_WITH_OFFSET_PATTERN, "", regex=True)
        local_days.attrs = days.attrs
    times = parse_times(local_days, replace(options, time_zone=None))
    if times.is_valid.any() and not times.is_date:
        raise make_cell_error(days, times.is_valid, "is not a date, so no clock time can be added")
    codes, day_numbers = pd.factorize(times.ticks // (SECONDS_PER_DAY * times.scale))
    day_text = parse_text(pd.Series(np.datetime_as_string(day_numbers.astype("M8[D]"))))
    text = day_text.take(codes).reset_index(drop=True).where(times.is_valid)
    return (text + " " + _parse_clocks(clocks, options)).rename(f"{days.name}+{clocks.name}")


def _parse_clocks(column: pd.Series, options: ParseOptions) -> pd.Series:
    """Return the text of each clock time, with HH, HHMM and HHMMSS rewritten as HH:MM:SS."""
    text = parse_text(column.dt.strftime("%H:%M:%S.%f") if column.dtype.kind == "M" else column)
    # A clock cell of a spreadsheet or database can have a dummy date.
    text = text.str.replace(r"^(?:\d{4}-\d\d-\d\d|0 days)[ T]", "", regex=True)
    text = text.mask(text.isin(NUMERIC_NULL_WORDS))
    if text.count() and text.str.fullmatch(r"\d{1,6}", na=True).all():
        # Integers lack leading zeros, so a later table needs the layout of the first.
        layout = "HHMMSS"[: (int(text.str.len().max()) + 1) // 2 * 2]
        layout = options.inferred_formats.setdefault(f"{normalize_name(column.name)} clock", layout)
        text = text.str.zfill(len(layout)) + "0" * (6 - len(layout))
        text = text.str.replace(r"^(\d\d)(\d\d)(\d\d)$", r"\1:\2:\3", regex=True)
    if not (is_clock := text.str.match(_CLOCK_PATTERN, na=True)).all():
        raise make_cell_error(column, ~is_clock, "is not a clock time such as 14:05 or 2:05:30 PM")
    return text


def _to_missing_pattern(value: str) -> str:
    """Return the regex of a `--missing` value. `-1` matches `-1.0`, and a date its midnight."""
    text = re.escape(re.sub(r"^(-?\d+)\.0+$", r"\1", value.strip()))
    return rf"{text}(?:\.0+|[ T]00:00[0:.+Z]*)?"


def _mask_cells(column: pd.Series, patterns: list[str], options: ParseOptions) -> pd.Series:
    """Return `column` with missing values in the cells that match one of `patterns`."""
    if options.is_exact or not patterns:
        return column
    text = parse_text(column)
    is_missing = text.str.fullmatch(f"(?:{'|'.join(patterns)})", case=False, na=False)
    if not is_missing.any():
        return column
    masked = (column if column.dtype.kind == "M" else text).mask(is_missing.to_numpy(bool))
    masked.attrs = column.attrs
    return masked


def get_kind_key(column_name: object) -> str:
    """Return the key in `inferred_formats` that tells "compact" dates from plain "numbers"."""
    return f"{normalize_name(column_name)} times"


def _has_compact_dates(column: pd.Series, options: ParseOptions) -> bool:
    """Return whether a column of numbers holds dates such as 20240331, as in the first table."""
    key = get_kind_key(column.name)
    if key not in options.inferred_formats and not options.is_exact:
        cells = column.dropna()
        sample = parse_text(cells.iloc[:: 1 + len(cells) // _SAMPLE_SIZE]).drop_duplicates()
        is_placeholder = sample.str.fullmatch(f"(?:{_COMPACT_PLACEHOLDER_PATTERN})", na=True)
        sample = sample[~is_placeholder & ~sample.isin(NUMERIC_NULL_WORDS)]
        # A majority suffices, so that an invalid date is reported instead of read as a number.
        is_compact = 2 * sample.str.fullmatch(COMPACT_DATE_PATTERN).sum() > len(sample)
        options.inferred_formats[key] = "compact" if is_compact else "numbers"
    return options.inferred_formats.get(key) == "compact"


def _parse_numeric_times(column: pd.Series, options: ParseOptions) -> Times:
    try:  # float64 would round integers above 2**53
        cells = column if column.dtype.kind == "i" else parse_text(column)
        integers = pa.array(cells).cast(pa.int64())
        times = Times(integers.fill_null(0).to_numpy(), np.asarray(integers.is_valid()), 1, False)
    except pa.ArrowInvalid:
        times = _scale_to_integers(parse_numbers(column, options).astype(np.float64))
    if options.is_exact or not _validate_epoch_units(column, times.to_float()):
        return times
    is_zero = times.is_valid & (times.ticks == 0) & ("0" not in options.not_missing)
    _warn_of_placeholders(column.name, [0], is_zero)
    return replace(times, is_valid=times.is_valid & ~is_zero)


def _scale_to_integers(numbers: np.ndarray) -> Times:
    is_valid = np.isfinite(numbers)
    numbers = np.where(is_valid, numbers, 0)
    for scale in (10**digit_count for digit_count in range(10)):
        ticks = np.round(numbers * scale)
        if np.abs(ticks).max(initial=0) < 2**53 and (ticks / scale == numbers).all():
            return Times(ticks.astype(np.int64), is_valid, scale, is_date=False)
    return Times(numbers, is_valid, 1, is_date=False)


def _validate_epoch_units(column: pd.Series, values: np.ndarray) -> bool:
    """Return whether all positive `values` are plausible Unix times. Raise if the units differ."""
    rows = np.flatnonzero(values > 0)
    if not len(rows) or values[rows].min() < _MIN_EPOCH_SECONDS:
        return False
    exponents = (np.log10(values[rows] / _MIN_EPOCH_SECONDS) // 3).astype(int).clip(max=3)
    if (values[rows] / 1000.0**exponents >= _MAX_EPOCH_SECONDS).any():
        return False
    if (is_other_unit := exponents != exponents[0]).any():
        problem = (
            f"is a Unix time in {_EPOCH_UNITS[exponents[is_other_unit][0]]}, but the earlier rows "
            f"are in {_EPOCH_UNITS[exponents[0]]}; convert the column to one unit"
        )
        raise make_cell_error(column, np.arange(len(values)) == rows[is_other_unit][0], problem)
    return True


def _find_placeholder_dates(
    dates: pd.DatetimeIndex, column_name: object, options: ParseOptions
) -> np.ndarray:
    """Return the mask of the dates in `_PLACEHOLDER_DAYS` that lie far before all others."""
    if options.is_exact or not dates.min() < pd.Timestamp("1970-01-03", tz="UTC"):
        return np.zeros(len(dates), bool)
    # Rounding undoes the offset of a time zone.
    days = (dates.tz_localize(None).to_numpy() + np.timedelta64(12, "h")).astype("M8[D]")
    other_days = days[~np.isin(days, _PLACEHOLDER_DAYS) & dates.notna()]
    earliest_day = other_days.min() if len(other_days) else _PLACEHOLDER_DAYS[-1]
    placeholders = [
        day
        for day in _PLACEHOLDER_DAYS[np.isin(_PLACEHOLDER_DAYS, days)]
        if day + _MIN_PLACEHOLDER_GAP < earliest_day and str(day) not in options.not_missing
    ]
    is_placeholder = np.isin(days, np.array(placeholders, "M8[D]"))
    _warn_of_placeholders(column_name, placeholders, is_placeholder)
    return is_placeholder


def _warn_of_placeholders(column_name: object, values: list, is_placeholder: np.ndarray) -> None:
    if is_placeholder.any():
        log.warning(
            f"Column {column_name}: {format_list(values)} treated as no date in "
            f"{is_placeholder.sum():,} rows; declare a valid date with --not-missing"
        )
