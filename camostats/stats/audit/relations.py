"""Audit checks of the relations. None of them expands a `GroupRelation` into edges."""

import shlex
from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np
from scipy.special import logit

from camostats.core import FRAUD, NORMAL, Graph, Relation, count_common_neighbours
from camostats.errors import format_list
from camostats.parallel import track_progress
from camostats.stats.audit.findings import MIN_Z_SCORE, Finding

_MIN_CLIQUE_FRACTION = 0.95
_MIN_COPY_JACCARD, _MIN_CONTAINMENT = 0.8, 0.95
_MIN_ISOLATION_DIFFERENCE = 0.1
_MIN_LEAK_AGREEMENT = 0.8
_LEAK_ODDS_RATIO, _STRONG_ODDS_RATIO, _WEAK_ODDS_RATIO = 4.0, 1.5, 1.2
_MIN_FRAUD_EDGE_COUNT = 30


def check_relations(graph: Graph) -> Iterator[Finding]:
    """Check for empty relations, cliques, near copies, isolation by class and label agreement."""
    nonempty = {name: relation for name, relation in graph.relations.items() if relation.n_edges}
    for name in graph.relations:
        if name not in nonempty:
            advice = "Check the export, or the rule that made it."
            yield Finding("warning", "empty relation", name, 0, f"{name} has no edges.", advice)
    for name, relation in nonempty.items():
        yield from _check_cliques(name, relation)
    yield from _check_pairs(nonempty)
    is_fraud, is_normal = graph.labels == FRAUD, graph.labels == NORMAL
    if is_fraud.any() and is_normal.any():
        check_agreement = partial(_check_label_agreement, has_times=graph.times is not None)
        for check in (_check_isolation, check_agreement):
            for name, relation in nonempty.items():
                yield from check(name, relation, is_fraud, is_normal)


def compute_clique_mask(relation: Relation) -> np.ndarray:
    """Return the mask of non-isolated nodes whose closed neighbourhood equals each neighbour's.

    A set is hashed as a sum of random 22-bit integers, which is exact in float64.
    """
    tokens = np.random.default_rng(0).integers(2**22, size=relation.n_nodes).astype(float)
    set_hashes = (relation @ tokens + tokens) % 2**22
    return (relation @ set_hashes == relation.degrees * set_hashes) & (relation.degrees > 0)


def _check_cliques(name: str, relation: Relation) -> Iterator[Finding]:
    is_in_clique = compute_clique_mask(relation)
    fraction = np.count_nonzero(is_in_clique) / np.count_nonzero(relation.degrees)
    if fraction >= _MIN_CLIQUE_FRACTION:
        sizes = relation.degrees[is_in_clique] + 1
        count = round((1 / sizes).sum())
        finding = (
            f"{name} is made of separate cliques ({count:,}, the largest of {sizes.max():,} nodes)"
            + ("." if fraction == 1 else f", which hold {fraction:.1%} of its linked nodes.")
        )
        advice = (
            "Every node in such a clique has the same PageRank, so marginalization cannot show "
            "here. Compare the degree, which is the size of the group."
        )
        yield Finding("warning", "cliques", name, fraction, finding, advice)


def _check_pairs(relations: dict[str, Relation]) -> Iterator[Finding]:
    pairs, disjoint_pairs = list(combinations(relations, 2)), []
    with track_progress("Comparing relations", len(pairs)) as advance:
        for pair in pairs:
            subject = "–".join(pair)
            smaller, larger = sorted(pair, key=lambda name: relations[name].n_edges)
            common_count = count_common_neighbours(relations[smaller], relations[larger]).sum() / 2
            union_count = relations[smaller].n_edges + relations[larger].n_edges - common_count
            jaccard = common_count / union_count
            containment = common_count / relations[smaller].n_edges
            if jaccard >= _MIN_COPY_JACCARD:
                finding = f"{smaller} and {larger} share {jaccard:.1%} of their edges."
                advice = "Their overlap only restates the degree. Keep one of the two."
                yield Finding("warning", "near copies", subject, jaccard, finding, advice)
            elif containment >= _MIN_CONTAINMENT:
                finding = f"{containment:.1%} of the edges of {smaller} are also in {larger}."
                advice = f"Their overlap only restates the degree in {smaller}. Use another pair."
                yield Finding("warning", "near copies", subject, containment, finding, advice)
            elif not common_count:
                disjoint_pairs.append(subject)
            advance()
    if disjoint_pairs:
        subject = format_list(disjoint_pairs)
        finding = f"These pairs of relations have no edge in common: {subject}."
        advice = "Their overlap is zero for everybody, so alienation cannot show. Use other pairs."
        yield Finding("warning", "no shared edges", subject, len(disjoint_pairs), finding, advice)


