"""Deduplication of the node ids in an edge list, and their encoding as node indices."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from camostats.io.tables.cells import get_utf8_buffers, make_cell_error, parse_ids, parse_text
from camostats.parallel import kernel

_MAX_SLOTS_PER_ID = 4  # integer ids use a lookup table if it needs no more slots than this


def parse_id_column(column: pd.Series) -> pd.Index:
    """Return the ids as int64, which is faster, if that is lossless, and otherwise as strings."""
    if column.dtype.kind == "i" and not column.hasnans:
        return pd.Index(column.to_numpy(np.int64), copy=False)
    ids = parse_ids(column)
    if ids.hasnans:
        raise make_cell_error(column, ids.isna(), "names no node; add an id, or remove the row")
    strings = pa.array(ids)
    with suppress(pa.ArrowInvalid):
        strings[:1].cast(pa.int64())  # a failing cast of the whole column is slow
        if (integers := strings.cast(pa.int64())).cast(strings.type).equals(strings):
            return pd.Index(integers.to_numpy(), copy=False)
    return pd.Index(ids, copy=False)


def unify_id_dtypes(*indexes: pd.Index) -> list[pd.Index]:
    """Return `indexes` unchanged if all contain integers, and otherwise all as strings."""
    if all(ids.dtype.kind == "i" for ids in indexes):
        return list(indexes)
    return [
        pd.Index(parse_text(ids.to_series())) if ids.dtype.kind == "i" else ids for ids in indexes
    ]


def merge_unique_ids(indexes: list[pd.Index]) -> pd.Index:
    """Return the union of `indexes`, in arbitrary order."""
    first_index, *other_indexes = unify_id_dtypes(*indexes)
    ids = first_index.append(other_indexes)
    if not _is_dense(ids):
        return pd.Index(ids.array.unique() if ids.dtype.kind != "i" else ids.unique())
    is_present = np.zeros(ids.max() + 1, bool)
    is_present[ids.to_numpy()] = True
    return pd.Index(np.flatnonzero(is_present), copy=False)


def _is_dense(ids: pd.Index) -> bool:
    max_slots = _MAX_SLOTS_PER_ID * len(ids)
    return ids.dtype.kind == "i" and len(ids) > 0 and 0 <= ids.min() <= ids.max() < max_slots


class IdEncoder:
    """A mapping from each of the unique `ids` to its index."""

    def __init__(self, ids: pd.Index) -> None:
        self.ids = self._keys = ids
        self._lookup_table, self._salt = None, 0
        if _is_dense(ids):
            self._lookup_table = np.zeros(ids.max() + 1, np.int32)
            self._lookup_table[ids] = np.arange(len(ids))
        elif ids.dtype.kind != "i":
            # Collision-free hashes identify the ids exactly, without creating Python strings.
            while not (hashes := pd.Index(self._hash_ids(ids))).is_unique:
                self._salt += 1
            self._keys = hashes

    def encode_column(self, column: pd.Series) -> np.ndarray:
        """Return the int32 index of each id in `column`. Every id must occur in `self.ids`."""
        ids, _ = unify_id_dtypes(parse_id_column(column), self.ids[:0])
        if self._lookup_table is not None:
            return self._lookup_table[ids.to_numpy()]
        keys = ids if self.ids.dtype.kind == "i" else self._hash_ids(ids)
        return self._keys.get_indexer(keys).astype(np.int32)

    def _hash_ids(self, ids: pd.Index) -> np.ndarray:
        return _hash_strings(*get_utf8_buffers(ids), self._salt)


@kernel
def _hash_strings(offsets: np.ndarray, content: np.ndarray, salt: int) -> np.ndarray:
    """Return a 64-bit hash, shape (n,), of each string `content[offsets[i] : offsets[i + 1]]`.

    `offsets` has shape (n + 1,). For each byte: h = (h ^ byte) * multiplier; h ^= h >> 29.
    """
    hashes = np.empty(len(offsets) - 1, np.uint64)
    for row in range(len(hashes)):
        state = np.uint64(salt) + np.uint64(0x9E3779B97F4A7C15)
        for byte in content[offsets[row] : offsets[row + 1]]:
            state = (state ^ np.uint64(byte)) * np.uint64(0xBF58476D1CE4E5B9)
            state ^= state >> np.uint64(29)
        hashes[row] = state
    return hashes
