"""CamoBoost's accuracy and training time, and the losses for rare fraud."""

from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import numpy as np
import pandas as pd

import camostats as cs
import cofraud
from benchmarks.harness import (
    find_public_data,
    format_bytes,
    format_duration,
    print_table,
    run_camostats,
)
from cofraud.base.metrics import compute_metrics
from cofraud.boost.layout import FAMILIES
from cofraud.neural.losses import LOSSES

RunDirectory = Path | None

_TARGETS = {
    "yelpchi_structure": (0.85, 0.50),
    "fdcompcn": (0.82, 0.44),
    "amazon_upu": (0.982, 0.915),
}
_TREE_METHODS = ("camoboost", "xgb", "xgb-graph")
_FAMILY_INCREMENTS = (
    ("own",),
    ("repeats",),
    ("degree",),
    ("pagerank", "overlap"),
    ("neighbour-degree",),
    ("mean", "difference", "spread"),
    ("fraud-excess",),
    ("two-hop-excess",),
    ("neighbour-score",),
)


def _load_graphs(*names: str) -> dict[str, cs.Graph]:
    paths = {name: find_public_data(f"{name}.mat") for name in names}
    return {
        name: cs.load(path, unlabelled_prefix=2295 if name == "amazon_upu" else 0)
        for name, path in paths.items()
        if path
    }


def _evaluate_method(
    graph: cs.Graph, method: str, directory: RunDirectory, **options: Any
) -> pd.DataFrame:
    graph_directory = directory and directory / Path(graph.name).stem
    return cofraud.evaluate(graph, method, folder=graph_directory, **options).runs


def _format_metrics(runs: pd.DataFrame) -> str:
    return f"{100 * runs['auc'].mean():.1f} / {100 * runs['ap'].mean():.1f}"


def print_target_metrics(directory: RunDirectory) -> None:
    def iterate_rows() -> Iterator[list[str]]:
        for name, graph in _load_graphs(*_TARGETS).items():
            runs = _evaluate_method(graph, "camoboost", directory)
            cells = [
                f"{runs[metric].mean():.4f} ± {runs[metric].std():.4f} (target {target})"
                for metric, target in zip(("auc", "ap"), _TARGETS[name], strict=True)
            ]
            yield [name, *cells, format_duration(float(runs["seconds"].median()))]

    header = "graph", "AUC", "average precision", "training"
    print_table("CamoBoost on the test nodes, seeds 0–4, 40% training", header, iterate_rows())


def print_harder_splits(directory: RunDirectory) -> None:
    graphs = _load_graphs("yelpchi_structure", "amazon_upu")
    cases: dict[str, tuple[cs.Graph | None, dict[str, Any]]] = {
        "Yelp, split by user": (graphs.get("yelpchi_structure"), {"split_by": "RUR"}),
        "Amazon without column 19": (
            graphs.get("amazon_upu"),
            {"settings": {"drop_features": "19"}},
        ),
    }
    if path := find_public_data("transactions_simulated.csv.gz"):
        labels: dict[str, Any] = {"label": "Labels", "fraud_value": 1, "normal_value": 0}
        same = ["Source", "Target", "Location", "Type"]
        payments = cs.build(path, same=same, time="Time", **labels)
        cases["Payments, shuffled split"] = payments, {"seeds": 3, "split_by_time": False}
    rows = (
        [
            title,
            *(
                _format_metrics(_evaluate_method(graph, method, directory, **options))
                for method in _TREE_METHODS
            ),
        ]
        for title, (graph, options) in cases.items()
        if graph
    )
    print_table("Harder splits: test AUC / average precision", ["", *_TREE_METHODS], rows)


def print_family_ablation(directory: RunDirectory) -> None:
    graphs = _load_graphs(*_TARGETS) | {"synthetic": cs.synthetic()}

    def make_row(title: str, **settings: Any) -> list[str]:
        runs = (
            _evaluate_method(g, "camoboost", directory, seeds=3, settings=settings)
            for g in graphs.values()
        )
        return [title, *map(_format_metrics, runs)]

    def iterate_rows() -> Iterator[list[str]]:
        excluded_families = list(FAMILIES)
        for increment in _FAMILY_INCREMENTS:
            excluded_families = [family for family in excluded_families if family not in increment]
            yield make_row("+ " + ", ".join(increment), without=excluded_families, epochs=0)
        yield make_row("+ networks")

    title = "Cumulative feature families: test AUC / average precision, seeds 0–2"
    print_table(title, ["", *graphs], iterate_rows())


