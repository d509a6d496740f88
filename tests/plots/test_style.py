import subprocess
import sys

import matplotlib
import pytest
import seaborn
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

import camostats as cs
from camostats import plots


def test_apply_style_keeps_user_colours_fixes_sizes_and_restores_rc_params(
    graph, overlaps, tmp_path
):
    with matplotlib.rc_context({"text.usetex": True, "figure.facecolor": "red", "font.size": 30}):
        before = matplotlib.rcParams.copy()
        figure = plots.distribution_figure(graph, overlaps.iloc[:, :1], compact=True)
        plots.save_figure(figure, tmp_path / "figure.png", dpi=30)
        assert dict.__eq__(before, matplotlib.rcParams)
    assert figure.get_facecolor() == (1, 0, 0, 1)
    assert figure.get_tightbbox().x1 <= 3.3


@pytest.mark.parametrize("plot", [plots.plot_cumulative, plots.plot_against_degree])
def test_follow_theme_seaborn_theme_sets_colours_sizes_and_grid(graph, overlaps, plot):
    with matplotlib.rc_context():
        seaborn.set_theme(context="talk", palette="Set2")
        ax = plot(graph, overlaps.iloc[:, 0])
        assert to_hex(ax.get_facecolor()) == to_hex(matplotlib.rcParams["axes.facecolor"])
        assert ax.title.get_text() == "Overlap UPU–USU"
        assert ax.title.get_fontsize() == ax.xaxis.label.get_fontsize() == 18
        assert {to_hex(line.get_color()) for line in ax.get_ygridlines()} == {"#ffffff"}
    expected = seaborn.color_palette("Set2", 2).as_hex()
    assert {to_hex(line.get_color()) for line in ax.lines} == set(expected)


def test_follow_theme_default_theme_applies_only_to_own_axes(graph, overlaps):
    own, external = (
        plots.plot_floor(graph, overlaps.iloc[:, 0], ax=ax) for ax in (None, Figure().subplots())
    )
    assert [ax.get_legend().get_frame_on() for ax in (own, external)] == [False, True]


@pytest.mark.parametrize(
    ("palette", "expected"),
    [
        ("tab10", ["#1f77b4", "#ff7f0e"]),
        (["black", "red"], ["#000000", "#ff0000"]),
        ({"fraud": "red"}, ["#0072b2", "#ff0000"]),
        ({0: "black", 1: "red"}, ["#000000", "#ff0000"]),
    ],
)
def test_plot_cumulative_palette_sets_class_colours(graph, overlaps, palette, expected):
    ax = plots.plot_cumulative(graph, overlaps.iloc[:, 0], palette=palette)
    assert [to_hex(line.get_color()) for line in ax.lines] == expected


@pytest.mark.parametrize(
    ("palette", "message"),
    [
        ("nope", "seaborn palette"),
        ([], "seaborn palette"),
        ({"bad": "red"}, "normal, fraud"),
        ({"fraud": "nope"}, "seaborn palette"),
    ],
)
def test_plot_floor_invalid_palette_raises(graph, overlaps, palette, message):
    with pytest.raises(cs.CamostatsError, match=message):
        plots.plot_floor(graph, overlaps.iloc[:, 0], palette=palette)


def test_commands_with_figures_import_neither_pyplot_nor_torch(tmp_path):
    script = (
        "import sys; from camostats.cli.main import main\n"
        "main(['explain', '3'], standalone_mode=False)\n"
        "assert 'matplotlib.pyplot' not in sys.modules\n"
        "main(['report'], standalone_mode=False)\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "report.html").exists()
