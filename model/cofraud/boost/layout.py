"""The columns of CamoBoost's input matrix, and their values on a graph."""

from dataclasses import dataclass, field
from itertools import starmap
from typing import Annotated, Any

import numpy as np
import pandas as pd

from camostats import features
from camostats.core import UNKNOWN, Graph
from camostats.features import AGGREGATE_FAMILIES, Prior, Statistic, TransferStatistic, to_float32
from camostats.parallel import require_memory, track_progress
from cofraud.base import Key, Serializable
from cofraud.boost.inputs import CountEncoding, Rescaling, TreeEncoding

# The setting `without` takes these names. "own" is the family of the node features.
NODE_FAMILIES = ("own", "repeats")
STRUCTURAL_FAMILIES = ("degree", "pagerank", "overlap", "neighbour-degree")
CONTEXT_FAMILIES = (*features.EVIDENCE_FAMILIES, "neighbour-score")  # these depend on the labels
_STATISTIC_FAMILIES = (*STRUCTURAL_FAMILIES, *AGGREGATE_FAMILIES)
FAMILIES = (
    *NODE_FAMILIES,
    *_STATISTIC_FAMILIES,
    *features.TRANSFER_FAMILIES,
    *CONTEXT_FAMILIES,
    "position",
)

_MAX_AGGREGATED_PAIRS = 96  # of a feature and a relation


@dataclass(frozen=True)
class Layout(Serializable):
    """The fitted column definitions: node features, label-free statistics, then the context.

    Only the first of `ranked_features` are aggregated over neighbours.
    """

    encoding: Annotated[TreeEncoding, Key("vocabulary")]
    count_encoding: Annotated[CountEncoding, Key("repeats")]
    ranked_features: Annotated[list[str], Key("ranked")]  # by descending gain
    prior: Annotated[Prior, Key("prior")]
    rescaling: Annotated[Rescaling, Key("rescaling")] = field(default_factory=Rescaling)
    # The results of `TransferStatistic.to_dict`, which fix the windows and the currencies.
    transfer_records: Annotated[list[dict[str, Any]], Key("transfers")] = field(
        default_factory=list
    )

    @property
    def transfer_statistics(self) -> list[TransferStatistic]:
        return list(map(TransferStatistic.from_dict, self.transfer_records))

    def list_context_columns(self, graph: Graph) -> list[Statistic]:
        return _list_context_columns(graph, self.prior)

    def list_node_columns(self, encoded_features: pd.DataFrame) -> list[Statistic]:
        return [
            *(Statistic("own", (), name) for name in encoded_features),
            *(Statistic("repeats", (), name) for name in self.count_encoding.values),
        ]

    def compute_node_columns(self, encoded_features: pd.DataFrame) -> list[np.ndarray]:
        """Return an array for each column of `list_node_columns`."""
        columns = (column for _, column in encoded_features.items())
        counts = (self.count_encoding(encoded_features[f]) for f in self.count_encoding.values)
        return [*starmap(self.rescaling.convert_column, enumerate(columns)), *counts]

    def compute_label_free_matrix(
        self, graph: Graph, train_rows: np.ndarray | None = None
    ) -> tuple[list[Statistic], np.ndarray]:
        """Return the label-free columns, and their values as float32 of shape (nodes, columns).

        With `train_rows`, `rescaling` is first fitted to each graph statistic on those rows.
        """
        transfer_statistics = self.transfer_statistics
        require_matrix_memory(graph, self.encoding, transfer_statistics)
        encoded_features = self.encoding(graph.features)
        aggregated_names = self.ranked_features[: _get_max_aggregated_features(graph)]
        graph = graph.replace(features=encoded_features[aggregated_names])
        statistics = features.list_label_free_statistics(graph, _STATISTIC_FAMILIES)
        columns = [*self.list_node_columns(encoded_features), *statistics, *transfer_statistics]
        matrix = np.empty((graph.n_nodes, len(columns)), dtype=np.float32, order="F")
        for index, values in enumerate(self.compute_node_columns(encoded_features)):
            matrix[:, index] = values
        indices = {column: index for index, column in enumerate(columns)}
        column: Statistic
        with track_progress("Features", len(statistics) + len(transfer_statistics)) as advance:
            for column, values in features.compute_transfer_statistics(graph, transfer_statistics):
                matrix[:, indices[column]] = to_float32(values)
                advance()
            for column, values in features.compute_statistics(graph, statistics):
                index = indices[column]
                if train_rows is not None:
                    self.rescaling.fit_column(index, values[train_rows])
                matrix[:, index] = self.rescaling.convert_column(index, values)
                advance()
        return columns, matrix

    def compute_unscaled_aggregates(
        self, graph: Graph, columns: list[Statistic]
    ) -> dict[Statistic, np.ndarray]:
        """Return the aggregates among `columns` that `rescaling` changes, in original units."""
        rescaled = (columns[index] for index in self.rescaling.knots)
        aggregates = [column for column in rescaled if column.family in AGGREGATE_FAMILIES]
        if not aggregates:
            return {}
        graph = graph.replace(features=self.encoding(graph.features))
        return dict(features.compute_statistics(graph, aggregates))

    def compute_context_matrix(
        self, graph: Graph, labels: np.ndarray, log_odds: np.ndarray
    ) -> np.ndarray:
        """Return the values of `list_context_columns`: label evidence, then neighbour scores."""
        evidence = features.compute_label_evidence(graph, labels, self.prior)
        return np.hstack([evidence, compute_neighbour_scores(graph, labels, log_odds)])


def _list_context_columns(graph: Graph, prior: Prior | None = None) -> list[Statistic]:
    scores = [Statistic("neighbour-score", (name,)) for name in graph.relations]
    return features.list_evidence_statistics(graph, prior) + scores


def compute_neighbour_scores(graph: Graph, labels: np.ndarray, log_odds: np.ndarray) -> np.ndarray:
    """Return the mean `log_odds` of the unlabelled neighbours, with shape (nodes, relations)."""
    values = np.where(labels == UNKNOWN, log_odds, np.nan).astype(np.float32)[:, None]
    relations = graph.relations.values()
    return np.hstack([to_float32(features.compute_neighbour_means(r, values)) for r in relations])


def require_matrix_memory(
    graph: Graph, encoding: TreeEncoding, transfer_statistics: list[TransferStatistic]
) -> None:
    """Raise `CamostatsError` if the input matrix of `graph` would not fit in memory."""
    feature_count = encoding(graph.features.iloc[:0]).shape[1]
    pair_count = len(graph.relations) * min(feature_count, _get_max_aggregated_features(graph))
    statistic_count = len(features.list_label_free_statistics(graph, STRUCTURAL_FAMILIES))
    statistic_count += len(AGGREGATE_FAMILIES) * pair_count + len(transfer_statistics)
    # A second copy of the features exists while their counts and aggregates are computed.
    copy_bytes = 4 * (feature_count + len(encoding.float64_features))
    context_bytes = 24 * len(_list_context_columns(graph))
    scratch_bytes = max(features.SCRATCH_BYTES_PER_NODE + copy_bytes, context_bytes)
    require_memory(
        graph.n_nodes * (4.0 * (2 * feature_count + statistic_count) + scratch_bytes)
        + features.estimate_transfer_memory(graph, transfer_statistics),
        f"camoboost with {feature_count + statistic_count:,} columns for {graph.n_nodes:,} nodes",
        "drop some features, or use --method cofraud, which works on batches",
    )


def _get_max_aggregated_features(graph: Graph) -> int:
    return max(_MAX_AGGREGATED_PAIRS // len(graph.relations), 1)
