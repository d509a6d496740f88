"""`camostats profile`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

import camostats as cs
from camostats import io, plots
from camostats.cli.custom_statistics import match_option, select_columns, statistic_options
from camostats.cli.default_outputs import choose_output_directory
from camostats.cli.loading import GraphSource
from camostats.cli.options import (
    add_data_argument,
    figure_options,
    is_on_command_line,
    json_option,
)
from camostats.cli.output import (
    add_json,
    print_lines,
    print_tables,
    print_wrapped,
    print_written_paths,
    write_output,
)
from camostats.cli.paths import OUTPUT_SUMMARY, OUTPUT_TABLE

if TYPE_CHECKING:
    from camostats.stats import Profile


@click.command("profile", short_help="How do these fraudsters hide, and do they combine means?")
@click.option("--period", metavar="LENGTH", help="Also profile each period, such as 30d or 1mo.")
@statistic_options
@match_option
@click.option(
    "-o",
    "--output",
    type=OUTPUT_SUMMARY,
    help="Write the tables as printed, to .tex or .md; or a row per statistic and period, to .csv, "
    ".tsv, .xlsx or .parquet.",
)
@click.option(
    "--per-node",
    type=OUTPUT_TABLE,
    help="Write each node's statistics, and each fraudster's means.",
)
@json_option
@click.option("--plot", is_flag=True, help="Draw the profile. The next three options imply it.")
@figure_options
@add_data_argument()
def run_profile(
    data: GraphSource,
    period: str | None,
    statistics: tuple[str, ...],
    statistic_file: Path | None,
    match: tuple[str, ...],
    output: Path | None,
    per_node: Path | None,
    as_json: bool,
    plot: bool,
    plot_dir: Path,
    figure_format: str,
    bare: bool,
) -> None:
    """How do these fraudsters hide, and do they combine their means?

    Compares fraud with normal users of the same degree on every family of statistics: activity,
    alienation, marginalization, neighbours' degree, clustering, core number, feature and relation
    camouflage and, where the data has them, timing and flow.

    \b
    Examples:
      camostats profile amazon.mat --plot
      camostats profile payments.camo --period 30d
      camostats profile claims.camo --statistic Deductible --match Age
    """
    graph = data.load_graph()
    columns, covariates = select_columns(graph, statistics, statistic_file, match)
    profile = cs.compute_profile(graph, columns, match=covariates, period=period)
    if as_json:
        _add_json(profile)
    else:
        print_wrapped(" ".join(profile.summary), break_on_hyphens=False)
        print_lines("")
        print_tables(*profile.format_tables())
    if output:
        _write_tables(profile, output)
    if per_node:
        means = profile.means.astype("boolean").add_prefix("uses_")
        write_output(graph.node_table(profile.statistics.join(means)), per_node)
    if plot or is_on_command_line("plot_dir", "figure_format", "bare"):
        figures = {"profile": plots.profile_figure(profile)}
        if profile.drift is not None:
            figures["profile_drift"] = plots.drift_figure(profile)
        directory = choose_output_directory(graph, "plot_dir")
        print_written_paths(*plots.save_figures(figures, directory, figure_format, bare=bare))


def _add_json(profile: "Profile") -> None:
    names = profile.means.columns
    rows = zip(profile.means.index, profile.means.to_numpy(bool), strict=True)
    add_json(
        graph=profile.graph.name,
        summary=profile.summary,
        comparisons=profile.comparisons,
        synergy=profile.synergy,
        relations=profile.relations,
        means=[{"node": node, "means": names[is_used]} for node, is_used in rows],
        drift=profile.drift,
    )


def _write_tables(profile: "Profile", path: Path) -> None:
    import pandas as pd

    if path.suffix.lower() in io.TEXT_SUFFIXES:
        print_written_paths(io.save_tables(profile.format_tables(), path))
    else:
        write_output(pd.concat([profile.comparisons, profile.drift]), path)
