"""Parse the cells of a column as text, ids or numbers."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from camostats.core import STRING_DTYPE, fold_case, is_ascii, normalize_name, strip_float_suffix
from camostats.errors import CamostatsError

# Null markers of databases and spreadsheets. `NA` is excluded because it is a valid id or key.
NULL_WORDS = ("NULL", "null", "N/A", "n/a", "#N/A", "\\N", "NaN", "nan", "<NA>", "NaT")
# The null markers of number and date columns.
NUMERIC_NULL_WORDS = (
    *NULL_WORDS,
    *("NA", "na", "None", "none", "unknown", "Unknown", "missing"),
    *("-", "–", "—", "?", ".", "#DIV/0!", "#VALUE!"),
)
_ASCII_PUNCTUATION = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u00a0", "''\"\"- ")
_MAX_ORDINAL_LEVELS = 20
_ROUNDED_ID_PATTERN = r"\d(?:[.,]\d+)?[eE]\+\d\d"
_NUMBER_FORMATTING_PATTERN = "[$€£¥₹%\\s\u00a0\u202f'\u2019]|\\b(?:USD|EUR|GBP|CHF)\\b"
_NUMBER_PATTERNS = {
    mark: rf"(?:[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group}]\d{{2,3}})*[{group}]\d{{3}})"
    rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?|-?[iI]nf)"
    for mark, group in (".,", ",.")
}
DATE_ORDERS = ("dmy", "mdy", "ymd")


@dataclass(frozen=True)
class ParseOptions:
    """Settings for ambiguous cells.

    The parsers record each column's decimal mark or date order in `inferred_formats`, for later
    tables that are too short to infer it from. `case_sensitive` lists the columns in which letter
    case is significant. None means that all cells are compared exactly, as in a recipe of version
    1: letter case counts everywhere, and the key `12.0` is not `12`. `time_zone` is that of the
    dates without one, and None means UTC. `missing` and `not_missing` declare placeholder times.
    """

    decimal: str | None = None
    date_order: str | None = None
    inferred_formats: dict[str, str] = field(default_factory=dict)
    case_sensitive: list[str] | None = field(default_factory=list)
    time_zone: str | None = None
    missing: list[str] = field(default_factory=list)
    not_missing: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise CamostatsError(f"decimal must be '.' or ',', got {self.decimal!r}")
        if self.date_order not in (None, *DATE_ORDERS):
            raise CamostatsError(f"date_order must be dmy, mdy or ymd, got {self.date_order!r}")

    @property
    def is_exact(self) -> bool:
        return self.case_sensitive is None

    def is_case_insensitive(self, column_name: object) -> bool:
        names = self.case_sensitive
        return names is not None and normalize_name(column_name) not in map(normalize_name, names)


def make_cell_error(
    column: pd.Series, is_invalid: "pd.Series | np.ndarray", problem: str
) -> CamostatsError:
    """Return an error with the row and value of the first cell for which `is_invalid` is true."""
    row = int(np.argmax(np.asarray(is_invalid)))
    value = "an empty cell" if pd.isna(column.iloc[row]) else repr(str(column.iloc[row])[:60])
    return CamostatsError(f"column {column.name}, data row {row + 1:,}: {value} {problem}")


def parse_text(column: pd.Series) -> pd.Series:
    """Return `column` as trimmed strings, with the float 7.0 as `7` and empty cells as missing."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        names = parse_text(pd.Series(column.cat.categories)).array
        return pd.Series(names.take(column.cat.codes.to_numpy(), allow_fill=True), name=column.name)
    if column.dtype.kind in "iu":
        text = pd.array(pa.array(column).cast(pa.large_string()), dtype=STRING_DTYPE)
        return pd.Series(text, name=column.name)
    if column.dtype.kind == "f":
        return column.astype(STRING_DTYPE).str.removesuffix(".0")
    if column.dtype == object and pd.api.types.infer_dtype(column) == "bytes":
        column = column.map(bytes.hex, na_action="ignore")  # binary ids, such as UUIDs
    text = column.astype(STRING_DTYPE).str.strip()
    return text.mask(is_empty) if (is_empty := text == "").any() else text


