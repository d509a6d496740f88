"""Conversion of a Parquet edge list to a store by an external sort, within a memory limit."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from os import PathLike
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO
from urllib.parse import unquote

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from camostats.core import CleaningCounts, EdgeEntries, EdgeRelation, check_weights
from camostats.errors import CamostatsError
from camostats.io.arrays import mask_label_prefix
from camostats.io.edge_lists import EdgeListReader, find_edge_columns, find_nodes_path
from camostats.io.store import Entry, StoreWriter, open_store_writer
from camostats.io.tables.parquet import list_parquet_files, to_dataframe, translate_parquet_errors
from camostats.io.tables.reader import read_table
from camostats.parallel import get_available_memory, track_progress

_BYTES_PER_ROW = 600  # peak while a chunk with string ids is read, encoded and sorted
_BYTES_PER_KEY = 60  # peak while a block is merged
_BYTES_PER_INTEGER_ID, _BYTES_PER_STRING_ID = 100, 300
_MIN_CHUNK_ROWS, _MAX_CHUNK_ROWS = 2**14, 2**22
_INDEX_STRIDE = 1024  # a run's in-memory sparse index has one of this many keys

_Block = tuple[np.ndarray, np.ndarray | None]  # keys and their weights


def stream_to_store(
    source: str | PathLike[str],
    output: str | PathLike[str],
    *,
    memory: float | None = None,
    nodes: str | PathLike[str] | None = None,
    unlabelled_prefix: int = 0,
    encoding: str | None = None,
    **coding: Any,
) -> dict[str, CleaningCounts]:
    """Convert a Parquet edge list that may exceed the memory to a `.camo` store.

    The stored graph equals `camostats.load(source)`. Edges are sorted through a temporary file
    in the directory of `output`, at 24 bytes per edge or 40 with weights, so only per-node data
    must fit in memory.

    Parameters
    ----------
    source : str or path-like
        A Parquet file, or a directory of them. A subdirectory named `relation=NAME` supplies
        that column for its files.
    output : str or path-like
        The store, which is written atomically.
    memory : float, optional
        The limit for the whole process, in GB. By default, the available memory. A limit that is
        too low for the nodes raises `CamostatsError`.
    nodes : str or path-like, optional
        A table of labels and features. By default `edges.nodes.parquet` for `edges.parquet`, if
        that file exists.
    unlabelled_prefix : int, default 0
        The number of leading nodes whose labels are set to unknown.
    encoding : str, optional
        The encoding of `nodes`, if it is a text file. By default it is detected.
    **coding
        `fraud_value` and `normal_value`, as for `camostats.load`.

    Returns
    -------
    dict of str to CleaningCounts
        For each relation, the numbers of stored, dropped and symmetrised entries.

    Examples
    --------
    >>> import pandas as pd
    >>> import camostats as cs
    >>> from camostats.io.streaming import stream_to_store
    >>> pd.DataFrame({"source": [0, 1, 2], "target": [1, 2, 2]}).to_parquet("edges.parquet")
    >>> stream_to_store("edges.parquet", "graph.camo")["EDGES"].self_loops
    1
    >>> cs.load("graph.camo")["EDGES"].n_edges
    2
    """
    source, output = Path(source), Path(output)
    nodes = nodes or find_nodes_path(source)
    table = None if nodes is None else read_table(nodes, encoding=encoding)
    budget = _MemoryBudget(memory, table)
    reader = EdgeListReader(lambda: _iter_chunks(source, budget.row_count), table, budget.check_ids)
    graph = mask_label_prefix(reader.build_graph({}, **coding), unlabelled_prefix)
    sorters: dict[str, _EdgeSorter] = {}
    with open_store_writer(graph, output) as writer, TemporaryFile(dir=output.parent) as spill_file:
        for name, entries, has_weights in reader.iter_edges():
            sorters.setdefault(name, _EdgeSorter(name, spill_file)).add_run(entries, has_weights)
        block_size = budget.row_count * _BYTES_PER_ROW // _BYTES_PER_KEY
        return {
            sorter.name: sorter.write_relation(writer, graph.n_nodes, block_size)
            for sorter in sorters.values() or [_EdgeSorter("EDGES", spill_file)]
        }


class _MemoryBudget:
    """An equal division of the free memory between the current chunk and the per-node data."""

    def __init__(self, memory: float | None, nodes: pd.DataFrame | None) -> None:
        self.used = psutil.Process().memory_info().rss + 50e6
        self.used += 0 if nodes is None else 2 * nodes.memory_usage(deep=True).sum()
        self.limit = self.used + get_available_memory() if memory is None else memory * 1e9
        row_count = (self.limit - self.used) / 2 / _BYTES_PER_ROW
        self.row_count = int(np.clip(row_count, _MIN_CHUNK_ROWS, _MAX_CHUNK_ROWS))
        self.check_ids(pd.Index([]))

    def check_ids(self, ids: pd.Index) -> None:
        string_bytes = len(ids) * _BYTES_PER_STRING_ID + 4 * ids.nbytes
        node_bytes = len(ids) * _BYTES_PER_INTEGER_ID if ids.dtype.kind == "i" else string_bytes
        if self.used + node_bytes + self.row_count * _BYTES_PER_ROW > self.limit:
            required_bytes = self.used + 2 * max(node_bytes, _MIN_CHUNK_ROWS * _BYTES_PER_ROW)
            subject = f"{len(ids):,} nodes or more need" if len(ids) else "the program needs"
            raise CamostatsError(
                f"{subject} at least {required_bytes / 1e9 + 0.005:.2f} GB, and the limit is "
                f"{self.limit / 1e9:.2f} GB; raise --memory"
            )


def _iter_chunks(source: Path, max_rows: int) -> Iterator[pd.DataFrame]:
    """Yield the edge columns in chunks of up to `max_rows` rows, regardless of file sizes."""
    batches: list[pa.Table] = []
    row_count = 0
    with track_progress(f"Reading {source.name}") as advance:
        for path in list_parquet_files(source):
            for batch in _iter_batches(path, source, max_rows // 4 + 1):
                is_full = row_count + len(batch) > max_rows
                if batches and (is_full or batch.schema != batches[0].schema):
                    yield to_dataframe(pa.concat_tables(batches))
                    batches, row_count = [], 0
                    pa.default_memory_pool().release_unused()
                batches.append(batch)
                row_count += len(batch)
                advance(len(batch), "rows")
    if batches:
        yield to_dataframe(pa.concat_tables(batches))


def _iter_batches(path: Path, root: Path, batch_size: int) -> Iterator[pa.Table]:
    """Yield a file's edge columns, including Hive partitions such as `relation=X`."""
    pairs = (name.split("=", 1) for name in path.relative_to(root).parts[:-1] if "=" in name)
    partitions = {key: unquote(value) for key, value in pairs}
    with translate_parquet_errors(path):
        names = pq.read_schema(path).names
        roles = find_edge_columns(pd.DataFrame(columns=[*names, *partitions.keys() - names]))
        file_columns = [name for name in roles.values() if name in names]
        categorical = [name for name in file_columns if name == roles.get("relation")]
        options = {"read_dictionary": categorical, "pre_buffer": False, "buffer_size": 2**20}
        with pq.ParquetFile(path, **options) as file:
            for batch in file.iter_batches(batch_size, columns=file_columns, use_threads=False):
                columns = dict(zip(batch.column_names, batch.columns, strict=True))
                for name in (name for name in roles.values() if name not in names):
                    codes = np.zeros(len(batch), np.int8)
                    columns[name] = pa.DictionaryArray.from_arrays(codes, [partitions[name]])
                yield pa.table(columns)


