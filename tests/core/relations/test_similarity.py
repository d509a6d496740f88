import math
from itertools import combinations

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

import camostats as cs


def compute_cosines(texts):
    documents = [text.split() for text in texts]
    words = sorted({word for document in documents for word in document})
    counts = np.array([[document.count(word) for word in words] for document in documents])
    vectors = counts * (1 + np.log((1 + len(texts)) / (1 + (counts > 0).sum(axis=0))))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors @ vectors.T - 2 * np.eye(len(texts))


TEXT = st.lists(
    st.sampled_from(["good", "bad", "fast", "item", "love", "meh"]), min_size=1, max_size=5
)


@given(st.lists(TEXT.map(" ".join), min_size=2, max_size=20), st.sampled_from([5, 30, 100]))
def test_build_similar_matches_brute_force(get_edge_set, monkeypatch, texts, percent):
    monkeypatch.setattr("camostats.core.relations.similarity._ENTRIES_PER_BLOCK", 40)
    table = pd.DataFrame({"text": [*texts, None]})
    graph = cs.build(table, similar={"top": f"text:{percent}%", "two": "text:2"})
    cosines, pairs = compute_cosines(texts), list(combinations(range(len(texts)), 2))
    ranked = sorted((cosines[pair] for pair in pairs), reverse=True)
    threshold = max(ranked[math.ceil(len(pairs) * percent / 100) - 1] - 1e-6, 1e-9)
    assert get_edge_set(graph, "top") == {pair for pair in pairs if cosines[pair] >= threshold}
    second_highest, nearest_edges = np.sort(cosines)[:, -2], get_edge_set(graph, "two")
    min_cosine = {(u, v): max(min(second_highest[u], second_highest[v]), 1e-5) for u, v in pairs}
    assert {pair for pair in pairs if cosines[pair] > min_cosine[pair] + 1e-6} <= nearest_edges
    assert nearest_edges <= {pair for pair in pairs if cosines[pair] >= min_cosine[pair] - 1e-6}
    assert (graph["two"].degrees[:-1] >= np.minimum((cosines > 0).sum(axis=1), 2)).all()
