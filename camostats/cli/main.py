"""The `camostats` command group: its subcommands, logging and error reporting."""

import gc
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

import click

import camostats
from camostats.cli.commands.audit import run_audit
from camostats.cli.commands.backtest import run_backtest
from camostats.cli.commands.build import run_build
from camostats.cli.commands.casestudy import run_casestudy
from camostats.cli.commands.convert import run_convert
from camostats.cli.commands.demo import run_demo
from camostats.cli.commands.evaluate import run_evaluate
from camostats.cli.commands.explain import run_explain
from camostats.cli.commands.features import run_features
from camostats.cli.commands.fetch import run_fetch
from camostats.cli.commands.info import run_info
from camostats.cli.commands.overlap import run_overlap
from camostats.cli.commands.pagerank import run_pagerank
from camostats.cli.commands.predict import run_predict
from camostats.cli.commands.profile import run_profile
from camostats.cli.commands.report import run_report
from camostats.cli.commands.reproduce import run_reproduce
from camostats.cli.commands.rings import run_rings
from camostats.cli.commands.suspects import run_suspects
from camostats.cli.commands.synergy import run_synergy
from camostats.cli.commands.train import run_train
from camostats.cli.output import format_install_hint, print_json, print_lines
from camostats.cli.process import exit_on_interrupt, guard_streams, unwind_on_termination
from camostats.errors import CamostatsError, collect_warnings, escape_control_characters

_HELP_SECTIONS = {
    "Start here": [run_demo, run_report],
    "Data": [run_info, run_build, run_convert, run_fetch, run_audit],
    "Camouflage": [run_profile, run_overlap, run_pagerank, run_synergy, run_features],
    "Investigation": [run_suspects, run_rings, run_explain],
    "Detection": [run_train, run_predict, run_backtest, run_casestudy, run_evaluate, run_reproduce],
}
_PIP_EXTRAS = {"torch": "model", "xgboost": "model", "dask": "cluster", "distributed": "cluster"}


class _CommandGroup(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in _HELP_SECTIONS.items():
            rows = [(f"{command.name:9}", command.get_short_help_str()) for command in commands]
            with formatter.section(title):
                formatter.write_dl(rows)

    def main(self, *args: Any, **kwargs: Any) -> Any:
        with guard_streams(), unwind_on_termination():
            return super().main(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> None:
        with exit_on_interrupt(), _report_errors(ctx), collect_warnings() as warnings:
            try:
                super().invoke(ctx)
            except click.exceptions.Exit:  # a command may have results and a non-zero exit code
                print_json(ctx, warnings)
                raise
            print_json(ctx, warnings)


@contextmanager
def _report_errors(ctx: click.Context) -> Iterator[None]:
    """Convert the expected exceptions to a one-line message and an exit code."""
    try:
        yield
    except click.UsageError as error:
        message = escape_control_characters(error.format_message().replace("\n\t", " "))
        message = message.removesuffix(".")
        if "unexpected extra argument" in message:
            message += "; enclose an argument that contains spaces in quotes"
        if not message.endswith("?"):
            message += "."
        command_path = (error.ctx or ctx).command_path
        raise click.UsageError(f"{message} See `{command_path} --help`.") from None
    except (CamostatsError, OSError) as error:
        raise click.ClickException(escape_control_characters(str(error))) from None
    except MemoryError:
        raise click.ClickException("out of memory; free memory, or use fewer relations") from None
    except ModuleNotFoundError as error:
        if error.name not in _PIP_EXTRAS:
            raise
        hint = format_install_hint(_PIP_EXTRAS[error.name])
        raise click.ClickException(f"{error.name} is not installed; {hint}") from None


class _StandardErrorHandler(logging.Handler):
    """Print every record, except a warning that has already been printed."""

    def __init__(self) -> None:
        super().__init__()
        self._printed_warnings: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._printed_warnings:
            print_lines(message, err=True)
        if record.levelno >= logging.WARNING:
            self._printed_warnings.add(message)


@click.group(
    "camostats",
    cls=_CommandGroup,
    commands=list(chain(*_HELP_SECTIONS.values())),
    context_settings={
        "help_option_names": ["-h", "--help"],
        "show_default": True,
        "max_content_width": 100,
    },
)
@click.version_option(camostats.__version__, message="camostats %(version)s")
@click.pass_context
def main(ctx: click.Context) -> None:
    """Measure fraudsters' camouflage on graphs with several relations, and detect them.

    \b
    Example:
      camostats overlap amazon.mat --pair UPU,USU
    """
    log, handler = logging.getLogger("camostats"), _StandardErrorHandler()
    previous_level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    ctx.call_on_close(lambda: log.removeHandler(handler))
    ctx.call_on_close(lambda: log.setLevel(previous_level))


def run() -> None:
    """Run `main` as the console script."""
    # Imports allocate many long-lived objects. Garbage collection over them, at start-up and at
    # exit, would take a quarter of a short command's run time.
    gc.set_threshold(500_000)
    try:
        main(prog_name="camostats")
    finally:
        gc.freeze()
