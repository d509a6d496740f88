"""Parse when each row arrived, and when its label became known."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from camostats import io
from camostats.builder.columns import TypedColumns
from camostats.core import FRAUD, reduce_by_node
from camostats.errors import CamostatsError, format_list

log = logging.getLogger("camostats")


@dataclass(frozen=True)
class Timing:
    """The first time `column` with a value, and whether it holds dates; None if there is none."""

    column: str
    is_date: bool | None
    zone: str | None

    @classmethod
    def add_times(cls, tables: Sequence[TypedColumns]) -> "Timing | None":
        """Add the column `time` to each table that has times. Return None if no table has any."""
        event_tables = [columns for columns in tables if columns.role == "events"]
        node_tables = [columns for columns in tables if columns.role == "nodes"]
        timed_tables = [columns for columns in event_tables if columns.recipe.time is not None]
        if not timed_tables:
            return None
        first = timed_tables[0]
        if first.recipe.name is None:  # without a recipe file, a nodes table may have the times
            timed_tables = [
                next(
                    (c for c in tables if io.has_time_columns(c.frame, str(first.recipe.time))),
                    first,
                )
            ]
        timing = cls(str(first.recipe.time), None, first.options.time_zone)
        for columns in timed_tables:
            times = columns.read_times(name := str(columns.recipe.time), columns.options)
            if timing.is_date is None and times.is_valid.any():
                timing = replace(timing, column=name, is_date=times.is_date)
            if columns.options.time_zone and timing.is_date is False:
                raise CamostatsError(f"column {name} holds numbers, so omit --time-zone")
            columns.values["time"] = timing._read_times(columns, name)
        for columns in (columns for columns in event_tables if columns.recipe.time is None):
            log.warning(
                f"Table {columns.recipe.name} has no time, so its rows count as always known"
            )
        timing._add_validity_times(node_tables, tables[-1].recipe.valid_from, timed_tables[0].role)
        return timing

    def _add_validity_times(
        self, tables: list[TypedColumns], name: str | None, timed_role: str
    ) -> None:
        if name is None:
            return
        if not tables or timed_role != "events":
            raise CamostatsError("--valid-from needs --nodes, and --time in the main table")
        for columns in [c for c in tables if io.has_time_columns(c.frame, name)] or tables:
            columns.values["time"] = self._read_times(columns, name)

    @property
    def time_zone(self) -> str | None:
        return (self.zone or "UTC") if self.is_date else None

    def add_label_times(self, columns: TypedColumns, node_times: np.ndarray) -> None:
        """Add the column `label_time`. In a table without times, a row arrives with its node."""
        recipe, labels = columns.recipe, columns.values.get("label")
        arrival_times = columns.values.get("time", node_times[columns.values["node"]])
        if recipe.label_time is None:
            text = "0" if self.is_date is None else recipe.label_delay or "0"
            delay = io.parse_duration(text, "label_delay", is_date=bool(self.is_date))
            columns.values["label_time"] = arrival_times + delay
        elif labels is not None:
            label_times = np.full(len(labels), np.nan)
            if columns.role != "unlisted":
                label_times = self._read_times(columns, recipe.label_time)
            is_early = label_times < arrival_times
            columns.values["label_time"] = np.where(is_early, arrival_times, label_times)
            if count := np.count_nonzero(np.isnan(label_times) & (labels == FRAUD)):
                log.warning(
                    f"{count:,} fraud rows have an empty {recipe.label_time}, so no model can "
                    "learn from them, and they count only for testing"
                )

    def _read_times(self, columns: TypedColumns, name: str) -> np.ndarray:
        times = columns.read_times(name, columns.options)
        if times.is_valid.any() and self.is_date not in (None, times.is_date):
            kinds = ("dates", "numbers") if times.is_date else ("numbers", "dates")
            raise CamostatsError(
                f"column {name} holds {kinds[0]} and column {self.column} {kinds[1]}; "
                "write both in the same way"
            )
        return times.to_float()


def aggregate_table_times(columns: TypedColumns, n_nodes: int) -> np.ndarray:
    """Return the latest time of each node in one table."""
    return reduce_by_node(np.fmax, columns.values["time"], columns.values["node"], n_nodes)


def warn_of_undated_nodes(times: np.ndarray, ids: pd.Index, column: str) -> None:
    if len(undated_ids := ids[np.isnan(times)]):
        log.warning(
            f"{len(undated_ids):,} nodes have no time in column {column}, such as "
            f"{format_list(undated_ids[:3])}; a split by time leaves them out"
        )
