import numpy as np
import pytest

import camostats as cs
from camostats.features import Statistic

GRAPH = cs.synthetic(50)


@pytest.mark.parametrize(
    ("statistic", "column", "title"),
    [
        (Statistic("overlap", ("A", "B")), "overlap_A_B", "Overlap A–B"),
        (Statistic("pagerank", ("A",)), "pagerank_A", "PageRank A"),
        (
            Statistic("pagerank", ("A",), is_relative=True),
            "relative_pagerank_A",
            "Relative PageRank A",
        ),
        (Statistic("mean", ("A",), "amount"), "mean_amount_A", "Mean amount A"),
        (Statistic("fraud-excess"), "fraud_excess", "Fraud excess"),
    ],
)
def test_column_and_title_derive_from_the_fields(statistic, column, title):
    assert (statistic.column, statistic.title) == (column, title)


def test_get_degrees_follows_the_order_of_the_relations():
    rows = np.array([7, 3])
    np.testing.assert_array_equal(
        Statistic("overlap", ("UVU", "UPU")).get_degrees(GRAPH, rows),
        [GRAPH["UVU"].degrees[rows], GRAPH["UPU"].degrees[rows]],
    )
