"""Options of the commands that train or load a detector."""

import functools
import logging
import sys
from dataclasses import dataclass
from importlib.util import module_from_spec, spec_from_file_location
from itertools import chain
from pathlib import Path
from typing import Any

import click

import camostats as cs
import cofraud
from camostats.cli.loading import ID_POLICY_KEY
from camostats.cli.options import (
    ChoiceList,
    Command,
    Decorator,
    combine_options,
    is_on_command_line,
)
from camostats.cli.paths import INPUT_PATH, OUTPUT_DIRECTORY
from camostats.errors import CamostatsError
from cofraud.methods import list_methods

log = logging.getLogger("camostats")

TRAIN_RATIO = click.FloatRange(0, 1, min_open=True, max_open=True)
SEED_COUNT = click.IntRange(1, 10_000)

_LOSS_CHOICE = click.Choice(["plain", "weighted", "logit-adjusted", "focal"], case_sensitive=False)
# Settings that have a dedicated option: name → (type, metavar, help).
_SETTING_OPTIONS: dict[str, tuple[Any, str | None, str]] = {
    "epochs": (int, "N", "Maximum number of epochs.  [default: the method's]"),
    "width": (int, "N", "Hidden units.  [default: the method's]"),
    "layers": (int, "N", "Graph layers.  [default: the method's]"),
    "loss": (_LOSS_CHOICE, None, "Loss function of a network.  [default: the method's]"),
    "device": (str, "NAME", "Training device of a network, such as cuda.  [default: cpu]"),
}


def _import_plugins(ctx: click.Context, _param: click.Parameter, paths: tuple[Path, ...]) -> None:
    for path in () if ctx.resilient_parsing else paths:
        spec = spec_from_file_location(f"camostats_plugin_{path.stem}", path)
        if not (path.is_file() and spec and spec.loader):
            raise CamostatsError(
                f"--plugin {path} is not a Python file; pass the .py file that defines the detector"
            )
        sys.path.append(str(path.resolve().parent))  # the plugin may import sibling modules
        sys.modules[spec.name] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[spec.name])


plugin_option = click.option(
    "--plugin",
    type=INPUT_PATH,
    multiple=True,
    envvar="CAMOSTATS_PLUGIN",
    is_eager=True,
    expose_value=False,
    callback=_import_plugins,
    metavar="FILE.py",
    help="Import this file first, to register the methods that it defines.",
)
among_option = click.option(
    "--among",
    type=click.Choice(["unlabelled", "new", "unseen", "unlisted", "all"], case_sensitive=False),
    help="Candidate nodes for suspects. new: not in the training graph. unseen: all whose labels "
    "the model was not given. unlisted: not known as fraud.  [default: unlisted with a fraud "
    "list; else unlabelled, if there are any]",
)


run_directory_option = click.option(
    "--run-dir",
    type=OUTPUT_DIRECTORY,
    default="camostats-runs",
    help="Directory in which finished runs are cached.",
)


def add_methods_option(default: str, note: str = "") -> Decorator:
    """Add a repeatable `--method`. The command receives `methods`, with `all` expanded."""
    return click.option(
        "--method",
        "methods",
        multiple=True,
        default=[default],
        type=ChoiceList("method", lambda: [*list_methods(), "all"]),
        callback=lambda _ctx, _param, name_lists: [
            method
            for name in chain(*name_lists)
            for method in (list_methods() if name == "all" else [name])
        ],
        help=f"Repeated, or comma-separated{note}. `all`, or any of: {', '.join(cofraud.METHODS)}.",
    )


def add_threshold_option(default_description: str) -> Decorator:
    return click.option(
        "--threshold",
        metavar="RULE",
        shell_complete=lambda _ctx, _param, prefix: [
            rule
            for rule in ("f1", "argmax", "precision=", "budget=", "cost=")
            if rule.startswith(prefix)
        ],
        help="Decision rule: f1 (best on validation), argmax, precision=0.9, budget=100, or "
        "cost=5 (score × amount reaches the cost of a review).  "
        f"[default: {default_description}]",
    )


