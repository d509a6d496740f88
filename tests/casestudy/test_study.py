import numpy as np
import pandas as pd
import pytest
from figure_fixtures import (
    create_edge_case_graphs,
    create_markup_graph,
    create_stub_detector,
    extract_figure_text,
)

import camostats as cs
from cofraud import case_study


def test_case_study_selects_labelled_nodes_held_out_by_all_models(graph):
    graph = graph.replace(labels=np.where(np.arange(1500) == 7, -1, graph.labels))
    first = create_stub_detector(np.zeros(1500), train=[0, 1], validation=[2], test=[3, 4, 5, 6, 7])
    second = create_stub_detector(np.zeros(1500), train=[3], validation=[4], test=[0, 2, 5, 6, 8])
    study = case_study(graph, [first, second])
    assert study.rows.tolist() == [5, 6, 8]
    assert list(study.models) == ["stub 1", "stub 2"]
    with pytest.raises(cs.CamostatsError, match="no labelled test node is left"):
        case_study(graph, [first, create_stub_detector([], train=range(8), test=[])])


def test_figures_markup_names_are_drawn_literally(tmp_path):
    graph = create_markup_graph()
    detector = create_stub_detector(np.linspace(0, 1, 300), test=range(300))
    study = case_study(graph, {"$m_1$": detector, "b": detector}, pairs=[("$x_1$", "<script>")])
    figures = study.figures()
    assert {name.removeprefix("casestudy_") for name in figures} == {
        *("overlap", "overlap_rates", "pagerank_3d", "pagerank", "pagerank_rates", "scores")
    }
    for name, figure in figures.items():
        text = " ".join(extract_figure_text(figure, tmp_path))
        assert graph.name in text
        assert "$m_1$ flags scores from 0.5 (a fixed threshold)" in text
        assert name.endswith("scores") or "$x_1$" in text


@pytest.mark.parametrize("name", ["one node", "one class, one relation"])
def test_case_study_edge_case_graph_is_undetermined_and_drawable(name, tmp_path):
    graph = create_edge_case_graphs()[name]
    study = case_study(
        graph, create_stub_detector(np.ones(graph.n_nodes), test=range(graph.n_nodes))
    )
    assert set(study.claims["verdict"]) == {"undetermined"}
    for figure in study.figures().values():
        assert figure.get_label() in extract_figure_text(figure, tmp_path)


def test_case_study_statistics_selects_profile_feature_and_own_axes(graph, tmp_path):
    column = pd.Series(np.r_[np.inf, -np.arange(1.0, 1000)], name="../$a$")[::-1]
    detector = create_stub_detector(graph.labels, test=range(1200))
    study = case_study(graph, detector, statistics=["normal_share_UPU", "x0", column])
    assert study.statistics["x0"].tolist() == graph.features["x0"][:1200].tolist()
    expected = np.r_[np.nan, -np.arange(1, 1000), np.full(200, np.nan)]
    np.testing.assert_array_equal(study.statistics["../$a$"], expected)
    figures = study.figures()
    assert {name.removeprefix("casestudy_") for name in figures} == {
        *("statistics", "statistics_3d", "statistics_rates", "scores")
    }
    text = extract_figure_text(figures["casestudy_statistics_3d"], tmp_path)
    assert {"Normal share UPU", "x0", "../$a$"} <= set(text)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"statistics": []}, "statistics is empty"),
        ({"statistics": "clustering_UPX"}, "did you mean clustering_UPU"),
        ({"statistics": pd.Series(["a"], name="text")}, "expected a numeric dtype"),
        ({"statistics": pd.Series([1], name="label")}, "reserved"),
        ({"statistics": "x0", "relations": ["UPU"]}, "cannot be combined"),
    ],
)
def test_case_study_invalid_statistics_raises(graph, options, message):
    with pytest.raises(cs.CamostatsError, match=message):
        case_study(graph, create_stub_detector(graph.labels, test=range(9)), **options)
