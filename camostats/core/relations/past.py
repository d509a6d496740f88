"""The directed relation from each node to those of its neighbours that precede it in time."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from camostats.core.relations.base import Relation, make_readonly
from camostats.parallel import kernel


@dataclass(frozen=True, eq=False)
class Histories:
    """Sequences of nodes in time order, each of which is `members[offsets[i]:offsets[i + 1]]`.

    The history of node v is the part of one sequence that is earlier than v. With `keys`, of shape
    (N,), a sequence holds the nodes of one key, and a node with the key −1 is alone. Without them,
    sequence v holds the earlier neighbours of v, followed by v.
    """

    members: np.ndarray
    offsets: np.ndarray
    keys: np.ndarray | None

    @classmethod
    def from_keys(cls, keys: np.ndarray) -> Self:
        """Group the nodes, which must be numbered in time order, by their dense `keys`."""
        keys = make_readonly(keys, np.int32)
        return cls(*_sort_by_key(np.arange(len(keys), dtype=np.int32), keys, keys[:0]), keys)

    def intersect(self, other: "Histories") -> "Histories":
        """Return the histories of the nodes that share both keys."""
        assert self.keys is not None and other.keys is not None
        members, offsets = _sort_by_key(other.members, self.keys, other.keys)
        keys = np.empty(len(members), np.int32)
        keys[members] = np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))
        keys[(self.keys < 0) | (other.keys < 0)] = -1
        return Histories(members, offsets, make_readonly(keys, np.int32))


class PastRelation(Relation):
    """A directed relation that links each node to its strictly earlier neighbours.

    Detectors receive these in place of the relations of a graph whose nodes are timed rows. The
    nodes are numbered in time order. `degrees`, `relation @ values` and `get_rows` read only the
    earlier neighbours, and the `limit` of `get_rows` selects the most recent of them.

    Parameters
    ----------
    histories : Histories
        The sequences of nodes, of which each span is a part.
    times : numpy.ndarray of float64, shape (N,)
        The ascending node times, followed by any NaN. A node with NaN must have no key.
    ticks : numpy.ndarray, shape (N,), optional
        Values that ascend within each sequence. Neighbours differ by at most `window` in them.
    window : float, default 0
        The inclusive limit for `ticks`.
    key_values : pandas.DataFrame, optional
        The columns that make up the key of each node, for reasons.

    Examples
    --------
    >>> import camostats as cs
    >>> from camostats.core import create_past_view
    >>> graph = cs.Graph({"card": cs.GroupRelation.from_keys([7, 7, 7])}, times=[1, 2, 2])
    >>> create_past_view(graph)[0]["card"].degrees.tolist()
    [0, 1, 1]
    """

    kind = "past"
    samples_latest = True

    def __init__(
        self,
        histories: Histories,
        times: np.ndarray,
        ticks: np.ndarray | None = None,
        window: float = 0,
        key_values: pd.DataFrame | None = None,
    ) -> None:
        self.histories, self.key_values = histories, key_values
        self.times, self._ticks, self._window = times, ticks, window
        self.members = make_readonly(histories.members, np.int32)
        self.positions = make_readonly([], np.int64)

    def __getattr__(self, name: str) -> np.ndarray:
        """Compute the spans on first use, because the temporal features do not need them."""
        if name not in ("starts", "stops"):
            raise AttributeError(name)
        ticks = self.times if self._ticks is None else self._ticks
        window = np.inf if self._ticks is None else self._window
        offsets, is_keyed = self.histories.offsets, self.histories.keys is not None
        spans = _find_past_spans(self.members, offsets, is_keyed, self.times, ticks, window)
        self.starts, self.stops = (make_readonly(bounds, np.int64) for bounds in spans)
        return getattr(self, name)

    @classmethod
    def from_relation(cls, relation: Relation, order: np.ndarray, times: np.ndarray) -> Self:
        """Keep the edges of `relation` that lead to an earlier node.

        Parameters
        ----------
        relation : Relation
            Any relation. Groups are expanded to edges.
        order : numpy.ndarray of int, shape (N,)
            Node `order[i]` of `relation` becomes node i.
        times : numpy.ndarray of float64, shape (N,)
            The time of each new node.

        Returns
        -------
        PastRelation
            The relation.
        """
        indptr, indices = relation.get_rows(order)
        new_indices = np.empty(len(order), np.int32)
        new_indices[order] = np.arange(len(order))
        return cls(
            Histories(*_list_earlier_neighbours(indptr, indices, new_indices, times), None), times
        )

    @property
    def n_nodes(self) -> int:
        """The number of nodes, N."""
        return len(self.times)

    @property
    def n_edges(self) -> int:
        """The number of directed edges."""
        return int(self.degrees.sum())

    @property
    def has_window(self) -> bool:
        """Whether a node's neighbours are only the recent part of its history."""
        return self._ticks is not None

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"members": self.members, "starts": self.starts, "stops": self.stops}

    def label_components(self) -> np.ndarray:
        from scipy.sparse.csgraph import connected_components

        return connected_components(self.to_scipy(bool), directed=False)[1]

    def _select_nodes(self, nodes: np.ndarray) -> "PastRelation":
        new_indices = np.full(self.n_nodes, -1, np.int32)
        new_indices[nodes] = np.arange(len(nodes))
        times = self.times[nodes]
        if (keys := self.histories.keys) is None:
            sequences = _list_earlier_neighbours(*self.get_rows(nodes), new_indices, times)
            return PastRelation(Histories(*sequences, None), times)
        ticks = None if self._ticks is None else self._ticks[nodes]
        key_values = None if self.key_values is None else self.key_values.iloc[nodes]
        return PastRelation(
            Histories.from_keys(keys[nodes]), times, ticks, self._window, key_values
        )

    def _multiply(self, values: np.ndarray, out: np.ndarray) -> None:
        if values.ndim == 1:
            values, out = values[:, None], out[:, None]
        offsets, is_keyed = self.histories.offsets, self.histories.keys is not None
        _sum_past_spans(self.members, offsets, is_keyed, self.starts, self.stops, values, out)


