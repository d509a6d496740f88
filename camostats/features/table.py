"""The per-node statistics as one feature table, for use in external models."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from camostats.core import UNKNOWN, Graph
from camostats.errors import CamostatsError, format_list, make_choice_error
from camostats.features import label_evidence
from camostats.features.families import (
    AGGREGATE_FAMILIES,
    LABEL_FREE_FAMILIES,
    SCRATCH_BYTES_PER_NODE,
    compute_statistics,
    list_label_free_statistics,
)
from camostats.features.neighbours import to_float32
from camostats.features.shuffling import shuffle_rows
from camostats.features.statistic import list_column_names
from camostats.features.transfer import columns as transfer_columns
from camostats.features.transfer.statistic import TRANSFER_FAMILIES, list_transfer_statistics
from camostats.features.windows import Duration, parse_windows
from camostats.parallel import require_memory, track_progress

_FOLD_COUNT = 5
_FAMILIES = (*LABEL_FREE_FAMILIES, *TRANSFER_FAMILIES)


def camouflage_features(
    graph: Graph,
    families: Iterable[str] | None = None,
    *,
    known: Iterable[object] | None = None,
    seed: int = 0,
    windows: Duration | Iterable[Duration] | None = None,
) -> pd.DataFrame:
    """Compute a table of graph features, with optional out-of-fold label evidence.

    Parameters
    ----------
    graph : Graph
        The graph.
    families : str or iterable of str, optional
        The label-free families; by default, all. For relations R and S and a node feature F:

        - `degree`: `degree_R`
        - `pagerank`: `relative_pagerank_R`, PageRank divided by its mean over the non-isolated
          nodes; 0 for an isolated node
        - `overlap`: `overlap_R_S`, the paper's measure
        - `neighbour-degree`: `neighbour_degree_R_S`, expm1 of the mean of log1p(degree in S) over
          the neighbours in R; with more than four relations, only for S = R
        - `mean`, `difference`, `spread`, for numeric F: `mean_F_R` over the neighbours,
          `difference_F_R` (the node's value minus that mean) and `spread_F_R` (the neighbours'
          standard deviation)
        - `agreement`, for categorical F: `agreement_F_R`, the fraction of neighbours in the node's
          category

        A relation with transfers adds these, which the page "Transfer features" defines:
        `transfer-count`, `partners`, `pair-count`, `total-amount`, `mean-amount`, `min-amount`,
        `max-amount`, `amount-variation`, `account-age`, `idle-time`, `active-time`, `burst`, `fan`,
        `reciprocity`, `triangles`, `clustering`, `out-fraction`, `pass-through`, `hold-time`,
        `cycles`, `scatter-gather` and `partner-mean`.
    known : iterable, optional
        The ids of the training nodes, or a boolean mask of them. No other label is read. It adds:

        - `fraud_excess_R`: the fraud rate of the known neighbours minus that of all known nodes,
          shrunk towards 0 where the known neighbours are few
        - `fraud_excess`: the sum of those over the relations
        - `two_hop_excess_R`: the mean of `fraud_excess` over the neighbours
        - `fraud_exposure_in_R`, `fraud_exposure_out_R`: `fraud_excess_R` among an account's payers,
          and among its payees
    seed : int, default 0
        Seeds the split of `known` into five folds. A known node's evidence uses only the labels of
        the other folds; that of any other node uses all known labels.
    windows : str, float, datetime.timedelta, or an iterable of those, optional
        The window lengths of the transfer families: such as "7d" for dates, and else plain numbers.
        By default, up to four round lengths from the typical gap between an account's transfers to
        a third of the data's span.

    Returns
    -------
    pandas.DataFrame
        A row per node, with NaN for undefined values. Columns are float32, except that the mean,
        difference and spread of a feature that is not float32 are float64.

    Examples
    --------
    >>> import camostats as cs
    >>> graph = cs.synthetic(200, n_relations=1)
    >>> list(cs.camouflage_features(graph, "degree", known=range(100)))
    ['degree_UPU', 'fraud_excess_UPU', 'fraud_excess', 'two_hop_excess_UPU']
    """
    families = [families] if isinstance(families, str) else list(families or _FAMILIES)
    for family in families:
        if family not in _FAMILIES:
            raise make_choice_error("family", family, _FAMILIES, max_items=len(_FAMILIES))
    known_rows = None if known is None else _resolve_known_rows(graph, known)
    statistics = list_label_free_statistics(graph, families)
    lengths = (
        transfer_columns.choose_transfer_windows(graph)
        if windows is None
        else parse_windows(windows, graph.time_zone)
    )
    transfer_statistics = list_transfer_statistics(graph, lengths, families)
    evidence_statistics = [] if known is None else label_evidence.list_evidence_statistics(graph)
    names = list_column_names([*statistics, *transfer_statistics, *evidence_statistics])
    is_float64 = graph.features.dtypes != np.float32
    float64_count = sum(
        is_float64[entry.feature] for entry in statistics if entry.family in AGGREGATE_FAMILIES
    )
    require_memory(
        graph.n_nodes * (4.0 * (len(names) + float64_count) + SCRATCH_BYTES_PER_NODE)
        + transfer_columns.estimate_transfer_memory(graph, transfer_statistics),
        f"a table of {len(names):,} features for {graph.n_nodes:,} nodes",
        "take fewer families at a time with --family",
    )
    columns: dict[str, np.ndarray] = {}
    with track_progress("Features", len(statistics) + len(transfer_statistics)) as advance:
        for entry, values in transfer_columns.compute_transfer_statistics(
            graph, transfer_statistics
        ):
            columns[entry.column] = to_float32(values)
            advance()
        for statistic, values in compute_statistics(graph, statistics):
            # Copy, because a view would keep its whole batch in memory.
            columns[statistic.column] = np.ascontiguousarray(values)
            advance()
    if known_rows is not None:
        shuffled_rows = shuffle_rows(graph, known_rows, seed)
        evidence = label_evidence.compute_out_of_fold_evidence(graph, shuffled_rows, _FOLD_COUNT)
        columns.update(zip(names[len(columns) :], evidence.T, strict=True))
    return pd.DataFrame({name: columns[name] for name in names}, index=graph.nodes, copy=False)


def _resolve_known_rows(graph: Graph, known: Iterable[object]) -> np.ndarray:
    """Return the sorted rows of the labelled nodes that `known` selects, by id or by mask."""
    if isinstance(known, pd.Series) and pd.api.types.is_bool_dtype(known):
        known = graph.node_index.align(known, "known")
    selection = pd.Index([known] if isinstance(known, str) else list(known), tupleize_cols=False)
    if selection.dtype == bool:
        if len(selection) != graph.n_nodes:
            raise CamostatsError(
                f"the mask `known` has {len(selection):,} entries, expected {graph.n_nodes:,}"
            )
        rows = np.flatnonzero(selection)
    elif ((rows := graph.locate(selection)) < 0).any():
        raise CamostatsError(
            f"{graph.name} lacks these known nodes: {format_list(selection[rows < 0], 5)}"
        )
    rows = np.unique(rows[graph.labels[rows] != UNKNOWN])
    if not len(rows):
        raise CamostatsError(
            "none of the known nodes has a label; pass labelled nodes as `known`, or omit it"
        )
    return rows
