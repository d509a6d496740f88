"""Conversion of graphs to and from scipy, pandas, networkx, igraph, DGL and PyTorch Geometric.

Optional libraries are imported inside their converters. The `to_*` functions expand group
relations to edges, after a memory check. The `from_*` functions clean edges as `load` does.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from camostats.core import EdgeEntries, Graph, NodeIndex, parse_labels
from camostats.errors import CamostatsError
from camostats.io import edge_lists
from camostats.io.arrays import (
    NODE_KEYS,
    EdgeType,
    build_from_heterograph,
    export_node_arrays,
    find_edge_weights,
)
from camostats.io.nodes.table import make_node_table
from camostats.io.tables.reader import load_table
from camostats.parallel import require_memory

_NODE_TYPE = "node"
_BYTES_PER_EDGE = {"networkx": 900, "igraph": 250, "torch": 64}


def to_scipy(graph: Graph, *, directed: bool = False) -> dict[str, sp.csr_array]:
    """Convert each relation to a sparse adjacency matrix.

    Parameters
    ----------
    graph : Graph
        The graph to convert. Group relations are expanded to edges.
    directed : bool, default False
        Convert `Relation.directed`, with its weights. An undirected edge gets both directions.

    Returns
    -------
    dict of str to scipy.sparse.csr_array
        For each relation, a symmetric 0/1 matrix of shape (n_nodes, n_nodes). If `directed`, entry
        (u, v) is the weight of the edge from u to v.

    Examples
    --------
    >>> import camostats as cs
    >>> matrices = cs.to_scipy(cs.synthetic(50))
    >>> list(matrices), matrices["UPU"].shape
    (['UPU', 'USU', 'UVU'], (50, 50))
    """
    return {
        name: (relation.directed if directed and relation.directed else relation).to_scipy().tocsr()
        for name, relation in graph.relations.items()
    }


def from_scipy(
    matrices: Any, labels: Any = None, features: Any = None, *, ids: Any = None, **coding: Any
) -> Graph:
    """Create a graph from adjacency matrices.

    Every positive entry is an edge, and self-loops are dropped. An asymmetric or weighted matrix
    is kept as `Relation.directed`. Negative entries form the relation `NAME_negative`.

    Parameters
    ----------
    matrices : matrix or mapping of str to matrix
        Square sparse or dense matrices by relation name. A single matrix is named `EDGES`.
    labels : array-like, optional
        One label per node, such as 1/0, true/false or fraud/normal. By default all are unknown.
    features : array-like or pandas.DataFrame, optional
        One row per node.
    ids : array-like, optional
        Unique node ids. By default the row indices.
    **coding
        `fraud_value` and `normal_value`, as for `load`.

    Returns
    -------
    Graph
        A graph with one relation per matrix.

    Examples
    --------
    >>> import scipy.sparse as sp
    >>> import camostats as cs
    >>> graph = cs.from_scipy({"CALL": sp.eye_array(3, k=1)}, ["fraud", "normal", "normal"])
    >>> graph["CALL"].n_edges, graph.labels.tolist()
    (2, [1, 0, 0])
    """
    relations = matrices if isinstance(matrices, Mapping) else {"EDGES": matrices}
    codes: Any = None if labels is None else parse_labels(labels, **coding)
    if isinstance(labels, pd.Series | pd.DataFrame):
        codes = pd.Series(codes, labels.index)
    return Graph(relations, codes, features, ids=ids)


def to_pandas(graph: Graph, *, directed: bool = False) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Convert a graph to an edge list and a nodes table.

    Parameters
    ----------
    graph : Graph
        The graph to convert. Group relations are expanded to edges.
    directed : bool, default False
        Give a directed relation one row per ordered pair. The edge list gains the column `weight`
        if a relation has weights, and the column `directed` if a relation has no direction.

    Returns
    -------
    edges : pandas.DataFrame
        One row per undirected edge, with the columns `source`, `target` and `relation`.
    nodes : pandas.DataFrame
        One row per node, with `node`, `label`, the features, and any splits and `last_seen`.

    Examples
    --------
    >>> import camostats as cs
    >>> edges, nodes = cs.to_pandas(cs.synthetic(50, n_features=2))
    >>> list(edges), list(nodes)
    (['source', 'target', 'relation'], ['node', 'label', 'x0', 'x1'])
    """
    return edge_lists.make_edge_table(graph, directed=directed), make_node_table(graph)


