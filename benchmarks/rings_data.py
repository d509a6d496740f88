"""Generators of accounts and transfers with planted rings, and with groups that are not rings."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import camostats as cs

TRANSFER_COLUMNS = {"source": "sender", "target": "receiver", "amount": "amount", "time": "time"}
_DAY_COUNT = 360


@dataclass(frozen=True)
class TableSettings:
    """The settings of `generate_accounts`. Ranges are inclusive."""

    account_count: int = 20_000
    key_count: int = 5
    ring_count: int = 20
    ring_sizes: tuple[int, int] = (10, 40)
    ring_key_count: int = 3
    members_per_value: tuple[float, float] = (3, 6)
    ring_noise: float = 0.1  # the probability that a member lacks a value of its ring
    reused_value_rate: float = 0.0  # the probability that a ring's value has other holders
    household_fraction: float = 0.3
    household_sizes: tuple[int, int] = (2, 5)
    household_sharing: float = 0.7  # the probability of sharing, per member and key
    household_value_count: int = 1  # per key
    popular_fraction: float = 0.15
    zipf_exponent: float = 1.0
    collision_fraction: float = 0.05  # the cells that share a value with about one random account
    missing_fraction: float = 0.05
    office_count: int = 0  # groups of 15 to 80 that share one value in each of three keys
    town_size: int = 0  # if positive, add a city, and a postcode and a branch within it


def generate_accounts(settings: TableSettings, seed: int) -> tuple[pd.DataFrame, list[np.ndarray]]:
    """Return a table of integer keys in random row order, with −1 if missing, and its rings."""
    rng = np.random.default_rng(seed)
    count, key_count = settings.account_count, settings.key_count
    shape = (count, key_count)
    # Each source of values has its own multiple of `count`. Row i starts with the unique value i.
    keys = np.tile(np.arange(count)[:, None], key_count)
    weights = np.arange(1, max(count // 20, 2)) ** -settings.zipf_exponent
    popular_values = count + rng.choice(len(weights), shape, p=weights / weights.sum())
    keys = np.where(rng.random(shape) < settings.popular_fraction, popular_values, keys)
    pool_size = max(int(settings.collision_fraction * count), 1)
    colliding_values = 2 * count + rng.integers(pool_size, size=shape)
    keys = np.where(rng.random(shape) < settings.collision_fraction, colliding_values, keys)

    sizes = rng.integers(*settings.household_sizes, size=count, endpoint=True)
    first_rows = np.repeat(np.cumsum(sizes) - sizes, sizes)
    first_rows = first_rows[: int(settings.household_fraction * count)]
    household_shape = (len(first_rows), key_count)
    value_rows = first_rows[:, None] + rng.integers(
        settings.household_value_count, size=household_shape
    )
    value_rows = np.minimum(value_rows, count - 1)
    is_shared = rng.random(household_shape) < settings.household_sharing
    household_values = keys[value_rows, np.arange(key_count)]
    keys[: len(first_rows)][is_shared] = household_values[is_shared]

    unused_rows, next_value, rings = rng.permutation(count), 3 * count, []
    for index in range(settings.ring_count + settings.office_count):
        is_ring = index < settings.ring_count
        size = rng.integers(*settings.ring_sizes if is_ring else (15, 80), endpoint=True)
        rows, unused_rows = unused_rows[:size], unused_rows[size:]
        for key in rng.choice(key_count, min(settings.ring_key_count, key_count), replace=False):
            value_count = max(round(size / rng.uniform(*settings.members_per_value)), 2)
            values = next_value + np.arange(value_count if is_ring else 1)
            next_value += value_count
            is_reused = rng.random(len(values)) < settings.reused_value_rate
            values[is_reused] = rng.choice(keys[:, key], is_reused.sum())
            holders = rows[rng.random(size) >= settings.ring_noise]
            keys[holders, key] = rng.choice(values, len(holders))
        rings += [rows] * is_ring
    keys[rng.random(shape) < settings.missing_fraction] = -1

    table = pd.DataFrame(keys, columns=[f"key{index}" for index in range(key_count)])
    if settings.town_size:
        homes = np.append(first_rows, np.arange(len(first_rows), count))
        cities = rng.integers(max(count // settings.town_size, 1), size=count)[homes]
        postcodes = 10 * cities + rng.integers(10, size=count)[homes]
        branches = 5 * cities + rng.integers(5, size=count)
        table = table.assign(city=cities, postcode=postcodes, branch=branches)
    new_rows = rng.permutation(count)
    return table.iloc[np.argsort(new_rows)].reset_index(drop=True), [new_rows[r] for r in rings]


def sample_settings(seed: int) -> TableSettings:
    """Return settings with every parameter of the background and of the rings drawn at random."""
    rng = np.random.default_rng(seed)
    key_count, members_per_value = int(rng.integers(3, 9)), rng.uniform(2.5, 8)
    return TableSettings(
        account_count=int(10 ** rng.uniform(3.6, 4.8)),
        key_count=key_count,
        ring_key_count=min(int(rng.integers(3, 5)), key_count),
        members_per_value=(members_per_value, 1.5 * members_per_value),
        ring_noise=rng.uniform(0, 0.25),
        reused_value_rate=rng.choice([0, 0.2]),
        household_fraction=rng.uniform(0.1, 0.8),
        household_sizes=(2, int(rng.integers(3, 9))),
        household_sharing=rng.uniform(0.4, 1),
        household_value_count=int(rng.integers(1, 3)),
        popular_fraction=rng.uniform(0, 0.5),
        zipf_exponent=rng.uniform(0.6, 1.4),
        collision_fraction=rng.uniform(0, 0.3),
        missing_fraction=rng.uniform(0, 0.1),
        office_count=int(rng.choice([0, 10])),
        town_size=int(rng.choice([0, 0, 200, 2000])),
    )


def build_account_graph(table: pd.DataFrame) -> cs.Graph:
    return cs.Graph({name: cs.GroupRelation.from_keys(keys) for name, keys in table.items()})


def generate_transfers(
    account_count: int, pattern_count: int, seed: int
) -> tuple[pd.DataFrame, dict[str, list[np.ndarray]]]:
    """Return transfers, and the accounts of `pattern_count` cycles, fan-ins and fan-outs each.

    The background has payments among friends, merchants with their own prices, and payrolls.
    """
    rng = np.random.default_rng(seed)
    parts = []

    def add_transfers(*columns: object) -> None:
        arrays = np.broadcast_arrays(*columns)
        names = TRANSFER_COLUMNS.values()
        parts.append(pd.DataFrame({n: a.ravel() for n, a in zip(names, arrays, strict=True)}))

    def sample_accounts(count: int) -> np.ndarray:
        return rng.choice(account_count, count, replace=False)

    count, activities = 3 * account_count, rng.lognormal(0, 0.8, account_count)
    merchants = sample_accounts(account_count // 100)
    popularities = 1 / np.arange(1, len(merchants) + 1)
    for kind in "random", "friend", "merchant":
        senders = rng.choice(account_count, count, p=activities / activities.sum())
        receivers, amounts = rng.permutation(senders), rng.lognormal(4.5, 1.2, count)
        if kind == "friend":
            receivers = np.minimum(
                senders // 6 * 6 + rng.integers(6, size=count), account_count - 1
            )
        elif kind == "merchant":
            indices = rng.choice(len(merchants), count, p=popularities / popularities.sum())
            prices = rng.lognormal(3.5, 1, len(merchants))[indices]
            receivers, amounts = merchants[indices], prices * rng.lognormal(0, 0.3, count)
        add_transfers(senders, receivers, amounts, rng.uniform(0, _DAY_COUNT, count))
    for employer in sample_accounts(account_count // 200):
        employees = sample_accounts(rng.integers(5, 60))[:, None]
        paydays = np.arange(rng.integers(30), _DAY_COUNT, 30.0)
        add_transfers(employer, employees, rng.lognormal(7.5, 0.3, employees.shape), paydays)

    patterns: dict[str, list[np.ndarray]] = {"cycle": [], "fan-in": [], "fan-out": []}
    for kind, groups in patterns.items():
        for _ in range(pattern_count):
            accounts = sample_accounts(
                rng.integers(4, 9) if kind == "cycle" else rng.integers(7, 21)
            )
            times = rng.uniform(0, _DAY_COUNT - 10) + rng.uniform(1, 10) * rng.random(len(accounts))
            amount = rng.lognormal(6.5, 1)
            if kind == "cycle":
                amounts = amount * np.cumprod(rng.uniform(0.95, 1, len(accounts)))
                add_transfers(accounts, np.roll(accounts, -1), amounts, np.sort(times))
            else:
                ends = (
                    (accounts[1:], accounts[0]) if kind == "fan-in" else (accounts[0], accounts[1:])
                )
                add_transfers(*ends, amount * rng.uniform(0.8, 1, len(accounts) - 1), times[1:])
            groups.append(accounts)
    table = pd.concat(parts).sample(frac=1, random_state=seed, ignore_index=True)
    return table.round({"amount": 2}), patterns
