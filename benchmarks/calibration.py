"""The false positive rate and the power of the profile, on simulated and relabelled graphs."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import click
import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu

import camostats as cs
from benchmarks import calibration_graphs as graphs
from benchmarks import labelled_graphs
from benchmarks.calibration_graphs import generate_community_graph, generate_rewired_graph
from benchmarks.harness import print_table
from camostats.stats import FINDINGS

_PAPER_FAMILIES = ("alienation", "marginalization")


@dataclass(frozen=True)
class Scenario:
    """A generator of `(n_nodes, seed)`, and what truly differs in its graphs.

    `difference` is a family for a null scenario, and a statistic for a planted one.
    """

    generate_graph: Callable[[int, int], cs.Graph]
    difference: str | None = None


def _create_scenario(difference: str | None = None, **options: Any) -> Scenario:
    return Scenario(partial(generate_community_graph, **options), difference)


def _create_ring_scenario(ring_size: int, difference: str, **options: Any) -> Scenario:
    return _create_scenario(difference, ring_share=1, community_size=ring_size, **options)


# The members of a ring truly have fewer normal neighbours.
NULL_SCENARIOS = {
    "no difference": _create_scenario(),
    "no difference, with transfers": Scenario(graphs.generate_transfer_graph),
    **{
        f"{factor} times the degree": Scenario(
            partial(graphs.generate_power_law_graph, degree_factor=factor), "activity"
        )
        for factor in (0.4, 3)
    },
    "10 rings of 20": _create_ring_scenario(20, "relation-camouflage"),
    "4 rings of 50": _create_ring_scenario(50, "relation-camouflage"),
    "2 rings of 100": _create_ring_scenario(100, "relation-camouflage"),
    "1 ring of 200": _create_ring_scenario(200, "relation-camouflage"),
    "whole cliques": Scenario(graphs.generate_clique_graph, "relation-camouflage"),
}
# Each strength gives a matched effect of about 0.65, or 0.35.
PLANTED_SCENARIOS = {
    "activity": _create_scenario("degree_USU", fraud_activity=0.575),
    "alienation": _create_scenario("overlap_UPU_USU", alienation=0.28),
    "marginalization": _create_scenario("pagerank_USU", marginalization=0.35),
    "neighbour-degree": _create_scenario("neighbour_degree_USU", marginalization=0.13),
    "clustering": Scenario(partial(generate_rewired_graph, fraction=0.57), "clustering_USU"),
    "core-number": Scenario(
        partial(generate_rewired_graph, fraction=0.14, exponent=-3), "core_number_USU"
    ),
    "feature-camouflage": Scenario(
        partial(graphs.generate_mimicking_graph, fraction=0.22), "feature_distance_USU"
    ),
    "relation-camouflage": Scenario(
        partial(generate_rewired_graph, fraction=0.5, fraud_ends=2), "normal_share_USU"
    ),
    "timing": Scenario(
        partial(graphs.generate_transfer_graph, time_factor=0.908), "active_time_out_transfers"
    ),
    "flow": Scenario(
        partial(graphs.generate_transfer_graph, amount_factor=1.285), "mean_amount_out_transfers"
    ),
    "alienation, in 10 rings": _create_ring_scenario(20, "overlap_UPU_USU", alienation=0.28),
    "marginalization, in 10 rings": _create_ring_scenario(20, "pagerank_USU", marginalization=0.28),
}
SYNERGY_SCENARIOS = {
    f"{name}, by {subject}": _create_scenario(
        alienation=0.75, marginalization=0.75, camouflage_rate=rate, synergy=synergy
    )
    for subject, rate in (("half", 0.5), ("four fifths", 0.8))
    for name, synergy in (("together", 1), ("separately", 0))
}


def estimate_false_rates(scenario: Scenario, n_nodes: int, seeds: range) -> pd.Series:
    """Return the rates of false findings, and the fraction of matched intervals that hold 0.5.

    `compare` and `rank_test` cover only the overlaps and PageRanks. The latter is an unmatched
    Mann–Whitney test with Bonferroni's correction.
    """
    outcomes = []
    for seed in seeds:
        profile = cs.compute_profile(graph := scenario.generate_graph(n_nodes, seed))
        rows = profile.comparisons[profile.comparisons["family"] != scenario.difference]
        table = profile.statistics[rows.loc[rows["family"].isin(_PAPER_FAMILIES), "statistic"]]
        intervals = rows[["matched_low", "matched_high"]].dropna().to_numpy()
        outcomes.append(
            {
                "profile": rows["verdict"].isin(FINDINGS).any(),
                "coverage": np.mean((intervals[:, 0] <= 0.5) & (intervals[:, 1] >= 0.5)),
                "compare": cs.compare(graph, table)["verdict"].isin(FINDINGS).any(),
                "rank_test": _is_rank_test_significant(graph, table),
            }
        )
    return pd.DataFrame(outcomes).mean()


def estimate_power(scenario: Scenario, n_nodes: int, seeds: range) -> pd.Series:
    """Return how often the planted statistic is a finding in the profile, and its mean effect."""
    profiles = (cs.compute_profile(scenario.generate_graph(n_nodes, seed)) for seed in seeds)
    rows = pd.concat(p.comparisons.query(f"statistic == '{scenario.difference}'") for p in profiles)
    effect = rows["matched_effect"].mean()
    is_found = rows["verdict"] == ("lower" if effect > 0.5 else "higher")
    return pd.Series({"detection_rate": is_found.mean(), "effect": effect})


def estimate_synergy_rates(scenario: Scenario, n_nodes: int, seeds: range) -> pd.Series:
    """Return how often any pair, and the planted pair, is `together`, and the means' effects."""
    outcomes = []
    for seed in seeds:
        profile = cs.compute_profile(scenario.generate_graph(n_nodes, seed))
        pairs = profile.synergy.query("verdict == 'together'")
        is_planted = (pairs[["first", "second"]] == list(_PAPER_FAMILIES)).all(axis=1)
        effects = profile.comparisons.set_index("statistic")["matched_effect"]
        outcomes.append(
            {"any": len(pairs) > 0, "planted": is_planted.any()}
            | dict(effects[["overlap_UPU_USU", "pagerank_USU"]])
        )
    return pd.DataFrame(outcomes).mean()


