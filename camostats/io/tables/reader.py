"""Reading a table of any supported format into a DataFrame, and looking up its columns."""

import logging
import re
from concurrent.futures import ThreadPoolExecutor
from itertools import count, repeat
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from camostats.core import ARROW_STRING_DTYPES, normalize_name
from camostats.errors import CamostatsError, format_list, make_choice_error
from camostats.io.tables import formats
from camostats.parallel import get_thread_count

log = logging.getLogger("camostats")

DELIMITERS = {".csv": ",", ".tsv": "\t"}
PARQUET_SUFFIXES = (".parquet", ".pq")
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_SUFFIXES = (*DELIMITERS, ".txt", *PARQUET_SUFFIXES, *_JSON_SUFFIXES, *_WORKBOOK_SUFFIXES)

# Spreadsheets evaluate a cell with this prefix as a formula, so `write_table` prepends an
# apostrophe. The pattern includes leading apostrophes to make that escaping reversible.
FORMULA_PATTERN = r"['\s]*[-=+@]"

StrPath = str | PathLike[str]


def get_suffix(path: StrPath) -> str:
    """Return the lower-case suffix of `path`, ignoring a final `.gz`."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def is_parquet(path: Path) -> bool:
    """Return whether `path` is a directory or an existing file with a Parquet suffix."""
    return path.is_dir() or (path.is_file() and get_suffix(path) in PARQUET_SUFFIXES)


def read_table(
    path: StrPath, *, sheet: str | None = None, encoding: str | None = None
) -> pd.DataFrame:
    """Read a table file, or a directory of Parquet files.

    Parquet keeps its types. Other formats are read as strings, so that no id is altered, with
    empty cells as missing values. Title, empty and total rows, surrounding whitespace and the
    escaping of `write_table` are removed. `sheet` selects a workbook's sheet (default: the
    largest), and `encoding` overrides the detected encoding of a text file.
    """
    path = Path(path)
    if not path.exists():
        raise CamostatsError(f"{path} does not exist; check the path")
    if is_parquet(path):
        from camostats.io.tables.parquet import read_parquet

        return _number_repeated_columns(read_parquet(path), str(path))
    is_delimited = False
    if get_suffix(path) in _WORKBOOK_SUFFIXES:
        cells = formats.read_workbook(path, sheet)
    elif get_suffix(path) in _JSON_SUFFIXES:
        cells = formats.read_json_lines(path, encoding)
    else:
        cells, is_delimited = formats.read_delimited(path, encoding), True
    has_semicolons = cells.schema.metadata == {b"delimiter": b";"}
    cells = _drop_total_row(_clean_cells(cells, unescape=is_delimited), path)
    table = cells.to_pandas(types_mapper=ARROW_STRING_DTYPES.get)
    table.attrs.update(decimal=_infer_decimal_mark(cells, has_semicolons), delimited=is_delimited)
    table.attrs["workbook"] = get_suffix(path) in _WORKBOOK_SUFFIXES
    return _number_repeated_columns(table, str(path))


def load_table(
    table: pd.DataFrame | StrPath, *, sheet: str | None = None, encoding: str | None = None
) -> pd.DataFrame:
    """Read a path, or give a DataFrame a RangeIndex and move a named index into its columns."""
    if not isinstance(table, pd.DataFrame):
        return read_table(table, sheet=sheet, encoding=encoding)
    drop = any(name is None or name in table.columns for name in table.index.names)
    return _number_repeated_columns(table.reset_index(drop=drop).rename(columns=str), "the table")


def _number_repeated_columns(table: pd.DataFrame, table_name: str) -> pd.DataFrame:
    """Rename the repetitions of a column name, as pandas does: `Account`, `Account.1`."""
    if not table.columns.has_duplicates:
        return table
    names, used_names = list(table.columns), set(table.columns)
    for index in np.flatnonzero(table.columns.duplicated()):
        candidates = (f"{names[index]}.{number}" for number in count(1))
        names[index] = next(name for name in candidates if name not in used_names)
        used_names.add(names[index])
    renamed = format_list(name for name in names if name not in table.columns)
    log.warning(f"{table_name} repeats some column names; the repetitions are named {renamed}")
    return table.set_axis(names, axis="columns")


def _clean_cells(cells: pa.Table, *, unescape: bool) -> pa.Table:
    """Trim cells, then drop unnamed empty columns, empty rows and repetitions of the header."""
    names = _trim_cells(pa.array(cells.column_names, pa.large_string()), unescape).to_pylist()
    with ThreadPoolExecutor(get_thread_count()) as pool:
        columns = list(pool.map(_trim_cells, cells.columns, repeat(unescape)))
    used = [i for i, name in enumerate(names) if name or columns[i].null_count < len(cells)]
    table = pa.table([columns[i] for i in used], [names[i] or f"Unnamed: {i}" for i in used])
    if used and all(column.null_count for column in table.columns):
        table = _drop_rows(table, [pc.is_null(column) for column in table.columns])
    named = [(names[i], column) for i, column in zip(used, table.columns, strict=True) if names[i]]
    if len(named) > 1 and pc.index(named[0][1], named[0][0]).as_py() >= 0:
        table = _drop_rows(table, [pc.equal(column, name) for name, column in named])
    return table


def _trim_cells(cells: pa.Array, unescape: bool) -> pa.Array:
    cells = pc.utf8_trim_whitespace(cells)
    if unescape and pc.any(pc.starts_with(cells, "'")).as_py():
        cells = pc.replace_substring_regex(cells, f"^'({FORMULA_PATTERN})", r"\1")
    is_empty = pc.equal(pc.binary_length(cells), 0)
    return pc.if_else(is_empty, None, cells) if pc.any(is_empty).as_py() else cells


def _drop_rows(table: pa.Table, conditions: list[pa.ChunkedArray]) -> pa.Table:
    """Drop the rows that satisfy all `conditions`."""
    mask = np.all([condition.fill_null(False).to_numpy() for condition in conditions], axis=0)
    return table.filter(pa.array(~mask))


def _drop_total_row(cells: pa.Table, path: Path) -> pa.Table:
    """Drop a last row that has a word such as "Total", and otherwise numbers and empty cells."""
    last_row = [column[-1].as_py() for column in cells.columns] if len(cells) else []
    words = [cell for cell in last_row if cell and re.search(r"[^\W\d]{2}", cell)]
    if len(words) == 1 and None in last_row and formats.TOTAL_PATTERN.fullmatch(words[0]):
        log.warning(f"{path}: skipped the last row, {words[0]!r}")
        return cells.slice(0, len(cells) - 1)
    return cells


def _infer_decimal_mark(cells: pa.Table, has_semicolons: bool) -> str | None:
    """Return "." or ",", None without evidence, or "?" if a cell like 1.234 is ambiguous."""
    chunks = [chunk for column in cells.slice(0, 200).columns for chunk in column.chunks]
    sample = pa.chunked_array(chunks, pa.large_string())

    def has_decimals(mark: str, thousands_separator: str) -> bool:
        pattern = rf"^-?[\d{thousands_separator}]+[{mark}](\d\d?|\d{{4,}})$"
        return pc.any(pc.match_substring_regex(sample, pattern)).as_py()

    has_points = has_decimals(".", ",")
    if has_decimals(",", "."):
        return "," if has_semicolons and not has_points else "?"
    if has_semicolons:
        return None if has_points else "?"
    return "." if has_points else None


def match_columns(table: pd.DataFrame, *names: str) -> list[str]:
    """Return the columns equal to one of `names`, ignoring case, spaces, dashes and underscores."""
    normalized_names = {normalize_name(name) for name in names}
    return [column for column in table.columns if normalize_name(column) in normalized_names]


def find_column(table: pd.DataFrame, name: str) -> str:
    """Return the one column that matches `name`, or raise an error that lists the candidates."""
    if name in table.columns:
        return name
    matches = match_columns(table, name)
    if len(matches) > 1:
        raise CamostatsError(f"column {name!r} matches {format_list(matches)}; use the exact name")
    if not matches:
        raise make_choice_error("column", name, table.columns, 60)
    return matches[0]
