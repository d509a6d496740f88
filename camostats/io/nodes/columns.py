"""Read the user's own columns from a table with a row per node."""

from os import PathLike

import pandas as pd

from camostats.io.nodes.features import parse_categories
from camostats.io.nodes.rows import find_id_column
from camostats.io.tables.cells import ParseOptions, is_number_column, parse_ids, parse_numbers
from camostats.io.tables.reader import load_table, match_columns


def read_node_columns(source: str | PathLike[str]) -> pd.DataFrame:
    """Return the columns other than `label` as numbers or categories, indexed by the id column."""
    table, options = load_table(source), ParseOptions()
    id_column = find_id_column(table)
    columns = {
        name: (parse_numbers if is_number_column(column) else parse_categories)(column, options)
        for name, column in table.drop(columns=[id_column, *match_columns(table, "label")]).items()
    }
    return pd.DataFrame(columns, pd.Index(parse_ids(table[id_column])))