def from_pandas(edges: pd.DataFrame, nodes: pd.DataFrame | None = None, **coding: Any) -> Graph:
    """Create a graph from an edge list and a nodes table. For other tables, use `build`.

    Parameters
    ----------
    edges : pandas.DataFrame
        The columns `source` and `target`, and optionally `relation`, `weight` and `directed`. A row
        with weight 0 is not an edge, and negative weights form the relation `NAME_negative`. A
        row whose `directed` is false stands for both directions.
    nodes : pandas.DataFrame, optional
        The column `node`, and optionally `label`, `last_seen`, and the splits `split`, `split_1`
        and so on. The remaining columns are features.
    **coding
        `fraud_value` and `normal_value`, as for `load`.

    Returns
    -------
    Graph
        A graph with the nodes of `nodes` in order, followed by any other ids in sorted order.

    Examples
    --------
    >>> import pandas as pd
    >>> import camostats as cs
    >>> graph = cs.from_pandas(pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"]}))
    >>> list(graph.ids), graph["EDGES"].n_edges
    (['a', 'b', 'c'], 2)
    """
    nodes = None if nodes is None else load_table(nodes)
    return edge_lists.build_from_edge_list(load_table(edges), nodes, **coding)


def to_networkx(graph: Graph, relation: str | None = None, *, directed: bool = False) -> Any:
    """Convert a graph, or one of its relations, to networkx.

    Parameters
    ----------
    graph : Graph
        The graph to convert. Group relations are expanded to edges.
    relation : str, optional
        The only relation to convert. By default all.
    directed : bool, default False
        Convert `Relation.directed`, with its weights. An undirected edge gets both directions.

    Returns
    -------
    networkx.MultiGraph or networkx.Graph
        A MultiGraph whose edge keys are relation names, or a Graph if `relation` is given. Edges
        have the attribute `relation`. Nodes have their known label and features as attributes.
        If `directed`, it is a MultiDiGraph or a DiGraph, and weighted edges have `weight`.

    Examples
    --------
    >>> import camostats as cs
    >>> graph = cs.synthetic(50)
    >>> cs.to_networkx(graph, "UPU").number_of_edges() == graph["UPU"].n_edges
    True
    """
    import networkx

    graph = _select_relations(graph, relation, "networkx")
    edges = edge_lists.make_edge_table(graph, directed=directed, mirror=directed)
    nodes = make_node_table(graph)
    if directed:
        result = networkx.MultiDiGraph() if relation is None else networkx.DiGraph()
    else:
        result = networkx.MultiGraph() if relation is None else networkx.Graph()
    result.graph["relations"] = list(edges["relation"].cat.categories)
    result.add_nodes_from(
        (row.pop("node"), {name: value for name, value in row.items() if pd.notna(value)})
        for row in nodes.to_dict("records")
    )
    rows = zip(*(column.tolist() for _, column in edges.items()), strict=True)
    for u, v, name, *weight in rows:
        key = [name] if relation is None else []
        weight_attribute = {"weight": weight[0]} if weight and pd.notna(weight[0]) else {}
        result.add_edge(u, v, *key, relation=name, **weight_attribute)
    return result


