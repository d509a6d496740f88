"""`camostats backtest`."""

from pathlib import Path
from typing import Any

import click

import cofraud
from camostats import plots
from camostats.cli import model_options, options
from camostats.cli.default_outputs import choose_output_directory
from camostats.cli.loading import GraphSource
from camostats.cli.output import (
    add_json,
    format_resume_hint,
    print_tables,
    print_written_paths,
    write_output,
)
from camostats.cli.process import exit_on_interrupt


@click.command("backtest", short_help="Train and score period by period, without the future.")
@model_options.add_methods_option("camoboost")
@click.option(
    "--start-time",
    metavar="TIME",
    help="The start of the first period.  [default: where the test set of `train` starts]",
)
@click.option(
    "--end-time", metavar="TIME", help="The exclusive end.  [default: after the last row]"
)
@click.option(
    "--period",
    metavar="7d",
    help="The time between trainings, such as 7d or 1mo.  [default: one period]",
)
@click.option(
    "--budget",
    type=click.IntRange(min=1),
    default=100,
    metavar="K",
    help="Reviews per day, or per period if the times are numbers.",
)
@options.add_table_output("scored node and method")
@model_options.run_directory_option
@options.seed_option
@model_options.plugin_option
@model_options.add_threshold_option("f1")
@model_options.add_settings_options
@options.json_option
@click.option("--plot", is_flag=True, help="Draw a figure. The next three options imply it.")
@options.figure_options
@options.add_data_argument()
def run_backtest(
    data: GraphSource,
    methods: list[str],
    output: Path | None,
    run_dir: Path,
    threshold: str | None,
    settings: dict[str, Any],
    as_json: bool,
    plot: bool,
    plot_dir: Path,
    figure_format: str,
    bare: bool,
    **arguments: Any,
) -> None:
    """Train at the start of each period on what was known, and score the rows of that period.

    Two rules are the baselines: the amount alone, and a key's recent fraud rate. After Ctrl-C, the
    same command resumes.

    \b
    Example:
      camostats backtest cards.camo --start-time 2018-08-01 --period 7d --plot
    """
    graph = data.load_graph()
    settings |= {"threshold": threshold} if threshold else {}
    with exit_on_interrupt(format_resume_hint(run_dir)):
        backtest = cofraud.run_backtest(
            graph, methods, settings=settings, run_directory=run_dir, **arguments
        )
    if as_json:
        add_json(graph=graph.name, budget=backtest.budget)
        add_json(periods=backtest.periods, overall=backtest.overall)
    else:
        print_tables(*backtest.tables())
    write_output(backtest.scores, output)
    if plot or options.is_on_command_line("plot_dir", "figure_format", "bare"):
        path = choose_output_directory(graph, "plot_dir") / f"backtest.{figure_format}"
        print_written_paths(plots.save_figure(backtest.draw_figure(), path, bare=bare))
