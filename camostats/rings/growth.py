"""Grow a group from a seed, by adding the nodes that raise its evidence."""

import math
from typing import NamedTuple

import numpy as np

from camostats.rings.incidence import Incidence, get_size_fraction
from camostats.rings.likelihood import (
    LINKS,
    STUBS,
    VALUE_TERMS,
    buffer_kernel,
    compute_evidence,
    compute_value_term,
)

OUTSIDE, MEMBER, EXCLUDED = range(3)

_MAX_GROUP_SIZE = 1000
_MAX_HOLDERS_PER_MEMBER = 16  # a value's holders join the frontier up to this ratio
_MAX_STALLED_STEPS = 8
_HUB_FACTOR, _MIN_HUB_DEGREE = 8, 100  # a hub exceeds this multiple of the mean degree, and this
_MAX_LOOKAHEAD_ENTRIES = 128
_NODES_PER_STEP = 16  # comparing supports is this much faster than updating statistics
_SIZE, _FRONTIER_SIZE, _CANDIDATE_COUNT, _VISITED_VALUE_COUNT = range(4)


class Group(NamedTuple):
    """The current group, and the buffers of its search, for N nodes, V values and R relations."""

    lengths: np.ndarray  # of the next four arrays
    members: np.ndarray
    frontier: np.ndarray  # the nodes with a link to the group
    candidates: np.ndarray  # the nodes with several links
    visited_values: np.ndarray  # the values whose holders are in the frontier
    statistics: np.ndarray  # (R, 3), as for `compute_evidence`
    relation_marks: np.ndarray  # (R,)
    states: np.ndarray  # (N,): `OUTSIDE`, `MEMBER`, or `EXCLUDED` as a hub or by an earlier group
    first_links: np.ndarray  # (N,): 1 + the value of a single link, −1 for several, or 0
    supports: np.ndarray  # (N,): the total rarity of the node's links
    member_counts: np.ndarray  # (V,)
    value_marks: np.ndarray  # (V,): −1 if visited, and else 0 outside `_close_cycle`
    step_count: np.ndarray  # (1,): the work of all searches, in entries read


def create_group(incidence: Incidence) -> Group:
    n_nodes, value_count = len(incidence.node_offsets) - 1, len(incidence.relations)
    degrees = np.diff(incidence.node_offsets)
    max_degree = max(_HUB_FACTOR * len(incidence.values) / n_nodes, _MIN_HUB_DEGREE)
    return Group(
        np.zeros(4, np.int64),
        np.empty(n_nodes, np.int32),
        np.empty(n_nodes, np.int32),
        np.empty(n_nodes, np.int32),
        np.empty(value_count, np.int32),
        np.zeros((len(incidence.stub_totals), 3)),
        np.zeros(len(incidence.stub_totals), bool),
        np.where(degrees > max_degree, EXCLUDED, OUTSIDE).astype(np.int8),
        np.zeros(n_nodes, np.int32),
        np.zeros(n_nodes, np.float32),
        np.zeros(value_count, np.int32),
        np.zeros(value_count, np.int32),
        np.zeros(1, np.int64),
    )


@buffer_kernel
def grow_group(incidence: Incidence, group: Group, seed: np.ndarray, is_forced: bool) -> int:
    """Write the best group that grows from `seed` to `group.members`, and return its size.

    Unless `is_forced`, the size is 0 if no short cycle leaves `seed` and returns to it. The rest of
    `group` is reset.
    """
    lengths, members = group.lengths, group.members
    for node in seed:
        group.states[node] = MEMBER
    for node in seed:
        _add_member(incidence, group, node)
    size = 0
    if is_forced or lengths[_CANDIDATE_COUNT] or _close_cycle(incidence, group) >= 0:
        size, best_evidence = len(seed), score_group(incidence, group)
        while lengths[_SIZE] < min(size + _MAX_STALLED_STEPS, _MAX_GROUP_SIZE):
            node = _select_next_node(incidence, group)
            if node < 0:
                break
            _add_member(incidence, group, np.int32(node))
            evidence = score_group(incidence, group)
            if evidence > best_evidence:
                size, best_evidence = lengths[_SIZE], evidence
        _prune_members(incidence, group, size)
        size = lengths[_SIZE]
    for node in members[: lengths[_SIZE]]:
        group.states[node] = OUTSIDE
        for entry in range(incidence.node_offsets[node], incidence.node_offsets[node + 1]):
            group.member_counts[incidence.values[entry]] = 0
    for node in group.frontier[: lengths[_FRONTIER_SIZE]]:
        group.first_links[node], group.supports[node] = 0, 0
    for value in group.visited_values[: lengths[_VISITED_VALUE_COUNT]]:
        group.value_marks[value] = 0
    lengths.fill(0)
    group.statistics.fill(0)
    return size


@buffer_kernel
def score_group(incidence: Incidence, group: Group) -> float:
    """Return the evidence of the current members, whose households are not contracted."""
    return compute_evidence(incidence, group.statistics, group.lengths[_SIZE])


