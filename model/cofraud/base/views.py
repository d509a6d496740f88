"""The graphs that a detector's hooks receive, from which the future is removed.

A model's `timing` is None if it reads the whole graph, "rows" if it scores each node as of its own
time, and "accounts" if it scores snapshots.
"""

from collections.abc import Iterator

import numpy as np

from camostats import core
from camostats.core import UNKNOWN, Graph, View
from cofraud.base.splits import TEST, TRAIN, UNASSIGNED, VALIDATION, Split

_SCORING_STEPS = 4  # the number of later snapshots in which new accounts are scored


def get_timing(graph: Graph, split: Split) -> str | None:
    """Return the timing of a model that is trained on `split`."""
    if split.until is None or graph.times is None:
        return None
    return "rows" if core.has_timed_rows(graph) else "accounts"


def create_view(graph: Graph, timing: str | None) -> View:
    """Return the graph that a model with `timing` scores, and each node's row in `graph`."""
    if timing is None:
        return graph, np.arange(graph.n_nodes)
    return core.create_past_view(graph) if timing == "rows" else core.create_account_view(graph)


def create_snapshot_view(graph: Graph, time: float, timing: str | None) -> View:
    """Return `create_view` of the snapshot before `time`, and each node's row in `graph`."""
    view, rows = create_view(graph.get_snapshot(time), timing)
    return view, np.flatnonzero(graph.find_past_nodes(time))[rows]


def hide_labels(graph: Graph, is_kept: np.ndarray) -> Graph:
    """Return `graph` with only the labels in the mask `is_kept`."""
    # The events hold every label, and often only the frauds have a label time.
    label_times = (
        None if graph.label_times is None else np.where(is_kept, graph.label_times, np.nan)
    )
    labels = np.where(is_kept, graph.labels, UNKNOWN)
    return graph.replace(labels=labels, label_times=label_times, events=None)


def create_training_view(graph: Graph, split: Split, keep_labels: bool) -> tuple[View, Split]:
    """Return the view at the end of training, without test labels, and its split.

    Unless `keep_labels`, the labels of the unassigned nodes are removed too.
    """
    if timing := get_timing(graph, split):
        view, rows = create_snapshot_view(graph, split.start, timing)
    else:
        view, rows = create_view(graph, None)
    codes = split.parts[rows]
    is_assigned = np.isin(codes, (TRAIN, VALIDATION))
    is_kept = codes != TEST if keep_labels and timing == "rows" else is_assigned
    view = hide_labels(view, is_kept)
    return (view, rows), Split(np.where(is_assigned, codes, UNASSIGNED))


def iterate_scoring_views(graph: Graph, split: Split, rows: np.ndarray) -> Iterator[View]:
    """Yield the snapshots in which the held-out accounts at `rows` are scored, earliest first.

    The first is that of training. Each has only the labels known then, without the test set's.
    """
    assert graph.times is not None
    # A trained model's split omits the accounts whose labels changed later, so this includes them.
    labels = np.where(split.parts != TEST, graph.get_known_labels(split.start), UNKNOWN)
    end = np.nextafter(np.nanmax(graph.times), np.inf) if split.end is None else split.end
    is_pending = np.ones(len(rows), bool)
    for time in np.linspace(split.start, end, _SCORING_STEPS + 1):
        if (is_present := is_pending & graph.find_past_nodes(time)[rows]).any():
            is_pending &= ~is_present
            view, view_rows = create_snapshot_view(graph, time, "accounts")
            yield view.replace(labels=labels[view_rows]), view_rows


def invert_rows(view_rows: np.ndarray, n_nodes: int) -> np.ndarray:
    """Return the index in a view of each of the `n_nodes` rows of its graph, or −1."""
    indices = np.full(n_nodes, -1)
    indices[view_rows] = np.arange(len(view_rows))
    return indices
