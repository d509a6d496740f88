import numpy as np
import pandas as pd
import pytest
from column_detector import GRAPH, ColumnDetector
from sklearn.metrics import roc_auc_score

import camostats as cs
import cofraud


class NeighbourDetector(cofraud.Detector, register=False):
    """Score by the known frauds among the neighbours, and a feature centred in training."""

    def _fit(self, graph, split):
        assert (graph.labels[split.parts == -1] == -1).all()
        self.centre = graph.features["x0"][graph.labels == 1].mean()

    def _log_odds(self, graph):
        return graph["UPU"] @ (graph.labels == 1) - abs(graph.features["x0"] - self.centre)


def test_evaluate_robustness_matches_direct_computation():
    study = cofraud.evaluate_robustness(GRAPH, NeighbourDetector, budgets=[1, 0.5], seeds=[3, 4])
    assert study.runs["budget"].tolist() == [0, 0, 0.5, 0.5, 1, 1] * 2
    for run in study.runs.itertuples():
        split = cofraud.split(GRAPH, seed=run.seed)
        disguised = cs.perturb_graph(GRAPH, "combined", run.budget, seed=run.seed)
        is_known_fraud = (GRAPH.labels == 1) & (split.parts != 2)
        centre = (disguised if run.retrained else GRAPH).features["x0"][is_known_fraud].mean()
        scores = disguised["UPU"].to_scipy() @ (is_known_fraud & (split.parts == 0))
        scores = scores - abs(disguised.features["x0"].to_numpy() - centre)
        assert run.auc == pytest.approx(roc_auc_score(GRAPH.labels[split.test], scores[split.test]))


def test_evaluate_robustness_resumes_and_shares_cache_with_evaluate(fitted_splits, tmp_path):
    options = {"methods": ColumnDetector, "seeds": 1}
    expected = cofraud.evaluate_robustness(GRAPH, budgets=[0.5, 1], **options).runs
    assert len(fitted_splits) == 3
    cofraud.evaluate_robustness(GRAPH, budgets=0.5, run_directory=tmp_path, **options)
    for fit_count in (2, 0):  # the original model, and the retrained model of the new budget
        fitted_splits.clear()
        study = cofraud.evaluate_robustness(
            GRAPH, budgets=[0.5, 1], run_directory=tmp_path, **options
        )
        assert len(fitted_splits) == fit_count
        pd.testing.assert_series_equal(study.runs["auc"], expected["auc"])
    assert cofraud.evaluate(GRAPH, folder=tmp_path, **options).runs["auc"][0] == expected["auc"][0]
    assert not fitted_splits


def test_robustness_tables_and_figure_show_the_summary(fitted_splits):
    methods = {"a": ColumnDetector, "b": NeighbourDetector}
    kinds = ["features", "drop-edges"]
    study = cofraud.evaluate_robustness(
        GRAPH, methods, perturbations=kinds, budgets=1, seeds=2, label_count=[20, 40]
    )
    runs = study.runs.query("label_count == 20 and perturbation == 'features' and retrained")
    means = runs.groupby(["method", "budget"])["auc"].mean()
    tables, axes = study.tables(), study.draw_figure().axes
    assert len(tables) == len(axes) == 2 * 2 * 2
    model, method, original, disguised, difference = tables[0].rows[3]
    assert (model, method) == ("retrained", "b")
    assert [float(cell.split()[0]) for cell in (original, disguised)] == pytest.approx(
        100 * means["b"], abs=0.05
    )
    assert float(difference.split()[0].replace("−", "-")) == pytest.approx(
        100 * (means["b", 1] - means["a", 1]), abs=0.05
    )
    assert axes[4].get_title("left").startswith("features, retrained\n20 labels")
    assert axes[4].lines[1].get_ydata() == pytest.approx(means["b"])


def test_robustness_caption_names_method_that_disguise_helps(fitted_splits):
    is_fraud = GRAPH.labels == 1
    graph = GRAPH.replace(features=GRAPH.features.assign(x0=-1.0 * is_fraud, x1=1.0 * is_fraud))
    methods = {"helped": ColumnDetector, "harmed": ColumnDetector(column=1)}
    caption = cofraud.evaluate_robustness(graph, methods, budgets=1, seeds=1).tables()[0].caption
    assert "raises the mean of helped by" in caption


def test_evaluate_robustness_ignores_times_only_on_request(fitted_splits):
    graph = GRAPH.replace(times=np.arange(240))
    with pytest.raises(cs.CamostatsError, match="--random-split"):
        cofraud.evaluate_robustness(graph, ColumnDetector)
    study = cofraud.evaluate_robustness(graph, ColumnDetector, seeds=1, split_by_time=False)
    assert study.splits == "stratified splits"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"perturbations": ["features", "noise"]}, "unknown perturbation"),
        ({"perturbations": []}, "at least one"),
        ({"budgets": [0.5, 2]}, "from 0 to 1"),
    ],
)
def test_evaluate_robustness_invalid_argument_fails_before_training(
    fitted_splits, arguments, message
):
    with pytest.raises(cs.CamostatsError, match=message):
        cofraud.evaluate_robustness(GRAPH, ColumnDetector, **arguments)
    assert not fitted_splits
