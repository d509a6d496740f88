"""Conversion between graphs and the named node arrays of MATLAB, DGL and PyTorch Geometric."""

import logging
import math
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from camostats import core
from camostats.core import FRAUD, MAX_NODES, UNKNOWN, Graph
from camostats.errors import CamostatsError, format_list
from camostats.io import masks
from camostats.parallel import require_memory

log = logging.getLogger("camostats")

_FEATURE_KEYS = ("features", "feature", "feat", "attributes", "attr", "x", "h")
_LABEL_KEYS = ("label", "labels", "y")
NODE_KEYS = (*_FEATURE_KEYS, *_LABEL_KEYS, *masks.MASK_KEYS, "labelled", "last_seen")
_WEIGHT_KEYS = ("weight", "edge_weight", "w")
_MAX_FEATURES = 100_000
_AMAZON_N_NODES, _AMAZON_UNLABELLED_COUNT = 11_944, 3_305
_BYTES_PER_NODE_AND_RELATION = 24

EdgeType = tuple[str, str, str]  # source node type, name, target node type
EdgeLoader = Callable[[], core.EdgeEntries]


def build_from_arrays(
    relations: Mapping[str, core.Relation],
    arrays: Mapping[str, Any],
    *,
    ids: list[str] | None = None,
    feature_names: list[str] | None = None,
    fraud_value: object = None,
    normal_value: object = None,
) -> Graph:
    """Build a graph from the `arrays` whose names, in any case, are among `NODE_KEYS`."""
    arrays = {name.lower(): array for name, array in arrays.items()}
    n_nodes = next(iter(relations.values())).n_nodes

    def find_matrix(keys: Collection[str]) -> Any:
        return next((_to_matrix(key, arrays[key], n_nodes) for key in keys if key in arrays), None)

    labels, is_labelled = find_matrix(_LABEL_KEYS), find_matrix(["labelled"])
    if labels is not None:
        if is_labelled is not None and is_labelled.size == labels.size:
            labels = np.where(is_labelled.ravel() != 0, labels.ravel(), np.nan)
        labels = core.parse_labels(labels, fraud_value=fraud_value, normal_value=normal_value)
    if (features := find_matrix(_FEATURE_KEYS)) is not None:
        names = feature_names if len(feature_names or ()) == features.shape[1] else None
        dtype = np.float32 if features.dtype == np.float16 else features.dtype.newbyteorder("=")
        frame = pd.DataFrame(np.array(features, dtype), columns=names, copy=False)
        features = core.PositionalFrame(frame)
    times = None if (matrix := find_matrix(["last_seen"])) is None else matrix[:, 0]
    split = masks.parse_split_masks(find_matrix)
    graph = Graph(relations, labels, features, ids=ids, split=split, times=times, copy=False)
    return _mask_amazon_labels(graph)


def mask_label_prefix(graph: Graph, count: int) -> Graph:
    """Return `graph` with the labels of its first `count` nodes set to unknown."""
    if not 0 <= count <= graph.n_nodes:
        raise CamostatsError(
            f"the unlabelled prefix must be from 0 to the {graph.n_nodes:,} nodes, got {count:,}"
        )
    if not count:
        return graph
    return graph.replace(labels=np.where(np.arange(graph.n_nodes) < count, UNKNOWN, graph.labels))


def _mask_amazon_labels(graph: Graph) -> Graph:
    """Mask the unlabelled nodes of the Amazon benchmark, which its file stores as normal."""
    count = _AMAZON_UNLABELLED_COUNT
    is_amazon = graph.n_nodes == _AMAZON_N_NODES and set(graph.relations) == {"UPU", "USU", "UVU"}
    if not is_amazon or (graph.labels[:count] == FRAUD).any():
        return graph
    note = f"this is the Amazon benchmark: its first {count:,} nodes are unlabelled"
    return mask_label_prefix(graph, count).replace(notes=[f"{note}, and are marked unknown"])


def _to_matrix(name: str, array: Any, n_nodes: int) -> np.ndarray:
    """Validate `array` and return it as a dense matrix with `n_nodes` rows."""
    array = array if sp.issparse(array) else np.asarray(array)
    if array.dtype.kind not in ("biufU" if name in _LABEL_KEYS else "biuf"):
        raise CamostatsError(f"{name} must be an array of real numbers, got dtype {array.dtype}")
    has_row_per_split = name in masks.MASK_KEYS and array.shape[1:] == (n_nodes,) != array.shape[:1]
    if has_row_per_split or array.shape == (1, n_nodes):
        array = array.T
    if not array.ndim or array.shape[0] != n_nodes:
        raise CamostatsError(
            f"the relations have {n_nodes:,} nodes, but {name} has the shape "
            f"{' × '.join(map(str, array.shape)) or 'of a scalar'}; expected one row per node"
        )
    if (width := math.prod(array.shape[1:])) > _MAX_FEATURES:
        raise CamostatsError(f"{name} has {width:,} columns; the maximum is {_MAX_FEATURES:,}")
    if sp.issparse(array):
        if (required_bytes := 16 * n_nodes * width) > 10**8:
            require_memory(required_bytes, f"{name}, as a dense matrix,", "use fewer columns")
        array = array.toarray()
    return array.reshape(n_nodes, width)


