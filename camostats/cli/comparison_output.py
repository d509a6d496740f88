"""The output of `overlap` and `pagerank`: the comparison of fraud with normal nodes."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

import camostats as cs
from camostats import io, plots, stats
from camostats.cli.default_outputs import choose_output_directory
from camostats.cli.options import is_on_command_line
from camostats.cli.output import (
    add_json,
    print_lines,
    print_sentences,
    print_table,
    print_wrapped,
    print_written_paths,
    write_output,
)

if TYPE_CHECKING:
    import pandas as pd


def report_comparison(
    graph: "cs.Graph",
    table: "pd.DataFrame",
    extra_columns: "pd.DataFrame | None" = None,
    *,
    output: Path | None,
    verdicts: Path | None,
    as_json: bool,
    plot: bool,
    plot_dir: Path,
    figure_format: str,
    bare: bool,
    compact: bool,
) -> None:
    """Compare the classes on `table`, print the result, and write the requested files."""
    comparison = cs.compare(graph, table)
    verdict_table = stats.verdict_table(graph, comparison)
    if as_json:
        add_json(graph=graph.name, nodes=graph.n_nodes, **table.attrs, comparisons=comparison)
    else:
        _print_comparison(comparison, verdict_table)
    if output:
        columns = table if extra_columns is None else table.join(extra_columns)
        write_output(graph.node_table(columns), output)
    write_output(comparison, verdicts, verdict_table)
    if plot or is_on_command_line("plot_dir", "figure_format", "bare", "compact"):
        directory = choose_output_directory(graph, "plot_dir")
        paths = plots.save_statistic_figures(
            graph, table, comparison, directory, figure_format, bare=bare, compact=compact
        )
        print_written_paths(*paths)


def _print_comparison(comparison: "pd.DataFrame", verdict_table: io.TextTable) -> None:
    class_rows, verdict_rows = [], []
    for row, cells in zip(comparison.to_dict("records"), verdict_table.rows, strict=True):
        fraud = row["n_fraud"], row["undefined_fraud"], _format_median(row["median_fraud"])
        normal = row["n_normal"], row["undefined_normal"], _format_median(row["median_normal"])
        class_rows.append([cells[0], *fraud, *normal])
        verdict_rows.append([cells[0], *cells[3:]])  # columns 1 and 2 repeat the class sizes
    print_table(["", "fraud", "undefined", "median", "normal", "undefined", "median"], class_rows)
    print_lines("")
    print_table(["", *verdict_table.header[3:]], verdict_rows, left_aligned=(0, 5))
    print_wrapped(stats.EFFECT_LEGEND)
    print_sentences(comparison["sentence"])


def _format_median(value: float) -> str | None:
    if math.isnan(value):
        return None
    return f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"
