from datetime import date, datetime, time

import numpy as np
import pandas as pd
import pytest

from camostats.errors import CamostatsError
from camostats.io.tables.cells import ParseOptions
from camostats.io.tables.times import parse_times, read_times


@pytest.mark.parametrize(
    ("values", "is_date", "expected"),
    [
        (["1970-01-02", None, "1970-01-01 00:00:01.5"], True, [86400, np.nan, 1.5]),
        (["2 Jan 1970", "n/a", "1970-01-01T01:00+01:00"], True, [86400, np.nan, 0]),
        (["0.4", None, "0.1"], False, [0.4, np.nan, 0.1]),
        ([7, None, np.pi], False, [7, np.nan, np.pi]),
    ],
)
def test_parse_times_reads_dates_and_numbers(values, is_date, expected):
    times = parse_times(pd.Series(values, name="t"), ParseOptions())
    assert times.is_date == is_date
    np.testing.assert_equal(np.where(times.is_valid, times.ticks / times.scale, np.nan), expected)
    np.testing.assert_equal(times.to_float(), expected)


def test_parse_times_integers_above_float_precision_are_exact():
    times = parse_times(pd.Series([2**60, 2**60 + 1]), ParseOptions())
    assert (times.ticks.tolist(), times.scale) == ([2**60, 2**60 + 1], 1)


@pytest.mark.parametrize("dtype", [object, "datetime64[s]", "datetime64[us]"])
def test_parse_times_dates_outside_nanosecond_range_are_read(dtype):
    column = pd.Series(np.array(["9999-12-31", "1970-01-02", None, "0001-01-02"], dtype))
    expected = [253_402_214_400, 86_400, np.nan, -62_135_510_400]
    np.testing.assert_equal(parse_times(column, ParseOptions()).to_float(), expected)


@pytest.mark.parametrize("unit", ["s", "ms", "us"])
def test_parse_times_result_is_independent_of_resolution(unit):
    nanoseconds = np.random.default_rng(0).integers(-9 * 10**18, 9 * 10**18, 1000)
    dates = pd.Series(nanoseconds.view("datetime64[ns]")).dt.as_unit(unit)
    expected = (dates.dt.as_unit("ns") - pd.Timestamp(0)).dt.total_seconds().to_numpy()
    np.testing.assert_equal(parse_times(dates, ParseOptions()).to_float(), expected)


