"""Validate the arguments of `Graph`, and convert them to the types that it stores."""

from collections.abc import Iterable, Mapping, Sized
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import ArrayLike

from camostats.core.names import normalize_relation_name
from camostats.core.node_index import NodeIndex
from camostats.core.relations.base import Relation, make_readonly
from camostats.core.relations.edges import EdgeRelation, build_from_matrix_entries, validate_matrix
from camostats.core.relations.entries import EdgeEntries, report_negative_relation
from camostats.core.strings import STRING_DTYPE
from camostats.errors import CamostatsError, format_list


def to_relations(
    name: str, matrix: Any, input_names: Iterable[str], label: str | None = None
) -> dict[str, Relation]:
    """Convert `matrix` to the relation `name`, and any negative entries to `NAME_negative`.

    `input_names` are all relation names of the input. Errors cite `label`, or else `name`.
    """
    if isinstance(matrix, Relation):
        return {name: matrix}
    try:
        matrix = validate_matrix(matrix)
        is_compressed = getattr(matrix, "format", None) in ("csr", "csc")
        matrix = matrix if is_compressed else sp.coo_array(matrix)
        if not matrix.data.min(initial=0) < 0:
            return {name: EdgeRelation.from_matrix(matrix)}
        parts = EdgeEntries.from_matrix(matrix).split_by_sign(name).items()
        relations = {key: build_from_matrix_entries(part, matrix.shape[0]) for key, part in parts}
    except CamostatsError as error:
        raise CamostatsError(f"relation {label or name}: {error}") from None
    report_negative_relation(name, input_names)
    return dict(relations)


def validate_relations(
    matrices: Mapping[str, Any], node_index: NodeIndex | None
) -> dict[str, Relation]:
    """Convert `matrices` to relations, requiring distinct names and equal node counts."""
    if not matrices:
        raise CamostatsError("relations is empty; a graph needs at least one relation")
    relations: dict[str, Relation] = {}
    for name, matrix in matrices.items():
        if isinstance(matrix, pd.DataFrame):  # align the rows, and then the columns
            axis_index = node_index or NodeIndex.from_count(len(matrix))
            matrix = axis_index.align(matrix, f"relation {name}")
            matrix = axis_index.align(matrix.T, f"the columns of relation {name}").T
        relations |= to_relations(str(name), matrix, map(str, matrices))
    if len({normalize_relation_name(str(name)) for name in matrices} - {""}) < len(matrices):
        raise CamostatsError(
            "relation names must not be empty, and must differ by more than letter case, dashes "
            f"and underscores: {format_list(matrices)}"
        )
    node_counts = {name: relation.n_nodes for name, relation in relations.items()}
    if len(set(node_counts.values())) > 1:
        sizes = format_list(f"{name} has {count:,}" for name, count in node_counts.items())
        raise CamostatsError(f"all relations must have the same number of nodes, but {sizes}")
    return relations


def align_node_data(values: Any, name: str, ids: Any, node_index: NodeIndex) -> Any:
    """Return `values` in node order. Columns of the same table as `ids` follow its index."""
    if isinstance(ids, pd.Series) and isinstance(values, pd.Series | pd.DataFrame):
        if values.index.equals(ids.index):
            return values
        has_same_rows = len(values) == len(ids) and values.index.isin(ids.index).all()
        if has_same_rows and values.index.is_unique and values.index.name == ids.index.name:
            return values.loc[ids.index]
    return node_index.align(values, name)


def check_length(name: str, values: Sized, n_nodes: int) -> None:
    """Raise unless the argument `name` has one row per node."""
    if len(values) != n_nodes:
        raise CamostatsError(f"{name} has {len(values):,} rows, expected {n_nodes:,}: one per node")


