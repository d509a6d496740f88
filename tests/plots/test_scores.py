import numpy as np
import pytest
from figure_fixtures import extract_figure_text
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.metrics import average_precision_score, precision_score, recall_score

import camostats as cs
from camostats import plots
from camostats.stats import compute_wilson_interval


@given(st.integers(0, 50), st.integers(1, 500))
def test_compute_wilson_interval_matches_scipy(successes, failures):
    expected = binomtest(successes, successes + failures).proportion_ci(method="wilson")
    assert compute_wilson_interval(successes, successes + failures) == pytest.approx(
        tuple(expected), abs=1e-12
    )


def test_scores_figure_matches_scikit_learn(tmp_path):
    rng = np.random.default_rng(0)
    labels = rng.integers(-1, 2, 400)
    scores = np.round(rng.random(400) * 0.7 + 0.3 * (labels == 1), 1)
    true_labels, labelled_scores = labels[labels >= 0], scores[labels >= 0]
    figure = plots.scores_figure(labels, {"m": scores}, source="g", thresholds={"m": 0.6})
    curve, calibration = figure.axes
    expected = [
        metric(true_labels, labelled_scores >= 0.6) for metric in (recall_score, precision_score)
    ]
    assert curve.lines[1].get_xydata()[0] == pytest.approx(expected)
    assert calibration.lines[1].get_ydata()[-1] == pytest.approx(
        true_labels[labelled_scores >= 0.8].mean()
    )
    legend = f"m, average precision {average_precision_score(true_labels, labelled_scores):.3f}"
    assert legend in extract_figure_text(figure, tmp_path)


@pytest.mark.parametrize(
    ("scores", "message"), [([0.1], r"shapes \(2,\) and \(1,\)"), ([0.1, np.nan], "for 1 labelled")]
)
def test_plot_precision_recall_invalid_scores_raises(scores, message):
    with pytest.raises(cs.CamostatsError, match=message):
        plots.plot_precision_recall([0, 1], scores)


def test_plot_calibration_bin_of_four_nodes_is_omitted():
    ax = plots.plot_calibration([0] * 4 + [1] * 5, [0.1] * 5 + [0.9] * 4)
    assert ax.lines[1].get_xydata().tolist() == [[0.1, 0.2]]
    assert len(ax.collections[0].get_segments()) == 1
