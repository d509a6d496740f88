"""The result of an evaluation: runs, means, standard deviations and paired differences."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from camostats.errors import make_choice_error
from camostats.io import TEXT_SUFFIXES, BoldText, TextTable, save_tables, write_table
from cofraud.base import METRIC_TITLES

_MIN_DEVIATION = 1e-6  # a smaller variation between seeds is rounding error
# The columns of `runs` besides `method` whose values are summarized separately, if present.
_CONDITION_COLUMNS = ("train_ratio", "label_count", "perturbation", "budget", "retrained")


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """The result of `cofraud.evaluate`. Metrics range from 0 to 1.

    Parameters
    ----------
    runs : pandas.DataFrame
        A row per `method`, `train_ratio` and `seed`, with the test metrics, `validation_auc`,
        `validation_ap`, `seconds`, `cpu_seconds`, `peak_memory_mb`, `epochs` and `epoch_seconds`.
        The columns `label_count` and `split`, the index among several given splits, are present
        only if they apply.
    graph : str
        The name of the graph.
    splits : str
        A description of the splits, for captions.
    has_fixed_test_nodes : bool, default False
        Whether all seeds have the same test nodes, as with a given split or a split by time.
        The tables then mark no difference as significant.

    Examples
    --------
    >>> import camostats as cs
    >>> import cofraud
    >>> graph = cs.synthetic(200, fraud_rate=0.25)
    >>> methods = {"small": cofraud.create("xgb", trees=2), "large": cofraud.create("xgb", trees=9)}
    >>> evaluation = cofraud.evaluate(graph, methods, seeds=2)
    >>> evaluation.summary["method"].tolist()
    ['small', 'large']
    >>> evaluation.differences().loc[0, ["method", "reference", "metric"]].tolist()
    ['large', 'small', 'auc']
    >>> [path.name for path in evaluation.save("results.md")]
    ['results.md']
    """

    runs: pd.DataFrame
    graph: str
    splits: str
    has_fixed_test_nodes: bool = False

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row per `method` and `train_ratio`, aggregated over the `seeds`.

        Each metric has its mean, and its sample standard deviation in `METRIC_std`. `seconds` and
        `cpu_seconds` are means, and `peak_memory_mb` is the maximum. With several given splits,
        the deviation is that of the splits' means, and `splits` is their number.
        """
        keys = ["method", *self._condition_columns]
        usage = {"seconds": "mean", "cpu_seconds": "mean", "peak_memory_mb": "max"}
        usage_table = self.runs.groupby(keys, sort=False).agg(usage)
        return _summarize_metrics(self.runs, keys).join(usage_table, on=keys)

    def differences(self, reference: str | None = None) -> pd.DataFrame:
        """Compute each method's mean difference from `reference`, paired by split.

        For the differences `d` of `n` seeds, the 95% interval is Student's::

            mean(d) ± t(0.975, n - 1) * std(d) / sqrt(n)

        It covers the choice of split and seed on this graph, and is not corrected for multiple
        comparisons. With `has_fixed_test_nodes`, it omits the sampling error of the test nodes.
        With several given splits, `d` has one value per split, the mean over its seeds.

        Parameters
        ----------
        reference : str, optional
            The label of the method to subtract. The default is the first.

        Returns
        -------
        pandas.DataFrame
            A row per `method`, `reference`, `train_ratio` and `metric`, with `seeds`, `difference`
            and the bounds `low` and `high`. The bounds are NaN with one seed, and if every seed
            gives the same difference.
        """
        return _compute_differences(self.runs, reference, self._condition_columns)

    def tables(self, reference: str | None = None) -> list[TextTable]:
        """Format the summary and the differences, in percent.

        Parameters
        ----------
        reference : str, optional
            As in `differences`.

        Returns
        -------
        list of TextTable
            For each training ratio, the summary and, with several methods, the differences.
        """
        differences, tables = self.differences(reference), []
        for ratio, summary in self.summary.groupby("train_ratio", sort=False):
            caption = f"{self.graph}, {describe_training_size(summary)}, {self.splits}"
            tables.append(_make_summary_table(summary, caption))
            if len(rows := differences[differences["train_ratio"] == ratio]):
                tables.append(_make_difference_table(rows, self.has_fixed_test_nodes))
        return tables

    def to_markdown(self, reference: str | None = None) -> str:
        """Render `tables` as Markdown.

        Parameters
        ----------
        reference : str, optional
            As in `differences`.

        Returns
        -------
        str
            The tables with their captions.
        """
        return "\n".join(table.to_markdown() for table in self.tables(reference))

    def to_latex(self, reference: str | None = None) -> str:
        """Render `tables` as LaTeX.

        Parameters
        ----------
        reference : str, optional
            As in `differences`.

        Returns
        -------
        str
            The table environments, which require the booktabs package.
        """
        return "\n".join(table.to_latex() for table in self.tables(reference))

    def save(self, path: str | PathLike[str], reference: str | None = None) -> list[Path]:
        """Write the results to a file or a directory.

        Parameters
        ----------
        path : str or path-like
            A `.md` or `.tex` file receives `tables`. A `.csv`, `.tsv`, `.xlsx` or `.parquet` file
            receives `summary`. A directory, or a path without a suffix, receives `summary.csv`,
            `results.md`, `results.tex`, `runs.csv` and `differences.csv`.
        reference : str, optional
            As in `differences`.

        Returns
        -------
        list of pathlib.Path
            The files written.
        """
        path = Path(path)
        if path.is_dir() or not path.suffix:
            paths = [path / name for name in ("summary.csv", "results.md", "results.tex")]
            for file_path in paths:
                self.save(file_path, reference)
            write_table(self.runs, path / "runs.csv")
            write_table(self.differences(reference), path / "differences.csv")
            return [*paths, path / "runs.csv", path / "differences.csv"]
        if path.suffix.lower() in TEXT_SUFFIXES:
            save_tables(self.tables(reference), path)
        else:
            write_table(self.summary, path)
        return [path]

    @property
    def _condition_columns(self) -> list[str]:
        return [name for name in _CONDITION_COLUMNS if name in self.runs]

    def _repr_html_(self) -> str:
        return "".join(table.to_html() for table in self.tables())

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self.tables()))


