"""Views of a graph with times, whose nodes are in an order that does not depend on the file's."""

from typing import Any

import numpy as np
import pandas as pd

from camostats.core.events import table as event_table
from camostats.core.events.aggregation import find_last_rows
from camostats.core.events.rules import RelationRule
from camostats.core.events.table import EventTable
from camostats.core.graph import Graph
from camostats.core.node_index import PositionalFrame
from camostats.core.relations.base import Relation, make_readonly
from camostats.core.relations.groups import GroupRelation
from camostats.core.relations.past import Histories, PastRelation
from camostats.core.relations.transfers import select_transfers
from camostats.parallel import run_concurrently

View = tuple[Graph, np.ndarray]  # a graph, and for each of its nodes the row in the original graph


def has_timed_rows(graph: Graph) -> bool:
    """Return whether each node arrives at one time, rather than collecting events over time."""
    events = graph.events
    has_accounts = events is not None and events.has_times and not events.nodes_are_rows
    return graph.times is not None and not has_accounts


def is_past_view(graph: Graph) -> bool:
    """Return whether `graph` is a result of `create_past_view`."""
    return all(isinstance(relation, PastRelation) for relation in graph.relations.values())


def create_past_view(graph: Graph, *, sort_ties: bool = True) -> View:
    """Return `graph` in time order, with a `PastRelation` in place of each relation.

    No later node affects the index or the edges of a node. Nodes without a time are last. Unless
    `sort_ties`, nodes with equal times keep their order, which affects only rounding and sampling.
    """
    times = np.full(graph.n_nodes, np.nan) if graph.times is None else graph.times
    order = _sort_nodes(graph, times) if sort_ties else np.argsort(times, kind="stable")
    times, events = make_readonly(times[order], np.float64), graph.events

    def create_relation(name: str) -> PastRelation:
        rule = events and events.relations[name]
        if rule and rule.kind == "similar":  # the vocabulary and the cutoff depend on later texts
            return PastRelation(Histories.from_keys(np.full(graph.n_nodes, -1)), times)
        if events and rule and events.nodes_are_rows and rule.kind != "link":
            return _derive_past_relation(rule, _select_keys(events, rule, order), times)
        relation = graph.relations[name]
        if isinstance(relation, GroupRelation) and has_only_cliques(relation):
            keys = np.where(np.isnan(times), -1, relation.label_components()[order])
            return PastRelation(Histories.from_keys(keys), times)
        return PastRelation.from_relation(relation, order, times)

    jobs = [lambda name=name: create_relation(name) for name in graph.relations]
    relations = dict(zip(graph.relations, run_concurrently(jobs), strict=True))
    for name, relation in graph.relations.items():
        if relation.transfers is not None and relation.transfers.are_nodes:
            relations[name].transfers = select_transfers(relation.transfers, order)
    return _reorder_nodes(graph, order, relations=relations, times=times), order


def create_account_view(graph: Graph) -> View:
    """Return `graph` with its nodes in the order of their first events, if it has timed events."""
    if graph.events is None or not graph.events.has_times:
        return graph, np.arange(graph.n_nodes)
    order = _sort_nodes(graph, event_table.derive_first_times(graph.events))
    events = event_table.select_nodes(graph.events, order)
    changes: dict[str, Any] = {"relations": event_table.derive_relations(events)}
    if not events.nodes_are_rows:
        changes["features"] = event_table.derive_features(events, sort_values=True)
    return _reorder_nodes(graph, order, **changes), order


def hash_nodes(graph: Graph, rows: np.ndarray) -> np.ndarray:
    """Hash the ids of `rows` or, without ids, their features, amounts and keys."""
    if graph.ids is not None:
        return pd.util.hash_array(graph.ids[rows].to_numpy(), categorize=False)
    columns = [graph.features.iloc[rows].reset_index(drop=True), pd.Series(np.zeros(len(rows)))]
    if graph.events is not None:  # without ids, event i belongs to node i
        names = [name for rule in graph.events.relations.values() for name in rule.columns]
        names += ["amount"] * ("amount" in graph.events.rows)
        columns.append(graph.events.rows[names].iloc[rows].reset_index(drop=True))
    return pd.util.hash_pandas_object(pd.concat(columns, axis=1), index=False).to_numpy()


def _sort_nodes(graph: Graph, times: np.ndarray) -> np.ndarray:
    """Return the rows of `graph` in the order of `times`, and of their hashes within ties."""
    order = np.argsort(times, kind="stable")
    times = times[order]
    is_repeat = np.append(
        False, ~(times[1:] > times[:-1]) & (np.isnan(times[1:]) == np.isnan(times[:-1]))
    )
    positions = np.flatnonzero(is_repeat | np.roll(is_repeat, -1))
    if len(order) and len(positions):
        rows = order[positions]
        order[positions] = rows[np.lexsort((hash_nodes(graph, rows), times[positions]))]
    return order


def _reorder_nodes(graph: Graph, order: np.ndarray, **changes: Any) -> Graph:
    if not _is_identity(order, graph.n_nodes):
        arrays = graph.get_node_arrays().items()
        changes = {name: array[order] for name, array in arrays if name not in changes} | changes
        if "features" not in changes:
            changes["features"] = PositionalFrame(graph.features.reset_index(drop=True).take(order))
        changes["ids"] = graph.node_index.select_nodes(order)
    return graph.replace(**changes, copy=False)


def _is_identity(indices: np.ndarray, count: int) -> bool:
    """Return whether `indices`, which are below `count`, are 0 to `count` − 1 in order."""
    return len(indices) == count and bool(
        (indices[:1] == 0).all() and (indices[1:] > indices[:-1]).all()
    )


def _select_keys(events: EventTable, rule: RelationRule, order: np.ndarray) -> pd.DataFrame:
    """Return the columns of `rule` for the latest row of each node in `order`."""
    table = event_table.select_current_rows(events, rule.table_index)
    indices = find_last_rows(table, events.n_nodes)[order]
    rows = table[list(dict.fromkeys(filter(None, (*rule.columns, rule.tick_column))))]
    if indices.min(initial=0) < 0:  # a node without a row has no key
        numbers = rows.select_dtypes(exclude="category").items()
        ticks = {name: np.append(values, 0)[indices] for name, values in numbers}
        return rows.reset_index(drop=True).reindex(indices).assign(**ticks)
    return rows if _is_identity(indices, len(rows)) else rows.take(indices)


def _derive_past_relation(
    rule: RelationRule, rows: pd.DataFrame, times: np.ndarray
) -> PastRelation:
    """Return the relation of a key. It is expanded to edges if its ticks do not follow `times`."""
    keys, (ticks, window) = rule.encode_keys(rows), rule.get_ticks(rows)
    keys[np.isnan(times)] = -1
    histories = Histories.from_keys(keys)
    if rule.max_group is not None:  # a key is ignored from the time when it is too large
        keys[PastRelation(histories, times).degrees >= rule.max_group] = -1
        histories = Histories.from_keys(keys)
    if ticks is not None:
        sorted_ticks = ticks[histories.members]
        descents = 1 + np.flatnonzero(sorted_ticks[1:] < sorted_ticks[:-1])
        if not np.isin(descents, histories.offsets).all():
            relation = GroupRelation.from_keys(keys, ticks, window)
            return PastRelation.from_relation(relation, np.arange(len(keys)), times)
    return PastRelation(histories, times, ticks, window, rows[list(rule.columns)])


def has_only_cliques(relation: Relation) -> bool:
    """Return whether every span of a `GroupRelation` equals that of its first member."""
    first_members = relation.members[relation.starts]
    return bool((relation.stops[first_members] == relation.stops).all())
