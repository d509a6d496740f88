"""Separate a grown group from the households and other rings that a few links attach to it."""

import numpy as np

from camostats.parallel import kernel
from camostats.rings.growth import Group, score_group, update_statistics
from camostats.rings.incidence import MAX_HOUSEHOLD_SIZE, Incidence
from camostats.rings.subgraph import Subgraph, induce_subgraph, select_core

_START_COUNT = 4


@kernel
def separate_group(incidence: Incidence, group: Group, nodes: np.ndarray) -> np.ndarray:
    """Return a biconnected subset of `nodes` whose evidence no sweep cut raises.

    A cut is made if its two sides have more evidence than their union, and the larger side is kept.
    `group` must be empty, and serves as a buffer.
    """
    while True:
        nodes = select_core(induce_subgraph(incidence, nodes, group.value_marks), nodes)
        if len(nodes) <= MAX_HOUSEHOLD_SIZE:
            return nodes
        subgraph = induce_subgraph(incidence, nodes, group.value_marks)
        best_gain, best_side = 0.0, nodes
        for index in range(_START_COUNT):
            start = (len(nodes) - 1) * index // (_START_COUNT - 1)
            order = _sort_by_adjacency(subgraph, nodes, start)
            gain, position = _find_best_cut(incidence, group, order)
            if gain > best_gain:
                best_gain = gain
                best_side = order[:position] if 2 * position >= len(order) else order[position:]
        if not best_gain:
            return nodes
        nodes = best_side


@kernel
def _sort_by_adjacency(subgraph: Subgraph, nodes: np.ndarray, start: int) -> np.ndarray:
    """Return `nodes` from `nodes[start]`, each followed by the one best linked to those so far."""
    offsets, neighbours, weights = subgraph.offsets, subgraph.neighbours, subgraph.weights
    supports, is_visited = np.zeros(len(nodes)), np.zeros(len(weights), np.bool_)
    order, current = nodes.copy(), start
    for position in range(len(nodes)):
        order[position], supports[current] = nodes[current], -np.inf
        for value in neighbours[offsets[current] : offsets[current + 1]]:
            if not is_visited[value]:
                is_visited[value] = True
                for entry in range(offsets[value], offsets[value + 1]):
                    supports[neighbours[entry]] += weights[value]
        for other in range(len(nodes)):
            if supports[other] > supports[current]:
                current = other
    return order


@kernel
def _find_best_cut(incidence: Incidence, group: Group, order: np.ndarray) -> tuple[float, int]:
    """Return the highest gain in evidence from cutting `order` in two, and the cut's position."""
    prefix_evidence = np.zeros(len(order))
    for index, node in enumerate(order):
        update_statistics(incidence, group, node, np.int64(1))
        prefix_evidence[index] = max(score_group(incidence, group), 0.0)
    best_gain, best_position = 0.0, 0
    for index, node in enumerate(order):
        update_statistics(incidence, group, node, np.int64(-1))
        gain = (
            prefix_evidence[index] + max(score_group(incidence, group), 0.0) - prefix_evidence[-1]
        )
        if gain > best_gain and index + 1 < len(order):
            best_gain, best_position = gain, index + 1
    group.statistics.fill(0)  # discard rounding errors
    return best_gain, best_position
