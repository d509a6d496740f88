"""Marginalization: each node's PageRank within each relation."""

import logging
from collections.abc import Iterable

import numpy as np
import pandas as pd

from camostats.cluster import Scheduler, open_engine
from camostats.core import DirectedRelation, Graph, PastRelation, Relation, has_mixed_currencies
from camostats.errors import CamostatsError, format_list
from camostats.features.statistic import Statistic
from camostats.features.structural.directed_solver import (
    DIRECTED_SOLVER_BYTES_PER_NODE,
    solve_directed_pagerank,
)
from camostats.features.structural.overlap import compute_paper_filter_mask
from camostats.features.structural.solver import SOLVER_BYTES_PER_NODE, solve_pagerank
from camostats.parallel import require_memory

log = logging.getLogger("camostats")


def pagerank(
    graph: Graph,
    relations: Iterable[str] | None = None,
    *,
    damping: float = 0.85,
    directed: bool = False,
    weighted: bool = False,
    paper_filter: bool = False,
    scheduler: Scheduler = None,
) -> pd.DataFrame:
    """Compute each node's PageRank within each relation.

    With N nodes, degrees d, and s the total PageRank of the isolated nodes::

        p(v) = (1 - damping) / N + damping * (s / N + sum of p(u) / d(u) over neighbours u of v)

    If `directed`, the sum is over the edges from u to v, d is the out-degree, and s belongs to the
    nodes without outgoing edges. If `weighted`, 1 / d(u) is the edge's fraction of u's weight.

    Parameters
    ----------
    graph : Graph
        The graph.
    relations : str or iterable of str, optional
        The relation names; by default, all that have the requested direction and weights.
    damping : float, default 0.85
        The probability of following an edge instead of teleporting; at least 0 and below 1.
    directed : bool, default False
        Follow each edge only from its source to its target.
    weighted : bool, default False
        Follow each edge in proportion to its weight. Unless `directed`, that is the sum of the
        weights of both directions.
    paper_filter : bool, default False
        Set to NaN the nodes with fewer than two neighbours in any relation, as the paper's
        Figure 2 does.
    scheduler : str or distributed.Client, optional
        Run the matrix products on Dask: a scheduler address, `"local"`, or a client.

    Returns
    -------
    pandas.DataFrame
        A row per node, and a column `pagerank_R` per relation R. Before filtering, each column
        sums to 1. `attrs` records `damping`, `directed`, `weighted` and `paper_filter`.

    Raises
    ------
    CamostatsError
        If one of `relations`, or by default every relation, lacks the direction or the weights.

    Notes
    -----
    Conjugate gradients run until each node's relative error is at most 1e-10, so the L1 error is
    at most 1e-9 for any N. A `CamostatsError` is raised after 10,000 iterations. Values closer than
    this accuracy are made exactly equal, so rounding errors never break a tie. If `directed` or
    `weighted`, the power method and BiCGSTAB reach the same L1 error, without a bound per node.

    Examples
    --------
    >>> import camostats as cs
    >>> star = cs.EdgeRelation.from_edges([0, 0, 0], [1, 2, 3], 4)
    >>> cs.pagerank(cs.Graph({"call": star}))["pagerank_call"].round(3).tolist()
    [0.48, 0.173, 0.173, 0.173]
    >>> pay = cs.EdgeRelation.from_edges([0, 0], [1, 2], 3, [90, 10], directed=True)
    >>> ranks = cs.pagerank(cs.Graph({"pay": pay}), directed=True, weighted=True)
    >>> ranks["pagerank_pay"].round(3).tolist()
    [0.26, 0.458, 0.282]
    """
    if not 0 <= damping < 1:
        raise CamostatsError(f"damping must be at least 0 and below 1, got {damping}")
    requested = [relations] if isinstance(relations, str) else relations or graph.relations
    names = list(dict.fromkeys(map(graph.resolve_relation_name, requested)))
    names = _select_qualified(graph, names, directed, weighted, is_required=bool(relations))
    columns = [Statistic("pagerank", (name,)).column for name in names]
    if any(isinstance(graph.relations[name], PastRelation) for name in names):
        log.warning("PageRank depends on later rows, so it is undefined for rows split by time")
        return pd.DataFrame(np.nan, graph.nodes, columns)
    solver_bytes = DIRECTED_SOLVER_BYTES_PER_NODE if directed or weighted else SOLVER_BYTES_PER_NODE
    require_memory(
        graph.n_nodes * (solver_bytes + 16 * len(names)),  # degrees and result columns
        f"PageRank of {graph.n_nodes:,} nodes",
        "take one relation at a time with --relation, or use a machine with more memory",
    )

    def solve_relation(name: str) -> np.ndarray:
        if not (directed or weighted):
            return solve_pagerank(graph.relations[name], damping, engine, name)
        variant = _get_variant(graph.relations[name], directed, weighted)
        return solve_directed_pagerank(variant, damping, engine, name)

    with open_engine(graph, scheduler) as engine:
        ranks = engine.map(solve_relation, {name: [graph.relations[name]] for name in names})
    table = pd.DataFrame(dict(zip(columns, ranks.values(), strict=True)), graph.nodes, copy=False)
    if paper_filter:
        table.loc[~compute_paper_filter_mask(graph)] = np.nan
    table.attrs.update(
        damping=damping, directed=directed, weighted=weighted, paper_filter=paper_filter
    )
    return table


def describe_pagerank_variant(table: pd.DataFrame | pd.Series) -> str:
    """Return a sentence if `table` holds directed or weighted PageRank, else ""."""
    words = [word for word in ("directed", "weighted") if table.attrs.get(word)]
    return f"PageRank is {' and '.join(words)}; degrees count both directions." if words else ""


def _select_qualified(
    graph: Graph, names: list[str], directed: bool, weighted: bool, *, is_required: bool
) -> list[str]:
    """Return the `names` that support the variant. Raise if none does, or one that is required."""
    obstacles = {
        name: f"{name} {obstacle}"
        for name in names
        if (obstacle := _find_obstacle(graph.relations[name], directed, weighted))
    }
    reasons = format_list(obstacles.values())
    if obstacles and (is_required or len(obstacles) == len(names)):
        options = " ".join(["--directed"] * directed + ["--weighted"] * weighted)
        raise CamostatsError(
            f"cannot apply {options}: relation {reasons}; directions and weights come from an edge "
            "list, or from `build --source --target --amount` with accounts as nodes"
        )
    if obstacles:
        log.warning(f"PageRank skips these relations: {reasons}")
    return [name for name in names if name not in obstacles]


def _find_obstacle(relation: Relation, directed: bool, weighted: bool) -> str | None:
    if directed and not relation.has_direction:
        return "has no direction"
    if weighted and not relation.has_weights:
        transfers = relation.transfers
        is_mixed = relation.has_direction and transfers and has_mixed_currencies(transfers)
        return "has amounts in several currencies" if is_mixed else "has no weights"
    return None


def _get_variant(relation: Relation, directed: bool, weighted: bool) -> DirectedRelation:
    edges = relation.directed
    assert edges is not None
    if not directed:
        return edges.symmetrized
    return edges if weighted else DirectedRelation(edges.indptr, edges.indices)