def validate_codes(name: str, values: ArrayLike, n_nodes: int, max_code: int) -> np.ndarray:
    """Return a read-only int8 copy of `values`: one integer from −1 to `max_code` per node."""
    codes = _to_node_vector(name, values, n_nodes)
    if not (is_valid := np.isin(codes, range(-1, max_code + 1))).all():
        raise CamostatsError(
            f"{name} contains {codes[~is_valid].tolist()[0]!r}, expected integers from 0 to "
            f"{max_code}, or -1 for unknown"
        )
    return make_readonly(codes, np.int8)


def validate_splits(values: ArrayLike | None, n_nodes: int) -> np.ndarray | None:
    """Return a read-only int8 matrix with a column per split, from one split or such a matrix."""
    if values is None:
        return None
    array = np.asarray(values)
    if array.ndim == 2 and (len(array) != n_nodes or not array.shape[1]):
        raise CamostatsError(
            f"split has shape {array.shape}, expected ({n_nodes},), or ({n_nodes}, K) for K splits"
        )
    columns = array.T if array.ndim == 2 else [array]
    codes = [validate_codes("split", column, n_nodes, max_code=2) for column in columns]
    return make_readonly(np.stack(codes), np.int8).T


def validate_numbers(name: str, values: ArrayLike | None, n_nodes: int) -> np.ndarray | None:
    """Return a read-only float64 copy of `values`. Dates become seconds since 1970."""
    if values is None:
        return None
    array = _to_node_vector(name, to_datetime64(values), n_nodes)
    if array.dtype.kind == "M":
        array = (array - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    elif array.dtype == object:
        array = np.where(pd.isna(array), np.nan, array)
    return make_readonly(array, np.float64)


def to_datetime64(values: Any) -> Any:
    """Convert pandas dates with a time zone to NumPy dates in UTC, and keep any other `values`."""
    has_zone = isinstance(getattr(values, "dtype", None), pd.DatetimeTZDtype)
    return pd.DatetimeIndex(values).tz_convert(None) if has_zone else values


def _to_node_vector(name: str, values: ArrayLike, n_nodes: int) -> np.ndarray:
    """Return a copy of the argument `name`, which must have the shape (`n_nodes`,)."""
    array = np.array(values)
    if array.shape != (n_nodes,):
        raise CamostatsError(f"{name} has shape {array.shape}, expected ({n_nodes},): one per node")
    return array


def validate_features(features: Any, index: pd.Index, *, copy: bool) -> pd.DataFrame:
    """Return `features` with `index`, distinct string names, and NumPy or categorical dtypes."""
    if features is None:
        return pd.DataFrame(index=index)
    if isinstance(features, pd.Series):
        features = features.to_frame()
    elif not isinstance(features, pd.DataFrame):
        matrix = features.toarray() if sp.issparse(features) else np.asarray(features)
        if matrix.ndim not in (1, 2) or matrix.dtype.kind not in "biuf":
            raise CamostatsError(
                f"features has dtype {matrix.dtype} and shape {matrix.shape}, expected a "
                "DataFrame, or real numbers with one row per node"
            )
        features = pd.DataFrame(matrix, copy=False)
    check_length("features", features, len(index))
    table = features.copy(deep=copy)
    table.columns, table.index = table.columns.map(str), index
    if table.columns.has_duplicates:
        duplicates = format_list(table.columns[table.columns.duplicated()])
        raise CamostatsError(f"feature names must be distinct, got duplicates: {duplicates}")
    for name, dtype in table.dtypes.items():
        if isinstance(dtype, pd.CategoricalDtype):
            if dtype.categories.dtype == object and dtype.categories.inferred_type == "string":
                categories = dtype.categories.astype(STRING_DTYPE)
                table[name] = table[name].cat.rename_categories(categories)
        elif not pd.api.types.is_numeric_dtype(dtype):
            table[name] = table[name].astype(STRING_DTYPE).astype("category")
        elif not isinstance(dtype, np.dtype):  # a nullable numeric dtype
            table[name] = table[name].to_numpy(dtype=np.float64, na_value=np.nan)
    return table
