"""The local engine: sparse products and row intersections on the threads of this process."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TypeVar

import numpy as np

from camostats.core import (
    DirectedRelation,
    EdgeRelation,
    Relation,
    count_common_neighbours,
    multiply_directed_rows,
    multiply_rows,
)
from camostats.parallel import run_concurrently

Key = TypeVar("Key")

# Jobs run concurrently only within this range of entry counts. Smaller jobs are bound by the GIL,
# and larger ones already use all threads within each kernel call.
_MIN_CONCURRENT_ENTRIES, _MAX_CONCURRENT_ENTRIES = 200_000, 16_000_000


class Engine:
    """The operations on relations from which overlap and PageRank are computed."""

    is_local = True

    def map(
        self, job: Callable[[Key], np.ndarray], inputs: Mapping[Key, Sequence[Relation]]
    ) -> dict[Key, np.ndarray]:
        """Return `{key: job(key)}`, where `inputs[key]` lists the relations that the job reads."""
        sizes = {
            key: sum(len(relation.members) + relation.n_nodes for relation in relations)
            for key, relations in inputs.items()
        }
        is_medium_size = _MIN_CONCURRENT_ENTRIES < max(sizes.values()) < _MAX_CONCURRENT_ENTRIES
        if not (self.is_local and is_medium_size):
            return {key: job(key) for key in inputs}
        keys = sorted(sizes, key=sizes.__getitem__, reverse=True)  # longest job first
        jobs = [partial(job, key) for key in keys]
        results = dict(zip(keys, run_concurrently(jobs), strict=True))
        return {key: results[key] for key in inputs}

    def multiply(
        self, relation: Relation, values: np.ndarray, out: np.ndarray, *, is_quantized: bool = False
    ) -> None:
        """Write `relation @ values` into float64 `out`. `multiply_rows` defines `is_quantized`."""
        if isinstance(relation, EdgeRelation):
            multiply_rows(relation.indptr, relation.indices, values, out, is_quantized=is_quantized)
        else:
            out[:] = relation @ values.astype(np.float64)

    def multiply_directed(
        self, relation: DirectedRelation, values: np.ndarray, out: np.ndarray
    ) -> None:
        """Write the fixed-point product of `multiply_directed_rows` into float64 `out`."""
        multiply_directed_rows((relation.indptr, relation.indices, relation.weights), values, out)

    def count_common_neighbours(
        self, first: Relation, second: Relation, weights: np.ndarray | None = None
    ) -> np.ndarray:
        """Return per node the number of common neighbours, or the sum of their `weights`."""
        return count_common_neighbours(first, second, weights)
