"""Edge lists: tables of `source`, `target` and `relation`, with an optional nodes table."""

import io
import logging
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from camostats import core
from camostats.core import EdgeEntries, EdgeRelation, Graph, Relation, normalize_relation_name
from camostats.errors import CamostatsError, format_list
from camostats.io.atomic import write_atomically
from camostats.io.id_encoding import IdEncoder, merge_unique_ids, parse_id_column, unify_id_dtypes
from camostats.io.nodes.rows import find_id_column
from camostats.io.nodes.table import make_node_table, parse_node_table
from camostats.io.tables import cells
from camostats.io.tables.decoding import read_utf8
from camostats.io.tables.reader import get_suffix, match_columns
from camostats.io.tables.writer import write_table
from camostats.parallel import require_memory

log = logging.getLogger("camostats")

_MAX_RELATIONS = 1000
_ENDPOINT_NAMES = {"source": "target", "src": "dst", "from": "to", "node1": "node2", "u": "v"}
_RELATION_NAMES = ("relation", "layer", "etype", "edge_type", "type")
_OPTIONAL_COLUMNS = {"relation": _RELATION_NAMES, "weight": ("weight",), "directed": ("directed",)}
_FALSE_WORDS = ("false", "0", "0.0", "no")
_MULTIPLEX_HEADER_NAMES = (*_RELATION_NAMES, "layerid", "source", "src", "from")


def find_edge_columns(table: pd.DataFrame) -> dict[str, str]:
    """Map `source`, `target` and, if present, `relation`, `weight` and `directed` to columns."""
    for source_name, target_name in _ENDPOINT_NAMES.items():
        sources, targets = match_columns(table, source_name), match_columns(table, target_name)
        if sources and targets:
            columns = {"source": sources[0], "target": targets[0]}
            break
    else:
        raise CamostatsError(
            "this table is not a graph: create one from it with `camostats build`, or, if it lists "
            f"edges, name two columns source and target; it has {format_list(table.columns)}"
        )
    for role, names in _OPTIONAL_COLUMNS.items():
        if matches := [column for name in names for column in match_columns(table, name)]:
            columns[role] = matches[0]
    return columns


def has_only_edge_columns(table: pd.DataFrame) -> bool:
    """Return whether `table` is an edge list without further columns, unlike a payments table."""
    try:
        return len(find_edge_columns(table)) == table.shape[1]
    except CamostatsError:
        return False


class EdgeListReader:
    """A two-pass reader of the chunks that `iter_chunks()` yields: first ids, then edges.

    Nodes have the order of the `nodes` table, followed by the remaining ids in sorted order.
    `check_ids(ids)` is called as the set of ids grows, and may raise to enforce a memory limit.
    """

    def __init__(
        self,
        iter_chunks: Callable[[], Iterable[pd.DataFrame]],
        nodes: pd.DataFrame | None,
        check_ids: Callable[[pd.Index], None] = lambda _ids: None,
    ) -> None:
        self.iter_chunks, self.nodes = iter_chunks, nodes
        ids, pending_ids = pd.Index([], dtype=np.int64), []
        for chunk in iter_chunks():
            columns = find_edge_columns(chunk)
            pending_ids += [parse_id_column(chunk[columns[role]]) for role in ("source", "target")]
            if sum(map(len, pending_ids)) > len(ids):  # amortises merging to linear total time
                ids, pending_ids = merge_unique_ids([ids, *pending_ids]), []
                check_ids(ids)
        ids = (merge_unique_ids([ids, *pending_ids]) if pending_ids else ids).sort_values()
        if nodes is not None:
            ids = _append_new_ids(parse_id_column(nodes[find_id_column(nodes)]), ids)
        check_ids(ids)
        self.ids, self._encode_ids = ids, IdEncoder(ids).encode_column

    def iter_edges(self) -> Iterator[tuple[str, EdgeEntries, bool]]:
        """Yield (name, entries, whether any weight is given) for each relation of each chunk."""
        canonical_names: dict[str, str] = {}
        signed_names: dict[str, None] = {}
        for chunk in self.iter_chunks():
            columns = find_edge_columns(chunk)
            sources = self._encode_ids(chunk[columns["source"]])
            targets = self._encode_ids(chunk[columns["target"]])
            weights = None
            if "weight" in columns:
                weights = cells.parse_numbers(chunk[columns["weight"]], cells.ParseOptions())
            entries = EdgeEntries(sources, targets, weights, _find_undirected(chunk, columns))
            codes, names = _factorize_relations(chunk, columns.get("relation"), canonical_names)
            if len(canonical_names) > _MAX_RELATIONS:
                raise CamostatsError(
                    f"column {columns['relation']} names over {_MAX_RELATIONS:,} relations; "
                    "rename it if it does not contain relation names"
                )
            for code, name in enumerate(names):
                rows = np.flatnonzero(codes == code) if len(names) > 1 else slice(None)
                parts = entries.select_entries(rows).split_by_sign(name)
                if len(parts) > 1:
                    signed_names[name] = None
                for part_name, part in parts.items():
                    yield part_name, *_fill_missing_weights(part)
        for name in signed_names:
            core.report_negative_relation(name, canonical_names)

    def build_graph(self, relations: dict[str, EdgeRelation], **coding: Any) -> Graph:
        """Combine the node data with `relations`, or with one empty relation if there are none."""
        has_default_ids = self.ids.equals(pd.RangeIndex(len(self.ids)))
        ids = None if has_default_ids else cells.parse_text(self.ids.to_series())
        node_data: dict[str, Any] = {"ids": ids}
        if self.nodes is not None:
            indices = self._encode_ids(self.nodes[find_id_column(self.nodes)]).astype(np.int64)
            node_data |= parse_node_table(self.nodes, indices, self.ids, **coding)
        return Graph(relations or {"EDGES": make_empty_relation(len(self.ids))}, **node_data)


