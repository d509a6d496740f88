import json
import shutil

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from directed_graphs import create_graph, sample_entries

import camostats as cs
from camostats.features.structural.overlap import MEASURES


@pytest.fixture(params=["mapped", "in memory"])
def input_graph(request, graph, store_path):
    return cs.load(store_path) if request.param == "mapped" else graph


def assert_identical(actual, expected):
    pd.testing.assert_frame_equal(actual, expected, check_exact=True)


def test_remote_engine_matches_local_engine(cluster, input_graph):
    for measure in MEASURES:
        actual = cs.overlap(input_graph, measure=measure, scheduler=cluster.client)
        assert_identical(actual, cs.overlap(input_graph, measure=measure))
    actual = cs.pagerank(input_graph, ["R1", "G0"], scheduler=cluster.address)
    assert_identical(actual, cs.pagerank(input_graph, ["R1", "G0"]))


@pytest.mark.parametrize("n_nodes", [0, 1, 2])
def test_remote_engine_on_minimal_graph_matches_local_engine(cluster, n_nodes):
    graph = cs.Graph({"A": 1 - np.eye(n_nodes), "B": np.zeros((n_nodes, n_nodes))})
    assert_identical(cs.overlap(graph, scheduler=cluster.client), cs.overlap(graph))
    assert_identical(cs.pagerank(graph, scheduler=cluster.client), cs.pagerank(graph))


def test_remote_engine_on_mapped_store_uses_all_workers_and_sends_only_vectors(cluster, tmp_path):
    edges = np.random.default_rng(0).integers(2_000, size=(2, 1_000_000))
    cs.save(cs.Graph({"R": cs.EdgeRelation.from_edges(*edges, 2_000)}), tmp_path / "dense.camo")
    graph = cs.load(tmp_path / "dense.camo")
    task_sizes = []
    original_submit = cluster.client.submit

    def record_and_submit(*task, **options):
        task_sizes.append(len(cloudpickle.dumps(task)))
        return original_submit(*task, **options)

    def count_executed_tasks():
        return cluster.client.run(lambda dask_worker: dask_worker.state.executed_count)

    initial_counts = count_executed_tasks()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cluster.client, "submit", record_and_submit)
        cs.pagerank(graph, scheduler=cluster.client)
    for worker, count in count_executed_tasks().items():
        assert count > initial_counts[worker] + 2
    assert max(task_sizes) < 9 * graph.n_nodes
    assert sum(task_sizes) < graph["R"].indices.nbytes / 20


def test_remote_engine_missing_or_modified_store_raises(cluster, store_path, tmp_path):
    path = tmp_path / "copy.camo"
    shutil.copy(store_path, path)
    graph = cs.load(path)
    path.unlink()
    with pytest.raises(cs.CamostatsError, match=r"cannot read .*copy\.camo"):
        cs.pagerank(graph, scheduler=cluster.client)
    path.write_bytes(bytes(store_path.stat().st_size))
    with pytest.raises(cs.CamostatsError, match=r"has different content in .*copy\.camo"):
        cs.overlap(graph, scheduler=cluster.client)


def test_remote_engine_after_worker_failure_matches_local_engine(
    input_graph, start_cluster, kill_during_product
):
    with start_cluster(2) as cluster:
        calls = kill_during_product(cluster.workers[0], 5)
        actual = cs.pagerank(input_graph, ["R1"], scheduler=cluster.address)
        assert len(calls) > 10
        assert len(cluster.client.nthreads()) == 1
    assert_identical(actual, cs.pagerank(input_graph, ["R1"]))


def test_scheduler_option_accepts_address_or_local(cluster, store_path, cli):
    for command, scheduler in (("overlap", cluster.address), ("pagerank", "local")):
        actual = cli(command, store_path, "--json", "--scheduler", scheduler)
        expected = cli(command, store_path, "--json")
        assert json.loads(actual.stdout) == json.loads(expected.stdout)


@pytest.mark.parametrize("is_mapped", [False, True])
def test_remote_engine_directed_pagerank_matches_local_engine(cluster, is_mapped, tmp_path):
    graph = create_graph(*sample_entries(0, 30, 300))
    if is_mapped:
        graph = cs.load(cs.save(graph, tmp_path / "g.camo")[0])
    for weighted in (False, True):
        options = {"directed": True, "weighted": weighted, "damping": 0.3}
        actual = cs.pagerank(graph, scheduler=cluster.client, **options)
        assert_identical(actual, cs.pagerank(graph, **options))
