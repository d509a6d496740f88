"""The neighbours of one node on a circle, grouped by the relations that link them to it."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrow

from camostats.core import FRAUD, LABEL_NAMES, NORMAL, UNKNOWN, Relation
from camostats.explanations import Explanation
from camostats.plots.layout import FigureGrid, get_or_create_axes
from camostats.plots.selection import sample_rows
from camostats.plots.style import (
    SERIES_COLOURS,
    Palette,
    apply_style,
    draw_placeholder,
    follow_theme,
    get_class_colours,
    get_grey,
)
from camostats.plots.text import escape_text, format_compact_number, truncate_text

_MAX_NEIGHBOURS = 72
_MAX_ID_LENGTH = 12
_MAX_AMOUNTS = 2  # per neighbour
_ARROW_RADII = {"in": (0.42, 0.36), "out": (0.89, 0.95)}  # of the tail and the tip
_AMOUNT_RADIUS = 0.67
_LINE_STYLES = ("solid", (0, (4, 1.5)), (0, (1, 1.2)))


@follow_theme
def plot_neighbourhood(
    explanation: Explanation, *, palette: Palette = None, ax: Axes | None = None
) -> Axes:
    """Plot a node at the centre of its neighbours, with edges coloured by relation.

    Neighbours in several relations come first, clockwise from the top. Edges between neighbours
    are faint curves. At most 72 neighbours are drawn, sampled equally from each relation. In a
    directed relation, arrowheads show the direction, and each edge is labelled with its amounts.

    Parameters
    ----------
    explanation : Explanation
        The result of `explain` for the node.
    palette : str, list or dict, optional
        A seaborn palette, the colours of normal and fraud nodes, or a dict with those two names.
        Default: the theme's colour cycle, if it has been changed.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. Default: those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on. For an isolated node, they show a message instead.

    Examples
    --------
    >>> import camostats as cs
    >>> graph = cs.Graph({"card": cs.GroupRelation.from_keys([7, 7, 7, 8])})
    >>> [text.get_text() for text in cs.plots.plot_neighbourhood(cs.explain(graph, 0)).texts]
    ['1', '2']
    """
    graph = explanation.graph
    ax = get_or_create_axes(ax, graph.name)
    rows, is_linked = _select_neighbours(explanation)
    if not len(rows):
        return draw_placeholder(ax, "No neighbours in any relation")
    starts_group = np.append(False, (is_linked[:, 1:] != is_linked[:, :-1]).any(axis=0))
    slots = np.arange(len(rows)) + 0.8 * np.cumsum(starts_group)
    angles = np.pi / 2 - 2 * np.pi * (slots + 0.9) / (slots[-1] + 1.8)
    points = np.column_stack([np.cos(angles), np.sin(angles)])
    tangents = points[:, ::-1] * [1, -1]
    # Offset the parallel edges to one neighbour along the tangent, so that all are visible.
    offsets = (np.cumsum(is_linked, axis=0) - (is_linked.sum(axis=0) + 1) / 2) * 0.016
    edges = explanation.directed_edges[explanation.directed_edges["row"].isin(rows)]
    edges = edges.assign(slot=pd.Index(rows).get_indexer(edges["row"]))
    _draw_amounts(ax, edges, points)
    for index, (name, relation) in enumerate(graph.relations.items()):
        style, mask = get_edge_style(index), is_linked[index]
        shifts = offsets[index, mask, None] * tangents[mask]
        segments = np.stack([shifts, points[mask] + shifts], axis=1)
        ax.add_collection(LineCollection(list(segments), linewidths=1.3, zorder=2, **style))
        origins = offsets[index, :, None] * tangents
        _draw_arrowheads(ax, edges[edges["relation"] == name], origins, points, style["color"])
        sources, targets = np.nonzero(np.triu(_compute_induced_adjacency(relation, rows), 1))
        curves = _compute_bezier_curves(points[sources], points[targets], 0.28 + 0.04 * (index % 4))
        alpha = float(np.clip(2 / np.sqrt(len(curves) + 1), 0.05, 0.5))
        ax.add_collection(LineCollection(list(curves), linewidths=0.5, alpha=alpha, **style))
    node_styles = get_node_styles(palette)
    for label, style in node_styles.items():
        size = (7.5 if len(rows) > 40 else 9) - (label == FRAUD)
        ax.plot(*points[graph.labels[rows] == label].T, ms=size, zorder=3, **style)
    ax.plot(0, 0, ms=19, mew=2, zorder=4, **node_styles[int(graph.labels[explanation.row])])
    ids = [truncate_text(node, _MAX_ID_LENGTH) for node in graph.nodes[rows]]
    for node_id, angle, (x, y) in zip(ids, np.degrees(angles), 1.06 * points, strict=True):
        alignment, rotation = ("left", angle) if x >= 0 else ("right", angle + 180)
        style = {"ha": alignment, "va": "center", "rotation": rotation, "rotation_mode": "anchor"}
        ax.text(x, y, escape_text(node_id), size="small", **style)
    radius = 1.12 + 0.028 * max(map(len, ids))
    ax.set(xlim=(-radius, radius), ylim=(-radius, radius), aspect="equal")
    ax.set_axis_off()
    return ax


@apply_style
def neighbourhood_figure(explanation: Explanation) -> Figure:
    """Draw `plot_neighbourhood` with a title, a caption and a legend.

    Parameters
    ----------
    explanation : Explanation
        The result of `explain` for the node.

    Returns
    -------
    matplotlib.figure.Figure
        The figure. Its legend gives the node's degree in each relation.

    Examples
    --------
    >>> import camostats as cs
    >>> graph = cs.Graph({"card": cs.GroupRelation.from_keys([7, 7, 7, 8])}, name="toy")
    >>> cs.plots.neighbourhood_figure(cs.explain(graph, 0)).get_label()
    'Node 0: toy'
    """
    graph, drawn_rows = explanation.graph, _select_neighbours(explanation)[0]
    neighbour_count = len(np.unique(np.concatenate(list(explanation.neighbours.values()))))
    legend = {
        f"{truncate_text(name, 20)} ({len(rows):,})": Line2D([], [], lw=2, **get_edge_style(index))
        for index, (name, rows) in enumerate(explanation.neighbours.items())
    }
    for label, style in get_node_styles().items():
        if label in graph.labels[np.append(drawn_rows, explanation.row)]:
            legend[LABEL_NAMES[label]] = Line2D([], [], ms=7, **style)
    caption = (
        f"Label: {explanation.label}. Neighbours: {neighbour_count:,}"
        + (f", of which {len(drawn_rows)} are drawn." if len(drawn_rows) < neighbour_count else ".")
        + " Parallel spokes are neighbours shared across relations; faint lines link neighbours."
        + " Arrows show the direction; in is received, out is sent."
        * bool(len(explanation.directed_edges))
    )
    title = f"Node {truncate_text(explanation.node, 24)}"
    cell_size = (6.4, 6.2 if neighbour_count else 1.5)
    grid = FigureGrid(title, graph.name, caption, cell_size=cell_size, legend=legend)
    plot_neighbourhood(explanation, ax=grid.add_axes(left=0, top=0.05, right=0, bottom=0))
    return grid.figure


def _draw_arrowheads(
    ax: Axes, edges: pd.DataFrame, origins: np.ndarray, points: np.ndarray, colour: str
) -> None:
    """Draw an arrowhead per edge on the line from `origins[slot]` along `points[slot]`."""
    for slot, direction in edges[["slot", "direction"]].drop_duplicates().itertuples(index=False):
        tail, tip = (origins[slot] + radius * points[slot] for radius in _ARROW_RADII[direction])
        (x, y), (dx, dy) = tail, tip - tail
        head = {"head_width": 0.036, "head_length": 0.06, "length_includes_head": True}
        ax.add_patch(FancyArrow(x, y, dx, dy, color=colour, lw=0, zorder=2.5, **head))  # type: ignore[arg-type]


def _draw_amounts(ax: Axes, edges: pd.DataFrame, points: np.ndarray) -> None:
    """Label each neighbour's edge with its known amounts, such as `in 12k, out 950`."""
    edges = edges.dropna(subset="amount")
    has_several_relations = edges["relation"].nunique() > 1
    for slot, group in edges.groupby("slot"):
        amounts = [
            f"{truncate_text(edge.relation, 8)} " * has_several_relations
            + f"{edge.direction} {format_compact_number(edge.amount)} {edge.currency}".strip()
            for edge in group.itertuples()
        ]
        x, y = _AMOUNT_RADIUS * points[slot]
        ax.text(
            x,
            y,
            escape_text(", ".join(amounts[:_MAX_AMOUNTS]) + ", …" * (len(amounts) > _MAX_AMOUNTS)),
            size=6.5,
            ha="center",
            va="center",
            rotation=(np.degrees(np.arctan2(y, x)) + 90) % 180 - 90,
            rotation_mode="anchor",
            bbox={"fc": rcParams["figure.facecolor"], "ec": "none", "pad": 0.6},
            zorder=2.4,
        )


