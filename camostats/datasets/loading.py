"""Loading a graph from any supported format. Each reader is imported on first use."""

import logging
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from camostats import builder, io
from camostats.core import CleaningCounts, Graph
from camostats.errors import CamostatsError, format_list

log = logging.getLogger("camostats")

_GRAPH_SUFFIXES = (".camo", ".mat", ".dgl", ".edges", ".zip", ".toml")
_SUFFIXES_BY_MAGIC = {
    b"\x89CAMO": ".camo",
    b"MATLAB": ".mat",
    b"\x89HDF": ".mat",
    b"\x3f\xa1\xb4\x46\xf0\x4f\x2e\xdd": ".dgl",
}


def load(
    path: str | PathLike[str],
    *,
    nodes: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None,
    fraud_list: str | PathLike[str] | None = None,
    unlabelled_prefix: int = 0,
    fraud_value: object = None,
    normal_value: object = None,
    recipe: Mapping[str, Any] | None = None,
    encoding: str | None = None,
) -> Graph:
    r"""Read a graph from a file.

    The format is detected from the file's magic number, or else from its suffix. Every non-zero
    entry becomes an undirected edge, self-loops and duplicates are dropped, and the counts of
    these changes are logged as warnings. Loading never executes code from the file.

    Parameters
    ----------
    path : str or path-like
        A `.camo` store; a MATLAB or DGL file, optionally zipped; an edge list, as a table or a
        directory of Parquet files; a multiplex `.edges` file; or a `.toml` recipe for `build`.
    nodes : str, path-like or a list of those, optional
        A table of labels and features for an edge list. By default `edges.nodes.csv` for
        `edges.csv`, if that file exists. A `recipe` may need several.
    fraud_list : str or path-like, optional
        The current ids of the frauds, if `recipe` was built with such a list.
    unlabelled_prefix : int, default 0
        The number of leading nodes whose labels are set to unknown.
    fraud_value, normal_value : object, optional
        The label values that mean fraud and normal. They are required for an ambiguous coding,
        such as 0/1/2 or -1/+1.
    recipe : mapping, optional
        The recipe of a graph from `build`, or of a detector trained on one. A table that is not
        an edge list is then built with the same options. If it came from a recipe file, `path` is
        such a file, or a directory that holds files of the same names.
    encoding : str, optional
        The encoding of `path` and `nodes`, if they are text files, such as "cp1251". By default
        UTF-8, UTF-16 with a byte-order mark and Windows-1252 are detected.

    Returns
    -------
    Graph
        The graph, named after the file.

    Examples
    --------
    >>> from pathlib import Path
    >>> import camostats as cs
    >>> _ = Path("calls.csv").write_text("source,target\na,b\nb,a\n")
    >>> graph = cs.load("calls.csv")
    >>> list(graph.ids), graph["EDGES"].n_edges
    (['a', 'b'], 1)
    """
    path = Path(path)
    coding = {"fraud_value": fraud_value, "normal_value": normal_value}
    coding = {name: value for name, value in coding.items() if value is not None}
    options: dict[str, Any] = {name: str(value) for name, value in coding.items()}
    file_format, node_paths = _detect_format(path), builder.list_tables(nodes) if nodes else []
    has_recipe_files = file_format == ".toml" or (path.is_dir() and recipe and recipe.get("files"))
    if fraud_list and not (recipe and recipe.get("unlisted")):
        raise CamostatsError(
            "--fraud-list applies only to a table of a model that was built with one; "
            "use `camostats build`"
        )
    if file_format in (*io.TABLE_SUFFIXES, ".edges") and not has_recipe_files:
        node_paths = node_paths or list(filter(None, [io.find_nodes_path(path)]))
        node_tables = [io.read_table(nodes, encoding=encoding) for nodes in node_paths]
        read_edges = io.read_multiplex if file_format == ".edges" else io.read_table
        table = read_edges(path, encoding=encoding)
        if recipe is not None and (recipe.get("source") or not io.has_only_edge_columns(table)):
            frauds = io.read_table(fraud_list, encoding=encoding) if fraud_list else None
            graph = builder.build_from_recipe(
                builder.Frames([table], node_tables, frauds), {**recipe, **options}
            )
        elif len(node_tables) > 1:
            raise CamostatsError(
                "an edge list takes one --nodes; join several with `camostats build`"
            )
        else:
            graph = io.build_from_edge_list(table, next(iter(node_tables), None), **coding)
    elif node_paths or fraud_list:
        raise CamostatsError(f"--nodes requires an edge list, but {path} already contains nodes")
    elif has_recipe_files:
        graph = builder.build_from_files(path, recipe) if recipe else builder.build(path)
    else:
        graph = _read_graph_file(path, file_format, coding)
    resolved_paths = [str(Path(nodes).resolve()) for nodes in node_paths]
    file_options = {
        "nodes": resolved_paths[0] if len(resolved_paths) == 1 else resolved_paths,
        "fraud_list": fraud_list and str(Path(fraud_list).resolve()),
        "unlabelled_prefix": unlabelled_prefix,
        "encoding": encoding,
    }
    options = {name: value for name, value in file_options.items() if value} | options
    graph = io.mask_label_prefix(graph, unlabelled_prefix)
    graph = graph.replace(name=path.name, source=path.resolve(), load_options=options)
    # A store's edges were cleaned before it was written, and a table's rows are not edges.
    if file_format != ".camo" and graph.events is None:
        log_cleaning({name: relation.cleaning for name, relation in graph.relations.items()})
    for note in graph.notes:
        log.warning(note)
    return graph


