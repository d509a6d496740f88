"""MATLAB files with the variable names of the Amazon and YelpChi benchmarks."""

import logging
import re
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from camostats import core
from camostats.core import Graph, Relation, check_offsets
from camostats.errors import CamostatsError, format_list
from camostats.io import arrays
from camostats.io.atomic import write_atomically
from camostats.io.mat_v5 import read_v5
from camostats.parallel import require_memory

log = logging.getLogger("camostats")

_DIRECTED_PREFIX = "dir_"  # as long as "net_", since the length of a name is limited
_STRING_KEYS = ("node_ids", "feature_names")
_BYTES_PER_EDGE = 24  # two sparse entries of 12 bytes
_MAX_EDGES = 2**31 // _BYTES_PER_EDGE  # a version 5 variable is limited to 2 GiB
_HDF5_MAGIC = b"\x89HDF\r\n\x1a\n"


def read_mat(path: Path, **coding: Any) -> Graph:
    """Read a graph whose relations are the variables `net_*` or `Network`."""
    names, variables = _read_variables(path)
    keys = [name for name in variables if _is_relation(name)]
    relation_names = list(map(arrays.format_relation_name, keys))
    relations: dict[str, Relation] = {}
    for key, name in zip(keys, relation_names, strict=True):
        relations |= core.to_relations(name, variables.pop(key), relation_names, key)
        directed_key = _DIRECTED_PREFIX + key[len("net_") :]
        if directed_key in variables:
            _attach_directed_matrix(relations[name], directed_key, variables.pop(directed_key))
    if len(set(relation_names)) < len(keys):
        raise CamostatsError(f"relation names must differ by more than case: {format_list(keys)}")
    if not relations:
        raise CamostatsError(
            f"{path} has no relation: expected variables named net_* or Network, "
            f"found: {format_list(name for name in names if name.isprintable()) or 'none'}"
        )
    ids, columns = (_to_strings(variables.get(key)) for key in _STRING_KEYS)
    for name, value in variables.items():
        if value.dtype == object:  # a cell array, for example of label strings
            variables[name] = np.array(_to_strings(value))
    return arrays.build_from_arrays(relations, variables, ids=ids, feature_names=columns, **coding)


def _attach_directed_matrix(relation: Relation, key: str, matrix: Any) -> None:
    """Give `relation` the direction and weights of the variable `key`, if it has the same edges."""
    try:
        entries = core.EdgeEntries.from_matrix(core.validate_matrix(matrix))
        weights = None if np.all(entries.weights == 1) else entries.weights
        endpoints = entries.sources, entries.targets
        directed = core.DirectedRelation.from_edges(*endpoints, relation.n_nodes, weights)
        undirected = core.EdgeRelation.from_edges(*endpoints, relation.n_nodes)
        if not all(map(np.array_equal, undirected.get_rows(), relation.get_rows())):
            raise CamostatsError("its edges differ from those of the relation")
    except CamostatsError as error:
        log.warning(f"The variable {key} is ignored: {error}")
        return
    matrix = directed.to_scipy()
    directed.has_direction = weights is None or bool((matrix != matrix.T).nnz)
    core.set_directed(relation, directed)


def _read_variables(path: Path) -> tuple[list[str], dict[str, Any]]:
    """Return all variable names, and the values of the variables that a graph uses."""
    with path.open("rb") as file:
        header = file.read(520)
    try:
        is_hdf5 = _HDF5_MAGIC in (header[:8], header[512:])
        names, variables = _read_hdf5(path) if is_hdf5 else read_v5(path, _is_graph_variable)
        for name, value in variables.items():
            if sp.issparse(value) and not _is_relation(name):  # to_relations validates relations
                value.check_format(full_check=True)
                check_offsets(value.indptr, len(value.indices))
    except (CamostatsError, MemoryError):
        raise
    except Exception as error:  # h5py, zlib and struct raise unrelated exception types
        reason = str(error).partition("\n")[0] if isinstance(error, ValueError | OSError) else ""
        raise CamostatsError(
            f"{path} is truncated, or is not a MATLAB file ({reason or 'corrupt variable'}); "
            "copy or export it again"
        ) from None
    return names, variables


def _is_relation(name: str) -> bool:
    return bool(re.fullmatch(r"net_\S*|network", name, re.IGNORECASE))


