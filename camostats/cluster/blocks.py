"""Worker-side code: a block of the rows of a relation, and the tasks that process it."""

import socket
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from camostats import parallel
from camostats.core import (
    DirectedRelation,
    EdgeRelation,
    make_readonly,
    multiply_directed_rows,
    multiply_rows,
    scan_rows,
)
from camostats.errors import CamostatsError
from camostats.parallel import CsrRows

_CHECKSUM_SAMPLE_SIZE = 64

CsrRelation = EdgeRelation | DirectedRelation
Rows = tuple[np.ndarray, ...]  # `CsrRows`, followed by the weights if there are any


@dataclass(frozen=True)
class StoredRows:
    """The location of rows `start` to `stop` in a store, and their checksum on the client."""

    path: Path
    file_size: int
    indptr_offset: int
    indices_offset: int
    n_nodes: int
    start: int
    stop: int
    checksum: int
    weights_offset: int | None = None

    def open(self) -> Rows:
        """Memory-map the rows and validate them, since the kernels do not check bounds."""
        worker = f"the worker on {socket.gethostname()}"
        remedy = "every worker needs the same store at the same path"
        try:
            with self.path.open("rb") as file:
                buffer = parallel.MappedFile(file)
        except (OSError, ValueError):
            raise CamostatsError(f"{worker} cannot read {self.path}; {remedy}") from None
        if len(buffer) == self.file_size:
            indptr = np.frombuffer(buffer, np.int64, self.n_nodes + 1, self.indptr_offset)
            indices = self._map_entries(buffer, np.int32, self.indices_offset)
            rows: Rows = indptr[self.start : self.stop + 1], indices
            if self.weights_offset is not None:
                rows += (self._map_entries(buffer, np.float64, self.weights_offset),)
            is_same_content = _compute_checksum(*rows) == self.checksum
            if is_same_content and scan_rows((rows[0], indices), self.start, self.n_nodes)[0]:
                return rows
        raise CamostatsError(f"{worker} has different content in {self.path}; {remedy}")

    def _map_entries(self, buffer: parallel.MappedFile, dtype: type, offset: int) -> np.ndarray:
        max_entry_count = (self.file_size - offset) // np.dtype(dtype).itemsize
        return np.frombuffer(buffer, dtype, max_entry_count, offset)


class RowBlock:
    """Consecutive CSR rows, pickled by reference if they are in a mapped store, else by value."""

    def __init__(self, source: StoredRows | Rows) -> None:
        self.source = source
        self._rows: Rows | None = None

    @classmethod
    def from_relation(cls, relation: CsrRelation, start: int, stop: int) -> Self:
        indptr, entries = relation.indptr[start : stop + 1], [relation.indices]
        if isinstance(relation, DirectedRelation) and relation.weights is not None:
            entries.append(relation.weights)
        locations = [parallel.locate_in_file(a) or (None, 0) for a in (relation.indptr, *entries)]
        (file, *other_files), offsets = zip(*locations, strict=True)
        if file is None or any(other is not file for other in other_files):
            return cls((indptr - indptr[0], *(array[indptr[0] : indptr[-1]] for array in entries)))
        location = file.path, len(file), offsets[0], offsets[1]
        checksum = _compute_checksum(indptr, *entries)
        return cls(StoredRows(*location, relation.n_nodes, start, stop, checksum, *offsets[2:]))

    @property
    def rows(self) -> Rows:
        if self._rows is None:
            rows = self.source.open() if isinstance(self.source, StoredRows) else self.source
            self._rows = tuple(map(make_readonly, rows, (np.int64, np.int32, np.float64)))
        parallel.require_unchanged(self._rows[1])
        return self._rows

    def __reduce__(self) -> tuple[type, tuple[StoredRows | Rows]]:
        return RowBlock, (self.source,)

    def __sizeof__(self) -> int:
        """Return the transfer size in bytes, which Dask uses to assign tasks to workers."""
        return 0 if isinstance(self.source, StoredRows) else sum(a.nbytes for a in self.source)


def identity(value: object) -> object:
    """Return `value`. As a task, this stores `value` on a worker."""
    return value


def run_kernel(function: Callable[..., np.ndarray], *arguments: Any) -> np.ndarray:
    """Return `function(*arguments)`, with each `RowBlock` replaced by its rows."""
    with parallel.open_thread_pool(1):  # Dask already runs one task per worker thread
        return function(*(arg.rows if isinstance(arg, RowBlock) else arg for arg in arguments))


def multiply_block(rows: CsrRows, values: np.ndarray, is_quantized: bool) -> np.ndarray:
    """Return the result of `multiply_rows` in a new array."""
    out = np.empty(len(rows[0]) - 1)
    multiply_rows(*rows, values, out, is_quantized=is_quantized)
    return out


def multiply_directed_block(rows: Rows, values: np.ndarray) -> np.ndarray:
    """Return the result of `multiply_directed_rows` in a new array."""
    out = np.empty(len(rows[0]) - 1)
    multiply_directed_rows((rows[0], rows[1], rows[2] if len(rows) > 2 else None), values, out)
    return out


def _compute_checksum(indptr: np.ndarray, *entry_arrays: np.ndarray) -> int:
    """Return the CRC-32 of `indptr` and a sample of the entries, to avoid reading all of them."""
    checksum = zlib.crc32(indptr.data)
    for array in entry_arrays:
        entries = array[indptr[0] : indptr[-1]]
        sample = entries[:: len(entries) // _CHECKSUM_SAMPLE_SIZE + 1]
        checksum = zlib.crc32(sample.tobytes(), checksum)
    return checksum
