"""Every relation as a set of shared values, each with the nodes that hold it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse as sp

from camostats.core import Graph, GroupRelation, Relation, RelationRule
from camostats.parallel import kernel, require_memory
from camostats.rings.cliques import cover_with_cliques, is_union_of_cliques

_BYTES_PER_EDGE = 120


@dataclass(frozen=True)
class SharedValues:
    """The values of one relation that at least two nodes hold.

    `holders` is a boolean matrix of shape (values, N), whose columns are the nodes' ranks. If
    `are_edges`, each value is one edge. `cells.iloc[cell_rows[v]]` is any text of value v.
    """

    holders: sp.csr_array
    are_edges: bool = False
    has_window: bool = False
    cells: pd.DataFrame | None = None
    cell_rows: np.ndarray | None = None

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.holders.indptr)

    def format_values(self, values: np.ndarray) -> list[str | None]:
        """Return the text of each of `values`, or None if the graph does not store it."""
        if self.cells is None or self.cell_rows is None or self.cells.columns.empty:
            return [None] * len(values)
        rows = self.cell_rows[values]
        columns = [column.array.take(rows).tolist() for _, column in self.cells.items()]
        return ["+".join(map(str, cells)) for cells in zip(*columns, strict=True)]


def extract_values(graph: Graph, name: str, ranks: np.ndarray) -> SharedValues:
    """Return the values of relation `name`, in which node i has the column `ranks[i]`."""
    relation, events = graph.relations[name], graph.events
    if events is not None and (rule := events.relations[name]).kind in ("same", "near"):
        return _read_keys(rule, events.tables[rule.table_index], ranks)
    if isinstance(relation, GroupRelation):
        keys = _partition_spans(relation.members, relation.stops)
        has_window = bool((np.bincount(keys)[keys] <= relation.degrees).any())
        return SharedValues(_group_holders(keys, ranks, len(ranks))[0], has_window=has_window)
    return _read_edges(relation, name, ranks)


def _read_keys(rule: RelationRule, rows: pd.DataFrame, ranks: np.ndarray) -> SharedValues:
    nodes, keys = ranks[rows["node"].to_numpy()], rule.encode_keys(rows)
    if rule.max_group is not None:
        holders, shared_keys = _group_holders(keys, nodes, len(ranks))
        keys[np.isin(keys, shared_keys[np.diff(holders.indptr) > rule.max_group])] = -1
    ticks, window = rule.get_ticks(rows)
    if ticks is not None:
        row_relation = GroupRelation.from_keys(keys, ticks, window)
        keys = _partition_spans(row_relation.members, row_relation.stops)
    holders, shared_keys = _group_holders(keys, nodes, len(ranks))
    key_rows = np.zeros(keys.max(initial=0) + 2, np.int64)  # the last element is that of key −1
    key_rows[keys] = np.arange(len(keys))
    cells = rows[list(rule.columns)]
    return SharedValues(holders, False, ticks is not None, cells, key_rows[shared_keys])


def _read_edges(relation: Relation, name: str, ranks: np.ndarray) -> SharedValues:
    job = f"searching the {relation.n_edges:,} edges of {name} for rings"
    require_memory(_BYTES_PER_EDGE * relation.n_edges, job, "omit it, or build it with --same")
    indptr, indices = relation.get_rows(np.argsort(ranks))
    shape = (len(ranks),) * 2
    adjacency = sp.csr_array((np.ones(len(indices), bool), ranks[indices], indptr), shape=shape)
    adjacency.sort_indices()
    indices = adjacency.indices.astype(np.int32, copy=False)
    are_edges = relation.transfers is not None or not is_union_of_cliques(indptr, indices)
    if are_edges:
        edges = sp.triu(adjacency, format="coo")
        nodes = np.column_stack([edges.row, edges.col]).ravel()
        keys = np.arange(len(nodes)) // 2
    else:
        keys, nodes = cover_with_cliques(indptr, indices)
    return SharedValues(_group_holders(keys, nodes, len(ranks))[0], are_edges)


def _group_holders(
    keys: np.ndarray, nodes: np.ndarray, n_nodes: int
) -> tuple[sp.csr_array, np.ndarray]:
    """Return the holders of the non-negative `keys` that several `nodes` have, and those keys."""
    is_repeated = (keys >= 0) & (np.bincount(keys + 1)[keys + 1] > 1)
    entries = keys[is_repeated].astype(np.int32), nodes[is_repeated].astype(np.int32)
    shape = (int(keys.max(initial=0)) + 1, n_nodes)
    holders = sp.csr_array((np.ones(len(entries[0]), bool), entries), shape=shape)
    shared_keys = np.flatnonzero(np.diff(holders.indptr) > 1)
    return holders[shared_keys], shared_keys


@kernel
def _partition_spans(members: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Return a key per node of a `GroupRelation`: its group, cut into consecutive time windows."""
    keys = np.empty(len(members), np.int64)
    key, stop = -1, 0
    for position, node in enumerate(members):
        if position == stop:
            key, stop = key + 1, stops[node]
        keys[node] = key
    return keys
