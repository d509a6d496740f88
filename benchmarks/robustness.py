"""Accuracy when the frauds of public graphs are disguised, and two controls."""

import logging
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
import pandas as pd

import camostats as cs
import cofraud
from benchmarks.harness import find_public_data, print_table
from camostats.datasets import PERTURBATIONS
from cofraud.evaluation.results import format_difference

_SEED_COUNT = 3
_BUDGETS = (0.5, 1.0)
_SPARSE_GRAPH_KINDS = ("features", "combined")  # most frauds of fdcompcn have no edge to change
_BASELINES = ("care-gnn", "gcn", "xgb", "camoboost")
_CONTROL_METHODS = ("cofraud", "camoboost")
_FIGURE_GRAPH = "amazon_upu"
_GENERATOR_LEVELS = (0.0, 0.5, 1.0)


def _load_graphs() -> Iterator[tuple[str, cs.Graph]]:
    for name in ("amazon_sample", "amazon_upu", "fdcompcn"):
        if path := find_public_data(f"{name}.mat"):
            yield name, cs.load(path, unlabelled_prefix=2295 if name == "amazon_upu" else 0)


def _format_means(rows: pd.DataFrame) -> list[str]:
    return [f"{100 * auc:.1f} / {100 * ap:.1f}" for auc, ap in rows[["auc", "ap"]].to_numpy()]


def print_disguised_accuracy(run_directory: Path | None, figure_path: Path | None) -> None:
    """Print AUC / AP per graph, and each method's AUC minus COFRAUD's under combined means."""
    for name, graph in _load_graphs():
        # With one relation, COFRAUD has no inter-relation step to remove.
        rival = "cofraud-no-inter" if len(graph.relations) > 1 else "fraudre"
        methods = ["cofraud", rival, *_BASELINES]
        study = cofraud.evaluate_robustness(
            graph,
            methods,
            perturbations=_SPARSE_GRAPH_KINDS if name == "fdcompcn" else PERTURBATIONS,
            budgets=_BUDGETS,
            seeds=_SEED_COUNT,
            run_directory=run_directory,
        )
        keys, summary = ["retrained", "perturbation", "budget"], study.summary
        rows = [["", "none", 0, *_format_means(summary.drop_duplicates("method"))]]
        disguised = summary[summary["budget"] > 0].sort_values("retrained", kind="stable")
        for (retrained, kind, budget), group in disguised.groupby(keys, sort=False):
            model = "retrained" if retrained else "original"
            rows.append([model, kind, f"{budget:g}", *_format_means(group)])
        print_table(f"{name}: AUC / AP", ["model", "disguise", "budget", *methods], rows)
        differences = study.differences().query(
            "perturbation == 'combined' and budget > 0 and metric == 'auc'"
        )
        rows = [
            [
                "retrained" if retrained else "original",
                f"{budget:g}",
                *map(format_difference, group["difference"], group["low"], group["high"]),
            ]
            for (retrained, budget), group in differences.groupby(["retrained", "budget"])
        ]
        print_table(f"{name}: AUC above COFRAUD, combined", ["model", "budget", *methods[1:]], rows)
        if figure_path and name == _FIGURE_GRAPH:
            figure_path.write_bytes(cs.plots.encode_png(study.draw_figure(), dpi=160))


def print_shuffled_control(run_directory: Path | None) -> None:
    """Print the retrained AUC with shuffled labels, where only the disguise marks the "frauds"."""
    rows = []
    for name, graph in _load_graphs():
        labels = graph.labels.copy()
        labels[labels >= 0] = np.random.default_rng(0).permutation(labels[labels >= 0])
        summary = cofraud.evaluate_robustness(
            graph.replace(labels=labels),
            _CONTROL_METHODS,
            budgets=1,
            seeds=_SEED_COUNT,
            run_directory=run_directory,
        ).summary
        aucs = summary[summary["retrained"]].groupby("method", sort=False)["auc"]
        rows.append([name, *(" → ".join(f"{100 * auc:.1f}" for auc in pair) for _, pair in aucs)])
    title = "Shuffled labels: retrained AUC, from budget 0 to combined budget 1"
    print_table(title, ["graph", *_CONTROL_METHODS], rows)


def print_generator_controls(run_directory: Path | None) -> None:
    """Print AUC / AP on synthetic graphs as one of the generator's camouflage controls rises."""
    rows = []
    for control in ("alienation", "marginalization"):
        for level in _GENERATOR_LEVELS[bool(rows) :]:  # level 0 is the same graph for both
            options = {"alienation": 0.0, "marginalization": 0.0, control: level}
            runs = pd.concat(
                cofraud.evaluate(
                    cs.synthetic(seed=seed, **options),
                    _CONTROL_METHODS,
                    seeds=[seed],
                    folder=run_directory,
                ).runs
                for seed in range(_SEED_COUNT)
            )
            means = runs.groupby("method", sort=False)[["auc", "ap"]].mean()
            rows.append([*(f"{value:g}" for value in options.values()), *_format_means(means)])
    header = ["alienation", "marginalization", *_CONTROL_METHODS]
    print_table("The generator's controls: AUC / AP", header, rows)


@click.command()
@click.option("--run-dir", type=Path, help="Directory in which to cache finished runs.")
@click.option("--figure", type=Path, help=f"Write the figure for {_FIGURE_GRAPH} to this PNG file.")
def print_tables(run_dir: Path | None, figure: Path | None) -> None:
    """Print all tables, from the data in $CAMOSTATS_TEST_DATA. This takes about 30 minutes."""
    logging.getLogger("camostats").setLevel(logging.ERROR)
    print_disguised_accuracy(run_dir, figure)
    print_shuffled_control(run_dir)
    print_generator_controls(run_dir)


if __name__ == "__main__":
    print_tables()
