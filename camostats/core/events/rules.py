"""The rules by which relations and features are derived from typed rows."""

import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import Any, Self

import numpy as np
import pandas as pd

from camostats.core.events.aggregation import aggregate_values, find_last_rows
from camostats.core.relations.base import Relation
from camostats.core.relations.edges import EdgeRelation
from camostats.core.relations.shared_keys import link_shared_keys
from camostats.core.relations.similarity import link_similar_texts
from camostats.core.relations.transfers import Transfers
from camostats.errors import format_list

log = logging.getLogger("camostats")

MISSING_TICK = np.iinfo(np.int64).min  # a missing time in a column of integer ticks
_NUMERIC_FUNCTIONS = ("mean", "sum", "min", "max", "std", "total", "rows")


@dataclass(frozen=True)
class RelationRule:
    """How the `columns` of the rows link their nodes.

    - "same": the categorical `columns` are equal.
    - "near": in addition, `tick_column` differs by at most `quantity`.
    - "link": the one column holds the index of the linked node, or −1.
    - "similar": the categorical `columns` hold texts. `quantity` is a neighbour count or, if
      `is_fraction`, a fraction of all pairs.

    If the rows are transfers, `accounts` names the columns of their source and target, which hold
    node indices for a "link" and else categories. The relation has the transfers whose amount is
    negative if `is_negative`, and otherwise the rest.
    """

    kind: str
    columns: tuple[str, ...]
    tick_column: str | None = None
    quantity: Fraction = Fraction(0)
    is_fraction: bool = False
    max_group: int | None = None
    table_index: int = 0
    accounts: tuple[str, ...] = ()
    is_negative: bool = False

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "columns": self.columns,
            "ticks": self.tick_column,
            "quantity": self.quantity.as_integer_ratio(),
            "is_fraction": self.is_fraction,
            "max_group": self.max_group,
            "table": self.table_index,
            "accounts": self.accounts,
            "is_negative": self.is_negative,
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        columns, quantity = tuple(stored["columns"]), Fraction(*stored["quantity"])
        options = stored["is_fraction"], stored["max_group"], stored.get("table", 0)
        transfers = tuple(stored.get("accounts", ())), stored.get("is_negative", False)
        return cls(stored["kind"], columns, stored["ticks"], quantity, *options, *transfers)

    def validate(self, rows: pd.DataFrame) -> None:
        """Raise `ValueError` unless the rule is well-formed and applies to `rows`."""
        dtypes = [str(rows[name].dtype) for name in self.columns]
        has_keys = set(dtypes) <= {"category"} and self.kind in ("same", "near", "similar")
        if not (
            (dtypes == ["int32"] if self.kind == "link" else has_keys)
            and (self.tick_column is None or rows[self.tick_column].dtype in ("i8", "f8"))
            and (self.max_group is None or self.max_group >= 0)
            and self.quantity >= 0
            and self._has_valid_accounts(rows)
            and (self.kind != "similar" or 0 < self.quantity <= (1 if self.is_fraction else 2**63))
        ):
            raise ValueError("invalid relation rule in the events")

    def _has_valid_accounts(self, rows: pd.DataFrame) -> bool:
        if not self.accounts or self.kind == "link":
            return self.accounts in ((), ("node", *self.columns))
        source, target = (rows[name].dtype for name in self.accounts)
        return source == "category" and source == target

    def build_relation(self, name: str, rows: pd.DataFrame, n_nodes: int) -> Relation:
        if not self.accounts:
            return self._link_rows(name, rows, n_nodes)
        transfers = self._derive_transfers(rows, n_nodes)
        if transfers.are_nodes:
            relation = self._link_rows(name, rows, n_nodes)
        else:
            relation = EdgeRelation.from_edges(transfers.sources, transfers.targets, n_nodes)
        relation.transfers = transfers
        return relation

    def _derive_transfers(self, rows: pd.DataFrame, n_nodes: int) -> Transfers:
        are_nodes, account_count = self.kind != "link", n_nodes
        columns = dict(zip(("sources", "targets"), self.accounts, strict=True))
        columns |= {"amounts": "amount", "times": "time", "currencies": "currency"}
        arrays = {field: _to_numbers(rows[name]) for field, name in columns.items() if name in rows}
        is_negative = arrays["amounts"] < 0 if "amounts" in arrays else np.zeros(len(rows), bool)
        is_used = (is_negative == self.is_negative) & (arrays["targets"] >= 0)
        if are_nodes:
            indices, account_count = (
                find_last_rows(rows, n_nodes),
                len(rows[self.accounts[0]].cat.categories),
            )
            for field in "sources", "targets":
                arrays[field] = np.where(is_negative, -1, arrays[field]).astype(np.int32)
            arrays = {
                field: np.append(
                    array, array.dtype.type(np.nan if array.dtype.kind == "f" else -1)
                )[indices]
                for field, array in arrays.items()
            }
        elif not is_used.all():
            arrays = {field: array[is_used] for field, array in arrays.items()}
        if is_negative.any():
            arrays["amounts"] = np.abs(arrays["amounts"])
        names = tuple(rows["currency"].cat.categories) if "currency" in rows else ()
        return Transfers(
            account_count=account_count, currency_names=names, are_nodes=are_nodes, **arrays
        )

    def _link_rows(self, name: str, rows: pd.DataFrame, n_nodes: int) -> Relation:
        nodes = rows["node"].to_numpy()
        if not n_nodes:  # an empty snapshot
            return EdgeRelation.from_edges(nodes, nodes, 0)
        if self.kind == "similar":
            return self._build_text_relation(rows, n_nodes)
        if self.kind == "link":
            targets = rows[self.columns[0]].to_numpy()
            return EdgeRelation.from_edges(nodes[targets >= 0], targets[targets >= 0], n_nodes)
        keys, (ticks, window) = self.encode_keys(rows), self.get_ticks(rows)
        if self.max_group is not None:
            sizes = _count_nodes_per_key(keys, nodes, n_nodes)
            if key_count := int(np.count_nonzero(sizes > self.max_group)):
                log.info(f"{name}: ignored {key_count:,} keys with over {self.max_group:,} nodes")
                keys[sizes[keys] > self.max_group] = -1
        selection = keys >= 0 if keys.min(initial=0) < 0 else slice(None)
        return link_shared_keys(
            nodes[selection],
            keys[selection],
            n_nodes,
            None if ticks is None else ticks[selection],
            window,
            name=name,
            get_remedy=cache(lambda: self._format_size_remedy(rows, keys, n_nodes)),
        )

    def encode_keys(self, rows: pd.DataFrame) -> np.ndarray:
        """Return a code per row for its values in `columns`; −1 if one, or its tick, is missing."""
        keys = np.zeros(len(rows), np.int64)
        for index, name in enumerate(self.columns):
            column = rows[name].array
            if not index:
                keys = column.codes.astype(np.int64)
                continue
            is_valid = (keys >= 0) & (column.codes >= 0)
            keys = np.where(is_valid, keys * len(column.categories) + column.codes, -1)
            if keys.max(initial=0) > len(keys):
                keys[is_valid] = pd.factorize(keys[is_valid])[0]
        if (ticks := self.get_ticks(rows)[0]) is not None:
            keys[(ticks == MISSING_TICK) | np.isnan(ticks)] = -1
        return keys

    def get_ticks(self, rows: pd.DataFrame) -> tuple[np.ndarray | None, float]:
        """Return the values of `tick_column`, and the window in the same type."""
        if self.tick_column is None:
            return None, 0.0
        ticks = rows[self.tick_column].to_numpy()
        if ticks.dtype.kind == "f":
            return ticks, float(self.quantity)
        return ticks, min(math.floor(self.quantity), 2**63 - 1)

    def _format_size_remedy(self, rows: pd.DataFrame, keys: np.ndarray, n_nodes: int) -> str:
        if not self.columns:
            return "add a key column, or shorten the window"
        sizes = _count_nodes_per_key(keys, rows["node"].to_numpy(), n_nodes)
        values = rows[list(self.columns)]
        largest_keys = format_list(
            f"{'+'.join(values.iloc[np.argmax(keys == key)])} ({sizes[key]:,} nodes)"
            for key in np.argsort(-sizes, kind="stable")[:3]
            if sizes[key]
        )
        max_group = 10 ** max(int(math.log10(sizes.max() / 2)), 1)
        return f"its largest keys are {largest_keys}: exclude them with --max-group {max_group}"

    def _build_text_relation(self, rows: pd.DataFrame, n_nodes: int) -> Relation:
        texts_by_node: dict[int, list[str]] = {}
        for name in self.columns:
            is_valid = rows[name].notna()
            for node, text in zip(rows["node"][is_valid], rows[name][is_valid], strict=True):
                texts_by_node.setdefault(node, []).append(text)
        nodes = np.array(sorted(texts_by_node), dtype=np.int32)
        texts = ["\n".join(texts_by_node[node]) for node in nodes.tolist()]
        return link_similar_texts(
            nodes, texts, n_nodes, self.quantity, is_fraction=self.is_fraction
        )


