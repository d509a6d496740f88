import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import camostats as cs
from camostats.core import Histories, PastRelation

ROWS = st.lists(st.tuples(st.integers(-1, 2), st.integers(0, 6), st.booleans()), max_size=20)


def assert_relation_equals(relation, expected):
    values = np.arange(2.0 * len(expected)).reshape(-1, 2) ** 2
    assert relation.degrees.tolist() == expected.sum(axis=1).tolist()
    assert relation.n_edges == expected.sum()
    np.testing.assert_array_equal(relation @ values, expected @ values)
    np.testing.assert_array_equal(relation @ values[:, 0], expected @ values[:, 0])
    for limit in None, 2:
        indptr, indices = relation.get_rows(limit=limit)
        for node, mask in enumerate(expected):
            latest = np.flatnonzero(mask)[-(limit or 0) :]
            assert indices[indptr[node] : indptr[node + 1]].tolist() == latest.tolist()


@pytest.mark.parametrize("storage", ["keys", "window", "edges"])
@given(rows=ROWS)
def test_past_relation_and_its_subgraph_equal_dense_matrix(storage, rows):
    keys, times, is_kept = np.array(rows, int).reshape(-1, 3).T
    times, is_kept = np.sort(times).astype(float), is_kept.astype(bool)
    gaps, is_linked = times[:, None] - times, (keys[:, None] == keys) & (keys >= 0)
    expected = is_linked & (gaps > 0) & (gaps <= (2 if storage == "window" else np.inf))
    if storage == "edges":
        edges = cs.EdgeRelation.from_edges(*np.nonzero(is_linked[::-1, ::-1]), len(keys))
        relation = PastRelation.from_relation(edges, np.arange(len(keys))[::-1], times)
    else:
        ticks = times if storage == "window" else None
        relation = PastRelation(Histories.from_keys(keys), times, ticks, 2)
    assert_relation_equals(relation, expected)
    subgraph = cs.Graph({"R": relation}, times=times).subgraph(is_kept)
    assert_relation_equals(subgraph["R"], expected[np.ix_(is_kept, is_kept)])
