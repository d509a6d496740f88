"""A reader for version 2 of the format of `dgl.save_graphs`, which does not require DGL."""

import logging
import math
import mmap
import struct
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from camostats.core import EdgeEntries, Graph, check_offsets
from camostats.errors import CamostatsError
from camostats.io.arrays import EdgeLoader, build_from_heterograph, find_edge_weights

log = logging.getLogger("camostats")

# Each serialised object starts with the 64-bit magic number of its class.
_FILE_MAGIC = 0xDD2E4FF046B4A13F
_HETEROGRAPH_MAGIC = 0xDD589FBE35224ABF
_METAGRAPH_MAGIC = 0xDD3C5FFE20046ABF
_UNIT_GRAPH_MAGIC = 0xDD2E60F0F6B4A127
_COO_MAGIC = 0xDD61FFD305DFF127
_CSR_MAGIC = 0xDD6CD31205DFF127
_ARRAY_MAGIC = 0xDD5E40F096B4A13F

_COO, _CSR, _CSC = 1, 2, 4  # the bits of a format mask
_HEADER_BYTES = 4096
_MAX_VECTOR_LENGTH = 10_000
_DTYPE_KINDS = {0: "i", 1: "u", 2: "f", 4: "bfloat", 6: "u"}  # by DLPack type code

Item = TypeVar("Item")