def _summarize_metrics(runs: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Return each metric's mean and standard deviation per `keys`, as in `Evaluation.summary`."""
    samples = _average_within_splits(runs, keys, list(METRIC_TITLES))
    columns: dict[str, tuple[str, str]] = {}
    for metric in METRIC_TITLES:
        columns |= {metric: (metric, "mean"), f"{metric}_std": (metric, "std")}
    table = samples.groupby(keys, sort=False).agg(**columns)
    return _count_repetitions(runs, keys).join(table).reset_index()


def _compute_differences(
    runs: pd.DataFrame, reference: str | None, keys: list[str]
) -> pd.DataFrame:
    """Return `Evaluation.differences` for runs paired by `keys`, the split and the seed."""
    methods = runs["method"].unique().tolist()
    if (reference := reference or methods[0]) not in methods:
        raise make_choice_error("reference", reference, methods)
    pair_keys = [*keys, *(name for name in ("split", "seed") if name in runs)]
    values = runs.melt(["method", *pair_keys], list(METRIC_TITLES), "metric")
    is_reference = values["method"] == reference
    reference_values = values[is_reference].rename(columns={"method": "reference"})
    pairs = values[~is_reference].merge(reference_values, on=[*pair_keys, "metric"])
    pairs["value"] = pairs["value_x"] - pairs["value_y"]
    keys = ["method", "reference", *keys, "metric"]
    groups = _average_within_splits(pairs, keys, ["value"]).groupby(keys, sort=False)["value"]
    means, errors = groups.mean(), groups.sem()
    margins = stdtrit(groups.size() - 1, 0.975) * errors.where(errors >= _MIN_DEVIATION)
    table = _count_repetitions(pairs, keys)
    return table.assign(difference=means, low=means - margins, high=means + margins).reset_index()


def describe_training_size(summary: pd.DataFrame) -> str:
    """Return the caption text for the training size of the first row of `summary`."""
    if "label_count" in summary:
        return f"{summary['label_count'].iloc[0]:,} labels to train and as many to validate"
    return f"{100 * summary['train_ratio'].iloc[0]:g}% training"


def describe_repetitions(summary: pd.DataFrame) -> str:
    """Return the caption text for what `summary` aggregates: seeds, or given splits."""
    seeds = format_seed_count(summary["seeds"])
    split_count = summary["splits"].max() if "splits" in summary else 1
    return f"{split_count} splits with {seeds} each" if split_count > 1 else seeds


def format_metric_cells(summary: pd.DataFrame, metric: str) -> list[str]:
    """Format `metric` as `93.1 ± 1.2` for each row of `summary`, with the highest mean in bold.

    A standard deviation of zero is omitted, and a small one keeps a significant digit.
    """
    means, cells = summary[metric], []
    for mean, deviation in zip(means, summary[f"{metric}_std"], strict=True):
        text = f"{100 * mean:.1f}"
        if deviation >= _MIN_DEVIATION:
            text += f" ± {100 * deviation:.{_count_decimals(2 * deviation)}f}"
        cells.append(BoldText(text) if len(means) > 1 and mean == means.max() else text)
    return cells


def describe_metric_cells(summary: pd.DataFrame) -> str:
    """Return the caption text for `format_metric_cells`, with the cause of any omitted ±."""
    text = f"mean ± standard deviation of {describe_repetitions(summary)}"
    if (summary.filter(like="_std") < _MIN_DEVIATION).any(axis=None):
        text += " (no ± where every seed gave the same value, which other test nodes may not give)"
    return text


def format_seed_count(counts: Sequence[int] | pd.Series) -> str:
    minimum, maximum = min(counts), max(counts)
    if minimum < maximum:
        return f"{minimum} to {maximum} seeds"
    return f"{maximum} seed{'s' * (maximum > 1)}"


def format_difference(mean: float, low: float, high: float, mark_significant: bool = True) -> str:
    """Format as `+1.2 [+0.3, +2.1]`, in percent, and in bold if the interval excludes zero."""
    has_interval = low < high  # False if the bounds are NaN
    decimals = _count_decimals(high - low) if has_interval else 1
    text = f"{100 * mean:+z.{decimals}f}"
    if has_interval:
        # A bound that rounds to zero keeps its sign, to show whether the interval includes zero.
        text += f" [{100 * low:+.{decimals}f}, {100 * high:+.{decimals}f}]"
    text = text.replace("-", "−")
    return BoldText(text) if mark_significant and has_interval and (low > 0 or high < 0) else text


def _average_within_splits(runs: pd.DataFrame, keys: list[str], columns: list[str]) -> pd.DataFrame:
    """Average over the seeds of each given split, which share its test nodes."""
    if "split" not in runs:
        return runs
    return runs.groupby([*keys, "split"], sort=False)[columns].mean().reset_index()


def _count_repetitions(runs: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    columns = {f"{name}s": (name, "nunique") for name in ("split", "seed") if name in runs}
    return runs.groupby(keys, sort=False).agg(**columns)


def _count_decimals(width: float) -> int:
    """Return the number of decimals, at least 1, that resolves `width` as a percentage."""
    return max(int(np.floor(-np.log10(100 * width))) + 1, 1)


def _make_summary_table(summary: pd.DataFrame, caption: str) -> TextTable:
    columns = {
        "method": summary["method"],
        **{title: format_metric_cells(summary, metric) for metric, title in METRIC_TITLES.items()},
        "seconds": summary["seconds"].map("{:,.1f}".format),
        "peak MB": summary["peak_memory_mb"].map("{:,.0f}".format),
    }
    caption += f": test %, {describe_metric_cells(summary)}"
    return TextTable(caption, list(columns), list(zip(*columns.values(), strict=True)))


def _make_difference_table(differences: pd.DataFrame, has_fixed_test_nodes: bool) -> TextTable:
    format_cell = partial(format_difference, mark_significant=not has_fixed_test_nodes)
    rows = [
        [str(method), *map(format_cell, group["difference"], group["low"], group["high"])]
        for method, group in differences.groupby("method", sort=False)
    ]
    caption = f"Points above {differences['reference'].iloc[0]} on the same splits"
    if differences["low"].notna().any():
        caption += ", with 95% intervals"
        if has_fixed_test_nodes:
            caption += (
                " over seeds only. All seeds share the test nodes, whose sampling error is "
                "omitted, so no difference is marked as significant"
            )
    if (differences["low"].isna() & (differences["seeds"] > 1)).any():
        caption += (
            ". No interval where every seed gave the same difference: "
            "such runs do not measure its uncertainty"
        )
    return TextTable(caption, ["method", *METRIC_TITLES.values()], rows)
