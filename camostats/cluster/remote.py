"""The Dask engine: sparse products and row intersections as one task per block of rows."""

from collections.abc import Callable, Iterable
from itertools import repeat
from typing import Any

import numpy as np
from distributed import Client, Future

from camostats.cluster import blocks
from camostats.cluster.connection import check_versions, iter_results, submit_task, wait_for_workers
from camostats.cluster.engine import Engine
from camostats.core import (
    DirectedRelation,
    EdgeRelation,
    Graph,
    Relation,
    intersect_rows,
    intersect_rows_with_spans,
)
from camostats.parallel import partition_rows

RowRanges = tuple[tuple[int, int], ...]
Arguments = list[Iterable[Any]]  # per parameter, an iterable with one value per task


class RemoteEngine(Engine):
    """An engine that sends each block of rows to a worker once, and then only per-node vectors.

    Blocks and vectors are task results rather than scattered data, so Dask can recompute them
    after a worker fails. A `GroupRelation` has size O(N), and is processed on the client.
    """

    is_local = False

    def __init__(self, client: Client, graph: Graph) -> None:
        self._client = client
        self._workers = wait_for_workers(client)
        check_versions(client)
        self._block_cache: dict[tuple[blocks.CsrRelation, RowRanges], list[Future]] = {}
        # An intersection requires the same row ranges in both relations.
        total_indptr = np.zeros(graph.n_nodes + 1, dtype=np.int64)
        for relation in graph.relations.values():
            if isinstance(relation, EdgeRelation):
                total_indptr += relation.indptr
        self._intersection_ranges = tuple(partition_rows(total_indptr, len(self._workers)))

    def close(self) -> None:
        """Release the futures of the blocks, so that the workers free them."""
        self._block_cache.clear()

    def multiply(
        self, relation: Relation, values: np.ndarray, out: np.ndarray, *, is_quantized: bool = False
    ) -> None:
        if not isinstance(relation, EdgeRelation):
            super().multiply(relation, values, out)
            return
        ranges = tuple(partition_rows(relation.indptr, len(self._workers)))
        arguments: Arguments = [self._get_blocks(relation, ranges), self._broadcast(values)]
        self._map_tasks(blocks.multiply_block, [*arguments, repeat(is_quantized)], ranges, out)

    def multiply_directed(
        self, relation: DirectedRelation, values: np.ndarray, out: np.ndarray
    ) -> None:
        ranges = tuple(partition_rows(relation.indptr, len(self._workers)))
        arguments: Arguments = [self._get_blocks(relation, ranges), self._broadcast(values)]
        self._map_tasks(blocks.multiply_directed_block, arguments, ranges, out)

    def count_common_neighbours(
        self, first: Relation, second: Relation, weights: np.ndarray | None = None
    ) -> np.ndarray:
        if isinstance(second, EdgeRelation):
            first, second = second, first
        if not isinstance(first, EdgeRelation):
            return super().count_common_neighbours(first, second, weights)
        ranges, out = self._intersection_ranges, np.empty(first.n_nodes)
        arguments: Arguments = [self._get_blocks(first, ranges)]
        if isinstance(second, EdgeRelation):
            arguments += [self._get_blocks(second, ranges), self._broadcast(weights)]
            return self._map_tasks(intersect_rows, arguments, ranges, out)
        starts = [second.starts[start:stop] for start, stop in ranges]
        stops = [second.stops[start:stop] for start, stop in ranges]
        arguments += [self._broadcast(second.positions), starts, stops, self._broadcast(weights)]
        return self._map_tasks(intersect_rows_with_spans, arguments, ranges, out)

    def _broadcast(self, values: np.ndarray | None) -> Iterable[Future | None]:
        """Upload `values` once, and repeat its future for all tasks. Workers copy it from peers."""
        return repeat(
            None if values is None else submit_task(self._client, blocks.identity, values)
        )

    def _get_blocks(self, relation: blocks.CsrRelation, ranges: RowRanges) -> list[Future]:
        """Return a future per range of the rows of `relation`, uploading them on first use."""
        if (relation, ranges) not in self._block_cache:
            row_blocks = (blocks.RowBlock.from_relation(relation, *bounds) for bounds in ranges)
            self._block_cache[relation, ranges] = self._submit_tasks(blocks.identity, [row_blocks])
        return self._block_cache[relation, ranges]

    def _submit_tasks(self, function: Callable, arguments: Arguments) -> list[Future]:
        """Submit `map(function, *arguments)`, assigning task i to worker thread i."""
        return [
            submit_task(self._client, function, *task_arguments, worker=worker)
            for worker, *task_arguments in zip(self._workers, *arguments, strict=False)
        ]

    def _map_tasks(
        self, function: Callable, arguments: Arguments, ranges: RowRanges, out: np.ndarray
    ) -> np.ndarray:
        """Run `function` on the workers, writing the result of task i into `out[ranges[i]]`."""
        futures = self._submit_tasks(blocks.run_kernel, [repeat(function), *arguments])
        results = iter_results(self._client, futures)
        for (start, stop), result in zip(ranges, results, strict=True):
            out[start:stop] = result
        return out
