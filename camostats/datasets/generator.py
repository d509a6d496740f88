"""A seeded generator of random graphs whose camouflage is independent of degree."""

import numpy as np
import pandas as pd

from camostats.core import EdgeRelation, Graph
from camostats.errors import CamostatsError
from camostats.parallel import require_memory

_RELATION_NAMES = ("UPU", "USU", "UVU")
_RELATIVE_DEGREES = (0.6, 1.5, 0.9)  # multiples of `mean_degree`, cycled over the relations
_SHARED_DEGREE = 0.3  # edges common to all relations, as a multiple of `mean_degree`
_LOCAL_FRACTION = 0.35  # the fraction of edges within a community
_FEATURE_SEPARATION = 1.1  # between the class means, in standard deviations: AUC 0.78


def synthetic(
    n_nodes: int = 2000,
    *,
    n_relations: int = 3,
    fraud_rate: float = 0.1,
    alienation: float = 0.6,
    marginalization: float = 0.3,
    camouflage_rate: float = 1.0,
    synergy: float = 1.0,
    fraud_activity: float = 1.0,
    ring_share: float = 0.4,
    community_size: int = 20,
    mean_degree: float = 14.0,
    n_features: int = 12,
    seed: int = 0,
) -> Graph:
    """Generate a labelled graph with communities, log-normal degrees and camouflaged fraud.

    Edges come from a configuration model. Camouflage rewires a fraud node's edges and preserves
    its degree, apart from the few duplicates that are dropped. Node order is independent of the
    labels.

    Parameters
    ----------
    n_nodes : int, default 2000
        The number of nodes.
    n_relations : int, default 3
        The number of relations, named UPU, USU, UVU, R4, R5 and so on.
    fraud_rate : float, default 0.1
        The fraction of nodes that are labelled fraud.
    alienation : float, default 0.6
        The fraction of a fraud node's shared edges (those in every relation) that are rewired
        independently in each relation. It lowers the node's overlap.
    marginalization : float, default 0.3
        The fraction of a fraud node's edges outside its community that attach to hubs, which
        transfer little rank per edge. It lowers the node's PageRank.
    camouflage_rate : float, default 1.0
        The fraction of fraud nodes that use each of those two means.
    synergy : float, default 1.0
        The correlation between using one and using the other: with 1 the same nodes use both, and
        with 0 each means is assigned independently.
    fraud_activity : float, default 1.0
        The mean degree of fraud nodes, as a multiple of that of normal nodes.
    ring_share : float, default 0.4
        The fraction of fraud nodes that fill entire communities.
    community_size : int, default 20
        The number of nodes per community.
    mean_degree : float, default 14.0
        The degree scale. The relations have 0.6, 1.5 and 0.9 times this expected degree, in
        rotation, before duplicates are dropped.
    n_features : int, default 12
        The number of numeric features, which together separate the classes weakly.
    seed : int, default 0
        The random seed. Equal arguments give equal graphs.

    Returns
    -------
    Graph
        A fully labelled graph with the features `x0`, `x1` and so on.

    Examples
    --------
    >>> import camostats as cs
    >>> graph = cs.synthetic(200, n_relations=2, fraud_rate=0.25)
    >>> list(graph.relations), int(graph.labels.sum())
    (['UPU', 'USU'], 50)
    """
    for name, fraction in (
        ("fraud_rate", fraud_rate),
        ("alienation", alienation),
        ("marginalization", marginalization),
        ("camouflage_rate", camouflage_rate),
        ("synergy", synergy),
        ("ring_share", ring_share),
    ):
        if not 0 <= fraction <= 1:
            raise CamostatsError(f"{name} must be from 0 to 1, got {fraction}")
    for name, value, minimum in (
        ("n_nodes", n_nodes, 0),
        ("n_relations", n_relations, 1),
        ("fraud_activity", fraud_activity, 0),
        ("community_size", community_size, 1),
        ("mean_degree", mean_degree, 0),
        ("n_features", n_features, 0),
        ("seed", seed, 0),
    ):
        if not value >= minimum:
            raise CamostatsError(f"{name} must be at least {minimum}, got {value}")
    required_bytes = n_nodes * (mean_degree * (80 + 4 * n_relations) + 16 * n_features)
    if required_bytes > 1e8:
        require_memory(required_bytes, f"a graph of {n_nodes:,} nodes", "use fewer nodes or edges")

    rng = np.random.default_rng(seed)

    def sample_factors(sigma: float) -> np.ndarray:
        """Sample `n_nodes` log-normal factors with mean 1."""
        return rng.lognormal(-(sigma**2) / 2, sigma, n_nodes)

    ranks = rng.permutation(n_nodes)
    communities = ranks // community_size
    fraud_count = round(fraud_rate * n_nodes)
    is_fraud = ranks < round(fraud_count * ring_share)
    remaining_count = fraud_count - is_fraud.sum()
    is_fraud[rng.choice(np.flatnonzero(~is_fraud), remaining_count, replace=False)] = True
    activity = sample_factors(0.85) * sample_factors(0.25)[communities]
    mean_degrees = mean_degree * activity * np.where(is_fraud, fraud_activity, 1)
    shared_degrees = rng.poisson(_SHARED_DEGREE * mean_degrees * sample_factors(0.3)[communities])
    is_alienated, is_marginal = is_fraud & _assign_means(n_nodes, camouflage_rate, synergy, seed)
    rewired_degrees = rng.binomial(shared_degrees, alienation * is_alienated)

    def sample_edges(degrees: np.ndarray) -> np.ndarray:
        return _match_stubs(rng, degrees, communities, mean_degrees, marginalization * is_marginal)

    shared_edges = sample_edges(shared_degrees - rewired_degrees)
    relations = {}
    for index in range(n_relations):
        scale = (_RELATIVE_DEGREES[index % 3] - _SHARED_DEGREE) * sample_factors(0.45)
        degrees = rng.poisson(scale * mean_degrees) + rewired_degrees
        edges = np.concatenate([shared_edges, sample_edges(degrees)])
        cleaned = EdgeRelation.from_edges(edges[:, 0], edges[:, 1], n_nodes)
        name = _RELATION_NAMES[index] if index < len(_RELATION_NAMES) else f"R{index + 1}"
        relations[name] = EdgeRelation(cleaned.indptr, cleaned.indices)  # without cleaning counts
    features = _sample_features(rng, is_fraud, activity, n_features)
    return Graph(relations, is_fraud.astype(np.int8), features, name="synthetic")


