"""Simulated graphs without camouflage, and with one family of it planted."""

from typing import Any

import numpy as np
import pandas as pd

import camostats as cs

_FRAUD_COUNT = 200
_FEATURE_COUNT = 4
_PLANTED_RELATION = "USU"


def generate_community_graph(n_nodes: int, seed: int, **overrides: Any) -> cs.Graph:
    """Return `cs.synthetic` with 200 fraud nodes, and by default no rings and no camouflage."""
    defaults = dict.fromkeys(("alienation", "marginalization", "ring_share", "n_features"), 0)
    options: dict[str, Any] = defaults | {"fraud_rate": _FRAUD_COUNT / n_nodes} | overrides
    return _add_features(cs.synthetic(n_nodes, seed=seed, **options), seed)


def generate_power_law_graph(n_nodes: int, seed: int, degree_factor: float) -> cs.Graph:
    """Return Chung–Lu relations with Pareto weights, times `degree_factor` for the 10% fraud."""
    rng = np.random.default_rng(seed)
    is_fraud = rng.random(n_nodes) < 0.1
    weights = (rng.pareto(1.6, n_nodes) + 1) * np.where(is_fraud, degree_factor, 1)
    relations = {
        name: _sample_chung_lu(rng, weights * rng.lognormal(0, 0.3, n_nodes), mean_degree)
        for name, mean_degree in {"A": 8, "B": 25, "C": 12}.items()
    }
    return _add_features(cs.Graph(relations, is_fraud.astype(int)), seed)


def generate_clique_graph(n_nodes: int, seed: int) -> cs.Graph:
    """Return a graph whose fraud fills cliques of A. B retains a random fraction of each clique."""
    rng = np.random.default_rng(seed)
    sizes = np.maximum(rng.lognormal(np.log(15), 0.6, n_nodes // 2).astype(int), 2)
    keys = np.repeat(np.arange(len(sizes)), sizes)[:n_nodes]
    is_retained = rng.random(n_nodes) < rng.random(n_nodes)[keys]
    weights = rng.lognormal(0, 0.9, n_nodes) * rng.lognormal(0, 0.4, n_nodes)[keys]
    perturbed_keys = np.where(is_retained, keys, rng.integers(0, keys[-1], n_nodes))
    relations = {
        "A": cs.GroupRelation.from_keys(keys),
        "B": cs.GroupRelation.from_keys(perturbed_keys),
        "C": _sample_chung_lu(rng, weights, 12),
    }
    return _add_features(cs.Graph(relations, (keys <= keys[_FRAUD_COUNT - 1]).astype(int)), seed)


def generate_rewired_graph(
    n_nodes: int, seed: int, fraction: float, exponent: float = 0, fraud_ends: int = 1
) -> cs.Graph:
    """Swap a `fraction` of the edges with at least `fraud_ends` fraud ends, keeping all degrees.

    Edges (f, u) and (a, b) become (f, a) and (u, b). The second is between normal nodes, and is
    drawn in proportion to the degree of a to the power `exponent`.
    """
    graph, rng = generate_community_graph(n_nodes, seed), np.random.default_rng([seed, 2])
    edges, labels = _list_edges(graph), graph.labels
    edges = np.where((labels[edges[:, 0]] < labels[edges[:, 1]])[:, None], edges[:, ::-1], edges)
    end_counts = labels[edges].sum(axis=1)
    selected = np.flatnonzero((end_counts >= fraud_ends) & (rng.random(len(edges)) < fraction))
    candidates = np.flatnonzero(end_counts == 0)
    weights = graph[_PLANTED_RELATION].degrees[edges[candidates, 0]] ** float(exponent)
    partners = rng.choice(candidates, len(selected), replace=False, p=weights / weights.sum())
    edges[selected, 1], edges[partners, 0] = edges[partners, 0], edges[selected, 1]
    relation = cs.EdgeRelation.from_edges(edges[:, 0], edges[:, 1], n_nodes)
    return graph.replace(relations={**graph.relations, _PLANTED_RELATION: relation})


def generate_mimicking_graph(n_nodes: int, seed: int, fraction: float) -> cs.Graph:
    """Move the features of fraud nodes a `fraction` of the way to their neighbours' mean."""
    graph = generate_community_graph(n_nodes, seed)
    relation, values = graph[_PLANTED_RELATION], graph.features.to_numpy()
    means = relation @ values / np.maximum(relation.degrees, 1)[:, None]
    return graph.replace(features=values + fraction * graph.labels[:, None] * (means - values))


def generate_transfer_graph(
    n_nodes: int, seed: int, time_factor: float = 1, amount_factor: float = 1
) -> cs.Graph:
    """Return accounts with transfers, whose times and amounts are scaled if the source is fraud."""
    graph, rng = generate_community_graph(n_nodes, seed), np.random.default_rng([seed, 2])
    sources, targets = _list_edges(graph).T
    is_fraud = graph.labels[sources] == 1
    transfers = {
        "source": sources,
        "target": targets,
        "time": 500 + rng.uniform(-499, 499, len(sources)) * np.where(is_fraud, time_factor, 1),
        "amount": rng.lognormal(4, 1, len(sources)) * np.where(is_fraud, amount_factor, 1),
    }
    accounts = pd.DataFrame({"node": range(n_nodes), "label": graph.labels})
    columns: dict[str, Any] = {name: name for name in transfers}
    return cs.build(pd.DataFrame(transfers), **columns, nodes=accounts, label="label")


def _list_edges(graph: cs.Graph) -> np.ndarray:
    """Return each edge of the planted relation once, in a direction unrelated to its ends."""
    edges = np.column_stack(graph[_PLANTED_RELATION].to_scipy().nonzero())
    return edges[(edges[:, 0] < edges[:, 1]) == (edges.sum(axis=1) % 2 == 0)]


def _add_features(graph: cs.Graph, seed: int) -> cs.Graph:
    """Add features that correlate between neighbours, and do not depend on the labels."""
    noise = np.random.default_rng([seed, 3]).standard_normal((graph.n_nodes, _FEATURE_COUNT))
    relation = next(iter(graph.relations.values()))
    scales = np.sqrt(np.maximum(relation.degrees, 1))[:, None]
    return graph.replace(features=noise + relation @ noise / scales)


def _sample_chung_lu(rng: np.random.Generator, weights: np.ndarray, degree: int) -> cs.EdgeRelation:
    counts = rng.multinomial(len(weights) * degree // 2 * 2, weights / weights.sum())
    endpoints = rng.permutation(np.repeat(np.arange(len(weights)), counts))
    return cs.EdgeRelation.from_edges(endpoints[::2], endpoints[1::2], len(weights))
