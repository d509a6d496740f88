import numpy as np
import pandas as pd
import pytest
from timed_tables import build_accounts, build_payments, make_account_events, make_payments

from camostats import core


def test_create_past_view_keeps_exactly_the_edges_to_earlier_rows():
    table = make_payments(150).sample(frac=1, random_state=0)
    table["at"] = table["at"].mask(table.index % 20 == 0)
    graph = build_payments(table, near=["recent=shop@at:3d", "close=shop@paid:5"], link="parent")
    view, order = core.create_past_view(graph)
    np.testing.assert_array_equal(view.times, np.sort(graph.times))
    assert view.ids.equals(graph.ids[order])
    for name, relation in graph.relations.items():
        is_linked = relation.to_scipy(bool).toarray()[np.ix_(order, order)]
        expected = is_linked & (view.times[:, None] > view.times)
        np.testing.assert_array_equal(view[name].to_scipy(bool).toarray(), expected, name)


def test_create_past_view_max_group_counts_only_earlier_rows():
    table = make_payments(5).assign(shop="s", at=range(5))
    view, _ = core.create_past_view(build_payments(table, max_group=3))
    assert view["shop"].degrees.tolist() == [0, 1, 2, 0, 0]


@pytest.mark.parametrize(
    ("create_view", "build_graph", "options"),
    [
        (core.create_past_view, build_payments, {}),
        (core.create_past_view, build_payments, {"node": None}),
        (core.create_account_view, build_accounts, {}),
    ],
)
def test_create_view_shuffled_rows_give_equal_view(create_view, build_graph, options):
    table = make_account_events(200)
    first, second = (
        create_view(build_graph(rows, **options))[0]
        for rows in (table, table.sample(frac=1, random_state=0))
    )
    pd.testing.assert_frame_equal(first.features, second.features, check_categorical=False)
    assert first.labels.tolist() == second.labels.tolist()
    for name, relation in first.relations.items():
        assert (relation.to_scipy() != second[name].to_scipy()).nnz == 0
