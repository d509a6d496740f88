"""Look up node ids, and align pandas objects with the nodes by their index."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from camostats.core.strings import fold_case, strip_float_suffix, to_string_index
from camostats.errors import CamostatsError, format_list

_POSITIONAL_HINT = "to assign by position, use .to_numpy() or .reset_index(drop=True)"


def match_ids(
    ids: pd.Index, queries: pd.Index, *, ignore_case: bool = True, distinct: bool = False
) -> np.ndarray:
    """Return the position of each of `queries` in the unique string index `ids`, or −1.

    A query without an exact match may differ from its id by a float suffix (`12.0`) and, if
    `ignore_case`, by letter case, provided that no two `ids` differ only in that way. If
    `distinct`, an id that one query matches exactly is not matched inexactly by another.
    """
    positions = ids.get_indexer(queries)
    is_unmatched = positions < 0
    if not is_unmatched.any():
        return positions
    queries = queries[is_unmatched]
    keys, query_keys = strip_float_suffix(ids), strip_float_suffix(queries)
    case_folded = [(fold_case(keys), fold_case(query_keys))] if ignore_case else []
    for normalized_ids, normalized_queries in (*case_folded, (keys, query_keys)):
        if normalized_ids.equals(ids) and normalized_queries.equals(queries):
            break  # skips building a second hash table that would give the same result
        if normalized_ids.is_unique:
            matches = normalized_ids.get_indexer(normalized_queries)
            if distinct:
                matches[np.isin(matches, positions)] = -1
            positions[is_unmatched] = matches
            break
    return positions


@dataclass(frozen=True, eq=False)
class PositionalFrame:
    """A wrapper for a table whose rows are in node order, so that its index is ignored."""

    frame: pd.DataFrame


@dataclass(frozen=True, eq=False)
class NodeIndex:
    """The identity of the nodes of a graph."""

    ids: pd.Index | None  # the ids as strings, or None if nodes are identified by row number
    index: pd.Index  # the index of per-node tables: `ids`, the original ids, or the row numbers

    @classmethod
    def from_count(cls, n_nodes: int) -> Self:
        """Identify the nodes by their row numbers."""
        return cls(None, pd.RangeIndex(n_nodes, name="node"))

    @classmethod
    def from_ids(cls, ids: Any, *, keep_dtype: bool = False, validate: bool = True) -> Self:
        """Identify the nodes by `ids`. If `keep_dtype`, `index` has the original values."""
        strings = to_string_index(ids, "node")
        if validate and strings.hasnans:
            row = strings.isna().argmax()
            raise CamostatsError(f"the id in row {row} is missing; every node needs one")
        # `unique` runs in Arrow, whereas `has_duplicates` converts to Python objects.
        if validate and len(strings.array.unique()) < len(strings):
            duplicates = format_list(strings[strings.duplicated()].unique(), 5)
            raise CamostatsError(f"node ids must be distinct, got duplicates: {duplicates}")
        index = pd.Index(list(ids), name="node", tupleize_cols=False) if keep_dtype else strings
        return cls(strings, index)

    @classmethod
    def from_common_index(cls, arguments: Mapping[str, Any]) -> Self | None:
        """Use the common non-default index of the pandas `arguments`, or return None."""
        indexes = {
            name: value.index
            for name, value in arguments.items()
            if isinstance(value, pd.Series | pd.DataFrame)
        }
        if all(map(_is_default_index, indexes.values())):
            return None
        name, index = next(iter(indexes.items()))
        if not all(map(index.equals, indexes.values())):
            raise CamostatsError(
                f"{format_list(indexes)} have different indexes; pass the node order as ids="
            )
        is_permutation = index.dtype.kind in "iu" and _is_default_index(index.sort_values())
        if is_permutation or index.has_duplicates:
            raise CamostatsError(
                f"the index of {name} has duplicates, or row numbers out of order; to assign by "
                f"index, pass ids= or use .sort_index(); {_POSITIONAL_HINT}"
            )
        return cls.from_ids(index, keep_dtype=True)

    def select_nodes(self, rows: np.ndarray) -> "NodeIndex":
        """Return the index of the nodes at `rows`. Nodes without ids are renumbered."""
        if self.ids is None:
            return NodeIndex.from_count(len(rows))
        ids = self.ids[rows]
        return NodeIndex(ids, ids if self.index is self.ids else self.index[rows])

    def locate(self, nodes: Iterable[object]) -> np.ndarray:
        """Return the row of each of `nodes`, or −1 where there is no such node."""
        queries = to_string_index(nodes)
        if self.ids is not None:
            return match_ids(self.ids, queries)
        numbers = pd.to_numeric(queries.astype(object), errors="coerce")
        rows = numbers.to_numpy(dtype=float, na_value=np.nan)
        is_valid = (rows >= 0) & (rows < len(self.index)) & (rows == np.floor(rows))
        return np.where(is_valid, rows, -1).astype(np.int64)

    def align(self, values: Any, name: str) -> Any:
        """Return the argument `name` in node order.

        A Series or DataFrame is reordered by its index. Other `values` are positional, and so is
        a default index, unless the ids are a reordering of the same integers.
        """
        if isinstance(values, PositionalFrame):
            return values.frame
        if not isinstance(values, pd.Series | pd.DataFrame) or values.index.equals(self.index):
            return values
        if _is_default_index(values.index):
            if not self._has_permuted_row_numbers():
                return values
            if values.index.name is None:
                raise CamostatsError(
                    f"the index of {name} could contain ids or row numbers; to assign by id, use "
                    ".rename_axis('node'); to assign by position, use .to_numpy()"
                )
        rows = self.locate(values.index)
        is_matched = rows >= 0
        match_counts = np.bincount(rows[is_matched], minlength=len(self.index))
        for problem, examples in (
            ("lacks the nodes", self.index[match_counts == 0]),
            ("has duplicates of the nodes", self.index[match_counts > 1]),
            # A subgraph without ids is renumbered, so its parent's tables must be rejected.
            ("has the unknown rows", values.index[~is_matched] if self.ids is None else []),
        ):
            if len(examples):
                raise CamostatsError(
                    f"the index of {name} {problem} {format_list(examples, 5)}; index it by "
                    f"graph.nodes or, {_POSITIONAL_HINT}"
                )
        order = np.empty(len(self.index), np.int64)
        order[rows[is_matched]] = np.flatnonzero(is_matched)
        return values.iloc[order]

    def _has_permuted_row_numbers(self) -> bool:
        """Return whether the ids are the integers 0 to N − 1 in other than ascending order."""
        if self.ids is None or not self.ids.str.match(r"(?:0|[1-9]\d{0,9})$").all():
            return False
        numbers = pd.Index(pa.array(self.ids).cast(pa.int64()).to_numpy())
        return numbers.max() < len(numbers) and not numbers.is_monotonic_increasing


def _is_default_index(index: pd.Index) -> bool:
    """Return whether `index` consists of the integers 0, 1, 2 and so on."""
    return not len(index) or (index.dtype.kind in "iu" and index.equals(pd.RangeIndex(len(index))))
