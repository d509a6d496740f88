"""The accuracy, false alarms, speed and memory of `find_rings`, beside other methods.

The settings and seeds differ from those on which the search was developed, which are below 100.
"""

import heapq
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import igraph
import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

import camostats as cs
from benchmarks import harness
from benchmarks.harness import format_bytes, format_duration, print_table, time_call
from benchmarks.rings_data import (
    TRANSFER_COLUMNS,
    TableSettings,
    build_account_graph,
    generate_accounts,
    generate_transfers,
    sample_settings,
)
from camostats.stats.leiden import detect_communities

TOP = 25
FIRST_SEED = 1000
KEY_SIZE_CAPS = (5, 10, 20, 50)
MIN_RIVAL_GROUP_SIZE = 8  # spares the rivals from ranking households first
AMLSIM_MAX_PATTERN_AMOUNT = 50  # the background transfers are all at least 100
STANDARD = TableSettings()
VARIANTS = {
    "2,000 accounts": replace(STANDARD, account_count=2000),
    "2 or 3 members per value": replace(STANDARD, members_per_value=(2, 3)),
    "8 to 20 members per value": replace(STANDARD, members_per_value=(8, 20)),
    "members lack 30% of ring values": replace(STANDARD, ring_noise=0.3),
    "rings reuse others' values": replace(STANDARD, reused_value_rate=1),
    "rings on two keys": replace(STANDARD, ring_key_count=2),
    "rings of 5 to 9": replace(STANDARD, ring_sizes=(5, 9), members_per_value=(2, 4)),
    "90% of cells popular": replace(STANDARD, popular_fraction=0.9),
    "90% of cells collide": replace(STANDARD, collision_fraction=0.9),
    "households up to 12": replace(STANDARD, household_sizes=(2, 12), household_fraction=0.8),
    "households split on keys": replace(STANDARD, household_value_count=2, household_fraction=0.8),
    "30 offices": replace(STANDARD, office_count=30),
    "city, postcode and branch": replace(STANDARD, town_size=200),
}

Groups = Sequence[np.ndarray]


def compute_best_f1s(groups: Groups, rings: Groups) -> np.ndarray:
    """Return the highest F1 of any of `groups`, for each of `rings`."""
    sets = [set(group.tolist()) for group in groups]
    return np.array(
        [
            max((2 * len(s.intersection(ring)) / (len(s) + len(ring)) for s in sets), default=0)
            for ring in rings
        ]
    )


def build_key_matrix(table: pd.DataFrame, cap: float = np.inf) -> sp.csr_array:
    """Return the accounts × values matrix of the values with 2 to `cap` holders."""
    matrices = []
    for _, column in table.items():
        keys = column.to_numpy()
        sizes = np.bincount(keys + 1)[keys + 1]
        rows = np.flatnonzero((keys >= 0) & (sizes > 1) & (sizes <= cap))
        codes, values = pd.factorize(keys[rows])
        matrices.append(sp.csr_array((np.ones(len(rows)), (rows, codes)), (len(keys), len(values))))
    return sp.hstack(matrices, format="csr")


def expand_keys(table: pd.DataFrame, cap: int) -> sp.csr_array:
    """Return the upper triangle of the number of values that two accounts share."""
    matrix = build_key_matrix(table, cap)
    return sp.triu(matrix @ matrix.T, 1, format="csr")


def rank_by_density(adjacency: sp.csr_array, labels: np.ndarray) -> Groups:
    edges, sizes = adjacency.tocoo(), np.bincount(labels)
    is_internal = labels[edges.row] == labels[edges.col]
    weights = np.bincount(labels[edges.row], edges.data * is_internal, len(sizes))
    densities = weights / sizes * (sizes >= MIN_RIVAL_GROUP_SIZE)
    return [np.flatnonzero(labels == label) for label in np.argsort(-densities)[:TOP]]


def find_components(table: pd.DataFrame, cap: int) -> Groups:
    adjacency = expand_keys(table, cap)
    return rank_by_density(adjacency, connected_components(adjacency, directed=False)[1])


def find_leiden_communities(table: pd.DataFrame, cap: int, *objective: object) -> Groups:
    adjacency = expand_keys(table, cap)
    return rank_by_density(adjacency, detect_communities(2 * adjacency, *objective, 2))


def find_fraudar_blocks(table: pd.DataFrame, cap: float) -> Groups:
    """Run Fraudar: peel greedily, with weights of 1 / ln(holders + 5), and remove each block."""
    matrix, blocks = build_key_matrix(table, cap), []
    for _ in range(TOP):
        weighted = matrix @ sp.diags_array(1 / np.log(matrix.sum(axis=0) + 5))
        is_kept = peel_densest_subgraph(sp.block_array([[None, weighted], [weighted.T, None]]))
        rows, columns = is_kept[: len(table)], is_kept[len(table) :]
        blocks.append(np.flatnonzero(rows))
        matrix = matrix - sp.diags_array(rows * 1.0) @ matrix @ sp.diags_array(columns * 1.0)
    return blocks


