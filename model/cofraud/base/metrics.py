"""Ranking and classification metrics of a detector's scores."""

import numpy as np

from camostats.stats import Ranking

_METRICS = ("auc", "ap", "recall_macro", "f1_macro", "recall_at_k", "precision", "recall")
METRIC_TITLES = {
    "auc": "AUC",
    "ap": "average precision",
    "recall_macro": "macro recall",
    "f1_macro": "macro F1",
    "recall_at_k": "recall at K",
}
COLUMN_TITLES = {"nodes": "nodes", "frauds": "fraud", **METRIC_TITLES}


def compute_metrics(
    labels: np.ndarray, scores: np.ndarray, is_flagged: np.ndarray
) -> dict[str, float]:
    """Return the metrics and node counts over the labelled nodes; NaN if a class is absent."""
    counts = {"nodes": int(np.sum(labels >= 0)), "frauds": int(np.sum(labels == 1))}
    if not 0 < counts["frauds"] < counts["nodes"]:
        return dict.fromkeys(_METRICS, np.nan) | counts
    ranking = Ranking.from_scores(labels[labels >= 0], scores[labels >= 0])
    # The decisions form a ranking with one cutoff.
    decisions = Ranking.from_scores(labels[labels >= 0], is_flagged[labels >= 0].astype(np.int8))
    cutoff = decisions.find_cutoff(1)
    recall = float(decisions.frauds[cutoff] / decisions.frauds[-1])
    return {
        "auc": ranking.compute_auc(),
        "ap": ranking.compute_average_precision(),
        "recall_macro": float(recall + 1 - decisions.normals[cutoff] / decisions.normals[-1]) / 2,
        "f1_macro": float(decisions.compute_macro_f1s()[cutoff]),
        "recall_at_k": ranking.compute_recall_at_k(),
        "precision": float(decisions.compute_precisions()[cutoff]),
        "recall": recall,
        **counts,
    }
