"""The incidence among a few nodes, and its largest biconnected component."""

import math
from typing import NamedTuple

import numpy as np

from camostats.parallel import kernel
from camostats.rings.incidence import Incidence

_MAX_HOLDERS_PER_MEMBER = 8
_MIN_ENRICHMENT = 2
_MIN_WEIGHT = 0.01


class Subgraph(NamedTuple):
    """The k nodes of a group are the vertices 0 to k − 1, and their V values k to k + V − 1."""

    offsets: np.ndarray  # vertex i has the `neighbours[offsets[i]:offsets[i + 1]]`
    neighbours: np.ndarray
    relations: np.ndarray  # (k + V,): the relation of a value
    sizes: np.ndarray  # (k + V,): the number of holders of a value in the whole graph
    weights: np.ndarray  # (k + V,): ln(a value's holders in the group / in a random group), > 0
    is_specific: np.ndarray  # (k + V,): see `is_specific_value`; true for a node


@kernel
def is_specific_value(size: int, member_count: int, expected_count: float) -> bool:
    """Return whether a group has much of a value, and more than chance. It accepts arrays."""
    is_concentrated = size <= _MAX_HOLDERS_PER_MEMBER * member_count
    return is_concentrated & (member_count >= _MIN_ENRICHMENT * expected_count)


@kernel
def induce_subgraph(incidence: Incidence, nodes: np.ndarray, vertices: np.ndarray) -> Subgraph:
    """Return the subgraph of `nodes`. `vertices` is a buffer of 0 per value, which is restored."""
    entry_count = 0
    for node in nodes:
        entry_count += incidence.node_offsets[node + 1] - incidence.node_offsets[node]
    offsets = np.zeros(len(nodes) + entry_count + 2, np.int64)
    neighbours = np.zeros(2 * entry_count, np.int64)
    relations, sizes = np.zeros(len(offsets), np.int64), np.zeros(len(offsets), np.int64)
    vertex_count, entry = len(nodes), 0
    for index, node in enumerate(nodes):
        for value in incidence.values[
            incidence.node_offsets[node] : incidence.node_offsets[node + 1]
        ]:
            if not vertices[value]:
                vertices[value], relations[vertex_count] = vertex_count, incidence.relations[value]
                sizes[vertex_count] = (
                    incidence.value_offsets[value + 1] - incidence.value_offsets[value]
                )
                vertex_count += 1
            neighbours[entry] = vertices[value]
            offsets[vertices[value] + 2] += 1
            entry += 1
        offsets[index + 1] = entry
    # A counting sort, in which `offsets[v + 1]` advances from the start of value v to its stop.
    offsets[len(nodes) + 1] = entry_count
    for vertex in range(len(nodes) + 1, vertex_count):
        offsets[vertex + 1] += offsets[vertex]
    for index, node in enumerate(nodes):
        for vertex in neighbours[offsets[index] : offsets[index + 1]]:
            neighbours[offsets[vertex + 1]] = index
            offsets[vertex + 1] += 1
        for entry in range(incidence.node_offsets[node], incidence.node_offsets[node + 1]):
            vertices[incidence.values[entry]] = 0
    weights, is_specific = np.zeros(vertex_count), np.ones(vertex_count, np.bool_)
    for vertex in range(len(nodes), vertex_count):
        count = offsets[vertex + 1] - offsets[vertex]
        expected_count = len(nodes) * sizes[vertex] / incidence.stub_totals[relations[vertex]]
        weights[vertex] = max(math.log(count / expected_count), _MIN_WEIGHT)
        is_specific[vertex] = is_specific_value(sizes[vertex], count, expected_count)
    return Subgraph(
        offsets[: vertex_count + 1],
        neighbours,
        relations[:vertex_count],
        sizes[:vertex_count],
        weights,
        is_specific,
    )


@kernel
def select_core(subgraph: Subgraph, nodes: np.ndarray) -> np.ndarray:
    """Return the `nodes` of the largest biconnected component, by Hopcroft and Tarjan's search.

    This separates a member's household, or another ring that has one node or value in common. Only
    the values that are specific to the group connect it.
    """
    offsets, neighbours, _, sizes, _, is_specific = subgraph
    depths, lows = np.zeros(len(sizes), np.int64), np.zeros(len(sizes), np.int64)
    path, stack = np.zeros(len(sizes), np.int64), np.zeros(len(sizes), np.int64)
    cursors, core, core_size = offsets.copy(), nodes.copy(), 0
    for root in range(len(nodes)):
        if depths[root]:
            continue
        depths[root], lows[root], path[0], depth, stack_size = 1, 1, root, 1, 0
        while depth:
            vertex = path[depth - 1]
            if cursors[vertex] < offsets[vertex + 1]:
                other = neighbours[cursors[vertex]]
                cursors[vertex] += 1
                if depths[other]:
                    lows[vertex] = min(lows[vertex], depths[other])
                elif is_specific[other]:
                    path[depth], stack[stack_size] = other, other
                    depth, stack_size = depth + 1, stack_size + 1
                    depths[other] = lows[other] = depth
                continue
            depth -= 1
            if not depth:
                break
            parent = path[depth - 1]
            lows[parent] = min(lows[parent], lows[vertex])
            if lows[vertex] < depth:
                continue
            stop, node_count = stack_size, int(parent < len(nodes))
            while stack_size == stop or stack[stack_size] != vertex:
                stack_size -= 1
                node_count += stack[stack_size] < len(nodes)
            if node_count > core_size:
                stack[stop], core_size = parent, 0
                for member in stack[stack_size : stop + 1]:
                    if member < len(nodes):
                        core[core_size] = nodes[member]
                        core_size += 1
    return core[:core_size]
