"""The options and inferred settings of `build`, stored so that a later table is built by them."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, fields, is_dataclass
from types import UnionType
from typing import Any, Self, get_args, get_origin

from camostats.builder.placeholders import PlaceholderRules
from camostats.builder.specs import SYNTAX
from camostats.core import resolve_time_zone
from camostats.errors import CamostatsError
from camostats.io import ParseOptions

_VERSION = 2
# The field of `Recipe` for each stored key that version 1 lacks.
_OPTIONAL_FIELDS = {
    "merges_rows": "merges_rows",
    "amount": "amount",
    "label_delay": "label_delay",
    "label_time": "label_time",
    "valid_from": "valid_from",
    "source": "source",
    "target": "target",
    "relation": "relation",
    "negative": "has_negative_amounts",
    "currency": "currency",
    "currencies": "currencies",
    "unlisted": "unlisted",
    "name": "name",
}

AGGREGATES = ("mean", "sum", "min", "max", "std", "distinct")
_KINDS = (*AGGREGATES, "number", "date", "category", "total", "rows")


@dataclass(frozen=True)
class FeatureSpec:
    """The source column of a feature, and its `kind`: one of `_KINDS`."""

    name: str
    table_index: int  # 0 for the main table, and from 1 for the nodes tables
    column: str
    kind: str
    is_incoming: bool = False  # whether a transfer counts for its target, instead of its source
    currency: str | None = None  # if given, the values in other currencies are missing

    def __post_init__(self) -> None:
        if self.table_index < 0 or self.kind not in _KINDS:
            raise ValueError(f"invalid table_index or kind in {self}")

    def to_dict(self) -> dict[str, Any]:
        stored = {
            "name": self.name,
            "table": self.table_index,
            "column": self.column,
            "reading": self.kind,
        }
        return stored | {"incoming": self.is_incoming, "currency": self.currency}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        name, table, column, kind = (stored[key] for key in ("name", "table", "column", "reading"))
        return cls(name, table, column, kind, stored.get("incoming", False), stored.get("currency"))


@dataclass(frozen=True)
class Recipe:
    """The resolved arguments of `build`, for its main table and its nodes tables."""

    node: str | None
    label: str | None
    fraud_value: str | None
    normal_value: str | None
    any_fraud: bool
    relations: dict[str, dict[str, str]]  # specifications by kind and name
    features: list[FeatureSpec] | None  # None until the default features are inferred
    time: str | None
    max_group: int | None
    placeholders: PlaceholderRules
    parse_options: ParseOptions
    merges_rows: bool | None = None  # whether the original table repeated an id; None if unknown
    amount: str | None = None
    label_delay: str | None = None
    label_time: str | None = None
    valid_from: str | None = None
    source: str | None = None
    target: str | None = None
    relation: str | None = None  # the name of the transfers
    has_negative_amounts: bool | None = None  # None until the first table is read
    currency: str | None = None
    # The currencies of each column of money, the most frequent first; None: never told apart.
    currencies: dict[str, list[str]] | None = None
    unlisted: str | None = None  # the label of the nodes outside a fraud list, if there is one
    name: str | None = None  # of a table in a recipe file
    is_stored: bool = False  # whether it was restored for a later table; not saved

    @property
    def has_account_transfers(self) -> bool:
        """Whether the rows are transfers, and the nodes their accounts."""
        return self.source is not None and self.node is None

    def to_dict(self) -> dict[str, Any]:
        """Return the stored form. Its keys are part of the store and checkpoint formats."""
        return {
            "version": _VERSION,
            "node": self.node,
            "label": self.label,
            "fraud_value": self.fraud_value,
            "normal_value": self.normal_value,
            "any_fraud": self.any_fraud,
            "relations": self.relations,
            "features": [feature.to_dict() for feature in self.features or ()],
            "time": self.time,
            "max_group": self.max_group,
            "placeholders": {
                "missing": self.placeholders.missing,
                "not_missing": self.placeholders.not_missing,
                "infer": self.placeholders.infer,
                "decisions": self.placeholders.decisions,
            },
            "spelling": {
                "decimal": self.parse_options.decimal,
                "date_order": self.parse_options.date_order,
                "habits": self.parse_options.inferred_formats,
                "case_sensitive": self.parse_options.case_sensitive,
                "time_zone": self.parse_options.time_zone,
            },
            **{key: getattr(self, name) for key, name in _OPTIONAL_FIELDS.items()},
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        """Restore and validate a recipe of version 1 or 2, without modifying `stored`."""
        try:
            stored = deepcopy(dict(stored))
            options = stored["spelling"]
            if stored.get("version", 1) == 1:  # exact matching of keys and placeholders
                placeholders = PlaceholderRules(stored["missing"], infer=False)
                options["case_sensitive"] = None
            else:
                rules = stored["placeholders"]
                placeholders = PlaceholderRules(
                    rules["missing"], rules["not_missing"], rules["infer"], rules["decisions"]
                )
            optional: dict[str, Any] = {name: stored.get(k) for k, name in _OPTIONAL_FIELDS.items()}
            recipe = cls(
                node=stored["node"],
                label=stored["label"],
                fraud_value=stored["fraud_value"],
                normal_value=stored["normal_value"],
                any_fraud=stored["any_fraud"],
                relations=stored["relations"],
                features=list(map(FeatureSpec.from_dict, stored["features"])),
                time=stored["time"],
                max_group=stored["max_group"],
                placeholders=placeholders,
                parse_options=ParseOptions(
                    options["decimal"],
                    options["date_order"],
                    options["habits"],
                    options["case_sensitive"],
                    options.get("time_zone") and resolve_time_zone(options["time_zone"]),
                    placeholders.missing,
                    placeholders.not_missing,
                ),
                **optional,
            )
            if _has_type(recipe, cls) and recipe.relations.keys() <= SYNTAX.keys():
                return recipe
        except (AttributeError, KeyError, TypeError, ValueError):
            pass
        raise CamostatsError("the recipe has a missing or invalid field; build the graph again")


def _has_type(value: Any, annotation: Any) -> bool:
    """Return whether `value` conforms to `annotation`, including its elements and fields."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is UnionType:
        return any(_has_type(value, argument) for argument in arguments)
    if not isinstance(value, origin or annotation):
        return False
    if origin is list:
        return all(_has_type(item, arguments[0]) for item in value)
    if origin is dict:
        return all(isinstance(k, str) and _has_type(v, arguments[1]) for k, v in value.items())
    return not is_dataclass(value) or all(
        _has_type(getattr(value, field.name), field.type) for field in fields(value)
    )
