"""Map the rows of a table to nodes, and aggregate their labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from camostats.core import FRAUD, NORMAL, UNKNOWN, parse_labels
from camostats.errors import CamostatsError, format_list
from camostats.io.tables.reader import find_column, match_columns

ID_COLUMNS = ("node", "node_id", "id", "name")


@dataclass(frozen=True)
class NodeRows:
    """A table with the node index and, after `attach_labels`, the label of each row."""

    table: pd.DataFrame
    node_indices: np.ndarray
    id_column: str | None
    labels: np.ndarray | None = None


def find_id_column(table: pd.DataFrame, name: str | None = None) -> str:
    """Return the id column of a nodes table: `name`, or else one of the default names."""
    for candidate in filter(None, (name, *ID_COLUMNS)):
        if match_columns(table, candidate):
            return find_column(table, candidate)
    raise CamostatsError(
        f"the nodes table needs a column {name or 'node'!r} of ids; its columns are: "
        f"{format_list(table.columns, 60)}"
    )


def select_label_columns(tables: Sequence[pd.DataFrame], label: str) -> dict[int, pd.Series]:
    """Return the column `label` of each table that has it, by table index. One must have it."""
    indices = [index for index, table in enumerate(tables) if match_columns(table, label)]
    return {
        index: tables[index][find_column(tables[index], label)]
        for index in indices or [len(tables) - 1]
    }


def parse_label_column(values: pd.Series, label: str, **coding: Any) -> np.ndarray:
    """Return `parse_labels(values, **coding)`, with the column name `label` in any error."""
    try:
        return parse_labels(values, **coding)
    except CamostatsError as error:
        raise CamostatsError(f"column {label}: {error}") from None


def attach_labels(sources: Sequence[NodeRows], label: str, **coding: Any) -> list[NodeRows]:
    """Return `sources` with the row labels of the tables that have the column `label`."""
    columns = select_label_columns([rows.table for rows in sources], label)
    codes = parse_label_column(pd.concat(columns.values()), label, **coding)
    offsets = np.cumsum([len(column) for column in columns.values()])
    labels = dict(zip(columns, np.split(codes, offsets[:-1]), strict=True))
    return [replace(rows, labels=labels.get(index)) for index, rows in enumerate(sources)]


def aggregate_labels(
    sources: Sequence[NodeRows], label: str, ids: pd.Index, *, any_fraud: bool = False
) -> np.ndarray:
    """Return each node's label. Conflicting row labels are an error unless `any_fraud`."""
    codes = np.concatenate([rows.labels for rows in sources if rows.labels is not None])
    nodes = np.concatenate([rows.node_indices for rows in sources if rows.labels is not None])
    fraud_counts, normal_counts = (
        np.bincount(nodes[codes == code], minlength=len(ids)) for code in (FRAUD, NORMAL)
    )
    conflicts = np.flatnonzero((fraud_counts > 0) & (normal_counts > 0))
    if len(conflicts) and not any_fraud:
        examples = format_list(
            f"{ids[node]} ({fraud_counts[node]} fraud, {normal_counts[node]} normal)"
            for node in conflicts[:3]
        )
        raise CamostatsError(
            f"column {label} has conflicting labels for {len(conflicts):,} of the nodes, such as "
            f"{examples}; correct them, or label these nodes as fraud with `build --any-fraud`"
        )
    labels = np.select([fraud_counts > 0, normal_counts > 0], [FRAUD, NORMAL], UNKNOWN)
    return labels.astype(np.int8)
