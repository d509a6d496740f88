"""Saving a graph in the format that the file's suffix selects."""

import logging
from os import PathLike
from pathlib import Path

from camostats import io
from camostats.core import Graph
from camostats.errors import CamostatsError

log = logging.getLogger("camostats")

_EDGE_LIST_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet")


def save(graph: Graph, path: str | PathLike[str]) -> list[Path]:
    """Write a graph atomically, so that a failure leaves any previous file unchanged.

    Parameters
    ----------
    graph : Graph
        The graph to write.
    path : str or path-like
        The output file. Its suffix selects the format:

        - `.camo` is lossless, and does not expand group relations to edges.
        - `.mat` has the layout of the Amazon and YelpChi benchmarks. Categorical features are
          one-hot encoded.
        - `.csv`, `.tsv`, `.csv.gz`, `.tsv.gz` and `.parquet` are edge lists. The nodes are
          written to a second table: `edges.nodes.csv` for `edges.csv`.

    Returns
    -------
    list of pathlib.Path
        The written files.

    Examples
    --------
    >>> import camostats as cs
    >>> [path.name for path in cs.save(cs.synthetic(50), "edges.csv")]
    ['edges.csv', 'edges.nodes.csv']
    """
    paths = list_output_paths(Path(path))
    if graph.label_times is not None and paths[0].suffix.lower() != ".camo":
        log.warning(
            f"{path} cannot hold the events and label times, so models trained on it take each "
            "label as known at its node's last time; save a .camo store to keep them"
        )
    if len(paths) > 1:
        io.write_edge_list(graph, *paths)
    elif paths[0].suffix.lower() == ".mat":
        io.write_mat(graph, *paths)
    else:
        io.write_store(graph, *paths)
    return paths


def list_output_paths(path: Path) -> list[Path]:
    """Return the files that `save` writes for `path`, or raise if its suffix is unsupported."""
    if path.suffix.lower() in (".camo", ".mat"):
        return [path]
    if path.name.lower().endswith(_EDGE_LIST_SUFFIXES):
        return [path, io.get_nodes_path(path)]
    raise CamostatsError(
        f"cannot infer a graph format from the name {path}; use the suffix .camo, .mat or, for an "
        f"edge list, {', '.join(_EDGE_LIST_SUFFIXES)}"
    )
