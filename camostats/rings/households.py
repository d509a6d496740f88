"""Contract the households within a group, so that their internal links are not evidence.

A household shares several keys for one reason, as do an office, or a postcode and its city. The
group's nodes are merged into units, and only the values that several units hold count as links.
"""

import math
from typing import NamedTuple

import numpy as np

from camostats.parallel import kernel
from camostats.rings.incidence import MAX_HOUSEHOLD_SIZE, Incidence, get_size_fraction
from camostats.rings.likelihood import (
    LINKS,
    STUBS,
    VALUE_TERMS,
    compute_evidence,
    compute_value_term,
)
from camostats.rings.subgraph import Subgraph


class _Units(NamedTuple):
    """A partition of the k nodes of a `Subgraph`. A unit has the index of its first node."""

    units: np.ndarray  # (k,): the unit of each node, or −1 if it was removed
    successors: np.ndarray  # (k,): the next node of the same unit, or −1
    sizes: np.ndarray  # (k,): the number of nodes of each unit
    unit_counts: np.ndarray  # per value vertex, the units that hold it; it is active if several do
    is_listed: np.ndarray  # per value vertex, a buffer of False


@kernel
def contract_households(
    incidence: Incidence, subgraph: Subgraph, node_count: int
) -> tuple[float, float]:
    """Return the evidence of the nodes of `subgraph` after two contractions, and after the first.

    The first merges two units that share two values, unless a relation splits them. The second
    merges any linked units, up to `MAX_HOUSEHOLD_SIZE` nodes.
    """
    state = _Units(
        np.arange(node_count),
        np.full(node_count, -1),
        np.full(node_count, 1),
        subgraph.offsets[1:] - subgraph.offsets[:-1],
        np.zeros(len(subgraph.sizes), np.bool_),
    )
    _merge_units(incidence, subgraph, state, 0.0)
    split_evidence = _score_units(incidence, subgraph, state)
    if split_evidence <= 0:
        return split_evidence, split_evidence
    min_overlap = np.inf
    while min_overlap > 0:
        min_overlap = 0.8 * _merge_units(incidence, subgraph, state, min_overlap)
    return min(split_evidence, _score_units(incidence, subgraph, state)), split_evidence


@kernel
def _list_active_values(
    subgraph: Subgraph, state: _Units, unit: int, out: np.ndarray
) -> np.ndarray:
    """Return the distinct active values of `unit`, as a prefix of `out`."""
    count, node = 0, unit
    while node >= 0:
        for entry in range(subgraph.offsets[node], subgraph.offsets[node + 1]):
            value = subgraph.neighbours[entry]
            if state.unit_counts[value] > 1 and not state.is_listed[value]:
                state.is_listed[value], out[count] = True, value
                count += 1
        node = state.successors[node]
    for index in range(count):
        state.is_listed[out[index]] = False
    return out[:count]


@kernel
def _merge_units(
    incidence: Incidence, subgraph: Subgraph, state: _Units, min_overlap: float
) -> float:
    """Merge units, and remove those whose links are too weak, until nothing changes.

    A unit merges with the admissible one whose common values have the highest weight, or overlap.
    If `min_overlap` is 0, the two must not be split, and the overlap must exceed a node's cost.
    Otherwise they must fit in a household and
    reach `min_overlap`; the highest admissible overlap below that is returned, or 0.
    """
    units, successors, sizes, unit_counts, _ = state
    vertex_count = len(unit_counts)
    unit_buffer, partner_buffer = np.zeros(vertex_count, np.int64), np.zeros(vertex_count, np.int64)
    overlaps, last_values = np.zeros(len(units)), np.zeros(len(units), np.int64)
    partners, is_held = np.zeros(len(units), np.int64), np.zeros(vertex_count, np.bool_)
    surpluses = np.zeros(len(incidence.stub_totals), np.int64)
    min_weight = math.log((len(incidence.node_offsets) - 1) / len(units))  # the cost of a node
    has_changed = True
    while has_changed:
        has_changed, next_overlap = False, 0.0
        for unit in range(len(units)):
            if units[unit] != unit:
                continue
            values = _list_active_values(subgraph, state, unit, unit_buffer)
            weight = 0.0
            for value in values:
                weight += subgraph.weights[value]
            if len(values) < 2 or weight < min_weight:
                for value in values:
                    unit_counts[value] -= 1
                _assign_unit(units, successors, unit, np.int64(-1))
                has_changed = True
                continue
            partner_count = 0
            for value in values:
                is_held[value] = True
                for entry in range(subgraph.offsets[value], subgraph.offsets[value + 1]):
                    other = units[subgraph.neighbours[entry]]
                    if other < 0 or other == unit:
                        continue
                    if not overlaps[other]:
                        partners[partner_count] = other
                        partner_count += 1
                    elif last_values[other] == value:
                        continue
                    overlaps[other], last_values[other] = (
                        overlaps[other] + subgraph.weights[value],
                        value,
                    )
            partner, best_overlap = -1, 0.0 if min_overlap else min_weight
            for other in partners[:partner_count]:
                overlap, overlaps[other] = overlaps[other], 0
                if overlap <= best_overlap:
                    continue
                if min_overlap:
                    is_admissible = sizes[unit] + sizes[other] <= MAX_HOUSEHOLD_SIZE
                else:
                    others = _list_active_values(subgraph, state, other, partner_buffer)
                    is_admissible = not _is_split(subgraph, values, others, is_held, surpluses)
                if is_admissible:
                    partner, best_overlap = other, overlap
            if best_overlap < min_overlap:
                next_overlap = max(next_overlap, best_overlap)
            elif partner >= 0:
                for value in _list_active_values(subgraph, state, partner, partner_buffer):
                    unit_counts[value] -= is_held[value]
                successors[_assign_unit(units, successors, partner, unit)] = successors[unit]
                successors[unit] = partner
                sizes[unit] += sizes[partner]
                has_changed = True
            for value in values:
                is_held[value] = False
    return next_overlap


