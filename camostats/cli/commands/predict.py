"""`camostats predict`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

import click

import camostats as cs
import cofraud
from camostats import core, io, rings
from camostats.cli.loading import GraphSource, adjust_threshold, load_unadjusted_detectors
from camostats.cli.model_options import add_model_options, among_option
from camostats.cli.options import add_data_argument, add_table_output, json_option
from camostats.cli.output import add_json, print_lines, print_table, write_output
from camostats.errors import CamostatsError
from cofraud import base

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger("camostats")

_DEFAULT_PRINTED_ROWS = 10
_DRIFT_EXIT_CODE = 3
_METRICS_TEMPLATE = (
    "On the {nodes:,} labelled nodes {scope} ({frauds:,} fraud): AUC {auc:.3f}, "
    "average precision {ap:.3f}, precision {precision:.3f}, recall {recall:.3f}."
)


@click.command("predict", short_help="Score every node with a trained detector.")
@add_model_options()
@add_table_output("node")
@click.option(
    "--top",
    type=click.IntRange(1, 100_000),
    metavar="K",
    help="Only the K top suspects, with reasons and rings.",
)
@among_option
@click.option(
    "--as-of",
    metavar="TIME",
    help="Score as of a past time: use only the rows before it, and the labels known by then.",
)
@click.option(
    "--fail-on-drift",
    is_flag=True,
    help=f"Exit with status {_DRIFT_EXIT_CODE} if the nodes differ from the training nodes. "
    "The outputs are still written.",
)
@json_option
@add_data_argument()
def run_predict(
    data: GraphSource,
    checkpoints: tuple[Path, ...],
    output: Path | None,
    top: int | None,
    among: str | None,
    as_of: str | None,
    threshold: str | None,
    fail_on_drift: bool,
    as_json: bool,
) -> None:
    """Score every node with a trained detector.

    DATA is the graph that the model was trained on, or a later one with the same relations and
    features. If `build` made that graph, DATA may be a table of new rows. After a split by time,
    a row's score uses only earlier rows, and the labels known before it.

    With --top, `ring` is the rank of the suspect's significant ring, as in `camostats rings`.

    \b
    Examples:
      camostats predict --model cofraud.pt -o scores.csv
      camostats predict --model cofraud.pt --top 50 -o suspects.xlsx
    """
    graph, [detector] = load_unadjusted_detectors(data, checkpoints)
    final_labels = graph.labels
    if as_of is not None:
        time = _parse_as_of(as_of, graph, detector)
        graph, final_labels = graph.get_snapshot(time), final_labels[graph.find_past_nodes(time)]
    detector = adjust_threshold(detector, graph, threshold, among)
    predictions = detector.predictions(graph)
    metrics = detector.measure_predictions(graph, final_labels)
    is_flagged = predictions["prediction"].to_numpy()
    rows, among = detector.provenance.select_candidates(graph, among)
    suspect_count = top or (0 if output else _DEFAULT_PRINTED_ROWS)
    suspects = None
    if suspect_count:
        suspects = graph.node_table(detector.top(graph, suspect_count, among=among))
        if top:
            suspects["ring"] = _find_ring_ranks(graph, suspects["node"])
    if as_json:
        if among == "all":  # `unreviewed` excludes the training and validation nodes
            rows, _ = detector.provenance.select_candidates(graph, "unseen")
        add_json(graph=graph.name, method=detector.method)
        add_json(threshold=detector.threshold, decision=detector.decision)
        add_json(nodes=graph.n_nodes, flagged=is_flagged.sum())
        add_json(unreviewed=len(rows), flagged_unreviewed=is_flagged[rows].sum())
        add_json(among=among, top=suspects, metrics=metrics)
    else:
        candidates = base.CANDIDATE_DESCRIPTIONS[among]
        counts = f"{is_flagged.sum():,} of {graph.n_nodes:,} nodes"
        if 0 < len(rows) < graph.n_nodes:
            counts += f", and {is_flagged[rows].sum():,} of the {len(rows):,} {candidates}"
        print_lines(
            f"{detector.method} flags {counts}.",
            f"It flags {detector.describe_threshold()}.",
        )
        if metrics:
            has_rows = detector.provenance.timing == "rows" and graph.times is not None
            scope = "after its training period" if has_rows else "that it was not given"
            print_lines(_METRICS_TEMPLATE.format(**metrics, scope=scope))
        if suspects is not None and suspects.empty:
            print_lines("", f"There are no {candidates}; pass later rows, or use --among all.")
        elif suspects is not None:
            print_lines("", f"The highest scores among the {candidates}:", "")
            has_rings = top and suspects["ring"].notna().any()
            cells = suspects[["node", "score", *["ring"] * bool(has_rings), "reasons"]]
            cells = cells.astype(object).where(cells.notna(), None).astype({"node": str})
            cells = cells.head(_DEFAULT_PRINTED_ROWS if output else suspect_count)
            print_table(
                list(cells), cells.to_numpy().tolist(), left_aligned=(0, cells.shape[1] - 1)
            )
    table = graph.node_table(predictions) if suspects is None else suspects
    write_output(table, output)
    if fail_on_drift and cofraud.detect_drift(detector, graph):
        print_lines("Error: drift was detected, and --fail-on-drift is set", err=True)
        raise click.exceptions.Exit(_DRIFT_EXIT_CODE)


def _find_ring_ranks(graph: "cs.Graph", nodes: "pd.Series") -> "pd.arrays.IntegerArray | None":
    """Return the column `ring`. If the search lacks memory, warn and leave it empty."""
    import pandas as pd

    try:
        indices = rings.search_graph(graph).assign_nodes()[graph.require_rows(nodes)]
    except CamostatsError as error:
        log.warning(f"Rings are not named: {error}")
        return None
    return pd.arrays.IntegerArray(indices + 1, indices < 0)


def _parse_as_of(text: str, graph: "cs.Graph", detector: "cofraud.Detector") -> float:
    """Return the time of `--as-of`, and warn if the model has learnt from later data."""
    time = io.parse_time_option(text, graph, "--as-of")
    if not graph.find_past_nodes(time).any():
        raise CamostatsError(f"{graph.name} has no row before --as-of {text}")
    if detector.split.until is None:
        log.warning(
            "The model was not split by time, so it may have learnt from rows after --as-of"
        )
    elif time < detector.split.start:
        until = core.format_time(detector.split.start, graph.time_zone)
        log.warning(f"The model has learnt from data until {until}, which is after --as-of")
    return time
