"""`camostats explain`."""

import math
import re
from pathlib import Path
from typing import Any

import click

import camostats as cs
import cofraud
from camostats import explanations, plots
from camostats.cli.default_outputs import choose_output_directory
from camostats.cli.loading import GraphSource, load_graph_and_detectors
from camostats.cli.model_options import add_model_options
from camostats.cli.options import add_data_argument, figure_options, json_option, measure_option
from camostats.cli.output import add_json, print_lines, print_tables, print_written_paths
from camostats.errors import format_list

_MAX_PRINTED_NEIGHBOURS = 10


@click.command("explain", short_help="Show how one node differs from comparable nodes.")
@add_model_options(required=False)
@measure_option
@click.option("--plot/--no-plot", default=True, help="Draw the neighbourhood.")
@figure_options
@json_option
@add_data_argument()
@click.argument("node", required=False, metavar="NODE")
def run_explain(
    data: GraphSource,
    node: str | None,
    checkpoints: tuple[Path, ...],
    threshold: str | None,
    measure: str,
    plot: bool,
    plot_dir: Path,
    figure_format: str,
    bare: bool,
    as_json: bool,
) -> None:
    """Show how one node differs from comparable nodes, and draw its neighbourhood.

    NODE is its id, or its zero-based row index if the graph has no ids. It is compared with all
    nodes, and with those of similar degree. With --model, its score and the reasons follow.

    \b
    Examples:
      camostats explain amazon.mat 870
      camostats explain 870 --model cofraud.pt
    """
    if node is None:  # click assigns a single positional argument to DATA
        if data.path is None or data.path.is_file():
            raise click.UsageError("Missing argument 'NODE'.")
        node, data = data.path.as_posix(), GraphSource(None, data.options)
    graph, detectors = load_graph_and_detectors(data, checkpoints, threshold)
    explanation = cs.explain(graph, node, measure=measure)
    prediction = _predict_node(graph, detectors[0], explanation.row) if detectors else None
    if as_json:
        add_json(**explanation.to_dict(), model=prediction)
    else:
        _print_explanation(explanation)
        if prediction:
            _print_prediction(prediction)
    if plot:
        # An id may contain path separators, and a file system may be case-insensitive.
        is_portable = re.fullmatch(r"[a-z0-9_-]{1,60}", str(explanation.node))
        stem = f"node_{explanation.node}" if is_portable else f"row_{explanation.row}"
        path = choose_output_directory(graph, "plot_dir") / f"{stem}.{figure_format}"
        figure = plots.neighbourhood_figure(explanation)
        print_written_paths(plots.save_figure(figure, path, bare=bare))


def _predict_node(graph: "cs.Graph", detector: "cofraud.Detector", row: int) -> dict[str, Any]:
    prediction = detector.predictions(graph).iloc[row].dropna()
    weights = detector.relation_weights(graph)
    return {
        "method": detector.method,
        "score": prediction["score"],
        "flagged": bool(prediction["prediction"]),
        "threshold": detector.threshold,
        "decision": detector.decision,
        "split": prediction.get("split"),
        "reasons": detector.reasons(graph, [row])[0],
        "relation_weights": None if weights is None else weights.iloc[row].to_dict(),
    }


def _print_explanation(explanation: "explanations.Explanation") -> None:
    print_tables(*explanation.tables())
    if len(explanation.common):
        nonempty_pairs = explanation.common[explanation.common["count"] > 0]
        print_lines("Common neighbours:" + ("" if len(nonempty_pairs) else " none"))
        for first, second, count, nodes in nonempty_pairs.itertuples(index=False):
            text = format_list(nodes[:_MAX_PRINTED_NEIGHBOURS])
            if count > _MAX_PRINTED_NEIGHBOURS:
                text += f" and {count - _MAX_PRINTED_NEIGHBOURS:,} more"
            print_lines(f"  {first}–{second} ({count:,}): {text}")
        print_lines("")


def _print_prediction(prediction: dict[str, Any]) -> None:
    outcome = "flagged" if prediction["flagged"] else "not flagged"
    rule = "at threshold {threshold:.3f} ({decision})"
    if math.isnan(prediction["threshold"]):
        rule = "by score × amount against the {decision}"
    print_lines(f"{{method}} scores it {{score:.3f}}: {outcome}, {rule}.".format(**prediction))
    if prediction["split"] in ("train", "validation"):
        print_lines(f"  The model was given its label, in the {prediction['split']} split.")
    print_lines(f"  Reasons: {prediction['reasons']}")
    if weights := prediction["relation_weights"]:
        percentages = (f"{name} {weight:.0%}" for name, weight in weights.items())
        print_lines(f"  Relation weights: {', '.join(percentages)}")
