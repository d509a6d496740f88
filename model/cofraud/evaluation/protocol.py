"""The splits and seeds of an evaluation, which all of its methods share."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from camostats.core import UNKNOWN, Graph, has_timed_rows
from camostats.errors import CamostatsError, collect_warnings
from cofraud.base import UNASSIGNED, Split, splits

_DEFAULT_SEED_COUNT = 5
_MAX_RATIO_GAP = (
    2  # a larger factor between given splits' training ratios separates their summaries
)

# The columns of `Evaluation.runs` that identify a split, and its function of the seed.
_SplitSource = tuple[dict[str, Any], Callable[[int], Split]]


@dataclass(frozen=True)
class Protocol:
    """An iterable of splits, each with its key columns of `Evaluation.runs`, including `seed`.

    A split is drawn only when it is reached, so memory does not grow with the number of seeds.
    """

    sources: list[_SplitSource]
    seeds: list[int]
    description: str
    has_fixed_test_nodes: bool

    def __len__(self) -> int:
        return len(self.sources) * len(self.seeds)

    def __iter__(self) -> Iterator[tuple[dict[str, Any], Split]]:
        for (keys, make_split), seed in product(self.sources, self.seeds):
            with collect_warnings(silent=True):  # `create_protocol` has logged the messages
                split = make_split(seed)
            yield keys | {"seed": seed}, split


def create_protocol(
    graph: Graph,
    *,
    train_ratios: float | Iterable[float] = 0.4,
    label_count: int | Iterable[int] | None = None,
    seeds: int | Iterable[int] | None = None,
    split_by: str | None = None,
    split_by_time: bool | None = None,
    split: Split | Iterable[Split] | None = None,
) -> Protocol:
    """Return the protocol for these arguments of `evaluate`, and check each first split."""
    if split is not None and label_count is not None:
        raise CamostatsError("a given split defines the training nodes; omit label_count")
    default_seed_count = _DEFAULT_SEED_COUNT
    if split is None:
        if split_by_time is None:
            split_by_time = graph.times is not None and not split_by
        sources = _list_drawn_splits(graph, train_ratios, label_count, split_by, split_by_time)
        is_shuffled = not (split_by or split_by_time)
        description = "stratified splits" if is_shuffled else f"split by {split_by or 'time'}"
        has_fixed_test_nodes = split_by_time and has_timed_rows(graph)
    else:
        given_splits = [item.validate(graph) for item in to_distinct_list(split)]
        sources, description = _list_given_splits(graph, given_splits), "one given split"
        if len(given_splits) > 1:
            default_seed_count, description = 1, "given splits"
        has_fixed_test_nodes = all(
            np.array_equal(s.test, given_splits[0].test) for s in given_splits
        )
    seeds = default_seed_count if seeds is None else seeds
    seeds = to_distinct_list(map(int, seeds if isinstance(seeds, Iterable) else range(seeds)))
    if not (sources and seeds):
        raise CamostatsError(
            "seeds, and train_ratios, label_count or split, each need at least one value, "
            f"got {len(seeds)} and {len(sources)}"
        )
    for _, make_split in sources:  # reject an invalid split before any training
        make_split(seeds[0])
    return Protocol(sources, seeds, description, has_fixed_test_nodes)


def format_split_keys(keys: dict[str, Any]) -> str:
    """Describe the keys of a split for a progress message, as in "40%, seed 0"."""
    size = (
        f"{keys['label_count']} labels" if "label_count" in keys else f"{keys['train_ratio']:.0%}"
    )
    return ", ".join(
        [size, *(f"{name} {keys[name]}" for name in ("split", "seed") if name in keys)]
    )


def to_distinct_list(values: Any) -> list[Any]:
    """Return the distinct elements of an iterable, or a scalar or a string as a list."""
    is_scalar = isinstance(values, str) or not isinstance(values, Iterable)
    return [values] if is_scalar else list(dict.fromkeys(values))


def _list_drawn_splits(
    graph: Graph,
    train_ratios: float | Iterable[float],
    label_counts: int | Iterable[int] | None,
    group_by: str | None,
    by_time: bool,
) -> list[_SplitSource]:
    def draw_split(seed: int, **size: Any) -> Split:
        split = splits.split(graph, seed=seed, group_by=group_by, by_time=by_time, **size)
        [(name, value)] = size.items()
        _require_test_classes(graph, split, f"at {name} {value:g}", f"lower {name}")
        return split

    if label_counts is None:
        return [
            ({"train_ratio": ratio}, partial(draw_split, train_ratio=ratio))
            for ratio in to_distinct_list(train_ratios)
        ]
    labelled_count = max(np.count_nonzero(graph.labels != UNKNOWN), 1)
    return [
        (
            {"train_ratio": count / labelled_count, "label_count": count},
            partial(draw_split, label_count=count),
        )
        for count in to_distinct_list(label_counts)
    ]


def _list_given_splits(graph: Graph, given_splits: list[Split]) -> list[_SplitSource]:
    """Return the sources. Those of similar size share their mean `train_ratio`, as one summary."""
    ratios = np.array([len(s.train) / np.sum(s.parts != UNASSIGNED) for s in given_splits])
    levels = np.unique(ratios)
    groups = np.searchsorted(levels[1:][levels[1:] > _MAX_RATIO_GAP * levels[:-1]], ratios, "right")
    sources: list[_SplitSource] = []
    for index, split in enumerate(given_splits):
        _require_test_classes(graph, split, f"in given split {index}", "change the split")
        keys = {"train_ratio": round(float(ratios[groups == groups[index]].mean()), 3)}
        keys |= {"split": index} if len(given_splits) > 1 else {}
        sources.append((keys, partial(lambda split, _seed: split, split)))
    return sources


def _require_test_classes(graph: Graph, split: Split, location: str, remedy: str) -> None:
    if len(np.unique(graph.labels[split.test])) < 2:
        raise CamostatsError(
            f"{location} the test nodes lack a class, expected both fraud and normal; label more "
            f"nodes, or {remedy}"
        )
