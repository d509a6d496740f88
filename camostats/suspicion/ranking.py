"""Rank nodes without labels, with the evidence for each."""

import numpy as np
import pandas as pd

from camostats.core import Graph
from camostats.errors import CamostatsError, make_choice_error
from camostats.stats import select_top_rows
from camostats.suspicion.camouflage import compute_camouflage_components
from camostats.suspicion.groups import find_dense_groups
from camostats.suspicion.phrases import join_reasons
from camostats.suspicion.reference import Reference
from camostats.suspicion.signals import COMPONENTS, Signal, compute_signals, sum_signals

_RANKINGS = ("suspicion", "camouflage")


def compute_suspicion_score(graph: Graph) -> pd.Series:
    """Score how unusual each node is in its features, its neighbours, its links and its ring.

    The score is a sum of logarithmic signals, which the page "Suspects" defines. It reads the
    whole graph; the method "suspects" of `cofraud.create` scores timed rows from their past.

    Parameters
    ----------
    graph : Graph
        The score is independent of its labels.

    Returns
    -------
    pandas.Series
        A score with mean 0, indexed by node. It orders nodes, and is not a probability.

    Examples
    --------
    >>> import camostats as cs
    >>> graph = cs.synthetic(500)
    >>> graph = graph.replace(features=graph.features.assign(amount=[900] + [10] * 499))
    >>> print(cs.compute_suspicion_score(graph).idxmax())
    0
    """
    signals = compute_signals(graph, Reference.fit(graph))
    return pd.Series(sum_signals(signals), graph.nodes, name="score")


def suspects(
    graph: Graph, top: int = 50, *, rank_by: str = "suspicion", seed: int = 0
) -> pd.DataFrame:
    """List the nodes with the highest label-free score, with the evidence for each.

    Parameters
    ----------
    graph : Graph
        Needs no labels.
    top : int, default 50
        The maximum number of nodes to list; at least 1.
    rank_by : {"suspicion", "camouflage"}, default "suspicion"
        Rank by `compute_suspicion_score`, or by `camouflage_score`.
    seed : int, default 0
        Seeds the order of equal scores, and the community detection.

    Returns
    -------
    pandas.DataFrame
        A row per suspect in descending order of score, indexed by node, with these columns:

        - `rank`: from 1; equal scores have the same rank
        - `score`
        - `group`: from 1, the number of a densely linked group of at least three listed suspects
          (Leiden algorithm, constant Potts model); missing for all other suspects
        - by suspicion, the components `features`, `neighbours`, `structure` and `ring`, whose sum
          is the score, and `reasons`
        - by camouflage, the components `alienation` and `marginalization`
        - `degree_R` for each relation R
        - by camouflage, `percentile_S` for each statistic S, among nodes of similar degree

    Examples
    --------
    >>> import camostats as cs
    >>> table = cs.suspects(cs.synthetic(500), top=3)
    >>> table["rank"].tolist()
    [1, 2, 3]
    >>> list(table)[:8]
    ['rank', 'score', 'group', 'features', 'neighbours', 'structure', 'ring', 'reasons']
    """
    return rank_nodes(graph, top, rank_by, seed)[0]


def rank_nodes(graph: Graph, top: int, rank_by: str, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the table of `suspects`, and the scores of all nodes."""
    if top < 1:
        raise CamostatsError(f"top (the number of suspects) must be at least 1, got {top}")
    if rank_by not in _RANKINGS:
        raise make_choice_error("ranking", rank_by, _RANKINGS)
    percentiles: list[pd.DataFrame] = []
    if rank_by == "camouflage":
        components, percentiles = compute_camouflage_components(graph)
        scores = components.pop("score").to_numpy()
    else:
        signals = compute_signals(graph, Reference.fit(graph))
        scores = sum_signals(signals)
    rows = select_top_rows(scores, np.arange(graph.n_nodes), top, seed)
    table = pd.DataFrame({"score": scores[rows]}, graph.nodes[rows])
    table.insert(0, "rank", table["score"].rank(method="min", ascending=False).astype(np.int64))
    table["group"] = find_dense_groups(graph, rows, seed)
    degrees = {name: relation.degrees[rows] for name, relation in graph.relations.items()}
    evidence = [
        components.iloc[rows] if percentiles else _describe_rows(graph, signals, rows),
        pd.DataFrame(degrees, table.index).add_prefix("degree_"),
        *(family_table.iloc[rows].add_prefix("percentile_") for family_table in percentiles),
    ]
    return pd.concat([table, *evidence], axis=1), scores


def _describe_rows(graph: Graph, signals: list[Signal], rows: np.ndarray) -> pd.DataFrame:
    """Return the components and the reasons of `rows`."""
    weights = np.column_stack([signal.values[rows] for signal in signals])
    table = pd.DataFrame(0.0, graph.nodes[rows], list(COMPONENTS))
    for signal, values in zip(signals, weights.T, strict=True):
        table[signal.component] += values

    def describe_node(row: int, node_weights: np.ndarray) -> str:
        return join_reasons(node_weights, lambda cause: signals[cause].describe_row(row))

    return table.assign(reasons=list(map(describe_node, rows, weights)))
