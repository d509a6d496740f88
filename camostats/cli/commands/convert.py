"""`camostats convert`."""

from pathlib import Path

import click

import camostats as cs
from camostats import datasets, io
from camostats.cli.loading import GraphSource
from camostats.cli.options import add_data_argument, json_option
from camostats.cli.output import add_json, print_written_paths
from camostats.cli.paths import OUTPUT_FILE, register_path


@click.command("convert", short_help="Write a graph in another format.")
@click.option(
    "--memory",
    type=click.FloatRange(min=0, min_open=True),
    metavar="GB",
    help="Memory limit for converting a Parquet edge list to a .camo store.",
)
@json_option
@add_data_argument(required=True)
@click.argument("output", metavar="OUT", type=OUTPUT_FILE)
def run_convert(data: GraphSource, output: Path, memory: float | None, as_json: bool) -> None:
    """Write a graph as a .camo store, a .mat file, or an edge list (.csv, .tsv, .parquet).

    An edge list is written with a node table: edges.nodes.csv for edges.csv.

    \b
    Examples:
      camostats convert amazon.mat amazon.camo
      camostats convert edges/ large.camo --nodes nodes.parquet --memory 2
    """
    assert data.path
    register_path(io.get_nodes_path(data.path.resolve()), "input")
    paths = [register_path(path, "output") for path in datasets.list_output_paths(output)]
    nodes, *other_nodes = data.options.get("nodes", [None])
    is_edge_list = io.is_parquet(data.path) and not other_nodes and "fraud_list" not in data.options
    if is_edge_list and output.suffix.lower() == ".camo":
        options = data.options | {"nodes": nodes}
        datasets.log_cleaning(io.stream_to_store(data.path, output, memory=memory, **options))
    elif memory is not None:
        raise click.UsageError("--memory requires a Parquet edge list as DATA and .camo as OUT.")
    else:
        cs.save(data.load_graph(), output)
    if as_json:
        add_json(graph=data.path.name)
    print_written_paths(*paths)