@dataclass(frozen=True)
class _Run:
    """Sorted, distinct int64 keys in the spill file, followed by any float64 weights."""

    offset: int
    length: int
    sparse_index: np.ndarray
    has_weights: bool


@dataclass
class _KeySorter:
    """An external sort of keys, which removes duplicates and sums their weights."""

    title: str
    spill_file: BinaryIO
    runs: list[_Run] = field(default_factory=list)

    def add_run(self, keys: np.ndarray, weights: np.ndarray | None = None) -> None:
        keys, weights = _sort_distinct(keys, weights)
        offset = self.spill_file.seek(0, os.SEEK_END)
        self.runs.append(_Run(offset, len(keys), keys[::_INDEX_STRIDE].copy(), weights is not None))
        self.spill_file.write(keys.data)
        if weights is not None:
            self.spill_file.write(weights.data)

    def merge_runs(self, block_size: int, with_weights: bool = False) -> Iterator[_Block]:
        """Yield the keys in ascending, non-empty blocks of about `block_size`."""
        samples = np.concatenate([np.zeros(1, np.int64), *(run.sparse_index for run in self.runs)])
        # Even bounds keep keys that differ only in their last bit in the same block.
        bounds = np.unique(np.sort(samples)[:: max(block_size // _INDEX_STRIDE, 1)] & ~1).tolist()
        with track_progress(self.title, len(bounds)) as advance:
            for low, high in pairwise([*bounds, 2**63 - 1]):
                blocks = [self._read_key_range(run, low, high, with_weights) for run in self.runs]
                if any(len(keys) for keys, _ in blocks):
                    keys, weights = zip(*blocks, strict=True)
                    yield _sort_distinct(
                        np.concatenate(keys), np.concatenate(weights) if with_weights else None
                    )
                advance()

    def _read_key_range(self, run: _Run, low: int, high: int, with_weights: bool) -> _Block:
        """Return the keys of `run` with `low <= key < high`. A missing weight is 1."""
        first, last = np.searchsorted(run.sparse_index, [low, high]).tolist()
        start, stop = max(first - 1, 0) * _INDEX_STRIDE, min(last * _INDEX_STRIDE, run.length)
        keys = _read_array(self.spill_file, run.offset + 8 * start, stop - start, np.int64)
        first, last = np.searchsorted(keys, [low, high]).tolist()
        weights = np.ones(last - first) if with_weights else None
        if with_weights and run.has_weights:
            offset = run.offset + 8 * (run.length + start + first)
            weights = _read_array(self.spill_file, offset, last - first, np.float64)
        return keys[first:last], weights


class _EdgeSorter:
    """An external sort of one relation's edges.

    An undirected entry is the key `row << 32 | column << 1 | is_reversed`, in both directions. A
    directed entry is the key `target << 32 | source << 1`.
    """

    def __init__(self, name: str, spill_file: BinaryIO) -> None:
        self.name, self.spill_file = name, spill_file
        self.undirected = _KeySorter(f"Sorting {name}", spill_file)
        self.directed = _KeySorter(f"Sorting {name} by target", spill_file)
        self.has_direction = self.has_weights = False
        self.counts: Counter[str] = Counter()

    def add_run(self, entries: EdgeEntries, has_weights: bool) -> None:
        self.counts["stored"] += len(entries.sources)
        is_edge = entries.sources != entries.targets
        if (weights := entries.weights) is not None:
            if not np.isfinite(weights).all():
                raise CamostatsError("an edge's weight is infinite; use 1 for an edge, else 0")
            is_edge &= weights != 0
            self.counts["zeros"] += int(np.count_nonzero(weights == 0))
            self.counts["weights"] += int(np.count_nonzero((weights != 0) & (weights != 1)))
        sources, targets = entries.sources[is_edge], entries.targets[is_edge]
        self.counts["edges"] += len(sources)
        self.undirected.add_run(
            np.concatenate([_encode_keys(sources, targets), _encode_keys(targets, sources) | 1])
        )
        pairs = entries.list_ordered_pairs()
        self.directed.add_run(_encode_keys(pairs.targets, pairs.sources), pairs.weights)
        self.has_direction |= entries.has_direction
        self.has_weights |= has_weights

    def write_relation(self, writer: StoreWriter, n_nodes: int, block_size: int) -> CleaningCounts:
        """Merge the runs into CSR arrays in the store, about `block_size` keys at a time."""
        key_count = 0

        def iter_keys() -> Iterator[np.ndarray]:
            nonlocal key_count
            for keys, _ in self.undirected.merge_runs(block_size):
                key_count += len(keys)
                yield keys

        arrays = _write_rows(writer, iter_keys(), n_nodes, checksum=False)
        directed_count, counts = key_count // 2, self.counts
        counts["self_loops"] = counts["stored"] - counts["zeros"] - counts["edges"]
        counts["repeats"] = counts.pop("edges", 0) - directed_count
        counts["one_way"] = arrays["indices"]["length"] - directed_count
        cleaning = CleaningCounts.from_dict(counts)
        directed = self._write_directed(writer, n_nodes, block_size // 2)
        writer.add_relation(self.name, EdgeRelation.kind, arrays, cleaning, directed=directed)
        return cleaning

    def _write_directed(self, writer: StoreWriter, n_nodes: int, block_size: int) -> Entry | None:
        if not (self.has_direction or self.has_weights):
            return None
        weight_blocks: list[tuple[int, int]] = []  # offset and length in the spill file

        def iter_keys() -> Iterator[np.ndarray]:
            for keys, weights in self.directed.merge_runs(block_size, self.has_weights):
                if weights is not None:  # the store is written one array at a time
                    check_weights(weights)
                    weight_blocks.append((self.spill_file.seek(0, os.SEEK_END), len(weights)))
                    self.spill_file.write(weights.data)
                yield keys

        arrays = _write_rows(writer, iter_keys(), n_nodes, checksum=True)
        if self.has_weights:
            blocks = (_read_array(self.spill_file, *block, np.float64) for block in weight_blocks)
            arrays["weights"] = writer.write_array(blocks, np.float64)
        return {"arrays": arrays, "has_direction": self.has_direction}


def _write_rows(
    writer: StoreWriter, key_blocks: Iterator[np.ndarray], n_nodes: int, *, checksum: bool
) -> dict[str, Entry]:
    """Write the CSR arrays of ascending keys, ignoring the last bit of each."""
    indptr = np.zeros(n_nodes + 1, np.int64)

    def iter_column_indices() -> Iterator[np.ndarray]:
        for keys in key_blocks:
            pairs = _deduplicate_sorted(keys >> 1)
            rows = pairs >> 31
            indptr[rows[0] + 1 : rows[-1] + 2] += np.bincount(rows - rows[0])
            yield pairs & (2**31 - 1)

    indices = writer.write_array(iter_column_indices(), np.int32, checksum=checksum)
    offsets = writer.write_array([np.cumsum(indptr, out=indptr)], np.int64, checksum=checksum)
    return {"indptr": offsets, "indices": indices}


def _encode_keys(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return rows.astype(np.int64) << 32 | columns.astype(np.int64) << 1


def _read_array(file: BinaryIO, offset: int, length: int, dtype: type) -> np.ndarray:
    file.seek(offset)
    return np.frombuffer(file.read(8 * length), dtype)


def _sort_distinct(keys: np.ndarray, weights: np.ndarray | None) -> _Block:
    """Return the distinct `keys` in order, and the sum of their `weights`. May modify `keys`."""
    if weights is None:
        keys.sort()
        return _deduplicate_sorted(keys), None
    keys, inverse = np.unique(keys, return_inverse=True)
    return keys, np.bincount(inverse, weights).astype(np.float64, copy=False)


def _deduplicate_sorted(keys: np.ndarray) -> np.ndarray:
    is_first = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=is_first[1:])
    return keys if is_first.all() else keys[is_first]
