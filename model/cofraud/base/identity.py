"""Match the nodes of a later graph to those of the training graph.

An equal id or row index gives only a candidate pair, because counters can restart. The pair is
verified on its features, time and degrees, which a checkpoint stores as short hashes, and on a
sample of the edges.
"""

import logging
from dataclasses import dataclass
from itertools import compress
from typing import Annotated, Self

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from camostats.core import EdgeRelation, Graph, count_common_neighbours, is_ascii, to_string_index
from camostats.errors import CamostatsError, format_list
from cofraud.base.categories import normalize_category
from cofraud.base.serialization import Key, Serializable

log = logging.getLogger("camostats")

ID_POLICIES = ("auto", "same", "new")
_MAX_FEATURES = 16
_MAX_CHANCE_AGREEMENT = 0.9  # a column with a higher rate of chance agreement is uninformative
_SIGNIFICANCE_LEVEL = 1e-4
_MIN_KAPPA = 0.15
_MIN_SAMPLE_SIZE = 20
_MAX_DUPLICATE_RATE = 0.25
_EDGE_SAMPLE_SIZE = 2000  # per relation
_RELATION_WEIGHT = 2  # the evidence of a relation, relative to that of a column
_MAX_EDITED_RATE = 0.1
_MAX_COUNTER_STEP = 10  # between consecutive ids, unless the step is constant


@dataclass(frozen=True, eq=False)
class Signatures(Serializable):
    """Hashes of the content of the training graph's nodes."""

    # Each column is [kind, name]; kind is "category", "number", "time" or "degree".
    columns: Annotated[list[list[str]], Key("columns")]
    hashes: Annotated[np.ndarray, Key("hashes")]  # uint8, shape (nodes, columns)
    row_hashes: Annotated[np.ndarray | None, Key("row_hashes")]  # of all features; only without ids
    edges: Annotated[dict[str, np.ndarray], Key("edges")]  # per relation, shape (2, samples)
    hashes_times: Annotated[bool, Key("hashes_times")] = False  # as a part of `row_hashes`

    @classmethod
    def from_graph(cls, graph: Graph, *, hashes_times: bool = False) -> Self:
        """Hash the informative columns of `graph`."""
        features = graph.features
        candidates = [
            ["category" if isinstance(dtype, pd.CategoricalDtype) else "number", str(name)]
            for name, dtype in features.dtypes.iloc[: 4 * _MAX_FEATURES].items()
        ]
        if graph.times is not None:
            candidates.append(["time", ""])
        hashes = _hash_columns(graph, candidates)
        chance = _estimate_chance_agreement(hashes)
        # Categorical columns have priority, because they change less over time.
        order = np.lexsort((chance, np.array([kind != "category" for kind, _ in candidates])))
        selected = np.sort(order[chance[order] < _MAX_CHANCE_AGREEMENT][:_MAX_FEATURES])
        degrees = [["degree", name] for name in list(graph.relations)[:_MAX_FEATURES]]
        return cls(
            [*(candidates[index] for index in selected), *degrees],
            np.hstack([hashes[:, selected], _hash_columns(graph, degrees)]),
            _hash_rows(graph, hashes_times) if graph.ids is None else None,
            {name: _sample_edges(graph, name) for _, name in degrees},
            hashes_times,
        )

    def verify_ids(self, graph: Graph, rows: np.ndarray) -> np.ndarray:
        """Return `rows` with −1 for each training node whose id `graph` reuses for another node.

        `rows` holds each training node's row in `graph` by id, or −1.
        """
        comparison = self._compare(graph, rows)
        conflicts = comparison.find_conflicts()
        if not conflicts.any():
            return rows
        if not comparison.weigh_evidence(all_pairs := np.ones_like(conflicts))[0]:
            conflicts = all_pairs
        support, opposition = comparison.weigh_evidence(conflicts)
        is_sample_small = conflicts.sum() < _MIN_SAMPLE_SIZE and 2 * conflicts.sum() <= len(
            conflicts
        )
        # A few nodes can change several categories at once; many categories, they cannot.
        min_independent_count = _MAX_FEATURES // 2 if is_sample_small else 2
        is_restarted = (
            not support and comparison.count_independent(conflicts) >= min_independent_count
        )
        if is_restarted:
            # Where ids are reused, some unrelated pairs are similar by chance.
            conflicts = conflicts | comparison.find_conflicts(min_kappa=1)
        elif is_sample_small or support >= max(opposition, 1):
            return rows
        reused_rows = rows[rows >= 0][conflicts]
        examples = format_list(graph.nodes[reused_rows[:3]])
        if not is_restarted:
            raise CamostatsError(
                f"{len(reused_rows):,} ids of {graph.name}, such as {examples}, had other values "
                "in the training graph; give --ids same if they are the same nodes, or --ids new "
                "if the numbering restarted (in Python: detector.with_id_policy)"
            )
        log.warning(
            f"{len(reused_rows):,} ids of the training graph, such as {examples}, now have "
            "unrelated values, so they count as new nodes; if they are not, give --ids same"
        )
        return np.where(np.isin(rows, reused_rows), -1, rows)

    def match_content(self, graph: Graph) -> np.ndarray | None:
        """Return each training node's row in `graph`, or −1, without using ids.

        Returns None if `graph` may hold training nodes that their content does not identify.
        """
        node_count = len(self.hashes)
        rows = np.where(np.arange(node_count) < graph.n_nodes, np.arange(node_count), -1)
        comparison = self._compare(graph, rows)
        conflicts = comparison.find_conflicts()
        is_aligned = comparison.weigh_evidence(np.ones_like(conflicts))[0] > 0
        support, opposition = comparison.weigh_evidence(conflicts)
        if is_aligned and (not conflicts.any() or support > opposition):
            return rows
        rows_by_hash = self._match_row_hashes(graph)
        if not is_aligned or conflicts.mean() > _MAX_EDITED_RATE:
            if rows_by_hash is None:
                log.warning(
                    f"The nodes of {graph.name} have no ids, and their features do not identify "
                    "them, so all count as new; build with --node to match earlier nodes"
                )
            return rows_by_hash
        rows[np.flatnonzero(conflicts)] = -1
        if rows_by_hash is None:
            return rows
        return np.where((rows_by_hash >= 0) | np.isin(rows, rows_by_hash), rows_by_hash, rows)

    def _match_row_hashes(self, graph: Graph) -> np.ndarray | None:
        if self.row_hashes is None:
            return None
        later_hashes = _disambiguate_duplicates(_hash_rows(graph, self.hashes_times))
        rows = later_hashes.get_indexer(_disambiguate_duplicates(self.row_hashes))
        if not (match_count := np.count_nonzero(rows >= 0)):
            return rows
        # The rate at which an unrelated node would equal a training node (Good-Turing).
        duplicate_rate = pd.Index(self.row_hashes).duplicated(keep=False).mean()
        is_significant = bdtrc(match_count - 1, graph.n_nodes, duplicate_rate) < _SIGNIFICANCE_LEVEL
        if duplicate_rate <= _MAX_DUPLICATE_RATE:
            return rows if is_significant else np.full_like(rows, -1)
        # Among many duplicates, only the edges show whether the right copies were paired.
        persistence = self._compare(graph, rows).check_relations(np.ones(match_count, bool))
        return rows if is_significant and persistence and all(persistence) else None

    def _compare(self, graph: Graph, rows: np.ndarray) -> "_Comparison":
        is_present = [kind != "time" or graph.times is not None for kind, _ in self.columns]
        columns = list(compress(self.columns, is_present))
        stored = self.hashes[:, is_present]
        training_hashes = stored[rows >= 0]
        later_hashes = _hash_columns(graph, columns)[rows[rows >= 0]]
        # The chance rate is the agreement with the adjacent node, which discounts a column that
        # only follows the order of the ids, such as the day of the month.
        chance = _estimate_chance_agreement(stored)
        if len(training_hashes) >= _MIN_SAMPLE_SIZE:
            chance = np.maximum(chance, (training_hashes[1:] == later_hashes[:-1]).mean(axis=0))
        is_informative = chance < _MAX_CHANCE_AGREEMENT
        kinds = np.array([kind for kind, _ in columns])
        agreement = (training_hashes == later_hashes)[:, is_informative]
        edge_counts = [
            _count_persistent_edges(graph, name, rows[edges])[:, rows[rows >= 0]]
            for name, edges in self.edges.items()
        ]
        return _Comparison(agreement, chance[is_informative], kinds[is_informative], edge_counts)


