"""Groups that only one value links, in a key such as a device id that few nodes share."""

import math
from collections.abc import Iterator

import numpy as np

from camostats.rings.bursts import find_bursts
from camostats.rings.candidates import MAX_LEAD_COUNT, Candidate
from camostats.rings.concentration import compute_rarity
from camostats.rings.incidence import MAX_HOUSEHOLD_SIZE
from camostats.rings.values import SharedValues

_MAX_SHARING_FRACTION = 0.5
_MIN_SIZE, _MAX_SIZE = 4, 100


def is_identifier(values: SharedValues) -> bool:
    """Return whether `values` are those of a key of which most nodes share no value."""
    n_nodes = values.holders.shape[1]
    return not values.are_edges and 0 < values.holders.nnz < _MAX_SHARING_FRACTION * n_nodes


def list_large_values(values: SharedValues) -> Iterator[Candidate]:
    """Yield the values with the most holders. The null keeps their sizes, so they have p = 1."""
    holders, sizes = values.holders, values.sizes
    indices = np.flatnonzero((sizes >= _MIN_SIZE) & (sizes <= _MAX_SIZE))
    first_holders = holders.indices[holders.indptr[indices]]
    priority = -math.log(holders.shape[1])  # below that of any group with several values
    for value in indices[np.lexsort((first_holders, -sizes[indices]))[:MAX_LEAD_COUNT]]:
        nodes = holders.indices[holders.indptr[value] : holders.indptr[value + 1]]
        yield Candidate("single-value", nodes, -math.inf, priority - 1 / len(nodes))


def find_arrival_bursts(values: SharedValues, time_bounds: np.ndarray) -> Iterator[Candidate]:
    """Yield the holders of a value that arrived together, if they are too many for a household."""
    holders = values.holders[values.sizes > MAX_HOUSEHOLD_SIZE]
    bounds = time_bounds[holders.indices, None]
    for entries, evidence in find_bursts(holders.indptr.astype(np.int64), bounds):
        if len(entries) > MAX_HOUSEHOLD_SIZE:
            rarity = compute_rarity(bounds[entries])
            yield Candidate("burst", holders.indices[entries], evidence, evidence, rarity=rarity)