def print_inductive_metrics(_: RunDirectory) -> None:
    """Train on half of Yelp's businesses, and score the other half as a separate graph."""
    path = find_public_data("yelpchi_reviews.csv.gz")
    for graph in _load_graphs("yelpchi_structure").values() if path else ():
        is_training = pd.read_csv(path)["product"].to_numpy() % 2 == 0
        training_graph, test_graph = graph.subgraph(is_training), graph.subgraph(~is_training)
        rows = []
        for method in _TREE_METHODS:
            scores = cofraud.create(method).fit(training_graph).predict_proba(test_graph)
            is_top_decile = scores >= np.quantile(scores, 0.9)
            rates = (
                scores.mean(),
                test_graph.labels.mean(),
                scores[is_top_decile].mean(),
                test_graph.labels[is_top_decile].mean(),
            )
            ranking = _format_metrics(
                pd.DataFrame([compute_metrics(test_graph.labels, scores, 0.5)])
            )
            rows.append([method, ranking, *(f"{rate:.1%}" for rate in rates)])
        header = "", "AUC / AP", "mean score", "fraud", "top decile's score", "top decile's fraud"
        print_table("A graph without training nodes, seed 0", header, rows)


def print_loss_comparison(directory: RunDirectory) -> None:
    def iterate_rows() -> Iterator[list[str]]:
        for name, graph in _load_graphs("amazon_upu", "fdcompcn").items():
            for train_ratio in (0.01, 0.1, 0.4):
                options = {"train_ratios": train_ratio, "seeds": 3}
                runs = [
                    _evaluate_method(
                        graph, "cofraud", directory, settings={"loss": loss}, **options
                    )
                    for loss in LOSSES
                ]
                cells = (f"{_format_metrics(r)} / {100 * r['f1_macro'].mean():.1f}" for r in runs)
                yield [name, f"{train_ratio:.0%}", *cells, f"{100 * runs[0]['auc'].std():.1f}"]

    title = "COFRAUD's losses: test AUC / average precision / macro F1, seeds 0–2"
    print_table(title, ["graph", "labels", *LOSSES, "deviation of plain's AUC"], iterate_rows())


def print_command_times(_: RunDirectory) -> None:
    if not (path := find_public_data("yelpchi_structure.mat")):
        return
    with TemporaryDirectory() as directory:
        runs = {
            line: run_camostats(*line.split(), path, cwd=Path(directory))
            for line in (
                "train --method camoboost",
                "predict --model camoboost.pt --top 50",
                "features -o features.parquet",
            )
        }
    rows = (
        [line, format_duration(run.seconds), format_bytes(run.peak_bytes)]
        for line, run in runs.items()
    )
    print_table("Commands on the Yelp graph", ["command", "time", "peak memory"], rows)


TABLE_PRINTERS: dict[str, Callable[[RunDirectory], None]] = {
    "targets": print_target_metrics,
    "commands": print_command_times,
    "harder": print_harder_splits,
    "families": print_family_ablation,
    "strangers": print_inductive_metrics,
    "losses": print_loss_comparison,
}


def main() -> None:
    """Print the tables with timings. The remaining tables take about 15 minutes."""
    print_target_metrics(None)
    print_command_times(None)


@click.command(epilog=f"Tables: {', '.join(TABLE_PRINTERS)}.")
@click.argument("tables", nargs=-1, type=click.Choice(list(TABLE_PRINTERS)), metavar="[TABLE]...")
@click.option("--run-dir", type=Path, help="Directory in which to cache finished runs.")
def print_tables(tables: tuple[str, ...], run_dir: RunDirectory) -> None:
    """Print the named tables (default: all), from the data in $CAMOSTATS_TEST_DATA."""
    for name in tables or TABLE_PRINTERS:
        TABLE_PRINTERS[name](run_dir)


if __name__ == "__main__":
    print_tables()
