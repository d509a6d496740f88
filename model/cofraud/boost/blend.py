"""Combine the log-odds of several models by constrained logistic regression."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from scipy.optimize import minimize

from cofraud.base import Key, Serializable, make_platt_loss

# The penalty on the weights' component orthogonal to the initial weights. It is added to a summed
# loss, so it dominates, and prevents overfitting, when there are few validation nodes.
L2_PENALTY = 20.0
# With few training labels the members differ more in quality, so the weights may move further.
FEW_LABELS_PENALTY = 3.0
_MIN_WEIGHT = 1e-3


@dataclass(frozen=True)
class Blend(Serializable):
    """log-odds = `weights` · the models' log-odds + `offset`, with positive weights."""

    weights: Annotated[np.ndarray, Key("weights")]
    offset: Annotated[float, Key("offset")]

    @staticmethod
    def fit(
        log_odds: np.ndarray,
        labels: np.ndarray,
        initial_weights: np.ndarray,
        penalty: float = L2_PENALTY,
    ) -> "Blend":
        """Fit to `log_odds` of shape (validation nodes, models)."""
        means, initial = log_odds.mean(axis=0), initial_weights / initial_weights.sum()
        inputs = np.column_stack([log_odds - means, np.ones(len(labels))])
        compute_loss = make_platt_loss(inputs, labels)

        def compute_penalized_loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            weights, (loss, gradient) = parameters[:-1], compute_loss(parameters)
            residual = np.append(weights - initial * (weights @ initial) / (initial @ initial), 0)
            return loss + penalty * residual @ residual, gradient + 2 * penalty * residual

        initial_parameters = np.append(initial, initial @ means)
        bounds = [(_MIN_WEIGHT, None)] * len(initial) + [(None, None)]
        optimum = minimize(compute_penalized_loss, initial_parameters, jac=True, bounds=bounds).x
        return Blend(optimum[:-1], float(optimum[-1] - optimum[:-1] @ means))

    def __call__(self, log_odds: np.ndarray) -> np.ndarray:
        return (log_odds * self.weights).sum(axis=1) + self.offset
