"""The kernels that scan the histories of one key, or of one pair of keys, in time order.

For a row at time t, the window w holds the rows, or the labels, with times in [t − w, t). The last
of `windows` is infinite. Sums restart in each sequence, so no later or unrelated row affects their
rounding.

A kernel writes the value of family f and window w to column `slots[f, w]` of the node's row of
`out`, unless either index is −1. A family without windows uses the last. Undefined values are NaN.
"""

import math

import numpy as np

from camostats.core import FRAUD, UNKNOWN, prefetch_item
from camostats.parallel import kernel

ACTIVITY_FAMILIES = ("count", "amount", "amount-ratio", "amount-peak", "amount-score", "gap", "age")
COUNT, AMOUNT, AMOUNT_RATIO, AMOUNT_PEAK, AMOUNT_SCORE, GAP, AGE = range(len(ACTIVITY_FAMILIES))
LABEL_FAMILIES = ("frauds", "fraud-rate", "since-fraud", "since-normal", "fraud-run", "run-age")
FRAUDS, FRAUD_RATE, SINCE_FRAUD, SINCE_NORMAL, FRAUD_RUN, RUN_AGE = range(len(LABEL_FAMILIES))

# The inputs of a node form a record, so that reading them costs one cache miss. `label_time` is at
# least `time`, or NaN if the label is never usable. `row` is the node's row of `out`.
NODE = np.dtype(
    [("time", "f8"), ("amount", "f8"), ("label_time", "f8"), ("row", "i4"), ("label", "i4")]
)

# `(members, offsets, is_keyed)` of `Histories`, and the length of the longest sequence. `offsets`
# may cover only some of the sequences.
Sequences = tuple[np.ndarray, np.ndarray, bool, int]

_MAX_FLOAT32 = float(np.finfo(np.float32).max)
_VALUES_PER_CACHE_LINE = 16
_PREFETCH_DISTANCE = 24  # in nodes
# A window drops one row per step on average. Steps without a branch avoid most mispredictions.
_UNCONDITIONAL_STEPS = 3


@kernel
def fill_nodes(
    times: np.ndarray, amounts: np.ndarray, labels: np.ndarray, label_times: np.ndarray,
    rows: np.ndarray, nodes: np.ndarray,
) -> None:  # fmt: skip
    """Fill `nodes` from arrays of the same shape (N,). Node `rows[i]` gets row i."""
    for i in range(len(nodes)):
        node, label_time = nodes[i], times[i] if label_times[i] < times[i] else label_times[i]
        node.time, node.amount, node.label, node.row = times[i], amounts[i], labels[i], -1
        node.label_time = np.nan if labels[i] == UNKNOWN or math.isnan(times[i]) else label_time
    for row, i in enumerate(rows):
        nodes[i].row = row


