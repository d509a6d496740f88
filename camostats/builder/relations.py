"""Parse the columns that a relation's specification names, and create the rule that links them."""

import logging
from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np
import pandas as pd

from camostats import io
from camostats.builder.columns import TypedColumns
from camostats.builder.ids import index_accounts
from camostats.builder.specs import RelationSpec
from camostats.core import MISSING_TICK, SECONDS_PER_DAY, RelationRule, to_string_index
from camostats.errors import CamostatsError

log = logging.getLogger("camostats")


class RuleFactory:
    """The rules of one table, whose nodes and link targets are already indexed."""

    def __init__(self, columns: TypedColumns) -> None:
        self.columns, self.recipe = columns, columns.recipe

    def create_rules(self) -> list[tuple[str, RelationRule]]:
        """Add the columns that the table's relations read, and return each with its name."""
        rules = self._create_transfer_rules() if self.columns.role == "events" else []
        rules += [(spec.name, self._create_rule(spec)) for spec in self.columns.specs]
        return [(name, replace(rule, table_index=self.columns.index)) for name, rule in rules]

    def _create_transfer_rules(self) -> list[tuple[str, RelationRule]]:
        recipe, target = self.recipe, self.columns.target_column
        if recipe.source is None or recipe.target is None:
            return []
        if recipe.has_account_transfers:
            rule = RelationRule("link", (target,), accounts=("node", target))
            negative_rule = f"{recipe.relation}_negative", replace(rule, is_negative=True)
            return [
                (str(recipe.relation), rule),
                *[negative_rule] * bool(recipe.has_negative_amounts),
            ]
        accounts = index_accounts(self.columns.frame, (recipe.source, recipe.target), recipe)
        source, target = (
            self.columns.add_column(name, "account", values.copy)
            for name, values in zip((recipe.source, recipe.target), accounts, strict=True)
        )
        rule = RelationRule("same", (source,), max_group=recipe.max_group)
        return [
            (f"{recipe.relation}_source", replace(rule, accounts=(source, target))),
            (f"{recipe.relation}_target", replace(rule, columns=(target,))),
        ]

    def _create_rule(self, spec: RelationSpec) -> RelationRule:
        if spec.kind == "link":
            return RelationRule("link", (self.columns.link_columns[spec],))
        is_text, frame = spec.kind == "similar", self.columns.frame
        role, parse = ("text", self._parse_texts) if is_text else ("key", self._parse_keys)
        names = tuple(
            self.columns.add_column(name, role, partial(parse, frame[name]))
            for name in spec.columns
        )
        if is_text:
            return RelationRule("similar", names, None, spec.quantity, spec.has_unit)
        rule = RelationRule(spec.kind, names, max_group=self.recipe.max_group)
        if spec.time_column is None:
            return rule
        tick_column, window = self._parse_window(spec, spec.time_column)
        return replace(rule, tick_column=tick_column, quantity=window)

    def _parse_keys(self, column: pd.Series) -> pd.Categorical:
        options = self.recipe.parse_options
        if column.dtype.kind in "iu":
            codes, integers = pd.factorize(column)
            return self._remove_placeholders(column, codes, to_string_index(integers))
        codes, values = io.factorize_cells(column, partial(io.parse_ids, is_exact=options.is_exact))
        if options.is_case_insensitive(column.name):
            codes, values = io.merge_case_variants(codes, values)
        return self._remove_placeholders(column, codes, values)

    def _parse_texts(self, column: pd.Series) -> pd.Categorical:
        return self._remove_placeholders(column, *pd.factorize(io.parse_text(column)))

    def _remove_placeholders(
        self, column: pd.Series, codes: np.ndarray, values: pd.Index
    ) -> pd.Categorical:
        is_placeholder = self.recipe.placeholders.find_in_column(str(column.name), values, codes)
        if is_placeholder.any():
            codes = np.where(np.append(is_placeholder, True)[codes], -1, codes)
        return pd.Categorical.from_codes(codes, values.rename(None), validate=False)

    def _parse_window(self, spec: RelationSpec, name: str) -> tuple[str, Fraction]:
        """Add the time column `name` as ticks, and return its new name and the window in ticks."""
        table, options = self.columns.frame, self.recipe.parse_options
        if options.is_exact and spec.has_unit:  # recipe version 1 reads 20240331 only with a unit
            formats = options.inferred_formats | {io.get_kind_key(name): "compact"}
            times = io.read_times(table, name, replace(options, inferred_formats=formats))
        else:
            times = self.columns.read_times(name, options)
        if times.is_valid.any() and times.is_date != spec.has_unit:
            raise CamostatsError(
                f"column {name} holds dates; add a unit to the window of {spec.name}, as in 7d"
                if times.is_date
                else f"column {name} holds numbers, whose unit is unknown; give the window of "
                f"{spec.name} as a number in that unit ({float(spec.quantity):.15g} for seconds)"
            )
        if 0 < spec.quantity < SECONDS_PER_DAY and times.has_only_days(options.time_zone):
            log.warning(
                f"Column {name} holds days without clock times, so {spec.name} links all rows of "
                f"a day; name the column of clock times too, as in {name}+CLOCK"
            )
        missing_tick = np.nan if times.ticks.dtype.kind == "f" else MISSING_TICK
        ticks = np.where(times.is_valid, times.ticks, missing_tick)
        return self.columns.add_column(name, "ticks", lambda: ticks), spec.quantity * times.scale
