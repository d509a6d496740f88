"""The typed rows of a table, and the node data that they determine."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from camostats.core.events.aggregation import reduce_by_node
from camostats.core.events.rules import FeatureRule, RelationRule
from camostats.core.labels import NORMAL, UNKNOWN, is_label_known
from camostats.core.node_index import PositionalFrame
from camostats.core.relations.base import Relation

_DTYPES = {
    "node": "i4",
    "time": "f8",
    "label": "i1",
    "label_time": "f8",
    "amount": "f8",
    "currency": "category",
}
RESERVED_COLUMNS = tuple(_DTYPES)


@dataclass(frozen=True, eq=False, repr=False)
class EventTable:
    """The typed rows from which `build` derived a graph, as `Graph.events`.

    Parameters
    ----------
    tables : tuple of pandas.DataFrame
        The tables of events, and then the nodes tables, each in the order of its file. Each has
        the column `node`, an index into `Graph.nodes`. Where given, it has `time`, `label`,
        `label_time`, `amount` and `currency`, with times as in `Graph.times`. The other columns are
        those that `relations` and `features` read. The tables must not be modified.
    n_nodes : int
        The number of nodes.
    relations, features : mapping
        By name, the rule that derives each relation and each feature.
    nodes_are_rows : bool
        True if each node is one event, and false if a node is an account that collects events.
    event_table_count : int, default 1
        The number of `tables` that hold events.

    Examples
    --------
    >>> import pandas as pd
    >>> import camostats as cs
    >>> table = pd.DataFrame({"user": ["a", "b", "a"], "ip": ["x", "x", "y"], "day": [1, 2, 3]})
    >>> graph = cs.build(table, node="user", same="ip", time="day", features=[])
    >>> graph.events.rows[["node", "time", "ip"]]
       node  time ip
    0     0   1.0  x
    1     1   2.0  x
    2     0   3.0  y
    """

    tables: tuple[pd.DataFrame, ...]
    n_nodes: int
    relations: Mapping[str, RelationRule]
    features: Mapping[str, FeatureRule]
    nodes_are_rows: bool
    event_table_count: int = 1

    @property
    def rows(self) -> pd.DataFrame:
        """The first table of events."""
        return self.tables[0]

    @property
    def has_times(self) -> bool:
        """Whether a table of events has the column `time`."""
        return bool(_list_timed_tables(self))

    @property
    def times(self) -> np.ndarray:
        """The times of all events that have one."""
        times = np.concatenate(
            [[], *(self.tables[index]["time"] for index in _list_timed_tables(self))]
        )
        return times[~np.isnan(times)]

    def __repr__(self) -> str:
        event_count = sum(map(len, self.tables[: self.event_table_count]))
        return f"<EventTable: {event_count:,} events of {self.n_nodes:,} nodes>"


def validate_events(events: EventTable) -> None:
    """Raise `ValueError`, `TypeError` or `LookupError` if a rule or a column is invalid."""
    if events.event_table_count not in range(1, len(events.tables) + 1):
        raise ValueError("invalid table count in the events")
    for rule in events.relations.values():
        rule.validate(events.tables[rule.table_index])
    for feature in events.features.values():
        feature.validate(events.tables[feature.table_index])
    for table in events.tables:
        if any(name in table and table[name].dtype != dtype for name, dtype in _DTYPES.items()):
            raise ValueError("invalid column type in the events")
    node_columns = [(table["node"], 0) for table in events.tables]
    node_columns += [
        (table[name], -1)
        for index, table in enumerate(events.tables)
        for name in _list_link_columns(events, index)
    ]
    for feature in events.features.values():
        if feature.node_column not in ("node", *_list_link_columns(events, feature.table_index)):
            raise ValueError("invalid feature rule in the events")
    for column, min_index in node_columns:
        if not column.between(min_index, events.n_nodes - 1).all():
            raise ValueError("invalid node index in the events")


def derive_relations(events: EventTable) -> dict[str, Relation]:
    rules = events.relations.items()
    return {
        name: rule.build_relation(name, events.tables[rule.table_index], events.n_nodes)
        for name, rule in rules
    }


def derive_features(events: EventTable, *, sort_values: bool = False) -> PositionalFrame | None:
    """Aggregate the features. Of a nodes table with times, a node reads its current rows.

    With `sort_values`, the order of the rows does not even affect the rounding.
    """
    tables = [select_current_rows(events, index) for index in range(len(events.tables))]
    columns = {
        name: rule.compute_values(tables[rule.table_index], events.n_nodes, sort_values)
        for name, rule in events.features.items()
    }
    return PositionalFrame(pd.DataFrame(columns, copy=False)) if columns else None


def select_current_rows(events: EventTable, index: int) -> pd.DataFrame:
    """Return a table or, of a nodes table with times, the rows that apply at each node's time."""
    table = events.tables[index]
    if index < events.event_table_count or "time" not in table or not events.has_times:
        return table
    nodes, times = table["node"].to_numpy(), table["time"].fillna(-np.inf).to_numpy()
    times = np.where(times <= np.fmax(derive_times(events), -np.inf)[nodes], times, np.nan)
    return table[times == reduce_by_node(np.fmax, times, nodes, events.n_nodes)[nodes]]


