"""Path parameter types, which prevent a command's outputs from overwriting its inputs."""

import os
from pathlib import Path
from typing import Any, Literal

import click

from camostats import io
from camostats.errors import CamostatsError

Role = Literal["input", "output"]


def register_path(path: Path, role: Role) -> Path:
    """Record `path` for the running command and return it. Raise if an output modifies an input."""
    registered_paths = click.get_current_context().meta.setdefault("camostats.paths", [])
    for registered_path, registered_role in registered_paths:
        source, output = (path, registered_path) if role == "input" else (registered_path, path)
        if role != registered_role and source.exists() and _is_modified_by(source, output):
            raise CamostatsError(f"{output} is an input of this command; choose another output")
    registered_paths.append((path, role))
    return path


def _is_modified_by(source: Path, output: Path) -> bool:
    if source.resolve() in output.resolve().parents:
        # Every Parquet file in an input directory is read, so a new one would change the input.
        return output.is_file() or output.suffix.lower() in (".parquet", ".pq")
    return output.exists() and output.samefile(source)


class _RegisteredPath(click.Path):
    """A path that is validated and registered during parsing, before any long computation."""

    def __init__(self, role: Role, *, file_okay: bool = True, dir_okay: bool = True) -> None:
        super().__init__(file_okay=file_okay, dir_okay=dir_okay, readable=False, path_type=Path)
        self.role = role

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        super().convert(value, param, ctx)
        path = Path(value)
        if ctx is None or ctx.resilient_parsing:
            return path
        if not self.dir_okay:
            ancestor = next(parent for parent in path.resolve().parents if parent.exists())
            if not (ancestor.is_dir() and os.access(ancestor, os.W_OK)):
                raise CamostatsError(f"cannot write {path}: {ancestor} is not a writable directory")
        return register_path(path, self.role)


class TablePath(_RegisteredPath):
    """An output file whose suffix is that of a table format, or one of `extra_suffixes`."""

    def __init__(self, *extra_suffixes: str) -> None:
        super().__init__("output", dir_okay=False)
        self.extra_suffixes = extra_suffixes

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = super().convert(value, param, ctx)
        if ctx is None or ctx.resilient_parsing:
            return path
        parameter_by_path = ctx.meta.setdefault("camostats.tables", {})
        if parameter_by_path.setdefault(path.resolve(), param) is not param:
            raise CamostatsError(f"two tables would be written to {path}; use different paths")
        if path.suffix.lower() not in self.extra_suffixes:
            io.check_table_path(path, self.extra_suffixes)
        return path


INPUT_PATH = _RegisteredPath("input")
OUTPUT_FILE = _RegisteredPath("output", dir_okay=False)
OUTPUT_DIRECTORY = _RegisteredPath("output", file_okay=False)
OUTPUT_TABLE = TablePath()
OUTPUT_SUMMARY = TablePath(*io.TEXT_SUFFIXES)
