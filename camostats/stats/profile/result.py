"""The result of `compute_profile`, and its tables as text."""

import textwrap
from dataclasses import dataclass
from typing import Any

import pandas as pd

from camostats.core import Graph
from camostats.features import resolve_statistic
from camostats.io import TextTable
from camostats.stats.formatting import format_cell, format_interval, format_p_value
from camostats.stats.inference.verdicts import FINDINGS
from camostats.stats.summaries import describe_effects

_MAX_PERIOD_COLUMNS = 6  # per table
_LINE_LENGTH = 100


@dataclass(frozen=True, eq=False, repr=False)
class Profile:
    """How the fraud of a graph differs from normal nodes. Print it, or display it in a notebook.

    Parameters
    ----------
    graph : Graph
        The graph.
    summary : list of str
        A few sentences on how fraud hides or stands out.
    comparisons : pandas.DataFrame
        The result of `compare` for every statistic, with the `family` of each.
    synergy : pandas.DataFrame
        A row per pair of means, `first` and `second`, with these columns:

        - `n_fraud`: the fraud nodes that have a score for both
        - `first_rate`, `second_rate`, `joint_rate`: the fractions that use each, and both
        - `correlation` of the two scores among them, and the `expected_correlation` that the
          separate rates and the normal nodes predict
        - `effect`: their difference, with `effect_low`, `effect_high` and an adjusted `p_value`
        - `verdict`: `together`, `apart`, `none` or `undetermined`
    means : pandas.DataFrame
        A row per fraud node and a boolean column per means: whether the node goes further in the
        direction of fraud than nine tenths of the normal nodes.
    relations : pandas.DataFrame
        A row per `relation`, with CARE-GNN's `label_similarity` and `feature_similarity`, and the
        `chance_label_similarity` of a random graph with the same degrees.
    statistics : pandas.DataFrame
        A row per node and a column per statistic.
    drift : pandas.DataFrame or None
        With `period`, the columns of `comparisons` for each `period`, and whether the statistic
        `drifts`.

    Examples
    --------
    >>> import camostats as cs
    >>> graph = cs.synthetic(camouflage_rate=0.5, marginalization=0.7, ring_share=0)
    >>> profile = cs.compute_profile(graph)
    >>> profile.synergy.loc[0, ["first", "second", "verdict"]].tolist()
    ['alienation', 'marginalization', 'together']
    """

    graph: Graph
    summary: list[str]
    comparisons: pd.DataFrame
    synergy: pd.DataFrame
    means: pd.DataFrame
    relations: pd.DataFrame
    statistics: pd.DataFrame
    drift: pd.DataFrame | None

    def format_tables(self) -> list[TextTable]:
        """Format the comparisons, any pairs of means, the similarities and any drift.

        Returns
        -------
        list of TextTable
            Captioned tables. Each can be printed, or saved as .tex or .md.
        """
        tables = [self._format_comparisons()]
        tables += [_format_synergy(self.synergy)] if len(self.synergy) else []
        tables.append(_format_relations(self.relations))
        return tables + ([] if self.drift is None else self._format_drift(self.drift))

    def __repr__(self) -> str:
        summary = textwrap.fill(" ".join(self.summary), _LINE_LENGTH, break_on_hyphens=False)
        return "\n\n".join([summary, *map(str, self.format_tables())])

    def _format_comparisons(self) -> TextTable:
        rows: list[Any] = list(self.comparisons.itertuples())
        is_repeat = self.comparisons["family"].duplicated().tolist()
        return TextTable(
            f"The camouflage profile of {self.graph.name}. {describe_effects(self.comparisons)} "
            "The p-values, of the matched effects, are adjusted over the table by Holm's method.",
            ["family", "statistic", "effect", "matched", "p", "verdict"],
            [
                [
                    "" if is_repeat[index] else row.family,
                    resolve_statistic(self.graph, row.statistic).title,
                    format_interval(row.effect, row.effect, row.effect),
                    format_interval(row.matched_effect, row.matched_low, row.matched_high),
                    format_p_value(row.matched_p_value),
                    row.verdict,
                ]
                for index, row in enumerate(rows)
            ],
            left=(0, 1, 5),
        )

    def _format_drift(self, drift: pd.DataFrame) -> list[TextTable]:
        texts = drift["matched_effect"].map("{:.2f}".format)
        texts += drift["verdict"].isin(FINDINGS).map({True: "*", False: ""})
        cells = drift.assign(text=texts.where(drift["verdict"] != "undetermined"))
        cells = cells.pivot(index="statistic", columns="period", values="text")
        cells = cells.loc[drift["statistic"].unique(), drift["period"].unique()]
        titles = [resolve_statistic(self.graph, column).title for column in cells.index]
        caption = "The matched effect in each period. * marks a finding, and – is undetermined."
        blocks = [
            cells.iloc[:, start : start + _MAX_PERIOD_COLUMNS]
            for start in range(0, cells.shape[1], _MAX_PERIOD_COLUMNS)
        ]
        return [
            TextTable(
                caption,
                ["statistic", *block.columns],
                [[t, *map(format_cell, row)] for t, row in zip(titles, block.values, strict=True)],
            )
            for block in blocks
        ]


def _format_synergy(synergy: pd.DataFrame) -> TextTable:
    rows: list[Any] = list(synergy.itertuples())
    return TextTable(
        "Synergy. Both: the fraction of fraudsters who use both means. Excess: the correlation of "
        "the two among fraudsters, beyond what the separate rates and normal users predict.",
        ["first", "second", "both", "excess", "p", "verdict"],
        [
            [
                *(row.first, row.second, format_interval(*[row.joint_rate] * 3)),
                format_interval(row.effect, row.effect_low, row.effect_high, signed=True),
                *(format_p_value(row.p_value), row.verdict),
            ]
            for row in rows
        ],
        left=(0, 1, 5),
    )


def _format_relations(relations: pd.DataFrame) -> TextTable:
    return TextTable(
        "CARE-GNN's similarities, over the edges that leave a fraudster.",
        ["relation", "label similarity", "by chance", "feature similarity"],
        [list(map(format_cell, row)) for row in relations.itertuples(index=False)],
    )
