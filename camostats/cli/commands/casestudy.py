"""`camostats casestudy`."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import camostats as cs
import cofraud
from camostats.cli import options
from camostats.cli.custom_statistics import select_columns, statistic_options
from camostats.cli.default_outputs import choose_output_directory
from camostats.cli.loading import GraphSource, load_graph_and_detectors
from camostats.cli.model_options import add_model_options
from camostats.cli.output import add_json, print_tables, print_written_paths, write_output
from camostats.cli.paths import OUTPUT_TABLE
from camostats.core import split_names
from cofraud import evaluation

log = logging.getLogger("camostats")

_DEFAULT_CHECKPOINT = Path("cofraud.pt")


@click.command("casestudy", short_help="Draw predictions over the camouflage statistics.")
@add_model_options(multiple=True)
@statistic_options
@options.pair_option
@options.relation_option
@options.measure_option
@click.option(
    "--quantiles", type=click.IntRange(2, 10), default=4, metavar="K", help="Groups for the rates."
)
@options.add_table_output("test node")
@click.option("--rates", "rates_path", type=OUTPUT_TABLE, help="Write the rates by quantile.")
@options.figure_options
@options.json_option
@options.add_data_argument()
def run_casestudy(
    data: GraphSource,
    checkpoints: tuple[Path, ...],
    threshold: str | None,
    statistics: tuple[str, ...],
    statistic_file: Path | None,
    relations: tuple[str, ...],
    output: Path | None,
    rates_path: Path | None,
    plot_dir: Path,
    figure_format: str,
    bare: bool,
    as_json: bool,
    **study_options: Any,
) -> None:
    """Draw a detector's test nodes over their overlaps and PageRanks, marked by outcome.

    --statistic chooses other axes. It also tests whether recall is lower where a statistic is low.
    Several models are compared on the test nodes that none of them trained or validated on.

    \b
    Examples:
      camostats casestudy --model cofraud.pt
      camostats casestudy --model cofraud.pt --model fraudre.pt --format pdf
      camostats casestudy --model cofraud.pt --statistic clustering_UPU,degree_USU
    """
    has_statistics = bool(statistics or statistic_file)
    if has_statistics and options.is_on_command_line("pairs", "relations", "measure"):
        raise click.UsageError(
            "--statistic and --statistic-file cannot be combined with --pair, --relation or "
            "--measure; name each column, such as --statistic overlap_R_S,pagerank_R."
        )
    is_default_missing = checkpoints == (_DEFAULT_CHECKPOINT,) and not checkpoints[0].exists()
    if is_default_missing and data.find_path() is None:
        graph = data.load_graph()
        detectors = [_train_demo_detector(graph, threshold)]
    else:
        graph, detectors = load_graph_and_detectors(data, checkpoints, threshold)
    detectors_by_label = _label_detectors(detectors, checkpoints)
    names = split_names(relations, graph.relations)
    if has_statistics:
        study_options["statistics"], _ = select_columns(graph, statistics, statistic_file)
    study = cofraud.case_study(graph, detectors_by_label, relations=names, **study_options)
    if as_json:
        add_json(graph=graph.name, nodes=len(study.rows))
        add_json(models=study.summary, claims=study.claims, rates=study.rates)
    else:
        print_tables(*study.tables())
    if output:
        write_output(graph.node_table(study.nodes), output)
    write_output(study.rates, rates_path)
    plot_dir = choose_output_directory(graph, "plot_dir")
    print_written_paths(*study.save_figures(plot_dir, figure_format, bare=bare))


def _train_demo_detector(graph: "cs.Graph", threshold: str | None) -> "cofraud.Detector":
    detector = cofraud.create("cofraud", threshold=threshold or "f1")
    log.warning(
        f"There is no {_DEFAULT_CHECKPOINT} here, so this is a demonstration: COFRAUD is trained "
        "on the synthetic graph, in memory. For another graph, run `camostats train DATA` first."
    )
    return evaluation.fit_detector(detector, graph)


def _label_detectors(
    detectors: "Sequence[cofraud.Detector]", paths: Sequence[Path]
) -> "dict[str, cofraud.Detector]":
    """Key `detectors` by the first of these that is unique: method, file name or path."""
    methods = [detector.method for detector in detectors]
    candidates = methods, [path.name for path in paths], list(map(str, paths))
    labels = next(labels for labels in candidates if len(set(labels)) == len(labels))
    return dict(zip(labels, detectors, strict=True))
