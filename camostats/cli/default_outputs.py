"""Default output paths, each of which is reserved for the first graph that is written to it.

A checkpoint records its graph; for other outputs, a hidden marker file does. A path given on the
command line is never restricted.
"""

import json
import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path

import click

import camostats as cs
import cofraud
from camostats import builder, io
from camostats.cli.options import is_on_command_line
from camostats.cli.paths import register_path
from camostats.errors import CamostatsError

log = logging.getLogger("camostats")

_MARKER_NAME = ".camostats-graph.json"
# Matches the files that commands write into `figures`, `reproduction` and `camostats-demo`.
_RESULT_NAME_PATTERN = re.compile(
    r"((overlap|pagerank)(_effects|_degree)?|backtest|robustness|profile(_drift)?"
    r"|(casestudy|node|row|ring|figure\d)_.+)\.(png|pdf|svg)|synthetic\.(mat|pt)"
)


def choose_output_directory(graph: "cs.Graph", parameter_name: str) -> Path:
    """Return the directory in the command's parameter `parameter_name`, reserved for `graph`.

    If that is the default and contains results of another graph, return a sibling directory named
    after `graph`, such as `figures-yelp`.
    """
    requested = directory = click.get_current_context().params[parameter_name]
    if not is_on_command_line(parameter_name):
        name = re.sub(r"[^\w-]+", "_", Path(graph.name).stem)[:60]
        numbered = (Path(f"{requested}-{name}-{number}") for number in count(2))
        candidates = chain([requested, Path(f"{requested}-{name}")], numbered)
        directory = next(path for path in candidates if _is_available(path, graph))
        if directory != requested:
            register_path(directory, "output")
            log.warning(f"{requested} contains results of another graph; writing to {directory}")
    elif not _has_default_value(parameter_name):
        return directory
    _write_marker(directory / _MARKER_NAME, graph)
    return directory


@contextmanager
def reserve_output_file(graph: "cs.Graph") -> Iterator[None]:
    """Guard the block that writes the running command's `output` file for `graph`.

    Raise if `-o` is omitted and the default file was not written for `graph`. Choosing another
    name instead would leave downstream programs reading the stale file.
    """
    path = click.get_current_context().params["output"]
    marker = path.with_name(f".{path.name}{_MARKER_NAME}")
    if not is_on_command_line("output") and path.exists():
        # A report from `write_report` has no marker, but contains the graph's fingerprint.
        has_fingerprint = path.suffix == ".html" and graph.fingerprint.encode() in path.read_bytes()
        if not (has_fingerprint or _is_marker_of(marker, graph)):
            conflict = f"{path} exists, and is not recorded as a result of {graph.name}"
            raise _make_conflict_error(conflict, path)
    yield
    if _has_default_value("output"):
        _write_marker(marker, graph)


def reserve_default_checkpoint(method: str, graph: "cs.Graph") -> Path:
    """Return `METHOD.pt`. Raise if it exists and is not a model of `method` and `graph`."""
    path = register_path(Path(re.sub(r"[^\w-]", "_", method) + ".pt"), "output")
    if conflict := describe_checkpoint_conflict(path, method, graph):
        raise _make_conflict_error(conflict, path)
    return path


def describe_checkpoint_conflict(path: Path, method: str, graph: "cs.Graph") -> str | None:
    """Return why `path` must not be overwritten; None if absent or of this method and graph."""
    if not path.exists():
        return None
    try:
        detector = cofraud.load(path)
    except CamostatsError:
        return f"{path} exists, and cannot be loaded as a model"
    provenance = detector.provenance
    # A graph that was rebuilt at the same path counts as the same graph.
    is_same_graph = provenance.fingerprint == graph.fingerprint or (
        graph.source is not None
        and provenance.path == str(graph.source)
        and provenance.load_options.get("nodes") == graph.load_options.get("nodes")
    )
    if detector.method == method and is_same_graph:
        return None
    return f"{path} contains the {detector.method} model of {provenance.path or provenance.name}"


def find_unused_path(path: Path) -> Path:
    """Return the first of `path`, `STEM-2`, `STEM-3`, … that does not exist."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
    return next(candidate for candidate in chain([path], numbered) if not candidate.exists())


def _make_conflict_error(conflict: str, path: Path) -> CamostatsError:
    return CamostatsError(f"{conflict}; pass another path with -o, or overwrite it with -o {path}")


def _has_default_value(parameter_name: str) -> bool:
    ctx = click.get_current_context()
    default = next(param.default for param in ctx.command.params if param.name == parameter_name)
    return ctx.params[parameter_name].resolve() == Path(str(default)).resolve()


def _is_available(directory: Path, graph: "cs.Graph") -> bool:
    if not directory.is_dir():
        return not directory.exists()
    has_results = any(_RESULT_NAME_PATTERN.fullmatch(path.name) for path in directory.iterdir())
    return not has_results or _is_marker_of(directory / _MARKER_NAME, graph)


def _identify_graph(graph: "cs.Graph") -> list[str]:
    """Return the source paths, which are stable across rebuilds, or else the fingerprint."""
    if graph.source is None:
        return [graph.structure_fingerprint]
    paths = list(map(str, [graph.source, *builder.list_tables(graph.load_options.get("nodes"))]))
    with suppress(ValueError):  # Windows has no relative path to another drive
        paths = [os.path.relpath(path) for path in paths]
    return paths


def _is_marker_of(marker: Path, graph: "cs.Graph") -> bool:
    try:
        return json.loads(marker.read_bytes()) == _identify_graph(graph)
    except (OSError, ValueError):
        return False


def _write_marker(marker: Path, graph: "cs.Graph") -> None:
    if not _is_marker_of(marker, graph):
        io.write_text(json.dumps(_identify_graph(graph)), marker)
