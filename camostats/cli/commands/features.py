"""`camostats features`."""

from itertools import chain
from pathlib import Path

import click

import camostats as cs
from camostats import core, io
from camostats.cli import options
from camostats.cli.default_outputs import reserve_output_file
from camostats.cli.loading import GraphSource
from camostats.cli.output import add_json, print_lines, print_written_paths
from camostats.cli.paths import INPUT_PATH

_GRAPH_FAMILIES = (
    *("degree", "pagerank", "overlap", "neighbour-degree"),
    *("mean", "difference", "spread", "agreement"),
)
_TRANSFER_FAMILIES = (
    *("transfer-count", "partners", "pair-count", "total-amount", "mean-amount", "min-amount"),
    *("max-amount", "amount-variation", "account-age", "idle-time", "active-time", "burst", "fan"),
    *("reciprocity", "triangles", "clustering", "out-fraction", "pass-through", "hold-time"),
    *("cycles", "scatter-gather", "partner-mean"),
)
_TEMPORAL_FAMILIES = (
    *("count", "amount", "amount-ratio", "amount-peak", "amount-score", "gap", "age"),
    *("frauds", "fraud-rate", "since-fraud", "since-normal", "fraud-run", "run-age"),
    *("degree", "distinct", "overlap", "hour", "weekday"),
    *("transfer-count", "total-amount", "fan", "pass-through", "hold-time", "cycles"),
    *("scatter-gather", "fraud-exposure"),
)
_TRAIN_CODE = 0


@click.command("features", short_help="Write the camouflage features, for an external model.")
@options.add_table_output("node", default="features.csv")
@click.option(
    "--family",
    "family_lists",
    type=options.ChoiceList(
        "family",
        lambda: list(dict.fromkeys(_GRAPH_FAMILIES + _TRANSFER_FAMILIES + _TEMPORAL_FAMILIES)),
    ),
    multiple=True,
    help=f"Repeated, or comma-separated: {', '.join(_GRAPH_FAMILIES)}; for transfers: "
    f"{', '.join(_TRANSFER_FAMILIES)}; for timed rows: "
    f"{', '.join(_TEMPORAL_FAMILIES)}.  [default: all]",
)
@click.option(
    "--window",
    "windows",
    multiple=True,
    metavar="7d",
    help="Windows for timed rows or transfers; repeated, or comma-separated.  "
    "[default: from the data]",
)
@click.option(
    "--whole-graph",
    is_flag=True,
    help="Ignore the times of rows, so that features read later rows.",
)
@click.option(
    "--split",
    "split_path",
    type=INPUT_PATH,
    metavar="FILE",
    help="A table with `node` and `split`. Adds evidence from the labels of its training nodes.",
)
@click.option("--stored-split", is_flag=True, help="Like --split, with the split stored in DATA.")
@options.seed_option
@options.json_option
@options.add_data_argument()
def run_features(
    data: GraphSource,
    output: Path,
    family_lists: tuple[list[str], ...],
    windows: tuple[str, ...],
    whole_graph: bool,
    split_path: Path | None,
    stored_split: bool,
    seed: int,
    as_json: bool,
) -> None:
    """Write the camouflage features, a row per node, for an external model.

    If the nodes are rows with times, the features read only earlier rows, and the labels known by
    then. Otherwise no feature uses a label unless a split is given. With a split, only the labels
    of its training nodes are used, and never for the node that has the label.

    \b
    Example:
      camostats features amazon.mat -o features.parquet
    """
    if split_path and stored_split:
        raise click.UsageError("--split and --stored-split are mutually exclusive.")
    graph = data.load_graph()
    train_mask = None
    if split_path:
        train_mask = io.read_split_codes(graph, split_path) == _TRAIN_CODE
    elif stored_split:
        train_mask = io.get_stored_split_codes(graph) == _TRAIN_CODE
    is_temporal = core.has_timed_rows(graph) and not whole_graph
    families = list(chain(*family_lists))
    if is_temporal and (names := [name for name in families if name not in _TEMPORAL_FAMILIES]):
        raise click.UsageError(f"--family {names[0]} reads later rows, so it needs --whole-graph.")
    transfers = [r.transfers for r in graph.relations.values() if r.transfers is not None]
    if not transfers and (names := [name for name in families if name in _TRANSFER_FAMILIES]):
        raise click.UsageError(
            f"--family {names[0]} needs a graph built with --source and --target."
        )
    has_windows = any(entry.times is not None for entry in transfers)
    if not is_temporal and (
        (windows and not has_windows)
        or not set(families) <= {*_GRAPH_FAMILIES, *_TRANSFER_FAMILIES}
    ):
        raise click.UsageError(
            "--window and the temporal families need rows with times, and exclude --whole-graph."
        )
    lengths = core.split_names(windows) or None
    with reserve_output_file(graph):
        if is_temporal:
            labels = (
                graph.labels if train_mask is None else core.mask_labels(graph.labels, train_mask)
            )
            table = cs.compute_temporal_features(
                graph.replace(labels=labels), families, windows=lengths
            )
            if table.columns.empty:
                raise click.UsageError(
                    f"--family {families[0]} has no temporal column in {graph.name}; choose "
                    "another, or use --whole-graph."
                )
        else:
            table = cs.camouflage_features(
                graph, families, known=train_mask, seed=seed, windows=lengths
            )
        io.write_table(graph.node_table(table), output)
    has_evidence = train_mask is not None or is_temporal
    if as_json:
        add_json(
            graph=graph.name, nodes=len(table), columns=list(table), label_evidence=has_evidence
        )
    else:
        source = "with evidence from the training labels" if has_evidence else "from no labels"
        source = "from earlier rows and labels" if is_temporal else source
        print_lines(f"{table.shape[1]:,} features for {len(table):,} nodes, {source}.")
    print_written_paths(output)
