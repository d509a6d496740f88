"""Infer which columns are features."""

import logging
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from camostats.core import UNKNOWN, normalize_name, strip_float_suffix
from camostats.errors import format_list
from camostats.io.nodes.rows import NodeRows
from camostats.io.tables import cells
from camostats.io.tables.cells import ParseOptions
from camostats.io.tables.dates import is_date_column

log = logging.getLogger("camostats")

AMOUNT_WORDS = {"amount", "amt", "balance", "cost", "fee", "price", "total", "value"}

_MAX_CATEGORIES = 100
_MIN_ROWS = 20  # in fewer rows, distinct values are no evidence of an identifier
_ID_SUFFIXES = {"id", "uuid", "guid", "key", "number", "no", "nr", "code", "zip", "phone"}
_ENTITY_NAMES = {"user", "customer", "account", "product", "item", "merchant", "device", "card"}
_INDEX_NAMES = {"id", "index", "idx", "row", "rowid", "rownum", "rownumber", "level0", "#"}
_LABEL_WORDS = {"label", "labels", "fraud", "isfraud", "fraudulent"}
_TARGET_NAMES = {"class", "y", "split", "trainmask", "valmask", "validmask", "testmask"}

# Thresholds of the label leakage test.
_MIN_LABELLED_ROWS = 20
_MAX_LEVELS = 100
_MIN_EXPLAINED_VARIANCE, _MIN_BALANCED_EXPLAINED_VARIANCE = 0.9, 0.95


def infer_features(
    sources: Sequence[NodeRows],
    labels: np.ndarray | None,
    options: ParseOptions,
    reserved_columns: Collection[str],
    key_columns: Collection[str] = (),
) -> dict[tuple[int, str], Any]:
    """Return the row values of each feature by table index and column, and log the exclusions.

    `reserved_columns` are skipped, and `key_columns` qualify only as categories.
    """
    features, exclusions = {}, defaultdict(list)
    reserved_names = set(map(normalize_name, reserved_columns))
    for table_index, rows in enumerate(sources):
        # With `any_fraud`, the label of a row may differ from that of its node.
        targets = [] if labels is None else [labels[rows.node_indices]]
        if rows.labels is not None and not np.array_equal(rows.labels, targets[0]):
            targets.append(rows.labels)
        for name, column in rows.table.items():
            if name == rows.id_column or normalize_name(name) in reserved_names:
                continue
            values = _parse_candidate(column, name in key_columns, options)
            if isinstance(values, str):
                exclusions[values].append(name)
            elif any(_is_label_leak(values, target, options.is_exact) for target in targets):
                exclusions["leaks the label"].append(name)
            else:
                features[table_index, name] = values
    if exclusions:
        reasons = (f"{format_list(names)} ({reason})" for reason, names in exclusions.items())
        log.warning(f"Not features: {'; '.join(reasons)}")
    return features


