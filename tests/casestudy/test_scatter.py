import numpy as np
import pytest
from figure_fixtures import create_stub_detector

import camostats as cs
import cofraud
from cofraud.casestudy import draw_3d_figure


def test_plot_outcomes_undefined_values_are_drawn(study):
    ax = cofraud.plot_outcomes(study, "overlap_UPU_USU", "overlap_UPU_UVU")
    points = ax.collections[0].get_offsets()
    assert study.statistics["overlap_UPU_USU"].isna().any()
    assert len(points) == len(study.rows)
    assert ((ax.get_xlim()[0] < points[:, 0]) & (points[:, 0] < ax.get_xlim()[1])).all()


@pytest.mark.parametrize(
    ("options", "valid_choice"),
    [({"x": "degree"}, "overlap_UPU_USU"), ({"x": "pagerank_UPU", "model": "gcn"}, "stub")],
)
def test_plot_outcomes_unknown_name_lists_choices(study, options, valid_choice):
    with pytest.raises(cs.CamostatsError, match=valid_choice):
        cofraud.plot_outcomes(study, **options)


def test_draw_3d_figure_undefined_values_are_drawn_in_shaded_band(study):
    columns = study.featured["overlap"]
    (ax,) = draw_3d_figure(study, columns).axes
    x = np.concatenate([line.get_data_3d()[0] for line in ax.lines])
    assert len(x) == len(study.rows)
    assert [label.get_text() for label in ax.get_xticklabels()][:2] == ["n/a", "0"]
    undefined_count = study.statistics[columns[0]].isna().sum()
    positions = np.sort(x)[:undefined_count]
    assert positions.mean() == pytest.approx(ax.get_xticks()[0], abs=0.02)
    assert len(ax.collections) == 1


def test_draw_3d_figure_sampled_nodes_legend_states_drawn_count():
    graph = cs.synthetic(2000)
    study = cofraud.case_study(graph, create_stub_detector(graph.labels, test=range(2000)))
    legend = draw_3d_figure(study, study.featured["pagerank"]).legends[0]
    labels = [text.get_text() for text in legend.get_texts()]
    assert labels[::3] == ["caught (200)", "cleared (1,500 drawn of 1,800)"]
