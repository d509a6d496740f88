"""Graphs, a stub detector and text extraction for the tests of figures and reports."""

from types import SimpleNamespace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd

import camostats as cs
from camostats.plots import save_figure

SCRIPT = "<script>document.title='ran'</script>"


def create_relation(node_count, edges):
    sources, targets = np.array(edges, dtype=int).reshape(-1, 2).T
    return cs.EdgeRelation.from_edges(sources, targets, node_count)


def create_markup_graph():
    """Return a graph with HTML or mathtext in every user-defined name."""
    graph = cs.synthetic(300, seed=1)
    ids = [f"<b>{index}</b>" if index % 2 else f"${index}^$" for index in range(300)]
    ids[0] = SCRIPT
    return cs.Graph(
        dict(zip(["$x_1$", "<script>", r"_\$"], graph.relations.values(), strict=True)),
        graph.labels,
        pd.DataFrame({"<img src=x>": graph.labels * 1.0}),
        ids=ids,
        name=r"$\bad$ <i>",
    )


def create_edge_case_graphs():
    """Return valid graphs that are edge cases, by name."""
    graph = cs.synthetic(120, n_relations=2)
    return {
        "no nodes": cs.Graph({"A": create_relation(0, []), "B": create_relation(0, [])}),
        "one node": cs.Graph(
            {"A": create_relation(1, []), "B": create_relation(1, [])}, [1], [[1.0]]
        ),
        "two nodes": cs.Graph(
            {"A": create_relation(2, [(0, 1)]), "B": create_relation(2, [(0, 1)])}, [0, 1]
        ),
        "no labels": graph.replace(labels=None),
        "one class, one relation": cs.Graph({"A": graph["UPU"]}, np.zeros(120)),
    }


def create_stub_detector(scores, *, test, train=(), validation=()):
    """Return an object with the detector attributes that `case_study` reads, and fixed `scores`."""
    subsets = {"train": train, "validation": validation, "test": test}
    return SimpleNamespace(
        describe_threshold=lambda: "scores from 0.5 (a fixed threshold)",
        method="stub",
        threshold=0.5,
        decision="a fixed threshold",
        split=SimpleNamespace(**{name: np.array(rows, int) for name, rows in subsets.items()}),
        predict_held_out=lambda _, rows: (
            np.asarray(scores)[rows],
            np.asarray(scores)[rows] >= 0.5,
        ),
        require_training_graph=lambda graph: None,
    )


def extract_figure_text(figure, output_directory):
    """Return the lines of text in `figure`, rendered as SVG. Mathtext would appear fragmented."""
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        path = save_figure(figure, output_directory / "figure.svg")
    return [element.text or "" for element in ElementTree.parse(path).findall(".//{*}text")]
