"""The phrases of CamoBoost's reasons."""

import re

import numpy as np

import camostats as cs
import cofraud


def test_evidence_every_cause_has_a_readable_phrase():
    graph = cs.synthetic(150, mean_degree=2, n_features=2, fraud_rate=0.3)
    detector = cofraud.CamoBoost(trees=2, epochs=1).fit(graph)
    evidence = detector._evidence(detector._match_graph(graph)[0], np.arange(12))
    phrases = {evidence.phrase(*index) for index in np.ndindex(evidence.weights.shape)}
    assert len(phrases) > 12
    assert not [phrase for phrase in phrases if re.search(r"\bnan\b|None|_|[{}]", phrase)]


def test_evidence_percentile_excludes_isolated_nodes():
    connected_graph = cs.synthetic(100, n_relations=1, mean_degree=8)
    [adjacency] = (relation.to_scipy().copy() for relation in connected_graph.relations.values())
    adjacency.resize(1000, 1000)
    graph = cs.Graph({"call": adjacency}, np.arange(1000) % 4 == 0)
    detector = cofraud.CamoBoost(trees=2, epochs=0).fit(graph)
    ranks = cs.pagerank(graph).iloc[:, 0].where(graph["call"].degrees > 0)
    evidence = detector._evidence(detector._match_graph(graph)[0], np.array([ranks.argmin()]))
    phrases = (evidence.phrase(0, cause) for cause in range(evidence.weights.shape[1]))
    [phrase] = (phrase for phrase in phrases if "PageRank" in phrase)
    higher_percent = 100 * (ranks > ranks.min()).sum() // ranks.count()
    assert f"below {higher_percent}% of nodes with a value" in phrase
