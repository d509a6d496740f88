"""Random transfers with ties, missing values and several currencies, and graphs that hold them."""

import numpy as np

import camostats as cs
from camostats.core import Transfers


def make_transfers(seed, *, count=60, account_count=8, are_nodes=False, has_times=True):
    rng = np.random.default_rng(seed)
    sources, targets = rng.integers(-are_nodes, account_count, (2, count), np.int32)
    amounts, times = np.where(
        rng.random((2, count)) < 0.05, np.nan, rng.integers(0, 20, (2, count))
    )
    currencies = rng.choice(np.int16([0, 0, 0, 1, 1, -1]), count)
    times, names = times if has_times else None, ("USD", "JPY")
    return Transfers(sources, targets, account_count, amounts, times, currencies, names, are_nodes)


def create_transfer_graph(transfers, **attributes):
    if transfers.are_nodes:
        relation = cs.GroupRelation.from_keys(transfers.sources)
        attributes["times"] = transfers.times
    else:
        ends = transfers.sources, transfers.targets
        relation = cs.EdgeRelation.from_edges(*ends, transfers.account_count)
    relation.transfers = transfers
    return cs.Graph({"pay": relation}, **attributes)
