"""`camostats train`."""

import logging
from pathlib import Path
from typing import Any

import click

import cofraud
from camostats import datasets
from camostats.cli import model_options
from camostats.cli.default_outputs import (
    describe_checkpoint_conflict,
    find_unused_path,
    reserve_default_checkpoint,
)
from camostats.cli.loading import GraphSource
from camostats.cli.options import ChoiceList, add_data_argument, json_option, seed_option
from camostats.cli.output import add_json, print_lines, print_table, print_written_paths
from camostats.cli.paths import OUTPUT_FILE
from camostats.cli.process import INTERRUPTED_EXIT_CODE
from cofraud import base
from cofraud.methods import list_methods

log = logging.getLogger("camostats")


@click.command("train", short_help="Train a detector.")
@click.option("-o", "--output", type=OUTPUT_FILE, help="The checkpoint.  [default: METHOD.pt]")
@click.option(
    "--method",
    "methods",
    type=ChoiceList("method", list_methods),
    default="cofraud",
    metavar="NAME",
    help=f"One of: {', '.join(cofraud.METHODS)}.",
)
@model_options.plugin_option
@click.option(
    "--train-ratio",
    type=model_options.TRAIN_RATIO,
    default=0.4,
    metavar="FRACTION",
    help="Fraction of the labelled nodes used for training.",
)
@seed_option
@model_options.add_split_options
@click.option(
    "--refit", is_flag=True, help="After testing, train the saved model on all labelled nodes."
)
@model_options.add_threshold_option("f1")
@model_options.add_settings_options
@json_option
@add_data_argument()
def run_train(
    data: GraphSource,
    output: Path | None,
    methods: list[str],
    train_ratio: float,
    seed: int,
    split_options: model_options.SplitOptions,
    refit: bool,
    threshold: str | None,
    settings: dict[str, Any],
    as_json: bool,
) -> None:
    """Train a detector, and save it with its split and threshold.

    A graph with times is split by time. If only frauds are labelled, unlabelled nodes count as
    normal. Without -o, it overwrites only a model of the same method and graph.
    Ctrl-C stops training and saves the best model so far as NAME.interrupted.pt.

    \b
    Example:
      camostats train amazon.mat --method cofraud -o cofraud.pt
    """
    if output and datasets.has_data_suffix(output):
        raise click.UsageError(f"-o {output} has the suffix of a data file; use .pt.")
    if len(methods) > 1:
        raise click.UsageError(
            f"--method takes one name, got {len(methods)}; `camostats evaluate` compares several."
        )
    import torch  # noqa: F401  # saving requires it for every method, so fail before training

    [method] = methods
    detector = cofraud.create(method, **{"seed": seed, "threshold": threshold or "f1"} | settings)
    graph = data.load_graph()
    checkpoint = output or reserve_default_checkpoint(method, graph)
    labelled_graph = base.assume_normal_labels(graph, detector.settings.seed)
    split = split_options.load_split(labelled_graph) or cofraud.split(
        labelled_graph,
        train_ratio,
        detector.settings.seed,  # `--set seed=N` overrides `seed`
        group_by=split_options.group_by,
        by_time=split_options.by_time,
    )
    print_lines(f"Training {method}; Ctrl-C stops and keeps the best model so far", err=True)
    detector.fit(graph, split)
    time_ranges = base.describe_time_ranges(graph, detector.split)
    if refit and not detector.training["interrupted"]:
        print_lines("Training again on all labelled nodes", err=True)
        detector.refit(graph)
    if is_interrupted := detector.training["interrupted"]:
        checkpoint = find_unused_path(checkpoint.with_stem(f"{checkpoint.stem}.interrupted"))
    elif not output and (conflict := describe_checkpoint_conflict(checkpoint, method, graph)):
        checkpoint = find_unused_path(checkpoint)  # another process wrote it during training
        log.warning(f"{conflict}, so this model is saved as {checkpoint}")
    detector.save(checkpoint)
    if as_json:
        add_json(graph=graph.name, method=method, **detector.metrics)
        add_json(threshold=detector.threshold, decision=detector.decision)
        add_json(settings=detector.get_params(), training=detector.training)
        add_json(times=time_ranges or None)
    else:
        _print_metrics(detector, time_ranges)
    print_written_paths(checkpoint)
    if is_interrupted:
        raise click.exceptions.Exit(INTERRUPTED_EXIT_CODE)


def _print_metrics(detector: "cofraud.Detector", time_ranges: dict[str, dict[str, Any]]) -> None:
    node_count, seconds = len(detector.split.train), detector.training["seconds"]
    print_lines(f"{detector.method}, trained on {node_count:,} nodes in {seconds:.1f} s", "")
    if time_ranges:
        rows = [[subset, *cells.values()] for subset, cells in time_ranges.items()]
        print_table(["", "nodes", "fraud", "from", "to"], rows, left_aligned=(0, 3, 4))
        print_lines("")
    rows = [
        [subset, *(metrics[key] for key in base.COLUMN_TITLES)]
        for subset, metrics in detector.metrics.items()
    ]
    print_table(["", *base.COLUMN_TITLES.values()], rows)
    if detector.training.get("refit"):
        print_lines("", "These figures are from before the refit, which left no nodes for testing.")
    print_lines("", f"Flags {detector.describe_threshold()}.")
