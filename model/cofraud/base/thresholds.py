"""Rules that select a decision threshold. A node is flagged if its score >= the threshold."""

import re
from dataclasses import dataclass

import numpy as np

from camostats.errors import CamostatsError
from camostats.stats import Ranking

_RULE_PATTERN = re.compile(
    r"(f1|argmax)|(precision)[=:](0?\.\d+|1(?:\.0*)?)|(budget)[=:]([1-9]\d{0,11})"
    r"|(cost)[=:](\d{1,15}(?:\.\d*)?|\.\d+)"
)


@dataclass(frozen=True)
class ThresholdRule:
    """`f1`, `argmax`, `precision=P`, `budget=K` or `cost=C`; `target` is P, K or C."""

    kind: str
    target: float = 0

    @staticmethod
    def parse(text: str) -> "ThresholdRule":
        if not (match := _RULE_PATTERN.fullmatch(text.lower().replace(" ", ""))):
            raise CamostatsError(
                f"unknown threshold {text!r}; use f1, argmax, precision=0.9, budget=100 or cost=5"
            )
        kind, *target = filter(None, match.groups())
        return ThresholdRule(kind, *map(float, target))

    @property
    def description(self) -> str:
        return {
            "f1": "best macro F1 on validation",
            "argmax": "argmax of the two classes",
            "precision": f"precision {self.target:g} on validation",
            "budget": f"review budget of {self.target:,.0f} nodes",
            "cost": f"review cost of {self.target:,.15g}",
        }[self.kind]

    def select_threshold(
        self, validation: Ranking, candidate_scores: np.ndarray, argmax_threshold: float
    ) -> float:
        """Return the threshold. A budget applies to `candidate_scores`. A cost gives NaN."""
        if self.kind == "cost":
            return np.nan
        if self.kind == "argmax":
            return argmax_threshold
        if self.kind == "budget":
            if self.target >= len(candidate_scores):
                return 0.0
            return float(np.nextafter(np.sort(candidate_scores)[-int(self.target) - 1], np.inf))
        if self.kind == "f1":
            best_cutoff = 1 + int(validation.compute_macro_f1s()[1:].argmax())
            return _compute_midpoint(validation.scores, best_cutoff)
        precisions = validation.compute_precisions()
        cutoffs = np.flatnonzero(precisions[1:] >= self.target) + 1
        if not len(cutoffs):
            raise CamostatsError(
                f"no threshold reaches precision {self.target:g} on validation; "
                f"the best is {precisions.max():.3f}"
            )
        # Among the cutoffs with maximum recall, the first has the fewest false positives.
        best_cutoff = int(cutoffs[validation.frauds[cutoffs].argmax()])
        return _compute_midpoint(validation.scores, best_cutoff)

    def flag_nodes(
        self, scores: np.ndarray, amounts: np.ndarray | None, threshold: float
    ) -> np.ndarray:
        """Return the mask of the flagged nodes. If `threshold` is NaN, expected loss decides."""
        if not np.isnan(threshold):
            return scores >= threshold
        if amounts is None:
            raise CamostatsError(
                f"the threshold cost={self.target:g} needs amounts; build with --amount"
            )
        return scores * np.abs(amounts) >= self.target


def _compute_midpoint(scores: np.ndarray, cutoff: int) -> float:
    """Return the midpoint of `scores[cutoff]` and the next lower score, strictly above that."""
    if cutoff + 1 == len(scores):
        return float(scores[cutoff])
    upper, lower = scores[cutoff : cutoff + 2]
    return float(max((upper + lower) / 2, np.nextafter(lower, np.inf)))