@kernel
def scan_activity(
    sequences: Sequences, nodes: np.ndarray, windows: np.ndarray, slots: np.ndarray, out: np.ndarray
) -> None:
    """Write the `ACTIVITY_FAMILIES` of `nodes`, which has shape (N,) and the type `NODE`."""
    (members, offsets, is_keyed, size), last = sequences, len(windows) - 1
    has_ratios, flat_out = slots[AMOUNT_RATIO:].max() >= 0, out.reshape(-1)
    # Prefix sums over the finite amounts: of 1, of the amount, and of Welford's squared deviation.
    counts, sums, squares = np.zeros(size + 1), np.zeros(size + 1), np.zeros(size + 1)
    # `peaks[:peak_count]` are the earlier rows whose amount exceeds that of every row after them.
    history, peaks = np.empty(size, NODE), np.empty(size, np.int64)
    starts, first_peaks = np.empty(len(windows), np.int64), np.empty(len(windows), np.int64)
    columns = _find_column_range(slots)
    for sequence in range(len(offsets) - 1):
        length = _gather_nodes(members, offsets[sequence], offsets[sequence + 1], nodes, history)
        for i in range(length):
            amount, is_finite = history[i].amount, math.isfinite(history[i].amount)
            counts[i + 1], sums[i + 1] = (
                counts[i] + is_finite,
                sums[i] + (amount if is_finite else 0),
            )
            squares[i + 1] = squares[i]
            if has_ratios and is_finite and counts[i]:
                squares[i + 1] += (amount - sums[i] / counts[i]) ** 2 * counts[i] / counts[i + 1]
        for w in range(len(windows)):
            starts[w] = first_peaks[w] = 0
        stop = peak_count = 0
        for i in range(0 if is_keyed else length - 1, length):
            time, amount, row = history[i].time, history[i].amount, history[i].row
            position = min(offsets[sequence] + i + _PREFETCH_DISTANCE // 2, len(members) - 1)
            _prefetch_row(flat_out, nodes[members[position]].row * out.shape[1], columns)
            if row < 0:
                continue
            while history[np.uint64(stop)].time < time:
                candidate = history[stop].amount
                if has_ratios and math.isfinite(candidate):
                    while peak_count and history[peaks[peak_count - 1]].amount <= candidate:
                        peak_count -= 1
                    for w in range(len(windows)):
                        first_peaks[w] = min(first_peaks[w], peak_count)
                    peaks[peak_count] = stop
                    peak_count += 1
                stop += 1
            for w in range(len(windows)):
                start = starts[w]
                for _ in range(_UNCONDITIONAL_STEPS):
                    start += time - history[np.uint64(start)].time > windows[w]
                while time - history[np.uint64(start)].time > windows[w]:
                    start += 1
                starts[w], total = start, sums[np.uint64(stop)] - sums[np.uint64(start)]
                _write_value(out, row, slots[COUNT, w], stop - start)
                _write_value(out, row, slots[AMOUNT, w], total)
                if has_ratios:
                    while first_peaks[w] < peak_count and peaks[first_peaks[w]] < start:
                        first_peaks[w] += 1
                    has_peak = first_peaks[w] < peak_count
                    peak = history[peaks[first_peaks[w]]].amount if has_peak else np.nan
                    _write_value(out, row, slots[AMOUNT_PEAK, w], peak * counts[stop] / sums[stop])
                    _write_value(
                        out,
                        row,
                        slots[AMOUNT_RATIO, w],
                        amount * (counts[stop] - counts[start]) / total,
                    )
            if has_ratios:
                deviation = math.sqrt(squares[stop] / (counts[stop] - 1))
                _write_value(
                    out,
                    row,
                    slots[AMOUNT_SCORE, last],
                    (amount - sums[stop] / counts[stop]) / deviation,
                )
                _write_value(
                    out, row, slots[GAP, last], time - history[stop - 1].time if stop else np.nan
                )
                _write_value(out, row, slots[AGE, last], time - history[0].time if stop else np.nan)


@kernel
def scan_labels(
    sequences: Sequences, nodes: np.ndarray, windows: np.ndarray, slots: np.ndarray, out: np.ndarray
) -> None:
    """Write the `LABEL_FAMILIES` of `nodes`, which has shape (N,) and the type `NODE`."""
    (members, offsets, is_keyed, size), last = sequences, len(windows) - 1
    history, known, flat_out = np.empty(size, NODE), np.empty(size, NODE), out.reshape(-1)
    frauds = np.zeros(size + 1)  # prefix sums, in the order in which the labels arrive
    starts = np.empty(len(windows), np.int64)
    columns = _find_column_range(slots)
    for sequence in range(len(offsets) - 1):
        length = _gather_nodes(members, offsets[sequence], offsets[sequence + 1], nodes, history)
        label_count = _sort_by_label_time(history, length, known)
        for w in range(len(windows)):
            starts[w] = 0
        stop = run = 0
        last_fraud = last_normal = run_start = np.nan
        for i in range(0 if is_keyed else length - 1, length):
            time, row = history[i].time, history[i].row
            position = min(offsets[sequence] + i + _PREFETCH_DISTANCE // 2, len(members) - 1)
            _prefetch_row(flat_out, nodes[members[position]].row * out.shape[1], columns)
            if row < 0:
                continue
            while stop < label_count and known[stop].label_time < time:
                is_fraud, row_time = known[stop].label == FRAUD, known[stop].time
                if is_fraud:
                    last_fraud, run_start = (
                        np.fmax(last_fraud, row_time),
                        np.fmin(run_start, row_time),
                    )
                else:
                    last_normal, run_start = np.fmax(last_normal, row_time), np.nan
                run, frauds[stop + 1] = is_fraud * (run + 1), frauds[stop] + is_fraud
                stop += 1
            for w in range(len(windows)):
                start = starts[w]
                while start < stop and time - known[np.uint64(start)].label_time > windows[w]:
                    start += 1
                starts[w], fraud_count = start, frauds[stop] - frauds[start]
                _write_value(out, row, slots[FRAUDS, w], fraud_count)
                _write_value(out, row, slots[FRAUD_RATE, w], fraud_count / (stop - start))
            _write_value(out, row, slots[SINCE_FRAUD, last], time - last_fraud)
            _write_value(out, row, slots[SINCE_NORMAL, last], time - last_normal)
            _write_value(out, row, slots[FRAUD_RUN, last], run)
            _write_value(out, row, slots[RUN_AGE, last], time - run_start)


@kernel
def _write_value(out: np.ndarray, row: int, slot: int, value: float) -> None:
    if slot >= 0:
        out[np.uint64(row), np.uint64(slot)] = value if abs(value) <= _MAX_FLOAT32 else np.nan


@kernel
def _find_column_range(slots: np.ndarray) -> tuple[int, int]:
    first = last = slots.max()
    for slot in slots.flat:
        first = slot if 0 <= slot < first else first
    return first, last


@kernel
def _prefetch_row(flat_out: np.ndarray, row_offset: int, columns: tuple[int, int]) -> None:
    """Load the cache lines of one row of `out`, from its first column to its last."""
    if row_offset >= 0:
        for column in range(columns[0], columns[1], _VALUES_PER_CACHE_LINE):
            prefetch_item(flat_out, row_offset + column)
        prefetch_item(flat_out, row_offset + columns[1])


@kernel
def _gather_nodes(
    members: np.ndarray, start: int, stop: int, nodes: np.ndarray, history: np.ndarray
) -> int:
    """Copy `nodes[members[start:stop]]` to `history`, and return the length."""
    for position in range(start, stop):
        prefetch_item(nodes, members[min(position + _PREFETCH_DISTANCE, len(members) - 1)])
        history[np.uint64(position - start)] = nodes[np.uint32(members[np.uint64(position)])]
    return stop - start


@kernel
def _sort_by_label_time(history: np.ndarray, length: int, known: np.ndarray) -> int:
    """Copy the nodes with a label time to `known`, stably sorted by it, and return their count."""
    count, is_sorted = 0, True
    for i in range(length):
        if not math.isnan(history[i].label_time):
            is_sorted &= not count or known[count - 1].label_time <= history[i].label_time
            known[count] = history[i]
            count += 1
    if not is_sorted:
        order = np.argsort(history[:length]["label_time"].copy(), kind="mergesort")  # NaN is last
        for i in range(count):
            known[i] = history[order[i]]
    return count