def get_utf8_buffers(values: pd.Series | pd.Index) -> tuple[np.ndarray, np.ndarray]:
    """Return the Arrow buffers of the strings `values`: int64 offsets and UTF-8 bytes."""
    text = pa.table({"text": values.astype(STRING_DTYPE).array})["text"].cast(pa.large_string())
    _, offset_buffer, content = pa.concat_arrays([*text.chunks, pa.array([], text.type)]).buffers()
    offsets = np.frombuffer(offset_buffer, np.int64, len(text) + 1)
    return offsets, np.frombuffer(content, np.uint8, offsets[-1])


def parse_ids(column: pd.Series, *, is_exact: bool = False) -> pd.Series:
    """Return `column` as strings with `12.0` as `12`. Reject rounded ids, which could collide."""
    text = parse_text(column)
    if column.dtype.kind == "f":
        mantissa_bits = np.finfo(getattr(column.dtype, "numpy_dtype", column.dtype)).nmant
        is_rounded = (column.abs() >= 2.0 ** (mantissa_bits + 1)).fillna(False)
    else:
        is_rounded = text.str.contains("+", regex=False, na=False)  # faster than the regex
        if is_rounded.any():
            is_rounded = text.str.fullmatch(_ROUNDED_ID_PATTERN, na=False)
    if is_rounded.any():
        problem = "is an id that has been rounded; export ids as text"
        raise make_cell_error(column, is_rounded, problem)
    return text if is_exact else strip_float_suffix(text)


def factorize_cells(
    column: pd.Series, parse: Callable[[pd.Series], pd.Series] = parse_text, *, sort: bool = False
) -> tuple[np.ndarray, pd.Index]:
    """Return the code of each cell (−1 if missing) and the distinct strings of `parse(column)`.

    The strings are normalized to NFC, ASCII quotes and dashes, and lower-case `true` and `false`.
    """
    codes, distinct = pd.factorize(parse(column) if column.dtype == object else column)
    try:
        names = pd.Index(parse(pd.Series(distinct, name=column.name)))
    except CamostatsError:
        parse(column)  # raises the same error with the row number in `column`
        raise
    if (is_boolean := names.isin(["TRUE", "True", "FALSE", "False"])).any():
        names = names.where(~is_boolean, names.str.lower())
    if not is_ascii(names):
        names = names.str.normalize("NFC").str.translate(_ASCII_PUNCTUATION)
    if not sort and names.equals(distinct):
        return codes.astype(np.int64, copy=False), names
    merged_codes, names = pd.factorize(names, sort=sort)
    return np.append(merged_codes, -1)[codes], names


def merge_case_variants(codes: np.ndarray, names: pd.Index) -> tuple[np.ndarray, pd.Index]:
    """Merge the `names` that differ only in letter case into the most frequent one in `codes`."""
    if not _may_have_case_variants(names):
        return codes, names
    groups, distinct = pd.factorize(fold_case(names))
    if len(distinct) == len(names):
        return codes, names
    counts = np.bincount(codes + 1, minlength=len(names) + 1)[1:]
    by_count = np.argsort(-counts, kind="stable")
    representatives = by_count[np.unique(groups[by_count], return_index=True)[1]]
    order = np.argsort(representatives)  # preserves the order of `names`
    return np.append(np.argsort(order)[groups], -1)[codes], names[representatives[order]]


def _may_have_case_variants(names: pd.Index) -> bool:
    """Return whether some letter may occur in both cases. This is faster than hashing `names`."""
    if not is_ascii(names):
        return not names.str.upper().equals(names)
    is_used = np.zeros(128, bool)
    is_used[get_utf8_buffers(names)[1]] = True
    return bool((is_used[ord("A") : ord("Z") + 1] & is_used[ord("a") : ord("z") + 1]).any())


