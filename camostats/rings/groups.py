"""Search for groups that several shared values or edges link, starting from each value in turn."""

import math
from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from camostats.parallel import kernel
from camostats.rings.candidates import Candidate, select_best_indices
from camostats.rings.cuts import separate_group
from camostats.rings.growth import EXCLUDED, OUTSIDE, Group, create_group, grow_group
from camostats.rings.households import contract_households
from camostats.rings.incidence import MAX_HOUSEHOLD_SIZE, Incidence
from camostats.rings.subgraph import induce_subgraph, is_specific_value

_MIN_GROUP_SIZE = 4
_MAX_SEED_SIZE = 32
_MAX_VISITS = 6  # a seed is skipped if most of its nodes were in this many earlier groups
_MAX_ROUNDS = 4
_MAX_RARE_GROUP_COUNT = 4
_FREE_STEPS, _STEPS_PER_NODE = 5 * 10**6, 200  # the budget; tables of keys need 10 to 140 per node


def find_linked_groups(incidence: Incidence) -> Iterator[Candidate]:
    """Yield the groups that several values or edges link, those of the highest priority first."""
    if not (results := _search_values(incidence, create_group(incidence))):
        return
    cores = [nodes for nodes, _, _ in results]
    sizes = np.array(list(map(len, cores)))
    evidence, priorities = _adapt_to_households(sizes, *np.array([r[1:] for r in results]).T)
    indices = select_best_indices(priorities)
    groups = _complete_groups(incidence, [cores[index] for index in indices])
    for index, nodes in zip(indices, groups, strict=True):
        if len(nodes) >= _MIN_GROUP_SIZE:
            yield Candidate("linked", nodes, float(evidence[index]), float(priorities[index]))


def _adapt_to_households(
    sizes: np.ndarray, evidence: np.ndarray, split_evidence: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each group's evidence and priority, from the results of `contract_households`.

    If the second contraction explains hardly any group, a group larger than a household does not
    need it. If many households split on a key, it can miss one, so the evidence allows for every
    pair of them; and the groups that it explains are ordered by size.
    """
    is_small = sizes <= MAX_HOUSEHOLD_SIZE
    if np.count_nonzero(evidence <= 0) <= _MAX_RARE_GROUP_COUNT:
        return np.where(is_small, evidence, split_evidence), split_evidence
    household_count = np.count_nonzero(is_small & (split_evidence > 0))
    if household_count <= _MAX_RARE_GROUP_COUNT:
        return evidence, split_evidence
    priorities = np.where(evidence > 0, evidence, np.minimum(split_evidence, -1 / sizes))
    return evidence - 2 * math.log(household_count), priorities


def _complete_groups(incidence: Incidence, cores: list[np.ndarray]) -> list[np.ndarray]:
    """Return the nodes that hold at least two of the specific values of each core.

    Those with one are added, if the core has half of its holders, and if they are about as many as
    a binomial number of links per member implies: n₁ = n₂² / (3 n₃), where nᵢ members have i links.
    """
    n_nodes, sizes = len(incidence.node_offsets) - 1, np.diff(incidence.value_offsets)
    core_sizes = np.array(list(map(len, cores)))
    members = _create_matrix(np.append(0, np.cumsum(core_sizes)), np.concatenate(cores), n_nodes)
    counts = (
        members @ _create_matrix(incidence.node_offsets, incidence.values, len(sizes))
    ).tocoo()
    sizes, stub_totals = sizes[counts.col], incidence.stub_totals[incidence.relations[counts.col]]
    expected_counts = core_sizes[counts.row] * sizes / stub_totals
    mask = (counts.data > 1) & is_specific_value(sizes, counts.data, expected_counts)
    # The real part counts a node's links, and the imaginary part those of majority values.
    weights = (1 + 1j * (2 * counts.data >= sizes))[mask]
    links = sp.csr_array((weights, (counts.row[mask], counts.col[mask])), shape=counts.shape)
    links = links @ _create_matrix(incidence.value_offsets, incidence.holders, n_nodes)
    groups = []
    for start, stop in zip(links.indptr[:-1], links.indptr[1:], strict=True):
        link_counts = links.data[start:stop].real
        is_single = links.data[start:stop] == 1 + 1j
        expected_count = np.sum(link_counts == 2) ** 2 / (3 * max(np.sum(link_counts > 2), 1))
        is_plausible = is_single.sum() <= 2 * expected_count + 2
        groups.append(links.indices[start:stop][(link_counts > 1) | is_single & is_plausible])
    return groups


def _create_matrix(offsets: np.ndarray, indices: np.ndarray, column_count: int) -> sp.csr_array:
    shape = (len(offsets) - 1, column_count)
    return sp.csr_array((np.ones(len(indices), np.int32), indices, offsets), shape=shape)


@kernel
def _search_values(incidence: Incidence, group: Group) -> list[tuple[np.ndarray, float, float]]:
    """Return the nodes and `contract_households` of each group. The rarest seeds go first."""
    value_offsets, holders, node_offsets = incidence[:3]
    min_evidence = -math.log(len(group.states))
    visit_counts, seed = np.zeros(len(group.states), np.int32), np.zeros(_MAX_SEED_SIZE, np.int32)
    last_seeds = np.zeros(len(group.states), np.int32)  # 1 + the value that last grew to the node
    steps_per_entry = _STEPS_PER_NODE * len(group.states) / max(len(holders), 1)
    results = [(seed, 0.0, 0.0)][:0]
    for value in range(len(value_offsets) - 1):
        if group.step_count[0] > _FREE_STEPS + steps_per_entry * value_offsets[value]:
            continue  # samples the seeds of dense relations evenly, where a ring has many
        size, exhausted_count, is_repeat = 0, 0, True
        for entry in range(value_offsets[value], value_offsets[value + 1]):
            node = holders[entry]
            if node_offsets[node + 1] - node_offsets[node] > 1 and group.states[node] == OUTSIDE:
                seed[size] = node
                size += 1
                exhausted_count += visit_counts[node] >= _MAX_VISITS
                is_repeat &= 0 < last_seeds[node] == last_seeds[seed[0]]
                if size == len(seed):
                    break
        if size < 2 or is_repeat or 2 * exhausted_count > size:
            continue
        nodes, best = seed[:size], (seed[:0], -np.inf, min_evidence)
        for round_index in range(_MAX_ROUNDS):
            grown_nodes = group.members[: grow_group(incidence, group, nodes, round_index > 0)]
            if not round_index:
                for node in grown_nodes if len(grown_nodes) else nodes:
                    visit_counts[node] += 1
                for node in grown_nodes:
                    last_seeds[node] = value + 1
            if len(grown_nodes) < _MIN_GROUP_SIZE:
                break
            nodes = separate_group(incidence, group, grown_nodes)
            if len(nodes) < _MIN_GROUP_SIZE:
                break
            subgraph = induce_subgraph(incidence, nodes, group.value_marks)
            evidence, split_evidence = contract_households(incidence, subgraph, len(nodes))
            if split_evidence <= best[2]:
                break
            best = (nodes, evidence, split_evidence)
        if len(best[0]):
            results.append(best)
            for node in best[0]:
                visit_counts[node] += _MAX_VISITS // 2
                group.states[node] = EXCLUDED if best[2] > 0 else OUTSIDE
    return results
