"""Describe the value of a transfer statistic, with its currency and its window."""

import math

from camostats.core import Graph
from camostats.features import TransferStatistic
from camostats.suspicion import format_number
from cofraud.reasons import format_elapsed_time

# By family, the predicates for a defined value and for an undefined one.
_ACCOUNT_TEMPLATES = {
    "transfer-count": ("{verb} {count} transfer{s}", ""),
    "partners": ("{verb} money {preposition} {count} account{s}", ""),
    "pair-count": ("{verb} up to {count} transfer{s} {preposition} one account", ""),
    "total-amount": ("{verb} {amount} in total", ""),
    "mean-amount": ("{verb} {amount} per transfer", "{verb} no {money}"),
    "min-amount": ("{verb} a smallest amount of {amount}", "{verb} no {money}"),
    "max-amount": ("{verb} a largest amount of {amount}", "{verb} no {money}"),
    "amount-variation": ("{verb} {money} in amounts that vary by {percent}", "{verb} no {money}"),
    "account-age": ("first {verb} money {duration} ago", "{verb} no timed transfer"),
    "idle-time": ("last {verb} money {duration} ago", "{verb} no timed transfer"),
    "active-time": ("{verb} money over {duration}", "{verb} no timed transfer"),
    "burst": ("{verb} up to {count} transfer{s}{window}", ""),
    "fan": ("{verb} money {preposition} up to {count} account{s}{window}", ""),
    "reciprocity": (
        "had transfers in both directions with {percent} of partners",
        "had no partner",
    ),
    "triangles": ("had {count} pair{s} of partners with transfers between them", ""),
    "clustering": ("had transfers between {percent} of pairs of partners", "had under 2 partners"),
    "out-fraction": ("sent {percent} of the {money} sent and received", "moved no {money}"),
    "pass-through": ("passed on {percent} of {received}{window}", "received no {money}"),
    "hold-time": ("held {money} for {duration} before passing it on", "passed on no {money}"),
    "cycles": ("took part in {count} cycle{s} of {size} transfers{window}", ""),
    "scatter-gather": ("was the {position} of {count} scatter-gather pattern{s}{window}", ""),
}
_ROW_TEMPLATES = {
    "transfer-count": ("its {role} {verb} {count} transfer{s}{window}", ""),
    "total-amount": ("its {role} {verb} {amount}{window}", ""),
    "fan": ("its {role} {verb} money {preposition} {count} account{s}{window}", ""),
    "fraud-exposure": ("its {role} {verb} {count} transfer{s} confirmed as fraud{window}", ""),
    "pass-through": (
        "it passes on {percent} of the unspent {money} that its source received{window}",
        "it passes on no {money} that its source received{window}",
    ),
    "hold-time": ("its source received money {duration} earlier", "its source received nothing"),
    "cycles": ("it closes {count} cycle{s} of {size} transfers{window}", ""),
    "scatter-gather": ("it completes {count} scatter-gather pattern{s}{window}", ""),
}
_POSITIONS = {"scatter": "origin", "middle": "intermediary", "gather": "destination"}


def describe_transfer_statistic(
    graph: Graph, statistic: TransferStatistic, value: float, received: float | None = None
) -> str:
    """Return a phrase such as `it passed on 97% of 12,400 within 2 hours`.

    `received` is the account's total incoming amount in the currency of `statistic`.
    """
    name, entry = statistic.relations[0], statistic.inner or statistic
    transfers = graph.relations[name].transfers
    assert transfers is not None
    partners = "payers" if statistic.direction == "in" else "payees"
    if transfers.are_nodes:
        subject, templates = "", _ROW_TEMPLATES[entry.family]
    elif statistic.inner and math.isnan(value):
        undefined = _ACCOUNT_TEMPLATES[entry.family][1]
        subject, templates = (
            "",
            ("", f"it has no {partners}" + f", or they {undefined}" * bool(undefined)),
        )
    else:
        subject = f"its {partners} typically " if statistic.inner else "it "
        templates = _ACCOUNT_TEMPLATES[entry.family]
    template = templates[math.isnan(value)] or "it is a self-transfer, or has no time"
    length = entry.window and format_elapsed_time(entry.length, graph.time_zone)
    window_prefix = " in the previous " if transfers.are_nodes else " within "
    no_window = " so far" if transfers.are_nodes and transfers.times is not None else ""
    currency, count = f" {entry.currency}" if entry.currency else "", format_number(round(value, 1))
    phrase = subject + template.format(
        verb="received" if entry.direction == "in" else "sent",
        preposition="from" if entry.direction == "in" else "to",
        role=entry.role,
        position=_POSITIONS.get(entry.role or ""),
        size=entry.size,
        count=count,
        s="s" * (count != "1"),
        amount=format_number(value) + currency,
        money=entry.currency or "money",
        received=f"the {entry.currency or 'money'} received"
        if received is None
        else format_number(received) + currency,
        percent=f"{value:,.0%}" if value >= 0.01 else f"{100 * value:.2g}%",
        duration=format_elapsed_time(value, graph.time_zone) + _get_unit(graph),
        window=f"{window_prefix}{length}{_get_unit(graph)}" if length else no_window,
    )
    is_ambiguous = sum(r.transfers is not None for r in graph.relations.values()) > 1
    return f"in {name}, {phrase}" if is_ambiguous else phrase


def _get_unit(graph: Graph) -> str:
    return "" if graph.time_zone else " time units"
