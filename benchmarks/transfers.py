"""The accuracy, speed and memory of the transfer features."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import camostats as cs
import cofraud
from benchmarks import harness
from benchmarks.harness import format_bytes, format_duration, format_ratio, print_table, time_call
from camostats.parallel import open_thread_pool

COLUMNS = {"source": "sender", "target": "receiver", "amount": "amount", "time": "time"}
WINDOW = 30
SNAP_BATCH_SIZE = 128
SNAP_PATTERNS = ("fan", "degree", "scatter-gather", "temp-cycle", "lc-cycle")
TRANSFERS_PER_ACCOUNT, HUB_FRACTION = 10, 0.1


def measure_accuracy() -> Iterator[list[str]]:
    for name in "amlsim", "ethereum":
        if not (path := harness.find_public_data(f"{name}_transfers.csv.gz")):
            continue
        accounts = path.with_name(f"{name}_accounts.csv.gz")
        graph = cs.build(path, **COLUMNS, nodes=accounts, label="label")
        runs = cofraud.evaluate(graph, "camoboost", seeds=5, split_by_time=False).runs
        yield [name, *(f"{runs[m].mean():.4f} ± {runs[m].std():.4f}" for m in ("auc", "ap"))]


def compute_with_snap(edges: np.ndarray, cycle_pattern: str | None) -> list[np.ndarray]:
    from snapml import GraphFeaturePreprocessor

    parameters = {"num_threads": 1, "time_window": WINDOW, "lc-cycle_len": 4}
    parameters |= {"vertex_stats_tw": WINDOW, "vertex_stats_cols": [4]}
    parameters |= {"vertex_stats_feats": [0, 1, 4]}  # distinct partners, count and sum
    for name in SNAP_PATTERNS:
        is_enabled = "cycle" not in name or name == cycle_pattern
        parameters |= {name: is_enabled, f"{name}_tw": WINDOW, f"{name}_bins": [2, 3, 4]}
    preprocessor = GraphFeaturePreprocessor()
    preprocessor.set_params(parameters)
    starts = range(0, len(edges), SNAP_BATCH_SIZE)
    return [preprocessor.transform(edges[start : start + SNAP_BATCH_SIZE]) for start in starts]


def compare_with_snap() -> Iterator[list[str]]:
    """Time the same patterns per transfer, on one thread, from each tool's in-memory input."""
    if not (path := harness.find_public_data("amlsim_transfers.csv.gz")):
        return
    table = pd.read_csv(path).rename_axis("id").reset_index()
    graph = cs.build(table, node="id", **COLUMNS)
    families = (
        "count",
        "amount",
        "transfer-count",
        "total-amount",
        "fan",
        "cycles",
        "scatter-gather",
    )
    compute = partial(cs.compute_temporal_features, graph, families, windows=WINDOW, pairs=False)
    with open_thread_pool(1):
        seconds = time_call(compute, time_limit=30).seconds
    yield ["camostats", "up to 4 transfers, in time order", format_duration(seconds), ""]
    edges = table[["id", "sender", "receiver", "time", "amount"]].to_numpy(np.float64)
    cycles = {"temp-cycle": "in time order", "lc-cycle": "up to 4 transfers", None: "none"}
    for pattern, description in cycles.items():
        peer = time_call(partial(compute_with_snap, edges, pattern), 3, time_limit=10).seconds
        yield ["Snap ML", description, format_duration(peer), format_ratio(peer, seconds)]


def generate_transfers(row_count: int) -> pd.DataFrame:
    """Return a year of random transfers. Account 1 sends or receives a tenth of them."""
    rng = np.random.default_rng(0)
    accounts = rng.integers(2, row_count // TRANSFERS_PER_ACCOUNT, (2, row_count))
    hub_rows = rng.choice(row_count, int(HUB_FRACTION * row_count), replace=False)
    accounts[hub_rows % 2, hub_rows] = 1
    seconds = np.sort(rng.integers(0, 365 * 86400, row_count)).astype("m8[s]")
    amounts, times = rng.lognormal(4, 1.5, row_count).round(2), np.datetime64("2024") + seconds
    return pd.DataFrame(dict(zip(COLUMNS.values(), (*accounts, amounts, times), strict=True)))


def measure_scaling() -> Iterator[list[str]]:
    options = [text for name, column in COLUMNS.items() for text in (f"--{name}", column)]
    previous_seconds = None
    for row_count in harness.get_edge_counts(10**5, 10**7):
        with tempfile.TemporaryDirectory() as directory:
            generate_transfers(row_count).to_parquet(Path(directory, "transfers.parquet"))
            repeats = 1 if previous_seconds else 2  # the first run compiles the kernels
            run = partial(harness.run_camostats, repeats=repeats, cwd=Path(directory))
            build = run("build", "transfers.parquet", "-o", "graph.camo", *options)
            features = run("features", "graph.camo", "-o", "features.parquet")
        seconds = build.seconds + features.seconds
        yield [
            f"{row_count:,}",
            *(format_duration(result.seconds) for result in (build, features)),
            format_ratio(seconds, previous_seconds) if previous_seconds else "",
            *(format_bytes(result.peak_bytes) for result in (build, features)),
        ]
        previous_seconds = seconds


def print_accuracy() -> None:
    title = "CamoBoost on accounts: random split, 40% training, five seeds"
    print_table(title, ["data", "AUC", "AP"], measure_accuracy())


def print_speed() -> None:
    title = f"Fans, degrees, amounts, scatter-gather and cycles on amlsim, in a window of {WINDOW}"
    print_table(title, ["tool", "cycles", "time", "camostats is faster by"], compare_with_snap())


def print_scaling() -> None:
    header = ["transfers", "build", "features", "growth", "build memory", "features memory"]
    print_table("From transfers to the features of accounts", header, measure_scaling())


def main() -> None:
    print_accuracy()
    print_speed()
    print_scaling()
