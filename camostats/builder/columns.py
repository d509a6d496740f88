"""Collect the typed columns of one table of an `EventTable`."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from camostats import io
from camostats.builder.currencies import read_currencies
from camostats.builder.recipes import Recipe
from camostats.builder.specs import RelationSpec
from camostats.core import RESERVED_COLUMNS


class TypedColumns:
    """One input table, the options by which it is read, and its parsed columns.

    `role` is "events", "nodes", "frauds" for a fraud list, or "unlisted" for the normal labels that
    it implies. `index_nodes` sets `index`, `source` and the targets. A column that is read in two
    ways is stored twice.
    """

    index: int
    source: io.NodeRows

    def __init__(
        self, frame: pd.DataFrame, role: str, recipe: Recipe, specs: list[RelationSpec]
    ) -> None:
        self.frame, self.role, self.recipe, self.specs = frame, role, recipe, specs
        self.options = recipe.parse_options
        self.values: dict[str, Any] = {}
        self.link_columns: dict[RelationSpec, str] = {}  # the names of the columns of node indices
        self.target_column = ""  # the same, for transfers between accounts
        self._names: dict[tuple[str, str], str] = {}
        self._times: dict[tuple[str, ...], io.Times] = {}
        self._currencies: dict[str, pd.Categorical | None] = {}

    def add_column(self, source_name: str, role: str, parse: Callable[[], Any]) -> str:
        """Store `parse()` unless `source_name` is already stored in `role`, and return its name."""
        if (source_name, role) not in self._names:
            name = source_name
            while name in self.values or name in RESERVED_COLUMNS:
                name = f"{name} ({role})"
            # A copy, because numbers can share the memory of the caller's DataFrame.
            self.values[name], self._names[source_name, role] = parse().copy(), name
        return self._names[source_name, role]

    def read_times(self, name: str, options: io.ParseOptions) -> io.Times:
        """Parse the time column `name` once, however many options name it."""
        key = tuple(io.find_time_columns(self.frame, name))
        if key not in self._times:
            self._times[key] = io.read_times(self.frame, name, options)
        return self._times[key]

    def read_currencies(self, name: str) -> pd.Categorical | None:
        """Return the currency of each cell of the column `name`, or None if it has none."""
        if name not in self._currencies:
            self._currencies[name] = read_currencies(self.frame, name, self.recipe)
        return self._currencies[name]

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.values, copy=False)
