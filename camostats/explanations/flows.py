"""The incoming and outgoing edges of one node in the directed relations, and their amounts."""

import numpy as np
import pandas as pd

from camostats.core import DirectedRelation, Graph, Transfers, has_account_transfers
from camostats.stats import MISSING_VALUE_TEXT

_OTHER_CURRENCY = "other"
_COLUMNS = ["relation", "direction", "currency", "row", "transfers", "amount"]


def list_directed_edges(graph: Graph, row: int) -> pd.DataFrame:
    """Return `Explanation.directed_edges` for the node at `row`."""
    tables = []
    for name, relation in graph.relations.items():
        for direction in ("in", "out") if relation.has_direction else ():
            if relation.transfers is not None and has_account_transfers(relation):
                table = _sum_transfers(relation.transfers, row, direction)
            else:
                assert relation.directed is not None
                table = _select_edges(relation.directed, row, direction)
            if len(table):
                tables.append(table.assign(relation=name, direction=direction)[_COLUMNS])
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=_COLUMNS)


def summarize_flows(directed_edges: pd.DataFrame) -> pd.DataFrame:
    """Return `Explanation.flows`, the totals of `directed_edges`."""
    groups = directed_edges.groupby(["relation", "direction", "currency"], sort=False)
    totals = groups[["transfers", "amount"]].sum(min_count=1).astype({"transfers": "Int64"})
    return pd.concat([groups.size().rename("partners"), totals], axis=1).reset_index()


def format_amount(amount: float) -> str:
    """Format `amount` with thousands separators, and with decimals only if it has any."""
    if np.isnan(amount):
        return MISSING_VALUE_TEXT
    if not 1 <= amount < 1e15:
        return f"{amount:.4g}"
    return f"{amount:,.2f}".removesuffix(".00")


def _sum_transfers(transfers: Transfers, row: int, direction: str) -> pd.DataFrame:
    own, others = transfers.sources, transfers.targets
    if direction == "in":
        own, others = others, own
    indices = np.flatnonzero((own == row) & (others != row))
    table = pd.DataFrame({"currency": "", "row": others[indices], "amount": np.nan})
    if transfers.amounts is not None:
        table["amount"] = transfers.amounts[indices]
    if transfers.currencies is not None:
        names = np.array([*transfers.currency_names, _OTHER_CURRENCY])
        table["currency"] = names[transfers.currencies[indices]]
    groups = table.groupby(["currency", "row"])["amount"]
    totals = pd.DataFrame({"transfers": groups.size(), "amount": groups.sum(min_count=1)})
    # The unidentified currencies may differ, so their amounts have no sum.
    is_summable = totals.index.get_level_values("currency") != _OTHER_CURRENCY
    return totals.assign(amount=totals["amount"].where(is_summable)).reset_index()


def _select_edges(relation: DirectedRelation, row: int, direction: str) -> pd.DataFrame:
    if direction == "in":
        entries = np.arange(relation.indptr[row], relation.indptr[row + 1])
        rows = relation.indices[entries]
    else:
        entries = np.flatnonzero(relation.indices == row)
        rows = np.searchsorted(relation.indptr, entries, side="right") - 1
    amounts = np.nan if relation.weights is None else relation.weights[entries]
    return pd.DataFrame({"currency": "", "row": rows, "transfers": np.nan, "amount": amounts})
