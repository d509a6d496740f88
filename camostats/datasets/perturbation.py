"""Disguise the fraud nodes of a graph, to measure how well a detector withstands camouflage."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np
import pandas as pd

from camostats import core
from camostats.core import FRAUD, NORMAL, EdgeRelation, Graph, GroupRelation, Relation
from camostats.errors import CamostatsError, format_list, make_choice_error
from camostats.parallel import require_memory

_MEANS = ("rewire-edges", "drop-edges", "features")
PERTURBATIONS = (*_MEANS, "combined")

_DONOR_RANK_RADIUS = 10  # a donor is among this many normal nodes on each side, in order of degree
_BYTES_PER_EDGE = 120


@dataclass(frozen=True)
class _Plan:
    """The fraud nodes, their donors, and the budget of each means."""

    is_fraud: np.ndarray  # shape (N,)
    is_selected: np.ndarray  # shape (N,); the fraud nodes to disguise
    frauds: np.ndarray  # the rows of all fraud nodes, so that draws do not depend on the selection
    donors: np.ndarray  # a normal row per element of `frauds`
    rewire_budget: float
    drop_budget: float
    feature_budget: float


def perturb_graph(
    graph: Graph,
    kind: str = "combined",
    budget: float = 0.5,
    *,
    nodes: Iterable[object] | None = None,
    seed: int = 0,
) -> Graph:
    """Disguise the fraud nodes of a graph, within a budget.

    Each fraud node imitates a donor: a random normal node of about the same degree. Every possible
    change is made with a probability proportional to `budget`. For one `seed`, a larger budget
    makes all changes of a smaller one, and "combined" makes those of the three other kinds.

    - "rewire-edges": the node gains its donor's edges to normal users, with their directions and
      weights, and loses its own edges to other normal users. Unlabelled nodes count as normal
      users here. Adding without dropping would reveal the node by its degree.
    - "drop-edges": edges between fraud nodes are dropped. At budget 1, fraud and other nodes have
      the same expected share of fraud among their neighbours. Dropping all would reveal labels,
      since each neighbour of a known fraud would then be normal.
    - "features": the node takes all of its donor's features, including categories and missing
      values. A blend of two rows would reveal it, since no real row looks like one. A number that
      only the donor has is jittered towards the next one, so that the copy is not a repeat.

    In a `GroupRelation` a node has one key, so it moves to its donor's group instead, and no group
    is expanded. With "drop-edges", only a node that has a fraud neighbour moves.

    The disguise reads all labels, as fraudsters know their accomplices, and reads no model.

    Parameters
    ----------
    graph : Graph
        A graph with fraud and normal labels, and without times.
    kind : {"combined", "rewire-edges", "drop-edges", "features"}, default "combined"
        The means of camouflage.
    budget : float, default 0.5
        From 0, which returns `graph`, to 1.
    nodes : iterable, optional
        The ids of the fraud nodes to disguise, or their row numbers if the graph has no ids. An
        edge between fraud nodes can be dropped if either is among them. Default: all fraud nodes.
    seed : int, default 0
        The random seed.

    Returns
    -------
    Graph
        A graph with the same nodes, labels and splits, and without `events`.

    Raises
    ------
    CamostatsError
        If the graph has times or lacks a class, if one of `nodes` is not fraud, or if `kind`
        changes edges and a relation holds single transfers.

    Examples
    --------
    >>> import camostats as cs
    >>> graph = cs.synthetic(500)
    >>> disguised = cs.perturb_graph(graph, "features", budget=1)
    >>> is_changed = (disguised.features != graph.features).any(axis="columns")
    >>> int(is_changed.sum()), int(graph.labels[is_changed].sum())
    (50, 50)
    >>> cs.perturb_graph(graph, budget=0).fingerprint == graph.fingerprint
    True
    """
    check_perturbation(graph, kind, budget)
    if not isinstance(seed, Integral) or seed < 0:
        raise CamostatsError(f"seed must be an integer of at least 0, got {seed!r}")
    is_fraud, is_selected = graph.labels == FRAUD, _select_frauds(graph, nodes)
    if not budget:
        return graph
    donor_rng, feature_rng, *rngs = np.random.default_rng(seed).spawn(2 + len(graph.relations))
    frauds = np.flatnonzero(is_fraud)
    budgets = (budget * (kind in (means, "combined")) for means in _MEANS)
    plan = _Plan(is_fraud, is_selected, frauds, _choose_donors(graph, frauds, donor_rng), *budgets)
    relations, features = dict(graph.relations), graph.features
    if plan.rewire_budget or plan.drop_budget:
        for (name, relation), rng in zip(graph.relations.items(), rngs, strict=True):
            perturb = _move_to_groups if isinstance(relation, GroupRelation) else _change_edges
            relations[name] = perturb(relation, plan, rng)
    if plan.feature_budget:
        features = _copy_features(features, plan, feature_rng)
    return graph.replace(relations=relations, features=core.PositionalFrame(features), copy=False)


def check_perturbation(graph: Graph, kind: str, budget: float) -> None:
    """Raise unless `perturb_graph` accepts these arguments."""
    if kind not in PERTURBATIONS:
        raise make_choice_error("perturbation", kind, PERTURBATIONS)
    if not (isinstance(budget, Real) and 0 <= float(budget) <= 1):
        raise CamostatsError(f"budget must be a number from 0 to 1, got {budget!r}")
    if graph.times is not None:
        raise CamostatsError(
            f"{graph.name} has times, and a disguise would copy later edges and features to "
            "earlier nodes; to ignore the times, use graph.replace(times=None, label_times=None)"
        )
    for label, class_name in ((FRAUD, "fraud"), (NORMAL, "normal")):
        if not np.any(graph.labels == label):
            raise CamostatsError(f"{graph.name} has no {class_name} node; a disguise needs both")
    names = [name for name, relation in graph.relations.items() if relation.transfers is not None]
    if names and kind != "features":
        raise CamostatsError(
            f"{kind} cannot change the single transfers of {format_list(names)}; convert the graph "
            "to an edge list, which keeps only their sums, or perturb only the features"
        )


def _select_frauds(graph: Graph, nodes: Iterable[object] | None) -> np.ndarray:
    """Return the mask of the fraud nodes to disguise."""
    if nodes is None:
        return graph.labels == FRAUD
    nodes = [nodes] if isinstance(nodes, str) or not isinstance(nodes, Iterable) else list(nodes)
    if any(isinstance(node, bool | np.bool_) for node in nodes):
        raise CamostatsError("nodes must be ids, got a boolean mask; pass graph.nodes[mask]")
    rows = graph.require_rows(nodes)
    if len(other_rows := rows[graph.labels[rows] != FRAUD]):
        examples = format_list(graph.nodes[other_rows], 5)
        raise CamostatsError(f"nodes must be labelled as fraud, and these are not: {examples}")
    return np.bincount(rows, minlength=graph.n_nodes) > 0


def _choose_donors(graph: Graph, frauds: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a random normal row for each of `frauds`, with a similar sum of log degrees."""
    activity = np.log1p([relation.degrees for relation in graph.relations.values()]).sum(axis=0)
    order = np.lexsort((rng.random(graph.n_nodes), activity))
    is_normal = graph.labels[order] == NORMAL
    normals, ranks = order[is_normal], np.empty(graph.n_nodes, np.int64)
    ranks[order] = np.cumsum(is_normal)  # the number of normal nodes up to each node
    low = np.maximum(ranks[frauds] - _DONOR_RANK_RADIUS, 0)
    high = np.minimum(ranks[frauds] + _DONOR_RANK_RADIUS, len(normals))
    return normals[rng.integers(low, high)]


