"""Selection of the statistics and nodes to draw when there are too many for a figure."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from camostats.features import describe_pagerank_variant
from camostats.plots.text import truncate_text

MIN_BIN_SIZE = 5  # the rate or mean of fewer nodes is not drawn

_VERDICT_RANKS = {"lower": 0, "higher": 0, "degree-explained": 1, "none": 2, "undetermined": 3}


def sort_by_strength(comparison: pd.DataFrame) -> pd.DataFrame:
    """Sort the rows of `comparison` by verdict rank, then by descending effect size."""
    ranks = comparison["verdict"].map(_VERDICT_RANKS).to_numpy(dtype=float)
    effects = np.where(ranks == 0, comparison["matched_effect"], comparison["effect"])
    return comparison.iloc[np.lexsort((-np.abs(effects.astype(float) - 0.5), ranks))]


def select_columns(
    columns: Iterable[Hashable], comparison: pd.DataFrame | None, max_count: int
) -> tuple[list[Hashable], str]:
    """Return at most `max_count` of `columns`, and a caption sentence if any is omitted."""
    names = list(columns)
    if len(names) <= max_count:
        return names, ""
    if comparison is None:
        return names[:max_count], f" Shown: the first {max_count} of {len(names):,} statistics."
    ranks = {str(name): rank for rank, name in enumerate(sort_by_strength(comparison)["statistic"])}
    ranked = sorted(names, key=lambda name: ranks.get(str(name), len(ranks)))
    return ranked[:max_count], f" Shown: the {max_count} strongest of {len(names):,} statistics."


def describe_options(table: pd.DataFrame) -> str:
    """Return the caption sentences for the PageRank variant and `paper_filter` of `table`."""
    variant = describe_pagerank_variant(table)
    filter_note = " The paper's filter is on: the nodes that it drops count as undefined."
    return f" {variant}" * bool(variant) + filter_note * bool(table.attrs.get("paper_filter"))


def describe_matching(comparison: pd.DataFrame) -> str:
    """Return what the matched effects of `comparison` hold equal, such as "at equal degree"."""
    return f"at equal {truncate_text(comparison.attrs.get('matched_on', 'degree'), 32)}"


def sample_rows(rows: np.ndarray, max_count: int) -> np.ndarray:
    """Return a deterministic sample of at most `max_count` of `rows`, in their original order."""
    if len(rows) <= max_count:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), max_count, replace=False))]
