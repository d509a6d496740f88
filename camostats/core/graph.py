"""The validated, immutable multi-relation graph."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from camostats.core import validation
from camostats.core.events import table as event_table
from camostats.core.events.table import EventTable
from camostats.core.labels import FRAUD, NORMAL, UNKNOWN, is_label_known
from camostats.core.names import normalize_relation_name
from camostats.core.node_index import NodeIndex, PositionalFrame
from camostats.core.relations.base import Relation, select_nodes, validate_mask
from camostats.core.relations.transfers import get_transfer_arrays
from camostats.core.strings import PANDAS_VERSION
from camostats.core.times import resolve_time_zone, to_time
from camostats.errors import CamostatsError, format_list, make_choice_error
from camostats.parallel import locate_in_file, require_unchanged

SPLIT_NAMES = ("train", "validation", "test")
_NODE_ARRAYS = ("labels", "times", "label_times", "amounts")


class Graph:
    """An immutable set of N nodes, with named relations and optional labels and features.

    A Series or DataFrame argument is aligned with the ids by its index, and is rejected if that
    index lacks a node or is ambiguous. Arrays, lists and objects with a default index are read by
    position. `graph[name]` returns a relation, with `name` matched as by `resolve_relation_name`.

    Parameters
    ----------
    relations : mapping of str to Relation or matrix
        At least one relation. A square matrix is converted by `EdgeRelation.from_matrix`, and
        its negative entries form a separate relation `NAME_negative`.
    labels : array_like of int, shape (N,), optional
        1 for fraud, 0 for normal and −1 for unknown. Default: all unknown.
    features : DataFrame or array_like, shape (N, F), optional
        Node features. The columns of an array are named "0", "1" and so on. Non-numeric columns
        become categorical.
    ids : array_like, shape (N,), optional
        Distinct node ids, stored as strings. Default: the common index of the pandas arguments,
        or else the row numbers.
    split : array_like of int, shape (N,) or (N, K), optional
        A predefined split: 0 for training, 1 for validation, 2 for test and −1 for unassigned.
        A matrix holds K splits.
    times : array_like of float, shape (N,), optional
        The time of each node's last occurrence. NaN is unknown, and dates are converted to seconds
        since 1970. A graph with times is split by time.
    label_times : array_like of float, shape (N,), optional
        The time at which each label became known. Default: `times`. With NaN, a normal label is an
        assumption from the start, and a fraud label counts only for testing.
    amounts : array_like of float, shape (N,), optional
        The money at risk in each node.
    time_zone : str, optional
        The IANA time zone in which dates are read and shown, such as "Europe/Paris". Default: "UTC"
        if `times` holds dates; else None, which means that the times are plain numbers.
    events : EventTable, optional
        The rows from which `build` derived the graph.
    name : str, default "graph"
        The name in messages and figures.
    source : pathlib.Path, optional
        The file from which the graph was loaded.
    load_options : mapping, optional
        The options with which `load` read `source`.
    recipe : mapping, optional
        The options with which `build` created the graph. `load` can apply them to a later table.
    notes : iterable of str, optional
        Warnings about the data, which `load` logs.
    copy : bool, default True
        If false, the graph shares the memory of `features`, which must then not change.

    Attributes
    ----------
    labels : numpy.ndarray of int8, shape (N,)
        The labels, read-only.
    split : numpy.ndarray of int8, shape (N,), or None
        The predefined split, or the first of several, read-only.
    splits : numpy.ndarray of int8, shape (N, K), or None
        All predefined splits, read-only. To change them, pass `split` to `replace`.
    times, label_times, amounts : numpy.ndarray of float64, shape (N,), or None
        The arguments of the same names, read-only.
    time_zone, events, name, source, load_options, recipe, notes
        The arguments of the same names.

    Raises
    ------
    CamostatsError
        If an argument is invalid, or the arguments differ in their number of nodes.

    Examples
    --------
    >>> import camostats as cs
    >>> graph = cs.Graph(
    ...     {
    ...         "calls": cs.EdgeRelation.from_edges([0, 1], [1, 2], n_nodes=3),
    ...         "device": cs.GroupRelation.from_keys([7, 7, -1]),
    ...     },
    ...     labels=[1, 0, -1],
    ...     ids=["ann", "bo", "cy"],
    ... )
    >>> graph
    <Graph graph: 3 nodes (1 fraud, 1 normal, 1 unknown), 0 features; edges: calls 2, device 1>
    >>> list(graph.nodes[graph["calls"].neighbours(1)])
    ['ann', 'cy']
    """

    _is_frozen = False

    def __init__(
        self,
        relations: Mapping[str, Any],
        labels: ArrayLike | None = None,
        features: Any = None,
        *,
        ids: Any = None,
        split: ArrayLike | None = None,
        times: ArrayLike | None = None,
        label_times: ArrayLike | None = None,
        amounts: ArrayLike | None = None,
        time_zone: str | None = None,
        events: EventTable | None = None,
        name: str = "graph",
        source: Path | None = None,
        load_options: Mapping[str, Any] | None = None,
        recipe: Mapping[str, Any] | None = None,
        notes: Iterable[str] = (),
        copy: bool = True,
    ) -> None:
        node_data = {"labels": labels, "features": features, "split": split, "times": times}
        node_data |= {"label_times": label_times, "amounts": amounts}
        if ids is None:
            matrices = {f"relation {key}": matrix for key, matrix in relations.items()}
            node_index = NodeIndex.from_common_index(matrices | node_data)
        else:
            node_index = ids if isinstance(ids, NodeIndex) else NodeIndex.from_ids(ids)
        self._relations = validation.validate_relations(relations, node_index)
        n_nodes = next(iter(self._relations.values())).n_nodes
        self.node_index = node_index or NodeIndex.from_count(n_nodes)
        validation.check_length("ids", self.nodes, n_nodes)
        labels, features, split, times, label_times, amounts = (
            validation.align_node_data(values, key, ids, self.node_index)
            for key, values in node_data.items()
        )
        labels = np.full(n_nodes, UNKNOWN) if labels is None else labels
        self.labels = validation.validate_codes("labels", labels, n_nodes, max_code=1)
        self._features = validation.validate_features(features, self.nodes, copy=copy)
        self.splits = validation.validate_splits(split, n_nodes)
        self.split = None if self.splits is None else self.splits[:, 0]
        self.times = validation.validate_numbers("times", times, n_nodes)
        self.label_times = validation.validate_numbers("label_times", label_times, n_nodes)
        self.amounts = validation.validate_numbers("amounts", amounts, n_nodes)
        if time_zone is None and getattr(getattr(times, "dtype", None), "kind", None) == "M":
            time_zone = "UTC"
        self.time_zone = time_zone and resolve_time_zone(time_zone)
        if events is not None and events.n_nodes != n_nodes:
            raise CamostatsError(f"events has {events.n_nodes:,} nodes, expected {n_nodes:,}")
        self.events = events
        self.name = name
        self.source = source
        self.load_options: Mapping[str, Any] = dict(load_options or {})
        self.recipe: Mapping[str, Any] | None = None if recipe is None else deepcopy(dict(recipe))
        self.notes = tuple(notes)
        self._is_frozen = True

    def __setattr__(self, name: str, value: object) -> None:
        if self._is_frozen:
            raise AttributeError(f"a Graph is immutable; use graph.replace({name}=...)")
        super().__setattr__(name, value)

    def replace(self, **changes: Any) -> "Graph":
        """Return a graph with some constructor arguments changed.

        Unless they are among `changes`, `source` and `load_options` are reset if anything but
        `name` or `notes` changes, and `recipe` is reset if `relations` or `features` change.
        `events` is reset if `relations` or `times` change, or the `features` of accounts.

        Parameters
        ----------
        **changes
            Arguments of `Graph`.

        Returns
        -------
        Graph
            A new graph, which shares the memory of the unchanged relations and features.

        Examples
        --------
        >>> import camostats as cs
        >>> graph = cs.Graph({"calls": [[0, 1], [1, 0]]})
        >>> graph.replace(labels=[1, 0]).labels.tolist()
        [1, 0]
        """
        if isinstance(ids := changes.get("ids"), pd.Series):
            changes["ids"] = self.node_index.align(ids, "ids")
        names = ["relations", "name", "notes", "time_zone"]
        has_accounts = self.events is not None and not self.events.nodes_are_rows
        if not changes.keys() & {"relations", "times", *["features"] * has_accounts}:
            names += ["events"]
        if changes.keys() <= {"name", "notes"}:
            names += ["source", "load_options"]
        if not changes.keys() & {"relations", "features"}:
            names += ["recipe"]
        arguments = {name: getattr(self, name) for name in names}
        arguments.update(self.get_node_arrays())
        arguments |= {"ids": self.node_index, "features": PositionalFrame(self._features)}
        arguments["copy"] = "features" in changes
        return Graph(**arguments | changes)

    def subgraph(self, keep: ArrayLike) -> "Graph":
        """Return the subgraph induced by the nodes where `keep` is true.

        Parameters
        ----------
        keep : array_like of bool, shape (N,)
            A node mask. A Series is aligned by its index.

        Returns
        -------
        Graph
            The selected nodes in their original order, with their data and the edges between
            them. Nodes without ids are renumbered from 0.

        Examples
        --------
        >>> import camostats as cs
        >>> graph = cs.Graph({"ip": cs.GroupRelation.from_keys([7, 7, 7])}, ids=["a", "b", "c"])
        >>> subgraph = graph.subgraph([True, False, True])
        >>> list(subgraph.nodes), subgraph["ip"].n_edges
        (['a', 'c'], 1)
        """
        mask = validate_mask(self.node_index.align(keep, "keep"), self.n_nodes, "keep")
        return self._select_nodes(np.flatnonzero(mask))

    def get_snapshot(self, time: Any) -> "Graph":
        """Return the graph of the events before `time`, with the labels known before `time`.

        The bound is exclusive, and nodes without a time are omitted. The relations, and the
        features of accounts, are derived again from the earlier `events`. A graph without events
        keeps its features and the edges between its earlier nodes.

        Parameters
        ----------
        time : str, datetime or float
            A date, in `time_zone` unless it has one, its ISO text, or a number as in `times`.

        Returns
        -------
        Graph
            The earlier nodes in their original order. Nodes without ids are renumbered from 0.

        Raises
        ------
        CamostatsError
            If the graph has no times, or `time` is not of their type.

        Examples
        --------
        >>> import pandas as pd
        >>> import camostats as cs
        >>> days = ["2024-03-01", "2024-03-08", "2024-03-20"]
        >>> table = pd.DataFrame({"card": ["x", "x", "x"], "day": days, "fraud": [1, 1, 0]})
        >>> graph = cs.build(table, same="card", label="fraud", time="day", label_delay="7d")
        >>> snapshot = graph.get_snapshot("2024-03-10")
        >>> snapshot.labels.tolist(), snapshot["card"].n_edges
        ([1, -1], 1)
        """
        time = to_time(time, self.time_zone, "time")
        rows, labels = np.flatnonzero(self.find_past_nodes(time)), self.get_known_labels(time)
        changes: dict[str, Any] = {"labels": labels[rows]}
        if self.label_times is not None:
            label_times = self.label_times[rows]
            changes["label_times"] = np.where(label_times < time, label_times, np.nan)
        if self.events is not None and self.events.has_times:
            events = event_table.select_past_events(self.events, time)
            changes["events"] = events = event_table.select_nodes(events, rows)
            changes["relations"] = event_table.derive_relations(events)
            if not events.nodes_are_rows:
                changes["features"] = event_table.derive_features(events)
                changes["times"] = event_table.derive_times(events)
                changes["amounts"] = event_table.derive_amounts(events)
                row_label_times = event_table.derive_label_times(events, labels[rows])
                if self.label_times is not None and row_label_times is not None:
                    # The row that made an account fraud may be undated, and so omitted.
                    changes["label_times"] = np.where(
                        labels[rows] == FRAUD, label_times, row_label_times
                    )
        return self._select_nodes(rows, **changes)

    def find_past_nodes(self, time: float) -> np.ndarray:
        """Return the mask of the nodes of `get_snapshot(time)`.

        Parameters
        ----------
        time : float
            A number as in `times`.

        Returns
        -------
        numpy.ndarray of bool, shape (N,)
            Whether the node arrived before `time`. An account arrives with its first event.
        """
        if self.times is None:
            raise CamostatsError(f"{self.name} has no times; build it with --time")
        return event_table.derive_arrival_times(self.events, self.times) < time

    def get_known_labels(self, time: float) -> np.ndarray:
        """Return the labels as they were known before `time`.

        Parameters
        ----------
        time : float
            A number as in `times`.

        Returns
        -------
        numpy.ndarray of int8, shape (N,)
            −1 for a later node or label. An account whose fraud becomes known later is normal, if
            one of its rows was known to be normal.
        """
        is_known = is_past = self.find_past_nodes(time)
        if self.label_times is not None:
            is_known = is_past & is_label_known(self.labels, self.label_times, time)
        labels = np.where(is_known, self.labels, np.int8(UNKNOWN))
        if self.events is not None and self.events.has_times and not self.events.nodes_are_rows:
            events = event_table.select_past_events(self.events, time)
            is_cleared = event_table.find_cleared_nodes(events) & is_past & (self.labels != UNKNOWN)
            # A normal label that `replace` assigned has no row.
            is_cleared |= (labels == NORMAL) & ~event_table.find_cleared_nodes(self.events)
            labels = np.where(labels == FRAUD, FRAUD, np.where(is_cleared, NORMAL, UNKNOWN))
        return labels.astype(np.int8)

    def get_node_arrays(self) -> dict[str, np.ndarray]:
        """Return the labels, and any split, times, label times and amounts.

        Returns
        -------
        dict of str to numpy.ndarray
            The arrays with N rows, by the name of their argument. `split` has all splits.
        """
        arrays = {name: getattr(self, name) for name in _NODE_ARRAYS} | {"split": self.splits}
        return {name: values for name, values in arrays.items() if values is not None}

    def _select_nodes(self, rows: np.ndarray, **changes: Any) -> "Graph":
        """Return the subgraph of the ascending `rows`, with `changes` to its arguments."""
        if "relations" not in changes:
            changes["relations"] = {
                name: select_nodes(r, rows) for name, r in self._relations.items()
            }
        if "events" not in changes:
            changes["events"] = self.events and event_table.select_nodes(self.events, rows)
        if "features" not in changes:
            changes["features"] = PositionalFrame(self._features.reset_index(drop=True).take(rows))
        arrays = {name: values[rows] for name, values in self.get_node_arrays().items()}
        ids = self.node_index.select_nodes(rows)
        return self.replace(recipe=self.recipe, ids=ids, copy=False, **arrays | changes)

    @property
    def relations(self) -> Mapping[str, Relation]:
        """The relations by name, read-only."""
        return _FrozenDict(self._relations)

    @property
    def n_nodes(self) -> int:
        """The number of nodes, N."""
        return len(self.labels)

    @property
    def features(self) -> pd.DataFrame:
        """A copy of the numeric and categorical features, indexed by `nodes`."""
        if self._mapped_column is not None:
            require_unchanged(self._mapped_column)
        # pandas 2 has no copy-on-write, so a shallow copy would let the caller modify the graph.
        return self._features.copy(deep=PANDAS_VERSION < (3, 0))

    @cached_property
    def _mapped_column(self) -> np.ndarray | None:
        """The first feature column that is a view of a memory-mapped store, or None."""
        arrays = (column.values for _, column in self._features.items())
        return next((a for a in arrays if isinstance(a, np.ndarray) and locate_in_file(a)), None)

    @property
    def ids(self) -> pd.Index | None:
        """The node ids as strings, or None if the nodes are identified by row number."""
        return self.node_index.ids

    @property
    def nodes(self) -> pd.Index:
        """The index of every per-node table: the node ids, or else the row numbers."""
        return self.node_index.index

    def locate(self, nodes: Iterable[object]) -> np.ndarray:
        """Return the row of each node id, or −1 for an id that is not in the graph.

        Ids are compared as strings. Without an exact match, letter case and a float suffix
        (`12.0` for `12`) are ignored, unless two of the graph's ids differ only in that way.

        Parameters
        ----------
        nodes : iterable
            Node ids, or row numbers if the graph has no ids.

        Returns
        -------
        numpy.ndarray of int
            One row per element of `nodes`.

        Examples
        --------
        >>> import camostats as cs
        >>> graph = cs.Graph({"calls": [[0, 1], [1, 0]]}, ids=["ann", 12])
        >>> graph.locate([12.0, "Ann", "bo"]).tolist()
        [1, 0, -1]
        """
        return self.node_index.locate(nodes)

    def require_rows(self, nodes: Iterable[object]) -> np.ndarray:
        """Return the row of each node id, as `locate` does, and raise for an unknown id.

        Parameters
        ----------
        nodes : iterable
            Node ids, or row numbers if the graph has no ids.

        Returns
        -------
        numpy.ndarray of int
            One non-negative row per element of `nodes`.

        Raises
        ------
        CamostatsError
            If an id is not in the graph.
        """
        queries = pd.Index(list(nodes), dtype=object, tupleize_cols=False)
        rows = self.locate(queries)
        if (rows >= 0).all():
            return rows
        if not self.n_nodes:
            hint = "it has no nodes"
        elif self.ids is None:
            hint = f"its nodes are numbered 0 to {self.n_nodes - 1}"
        else:
            hint = f"its first ids are {format_list(map(repr, self.ids[:3]))}"
        unknown_ids = format_list(map(repr, queries[rows < 0]), 5)
        raise CamostatsError(f"{self.name} has no node {unknown_ids}; {hint}")

    def resolve_relation_name(self, name: str) -> str:
        """Return the key of `relations` that matches `name`.

        Parameters
        ----------
        name : str
            A relation name. Letter case, whitespace, dashes, underscores and the prefix `net_`
            are ignored, so `U-P-U` and `net_upu` both match `UPU`.

        Returns
        -------
        str
            The name under which the graph stores the relation.

        Raises
        ------
        CamostatsError
            If no relation matches. The message lists the valid names.
        """
        if name in self.relations:
            return name
        for candidate in self.relations:
            if normalize_relation_name(candidate) == normalize_relation_name(name):
                return candidate
        raise make_choice_error("relation", name, self.relations)

    def __getitem__(self, name: str) -> Relation:
        return self.relations[self.resolve_relation_name(name)]

    def node_table(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return a per-node table with the columns `node` and `label` prepended.

        Parameters
        ----------
        table : DataFrame
            A table indexed by any of the graph's nodes, in any order.

        Returns
        -------
        DataFrame
            The rows of `table` with a default index. An unknown label is a missing value.

        Examples
        --------
        >>> import camostats as cs
        >>> import pandas as pd
        >>> graph = cs.Graph({"calls": [[0, 1], [1, 0]]}, labels=[1, 0], ids=["ann", "bo"])
        >>> graph.node_table(pd.DataFrame({"score": [0.2]}, index=["bo"]))
          node  label  score
        0   bo      0    0.2
        """
        rows = slice(None) if table.index.equals(self.nodes) else self.require_rows(table.index)
        labels = pd.arrays.IntegerArray(self.labels[rows], self.labels[rows] == UNKNOWN)
        key_columns = pd.DataFrame({"node": table.index, "label": labels})
        return pd.concat([key_columns, table.reset_index(drop=True)], axis=1)

    def summary(self) -> dict[str, Any]:
        """Count the nodes by class, the features, and the edges of each relation.

        Returns
        -------
        dict
            A JSON-serialisable object with `name`; the counts `nodes`, `fraud`, `normal`,
            `unknown` and `features`; and `relations`, which maps each name to:

            - `edges`, `isolated`: the numbers of edges, and of nodes without neighbours.
            - `median_degree`, `max_degree`: over all nodes, or 0 if there are none.
            - `held_as`: the representation, "edges" or "groups".
            - `directed`, `weighted`: whether `Relation.directed` has a direction, and weights.
            - `cleaning`: None, or the number of input entries (`stored`) and of the `zeros`,
              `weights`, `self_loops`, `repeats` and `one_way` entries among them.

        Examples
        --------
        >>> import camostats as cs
        >>> summary = cs.Graph({"calls": [[1, 1], [1, 0]]}, labels=[1, 0]).summary()
        >>> summary["fraud"], summary["relations"]["calls"]["cleaning"]["self_loops"]
        (1, 1)
        """
        return {
            "name": self.name,
            "nodes": self.n_nodes,
            "fraud": int(np.count_nonzero(self.labels == FRAUD)),
            "normal": int(np.count_nonzero(self.labels == NORMAL)),
            "unknown": int(np.count_nonzero(self.labels == UNKNOWN)),
            "features": self._features.shape[1],
            "relations": {name: _summarize_relation(self[name]) for name in self.relations},
        }

    @cached_property
    def structure_fingerprint(self) -> str:
        """The SHA-256 hex digest of the relations, features and ids, but not of the labels."""
        # Checkpoints store both fingerprints, so the hashed bytes must never change.
        digest = hashlib.sha256()
        for name in sorted(self.relations, key=normalize_relation_name):
            digest.update(normalize_relation_name(name).encode())
            for array in self.relations[name].to_arrays().values():
                digest.update(array.data)
            if (transfers := self.relations[name].transfers) is not None:
                for array in get_transfer_arrays(transfers).values():
                    digest.update(np.ascontiguousarray(array).data)
        for name, column in self._features.items():
            digest.update(str(name).encode())
            is_numeric = pd.api.types.is_numeric_dtype(column)
            digest.update(_hash_values(column.astype(np.float64) if is_numeric else column))
        if self.ids is not None:
            digest.update(pd.util.hash_array(self.ids.to_numpy(object), categorize=False).data)
        return digest.hexdigest()

    @cached_property
    def fingerprint(self) -> str:
        """The SHA-256 hex digest of the relations, features, ids and labels.

        It does not cover `times` or `split`, nor metadata such as `name` and `source`. It depends
        on the order of the nodes and of the features, and on whether a relation is stored as
        edges or as groups, but not on the order of the relations.
        """
        content = self.structure_fingerprint.encode() + self.labels.tobytes()
        return hashlib.sha256(content).hexdigest()

    @cached_property
    def timeline_fingerprint(self) -> str:
        """The SHA-256 hex digest of `fingerprint`, the times, the amounts and the time zone."""
        digest = hashlib.sha256(f"{self.fingerprint} {self.time_zone}".encode())
        for values in self.times, self.label_times, self.amounts:
            digest.update(b"none" if values is None else values.data)
        return digest.hexdigest()

    def __repr__(self) -> str:
        edges = format_list(f"{name} {self[name].n_edges:,}" for name in self.relations)
        return (
            "<Graph {name}: {nodes:,} nodes ({fraud:,} fraud, {normal:,} normal, "
            "{unknown:,} unknown), {features:,} features; edges: {edges}>"
        ).format(edges=edges, **self.summary())


class _FrozenDict(Mapping[str, Relation]):
    """A read-only mapping that, unlike `types.MappingProxyType`, can be pickled."""

    def __init__(self, items: Mapping[str, Relation]) -> None:
        self._items = items

    def __getitem__(self, name: str) -> Relation:
        return self._items[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __repr__(self) -> str:
        return repr(self._items)


def _hash_values(values: pd.Series) -> memoryview:
    return pd.util.hash_pandas_object(values, index=False).to_numpy().data


def _summarize_relation(relation: Relation) -> dict[str, Any]:
    degrees = relation.degrees
    return {
        "edges": relation.n_edges,
        "isolated": int(np.count_nonzero(degrees == 0)),
        "median_degree": float(np.median(degrees)) if len(degrees) else 0.0,
        "max_degree": int(degrees.max(initial=0)),
        "held_as": relation.kind,
        "directed": relation.has_direction,
        "weighted": relation.has_weights,
        "cleaning": relation.cleaning and relation.cleaning.to_dict(),
    }
