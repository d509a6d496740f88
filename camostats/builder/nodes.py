"""Assign a node index to each row and to each link target."""

import logging

import numpy as np
import pandas as pd

from camostats import io
from camostats.builder.columns import TypedColumns
from camostats.builder.ids import factorize_ids, find_id_column, is_case_insensitive
from camostats.builder.recipes import Recipe
from camostats.builder.specs import parse_columns
from camostats.core import match_ids
from camostats.errors import CamostatsError, format_list

log = logging.getLogger("camostats")

_TABLE_DESCRIPTIONS = {"nodes": "the nodes table", "frauds": "the fraud list"}
_MIN_MERGED_RATE = 0.05  # of the nodes; below it, repeated ids may be corrections of a row


def index_nodes(tables: list[TypedColumns]) -> pd.Index:
    """Assign the rows and link targets of `tables` to nodes. Return the ids by first appearance."""
    for index, columns in enumerate(tables):
        columns.index = index
    first, recipe = tables[0], tables[0].recipe
    if (name := recipe.node or recipe.source) is None:
        _assign_nodes(first, np.arange(len(first.frame)), None)
        return pd.RangeIndex(len(first.frame))
    indices, ids = factorize_ids(first.frame, name, is_required=True)
    # If every row has a unique id, ids that differ in letter case are distinct nodes.
    has_repeats = len(ids) < len(first.frame)
    if is_case_insensitive(name, recipe) and (recipe.merges_rows or has_repeats):
        indices, ids = io.merge_case_variants(indices, ids)
    if len(ids) < len(first.frame):
        _validate_repeated_ids(first.frame, name, indices, ids, recipe)
    _assign_nodes(first, indices, name)
    for columns in tables:
        if columns is not first:
            ids = _index_rows(columns, ids)
        ids = _index_targets(columns, ids)
    return ids


def _assign_nodes(columns: TypedColumns, indices: np.ndarray, id_column: str | None) -> None:
    columns.source = io.NodeRows(columns.frame, indices, id_column)
    columns.values["node"] = indices.astype(np.int32)


def _index_rows(columns: TypedColumns, ids: pd.Index) -> pd.Index:
    """Assign the rows of a further table to nodes, and return `ids` with its new ids."""
    frame, recipe, is_events = columns.frame, columns.recipe, columns.role == "events"
    name = str(recipe.node or recipe.source) if is_events else find_id_column(frame, recipe)
    codes, values = factorize_ids(frame, name, is_required=True)
    if is_events:
        _reject_placeholder_ids(frame, name, codes, values, recipe)
    new_ids, indices = _locate_ids(ids, values, is_case_insensitive(name, recipe))
    description = _TABLE_DESCRIPTIONS.get(columns.role, f"table {recipe.name}")
    if (
        not is_events
        and match_ids(ids, pd.Index([name], dtype=ids.dtype), ignore_case=False)[0] >= 0
    ):
        raise CamostatsError(f"{description} starts with the id {name}; add a header, such as `id`")
    if len(indices) and indices.min() >= len(ids):
        raise CamostatsError(
            f"no id of {description} ({format_list(new_ids[:3])}) is in the main table "
            f"({format_list(ids[:3])}); use the same id format in both"
        )
    indices = indices[codes]
    if columns.role == "frauds" and len(new_ids):  # as nodes, they would make isolation mean fraud
        log.warning(
            f"Ignored {len(new_ids):,} ids of {description} that no table has, "
            f"such as {format_list(new_ids[:3])}"
        )
        columns.frame = frame[indices < len(ids)].reset_index(drop=True)
        indices, new_ids = indices[indices < len(ids)], new_ids[:0]
    _assign_nodes(columns, indices, name)
    ids = _append_ids(ids, new_ids, None if is_events else description)
    repeated = np.flatnonzero(np.bincount(indices) > 1)
    if columns.role == "nodes" and recipe.valid_from is None and len(repeated):
        log.warning(
            f"{len(repeated):,} ids have several rows in the nodes table, which are averaged: "
            f"{ids[repeated[0]]} has {np.sum(indices == repeated[0]):,} rows. If they are "
            "versions, name the column of their dates with --valid-from"
        )
    return ids


