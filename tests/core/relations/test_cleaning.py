import numpy as np
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from strategies import seeds

from camostats import EdgeRelation
from camostats.core.relations.cleaning import CleaningCounts, is_simple


@given(seeds, st.integers(1, 30), st.integers(0, 200))
def test_clean_entries_matches_set_operations(seed, n_nodes, entry_count):
    sources, targets = np.random.default_rng(seed).integers(n_nodes, size=(2, entry_count))
    entries = [(u, v) for u, v in zip(sources, targets, strict=True) if u != v]
    symmetric_entries = {*entries, *((v, u) for u, v in entries)}
    relation = EdgeRelation.from_edges(sources, targets, n_nodes)
    rows = np.repeat(np.arange(n_nodes), relation.degrees)
    assert list(zip(rows, relation.indices, strict=True)) == sorted(symmetric_entries)
    assert relation.cleaning.repeats == len(entries) - len(set(entries))
    assert relation.cleaning.one_way == len(symmetric_entries) - len(set(entries))


def test_clean_entries_counts_each_kind_of_change():
    entries = [(0, 1, 1), (1, 0, 1), (0, 1, 1), (2, 2, 1), (1, 2, 2.5), (0, 3, 0)]
    rows, columns, values = zip(*entries, strict=True)
    relation = EdgeRelation.from_matrix(sp.coo_array((values, (rows, columns)), shape=(4, 4)))
    expected = CleaningCounts(6, zeros=1, weights=1, self_loops=1, repeats=1, one_way=1)
    assert relation.cleaning == expected
    assert relation.degrees.tolist() == [1, 2, 1, 0]


def test_cleaning_counts_to_dict_uses_store_keys():
    counts = CleaningCounts(20, 1, 2, 3, 4, 5)
    expected = {"stored": 20, "zeros": 1, "weights": 2, "self_loops": 3, "repeats": 4, "one_way": 5}
    assert counts.to_dict() == expected
    assert CleaningCounts.from_dict(expected) == counts


def test_is_simple_classifies_every_four_node_digraph():
    matrix = np.zeros((4, 4), dtype=bool)
    for edge_bits in range(2**12):
        matrix[~np.eye(4, dtype=bool)] = edge_bits >> np.arange(12) & 1
        rows = sp.csr_array(matrix)
        relation = EdgeRelation(rows.indptr, rows.indices)
        assert is_simple(relation.indptr, relation.indices) == (matrix == matrix.T).all()
