"""The data of a case study and the results derived from it, without any presentation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from camostats.core import FRAUD, Graph
from camostats.errors import make_choice_error
from camostats.features import Statistic
from camostats.plots import get_axis_label, get_display_factor, get_family_title
from camostats.stats import Communities, compute_auc
from cofraud.casestudy.outcomes import Outcomes
from cofraud.casestudy.rates import compare_lowest_quantile, compute_quantile_rates

OUTCOMES = ("cleared", "false alarm", "missed", "caught")  # indexed by 2 * is_fraud + is_flagged

_MAX_FEATURED = 6  # gives 15 pairwise panels per model


@dataclass(frozen=True)
class Predictions:
    """One detector's scores and flags for the studied nodes, and its decision rule."""

    scores: np.ndarray
    flagged: np.ndarray
    threshold: float
    decision: str
    description: str  # of the flagged nodes


@dataclass(frozen=True, repr=False)
class StudyResults:
    """The base of `CaseStudy`, which documents the fields. Figures and tables read this class."""

    graph: Graph
    rows: np.ndarray
    statistics: pd.DataFrame
    models: Mapping[str, Predictions]
    quantiles: int
    definitions: Mapping[str, Statistic]
    groups: Mapping[str, list[str]]

    @cached_property
    def fraud(self) -> np.ndarray:
        """The fraud mask of the studied nodes."""
        return self.graph.labels[self.rows] == FRAUD

    @property
    def nodes(self) -> pd.DataFrame:
        """A row per node: its statistics, and each model's `score_NAME` and `outcome_NAME`."""
        table = self.statistics.copy()
        for name, model in self.models.items():
            table[f"score_{name}"] = model.scores
            table[f"outcome_{name}"] = np.array(OUTCOMES)[self.get_outcome_codes(name)]
        return table

    @property
    def summary(self) -> pd.DataFrame:
        """A row per model: its decision rule, the count of each outcome, and both rates."""
        records = []
        for name, model in self.models.items():
            cleared, false_alarms, missed, caught = self.count_outcomes(name)
            records.append(
                {"model": name, "threshold": model.threshold, "decision": model.decision}
                | {"n_fraud": caught + missed, "n_normal": cleared + false_alarms, "caught": caught}
                | {"missed": missed, "false_alarms": false_alarms, "cleared": cleared}
                | self._outcomes[name].compute_rates(np.ones(len(self.rows), dtype=bool))
            )
        return pd.DataFrame(records)

    @cached_property
    def rates(self) -> pd.DataFrame:
        """Detection and false-alarm rates by quantile. Quantile 0 has the undefined values."""
        return compute_quantile_rates(self.statistics, self._outcomes, self.quantiles)

    @cached_property
    def claims(self) -> pd.DataFrame:
        """Detection in each statistic's lowest quantile, against the rest and the first model."""
        return compare_lowest_quantile(self.statistics, self._outcomes, self.quantiles)

    @cached_property
    def featured(self) -> dict[str, list[str]]:
        """The columns to draw, by group: all, or the six that best separate the classes."""
        return {
            name: sorted(columns, key=self._compute_separation, reverse=True)[:_MAX_FEATURED]
            if len(columns) > _MAX_FEATURED
            else columns
            for name, columns in self.groups.items()
            if columns
        }

    @property
    def description(self) -> str:
        """Sentences that state which nodes are studied and each model's decision rule."""
        nodes = f"{len(self.rows):,} test nodes ({self.fraud.sum():,} fraud)"
        nodes += " that no model trained or validated on." if len(self.models) > 1 else "."
        rules = [f"{name} flags {model.description}." for name, model in self.models.items()]
        return " ".join([nodes, *rules])

    def get_outcome_codes(self, model: str) -> np.ndarray:
        """Return each node's index into `OUTCOMES` under `model`."""
        if model not in self.models:
            raise make_choice_error("model", model, self.models)
        return 2 * self.fraud + self.models[model].flagged

    def count_outcomes(self, model: str) -> np.ndarray:
        """Return the number of nodes with each of `OUTCOMES` under `model`."""
        return np.bincount(self.get_outcome_codes(model), minlength=len(OUTCOMES))

    def get_statistic(self, column: str) -> Statistic:
        """Return the definition of a column of `statistics`."""
        if column not in self.definitions:
            raise make_choice_error("statistic", column, self.definitions)
        return self.definitions[column]

    def get_family_name(self, columns: Sequence[str]) -> str:
        """Return the name of the common family of `columns` within a sentence, or "statistics"."""
        title = get_family_title(self.graph, columns)
        return title if title == "PageRank" else title.lower()

    def get_axis_label(self, column: str) -> str:
        """Return the escaped name of the display unit of `column`."""
        return get_axis_label(
            self.graph, self.get_statistic(column), self.statistics.attrs["measure"]
        )

    def get_display_values(self, column: str) -> np.ndarray:
        """Return the values of `column` in display units."""
        factor = get_display_factor(self.graph, self.get_statistic(column))
        return factor * self.statistics[column].to_numpy()

    def get_isolated_value(self, column: str) -> float:
        """Return the PageRank of isolated nodes in display units, or NaN if `column` has none."""
        statistic = self.get_statistic(column)
        is_isolated = statistic.get_degrees(self.graph, self.rows)[0] == 0
        if statistic.family != "pagerank" or not is_isolated.any():
            return np.nan
        return self.get_display_values(column)[is_isolated][0]

    @cached_property
    def _outcomes(self) -> dict[str, Outcomes]:
        rings = Communities(self.graph).ring_indices[self.rows]
        return {name: Outcomes(model.flagged, rings) for name, model in self.models.items()}

    def _compute_separation(self, column: str) -> float:
        """Return the distance of the AUC of `column` from 0.5, or -1 if a class has no value."""
        values = self.statistics[column].to_numpy()
        is_fraud, values = self.fraud[~np.isnan(values)], values[~np.isnan(values)]
        return abs(compute_auc(is_fraud, values) - 0.5) if 0 < is_fraud.sum() < len(values) else -1