@dataclass(frozen=True, eq=False)
class _Comparison:
    """`agreement[i, j]` is true if pair i agrees on column j; `chance[j]` is the base rate."""

    agreement: np.ndarray
    chance: np.ndarray
    kinds: np.ndarray
    edge_counts: list[np.ndarray]  # per relation, from `_count_persistent_edges`

    def find_conflicts(self, min_kappa: float = 0.5) -> np.ndarray:
        """Return the mask of the pairs below `min_kappa`: 0 is chance, and 1 complete agreement."""
        # Degrees change as a graph grows, so they are used only without other columns.
        is_used = (self.kinds != "degree") | (self.kinds == "degree").all()
        max_mismatches = (1 - min_kappa) * (1 - self.chance[is_used]).sum()
        return (~self.agreement[:, is_used]).sum(axis=1) > max_mismatches

    def weigh_evidence(self, pairs: np.ndarray) -> tuple[int, int]:
        """Return the weights of the evidence for and against the identity of `pairs`.

        In favour are the columns that agree clearly more often than by chance, and the relations
        whose edges persist. Against are the other relations and the independent categories.
        """
        counts = self.agreement[pairs].sum(axis=0)
        is_significant = bdtrc(counts - 1, int(pairs.sum()), self.chance) < _SIGNIFICANCE_LEVEL
        support = int((is_significant & (self._compute_kappa(pairs) > _MIN_KAPPA)).sum())
        persistence = self.check_relations(pairs)
        return (
            support + _RELATION_WEIGHT * persistence.count(True),
            self.count_independent(pairs) + _RELATION_WEIGHT * persistence.count(False),
        )

    def check_relations(self, pairs: np.ndarray) -> list[bool]:
        """Return whether most edges of `pairs` persist, for each relation with enough of them."""
        totals = (counts[:, pairs].sum(axis=1) for counts in self.edge_counts)
        return [
            bool(2 * (persistent - by_chance) > sampled - by_chance)
            for sampled, persistent, by_chance in totals
            if sampled - by_chance >= _MIN_SAMPLE_SIZE
        ]

    def count_independent(self, pairs: np.ndarray) -> int:
        """Count the categorical columns on which `pairs` agree only by chance."""
        return int(((self._compute_kappa(pairs) < _MIN_KAPPA) & (self.kinds == "category")).sum())

    def _compute_kappa(self, pairs: np.ndarray) -> np.ndarray:
        """Return Cohen's kappa per column: 0 for agreement by chance, and 1 for complete."""
        rates = self.agreement[pairs].sum(axis=0) / max(pairs.sum(), 1)
        return (rates - self.chance) / (1 - self.chance)


