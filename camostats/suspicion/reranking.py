"""Update a ranking after each reviewed node, without training a detector again."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import expit, logit, ndtri

from camostats.core import FRAUD, NORMAL, UNKNOWN, Graph, Relation
from camostats.errors import CamostatsError, format_list
from camostats.parallel import require_memory
from camostats.stats import select_top_rows
from camostats.suspicion.reference import Marginal, Reference
from camostats.suspicion.signals import compute_signals, sum_signals

Labels: TypeAlias = Mapping[Any, int] | pd.Series

_PRIOR_SLOPE, _PRIOR_OFFSET = 0.5, -2.0  # log-odds from the normal score of the label-free score
_L2_PENALTY, _INTERCEPT_PENALTY = 10.0, 0.1
_BACKGROUND_COUNT, _BACKGROUND_WEIGHT = 300, 10.0  # nodes that keep their prior; their total weight
_NEIGHBOUR_WEIGHT = 3.0
_MAX_CATEGORIES = 8  # indicator columns per categorical feature
_MIN_PROBABILITY = 1e-9


class Reranker:
    """Rank the nodes again after each new label, in time linear in the node count.

    The constructor computes the inputs x once: the normal scores of the features, the degrees and
    the label-free signals, and indicators of frequent categories. Each call then fits w by
    penalised logistic regression on the given labels, and spreads its residuals over the edges::

        log-odds[v] = prior[v] + w · x[v] + 3 · sum(residuals[v, R] / (count[v, R] + √degree[v, R]))

    The last sum is over the relations R, of which `count[v, R]` labelled neighbours have the total
    residual `residuals[v, R]`. Calls keep no state, so a label can be corrected or withdrawn.

    Parameters
    ----------
    graph : Graph
        The graph. Its labels are not read.
    scores : array_like of float, shape (nodes,), optional
        The prior: a detector's probabilities of fraud, such as `detector.predict_proba(graph)`.
        By default, the prior ranks the nodes as `compute_suspicion_score` does.

    Examples
    --------
    >>> import camostats as cs
    >>> graph = cs.synthetic(500)
    >>> reranker, labels = cs.Reranker(graph), {}
    >>> for _ in range(3):
    ...     nodes = reranker.select_suspects(labels, 10).index
    ...     labels |= dict(zip(nodes, graph.labels[graph.locate(nodes)]))
    >>> len(labels)
    30
    """

    def __init__(self, graph: Graph, scores: ArrayLike | None = None) -> None:
        prior = None if scores is None else _convert_probabilities(graph, scores)
        signals = compute_signals(graph, Reference.fit(graph))
        if prior is None:
            ranks = pd.Series(sum_signals(signals)).rank().to_numpy()
            prior = _PRIOR_OFFSET + _PRIOR_SLOPE * ndtri((ranks - 0.5) / graph.n_nodes)
        degrees = [relation.degrees for relation in graph.relations.values()]
        columns = [prior, *degrees, *(sum_signals([signal]) for signal in signals)]
        self._graph, self._prior, self._inputs = graph, prior, _build_inputs(graph, columns)
        step = max(graph.n_nodes // _BACKGROUND_COUNT, 1)
        self._background_rows = np.argsort(prior)[step // 2 :: step]

    def compute_scores(self, labels: Labels) -> pd.Series:
        """Score every node, given all labels so far.

        Parameters
        ----------
        labels : mapping or pandas.Series
            The label of each reviewed node, by id: 1 for fraud, 0 for normal, or −1 for unknown.
            They may all be of one class. Without any, the result is the prior.

        Returns
        -------
        pandas.Series
            A score from 0 to 1, indexed by node. It orders nodes, and is not calibrated.
        """
        log_odds = self._compute_log_odds(*self._locate_labels(labels))
        return pd.Series(expit(log_odds), self._graph.nodes, name="score")

    def select_suspects(self, labels: Labels, top: int = 10) -> pd.Series:
        """Return the nodes to review next: those without a label that have the highest scores.

        Parameters
        ----------
        labels : mapping or pandas.Series
            As for `compute_scores`.
        top : int, default 10
            The maximum number of nodes; at least 1.

        Returns
        -------
        pandas.Series
            Their scores in descending order, indexed by node. Ties are shuffled.
        """
        if top < 1:
            raise CamostatsError(f"top (the number of suspects) must be at least 1, got {top}")
        labelled_rows, targets = self._locate_labels(labels)
        log_odds = self._compute_log_odds(labelled_rows, targets)
        rows = np.delete(np.arange(len(log_odds)), labelled_rows)
        if top < len(rows):  # avoid sorting all nodes
            rows = rows[log_odds[rows] >= np.partition(log_odds[rows], -top)[-top]]
        rows = select_top_rows(log_odds, rows, top)
        return pd.Series(expit(log_odds[rows]), self._graph.nodes[rows], name="score")

    def _locate_labels(self, labels: Labels) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows of the nodes that have a known label, and those labels."""
        if not isinstance(labels, Mapping | pd.Series):
            raise CamostatsError(f"labels must map node ids to labels, got {type(labels).__name__}")
        series = pd.Series(labels)
        if len(invalid := series[~series.isin([FRAUD, NORMAL, UNKNOWN, True, False])]):
            raise CamostatsError(f"a label must be 1, 0 or -1, got {format_list(invalid, 5)}")
        series = series[series != UNKNOWN]
        return self._graph.require_rows(series.index), series.to_numpy(np.float64)

    def _compute_log_odds(self, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
        if not len(rows):
            return self._prior
        log_odds = self._prior + self._inputs @ self._fit_weights(rows, targets).astype(np.float32)
        residuals = targets - expit(log_odds[rows])
        for relation in self._graph.relations.values():
            sums, counts = _spread_residuals(relation, rows, residuals)
            reached = np.flatnonzero(counts)
            shrinkage = counts[reached] + np.sqrt(relation.degrees[reached])
            log_odds[reached] += _NEIGHBOUR_WEIGHT * sums[reached] / shrinkage
        return log_odds

    def _fit_weights(self, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Fit to `targets`, and to the prior of a background sample, which supplies a contrast."""
        background = self._background_rows
        targets = np.append(targets, expit(self._prior[background]))
        row_weights = np.repeat(
            [1, _BACKGROUND_WEIGHT / len(background)], [len(rows), len(background)]
        )
        rows = np.append(rows, background)
        inputs, offsets = self._inputs[rows].astype(np.float64), self._prior[rows]
        penalties = np.append(np.full(inputs.shape[1] - 1, _L2_PENALTY), _INTERCEPT_PENALTY)

        def compute_loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            logits = offsets + inputs @ weights
            loss = row_weights @ (np.logaddexp(0, logits) - targets * logits)
            gradient = (row_weights * (expit(logits) - targets)) @ inputs
            return loss + penalties @ weights**2 / 2, gradient + penalties * weights

        return minimize(compute_loss, np.zeros(len(penalties)), jac=True, method="L-BFGS-B").x


def _convert_probabilities(graph: Graph, scores: ArrayLike) -> np.ndarray:
    """Validate `scores`, and return their log-odds."""
    values = np.asarray(graph.node_index.align(scores, "scores"), np.float64)
    if values.shape != (graph.n_nodes,):
        raise CamostatsError(f"scores has shape {values.shape}, expected ({graph.n_nodes},)")
    if len(invalid := values[~((values >= 0) & (values <= 1))]):
        raise CamostatsError(f"scores must be probabilities from 0 to 1, got {invalid[0]}")
    return logit(values.clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY))


def _build_inputs(graph: Graph, statistics: list[np.ndarray]) -> np.ndarray:
    """Return a float32 matrix of the features and `statistics`, whose last column is all ones."""
    numeric = graph.features.select_dtypes(exclude="category")
    columns = [*(column for _, column in numeric.items()), *map(pd.Series, statistics)]
    marginals = [(column, fit) for column in columns if (fit := Marginal.fit(column))]
    categories = [
        (column, category)
        for _, column in graph.features.select_dtypes("category").items()
        for category in column.value_counts().index[:_MAX_CATEGORIES]
    ]
    shape = graph.n_nodes, len(marginals) + len(categories) + 1
    job = f"re-ranking {shape[0]:,} nodes by {shape[1]:,} columns"
    require_memory(4.0 * shape[0] * shape[1], job, "drop some features")
    inputs = np.ones(shape, np.float32, order="F")
    for index, (column, marginal) in enumerate(marginals):
        inputs[:, index] = marginal.compute_normal_scores(column)
    for index, (column, category) in enumerate(categories, len(marginals)):
        inputs[:, index] = column == category
    return inputs


def _spread_residuals(
    relation: Relation, rows: np.ndarray, residuals: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return per node the sum of the `residuals` of its neighbours in `rows`, and their count."""
    degrees, node_count = relation.degrees[rows], relation.n_nodes
    if degrees.sum() <= node_count:  # reading these rows is faster than a product
        neighbours = relation.get_rows(rows)[1]
        sums = np.bincount(neighbours, np.repeat(residuals, degrees), node_count)
        return sums, np.bincount(neighbours, minlength=node_count)
    values = np.zeros((node_count, 2))
    values[rows] = np.column_stack([residuals, np.ones(len(rows))])
    sums, counts = (relation @ values).T
    return sums, counts
