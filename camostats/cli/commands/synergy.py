"""`camostats synergy`."""

from pathlib import Path

import click

import camostats as cs
from camostats import stats
from camostats.cli.custom_statistics import match_option, select_columns, statistic_options
from camostats.cli.loading import GraphSource
from camostats.cli.options import add_data_argument, json_option, seed_option
from camostats.cli.output import add_json, print_sentences, print_table, write_output
from camostats.cli.paths import OUTPUT_SUMMARY


@click.command("synergy", short_help="Do the statistics separate fraud better than degrees?")
@click.option(
    "--folds", type=click.IntRange(min=2), default=5, metavar="K", help="Cross-validation folds."
)
@statistic_options
@match_option
@seed_option
@click.option(
    "-o",
    "--output",
    type=OUTPUT_SUMMARY,
    help="Write the table: as printed, to .tex or .md; or with all columns, to .csv, .tsv, .xlsx "
    "or .parquet.",
)
@json_option
@add_data_argument()
def run_synergy(
    data: GraphSource,
    folds: int,
    statistics: tuple[str, ...],
    statistic_file: Path | None,
    match: tuple[str, ...],
    seed: int,
    output: Path | None,
    as_json: bool,
) -> None:
    """Do the statistics of the profile separate fraud better than degrees alone?

    Cross-validates one classifier on the degrees, and adds PageRank, overlap, each other family
    and your own statistics in turn. The gain is in AUC, over the previous row, with its 95%
    interval. To test whether the same fraudsters combine several means, use `profile`.

    \b
    Example:
      camostats synergy amazon.mat
    """
    graph = data.load_graph()
    columns, covariates = select_columns(graph, statistics, statistic_file, match)
    table = cs.synergy(graph, columns, match=covariates, folds=folds, seed=seed)
    text_table = stats.synergy_table(graph, table)
    if as_json:
        add_json(graph=graph.name, folds=folds, seed=seed, synergy=table)
    else:
        print_table(text_table.header, text_table.rows)
        print_sentences(table["sentence"])
    write_output(table, output, text_table)
