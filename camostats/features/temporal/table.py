"""The temporal features as one table, for use in external models."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from camostats import core
from camostats.core import Graph
from camostats.errors import CamostatsError, make_choice_error
from camostats.features.statistic import list_column_names
from camostats.features.temporal.matrix import (
    TEMPORAL_FAMILIES,
    compute_temporal_matrix,
    list_temporal_statistics,
)
from camostats.features.temporal.windows import choose_windows
from camostats.features.windows import Duration, parse_windows


def compute_temporal_features(
    graph: Graph,
    families: str | Iterable[str] | None = None,
    *,
    windows: Duration | Iterable[Duration] | None = None,
    pairs: bool = True,
) -> pd.DataFrame:
    """Compute each row's features from the earlier rows of its keys, and the labels known by then.

    For a row at time t, the window W holds the rows with times in [t − W, t), so rows with equal
    times never see each other. For the label families, it holds the labels that became known in
    that interval. No later row or label affects a value, and no row reads its own label.

    Parameters
    ----------
    graph : Graph
        A graph with times, whose nodes are rows.
    families : str or iterable of str, optional
        By default, all. A column is named `FAMILY_KEY_W`, or `FAMILY_KEY` for all earlier rows:

        - `count`, `amount`: the number of rows, and the sum of their amounts
        - `amount-ratio`: the row's amount divided by their mean amount
        - `amount-peak`: their largest amount divided by the mean of all earlier rows
        - `amount-score`: the standard score of the row's amount among all earlier rows
        - `gap`, `age`: the time since the previous row, and since the first
        - `frauds`, `fraud-rate`: the number and the fraction of fraud labels
        - `since-fraud`, `since-normal`: the time since the latest row with such a label
        - `fraud-run`, `run-age`: the number of fraud labels since the last normal one, and the
          time since the first of their rows
        - `degree`: the number of earlier neighbours in a relation with a window of its own
        - `distinct`: `distinct_R_S` counts the values of key S in the earlier rows of key R
        - `overlap`: the paper's measure on the earlier rows of two keys
        - `hour`, `weekday`: in the graph's time zone, with Monday as 0

        If the rows are transfers, they add `transfer-count`, `total-amount`, `fan`, `pass-through`,
        `hold-time`, `cycles`, `scatter-gather` and `fraud-exposure`, which the page "Transfer
        features" defines.
    windows : str, float, datetime.timedelta, or an iterable of those, optional
        The window lengths: such as "7d" for dates, and else plain numbers. By default, up to four
        round lengths from the typical gap between the rows of a key to a third of the data's span.
    pairs : bool, default True
        Include the pairs of the first six keys. A pair has `distinct`, `overlap`, and the `count`,
        `amount-ratio`, `gap` and `fraud-rate` of the earlier rows that share both keys.

    Returns
    -------
    pandas.DataFrame
        A row per node, as float32. Times are in seconds for dates. A value is NaN if it is
        undefined, or if the row has no time or lacks the key.

    Raises
    ------
    CamostatsError
        If the graph has no times, or its nodes are accounts.

    Examples
    --------
    >>> import pandas as pd
    >>> import camostats as cs
    >>> table = pd.DataFrame({"card": ["x", "x", "x"], "day": [1, 2, 9], "paid": [10, 30, 50]})
    >>> graph = cs.build(table, same="card", time="day", amount="paid")
    >>> cs.compute_temporal_features(graph, ["count", "amount"], windows=7)
          count_card_7  count_card  amount_card_7  amount_card
    node
    0              0.0         0.0            0.0          0.0
    1              1.0         1.0           10.0         10.0
    2              1.0         2.0           30.0         40.0
    """
    if not core.has_timed_rows(graph):
        raise CamostatsError(
            f"temporal features need a node per row, with a time; build {graph.name} with --time, "
            "and without a --node that repeats"
        )
    families = [families] if isinstance(families, str) else list(families or TEMPORAL_FAMILIES)
    for family in families:
        if family not in TEMPORAL_FAMILIES:
            raise make_choice_error("temporal family", family, TEMPORAL_FAMILIES)
    view, order = core.create_past_view(graph, sort_ties=False)
    lengths = choose_windows(view) if windows is None else parse_windows(windows, graph.time_zone)
    statistics = list_temporal_statistics(view, lengths, families)
    statistics = [statistic for statistic in statistics if pairs or len(statistic.relations) < 2]
    names, rows = list_column_names(statistics), np.empty(graph.n_nodes, np.int32)
    rows[order] = np.arange(graph.n_nodes, dtype=np.int32)
    return pd.DataFrame(
        compute_temporal_matrix(view, statistics, rows), graph.nodes, names, copy=False
    )
