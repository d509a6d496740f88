"""Parse the dates of a column, in any common format and time zone."""

import logging
import warnings
from contextlib import suppress
from datetime import datetime, timezone, tzinfo
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa

from camostats.core import normalize_name, resolve_time_zone
from camostats.errors import CamostatsError
from camostats.io.tables.cells import (
    DATE_ORDERS,
    NUMERIC_NULL_WORDS,
    ParseOptions,
    make_cell_error,
    parse_text,
)

log = logging.getLogger("camostats")

_SHORT_DATE_PATTERN = r"^(\d{1,2})([./-])(\d{1,2})[./-](\d{4}|\d{2})\b,?(.*)$"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*"
_UNAMBIGUOUS_DATE_PATTERN = (
    r"(?:\d{4}[./-]\d\d?[./-]\d|(?:[A-Za-z]+,? )?"
    rf"(?:\d\d?\w{{0,2}}\W*{_MONTH}\W*\d\d|{_MONTH}\W+\d\d?\w{{0,2}}\W+\d\d))"
)
# YYYYMMDD from 1900 to 2199, optionally followed by HHMM or HHMMSS.
COMPACT_DATE_PATTERN = (
    r"(?:19|2[01])\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?: ?[0-2]\d[0-5]\d(?:[0-5]\d)?)?"
)
_ISO_DAY_PATTERN = r"^(\d{4})-(0[1-9]|1[0-2])-(0[1-9]|1[0-2])\b"  # day and month can be swapped
# The groups are the text up to the clock time, an offset, a zone's name or abbreviation, and the
# trailing year of `ctime`. The first group is lazy, because an offset resembles a clock time.
_ZONE_PATTERN = (
    r"(?i)^(.*?\d(?::\d\d(?::\d\d)?|[T ]\d+)(?:[.,]\d+)?(?:\s*[ap]\.?m\b\.?)?)"
    r"\s*(Z\b|(?:UTC|GMT)? ?[-+]\d[\d:]*)?"
    r"\s*(?:[\[(]?([a-z]+(?:/[\w+-]+)+|[a-z]{2,5})[\])]?|(?<=[-+]\d{4} )\([^()]+\))?( \d{4})?$"
)
# The zones whose abbreviations are recognised without `time_zone`.
_COMMON_ZONES = (
    *("UTC", "America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles"),
    *("America/Anchorage", "Pacific/Honolulu", "Europe/London", "Europe/Lisbon", "Europe/Paris"),
    *("Europe/Helsinki", "Europe/Moscow", "Africa/Johannesburg", "Asia/Hong_Kong", "Asia/Seoul"),
    *("Asia/Tokyo", "Australia/Perth", "Australia/Adelaide", "Australia/Sydney"),
    "Pacific/Auckland",
)
_CENTRAL_TIME_EVIDENCE = {"CDT", "EST", "MST", "PST"}  # without these, CST may mean China


def is_date_column(column: pd.Series) -> bool:
    """Return whether most cells are dates."""
    if column.dtype.kind in "Mbiuf":
        return column.dtype.kind == "M"
    sample = parse_text(column.dropna().iloc[:200])
    sample = sample[~sample.isin(NUMERIC_NULL_WORDS) & (sample.str.len() < 70)]
    is_date = sample.str.match(_SHORT_DATE_PATTERN) | sample.str.match(_UNAMBIGUOUS_DATE_PATTERN)
    return bool(len(sample)) and is_date.mean() > 0.5