def derive_amounts(events: EventTable) -> np.ndarray | None:
    """Return each node's total in the first table with amounts and its main currency, or NaN."""
    if (table := next((table for table in events.tables if "amount" in table), None)) is None:
        return None
    nodes, amounts = table["node"].to_numpy(), table["amount"].to_numpy()
    is_valid = np.isfinite(amounts)
    if "currency" in table:
        is_valid &= table["currency"].cat.codes.to_numpy() == 0
    totals = np.bincount(nodes[is_valid], amounts[is_valid], events.n_nodes)
    return np.where(np.bincount(nodes[is_valid], minlength=events.n_nodes), totals, np.nan)


def derive_times(events: EventTable) -> np.ndarray:
    """Return the time of each node's last event or, if it has none, of the first that names it."""
    last_times = np.full(events.n_nodes, np.nan)
    for table in (events.tables[index] for index in _list_timed_tables(events)):
        np.fmax.at(last_times, table["node"].to_numpy(), table["time"].to_numpy())
    if (is_missing := np.isnan(last_times)).any():
        last_times[is_missing] = derive_first_times(events)[is_missing]
    return last_times


def derive_first_times(events: EventTable) -> np.ndarray:
    """Return the time of the first event that belongs to each node or links to it."""
    first_times = np.full(events.n_nodes + 1, np.nan)
    for index in _list_timed_tables(events):
        table = events.tables[index]
        for name in "node", *_list_link_columns(events, index):
            np.fmin.at(first_times, table[name].to_numpy(), table["time"].to_numpy())
    return first_times[:-1]  # the last element is that of the missing target, −1


def derive_arrival_times(events: EventTable | None, times: np.ndarray) -> np.ndarray:
    """Return the nodes' `times` or, if they are accounts, the times of their first events."""
    if events is None or not events.has_times or events.nodes_are_rows:
        return times
    return derive_first_times(events)


def derive_label_times(events: EventTable, labels: np.ndarray | None) -> np.ndarray | None:
    """Return the earliest label time of the rows that have their node's label, of `labels`."""
    label_times = None
    for table in (table for table in events.tables if "label_time" in table):
        nodes, times = table["node"].to_numpy(), table["label_time"].to_numpy()
        if "label" in table and labels is not None:
            times = np.where(table["label"].to_numpy() == labels[nodes], times, np.nan)
        times = reduce_by_node(np.fmin, times, nodes, events.n_nodes)
        label_times = times if label_times is None else np.fmin(label_times, times)
    return label_times


def find_cleared_nodes(events: EventTable) -> np.ndarray:
    """Return the mask of the nodes that have a normal row."""
    is_cleared = np.zeros(events.n_nodes, bool)
    for table in (table for table in events.tables if "label" in table):
        is_cleared[table["node"].to_numpy()[table["label"].to_numpy() == NORMAL]] = True
    return is_cleared


def _list_timed_tables(events: EventTable) -> list[int]:
    return [index for index in range(events.event_table_count) if "time" in events.tables[index]]


def _list_link_columns(events: EventTable, table_index: int) -> list[str]:
    """List the columns of a table that hold the index of a linked node."""
    rules = (rule for rule in events.relations.values() if rule.table_index == table_index)
    return list(dict.fromkeys(rule.columns[0] for rule in rules if rule.kind == "link"))


def select_past_events(events: EventTable, time: float) -> EventTable:
    """Return the rows before `time`, without the labels and label times that came later."""
    tables = []
    for index, table in enumerate(events.tables):
        times = table["time"].to_numpy() if "time" in table else np.full(len(table), np.nan)
        # An undated row is always valid, unless it is among timed events.
        table = table[times < time if index in _list_timed_tables(events) else ~(times >= time)]
        if "label_time" in table:
            label_times = table["label_time"].to_numpy()
            changes: dict[str, Any] = {
                "label_time": np.where(label_times < time, label_times, np.nan)
            }
            if "label" in table:
                labels = table["label"].to_numpy()
                is_known = is_label_known(labels, label_times, time)
                changes["label"] = np.where(is_known, labels, np.int8(UNKNOWN))
            table = table.assign(**changes)
        tables.append(table.reset_index(drop=True))
    return replace(events, tables=tuple(tables))


def select_later_events(events: EventTable, time: float) -> EventTable:
    """Return the timed events from `time` on, with all rows of the other tables."""
    tables = list(events.tables)
    for index in _list_timed_tables(events):
        tables[index] = tables[index][tables[index]["time"] >= time].reset_index(drop=True)
    return replace(events, tables=tuple(tables))


def select_nodes(events: EventTable, nodes: np.ndarray) -> EventTable:
    """Return the rows of `nodes`, in which `nodes[i]` becomes node i and other targets −1."""
    new_indices = np.full(events.n_nodes + 1, -1, np.int32)
    new_indices[nodes] = np.arange(len(nodes))
    tables = []
    for index, table in enumerate(events.tables):
        names = ["node", *_list_link_columns(events, index)]
        table = table.assign(**{name: new_indices[table[name].to_numpy()] for name in names})
        is_selected = table["node"].to_numpy() >= 0
        tables.append(table if is_selected.all() else table[is_selected].reset_index(drop=True))
    return replace(events, tables=tuple(tables), n_nodes=len(nodes))
