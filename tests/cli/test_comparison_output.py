from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

import camostats as cs


def test_report_comparison_plot_prints_each_path(cli):
    lines = cli("pagerank", "--relation", "UPU", "--plot", "--format", "svg").stdout.splitlines()
    paths = {Path(line.removeprefix("Wrote ")) for line in lines if line.startswith("Wrote ")}
    assert paths and paths == set(Path("figures").glob("*.svg"))


def test_report_comparison_verdicts_format_follows_suffix(cli):
    graph = cs.synthetic()
    comparison = cs.compare(graph, cs.pagerank(graph))
    for name in ("v.tex", "v.csv"):
        cli("pagerank", "--verdicts", name)
    assert pd.read_csv("v.csv")["effect"].tolist() == pytest.approx(comparison["effect"])
    first = comparison.iloc[0]
    assert f"PageRank UPU & 200 & 1,800 & {first['effect']:.2f} (" in Path("v.tex").read_text()
    assert r"\begin{table*}" in Path("v.tex").read_text()


def test_report_comparison_format_option_implies_plot(cli):
    assert "pagerank.svg" in cli("pagerank", "--relation", "upu", "--format", "svg").stdout


def test_report_comparison_compact_writes_one_column_figure(cli):
    cli("overlap", "--pair", "upu,usu", "--compact")
    with Image.open("figures/overlap.png") as image:
        assert image.width == 660  # 3.3 inches at 200 dpi