def read_dgl(path: Path, **coding: Any) -> Graph:
    """Read the first graph of a DGL file, through a memory map."""
    with path.open("rb") as file:
        try:
            reader = _DglReader(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
            magic, version, _, graph_count = reader.read_struct("QQQQ")
            if magic == _FILE_MAGIC and version == 1:
                raise CamostatsError(
                    f"{path} has DGL's old format, version 1; with DGL 0.5 or later, run "
                    "dgl.save_graphs(new_path, dgl.load_graphs(old_path)[0])"
                )
            _require(magic == _FILE_MAGIC and version == 2, "unknown magic number or version")
            if not graph_count:
                raise CamostatsError(f"{path} contains no graph; save it again")
            graph = build_from_heterograph(*reader.read_first_graph(), **coding)
        except CamostatsError:
            raise
        except (ValueError, LookupError, TypeError, OverflowError, struct.error) as error:
            raise CamostatsError(
                f"{path} is truncated, or is not a DGL file ({error}); copy or save it again"
            ) from None
    if graph_count > 1:
        log.warning(f"{path} contains {graph_count:,} graphs, and the first was read")
    return graph


def _convert_csr_to_coo(indptr: np.ndarray, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    check_offsets(indptr, len(indices))
    return np.repeat(np.arange(len(indptr) - 1, dtype=np.int32), np.diff(indptr)), indices


def _load_entries(
    matrix_format: int, matrix: list[np.ndarray], edge_data: dict[str, np.ndarray]
) -> EdgeEntries:
    """Return the edges of a result of `read_matrix`, with their weights from `edge_data`."""
    rows, columns, edge_ids = matrix
    if matrix_format != _COO:
        rows, columns = _convert_csr_to_coo(rows, columns)
    weights = find_edge_weights(edge_data, len(columns))
    if weights is not None and len(edge_ids):
        weights = weights[edge_ids]
    if matrix_format == _CSC:
        rows, columns = columns, rows
    return EdgeEntries(rows, columns, weights)


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise ValueError(message)


class _DglReader:
    """A cursor whose reads are bounds-checked, so corrupt sizes cannot cause large allocations."""

    def __init__(self, content: mmap.mmap) -> None:
        self.content, self.offset = content, 0

    def read_first_graph(self) -> tuple[dict[str, int], dict[Any, EdgeLoader], dict[str, Any]]:
        """Return the node counts, edge loaders and node arrays, each keyed by type."""
        self.offset = _HEADER_BYTES
        (self.offset,) = self.read_struct("Q")
        self.check_magic(_HETEROGRAPH_MAGIC)
        indptr, indices, type_ids = self.read_metagraph()
        loaders = self.read_vector(self.read_unit_graph)
        node_counts = self.read_vector(lambda: self.read_struct("q")[0])
        node_data = self.read_vector(self.read_named_arrays)
        edge_data = self.read_vector(self.read_named_arrays)
        node_types = self.read_vector(self.read_string)
        edge_types = self.read_vector(self.read_string)

        type_ids = type_ids if len(type_ids) else np.arange(len(loaders))
        metagraph_edges = zip(type_ids, *_convert_csr_to_coo(indptr, indices), strict=True)
        edges: dict[Any, EdgeLoader] = {
            (node_types[source], edge_types[type_id], node_types[target]): partial(
                loaders[type_id], edge_data[type_id]
            )
            for type_id, source, target in sorted(metagraph_edges)
        }
        _require(len(edges) == len(loaders), "duplicate edge types")
        counts_by_type = dict(zip(node_types, node_counts, strict=True))
        return counts_by_type, edges, dict(zip(node_types, node_data, strict=True))

    def read_metagraph(self) -> list[np.ndarray]:
        """Read the CSR graph whose nodes are the node types and whose edges are the edge types."""
        self.check_magic(_METAGRAPH_MAGIC)
        return self.read_matrix(_CSR_MAGIC)

    def read_unit_graph(self) -> Callable[[dict[str, np.ndarray]], EdgeEntries]:
        """Read one edge type, and return a loader for the first of its stored formats."""
        self.check_magic(_UNIT_GRAPH_MAGIC)
        format_code, _ = self.read_struct("qq")
        format_mask = format_code if format_code >> 32 else {1: 1, 2: 2, 3: 4}[format_code]
        matrices = []
        for bit, magic in ((_COO, _COO_MAGIC), (_CSR, _CSR_MAGIC), (_CSC, _CSR_MAGIC)):
            if format_mask & bit:
                self.read_metagraph()
                matrices.append((bit, self.read_matrix(magic)))
        return partial(_load_entries, *matrices[0])

    def read_matrix(self, magic: int) -> list[np.ndarray]:
        """Return the row indices (COO) or offsets (CSR), the column indices and the edge ids."""
        self.check_magic(magic)
        self.read_struct("qq")  # shape
        arrays = [self.read_array() for _ in range(3)]
        _require(all(a.ndim == 1 and a.dtype.kind == "i" for a in arrays), "invalid edge arrays")
        self.read_bytes(2 if magic == _COO_MAGIC else 1)  # sortedness flags
        return arrays

    def read_named_arrays(self) -> dict[str, np.ndarray]:
        return dict(self.read_vector(lambda: (self.read_string(), self.read_array())))

    def read_array(self) -> np.ndarray:
        self.check_magic(_ARRAY_MAGIC)
        _, _, _, ndim, type_code, bits, lanes = self.read_struct("QiiiBBH")
        is_supported = type_code in _DTYPE_KINDS and bits in (8, 16, 32, 64) and lanes == 1
        _require(is_supported and 0 <= ndim <= 32, "unknown array type")
        *shape, byte_count = self.read_struct(f"{ndim}qq")
        is_consistent = min(shape, default=0) >= 0 and math.prod(shape) * bits == 8 * byte_count
        _require(is_consistent, "an array's shape does not match its size")
        content, kind = self.read_bytes(byte_count), _DTYPE_KINDS[type_code]
        if kind == "bfloat":  # the upper 16 bits of a float32
            widened = np.frombuffer(content, "<u2").astype(np.uint32) << 16
            return widened.view(np.float32).reshape(shape)
        return np.frombuffer(content, f"<{kind}{bits // 8}").reshape(shape)

    def read_vector(self, read_item: Callable[[], Item]) -> list[Item]:
        (length,) = self.read_struct("Q")
        _require(length <= _MAX_VECTOR_LENGTH, f"a list has {length:,} types or arrays")
        return [read_item() for _ in range(length)]

    def read_string(self) -> str:
        return str(self.read_bytes(self.read_struct("Q")[0]), "utf-8")

    def check_magic(self, expected: int) -> None:
        _require(self.read_struct("Q") == (expected,), f"invalid data at byte {self.offset - 8:,}")

    def read_struct(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(f"<{layout}", self.read_bytes(struct.calcsize(f"<{layout}")))

    def read_bytes(self, count: int) -> memoryview:
        _require(0 <= count <= len(self.content) - self.offset, "unexpected end of file")
        self.offset += count
        return memoryview(self.content)[self.offset - count : self.offset]