def parse_dates(column: pd.Series, options: ParseOptions) -> pd.DatetimeIndex:
    """Return `column` as UTC timestamps. Values without a zone are in `options.time_zone`."""
    if column.dtype.kind == "M":
        return _convert_to_utc(pd.DatetimeIndex(column), options.time_zone, column.name)
    text = parse_text(column)
    text = text.mask(text.isin(NUMERIC_NULL_WORDS))
    if (dates := _parse_iso_dates(text)) is not None:
        return _convert_to_utc(dates, options.time_zone, column.name)
    codes, distinct = pd.factorize(text)

    def reject_cells(is_invalid: np.ndarray, problem: str) -> None:
        if is_invalid.any():
            raise make_cell_error(column, np.append(is_invalid, False)[codes], problem)

    text = _rewrite_short_dates(pd.Series(distinct), column, codes, options)
    if not text.hasnans and (dates := _parse_iso_dates(text)) is not None:
        dates = dates.take(codes, fill_value=pd.NaT)
        return _convert_to_utc(dates, options.time_zone, column.name)
    local_text, offsets, zone_names, years = (
        group for _, group in text.str.extract(_ZONE_PATTERN).items()
    )
    # dateutil would invert the sign of `UTC+2`.
    offsets = offsets.str.upper().str.replace(r"UTC|GMT| ", "", regex=True)
    text = local_text.fillna(text) + offsets.fillna("") + years.fillna("")
    dates = _parse_normalized_dates(text)
    problem = "is not a date; expected a format such as 2024-03-31 or 2024-03-31 14:05:00+01:00"
    reject_cells(dates.isna(), problem)
    zone_names = zone_names.fillna(options.time_zone or "UTC").where(offsets.isna(), "UTC")
    zones, utc_dates = _resolve_zones(set(zone_names), options.time_zone), dates.array.copy()
    problem = "has an unknown or ambiguous time zone; name the zone with --time-zone"
    reject_cells(~zone_names.isin(list(zones)).to_numpy(), problem)
    for name, zone in zones.items():
        mask = (zone_names == name).to_numpy()
        utc_dates[mask] = _convert_to_utc(dates[mask].tz_localize(None), zone, column.name)
    return pd.DatetimeIndex(utc_dates.take(codes, allow_fill=True))


def _parse_iso_dates(text: pd.Series) -> pd.DatetimeIndex | None:
    """Parse ISO 8601 text quickly, if all values or none have an offset; else return None."""
    for iso_type in pa.timestamp("us"), pa.timestamp("us", "UTC"):
        with suppress(pa.ArrowInvalid):
            return pd.DatetimeIndex(pa.array(text).cast(iso_type).to_pandas())
    return None


def _parse_normalized_dates(text: pd.Series) -> pd.DatetimeIndex:
    """Parse dates whose field order is unambiguous. Values without an offset are read as UTC."""
    # dateutil takes a missing day from the current date, and ignores an unknown zone name.
    pattern = rf"(?:{_UNAMBIGUOUS_DATE_PATTERN}|(?:\d{{8}}|{COMPACT_DATE_PATTERN})(?:[T ]|$))"
    with warnings.catch_warnings(action="ignore"):
        valid_text = text.where(text.str.match(pattern, na=False))
        dates = pd.to_datetime(valid_text, format="mixed", utc=True, errors="coerce").array
    # pandas 2 parses a column to nanoseconds, which cannot hold the years 1 and 9999.
    if (is_far := dates.isna() & valid_text.str.match("(?:0001|9999)", na=False)).any():
        dates = dates.as_unit("us").copy()
        for index in np.flatnonzero(is_far):
            with suppress(ValueError):
                dates[index] = pd.Timestamp(valid_text.iloc[index], tz="UTC")
    return pd.DatetimeIndex(dates)


def _convert_to_utc(
    dates: pd.DatetimeIndex, zone: str | tzinfo | None, column_name: object
) -> pd.DatetimeIndex:
    """Convert `dates` to UTC. If they have no time zone, they are clock times in `zone`."""
    if dates.tz is not None:
        return dates.tz_convert("UTC")
    if zone is None or str(zone) == "UTC":
        return dates.tz_localize("UTC")
    # No zone has rules for placeholder years such as 1 and 9999.
    is_in_range = (dates > pd.Timestamp("1900-01-02")) & (dates < pd.Timestamp("2200-01-01"))
    local_dates = dates.where(is_in_range)
    localized = local_dates.tz_localize(zone, ambiguous="NaT", nonexistent="NaT")
    if (is_irregular := localized.isna() & is_in_range).any():
        log.warning(
            f"Column {column_name}: {is_irregular.sum():,} times, such as "
            f"{dates[is_irregular][0]}, are repeated or skipped by a clock change in {zone}; the "
            "earliest match is used"
        )
        is_daylight_time = np.ones(len(dates), bool)
        localized = local_dates.tz_localize(zone, is_daylight_time, "shift_forward")
    return localized.tz_convert("UTC").where(is_in_range, dates.tz_localize("UTC"))


