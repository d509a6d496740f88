"""The members of CamoBoost's ensemble. Each reads a subset of the columns of one matrix."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cofraud.boost.forest import Forest
from cofraud.boost.network import NetworkEnsemble
from cofraud.boost.random_trees import RandomTrees

_BLOCK_ROWS = 2**16


@dataclass(frozen=True)
class Member:
    """The mean log-odds of `models`, on the columns at `column_indices`."""

    column_indices: np.ndarray
    models: Sequence[Forest | NetworkEnsemble | RandomTrees]

    def predict_log_odds(self, matrix: np.ndarray) -> np.ndarray:
        inputs = np.ascontiguousarray(matrix[:, self.column_indices])
        return np.mean([model.predict_log_odds(inputs) for model in self.models], axis=0)

    def compute_contributions(self, matrix: np.ndarray) -> np.ndarray:
        """Return the contribution of each entry of `matrix` to its row's log-odds."""
        inputs, totals = matrix[:, self.column_indices], np.zeros(matrix.shape)
        for model in self.models:
            totals[:, self.column_indices] += model.compute_contributions(inputs)
        return totals / len(self.models)

    def to_dict(self) -> dict[str, Any]:
        models = [m.to_array() if isinstance(m, Forest) else m.to_dict() for m in self.models]
        return {"places": self.column_indices, "models": models}

    @staticmethod
    def from_dict(state: dict[str, Any]) -> "Member":
        return Member(state["places"], list(map(_restore_model, state["models"])))


def _restore_model(state: np.ndarray | dict[str, Any]) -> Forest | NetworkEnsemble | RandomTrees:
    if not isinstance(state, dict):
        return Forest.from_array(state)
    return RandomTrees.from_dict(state) if "trees" in state else NetworkEnsemble.from_dict(state)


def predict_members(members: Collection[Member], *matrices: np.ndarray) -> np.ndarray:
    """Return the log-odds on `hstack(matrices)`, with shape (rows, members), block by block."""
    log_odds = []
    for start in range(0, len(matrices[0]), _BLOCK_ROWS):
        block = np.hstack([matrix[start : start + _BLOCK_ROWS] for matrix in matrices])
        log_odds.append(np.column_stack([member.predict_log_odds(block) for member in members]))
    return np.concatenate(log_odds)
