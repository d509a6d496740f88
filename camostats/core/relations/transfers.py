"""The directed, timed payments from which a relation was derived."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from camostats.core.relations.arrays import MAX_NODES
from camostats.core.relations.directed import DeferredRelation, DirectedRelation


@dataclass(frozen=True, eq=False, repr=False)
class Transfers:
    """Payments between accounts, in any order, as `Relation.transfers`.

    The arrays have shape (transfers,), and must not be modified. A pair of accounts can occur many
    times, and an account can pay itself.

    Parameters
    ----------
    sources, targets : numpy.ndarray of int32
        The paying and the receiving account, from 0 to `account_count` − 1.
    account_count : int
        The number of accounts.
    amounts : numpy.ndarray of float64, optional
        The non-negative amounts. NaN is unknown.
    times : numpy.ndarray of float64, optional
        The times, as in `Graph.times`. NaN is unknown.
    currencies : numpy.ndarray of int16, optional
        An index into `currency_names` for each amount, or −1 for another or an unknown currency.
        Default: all amounts have one currency.
    currency_names : tuple of str, optional
        The currencies of the first table that the recipe read, the most frequent first.
    are_nodes : bool, default False
        If true, transfer i is node i of the graph, and an account is −1 where it is unknown.
        Otherwise account i is node i.

    Examples
    --------
    >>> import pandas as pd
    >>> import camostats as cs
    >>> table = pd.DataFrame({"payer": ["a", "a"], "payee": ["b", "b"], "paid": [5, 7]})
    >>> graph = cs.build(table, source="payer", target="payee", amount="paid")
    >>> graph["transfers"].n_edges, graph["transfers"].transfers.amounts.tolist()
    (1, [5.0, 7.0])
    """

    sources: np.ndarray
    targets: np.ndarray
    account_count: int
    amounts: np.ndarray | None = None
    times: np.ndarray | None = None
    currencies: np.ndarray | None = None
    currency_names: tuple[str, ...] = ()
    are_nodes: bool = False

    def __len__(self) -> int:
        return len(self.sources)

    def __repr__(self) -> str:
        return f"<Transfers: {len(self):,} between {self.account_count:,} accounts>"


def get_transfer_arrays(transfers: Transfers) -> dict[str, np.ndarray]:
    """Return the arrays of `transfers` that are not None, by field name."""
    names = "sources", "targets", "amounts", "times", "currencies"
    return {name: array for name in names if (array := getattr(transfers, name)) is not None}


def has_mixed_currencies(transfers: Transfers) -> bool:
    """Return whether the known amounts have several currencies, or one that is not identified."""
    if transfers.amounts is None or transfers.currencies is None:
        return False
    codes = transfers.currencies[~np.isnan(transfers.amounts)]
    return len(codes) > 0 and not 0 <= codes.min() == codes.max()


def defer_directed_relation(transfers: Transfers) -> DeferredRelation:
    """Return the ordered pairs of accounts, weighted by their amounts if those can be summed."""
    has_weights = transfers.amounts is not None and not has_mixed_currencies(transfers)
    return DeferredRelation(partial(_sum_transfers, transfers, has_weights), True, has_weights)


def _sum_transfers(transfers: Transfers, has_weights: bool) -> DirectedRelation:
    amounts = transfers.amounts if has_weights else None
    weights = None if amounts is None else np.where(np.isnan(amounts), 0, amounts)
    endpoints = transfers.sources, transfers.targets
    return DirectedRelation.from_edges(*endpoints, transfers.account_count, weights)


def check_transfers(transfers: Transfers, n_nodes: int) -> None:
    """Raise `ValueError` unless `transfers` meets its contract in a graph of `n_nodes` nodes."""
    dtypes = {"sources": "i4", "targets": "i4", "amounts": "f8", "times": "f8", "currencies": "i2"}
    first_account = -1 if transfers.are_nodes else 0
    bounds = {
        "sources": (first_account, transfers.account_count),
        "targets": (first_account, transfers.account_count),
        "amounts": (0, np.inf),
        "currencies": (-1, len(transfers.currency_names)),
    }
    node_count = len(transfers) if transfers.are_nodes else transfers.account_count
    if node_count != n_nodes or not 0 <= transfers.account_count <= MAX_NODES:
        raise ValueError("the transfers and the graph have different nodes")
    for name, array in get_transfer_arrays(transfers).items():
        is_valid = array.dtype == dtypes[name] and len(array) == len(transfers)
        if is_valid and name in bounds:
            is_valid = not ((array < bounds[name][0]) | (array >= bounds[name][1])).any()
        if not is_valid:
            raise ValueError(f"invalid {name} in the transfers")


def select_transfers(transfers: Transfers, nodes: np.ndarray) -> Transfers:
    """Return the transfers of the subgraph in which the distinct `nodes[i]` becomes node i."""
    arrays = get_transfer_arrays(transfers)
    if transfers.are_nodes:
        return replace(transfers, **{name: array[nodes] for name, array in arrays.items()})  # type: ignore[arg-type]
    new_indices = np.full(transfers.account_count, -1, np.int32)
    new_indices[nodes] = np.arange(len(nodes))
    arrays |= {name: new_indices[arrays[name]] for name in ("sources", "targets")}
    mask = (arrays["sources"] >= 0) & (arrays["targets"] >= 0)
    changes = {name: array[mask] for name, array in arrays.items()}
    return replace(transfers, account_count=len(nodes), **changes)  # type: ignore[arg-type]
