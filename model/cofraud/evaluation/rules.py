"""The simple rules that a back-test reports beside the methods, and that a model must beat."""

import numpy as np

from camostats import features
from camostats.core import Graph, is_past_view, mask_labels
from camostats.stats import Ranking
from cofraud.base import Detector, Split


class AmountRule(Detector, register=False):
    """Rank the nodes by their absolute amount."""

    method = "amount"
    uses_global_rng = False

    def _fit(self, graph: Graph, split: Split) -> None:
        pass

    def _log_odds(self, graph: Graph) -> np.ndarray:
        assert graph.amounts is not None
        return np.log1p(np.abs(np.nan_to_num(graph.amounts)))


class FraudRateRule(Detector, register=False):
    """Rank the nodes by the known fraud rate of one key, or of the neighbours in one relation.

    The key and its window are those with the best average precision on the validation nodes.
    """

    method = "fraud-rate"
    uses_global_rng = False
    uses_fresh_labels = True

    def _fit(self, graph: Graph, split: Split) -> None:
        self.windows = features.choose_windows(graph) if is_past_view(graph) else []
        labels = graph.labels[split.validation]
        if not is_past_view(graph):
            graph = graph.replace(labels=mask_labels(graph.labels, split.train))
        rankings = (
            Ranking.from_scores(labels, rates)
            for rates in self._compute_rates(graph, split.validation).T
        )
        self.column = int(np.argmax([ranking.compute_average_precision() for ranking in rankings]))

    def _log_odds(self, graph: Graph) -> np.ndarray:
        return self._log_odds_at(graph, np.arange(graph.n_nodes))

    def _log_odds_at(self, graph: Graph, rows: np.ndarray) -> np.ndarray:
        return self._compute_rates(graph, rows)[:, self.column]

    def _compute_rates(self, graph: Graph, rows: np.ndarray) -> np.ndarray:
        """Return the candidate rates, with shape (rows, candidates), and 0 where undefined."""
        if not is_past_view(graph):
            counts = features.count_labelled_neighbours(graph, graph.labels)
            return np.column_stack([frauds / np.maximum(known, 1) for known, frauds in counts])[
                rows
            ]
        statistics = features.list_temporal_statistics(graph, self.windows, ["fraud-rate"])
        statistics = [statistic for statistic in statistics if len(statistic.relations) == 1]
        return np.nan_to_num(features.compute_temporal_matrix(graph, statistics, rows))
