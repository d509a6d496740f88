"""Stratified, grouped and temporal splits."""

import numpy as np
import pandas as pd
import pytest
from scored_labels import make_labelled_graph

import camostats as cs
import cofraud


def test_split_sorted_labels_is_stratified_and_shuffled():
    graph = make_labelled_graph(np.repeat([-1, 0, 1], [50, 900, 100]))
    split = cofraud.split(graph, 0.4, seed=0)
    counts = pd.crosstab(split.parts, graph.labels).to_numpy()
    assert counts.tolist() == [[50, 0, 0], [0, 360, 40], [0, 180, 20], [0, 360, 40]]
    assert abs(split.train.mean() - split.test.mean()) < 60
    assert not np.array_equal(split.parts, cofraud.split(graph, 0.4, seed=1).parts)


@pytest.mark.parametrize("ratio", [0.01, 0.4, 0.99])
def test_split_three_frauds_puts_one_in_each_set(ratio):
    split = cofraud.split(make_labelled_graph(np.repeat([1, 0], [3, 200])), ratio)
    assert sorted(split.parts[:3]) == [0, 1, 2]


def test_split_by_group_puts_each_group_in_one_set():
    rng = np.random.default_rng(0)
    keys = rng.integers(300, size=1000)
    split = cofraud.split(make_labelled_graph((keys % 7 == 0).astype(int), keys), group_by="user")
    assert (pd.Series(split.parts).groupby(keys).nunique() == 1).all()
    assert len(split.train) == pytest.approx(400, abs=15)


def test_split_by_time_orders_the_sets_by_time():
    times = np.random.default_rng(0).integers(50, size=600)
    split = cofraud.split(make_labelled_graph(np.arange(600) % 2, times=times), by_time=True)
    assert times[split.train].max() < times[split.validation].min()
    assert times[split.validation].max() <= split.until < times[split.test].min()


@pytest.mark.parametrize(("count", "fraud_count"), [(5, 1), (20, 4), (33, 7), (100, 20)])
def test_split_label_count_has_one_fifth_fraud_and_tests_on_the_rest(count, fraud_count):
    graph = make_labelled_graph(np.repeat([-1, 0, 1], [50, 900, 100]))
    split = cofraud.split(graph, label_count=count)
    sample = [0, count - fraud_count, fraud_count]
    expected = [[50, 0, 0], sample, sample, [0, 900 - 2 * sample[1], 100 - 2 * fraud_count]]
    assert pd.crosstab(split.parts, graph.labels).to_numpy().tolist() == expected
    assert np.array_equal(split.parts, cofraud.split(graph, label_count=count).parts)
    assert not np.array_equal(split.parts, cofraud.split(graph, seed=1, label_count=count).parts)


def test_split_label_count_by_group_keeps_each_group_in_one_set():
    keys = np.random.default_rng(0).integers(300, size=1000)
    graph = make_labelled_graph((keys % 7 == 0).astype(int), keys)
    split = cofraud.split(graph, group_by="user", label_count=50)
    assert len(split.train) == len(split.validation) == 50
    is_assigned = split.parts >= 0
    assert (pd.Series(split.parts[is_assigned]).groupby(keys[is_assigned]).nunique() == 1).all()


@pytest.mark.parametrize(
    ("count", "times", "message"),
    [
        (4, None, "at least 5"),
        (0.5, None, "integer"),
        (60, None, "12 fraud nodes in the validation set, but only 8"),
        (20, np.arange(220), "--random-split"),
    ],
)
def test_split_invalid_label_count_raises(count, times, message):
    graph = make_labelled_graph(np.repeat([0, 1], [200, 20])).replace(times=times)
    with pytest.raises(cs.CamostatsError, match=message):
        cofraud.split(graph, label_count=count)