def _check_isolation(
    name: str, relation: Relation, is_fraud: np.ndarray, is_normal: np.ndarray
) -> Iterator[Finding]:
    is_isolated = relation.degrees == 0
    fraud_rate, normal_rate, pooled_rate = (
        is_isolated[mask].mean() for mask in (is_fraud, is_normal, is_fraud | is_normal)
    )
    standard_error = np.sqrt(
        pooled_rate * (1 - pooled_rate) * (1 / is_fraud.sum() + 1 / is_normal.sum())
    )
    difference = fraud_rate - normal_rate
    finding = (
        f"{fraud_rate:.0%} of fraud and {normal_rate:.0%} of normal nodes are isolated in {name}."
    )
    if abs(difference) >= max(_MIN_ISOLATION_DIFFERENCE, MIN_Z_SCORE * standard_error):
        advice = "That alone moves PageRank's raw effect. Read the matched effect instead."
        yield Finding("warning", "isolation", name, difference, finding, advice)
    elif pooled_rate >= 0.5:
        advice = "Its statistics say nothing about those nodes. Mind the class sizes beside them."
        yield Finding("note", "isolation", name, difference, finding, advice)


def _check_label_agreement(
    name: str, relation: Relation, is_fraud: np.ndarray, is_normal: np.ndarray, *, has_times: bool
) -> Iterator[Finding]:
    """Compare the fraud rate of nodes with a fraud neighbour and with a normal neighbour.

    Each labelled node has a total weight of 1, divided among its labelled neighbours. Counting
    edges instead would let the largest groups dominate both rates.
    """
    is_labelled = is_fraud | is_normal
    neighbour_counts = np.array([(relation @ mask)[is_labelled] for mask in (is_fraud, is_normal)])
    if neighbour_counts[0].sum() < _MIN_FRAUD_EDGE_COUNT:
        return
    weights = neighbour_counts / np.maximum(neighbour_counts.sum(axis=0), 1)
    totals, fraud_totals = weights.sum(axis=1), weights[:, is_fraud[is_labelled]].sum(axis=1)
    rate, overall_rate = fraud_totals[0] / totals[0], is_fraud[is_labelled].mean()
    reference = f"{fraud_totals[1] / totals[1]:.0%} with a normal one and " if totals[1] else ""
    finding = (
        f"Along {name}, nodes with a fraud neighbour are {rate:.0%} fraud, "
        f"against {reference}{overall_rate:.0%} of all labelled nodes."
    )
    # A pseudo-count of 1 at the overall rate keeps the odds finite.
    rate_near_fraud, rate_near_normal = (fraud_totals + overall_rate) / (totals + 1)
    odds_ratio = np.exp(logit(rate_near_fraud) - logit(rate_near_normal))
    if rate >= _MIN_LEAK_AGREEMENT and odds_ratio >= _LEAK_ODDS_RATIO:
        advice = (
            "The default split by time reads a neighbour's label only once it is known. "
            "`--random-split` lets a model copy later labels too, which inflates its metrics."
            if has_times
            else "A random split lets a model copy a neighbour's label. To measure it on new "
            f"groups, train with `--split-by {shlex.quote(name)}`."
        )
        yield Finding("warning", "label agreement", name, rate, finding, advice)
        return
    linked_rate = fraud_totals.sum() / totals.sum()
    standard_error = np.sqrt(linked_rate * (1 - linked_rate) * np.sum(1 / (totals + 1)))
    if odds_ratio >= _STRONG_ODDS_RATIO:
        advice = "Fraud clusters here, so check the neighbours of known fraud."
    elif (
        odds_ratio <= 1 / _STRONG_ODDS_RATIO
        and rate_near_normal - rate_near_fraud > MIN_Z_SCORE * standard_error
    ):
        advice = (
            "Neighbours tend to have opposite labels. Prefer a model that does not average them."
        )
    elif logit(rate_near_fraud) - logit(overall_rate) >= np.log(_STRONG_ODDS_RATIO):
        advice = "Having a neighbour here predicts fraud, whatever its label. Check linked nodes."
    elif odds_ratio >= _WEAK_ODDS_RATIO:
        advice = "Fraud clusters a little here, so a neighbour's label is a weak lead."
    else:
        advice = "A neighbour's label says little here. Prefer a model that does not average them."
    yield Finding("note", "label agreement", name, rate, finding, advice)
