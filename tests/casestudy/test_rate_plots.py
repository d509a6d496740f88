import numpy as np
import pandas as pd
import pytest
from figure_fixtures import create_stub_detector

import camostats as cs
import cofraud


@pytest.mark.parametrize("rate", ["detection", "false_alarm"])
def test_plot_rates_markers_match_rates_table(study, rate):
    markers = cofraud.plot_rates(study, "pagerank_USU", rate=rate).lines[1]
    expected = study.rates.query("statistic == 'pagerank_USU'")[f"{rate}_rate"]
    assert markers.get_ydata().tolist() == expected.tolist()


def test_plot_rates_unknown_rate_lists_choices(study):
    with pytest.raises(cs.CamostatsError, match="false_alarm"):
        cofraud.plot_rates(study, "pagerank_USU", rate="recall")


def test_plot_rates_quantile_of_four_frauds_is_omitted():
    graph = cs.synthetic(40, n_relations=1).replace(labels=np.isin(np.arange(40), range(16, 25)))
    detector = create_stub_detector(np.ones(40), test=range(40))
    column = pd.Series(range(40), name="x")
    study = cofraud.case_study(graph, detector, statistics=column, quantiles=2)
    assert study.rates["detection_rate"].tolist() == [1, 1]
    assert np.isnan(cofraud.plot_rates(study, "x").lines[1].get_ydata()).tolist() == [True, False]
    assert [row[4] == "–" for row in study.tables()[1].rows] == [True, False]
