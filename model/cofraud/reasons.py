"""Format the largest contributions to a score as reasons."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from camostats.core import SECONDS_PER_DAY
from camostats.suspicion import describe_value, format_number, join_reasons

CategoryKey = tuple[str, str]  # (feature name, category)


@dataclass(frozen=True)
class Evidence:
    """The contributions of causes to the scores of some nodes, as `Detector._evidence` returns.

    A node's reasons are the phrases of its three largest positive weights, without those below
    a tenth of the largest.

    Parameters
    ----------
    weights : numpy.ndarray, shape (nodes, causes)
        `weights[i, j]` is the amount by which cause j raises the log-odds of node `rows[i]`.
    phrase : callable
        `phrase(i, j)` returns the description of cause j for node `rows[i]`.

    Examples
    --------
    >>> import numpy as np
    >>> from cofraud.reasons import Evidence
    >>> causes = ["a large amount", "a new account"]
    >>> evidence = Evidence(np.array([[0.2, 1.5]]), lambda node, cause: causes[cause])
    >>> evidence.phrase(0, evidence.weights[0].argmax())
    'a new account'
    """

    weights: np.ndarray
    phrase: Callable[[int, int], str]


class _CategoryPhrase(str):
    """A phrase that states a node's category, which `key` identifies."""

    key: CategoryKey


def format_reasons(evidence: Evidence, notes: Mapping[CategoryKey, str]) -> list[str]:
    """Return each node's main causes, with their categories' `notes`, joined by semicolons."""

    def describe_cause(node: int, cause: int) -> str:
        phrase = evidence.phrase(node, cause)
        return phrase + (notes.get(phrase.key, "") if isinstance(phrase, _CategoryPhrase) else "")

    return [
        join_reasons(weights, partial(describe_cause, node))
        for node, weights in enumerate(evidence.weights)
    ]


def format_elapsed_time(value: float, time_zone: str | None) -> str:
    """Return seconds in a unit such as `3 days`, or without a `time_zone` the plain number."""
    if not time_zone:
        return format_number(value)
    units = (("days", SECONDS_PER_DAY), ("hours", 3600), ("minutes", 60))
    unit, size = next((unit for unit in units if value >= 2 * unit[1]), ("seconds", 1))
    return f"{value / size:,.0f} {unit}"


def describe_feature(column: pd.Series, row: int) -> str:
    """Return `describe_value`, in a form that can receive the note of its category."""
    phrase, value = describe_value(column, row), column.iloc[row]
    if isinstance(column.dtype, pd.CategoricalDtype) and not pd.isna(value):
        phrase = _CategoryPhrase(phrase)
        phrase.key = str(column.name), str(value)
    return phrase