def from_networkx(source: Any, **coding: Any) -> Graph:
    """Create a graph from networkx.

    Parameters
    ----------
    source : networkx graph or mapping of str to networkx graph
        One graph, or one per relation name. In a single graph, an edge's relation is its
        attribute `relation`, else its key if that is a string, else `EDGES`. The node attribute
        `label` is the label, and the other node attributes are features. The direction of a
        directed graph and the edge attribute `weight` are kept as `Relation.directed`.
    **coding
        `fraud_value` and `normal_value`, as for `load`.

    Returns
    -------
    Graph
        A graph whose ids are the networkx node objects, so that results from both can be joined.

    Examples
    --------
    >>> import networkx as nx
    >>> import camostats as cs
    >>> graph = cs.from_networkx({"PATH": nx.path_graph(4), "STAR": nx.star_graph(3)})
    >>> graph.n_nodes, list(graph.relations)
    (4, ['PATH', 'STAR'])
    """
    attributes: dict[Any, dict[str, Any]] = {}
    names: list[str] = []
    rows = []
    for name, layer in (source if isinstance(source, Mapping) else {None: source}).items():
        names += layer.graph.get("relations", []) if name is None else [name]
        for node, values in layer.nodes(data=True):
            attributes.setdefault(node, {}).update(values)
        options = {"keys": True} if layer.is_multigraph() else {}
        for u, v, *key, values in layer.edges(data=True, **options):
            default_name = key[0] if key and isinstance(key[0], str) else "EDGES"
            relation = values.get("relation", default_name) if name is None else name
            rows.append((str(u), str(v), relation, values.get("weight"), layer.is_directed()))
    ids = [str(node) for node in attributes]
    edges = pd.DataFrame(rows, columns=["source", "target", "relation", "weight", "directed"])
    graph = _build_from_attributes(edges, pd.DataFrame([*attributes.values()]), ids, names, coding)
    if graph.nodes.tolist() == list(attributes):
        return graph
    return graph.replace(ids=NodeIndex.from_ids(list(attributes), keep_dtype=True))


def to_igraph(graph: Graph, relation: str | None = None, *, directed: bool = False) -> Any:
    """Convert a graph, or one of its relations, to igraph.

    Parameters
    ----------
    graph : Graph
        The graph to convert. Group relations are expanded to edges.
    relation : str, optional
        The only relation to convert. By default all.
    directed : bool, default False
        Convert `Relation.directed`, with its weights. An undirected edge gets both directions.

    Returns
    -------
    igraph.Graph
        Edges have the attribute `relation`, and vertices have `name`, `label` and the features.
        If `directed`, the graph is directed, and weighted edges have `weight`.

    Examples
    --------
    >>> import camostats as cs
    >>> cs.to_igraph(cs.synthetic(50), "UPU").vcount()
    50
    """
    import igraph

    graph = _select_relations(graph, relation, "igraph")
    edges = edge_lists.make_edge_table(graph.replace(ids=None), directed=directed, mirror=directed)
    nodes = make_node_table(graph)
    nodes = nodes.drop(columns="node").astype(object).where(nodes.notna(), None)
    return igraph.Graph(
        n=graph.n_nodes,
        edges=edges[["source", "target"]].to_numpy(),
        directed=directed,
        graph_attrs={"relations": list(graph.relations)},
        vertex_attrs=nodes.to_dict("list") | {"name": graph.nodes.astype(str).tolist()},
        edge_attrs={name: column.tolist() for name, column in edges.iloc[:, 2:].items()},
    )


def from_igraph(source: Any, **coding: Any) -> Graph:
    """Create a graph from igraph.

    Parameters
    ----------
    source : igraph.Graph
        A graph with the optional edge attributes `relation` and `weight`, and the optional vertex
        attributes `name` and `label`. The other vertex attributes are features. Its direction
        and weights are kept as `Relation.directed`.
    **coding
        `fraud_value` and `normal_value`, as for `load`.

    Returns
    -------
    Graph
        A graph with the vertices of `source`, in the same order.

    Examples
    --------
    >>> import igraph
    >>> import camostats as cs
    >>> cs.from_igraph(igraph.Graph.Ring(5))["EDGES"].n_edges
    5
    """
    nodes = pd.DataFrame({name: source.vs[name] for name in source.vs.attributes()})
    ids = pd.Index(nodes.pop("name") if "name" in nodes else range(source.vcount()))
    sources, targets = np.array(source.get_edgelist(), dtype=np.int64).reshape(-1, 2).T
    edges = pd.DataFrame({"source": ids.take(sources), "target": ids.take(targets)})
    edges["directed"] = source.is_directed()
    for name in {"relation", "weight"}.intersection(source.es.attributes()):
        edges[name] = source.es[name]
    names = source["relations"] if "relations" in source.attributes() else []
    return _build_from_attributes(edges, nodes, ids, names, coding)