def _is_graph_variable(name: str) -> bool:
    is_node_data = name.lower() in arrays.NODE_KEYS + _STRING_KEYS
    return is_node_data or _is_relation(name) or name.startswith(_DIRECTED_PREFIX)


def _read_hdf5(path: Path) -> tuple[list[str], dict[str, Any]]:
    import h5py

    with h5py.File(path, "r") as file:
        # Soft and external links are skipped because they can refer to other files.
        names = [name for name in file if isinstance(file.get(name, getlink=True), h5py.HardLink)]
        return names, {n: _read_hdf5_variable(file[n]) for n in names if _is_graph_variable(n)}


def _read_hdf5_variable(variable: Any) -> Any:
    """Read a version 7.3 variable: a transposed dense array, or a group of CSC arrays."""
    if "MATLAB_sparse" not in variable.attrs:
        array = _read_hdf5_dataset(variable).T
        if variable.attrs.get("MATLAB_class") == b"char":
            return np.array([row.astype("<u2").tobytes().decode("utf-16-le") for row in array])
        return array
    indptr = _read_hdf5_dataset(variable["jc"]).astype(np.int64)
    indices = _read_hdf5_dataset(variable["ir"]) if "ir" in variable else np.empty(0)
    values = _read_hdf5_dataset(variable["data"]) if "data" in variable else np.empty(0)
    shape = int(variable.attrs["MATLAB_sparse"]), len(indptr) - 1
    return sp.csc_array((values, indices.astype(np.int64), indptr), shape=shape)


def _read_hdf5_dataset(dataset: Any) -> np.ndarray:
    name = dataset.name.lstrip("/")
    if not hasattr(dataset, "dtype") or dataset.dtype.kind not in "biuf" or dataset.external:
        raise CamostatsError(f"{name} must be a matrix of real numbers; save it as one")
    require_memory(2 * dataset.nbytes, f"reading {name}", "use a larger machine")
    return np.asarray(dataset[()])


def _to_strings(value: Any) -> list[str] | None:
    """Convert a character matrix, a cell array or an array of integers to strings."""
    if value is None or sp.issparse(value):
        return None
    cells = (np.ravel(cell) for cell in value.ravel())
    strings = (str(cell[0]).rstrip(" \0") if len(cell) else "" for cell in cells)
    return [text.removesuffix(".0") if value.dtype.kind == "f" else text for text in strings]


def write_mat(graph: Graph, path: Path) -> None:
    """Write `net_*`, `homo`, sparse `features` and a 1 × N `label`, the layout of CARE-GNN.

    That code requires symmetric 0/1 matrices, so directions and weights are written as `dir_*`.
    """
    from scipy.io import matlab

    n_edges = sum(relation.n_edges for relation in graph.relations.values())
    remedy = "write a .camo store, or omit the largest relation"
    if n_edges > _MAX_EDGES:
        raise CamostatsError(f".mat is limited to {_MAX_EDGES:,} edges, got {n_edges:,}; {remedy}")
    require_memory(4 * _BYTES_PER_EDGE * n_edges, f"writing {n_edges:,} edges to {path}", remedy)
    variables: dict[str, Any] = {
        "net_" + re.sub(r"[^a-z0-9]+", "_", name.lower())[:59]: relation.to_scipy().T
        for name, relation in graph.relations.items()
    }
    if len({name.replace("_", "") for name in variables} - {"net"}) < len(graph.relations):
        raise CamostatsError(
            f"MATLAB names allow only a to z and digits; rename: {format_list(graph.relations)}"
        )
    homo = sum(variables.values(), sp.csc_array((graph.n_nodes, graph.n_nodes)))
    for key, relation in zip(list(variables), graph.relations.values(), strict=True):
        if relation.directed is not None:
            variables[_DIRECTED_PREFIX + key.removeprefix("net_")] = relation.directed.to_scipy()
    variables["homo"] = homo
    variables["homo"].data[:] = 1
    node_arrays, feature_names = arrays.export_node_arrays(graph)
    variables |= node_arrays
    if feature_names:
        variables["features"] = sp.csc_array(variables["features"])
        variables["feature_names"] = np.array(feature_names)
    if graph.ids is not None:
        variables["node_ids"] = np.array(graph.ids, dtype=str)
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        try:
            matlab.savemat(file, variables, long_field_names=True)
        except (matlab.MatWriteError, OverflowError):
            raise CamostatsError("the features are too large for .mat; write a .camo") from None
