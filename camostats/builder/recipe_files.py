"""Recipe files: TOML, or a mapping of the same shape, with several tables and their options."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any, Self

import pandas as pd

from camostats import io
from camostats.builder.inputs import Frames, name_table_in_errors
from camostats.errors import CamostatsError, make_choice_error

_TEXT, _LIST, _FILE = (str,), (str, list, tuple), (str, os.PathLike, pd.DataFrame)
_SPECS, _VALUE = (*_LIST, Mapping), (str, int, float, bool)
# The valid keys and the types of their values. A table inherits the shared keys from the top level.
_SHARED_KEYS: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("node", "label", "time", "time_zone", "label_time", "amount"), _TEXT),
    **dict.fromkeys(("currency", "decimal", "date_order", "encoding"), _TEXT),
    **dict.fromkeys(("missing", "not_missing", "case_sensitive"), _LIST),
    **dict.fromkeys(("fraud_value", "normal_value"), _VALUE),
    "any_fraud": (bool,),
    "max_group": (int,),
    "label_delay": (str, int, float, timedelta),
}
_OWN_KEYS = {"features": _LIST, **dict.fromkeys(("same", "near", "similar", "link"), _SPECS)}
_EVENT_KEYS = {"path": _FILE, **dict.fromkeys(("source", "target", "relation", "sheet"), _TEXT)}
_NODE_KEYS = {
    "nodes": (*_FILE, *_LIST),
    "fraud_list": _FILE,
    "unlisted": _TEXT,
    "valid_from": _TEXT,
}
_TABLE_KEYS = {**_EVENT_KEYS, "name": _TEXT, **_OWN_KEYS, **_SHARED_KEYS}
_TOP_LEVEL_KEYS = {"tables": (list, tuple), **_NODE_KEYS, **_OWN_KEYS, **_SHARED_KEYS}
_SINGLE_TABLE_KEYS = {**_EVENT_KEYS, **_NODE_KEYS, **_OWN_KEYS, **_SHARED_KEYS}


@dataclass(frozen=True)
class RecipeFile:
    """The validated `options` of the top level and of the `tables`, with resolved paths.

    Without `tables`, the options are those of one call to `build`, with the table under "path".
    """

    options: dict[str, Any]
    tables: list[dict[str, Any]]

    @classmethod
    def read(cls, source: Mapping[str, Any] | str | os.PathLike[str]) -> Self:
        """Read a TOML file, whose paths are relative to it, or validate a mapping."""
        directory = Path()
        if not isinstance(source, Mapping):
            directory, source = Path(source).parent, _read_toml(Path(source))
        has_tables = "tables" in source or not source.keys() & {"path", "table"}
        keys = _TOP_LEVEL_KEYS if has_tables else _SINGLE_TABLE_KEYS
        options = _validate_keys(source, keys, "the recipe", directory)
        if has_tables and not options.get("tables"):
            raise CamostatsError("the recipe names no table; add a [[tables]] section with a path")
        shared = {key: value for key, value in options.items() if key in _SHARED_KEYS}
        tables = [
            _read_table_options(table, index, shared, directory)
            for index, table in enumerate(options.pop("tables", ()), 1)
        ]
        if len({table["name"] for table in tables}) < len(tables):
            raise CamostatsError("two tables of the recipe have the same name; set `name` in each")
        return cls(options, tables)

    @classmethod
    def from_directory(cls, directory: Path, files: Mapping[str, Any]) -> Self:
        """Locate the files of `describe_files` in another `directory`."""
        tables = [resolve_paths(table, directory) for table in files.get("tables", ())]
        return cls(resolve_paths(files, directory), tables)

    def list_paths(self) -> list[Path]:
        """List the files that the recipe reads."""
        values = [
            *(table["path"] for table in self.tables or [self.options]),
            *list_tables(self.options.get("nodes")),
        ]
        return [
            value for value in (*values, self.options.get("fraud_list")) if isinstance(value, Path)
        ]

    def load_frames(self) -> Frames:
        events, encoding = [], self.options.get("encoding")
        for table in self.tables or [self.options]:
            with name_table_in_errors(table.get("name")):
                events.append(
                    io.load_table(
                        table["path"], sheet=table.get("sheet"), encoding=table.get("encoding")
                    )
                )
        nodes = [
            io.load_table(table, encoding=encoding)
            for table in list_tables(self.options.get("nodes"))
        ]
        frauds = self.options.get("fraud_list")
        return Frames(
            events, nodes, None if frauds is None else io.load_table(frauds, encoding=encoding)
        )

    def describe_files(self) -> dict[str, Any] | None:
        """Return a recipe of only the file names and how to open them; None if one is in memory."""
        options = _describe_files(self.options)
        options |= {"tables": list(map(_describe_files, self.tables))} if self.tables else {}
        table_count = (
            (len(self.tables) or 1) + len(options.get("nodes", ())) + ("fraud_list" in options)
        )
        return options if len(self.list_paths()) == table_count else None


def is_recipe_file(source: object) -> bool:
    """Return whether `source` is a mapping or the path of a TOML file."""
    is_path = isinstance(source, str | os.PathLike)
    return Path(source).suffix.lower() == ".toml" if is_path else isinstance(source, Mapping)  # type: ignore[arg-type]


def list_tables(tables: Any) -> list[Any]:
    """Return the value of `nodes`, which is None, one table or several, as a list."""
    return list(tables) if isinstance(tables, list | tuple) else [] if tables is None else [tables]


def resolve_paths(options: Mapping[str, Any], directory: Path) -> dict[str, Any]:
    """Return `options` with each of its paths relative to `directory`."""

    def resolve_path(table: Any) -> Any:
        if not isinstance(table, _FILE):
            raise CamostatsError(f"nodes must be a path or a list of paths, got {table!r}")
        return table if isinstance(table, pd.DataFrame) else directory / Path(table).expanduser()

    resolved = {key: resolve_path(options[key]) for key in ("path", "fraud_list") if key in options}
    if "nodes" in options:
        resolved["nodes"] = list(map(resolve_path, list_tables(options["nodes"])))
    return {**options, **resolved}


def _read_toml(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise CamostatsError(f"{path} does not exist; check the path")
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise CamostatsError(f"{path} is not valid TOML in UTF-8: {error}") from None


def _read_table_options(
    table: Any, number: int, shared: dict[str, Any], directory: Path
) -> dict[str, Any]:
    if not isinstance(table, Mapping):
        raise CamostatsError(f"table {number} of the recipe must be a [[tables]] section with keys")
    path = table.get("path")
    file_name = Path(path).name if isinstance(path, str | os.PathLike) else None
    description = f"table {number} of the recipe" + (f" ({file_name})" if file_name else "")
    options = _validate_keys(table, _TABLE_KEYS, description, directory)
    if "path" not in options:
        raise CamostatsError(f"{description} has no path")
    if "source" in options:  # the top level's `node` names accounts, not transfers
        shared = {key: value for key, value in shared.items() if key != "node"}
    default_name = options.get("relation") or (file_name or f"table{number}").partition(".")[0]
    return shared | {"name": default_name} | options


def _validate_keys(
    source: Mapping[str, Any],
    types: Mapping[str, tuple[type, ...]],
    description: str,
    directory: Path,
) -> dict[str, Any]:
    options = {
        "path" if key == "table" and "path" in types else key: value
        for key, value in source.items()
        if value is not None
    }
    for key, value in options.items():
        if key not in types:
            raise CamostatsError(
                f"{description}: {make_choice_error('key', key, types, len(types))}"
            )
        items = (
            value.values()
            if isinstance(value, Mapping)
            else value
            if isinstance(value, list)
            else ()
        )
        has_valid_items = key not in _OWN_KEYS or all(isinstance(item, _LIST) for item in items)
        if not (isinstance(value, types[key]) and has_valid_items):
            raise CamostatsError(f"{description}: {key} has an invalid type: {value!r}")
    return resolve_paths(options, directory)


def _describe_files(options: Mapping[str, Any]) -> dict[str, Any]:
    def get_name(table: Any) -> str | None:
        return table.name if isinstance(table, Path) else None

    files: dict[str, Any] = {
        key: get_name(options[key]) for key in ("path", "fraud_list") if key in options
    }
    files |= {"nodes": list(map(get_name, options["nodes"]))} if "nodes" in options else {}
    return files | {key: options[key] for key in ("name", "sheet", "encoding") if key in options}
