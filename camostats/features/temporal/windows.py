"""Choose the lengths of the time windows from the rhythm and the span of the data."""

import numpy as np

from camostats.core import Graph, PastRelation
from camostats.features.windows import GAP_QUANTILE, select_round_windows

_MAX_SAMPLE_SIZE = 200_000  # gaps per key


def choose_windows(view: Graph) -> list[float]:
    """Return up to four round window lengths for a result of `create_past_view`.

    They range from the shortest that holds the previous row of a key for a quarter of the rows, to
    the longest that is at most a third of the data's span.
    """
    assert view.times is not None
    quantiles = []
    for relation in view.relations.values():
        assert isinstance(relation, PastRelation)
        members, offsets = relation.histories.members, relation.histories.offsets
        step = 1 + len(members) // _MAX_SAMPLE_SIZE
        positions = np.setdiff1d(np.arange(1, len(members), step), offsets, assume_unique=True)
        gaps = view.times[members[positions]] - view.times[members[positions - 1]]
        if len(gaps := gaps[gaps > 0]):
            quantiles.append(np.quantile(gaps, GAP_QUANTILE))
    if not quantiles:
        return []
    span = np.nanmax(view.times) - np.nanmin(view.times)
    return select_round_windows(quantiles, span, view.time_zone)
