import json

import pandas as pd
from directed_graphs import create_graph, sample_entries

import camostats as cs
from camostats.plots.statistics import draw_statistic_figures


def test_pagerank_options_are_passed_to_library(cli):
    options = "--relation", "uvu,upu", "--damping", 0.5, "--paper-filter"
    cli("pagerank", *options, "-o", "out.parquet")
    expected = cs.pagerank(cs.synthetic(), ["UVU", "UPU"], damping=0.5, paper_filter=True)
    pd.testing.assert_frame_equal(
        pd.read_parquet("out.parquet").iloc[:, 2:], expected.rename_axis(None)
    )


def test_pagerank_directed_weighted_names_variant_in_every_output(cli):
    graph = create_graph(*sample_entries(0)).replace(labels=[0, 1] * 15)
    cs.save(graph, "g.csv")
    result = json.loads(cli("pagerank", "g.csv", "--directed", "--json").stdout)
    assert (result["directed"], result["weighted"]) == (True, False)
    assert "is directed and weighted" in cli("pagerank", "g.csv", "--directed", "--weighted").stdout
    assert "UPU has no direction" in cli("pagerank", "--directed", fails=True).stderr
    table = cs.pagerank(graph, weighted=True)
    for figure in draw_statistic_figures(graph, table, cs.compare(graph, table)).values():
        words = " ".join(text.get_text() for text in figure.texts).split()
        assert "PageRank is weighted" in " ".join(words)