def is_number_column(column: pd.Series) -> bool:
    """Return whether most cells are numbers. Codes (`007`) and ordinals (1, 2, 3+) are not."""
    if column.dtype.kind in "biuf" or isinstance(column.dtype, pd.CategoricalDtype):
        return column.dtype.kind in "biuf"
    sample = parse_text(column.dropna().iloc[:2000]).dropna()
    sample = _strip_number_formatting(sample[~sample.isin(NUMERIC_NULL_WORDS)])
    is_number = sample.str.fullmatch(f"(?:{'|'.join(_NUMBER_PATTERNS.values())})")
    if not len(sample) or is_number.mean() < 0.75 or sample.str.match(r"0\d").any():
        return False
    return sample[~is_number].is_unique or sample.nunique() > _MAX_ORDINAL_LEVELS


def parse_numbers(column: pd.Series, options: ParseOptions) -> np.ndarray:
    """Return `column` as float64 with NaN for missing values. A numeric NumPy dtype is preserved.

    Accepts decimal commas, thousands separators, currency and percent signs, and `(12)` for −12.
    """
    if column.dtype.kind in "biuf":
        is_numpy = isinstance(column.dtype, np.dtype)
        return column.to_numpy() if is_numpy else column.to_numpy(np.float64, na_value=np.nan)
    text, key = parse_text(column), normalize_name(column.name)
    # `read_table` sets the attributes. "?" means that both `1.234` and `1,234` are ambiguous.
    default_mark = options.decimal or column.attrs.get("decimal")
    stored_mark = options.inferred_formats.get(key)
    if default_mark in (None, "?") and stored_mark in (".", ",") and column.attrs.get("delimited"):
        default_mark = stored_mark
    if default_mark in (".", None):
        with suppress(pa.ArrowInvalid):
            numbers = _cast_to_float(text)
            if default_mark or text.iloc[:2000].str.contains(".", regex=False).any():
                options.inferred_formats[key] = "."
            return numbers
    text = _strip_number_formatting(text.mask(text.isin(NUMERIC_NULL_WORDS)))
    matches = {mark: text.str.fullmatch(regex, na=True) for mark, regex in _NUMBER_PATTERNS.items()}
    mark = options.decimal or max(matches, key=lambda m: (matches[m].sum(), m == default_mark))
    if not matches[mark].all():
        problem = f"is not a number with the decimal mark {mark!r}; correct or clear the cell"
        raise make_cell_error(column, ~matches[mark], problem)
    matches_both_marks = all(mask.all() for mask in matches.values())
    if matches_both_marks and default_mark in (None, "?"):
        is_ambiguous = text.str.contains("[.,]" if default_mark else ",", na=False)
        if is_ambiguous.any():
            problem = "has an ambiguous separator; set the decimal mark with `build --decimal`"
            raise make_cell_error(column, is_ambiguous, problem)
    if mark == default_mark or not matches_both_marks:
        options.inferred_formats[key] = mark
    text = text.str.replace("," if mark == "." else ".", "", regex=False)
    return _cast_to_float(text.str.replace(",", ".", regex=False))


def _cast_to_float(text: pd.Series) -> np.ndarray:
    return pc.cast(pa.array(text), pa.float64()).to_numpy(zero_copy_only=False)


def _strip_number_formatting(text: pd.Series) -> pd.Series:
    text = text.astype(STRING_DTYPE).str.replace("−", "-", regex=False)
    text = text.str.replace(_NUMBER_FORMATTING_PATTERN, "", regex=True)
    for word, digit in (("true", "1"), ("false", "0")):  # consistent with boolean columns
        text = text.mask(text.str.lower() == word, digit)
    return text.str.replace(r"^\((.+)\)$|^([\d.,]+)-$", r"-\1\2", regex=True)