def _assign_means(n_nodes: int, rate: float, correlation: float, seed: int) -> np.ndarray:
    """Return a mask per means of camouflage, with shape (2, `n_nodes`)."""
    first, second, coupling = np.random.default_rng([seed, 1]).random((3, n_nodes))
    return np.array([first, np.where(coupling < correlation, first, second)]) < rate


def _match_stubs(
    rng: np.random.Generator,
    degrees: np.ndarray,
    communities: np.ndarray,
    hub_weights: np.ndarray,
    hub_fractions: np.ndarray,
) -> np.ndarray:
    """Pair each node's `degrees` stubs (half-edges) at random, and return shape (edges, 2)."""
    nodes = np.arange(len(degrees), dtype=np.int32)
    local_counts = rng.binomial(degrees, _LOCAL_FRACTION)
    to_hub_counts = rng.binomial(degrees - local_counts, hub_fractions)
    local_stubs = np.repeat(nodes, local_counts)
    local_stubs = local_stubs[np.argsort(communities[local_stubs] + rng.random(len(local_stubs)))]
    free_stubs = np.repeat(nodes, degrees - local_counts - to_hub_counts)
    rng.shuffle(free_stubs)
    to_hub_stubs = rng.permutation(np.repeat(nodes, to_hub_counts))
    hub_edges = np.empty((0, 2), dtype=np.int32)
    if (sample_size := min(len(to_hub_stubs), len(free_stubs) - 1)) > 0:
        # The smallest exponential keys are a weighted sample without replacement.
        keys = rng.exponential(size=len(free_stubs)) / hub_weights[free_stubs] ** 2
        is_sampled = keys < np.partition(keys, sample_size)[sample_size]
        hub_edges = np.column_stack([to_hub_stubs[: is_sampled.sum()], free_stubs[is_sampled]])
        free_stubs = free_stubs[~is_sampled]
    stubs = np.concatenate([local_stubs, free_stubs, to_hub_stubs[len(hub_edges) :]])
    return np.concatenate([hub_edges, stubs[: len(stubs) // 2 * 2].reshape(-1, 2)])


def _sample_features(
    rng: np.random.Generator, is_fraud: np.ndarray, activity: np.ndarray, n_features: int
) -> pd.DataFrame:
    """Sample Gaussian features with a decaying shift for fraud; the last depends on `activity`."""
    values = rng.standard_normal((len(is_fraud), n_features), dtype=np.float32)
    shifts = (-0.75) ** np.arange(n_features)
    values += np.outer(is_fraud, _FEATURE_SEPARATION * shifts / np.sqrt((shifts**2).sum()))
    if n_features > 1:
        values[:, -1] = 0.3 * values[:, -1] + np.log(activity)
    return pd.DataFrame(values, columns=[f"x{index}" for index in range(n_features)])