def _compute_excess_fraction(relation: Relation, is_fraud: np.ndarray) -> float:
    """Return the fraction of the edges between fraud nodes that exceeds random mixing.

    With `f` edges between fraud nodes, `n` between other nodes and `c` across, both classes have
    the same share of fraud among their neighbours if `4 f n = c²`.
    """
    fraud_degrees = relation @ is_fraud
    twice_f, c = fraud_degrees[is_fraud].sum(), fraud_degrees[~is_fraud].sum()
    product = twice_f * (relation.degrees[~is_fraud].sum() - c)
    return float(1 - c**2 / product) if product > c**2 else 0.0


def _change_edges(relation: Relation, plan: _Plan, rng: np.random.Generator) -> Relation:
    """Add and drop single edges. A pair (u, v) is encoded as the key `u * n_nodes + v`."""
    n_nodes = relation.n_nodes
    job = f"disguising {relation.n_edges:,} edges"
    require_memory(_BYTES_PER_EDGE * relation.n_edges, job, "omit this relation")

    def list_neighbours(nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the fraud node, the donor and the neighbour, for each edge of `nodes`."""
        indptr, neighbours = relation.get_rows(nodes)
        indices = np.repeat(np.arange(len(nodes)), np.diff(indptr))
        return plan.frauds[indices], plan.donors[indices], neighbours.astype(np.int64)

    frauds, _, neighbours = list_neighbours(plan.frauds)
    imitators, donors, targets = list_neighbours(plan.donors)
    existing_keys, imitated_keys = frauds * n_nodes + neighbours, imitators * n_nodes + targets
    drop_rate = plan.drop_budget * _compute_excess_fraction(relation, plan.is_fraud)
    rates = np.where(
        plan.is_fraud[neighbours],
        drop_rate * (frauds < neighbours),  # such an edge is listed twice
        plan.rewire_budget * ~_is_in_sorted(existing_keys, imitated_keys),
    )
    is_dropped = rng.random(len(rates)) < rates
    is_dropped &= plan.is_selected[frauds] | plan.is_selected[neighbours]
    is_added = (rng.random(len(targets)) < plan.rewire_budget) & plan.is_selected[imitators]
    is_added &= ~plan.is_fraud[targets] & ~_is_in_sorted(imitated_keys, existing_keys)
    keys = (
        existing_keys[is_dropped],
        imitated_keys[is_added],
        (donors * n_nodes + targets)[is_added],
    )
    return _edit_entries(relation, *(np.r_[k, k % n_nodes * n_nodes + k // n_nodes] for k in keys))


def _edit_entries(
    relation: Relation, dropped_keys: np.ndarray, added_keys: np.ndarray, donor_keys: np.ndarray
) -> Relation:
    """Drop ordered pairs, and copy each of `donor_keys` that exists to the same of `added_keys`."""
    n_nodes, directed = relation.n_nodes, relation.directed
    indptr, indices = (directed.indptr, directed.indices) if directed else relation.get_rows()
    keys = np.repeat(np.arange(n_nodes, dtype=np.int64) * n_nodes, np.diff(indptr)) + indices
    is_kept = ~_is_in_sorted(keys, np.sort(dropped_keys))
    is_copied = _is_in_sorted(donor_keys, keys)
    targets, sources = np.divmod(np.r_[keys[is_kept], added_keys[is_copied]], n_nodes)
    result = EdgeRelation.from_edges(sources, targets, n_nodes)
    result.cleaning = None
    if directed:
        weights = directed.weights
        if weights is not None:
            weights = np.r_[weights[is_kept], weights[np.searchsorted(keys, donor_keys[is_copied])]]
        edited = core.DirectedRelation.from_edges(sources, targets, n_nodes, weights)
        edited.has_direction = directed.has_direction
        core.set_directed(result, edited)
    return result


def _is_in_sorted(keys: np.ndarray, sorted_keys: np.ndarray) -> np.ndarray:
    """Return `np.isin(keys, sorted_keys)` for non-negative keys, without deduplicating either."""
    return np.append(sorted_keys, -1)[np.searchsorted(sorted_keys, keys)] == keys


def _move_to_groups(relation: Relation, plan: _Plan, rng: np.random.Generator) -> Relation:
    """Give some fraud nodes the key and time of their donors, in O(N log N)."""
    rewire_draws, drop_draws = rng.random((2, len(plan.frauds)))
    drop_rate = plan.drop_budget * _compute_excess_fraction(relation, plan.is_fraud)
    has_fraud_neighbour = (relation @ plan.is_fraud)[plan.frauds] > 0
    is_moved = (rewire_draws < plan.rewire_budget) | (
        has_fraud_neighbour & (drop_draws < drop_rate)
    )
    is_moved &= plan.is_selected[plan.frauds]
    templates = np.arange(relation.n_nodes)  # the node whose position each node takes
    templates[plan.frauds[is_moved]] = plan.donors[is_moved]
    positions = relation.positions[templates]
    members = np.argsort(positions, kind="stable")
    starts, stops = (
        np.searchsorted(positions[members], bounds[templates])
        for bounds in (relation.starts, relation.stops)
    )
    return GroupRelation(members, starts, stops)


def _copy_features(features: pd.DataFrame, plan: _Plan, rng: np.random.Generator) -> pd.DataFrame:
    """Return `features` with the donors' rows in place of some fraud rows."""
    is_copied = (rng.random(len(plan.frauds)) < plan.feature_budget) & plan.is_selected[plan.frauds]
    frauds, donors = plan.frauds[is_copied], plan.donors[is_copied]
    columns = {}
    for name, column in features.items():
        columns[name] = values = column.values.copy()
        values[frauds] = values[donors]
        if column.dtype.kind in "iuf":
            steps = rng.random(len(plan.frauds))[is_copied]
            _jitter_unique_values(values, frauds, column.to_numpy(), steps)
    return pd.DataFrame(columns, features.index, copy=False)


def _jitter_unique_values(
    values: np.ndarray, rows: np.ndarray, original: np.ndarray, steps: np.ndarray
) -> None:
    """Move each of `values[rows]` that is unique in `original` towards the next value, in place."""
    levels, counts = np.unique(original[np.isfinite(original)], return_counts=True)
    if len(levels) < 2:
        return
    is_unique = np.isin(values[rows], levels[counts == 1])
    indices, steps = np.searchsorted(levels, values[rows[is_unique]]), steps[is_unique]
    next_indices = np.where(indices + 1 < len(levels), indices + 1, indices - 1)
    jittered = (1 - steps) * levels[indices] + steps * levels[next_indices]
    values[rows[is_unique]] = jittered.round() if (levels == levels.round()).all() else jittered
