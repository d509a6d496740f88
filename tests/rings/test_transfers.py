import numpy as np
import pandas as pd
import pytest

import camostats as cs
from benchmarks.rings_data import TRANSFER_COLUMNS, generate_transfers


def find_significant_rings(table, **options):
    rings = cs.find_rings(cs.build(table, **TRANSFER_COLUMNS | options))
    return [ring for ring in rings if ring.is_significant]


def add_transfers(senders, receivers, amounts, times):
    columns = zip(TRANSFER_COLUMNS.values(), (senders, receivers, amounts, times), strict=True)
    background = generate_transfers(1000, 0, seed=0)[0]
    return pd.concat([pd.DataFrame(dict(columns)), background], ignore_index=True)


@pytest.fixture(scope="module")
def cycle_table():
    accounts = np.array([10, 200, 350, 500, 640, 900])
    return add_transfers(accounts, np.roll(accounts, -1), 900 - np.arange(6), 50 + np.arange(6) / 4)


def test_find_rings_friends_merchants_and_payrolls_are_not_significant():
    assert not find_significant_rings(generate_transfers(2000, 0, seed=0)[0])


def test_find_rings_planted_patterns_have_their_kind():
    table, patterns = generate_transfers(2000, 1, seed=1)
    members = {ring.kind: set(map(int, ring.members)) for ring in find_significant_rings(table)}
    assert members == {kind: set(accounts) for kind, [accounts] in patterns.items()}


def test_find_rings_cycle_reports_its_transfers_in_any_row_order(cycle_table):
    [ring] = find_significant_rings(cycle_table)
    assert ring.edges["source"].astype(int).tolist() == cycle_table["sender"][:6].tolist()
    assert (ring.start_time, ring.end_time, ring.amount) == (50, 51.25, 5385)
    payments = cycle_table.query("sender != receiver")
    expected_fraction = payments["amount"].between(895, 900).mean()
    assert ring.rarity["amount_fraction"] == pytest.approx(expected_fraction)
    [shuffled] = find_significant_rings(cycle_table.sample(frac=1, random_state=0))
    assert (shuffled.members, shuffled.score) == (ring.members, ring.score)


def test_find_rings_cycle_against_time_order_is_not_significant(cycle_table):
    assert not find_significant_rings(cycle_table.assign(time=360 - cycle_table["time"]))


def test_find_rings_transfers_as_nodes_are_the_members(cycle_table):
    [ring] = find_significant_rings(cycle_table.rename_axis("id").reset_index(), node="id")
    assert (ring.kind, sorted(ring.members)) == ("cycle", list("012345"))
    assert ring.edges["source"].astype(int).tolist() == cycle_table["sender"][:6].tolist()


def test_find_rings_two_fans_merge_into_scatter_gather():
    mules = list(range(2001, 2011))
    times = 80 + np.arange(20) / 10
    table = add_transfers([2000] * 10 + mules, mules + [2011] * 10, 9000 - np.arange(20), times)
    [ring] = find_significant_rings(table)
    assert sorted(map(int, ring.members)) == list(range(2000, 2012))
    assert (ring.kind, len(ring.edges)) == ("scatter-gather", 20)


@pytest.mark.parametrize("receivers", [["a", "b", "c"], ["b", "c", "a"]])
def test_find_rings_tiny_table_without_times_or_amounts_is_not_significant(receivers):
    table = pd.DataFrame({"sender": ["a", "b", "c"], "receiver": receivers})
    assert not find_significant_rings(table, time=None, amount=None)