@dataclass(frozen=True)
class FeatureRule:
    """A feature is the aggregate `function` of a node's values in `column` of one table.

    `function` is a pandas aggregate, "total" for a sum that is 0 without rows, or "rows" for their
    number. The "mean" of categories is their mode. `node_column` assigns the rows to nodes, and
    may be −1.
    """

    table_index: int
    column: str
    function: str = "mean"
    node_column: str = "node"

    def to_dict(self) -> dict[str, Any]:
        return {
            "table": self.table_index,
            "column": self.column,
            "function": self.function,
            "nodes": self.node_column,
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        return cls(
            stored["table"], stored["column"], stored["function"], stored.get("nodes", "node")
        )

    def validate(self, rows: pd.DataFrame) -> None:
        """Raise `ValueError` unless `function` applies to `column` of `rows`."""
        is_numeric = rows[self.column].dtype.kind in "biuf"
        is_category = rows[self.column].dtype == "category"
        functions = _NUMERIC_FUNCTIONS if is_numeric else ("mean", "nunique") if is_category else ()
        if self.function not in functions:
            raise ValueError("invalid feature rule in the events")

    def compute_values(self, rows: pd.DataFrame, n_nodes: int, sort_values: bool) -> Any:
        nodes, values = rows[self.node_column].to_numpy(), rows[self.column].values
        if nodes.min(initial=0) < 0:
            nodes, values = nodes[nodes >= 0], values[nodes >= 0]
        if self.function == "rows":
            return np.bincount(nodes, minlength=n_nodes)
        if self.function == "nunique":
            values = np.where(values.codes < 0, np.nan, values.codes)
        elif sort_values and values.dtype.kind == "f":
            order = np.argsort(values)
            values, nodes = values[order], nodes[order]
        return aggregate_values(values, nodes, n_nodes, self.function)


def _to_numbers(column: pd.Series) -> np.ndarray:
    """Return the values of `column`, or the int16 or int32 codes of its categories."""
    if column.dtype != "category":
        return column.to_numpy()
    return column.cat.codes.to_numpy(np.int16 if column.name == "currency" else np.int32)


def _count_nodes_per_key(keys: np.ndarray, nodes: np.ndarray, n_nodes: int) -> np.ndarray:
    """Return the number of distinct nodes per key, with a final zero for the key −1."""
    pairs = pd.unique((keys * n_nodes + nodes)[keys >= 0])
    return np.append(np.bincount(pairs // max(n_nodes, 1)), 0)
