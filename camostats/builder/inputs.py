"""Pair the input tables with their recipes: resolved from options, or restored from a model."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any

import pandas as pd

from camostats import io
from camostats.builder.columns import TypedColumns
from camostats.builder.currencies import find_currency_column
from camostats.builder.features import parse_feature_specs
from camostats.builder.labelling import list_label_columns
from camostats.builder.placeholders import PlaceholderRules
from camostats.builder.recipes import Recipe
from camostats.builder.specs import SYNTAX, parse_columns, parse_relation_specs
from camostats.core import FRAUD, NORMAL, format_duration, resolve_time_zone, split_names
from camostats.errors import CamostatsError, format_list, make_choice_error

log = logging.getLogger("camostats")

UNLISTED_LABELS = ("normal", "unknown")
_REQUIRED_OPTIONS = {  # the option that each option needs
    "label_delay": "time",
    "label_time": "time",
    "valid_from": "time",
    "source": "target",
    "target": "source",
    "relation": "source",
}


@dataclass(frozen=True)
class Frames:
    """The loaded tables of events, nodes tables and fraud list of one graph."""

    events: list[pd.DataFrame]
    nodes: list[pd.DataFrame] = field(default_factory=list)
    frauds: pd.DataFrame | None = None


def resolve_recipe(
    options: Mapping[str, Any], table: pd.DataFrame | None, nodes: Sequence[pd.DataFrame]
) -> Recipe:
    """Resolve the `options` of `build` for a `table` of events, if any, and some `nodes` tables."""
    get, main = options.get, pd.DataFrame() if table is None else table
    frames = [main, *nodes]
    if isinstance(label_delay := get("label_delay"), timedelta):
        label_delay = format_duration(label_delay.total_seconds(), "UTC")
    specs_by_table = parse_relation_specs(
        frames[table is None :] or frames, **{kind: get(kind) or () for kind in SYNTAX}
    )
    specs = [spec for table_specs in specs_by_table for spec in table_specs]
    if len({spec.name for spec in specs}) < len(specs):
        names = format_list(spec.name for spec in specs)
        raise CamostatsError(f"relation names must be unique, got {names}; rename one with NAME=")
    features, label_columns = get("features"), list_label_columns(get("label"), get("label_time"))
    missing, not_missing = to_strings(get("missing")), to_strings(get("not_missing"))
    node, source, target = (
        "+".join(parse_columns(main, options[key])) if get(key) and table is not None else get(key)
        for key in ("node", "source", "target")
    )
    return Recipe(
        node,
        get("label"),
        *_resolve_label_values(frames, get("label"), get("fraud_value"), get("normal_value")),
        any_fraud=bool(get("any_fraud")),
        relations={kind: {s.name: s.text for s in specs if s.kind == kind} for kind in SYNTAX},
        features=None
        if features is None
        else list(parse_feature_specs(frames, to_strings(features), label_columns)),
        time=get("time"),
        max_group=None if get("max_group") is None else int(options["max_group"]),
        placeholders=PlaceholderRules(missing, not_missing),
        parse_options=io.ParseOptions(
            get("decimal"),
            get("date_order"),
            case_sensitive=to_strings(get("case_sensitive")),
            time_zone=get("time_zone") and resolve_time_zone(options["time_zone"]),
            missing=missing,
            not_missing=not_missing,
        ),
        amount=get("amount") and io.find_column(main, options["amount"]),
        label_delay=None if label_delay is None else str(label_delay),
        label_time=get("label_time"),
        valid_from=get("valid_from"),
        source=source,
        target=target,
        relation=source and (get("relation") or get("name") or "transfers"),
        currency=io.find_column(main, options["currency"])
        if get("currency")
        else find_currency_column(main),
        currencies={},
        unlisted=get("unlisted"),
        name=get("name"),
    )


def validate_options(options: Mapping[str, Any], *, has_fraud_list: bool) -> None:
    """Raise if options of `build` conflict, or one lacks another."""
    given = {key for key, value in options.items() if value is not None}
    if {"label_delay", "label_time"} <= given:
        raise CamostatsError("--label-delay and --label-time are mutually exclusive")
    for key, required in _REQUIRED_OPTIONS.items():
        if key in given and required not in given:
            raise CamostatsError(f"--{key.replace('_', '-')} needs --{required}")
    if "label_time" in given and "label" not in given and not has_fraud_list:
        raise CamostatsError("--label-time needs --label, the label column, or --fraud-list")
    if options.get("unlisted") not in (None, *UNLISTED_LABELS):
        raise make_choice_error("label for unlisted", options["unlisted"], UNLISTED_LABELS)
    if "unlisted" in given and not has_fraud_list:
        raise CamostatsError("--unlisted needs --fraud-list")


def find_case_sensitive_columns(frames: Frames, names: Any) -> list[str]:
    """Resolve the option `case_sensitive` among the columns of all tables."""
    columns = (name for frame in (*frames.events, *frames.nodes) for name in frame)
    header = pd.DataFrame(columns=list(dict.fromkeys(columns)))
    return [io.find_column(header, name) for name in split_names(to_strings(names), header)]


def adapt_recipe(
    stored: Mapping[str, Any], table: pd.DataFrame | None, nodes: Sequence[pd.DataFrame]
) -> Recipe:
    """Restore a recipe for later tables. Only the columns of ids and relations are required."""
    recipe, frames = Recipe.from_dict(stored), [pd.DataFrame() if table is None else table, *nodes]
    if names := [f.name for f in recipe.features or () if f.table_index >= len(frames)]:
        raise CamostatsError(
            f"{format_list(names, 3)} came from a nodes table; pass it with --nodes"
        )
    label, time, valid_from = (
        name if name and any(io.has_time_columns(frame, name) for frame in frames) else None
        for name in (recipe.label, recipe.time, recipe.valid_from)
    )
    features = [
        f
        for f in recipe.features or ()
        if f.kind == "rows" or io.match_columns(frames[f.table_index], f.column)
    ]
    if recipe.amount and not io.match_columns(frames[0], recipe.amount):
        log.warning(f"The table has no column {recipe.amount}, so its nodes have no amounts")
        recipe = replace(recipe, amount=None)
    valid_from = valid_from if time or table is None else None
    return replace(
        recipe, label=label, time=time, valid_from=valid_from, features=features, is_stored=True
    )


def pair_tables(
    frames: Frames, recipe: Recipe, table_recipes: Sequence[Recipe]
) -> list[TypedColumns]:
    """Return the input of `assemble_graph`. Without `table_recipes`, `recipe` serves all tables."""
    tables = []
    shared_frames = frames.nodes if table_recipes else [*frames.events, *frames.nodes]
    shared_specs = parse_relation_specs(shared_frames, **recipe.relations) if shared_frames else []
    for frame, table_recipe in zip(frames.events, table_recipes or [recipe], strict=True):
        with name_table_in_errors(table_recipe.name):
            if not len(frame):
                raise CamostatsError("the table has a header but no rows; export it again")
            specs = (
                parse_relation_specs([frame], **table_recipe.relations)[0]
                if table_recipes
                else shared_specs.pop(0)
            )
        tables.append(TypedColumns(frame, "events", table_recipe, specs))
    tables += [
        TypedColumns(frame, "nodes", recipe, specs)
        for frame, specs in zip(frames.nodes, shared_specs, strict=True)
    ]
    if frames.frauds is not None:
        tables.append(TypedColumns(frames.frauds, "frauds", recipe, []))
    _validate_tables(tables)
    for columns in tables:  # an absent column is empty, so that no label is known too early
        name = columns.recipe.label_time
        if name and columns.recipe.is_stored and not io.has_time_columns(columns.frame, name):
            columns.frame = columns.frame.assign(**{name: None})
    return tables


@contextmanager
def name_table_in_errors(name: str | None) -> Iterator[None]:
    """Prefix any error with the `name` of a table in a recipe file."""
    try:
        yield
    except CamostatsError as error:
        raise (error if name is None else CamostatsError(f"table {name}: {error}")) from None


def to_strings(values: str | Iterable[object] | None) -> list[str]:
    return [values] if isinstance(values, str) else list(map(str, values or ()))


def _validate_tables(tables: list[TypedColumns]) -> None:
    first = tables[0]
    if not any(columns.specs or columns.recipe.source for columns in tables):
        raise CamostatsError(
            "a graph needs a relation: add --same, --near, --similar, --link, or --source and "
            f"--target; the columns are: {format_list(first.frame.columns, 60)}"
        )
    needs_ids = len(tables) > 1 or any(spec.kind == "link" for spec in first.specs)
    for recipe in (columns.recipe for columns in tables if columns.role == "events"):
        if needs_ids and recipe.node is None and recipe.source is None:
            with name_table_in_errors(recipe.name):
                raise CamostatsError(
                    "--link and further tables, such as --nodes, need node ids; set their "
                    "column with --node"
                )


def _resolve_label_values(
    tables: list[pd.DataFrame], label: str | None, fraud_value: object, normal_value: object
) -> tuple[str | None, str | None]:
    """Return both class values if either is given, so that a later table cannot change one."""
    if fraud_value is None and normal_value is None:
        return None, None
    if label is None:
        raise CamostatsError("--fraud-value and --normal-value need --label, the label column")
    values = pd.concat(io.select_label_columns(tables, label).values()).drop_duplicates()
    codes = io.parse_label_column(values, label, fraud_value=fraud_value, normal_value=normal_value)
    fraud, normal = (next(map(str, values[codes == code]), None) for code in (FRAUD, NORMAL))
    return fraud, normal