@buffer_kernel
def update_statistics(incidence: Incidence, group: Group, node: np.int32, sign: np.int64) -> None:
    """Add `node` to the size and the statistics if `sign` is 1, and subtract it if it is −1."""
    statistics, marks = group.statistics, group.relation_marks
    group.lengths[_SIZE] += sign
    group.step_count[0] += incidence.node_offsets[node + 1] - incidence.node_offsets[node]
    group.states[node] = MEMBER if sign > 0 else OUTSIDE
    for relation in range(len(marks)):
        statistics[relation, STUBS] += sign
        marks[relation] = False
    for entry in range(incidence.node_offsets[node], incidence.node_offsets[node + 1]):
        value = incidence.values[entry]
        relation, count = incidence.relations[value], group.member_counts[value] - (sign < 0)
        statistics[relation, STUBS] += sign * marks[relation]
        marks[relation] = True
        group.member_counts[value] += sign
        if count:
            size = incidence.value_offsets[value + 1] - incidence.value_offsets[value]
            fraction = get_size_fraction(incidence.size_fractions, np.int64(relation), size)
            term = compute_value_term(size, count + 1, fraction)
            term -= compute_value_term(size, count, fraction)
            statistics[relation, LINKS] += sign
            statistics[relation, VALUE_TERMS] += sign * term


@buffer_kernel
def _add_member(incidence: Incidence, group: Group, node: np.int32) -> None:
    """Add `node`, and extend the frontier by the holders of its values."""
    lengths = group.lengths
    group.members[lengths[_SIZE]] = node
    update_statistics(incidence, group, node, np.int64(1))
    for entry in range(incidence.node_offsets[node], incidence.node_offsets[node + 1]):
        value = incidence.values[entry]
        start, stop = incidence.value_offsets[value], incidence.value_offsets[value + 1]
        max_size = _MAX_HOLDERS_PER_MEMBER * group.member_counts[value]
        if group.value_marks[value] or stop - start > max_size:
            continue
        group.value_marks[value], group.visited_values[lengths[_VISITED_VALUE_COUNT]] = -1, value
        lengths[_VISITED_VALUE_COUNT] += 1
        rarity = math.log(incidence.stub_totals[incidence.relations[value]] / (stop - start))
        for holder in incidence.holders[start:stop]:
            degree = incidence.node_offsets[holder + 1] - incidence.node_offsets[holder]
            if degree < 2 or group.states[holder] != OUTSIDE:
                continue
            stubs = degree / len(incidence.stub_totals)  # a hub has links by chance
            group.supports[holder] += rarity - 2 * math.log(stubs) if stubs > 1 else rarity
            if not group.first_links[holder]:
                group.first_links[holder], group.frontier[lengths[_FRONTIER_SIZE]] = (
                    value + 1,
                    holder,
                )
                lengths[_FRONTIER_SIZE] += 1
            elif group.first_links[holder] > 0:
                group.first_links[holder], group.candidates[lengths[_CANDIDATE_COUNT]] = -1, holder
                lengths[_CANDIDATE_COUNT] += 1


@buffer_kernel
def _select_next_node(incidence: Incidence, group: Group) -> int:
    """Return a node with several links, or else on a short cycle, or else with one link; or −1."""
    node = _select_best_supported(group, group.candidates[: group.lengths[_CANDIDATE_COUNT]])
    if node < 0:
        node = _close_cycle(incidence, group)
    if node < 0:
        node = _select_best_supported(group, group.frontier[: group.lengths[_FRONTIER_SIZE]])
    return node


@buffer_kernel
def _select_best_supported(group: Group, nodes: np.ndarray) -> int:
    best_node, best_support = -1, 0.0
    group.step_count[0] += len(nodes) // _NODES_PER_STEP
    for node in nodes:
        if group.supports[node] > best_support and group.states[node] == OUTSIDE:
            best_node, best_support = node, group.supports[node]
    return best_node


@buffer_kernel
def _close_cycle(incidence: Incidence, group: Group) -> int:
    """Return a frontier node that shares a rare value with one of another first link, or −1."""
    marks, result, node_count, entry_count = group.value_marks, -1, 0, 0
    for node in group.frontier[: group.lengths[_FRONTIER_SIZE]]:
        node_count, link = node_count + 1, group.first_links[node]
        if group.states[node] != OUTSIDE or link < 0:
            continue
        for entry in range(incidence.node_offsets[node], incidence.node_offsets[node + 1]):
            value, entry_count = incidence.values[entry], entry_count + 1
            size = incidence.value_offsets[value + 1] - incidence.value_offsets[value]
            if size > _MAX_HOLDERS_PER_MEMBER:
                break
            if not marks[value]:
                marks[value] = link
            elif marks[value] > 0 and marks[value] != link:
                result = node
        if result >= 0 or entry_count > _MAX_LOOKAHEAD_ENTRIES:
            break
    for node in group.frontier[:node_count]:
        for entry in range(incidence.node_offsets[node], incidence.node_offsets[node + 1]):
            marks[incidence.values[entry]] = min(marks[incidence.values[entry]], 0)
    return result


@buffer_kernel
def _prune_members(incidence: Incidence, group: Group, max_size: int) -> None:
    """Keep the first `max_size` members, and remove any whose removal raises the evidence."""
    lengths, members = group.lengths, group.members
    while lengths[_SIZE] > max_size:
        update_statistics(incidence, group, members[lengths[_SIZE] - 1], np.int64(-1))
    best_evidence, previous_size = score_group(incidence, group), -1
    while previous_size != lengths[_SIZE]:
        previous_size = lengths[_SIZE]
        for index in range(previous_size - 1, -1, -1):
            update_statistics(incidence, group, members[index], np.int64(-1))
            evidence = score_group(incidence, group)
            if lengths[_SIZE] > 1 and evidence > best_evidence:
                best_evidence, members[index] = evidence, members[lengths[_SIZE]]
            else:
                update_statistics(incidence, group, members[index], np.int64(1))
