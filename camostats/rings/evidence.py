"""Collect the values, edges, times and amounts of a candidate into a `Ring`."""

import math
from collections import Counter
from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from camostats.core import Graph, Transfers, derive_arrival_times
from camostats.features.transfer.index import select_amounts
from camostats.rings.candidates import Candidate
from camostats.rings.flows import derive_transfers
from camostats.rings.ring import EDGE_COLUMNS, VALUE_COLUMNS, Ring
from camostats.rings.subgraph import is_specific_value
from camostats.rings.values import SharedValues


class EvidenceCollector:
    """Describes candidates of `graph`, in which the node of rank r has the row `order[r]`."""

    def __init__(
        self, graph: Graph, order: np.ndarray, relations: Mapping[str, SharedValues]
    ) -> None:
        self._graph, self._order = graph, order
        self._relations = {name: relations[name] for name in graph.relations}
        self._node_values = {name: values.holders.tocsc() for name, values in relations.items()}
        self._transfers = {name: derive_transfers(graph.relations[name]) for name in relations}
        self._arrival_times = None
        if graph.times is not None:
            self._arrival_times = derive_arrival_times(graph.events, graph.times)

    def create_ring(self, candidate: Candidate, rank: int, scores: np.ndarray | None) -> Ring:
        graph, nodes = self._graph, np.sort(candidate.nodes)
        rows, rarity = self._order[nodes], dict(candidate.rarity)
        value_records, edge_records = [], []
        for name, values in self._relations.items():
            if name == candidate.relation:
                edge_records += self._list_transfers(name, candidate.transfer_rows)
            elif not values.are_edges:
                value_records += self._list_values(name, nodes)
            elif records := self._list_edges(name, nodes):
                edge_records += records
                degrees = graph.relations[name].degrees[rows].astype(float)
                expected_count = (degrees.sum() ** 2 - degrees @ degrees) / 4 / len(values.sizes)
                rarity["expected_edges"] = rarity.get("expected_edges", 0) + float(expected_count)
        edges = pd.DataFrame(edge_records, columns=None if edge_records else EDGE_COLUMNS)
        linked_ids = chain(*(record["members"] for record in value_records))
        link_counts = Counter(chain(linked_ids, edges["source"], edges["target"]))
        rows = rows[np.argsort([-link_counts[node] for node in graph.nodes[rows]], kind="stable")]
        kind = candidate.kind
        if kind == "linked":
            link_count = sum(record["member_count"] - 1 for record in value_records)
            kind = "shared-values" if link_count >= len(edges) else "dense-edges"
        return Ring(
            graph,
            rank,
            kind,
            rows,
            candidate.score,
            candidate.p_value,
            pd.DataFrame(value_records, columns=VALUE_COLUMNS),
            edges,
            rarity,
            *self._compute_time_span(rows, edges),
            self._compute_amount(rows, edges),
            None if scores is None else scores[rows],
        )

    def _group_members(self, name: str, nodes: np.ndarray) -> dict[int, list[Any]]:
        """Return the ids of the holders among `nodes`, for each value that several of them hold."""
        entries = self._node_values[name][:, nodes].tocoo()
        ids, holders = self._graph.nodes[self._order[nodes]].tolist(), {}  # type: ignore[var-annotated]
        for value, index in zip(entries.row.tolist(), entries.col.tolist(), strict=True):
            holders.setdefault(value, []).append(ids[index])
        return {value: members for value, members in holders.items() if len(members) > 1}

    def _list_values(self, name: str, nodes: np.ndarray) -> list[dict[str, Any]]:
        """List the values that are specific to `nodes`, those with the most members first."""
        values, holders = self._relations[name], self._group_members(name, nodes)
        indices = np.array(list(holders), np.int64)
        sizes = values.holders.indptr[indices + 1] - values.holders.indptr[indices]
        records = [
            dict(zip(VALUE_COLUMNS, (name, text, members, len(members), size), strict=True))
            for text, members, size in zip(
                values.format_values(indices), holders.values(), sizes.tolist(), strict=True
            )
            if size == len(members)
            or is_specific_value(size, len(members), len(nodes) * size / self._graph.n_nodes)
        ]
        return sorted(records, key=lambda record: -record["member_count"])

    def _list_edges(self, name: str, nodes: np.ndarray) -> list[dict[str, Any]]:
        """List the edges among `nodes`, or their transfers if the relation has any."""
        pairs = self._group_members(name, nodes).values()
        if pairs and (transfers := self._transfers[name]) is not None and not transfers.are_nodes:
            is_member = np.zeros(self._graph.n_nodes, bool)
            is_member[self._order[nodes]] = True
            indices = np.flatnonzero(is_member[transfers.sources] & is_member[transfers.targets])
            is_loop = transfers.sources[indices] == transfers.targets[indices]
            return self._list_transfers(name, indices[~is_loop])
        records = ((name, *pair, False, math.nan, math.nan) for pair in pairs)
        return [dict(zip(EDGE_COLUMNS, record, strict=True)) for record in records]

    def _list_transfers(self, name: str, indices: Any) -> list[dict[str, Any]]:
        """List the transfers at `indices` in time order. Only the main currency has amounts."""
        transfers = self._transfers[name]
        assert transfers is not None
        accounts = self._get_account_ids(name, transfers)
        columns = {
            "relation": name,
            "source": accounts[transfers.sources[indices]],
            "target": accounts[transfers.targets[indices]],
            "is_directed": True,
            "amount": select_amounts(transfers, None)[indices],
            "time": math.nan if transfers.times is None else transfers.times[indices],
        }
        if transfers.are_nodes:
            columns["node"] = self._graph.nodes[indices]
        table = pd.DataFrame(columns).sort_values(["time", "source", "target", "amount"])
        return table.to_dict("records")

    def _get_account_ids(self, name: str, transfers: Transfers) -> pd.Index:
        if not transfers.are_nodes:
            return self._graph.nodes
        if (events := self._graph.events) is None:
            return pd.RangeIndex(transfers.account_count)
        rule = events.relations[name]
        return events.tables[rule.table_index][rule.accounts[0]].cat.categories

    def _compute_time_span(self, rows: np.ndarray, edges: pd.DataFrame) -> tuple[float, float]:
        times = edges["time"].dropna()
        if times.empty and self._arrival_times is not None and self._graph.times is not None:
            times = pd.Series(np.append(self._arrival_times[rows], self._graph.times[rows]))
        return float(times.min()), float(times.max())

    def _compute_amount(self, rows: np.ndarray, edges: pd.DataFrame) -> float:
        is_payment = [
            self._graph.relations[name].transfers is not None for name in edges["relation"]
        ]
        amounts = edges["amount"][np.array(is_payment, bool)].dropna()
        if amounts.empty and self._graph.amounts is not None:
            amounts = pd.Series(self._graph.amounts[rows]).dropna()
        return math.fsum(amounts) if len(amounts) else math.nan