def _find_undirected(table: pd.DataFrame, columns: dict[str, str]) -> np.ndarray | None:
    """Return the mask of the rows whose column `directed` is false, or None without that column."""
    if "directed" not in columns:
        return None
    codes, words = cells.factorize_cells(table[columns["directed"]])
    return np.append(words.str.lower().isin(_FALSE_WORDS), False)[codes]


def _fill_missing_weights(entries: EdgeEntries) -> tuple[EdgeEntries, bool]:
    """Return `entries` with 1 for each missing weight, and whether any weight was given."""
    if entries.weights is None:
        return entries, False
    is_missing = np.isnan(entries.weights)
    return replace(entries, weights=np.where(is_missing, 1, entries.weights)), not is_missing.all()


def _append_new_ids(node_ids: pd.Index, edge_ids: pd.Index) -> pd.Index:
    """Return the unique `node_ids`, followed by the `edge_ids` that are not among them."""
    node_ids, edge_ids = unify_id_dtypes(node_ids, edge_ids)
    codes, ids = node_ids.append(edge_ids).factorize()
    new_ids = ids[codes[: len(node_ids)].max(initial=-1) + 1 :]
    if len(node_ids) and len(new_ids) == len(edge_ids) > 0:
        raise CamostatsError(
            f"no id of the nodes table ({format_list(node_ids[:3])}) is in the edge list "
            f"({format_list(edge_ids[:3])}); use the same id format in both"
        )
    if len(new_ids):
        examples = format_list(new_ids[:3])
        log.warning(f"Added {len(new_ids):,} nodes named only in the edges, such as {examples}")
    return ids


def _factorize_relations(
    table: pd.DataFrame, column: str | None, canonical_names: dict[str, str]
) -> tuple[np.ndarray, list[str]]:
    """Return row codes and relation names. `canonical_names` records each name's first variant."""
    if column is None or not len(table):
        return np.zeros(0, int), ["EDGES"] if len(table) else []
    codes, names = cells.factorize_cells(table[column])
    is_invalid = names.str.contains(r"[\x00-\x1f]|^(?i:net_)?[-_\s]*$")
    if is_invalid.any() or codes.min() < 0:
        row_mask = np.append(is_invalid, True)[codes]
        raise cells.make_cell_error(table[column], row_mask, "is not a relation name; correct it")
    names = [canonical_names.setdefault(normalize_relation_name(name), name) for name in names]
    merged_codes, unique_names = pd.factorize(pd.Index(names))
    return (codes if len(names) == len(unique_names) else merged_codes[codes]), list(unique_names)


def build_from_edge_list(edges: pd.DataFrame, nodes: pd.DataFrame | None, **coding: Any) -> Graph:
    """Build a graph from an in-memory edge list and its optional nodes table."""
    columns = find_edge_columns(edges)
    if unused_columns := [name for name in edges.columns if name not in columns.values()]:
        roles = format_list(f"{role} from {name}" for role, name in columns.items())
        log.warning(f"Read as an edge list, with {roles}; not used: {format_list(unused_columns)}")
    reader = EdgeListReader(lambda: [edges], nodes)
    relations = {
        name: core.build_from_list_entries(entries, len(reader.ids), has_weights)
        for name, entries, has_weights in reader.iter_edges()
    }
    return reader.build_graph(relations, **coding)


def make_empty_relation(n_nodes: int) -> EdgeRelation:
    return EdgeRelation(np.zeros(n_nodes + 1, np.int64), np.empty(0, np.int32))


