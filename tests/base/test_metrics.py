"""Metrics of scores and decisions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scored_labels import labels_and_scores
from sklearn import metrics as sklearn_metrics

from cofraud.base.metrics import compute_metrics


@given(labels_and_scores, st.floats(0, 1))
def test_compute_metrics_matches_scikit_learn(labels_and_scores, threshold):
    labels, scores = labels_and_scores
    metrics, is_flagged = compute_metrics(labels, scores, scores >= threshold), scores >= threshold
    assert metrics["auc"] == pytest.approx(sklearn_metrics.roc_auc_score(labels, scores))
    assert metrics["ap"] == pytest.approx(sklearn_metrics.average_precision_score(labels, scores))
    assert metrics["f1_macro"] == pytest.approx(
        sklearn_metrics.f1_score(labels, is_flagged, average="macro")
    )
    assert metrics["recall_macro"] == pytest.approx(
        sklearn_metrics.balanced_accuracy_score(labels, is_flagged)
    )
    assert metrics["precision"] == pytest.approx(
        sklearn_metrics.precision_score(labels, is_flagged, zero_division=0)
    )


@pytest.mark.parametrize("labels", [[1, 1, 0, 0, 0], [1, 0, 0, 0, 1]])
def test_compute_metrics_tied_scores_give_order_independent_recall_at_k(labels):
    scores = np.array([9, 1, 1, 1, 1])
    assert compute_metrics(np.array(labels), scores, scores > 0)["recall_at_k"] == 0.625
