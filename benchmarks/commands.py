"""End-to-end command times, including interpreter start-up."""

import json
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import camostats as cs
from benchmarks.graphs import ensure_amazon_sized_file, ensure_generated_store
from benchmarks.harness import (
    find_public_data,
    format_bytes,
    format_duration,
    format_ratio,
    print_table,
    run_camostats,
    run_command,
    time_call,
)

_SCRIPT = Path(__file__).with_name("networkx_script.py")
# networkx stops at an L1 error of up to 1e-6 per node, which also reorders ties.
_EFFECT_TOLERANCE = {"overlap": 1e-9, "pagerank": 0.05}


def main() -> None:
    yelp = find_public_data("yelpchi_structure.mat")
    files = {"Amazon-sized": ensure_amazon_sized_file()} | ({"YelpChi": yelp} if yelp else {})
    print_table(
        "Statistics commands against a `loadmat` + networkx script",
        ["graph", "command", "camostats", "memory", "script", "memory", "ratio", "first run"],
        (
            _compare_with_script(name, path, command)
            for name, path in files.items()
            for command in _EFFECT_TOLERANCE
        ),
    )
    print_table(
        "Help",
        ["command", "time"],
        (
            [
                f"`camostats {command_line}`",
                format_duration(run_camostats(*command_line.split(), repeats=5).seconds),
            ]
            for command_line in ("--help", "overlap --help", "train --help")
        ),
    )
    path = ensure_generated_store(10**6)
    with TemporaryDirectory() as directory:
        print_table(
            "Each feature on 1,000,000 edges; the API's time is on a loaded graph",
            ["command", "time", "memory", "API"],
            _time_commands(path, Path(directory)),
        )


def _compare_with_script(name: str, path: Path, command: str) -> list[str]:
    with TemporaryDirectory() as empty_cache:
        cold_run = run_camostats(command, path, "--json", env={"NUMBA_CACHE_DIR": empty_cache})
    warm_run = run_camostats(command, path, repeats=5)
    script_run = run_command(sys.executable, _SCRIPT, command, path)
    effects = [row["effect"] for row in json.loads(cold_run.stdout)["comparisons"]]
    np.testing.assert_allclose(
        effects, json.loads(script_run.stdout), atol=_EFFECT_TOLERANCE[command]
    )
    return [
        *(
            name,
            f"`{command}`",
            format_duration(warm_run.seconds),
            format_bytes(warm_run.peak_bytes),
        ),
        *(format_duration(script_run.seconds), format_bytes(script_run.peak_bytes)),
        *(format_ratio(script_run.seconds, warm_run.seconds), format_duration(cold_run.seconds)),
    ]


def _time_commands(path: Path, directory: Path) -> Iterator[list[str]]:
    graph = cs.load(path)

    def save_figures() -> object:
        table = cs.pagerank(graph)
        return cs.plots.save_statistic_figures(graph, table, cs.compare(graph, table), directory)

    calls: dict[str, Callable[[], object]] = {
        "info": lambda: cs.load(path).summary(),
        "convert out.camo": partial(cs.save, graph, directory / "api.camo"),
        "overlap -o out.csv": lambda: cs.compare(graph, cs.overlap(graph)),
        "pagerank --plot": save_figures,
        "profile": partial(cs.compute_profile, graph),
        "rings": partial(cs.find_rings, graph),
        "audit": partial(cs.audit, graph),
        "suspects": partial(cs.suspects, graph),
        "synergy": partial(cs.synergy, graph),
        "explain 0": partial(cs.explain, graph, 0),
        "features -o out.parquet": partial(cs.camouflage_features, graph),
        "report": partial(cs.write_report, graph, directory / "api.html"),
    }
    for command_line, call in calls.items():
        call()  # fills the numba cache, which the command also uses
        command, *options = command_line.split()
        run = run_camostats(command, path, *options, cwd=directory)
        cells = (
            format_duration(run.seconds),
            format_bytes(run.peak_bytes),
            format_duration(time_call(call, 3, time_limit=1).seconds),
        )
        yield [f"`{command_line}`", *cells]
