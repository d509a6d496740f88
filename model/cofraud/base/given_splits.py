"""Splits that are given in a table, or stored with a graph."""

import logging
from os import PathLike

import numpy as np
import pandas as pd

from camostats import io
from camostats.core import UNKNOWN, Graph
from camostats.errors import CamostatsError, collect_warnings
from cofraud.base.splits import FUTURE_WARNING, Split, assign_stratified
from cofraud.base.time_splits import TRAIN, VALIDATION

log = logging.getLogger("camostats")


def read_split(graph: Graph, source: str | PathLike[str] | pd.DataFrame) -> Split:
    """Read a split from a table, such as `camostats predict` writes.

    If the table has no validation nodes, a stratified third of its training nodes are used.

    Parameters
    ----------
    graph : Graph
        The graph whose nodes the table names.
    source : str, path-like or pandas.DataFrame
        A table with the columns `node` and `split` ("train", "validation" or "test"). Of several
        splits, as for `read_splits`, the first is read.

    Returns
    -------
    Split
        Nodes that are unlabelled or absent from the table are unassigned.

    Examples
    --------
    >>> import pandas as pd, camostats as cs, cofraud
    >>> graph = cs.synthetic(200, fraud_rate=0.3)
    >>> table = pd.DataFrame({"node": range(150), "split": ["train", "validation", "test"] * 50})
    >>> cofraud.read_split(graph, table)
    <Split: 50 train, 50 validation, 50 test>
    """
    return _ensure_validation_set(graph, io.read_split_codes(graph, source))


def stored_split(graph: Graph) -> Split:
    """Return the split that is stored with a graph, such as the masks of a DGL file.

    If it has no validation nodes, a stratified third of its training nodes are used.

    Parameters
    ----------
    graph : Graph
        A graph whose `split` is not None. That is the first, if it stores several.

    Returns
    -------
    Split
        Unlabelled nodes are unassigned.

    Examples
    --------
    >>> import camostats as cs, cofraud
    >>> graph = cs.synthetic(150, fraud_rate=0.3).replace(split=[0, 1, 2] * 50)
    >>> cofraud.stored_split(graph)
    <Split: 50 train, 50 validation, 50 test>
    """
    return _ensure_validation_set(graph, io.get_stored_split_codes(graph))


def read_splits(graph: Graph, source: str | PathLike[str] | pd.DataFrame) -> list[Split]:
    """Read every split of a table, as `read_split` reads the first.

    Parameters
    ----------
    graph : Graph
        The graph whose nodes the table names.
    source : str, path-like or pandas.DataFrame
        A table with `node`, and a column per split: `split`, or `split_K` for any number K.

    Returns
    -------
    list of Split
        That of `split`, and then the others in the order of K.

    Examples
    --------
    >>> import pandas as pd, camostats as cs, cofraud
    >>> names = ["train", "validation", "test"] * 50
    >>> table = pd.DataFrame({"node": range(150), "split_0": names, "split_1": names[::-1]})
    >>> len(cofraud.read_splits(cs.synthetic(200, fraud_rate=0.3), table))
    2
    """
    return _create_given_splits(graph, io.read_split_matrix(graph, source))


def stored_splits(graph: Graph) -> list[Split]:
    """Return every split that is stored with a graph, as `stored_split` returns the first.

    Parameters
    ----------
    graph : Graph
        A graph whose `splits` is not None.

    Returns
    -------
    list of Split
        One per column of `graph.splits`.

    Examples
    --------
    >>> import camostats as cs, cofraud
    >>> graph = cs.synthetic(150, fraud_rate=0.3).replace(split=[[0, 2], [1, 1], [2, 0]] * 50)
    >>> [split.train[:3].tolist() for split in cofraud.stored_splits(graph)]
    [[0, 3, 6], [2, 5, 8]]
    """
    return _create_given_splits(graph, io.get_stored_split_matrix(graph))


def _create_given_splits(graph: Graph, matrix: np.ndarray) -> list[Split]:
    """Return a split per column of codes, and log each distinct warning once."""
    results = []
    with collect_warnings(silent=True) as messages:
        for index, codes in enumerate(matrix.T):
            try:
                results.append(_ensure_validation_set(graph, codes.copy()))
            except CamostatsError as error:
                raise CamostatsError(f"in given split {index}, {error}") from None
    for message in messages:
        log.warning(message)
    return results


def _ensure_validation_set(graph: Graph, codes: np.ndarray) -> Split:
    rows = np.flatnonzero((codes == TRAIN) & (graph.labels != UNKNOWN))
    if len(rows) and not np.any(codes == VALIDATION):
        log.warning("The split has no validation nodes, so a third of its training nodes validate")
        groups = np.arange(len(rows))
        codes[rows] = assign_stratified(groups, graph.labels[rows], np.array([2 / 3]), seed=0)
    result = Split(codes).validate(graph)
    if graph.times is not None and result.until is None:
        log.warning(
            f"The given split does not test on the latest rows of {graph.name}, {FUTURE_WARNING}"
        )
    return result