def _build_from_attributes(
    edges: pd.DataFrame, nodes: pd.DataFrame, ids: Any, names: list[str], coding: dict[str, Any]
) -> Graph:
    """Expand vector attributes to columns, and order relations by `names`, including empty ones."""
    if (index := pd.Index(ids)).has_duplicates:
        raise CamostatsError(f"two nodes are named {index[index.duplicated()][0]}; rename one")
    for name, column in list(nodes.items()):
        values = column.dropna()
        if column.dtype == object and len(values) and np.ndim(values.iloc[0]) == 1:
            vectors = pd.DataFrame(values.tolist(), index=values.index).add_prefix(f"{name}_")
            nodes = nodes.drop(columns=name).join(vectors)
    graph = from_pandas(edges, nodes.assign(node=ids), **coding)
    placeholders = dict.fromkeys(map(str, names), edge_lists.make_empty_relation(graph.n_nodes))
    relations = graph.relations if len(edges) or not names else {}
    return graph.replace(relations={**placeholders, **relations})


def to_dgl(graph: Graph, *, directed: bool = False) -> Any:
    """Convert a graph to DGL, which must be installed.

    Parameters
    ----------
    graph : Graph
        The graph to convert. Group relations are expanded to edges.
    directed : bool, default False
        Convert `Relation.directed`, with its weights. An undirected edge gets both directions.

    Returns
    -------
    dgl.DGLGraph
        A heterograph with one edge type per relation, in both directions. Its node data are
        `feature` (float32, with categories one-hot encoded), `label` and any split masks.
        If `directed`, a weighted relation has the edge data `weight` (float64).

    Examples
    --------
    >>> import camostats as cs
    >>> graph = cs.synthetic(50)
    >>> cs.to_dgl(graph).etypes  # doctest: +SKIP
    ['UPU', 'USU', 'UVU']
    """
    import dgl

    edges, node_data = _export_tensors(graph, {"features": "feature"}, directed)
    endpoints = {edge_type: tuple(edge_index) for edge_type, (edge_index, _) in edges.items()}
    result = dgl.heterograph(endpoints, {_NODE_TYPE: graph.n_nodes})
    result.ndata.update(node_data)
    for edge_type, (_, weights) in edges.items():
        if weights is not None:
            result.edges[edge_type].data["weight"] = weights
    return result


def from_dgl(source: Any, **coding: Any) -> Graph:
    """Create a graph from DGL, with the conventions that `load` applies to DGL files.

    Parameters
    ----------
    source : dgl.DGLGraph
        Of several node types, the one with labels is converted. Node data is found by name:
        `feature`, `feat`, `x` or `h`; `label` or `y`; `train_mask`, `val_mask` and `test_mask`.
        Asymmetric edges, and the edge data `weight`, `edge_weight` or `w`, are kept as
        `Relation.directed`.
    **coding
        `fraud_value` and `normal_value`, as for `load`.

    Returns
    -------
    Graph
        A graph with one relation per edge type, named in upper case. `homo` is skipped.

    Examples
    --------
    >>> import camostats as cs
    >>> graph = cs.synthetic(50)
    >>> cs.from_dgl(cs.to_dgl(graph)).n_nodes  # doctest: +SKIP
    50
    """

    def load_edges(edge_type: EdgeType) -> EdgeEntries:
        return _convert_edges(source.edges(etype=edge_type), source.edges[edge_type].data)

    return build_from_heterograph(
        {name: source.num_nodes(name) for name in source.ntypes},
        {edge_type: partial(load_edges, edge_type) for edge_type in source.canonical_etypes},
        {name: _convert_node_data(source.nodes[name].data) for name in source.ntypes},
        **coding,
    )


def to_pyg(graph: Graph, *, directed: bool = False) -> Any:
    """Convert a graph to PyTorch Geometric, which must be installed.

    Parameters
    ----------
    graph : Graph
        The graph to convert. Group relations are expanded to edges.
    directed : bool, default False
        Convert `Relation.directed`, with its weights. An undirected edge gets both directions.

    Returns
    -------
    torch_geometric.data.HeteroData
        One edge type per relation, in both directions, and the node type `node` with `x`
        (float32, with categories one-hot encoded), `y` and any split masks. If `directed`, a
        weighted relation has `edge_weight` (float64).

    Examples
    --------
    >>> import camostats as cs
    >>> data = cs.to_pyg(cs.synthetic(50, n_features=4))
    >>> tuple(data["node"].x.shape), data.edge_types[0]
    ((50, 4), ('node', 'UPU', 'node'))
    """
    from torch_geometric.data import HeteroData

    edges, node_data = _export_tensors(graph, {"features": "x", "label": "y"}, directed)
    result = HeteroData()
    result[_NODE_TYPE].update(node_data | {"num_nodes": graph.n_nodes})
    for edge_type, (edge_index, weights) in edges.items():
        result[edge_type].edge_index = edge_index
        if weights is not None:
            result[edge_type].edge_weight = weights
    return result


