"""The cross-validated gain in AUC from adding each family of statistics to the degrees."""

import math

import numpy as np
import pandas as pd

from camostats.core import FRAUD, NORMAL, Graph
from camostats.errors import CamostatsError
from camostats.features import (
    PROFILE_FAMILIES,
    Columns,
    compute_statistic_table,
    list_profile_statistics,
    resolve_statistic,
)
from camostats.parallel import track_progress
from camostats.stats.covariates import resolve_match
from camostats.stats.inference.communities import Communities
from camostats.stats.inference.effects import compute_critical_t, estimate_clustered_error
from camostats.stats.inference.verdicts import MIN_CLASS_SIZE
from camostats.stats.matching import compute_centred_ranks, compute_matched_percentiles

_MIN_GAIN = 0.01  # minimum gain in AUC for a finding, regardless of its interval
_MAX_CLASS_SIZE = 50_000
_KNOT_COUNT = 8
_MIN_MARGIN = 1e-9  # a smaller half-width of an interval is rounding error
# Equivalent to `C=0.1`; unlike `C`, sample weights are accepted by every scikit-learn version.
_SAMPLE_WEIGHT = 0.1
# The name of each step in `features`, and in its sentence. The share of normal neighbours is left
# out: it reads the labels of the other folds, and a ring's own are all in one fold.
_STEP_NAMES = {
    "marginalization": ("PageRank", "PageRank in each relation"),
    "alienation": ("overlap", "Overlap across relations"),
    "neighbour-degree": ("neighbour degree", "The neighbours' degree"),
    "clustering": ("clustering", "Clustering"),
    "core-number": ("core number", "The core number"),
    "feature-camouflage": ("feature distance", "The feature distance from neighbours"),
    "timing": ("timing", "Timing"),
    "flow": ("flow", "Flow"),
}


