"""Read train, validation and test assignments as codes: indices into `SPLIT_NAMES`, or −1."""

import re
from os import PathLike

import numpy as np
import pandas as pd

from camostats.core import SPLIT_NAMES, Graph, normalize_name
from camostats.errors import CamostatsError, format_list, make_choice_error
from camostats.io.tables.cells import parse_text
from camostats.io.tables.reader import find_column, load_table, match_columns

_CODES_BY_NAME = {
    **dict.fromkeys(("train", "training"), 0),
    **dict.fromkeys(("validation", "valid", "val"), 1),
    **dict.fromkeys(("test", "testing"), 2),
    "": -1,
}


def read_split_codes(graph: Graph, source: str | PathLike[str] | pd.DataFrame) -> np.ndarray:
    """Return each node's code in the first split of `read_split_matrix`."""
    return read_split_matrix(graph, source)[:, 0]


def read_split_matrix(graph: Graph, source: str | PathLike[str] | pd.DataFrame) -> np.ndarray:
    """Return a column of codes per split of a table with `node`, and `split` or `split_K`."""
    table = load_table(source)
    ids = parse_text(table[find_column(table, "node")])
    columns = find_split_columns(table) or [find_column(table, "split")]
    is_assigned = np.any([parse_text(table[name]).notna() for name in columns], axis=0)
    node_indices = graph.locate(ids := ids[is_assigned])
    if len(unknown_ids := ids[node_indices < 0]):
        raise CamostatsError(
            f"the split names nodes that the graph lacks: {format_list(unknown_ids, 5)}"
        )
    return parse_split_matrix(table.loc[is_assigned, columns], node_indices, graph.nodes)


def get_stored_split_codes(graph: Graph) -> np.ndarray:
    """Return a copy of `graph.split`, which must not be None."""
    return get_stored_split_matrix(graph)[:, 0].copy()


def get_stored_split_matrix(graph: Graph) -> np.ndarray:
    """Return `graph.splits`, which must not be None."""
    if graph.splits is None:
        raise CamostatsError(f"{graph.name} stores no split; omit --stored-split")
    return graph.splits


def find_split_columns(table: pd.DataFrame) -> list[str]:
    """Return the column `split`, and by number each `split_K` that has the name of a set."""
    numbers = {
        name: int(match[1])
        for name in table.columns
        if (match := re.fullmatch(r"split([0-9]+)", normalize_name(name)))
        and parse_text(table[name]).dropna().str.lower().isin(_CODES_BY_NAME.keys() - {""}).any()
    }
    first = [find_column(table, "split")] if match_columns(table, "split") else []
    return first + sorted(numbers, key=numbers.__getitem__)


def make_split_columns(splits: np.ndarray) -> dict[str, pd.Categorical]:
    """Return the set names of each split, as the columns `split`, `split_1` and so on."""
    return {
        f"split_{index}" if index else "split": pd.Categorical.from_codes(codes, SPLIT_NAMES)
        for index, codes in enumerate(splits.T)
    }


def parse_split_matrix(table: pd.DataFrame, node_indices: np.ndarray, ids: pd.Index) -> np.ndarray:
    """Return the codes of `ids`, for each column of set names whose rows are `node_indices`."""
    return np.column_stack([_parse_codes(names, node_indices, ids) for _, names in table.items()])


def _parse_codes(names: pd.Series, node_indices: np.ndarray, ids: pd.Index) -> np.ndarray:
    """Return the split code of each of `ids`, given the split `names` of `node_indices`."""
    names = parse_text(names).fillna("").str.lower()
    if len(invalid_names := names[~names.isin(_CODES_BY_NAME)]):
        raise make_choice_error("split", invalid_names.iloc[0], SPLIT_NAMES)
    row_codes = names.map(_CODES_BY_NAME).to_numpy(np.int8)
    node_indices, row_codes = node_indices[row_codes >= 0], row_codes[row_codes >= 0]
    codes = np.full(len(ids), -1, np.int8)
    codes[node_indices] = row_codes
    if len(conflicting_ids := ids[node_indices[codes[node_indices] != row_codes]]):
        raise CamostatsError(
            f"the split assigns some nodes to two subsets: {format_list(conflicting_ids, 5)}"
        )
    return codes