def shuffle_labels(graph: cs.Graph, seed: int) -> cs.Graph:
    """Return `graph` with the labels permuted among its labelled nodes."""
    labels, is_known = graph.labels.copy(), graph.labels >= 0
    labels[is_known] = np.random.default_rng(seed).permutation(labels[is_known])
    return graph.replace(labels=labels)


def _is_rank_test_significant(graph: cs.Graph, table: pd.DataFrame) -> bool:
    is_fraud, alpha = graph.labels == 1, 0.05 / table.shape[1]
    return any(
        mannwhitneyu(values[is_fraud].dropna(), values[~is_fraud].dropna()).pvalue < alpha
        for _, values in table.items()
    )


def _iterate_shuffled_rows(seeds: range) -> Iterator[list[object]]:
    """Compare as the profile does, but compute only the normal shares again for each shuffle."""
    for name, graph in labelled_graphs.load_labelled_graphs(labelled_graphs.SOURCES):
        table, finding_count = cs.compute_statistic_table(graph), 0
        shares = [f"normal_share_{relation}" for relation in graph.relations]
        for seed in seeds:
            shuffled = shuffle_labels(graph, seed)
            table[shares] = cs.compute_statistic_table(shuffled, shares)
            finding_count += cs.compare(shuffled, table)["verdict"].isin(FINDINGS).any()
        yield [name, table.shape[1], f"{finding_count / len(seeds):.1%}"]


@click.command()
@click.argument("tables", nargs=-1, type=click.Choice(["null", "planted", "synergy", "shuffled"]))
@click.option("--graphs", "graph_count", default=200, show_default=True, help="Graphs per row.")
@click.option("--nodes", "n_nodes", default=2000, show_default=True)
@click.option("--first-seed", default=1000, show_default=True)
def main(tables: tuple[str, ...], graph_count: int, n_nodes: int, first_seed: int) -> None:
    """Print the false and true positive rates. All four tables take about 35 minutes."""
    logging.getLogger("camostats").setLevel(logging.ERROR)
    seeds = range(first_seed, first_seed + graph_count)
    for table, scenarios, estimate, header, fraction_count in (
        (
            *("null", NULL_SCENARIOS, estimate_false_rates),
            *(["false finding", "intervals that hold 0.5", "`compare`", "plain rank test"], 4),
        ),
        ("planted", PLANTED_SCENARIOS, estimate_power, ["found", "matched effect"], 1),
        (
            *("synergy", SYNERGY_SCENARIOS, estimate_synergy_rates),
            *(["any pair together", "that pair", "effect on overlap", "on PageRank"], 2),
        ),
    ):
        if table in tables or not tables:
            formats = ["{:.1%}"] * fraction_count + ["{:.3f}"] * (len(header) - fraction_count)
            rows = (
                [name, *map(str.format, formats, estimate(scenario, n_nodes, seeds))]
                for name, scenario in scenarios.items()
            )
            print_table(f"{graph_count} graphs of {n_nodes:,} nodes a row", [table, *header], rows)
    if "shuffled" in tables or not tables:
        header = ["graph", "statistics", "false finding"]
        print_table(f"{graph_count} shuffles a row", header, _iterate_shuffled_rows(seeds))


if __name__ == "__main__":
    main()
