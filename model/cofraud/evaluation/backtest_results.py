"""The result of a back-test: scores, metrics per period and overall, tables and a figure."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from camostats import plots
from camostats.core import FRAUD
from camostats.io import TextTable
from cofraud.base import compute_metrics

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SCORE_COLUMNS = ["node", "label", "period", "method", "score", "prediction"]
_MAX_PERIOD_LABELS = 6


@dataclass(frozen=True, eq=False, repr=False)
class Backtest:
    """The result of `cofraud.run_backtest`.

    The metrics cover the labelled nodes. They are the counts `nodes` and `frauds`; `auc`; `ap`;
    `precision` and `recall` at the threshold; `precision_at_budget`, the fraud rate of the highest
    scores within the review budget; `amount_caught`, the amount of the frauds among those; and
    `fraud_amount`, that of all frauds. Nodes that tie at the budget's limit share the reviews.

    Parameters
    ----------
    details : pandas.DataFrame
        The columns of `scores`, and each node's `amount`, `day`, and the `budget` of that day.
    graph : str
        The name of the graph.
    budget : int
        The number of reviews per day, or per period unless `has_dates`.
    has_dates : bool
        Whether the times are dates.

    Examples
    --------
    >>> import camostats as cs
    >>> import cofraud
    >>> graph = cs.synthetic(400, fraud_rate=0.25).replace(times=range(400))
    >>> backtest = cofraud.run_backtest(graph, "xgb", start_time=300)
    >>> list(backtest.scores)
    ['node', 'label', 'period', 'method', 'score', 'prediction']
    >>> backtest.overall["method"].tolist()
    ['xgb', 'fraud-rate']
    """

    details: pd.DataFrame
    graph: str
    budget: int
    has_dates: bool

    @property
    def scores(self) -> pd.DataFrame:
        """A row per scored node and method. `period` is the text of the period's start."""
        return self.details[_SCORE_COLUMNS]

    @cached_property
    def periods(self) -> pd.DataFrame:
        """The metrics, with a row per `period` and `method`."""
        return self._summarize_groups(["period", "method"])

    @cached_property
    def overall(self) -> pd.DataFrame:
        """The metrics of the pooled scores of all periods, with a row per `method`."""
        return self._summarize_groups(["method"])

    def tables(self) -> list[TextTable]:
        """Format the metrics for a terminal or a paper.

        Returns
        -------
        list of TextTable
            The table per period, if there are several, and the overall table.
        """
        note = f"The budget is {self._describe_budget()}."
        overall = self._format_table(self.overall, ["method"], f"Back-test on {self.graph}. {note}")
        if self.periods["period"].nunique() == 1:
            return [overall]
        return [self._format_table(self.periods, ["period", "method"], "By period."), overall]

    def draw_figure(self) -> "Figure":
        """Draw each method's average precision, precision at the budget and amount caught.

        Returns
        -------
        matplotlib.figure.Figure
            A panel per metric, with the periods on the x axis.
        """
        return plots.apply_style(self._draw_panels)()

    def _draw_panels(self) -> "Figure":
        periods, methods = self.periods, self.overall["method"]
        panels = {
            "average precision": periods["ap"],
            "precision at the budget": periods["precision_at_budget"],
        }
        if periods["fraud_amount"].notna().any():
            panels["fraud amount caught"] = periods["amount_caught"] / periods["fraud_amount"]
        grid = plots.FigureGrid(
            "Back-test",
            self.graph,
            "Each method is trained at the start of each period, on the labels known by then. "
            f"The budget is {self._describe_budget()}.",
            cell_count=len(panels),
            cell_size=(3.2, 2.9),
            legend=plots.create_series_legend(methods),
        )
        positions, names = pd.factorize(periods["period"])
        step = -(-len(names) // _MAX_PERIOD_LABELS)
        for panel_index, (title, values) in enumerate(panels.items()):
            ax = grid.add_axes(panel_index, bottom=0.75)
            for index, method in enumerate(methods):
                mask, style = (
                    (periods["method"] == method).to_numpy(),
                    plots.get_series_style(index),
                )
                ax.plot(
                    positions[mask],
                    values[mask],
                    ms=5,
                    mec="white",
                    mew=0.6,
                    clip_on=False,
                    **style,
                )
            labels = [name.partition(" ")[0] for name in names] if self.has_dates else list(names)
            labels = labels if len(set(labels)) == len(names) else list(names)
            ax.set_xticks(range(0, len(names), step), labels[::step], rotation=30, ha="right")
            ax.set(title=title, xlim=(-0.5, len(names) - 0.5), ylim=(0, None))
            plots.format_percent_axis(ax.yaxis)
        return grid.figure

    @cached_property
    def _labelled_nodes(self) -> pd.DataFrame:
        """The labelled rows of `details`, with the probability that each is `reviewed`."""
        nodes = self.details[self.details["label"].notna()]
        # A day can span two periods, and still has one budget.
        scores = nodes.groupby(["method", "day"], sort=False)["score"]
        first_ranks, last_ranks = (
            scores.rank(method, ascending=False) for method in ("min", "max")
        )
        reviewed = (nodes["budget"] - first_ranks + 1) / (last_ranks - first_ranks + 1)
        return nodes.assign(reviewed=reviewed.clip(0, 1))

    def _summarize_groups(self, keys: list[str]) -> pd.DataFrame:
        groups = dict(iter(self._labelled_nodes.groupby(keys, sort=False)))
        rows = [
            dict(zip(keys, values, strict=True))
            | _compute_metrics(groups.get(values, self._labelled_nodes[:0]))
            for values in self.details[keys].drop_duplicates().itertuples(index=False, name=None)
        ]
        return pd.DataFrame(rows)

    def _describe_budget(self) -> str:
        return f"{self.budget:,} reviews per {'day' if self.has_dates else 'period'}"

    def _format_table(self, metrics: pd.DataFrame, keys: list[str], caption: str) -> TextTable:
        header = [*keys, "nodes", "fraud", "AUC", "average precision", "precision at budget"]
        has_amounts = metrics["fraud_amount"].notna().any()
        rows = []
        for row in metrics.to_dict("records"):
            rates = (row[key] for key in ("auc", "ap", "precision_at_budget"))
            cells = [*(row[key] for key in keys), f"{row['nodes']:,}", f"{row['frauds']:,}"]
            cells += ["–" if np.isnan(rate) else f"{rate:.3f}" for rate in rates]
            amounts = f"{row['amount_caught']:,.0f} of {row['fraud_amount']:,.0f}"
            rows.append(
                cells + ["–" if np.isnan(row["fraud_amount"]) else amounts] * int(has_amounts)
            )
        return TextTable(
            caption, header + ["amount caught"] * int(has_amounts), rows, range(len(keys))
        )

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self.tables()))


def _compute_metrics(nodes: pd.DataFrame) -> dict[str, float]:
    labels = nodes["label"].to_numpy(np.int8)
    metrics = compute_metrics(labels, nodes["score"].to_numpy(), nodes["prediction"].to_numpy())
    frauds, has_amounts = nodes[labels == FRAUD], nodes["amount"].notna().any()
    return {
        **{key: metrics[key] for key in ("nodes", "frauds", "auc", "ap", "precision", "recall")},
        "precision_at_budget": frauds["reviewed"].sum() / nodes["reviewed"].sum()
        if len(nodes)
        else np.nan,
        "amount_caught": (frauds["amount"] * frauds["reviewed"]).sum() if has_amounts else np.nan,
        "fraud_amount": frauds["amount"].sum() if has_amounts else np.nan,
    }