def split_words(name: str) -> list[str]:
    """Return the lower-case words of a column name such as `TxAmount` or `TX_AMOUNT`."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def _parse_candidate(column: pd.Series, is_key: bool, options: ParseOptions) -> Any:
    """Return `column` as numbers or categories, or else the reason to exclude it as a string."""
    name, normalized_name = str(column.name), normalize_name(column.name)
    words = split_words(name)
    if _LABEL_WORDS.intersection(words) or normalized_name in _TARGET_NAMES:
        return "named like a label or a split"
    if normalized_name in _INDEX_NAMES or name.startswith(("Unnamed: ", "__index_level")):
        return "row numbers or ids"
    if not column.count():
        return "empty"
    if isinstance(column.dtype, pd.CategoricalDtype) and not is_key:
        is_identifier = _is_high_cardinality(column.array, max_categories=len(column))
        return "ids or free text" if is_identifier else column.array
    has_id_name = bool(_ID_SUFFIXES.intersection(words[-1:])) or normalized_name in _ENTITY_NAMES
    if not is_key and not has_id_name and cells.is_number_column(column):
        numbers = cells.parse_numbers(column, options)
        is_quantity = not options.is_exact and _is_quantity(numbers, words)
        return (
            "row numbers or ids" if not is_quantity and _is_numeric_identifier(numbers) else numbers
        )
    if is_date_column(column):
        return "dates"
    categories = parse_categories(column, options)
    if _is_high_cardinality(categories, _MAX_CATEGORIES) or (has_id_name and column.is_unique):
        return "ids or free text"
    return categories


def _is_high_cardinality(values: pd.Categorical, max_categories: int) -> bool:
    row_count, category_count = np.count_nonzero(values.codes >= 0), len(values.categories)
    is_mostly_distinct = row_count >= _MIN_ROWS and 2 * category_count > row_count
    return bool(category_count > max_categories or is_mostly_distinct)


def _is_quantity(values: np.ndarray, name_words: list[str]) -> bool:
    """Return whether a column holds amounts, which can be as long as ids: wei have 18 digits.

    Ids are neither round numbers nor spread over several orders of magnitude.
    """
    sample = np.abs(values[:2000].astype(np.float64))
    sample = sample[np.isfinite(sample) & (sample > 0)]
    if AMOUNT_WORDS.intersection(name_words) or not len(sample):
        return bool(len(sample))
    low, high = np.quantile(sample, [0.25, 0.75])
    return bool(sample.min() >= 1e11 and (np.mean(sample % 1e6 == 0) > 0.5 or high > 10 * low))


def _is_numeric_identifier(values: np.ndarray) -> bool:
    """Return whether `values` are row numbers, sequentially assigned codes or long integer ids."""
    values = values[np.isfinite(values)].astype(np.float64)
    if len(values) < 3 or (values != np.floor(values)).any():
        return False
    distinct = pd.unique(values)
    steps = np.diff(distinct)
    if len(distinct) == len(values) and (steps == 1).all():
        return True
    if len(distinct) == len(values) >= _MIN_ROWS:
        is_dense = np.ptp(values) < 2 * len(values)
        return bool(is_dense or (steps > 0).all() or (steps < 0).all() or values.min() >= 1e11)
    return len(distinct) > _MAX_CATEGORIES and bool((steps == 1).all())


def _is_label_leak(values: np.ndarray | pd.Categorical, labels: np.ndarray, is_exact: bool) -> bool:
    """Return whether `values` alone determine `labels`: fully if `is_exact`, and else nearly.

    Each distinct value is a level, as is "missing". Numbers are also tested with four levels:
    missing, zero, the mode of the fraud rows, and the rest.
    """
    is_labelled = labels != UNKNOWN
    labels = labels[is_labelled]
    fraud_count = np.count_nonzero(labels)
    if len(labels) < _MIN_LABELLED_ROWS or min(fraud_count, len(labels) - fraud_count) < 2:
        return False
    if isinstance(values, pd.Categorical):
        return _is_predictive(values.codes[is_labelled] + 1, labels, is_exact)
    numbers = values[is_labelled]
    fraud_mode = pd.Series(numbers[labels == 1]).mode(dropna=False).iloc[0]
    levels = np.select([np.isnan(numbers), numbers == 0, numbers == fraud_mode], [1, 2, 3])
    if _is_predictive(levels, labels, is_exact):
        return True
    if len(pd.unique(numbers[:2000])) > _MAX_LEVELS:
        return False
    return _is_predictive(pd.factorize(numbers)[0] + 1, labels, is_exact)


def _is_predictive(levels: np.ndarray, labels: np.ndarray, is_exact: bool) -> bool:
    counts, fraud_counts = np.bincount(levels), np.bincount(levels, labels)
    fraud_counts, counts = fraud_counts[counts > 0], counts[counts > 0]
    # Single-row levels are pure by construction, so they must cover under half of each class.
    class_counts = np.array([fraud_counts, counts - fraud_counts])
    if (2 * class_counts[:, counts > 1].sum(axis=1) <= class_counts.sum(axis=1)).any():
        return False
    squared_error = np.sum(fraud_counts * (1 - fraud_counts / counts))
    if is_exact:
        return not squared_error
    r_squared = 1 - squared_error / (len(labels) - len(counts)) / labels.var(ddof=1)
    # With rare fraud, a few normal rows in its level lower R² much, unless the classes weigh alike.
    weights = class_counts / class_counts.sum(axis=1, keepdims=True)
    balanced_r_squared = 1 - 2 * np.sum(weights.prod(axis=0) / weights.sum(axis=0))
    is_balanced_leak = r_squared >= 0.5 and balanced_r_squared >= _MIN_BALANCED_EXPLAINED_VARIANCE
    return bool(r_squared >= _MIN_EXPLAINED_VARIANCE or is_balanced_leak)


def parse_categories(column: pd.Series, options: ParseOptions) -> pd.Categorical:
    """Return `column` as sorted string categories, with null markers as missing values."""

    def parse_names(values: pd.Series) -> pd.Series:
        text = cells.parse_text(values)
        return text if options.is_exact else strip_float_suffix(text)

    codes, names = cells.factorize_cells(column, parse_names, sort=True)
    if options.is_case_insensitive(column.name):
        codes, names = cells.merge_case_variants(codes, names)
    categories = pd.Categorical.from_codes(codes, names, validate=False)
    return categories.remove_categories(names.intersection(cells.NULL_WORDS))
