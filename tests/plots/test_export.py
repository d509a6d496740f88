import matplotlib
import pytest
from matplotlib.figure import Figure

import camostats as cs
from camostats import plots
from camostats.plots.statistics import draw_statistic_figures
from camostats.plots.style import VERDICT_COLOURS


@pytest.mark.parametrize(
    ("suffix", "signature"), [("png", b"\x89PNG"), ("pdf", b"%PDF"), ("svg", b"<?xml")]
)
def test_save_figure_repeated_call_writes_identical_bytes(
    graph, overlaps, tmp_path, suffix, signature
):
    def render_bytes(name):
        figure = plots.plot_floor(graph, overlaps.iloc[:, 0]).figure
        return plots.save_figure(figure, tmp_path / "new" / f"{name}.{suffix}").read_bytes()

    first = render_bytes("a")
    assert first.startswith(signature)
    assert first == render_bytes("b")


def test_save_figure_unknown_format_raises(tmp_path):
    with pytest.raises(cs.CamostatsError, match="png, pdf, svg"):
        plots.save_figure(Figure(), tmp_path / "figure.bmp")


def test_save_figure_bare_omits_only_heading(graph, overlaps, tmp_path):
    figure = plots.distribution_figure(graph, overlaps.iloc[:, :1])
    bare, full = (
        matplotlib.image.imread(plots.save_figure(figure, tmp_path / "f.png", bare=bare))
        for bare in (True, False)
    )
    assert len(bare) < len(full) - 100
    # Sum darkness per pixel column, since rounding can move a label by one row of pixels.
    actual, expected = ((1 - image).sum(axis=(0, 2)) for image in (bare, full[-len(bare) :]))
    assert actual == pytest.approx(expected, abs=0.5)


@pytest.mark.parametrize("name", ["overlap", "overlap_effects"])
def test_save_figure_bare_omits_verdicts_and_restores_them(graph, overlaps, tmp_path, name):
    table = overlaps.iloc[:, :1]
    comparison = cs.compare(graph, table).assign(verdict="higher")
    figure = draw_statistic_figures(graph, table, comparison)[name]
    bare, full = (
        plots.save_figure(figure, tmp_path / "f.svg", bare=bare).read_text("utf-8")
        for bare in (True, False)
    )
    for expected in ("verdict", VERDICT_COLOURS["higher"]):
        assert expected in full and expected not in bare