def synergy(
    graph: Graph,
    statistics: Columns = (),
    *,
    match: Columns | None = None,
    folds: int = 5,
    seed: int = 0,
) -> pd.DataFrame:
    """Cross-validate a classifier on the degrees, and add the families of the profile one by one.

    The order is PageRank, overlap, neighbours' degree, clustering, core number, feature distance,
    timing and flow, as far as the data has them, and then each of `statistics`.

    The classifier is an additive logistic regression. The statistics enter as percentiles among
    nodes of similar degree, so a gain cannot come from degree. Each ring of fraud nodes stays in
    one fold, unless it is larger than a fold. At most 50,000 nodes of each class are sampled.

    Parameters
    ----------
    graph : Graph
        Needs at least 10 labelled nodes of each class. With one relation, overlap is omitted.
    statistics : str, pandas.Series, pandas.DataFrame, or an iterable of those, optional
        Numeric columns of your own, as for `compute_statistic_table`. None may be made from labels.
    match : str, pandas.Series, pandas.DataFrame, or an iterable of those, optional
        The covariates within which percentiles are taken, as for `compare`. Default: the degrees.
    folds : int, default 5
        The number of folds, from 2 to the size of the smaller class.
    seed : int, default 0
        Seeds the sample and the folds.

    Returns
    -------
    pandas.DataFrame
        A row per feature set, with these columns:

        - `features`: the feature set, of which `added` is the last part
        - `auc`, with its 95% interval `auc_low` to `auc_high`, and `ap`, the average precision
        - `gain` in AUC over the previous row, with its interval `gain_low` to `gain_high`
        - `helps`: whether the gain is at least 0.01, its interval is above 0, and that of the AUC
          is above 0.5
        - `sentence`: the result in plain English

    Notes
    -----
    The intervals are DeLong's, with rings as clusters. An interval is NaN where its estimated
    variance is zero, as when all scores tie or the classes separate completely.

    Examples
    --------
    >>> import camostats as cs
    >>> steps = cs.synergy(cs.synthetic(marginalization=0))
    >>> steps.loc[steps["helps"], "features"].iloc[0]
    'degrees + PageRank + overlap'
    """
    from sklearn.metrics import average_precision_score

    fraud_rows, normal_rows = (np.flatnonzero(graph.labels == label) for label in (FRAUD, NORMAL))
    if (minority_size := min(len(fraud_rows), len(normal_rows))) < MIN_CLASS_SIZE:
        raise CamostatsError(
            f"synergy needs {MIN_CLASS_SIZE} labelled nodes of each class, and {graph.name} has "
            f"{len(fraud_rows):,} fraud and {len(normal_rows):,} normal; `camostats suspects` "
            "works without labels"
        )
    if not 2 <= folds <= minority_size:
        raise CamostatsError(
            f"folds must be from 2 to {minority_size:,} (the smaller class size), got {folds}"
        )
    rng = np.random.default_rng(seed)
    fraud_sample = rng.permutation(fraud_rows)[:_MAX_CLASS_SIZE]
    normal_sample = rng.permutation(normal_rows)[:_MAX_CLASS_SIZE]
    nodes = np.concatenate([fraud_sample, normal_sample])
    is_fraud = graph.labels[nodes] == FRAUD
    inverse_rates = len(fraud_rows) / len(fraud_sample), len(normal_rows) / len(normal_sample)
    weights = np.where(is_fraud, *inverse_rates)
    rings = Communities(graph).ring_indices[fraud_sample]
    rings = _split_large_rings(rings, len(fraud_sample) // folds)
    fold_indices = _assign_folds(rings, len(normal_sample), folds)

    covariates = resolve_match(graph, match)
    steps = _list_steps(graph, statistics)
    names: list[str] = []
    records, terms = [], []
    previous_placements = np.full(len(nodes), np.nan)  # the first row has no gain
    with track_progress("Cross-validating", len(steps)) as advance:
        for name, subject, columns in steps:
            if names:
                table = compute_statistic_table(graph, columns)
                percentiles = compute_matched_percentiles(graph, table, match=covariates)
                centred = np.nan_to_num(2 * percentiles.to_numpy()[nodes] - 1)
                terms += [centred, centred**2]
            else:
                terms.append(_build_degree_terms(graph, nodes))
            names.append(name)
            scores = _predict_out_of_fold(np.hstack(terms), is_fraud, fold_indices)
            placements = _compute_placement_values(scores, is_fraud)
            differences, previous_placements = placements - previous_placements, placements
            auc, auc_margin = _estimate_auc_interval(placements, is_fraud, rings)
            gain, gain_margin = _estimate_auc_interval(differences, is_fraud, rings)
            is_helpful = gain >= _MIN_GAIN and gain > gain_margin and auc - auc_margin > 0.5
            auc_margin = auc_margin if auc_margin > _MIN_MARGIN else math.nan
            gain_margin = gain_margin if gain_margin > _MIN_MARGIN else math.nan
            records.append(
                {
                    "features": " + ".join(names),
                    "auc": auc,
                    "auc_low": np.maximum(auc - auc_margin, 0.0),
                    "auc_high": np.minimum(auc + auc_margin, 1.0),
                    "ap": average_precision_score(is_fraud, scores, sample_weight=weights),
                    "gain": gain,
                    "gain_low": gain - gain_margin,
                    "gain_high": gain + gain_margin,
                    "helps": is_helpful,
                    "sentence": _describe_step(subject, auc, gain, is_helpful),
                    "added": name,
                }
            )
            advance()
    return pd.DataFrame(records)


def _list_steps(graph: Graph, statistics: Columns) -> list[tuple[str, str, Columns]]:
    """Return the name, the subject of the sentence and the columns of each step."""
    steps: list[tuple[str, str, Columns]] = [("degrees", "Degrees", [])]
    known = list_profile_statistics(graph)
    for family, names in _STEP_NAMES.items():
        if columns := [entry.column for entry in known if PROFILE_FAMILIES[entry.family] == family]:
            steps.append((*names, columns))
    for name, column in compute_statistic_table(graph, statistics).items():
        if resolve_statistic(graph, name).reads_labels:
            raise CamostatsError(f"{name} reads labels, so synergy cannot cross-validate it")
        steps.append((str(name), str(name), column))
    return steps


def _describe_step(subject: str, auc: float, gain: float, is_helpful: bool) -> str:
    if math.isnan(gain):
        return f"{subject} alone separate fraud with an AUC of {auc:.3f}."
    if is_helpful:
        return f"{subject} adds {gain:.3f}, for an AUC of {auc:.3f}."
    return f"{subject} adds nothing clear ({gain:+z.3f})."


def _build_degree_terms(graph: Graph, nodes: np.ndarray) -> np.ndarray:
    """Return, per relation, an indicator of degree 0 and a linear spline basis of log-degree."""
    from sklearn.preprocessing import SplineTransformer

    terms = []
    for relation in graph.relations.values():
        log_degrees = np.log1p(relation.degrees[nodes])[:, None]
        knots = np.unique(np.quantile(log_degrees, np.linspace(0, 1, _KNOT_COUNT)))[:, None]
        terms.append(log_degrees == 0)
        if len(knots) > 1:
            terms.append(SplineTransformer(degree=1, knots=knots).fit_transform(log_degrees))
    return np.hstack(terms, dtype=np.float64)


def _split_large_rings(rings: np.ndarray, max_size: int) -> np.ndarray:
    """Return new ring indices, such that no ring has more than `max_size` nodes."""
    chunks = pd.Series(rings).groupby(rings).cumcount().to_numpy() // max_size
    return pd.factorize(chunks * (rings.max() + 1) + rings)[0]


def _assign_folds(rings: np.ndarray, normal_count: int, fold_count: int) -> np.ndarray:
    """Return the fold of each fraud node, grouped by `rings`, then of each normal node."""
    from sklearn.model_selection import GroupKFold

    fraud_folds = np.empty(len(rings), dtype=np.int64)
    for fold, (_, test_rows) in enumerate(GroupKFold(fold_count).split(rings, groups=rings)):
        fraud_folds[test_rows] = fold
    return np.concatenate([fraud_folds, np.arange(normal_count) % fold_count])


def _predict_out_of_fold(terms: np.ndarray, is_fraud: np.ndarray, folds: np.ndarray) -> np.ndarray:
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import PredefinedSplit, cross_val_predict
    from threadpoolctl import threadpool_limits

    # Balanced class weights keep the scores comparable between folds with different fraud rates.
    model = LogisticRegression(class_weight="balanced", solver="newton-cholesky")
    split, params = PredefinedSplit(folds), {"sample_weight": np.full(len(terms), _SAMPLE_WEIGHT)}
    with threadpool_limits(1):  # with so few columns, BLAS threads triple the time
        return cross_val_predict(
            model, terms, is_fraud, cv=split, params=params, method="decision_function"
        ).round(9)


def _compute_placement_values(scores: np.ndarray, is_fraud: np.ndarray) -> np.ndarray:
    """Return DeLong's placement values: per node, the AUC of its pairs with the opposite class."""
    node_count = len(scores)
    class_sizes = np.where(is_fraud, is_fraud.sum(), (~is_fraud).sum())
    overall_ranks = compute_centred_ranks(scores, np.zeros(node_count, np.int64)) * node_count
    class_ranks = compute_centred_ranks(scores, is_fraud.astype(np.int64)) * class_sizes
    signs = np.where(is_fraud, 1, -1)
    return 0.5 + signs * (overall_ranks - class_ranks) / (node_count - class_sizes)


def _estimate_auc_interval(
    placements: np.ndarray, is_fraud: np.ndarray, rings: np.ndarray
) -> tuple[float, float]:
    """Return an AUC, or a difference of two, and the half-width of its 95% interval."""
    error, dof = estimate_clustered_error(placements[is_fraud], rings, placements[~is_fraud])
    return float(placements[is_fraud].mean()), compute_critical_t(dof) * error
