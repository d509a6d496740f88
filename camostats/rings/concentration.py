"""The evidence that a few times or amounts are closer together than those of random rows."""

import math

import numpy as np

from camostats.parallel import kernel

FEATURES = ("time", "amount", "transfer_count")

_MAX_EVIDENCE_PER_STEP = 12


def compute_quantile_bounds(values: np.ndarray) -> np.ndarray:
    """Return the fractions of `values` below, and up to, each: shape (n, 2). NaN gives 0 and 1."""
    is_known = ~np.isnan(values)
    _, codes, counts = np.unique(values[is_known], return_inverse=True, return_counts=True)
    fractions = np.append(0, np.cumsum(counts)) / max(len(codes), 1)
    bounds = np.tile([0.0, 1.0], (len(values), 1))
    bounds[is_known] = np.column_stack([fractions[codes], fractions[codes + 1]])
    return bounds


def compute_rarity(bounds: np.ndarray) -> dict[str, float]:
    """Return the fraction of all rows in the range of some rows, for each informative feature.

    `bounds` has their quantile bounds, shape (n, F, 2), for the first F of `FEATURES`.
    """
    fractions = zip(FEATURES, bounds[..., 1].max(axis=0) - bounds[..., 0].min(axis=0), strict=False)
    return {f"{name}_fraction": float(fraction) for name, fraction in fractions if fraction < 1}


@kernel
def calibrate_evidence(surprisal: float, step_count: int) -> float:
    """Return the log of an e-value from `surprisal` = −ln p, for `step_count` + 1 observations.

    With a lower limit p₀ on p, 1 / (p (1 − ln p₀)) has expectation 1. The result is at least 0, so
    the caller subtracts ln 2 for the option of ignoring it.
    """
    max_surprisal = _MAX_EVIDENCE_PER_STEP * step_count
    return max(min(surprisal, max_surprisal) - math.log(1 + max_surprisal), 0.0)


@kernel
def compute_range_evidence(fraction: float, count: int) -> float:
    """Return the evidence of c = `count` quantiles within `fraction`: p <= c fraction^(c − 1)."""
    return calibrate_evidence(-math.log(count) - (count - 1) * math.log(fraction), count - 1)
