"""`camostats evaluate`."""

from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import cofraud
from camostats import datasets, plots
from camostats.cli import model_options, options
from camostats.cli.default_outputs import choose_output_directory
from camostats.cli.loading import GraphSource
from camostats.cli.output import add_json, format_resume_hint, print_tables, print_written_paths
from camostats.cli.paths import OUTPUT_DIRECTORY, OUTPUT_SUMMARY
from camostats.cli.process import exit_on_interrupt
from camostats.core import split_names

if TYPE_CHECKING:
    from cofraud.evaluation.results import Evaluation


def _check_outputs(ctx: click.Context, param: click.Parameter, paths: tuple[Path, ...]) -> Any:
    """Validate each path as the directory or file that `Evaluation.save` will write."""
    for path in paths:
        path_type = OUTPUT_DIRECTORY if path.is_dir() or not path.suffix else OUTPUT_SUMMARY
        path_type.convert(path, param, ctx)
    return paths


def _make_list_parser(item_type: click.ParamType) -> Callable[..., list[Any]]:
    """Return the callback of an option whose values are repeated or comma-separated."""
    return lambda ctx, param, values: [item_type(text, param, ctx) for text in split_names(values)]


def _expand_perturbations(ctx: click.Context, param: click.Parameter, name_lists: Any) -> list[str]:
    names = list(chain(*name_lists))
    return list(datasets.PERTURBATIONS) if "all" in names else names


@click.command("evaluate", short_help="Compare methods on identical splits.")
@model_options.add_methods_option(
    "cofraud,camoboost,xgb", "; the first is the reference for the differences"
)
@click.option(
    "--train-ratio",
    multiple=True,
    default=["0.4"],
    callback=_make_list_parser(model_options.TRAIN_RATIO),
    metavar="FRACTIONS",
    help="Fraction of the labelled nodes used for training. Repeated, or comma-separated.",
)
@click.option(
    "--label-count",
    multiple=True,
    callback=_make_list_parser(click.INT),
    metavar="COUNTS",
    help="Train on this many nodes and validate on as many, a fifth of them fraud; the rest test. "
    "Repeated, or comma-separated.",
)
@click.option(
    "--seeds",
    type=model_options.SEED_COUNT,
    metavar="N",
    help="Splits per ratio, or runs per given split.  [default: 5; 1 with several given splits]",
)
@click.option(
    "--perturbation",
    "perturbations",
    multiple=True,
    type=options.ChoiceList("perturbation", lambda: [*datasets.PERTURBATIONS, "all"]),
    callback=_expand_perturbations,
    metavar="KINDS",
    help="Disguise the frauds, and draw accuracy against the budget, with and without training "
    "again. Repeated, or comma-separated: rewire-edges, drop-edges, features, combined, or `all`.",
)
@click.option(
    "--perturbation-budget",
    "budgets",
    multiple=True,
    default=["0.25,0.5,1"],
    callback=_make_list_parser(click.FloatRange(0, 1)),
    metavar="FRACTIONS",
    help="Fraction of the possible changes that a disguise makes. Repeated, or comma-separated.",
)
@click.option(
    "-o",
    "--output",
    "outputs",
    type=click.Path(path_type=Path),
    multiple=True,
    callback=_check_outputs,
    help="Write .tex, .md, .csv, .xlsx or .parquet, or a directory of all tables. May be repeated.",
)
@model_options.run_directory_option
@model_options.plugin_option
@model_options.add_split_options
@model_options.add_threshold_option("f1")
@model_options.add_settings_options
@options.json_option
@options.figure_options
@options.add_data_argument()
def run_evaluate(
    data: GraphSource,
    methods: list[str],
    train_ratio: list[float],
    label_count: list[int],
    seeds: int | None,
    perturbations: list[str],
    budgets: list[float],
    outputs: tuple[Path, ...],
    run_dir: Path,
    split_options: model_options.SplitOptions,
    threshold: str | None,
    settings: dict[str, Any],
    as_json: bool,
    plot_dir: Path,
    figure_format: str,
    bare: bool,
) -> None:
    """Compare methods on identical splits: test metrics, paired differences, time and memory.

    A setting applies to each method that has it. After Ctrl-C, the same command resumes.

    \b
    Example:
      camostats evaluate amazon.mat --method cofraud,bwgnn,xgb --seeds 5 -o results.md
      camostats evaluate amazon.mat --perturbation combined --seeds 3
    """
    if label_count and options.is_on_command_line("train_ratio", "split", "stored_split"):
        raise click.UsageError("--label-count excludes --train-ratio, --split and --stored-split.")
    has_study_option = options.is_on_command_line("budgets", "plot_dir", "figure_format", "bare")
    if has_study_option and not perturbations:
        raise click.UsageError(
            "--perturbation-budget, --plot-dir, --format and --bare require --perturbation."
        )
    graph = data.load_graph()
    arguments: dict[str, Any] = {
        "train_ratios": train_ratio,
        "label_count": label_count or None,
        "seeds": seeds,
        "settings": settings | ({"threshold": threshold} if threshold else {}),
        "split_by": split_options.group_by,
        "split_by_time": split_options.by_time,
        "split": split_options.load_splits(graph),
    }
    with exit_on_interrupt(format_resume_hint(run_dir)):
        if perturbations:
            arguments |= {"perturbations": perturbations, "budgets": budgets}
            study = cofraud.evaluate_robustness(graph, methods, run_directory=run_dir, **arguments)
            _report_evaluation(study, outputs, as_json)
            path = choose_output_directory(graph, "plot_dir") / f"robustness.{figure_format}"
            print_written_paths(plots.save_figure(study.draw_figure(), path, bare=bare))
        else:
            evaluation = cofraud.evaluate(graph, methods, folder=run_dir, **arguments)
            _report_evaluation(evaluation, outputs, as_json)


def _report_evaluation(evaluation: "Evaluation", outputs: tuple[Path, ...], as_json: bool) -> None:
    if as_json:
        add_json(graph=evaluation.graph, summary=evaluation.summary)
        add_json(differences=evaluation.differences(), runs=evaluation.runs)
    else:
        print_tables(*evaluation.tables())
    for output in outputs:
        print_written_paths(*evaluation.save(output))
