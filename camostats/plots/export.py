"""Output of figures to files and to PNG bytes."""

import io
from collections.abc import Mapping
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Any

from matplotlib import rc_context, rcParams
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox
from PIL import Image

from camostats.errors import make_choice_error
from camostats.io import write_atomically
from camostats.plots.fonts import uses_cff_font
from camostats.plots.style import VERDICT_LABEL, follow_theme

_DEFAULT_DPI = 200
# Omit the creation date, so that the output is reproducible byte for byte.
_METADATA: dict[str, dict] = {"png": {}, "pdf": {"CreationDate": None}, "svg": {"Date": None}}


@follow_theme
def save_figure(
    figure: Figure, path: str | PathLike[str], *, dpi: int = _DEFAULT_DPI, bare: bool = False
) -> Path:
    """Write a figure atomically as PNG, PDF or SVG.

    Parameters
    ----------
    figure : matplotlib.figure.Figure
        The figure to write.
    path : str or path-like
        The output file. Its suffix selects the format. Missing directories are created.
    dpi : int, default 200
        The resolution of a PNG, in dots per inch.
    bare : bool, default False
        Omit the title, caption and verdicts that the `*_figure` functions add.

    Returns
    -------
    pathlib.Path
        `path`. The file has no timestamp, so equal figures give equal bytes.

    Examples
    --------
    >>> from camostats import plots
    >>> plots.save_figure(plots.subplots().figure, "empty.svg").name
    'empty.svg'
    """
    path = Path(path)
    file_format = path.suffix.lower().removeprefix(".")
    if file_format not in _METADATA:
        raise make_choice_error("figure format", file_format, _METADATA)
    options: dict[str, Any] = {"format": file_format, "metadata": _METADATA[file_format]}
    with write_atomically(path) as temporary_path, ExitStack() as stack:
        if bare and getattr(figure, "heading_height", 0) > 0:
            options["bbox_inches"] = _hide_commentary(figure, stack)
        if file_format == "pdf" and uses_cff_font(figure):
            stack.enter_context(rc_context({"pdf.fonttype": 3}))
        figure.savefig(temporary_path, dpi=dpi, **options)
    return path


def save_figures(
    figures: Mapping[str, Figure],
    folder: str | PathLike[str],
    figure_format: str = "png",
    *,
    bare: bool = False,
) -> list[Path]:
    """Write several figures to one directory with `save_figure`.

    Parameters
    ----------
    figures : mapping of str to matplotlib.figure.Figure
        The figures, by file name without a suffix.
    folder : str or path-like
        The output directory, which is created if it is missing.
    figure_format : {"png", "pdf", "svg"}, default "png"
        The file format and suffix.
    bare : bool, default False
        Omit each title, caption and verdict.

    Returns
    -------
    list of pathlib.Path
        The written files, in the order of `figures`.

    Examples
    --------
    >>> from camostats import plots
    >>> [path.name for path in plots.save_figures({"a": plots.subplots().figure}, "out", "svg")]
    ['a.svg']
    """
    return [
        save_figure(figure, Path(folder, f"{name}.{figure_format}"), bare=bare)
        for name, figure in figures.items()
    ]


@follow_theme
def encode_png(figure: Figure, *, dpi: int = _DEFAULT_DPI) -> bytes:
    """Return `figure` as a PNG with a 256-colour palette, for embedding in a page."""
    original_dpi, figure.dpi = figure.dpi, dpi
    pixels, size = FigureCanvasAgg(figure).print_to_buffer()
    figure.dpi = original_dpi
    image = Image.frombytes("RGBA", size, pixels).convert("RGB")
    image = image.quantize(256, Image.Quantize.FASTOCTREE)
    # Quantisation averages the background to off-white, which is visible on a white page.
    image.putpalette([255 if level > 251 else level for level in image.getpalette() or []])
    stream = io.BytesIO()
    image.save(stream, "png")
    return stream.getvalue()


def _hide_commentary(figure: Any, stack: ExitStack) -> Bbox:
    """Hide the heading and verdicts of a `FigureGrid` until `stack` exits; return the crop box."""
    verdicts = figure.findobj(lambda artist: artist.get_label() == VERDICT_LABEL)
    for artist in (*figure.texts[:2], *verdicts):  # the first two texts are the title and caption
        if isinstance(artist, Line2D):
            stack.callback(artist.set_color, artist.get_color())
            artist.set_color(rcParams["text.color"])
        else:
            stack.callback(artist.set_visible, True)
            artist.set_visible(False)
    width, height = figure.get_size_inches()
    return Bbox.from_bounds(0, 0, width - figure.verdict_width, height - figure.heading_height)