def peel_densest_subgraph(adjacency: sp.sparray) -> np.ndarray:
    """Return the mask of the densest stage of removing the vertex of the lowest degree."""
    adjacency = sp.csr_array(adjacency)
    indptr, indices, weights = (
        a.tolist() for a in (adjacency.indptr, adjacency.indices, adjacency.data)
    )
    degrees = adjacency.sum(axis=1).tolist()
    heap = sorted((degree, vertex) for vertex, degree in enumerate(degrees) if degree)
    removed: dict[int, float] = {}  # the degree at removal
    while heap:
        degree, vertex = heapq.heappop(heap)
        if vertex in removed:
            continue
        removed[vertex] = degree
        for entry in range(indptr[vertex], indptr[vertex + 1]):
            if (other := indices[entry]) not in removed:
                degrees[other] -= weights[entry]
                heapq.heappush(heap, (degrees[other], other))
    densities = np.cumsum(list(removed.values())[::-1]) / np.arange(1, len(removed) + 1)
    return np.isin(np.arange(len(degrees)), list(removed)[::-1][: densities.argmax() + 1])


def find_account_rings(table: pd.DataFrame) -> Groups:
    return [ring.rows for ring in cs.find_rings(build_account_graph(table), TOP)]


def compare_methods() -> Iterator[list[str]]:
    """Give each rival the options with its best result, which a user could not know."""
    tables = [generate_accounts(STANDARD, FIRST_SEED + index) for index in range(3)]

    def measure_f1(find_groups: Callable[..., Groups], *options: object) -> float:
        return np.mean([compute_best_f1s(find_groups(t, *options), rings) for t, rings in tables])

    yield ["`find_rings`", "none", f"{measure_f1(find_account_rings):.2f}"]
    caps, objectives = KEY_SIZE_CAPS, [("modularity", 1), ("CPM", 0.02), ("CPM", 0.1)]
    for name, function, choices in (
        ("Leiden", find_leiden_communities, [(c, *o) for c in caps for o in objectives]),
        ("connected components", find_components, [(cap,) for cap in caps]),
        ("Fraudar", find_fraudar_blocks, [(np.inf,)]),
    ):
        f1, options = max((measure_f1(function, *options), options) for options in choices)
        yield [name, ", ".join(map(str, options)), f"{f1:.2f}"]


def measure_tables(name: str, settings: Sequence[TableSettings]) -> list[str]:
    f1s, significant_f1s, clean_count = [], [], 0
    for seed, setting in enumerate(settings, FIRST_SEED):
        table, rings = generate_accounts(setting, seed)
        results = cs.find_rings(build_account_graph(table), TOP)
        f1s.append(compute_best_f1s([ring.rows for ring in results], rings))
        significant_f1s.append(
            compute_best_f1s([r.rows for r in results if r.is_significant], rings)
        )
        table = generate_accounts(replace(setting, ring_count=0), seed)[0]
        clean_count += not any(
            r.is_significant for r in cs.find_rings(build_account_graph(table), 1)
        )
    recall = np.mean(np.array(significant_f1s) >= 0.5)
    return [name, f"{np.mean(f1s):.2f}", f"{recall:.0%}", f"{clean_count} of {len(settings)}"]


def measure_variants() -> Iterator[list[str]]:
    yield measure_tables("standard", [STANDARD] * 50)
    yield measure_tables("random settings", [sample_settings(FIRST_SEED + i) for i in range(60)])
    for name, settings in VARIANTS.items():
        yield measure_tables(name, [settings] * 10)


def get_accounts(rings: Sequence) -> Groups:
    return [np.array(ring.members, int) for ring in rings]


def measure_generated_transfers() -> Iterator[list[str]]:
    f1s, clean_count, seeds = {}, 0, range(FIRST_SEED, FIRST_SEED + 10)
    for seed in seeds:
        table, patterns = generate_transfers(10_000, 10, seed)
        rings = cs.find_rings(cs.build(table, **TRANSFER_COLUMNS), 50)
        groups = get_accounts([ring for ring in rings if ring.is_significant])
        for kind, accounts in patterns.items():
            f1s.setdefault(kind, []).append(compute_best_f1s(groups, accounts))
        graph = cs.build(generate_transfers(10_000, 0, seed)[0], **TRANSFER_COLUMNS)
        clean_count += not any(ring.is_significant for ring in cs.find_rings(graph, 1))
    yield [*(f"{np.mean(values):.2f}" for values in f1s.values()), f"{clean_count} of {len(seeds)}"]


