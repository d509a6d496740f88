"""`camostats build`."""

from pathlib import Path
from typing import Any

import click

import camostats as cs
from camostats import builder, datasets
from camostats.cli.options import encoding_option, json_option, label_value_options, threads_option
from camostats.cli.output import print_graph_summary, print_written_paths
from camostats.cli.paths import INPUT_PATH, OUTPUT_FILE, register_path


@click.command("build", short_help="Build a graph from a table.")
@click.argument("table", type=INPUT_PATH)
@click.argument("extra_features", nargs=-1, metavar="")
@click.option("-o", "--output", type=OUTPUT_FILE, required=True, help="The graph, as NAME.camo.")
@click.option(
    "--node", metavar="COL[+COL]", help="Node ids, which may repeat.  [default: one per row]"
)
@click.option("--source", metavar="COL[+COL]", help="The paying account of each transfer.")
@click.option("--target", metavar="COL[+COL]", help="The receiving account of each transfer.")
@click.option("--relation", metavar="NAME", help="The name of the transfers.  [default: transfers]")
@click.option("--label", metavar="COL", help="Fraud or normal; an empty cell is unknown.")
@label_value_options
@click.option("--any-fraud", is_flag=True, help="A node is fraud if any of its rows is.")
@click.option(
    "--same", multiple=True, metavar="NAME=COL[+COL]", help="Link nodes with an equal value."
)
@click.option(
    "--near",
    multiple=True,
    metavar="NAME=COL[+COL]@TIME:7d",
    help="Link nodes with an equal value within a window: s, min, h, d, w, or a plain number.",
)
@click.option(
    "--similar",
    multiple=True,
    metavar="NAME=COL:5%",
    help="Link the 5% of pairs with the most similar texts; COL:10 links ten per node.",
)
@click.option(
    "--link", multiple=True, metavar="NAME=COL[+COL]", help="Link to the node with this id."
)
@click.option(
    "--feature",
    "features",
    multiple=True,
    metavar="COL ...",
    help="Features; COL:sum, :min, :max, :std, :distinct or :category sets the aggregation.  "
    "[default: all but labels, ids, dates and free text]",
)
@click.option("--no-features", is_flag=True, help="Include no features.")
@click.option(
    "--nodes",
    type=INPUT_PATH,
    multiple=True,
    help="A table of labels, features and keys. May be repeated.",
)
@click.option("--fraud-list", type=INPUT_PATH, help="A table of the ids that are fraud.")
@click.option(
    "--unlisted",
    type=click.Choice(["normal", "unknown"], case_sensitive=False),
    help="The label of the ids outside --fraud-list.  [default: normal, unless --label is given]",
)
@click.option(
    "--time", metavar="COL[+COL]", help="The time of each row, or its day and its clock time."
)
@click.option("--time-zone", metavar="NAME", help="The zone of dates without one.  [default: UTC]")
@click.option("--amount", metavar="COL", help="The money at risk in each row.")
@click.option("--currency", metavar="COL", help="The currency of each amount.  [default: detected]")
@click.option(
    "--label-delay",
    metavar="30d",
    help="The time from a row until its label is known.  [default: 0]",
)
@click.option("--label-time", metavar="COL", help="The time at which each label became known.")
@click.option(
    "--valid-from", metavar="COL", help="The time from which each row of --nodes applies."
)
@click.option(
    "--max-group",
    type=click.IntRange(min=1),
    metavar="N",
    help="Exclude keys with more than N nodes.",
)
@click.option("--missing", multiple=True, metavar="V", help="A key or time to treat as missing.")
@click.option(
    "--not-missing", multiple=True, metavar="V", help="A key to treat as valid, such as NA or 0."
)
@click.option(
    "--case-sensitive", multiple=True, metavar="COL", help="A column with case-sensitive keys."
)
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, if ambiguous.")
@click.option(
    "--date-order",
    type=click.Choice(["dmy", "mdy", "ymd"]),
    help="The field order of dates, if ambiguous.",
)
@click.option("--sheet", metavar="NAME", help="The workbook's sheet.  [default: the largest]")
@encoding_option
@json_option
@threads_option
def run_build(
    table: Path,
    output: Path,
    features: tuple[str, ...],
    extra_features: tuple[str, ...],
    no_features: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Build a graph from a table: CSV, TSV, JSON Lines (each also gzipped), Parquet or xlsx.

    Repeat --same, --near, --similar and --link, once for each relation. With --source and --target,
    the nodes are accounts, or with --node the transfers. TABLE may be a .toml recipe that joins
    several tables.

    \b
    Example:
      camostats build claims.csv -o claims.camo --node PolicyNumber --label FraudFound_P \\
          --same rep=RepNumber --same car=Make+PolicyType
    """
    if extra_features and not features:
        raise click.UsageError(f"Got unexpected extra argument ({extra_features[0]}).")
    if no_features and features:
        raise click.UsageError("--feature and --no-features are mutually exclusive.")
    paths = [register_path(path, "output") for path in datasets.list_output_paths(output)]
    feature_specs = [*features, *extra_features] if features or no_features else None
    for path in (
        builder.RecipeFile.read(table).list_paths() if builder.is_recipe_file(table) else ()
    ):
        register_path(path, "input")
    graph = cs.build(table, features=feature_specs, **options)
    cs.save(graph, output)
    print_graph_summary(graph, as_json)
    print_written_paths(*paths)
