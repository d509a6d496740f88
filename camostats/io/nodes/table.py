"""Parse and create the nodes table of an edge list."""

from typing import Any

import numpy as np
import pandas as pd

from camostats.core import (
    Graph,
    PositionalFrame,
    aggregate_values,
    normalize_name,
    reduce_by_node,
)
from camostats.io.nodes import rows
from camostats.io.nodes.features import infer_features
from camostats.io.nodes.splits import find_split_columns, make_split_columns, parse_split_matrix
from camostats.io.tables.cells import ParseOptions
from camostats.io.tables.reader import match_columns
from camostats.io.tables.times import parse_times

_LABEL_COLUMNS = ("label", "labels", "fraud", "is_fraud", "class", "y")
_RESERVED_COLUMNS = ("node", "label", "split", "last_seen")


def parse_node_table(
    table: pd.DataFrame, node_indices: np.ndarray, ids: pd.Index, **coding: Any
) -> dict[str, Any]:
    """Return the `Graph` arguments `labels`, `features`, and any `split` and `times`."""
    node_rows = rows.NodeRows(table, node_indices, rows.find_id_column(table))
    # No recipe records how an edge list was read, so a stored model needs the same reading.
    options = ParseOptions(case_sensitive=None)
    arguments: dict[str, Any] = {"labels": None}
    label_columns = [column for name in _LABEL_COLUMNS for column in match_columns(table, name)][:1]
    for name in label_columns:
        [node_rows] = rows.attach_labels([node_rows], name, **coding)
        arguments["labels"] = rows.aggregate_labels([node_rows], name, ids)
    if split_columns := find_split_columns(table):
        arguments["split"] = parse_split_matrix(table[split_columns], node_indices, ids)
    for name in match_columns(table, "last_seen"):
        times = parse_times(table[name], options)
        arguments["times"] = reduce_by_node(np.fmax, times.to_float(), node_indices, len(ids))
        arguments["time_zone"] = "UTC" if times.is_date else None
    reserved_columns = [*label_columns, *split_columns, *_RESERVED_COLUMNS]
    features = infer_features([node_rows], arguments["labels"], options, reserved_columns)
    columns = {
        name: aggregate_values(values, node_indices, len(ids))
        for (_, name), values in features.items()
    }
    frame = PositionalFrame(pd.DataFrame(columns, copy=False)) if columns else None
    return arguments | {"features": frame}


def make_node_table(graph: Graph) -> pd.DataFrame:
    """Return a row per node with `node`, `label`, any splits and `last_seen`, and the features."""
    splits = {} if graph.splits is None else make_split_columns(graph.splits)
    reserved_names = set(map(normalize_name, (*_RESERVED_COLUMNS, *splits)))
    table = graph.features.rename(
        columns=lambda name: f"{name}_feature" if normalize_name(name) in reserved_names else name
    )
    # The shortest decimal form of a float32 would parse as a different float64.
    table = table.astype({name: float for name, dtype in table.dtypes.items() if dtype.kind == "f"})
    if graph.times is not None:
        table.insert(0, "last_seen", graph.times)
    if splits:
        table = pd.concat([pd.DataFrame(splits, table.index), table], axis="columns")
    return graph.node_table(table.set_axis(graph.nodes))