@kernel
def _is_split(
    subgraph: Subgraph,
    values: np.ndarray,
    other_values: np.ndarray,
    is_held: np.ndarray,
    surpluses: np.ndarray,
) -> bool:
    """Return whether, in some relation, each of two units has a value that the other lacks.

    Only specific values count, and units with fewer than two in common are split too.
    `is_held` marks `values`, and `surpluses` is a buffer of 0 per relation, which is restored.
    """
    relations, is_specific, common_count = subgraph.relations, subgraph.is_specific, 0
    for value in values:
        surpluses[relations[value]] += is_specific[value]
    for value in other_values:
        if is_specific[value] and is_held[value]:
            surpluses[relations[value]] -= 1
            common_count += 1
    is_split = common_count < 2
    for value in other_values:
        is_split |= is_specific[value] and not is_held[value] and surpluses[relations[value]] > 0
    for value in values:
        surpluses[relations[value]] = 0
    return is_split


@kernel
def _assign_unit(
    units: np.ndarray, successors: np.ndarray, unit: int, new_unit: int | np.int64
) -> int:
    """Assign the nodes of `unit` to `new_unit`, and return the last of them."""
    node, units[unit] = unit, new_unit
    while successors[node] >= 0:
        node = successors[node]
        units[node] = new_unit
    return node


@kernel
def _score_units(incidence: Incidence, subgraph: Subgraph, state: _Units) -> float:
    """Return the evidence of the group in which each unit is one node, or −∞ if it is empty."""
    offsets, neighbours, relations, sizes = subgraph[:4]
    statistics = np.zeros((len(incidence.stub_totals), 3))
    last_holders = np.full(len(statistics), -1)
    unit_count, log_prior = 0, 0.0
    for node, unit in enumerate(state.units):
        if unit < 0:
            continue
        if unit == node:  # a unit is selected through any of its nodes
            unit_count, log_prior = unit_count + 1, log_prior + math.log(state.sizes[unit])
        for relation in range(len(statistics)):
            statistics[relation, STUBS] += 1
        for value in neighbours[offsets[node] : offsets[node + 1]]:
            statistics[relations[value], STUBS] += last_holders[relations[value]] == node
            last_holders[relations[value]] = node
    if not unit_count:
        return -np.inf
    for value in range(len(state.units), len(sizes)):
        relation, count = relations[value], state.unit_counts[value]
        merged_count = -count
        for node in neighbours[offsets[value] : offsets[value + 1]]:
            merged_count += state.units[node] >= 0
        statistics[relation, STUBS] -= max(merged_count, 0)
        if count > 1:
            size = sizes[value] - merged_count
            fraction = max(
                get_size_fraction(incidence.size_fractions, relation, size),
                get_size_fraction(incidence.size_fractions, relation, sizes[value]),
            )
            statistics[relation, LINKS] += count - 1
            statistics[relation, VALUE_TERMS] += compute_value_term(size, count, fraction)
    return compute_evidence(incidence, statistics, unit_count) + log_prior
