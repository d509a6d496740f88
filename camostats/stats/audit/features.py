"""Audit checks of the node features."""

import shlex
from collections.abc import Iterator

import numpy as np
import pandas as pd

from camostats.core import FRAUD, NORMAL, UNKNOWN, Graph
from camostats.errors import format_list
from camostats.stats.audit.findings import Finding, is_auc_significant
from camostats.stats.ranking import compute_auc

_MIN_LEAK_AUC = 0.85
_MIN_BINNED_LEAK_AUC = 0.95  # for a non-monotonic relationship between a number and the label
_MAX_CLASS_SIZE = 100_000  # the standard error of the AUC is then about 0.001
_BIN_COUNT, _FOLD_COUNT = 64, 5


def check_features(graph: Graph) -> Iterator[Finding]:
    """Check for label leakage, covariate shift, constant features and duplicate rows."""
    features = graph.features
    if features.empty:
        return
    yield from _check_leakage(features, graph.labels)
    yield from _check_covariate_shift(features, graph.labels, graph.times is not None)
    constant_names = [name for name, column in features.items() if _is_constant(column)]
    if constant_names and len(features) > 1:
        subject = format_list(constant_names)
        finding = f"These features are the same for every node: {subject}."
        advice = "They do no harm. If they should vary, check the export."
        yield Finding("note", "constant features", subject, len(constant_names), finding, advice)
    if len(constant_names) < features.shape[1]:
        yield from _check_duplicates(features, graph.labels, graph.times is not None)


def _is_constant(column: pd.Series) -> bool:
    return bool(column.isna().all() or (column == column.iloc[0]).all())


def _check_leakage(features: pd.DataFrame, labels: np.ndarray) -> Iterator[Finding]:
    for name, auc, reason in _find_predictive_features(features, labels == FRAUD, labels == NORMAL):
        finding = f"Feature {name} alone reaches AUC {auc:.3f}: {reason}."
        advice = (
            "If it is recorded after the label, or was used to assign it, train with "
            f"`--drop-feature {shlex.quote(name)}`."
        )
        yield Finding("warning", "feature predicts label", name, auc, finding, advice)


def _check_covariate_shift(
    features: pd.DataFrame, labels: np.ndarray, has_times: bool
) -> Iterator[Finding]:
    remedy = (
        "If they are newer, the default split by time estimates how a model does on them, and "
        "`--random-split` does not"
        if has_times
        else "A shuffled split cannot show how a model does on them. If they are newer, build with "
        "`--time`, so that the split is by time"
    )
    for name, auc, _ in _find_predictive_features(features, labels == UNKNOWN, labels != UNKNOWN):
        finding = f"Feature {name} alone tells unlabelled nodes from labelled ones (AUC {auc:.3f})."
        advice = f"{remedy}; or else train with `--drop-feature {shlex.quote(name)}`."
        yield Finding("warning", "unlabelled nodes differ", name, auc, finding, advice)


def _find_predictive_features(
    features: pd.DataFrame, is_positive: np.ndarray, is_negative: np.ndarray
) -> Iterator[tuple[str, float, str]]:
    """Yield the name, AUC and reason of each feature that separates the two masks."""
    rng = np.random.default_rng(0)
    masks = is_positive, is_negative
    samples = [rng.permutation(np.flatnonzero(mask))[:_MAX_CLASS_SIZE] for mask in masks]
    if not all(map(len, samples)):
        return
    rows = np.concatenate(samples)
    for name, column in features.items():
        auc, reason = _score_feature(column.iloc[rows], is_positive[rows])
        if auc >= _MIN_LEAK_AUC and is_auc_significant(auc, *map(len, samples)):
            yield str(name), auc, reason


def _score_feature(column: pd.Series, targets: np.ndarray) -> tuple[float, str]:
    """Return the AUC of `column` for the boolean `targets`, and the reason for it."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        auc = _compute_target_encoding_auc(pd.factorize(column)[0] + 1, targets)
        return auc, "its categories tell the class"
    values = column.to_numpy(dtype=float)
    is_missing = np.isnan(values)
    missing_auc = compute_auc(targets, is_missing)
    subject = "fraud" if missing_auc > 0.5 else "normal nodes"
    candidates = [(missing_auc, f"it is missing for {subject}")]
    for fill_value in (-np.inf, np.inf) if is_missing.any() else (-np.inf,):
        auc = compute_auc(targets, np.where(is_missing, fill_value, values))
        candidates.append((auc, "fraud is higher" if auc > 0.5 else "fraud is lower"))
    auc, reason = max(candidates, key=lambda candidate: abs(candidate[0] - 0.5))
    if (two_sided_auc := max(auc, 1 - auc)) >= _MIN_LEAK_AUC:
        return two_sided_auc, reason
    edges = np.unique(np.sort(values)[:: max(len(values) // _BIN_COUNT, 1)])
    # A value equal to a bin edge gets a separate bin, which isolates sentinels such as 999.
    bins = np.searchsorted(edges, values, "left") + np.searchsorted(edges, values, "right")
    auc = _compute_target_encoding_auc(bins, targets)
    return (auc if auc >= _MIN_BINNED_LEAK_AUC else 0.5), "certain values tell the class"


def _compute_target_encoding_auc(codes: np.ndarray, targets: np.ndarray) -> float:
    """Return the AUC of the out-of-fold target mean per code, which is 0.5 for unique ids."""
    folds, scores = np.arange(len(codes)) % _FOLD_COUNT, np.empty(len(codes))
    for fold in range(_FOLD_COUNT):
        is_test = folds == fold
        counts = np.bincount(codes[~is_test], minlength=codes.max() + 1)
        positive_counts = np.bincount(codes[~is_test], targets[~is_test], len(counts))
        scores[is_test] = ((positive_counts + targets.mean()) / (counts + 1))[codes[is_test]]
    return compute_auc(targets, scores)


def _check_duplicates(
    features: pd.DataFrame, labels: np.ndarray, has_times: bool
) -> Iterator[Finding]:
    groups = pd.factorize(pd.util.hash_pandas_object(features, index=False).to_numpy())[0]
    sizes = np.bincount(groups)
    duplicate_count = int(sizes[sizes > 1].sum())
    if not duplicate_count:
        return
    fraud_counts, normal_counts = (np.bincount(groups, labels == x) for x in (FRAUD, NORMAL))
    is_mixed = (fraud_counts > 0) & (normal_counts > 0)
    mixed_count = int((fraud_counts + normal_counts)[is_mixed].sum())
    fraud_only_count = int(fraud_counts[(fraud_counts > 1) & (normal_counts == 0)].sum())
    fraction = duplicate_count / len(groups)
    finding = f"{duplicate_count:,} nodes ({fraction:.1%}) share all their features with another."
    if mixed_count:
        finding += f" {mixed_count:,} of them match a node of the other class."
    if fraud_only_count:
        finding += f" {fraud_only_count:,} fraud nodes match only other fraud."
    is_leak = fraud_only_count > 0.1 * fraud_counts.sum()
    remedy = (
        "and avoid `--random-split`" if has_times else "or keep them on one side with `--split`"
    )
    advice = (
        "A model can recall a test node's duplicate from training. Merge copies of one record, "
        f"{remedy}."
        if is_leak
        else "Features cannot tell such nodes apart. If they are copies of one record, merge them."
    )
    yield Finding(
        "warning" if is_leak else "note", "duplicate features", "", fraction, finding, advice
    )
