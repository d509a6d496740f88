"""The accuracy and speed of the label-free scores on labelled graphs."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

import camostats as cs
import cofraud
from benchmarks import harness
from benchmarks.graphs import generate_graph
from benchmarks.harness import format_duration, print_table, time_call
from benchmarks.labelled_graphs import load_labelled_graphs

_DESIGN_GRAPHS = (
    "amazon_sample", "amazon_upu", "yelpchi_structure", "fdcompcn", "tolokers", "reddit", "amlsim",
    "ethereum", "ecommerce",
)  # fmt: skip
_OTHER_GRAPHS = ("vehicle_claims", "transactions_simulated", "bitcoin_otc_ratings")
_SCORE_HEADER = [
    "graph", "AUC, design half", "AUC, other half", "AUC", "Isolation Forest AUC", "camouflage AUC",
    "AP", "Isolation Forest AP", "fraud rate",
]  # fmt: skip


def measure_scores(graph: cs.Graph) -> list[float]:
    """Return the figures of `_SCORE_HEADER`. The weights were chosen on the design half."""
    is_labelled, labels = graph.labels >= 0, graph.labels
    is_design = np.random.default_rng(0).random(graph.n_nodes) < 0.5
    suspicion = cs.compute_suspicion_score(graph).to_numpy()
    detector = cofraud.create("isolation-forest").fit(graph, cofraud.split(graph, by_time=False))
    scores = suspicion, detector.predict_proba(graph), cs.camouflage_score(graph).to_numpy()
    halves = is_labelled & is_design, is_labelled & ~is_design
    return [
        *(roc_auc_score(labels[mask], suspicion[mask]) for mask in halves),
        *(roc_auc_score(labels[is_labelled], values[is_labelled]) for values in scores),
        *(average_precision_score(labels[is_labelled], s[is_labelled]) for s in scores[:2]),
        labels[is_labelled].mean(),
    ]


def print_scores(title: str, graphs: Iterable[tuple[str, cs.Graph]]) -> None:
    figures = {name: measure_scores(graph) for name, graph in graphs}
    if figures:
        figures["mean"] = np.mean(list(figures.values()), axis=0).tolist()
    rows = ([name, *(f"{value:.3f}" for value in row)] for name, row in figures.items())
    print_table(title, _SCORE_HEADER, rows)


def measure_scaling() -> Iterator[list[str]]:
    for edge_count in harness.get_edge_counts(10**5):
        graph = generate_graph(edge_count)
        seconds = time_call(partial(cs.suspects, graph), 2).seconds
        reranker = cs.Reranker(graph, np.full(graph.n_nodes, 0.05))
        select_suspects = partial(reranker.select_suspects, dict(enumerate(graph.labels[:200])))
        durations = map(format_duration, (seconds, time_call(select_suspects).seconds))
        yield [f"{graph.n_nodes:,}", f"{edge_count:,}", *durations]


def print_accuracy() -> None:
    print_scores("The graphs that guided the design", load_labelled_graphs(_DESIGN_GRAPHS))
    graphs = [*load_labelled_graphs(_OTHER_GRAPHS), ("synthetic", cs.synthetic())]
    print_scores("Other graphs", graphs)


def print_scaling() -> None:
    header = ["nodes", "edges", "`suspects`", "re-ranking with 200 labels"]
    print_table("Generated graphs", header, measure_scaling())


def main() -> None:
    print_accuracy()
    print_scaling()


if __name__ == "__main__":
    main()
