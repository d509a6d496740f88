"""Times as users export them, through the command line."""

from datetime import date, datetime, time

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import camostats as cs


def to_seconds(*dates):
    return [pd.Timestamp(text, tz="UTC").timestamp() if text else np.nan for text in dates]


@pytest.fixture
def run_build(cli):
    """`run_build(options, **columns)` builds g.camo from a table with one key, `k`."""

    def build_table(options, *, fails=False, **columns):
        pd.DataFrame({"k": "x"} | columns).to_csv("t.csv", sep=";", index=False)
        result = cli("build", "t.csv", "-o", "g.camo", *options.split(), fails=fails)
        return None if fails else cs.load("g.camo"), result.stderr

    return build_table


def write_workbook(rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.save("t.xlsx")


def test_build_link_target_arrives_with_first_row_that_names_it(run_build):
    columns = {"payer": list("abcd"), "shop": list("stst"), "day": [4, 2, 3, 5]}
    graph, _ = run_build("--node payer --link pay=shop --time day", **columns)
    assert graph.times[graph.locate(["s", "t"])].tolist() == [3, 2]
    snapshot = graph.get_snapshot(4)
    assert (list(snapshot.nodes), snapshot["pay"].n_edges) == (list("bcst"), 2)


def test_build_tied_times_enter_snapshot_together(run_build):
    graph, _ = run_build("--same k --time month", month=["2023-05-01", "2023-06-01"] * 3)
    assert [graph.get_snapshot(day).n_nodes for day in ("2023-06-01", "2023-06-02")] == [3, 6]


def test_build_undated_rows_are_counted(run_build):
    _, log = run_build("--node id --same k --time day", id=list("abc"), day=[None, 1, None])
    assert "2 nodes have no time in column day, such as a, c" in log


def test_build_label_time_of_day_and_clock_delays_label(run_build):
    graph, log = run_build(
        "--same k --label y --time day --label-time seen+hour",
        day=["2023-05-01", "2023-05-02", "2023-05-03", "2023-05-04", "2023-05-05"],
        y=[1, 1, 0, 1, 1],
        seen=["2023-05-03", "2023-08-01", None, None, "2023-01-01"],
        hour="3:00 PM",
    )
    expected = to_seconds("2023-05-03 15:00", "2023-08-01 15:00", None, None, "2023-05-05")
    np.testing.assert_equal(graph.label_times, expected)
    assert graph.get_snapshot("2023-06-01").labels.tolist() == [1, -1, 0, -1, 1]
    assert "1 fraud rows have an empty seen+hour" in log
    assert list(graph.features) == ["k"]


def test_build_valid_from_selects_current_row_of_nodes_table(run_build, tmp_path):
    (tmp_path / "n.csv").write_text("id,since,limit\na,9,700\na,1,100\na,3,300\nb,,50\nc,8,60\n")
    options, columns = "--node id --same k --time day --nodes n.csv", {"id": list("abc"), "day": 5}
    graph, _ = run_build(f"{options} --valid-from since", **columns)
    np.testing.assert_equal(graph.features["limit"].to_numpy(), [300, 50, np.nan])
    assert "a has 3 rows" in run_build(options, **columns)[1]


def test_build_window_below_one_day_needs_clock_column(run_build):
    columns = {"day": ["2023-05-06", "2023-05-06", "2023-05-07"], "at": ["8:00", "23:59", "0:01"]}
    assert "days without clock times" in run_build("--near n=k@day:5min", **columns)[1]
    graph, _ = run_build("--near n=k@Day+AT:5min --time day+at", **columns)
    assert graph["n"].degrees.tolist() == [0, 1, 1]
    assert graph.times[2:].tolist() == to_seconds("2023-05-07 00:01")


@pytest.mark.parametrize("path", ["t.xlsx", "t.parquet"])
def test_build_typed_day_and_clock_cells_are_joined(cli, path):
    rows = [("x", date(2023, 5, 6), time(23, 59)), ("x", date(2023, 5, 7), time(0))]
    write_workbook([("k", "day", "at"), *rows])
    pd.DataFrame(rows, columns=["k", "day", "at"]).to_parquet("t.parquet")
    cli("build", path, "-o", "g.camo", "--same", "k", "--time", "day+at")
    assert cs.load("g.camo").times.tolist() == to_seconds("2023-05-06 23:59", "2023-05-07")


def test_build_compact_dates_need_window_with_unit(run_build):
    days = [20221230, 20230102, 20230120]
    assert "add a unit" in run_build("--near n=k@day:5", day=days, fails=True)[1]
    assert run_build("--near n=k@day:5d", day=days)[0]["n"].degrees.tolist() == [1, 1, 0]


def test_build_int96_timestamp_in_year_9999_is_read(cli):
    table = pa.table({"k": ["x", "x"], "day": [datetime(9999, 12, 31), datetime(1970, 1, 2)]})
    pq.write_table(table, "t.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    cli("build", "t.parquet", "-o", "g.camo", "--same", "k", "--time", "day")
    assert cs.load("g.camo").times.tolist() == [253_402_214_400, 86_400]


@pytest.mark.parametrize(
    ("placeholder", "options", "warning_count"),
    [
        ("1900-01-01", "", 1),
        ("0001-01-01 00:00:00", "--time-zone asia/tokyo", 1),
        ("0000-00-00", "", 0),
        ("2000-01-01 00:00:00", "--missing 2000-01-01", 0),
    ],
)
def test_build_placeholder_date_has_no_time_or_edge(run_build, placeholder, options, warning_count):
    days = [placeholder, placeholder, "2023-05-06", "2023-05-08"]
    graph, log = run_build(f"--near n=k@day:3d --time day {options}", day=days)
    assert graph["n"].degrees.tolist() == [0, 0, 1, 1]
    assert np.isnan(graph.times).tolist() == [True, True, False, False]
    assert log.count("treated as no date") == warning_count


@pytest.mark.parametrize(
    ("dates", "options"),
    [
        (["2023-10-29 02:55 CEST", "2023-10-29 02:05 CET", "2023-10-29 02:50 CET"], ""),
        (["2023-03-26 01:55", "2023-03-26 03:05", "2023-03-26 03:50"], "--time-zone Europe/Rome"),
    ],
)
def test_build_window_across_clock_change_uses_elapsed_time(run_build, dates, options):
    graph, _ = run_build(f"--near n=k@at:15min {options}", at=dates)
    assert graph["n"].degrees.tolist() == [1, 1, 0]


def test_build_mixed_epoch_units_raises(run_build):
    _, log = run_build("--same k --time ts", ts=[1_690_000_000, 1_690_000_030_000], fails=True)
    assert "data row 2" in log and "in milliseconds, but the earlier rows are in seconds" in log


def test_build_workbook_with_swapped_date_cells_restores_dates(cli):
    write_workbook([("k", "day"), ("x", datetime(2023, 12, 6)), ("x", "13/06/2023")])
    result = cli("build", "t.xlsx", "-o", "g.camo", "--same", "k", "--time", "day")
    assert cs.load("g.camo").times.tolist() == to_seconds("2023-06-12", "2023-06-13")
    assert "swapped day and month" in result.stderr


PAYMENTS = pd.DataFrame(
    {"k": "x", "day": ["2023-05-01", "2023-05-02"], "y": [1, 0], "seen": "2023-06-01", "sum": 2.5}
)
PAYMENT_OPTIONS = {"same": "k", "label": "y", "time": "day", "amount": "sum", "features": []}


@pytest.mark.parametrize(
    ("column", "attribute"), [("y", "label_times"), ("sum", "amounts"), ("day", "times")]
)
def test_load_later_table_without_column_omits_attribute(column, attribute, tmp_path):
    recipe = cs.build(PAYMENTS, **PAYMENT_OPTIONS, label_time="seen").recipe
    PAYMENTS.drop(columns=column).to_csv(tmp_path / "t.csv", index=False)
    graph = cs.load(tmp_path / "t.csv", recipe=recipe)
    assert getattr(graph, attribute) is None and graph["k"].n_edges == 1


def test_load_later_table_without_label_time_hides_fraud_labels(tmp_path, caplog):
    recipe = cs.build(PAYMENTS, **PAYMENT_OPTIONS, label_time="seen").recipe
    PAYMENTS.drop(columns="seen").to_csv(tmp_path / "t.csv", index=False)
    graph = cs.load(tmp_path / "t.csv", recipe=recipe)
    assert graph.get_snapshot("2024-01-01").labels.tolist() == [-1, 0]
    assert "1 fraud rows have an empty seen" in caplog.text


@pytest.mark.parametrize("empty_value", [None, np.nan])
@pytest.mark.parametrize(("days", "label_delay"), [(PAYMENTS["day"], "7d"), ([1, 2], 7)])
def test_load_later_table_with_empty_time_column_has_undated_nodes(
    days, label_delay, empty_value, tmp_path
):
    graph = cs.build(PAYMENTS.assign(day=days), **PAYMENT_OPTIONS, label_delay=label_delay)
    PAYMENTS.assign(day=empty_value).to_parquet(tmp_path / "t.parquet")
    assert np.isnan(cs.load(tmp_path / "t.parquet", recipe=graph.recipe).times).all()