def get_nodes_path(edges_path: Path) -> Path:
    """Return the path of an edge list's nodes table: `edges.nodes.csv` for `edges.csv`."""
    name = edges_path.name
    suffix_start = name.lower().rfind(get_suffix(edges_path))
    return edges_path.with_name(f"{name[:suffix_start]}.nodes{name[suffix_start:]}")


def find_nodes_path(edges_path: Path) -> Path | None:
    """Return `get_nodes_path(edges_path)` if that file exists."""
    if not get_suffix(edges_path) or not (path := get_nodes_path(edges_path)).is_file():
        return None
    log.info(f"Nodes: {path}")
    return path


def read_multiplex(path: Path, *, encoding: str | None = None) -> pd.DataFrame:
    """Read lines of `layer source target [weight]` or `source target`, skipping # and % lines."""
    text = re.sub(rb"(?m)^[ \t]*[#%].*$", b"", read_utf8(path, encoding))
    remedy = "each line must be `layer source target`, with an optional weight"
    try:
        table = pd.read_csv(io.BytesIO(text), sep=r"\s+", header=None, dtype=str, na_filter=False)
    except ValueError as error:
        raise CamostatsError(f"cannot read {path} ({str(error).strip()}); {remedy}") from None
    names = ["relation", "source", "target", "weight"]
    if not 2 <= table.shape[1] <= len(names):
        raise CamostatsError(f"{path} has {table.shape[1]} fields on a line; {remedy}")
    table.columns = names[1:3] if table.shape[1] == 2 else names[: table.shape[1]]
    return table.iloc[1:] if table.iloc[0, 0].lower() in _MULTIPLEX_HEADER_NAMES else table


def make_edge_table(graph: Graph, *, directed: bool = False, mirror: bool = False) -> pd.DataFrame:
    """Return the edges of `list_edges`, with the columns `source`, `target` and `relation`.

    If `directed`, add `weight` if a relation has weights and, unless `mirror`, `directed` if a
    relation has no direction.
    """
    relations = graph.relations.values()
    edge_count = sum(relation.n_edges for relation in relations) * (1 + directed)
    id_bytes = 0 if graph.ids is None else 2 * graph.ids.nbytes / max(graph.n_nodes, 1)
    remedy = "keep the graph in a .camo store, or omit the largest relation"
    require_memory(edge_count * (48 + id_bytes), f"materialising {edge_count:,} edges", remedy)
    edges = [list_edges(relation, directed=directed, mirror=mirror) for relation in relations]
    counts = [edge_index.shape[1] for edge_index, _ in edges]
    edge_index = np.concatenate([edge_index for edge_index, _ in edges], axis=1)
    sources, targets = edge_index if graph.ids is None else map(graph.nodes.take, edge_index)
    codes = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    names = pd.Categorical.from_codes(codes, list(graph.relations))
    columns = {"source": sources, "target": targets, "relation": names}
    if any(weights is not None for _, weights in edges):
        columns["weight"] = np.concatenate(
            [np.full(index.shape[1], np.nan) if w is None else w for index, w in edges]
        )
    has_direction = np.array([relation.has_direction for relation in relations])
    if directed and not mirror and not has_direction.all():
        columns["directed"] = has_direction[codes]
    return pd.DataFrame(columns, copy=False)


def list_edges(
    relation: Relation, *, directed: bool, mirror: bool
) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the node indices of the edges, shape (2, edges), and their weights or None.

    If `directed`, they are those of `relation.directed`, if it exists. An undirected edge is
    listed once, or in both directions if `mirror`.
    """
    if directed and relation.directed is not None:
        (sources, targets), weights = relation.directed.get_edges(), relation.directed.weights
    else:
        (indptr, targets), weights = relation.get_rows(), None
        sources = np.repeat(np.arange(relation.n_nodes, dtype=np.int32), np.diff(indptr))
    selection = (
        slice(None) if mirror or (directed and relation.has_direction) else sources < targets
    )
    edge_index = np.stack([sources[selection], targets[selection]])
    return edge_index, None if weights is None else weights[selection].copy()


def write_edge_list(graph: Graph, edges_path: Path, nodes_path: Path) -> None:
    """Write the edges and nodes tables. If either write fails, neither file is replaced."""
    if empty := [name for name, relation in graph.relations.items() if not relation.n_edges]:
        log.warning(f"An edge list has no row for a relation without edges: {format_list(empty)}")
    directed = any(r.has_direction or r.has_weights for r in graph.relations.values())
    edges = make_edge_table(graph, directed=directed)
    if "weight" in edges and (zero_count := np.count_nonzero(edges["weight"] == 0)):
        log.warning(f"{zero_count:,} edges have weight 0, and are dropped when the list is read")
    with write_atomically(nodes_path) as temporary_path:
        write_table(make_node_table(graph), temporary_path)
        write_table(edges, edges_path)
