"""The record of one ring, and its evidence as text and as JSON."""

import math
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from camostats.core import FRAUD, Graph, format_time
from camostats.errors import format_list
from camostats.rings.candidates import SIGNIFICANCE_LEVEL
from camostats.rings.concentration import FEATURES

VALUE_COLUMNS = ["relation", "value", "members", "member_count", "holder_count"]
EDGE_COLUMNS = ["relation", "source", "target", "is_directed", "amount", "time"]

_MAX_DESCRIBED_FRACTION = 0.5


@dataclass(frozen=True, eq=False, repr=False)
class Ring:
    """A group of nodes and the evidence that links them, as `find_rings` returns it.

    Parameters
    ----------
    graph : Graph
        The graph that was searched.
    rank : int
        The position in the ranking, from 1.
    kind : str
        "shared-values", "dense-edges", "cycle", "fan-in", "fan-out", "scatter-gather", "burst" or
        "single-value".
    rows : numpy.ndarray of int
        The members' row indices, those with the most links first.
    score, p_value : float
        The p-value allows for the whole search, and `score` is −log10 of it.
    values : pandas.DataFrame
        A row per value that several members share: `relation`; `value`, its text if the graph
        stores it; `members`, their ids; `member_count`; and `holder_count`, in the whole graph.
    edges : pandas.DataFrame
        A row per edge or transfer: `relation`, `source`, `target`, `is_directed`, `amount` and
        `time`. If the nodes are transfers, the ends are their accounts, and `node` is the transfer.
    rarity : dict of str to float
        Where they apply: `time_fraction`, `amount_fraction` and `transfer_count_fraction`, of all
        transfers, pairs of accounts or nodes that are in the ring's range; and `expected_edges`,
        among nodes of the members' degrees.
    start_time, end_time, amount : float
        Those of the ring's transfers, or else of its members. NaN is unknown.
    model_scores : numpy.ndarray of float or None
        The members' values of the argument `scores`.

    Examples
    --------
    >>> import camostats as cs
    >>> keys = cs.GroupRelation.from_keys([7, 7, 7, 7, *range(10, 20)])
    >>> [ring] = cs.find_rings(cs.Graph({"device": keys}))
    >>> sorted(ring.members), ring.is_significant
    ([0, 1, 2, 3], False)
    >>> ring.describe_links()
    'device: 1 value links 4 members, and 0 other nodes'
    """

    graph: Graph
    rank: int
    kind: str
    rows: np.ndarray
    score: float
    p_value: float
    values: pd.DataFrame
    edges: pd.DataFrame
    rarity: dict[str, float] = field(default_factory=dict)
    start_time: float = math.nan
    end_time: float = math.nan
    amount: float = math.nan
    model_scores: np.ndarray | None = None

    @property
    def members(self) -> list[Any]:
        """The members' ids, in the order of `rows`."""
        return self.graph.nodes[self.rows].tolist()

    @property
    def is_significant(self) -> bool:
        """Whether `p_value` is below 0.05."""
        return self.p_value < SIGNIFICANCE_LEVEL

    @property
    def known_frauds(self) -> list[Any]:
        """The ids of the members that are labelled fraud."""
        return self.graph.nodes[self.rows[self.graph.labels[self.rows] == FRAUD]].tolist()

    def format_time(self, time: float) -> str | None:
        """Format a time of the graph.

        Parameters
        ----------
        time : float
            A number as in `Graph.times`.

        Returns
        -------
        str or None
            A date in the graph's time zone, or a plain number; None for NaN.
        """
        return None if math.isnan(time) else format_time(time, self.graph.time_zone)

    def describe_links(self) -> str:
        """Describe what links the members, and how rare that is.

        Returns
        -------
        str
            A clause per relation and per measure of rarity, joined by semicolons.
        """
        clauses = []
        for name, values in self.values.groupby("relation", sort=False):
            member_count = len(set().union(*values["members"]))
            other_count = int((values["holder_count"] - values["member_count"]).sum())
            texts = format_list(values["value"].dropna(), 2)
            clauses.append(
                f"{name}: {_format_count(len(values), 'value')}{f' ({texts})' * bool(texts)} "
                f"link{'s' * (len(values) == 1)} {member_count:,} members, "
                f"and {_format_count(other_count, 'other node')}"
            )
        for name, edges in self.edges.groupby("relation", sort=False):
            is_transfer = self.graph.relations[name].transfers is not None
            clauses.append(
                f"{name}: {_format_count(len(edges), 'transfer' if is_transfer else 'edge')}"
            )
        if (expected_count := self.rarity.get("expected_edges")) is not None:
            clauses.append(f"{expected_count:.2g} linked pairs are expected by chance")
        for feature in FEATURES:
            if (fraction := self.rarity.get(f"{feature}_fraction", 1)) < _MAX_DESCRIBED_FRACTION:
                clauses.append(f"within {100 * fraction:.2g}% of all {feature.replace('_', ' ')}s")
        return "; ".join(clauses)

    def list_links(self) -> pd.DataFrame:
        """Return `values` and `edges` as the links of one network.

        Returns
        -------
        pandas.DataFrame
            The columns of `edges`, but a `source` or `target` is ("member", id), ("value", index
            in `values`) or, if the members are transfers, ("account", id).
        """
        links: list[tuple] = [
            (value.relation, ("member", node), ("value", value.Index), False, math.nan, math.nan)
            for value in self.values.itertuples()
            for node in value.members
        ]
        for edge in self.edges.to_dict("records"):
            source, target, transfer = edge["source"], edge["target"], edge.get("node")
            path = [("member", source), ("member", target)]
            if not pd.isna(transfer):
                path = [("account", source), ("member", transfer), ("account", target)]
            attributes = edge["is_directed"], edge["amount"], edge["time"]
            links += [(edge["relation"], *ends, *attributes) for ends in pairwise(path)]
        return pd.DataFrame(links, columns=EDGE_COLUMNS)

    def summarize(self) -> dict[str, Any]:
        """Return the evidence that fits in one row of a table.

        Returns
        -------
        dict
            `rank`, `kind`, `size`, `score`, `p_value`, `is_significant`, `known_fraud_count`,
            `start_time` and `end_time` as text, `amount`, `evidence` from `describe_links`, and
            `mean_model_score` if there are `model_scores`.
        """
        summary = {
            "rank": self.rank,
            "kind": self.kind,
            "size": len(self.rows),
            "score": self.score,
            "p_value": self.p_value,
            "is_significant": self.is_significant,
            "known_fraud_count": len(self.known_frauds),
            "start_time": self.format_time(self.start_time),
            "end_time": self.format_time(self.end_time),
            "amount": self.amount,
            "evidence": self.describe_links(),
        }
        if self.model_scores is not None:
            summary["mean_model_score"] = float(self.model_scores.mean())
        return summary

    def to_dict(self) -> dict[str, Any]:
        """Return all the evidence as built-in types.

        Returns
        -------
        dict
            The keys of `summarize`; `members`, `known_frauds` and `rarity`; `values` and `edges`
            as lists of rows; and any `model_scores`, in the order of `members`.
        """
        edges = self.edges.assign(time=list(map(self.format_time, self.edges["time"])))
        result = self.summarize() | {
            "members": self.members,
            "known_frauds": self.known_frauds,
            "rarity": self.rarity,
            "values": self.values.to_dict("records"),
            "edges": edges.to_dict("records"),
        }
        if self.model_scores is not None:
            result["model_scores"] = self.model_scores.tolist()
        return result

    def __repr__(self) -> str:
        return (
            f"<Ring {self.rank}: {self.kind}, {len(self.rows):,} members, p = {self.p_value:.2g}>"
        )


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
