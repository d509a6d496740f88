"""The speed of the temporal features, and of the path from a payments table to scores."""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

import camostats as cs
from benchmarks import harness
from benchmarks.harness import format_bytes, format_duration, format_ratio, print_table, time_call

KEYS, WINDOWS = ("CUSTOMER_ID", "TERMINAL_ID"), ("1d", "7d", "30d")
BUILD_OPTIONS = {
    "node": "TRANSACTION_ID",
    "label": "TX_FRAUD",
    "same": KEYS,
    "time": "TX_DATETIME",
    "amount": "TX_AMOUNT",
    "label_delay": "7d",
}


def compute_with_polars(table: pl.DataFrame) -> pl.DataFrame:
    expressions = [
        values.rolling_sum_by("TX_DATETIME", window, closed="left")
        .over(key)
        .alias(f"{key} {name} {window}")
        for key in KEYS
        for name, values in (("count", pl.col("one")), ("amount", pl.col("TX_AMOUNT")))
        for window in WINDOWS
    ]
    return table.with_columns(one=1).select(expressions)


def compute_with_duckdb(connection: duckdb.DuckDBPyConnection) -> pa.Table:
    columns = ", ".join(
        f"{function}(TX_AMOUNT) OVER (PARTITION BY {key} ORDER BY TX_DATETIME RANGE BETWEEN "
        f"INTERVAL {window[:-1]} DAYS PRECEDING AND CURRENT ROW EXCLUDE GROUP)"
        for key in KEYS
        for function in ("count", "sum")
        for window in WINDOWS
    )
    return connection.sql(f"SELECT TRANSACTION_ID, {columns} FROM cards").to_arrow_table()


def compare_windows(table: pd.DataFrame) -> Iterator[list[str]]:
    """Time the same twelve columns from each tool's typed, in-memory table, and check them."""
    graph, connection = cs.build(table, **BUILD_OPTIONS), duckdb.connect()
    connection.execute("SET enable_progress_bar = false")
    connection.from_df(table).create("cards")
    compute = partial(cs.compute_temporal_features, windows=WINDOWS, pairs=False)
    timing = time_call(partial(compute, graph, ["count", "amount"]), time_limit=10)
    names = [
        f"{family}_{key}_{window}"
        for key in KEYS
        for family in ("count", "amount")
        for window in WINDOWS
    ]
    yield ["camostats", format_duration(timing.seconds), ""]
    polars = time_call(partial(compute_with_polars, pl.from_pandas(table)), time_limit=10)
    database = time_call(partial(compute_with_duckdb, connection), time_limit=10)
    rows = table[["TRANSACTION_ID"]].merge(database.result.to_pandas()).iloc[:, 1:]
    for name, peer, values in ("polars", polars, polars.result), ("DuckDB", database, rows):
        np.testing.assert_allclose(
            timing.result[names], np.nan_to_num(values.to_numpy()), 1e-5, 1e-4
        )
        yield [name, format_duration(peer.seconds), format_ratio(peer.seconds, timing.seconds)]


def measure_scaling(table: pd.DataFrame) -> Iterator[list[str]]:
    """Time all features on a tenth of the rows, on all, and on ten copies with other keys."""
    offsets = {name: table[name].max() + 1 for name in ("TRANSACTION_ID", *KEYS)}

    def replicate_rows() -> pd.DataFrame:
        copies = (
            table.assign(
                TX_DATETIME=table["TX_DATETIME"] + pd.Timedelta(milliseconds=copy),
                **{name: table[name] + copy * offset for name, offset in offsets.items()},
            )
            for copy in range(10)
        )
        return pd.concat(copies).sort_values("TX_DATETIME", kind="stable", ignore_index=True)

    previous_seconds = None
    for create_table in lambda: table[: len(table) // 10], lambda: table, replicate_rows:
        graph = cs.build(create_table(), **BUILD_OPTIONS)
        seconds = time_call(
            lambda g=graph: len(cs.compute_temporal_features(g, windows=WINDOWS)), 3, time_limit=30
        ).seconds
        ratio = format_ratio(seconds, previous_seconds) if previous_seconds else ""
        yield [f"{graph.n_nodes:,}", format_duration(seconds), ratio]
        previous_seconds = seconds


def compare_pipelines(path: Path) -> Iterator[list[str]]:
    options = [
        argument
        for name, values in BUILD_OPTIONS.items()
        for value in ([values] if isinstance(values, str) else values)
        for argument in (f"--{name.replace('_', '-')}", value)
    ]
    with tempfile.TemporaryDirectory() as directory:
        run = partial(harness.run_camostats, repeats=2, cwd=Path(directory))
        script = Path(__file__).with_name("payments_script.py")
        peer = harness.run_command(
            sys.executable, script, path, "out.csv", repeats=2, cwd=Path(directory)
        )
        yield [
            "pandas and XGBoost",
            "",
            "",
            "",
            format_duration(peer.seconds),
            format_bytes(peer.peak_bytes),
        ]
        build = run("build", path, "-o", "cards.camo", *options)
        for method in "camoboost", "cofraud":
            train = run("train", "cards.camo", "--method", method)
            runs = build, train, run("predict", "--model", f"{method}.pt", "-o", "out.csv")
            seconds = [result.seconds for result in runs]
            peak_bytes = max(result.peak_bytes for result in runs)
            yield [
                method,
                *map(format_duration, [*seconds, sum(seconds)]),
                format_bytes(peak_bytes),
            ]


def main() -> None:
    if not (path := harness.find_public_data("cards.parquet")):
        return
    table = pd.read_parquet(path)
    title = "Counts and sums for two keys and three windows"
    print_table(title, ["tool", "time", "camostats is faster by"], compare_windows(table))
    print_table("All temporal features", ["rows", "time", "growth"], measure_scaling(table))
    header = ["", "build", "train", "predict", "total", "peak memory"]
    print_table("From the table to a score per row", header, compare_pipelines(path))
