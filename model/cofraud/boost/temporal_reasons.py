"""Describe the value of a temporal statistic, with the key's value and the window."""

import calendar
import math

from camostats.core import Graph, PastRelation
from camostats.features import Statistic, TransferStatistic
from camostats.suspicion import format_number
from cofraud.boost.transfer_reasons import describe_transfer_statistic
from cofraud.reasons import format_elapsed_time

# By family, the phrases for a defined value and for an undefined one.
_TEMPLATES = {
    "count": ("{key} had {rows} {window}", ""),
    "degree": ("{key} had {rows} within the window of {relation}", ""),
    "amount": ("{key} had a total amount of {number} {window}", ""),
    "amount-ratio": (
        "the amount is {number} times the mean of {key} {window}",
        "{key} had no amount to compare with {window}",
    ),
    "amount-peak": (
        "the largest amount of {key} {window} is {number} times its usual",
        "{key} had no amount {window}",
    ),
    "amount-score": (
        "the amount is {value:+.1f} standard deviations from the mean of {key} so far",
        "{key} has no varying amounts so far",
    ),
    "gap": ("the previous row of {key} was {duration} earlier", "{key} is new"),
    "age": ("the first row of {key} was {duration} earlier", "{key} is new"),
    "frauds": ("{key} had {frauds} confirmed {window}", ""),
    "fraud-rate": (
        "{key} had a known fraud rate of {percent}% {window}",
        "{key} received no label {window}",
    ),
    "since-fraud": (
        "the last known fraud of {key} was {duration} earlier",
        "{key} has no known fraud",
    ),
    "since-normal": (
        "the last known normal row of {key} was {duration} earlier",
        "{key} has no known normal row",
    ),
    "fraud-run": ("the latest labels of {key} end with {frauds} in a row", ""),
    "run-age": (
        "the current run of frauds of {key} began {duration} earlier",
        "the latest label of {key} is not fraud",
    ),
    "distinct": ("{key} has occurred with {number} distinct values of {other} so far", ""),
    "overlap": ("the earlier rows of {key} overlap by {number}", "{key} has too few earlier rows"),
}


def describe_temporal_statistic(view: Graph, statistic: Statistic, row: int, value: float) -> str:
    """Return a phrase such as `card 17 had 5 rows in the last 1d`."""
    if view.times is None or math.isnan(view.times[row]):
        return "it has no time"
    if isinstance(statistic, TransferStatistic):
        return describe_transfer_statistic(view, statistic, float(value))
    if not statistic.relations:
        return (
            f"the hour is {value:.0f}"
            if statistic.family == "hour"
            else f"it is a {calendar.day_name[int(value)]}"
        )
    keys = {name: _describe_key(view, name, row) for name in statistic.relations}
    for name in (name for name, key in keys.items() if key is None):
        return f"it has no usable {name}"
    names = statistic.relations[:1] if statistic.family == "distinct" else statistic.relations
    return _TEMPLATES[statistic.family][math.isnan(value)].format(
        key=" with ".join(str(keys[name]) for name in names),
        relation=statistic.relations[0],
        other=statistic.relations[-1],
        window="so far" if statistic.window is None else f"in the last {statistic.window.text}",
        value=value,
        percent=format_number(float(f"{100 * value:.2g}")),
        number=format_number(float(f"{value:.3g}") if abs(value) < 1000 else value),
        rows=f"{value:,.0f} row{'s' * int(value != 1)}",
        frauds=f"{value:,.0f} fraud{'s' * int(value != 1)}",
        duration=format_elapsed_time(value, view.time_zone),
    )


def _describe_key(view: Graph, name: str, row: int) -> str | None:
    """Return the columns and values of the key of `row`, or None if it has none."""
    relation = view.relations[name]
    assert isinstance(relation, PastRelation)
    if relation.histories.keys is not None and relation.histories.keys[row] < 0:
        return None
    if relation.key_values is None or relation.key_values.columns.empty:
        return f"its {name} neighbourhood"
    return " and ".join(
        f"{column} {value}" for column, value in relation.key_values.iloc[row].items()
    )
