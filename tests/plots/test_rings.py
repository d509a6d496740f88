import numpy as np
import pandas as pd
import pytest

import camostats as cs
from camostats.plots import encode_png, plot_ring, ring_figure


@pytest.mark.parametrize(("options", "arrow_count"), [({}, 3), ({"node": "id"}, 6)])
def test_plot_ring_cycle_has_arrows_amounts_and_literal_ids(options, arrow_count):
    payers = ["$a$", "b", "c"]
    table = pd.DataFrame(
        {"id": [7, 8, 9], "payer": payers, "payee": np.roll(payers, -1), "paid": 1200}
    )
    [ring] = cs.find_rings(
        cs.build(table, source="payer", target="payee", amount="paid", **options)
    )
    ax = plot_ring(ring)
    assert len(ax.patches) == arrow_count
    assert {r"\$a\$", "b", "1.2k"} <= {text.get_text() for text in ax.texts}
    assert encode_png(ring_figure(ring), dpi=30)


def test_ring_figure_large_ring_draws_100_members_apart():
    keys = np.tile(np.arange(5000), (3, 1))
    keys[:, :150] = np.random.default_rng(0).integers(12, size=(3, 150))
    graph = cs.Graph({f"key{i}": cs.GroupRelation.from_keys(row) for i, row in enumerate(keys)})
    figure = ring_figure(cs.find_rings(graph)[0])
    assert "150 members, of which 100 are drawn" in figure.texts[1].get_text()
    points = [line.get_xydata()[0] for line in figure.axes[0].lines if line.get_marker() == "o"]
    assert len(np.unique(np.round(points, 2), axis=0)) == 100 and np.abs(points).max() <= 1
