"""The temporal families: which statistics they contain, and their values on a past view.

Every function takes a result of `create_past_view`.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import combinations, product

import numpy as np

from camostats import core
from camostats.core import Graph, Histories, PastRelation
from camostats.features.neighbours import to_float32
from camostats.features.statistic import Statistic, create_windows
from camostats.features.temporal import scans
from camostats.features.temporal.scans import ACTIVITY_FAMILIES, LABEL_FAMILIES
from camostats.features.transfer.columns import (
    compute_transfer_statistics,
    estimate_transfer_memory,
)
from camostats.features.transfer.statistic import (
    ROW_TRANSFER_FAMILIES,
    TransferStatistic,
    list_transfer_statistics,
)
from camostats.parallel import map_row_blocks, open_thread_pool, require_memory

_CALENDAR_FAMILIES = ("hour", "weekday")
TEMPORAL_FAMILIES = (
    *ACTIVITY_FAMILIES, *LABEL_FAMILIES, "degree", "distinct", "overlap", *_CALENDAR_FAMILIES,
    *ROW_TRANSFER_FAMILIES,
)  # fmt: skip

_AMOUNT_FAMILIES = ("amount", "amount-ratio", "amount-peak", "amount-score")
_WINDOWED_FAMILIES = ("count", "amount", "amount-ratio", "amount-peak", "frauds", "fraud-rate")
_PAIR_FAMILIES = ("count", "amount-ratio", "gap", "fraud-rate")  # only "count" has windows
_MAX_PAIRED_KEYS = 6
_EPOCH_WEEKDAY = 3  # 1970-01-01 was a Thursday, and Monday is 0


def list_temporal_statistics(
    view: Graph, windows: Sequence[float], families: Collection[str] = TEMPORAL_FAMILIES
) -> list[Statistic]:
    """List the statistics of `view` that belong to `families`, in column order."""
    relations = _get_relations(view)
    finite = create_windows(windows, view.time_zone)
    key_names = [
        name for name, relation in relations.items() if relation.histories.keys is not None
    ]
    statistics = []
    for name, family in product(relations, (*ACTIVITY_FAMILIES, *LABEL_FAMILIES)):
        family_windows = [*finite, None] if family in _WINDOWED_FAMILIES else [None]
        statistics += [Statistic(family, (name,), window=window) for window in family_windows]
    statistics += [Statistic("degree", (name,)) for name in relations if relations[name].has_window]
    for pair in combinations(key_names[:_MAX_PAIRED_KEYS], 2):
        statistics += [Statistic("count", pair, window=window) for window in finite]
        statistics += [Statistic(family, pair) for family in (*_PAIR_FAMILIES, "overlap")]
        statistics += [Statistic("distinct", pair), Statistic("distinct", pair[::-1])]
    statistics += [Statistic(family) for family in _CALENDAR_FAMILIES if view.time_zone]
    statistics += list_transfer_statistics(view, windows, families, needs_times=True)
    excluded = _AMOUNT_FAMILIES if view.amounts is None else ()
    return [
        entry for entry in statistics if entry.family in families and entry.family not in excluded
    ]


def compute_temporal_matrix(
    view: Graph, statistics: Sequence[Statistic], rows: np.ndarray, leading_columns: int = 0
) -> np.ndarray:
    """Return the `statistics` of the distinct `rows` as float32, after `leading_columns`."""
    column_count = leading_columns + len(statistics)
    job = f"{column_count:,} temporal features of {len(rows):,} rows"
    transfer_columns = {
        s: c for c, s in enumerate(statistics, leading_columns) if isinstance(s, TransferStatistic)
    }
    scratch_bytes = estimate_transfer_memory(view, list(transfer_columns))
    require_memory(
        4.0 * len(rows) * column_count + scratch_bytes, job, "use fewer relations or families"
    )
    writer = _MatrixWriter(view, rows, column_count)
    columns_by_keys: dict[frozenset[str], dict[Statistic, int]] = defaultdict(dict)
    for column, statistic in enumerate(statistics, leading_columns):
        if statistic not in transfer_columns:
            columns_by_keys[frozenset(statistic.relations)][statistic] = column
    with open_thread_pool():
        for columns in columns_by_keys.values():
            writer.write_columns(columns)
        for statistic, values in compute_transfer_statistics(view, list(transfer_columns)):
            writer.matrix[:, transfer_columns[statistic]] = to_float32(values[rows])
    return writer.matrix


class _MatrixWriter:
    def __init__(self, view: Graph, rows: np.ndarray, column_count: int) -> None:
        assert view.times is not None
        self.view, self.rows, self.relations = view, rows, _get_relations(view)
        self.matrix = np.empty((len(rows), column_count), np.float32)
        self.nodes = np.empty(view.n_nodes, scans.NODE)
        label_times = view.times if view.label_times is None else view.label_times
        # Without amounts, no family reads them.
        amounts = view.times if view.amounts is None else view.amounts
        scans.fill_nodes(
            view.times, amounts, view.labels, label_times, rows.astype(np.int32), self.nodes
        )

    def write_columns(self, columns: dict[Statistic, int]) -> None:
        """Fill the `columns` of one key, of one pair of keys, or of no key."""
        if not (names := next(iter(columns)).relations):
            for statistic, column in columns.items():
                self.matrix[:, column] = self._compute_calendar(statistic.family)
            return
        first, *others = (self.relations[name].histories for name in names)
        histories = first.intersect(*others) if others else first
        _scan_histories(histories, self.nodes, columns, self.matrix)
        for statistic, column in columns.items():
            if statistic.family == "degree":
                self.matrix[:, column] = self.relations[names[0]].degrees[self.rows]
        if pair_columns := {
            s: c for s, c in columns.items() if s.family in ("distinct", "overlap")
        }:
            self._write_pair_counts(pair_columns, histories)
        is_missing = np.isnan(self.nodes["time"]) if histories.keys is None else histories.keys < 0
        if is_missing.any():
            self.matrix[np.ix_(is_missing[self.rows], list(columns.values()))] = np.nan

    def _write_pair_counts(self, columns: dict[Statistic, int], shared: Histories) -> None:
        """Fill the families "distinct" and "overlap" of the keys whose intersection is `shared`."""
        assert shared.keys is not None
        nodes, first_nodes = self.nodes.copy(), shared.members[shared.offsets[:-1]]
        nodes["amount"] = 0  # the first row of each pair of keys adds one distinct value
        nodes["amount"][first_nodes] = shared.keys[first_nodes] >= 0

        def count_rows(histories: Histories) -> np.ndarray:
            """Return the number of earlier rows and of distinct pairs, with shape (2, rows)."""
            counts = np.empty((len(self.rows), 2), np.float32)
            _scan_histories(
                histories, nodes, {Statistic("count"): 0, Statistic("amount"): 1}, counts
            )
            return counts.T

        counts = {
            name: count_rows(self.relations[name].histories)
            for name in next(iter(columns)).relations
        }
        for statistic, column in columns.items():
            (first_counts, values), (second_counts, _) = (
                counts[name] for name in statistic.relations
            )
            if statistic.family == "overlap":
                products = first_counts * second_counts
                values = count_rows(shared)[0] / np.log(np.where(products > 1, products, np.nan))
            self.matrix[:, column] = values

    def _compute_calendar(self, family: str) -> np.ndarray:
        seconds = core.to_local_seconds(self.nodes["time"][self.rows], self.view.time_zone or "UTC")
        days = np.floor(seconds / core.SECONDS_PER_DAY)
        if family == "hour":
            return np.floor((seconds - days * core.SECONDS_PER_DAY) / 3600)
        return (days + _EPOCH_WEEKDAY) % 7


def _scan_histories(
    histories: Histories, nodes: np.ndarray, columns: dict[Statistic, int], out: np.ndarray
) -> None:
    """Fill the `columns` of `out` that a kernel computes, with a block of sequences per thread."""
    members, offsets, is_keyed = histories.members, histories.offsets, histories.keys is not None
    windows, jobs = sorted({np.inf, *(statistic.length for statistic in columns)}), []
    for scan, families in (
        (scans.scan_activity, ACTIVITY_FAMILIES),
        (scans.scan_labels, LABEL_FAMILIES),
    ):
        slots = np.full((len(families), len(windows)), -1)
        for statistic, column in columns.items():
            if statistic.family in families:
                slots[families.index(statistic.family), windows.index(statistic.length)] = column
        jobs += [(scan, slots)] * int(slots.max() >= 0)

    def scan_block(start: int, stop: int) -> None:
        block_offsets = offsets[start : stop + 1]
        sequences = members, block_offsets, is_keyed, int(np.diff(block_offsets).max(initial=0))
        for scan, slots in jobs:
            scan(sequences, nodes, np.array(windows), slots, out)

    map_row_blocks(scan_block, offsets)


def _get_relations(view: Graph) -> dict[str, PastRelation]:
    return {name: r for name, r in view.relations.items() if isinstance(r, PastRelation)}
