"""The phrases of reasons, which the label-free score and the detectors share."""

from collections.abc import Callable

import numpy as np
import pandas as pd

_MAX_REASONS = 3
_MIN_RELATIVE_WEIGHT = 0.1  # relative to the node's largest weight
_MIN_WEIGHT = 1e-6
_PERCENTILE_SAMPLE_SIZE = 100_000
_MAX_SAMPLE_MISSING_RATE = 0.9  # above this rate, a percentile is computed from all nodes


def join_reasons(weights: np.ndarray, describe_cause: Callable[[int], str]) -> str:
    """Return the distinct phrases of one node's largest positive `weights`, with semicolons."""
    min_weight = max(_MIN_RELATIVE_WEIGHT * weights.max(initial=0), _MIN_WEIGHT)
    causes = np.argsort(-weights)[:_MAX_REASONS]
    phrases = (describe_cause(int(cause)) for cause in causes if weights[cause] >= min_weight)
    return "; ".join(dict.fromkeys(phrases)) or "nothing raises its score"


def format_feature_name(name: object) -> str:
    """Return `name`, with a prefix if it is a number: `feature 19`."""
    return f"feature {name}" if str(name).isdecimal() else str(name)


def format_number(value: float) -> str:
    """Return `value` with four significant digits, or as a whole number from 1,000."""
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{float(value):.4g}"


def describe_value(column: pd.Series, row: int) -> str:
    """Return the value at `row` with its percentile: `amount is 930 (above 97% of nodes)`."""
    name, value = format_feature_name(column.name), column.iloc[row]
    if pd.isna(value):
        return f"{name} is missing"
    if isinstance(column.dtype, pd.CategoricalDtype):
        return f"{name} is {value}"
    is_above, percentile = describe_percentile(column.to_numpy(), row)
    return f"{name} is {format_number(value)} ({'above' if is_above else 'below'} {percentile})"


def describe_percentile(values: np.ndarray, row: int) -> tuple[bool, str]:
    """Return whether `values[row]` is above most values, and the majority's size: `97% of nodes`.

    Missing values are excluded, and `values[row]` must not be one.
    """
    sample = values[:: 1 + len(values) // _PERCENTILE_SAMPLE_SIZE]
    is_missing = pd.isna(sample)
    if is_missing.mean() > _MAX_SAMPLE_MISSING_RATE:
        sample, is_missing = values, pd.isna(values)
    lower_count = np.count_nonzero(sample < values[row])
    higher_count = np.count_nonzero(sample > values[row])
    percent = 100 * max(lower_count, higher_count) // np.count_nonzero(~is_missing)
    population = "nodes with a value" if is_missing.any() else "nodes"
    return bool(lower_count >= higher_count), f"{percent}% of {population}"
