"""The statistics of the camouflage profile: their families, and their lookup by column name."""

from collections.abc import Hashable, Iterator
from functools import lru_cache
from itertools import combinations

from camostats.core import UNKNOWN, Graph, has_timed_rows
from camostats.errors import CamostatsError, format_list
from camostats.features.statistic import CustomStatistic, Statistic
from camostats.features.transfer.statistic import list_transfer_statistics

# The profile's family of each `Statistic.family`, in the order of the table.
PROFILE_FAMILIES = {
    "degree": "activity",
    "overlap": "alienation",
    "pagerank": "marginalization",
    "neighbour-degree": "neighbour-degree",
    "clustering": "clustering",
    "core-number": "core-number",
    "feature-distance": "feature-camouflage",
    "normal-share": "relation-camouflage",
    **dict.fromkeys(("gap", "active-time", "hold-time"), "timing"),
    **dict.fromkeys(
        ("amount-ratio", "mean-amount", "out-fraction", "pass-through", "reciprocity", "cycles"),
        "flow",
    ),
    "custom": "custom",
}
_RELATION_FAMILIES = (
    "degree", "pagerank", "neighbour-degree", "clustering", "core-number", "feature-distance",
    "normal-share",
)  # fmt: skip


def list_profile_statistics(graph: Graph) -> list[Statistic]:
    """List the statistics that the data of `graph` supports, in the order of `PROFILE_FAMILIES`."""
    is_supported = {
        "feature-distance": graph.features.shape[1] > 0,
        "normal-share": (graph.labels != UNKNOWN).any(),
    }
    candidates = *_iterate_relation_statistics(*graph.relations), *_iterate_event_statistics(graph)
    statistics = [entry for entry in candidates if is_supported.get(entry.family, True)]
    return sorted(statistics, key=lambda statistic: list(PROFILE_FAMILIES).index(statistic.family))


def resolve_statistic(graph: Graph, column: Hashable) -> Statistic:
    """Return the statistic of the profile that is named `column`, or else a `CustomStatistic`."""
    matches = _index_relation_statistics(*graph.relations).get(column) or [
        statistic for statistic in _iterate_event_statistics(graph) if statistic.column == column
    ]
    if len(matches) > 1:
        titles = format_list(statistic.title for statistic in matches)
        raise CamostatsError(
            f"column {column} is ambiguous between {titles}; remove `_` from the relation names"
        )
    return matches[0] if matches else CustomStatistic("custom", feature=str(column))


def _iterate_relation_statistics(*names: str) -> Iterator[Statistic]:
    yield from (Statistic(family, (name,)) for family in _RELATION_FAMILIES for name in names)
    yield from (Statistic("overlap", pair) for pair in combinations(names, 2))


def _iterate_event_statistics(graph: Graph) -> Iterator[Statistic]:
    """Yield the statistics of timing and flow, none of which has a window."""
    families = [family for family, name in PROFILE_FAMILIES.items() if name in ("timing", "flow")]
    transfer_statistics = list_transfer_statistics(graph, [], families)
    yield from transfer_statistics
    if has_timed_rows(graph):
        for family in ["gap"] + ["amount-ratio"] * (graph.amounts is not None):
            yield from (Statistic(family, (name,)) for name in graph.relations)
    elif graph.times is not None and not transfer_statistics:
        yield Statistic("active-time")


@lru_cache(maxsize=8)
def _index_relation_statistics(*names: str) -> dict[Hashable, list[Statistic]]:
    index: dict[Hashable, list[Statistic]] = {}
    reversed_pairs = (Statistic("overlap", pair) for pair in combinations(names[::-1], 2))
    for statistic in (*_iterate_relation_statistics(*names), *reversed_pairs):
        index.setdefault(statistic.column, []).append(statistic)
    return index
