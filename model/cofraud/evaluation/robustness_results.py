"""The result of a robustness study: tables and a figure of accuracy against the budget."""

from itertools import product
from typing import TYPE_CHECKING

import pandas as pd

from camostats import plots
from camostats.errors import format_list, make_choice_error
from camostats.io import TextTable
from cofraud.base import METRIC_TITLES
from cofraud.evaluation import results

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_TABLE_METRICS = ("auc", "ap")
_MODEL_NAMES = {False: "original", True: "retrained"}
_MIN_REPORTED_GAIN = 0.01


class Robustness(results.Evaluation):
    """The result of `cofraud.evaluate_robustness`: an `Evaluation` with three more key columns.

    `runs`, `summary` and `differences` have the columns `perturbation`, `budget` and `retrained`.
    Where `retrained` is false, the model is that of budget 0, and so are the validation metrics,
    the times and the memory.

    Parameters
    ----------
    runs, graph, splits, has_fixed_test_nodes
        As for `Evaluation`.

    Examples
    --------
    >>> import camostats as cs
    >>> import cofraud
    >>> graph = cs.synthetic(200, fraud_rate=0.25)
    >>> study = cofraud.evaluate_robustness(graph, "xgb", budgets=1, seeds=1, settings={"trees": 5})
    >>> study.tables()[0].header
    ['model', 'method', 'budget 0', 'budget 1']
    >>> cs.plots.save_figure(study.draw_figure(), "robustness.png").name
    'robustness.png'
    """

    def tables(self, reference: str | None = None) -> list[TextTable]:
        """Format AUC and average precision against the budget, in percent.

        Parameters
        ----------
        reference : str, optional
            As in `differences`. The last column has the differences at the largest budget.

        Returns
        -------
        list of TextTable
            A table per training ratio, perturbation and metric.
        """
        keys, differences, tables = ["train_ratio", "perturbation"], self.differences(reference), []
        groups = self.summary.groupby(keys, sort=False)
        for ((ratio, kind), summary), metric in product(groups, _TABLE_METRICS):
            caption = (
                f"{self.graph}, {results.describe_training_size(summary)}, {self.splits}, "
                f"perturbation {kind}: test {METRIC_TITLES[metric]} in %, "
                f"{results.describe_metric_cells(summary)}{_describe_gains(summary, metric)}"
            )
            selection = [ratio, kind, summary["budget"].max(), metric]
            is_selected = (differences[[*keys, "budget", "metric"]] == selection).all(axis=1)
            tables.append(self._make_table(summary, differences[is_selected], metric, caption))
        return tables

    def draw_figure(self, metric: str = "auc") -> "Figure":
        """Draw each method's mean test metric against the budget.

        Parameters
        ----------
        metric : {"auc", "ap", "recall_macro", "f1_macro", "recall_at_k"}, default "auc"
            The metric on the y axes, which all panels share.

        Returns
        -------
        matplotlib.figure.Figure
            A panel per training ratio and perturbation, for the original and the retrained models.
        """
        if metric not in METRIC_TITLES:
            raise make_choice_error("metric", metric, METRIC_TITLES)
        return plots.apply_style(self._draw_panels)(metric)

    def _make_table(
        self, summary: pd.DataFrame, differences: pd.DataFrame, metric: str, caption: str
    ) -> TextTable:
        summary = summary.sort_values("retrained", kind="stable")
        table = summary.loc[summary["budget"] == 0, ["retrained", "method"]]
        columns = {"model": table["retrained"].map(_MODEL_NAMES), "method": table["method"]}
        for budget, rows in summary.groupby("budget"):
            columns[f"budget {budget:g}"] = [
                cell
                for _, group in rows.groupby("retrained")
                for cell in results.format_metric_cells(group, metric)
            ]
        if len(differences):
            rows = table.merge(differences, how="left")[["difference", "low", "high"]]
            columns[f"above {differences['reference'].iloc[0]} at {budget:g}"] = [
                ""
                if pd.isna(mean)
                else results.format_difference(mean, low, high, not self.has_fixed_test_nodes)
                for mean, low, high in rows.to_numpy()
            ]
        return TextTable(caption, list(columns), list(zip(*columns.values(), strict=True)), (0, 1))

    def _draw_panels(self, metric: str) -> "Figure":
        summary = self.summary
        panels = summary.sort_values("retrained", kind="stable").groupby(
            ["retrained", "train_ratio", "perturbation"], sort=False
        )
        has_one_size = summary["train_ratio"].nunique() == 1
        grid = plots.FigureGrid(
            "Accuracy under camouflage",
            self.graph,
            f"Test nodes, {f'{results.describe_training_size(summary)}, ' * has_one_size}mean ± "
            f"standard deviation of {results.describe_repetitions(summary)}. An original model was "
            "trained before the frauds were disguised, and a retrained one afterwards.",
            cell_count=len(panels),
            max_columns=min(max(len(panels) // 2, 2), 4),
            cell_size=(2.7, 2.5),
            legend=plots.create_series_legend(summary["method"].unique()),
        )
        axes: list[Axes] = []
        for index, (_, rows) in enumerate(panels):
            axes.append(ax := grid.add_axes(index, top=0.36 if has_one_size else 0.5))
            ax.sharey(axes[0])
            _draw_curves(ax, rows, metric)
            first = rows.iloc[0]
            title = f"{first['perturbation']}, {_MODEL_NAMES[first['retrained']]}"
            size = results.describe_training_size(rows).partition(" and ")[0]
            ax.set_title(title if has_one_size else f"{title}\n{size}")
        low, high = axes[0].get_ylim()
        axes[0].set_ylim(max(low, -0.01), min(high, 1.01))
        return grid.figure


def _draw_curves(ax: "Axes", summary: pd.DataFrame, metric: str) -> None:
    for index, (_, rows) in enumerate(summary.groupby("method", sort=False)):
        style = plots.get_series_style(index)
        budgets, means, deviations = rows["budget"], rows[metric], rows[f"{metric}_std"]
        ax.plot(budgets, means, ms=4.5, mec="white", mew=0.5, linewidth=1.3, **style)
        bounds = means - deviations, means + deviations
        ax.fill_between(budgets, *bounds, color=style["color"], alpha=0.1, linewidth=0)
    if metric == "auc":  # the value of a random ranking
        ax.axhline(0.5, color=plots.SECONDARY_COLOUR, linewidth=0.7, linestyle=":")
    ax.set(xlabel="budget", ylabel=METRIC_TITLES[metric])
    ax.xaxis.set_major_formatter("{x:g}")
    ax.locator_params(nbins=6, steps=[1, 2, 2.5, 5, 10])
    plots.format_percent_axis(ax.yaxis)


def _describe_gains(summary: pd.DataFrame, metric: str) -> str:
    """Return a sentence on the retrained methods that the disguise helps, or "" without any."""
    means = summary[summary["retrained"]].pivot(index="budget", columns="method", values=metric)
    if not len(methods := means.columns[means.max() - means.iloc[0] >= _MIN_REPORTED_GAIN]):
        return ""
    return (
        f". After retraining, the disguise raises the mean of {format_list(methods)} by a point or "
        "more, so it may itself be a sign of fraud"
    )
