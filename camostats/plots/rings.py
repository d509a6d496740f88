"""The members of one ring, and the values, edges or transfers that link them."""

from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch
from scipy.sparse.csgraph import shortest_path

from camostats.core import LABEL_NAMES
from camostats.plots.layout import FigureGrid, get_or_create_axes
from camostats.plots.neighbourhood import get_edge_style, get_node_styles
from camostats.plots.style import apply_style, follow_theme, get_grey
from camostats.plots.text import escape_text, format_compact_number, truncate_text
from camostats.rings import Ring

_MAX_MEMBERS = 100
_MAX_LABELLED_VERTICES = 80
_MAX_LABELLED_EDGES = 24
_MAX_ARROWS = 300
_MAX_ID_LENGTH = 14
_LAYOUT_ITERATIONS, _SEPARATION_ITERATIONS = 200, 40
_MAX_SEPARATION = 0.2
_PARALLEL_OFFSET = 0.009

Vertex = tuple[str, Any]  # ("member", id), ("account", id) or ("value", index in `Ring.values`)


@follow_theme
def plot_ring(ring: Ring, *, ax: Axes | None = None) -> Axes:
    """Plot the members of a ring, with a square per shared value and an arrow per paying pair.

    Lines and squares are coloured by relation, and members by label. At most 100 members are drawn,
    those with the most links. Small rings show ids, values and total amounts.

    Parameters
    ----------
    ring : Ring
        An element of the result of `find_rings`.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. Default: those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import camostats as cs
    >>> from camostats.plots import plot_ring
    >>> graph = cs.Graph({"device": cs.GroupRelation.from_keys([7, 7, 7, 7, *range(10, 20)])})
    >>> sorted(text.get_text() for text in plot_ring(cs.find_rings(graph)[0]).texts)
    ['0', '1', '2', '3']
    """
    ax = get_or_create_axes(ax, ring.graph.name)
    vertices, links = _list_links(ring)
    points = _compute_layout(len(vertices), links["source"].to_numpy(), links["target"].to_numpy())
    styles = _get_relation_styles(ring)
    ends = links[["source", "target"]].to_numpy()
    # Offset the links of different relations between two vertices, so that all are visible.
    normals = np.diff(points[np.sort(ends)], axis=1)[..., ::-1] * [1, -1]
    normals *= _PARALLEL_OFFSET / np.linalg.norm(normals, axis=2, keepdims=True).clip(1e-9)
    offsets = links.groupby(["source", "target"]).cumcount().to_numpy()[:, None, None] * normals
    for (name, is_directed), group in links.groupby(["relation", "is_directed"]):
        segments = (points[ends] + offsets)[group.index]
        if is_directed and len(links) <= _MAX_ARROWS:
            amounts = group["amount"].where(np.full(len(group), len(links) <= _MAX_LABELLED_EDGES))
            _draw_arrows(ax, segments, amounts.to_numpy(), styles[name])
        else:
            alpha = float(np.clip(10 / np.sqrt(len(links)), 0.1, 0.8))
            ax.add_collection(LineCollection(list(segments), lw=1.1, alpha=alpha, **styles[name]))
    node_styles, background = get_node_styles(), rcParams["figure.facecolor"]
    labels = dict(zip(ring.members, ring.graph.labels[ring.rows].tolist(), strict=True))
    for (kind, name), point in zip(vertices, points, strict=True):
        text, colour = name, None
        if kind == "value":
            relation, text = ring.values.loc[name, ["relation", "value"]]
            colour = styles[relation]["color"]
            ax.plot(*point, marker="s", ms=8, color=colour, mec=background, zorder=3)
        elif kind == "account":
            ax.plot(*point, marker="h", ms=11, color=get_grey(1), mec=background, zorder=3)
        else:
            ax.plot(*point, ms=8.5, zorder=3, **node_styles[labels[name]])
        if len(vertices) <= _MAX_LABELLED_VERTICES and not pd.isna(text):
            offset = {"xytext": (0, -6), "textcoords": "offset points", "ha": "center", "va": "top"}
            box = {"fc": background, "ec": "none", "pad": 0.3, "alpha": 0.75}
            text = escape_text(text, _MAX_ID_LENGTH)
            ax.annotate(text, point, size=6.5, color=colour, bbox=box, zorder=2.8, **offset)  # type: ignore[arg-type]
    ax.set(xlim=(-1.14, 1.14), ylim=(-1.1, 1.06), aspect="equal")
    ax.set_axis_off()
    return ax


