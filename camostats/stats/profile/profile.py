"""The camouflage profile of a graph."""

import numpy as np
import pandas as pd

from camostats.core import FRAUD, Graph
from camostats.errors import CamostatsError
from camostats.features import (
    PROFILE_FAMILIES,
    Columns,
    Duration,
    compute_statistic_table,
    resolve_statistic,
)
from camostats.stats.comparison import estimate_effects, tabulate_estimates
from camostats.stats.covariates import resolve_match
from camostats.stats.inference.communities import Communities
from camostats.stats.profile import combination, drift, sentences
from camostats.stats.profile.result import Profile
from camostats.stats.profile.similarity import compute_similarities


def compute_profile(
    graph: Graph,
    statistics: Columns = (),
    *,
    match: Columns | None = None,
    period: Duration | None = None,
) -> Profile:
    """Find out how the fraudsters of a graph hide, and whether they combine their means.

    Each family of statistics is compared as by `compare`, with error control over the whole table:
    activity, alienation, marginalization, neighbours' degree, clustering, core number, feature
    camouflage, relation camouflage and, where the data has them, timing and flow.

    Parameters
    ----------
    graph : Graph
        A labelled graph with any number of relations. Groups are not expanded.
    statistics : str, pandas.Series, pandas.DataFrame, or an iterable of those, optional
        Numeric columns of your own, as for `compute_statistic_table`. They form the family
        `custom`, and must not be made from labels.
    match : str, pandas.Series, pandas.DataFrame, or an iterable of those, optional
        The covariates to match on, as for `compare`. Default: the degrees.
    period : str, float or datetime.timedelta, optional
        Also compare the classes on the graph of each period: such as "30d" or "1mo" for dates, and
        else a plain number. The labels are the final ones.

    Returns
    -------
    Profile
        The summary, the comparisons, the pairs of means, and the similarities per relation.

    Examples
    --------
    >>> import camostats as cs
    >>> profile = cs.compute_profile(cs.synthetic(ring_share=0))
    >>> profile.summary[0]
    'These fraudsters hide. Compared with normal users of equal degree, they share fewer ...'
    >>> profile.comparisons.query("family == 'alienation'")["verdict"].tolist()
    ['lower', 'lower', 'lower']
    """
    periods = [] if period is None else drift.list_profile_periods(graph, period)
    custom_columns, covariates = (
        compute_statistic_table(graph, statistics),
        resolve_match(graph, match),
    )
    table, communities = compute_statistic_table(graph), Communities(graph)
    for name in custom_columns.columns.intersection(table.columns):
        if not np.array_equal(custom_columns[name], table[name], equal_nan=True):
            raise CamostatsError(f"column {name} has the name of a statistic; rename it")
    custom_columns = custom_columns.drop(columns=table.columns, errors="ignore")
    table = pd.concat([table, custom_columns], axis=1)
    estimates = estimate_effects(communities, table, covariates)
    comparisons = _insert_families(graph, tabulate_estimates(estimates, covariates))
    scores = combination.compute_means_scores(graph, table, comparisons, covariates)
    is_used = combination.find_used_means(graph.labels, scores)
    synergy = combination.compare_pairs(communities, scores, is_used)
    summary = [*sentences.describe_comparisons(graph, comparisons)]
    summary += sentences.describe_synergy(synergy)
    changes = None
    if periods:
        changes = drift.compare_periods(graph, periods, custom_columns, covariates)
        drifting = drift.find_drifting_statistics(changes)
        summary.append(sentences.describe_drift(changes, drifting))
        changes = _insert_families(graph, changes).drop(columns=["title", "reason"])
        changes["drifts"] = changes["statistic"].isin(drifting)
    return Profile(
        graph=graph,
        summary=summary,
        comparisons=comparisons.drop(columns=["title", "reason"]),
        synergy=synergy,
        means=is_used[graph.labels == FRAUD],
        relations=compute_similarities(graph),
        statistics=table,
        drift=changes,
    )


def _insert_families(graph: Graph, comparisons: pd.DataFrame) -> pd.DataFrame:
    names = comparisons["statistic"]
    families = {
        name: PROFILE_FAMILIES[resolve_statistic(graph, name).family] for name in set(names)
    }
    comparisons.insert(list(comparisons).index("statistic"), "family", names.map(families))
    return comparisons
