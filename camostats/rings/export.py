"""Rings as a table of members, and as a network in GraphML."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from camostats import io
from camostats.core import LABEL_NAMES
from camostats.errors import escape_control_characters, format_list
from camostats.rings.ring import Ring

if TYPE_CHECKING:
    import igraph

GRAPHML_SUFFIX = ".graphml"

_MEMBER_COLUMNS = ["ring", "node", "label", "links"]
_MAX_LISTED_LINKS = 12
_NON_XML_CHARACTERS = {0xFFFE: "\\ufffe", 0xFFFF: "\\uffff"}


def tabulate_rings(rings: Sequence[Ring]) -> pd.DataFrame:
    """Return a row per member of each ring.

    Parameters
    ----------
    rings : sequence of Ring
        The result of `find_rings`, or a part of it.

    Returns
    -------
    pandas.DataFrame
        The columns `ring`, its rank; the member's `node`, `label`, `links` and any `model_score`;
        and the other keys of `Ring.summarize`.

    Examples
    --------
    >>> import camostats as cs
    >>> from camostats.rings import tabulate_rings
    >>> graph = cs.Graph({"device": cs.GroupRelation.from_keys([7, 7, 7, 7, *range(10, 20)])})
    >>> tabulate_rings(cs.find_rings(graph))["links"].unique().tolist()
    ['device #1 (4 of 4)']
    """
    tables = []
    for ring in rings:
        links = _list_member_links(ring)
        texts = [format_list(links[node], _MAX_LISTED_LINKS) for node in ring.members]
        table = ring.graph.node_table(pd.DataFrame({"links": texts}, ring.graph.nodes[ring.rows]))
        if ring.model_scores is not None:
            table["model_score"] = ring.model_scores
        summary = ring.summarize()
        table.insert(0, "ring", summary.pop("rank"))
        tables.append(table.assign(**summary))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=_MEMBER_COLUMNS)


def save_rings(rings: Sequence[Ring], path: str | PathLike[str]) -> None:
    """Write rings atomically, as a spreadsheet or as GraphML.

    Parameters
    ----------
    rings : sequence of Ring
        The result of `find_rings`, or a part of it.
    path : str or path-like
        With the suffix .graphml, the file has a vertex per member and per shared value of each
        ring. With .csv, .tsv, .xlsx or .parquet, it has the table of `tabulate_rings`.

    Examples
    --------
    >>> import camostats as cs
    >>> from camostats.rings import save_rings
    >>> graph = cs.Graph({"device": cs.GroupRelation.from_keys([7, 7, 7, 7, *range(10, 20)])})
    >>> save_rings(cs.find_rings(graph), "rings.graphml")
    """
    if Path(path).suffix.lower() != GRAPHML_SUFFIX:
        io.check_table_path(path, [GRAPHML_SUFFIX])
        io.write_table(tabulate_rings(rings), path)
        return
    with io.write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        _build_network(rings).write_graphml(file)


def _build_network(rings: Sequence[Ring]) -> "igraph.Graph":
    """Return a directed graph with a component per ring, and no control characters in its text.

    A vertex has the `type` "member", "value", or "account" if the members are transfers. An edge
    leads from a member to a value, or is one of `Ring.edges`.
    """
    import igraph  # deferred, because igraph imports matplotlib.pyplot

    vertices: dict[tuple, dict[str, Any]] = {}  # by ring and end of a link
    edges, pairs = [], []
    for ring in rings:
        links = ring.list_links()
        for end, attributes in _list_vertices(ring, links).items():
            vertices[ring.rank, end] = {"ring": ring.rank, "type": end[0], **attributes}
        for link in links.to_dict("records"):
            pairs.append([(ring.rank, link.pop(end)) for end in ("source", "target")])
            edges.append(link | {"time": ring.format_time(link["time"])})
    indices = {key: index for index, key in enumerate(vertices)}
    return igraph.Graph(
        len(vertices),
        [(indices[source], indices[target]) for source, target in pairs],
        directed=True,
        vertex_attrs=_collect_attributes(list(vertices.values())),
        edge_attrs=_collect_attributes(edges),
    )


def _list_vertices(ring: Ring, links: pd.DataFrame) -> dict[tuple, dict[str, Any]]:
    """Return the attributes of each end of `links`, and of each member."""
    vertices = {end: {"name": str(end[1])} for end in chain(links["source"], links["target"])}
    scores = np.full(len(ring.rows), np.nan) if ring.model_scores is None else ring.model_scores
    for node, label, score in zip(ring.members, ring.graph.labels[ring.rows], scores, strict=True):
        attributes = {"status": LABEL_NAMES[label], "model_score": score, "p_value": ring.p_value}
        vertices["member", node] = {"name": str(node), **attributes}
    for name, value in zip(_name_values(ring), ring.values.itertuples(), strict=True):
        vertices["value", value.Index] = {"name": name, "holder_count": value.holder_count}
    return vertices


def _collect_attributes(records: list[dict[str, Any]]) -> dict[str, list[Any]]:
    """Return a list per key that has a value. A missing text is empty, and a number NaN."""
    attributes = {}
    for name, column in pd.DataFrame(records, dtype=object).dropna(axis=1, how="all").items():
        if isinstance(column.dropna().iloc[0], str):
            texts = (escape_control_characters("" if pd.isna(text) else text) for text in column)
            attributes[name] = [text.translate(_NON_XML_CHARACTERS) for text in texts]
        else:
            attributes[name] = pd.to_numeric(column).tolist()
    return attributes


def _name_values(ring: Ring) -> list[str]:
    """Return a distinct name per value: its relation, and its text or else its number."""
    names: dict[str, None] = {}
    numbers = ring.values.groupby("relation").cumcount() + 1
    for value, number in zip(ring.values.itertuples(), numbers, strict=True):
        name = (
            f"{value.relation} #{number}"
            if pd.isna(value.value)
            else f"{value.relation} {value.value}"
        )
        names[f"{name} #{number}" if name in names else name] = None  # a window can repeat a text
    return list(names)


def _list_member_links(ring: Ring) -> dict[Any, list[str]]:
    links = defaultdict(list)
    for name, value in zip(_name_values(ring), ring.values.itertuples(), strict=True):
        for node in value.members:
            links[node].append(f"{name} ({value.member_count:,} of {value.holder_count:,})")
    for edge in ring.edges.to_dict("records"):
        relation, source, target = edge["relation"], edge["source"], edge["target"]
        amount = f" ({edge['amount']:.15g})" * (not math.isnan(edge["amount"]))
        if not pd.isna(edge.get("node")):
            links[edge["node"]].append(f"{relation} from {source} to {target}{amount}")
            continue
        to_target, from_source = ("to", "from") if edge["is_directed"] else ("with", "with")
        links[source].append(f"{relation} {to_target} {target}{amount}")
        links[target].append(f"{relation} {from_source} {source}{amount}")
    return links
