"""`camostats pagerank`."""

from typing import Any

import click

import camostats as cs
from camostats import features
from camostats.cli.comparison_output import report_comparison
from camostats.cli.loading import GraphSource
from camostats.cli.options import add_data_argument, comparison_options, relation_option
from camostats.cli.output import print_lines
from camostats.core import split_names


@click.command("pagerank", short_help="Marginalization: PageRank in each relation.")
@relation_option
@click.option(
    "--damping",
    type=click.FloatRange(0, 1, max_open=True),
    default=0.85,
    metavar="D",
    help="Damping factor: the probability that the random walk follows an edge.",
)
@click.option("--directed", is_flag=True, help="Follow each edge only from source to target.")
@click.option(
    "--weighted",
    is_flag=True,
    help="Follow edges in proportion to their weights or amounts; without --directed, summed "
    "over both directions.",
)
@comparison_options
@add_data_argument()
def run_pagerank(
    data: GraphSource,
    relations: tuple[str, ...],
    damping: float,
    directed: bool,
    weighted: bool,
    paper_filter: bool,
    scheduler: str | None,
    **output_options: Any,
) -> None:
    """Marginalization: do fraudsters have a lower PageRank within each relation?

    Compares fraud with normal users, overall and among users of the same degree.

    \b
    Examples:
      camostats pagerank amazon.mat --plot
      camostats pagerank payments.camo --directed --weighted
    """
    graph = data.load_graph()
    names = split_names(relations, graph.relations)
    table = cs.pagerank(
        graph,
        names,
        damping=damping,
        directed=directed,
        weighted=weighted,
        paper_filter=paper_filter,
        scheduler=scheduler,
    )
    if (variant := features.describe_pagerank_variant(table)) and not output_options["as_json"]:
        print_lines(variant, "")
    report_comparison(graph, table, **output_options)
