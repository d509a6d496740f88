"""The `.camo` store: one file of raw arrays and a JSON index, memory-mapped if it is large."""

import json
import os
import struct
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa

from camostats import core
from camostats.core import CleaningCounts, EdgeRelation, Graph
from camostats.errors import CamostatsError
from camostats.io.atomic import write_atomically
from camostats.io.tables.cells import get_utf8_buffers
from camostats.parallel import MappedFile, get_available_memory, release_pages, require_unchanged

_MAGIC = b"\x89CAMO\r\n\x1a"
_VERSION = 2  # adds the events, label times, amounts, time zone, directions, transfers and splits
_HEADER = struct.Struct("<8sIIQQ")  # magic, version, and the index's CRC-32, offset and length
_ALIGNMENT = 64
_CHECKSUM_BLOCK_BYTES = 2**22
_MAX_IN_MEMORY_BYTES = 2**27
_RELATION_CLASSES: dict[str, Any] = {cls.kind: cls for cls in (EdgeRelation, core.GroupRelation)}
_PARSE_ERRORS = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    OverflowError,
    RecursionError,
    ZeroDivisionError,
)

Entry = dict[str, Any]  # an object of the JSON index


class StoreWriter:
    """A writer that appends arrays to an open store and returns their index entries."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.relations: list[Entry] = []
        self._written_arrays: dict[tuple[Any, ...], tuple[np.ndarray, Entry]] = {}

    def add_relation(
        self,
        name: str,
        kind: str,
        arrays: dict[str, Entry],
        cleaning: CleaningCounts | None,
        **optional_entries: Entry | None,
    ) -> None:
        """Add a relation, whose `arrays` and `optional_entries` are written, to the index."""
        counts = cleaning and cleaning.to_dict()
        entry = {"name": name, "kind": kind, "arrays": arrays, "cleaning": counts}
        self.relations.append(entry | {k: v for k, v in optional_entries.items() if v is not None})

    def write_directed(self, relation: core.Relation) -> Entry | None:
        """Write `relation.directed`, unless it is None or is derived from the transfers."""
        if core.has_account_transfers(relation) or (directed := relation.directed) is None:
            return None
        arrays = {"indptr": directed.indptr, "indices": directed.indices}
        if directed.weights is not None:
            arrays["weights"] = directed.weights
        entries = {key: self.write_array([array], array.dtype) for key, array in arrays.items()}
        return {"arrays": entries, "has_direction": directed.has_direction}

    def write_transfers(self, transfers: core.Transfers | None) -> Entry | None:
        """Write the arrays of `transfers`, which may equal columns of the events."""
        if transfers is None:
            return None
        arrays = core.get_transfer_arrays(transfers)
        return {
            "arrays": {key: self.write_column(array) for key, array in arrays.items()},
            "account_count": int(transfers.account_count),
            "currency_names": transfers.currency_names,
            "are_nodes": bool(transfers.are_nodes),
        }

    def write_array(
        self, blocks: Iterable[np.ndarray], dtype: Any, *, checksum: bool = True
    ) -> Entry:
        """Write the concatenation of `blocks` as one array."""
        dtype = np.dtype(dtype).newbyteorder("<")
        if dtype.kind not in "biuf":
            raise CamostatsError(f"a store supports real numbers and strings, got dtype {dtype}")
        self.file.write(bytes(-self.file.tell() % _ALIGNMENT))
        entry = {"dtype": dtype.str, "offset": self.file.tell(), "length": 0}
        crc = 0
        for block in blocks:
            content = np.ascontiguousarray(block, dtype).data
            self.file.write(content)
            entry["length"] += len(block)
            crc = zlib.crc32(content, crc) if checksum else 0
        return entry | {"crc32": crc if checksum else None}

    def write_column(self, values: Any) -> Entry | None:
        """Write numbers, strings or categories."""
        if values is None:
            return None
        if isinstance(values.dtype, pd.CategoricalDtype):
            return {
                "codes": self.write_column(values.array.codes),
                "categories": self.write_column(values.dtype.categories),
                "ordered": bool(values.dtype.ordered),
            }
        if pd.api.types.is_numeric_dtype(values.dtype):
            return self._write_once(np.asarray(values))
        offsets, content = get_utf8_buffers(values)
        return {"offsets": self.write_column(offsets), "utf8": self.write_column(content)}

    def write_events(self, events: core.EventTable) -> Entry:
        """Write the tables of `events`, and return them with its rules."""
        return {
            "tables": [
                {name: self.write_column(c) for name, c in table.items()} for table in events.tables
            ],
            "relations": {name: rule.to_dict() for name, rule in events.relations.items()},
            "features": {name: rule.to_dict() for name, rule in events.features.items()},
            "nodes_are_rows": events.nodes_are_rows,
            "event_table_count": events.event_table_count,
        }

    def _write_once(self, array: np.ndarray) -> Entry:
        """Write `array` unless an equal one is stored, as a row's features are among its events."""
        key = array.dtype, len(array), zlib.crc32(array[:: 1 + len(array) // 64].tobytes())
        if key in self._written_arrays:
            written, entry = self._written_arrays[key]
            if written.tobytes() == array.tobytes():
                return entry
        self._written_arrays[key] = array, self.write_array([array], array.dtype)
        return self._written_arrays[key][1]


@contextmanager
def open_store_writer(graph: Graph, path: Path) -> Iterator[StoreWriter]:
    """Yield a writer for the relations, then write the rest of `graph` and the index."""
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        file.write(bytes(_HEADER.size))
        writer = StoreWriter(file)
        yield writer
        other_splits = () if graph.splits is None else graph.splits.T[1:]
        index = {
            "relations": writer.relations,
            "features": {name: writer.write_column(c) for name, c in graph.features.items()},
            "recipe": graph.recipe,
            "notes": graph.notes,
            "labels": writer.write_column(graph.labels),
            "ids": writer.write_column(graph.ids),
            "split": writer.write_column(graph.split),
            "other_splits": list(map(writer.write_column, other_splits)),
            "times": writer.write_column(graph.times),
            "label_times": writer.write_column(graph.label_times),
            "amounts": writer.write_column(graph.amounts),
            "time_zone": graph.time_zone,
            "events": graph.events and writer.write_events(graph.events),
        }
        text, offset = json.dumps(index).encode(), file.tell()
        file.write(text)
        file.seek(0)
        file.write(_HEADER.pack(_MAGIC, _VERSION, zlib.crc32(text), offset, len(text)))


def write_store(graph: Graph, path: Path) -> None:
    """Write all of `graph`, without expanding group relations to edges."""
    with open_store_writer(graph, path) as writer:
        for name, relation in graph.relations.items():
            if relation.kind not in _RELATION_CLASSES:
                raise CamostatsError(f"relation {name} is directed; save the original graph")
            # These arrays need no checksum, because reading validates the relation's structure.
            arrays = {
                key: writer.write_array([array], array.dtype, checksum=False)
                for key, array in relation.to_arrays().items()
            }
            writer.add_relation(
                name,
                relation.kind,
                arrays,
                relation.cleaning,
                directed=writer.write_directed(relation),
                transfers=writer.write_transfers(relation.transfers),
            )


def read_store(path: Path) -> Graph:
    """Read and validate a store. The edges and features of a large store are memory-mapped."""
    with path.open("rb", buffering=0) as file:
        header = file.read(_HEADER.size).ljust(_HEADER.size, b"\0")
        magic, version, *index_location = _HEADER.unpack(header)
        if magic == _MAGIC and version > _VERSION:
            raise CamostatsError(
                f"{path} is a store of version {version}, and this camostats reads up to "
                f"{_VERSION}; upgrade camostats"
            )
        try:
            if magic != _MAGIC or not version:
                raise ValueError("invalid header")
            return _StoreReader(file).read_graph(*index_location)
        except (*_PARSE_ERRORS, pa.ArrowException) as error:
            reason = str(error).partition("; ")[0]
            raise CamostatsError(
                f"{path} is truncated or damaged ({reason}); copy or build it again"
            ) from None


class MappedEdgeRelation(EdgeRelation):
    """An `EdgeRelation` in a memory-mapped store. It raises once the store is overwritten."""

    def __getattribute__(self, name: str) -> Any:
        value = super().__getattribute__(name)
        if name in ("indptr", "indices", "members", "starts", "stops"):
            require_unchanged(value)
        elif name in ("directed", "transfers"):
            require_unchanged(super().__getattribute__("indptr"))
        return value


def _validate_directed(
    arrays: dict[str, np.ndarray], checksums: dict[str, int], path: str
) -> core.DirectedRelation:
    """Return the `DirectedRelation` of the stored `arrays`, or raise if they are damaged."""
    for key, array in arrays.items():
        require_unchanged(array)
        crc, step = 0, _CHECKSUM_BLOCK_BYTES // array.itemsize
        for start in range(0, len(array), step):
            crc = zlib.crc32(array[start : start + step].data, crc)
            release_pages(array[start : start + step])
        if crc != checksums[key]:
            raise CamostatsError(f"checksum mismatch in the directed edges; copy {path} again")
    directed = core.DirectedRelation(arrays["indptr"], arrays["indices"], arrays.get("weights"))
    core.check_directed_relation(directed)
    return directed


def _should_map(byte_count: int) -> bool:
    """Return whether a store is too large to copy into memory."""
    if byte_count <= _MAX_IN_MEMORY_BYTES:
        return False
    # Windows cannot replace or delete a mapped file, so it maps only when memory is insufficient.
    return sys.platform != "win32" or byte_count > get_available_memory() / 2


class _StoreReader:
    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        file.seek(0)
        self.is_mapped = _should_map(os.fstat(file.fileno()).st_size)
        self.content = MappedFile(file) if self.is_mapped else file.read()

    def read_graph(self, index_crc: int, index_offset: int, index_length: int) -> Graph:
        is_complete = index_offset + index_length == len(self.content)
        if not is_complete or zlib.crc32(self.content[index_offset:]) != index_crc:
            raise ValueError("incomplete index")
        index = json.loads(self.content[index_offset:])
        columns = {name: self.read_column(e, copy=False) for name, e in index["features"].items()}
        arrays = {key: self.read_column(index[key]) for key in ("labels", "ids", "split", "times")}
        arrays |= {key: self.read_column(index.get(key)) for key in ("label_times", "amounts")}
        if other_splits := list(map(self.read_column, index.get("other_splits", ()))):
            arrays["split"] = np.column_stack([arrays["split"], *other_splits])
        relations = {entry["name"]: self.read_relation(entry) for entry in index["relations"]}
        events = None
        if index.get("events") is not None:
            events = self.read_events(index["events"], len(arrays["labels"]))
            if events.relations.keys() != relations.keys():
                raise ValueError("the events and the graph have different relations")
        return Graph(
            relations,
            features=core.PositionalFrame(pd.DataFrame(columns, copy=False)) if columns else None,
            copy=False,
            recipe=index.get("recipe"),
            notes=map(str, index["notes"]),
            time_zone=index.get("time_zone"),
            events=events,
            **arrays,
        )

    def read_events(self, entry: Entry, n_nodes: int) -> core.EventTable:
        tables = tuple(
            pd.DataFrame({name: self.read_column(e) for name, e in table.items()}, copy=False)
            for table in entry["tables"]
        )
        relations = {name: core.RelationRule.from_dict(e) for name, e in entry["relations"].items()}
        features = {name: core.FeatureRule.from_dict(e) for name, e in entry["features"].items()}
        events = core.EventTable(
            tables,
            n_nodes,
            relations,
            features,
            bool(entry["nodes_are_rows"]),
            entry.get("event_table_count", 1),
        )
        core.validate_events(events)
        return events

    def read_relation(self, entry: Entry) -> core.Relation:
        relation_class = _RELATION_CLASSES[entry["kind"]]
        if self.is_mapped and relation_class is EdgeRelation:
            relation_class = MappedEdgeRelation
        copy = relation_class is not MappedEdgeRelation
        arrays = {key: self.read_array(e, "i", copy) for key, e in entry["arrays"].items()}
        relation = relation_class.from_arrays(**arrays)
        if entry["cleaning"]:
            relation.cleaning = CleaningCounts.from_dict(entry["cleaning"])
        if "transfers" in entry:
            relation.transfers = self.read_transfers(entry["transfers"], relation.n_nodes, copy)
        if "directed" in entry:
            core.set_directed(relation, self.read_directed(entry["directed"], relation.n_nodes))
        return relation

    def read_directed(self, entry: Entry, n_nodes: int) -> Any:
        """Return a `DirectedRelation` or, in a mapped store, defer its validation to first use."""
        entries = entry["arrays"]
        arrays = {
            key: self.read_array(entries[key] | {"crc32": None}, kind, copy=False)
            for key, kind in (("indptr", "i"), ("indices", "i"), ("weights", "f"))
            if key != "weights" or key in entries
        }
        if len(arrays["indptr"]) != n_nodes + 1:
            raise ValueError("the directed edges and the graph have different nodes")
        checksums = {key: entries[key]["crc32"] for key in arrays}
        build = partial(_validate_directed, arrays, checksums, self.file.name)
        deferred = core.DeferredRelation(build, bool(entry["has_direction"]), "weights" in arrays)
        return deferred if self.is_mapped else core.resolve_relation(deferred)

    def read_transfers(self, entry: Entry, n_nodes: int, copy: bool) -> core.Transfers:
        arrays = {key: self.read_array(e, "if", copy) for key, e in entry["arrays"].items()}
        transfers = core.Transfers(
            account_count=int(entry["account_count"]),
            currency_names=tuple(map(str, entry["currency_names"])),
            are_nodes=bool(entry["are_nodes"]),
            **arrays,
        )
        core.check_transfers(transfers, n_nodes)
        for array in arrays.values():
            release_pages(array)
        return transfers

    def read_column(self, entry: Entry | None, copy: bool = True) -> Any:
        if entry is None:
            return None
        if "codes" in entry:
            categories = pd.Index(self.read_column(entry["categories"]))
            codes = self.read_array(entry["codes"], "i")
            return pd.Categorical.from_codes(codes, categories, entry["ordered"])
        if "utf8" in entry:
            offsets = self.read_array(entry["offsets"], "i").astype(np.int64, copy=False)
            content = self.read_array(entry["utf8"], "u")
            buffers = [None, pa.py_buffer(offsets), pa.py_buffer(content)]
            strings = pa.Array.from_buffers(pa.large_string(), max(len(offsets) - 1, 0), buffers)
            strings.validate(full=True)
            return pd.array(strings, dtype=core.STRING_DTYPE)
        return self.read_array(entry, "biuf", copy)

    def read_array(self, entry: Entry, kinds: str, copy: bool = True) -> np.ndarray:
        """Read an array whose dtype kind is in `kinds`; with `copy`, never as a view of a map."""
        dtype, offset, length = np.dtype(str(entry["dtype"])), entry["offset"], entry["length"]
        if dtype.kind not in kinds or dtype.str[0] == ">" or length < 0 or offset % _ALIGNMENT:
            raise ValueError("invalid array entry")
        array = np.frombuffer(self.content, dtype, length, offset)
        if entry["crc32"] is not None and self.compute_crc(offset, array.nbytes) != entry["crc32"]:
            raise ValueError("checksum mismatch")
        return array.copy() if copy and self.is_mapped else array

    def compute_crc(self, offset: int, byte_count: int) -> int:
        # Reading the file instead of the map keeps unused features out of resident memory.
        self.file.seek(offset)
        crc = 0
        for remaining in range(byte_count, 0, -_CHECKSUM_BLOCK_BYTES):
            crc = zlib.crc32(self.file.read(min(_CHECKSUM_BLOCK_BYTES, remaining)), crc)
        return crc