def has_counter_ids(graph: Graph) -> bool:
    """Return whether the ids number the rows, like `17` or `C0017`, so that they may be reused."""
    if graph.ids is None or (graph.recipe or {}).get("merges_rows"):
        return False
    digits = (
        graph.ids
        if is_ascii(graph.ids) and graph.ids.str.isdigit().all()
        else graph.ids.str.replace(r"\D+", "", regex=True)
    )
    digits = digits[digits.str.len().isin(range(1, 19))]
    steps = np.diff(np.sort(np.asarray(digits.astype("int64[pyarrow]"))))
    steps = steps[steps > 0]
    if 2 * len(steps) < graph.n_nodes - 1 or not len(steps):
        return False
    median_step = np.median(steps)
    return bool(median_step <= _MAX_COUNTER_STEP or 2 * np.sum(steps == median_step) > len(steps))


def _sample_edges(graph: Graph, relation_name: str) -> np.ndarray:
    """Return one edge of each of some evenly spaced linked nodes, with shape (2, samples)."""
    linked = np.flatnonzero(graph[relation_name].degrees)
    sources = linked[:: 1 + len(linked) // _EDGE_SAMPLE_SIZE]
    return np.stack([sources, graph[relation_name].get_rows(sources, limit=1)[1]])


def _count_persistent_edges(graph: Graph, relation_name: str, edges: np.ndarray) -> np.ndarray:
    """Count each node's `edges`, those that `graph` has, and those that it has by chance.

    The result has shape (3, N). For chance, each target is replaced by that of the previous edge.
    """
    sources, targets = edges[:, (edges >= 0).all(axis=0)]
    samples = [
        EdgeRelation.from_edges(sources, ends, graph.n_nodes)
        for ends in (targets, np.roll(targets, 1))
    ]
    counts = (count_common_neighbours(graph[relation_name], sample) for sample in samples)
    return np.array([samples[0].degrees, *counts])


def _hash_columns(graph: Graph, columns: list[list[str]]) -> np.ndarray:
    features, hashes = graph.features, np.empty((graph.n_nodes, len(columns)), np.uint8)
    for index, (kind, name) in enumerate(columns):
        if kind in ("time", "degree"):
            values = graph.times if kind == "time" else graph[name].degrees
            column_hashes = pd.util.hash_array(values)
        else:
            column_hashes = _hash_feature(features[name])
        hashes[:, index] = column_hashes >> np.uint64(56)
    return hashes


def _hash_feature(column: pd.Series) -> np.ndarray:
    """Hash values so that category variants and float32 rounding have no effect."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        names = [*map(normalize_category, to_string_index(column.cat.categories)), ""]
        return pd.util.hash_array(np.array(names, dtype=object))[column.cat.codes.to_numpy()]
    with np.errstate(over="ignore"):
        values = column.to_numpy(np.float32) + np.float32(0)  # −0 becomes 0
    return pd.util.hash_array(np.where(np.isnan(values), np.float32(np.nan), values))


def _hash_rows(graph: Graph, hashes_times: bool) -> np.ndarray:
    hashes = np.zeros(graph.n_nodes, np.uint64)
    if hashes_times and graph.times is not None:
        hashes = pd.util.hash_array(graph.times)
    for _, column in graph.features.items():
        hashes = pd.util.hash_array(hashes + _hash_feature(column))
    return hashes.view(np.int64)


def _disambiguate_duplicates(hashes: np.ndarray) -> pd.Index:
    """Make equal hashes distinct, so that the k-th copy matches the k-th copy."""
    return pd.Index(hashes + pd.Series(hashes).groupby(hashes).cumcount().to_numpy())


def _estimate_chance_agreement(hashes: np.ndarray) -> np.ndarray:
    """Return per column the rate at which adjacent nodes agree; at least that of a collision."""
    return np.maximum((hashes[1:] == hashes[:-1]).sum(axis=0) / max(len(hashes) - 1, 1), 1 / 256)