def _index_targets(columns: TypedColumns, ids: pd.Index) -> pd.Index:
    """Add a column of node indices per link and for transfers. Return `ids` with the new ids."""
    frame, recipe = columns.frame, columns.recipe
    ignore_case = is_case_insensitive(str(columns.source.id_column), recipe)

    def add_targets(name: str, origin: str | None) -> str:
        nonlocal ids
        codes, values = factorize_ids(frame, name, is_required=False)
        is_placeholder = recipe.placeholders.find_in_column(name, values, codes, ids)
        new_ids, indices = _locate_ids(ids, values.where(~is_placeholder), ignore_case)
        ids = _append_ids(ids, new_ids, origin)
        return columns.add_column(
            name, "link", lambda: np.append(indices, -1).astype(np.int32)[codes]
        )

    if columns.role == "events" and recipe.has_account_transfers:
        columns.target_column = add_targets(str(recipe.target), None)
    for spec in (spec for spec in columns.specs if spec.kind == "link"):
        name = "+".join(spec.columns)
        columns.link_columns[spec] = add_targets(name, f"column {name}")
    return ids


def infer_row_merging(rows: io.NodeRows) -> bool | None:
    """Return whether nodes have several distinct rows, or None if only a few of them do."""
    node_count = rows.node_indices.max() + 1
    if rows.id_column is None or node_count == len(rows.table):
        return False
    if 2 * node_count < len(rows.table):
        return True
    reuse_rate = _find_reused_ids(rows.table, rows.id_column, rows.node_indices).mean()
    return None if 0 < reuse_rate < _MIN_MERGED_RATE else bool(reuse_rate)


def _find_reused_ids(table: pd.DataFrame, column: str, indices: np.ndarray) -> np.ndarray:
    """Return the mask of the nodes that have several distinct rows."""
    is_repeated = np.bincount(indices)[indices] > 1
    id_columns = dict.fromkeys(parse_columns(table, column), indices[is_repeated])
    rows = table[is_repeated].assign(**id_columns).astype(str)
    return np.bincount(indices[is_repeated][~rows.duplicated()], minlength=indices.max() + 1) > 1


def _locate_ids(ids: pd.Index, queries: pd.Index, ignore_case: bool) -> tuple[pd.Index, np.ndarray]:
    """Return the unmatched ids, and each query's index in `ids` followed by them (−1 if null)."""
    codes, distinct_queries = pd.factorize(queries)
    indices = match_ids(ids, distinct_queries, ignore_case=ignore_case)
    is_new = indices < 0
    new_indices, new_ids = np.arange(is_new.sum()), distinct_queries[is_new]
    if ignore_case and len(new_ids) > 1:
        new_indices, new_ids = io.merge_case_variants(new_indices, new_ids)
    indices[is_new] = len(ids) + new_indices
    return new_ids, np.append(indices, -1)[codes]


def _append_ids(ids: pd.Index, new_ids: pd.Index, origin: str | None) -> pd.Index:
    """Append `new_ids`, with a warning if `origin` is not expected to add nodes."""
    if len(new_ids) and origin:
        examples = format_list(new_ids[:3])
        log.warning(f"Added {len(new_ids):,} nodes named only in {origin}, such as {examples}")
    return ids.append(new_ids)


def _reject_placeholder_ids(
    table: pd.DataFrame, name: str, indices: np.ndarray, ids: pd.Index, recipe: Recipe
) -> None:
    is_repeated, rules = np.bincount(indices) > 1, recipe.placeholders
    if rules.infer and is_repeated.any():
        is_placeholder = rules.find_in_column(name, ids, indices, ids[~is_repeated]) & is_repeated
        if is_placeholder.any():
            value, column = ids[is_placeholder][0], parse_columns(table, name)[0]
            problem = f"names no node; add an id, remove the row, or pass --not-missing '{value}'"
            raise io.make_cell_error(table[column], indices == ids.get_loc(value), problem)


def _validate_repeated_ids(
    table: pd.DataFrame, column: str, indices: np.ndarray, ids: pd.Index, recipe: Recipe
) -> None:
    """Raise an error if rows with the same id may describe different nodes."""
    _reject_placeholder_ids(table, column, indices, ids, recipe)
    if recipe.has_account_transfers:
        return
    repeated_ids = ids[np.bincount(indices) > 1]
    if recipe.merges_rows is False:
        reused_ids = ids[_find_reused_ids(table, column, indices)]
        if len(reused_ids):
            raise CamostatsError(
                f"column {column} had one row per id in the recipe's table, but "
                f"{len(reused_ids):,} ids have different rows, such as "
                f"{format_list(reused_ids[:3])}; if the numbering restarts, assign unique ids to "
                "the new rows, and otherwise keep one row per id"
            )
    log.info(
        f"{len(table):,} rows make {len(ids):,} nodes: the rows of one {column}, such as "
        f"{format_list(repeated_ids[:3])}, are merged"
    )