def get_node_styles(palette: Palette = None) -> dict[int, dict[str, Any]]:
    colours, background = get_class_colours(palette), rcParams["figure.facecolor"]
    return {
        FRAUD: {"marker": "D", "mfc": colours[FRAUD], "mec": background, "lw": 0},
        NORMAL: {"marker": "o", "mfc": colours[NORMAL], "mec": background, "lw": 0},
        UNKNOWN: {"marker": "o", "mfc": background, "mec": get_grey(), "lw": 0},
    }


def get_edge_style(relation_index: int) -> dict[str, Any]:
    cycle, index = divmod(relation_index, len(SERIES_COLOURS))
    return {"color": SERIES_COLOURS[index], "linestyle": _LINE_STYLES[cycle % len(_LINE_STYLES)]}


def _select_neighbours(explanation: Explanation) -> tuple[np.ndarray, np.ndarray]:
    """Return the K neighbours to draw, in order, and their (relations, K) membership mask."""
    neighbours = explanation.neighbours.values()
    samples = [
        np.random.default_rng(0).permutation(sample_rows(rows, _MAX_NEIGHBOURS))
        for rows in neighbours
    ]
    # Select round-robin, so that sparse relations are sampled as often as dense ones.
    ranks = np.concatenate([np.arange(len(sample)) for sample in samples])
    interleaved = np.concatenate(samples)[np.argsort(ranks)]
    first_indices = np.sort(np.unique(interleaved, return_index=True)[1])
    selected = interleaved[first_indices[:_MAX_NEIGHBOURS]]
    is_linked = np.array([np.isin(selected, rows) for rows in neighbours])
    labels = explanation.graph.labels[selected]
    order = np.lexsort((selected, -labels, *~is_linked[::-1], -is_linked.sum(axis=0)))
    return selected[order], is_linked[:, order]


def _compute_induced_adjacency(relation: Relation, rows: np.ndarray) -> np.ndarray:
    """Return the dense adjacency matrix among `rows`, in the order of `rows`."""
    mask = np.zeros(relation.n_nodes, dtype=bool)
    mask[rows] = True
    indices = np.searchsorted(np.sort(rows), rows)
    return relation.induce_subgraph(mask).to_scipy().toarray()[np.ix_(indices, indices)]


def _compute_bezier_curves(starts: np.ndarray, ends: np.ndarray, curvature: float) -> np.ndarray:
    """Return quadratic curves, of shape (edges, 12, 2), that bend towards the origin."""
    distances = np.linalg.norm(starts - ends, axis=1, keepdims=True)
    controls = (starts + ends) / 2 * (0.9 - curvature * distances)
    t = np.linspace(0, 1, 12)[:, None, None]
    return ((1 - t) ** 2 * starts + 2 * t * (1 - t) * controls + t**2 * ends).swapaxes(0, 1)
