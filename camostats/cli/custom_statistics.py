"""The options that add the user's own statistics to a command."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

import camostats as cs
from camostats import io
from camostats.cli.options import combine_options
from camostats.cli.paths import INPUT_PATH
from camostats.core import split_names

if TYPE_CHECKING:
    import pandas as pd

statistic_options = combine_options(
    click.option(
        "--statistic",
        "statistics",
        multiple=True,
        metavar="NAME",
        help="A feature, a column of --statistic-file, or a statistic such as clustering_UPU; "
        "repeated, or comma-separated.  [default: the numeric columns of --statistic-file]",
    ),
    click.option(
        "--statistic-file", type=INPUT_PATH, help="A table of your own columns, by `node`."
    ),
)
match_option = click.option(
    "--match",
    multiple=True,
    metavar="NAME",
    help="Match on these columns instead of the degrees; named as for --statistic.",
)


def select_columns(
    graph: "cs.Graph", statistics: Sequence[str], path: Path | None, match: Sequence[str] = ()
) -> "tuple[list[str | pd.Series], list[str | pd.Series] | None]":
    """Return the arguments `statistics` and `match` that the options above stand for."""
    columns = dict(io.read_node_columns(path).items()) if path else {}
    choices = [*map(str, columns), *graph.features]
    names, covariates = (split_names(values, choices) for values in (statistics, match))
    names = names or [
        str(name)
        for name, column in columns.items()
        if column.dtype.kind in "fiub" and name not in covariates
    ]
    return [columns.get(n, n) for n in names], [columns.get(n, n) for n in covariates] or None
