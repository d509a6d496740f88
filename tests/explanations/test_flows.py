import json

import numpy as np
from directed_graphs import create_graph

import camostats as cs
from camostats.core import Transfers


def test_explain_mixed_currencies_sums_each_separately(cli):
    sources, targets = np.int32([1, 1, 2, 0, 0, 0]), np.int32([0, 0, 0, 2, 1, 0])
    relation = cs.EdgeRelation.from_edges(sources, targets, 3)
    amounts, currencies = np.array([1000, 234.5, 7, np.nan, 3, 9]), np.int16([0, 0, 1, 0, -1, 0])
    relation.transfers = Transfers(sources, targets, 3, amounts, None, currencies, ("EUR", "USD"))
    cs.save(cs.Graph({"PAY": relation}), "g.camo")
    flows = json.loads(cli("explain", "g.camo", 0, "--json", "--no-plot").stdout)["flows"]
    assert [list(flow.values()) for flow in flows] == [
        ["PAY", "in", "EUR", 1, 2, 1234.5],
        ["PAY", "in", "USD", 1, 1, 7],
        ["PAY", "out", "EUR", 1, 1, None],
        ["PAY", "out", "other", 1, 1, None],
    ]
    assert "1,234.50 EUR" in cli("explain", "g.camo", 0, "--no-plot").stdout


def test_plot_neighbourhood_directed_edges_have_arrowheads_and_amounts():
    explanation = cs.explain(create_graph([1, 0, 0], [0, 1, 2], [12_400, 5, 7], 3), 0)
    assert explanation.flows["amount"].tolist() == [12_400, 12]
    ax = cs.plots.plot_neighbourhood(explanation)
    assert {"in 12.4k, out 5", "out 7"} <= {text.get_text() for text in ax.texts}
    radii = [np.linalg.norm(arrow.get_xy(), axis=1) for arrow in ax.patches]
    assert [bool(radius[0] > radius.mean()) for radius in radii] == [False, True, True]
