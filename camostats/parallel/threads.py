"""A shared thread pool, and parallel maps over blocks of CSR rows."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from itertools import pairwise
from typing import TypeVar

import numpy as np

from camostats.parallel.memory_map import release_pages
from camostats.parallel.resources import get_thread_count

Result = TypeVar("Result")
CsrRows = tuple[np.ndarray, np.ndarray]  # `(indptr, indices)`; `indptr` need not start at 0

# With fewer entries, the start-up time of a thread exceeds the time that it saves.
_MIN_ENTRIES_PER_THREAD = 100_000
# The approximate number of entries of a memory-mapped relation that are resident per thread.
_ENTRIES_PER_STREAMED_BLOCK = 2**22

# The executor and thread count of the innermost `open_thread_pool` block.
_active_pool: ContextVar[tuple[ThreadPoolExecutor, int] | None] = ContextVar("pool", default=None)
_is_in_job: ContextVar[bool] = ContextVar("is_in_job", default=False)


@contextmanager
def open_thread_pool(limit: int | None = None) -> Iterator[tuple[ThreadPoolExecutor, int]]:
    """Yield the executor that the maps in this block share, and its thread count.

    `limit` includes the calling thread. If it is None, an enclosing pool is reused. All threads
    are joined on exit, so the process can fork afterwards.
    """
    if not limit and (pool := _active_pool.get()):
        yield pool
        return
    thread_count = limit or get_thread_count()
    with ThreadPoolExecutor(thread_count) as executor:
        token = _active_pool.set((executor, thread_count))
        try:
            yield executor, thread_count
        finally:
            _active_pool.reset(token)


def partition_rows(indptr: np.ndarray, block_count: int) -> list[tuple[int, int]]:
    """Split CSR rows into at most `block_count` ranges `(start, stop)` of similar entry counts."""
    first_entry, entry_count = int(indptr[0]), int(indptr[-1] - indptr[0])
    offsets = [first_entry + entry_count * block // block_count for block in range(1, block_count)]
    boundaries = indptr.searchsorted(np.array(offsets, indptr.dtype)).tolist()
    return list(pairwise(sorted({0, *boundaries, len(indptr) - 1})))


def map_blocks(
    task: Callable[[int, int], Result], blocks: Sequence[tuple[int, int]]
) -> list[Result]:
    """Return `[task(start, stop) for start, stop in blocks]`, computed on the thread pool.

    The calling thread also consumes the queue, so a call from a pool thread cannot deadlock.
    """
    if len(blocks) <= 1:
        return [task(*block) for block in blocks]
    queue = deque(enumerate(blocks))
    results: dict[int, Result] = {}

    def consume_queue() -> None:
        while True:
            try:
                index, block = queue.popleft()
            except IndexError:
                return
            results[index] = task(*block)

    with open_thread_pool() as (executor, thread_count):
        futures = [executor.submit(consume_queue) for _ in blocks[1:thread_count]]
        try:
            consume_queue()
        finally:
            queue.clear()  # stops the other threads after an exception or KeyboardInterrupt
            started_futures = [future for future in futures if not future.cancel()]
            wait(started_futures)
    for future in started_futures:
        future.result()  # re-raises the exception of a pool thread
    return [results[index] for index in range(len(blocks))]


def run_concurrently(jobs: Sequence[Callable[[], Result]]) -> list[Result]:
    """Return the results of `jobs`, run on the thread pool that their nested maps also use.

    A call from such a job runs its own jobs in turn, because waiting for the pool could deadlock.
    """
    if _is_in_job.get():
        return [job() for job in jobs]

    def run_job(job: Callable[[], Result]) -> Result:
        _is_in_job.set(True)
        return job()

    with open_thread_pool() as (executor, _):
        futures = [executor.submit(copy_context().run, run_job, job) for job in jobs]
        try:
            return [future.result() for future in futures]
        finally:
            for future in futures:  # pending only after an exception or KeyboardInterrupt
                future.cancel()


def map_row_blocks(task: Callable[[int, int], Result], indptr: np.ndarray) -> list[Result]:
    """Return `task(start, stop)` for one block of the rows of `indptr` per thread."""
    thread_count = _choose_thread_count(int(indptr[-1] - indptr[0]))
    if thread_count == 1:
        return [task(0, len(indptr) - 1)]
    return map_blocks(task, partition_rows(indptr, thread_count))


def stream_rows(task: Callable[[int, int], Result], *relations: CsrRows) -> list[Result]:
    """Map `task` over row blocks common to `relations`, releasing mapped pages after each block."""
    entry_counts = [int(indptr[-1] - indptr[0]) for indptr, _ in relations]
    largest_indptr, _ = relations[entry_counts.index(max(entry_counts))]
    if max(entry_counts) < 2 * _MIN_ENTRIES_PER_THREAD:
        return [task(0, len(largest_indptr) - 1)]
    if max(entry_counts) <= _ENTRIES_PER_STREAMED_BLOCK:
        return map_row_blocks(task, largest_indptr)

    def run_and_release(start: int, stop: int) -> Result:
        result = task(start, stop)
        for indptr, indices in relations:
            release_pages(indices[indptr[start] : indptr[stop]])
        return result

    boundaries: set[int] = set()
    for (indptr, _), entry_count in zip(relations, entry_counts, strict=True):
        thread_count = _choose_thread_count(entry_count)
        blocks_per_thread = entry_count // (thread_count * _ENTRIES_PER_STREAMED_BLOCK) + 1
        boundaries.update(*partition_rows(indptr, thread_count * blocks_per_thread))
    return map_blocks(run_and_release, list(pairwise(sorted(boundaries))))


def _choose_thread_count(entry_count: int) -> int:
    max_threads = pool[1] if (pool := _active_pool.get()) else get_thread_count()
    return max(1, min(max_threads, entry_count // _MIN_ENTRIES_PER_THREAD))
