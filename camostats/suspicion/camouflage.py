"""The score of the paper's camouflage: low overlap and low PageRank for a node's degree."""

import pandas as pd

from camostats.core import Graph
from camostats.features import Statistic, overlap, pagerank, select_pairs
from camostats.stats import compute_matched_percentiles

_COMPONENT_FAMILIES = {"alienation": "overlap", "marginalization": "pagerank"}


def camouflage_score(graph: Graph) -> pd.Series:
    """Score how alienated and marginal each node is for its degree.

    With percentiles from 0 to 1 among nodes of similar degree::

        alienation      = 1 - mean percentile of overlap, over the pairs of relations
        marginalization = 1 - mean percentile of PageRank, over the relations
        score           = (alienation + marginalization) / 2

    With one relation, the score is the marginalization. An undefined percentile counts as 0.5.

    Parameters
    ----------
    graph : Graph
        The score is independent of its labels, features and node order.

    Returns
    -------
    pandas.Series
        A score from 0 to 1, indexed by node; 0.5 is typical.

    Examples
    --------
    >>> import camostats as cs
    >>> graph = cs.synthetic()
    >>> score = cs.camouflage_score(graph)
    >>> print(score[graph.labels == 1].mean() > 0.6 > score[graph.labels == 0].mean())
    True
    """
    return compute_camouflage_components(graph)[0]["score"]


def compute_camouflage_components(graph: Graph) -> tuple[pd.DataFrame, list[pd.DataFrame]]:
    """Return the score with its components, and each component's table of percentiles."""
    tables = _compute_family_percentiles(graph)
    percentiles = {
        component: tables[family]
        for component, family in _COMPONENT_FAMILIES.items()
        if family in tables
    }
    scores = pd.DataFrame(
        {component: 1 - table.fillna(0.5).mean(axis=1) for component, table in percentiles.items()}
    )
    # Round, so that scores that differ only by summation order are equal.
    scores["score"] = scores.mean(axis=1).round(12)
    return scores.reindex(columns=["score", *_COMPONENT_FAMILIES]), list(percentiles.values())


def _compute_family_percentiles(graph: Graph) -> dict[str, pd.DataFrame]:
    """Return the matched percentiles of `pagerank` and, given two relations, of `overlap`."""
    statistics = [Statistic("pagerank", (name,)) for name in graph.relations]
    tables = {"pagerank": compute_matched_percentiles(graph, pagerank(graph), statistics)}
    if len(graph.relations) > 1:
        statistics = select_pairs(graph, None)
        tables["overlap"] = compute_matched_percentiles(graph, overlap(graph), statistics)
    return tables