def _resolve_zones(names: set[str], default_zone: str | None) -> dict[str, tzinfo]:
    """Return the time zone of each of `names` that is an IANA name or a known abbreviation."""
    is_central_time = _CENTRAL_TIME_EVIDENCE.intersection(map(str.upper, names))
    common_zones = [zone for zone in _COMMON_ZONES if is_central_time or zone != "America/Chicago"]
    offsets = {}
    for zone_name in (*common_zones, *filter(None, [default_zone])):
        for month in 1, 7:  # standard and daylight time
            date = datetime(2024, month, 1, tzinfo=ZoneInfo(zone_name))
            offsets[date.strftime("%Z")] = date.utcoffset()
    zones: dict[str, tzinfo] = {}
    for name in names:
        if "/" in name or name == default_zone:  # the default zone CET has daylight time
            with suppress(CamostatsError):
                zones[name] = ZoneInfo(resolve_time_zone(name))
        elif (offset := offsets.get(name.upper())) is not None:
            zones[name] = timezone(offset)
    return zones


def _rewrite_short_dates(
    text: pd.Series, column: pd.Series, codes: np.ndarray, options: ParseOptions
) -> pd.Series:
    """Rewrite `31/03/2024` as `2024-03-31` in `text`, the distinct values of `column`."""
    is_short = text.str.match(_SHORT_DATE_PATTERN)
    if not is_short.any():
        return text
    groups = text[is_short].str.extract(_SHORT_DATE_PATTERN)
    first, separator, second, third, suffix = (group for _, group in groups.items())
    order, key = options.date_order, normalize_name(column.name)
    if order is None:
        is_day_first = (first.astype(int) > 12).any() or (separator == ".").all()
        is_month_first = (second.astype(int) > 12).any()
        is_symmetric = (first.astype(int) == second.astype(int)).all()
        may_be_year_first = ((separator == "-") & (third.str.len() == 2)).any()
        stored_order = options.inferred_formats.get(key)
        if stored_order in DATE_ORDERS and not (is_day_first or is_month_first):
            order = stored_order
        elif may_be_year_first or (is_day_first == is_month_first and not is_symmetric):
            problem = "has an ambiguous order of day and month; set --date-order to dmy or mdy"
            raise make_cell_error(column, np.append(is_short, False)[codes], problem)
        else:
            order = "mdy" if is_month_first else "dmy"
            if not is_symmetric:
                options.inferred_formats[key] = order
    year, month, day = ((first, second, third)[order.index(letter)] for letter in "ymd")
    year = year.where(year.str.len() == 4, year.lt("69").map({True: "20", False: "19"}) + year)
    dates = year + "-" + month.str.zfill(2) + "-" + day.str.zfill(2) + suffix
    if column.attrs.get("workbook") and (day.astype(int) > 12).all() and not options.is_exact:
        text = _restore_swapped_dates(text, is_short, column.name)
    return text.mask(is_short, dates.where(month.astype(int) <= 12))


def _restore_swapped_dates(text: pd.Series, is_short: pd.Series, column_name: object) -> pd.Series:
    """Swap the day and month of date cells, if a spreadsheet converted them in the wrong order.

    Such a spreadsheet converts exactly the dates whose day is at most 12, and keeps the rest as
    text. `is_short` marks the text cells, all of which have a day above 12.
    """
    cells = text[~is_short]
    if cells.empty or not cells.str.match(_ISO_DAY_PATTERN).all():
        return text
    swapped = text.str.replace(_ISO_DAY_PATTERN, r"\1-\3-\2", regex=True)
    log.warning(
        f"Column {column_name} mixes date cells whose day is at most 12 with text whose day is "
        f"above 12, so the spreadsheet swapped day and month; {cells.iloc[0]} is read as "
        f"{swapped[~is_short].iloc[0]}. If the cells are correct, convert the text to dates"
    )
    return swapped
