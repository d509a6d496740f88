"""Feature specifications, such as `amount:sum`, and their values."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from camostats import io
from camostats.builder.columns import TypedColumns
from camostats.builder.recipes import AGGREGATES, FeatureSpec
from camostats.core import FeatureRule, normalize_name, split_names
from camostats.errors import CamostatsError

_ROLES = {"date": "date", "category": "category", "distinct": "category"}  # else "number"
_PARSERS: dict[str, Callable] = {
    "number": io.parse_numbers,
    "date": lambda column, options: io.parse_times(column, options).to_float(),
    "category": io.parse_categories,
}


ROW_COUNT = FeatureSpec("rows", 0, "", "rows")


def create_feature_rule(
    spec: FeatureSpec, columns: TypedColumns, values: Any = None
) -> FeatureRule:
    """Add the column, or its parsed `values`, to `columns`, and return the feature's rule."""
    node_column = columns.target_column if spec.is_incoming else "node"
    if spec.kind == "rows":
        return FeatureRule(columns.index, "node", "rows", node_column)
    role = _ROLES.get(spec.kind, "number")

    def parse_values() -> Any:
        column = columns.frame[io.find_column(columns.frame, spec.column)]
        parsed = _PARSERS[role](column, columns.options) if values is None else values
        currencies = None if spec.currency is None else columns.read_currencies(spec.column)
        return (
            parsed if currencies is None else np.where(currencies == spec.currency, parsed, np.nan)
        )

    name = columns.add_column(spec.column, spec.currency or role, parse_values)
    function = spec.kind if spec.kind in (*AGGREGATES, "total") else "mean"
    function = "nunique" if function == "distinct" else function
    return FeatureRule(columns.index, name, function, node_column)


def parse_feature_specs(
    tables: Sequence[pd.DataFrame], texts: Iterable[str], label_columns: Sequence[str]
) -> Iterator[FeatureSpec]:
    """Parse `COL[:KIND]` strings. A column of several tables is taken from the last."""
    for text in split_names(texts, (name for table in tables for name in table)):
        name, _, kind = text.rpartition(":")
        if kind not in (*AGGREGATES, "category") or not name:
            name, kind = text, ""
        table_index = max(
            (i for i, table in enumerate(tables) if io.match_columns(table, name)), default=0
        )
        name = io.find_column(tables[table_index], name)
        if normalize_name(name) in map(normalize_name, label_columns):
            raise CamostatsError(f"column {name} is the label or its time, and cannot be a feature")
        column = tables[table_index][name]
        if not kind and io.is_date_column(column):
            kind = "date"
        kind = kind or ("number" if io.is_number_column(column) else "category")
        feature_name = f"{name}_{kind}" if kind in AGGREGATES else name
        yield FeatureSpec(feature_name, table_index, name, kind)


def infer_table_features(
    columns: TypedColumns, table_index: int, labels: np.ndarray | None, reserved: Sequence[str]
) -> dict[FeatureSpec, Any]:
    """Return the default features of one table, each with its row values or else None."""
    specs, source = columns.specs, columns.source
    key_columns = {name for spec in specs if spec.kind in ("same", "near") for name in spec.columns}
    spec_columns = {name for spec in specs for name in spec.source_columns}
    reserved = [*reserved, *(spec_columns - key_columns)]
    features = {}
    for (_, name), values in io.infer_features(
        [source], labels, columns.options, reserved, key_columns
    ).items():
        kind = "category" if isinstance(values, pd.Categorical) else "number"
        # Parsing normalizes the category names, so that they match those of a later text file.
        is_parsed = not isinstance(source.table[name].dtype, pd.CategoricalDtype)
        features[FeatureSpec(name, table_index, name, kind)] = values if is_parsed else None
    return features


def add_aggregates(
    columns: TypedColumns, features: dict[FeatureSpec, Any]
) -> dict[FeatureSpec, Any]:
    """Return the default `features` of transfers or of a recipe's table, with counts and totals.

    They include the number of distinct values of each key. Transfers between accounts get the
    numeric features per direction.
    """
    recipe = columns.recipe
    totals: dict[FeatureSpec, Any] = {replace(ROW_COUNT, name="count"): None}
    if recipe.amount is not None:
        totals[FeatureSpec("amount", 0, recipe.amount, "total")] = None
    features = totals | {spec: v for spec, v in features.items() if spec.column != recipe.amount}
    keys = (
        spec.columns[0] for spec in columns.specs if spec.kind == "same" and len(spec.columns) == 1
    )
    features |= {FeatureSpec(f"{key}_distinct", 0, key, "distinct"): None for key in keys}
    if not recipe.has_account_transfers:
        return {replace(spec, name=f"{recipe.name}_{spec.name}"): v for spec, v in features.items()}
    return {
        replace(
            spec, name=f"{recipe.relation}_{direction}_{spec.name}", is_incoming=direction == "in"
        ): values
        for spec, values in features.items()
        for direction in (("out", "in") if spec.kind in ("rows", "total", "number") else ("out",))
    }


def needs_row_count(columns: TypedColumns, features: Iterable[FeatureSpec]) -> bool:
    """Return whether a node has several rows, and no feature counts them or has their name."""
    has_count = any(spec.kind == "rows" or spec.name == ROW_COUNT.name for spec in features)
    return not has_count and bool(np.bincount(columns.source.node_indices).max() > 1)


def split_by_currency(spec: FeatureSpec, columns: TypedColumns) -> list[FeatureSpec]:
    """Return a feature per currency if the column of `spec` holds money, and otherwise `spec`."""
    if spec.kind == "rows" or spec.kind in _ROLES:
        return [spec]
    if (currencies := columns.read_currencies(spec.column)) is None:
        return [spec]
    names = list(currencies.categories)
    return [
        replace(spec, name=f"{spec.name}_{name}" if len(names) > 1 else spec.name, currency=name)
        for name in names
    ]
