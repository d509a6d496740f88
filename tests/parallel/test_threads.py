import threading

import pytest

import camostats as cs
from benchmarks.graphs import generate_graph
from camostats.parallel import threads


def test_stream_rows_result_is_independent_of_thread_count_and_block_size(monkeypatch):
    graph = generate_graph(100_000)
    monkeypatch.setattr("camostats.features.structural.solver._NODES_PER_BLOCK", 1000)
    monkeypatch.setattr(threads, "get_thread_count", lambda: 1)
    expected = cs.overlap(graph, measure="adamic-adar").join(cs.pagerank(graph))
    monkeypatch.setattr(threads, "get_thread_count", lambda: 3)
    monkeypatch.setattr(threads, "_MIN_ENTRIES_PER_THREAD", 100)
    monkeypatch.setattr(threads, "_ENTRIES_PER_STREAMED_BLOCK", 5000)
    initial_thread_count = threading.active_count()
    assert cs.overlap(graph, measure="adamic-adar").join(cs.pagerank(graph)).equals(expected)
    assert threading.active_count() == initial_thread_count


@pytest.mark.parametrize("failing_block", [0, 1, 7])
def test_map_blocks_propagates_exception_from_any_block(failing_block):
    blocks = [(start, start + 1) for start in range(8)]
    with threads.open_thread_pool(3), pytest.raises(ZeroDivisionError):
        threads.map_blocks(lambda start, _: 1 / (start - failing_block), blocks)


def test_run_concurrently_result_is_independent_of_thread_count(monkeypatch):
    graph = cs.synthetic(20_000, seed=0)
    tables = []
    for thread_count in ("1", "2"):
        monkeypatch.setenv("CAMOSTATS_THREADS", thread_count)
        tables.append(cs.overlap(graph).join(cs.pagerank(graph)))
    assert tables[0].equals(tables[1])


def test_run_concurrently_with_nested_maps_respects_thread_limit():
    thread_ids = set()

    def record_thread(start, stop):
        thread_ids.add(threading.get_ident())
        return start

    with threads.open_thread_pool(2):
        jobs = [lambda: threads.map_blocks(record_thread, [(0, 1), (1, 2), (2, 3)])] * 5
        assert threads.run_concurrently(jobs) == [[0, 1, 2]] * 5
    assert len(thread_ids) <= 2


def test_run_concurrently_inside_a_job_does_not_deadlock():
    jobs = [lambda: threads.run_concurrently([lambda: 1, lambda: 2])] * 2
    with threads.open_thread_pool(1):
        assert threads.run_concurrently(jobs) == [[1, 2], [1, 2]]