def measure_amlsim() -> Iterator[list[str]]:
    """The files have no pattern ids, so a pattern is a component of the very small transfers."""
    if not (path := harness.find_public_data("amlsim_transfers.csv.gz")):
        return
    accounts = path.with_name("amlsim_accounts.csv.gz")
    graph = cs.build(path, **TRANSFER_COLUMNS, nodes=accounts, label="label")
    planted = pd.read_csv(path).query(f"amount < {AMLSIM_MAX_PATTERN_AMOUNT}")
    network = igraph.Graph(edges=planted[["sender", "receiver"]].to_numpy().tolist())
    patterns = [np.array(nodes) for nodes in network.connected_components() if len(nodes) > 1]
    is_large = np.array(list(map(len, patterns))) >= 4
    rings = cs.find_rings(graph, 400)
    significant = [ring for ring in rings if ring.is_significant]
    for name, selection in (
        ("significant", significant),
        ("top 100", rings[:100]),
        ("top 400", rings),
    ):
        is_found = compute_best_f1s(get_accounts(selection), patterns) >= 0.5
        labels = graph.labels[np.unique(np.concatenate([ring.rows for ring in selection]))]
        counts = (f"{mask.sum()} of {len(mask)}" for mask in (is_found, is_found[is_large]))
        yield [name, len(selection), *counts, f"{labels.mean():.0%} of {len(labels):,}"]


def measure_public_graphs() -> Iterator[list[str]]:
    claim_keys = ["RepNumber", "Make+PolicyType", "Age", "Month+WeekOfMonth+Year"]
    loaders = {
        "ecommerce.csv.gz": partial(
            cs.build, node="id", same="device_id", time="time", label="label"
        ),
        "vehicle_claims.csv.gz": partial(cs.build, same=claim_keys, label="FraudFound_P"),
        "yelpchi_reviews.csv.gz": partial(
            cs.build, same=["user", "product", "rsr_group"], label="label"
        ),
        "yelpchi_structure.mat": cs.load,
        "amazon_upu.mat": cs.load,
    }
    paths = {name: harness.find_public_data(name) for name in loaders}
    for graph in cs.synthetic(), *(loaders[name](path) for name, path in paths.items() if path):
        rings = cs.find_rings(graph, TOP)
        labels = graph.labels[np.unique([row for ring in rings for row in ring.rows]).astype(int)]
        rate = f"{np.mean(labels == 1):.0%} of {len(labels):,}" if rings else "–"
        count = sum(ring.is_significant for ring in rings)
        yield [graph.name, len(rings), count, rate, f"{np.mean(graph.labels == 1):.0%}"]


def measure_speed() -> Iterator[list[str]]:
    """Time the search and Leiden alone, from each one's input in memory, and then the command."""
    for count in 10**5, 10**6:
        table = generate_accounts(replace(STANDARD, account_count=count), FIRST_SEED)[0]
        graph, edges = build_account_graph(table), expand_keys(table, 50).tocoo()
        network = igraph.Graph(count, np.column_stack([edges.row, edges.col]))
        seconds = time_call(partial(cs.find_rings, graph), 2).seconds
        leiden = partial(network.community_leiden, "modularity", edges.data)
        leiden_seconds = time_call(leiden, 1).seconds
        with tempfile.TemporaryDirectory() as directory:
            cs.save(graph, path := Path(directory, "accounts.camo"))
            command = harness.run_camostats("rings", path)
        yield [
            f"{count:,}",
            *map(format_duration, (seconds, leiden_seconds)),
            f"{seconds / leiden_seconds:.2f}",
            format_duration(command.seconds),
            format_bytes(command.peak_bytes),
        ]


TABLES = {
    "methods": (compare_methods, "method; best cap and options; mean best F1"),
    "variants": (measure_variants, "tables; mean best F1; rings significant; no false ring"),
    "transfers": (measure_generated_transfers, "cycles; fan-ins; fan-outs; no false ring"),
    "amlsim": (measure_amlsim, "groups; count; patterns; patterns of 4 or more; fraud members"),
    "public": (measure_public_graphs, "graph; groups; significant; fraud members; fraud rate"),
    "speed": (measure_speed, "accounts; `find_rings`; Leiden; ratio; command; peak memory"),
}


def main(names: Sequence[str] = tuple(TABLES)) -> None:
    for name in names:
        measure, header = TABLES[name]
        with cs.collect_warnings(silent=True):
            print_table(f"Rings: {name}", header.split("; "), measure())


if __name__ == "__main__":
    main(sys.argv[1:] or tuple(TABLES))