def add_model_options(*, required: bool = True, multiple: bool = False) -> Decorator:
    """Add `--model` and its related options. The command receives `checkpoints` and `threshold`."""

    def check_count(_ctx: click.Context, _param: click.Parameter, paths: tuple[Path, ...]) -> Any:
        if len(paths) > 1 and not multiple:
            raise click.BadParameter(
                f"this command takes one checkpoint, got {len(paths)}; `casestudy` compares several"
            )
        return tuple(dict.fromkeys(paths))

    return combine_options(
        click.option(
            "--model",
            "checkpoints",
            type=INPUT_PATH,
            required=required,
            multiple=True,
            callback=check_count,
            metavar="FILE",
            help="A checkpoint from `camostats train`." + " May be repeated." * multiple,
        ),
        click.option(
            "--ids",
            type=click.Choice(["auto", "same", "new"], case_sensitive=False),
            default="auto",
            expose_value=False,
            callback=lambda ctx, _param, policy: ctx.meta.update({ID_POLICY_KEY: policy}),
            help="Whether an id of the training graph names the same node in DATA, or a new one.",
        ),
        plugin_option,
        add_threshold_option("the model's"),
    )


@dataclass(frozen=True)
class SplitOptions:
    """The values of the mutually exclusive split options."""

    paths: tuple[Path, ...]
    is_stored: bool
    group_by: str | None
    by_time: bool | None  # None: if the graph has times

    def load_split(self, graph: "cs.Graph") -> "cofraud.Split | None":
        """Return the first split of `--split` or `--stored-split`, or None if neither is given."""
        if len(self.paths) > 1:
            raise click.UsageError("This command takes one --split; `evaluate` takes several.")
        if self.paths:
            return cofraud.read_split(graph, self.paths[0])
        return cofraud.stored_split(graph) if self.is_stored else None

    def load_splits(self, graph: "cs.Graph") -> "list[cofraud.Split] | None":
        """Return all splits of `--split` or `--stored-split`, or None if neither is given."""
        if self.paths:
            return [split for path in self.paths for split in cofraud.read_splits(graph, path)]
        return cofraud.stored_splits(graph) if self.is_stored else None


def add_split_options(command: Command) -> Command:
    """Add the split options. The command receives `split_options: SplitOptions`."""

    @functools.wraps(command)
    def invoke_command(
        split: tuple[Path, ...],
        stored_split: bool,
        split_by: str | None,
        split_by_time: bool,
        random_split: bool,
        **arguments: Any,
    ) -> Any:
        values = split, stored_split, split_by, split_by_time, random_split
        if sum(map(bool, values)) > 1:
            raise click.UsageError(
                "--split, --stored-split, --split-by, --split-by-time and --random-split are "
                "mutually exclusive."
            )
        if (split or stored_split) and is_on_command_line("train_ratio"):
            log.warning("The given split defines the training nodes; --train-ratio is not used")
        by_time = split_by_time if split_by_time or random_split else None
        return command(split_options=SplitOptions(*values[:3], by_time), **arguments)

    return combine_options(
        click.option(
            "--split",
            type=INPUT_PATH,
            multiple=True,
            metavar="FILE",
            help="A table with `node` and `split`. `evaluate` takes several.",
        ),
        click.option(
            "--stored-split",
            is_flag=True,
            help="Use the split stored in DATA; of several, `evaluate` uses all.",
        ),
        click.option(
            "--split-by", metavar="RELATION", help="Assign its connected nodes to the same subset."
        ),
        click.option(
            "--split-by-time",
            is_flag=True,
            help="Train on the earliest nodes, test on the latest.  [default: if DATA has times]",
        ),
        click.option(
            "--random-split", is_flag=True, help="Shuffle, and let the model read the future."
        ),
    )(invoke_command)


def add_settings_options(command: Command) -> Command:
    """Add the options for a method's settings. The command receives those given as `settings`."""

    @functools.wraps(command)
    def invoke_command(
        drop_feature: tuple[str, ...], assignments: tuple[str, ...], **arguments: Any
    ) -> Any:
        values = {name: arguments.pop(name) for name in _SETTING_OPTIONS}
        settings = {name: value for name, value in values.items() if value is not None}
        if drop_feature:
            settings["drop_features"] = drop_feature
        for assignment in assignments:
            name, _, value = assignment.partition("=")
            name = name.strip().replace("-", "_")
            if name in settings or is_on_command_line(name):
                raise click.UsageError(f"The setting {name} is given twice.")
            settings[name] = value
        return command(settings=settings, **arguments)

    return combine_options(
        *(
            click.option(f"--{name}", type=value_type, metavar=metavar, help=help_text)
            for name, (value_type, metavar, help_text) in _SETTING_OPTIONS.items()
        ),
        click.option("--drop-feature", multiple=True, metavar="NAMES", help="Features to exclude."),
        click.option(
            "--set",
            "assignments",
            multiple=True,
            metavar="NAME=VALUE",
            help="Any other setting of the method.",
        ),
    )(invoke_command)
