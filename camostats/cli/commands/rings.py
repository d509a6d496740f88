"""`camostats rings`."""

import math
from pathlib import Path

import click

import camostats as cs
from camostats import plots, rings
from camostats.cli.default_outputs import choose_output_directory
from camostats.cli.loading import GraphSource, load_graph_and_detectors
from camostats.cli.model_options import add_model_options
from camostats.cli.options import add_data_argument, figure_options, is_on_command_line, json_option
from camostats.cli.output import (
    add_json,
    print_lines,
    print_sentences,
    print_table,
    print_wrapped,
    print_written_paths,
)
from camostats.cli.paths import TablePath
from camostats.errors import format_list

_MAX_PRINTED_ROWS = 25  # applies only with `-o`
_DESCRIBED_RING_COUNT = 5
_MAX_LISTED_MEMBERS = 10


@click.command("rings", short_help="Find groups that are linked more than chance explains.")
@add_model_options(required=False)
@click.option(
    "--top", type=click.IntRange(1, 100_000), default=25, metavar="K", help="Number of groups."
)
@click.option(
    "-o",
    "--output",
    type=TablePath(".graphml"),
    help="Write a row per member, as .csv, .tsv, .xlsx or .parquet; or the network, as .graphml.",
)
@json_option
@click.option("--plot", is_flag=True, help="Draw each group. The next three options imply it.")
@figure_options
@add_data_argument()
def run_rings(
    data: GraphSource,
    checkpoints: tuple[Path, ...],
    threshold: str | None,
    top: int,
    output: Path | None,
    as_json: bool,
    plot: bool,
    plot_dir: Path,
    figure_format: str,
    bare: bool,
) -> None:
    """Find groups that shared values, edges or transfers link more than chance explains.

    Households, popular values and hubs are not evidence, and each p-value allows for the search.
    Labels and the scores of --model are reported, but do not affect the result.

    \b
    Examples:
      camostats rings accounts.camo -o rings.xlsx --plot
      camostats rings --model camoboost.pt --top 10 -o rings.graphml
    """
    graph, detectors = load_graph_and_detectors(data, checkpoints, threshold)
    predictions = detectors[0].predictions(graph) if detectors else None
    results = cs.find_rings(
        graph, top, scores=None if predictions is None else predictions["score"]
    )
    extras: list[dict[str, int]] = [{} for _ in results]
    if predictions is not None:
        is_flagged = predictions["prediction"].to_numpy()
        extras = [{"flagged_count": int(is_flagged[ring.rows].sum())} for ring in results]
    if as_json:
        records = [ring.to_dict() | extra for ring, extra in zip(results, extras, strict=True)]
        add_json(graph=graph.name, rings=records)
    else:
        _print_rings(results[:_MAX_PRINTED_ROWS] if output else results, extras)
        print_sentences([_describe_significance(results)])
    if output is not None:
        rings.save_rings(results, output)
        print_written_paths(output)
    if plot or is_on_command_line("plot_dir", "figure_format", "bare"):
        directory = choose_output_directory(graph, "plot_dir")
        for ring in results:
            path = directory / f"ring_{ring.rank}.{figure_format}"
            print_written_paths(plots.save_figure(plots.ring_figure(ring), path, bare=bare))


def _print_rings(results: "list[rings.Ring]", extras: list[dict[str, int]]) -> None:
    rows = [_format_row(ring, extra) for ring, extra in zip(results, extras, strict=False)]
    if not rows:
        return
    headers = [name for name in rows[0] if any(row[name] is not None for row in rows)]
    print_table(headers, [[row[name] for name in headers] for row in rows], left_aligned=(1,))
    for ring in results[:_DESCRIBED_RING_COUNT]:
        print_lines("")
        members = format_list(ring.members, _MAX_LISTED_MEMBERS)
        print_wrapped(f"{'Ring' if ring.is_significant else 'Lead'} {ring.rank}: {members}")
        lines = [ring.describe_links()]
        if not math.isnan(ring.start_time):
            lines += [
                f"from {ring.format_time(ring.start_time)} to {ring.format_time(ring.end_time)}"
            ]
        for line in lines:
            print_wrapped(line, initial_indent="  ", subsequent_indent="  ")


def _format_row(ring: "rings.Ring", extra: dict[str, int]) -> dict[str, object]:
    return {
        "rank": ring.rank,
        "kind": ring.kind,
        "members": len(ring.rows),
        "score": f"{ring.score:.1f}",
        "p-value": f"{ring.p_value:.2g}",
        "known frauds": len(ring.known_frauds),
        "amount": None if math.isnan(ring.amount) else f"{ring.amount:,.2f}",
        "mean model score": None if ring.model_scores is None else float(ring.model_scores.mean()),
        "flagged": extra.get("flagged_count"),
    }


def _describe_significance(results: "list[rings.Ring]") -> str:
    if not results:
        return "No group is linked more than households, popular values and hubs explain."
    count = sum(ring.is_significant for ring in results)
    sentence = (
        f"Significant at 0.05, allowing for the search: {count:,} of {len(results):,} groups."
    )
    if count == len(results):
        return f"{sentence} A higher --top may list more."
    return f"{sentence} A group with a higher p-value is only a lead, and may be a household."
