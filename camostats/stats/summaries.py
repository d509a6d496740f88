"""The results of `compare` and `synergy` as text tables."""

from typing import Any

import pandas as pd

from camostats.core import Graph
from camostats.features import resolve_statistic
from camostats.io import TextTable
from camostats.stats.formatting import format_cell, format_interval, format_p_value

EFFECT_LEGEND = (
    "Effect: the chance that a fraudster's value is below a normal user's, with its 95% interval; "
    "0.5 is no difference. Matched: the same among users of equal degree."
)


def describe_effects(comparison: pd.DataFrame) -> str:
    """Return `EFFECT_LEGEND` for the covariates on which `comparison` was matched."""
    return EFFECT_LEGEND.replace("degree", comparison.attrs.get("matched_on", "degree"))


def verdict_table(graph: Graph, comparison: pd.DataFrame) -> TextTable:
    """Format the result of `compare` as a captioned table.

    Parameters
    ----------
    graph : Graph
        The graph that was passed to `compare`.
    comparison : pandas.DataFrame
        The result of `compare`, or a subset of its rows.

    Returns
    -------
    TextTable
        A row per statistic. Print it, display it in a notebook, or `save` it as .tex or .md.

    Examples
    --------
    >>> import camostats as cs
    >>> graph = cs.synthetic()
    >>> row = cs.verdict_table(graph, cs.compare(graph, cs.overlap(graph))).rows[0]
    >>> row[0], row[-1]
    ('Overlap UPU–USU', 'lower')
    """
    rows: list[Any] = list(comparison.itertuples())
    return TextTable(
        f"Fraud against normal users in {graph.name}. {describe_effects(comparison)} "
        "The p-values are adjusted by Holm's method.",
        ["statistic", "fraud", "normal", "effect", "p", "matched", "p", "verdict"],
        [
            [
                resolve_statistic(graph, row.statistic).title,
                *map(format_cell, (row.n_fraud, row.n_normal)),
                format_interval(row.effect, row.effect_low, row.effect_high),
                format_p_value(row.p_value),
                format_interval(row.matched_effect, row.matched_low, row.matched_high),
                format_p_value(row.matched_p_value),
                row.verdict,
            ]
            for row in rows
        ],
        left=(0, 7),
    )


def synergy_table(graph: Graph, steps: pd.DataFrame) -> TextTable:
    """Format the result of `synergy` as a captioned table.

    Parameters
    ----------
    graph : Graph
        The graph that was passed to `synergy`.
    steps : pandas.DataFrame
        The result of `synergy`.

    Returns
    -------
    TextTable
        A row per feature set. Print it, display it in a notebook, or `save` it as .tex or .md.

    Examples
    --------
    >>> import camostats as cs
    >>> graph = cs.synthetic(500)
    >>> [row[0] for row in cs.synergy_table(graph, cs.synergy(graph)).rows[:3]]
    ['degrees', '+ PageRank', '+ overlap']
    """
    rows: list[Any] = list(steps.itertuples())
    note = ""
    if steps["auc_low"].isna().any() or steps["gain_low"].count() < steps["gain"].count():
        note = " No interval is given where the scores have no variance to estimate it from."
    return TextTable(
        f"A classifier on {graph.name}, cross-validated, with 95% intervals. Each gain is over "
        f"the row before.{note}",
        ["features", "AUC", "average precision", "gain in AUC"],
        [
            [
                row.added if row.added == row.features else f"+ {row.added}",
                format_interval(row.auc, row.auc_low, row.auc_high, decimals=3),
                format_cell(row.ap),
                format_interval(row.gain, row.gain_low, row.gain_high, decimals=3, signed=True),
            ]
            for row in rows
        ],
    )
