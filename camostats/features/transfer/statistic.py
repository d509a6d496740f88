"""The transfer families, and the records that identify their columns."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from camostats.core import Graph, Transfers
from camostats.features.statistic import Statistic, Window, create_windows
from camostats.features.transfer.index import DIRECTIONS, list_currencies
from camostats.features.transfer.patterns import CYCLE_LENGTHS, SCATTER_GATHER_ROLES

TRANSFER_AMOUNT_FAMILIES = ("total-amount", "mean-amount", "min-amount", "max-amount")
_COUNT_FAMILIES = ("transfer-count", "partners", "pair-count")
_STRUCTURE_FAMILIES = ("reciprocity", "triangles", "clustering")
_TIME_FAMILIES = ("account-age", "idle-time", "active-time")
TRANSFER_FAMILIES = (
    *_COUNT_FAMILIES, *TRANSFER_AMOUNT_FAMILIES, "amount-variation", *_TIME_FAMILIES, "burst",
    "fan", *_STRUCTURE_FAMILIES, "out-fraction", "pass-through", "hold-time", "cycles",
    "scatter-gather", "partner-mean",
)  # fmt: skip
# The families for graphs whose nodes are transfers. The last reads labels.
ROW_TRANSFER_FAMILIES = (
    "transfer-count", "total-amount", "fan", "pass-through", "hold-time", "cycles",
    "scatter-gather", "fraud-exposure",
)  # fmt: skip


@dataclass(frozen=True)
class TransferStatistic(Statistic):
    """A statistic of the transfers of one relation.

    `role` is an account of a transfer ("source" or "target"), or its part in a scatter-gather.
    `direction` is "in" or "out", seen from the account. `size` is the length of a cycle. Amounts
    that are not in `currency` count as unknown. The family "partner-mean" averages `inner` over the
    partners in `direction`.
    """

    role: str | None = None
    direction: str | None = None
    size: int | None = None
    currency: str | None = None
    inner: "TransferStatistic | None" = None

    @property
    def column(self) -> str:
        """The column name, such as `fan_in_transfers_7d` or `payees_cycles_3_transfers_30d`."""
        if self.inner:
            return f"{'payers' if self.direction == 'in' else 'payees'}_{self.inner.column}"
        parts = (
            self.family.replace("-", "_"), self.role, self.direction, self.size, self.currency,
            *self.relations, self.window and self.window.text,
        )  # fmt: skip
        return "_".join(str(part) for part in parts if part is not None)

    @property
    def scope(self) -> str:
        """The part of `title` that follows the family, such as `incoming EUR transfers`."""
        direction = {"in": "incoming", "out": "outgoing"}.get(self.direction or "")
        parts = (
            self.role,
            direction,
            self.size and f"of {self.size}",
            self.currency,
            *self.relations,
        )
        return " ".join(map(str, filter(None, parts)))

    def to_dict(self) -> dict[str, Any]:
        return {
            "family": self.family,
            "relations": list(self.relations),
            "window": self.window and list(self.window),
            "currency": self.currency,
            "role": self.role,
            "direction": self.direction,
            "size": self.size,
            "inner": self.inner and self.inner.to_dict(),
        }

    @staticmethod
    def from_dict(state: Mapping[str, Any]) -> "TransferStatistic":
        return TransferStatistic(
            state["family"],
            tuple(state["relations"]),
            window=state["window"] and Window(*state["window"]),
            currency=state["currency"],
            role=state["role"],
            direction=state["direction"],
            size=state["size"],
            inner=state["inner"] and TransferStatistic.from_dict(state["inner"]),
        )


def list_transfer_statistics(
    graph: Graph, windows: Sequence[float], families: Collection[str], *, needs_times: bool = False
) -> list[TransferStatistic]:
    """List the statistics of `families` for each relation that has transfers, in column order.

    If `needs_times`, transfers without times are skipped, because each would read all others.
    """
    statistics = []
    for name, relation in graph.relations.items():
        transfers = relation.transfers
        if transfers is not None and not (needs_times and transfers.times is None):
            iterate = (
                _iterate_row_statistics if transfers.are_nodes else _iterate_account_statistics
            )
            finite = [] if transfers.times is None else create_windows(windows, graph.time_zone)
            statistics += list(iterate(TransferStatistic("", (name,)), transfers, finite))
    return [statistic for statistic in statistics if statistic.family in families]


def _vary_fields(base: TransferStatistic, **choices: Sequence[Any]) -> list[TransferStatistic]:
    """Return `base` with each combination of the `choices` for its fields."""
    return [
        replace(base, **dict(zip(choices, values, strict=True)))
        for values in product(*choices.values())
    ]


def _iterate_account_statistics(
    base: TransferStatistic, transfers: Transfers, windows: list[Window]
) -> Iterator[TransferStatistic]:
    currencies, has_times = list_currencies(transfers), transfers.times is not None
    timed_currencies, longest = currencies * has_times, [None, *windows][-1:]
    amount_families = (*TRANSFER_AMOUNT_FAMILIES, "amount-variation")
    statistics = [
        *_vary_fields(
            base, family=_COUNT_FAMILIES + _TIME_FAMILIES * has_times, direction=DIRECTIONS
        ),
        *_vary_fields(base, currency=currencies, direction=DIRECTIONS, family=amount_families),
        *_vary_fields(base, direction=DIRECTIONS, window=windows, family=["burst", "fan"]),
        *_vary_fields(base, family=_STRUCTURE_FAMILIES),
        *_vary_fields(base, family=["out-fraction"], currency=currencies),
        *_vary_fields(
            base, family=["pass-through"], currency=timed_currencies, window=[*windows, None]
        ),
        *_vary_fields(base, family=["hold-time"], currency=timed_currencies),
        *_vary_fields(base, family=["cycles"], size=CYCLE_LENGTHS, window=longest),
        *_vary_fields(base, family=["scatter-gather"], role=SCATTER_GATHER_ROLES, window=longest),
    ]
    yield from statistics
    # Partners are summarised at one window per family: the shortest for bursts.
    inner = [
        entry
        for entry in statistics
        if entry.window in (None, *(windows[:1] if entry.family == "burst" else longest))
    ]
    yield from _vary_fields(base, family=["partner-mean"], direction=DIRECTIONS, inner=inner)


def _iterate_row_statistics(
    base: TransferStatistic, transfers: Transfers, windows: list[Window]
) -> Iterator[TransferStatistic]:
    currencies, all_windows = list_currencies(transfers), [*windows, None]
    for role, direction, window in product(("source", "target"), DIRECTIONS, all_windows):
        entry = replace(base, role=role, direction=direction, window=window)
        yield replace(entry, family="fan")
        # The temporal families cover a source's payments and a target's receipts, in one currency.
        is_covered = (role == "source") == (direction == "out")
        if not is_covered:
            yield from _vary_fields(entry, family=["transfer-count", "fraud-exposure"])
        yield from _vary_fields(entry, family=["total-amount"], currency=currencies[is_covered:])
    if transfers.times is not None:
        yield from _vary_fields(
            base, family=["pass-through"], currency=currencies, window=all_windows
        )
        yield replace(base, family="hold-time")
    longest = [None, *windows][-1:]
    yield from _vary_fields(base, family=["cycles"], size=CYCLE_LENGTHS, window=longest)
    yield from _vary_fields(base, family=["scatter-gather"], window=longest)
