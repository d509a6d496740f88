"""Relation specifications, such as `USU=rating@date:7d`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

import pandas as pd

from camostats.core import split_names
from camostats.errors import CamostatsError
from camostats.io import (
    QUANTITY_PATTERN,
    SECONDS_PER_UNIT,
    find_column,
    find_time_columns,
    match_columns,
)

Specs = str | Iterable[str] | Mapping[str, str | Sequence[str]]

SYNTAX = {
    "same": "NAME=COL[+COL]",
    "near": "NAME=COL[+COL]@TIME:7d",
    "similar": "NAME=COL:5%",
    "link": "NAME=COL[+COL]",
}


@dataclass(frozen=True)
class RelationSpec:
    """A parsed relation specification.

    For `near`, `quantity` is the window, in seconds if `has_unit`. For `similar`, it is a fraction
    of all pairs if `has_unit`, and otherwise a neighbour count.
    """

    kind: str
    name: str
    text: str  # the original specification without `NAME=`
    columns: tuple[str, ...]
    time_column: str | None
    quantity: Fraction
    has_unit: bool

    @property
    def source_columns(self) -> set[str]:
        """The names of all columns that the relation may read."""
        return {*self.columns, *split_time_columns(self.time_column)}


def split_time_columns(name: str | None) -> list[str]:
    """Return the names that a time option may refer to: itself, and the two of `DAY+CLOCK`."""
    return [] if name is None else [name, *name.split("+", 1)]


def parse_relation_specs(
    tables: Sequence[pd.DataFrame], **specs_by_kind: Specs
) -> list[list[RelationSpec]]:
    """Assign each specification to the first of `tables` that has its columns."""
    specs: list[list[RelationSpec]] = [[] for _ in tables]
    for kind, kind_specs in specs_by_kind.items():
        for name, text in _iterate_named_specs(kind_specs):
            errors = []
            for table, table_specs in zip(tables, specs, strict=True):
                try:
                    table_specs.append(_parse_spec(table, kind, name, text))
                    break
                except CamostatsError as error:
                    errors.append(error)
            else:
                raise errors[0]
    return specs


def _iterate_named_specs(specs: Specs) -> Iterator[tuple[str | None, str]]:
    if isinstance(specs, Mapping):
        for name, spec in specs.items():
            yield str(name), spec if isinstance(spec, str) else "+".join(spec)
        return
    for spec in [specs] if isinstance(specs, str) else specs:
        name, separator, text = spec.partition("=")
        yield (name.strip(), text) if separator else (None, spec)


def _parse_spec(table: pd.DataFrame, kind: str, name: str | None, text: str) -> RelationSpec:
    def make_error(problem: str) -> CamostatsError:
        argument = text if name is None else f"{name}={text}"
        return CamostatsError(f"--{kind} {argument!r}: {problem}; the syntax is {SYNTAX[kind]}")

    keys, time_column, quantity, unit = text, None, Fraction(0), ""
    if kind in ("near", "similar"):
        keys, separator, suffix = text.rpartition(":")
        if not separator or not (match := QUANTITY_PATTERN.fullmatch(suffix.lower())):
            raise make_error("expected a colon and a number at the end")
        quantity, unit = Fraction(match[1]), match[2]
    if kind == "near":
        keys, separator, time_column = keys.rpartition("@")
        if not separator:
            raise make_error("expected @ and a time column")
        if unit and unit not in SECONDS_PER_UNIT:
            raise make_error(f"unknown unit {unit!r}, expected ms, s, min, h, d or w")
        time_column = "+".join(find_time_columns(table, time_column))
        quantity *= SECONDS_PER_UNIT.get(unit, 1)
    elif kind == "similar":
        if unit == "%" and 0 < quantity <= 100:
            quantity /= 100
        elif unit or quantity.denominator != 1 or not quantity:
            raise make_error("expected a percentage in (0, 100] or a neighbour count >= 1")
    columns = parse_columns(table, keys)
    if not columns and kind != "near":
        raise make_error("expected a column")
    if name is None:
        name = "_".join([*columns, time_column] if time_column else columns)
    if "," in name or not name.strip("-_ ") or not name.isprintable():
        raise make_error("expected a printable relation name without commas")
    return RelationSpec(kind, name, text, columns, time_column, quantity, bool(unit))


def parse_columns(table: pd.DataFrame, text: str) -> tuple[str, ...]:
    """Return the columns of `table` that `COL[+COL]` names."""
    if not text.strip():
        return ()
    names = [text] if match_columns(table, text) else text.split("+")
    return tuple(find_column(table, name) for name in split_names(names, table.columns))