@kernel
def _sort_by_key(
    nodes: np.ndarray, keys: np.ndarray, inner_keys: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Sort `nodes` stably by `keys`, and return them with the offsets of their sequences.

    A sequence ends where `keys` changes, or `inner_keys` unless it is empty, or either is −1.
    """
    bounds = np.zeros((keys.max() if len(keys) else 0) + 3, np.int64)
    for key in keys:
        bounds[key + 2] += 1
    bounds = np.cumsum(bounds)
    cursors, members = bounds.copy(), np.empty(len(nodes), np.int32)
    for node in nodes:
        members[np.uint64(cursors[np.uint32(keys[np.uint32(node)] + 1)])] = node
        cursors[np.uint32(keys[np.uint32(node)] + 1)] += 1
    is_start = np.zeros(len(nodes) + 1, np.bool_)
    is_start[bounds] = is_start[: bounds[1]] = True
    previous_key = -1
    for position in range(len(members) if len(inner_keys) else 0):
        key = inner_keys[np.uint32(members[position])]
        is_start[position] |= key != previous_key or key < 0
        previous_key = key
    return members, np.flatnonzero(is_start)


@kernel
def _list_earlier_neighbours(
    indptr: np.ndarray, indices: np.ndarray, new_indices: np.ndarray, times: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the `members` and `offsets` of unkeyed `Histories`, from a CSR row per new node."""
    members, offsets = (
        np.empty(len(indices) + len(times), np.int32),
        np.zeros(len(indptr), np.int64),
    )
    size = 0
    for node in range(len(times)):
        for neighbour in new_indices[indices[indptr[node] : indptr[node + 1]]]:
            members[size] = neighbour
            size += neighbour >= 0 and times[neighbour] < times[node]
        members[offsets[node] : size].sort()
        members[size] = node
        offsets[node + 1] = size = size + 1
    return members[:size].copy(), offsets


@kernel
def _find_past_spans(
    members: np.ndarray, offsets: np.ndarray, is_keyed: bool, times: np.ndarray, ticks: np.ndarray,
    window: float,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    """Return each node's span of `members`: its history, within `window` of its tick."""
    starts, stops = np.empty(len(times), np.int64), np.empty(len(times), np.int64)
    for sequence in range(len(offsets) - 1):
        start = stop = offsets[sequence]
        end = offsets[sequence + 1]
        for node in members[start if is_keyed else end - 1 : end]:
            while times[members[stop]] < times[node]:
                stop += 1
            while start < stop and ticks[node] - ticks[members[start]] > window:
                start += 1
            starts[node], stops[node] = start, stop
    return starts, stops


@kernel
def _sum_past_spans(
    members: np.ndarray, offsets: np.ndarray, is_keyed: bool, starts: np.ndarray,
    stops: np.ndarray, values: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    """Set `out[v] = values[members[starts[v]:stops[v]]].sum(axis=0)`, for `values` (N, F).

    The prefix sums restart in each sequence, so no later or unrelated node affects the rounding.
    """
    prefix_sums = np.zeros((np.diff(offsets).max() + 1 if len(members) else 0, values.shape[1]))
    for sequence in range(len(offsets) - 1):
        first, end = offsets[sequence], offsets[sequence + 1]
        for index, node in enumerate(members[first:end]):
            for column in range(values.shape[1]):
                prefix_sums[index + 1, column] = prefix_sums[index, column] + values[node, column]
        for node in members[first if is_keyed else end - 1 : end]:
            start, stop = starts[node] - first, stops[node] - first
            for column in range(values.shape[1]):
                out[node, column] = prefix_sums[stop, column] - prefix_sums[start, column]
