"""Detect a distribution shift between the training nodes and the nodes to score."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from camostats.core import Graph
from camostats.errors import format_list
from cofraud.base.provenance import Provenance

if TYPE_CHECKING:
    from cofraud.base.detector import Detector

_MAX_RATIO = 3  # between a statistic and its training value, in either direction
_MAX_MISSING_RATE_INCREASE = 0.5
_MIN_EXPECTED_FRAUDS = 10  # with fewer, the mean score is too noisy to compare


def detect_drift(detector: "Detector", graph: Graph) -> list[str]:
    """Compare the nodes of `graph` with those that trained `detector`.

    If `graph` has new nodes, there is a warning for each of these conditions:

    - over half of their values of a categorical feature did not occur in training;
    - their rate of missing values in a feature exceeds that of training by over 0.5;
    - the mean degree of a relation is below a third of that of training.

    There is also a warning if the mean score of the new nodes, or else of the unlabelled nodes,
    differs from the training fraud rate by a factor of 3 or more. That check needs enough nodes
    for 10 expected frauds.

    Parameters
    ----------
    detector : Detector
        A trained detector.
    graph : Graph
        The graph to score.

    Returns
    -------
    list of str
        The drift warnings that `Detector.predictions` logs; empty if there is no drift.

    Examples
    --------
    >>> import camostats as cs, cofraud
    >>> graph = cs.synthetic(200)
    >>> detector = cofraud.create("xgb", trees=5).fit(graph)
    >>> cofraud.detect_drift(detector, graph)
    []
    >>> later = cs.synthetic(50, seed=1)
    >>> later = later.replace(features=later.features.assign(x0=float("nan")))
    >>> cofraud.detect_drift(detector, later)[0]
    'Unlike in training, most new nodes have no x0.'
    """
    return list(iterate_drift_warnings(detector.provenance, graph, detector.predict_proba(graph)))


def iterate_drift_warnings(
    provenance: Provenance, graph: Graph, scores: np.ndarray
) -> Iterator[str]:
    # Only new or unlabelled nodes are tested, since the training nodes would dilute a shift.
    rows, among = np.flatnonzero(provenance.find_new_nodes(graph)), "new"
    if len(rows):
        yield from _iterate_input_warnings(provenance, graph, rows)
    else:
        rows, among = provenance.select_candidates(graph)
    base_rate = provenance.train_labels.mean()
    if among in ("unseen", "unlisted") or len(rows) * base_rate < _MIN_EXPECTED_FRAUDS:
        return
    if not base_rate / _MAX_RATIO < (mean_score := scores[rows].mean()) < base_rate * _MAX_RATIO:
        yield (
            f"The {among} nodes' mean score is {mean_score:.1%}, and {base_rate:.1%} of the "
            "training nodes were fraud. If that is not to be expected, run `camostats audit` to "
            "see what sets them apart."
        )


def _iterate_input_warnings(
    provenance: Provenance, graph: Graph, rows: np.ndarray
) -> Iterator[str]:
    features = provenance.match_schema(graph).features.iloc[rows]
    if warning := provenance.categories.describe_unseen_categories(features):
        yield warning
    max_rates = pd.Series(provenance.missing_rates, dtype=float) + _MAX_MISSING_RATE_INCREASE
    if len(names := max_rates.index[features[max_rates.index].isna().mean() > max_rates]):
        yield f"Unlike in training, most new nodes have no {format_list(names, 5)}."
    if sparse_relations := [
        f"{mean_degree:,.1f} in {name}, against {training_degree:,.1f}"
        for name, training_degree in provenance.mean_degrees.items()
        if (mean_degree := graph[name].degrees.mean()) * _MAX_RATIO < training_degree
    ]:
        yield (
            "Nodes have far fewer neighbours than in training "
            f"({format_list(sparse_relations, 1)}). A model that uses them scores new rows better "
            "with the earlier ones in the table."
        )
