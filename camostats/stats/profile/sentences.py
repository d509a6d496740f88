"""The plain sentences with which a profile opens."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from camostats.core import Graph
from camostats.errors import format_list
from camostats.features import resolve_statistic
from camostats.stats.inference.verdicts import FINDINGS, describe_rings

_MAX_NAMES = 4  # per list in a sentence
_MIN_PRECISE_RING_COUNT = 10


class _Phrase(NamedTuple):
    """What fraudsters do, with `{}` for the word of `lower` or of `higher`."""

    template: str
    lower: str
    higher: str
    hiding_verdict: str | None = None


_PHRASES = {
    "degree": _Phrase("have {} edges", "fewer", "more"),
    "overlap": _Phrase("share {} neighbours across relations", "fewer", "more", "lower"),
    "pagerank": _Phrase("are {} central", "less", "more", "lower"),
    "neighbour-degree": _Phrase("link to {} connected users", "less", "better", "higher"),
    "clustering": _Phrase("have {} links among their neighbours", "fewer", "more", "lower"),
    "core-number": _Phrase("are {} the dense core", "further from", "deeper in", "lower"),
    "feature-distance": _Phrase("resemble their neighbours {}", "more", "less", "lower"),
    "normal-share": _Phrase("link to other fraudsters {}", "more", "less", "higher"),
    "gap": _Phrase("follow the previous row {}", "sooner", "later"),
    "active-time": _Phrase("are active for a {} time", "shorter", "longer"),
    "hold-time": _Phrase("hold money for a {} time", "shorter", "longer"),
    "amount-ratio": _Phrase("have {} amounts than earlier rows", "smaller", "larger"),
    "mean-amount": _Phrase("move {} amounts", "smaller", "larger"),
    "out-fraction": _Phrase("send {} for what they receive", "less", "more"),
    "pass-through": _Phrase("pass on {} of their receipts", "less", "more"),
    "reciprocity": _Phrase("have {} two-way partners", "fewer", "more"),
    "cycles": _Phrase("are in {} cycles", "fewer", "more"),
    "custom": _Phrase("have {} values", "lower", "higher"),
}


def describe_comparisons(graph: Graph, comparisons: pd.DataFrame) -> Iterator[str]:
    """Yield whether and how fraud hides, how it stands out, and what remains in doubt."""
    verdicts = comparisons["verdict"]
    is_undetermined = verdicts == "undetermined"
    if is_undetermined.all():
        yield f"No statistic has a verdict: {comparisons['reason'].iloc[0]}."
        return
    covariates = comparisons.attrs.get("matched_on", "degree")
    findings = _group_findings(graph, comparisons)
    activity = findings.pop("activity", None)
    condition = f"Compared with normal users of equal {covariates}, they"
    match list(findings):
        case []:
            yield f"No camouflage was found: no statistic sets fraud apart at equal {covariates}."
        case ["hiding", *_]:
            yield f"These fraudsters hide. {condition} {findings['hiding']}."
            if "other" in findings:
                yield f"They also stand out: they {findings['other']}."
        case ["other"]:
            yield f"These fraudsters stand out rather than hide. {condition} {findings['other']}."
        case _:
            yield f"These fraudsters mostly stand out. {condition} {findings['other']}."
            yield f"They hide in that they {findings['hiding']}."
    if activity:
        yield f"In their activity, they {activity}."
    if len(titles := comparisons.loc[verdicts == "degree-explained", "title"]):
        yield f"These differences disappear at equal {covariates}: {_list_names(titles)}."
    if count := is_undetermined.sum():
        yield f"There is too little evidence on {count:,} of the {len(comparisons):,} statistics."
    ring_count = int(comparisons.loc[comparisons["family"] == "activity", "n_rings"].max())
    if ring_count < _MIN_PRECISE_RING_COUNT:
        yield f"In effect {describe_rings(ring_count)}, so only a large difference can be found."


def describe_synergy(synergy: pd.DataFrame) -> Iterator[str]:
    """Yield which means the same fraudsters use together."""
    pairs = synergy["first"].astype(str) + " with " + synergy["second"].astype(str)
    verdicts = synergy["verdict"]
    if len(names := pairs[verdicts == "together"]):
        yield f"The same fraudsters combine means more than chance predicts: {_list_names(names)}."
    elif (verdicts != "undetermined").any():
        yield "No two of these differences occur together more than their separate rates predict."


def describe_drift(drift: pd.DataFrame, drifting: list[str]) -> str:
    """Return which statistics change over the periods of `drift`."""
    period_count = drift.loc[drift["verdict"] != "undetermined", "period"].nunique()
    if period_count < 2:
        return "Fewer than two periods have enough labels to show a change."
    if not drifting:
        return f"No effect changes beyond chance over the {period_count:,} periods with verdicts."
    titles = drift.loc[drift["statistic"].isin(drifting), "title"].unique()
    return f"Over {period_count:,} periods, these effects change: {_list_names(titles)}."


def _group_findings(graph: Graph, comparisons: pd.DataFrame) -> dict[str, str]:
    """Return a clause for each of "activity", "hiding" and "other", the strongest first."""
    findings = comparisons[comparisons["verdict"].isin(FINDINGS)]
    findings = findings.sort_values("matched_effect", key=lambda e: -(e - 0.5).abs(), kind="stable")
    scopes: dict[tuple[str, str, str], list[str]] = {}
    fraud_medians = comparisons.set_index("statistic")["median_fraud"]
    for column, verdict in zip(findings["statistic"], findings["verdict"], strict=True):
        statistic = resolve_statistic(graph, column)
        family = statistic.family
        is_hiding = verdict == _PHRASES[family].hiding_verdict
        if family == "feature-distance":  # resembling other fraudsters is no camouflage
            is_hiding &= fraud_medians[replace(statistic, family="normal-share").column] >= 0.5
        group = "activity" if family == "degree" else "hiding" if is_hiding else "other"
        names = scopes.setdefault((group, family, verdict), [])
        if statistic.scope and [statistic.scope] != list(graph.relations):
            names.append(statistic.scope)
    groups: dict[str, list[str]] = {}
    for (group, family, verdict), names in scopes.items():
        phrase = _PHRASES[family]
        text = phrase.template.format(phrase.lower if verdict == "lower" else phrase.higher)
        groups.setdefault(group, []).append(f"{text} ({_list_names(names)})" if names else text)
    return {group: _join_phrases(phrases) for group, phrases in groups.items()}


def _join_phrases(phrases: list[str]) -> str:
    if len(phrases) > _MAX_NAMES + 1:
        phrases = [*phrases[:_MAX_NAMES], f"differ in {len(phrases) - _MAX_NAMES} more ways"]
    return " and ".join(filter(None, (", ".join(phrases[:-1]), phrases[-1])))


def _list_names(names: Iterable[str]) -> str:
    return format_list(names, _MAX_NAMES)
