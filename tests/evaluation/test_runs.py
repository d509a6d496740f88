import numpy as np
import pandas as pd
import pytest
from column_detector import GRAPH, ColumnDetector
from scipy import stats
from sklearn.metrics import roc_auc_score

import camostats as cs
import cofraud


def test_evaluate_uses_identical_splits_and_matches_scipy(fitted_splits):
    methods = {"a": ColumnDetector, "b": ColumnDetector(column=1)}
    evaluation = cofraud.evaluate(GRAPH, methods, train_ratios=[0.2, 0.4], seeds=3)
    splits = [cofraud.split(GRAPH, ratio, seed) for ratio in (0.2, 0.4) for seed in range(3)]
    assert np.array_equal(fitted_splits, np.repeat([split.parts for split in splits], 2, axis=0))
    test_rows = [split.test for split in splits[3:]]
    first_aucs, second_aucs = (
        [roc_auc_score(GRAPH.labels[test], GRAPH.features.iloc[test, column]) for test in test_rows]
        for column in (0, 1)
    )
    summary = evaluation.summary.set_index(["method", "train_ratio"]).loc["b", 0.4]
    assert (summary["auc"], summary["auc_std"]) == pytest.approx(
        (np.mean(second_aucs), np.std(second_aucs, ddof=1))
    )
    difference = evaluation.differences().set_index(["train_ratio", "metric"]).loc[0.4, "auc"]
    assert (difference["method"], difference["reference"]) == ("b", "a")
    assert (difference["low"], difference["high"]) == pytest.approx(
        stats.ttest_rel(second_aucs, first_aucs).confidence_interval()
    )
    assert evaluation.differences("b")["difference"].tolist() == pytest.approx(
        -evaluation.differences()["difference"]
    )


def test_evaluate_split_options_split_by_group_and_time(fitted_splits):
    users = np.arange(240) // 4
    relations = {**GRAPH.relations, "user": cs.GroupRelation.from_keys(users)}
    graph = GRAPH.replace(relations=relations, times=np.arange(240))
    assert (
        "split by user"
        in cofraud.evaluate(graph, ColumnDetector, seeds=1, split_by="user").to_markdown()
    )
    assert pd.Series(fitted_splits[0]).groupby(users).nunique().max() == 1
    auc = cofraud.evaluate(graph, ColumnDetector, seeds=1, split_by_time=True).runs["auc"][0]
    assert auc == pytest.approx(roc_auc_score(graph.labels[144:], graph.features.iloc[144:, 0]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"methods": ["gnn"]}, "unknown method"),
        ({"methods": [ColumnDetector(), ColumnDetector(column=1)]}, "given twice"),
        ({"settings": {"colum": 1}}, "unknown setting"),
        ({"settings": {"seed": 1}}, "must not contain seed"),
        ({"methods": [ColumnDetector, "care-gnn"], "settings": {"layers": 2}}, "care-gnn: layers"),
        ({"seeds": 0}, "at least one"),
        ({"train_ratios": [0.4, 40]}, "between 0 and 1"),
        ({"graph": GRAPH.replace(labels=np.arange(240) < 2)}, "fraud node|lack a class"),
    ],
)
def test_evaluate_invalid_argument_fails_before_training(fitted_splits, arguments, message):
    with pytest.raises(cs.CamostatsError, match=message):
        cofraud.evaluate(**{"graph": GRAPH, "methods": ColumnDetector} | arguments)
    assert not fitted_splits


def test_evaluate_label_counts_match_split(fitted_splits):
    evaluation = cofraud.evaluate(GRAPH, ColumnDetector, label_count=[20, 50], seeds=2)
    splits = [cofraud.split(GRAPH, seed=seed, label_count=n) for n in (20, 50) for seed in (0, 1)]
    assert np.array_equal(fitted_splits, [split.parts for split in splits])
    assert evaluation.summary["label_count"].tolist() == [20, 50]
    assert "50 labels to train" in evaluation.to_markdown()


def test_evaluate_several_splits_aggregates_over_splits(fitted_splits):
    splits = [cofraud.split(GRAPH, ratio, seed=7) for ratio in (0.3, 0.4, 0.5)]
    methods = {"a": ColumnDetector, "b": ColumnDetector(column=1)}
    assert len(cofraud.evaluate(GRAPH, ColumnDetector, split=splits).runs) == 3
    assert np.array_equal(fitted_splits, [split.parts for split in splits])
    evaluation = cofraud.evaluate(GRAPH, methods, split=iter(splits), seeds=2)
    first_aucs, second_aucs = (
        [roc_auc_score(GRAPH.labels[s.test], GRAPH.features.iloc[s.test, column]) for s in splits]
        for column in (0, 1)
    )
    summary, difference = evaluation.summary.iloc[1], evaluation.differences().iloc[0]
    assert summary[["splits", "seeds", "auc", "auc_std"]].tolist() == pytest.approx(
        [3, 2, np.mean(second_aucs), np.std(second_aucs, ddof=1)]
    )
    # Repeating a split with another seed must not narrow the interval.
    assert (difference["low"], difference["high"]) == pytest.approx(
        stats.ttest_rel(second_aucs, first_aucs).confidence_interval()
    )
    assert not evaluation.has_fixed_test_nodes
    assert "3 splits with 2 seeds each" in evaluation.to_markdown()


def test_evaluate_given_splits_of_dissimilar_sizes_are_summarized_separately():
    splits = [cofraud.split(GRAPH, ratio, seed) for seed in (0, 1) for ratio in (0.1, 0.5)]
    summary = cofraud.evaluate(GRAPH, "xgb", split=splits, settings={"trees": 2}).summary
    assert summary[["train_ratio", "splits"]].to_numpy().tolist() == [[0.1, 2], [0.5, 2]]
