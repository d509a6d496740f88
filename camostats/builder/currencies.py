"""Find the currency of each amount, so that amounts in different currencies are never added."""

import logging

import numpy as np
import pandas as pd

from camostats import io
from camostats.builder.recipes import Recipe
from camostats.core import normalize_name
from camostats.errors import format_list

log = logging.getLogger("camostats")

_MAX_CURRENCIES = 8
_CODES_BY_SIGN = {"$": "USD", "€": "EUR", "£": "GBP", "¥": "JPY", "₹": "INR"}
_SIGN_PATTERN = r"[$€£¥₹]|USD|EUR|GBP|CHF"
_AMOUNT_WORDS = io.AMOUNT_WORDS | {"paid", "received", "spent"}
_CURRENCY_WORDS = {"currency", "ccy"}


def find_currency_column(table: pd.DataFrame) -> str | None:
    """Return the one column that is named like `currency`, or warn if there are several."""
    names = [name for name in table if _CURRENCY_WORDS.intersection(io.split_words(name))]
    names = [name for name in names if not io.is_number_column(table[name])]
    if len(names) > 1:
        log.warning(
            f"The columns {format_list(names)} may each give the currency of the amounts, so none "
            "is used; name one with --currency"
        )
    return names[0] if len(names) == 1 else None


def read_currencies(table: pd.DataFrame, name: str, recipe: Recipe) -> pd.Categorical | None:
    """Return the currency of each cell of the column `name`, or None if it has no currencies.

    A currency comes from a sign in the cell or else, for amounts and sums, from `recipe.currency`.
    The categories are the most frequent currencies of the first table, which `recipe` records.
    """
    if recipe.currencies is None:
        return None
    column, key = table[io.find_column(table, name)], normalize_name(name)
    if (cells := _read_signs(column)) is None:
        sums = (feature.column for feature in recipe.features or () if feature.kind == "sum")
        is_amount = name in (recipe.amount, *sums) or _AMOUNT_WORDS & {*io.split_words(name)}
        if not (is_amount and recipe.currency and io.match_columns(table, recipe.currency)):
            return None
        cells = io.parse_text(table[io.find_column(table, recipe.currency)])
    codes, values = pd.factorize(cells)
    values = values.str.upper().map(lambda value: _CODES_BY_SIGN.get(value, value))
    if key not in recipe.currencies:
        counts = pd.Series(np.bincount(codes + 1, minlength=1)[1:], values).groupby(level=0).sum()
        recipe.currencies[key] = list(counts.nlargest(_MAX_CURRENCIES).index)
        if len(counts) > 1:
            log.warning(
                f"Column {name} mixes {len(counts):,} currencies "
                f"({format_list(recipe.currencies[key])}), "
                "which are kept apart; convert the amounts to one currency to add them"
            )
    if not (names := recipe.currencies[key]):
        return None
    # With one currency, a cell that does not name it has it too.
    codes = np.append(pd.Index(names).get_indexer(values), 0 if len(names) == 1 else -1)[codes]
    if count := np.count_nonzero((codes < 0) & column.notna()):
        log.warning(
            f"Column {name}: {count:,} amounts are not in {format_list(names)}, so are missing"
        )
    return pd.Categorical.from_codes(codes, names)


def _read_signs(column: pd.Series) -> pd.Series | None:
    """Return the currency sign or code in each cell, or None if the first cells have none."""
    if column.dtype.kind in "biuf":
        return None
    if not io.parse_text(column.dropna().iloc[:2000]).str.contains(_SIGN_PATTERN).any():
        return None
    return io.parse_text(column).str.extract(f"({_SIGN_PATTERN})", expand=False)