def from_pyg(source: Any, **coding: Any) -> Graph:
    """Create a graph from PyTorch Geometric.

    Parameters
    ----------
    source : torch_geometric.data.HeteroData or torch_geometric.data.Data
        Node types, node data and weights are selected as in `from_dgl`. In a `Data`, the optional
        `edge_type` assigns each edge to a relation.
    **coding
        `fraud_value` and `normal_value`, as for `load`.

    Returns
    -------
    Graph
        A graph with one relation per edge type.

    Examples
    --------
    >>> import camostats as cs
    >>> list(cs.from_pyg(cs.to_pyg(cs.synthetic(50))).relations)
    ['UPU', 'USU', 'UVU']
    """
    stores = {_NODE_TYPE: source}
    edges: dict[EdgeType, tuple[Any, ...]] = {}
    if hasattr(source, "node_items"):
        stores = dict(source.node_items())
        edges = {key: (store.edge_index, store) for key, store in source.edge_items()}
    elif "edge_type" in source:
        for code in source.edge_type.unique().tolist():
            mask = _to_numpy(source.edge_type == code)
            edges[_NODE_TYPE, str(code), _NODE_TYPE] = source.edge_index, source, mask
    else:
        edges[_NODE_TYPE, "EDGES", _NODE_TYPE] = source.edge_index, source
    return build_from_heterograph(
        {name: store.num_nodes for name, store in stores.items()},
        {edge_type: partial(_convert_edges, *arguments) for edge_type, arguments in edges.items()},
        {name: _convert_node_data(store.to_dict()) for name, store in stores.items()},
        **coding,
    )


def _select_relations(graph: Graph, name: str | None, library: str) -> Graph:
    """Restrict `graph` to relation `name`, if given, and check the memory that `library` needs."""
    if name is not None:
        graph = graph.replace(relations={graph.resolve_relation_name(name): graph[name]})
    n_edges = sum(relation.n_edges for relation in graph.relations.values())
    task = f"storing {n_edges:,} edges in {library}"
    require_memory(_BYTES_PER_EDGE[library] * n_edges, task, "convert fewer relations")
    return graph


def _export_tensors(
    graph: Graph, key_map: dict[str, str], directed: bool
) -> tuple[dict[Any, Any], dict[str, Any]]:
    """Return (edge index, weights) per edge type, and the node data renamed by `key_map`."""
    from torch import from_numpy

    edges = {}
    for name, relation in _select_relations(graph, None, "torch").relations.items():
        edge_index, weights = edge_lists.list_edges(relation, directed=directed, mirror=True)
        weight_tensor = None if weights is None else from_numpy(weights)
        edges[_NODE_TYPE, name, _NODE_TYPE] = from_numpy(edge_index).long(), weight_tensor
    tensors = {key: from_numpy(array) for key, array in export_node_arrays(graph)[0].items()}
    if "features" in tensors:
        tensors["features"] = tensors["features"].float().contiguous()
    return edges, {key_map.get(key, key): tensor for key, tensor in tensors.items()}


def _convert_edges(
    edge_index: Any, edge_data: Any, selection: np.ndarray | slice = slice(None)
) -> EdgeEntries:
    sources, targets = map(_to_numpy, edge_index)
    weights = find_edge_weights(edge_data, len(sources), _to_numpy)
    return EdgeEntries(sources, targets, weights).select_entries(selection)


def _convert_node_data(data: Mapping[str, Any]) -> dict[str, np.ndarray]:
    return {key: _to_numpy(data[key]) for key in data if key.lower() in NODE_KEYS}


def _to_numpy(tensor: Any) -> Any:
    return tensor.detach().cpu().to_dense().numpy()
