"""Feature selection: find the columns that predict the residuals of a baseline model."""

import numpy as np
from scipy.special import chdtrc, expit

_SIGNIFICANCE_LEVEL = 0.005  # of each of the two tests
_BIN_QUANTILES = 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98


def find_informative_columns(
    matrix: np.ndarray, labels: np.ndarray, log_odds: np.ndarray, level: float = _SIGNIFICANCE_LEVEL
) -> np.ndarray:
    """Return the mask of the columns that predict the residuals of the out-of-fold `log_odds`."""
    probabilities = expit(log_odds)
    variances = probabilities * (1 - probabilities)
    residuals = labels - probabilities
    residuals -= variances * residuals.sum() / variances.sum()
    p_values = [_compute_p_value(column, residuals, variances) for column in matrix.T]
    return np.array(p_values) < level


def _compute_p_value(column: np.ndarray, residuals: np.ndarray, variances: np.ndarray) -> float:
    """Return the lower p-value of two score tests on quantile bins: omnibus and linear trend."""
    is_present = ~np.isnan(column)
    if not is_present.any():
        return 1.0
    edges = np.unique(np.quantile(column[is_present], _BIN_QUANTILES, method="lower"))
    # A value equal to an edge, such as a frequent 0, gets a separate bin. Bin 0 is for NaN.
    bins = np.searchsorted(edges, column) + np.searchsorted(edges, column, "right") + 1
    bin_residuals = np.bincount(bins * is_present, residuals)
    bin_variances = np.bincount(bins * is_present, variances)
    # Adding 1 to the variance prevents one outlier in a small bin from being significant.
    omnibus = np.sum(bin_residuals**2 / (bin_variances + 1))
    degrees_of_freedom = max(np.sum(bin_variances / (bin_variances + 1)) - 1, 1)
    ranks = np.arange(len(bin_residuals) - 1, dtype=np.float64)
    ranks -= np.average(ranks, weights=bin_variances[1:] + 1e-12)
    trend = (ranks @ bin_residuals[1:]) ** 2 / (ranks**2 @ bin_variances[1:] + 1)
    return float(min(chdtrc(degrees_of_freedom, omnibus), chdtrc(1, trend)))
