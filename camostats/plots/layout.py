"""Creation of figures and their axes. All lengths are in inches."""

import math
import textwrap
from collections.abc import Mapping
from functools import partial
from typing import Any, cast

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from camostats.plots.export import encode_png
from camostats.plots.fonts import FallbackFigure
from camostats.plots.style import apply_style, follow_theme, get_grey
from camostats.plots.text import escape_text, truncate_text

COLUMN_WIDTH = 3.3  # of a two-column paper

_NOTEBOOK_DPI = 110
_MIN_WIDTH = 6.0
_SIDE_MARGIN, _BOTTOM_MARGIN = 0.16, 0.08
_TITLE_OFFSET, _CAPTION_OFFSET = 0.15, 0.42  # from the top edge
_CAPTION_LINE_HEIGHT, _LEGEND_ROW_HEIGHT, _PADDING = 0.16, 0.21, 0.06
_CHARACTERS_PER_INCH = 15.8
_LEGEND_HANDLE_LENGTH = 7  # in characters, including the column spacing


class _NotebookFigure(FallbackFigure):
    """A figure that notebooks display without pyplot, and whose heading `save_figure` can omit."""

    heading_height = 0.0  # of the title and the caption
    verdict_width = 0.0  # of a column of verdicts at the right edge

    def _repr_png_(self) -> bytes:
        return encode_png(self, dpi=_NOTEBOOK_DPI)


class _NotebookAxes(Axes):
    """Axes that notebooks display as their whole figure."""

    def _repr_png_(self) -> bytes:
        return encode_png(cast(Figure, self.figure), dpi=_NOTEBOOK_DPI)


class FigureGrid:
    """A figure with a title, a caption, a legend and `cell_count` cells of `cell_size`.

    `source` names the graph in the title, and `legend` maps labels to handles. All text is escaped.
    A `compact` figure is `COLUMN_WIDTH` wide, whatever the width in `cell_size`, with smaller text.
    Margins are fixed, because constrained layout adds 30% to 75% to the drawing time.
    """

    @apply_style
    def __init__(
        self,
        title: str,
        source: str,
        caption: str = "",
        *,
        cell_count: int = 1,
        max_columns: int = 3,
        cell_size: tuple[float, float] = (3.0, 2.7),
        legend: Mapping[str, Artist] | None = None,
        compact: bool = False,
    ) -> None:
        self._column_count = max(1, min(max_columns, cell_count))
        self._side_margin, font_scale = (0.03, 0.82) if compact else (_SIDE_MARGIN, 1.0)
        self._font_scale = font_scale
        width = max(self._column_count * cell_size[0] + 2 * _SIDE_MARGIN, _MIN_WIDTH)
        width = COLUMN_WIDTH if compact else width
        content_width = width - 2 * self._side_margin
        self._cell_width, self._cell_height = content_width / self._column_count, cell_size[1]
        self._grid_height = math.ceil(max(cell_count, 1) / self._column_count) * self._cell_height

        line_length = int(content_width * _CHARACTERS_PER_INCH / font_scale)
        caption_lines = textwrap.wrap(truncate_text(caption), line_length, break_on_hyphens=False)
        labels = [escape_text(label, 60) for label in legend or {}]
        legend_columns = _count_legend_columns(labels, line_length)
        caption_height = len(caption_lines) * _CAPTION_LINE_HEIGHT * font_scale
        legend_offset = _CAPTION_OFFSET + caption_height + _PADDING
        legend_height = math.ceil(len(labels) / legend_columns) * _LEGEND_ROW_HEIGHT + _PADDING
        height = legend_offset + legend_height + self._grid_height + _BOTTOM_MARGIN

        title += f": {truncate_text(source, max(20, int(line_length * 0.6) - len(title)))}"
        self.figure = figure = _NotebookFigure(figsize=(width, height), label=title)
        left = self._side_margin / width
        font_size, title_size = 8.5 * font_scale, 8.5 if compact else 11.5
        add_text = partial(figure.text, left, va="top", size=font_size)
        add_text(1 - _TITLE_OFFSET / height, escape_text(title), size=title_size, weight="bold")
        caption = "\n".join(map(escape_text, caption_lines))
        add_text(1 - _CAPTION_OFFSET / height, caption, color=get_grey(), linespacing=1.35)
        figure.heading_height = legend_offset - 0.04
        if legend:
            figure.legend(
                list(legend.values()),
                labels,
                ncols=legend_columns,
                fontsize=font_size,
                loc="upper left",
                bbox_to_anchor=(left, 1 - (legend_offset + 0.04) / height),
                borderaxespad=0,
                borderpad=0,
            )

    @apply_style
    def add_axes(
        self,
        index: int = 0,
        *,
        left: float = 0.62,
        top: float = 0.36,
        right: float = 0.16,
        bottom: float = 0.52,
        projection: str | None = None,
    ) -> Axes:
        """Add axes to the cell at `index`, in row-major order, inside the four margins."""
        row, column = divmod(index, self._column_count)
        width, height = self.figure.get_size_inches()
        bounds = (
            (self._side_margin + column * self._cell_width + left) / width,
            (_BOTTOM_MARGIN + self._grid_height - (row + 1) * self._cell_height + bottom) / height,
            (self._cell_width - left - right) / width,
            (self._cell_height - top - bottom) / height,
        )
        ax = self.figure.add_axes(bounds, projection=projection)
        ax.tick_params(labelsize=8 * self._font_scale, length=2.5, width=0.7, pad=2.5)
        for axis in (ax.xaxis, ax.yaxis):
            axis.label.set_fontsize(8.5 * self._font_scale)
        return ax


@follow_theme
def subplots(
    rows: int = 1,
    columns: int = 1,
    *,
    size: tuple[float, float] = (COLUMN_WIDTH, 2.5),
    **options: Any,
) -> Any:
    """Create a figure with constrained layout in the current theme, and return its axes.

    The figure is not registered with pyplot. Notebooks display it, and its axes.

    Parameters
    ----------
    rows, columns : int, default 1
        The shape of the grid of axes.
    size : tuple of float, default (3.3, 2.5)
        The width and height in inches. The default fits one column of a two-column paper.
    **options
        Passed to `matplotlib.figure.Figure.subplots`, such as `sharey`.

    Returns
    -------
    matplotlib.axes.Axes or numpy.ndarray of Axes
        One Axes for a 1 × 1 grid, and otherwise an array. The figure is `ax.figure`.

    Examples
    --------
    >>> from camostats import plots
    >>> left, right = plots.subplots(1, 2, size=(7, 2.5))
    >>> left.figure is right.figure
    True
    """
    figure = _NotebookFigure(figsize=size, layout="constrained")
    return figure.subplots(rows, columns, subplot_kw={"axes_class": _NotebookAxes}, **options)


@follow_theme
def get_or_create_axes(ax: Axes | None, source: str = "") -> Axes:
    """Return `ax`, or if it is None, the axes of a new figure that is labelled with `source`."""
    if ax is not None:
        return ax
    new_ax = subplots(size=(5.6, 3.8))
    label = escape_text(source, 70)
    new_ax.figure.suptitle(label, x=0.99, ha="right", size="medium", color=get_grey())
    return new_ax


def _count_legend_columns(labels: list[str], line_length: int) -> int:
    lengths = [len(label) + _LEGEND_HANDLE_LENGTH for label in labels]
    return max(1, len(labels) if sum(lengths) <= line_length else line_length // max(lengths))
