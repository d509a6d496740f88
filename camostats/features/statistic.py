"""The record that identifies a per-node statistic."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from camostats.core import Graph, format_duration
from camostats.errors import CamostatsError


class Window(NamedTuple):
    """The length of a time window, and its text, such as `7d`."""

    length: float
    text: str


def create_windows(lengths: Iterable[float], time_zone: str | None) -> list[Window]:
    """Return a window for each of `lengths`, which are in seconds if there is a `time_zone`."""
    return [Window(length, format_duration(length, time_zone)) for length in lengths]


@dataclass(frozen=True)
class Statistic:
    """One per-node column: its family, the relations that it reads, and its feature, if any.

    `is_relative` marks a PageRank that is divided by its mean over the non-isolated nodes. A
    temporal statistic without a `window` covers all earlier rows.
    """

    family: str
    relations: tuple[str, ...] = ()
    feature: str | None = None
    is_relative: bool = False
    window: Window | None = None

    @property
    def length(self) -> float:
        """The length of `window`, or infinity."""
        return np.inf if self.window is None else self.window.length

    @property
    def reads_labels(self) -> bool:
        """Whether this statistic of the profile is made from the neighbours' labels."""
        return self.family == "normal-share"

    @property
    def column(self) -> str:
        """The column name, such as `overlap_UPU_USU` or `mean_amount_UPU`."""
        family = "relative_" * self.is_relative + self.family.replace("-", "_")
        feature = () if self.feature is None else (self.feature,)
        window = () if self.window is None else (self.window.text,)
        return "_".join((family, *feature, *self.relations, *window))

    @property
    def title(self) -> str:
        """The display name, such as `Overlap UPU–USU`, `PageRank UPU` or `Mean amount UPU`."""
        family = self.family.replace("-", " ").capitalize().replace("Pagerank", "PageRank")
        return " ".join(filter(None, ("Relative" * self.is_relative, family, self.scope)))

    @property
    def scope(self) -> str:
        """The part of `title` that follows the family, such as `UPU–USU`."""
        return " ".join(filter(None, (self.feature, "–".join(self.relations))))

    def get_degrees(self, graph: Graph, rows: np.ndarray | slice = slice(None)) -> list[np.ndarray]:
        """Return the degrees to match on: those of `rows` in `relations`, or else in all."""
        return [graph.relations[name].degrees[rows] for name in self.relations or graph.relations]


@dataclass(frozen=True)
class CustomStatistic(Statistic):
    """A column that the user supplied, whose name is `feature`."""

    @property
    def column(self) -> str:
        return str(self.feature)

    @property
    def title(self) -> str:
        return self.column


def list_column_names(statistics: Iterable[Statistic]) -> pd.Index:
    """Return the column name of each of `statistics`, and raise if two are equal."""
    names = pd.Index([statistic.column for statistic in statistics])
    if names.has_duplicates:
        raise CamostatsError(
            f"two columns would be named {names[names.duplicated()][0]}; "
            "remove `_` from the relation or feature names"
        )
    return names
