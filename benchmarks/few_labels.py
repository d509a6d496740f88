"""Accuracy with few labels, with only fraud labels, and with re-ranking after each review."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

import camostats as cs
import cofraud
from benchmarks.harness import print_table
from benchmarks.labelled_graphs import load_labelled_graphs

_METHODS = ("camoboost", "xgb-graph", "rf-graph")
_GRAPHS = ("amazon_upu", "tolokers", "fdcompcn", "yelpchi_structure", "reddit", "amlsim")
_COMPARISONS = (  # the graphs, the methods and the number of seeds
    (_GRAPHS[:2], _METHODS, 10),
    (_GRAPHS[2:], _METHODS, 5),
    (_GRAPHS[:1], ("xgb", "mlp", "cofraud", "bwgnn"), 10),
)
_REVIEW_COUNT, _BATCH_SIZE = 200, 10
_LISTED_FRAUD_COUNT = 100


def format_precisions(runs: pd.DataFrame) -> list[str]:
    """Return the mean and the standard deviation of each method's average precision, in %."""
    summary = (100 * runs["ap"]).groupby(runs["method"], sort=False).agg(["mean", "std"])
    return [f"{mean:.1f} ± {std:.1f}" for mean, std in summary.to_numpy()]


def measure_label_counts(
    names: Sequence[str], methods: Sequence[str], seed_count: int
) -> Iterator[list[object]]:
    for name, graph in load_labelled_graphs(names):
        for count in 20, 100:
            evaluation = cofraud.evaluate(
                graph, methods, label_count=count, seeds=seed_count, split_by_time=False
            )
            yield [name, count, *format_precisions(evaluation.runs)]


def measure_published_splits() -> Iterator[list[str]]:
    for name, graph in load_labelled_graphs(["tolokers"]):
        runs = cofraud.evaluate(graph, _METHODS, split=cofraud.stored_splits(graph)).runs
        yield [name, *format_precisions(runs)]


def measure_fraud_lists() -> Iterator[list[str]]:
    """Train on a list of frauds, and measure on all other labelled nodes."""
    for name, graph in load_labelled_graphs(_GRAPHS[:2]):
        labels = np.full(graph.n_nodes, -1)
        fraud_rows = np.random.default_rng(0).permutation(np.flatnonzero(graph.labels == 1))
        labels[fraud_rows[:_LISTED_FRAUD_COUNT]] = 1
        listed = graph.replace(labels=labels, times=None, label_times=None)
        mask = (labels < 0) & (graph.labels >= 0)
        scores = (cofraud.create(method).fit(listed).predict_proba(listed) for method in _METHODS)
        precisions = [average_precision_score(graph.labels[mask], s[mask]) for s in scores]
        yield [name, *(f"{100 * value:.1f}" for value in (*precisions, graph.labels[mask].mean()))]


def simulate_reviews(graph: cs.Graph) -> tuple[int, int]:
    """Return the frauds among the reviewed nodes: with a fixed list, and with re-ranking."""
    reranker, truth = cs.Reranker(graph), pd.Series(graph.labels, graph.nodes)
    truth = truth[truth >= 0]  # only these can be reviewed
    fixed_nodes = reranker.compute_scores({})[truth.index].sample(frac=1, random_state=0)
    labels: dict[object, int] = {}
    while len(labels) < _REVIEW_COUNT:
        scores = reranker.compute_scores(labels)[fixed_nodes.index].drop(list(labels))
        labels |= truth[scores.nlargest(_BATCH_SIZE).index].to_dict()
    return truth[fixed_nodes.nlargest(_REVIEW_COUNT).index].sum(), sum(labels.values())


def print_reviews() -> None:
    graphs = load_labelled_graphs([*_GRAPHS, "ecommerce"])
    counts = {name: simulate_reviews(graph) for name, graph in graphs}
    rows = [[name, *row] for name, row in counts.items()]
    rows.append(["sum", *map(sum, zip(*counts.values(), strict=True))])
    header = ["graph", "fixed list", f"re-ranking every {_BATCH_SIZE}"]
    print_table(f"Frauds in {_REVIEW_COUNT} reviews", header, rows)


def main() -> None:
    for names, methods, seed_count in _COMPARISONS:
        rows = measure_label_counts(names, methods, seed_count)
        print_table(f"Test AP over {seed_count} seeds", ["graph", "labels", *methods], rows)
    print_table("Test AP on ten published splits", ["graph", *_METHODS], measure_published_splits())
    header = ["graph", *_METHODS, "fraud rate"]
    print_table(f"AP from a list of {_LISTED_FRAUD_COUNT} frauds", header, measure_fraud_lists())
    print_reviews()


if __name__ == "__main__":
    main()
