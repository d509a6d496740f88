"""The stratified Mann–Whitney effect, with a variance that treats rings as clusters."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from camostats.core import FRAUD
from camostats.stats.inference.communities import Communities
from camostats.stats.proportions import compute_wilson_interval

_MIN_RING_DOF = 20  # below this many degrees of freedom, control communities are used too
_CONTROL_DOF = 6  # the degrees of freedom that the control communities add
MIN_RING_COUNT = 3  # with fewer, the control communities decide the variance
# A control community recovers as little as half of a loose community, which quarters the
# correlation that it shows.
_CONTROL_CORRELATION_FACTOR, _MIN_CONTROL_CORRELATION = 4, 0.02


@dataclass(frozen=True)
class Effect:
    """P(fraud < normal) + ½ P(equal), its 95% interval, and the matched node count per class."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    p_value: float = math.nan
    fraud_count: int = 0
    normal_count: int = 0
    tied_fraction: float = 0  # of the matched fraud nodes, whose whole stratum has one value
    ring_count: int = 0  # of the matched fraud nodes, as by `count_effective_rings`


def count_effective_rings(rings: np.ndarray) -> int:
    """Return the number of equal rings that carry as much evidence as `rings` (Kish's formula)."""
    return round(len(rings) ** 2 / max((np.bincount(rings) ** 2.0).sum(), 1))


def estimate_effect(
    nodes: np.ndarray,
    strata: np.ndarray,
    ranks: np.ndarray,
    communities: Communities,
    reads_labels: bool = False,
) -> Effect:
    """Estimate the effect within `strata` from the centred `ranks` of the labelled `nodes`.

    In a stratum with fraud rate p, each fraud node contributes -rank / (1 - p). The variance is
    that of permuting labels within strata, inflated by the correlation within rings.

    If the statistic `reads_labels` of neighbours, rings are what it tests for, so the null has
    none. Each edge then enters at both of its ends, which doubles the variance.
    """
    is_fraud = communities.graph.labels[nodes] == FRAUD
    sizes = np.bincount(strata)
    fraud_counts = np.bincount(strata[is_fraud], minlength=len(sizes))
    normal_counts = sizes - fraud_counts
    matched = np.flatnonzero(is_fraud & (normal_counts > 0)[strata])
    if not len(matched):
        return Effect()
    class_counts = len(matched), int(normal_counts[fraud_counts > 0].sum())
    ring_indices = (
        np.arange(communities.graph.n_nodes) if reads_labels else communities.ring_indices
    )
    ring_count = count_effective_rings(ring_indices[nodes[matched]])
    rank_variances = np.bincount(strata, ranks**2) / np.maximum(sizes - 1, 1)
    matched = matched[rank_variances[strata[matched]] > 0]
    if not len(matched):
        # Ties give no variance estimate, so bound the fraction of each class that might not tie.
        margin = min(float(compute_wilson_interval(0, class_counts)[1].sum()), 1) / 2
        return Effect(0.5, 0.5 - margin, 0.5 + margin, 1.0, *class_counts, 1, ring_count)

    fraud_strata = strata[matched]
    rings = pd.factorize(ring_indices[nodes[matched]])[0]
    normal_rates = normal_counts[fraud_strata] / sizes[fraud_strata]
    contributions = -ranks[matched] / normal_rates
    deviations = np.sqrt((1 + reads_labels) * rank_variances[fraud_strata] / normal_rates)
    # Finite-population correction: ranks sum to zero in a stratum, so its rings are correlated.
    ring_stratum_codes = pd.factorize(rings * len(sizes) + fraud_strata)[0]
    ring_fractions = np.bincount(ring_stratum_codes)[ring_stratum_codes] / sizes[fraud_strata]
    corrected = contributions * np.sqrt(normal_rates / (1 - ring_fractions))

    # If a ring fills most of a stratum, the few normal nodes there are atypical and bias the
    # uniformly weighted effect. Weights of 1 - p avoid that bias, so both weightings are tested.
    weightings = 1 / class_counts[0], normal_rates / (fraud_counts * normal_counts / sizes).sum()
    values = [float(np.clip(0.5 + (w * contributions).sum(), 0, 1)) for w in weightings]
    ring_sums = [_RingSums(rings, w * corrected, w * deviations) for w in weightings]
    control_correlation = None
    if ring_sums[0].compute_dof(1.0) < _MIN_RING_DOF and rings.max() + 1 < len(rings):
        z_scores = np.zeros(communities.graph.n_nodes)
        z_scores[nodes] = ranks / np.sqrt(np.where(rank_variances > 0, rank_variances, 1))[strata]
        control_correlation = _estimate_intraclass_correlation(communities.controls, z_scores)
        if ring_count < MIN_RING_COUNT:
            inflated = _CONTROL_CORRELATION_FACTOR * control_correlation
            control_correlation = min(max(inflated, _MIN_CONTROL_CORRELATION), 1)
    tests = [
        _run_t_test(value, *sums.estimate_variance(control_correlation))
        for value, sums in zip(values, ring_sums, strict=True)
    ]
    lows, highs, p_values = zip(*tests, strict=True)
    p_value = max(p_values) if (values[0] > 0.5) == (values[1] > 0.5) else 1.0
    tied_fraction = 1 - len(matched) / class_counts[0]
    return Effect(
        values[0], min(lows), max(highs), p_value, *class_counts, tied_fraction, ring_count
    )


