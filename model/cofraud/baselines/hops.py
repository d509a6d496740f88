"""The encoded features and their neighbourhood means: the inputs of XGB-Graph and RF-Graph."""

import numpy as np

from camostats.core import Graph
from camostats.parallel import require_memory
from camostats.suspicion import format_feature_name
from cofraud.base import Encoding
from cofraud.baselines.union import merge_relations
from cofraud.boost import sum_by_key
from cofraud.reasons import Evidence, describe_feature


def compute_hop_features(graph: Graph, encoding: Encoding, layers: int, method: str) -> np.ndarray:
    """Return [H(0), …, H(layers)], as `XGBGraph` defines them. Errors name `method`."""
    # Three float32 copies: the list `states`, its concatenation, and the trees' matrix.
    byte_count = 3 * 4.0 * graph.n_nodes * encoding.width * (layers + 1)
    job = f"{method} on {graph.n_nodes:,} nodes"
    require_memory(byte_count, job, "lower --layers, or drop some features")
    union, states = merge_relations(graph), [encoding(graph)]
    row_sums = (union.degrees[:, None] + 1).astype(np.float32)
    for _ in range(layers):
        states.append((union @ states[-1] + states[-1]) / row_sums)
    return np.hstack(states)


def build_hop_evidence(
    graph: Graph, encoding: Encoding, rows: np.ndarray, weights: np.ndarray
) -> Evidence:
    """Return the evidence for `rows`, from the `weights` of the columns of one or more hops."""
    hop_counts = range(weights.shape[1] // encoding.width)
    keys = [(hop_count, name) for hop_count in hop_counts for name in encoding.sources]
    causes, weights = sum_by_key(keys, weights[:, : len(keys)])
    features = encoding.get_source_table(graph)

    def describe_cause(node: int, cause: int) -> str:
        hop_count, name = causes[cause]
        if not hop_count:
            return describe_feature(features[name], rows[node])
        scope = "its neighbours" if hop_count == 1 else f"the nodes within {hop_count} hops"
        return f"{format_feature_name(name)} among {scope}"

    return Evidence(weights, describe_cause)
