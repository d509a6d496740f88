"""A table of chosen statistics: those of the profile, node features, and the user's columns."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from camostats.core import Graph, derive_arrival_times
from camostats.errors import CamostatsError, format_list, make_choice_error
from camostats.features import resemblance
from camostats.features.catalogue import list_profile_statistics, resolve_statistic
from camostats.features.families import SCRATCH_BYTES_PER_NODE
from camostats.features.neighbours import compute_neighbour_means
from camostats.features.statistic import CustomStatistic, Statistic, list_column_names
from camostats.features.structural.cohesion import compute_clustering, compute_core_numbers
from camostats.features.structural.overlap import overlap
from camostats.features.structural.pagerank import pagerank
from camostats.features.temporal.table import compute_temporal_features
from camostats.features.transfer.columns import compute_transfer_statistics
from camostats.features.transfer.statistic import TransferStatistic
from camostats.parallel import (
    get_thread_count,
    open_thread_pool,
    require_memory,
    run_concurrently,
    track_progress,
)

_MAX_THREADS = 4  # each holds the scratch arrays of one family

Column: TypeAlias = str | pd.Series | pd.DataFrame
Columns: TypeAlias = Column | Iterable[Column]


def compute_statistic_table(graph: Graph, statistics: Columns | None = None) -> pd.DataFrame:
    """Compute statistics of the camouflage profile, and align your own columns with them.

    Parameters
    ----------
    graph : Graph
        The graph.
    statistics : str, pandas.Series, pandas.DataFrame, or an iterable of those, optional
        A string names a statistic of the profile, such as `clustering_UPU`, or else a feature of
        `graph`. A Series or a DataFrame is indexed by any of the nodes, in any order. By default,
        all statistics that the data supports; the page "Profile" defines them.

    Returns
    -------
    pandas.DataFrame
        A row per node and a column per statistic, with NaN for undefined values.

    Examples
    --------
    >>> import camostats as cs
    >>> graph = cs.synthetic(200, n_relations=1)
    >>> list(cs.compute_statistic_table(graph))[:4]
    ['degree_UPU', 'pagerank_UPU', 'neighbour_degree_UPU', 'clustering_UPU']
    >>> cs.compute_statistic_table(graph, ["core_number_UPU", "x0"]).shape
    (200, 2)
    """
    entries: Sequence[Statistic | pd.Series]
    if statistics is None:
        entries = computed = list_profile_statistics(graph)
    else:
        entries = list(_resolve_columns(graph, statistics))
        computed = [entry for entry in entries if isinstance(entry, Statistic)]
    list_column_names(dict.fromkeys(computed))
    names = pd.Index([e.column if isinstance(e, Statistic) else str(e.name) for e in entries])
    require_unique_columns(names)
    require_memory(
        graph.n_nodes * (8.0 * len(names) + SCRATCH_BYTES_PER_NODE),
        f"a table of {len(names):,} statistics for {graph.n_nodes:,} nodes",
        "use fewer relations",
    )
    values = _compute_statistics(graph, computed)
    columns = [values[e] if isinstance(e, Statistic) else e.array for e in entries]
    return pd.DataFrame(dict(zip(names, columns, strict=True)), graph.nodes, copy=False)


def require_unique_columns(names: pd.Index) -> None:
    if names.has_duplicates:
        duplicates = format_list(names[names.duplicated()])
        raise CamostatsError(f"table has duplicate columns: {duplicates}; keep one of each")


def locate_table_rows(graph: Graph, table: pd.DataFrame) -> np.ndarray | slice:
    """Validate the columns and index of `table`, and return the row in `graph` of each node."""
    require_unique_columns(table.columns)
    if table.index.equals(graph.nodes):
        return slice(None)
    rows = graph.locate(table.index)
    if (is_invalid := (rows < 0) | pd.Index(rows).duplicated()).any():
        raise CamostatsError(
            f"table must be indexed by the nodes of {graph.name}, each at most once; "
            f"unknown or duplicate ids: {format_list(table.index[is_invalid], 5)}"
        )
    return rows


def get_numeric_column(table: pd.DataFrame, column: Hashable) -> np.ndarray:
    if not pd.api.types.is_numeric_dtype(table[column]):
        raise CamostatsError(
            f"column {column} has dtype {table[column].dtype}, expected a numeric dtype"
        )
    return table[column].to_numpy(dtype=np.float64, na_value=np.nan)


def _resolve_columns(graph: Graph, columns: Columns) -> Iterator[Statistic | pd.Series]:
    """Yield the record of each named statistic, and each other column aligned with the nodes."""
    for entry in [columns] if isinstance(columns, Column) else columns:
        if isinstance(entry, pd.Series | pd.DataFrame):
            table = entry.to_frame(entry.name or "value") if isinstance(entry, pd.Series) else entry
            rows = locate_table_rows(graph, table)
            if not isinstance(rows, slice):
                table = table.set_axis(rows).reindex(range(graph.n_nodes))
            yield from (column for _, column in table.items())
        elif not isinstance(entry, str):
            raise CamostatsError(
                f"a statistic must be a name, a Series or a DataFrame, got {type(entry).__name__}; "
                "wrap an array as pandas.Series(values, graph.nodes, name=...)"
            )
        elif not isinstance(statistic := resolve_statistic(graph, entry), CustomStatistic):
            yield statistic
        elif entry in graph.features:
            yield graph.features[entry]
        else:
            choices = [*(known.column for known in list_profile_statistics(graph)), *graph.features]
            raise make_choice_error("statistic", entry, choices)


def _compute_statistics(
    graph: Graph, statistics: Sequence[Statistic]
) -> dict[Statistic, np.ndarray]:
    """Compute the families concurrently. Those of transfers, and of time, share their indices."""
    families = defaultdict(list)
    for statistic in statistics:
        family = "gap" if statistic.family == "amount-ratio" else statistic.family
        families["transfer" if isinstance(statistic, TransferStatistic) else family].append(
            statistic
        )
    values: dict[Statistic, np.ndarray] = {}

    def compute_members(family: str, members: list[Statistic]) -> None:
        values.update(zip(members, _compute_family(graph, family, members), strict=True))
        advance()

    with (
        track_progress("Statistics", len(families)) as advance,
        open_thread_pool(min(get_thread_count(), _MAX_THREADS)),
    ):
        run_concurrently([partial(compute_members, *entry) for entry in families.items()])
    return values


def _compute_family(graph: Graph, family: str, members: list[Any]) -> Iterable[np.ndarray]:
    names = [name for statistic in members for name in statistic.relations]
    relations = [graph.relations[name] for name in names]
    match family:
        case "degree":
            return (relation.degrees for relation in relations)
        case "overlap":
            return overlap(graph, [statistic.relations for statistic in members]).to_numpy().T
        case "pagerank":
            return pagerank(graph, names).to_numpy().T
        case "neighbour-degree":
            return (compute_neighbour_means(r, r.degrees[:, None])[:, 0] for r in relations)
        case "clustering":
            return map(compute_clustering, relations)
        case "core-number":
            return map(compute_core_numbers, relations)
        case "feature-distance":
            return resemblance.compute_feature_distances(graph, names).values()
        case "normal-share":
            return (resemblance.compute_normal_shares(r, graph.labels) for r in relations)
        case "gap":
            families = {statistic.family for statistic in members}
            table = compute_temporal_features(graph, families, windows=[], pairs=False)
            return (table[statistic.column].to_numpy() for statistic in members)
        case "transfer":
            values = dict(compute_transfer_statistics(graph, members))
            return map(values.__getitem__, members)
        case _:  # active-time
            assert graph.times is not None
            return [graph.times - derive_arrival_times(graph.events, graph.times)]
