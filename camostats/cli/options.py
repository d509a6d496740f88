"""Arguments and options that several commands have in common."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource
from click.shell_completion import CompletionItem

from camostats.cli.loading import GraphSource
from camostats.cli.paths import INPUT_PATH, OUTPUT_DIRECTORY, OUTPUT_SUMMARY, OUTPUT_TABLE
from camostats.cli.process import limit_threads
from camostats.core import split_names
from camostats.errors import make_choice_error

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

_LOAD_PARAMETERS = (
    "nodes",
    "fraud_list",
    "unlabelled_prefix",
    "fraud_value",
    "normal_value",
    "encoding",
)


def combine_options(*decorators: Decorator) -> Decorator:
    """Compose click decorators, given in the order in which `--help` lists them."""

    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def is_on_command_line(*parameter_names: str) -> bool:
    """Return whether the command line sets any of these parameters of the running command."""
    sources = map(click.get_current_context().get_parameter_source, parameter_names)
    return ParameterSource.COMMANDLINE in sources


class ChoiceList(click.ParamType):
    """A comma-separated, case-insensitive list of choices, which are looked up at parse time."""

    name = "names"

    def __init__(self, item_name: str, get_choices: Callable[[], Sequence[str]]) -> None:
        self.item_name, self.get_choices = item_name, get_choices

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        choices = {choice.lower(): choice for choice in self.get_choices()}
        names = [name.lower() for name in split_names([value])] or [value]
        for name in names:
            if name not in choices:
                self.fail(str(make_choice_error(self.item_name, name, choices)), param, ctx)
        return [choices[name] for name in names]

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        head, separator, prefix = incomplete.rpartition(",")
        matches = (choice for choice in self.get_choices() if choice.startswith(prefix))
        return [CompletionItem(head + separator + choice) for choice in matches]


def _apply_thread_limit(ctx: click.Context, _param: click.Parameter, count: int | None) -> None:
    if not ctx.resilient_parsing:
        # Unlike the subcommand's context, the root context is closed even if parsing fails.
        ctx.find_root().with_resource(limit_threads(count))


threads_option = click.option(
    "--threads",
    type=click.IntRange(min=1),
    metavar="N",
    expose_value=False,
    callback=_apply_thread_limit,
    help="Use at most N threads.  [default: the usable cores]",
)
json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON object instead of text."
)
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**31 - 1), default=0, metavar="N", help="Random seed."
)
encoding_option = click.option(
    "--encoding", metavar="NAME", help="Text encoding, such as cp1252.  [default: detected]"
)
label_value_options = combine_options(
    click.option("--fraud-value", metavar="V", help="The label that means fraud, if ambiguous."),
    click.option("--normal-value", metavar="V", help="The label that means normal, if ambiguous."),
)
figure_format_options = combine_options(
    click.option(
        "--format",
        "figure_format",
        type=click.Choice(["png", "pdf", "svg"], case_sensitive=False),
        default="png",
        help="File format of figures.",
    ),
    click.option(
        "--bare",
        is_flag=True,
        help="Draw figures without title, caption and verdicts, for a paper.",
    ),
)
figure_options = combine_options(
    click.option(
        "--plot-dir", type=OUTPUT_DIRECTORY, default="figures", help="Directory for figures."
    ),
    figure_format_options,
)
pair_option = click.option(
    "--pair",
    "pairs",
    multiple=True,
    callback=lambda _ctx, _param, pairs: [tuple(pair.split(",")) for pair in pairs],
    metavar="R,S",
    help="Two relations; repeat for more pairs.  [default: every pair]",
)
relation_option = click.option(
    "--relation",
    "relations",
    multiple=True,
    metavar="R",
    help="Relations; repeated, or comma-separated.  [default: every relation]",
)
measure_option = click.option(
    "--measure",
    type=click.Choice(["paper", "count", "jaccard", "adamic-adar", "lift"], case_sensitive=False),
    default="paper",
    help="Overlap measure: paper is common neighbours / ln(product of the degrees); lift is "
    "common neighbours / the number expected by chance.",
)


def add_table_output(row_description: str, default: str | None = None) -> Decorator:
    """Add `-o` for a table with one row per `row_description`."""
    help_text = f"Write a row per {row_description}, as .csv, .tsv, .xlsx or .parquet."
    return click.option("-o", "--output", type=OUTPUT_TABLE, default=default, help=help_text)


comparison_options = combine_options(
    click.option(
        "--paper-filter",
        is_flag=True,
        help="Filter as the paper's figures do: nodes with two or more neighbours in every "
        "relation, and no zero overlaps.",
    ),
    add_table_output("node"),
    click.option(
        "--verdicts",
        type=OUTPUT_SUMMARY,
        help="Write a row per statistic: as printed, to .tex or .md; or with all columns, like -o.",
    ),
    json_option,
    click.option("--plot", is_flag=True, help="Draw figures. The next four options imply it."),
    figure_options,
    click.option(
        "--compact", is_flag=True, help="Draw the distributions for one column of a paper (3.3 in)."
    ),
    click.option(
        "--scheduler",
        metavar="ADDRESS",
        help="Run on the Dask cluster with this scheduler, or on a `local` one.",
    ),
)


def add_data_argument(*, required: bool = False) -> Decorator:
    """Add DATA and the options for reading it. The command receives `data: GraphSource`.

    Apply it below the command's specific options, so that `--help` lists those first.
    """
    parameters = combine_options(
        click.argument("data", type=INPUT_PATH, required=required),
        click.option(
            "--nodes",
            type=INPUT_PATH,
            multiple=True,
            help="Labels and features for an edge list or a table.",
        ),
        click.option(
            "--fraud-list", type=INPUT_PATH, help="The current fraud list, for a model's table."
        ),
        click.option(
            "--unlabelled-prefix",
            type=click.IntRange(min=0),
            metavar="K",
            help="Mark the first K nodes as unknown.",
        ),
        label_value_options,
        encoding_option,
        threads_option,
    )

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def invoke_command(data: Path | None, **arguments: Any) -> Any:
            values = {name: arguments.pop(name) for name in _LOAD_PARAMETERS}
            options = {name: value for name, value in values.items() if value not in (None, ())}
            return command(data=GraphSource(data, options), **arguments)

        return parameters(invoke_command)

    return decorate