def has_data_suffix(path: Path) -> bool:
    """Return whether `path` has the suffix of a graph or table format."""
    return io.get_suffix(path) in (*_GRAPH_SUFFIXES, *io.TABLE_SUFFIXES)


def _detect_format(path: Path) -> str:
    """Return the suffix of the file's actual format, which its magic number may override."""
    if not path.exists():
        raise CamostatsError(f"{path} does not exist; check the path")
    if path.is_dir():
        return ".parquet"
    if not path.is_file():
        raise CamostatsError(f"{path} is not a regular file; save the graph to one")
    with path.open("rb") as file:
        header = file.read(8)
    if not header:
        raise CamostatsError(f"{path} is empty; copy or export it again")
    for magic, suffix in _SUFFIXES_BY_MAGIC.items():
        if header.startswith(magic):
            return suffix
    if not has_data_suffix(path):
        raise CamostatsError(
            f"{path} is in no known format; camostats reads {format_list(_GRAPH_SUFFIXES)} and "
            "edge lists such as .csv and .parquet"
        )
    return io.get_suffix(path)


def _read_graph_file(path: Path, file_format: str, coding: Mapping[str, Any]) -> Graph:
    if file_format == ".zip":
        return _read_archive(path, coding)
    if file_format == ".mat":
        return io.read_mat(path, **coding)
    if file_format == ".dgl":
        return io.read_dgl(path, **coding)
    graph = io.read_store(path)
    if coding:
        log.warning(f"The labels of {path} are already decoded; ignored {format_list(coding)}")
    return graph


def _read_archive(path: Path, coding: Mapping[str, Any]) -> Graph:
    with TemporaryDirectory() as directory:
        graph_path = Path(directory, "graph")
        name = io.extract_graph_file(path, graph_path)
        suffix = ".mat" if io.get_suffix(name) == ".mat" else ".dgl"
        graph_path = graph_path.rename(graph_path.with_suffix(suffix))
        try:
            return _read_graph_file(graph_path, _detect_format(graph_path), coding)
        except CamostatsError as error:
            raise CamostatsError(str(error).replace(str(graph_path), f"{name} in {path}")) from None


def log_cleaning(cleanings: Mapping[str, CleaningCounts | None]) -> None:
    """Log the entry and edge counts of each relation that cleaning changed."""
    for name, counts in cleanings.items():
        if counts and (changes := counts.describe_changes()):
            directed_count = counts.stored - counts.zeros - counts.self_loops - counts.repeats
            n_edges = (directed_count + counts.one_way) // 2
            summary = f"{counts.stored:,} entries, {n_edges:,} edges"
            log.warning(f"{name}: {summary}; {', '.join(changes)}")
