"""Learn from a graph whose only labels are frauds, by letting unlabelled nodes count as normal."""

import numpy as np

from camostats.core import FRAUD, NORMAL, UNKNOWN, Graph
from camostats.features import shuffle_rows

_NORMALS_PER_FRAUD = 10
_MAX_SAMPLED_FRACTION = 0.5  # of the unlabelled nodes


def has_only_frauds(graph: Graph) -> bool:
    """Return whether `graph` has fraud labels and unlabelled nodes, but no normal label."""
    labels = graph.labels
    return bool(
        (labels == FRAUD).any() and (labels == UNKNOWN).any() and not (labels == NORMAL).any()
    )


def assume_normal_labels(graph: Graph, seed: int) -> Graph:
    """If `has_only_frauds`, label a sample of the other nodes as normal; else return `graph`.

    A model learns to clear each node that it trains on as normal, so a small sample hides few of
    the unknown frauds. With times, every node is used, since a row reads the earlier labels.
    """
    if not has_only_frauds(graph):
        return graph
    labels, rows = graph.labels.copy(), np.flatnonzero(graph.labels == UNKNOWN)
    if graph.times is None:
        count = _NORMALS_PER_FRAUD * int(np.count_nonzero(labels == FRAUD))
        count = min(count, int(np.ceil(_MAX_SAMPLED_FRACTION * len(rows))))
        rows = shuffle_rows(graph, rows, seed)[:count]
    labels[rows] = NORMAL
    return graph.replace(labels=labels)
