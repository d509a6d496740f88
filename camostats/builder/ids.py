"""Read ids from one column, or from several, as in `Bank+Account`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from camostats import io
from camostats.builder.recipes import Recipe
from camostats.builder.specs import parse_columns
from camostats.errors import CamostatsError

_ID_WORDS = {"id", "account", "acct", "address", "customer", "user"}


def factorize_ids(
    table: pd.DataFrame, name: str, *, is_required: bool
) -> tuple[np.ndarray, pd.Index]:
    """Return each row's index into the distinct ids of `COL[+COL]`, or −1 if a cell is empty.

    The parts of a composite id are joined by `+`. Within a part, `+` and `\\` get a backslash.
    """
    first, *others = (
        _factorize_column(table[column], is_required) for column in parse_columns(table, name)
    )
    codes, ids = first
    if others:
        ids = _escape_separators(ids)
    for other_codes, other_ids in others:
        is_valid = (codes >= 0) & (other_codes >= 0)
        pair_codes, pairs = pd.factorize((codes * len(other_ids) + other_codes)[is_valid])
        prefixes, suffixes = np.divmod(pairs, max(len(other_ids), 1))
        ids = ids[prefixes] + "+" + _escape_separators(other_ids)[suffixes]
        codes = np.full(len(table), -1)
        codes[is_valid] = pair_codes
    return codes, ids


def index_accounts(
    table: pd.DataFrame, names: Sequence[str], recipe: Recipe
) -> list[pd.Categorical]:
    """Return the ids of each of `names` as categories of one set, without placeholders."""
    row_codes = []
    all_ids: list[pd.Index] = []
    for name in names:
        codes, ids = factorize_ids(table, name, is_required=False)
        is_placeholder = recipe.placeholders.find_in_column(name, ids, codes)
        offset = sum(map(len, all_ids))
        row_codes.append(np.where(np.append(is_placeholder, True)[codes], -1, codes + offset))
        all_ids.append(ids)
    id_codes, ids = pd.factorize(all_ids[0].append(all_ids[1:]))
    if is_case_insensitive(names[0], recipe):
        id_codes, ids = io.merge_case_variants(id_codes, ids)
    dtype = pd.CategoricalDtype(ids.rename(None))
    return [
        pd.Categorical.from_codes(np.append(id_codes, -1)[codes], dtype=dtype)
        for codes in row_codes
    ]


def find_id_column(table: pd.DataFrame, recipe: Recipe) -> str:
    """Return the `COL[+COL]` with the ids of a nodes table or a fraud list.

    For transfers between accounts, no option names it, so the default is the first column with a
    name such as `user_id`, or else the first column.
    """
    name = str(recipe.node or recipe.source)
    try:
        return "+".join(parse_columns(table, name))
    except CamostatsError:
        if recipe.has_account_transfers and not io.match_columns(table, *io.ID_COLUMNS):
            names = (name for name in table if _ID_WORDS & {*io.split_words(name)[-1:]})
            return str(next(names, table.columns[0]))
        return io.find_id_column(table, name)


def is_case_insensitive(name: str, recipe: Recipe) -> bool:
    """Return whether ids match in any letter case. `name` is their `COL[+COL]`."""
    names = (name, *name.split("+"), *filter(None, [recipe.node]))
    return all(map(recipe.parse_options.is_case_insensitive, names))


def _factorize_column(column: pd.Series, is_required: bool) -> tuple[np.ndarray, pd.Index]:
    """Parse only the distinct cells, unless their types are mixed."""
    codes, cells = pd.factorize(io.parse_text(column) if column.dtype == object else column)
    try:
        ids = pd.Index(io.parse_ids(pd.Series(cells, name=column.name)))
    except CamostatsError:
        io.parse_ids(column)  # raises the same error with the row number in `column`
        raise
    if column.dtype.kind not in "iu" and not ids.equals(cells):
        merged_codes, ids = pd.factorize(ids)
        codes = np.append(merged_codes, -1)[codes]
    if is_required and codes.min(initial=0) < 0:
        raise io.make_cell_error(column, codes < 0, "names no node; add an id, or remove the row")
    return codes.astype(np.int64, copy=False), ids


def _escape_separators(ids: pd.Index) -> pd.Index:
    return ids.str.replace("\\", "\\\\", regex=False).str.replace("+", "\\+", regex=False)