def read_utc_dates(days, clocks=None, **options):
    """Return the dates as ISO text in UTC, with "NaT" where missing."""
    table = pd.DataFrame({"day": days, "clock": clocks})
    times = read_times(table, "day" if clocks is None else "Day + CLOCK", ParseOptions(**options))
    assert times.is_date
    dates = np.where(times.is_valid, times.ticks // times.scale, 0).astype("M8[s]")
    return np.where(times.is_valid, np.datetime_as_string(dates), "NaT").tolist()


@pytest.mark.parametrize("time_zone", [None, "Asia/Tokyo"])
def test_read_times_cell_with_zone_ignores_time_zone(time_zone):
    cells = [
        "2023-08-15 16:00 CEST",
        "2023-08-15 16:00:00 cest",
        "2023-08-15 16:00 (CEST)",
        "2023-08-15 16:00:00 +0200 CEST",
        "2023-08-15 16:00:00 UTC+2",
        "15/08/2023 16:00+02:00",
        "15.08.2023 16:00:00 +02:00",
        "20230815 160000+0200",
        "2023-08-15t14:00:00z",
        "2023-08-15 10:00am EDT",
        "2023-08-15 7:00\u202fAM PDT",
        "2023-08-15 07:00:00 America/Los_Angeles",
        "2023-08-15 7:00 AM america/los_angeles",
        "2023-08-15T07:00:00[America/Los_Angeles]",
        "2023-08-15T07:00:00-07:00[America/Los_Angeles]",
        "Tue, 15 Aug 2023 14:00:00 GMT",
        "Tue Aug 15 07:00:00 PDT 2023",
        "Tue Aug 15 16:00:00 +0200 2023",
        "Tue Aug 15 2023 16:00:00 GMT+0200 (Central European Summer Time)",
    ]
    dates = read_utc_dates(cells, time_zone=time_zone)
    assert dict(zip(cells, dates, strict=True)) == dict.fromkeys(cells, "2023-08-15T14:00:00")


@pytest.mark.parametrize("zone", ["IST", "CST", "ET", "Mars/Olympus", "America/Argentina"])
def test_read_times_unknown_or_ambiguous_zone_raises(zone):
    with pytest.raises(CamostatsError, match=r"data row 2: .* unknown or ambiguous time zone"):
        read_utc_dates(["2023-08-15 16:00", f"2023-08-15 16:00 {zone}"])


@pytest.mark.parametrize("time_zone", ["Europe/Paris", "CET"])
@pytest.mark.parametrize("convert", [list, pd.to_datetime, lambda cells: [*cells[:-1], "NULL"]])
def test_read_times_clock_change_uses_earliest_match(time_zone, convert, caplog):
    cells = ["2023-03-26 01:59", "2023-03-26 02:30", "2023-10-29 02:30", "2023-10-29 03:00", None]
    expected = ["2023-03-26T00:59", "2023-03-26T01:00", "2023-10-29T00:30", "2023-10-29T02:00"]
    dates = read_utc_dates(convert(cells), time_zone=time_zone)
    assert [text[:16] for text in dates] == [*expected, "NaT"]
    assert "2 times, such as 2023-03-26 02:30:00, are repeated or skipped" in caplog.text


@pytest.mark.parametrize(
    ("days", "clocks"),
    [
        (["2023-08-15"] * 2, ["9 am", "2:05 PM"]),
        (["15/08/2023"] * 2, ["1899-12-30 09:00:00", "1899-12-30 14:05:00"]),
        (["2023-08-15T00:00:00+02:00"] * 2, ["0900", "1405"]),
        ([20230815] * 2, [90000, 140500]),
        ([date(2023, 8, 15)] * 2, [time(9), time(14, 5)]),
        ([datetime(2023, 8, 15)] * 2, pd.to_timedelta([540, 845], "min")),
        ([datetime(2023, 8, 15)] * 2, pd.to_datetime(["1970-01-01 09:00", "1970-01-01 14:05"])),
    ],
)
def test_read_times_day_and_clock_are_joined_in_time_zone(days, clocks):
    dates = read_utc_dates(days, clocks, time_zone="Europe/Paris")
    assert dates == ["2023-08-15T07:00:00", "2023-08-15T12:05:00"]


def test_read_times_missing_day_or_clock_has_no_time():
    dates = read_utc_dates([None, "2023-08-15", "2023-08-15"], ["09:00", "NULL", "09:00"])
    assert dates == ["NaT", "NaT", "2023-08-15T09:00:00"]


def test_read_times_integer_clock_of_later_table_keeps_layout():
    formats = {}
    read_utc_dates(["2023-08-15"], [140500], inferred_formats=formats)
    assert read_utc_dates(["2023-08-16"], [1405], inferred_formats=formats) == [
        "2023-08-16T00:14:05"
    ]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([20230815, 0], "NaT"),
        (["20230815", "00000000"], "NaT"),
        (["20230815", "NULL"], "NaT"),
        ([20230815, 19000101], "NaT"),
        ([20230815, 99991231], "9999-12-31T00:00:00"),
        (["20230815", "20230815 140500"], "2023-08-15T14:05:00"),
        (["15/08/2023", "01/01/0001"], "NaT"),
        (["15/08/2023", "31/12/9999"], "9999-12-31T00:00:00"),
    ],
)
def test_read_times_placeholder_keeps_column_as_dates(cells, expected):
    assert read_utc_dates(cells) == ["2023-08-15T00:00:00", expected]


def test_read_times_invalid_compact_date_raises():
    with pytest.raises(CamostatsError, match="data row 2: '20231301' is not a date"):
        read_utc_dates([20230815, 20231301, 20230816])


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        ([5, -1], {"missing": ["-1.0"]}, [5, np.nan]),
        (["5.5", "-1.0"], {"missing": ["-1"]}, [5.5, np.nan]),
        ([5, 0], {}, [5, 0]),
        ([1_700_000_000, 0], {}, [1.7e9, np.nan]),
        ([1_700_000_000, 0], {"not_missing": ["0"]}, [1.7e9, 0]),
    ],
)
def test_parse_times_numeric_placeholder_is_missing(values, options, expected):
    times = parse_times(pd.Series(values, name="t"), ParseOptions(**options))
    np.testing.assert_equal(times.to_float(), expected)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([20230815, 0], [20230815, 0]),
        ([1_700_000_000, 1_700_000_000_000, 0], [1.7e9, 1.7e12, 0]),
        (["1900-01-01", "1970-01-01 02:00+01:00"], [-2_208_988_800, 3600]),
    ],
)
def test_parse_times_version_1_options_infer_nothing(values, expected):
    options = ParseOptions(case_sensitive=None, missing=["0"])
    assert parse_times(pd.Series(values, name="t"), options).to_float().tolist() == expected


def test_read_times_short_dates_distinguish_empty_from_invalid_cells():
    assert read_utc_dates(["15/08/2023 09:00", None]) == ["2023-08-15T09:00:00", "NaT"]
    with pytest.raises(CamostatsError, match="data row 2: '15/13/2023' is not a date"):
        read_utc_dates(["15/08/2023", "15/13/2023"], date_order="dmy")
