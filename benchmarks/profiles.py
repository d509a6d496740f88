"""The time of the camouflage profile, against a script that computes only its statistics."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import camostats as cs
from benchmarks import harness
from benchmarks.graphs import generate_amazon_sized_graph, generate_graph
from benchmarks.harness import format_bytes, format_duration, format_ratio, print_table, time_call
from benchmarks.profile_script import compute_statistics

_SCRIPT = Path(__file__).with_name("profile_script.py")
_YELP_FEATURE_COUNT = 32  # of the published graph


def main() -> None:
    path = harness.find_public_data("yelpchi_structure.mat")
    print_table(
        "The whole profile in memory, against the statistics alone in igraph and scipy",
        ["graph", "edges", "profile", "its statistics", "script", "ratio", "clustering's error"],
        map(_compare_with_script, _iterate_graphs(path)),
    )
    if path:
        runs = [
            harness.run_camostats("profile", path, repeats=3),
            harness.run_command(sys.executable, _SCRIPT, path, repeats=3),
        ]
        cells = [f"{format_duration(run.seconds)}, {format_bytes(run.peak_bytes)}" for run in runs]
        ratio = format_ratio(runs[1].seconds, runs[0].seconds)
        print_table("YelpChi as a command", ["camostats", "script", "ratio"], [[*cells, ratio]])
    print_table(
        "Growth",
        ["edges", "profile"],
        (
            [f"{count:,}", format_duration(_time_profile(generate_graph(count)))]
            for count in (4 * 10**5, 4 * 10**6, 4 * 10**7)
        ),
    )


def _iterate_graphs(yelp_path: Path | None) -> Iterator[cs.Graph]:
    if yelp_path:
        yield (yelp := cs.load(yelp_path).replace(name="YelpChi"))
        features = np.random.default_rng(0).random((yelp.n_nodes, _YELP_FEATURE_COUNT), np.float32)
        yield yelp.replace(features=features, name="YelpChi, 32 random features")
    yield generate_amazon_sized_graph()
    yield generate_graph(4 * 10**6)


def _time_profile(graph: cs.Graph) -> float:
    return time_call(partial(cs.compute_profile, graph), time_limit=5).seconds


def _compare_with_script(graph: cs.Graph) -> list[str]:
    matrices = {name: relation.to_scipy() for name, relation in graph.relations.items()}
    features = graph.features.to_numpy()
    script = time_call(partial(compute_statistics, matrices, features, graph.labels), time_limit=8)
    statistics = time_call(partial(cs.compute_statistic_table, graph), time_limit=5)
    expected = pd.DataFrame(script.result).replace(np.inf, np.nan)
    actual, sampled = statistics.result[expected.columns], expected.filter(like="clustering")
    exact = expected.columns.difference(sampled.columns)
    np.testing.assert_allclose(actual[exact], expected[exact], rtol=1e-6, atol=1e-9)
    error = np.nanmean(np.abs(actual[sampled.columns].to_numpy() - sampled.to_numpy()))
    seconds = _time_profile(graph)
    return [
        *(graph.name, f"{sum(relation.n_edges for relation in graph.relations.values()):,}"),
        *map(format_duration, (seconds, statistics.seconds, script.seconds)),
        *(format_ratio(script.seconds, seconds), f"{error:.4f}"),
    ]
