"""Command output: terminal text, the JSON object of `--json`, and table files.

All terminal text is printed with its control characters escaped.
"""

import json
import math
import sys
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import camostats as cs
from camostats import io, stats
from camostats.errors import escape_control_characters, format_list

if TYPE_CHECKING:
    import pandas as pd

_JSON_KEY, _FILES_KEY = "camostats.json", "camostats.files"  # in `click.Context.meta`


def print_lines(*lines: str, err: bool = False, **style: Any) -> None:
    """Print each argument as one line, to standard error if `err`. `style` is for `click.style`."""
    for line in map(escape_control_characters, lines):
        click.echo(click.style(line, **style) if style else line, sys.stderr if err else sys.stdout)


def print_wrapped(text: str, width: int = 100, **options: Any) -> None:
    """Print `text` in lines of at most `width` characters. `options` are for `textwrap.wrap`."""
    print_lines(*textwrap.wrap(escape_control_characters(text), width, **options))


def print_sentences(sentences: Iterable[str]) -> None:
    """Print an empty line, and then each sentence as a paragraph."""
    print_lines("")
    for sentence in sentences:
        print_wrapped(sentence, subsequent_indent="  ")


def print_table(
    headers: Sequence[str],
    rows: Iterable[Sequence[object]],
    *,
    left_aligned: Sequence[int] = (0,),
    width: int = 400,
) -> None:
    """Print a table. Columns are right-aligned unless their index is in `left_aligned`.

    Cells wrap at the terminal's width or, without a terminal, at `width`.
    """
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    def make_cell(value: object) -> Text:
        return Text(escape_control_characters(stats.format_cell(value)))

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, header in enumerate(headers):
        table.add_column(
            make_cell(header), justify="left" if index in left_aligned else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*map(make_cell, row))
    console = Console(width=None if sys.stdout.isatty() else width)
    with console.capture() as capture:
        console.print(table)
    click.echo("\n".join(line.rstrip() for line in capture.get().splitlines()), sys.stdout)


def print_tables(*tables: io.TextTable) -> None:
    """Print each table below its caption."""
    for table in tables:
        print_wrapped(table.caption)
        print_lines("")
        print_table(table.header, table.rows, left_aligned=table.left)
        print_lines("")


def print_graph_summary(graph: "cs.Graph", as_json: bool) -> None:
    """Print the result of `info` and `build`: the counts of nodes, features and edges."""
    summary, names = graph.summary(), list(graph.features.columns)
    if as_json:
        add_json(graph=graph.name, **summary, feature_names=names, fingerprint=graph.fingerprint)
        return
    print_lines(
        "{nodes:,} nodes: {fraud:,} fraud, {normal:,} normal, {unknown:,} unknown".format(**summary)
    )
    print_lines(f"{len(names):,} features{': ' if names else ''}{format_list(names)}", "")
    rows = []
    for name, counts in summary["relations"].items():
        degrees = f"{counts['median_degree']:,g}", counts["max_degree"]
        kind = ", ".join([counts["held_as"], *filter(counts.get, ("directed", "weighted"))])
        rows.append([name, counts["edges"], counts["isolated"], *degrees, kind])
    headers = ["relation", "edges", "isolated", "median degree", "max degree", "held as"]
    print_table(headers, rows, left_aligned=(0, 5))


def format_install_hint(extra: str) -> str:
    return f'in the camostats source directory, run: pip install ".[{extra}]"'


def format_resume_hint(run_directory: Path) -> str:
    return f"Interrupted. Finished runs are cached in {run_directory}; the same command resumes."


def add_json(**fields: Any) -> None:
    """Add `fields` to the object that `print_json` prints when the command has finished."""
    click.get_current_context().meta.setdefault(_JSON_KEY, {}).update(fields)


def print_json(ctx: click.Context, warnings: Sequence[str]) -> None:
    """Print the fields of `add_json`, if any, with the written files and `warnings`."""
    if _JSON_KEY in ctx.meta:
        result = ctx.meta[_JSON_KEY] | {"files": ctx.meta.get(_FILES_KEY, []), "warnings": warnings}
        click.echo(json.dumps(_to_json_value(result), indent=2, allow_nan=False), sys.stdout)


def _to_json_value(value: Any) -> Any:
    """Convert recursively: DataFrames to lists of rows, and non-finite numbers to None."""
    import pandas as pd

    if isinstance(value, pd.DataFrame):
        return _to_json_value(value.to_dict("records"))
    if isinstance(value, Mapping):
        return {str(key): _to_json_value(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        return _to_json_value(value.tolist())
    if isinstance(value, list | tuple):
        return [_to_json_value(item) for item in value]
    if value is pd.NA or (isinstance(value, float) and not math.isfinite(value)):
        return None
    return str(value) if isinstance(value, Path) else value


def write_output(
    table: "pd.DataFrame", path: Path | None, text_table: io.TextTable | None = None
) -> None:
    """Write `table`, or `text_table` for .md and .tex, to `path` if given, and print the path."""
    if path is None:
        return
    if text_table is not None and path.suffix.lower() in io.TEXT_SUFFIXES:
        text_table.save(path)
    else:
        io.write_table(table, path)
    print_written_paths(path)


def print_written_paths(*paths: Path) -> None:
    """Print `paths`, to standard error under `--json`, and add them to the JSON key `files`."""
    ctx = click.get_current_context()
    ctx.meta.setdefault(_FILES_KEY, []).extend(paths)
    print_lines(*(f"Wrote {path}" for path in paths), err=bool(ctx.params.get("as_json")))
