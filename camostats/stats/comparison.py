"""Comparison of fraud and normal nodes on each statistic, overall and at equal covariates."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from camostats.core import FRAUD, NORMAL, UNKNOWN, Graph
from camostats.errors import format_list
from camostats.features import (
    Columns,
    Statistic,
    get_numeric_column,
    locate_table_rows,
    resolve_statistic,
)
from camostats.parallel import get_thread_count, open_thread_pool, run_concurrently, track_progress
from camostats.stats.covariates import Covariates, compute_held_out_shares, resolve_match
from camostats.stats.inference.communities import Communities
from camostats.stats.inference.effects import Effect, adjust_p_values, estimate_effect
from camostats.stats.inference.verdicts import ClassSummary, decide_verdict
from camostats.stats.matching import compute_matched_ranks

_MIN_STRATUM_SIZE = 5
_MAX_THREADS = 4  # each processes one statistic, in about 100 bytes per node

_COLUMNS = [
    *("statistic", "n_fraud", "n_normal"),
    *("undefined_fraud", "undefined_normal", "median_fraud", "median_normal"),
    *("effect", "effect_low", "effect_high", "p_value"),
    *("n_matched", "matched_effect", "matched_low", "matched_high", "matched_p_value"),
    *("verdict", "sentence", "n_rings"),
]


class Estimate(NamedTuple):
    """The comparison on one statistic, before its p-values are adjusted."""

    statistic: Statistic
    fraud: ClassSummary
    normal: ClassSummary
    raw: Effect
    matched: Effect
    covariates: str


def compare(
    graph: Graph, table: pd.DataFrame | pd.Series, *, match: Columns | None = None
) -> pd.DataFrame:
    """Compare fraud with normal nodes on each statistic, overall and at equal degree.

    The effect size is::

        effect = P(fraud value < normal value) + P(equal values) / 2

    so 0.5 is no difference. The matched effect is the same probability among nodes of equal degree
    (both degrees, for an overlap), averaged over the fraud nodes.

    Parameters
    ----------
    graph : Graph
        Provides the labels, degrees and edges. Unlabelled nodes are ignored.
    table : pandas.DataFrame or pandas.Series
        Numeric columns, indexed by any subset of the nodes in any order. A column of `overlap`,
        `pagerank` or `compute_statistic_table` is matched on the degrees in its own relations, and
        any other on those in all relations. A column of your own must not be made from labels.
    match : str, pandas.Series, pandas.DataFrame, or an iterable of those, optional
        The covariates to match on instead, as for `compute_statistic_table`: such as a feature, or
        `["degree_UPU", "age"]`. Numbers are matched closely, and other values exactly.

    Returns
    -------
    pandas.DataFrame
        A row per column of `table`, with these columns:

        - `statistic`: the column name
        - `n_fraud`, `n_normal`: the labelled nodes with a finite value
        - `undefined_fraud`, `undefined_normal`: those without one
        - `median_fraud`, `median_normal`
        - `effect`, its 95% interval `effect_low` to `effect_high`, and its `p_value` against 0.5
        - `n_matched`: the fraud nodes that have a normal node in their stratum
        - `matched_effect`, `matched_low`, `matched_high`, `matched_p_value`
        - `verdict`: `lower` or `higher` if the matched effect is a finding, `degree-explained` if
          only the raw effect is, and `none` if neither is; `undetermined` if fewer than 10 nodes
          of a class are matched, the matched interval contains both 0.5 and the raw finding, or
          one or two rings leave a difference in doubt
        - `sentence`: the verdict in plain English
        - `n_rings`: the effective number of rings among the matched fraud nodes

    Notes
    -----
    A finding has a p-value of at most 0.05 and is at least 0.03 from 0.5. The p-values are adjusted
    for the number of statistics by Holm's method; the intervals are not. The variance treats each
    ring (a Leiden community of fraud nodes) as a cluster. The result is deterministic.

    Examples
    --------
    >>> import camostats as cs
    >>> graph = cs.synthetic()
    >>> cs.compare(graph, cs.overlap(graph))["verdict"].tolist()
    ['lower', 'lower', 'lower']
    >>> cs.compare(graph, graph.features["x0"], match="x1")["sentence"][0]
    'x0: fraudsters are higher than normal users of equal x1 (...).'
    """
    return compare_with_reasons(graph, table, match).drop(columns=["title", "reason"])


def compare_with_reasons(
    graph: Graph, table: pd.DataFrame | pd.Series, match: Columns | None = None
) -> pd.DataFrame:
    """Return the result of `compare`, plus each `title` and its `reason` without effect sizes."""
    attrs, covariates = getattr(table, "attrs", {}), resolve_match(graph, match)
    estimates = estimate_effects(Communities(graph), pd.DataFrame(table), covariates)
    result = tabulate_estimates(estimates, covariates)
    result.attrs |= {key: True for key in ("directed", "weighted") if attrs.get(key)}
    return result


def estimate_effects(
    communities: Communities, table: pd.DataFrame, match: pd.DataFrame | None
) -> list[Estimate]:
    """Compare the classes of `communities.graph` on each column of `table`."""
    graph = communities.graph
    nodes = np.arange(graph.n_nodes)[locate_table_rows(graph, table)]
    labels = graph.labels[nodes]
    _ = communities.ring_indices  # fill the cache before the threads read it

    def compare_classes(column: Hashable) -> Estimate:
        statistic, values = resolve_statistic(graph, column), get_numeric_column(table, column)
        fraud, normal = (_summarise_class(values[labels == label]) for label in (FRAUD, NORMAL))
        unmatched, covariates = Covariates([]), Covariates.from_statistic(graph, statistic, match)
        if statistic.reads_labels:
            shares, folds = compute_held_out_shares(graph, statistic)
            values = np.where(np.isfinite(values), shares[nodes], np.nan)
            unmatched, covariates = unmatched.split_groups(folds), covariates.split_groups(folds)
        selected = np.flatnonzero(np.isfinite(values) & (labels != UNKNOWN))
        selected = selected[np.argsort(values[selected])]  # sorted input speeds up both rankings
        sample, values = nodes[selected], values[selected]

        def estimate_within(covariates: Covariates) -> Effect:
            is_complete = covariates.find_complete_nodes(sample)
            rows = sample[is_complete]
            strata, ranks = compute_matched_ranks(
                values[is_complete], covariates.select_nodes(rows), _MIN_STRATUM_SIZE
            )
            return estimate_effect(rows, strata, ranks, communities, statistic.reads_labels)

        raw = estimate_within(unmatched)
        matched = estimate_within(covariates) if covariates.text else raw
        advance()
        return Estimate(statistic, fraud, normal, raw, matched, covariates.text)

    with (
        track_progress("Comparing", table.shape[1]) as advance,
        open_thread_pool(min(get_thread_count(), _MAX_THREADS)),
    ):
        return run_concurrently([partial(compare_classes, column) for column in table.columns])


def tabulate_estimates(estimates: Sequence[Estimate], match: pd.DataFrame | None) -> pd.DataFrame:
    """Return the table of `compare_with_reasons`, with error control over all `estimates`."""
    raw_effects = _adjust_effects([estimate.raw for estimate in estimates])
    matched_effects = _adjust_effects([estimate.matched for estimate in estimates])
    records = []
    for (statistic, fraud, normal, _, _, covariates), raw, matched in zip(
        estimates, raw_effects, matched_effects, strict=True
    ):
        raw = raw if covariates else matched  # one test must not have two adjusted p-values
        verdict, reason, details = decide_verdict(
            fraud, normal, raw, matched, covariates, statistic.reads_labels
        )
        records.append(
            (
                *(statistic.column, fraud.defined_count, normal.defined_count),
                *(fraud.undefined_count, normal.undefined_count, fraud.median, normal.median),
                *(raw.value, raw.low, raw.high, raw.p_value),
                *(matched.fraud_count, matched.value, matched.low, matched.high, matched.p_value),
                *(verdict, f"{statistic.title}: {details}.", matched.ring_count),
                *(statistic.title, reason),
            )
        )
    result = pd.DataFrame(records, columns=[*_COLUMNS, "title", "reason"])
    if match is not None:
        result.attrs["matched_on"] = format_list(match.columns)  # for captions
    return result


def _summarise_class(values: np.ndarray) -> ClassSummary:
    finite_values = values[np.isfinite(values)]
    median = float(np.median(finite_values)) if len(finite_values) else math.nan
    return ClassSummary(len(values), len(finite_values), len(values) - len(finite_values), median)


def _adjust_effects(effects: Sequence[Effect]) -> list[Effect]:
    p_values = adjust_p_values([effect.p_value for effect in effects]).tolist()
    return [replace(effect, p_value=p) for effect, p in zip(effects, p_values, strict=True)]