def compute_critical_t(dof: float) -> float:
    """Return the two-sided 5% critical value of Student's t with `dof` degrees of freedom."""
    return float(stdtrit(dof, 0.975))


def estimate_clustered_error(
    fraud_terms: np.ndarray, rings: np.ndarray, normal_terms: np.ndarray
) -> tuple[float, float]:
    """Return the standard error of the sum of both classes' mean terms, and its degrees of freedom.

    `rings` has consecutive indices, at least two. Normal nodes count as independent.
    """
    ring_fractions = np.bincount(rings) / len(rings)
    ring_residuals = np.bincount(rings, fraud_terms - fraud_terms.mean()) / len(rings)
    variance = (ring_residuals**2 / (1 - ring_fractions)).sum()
    variance += normal_terms.var(ddof=1) / len(normal_terms)
    return math.sqrt(variance), max(1 / (ring_fractions**2).sum() - 1, 1)


def adjust_p_values(p_values: ArrayLike) -> np.ndarray:
    """Apply Holm's step-down correction to the finite `p_values`."""
    p_values = np.array(p_values, np.float64)
    order = np.argsort(p_values)[: np.count_nonzero(np.isfinite(p_values))]
    adjusted = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    p_values[order] = np.minimum(adjusted, 1)
    return p_values


class _RingSums:
    """Per-ring sums of the fraud nodes' `contributions` and standard `deviations`."""

    def __init__(
        self, rings: np.ndarray, contributions: np.ndarray, deviations: np.ndarray
    ) -> None:
        self.deviations = np.bincount(rings, deviations)
        self.independent_variances = np.bincount(rings, deviations**2)
        self.weights = self.deviations / self.deviations.sum()
        totals = np.bincount(rings, contributions)
        # The residual sum of squares about the effect that is common to all rings.
        self.rss = float(((totals - self.weights * totals.sum()) ** 2).sum())

    def estimate_variance(self, control_correlation: float | None) -> tuple[float, float]:
        """Return the variance of the total, and its degrees of freedom.

        The estimate is shrunk towards the variance that `control_correlation` implies, and is at
        least the variance of independent nodes.
        """
        ring_correlation = self.estimate_correlation()
        correlation, control_dof = ring_correlation, 0
        if control_correlation is not None:
            correlation, control_dof = control_correlation, _CONTROL_DOF
        dof = self.compute_dof(max(correlation, ring_correlation))
        has_several_rings = len(self.weights) > 1
        dispersion = self.rss / self.compute_expected_rss(correlation) if has_several_rings else 1.0
        scale = (dof * dispersion + control_dof) / max(dof + control_dof, 1e-9)
        variance = self.compute_variances(correlation).sum() * scale
        return float(max(variance, self.independent_variances.sum())), max(dof + control_dof, 1.0)

    def estimate_correlation(self) -> float:
        """Return the within-ring correlation, from 0 to 1, at which the expected RSS is `rss`."""
        low, high = self.compute_expected_rss(0.0), self.compute_expected_rss(1.0)
        return float(np.interp(self.rss, [low, high], [0, 1])) if high > low else 0.0

    def compute_variances(self, correlation: float) -> np.ndarray:
        return (1 - correlation) * self.independent_variances + correlation * self.deviations**2

    def compute_expected_rss(self, correlation: float) -> float:
        factors = 1 - 2 * self.weights + (self.weights**2).sum()
        return float((self.compute_variances(correlation) * factors).sum())

    def compute_dof(self, correlation: float) -> float:
        """Return Satterthwaite's degrees of freedom: the effective ring count minus 1."""
        variances = self.compute_variances(correlation)
        return float(variances.sum() ** 2 / (variances**2).sum() - 1)


def _estimate_intraclass_correlation(membership: sp.csr_array, z_scores: np.ndarray) -> float:
    """Return the correlation of non-zero `z_scores` between nodes in one row of `membership`."""
    values, rows = z_scores[membership.indices], membership.tocoo().row
    rows, values = rows[values != 0], values[values != 0]
    sizes = np.bincount(rows)
    if not (pair_count := (sizes * (sizes - 1)).sum()):
        return 0.0
    values = values - values.mean()
    covariance = ((np.bincount(rows, values) ** 2).sum() - (values**2).sum()) / pair_count
    return float(np.clip(covariance, 0, 1))


def _run_t_test(value: float, variance: float, dof: float) -> tuple[float, float, float]:
    """Return the bounds of the 95% interval of `value`, and its p-value against 0.5.

    The interval has Wilson's form, so it lies in [0, 1] and excludes 0.5 exactly if p < 0.05.
    """
    shrinkage = 4 * variance * compute_critical_t(dof) ** 2
    centre = (value + shrinkage / 2) / (1 + shrinkage)
    margin = math.sqrt(shrinkage * value * (1 - value) + shrinkage**2 / 4) / (1 + shrinkage)
    low, high = min(max(centre - margin, 0.0), value), max(min(centre + margin, 1.0), value)
    return low, high, float(2 * stdtr(dof, -abs(value - 0.5) / math.sqrt(variance)))
