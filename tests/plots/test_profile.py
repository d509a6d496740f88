import numpy as np
import pytest
from figure_fixtures import create_edge_case_graphs, extract_figure_text

import camostats as cs
from camostats import plots


def test_profile_figure_names_families_and_bare_omits_verdicts(tmp_path):
    figure = plots.profile_figure(cs.compute_profile(cs.synthetic(ring_share=0)))
    texts = [text.get_text() for text in figure.axes[0].texts]
    assert "relation camouflage" in texts and texts.count("lower") >= 3
    for bare in False, True:
        content = plots.save_figure(figure, tmp_path / "profile.svg", bare=bare).read_text()
        assert ("<!-- lower -->" in content) != bare


def test_drift_figure_draws_each_period_of_the_drifting_statistic_first():
    graph = cs.synthetic(1500, n_relations=1, ring_share=0).replace(times=np.arange(1500))
    column = (graph.features["x10"] + 3 * graph.labels * (graph.times >= 1000)).rename("late")
    profile = cs.compute_profile(graph, column, period=500)
    ax = plots.drift_figure(profile).axes[0]
    expected = profile.drift.query("statistic == 'late'")["matched_effect"]
    assert ax.get_title("left") == "late" and ax.lines[1].get_ydata().tolist() == expected.tolist()
    with pytest.raises(cs.CamostatsError, match="period"):
        plots.drift_figure(cs.compute_profile(graph))


def test_profile_figures_of_a_graph_without_labels_say_so(tmp_path):
    graph = create_edge_case_graphs()["two nodes"].replace(labels=None, times=[0, 1])
    profile = cs.compute_profile(graph, period=1)
    assert "no user is labelled" in " ".join(
        extract_figure_text(plots.profile_figure(profile), tmp_path)
    )
    assert "No period has enough labels" in extract_figure_text(
        plots.drift_figure(profile), tmp_path
    )