def export_node_arrays(graph: Graph) -> tuple[dict[str, np.ndarray], list[str]]:
    """Return the node arrays and feature names of `graph`, with categories one-hot encoded."""
    arrays = {"label": graph.labels.astype(np.int64)}
    if (graph.labels == UNKNOWN).any():
        arrays["labelled"] = graph.labels != UNKNOWN
    features = graph.features
    if len(features.columns):
        width = sum(len(getattr(dtype, "categories", [None])) for dtype in features.dtypes)
        require_memory(24.0 * graph.n_nodes * width, f"{width:,} feature columns", "use fewer")
        features = pd.get_dummies(features, prefix_sep="=")
        arrays["features"] = features.to_numpy(np.float64, copy=True)
    if graph.splits is not None:
        arrays |= masks.make_split_masks(graph.splits)
    if graph.times is not None:
        arrays["last_seen"] = graph.times.copy()
    return arrays, list(features.columns)


def build_from_heterograph(
    node_counts: Mapping[str, int],
    edges: Mapping[EdgeType, EdgeLoader],
    node_data: Mapping[str, Mapping[str, Any]],
    **coding: Any,
) -> Graph:
    """Build the graph of one node type, preferring a type with labels and then more relations."""

    def list_internal_edge_types(node_type: str) -> list[EdgeType]:
        return [edge for edge in edges if edge[0] == edge[2] == node_type]

    def get_priority(node_type: str) -> tuple[bool, int]:
        has_labels = any(key.lower() in _LABEL_KEYS for key in node_data[node_type])
        return has_labels, len(list_internal_edge_types(node_type))

    node_type = max(node_counts, key=get_priority, default="")
    if not node_counts or not (edge_types := list_internal_edge_types(node_type)):
        raise CamostatsError(
            f"no edges connect two nodes of type {node_type!r}; to connect nodes that share an "
            "item, export the edges as a table and use `camostats build --same`"
        )
    if not 0 <= (n_nodes := node_counts[node_type]) <= MAX_NODES:
        raise CamostatsError(f"the node count must be from 0 to {MAX_NODES:,}, got {n_nodes:,}")
    required_bytes = _BYTES_PER_NODE_AND_RELATION * n_nodes * (len(edge_types) + 1)
    require_memory(required_bytes, f"a graph of {n_nodes:,} nodes", "use a larger machine")
    if skipped := sorted(name for _, name, _ in edges.keys() - edge_types):
        log.warning(f"Read the {node_type!r} nodes; skipped edge types: {format_list(skipped)}")
    edge_types = [edge for edge in edge_types if edge[1].lower() != "homo"] or edge_types
    # A suffix such as `_bc2bc` in FDCompCN only repeats the node type.
    names = [format_relation_name(re.sub(r"(?<=.)_([a-z]+)2\1$", "", e[1])) for e in edge_types]
    relations: dict[str, core.Relation] = {}
    for name, edge_type in zip(names, edge_types, strict=True):
        if names.count(name) > 1:
            raise CamostatsError(f"two edge types have the relation name {name}; rename one")
        parts = edges[edge_type]().split_by_sign(name)
        if len(parts) > 1:
            core.report_negative_relation(name, names)
        relations |= {k: core.build_from_matrix_entries(v, n_nodes) for k, v in parts.items()}
    return build_from_arrays(relations, node_data[node_type], **coding)


def find_edge_weights(
    edge_data: Mapping[str, Any], edge_count: int, to_numpy: Callable[[Any], Any] = np.asarray
) -> np.ndarray | None:
    """Return the first array named in `_WEIGHT_KEYS` that has one number per edge, or None."""
    arrays = (to_numpy(edge_data[key]) for key in _WEIGHT_KEYS if key in edge_data)
    return next((a.ravel().astype(np.float64) for a in arrays if a.size == edge_count), None)


def format_relation_name(name: str) -> str:
    """Map `net_upu` to `UPU`, and DGL's default edge type `_E` to `EDGES`."""
    return "EDGES" if name == "_E" else name.upper().removeprefix("NET_")