@apply_style
def ring_figure(ring: Ring) -> Figure:
    """Draw `plot_ring` with a title, a legend, and the evidence as the caption.

    Parameters
    ----------
    ring : Ring
        An element of the result of `find_rings`.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.

    Examples
    --------
    >>> import camostats as cs
    >>> from camostats.plots import ring_figure
    >>> keys = cs.GroupRelation.from_keys([7, 7, 7, 7, *range(10, 20)])
    >>> ring_figure(cs.find_rings(cs.Graph({"device": keys}, name="toy"))[0]).get_label()
    'Lead 1, single-value: toy'
    """
    names = {*ring.values["relation"], *ring.edges["relation"]}
    legend = {
        truncate_text(name, 20): Line2D([], [], lw=2, **style)
        for name, style in _get_relation_styles(ring).items()
        if name in names
    }
    for label, style in get_node_styles().items():
        if label in ring.graph.labels[ring.rows]:
            legend[f"{LABEL_NAMES[label]} member"] = Line2D([], [], ms=7, **style)
    caption = f"{len(ring.rows):,} members"
    caption += f", of which {_MAX_MEMBERS} are drawn" * (len(ring.rows) > _MAX_MEMBERS)
    caption += f"; p = {ring.p_value:.2g}. {truncate_text(ring.describe_links(), 600)}."
    if not np.isnan(ring.start_time):
        caption += (
            f" From {ring.format_time(ring.start_time)} to {ring.format_time(ring.end_time)}."
        )
    if not np.isnan(ring.amount):
        caption += f" Total amount: {format_compact_number(ring.amount)}."
    caption += " Squares are shared values." * bool(len(ring.values))
    caption += " Hexagons are accounts." * ("node" in ring.edges)
    title = f"{'Ring' if ring.is_significant else 'Lead'} {ring.rank}, {ring.kind}"
    grid = FigureGrid(title, ring.graph.name, caption, cell_size=(6.4, 6.0), legend=legend)
    plot_ring(ring, ax=grid.add_axes(left=0, top=0.05, right=0, bottom=0))
    return grid.figure


def _get_relation_styles(ring: Ring) -> dict[str, dict[str, Any]]:
    return {name: get_edge_style(index) for index, name in enumerate(ring.graph.relations)}


def _list_links(ring: Ring) -> tuple[list[Vertex], pd.DataFrame]:
    """Return the vertices to draw, and their links by index, with parallel amounts summed."""
    members = [("member", node) for node in ring.members[:_MAX_MEMBERS]]
    links = ring.list_links()
    is_drawn = [
        all(end[0] != "member" or end in members for end in ends)
        for ends in zip(links["source"], links["target"], strict=True)
    ]
    links = links[np.array(is_drawn, bool)]
    vertices = list(dict.fromkeys(chain(members, links["source"], links["target"])))
    indices = {vertex: index for index, vertex in enumerate(vertices)}
    ends = {end: np.array([indices[v] for v in links[end]], int) for end in ("source", "target")}
    groups = links.assign(**ends).groupby(
        ["source", "target", "relation", "is_directed"], as_index=False
    )
    return vertices, groups["amount"].sum(min_count=1)


def _compute_layout(vertex_count: int, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return points in [−1, 1]² whose distances approximate those in the graph, by SMACOF."""
    adjacency = sp.csr_array((np.ones(len(sources)), (sources, targets)), (vertex_count,) * 2)
    distances = shortest_path(adjacency.toarray(), directed=False, unweighted=True)
    distances = np.minimum(distances, distances[np.isfinite(distances)].max() + 1)
    weights = np.divide(1, distances**2, out=np.zeros_like(distances), where=distances > 0)
    inverse_laplacian = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, hermitian=True)
    # Start from classical scaling, with noise that separates vertices with equal neighbours.
    squares = distances**2 - (distances**2).mean(axis=0)
    axes = np.linalg.eigh(squares - squares.mean(axis=1, keepdims=True))[1][:, :2]
    points = axes + np.random.default_rng(0).normal(0, 0.01, axes.shape)
    for _ in range(_LAYOUT_ITERATIONS):
        lengths = np.linalg.norm(points[:, None] - points, axis=2).clip(1e-9)
        ratios = weights * distances / lengths
        points = inverse_laplacian @ (ratios.sum(axis=1, keepdims=True) * points - ratios @ points)
    return _separate_points(points)


def _separate_points(points: np.ndarray) -> np.ndarray:
    """Stretch `points` to [−1, 1]², and move apart those whose markers or texts would overlap."""
    min_distance = min(1.3 / np.sqrt(len(points)), _MAX_SEPARATION)
    for _ in range(_SEPARATION_ITERATIONS):
        differences = points[:, None] - points
        lengths = np.linalg.norm(differences, axis=2, keepdims=True).clip(1e-9)
        points = points + 0.3 * (differences * (min_distance / lengths - 1).clip(0)).sum(axis=1)
        points = 2 * (points - points.min(axis=0)) / np.ptp(points, axis=0).clip(1e-9) - 1
    return points


def _draw_arrows(
    ax: Axes, segments: np.ndarray, amounts: np.ndarray, style: dict[str, Any]
) -> None:
    """Draw a curved arrow per segment, so that both directions are visible, and its amount."""
    shape = {"arrowstyle": "-|>", "mutation_scale": 10, "connectionstyle": "arc3,rad=0.08"}
    for (start, end), amount in zip(segments, amounts, strict=True):
        ax.add_patch(FancyArrowPatch(start, end, shrinkA=5, shrinkB=5, lw=1.1, **shape, **style))  # type: ignore[arg-type]
        if not np.isnan(amount):
            x, y = (start + end) / 2 + 0.04 * (end - start)[::-1] * [1, -1]
            box = {"fc": rcParams["figure.facecolor"], "ec": "none", "pad": 0.6}
            text = format_compact_number(amount)
            ax.text(x, y, text, size=7, ha="center", va="center", bbox=box, zorder=2.4)
