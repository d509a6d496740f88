"""`camostats suspects`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import camostats as cs
from camostats import core, stats, suspicion
from camostats.cli.loading import GraphSource
from camostats.cli.options import add_data_argument, add_table_output, json_option, seed_option
from camostats.cli.output import add_json, print_sentences, print_table, write_output

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

_MAX_PRINTED_ROWS = 50  # applies only with `-o`
_PRINTED_COLUMNS = [
    "rank",
    "node",
    "label",
    "score",
    "alienation",
    "marginalization",
    "group",
    "reasons",
]
_TEXT_COLUMNS = ("node", "label", "reasons")


@click.command("suspects", short_help="Rank nodes without labels, with reasons.")
@click.option(
    "--top", type=click.IntRange(min=1), default=50, metavar="K", help="Number of nodes to list."
)
@click.option(
    "--rank-by",
    type=click.Choice(["suspicion", "camouflage"]),
    default="suspicion",
    help="The score to rank by.",
)
@seed_option
@add_table_output("suspect")
@json_option
@add_data_argument()
def run_suspects(
    data: GraphSource, top: int, rank_by: str, seed: int, output: Path | None, as_json: bool
) -> None:
    """Rank nodes without labels, and find dense groups among them.

    A high suspicion score means unusual features, disagreement with neighbours, unusual links or
    membership of a ring; 0 is typical. A high camouflage score means less overlap and less PageRank
    than nodes of similar degree have; 0.5 is typical. Labels only measure the ranking.

    \b
    Example:
      camostats suspects amazon.mat --top 20
    """
    graph = data.load_graph()
    suspects, scores = suspicion.rank_nodes(graph, top, rank_by, seed)
    table, metrics = graph.node_table(suspects), _measure_ranking(graph, scores)
    if as_json:
        add_json(graph=graph.name, rank_by=rank_by, suspects=table, metrics=metrics)
    else:
        _print_suspects(table.head(_MAX_PRINTED_ROWS) if output else table)
        print_sentences(_describe_suspects(table, metrics))
    write_output(table, output)


def _measure_ranking(graph: "cs.Graph", scores: "np.ndarray") -> dict[str, float] | None:
    """Return the metrics of `scores` on the labelled nodes, or None without both classes."""
    ranking = stats.Ranking.from_scores(graph.labels, scores)
    fraud_count, normal_count = int(ranking.frauds[-1]), int(ranking.normals[-1])
    if not fraud_count or not normal_count:
        return None
    return {
        "auc": ranking.compute_auc(),
        "ap": ranking.compute_average_precision(),
        "nodes": fraud_count + normal_count,
        "frauds": fraud_count,
    }


def _print_suspects(table: "pd.DataFrame") -> None:
    cells: Any = table.filter(_PRINTED_COLUMNS).astype({"node": str})
    cells["label"] = table["label"].map(core.LABEL_NAMES)
    if len(cells):
        cells = cells.dropna(axis=1, how="all")
    rows = cells.astype(object).where(cells.notna(), None).to_numpy().tolist()
    text_columns = [index for index, name in enumerate(cells) if name in _TEXT_COLUMNS]
    print_table(list(cells), rows, left_aligned=text_columns, width=100)


def _describe_suspects(table: "pd.DataFrame", metrics: dict[str, float] | None) -> list[str]:
    sentences = []
    if len(table) > 1 and table["score"].nunique() == 1:
        sentences.append("These nodes all have the same score, so their order is random.")
    if group_count := table["group"].nunique():
        groups = f"{group_count:,} densely linked group{'s' * (group_count > 1)}"
        sentences.append(f"{table['group'].count():,} of the {len(table):,} are in {groups}.")
    if metrics:
        sentences.append(
            "Labels were not used. On the {nodes:,} labelled nodes, the ranking has AUC {auc:.3f} "
            "(chance is 0.5) and average precision {ap:.3f} (chance is {rate:.3f}).".format(
                **metrics, rate=metrics["frauds"] / metrics["nodes"]
            )
        )
    if labelled_count := table["label"].count():
        sentences.append(
            f"Of the {labelled_count:,} listed nodes that have a label, "
            f"{table['label'].mean():.0%} are fraud. "
            "To use the labels, run `camostats train`, and then `camostats predict --top`."
        )
    else:
        sentences.append("A high score is a lead to check, not evidence of fraud.")
    return sentences
