"""The matplotlib settings of figures: the user's theme, or else the package's default theme."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ParamSpec, TypeAlias, TypeVar

import matplotlib
from matplotlib import rcParams, rcParamsDefault
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.typing import ColorType

from camostats.core import FRAUD, NORMAL, UNKNOWN
from camostats.errors import CamostatsError, make_choice_error
from camostats.plots.fonts import FallbackFigure, add_fallback_fonts

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
# The name of a seaborn palette, a list of colours, or a mapping from names to colours.
Palette: TypeAlias = str | Sequence[ColorType] | Mapping[Any, ColorType] | None

TEXT_COLOUR = "#1c2430"
SECONDARY_COLOUR = "#5d6877"
GRID_COLOUR = "#e4e7ec"

# The class colours are from the Okabe–Ito palette, which is safe for colour-blind readers.
CLASS_COLOURS = {NORMAL: "#0072b2", FRAUD: "#d55e00", UNKNOWN: SECONDARY_COLOUR}
CLASS_NAMES = {NORMAL: "normal", FRAUD: "fraud", UNKNOWN: "all nodes"}
SERIES_COLOURS = ("#009e73", "#882255", "#e69f00", "#56b4e9", "#332288", "#cc79a7", "#6b6b00")
SERIES_MARKERS = ("o", "s", "D", "^", "v", "P", "X", "*")
VERDICT_COLOURS = {
    "lower": "#d55e00",
    "higher": "#882255",
    "degree-explained": "#4b3f9e",
    "none": SECONDARY_COLOUR,
    "undetermined": SECONDARY_COLOUR,
}
# The `label` of each text that states a verdict, and of each line that is coloured by one.
VERDICT_LABEL = "_verdict"

# These apply under every theme, so that names are not parsed as LaTeX and files are reproducible.
_REQUIRED_PARAMS: dict[Any, Any] = {
    "text.usetex": False,
    "text.parse_math": True,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "savefig.bbox": None,
    "savefig.facecolor": "auto",
    "pdf.fonttype": 42,  # many journals reject the default, Type 3
    "svg.hashsalt": "camostats",
}
# The fixed margins of a `FigureGrid` depend on these.
_LAYOUT_PARAMS: dict[Any, Any] = {
    "font.size": 8.5,
    "axes.labelsize": 8.5,
    "axes.linewidth": 0.7,
    "axes.titlelocation": "left",
    "axes.titlesize": 9.5,
    "axes.titleweight": "bold",
    "axes.titley": 1.0,  # automatic positioning would measure every tick label
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.6,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "legend.handlelength": 1.3,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.4,
}
_DEFAULT_THEME: dict[Any, Any] = _LAYOUT_PARAMS | {
    "text.color": TEXT_COLOUR,
    "figure.facecolor": "white",
    "axes.facecolor": "white",
    "axes.edgecolor": SECONDARY_COLOUR,
    "axes.labelcolor": TEXT_COLOUR,
    "axes.grid": False,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": GRID_COLOUR,
    "xtick.color": SECONDARY_COLOUR,
    "xtick.labelsize": "medium",
    "ytick.color": SECONDARY_COLOUR,
    "ytick.labelsize": "medium",
}


def follow_theme(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Decorate a function that draws on one Axes, to run under the user's rcParams.

    The default theme applies only if the user has changed none of its rcParams, and the argument
    `ax` is not from a figure that the user created. The rcParams are restored afterwards.
    """

    @functools.wraps(function)
    def call_with_theme(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        ax = kwargs.get("ax")
        is_external = isinstance(ax, Axes) and not isinstance(ax.figure, FallbackFigure)
        theme = {} if is_external or _is_customised(*_DEFAULT_THEME) else _DEFAULT_THEME
        with matplotlib.rc_context(theme | _REQUIRED_PARAMS):
            result = function(*args, **kwargs)
            # A figure that the caller created does not add fallback fonts when it is drawn.
            if is_external and isinstance(result, Axes):
                add_fallback_fonts(result)
            return result

    return call_with_theme


def apply_style(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Decorate a function that draws a `FigureGrid`: `follow_theme`, but with fixed font sizes."""

    @follow_theme
    @functools.wraps(function)
    def call_with_style(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        rcParams.update(_LAYOUT_PARAMS)  # `follow_theme` restores them
        return function(*args, **kwargs)

    return call_with_style


def resolve_palette(palette: Palette, defaults: Mapping[str, ColorType]) -> dict[str, ColorType]:
    """Return a colour for each name in `defaults`: from `palette`, the theme, or `defaults`."""
    if isinstance(palette, Mapping):
        if unknown_names := [name for name in palette if name not in defaults]:
            raise make_choice_error("palette key", unknown_names[0], defaults)
        palette = list({**resolve_palette(None, defaults), **palette}.values())
    if palette is not None:
        import seaborn

        try:
            colours = seaborn.color_palette(palette, len(defaults))
        except (ValueError, TypeError, StopIteration) as error:
            raise CamostatsError(
                "palette must be the name of a seaborn palette, a list of colours or a dict, "
                f"got {palette!r}"
            ) from error
    elif _is_customised("axes.prop_cycle"):
        colours = [to_rgba(f"C{index}") for index in range(len(defaults))]
    else:
        return dict(defaults)
    return dict(zip(defaults, colours, strict=True))


def get_class_colours(palette: Palette = None) -> dict[int, ColorType]:
    """Return the colour of each label. A mapping's keys are "normal" and "fraud", or 0 and 1."""
    if isinstance(palette, Mapping):
        palette = {CLASS_NAMES.get(key, key): colour for key, colour in palette.items()}
    defaults = {CLASS_NAMES[label]: colour for label, colour in CLASS_COLOURS.items()}
    return dict(zip(CLASS_COLOURS, resolve_palette(palette, defaults).values(), strict=True))


def get_verdict_colours(palette: Palette = None) -> dict[str, ColorType]:
    """Return the colour of each verdict. `palette` applies to those that are not grey."""
    findings = {
        key: colour for key, colour in VERDICT_COLOURS.items() if colour != SECONDARY_COLOUR
    }
    return dict.fromkeys(VERDICT_COLOURS, get_grey()) | resolve_palette(palette, findings)


def get_grey(opacity: float = 0.7) -> ColorType:
    """Return the theme's text colour at `opacity`, which suits light and dark backgrounds."""
    return to_rgba(rcParams["text.color"], opacity)


def get_series_style(index: int, palette: Palette = None, name: str = "") -> dict[str, Any]:
    """Return the colour and marker of the model or method at `index`, which is called `name`."""
    defaults = {str(position): colour for position, colour in enumerate(SERIES_COLOURS)}
    key = str(index % len(defaults))
    if isinstance(palette, Mapping):
        palette = {key: palette[name]} if name in palette else None
    return {
        "color": resolve_palette(palette, defaults)[key],
        "marker": SERIES_MARKERS[index % len(SERIES_MARKERS)],
    }


def create_series_legend(names: Iterable[str]) -> dict[str, Line2D]:
    """Map each of `names` to a legend handle in its series style."""
    return {
        name: Line2D([], [], markersize=5, **get_series_style(index))
        for index, name in enumerate(names)
    }


def format_percent_axis(axis: Axis) -> None:
    """Label the fractions on `axis` as percentages. The default theme adds grid lines."""
    axis.set_major_formatter(lambda fraction, _: f"{100 * fraction:.3g}%")
    if rcParams["grid.color"] == GRID_COLOUR:
        axis.grid(True, color=GRID_COLOUR, linewidth=0.6)


def draw_placeholder(ax: Axes, message: str) -> Axes:
    """Display `message` on `ax`, which has no data to draw, and return `ax`."""
    ax.set(xticks=[], yticks=[], facecolor=get_grey(0.08))
    ax.spines[:].set_visible(False)
    ax.text(0.5, 0.5, message, transform=ax.transAxes, ha="center", va="center", color=get_grey())
    return ax


def _is_customised(*keys: Any) -> bool:
    return any(rcParams[key] != rcParamsDefault[key] for key in keys)
