import os
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from figure_fixtures import SCRIPT, create_edge_case_graphs, create_markup_graph

import camostats as cs
from camostats.report.content import Section, Table
from camostats.report.page import format_headline
from camostats.stats import compare_with_reasons

_CHROMIUM_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


@pytest.fixture(scope="module")
def graph():
    return create_markup_graph()


@pytest.fixture(scope="module")
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("put chromium and chromedriver on PATH to test the report in a browser")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in _CHROMIUM_FLAGS.split() + ["--no-sandbox"] * is_root:
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as session:
        session.set_window_size(1200, 900)
        yield session


@pytest.fixture(scope="module")
def report(graph, tmp_path_factory):
    scores = {"score": [9.0, np.nan, 1000.5, 10.0, -2.0], "reasons": ["a", SCRIPT, "B c", "b", "d"]}
    return cs.write_report(
        graph,
        tmp_path_factory.mktemp("report") / "report.html",
        suspects=pd.DataFrame(scores, index=graph.nodes[:5]),
        sections=[Section(SCRIPT, SCRIPT, [Table(pd.DataFrame({SCRIPT: [SCRIPT]}), SCRIPT)])],
        settings={SCRIPT: SCRIPT},
    )


@pytest.fixture
def page(browser, report):
    browser.get(report.as_uri())
    return browser


def find_elements(page, selector):
    return page.find_elements("css selector", selector)


def get_visible_ranks(page):
    cells = find_elements(page, ".searchable td:first-child")
    return [int(cell.get_attribute("textContent")) for cell in cells if cell.is_displayed()]


def test_write_report_page_is_complete_and_loads_no_resources(page, graph):
    headings = [heading.text for heading in find_elements(page, "h2")]
    assert (headings[0], *headings[-4:]) == ("Verdicts", "Audit", "Suspects", SCRIPT, "Record")
    widths = [image.get_property("naturalWidth") for image in find_elements(page, "img")]
    assert len(widths) == 5 and min(widths) > 1000
    assert page.execute_script("return performance.getEntriesByType('resource')") == []
    assert page.get_log("browser") == []
    record = find_elements(page, "#record")[0].text
    assert all(
        expected in record for expected in (graph.fingerprint, cs.__version__, "damping = 0.85")
    )


def test_write_report_markup_in_names_is_escaped(page, graph):
    assert page.title == f"{graph.name}: camouflage report"
    assert len(find_elements(page, "script")) == 1
    assert not find_elements(page, "b, i, img[src=x]")
    assert find_elements(page, ".searchable td")[1].text == SCRIPT
    assert "Overlap $x_1$–<script>" in find_elements(page, "#verdicts")[0].text
    assert "--drop-feature '<img src=x>'" in [
        code.text for code in find_elements(page, "#audit code")
    ]


def test_table_sorting_is_numeric_with_missing_values_last(page):
    score, reasons = find_elements(page, ".searchable th button")[3:]
    score.click()
    assert get_visible_ranks(page) == [5, 1, 4, 3, 2]
    score.click()
    assert get_visible_ranks(page) == [3, 4, 1, 5, 2]
    reasons.click()
    assert get_visible_ranks(page) == [2, 1, 4, 3, 5]


def test_table_search_matches_words_literally(page):
    [search_input] = find_elements(page, "input[type=search]")
    search_input.send_keys("<B>")
    assert get_visible_ranks(page) == [2, 4]
    search_input.send_keys(" title=")
    assert get_visible_ranks(page) == [2]
    assert find_elements(page, "output")[0].text == "1 of 5 rows"


@pytest.mark.parametrize("name", create_edge_case_graphs())
def test_write_report_edge_case_graph_reports_too_few_labels(name, tmp_path):
    text = cs.write_report(create_edge_case_graphs()[name], tmp_path / "report.html").read_text(
        "utf-8"
    )
    assert "too few labelled nodes" in text
    assert ">nan<" not in text


def test_format_headline_lists_findings_by_verdict():
    graph = cs.synthetic(200)
    comparison = compare_with_reasons(graph, cs.pagerank(graph))
    assert format_headline(comparison.assign(verdict=["none", "degree-explained", "lower"])) == (
        "At equal degree, fraudsters are lower on PageRank UVU. "
        "Degree explains the gap on PageRank USU."
    )


def test_write_report_tables_omit_repeated_text_and_percentiles(tmp_path):
    graph = cs.synthetic(n_relations=2)
    text = cs.write_report(graph, tmp_path / "report.html", top=5).read_text("utf-8")
    assert "<td>Fraudsters are lower than normal users of equal degree.</td>" in text
    assert "(effect " not in text
    headers = re.findall('<button type="button">(.*?)</button>', text)
    assert headers[:4] == ["rank", "node", "label", "score"]
    assert headers[-4:] == ["score", "reasons", "degree in UPU", "degree in USU"]


def test_write_report_yelp_is_under_5_mb(load_public_graph, tmp_path):
    path = cs.write_report(load_public_graph("yelpchi_structure"), tmp_path / "report.html")
    assert path.stat().st_size < 5e6
