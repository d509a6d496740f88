from collections import Counter, namedtuple
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from transfer_graphs import create_transfer_graph, make_transfers

import camostats as cs
from camostats import features
from camostats.core import Transfers, get_transfer_arrays
from camostats.features.transfer.patterns import MAX_FOLLOWED_TRANSFERS
from camostats.features.transfer.statistic import ROW_TRANSFER_FAMILIES
from camostats.features.transfer.structure import MAX_TRIANGLE_DEGREE

Payment = namedtuple("Payment", "row source target amount time currency")
WINDOW = 6


def list_payments(transfers):
    """List the transfers between different accounts; each unknown account is unique."""
    times = np.zeros(len(transfers)) if transfers.times is None else transfers.times
    names = [*transfers.currency_names, None]
    columns = transfers.sources, transfers.targets, transfers.amounts, times, transfers.currencies
    payments = [
        Payment(
            row, s if s >= 0 else -1 - 2 * row, t if t >= 0 else -2 - 2 * row, a, time, names[c]
        )
        for row, (s, t, a, time, c) in enumerate(zip(*columns, strict=True))
    ]
    return [payment for payment in payments if payment.source != payment.target]


def select_payments(payments, account, direction):
    return [p for p in payments if (p.target if direction == "in" else p.source) == account]


def list_partners(payments, direction):
    return [p.source if direction == "in" else p.target for p in payments]


def list_amounts(payments, currency):
    return [p.amount for p in payments if p.currency == currency and p.amount >= 0]


def find_patterns(payments, last, window, precedes):
    """Return the cycles and the (scatter, other middle) pairs that `last` completes."""
    earlier = [p for p in payments if precedes(p.time, last.time) and p.time >= last.time - window]
    paths, cycles = [((last.target,), -np.inf)], set()
    for _ in range(3):
        paths = [
            ((*path, p.target), p.time)
            for (path, time), p in product(paths, earlier)
            if p.source == path[-1] and p.target not in path and precedes(time, p.time)
        ]
        cycles |= {path for path, _ in paths if path[-1] == last.source}
    payers = list_partners(select_payments(earlier, last.source, "in"), "in")
    pairs = {
        (first.source, first.target)
        for second in select_payments(earlier, last.target, "in")
        for first in select_payments(earlier, second.source, "in")
        if first.source in payers
        and precedes(first.time, second.time)
        and len({first.source, first.target, last.source, last.target}) == 4
    }
    return cycles, pairs


def match_units(payments, account, currency, window, precedes):
    """Match whole units of money, and return their holding times and each payment's balance."""
    payments = sorted((p for p in payments if p.time >= 0), key=lambda p: p.time)
    receipts = select_payments(payments, account, "in")
    units = [p.time for p in receipts for _ in range(int(sum(list_amounts([p], currency))))]
    holding_times, balances = [], {}
    for p in select_payments(payments, account, "out"):
        usable = [time for time in units if p.time - window <= time and precedes(time, p.time)]
        balances.setdefault(p.time, len(usable))
        for time in usable[: int(sum(list_amounts([p], currency)))]:
            units.remove(time)
            holding_times.append(p.time - time)
    return holding_times, balances


def divide(numerator, denominator):
    return numerator / denominator if denominator else np.nan


def compute_account_reference(payments, statistic, account):
    family, direction, window = statistic.family, statistic.direction, statistic.length
    own = select_payments(payments, account, direction)
    partners, amounts = list_partners(own, direction), list_amounts(own, statistic.currency)
    times = [p.time for p in own if p.time >= 0] or [np.nan]
    end = max(p.time for p in payments if p.time >= 0)
    windows = [[q for q in own if p.time - window <= q.time <= p.time] for p in own] or [[]]
    received, sent = (
        sum(list_amounts(select_payments(payments, account, d), statistic.currency))
        for d in ("in", "out")
    )
    pairs = {(p.source, p.target) for p in payments}
    neighbours = {v for pair in pairs if account in pair for v in pair} - {account}
    triangle_count = len({frozenset(pair) for pair in pairs if set(pair) <= neighbours})
    if family in ("pass-through", "hold-time"):
        held, _ = match_units(payments, account, statistic.currency, window, np.less_equal)
        return (
            divide(len(held), received)
            if family == "pass-through"
            else divide(sum(held), len(held))
        )
    mutual_count = sum({(account, v), (v, account)} <= pairs for v in neighbours)
    return {
        "transfer-count": len(own),
        "partners": len(set(partners)),
        "pair-count": max(Counter(partners).values(), default=0),
        "total-amount": sum(amounts),
        "mean-amount": divide(sum(amounts), len(amounts)),
        "min-amount": min(amounts, default=np.nan),
        "max-amount": max(amounts, default=np.nan),
        "amount-variation": divide(np.std(amounts or [0]) * len(amounts), sum(amounts)),
        "account-age": end - min(times),
        "idle-time": end - max(times),
        "active-time": max(times) - min(times),
        "burst": max(map(len, windows)),
        "fan": max(len(set(list_partners(group, direction))) for group in windows),
        "reciprocity": divide(mutual_count, len(neighbours)),
        "triangles": triangle_count,
        "clustering": divide(2 * triangle_count, len(neighbours) * (len(neighbours) - 1)),
        "out-fraction": divide(sent, sent + received),
    }[family]


def compute_row_reference(payments, statistic, last, label_times):
    family, window = statistic.family, statistic.length
    if family in ("cycles", "scatter-gather"):
        cycles, pairs = find_patterns(payments, last, window, np.less)
        return sum(len(c) == statistic.size for c in cycles) if statistic.size else len(pairs)
    if family == "pass-through":
        _, balances = match_units(payments, last.source, statistic.currency, window, np.less)
        return divide([*list_amounts([last], statistic.currency), np.nan][0], balances[last.time])
    account = last.target if statistic.role == "target" else last.source
    own = select_payments(payments, account, statistic.direction or "in")
    if family == "fraud-exposure":
        return sum(last.time - window <= label_times[p.row] < last.time for p in own)
    own = [p for p in own if last.time - window <= p.time < last.time]
    return {
        "transfer-count": len(own),
        "fan": len(set(list_partners(own, statistic.direction))),
        "total-amount": sum(list_amounts(own, statistic.currency)),
        "hold-time": min((last.time - p.time for p in own), default=np.nan),
    }[family]


def select_rows(transfers, rows):
    return replace(transfers, **{k: v[rows] for k, v in get_transfer_arrays(transfers).items()})


def compute_transfer_table(transfers, families=features.TRANSFER_FAMILIES, windows=WINDOW):
    return cs.camouflage_features(create_transfer_graph(transfers), families, windows=windows)


@pytest.mark.parametrize(
    ("seed", "has_times"), [*product(range(6), [True]), (6, False), (7, False)]
)
def test_camouflage_features_random_transfers_equal_brute_force(seed, has_times):
    transfers = make_transfers(seed, count=[20, 70][seed % 2], has_times=has_times)
    table, payments, accounts = (
        compute_transfer_table(transfers),
        list_payments(transfers),
        range(8),
    )
    pattern_counts = Counter()
    for last in payments:
        cycles, pairs = find_patterns(payments, last, WINDOW, np.less_equal)
        pattern_counts.update((len(cycle), account) for cycle in cycles for account in cycle)
        for scatter, middle in pairs:
            roles = "scatter", "middle", "middle", "gather"
            pattern_counts.update(
                zip(roles, (scatter, middle, last.source, last.target), strict=True)
            )
    graph = create_transfer_graph(transfers)
    for statistic in features.list_transfer_statistics(graph, [WINDOW], features.TRANSFER_FAMILIES):
        if statistic.inner:
            logarithms, direction = np.log1p(table[statistic.inner.column]), statistic.direction
            partners = (
                list_partners(select_payments(payments, a, direction), direction) for a in accounts
            )
            expected = [np.expm1(logarithms.iloc[list(set(rows))].mean()) for rows in partners]
        elif statistic.family in ("cycles", "scatter-gather"):
            expected = [pattern_counts[statistic.size or statistic.role, a] for a in accounts]
        else:
            expected = [compute_account_reference(payments, statistic, a) for a in accounts]
        np.testing.assert_allclose(
            table[statistic.column], expected, 1e-5, err_msg=statistic.column
        )


@pytest.mark.parametrize("seed", range(6))
def test_compute_temporal_features_random_transfers_equal_brute_force(seed):
    transfers, rng = (
        make_transfers(seed, count=80, account_count=6, are_nodes=True),
        np.random.default_rng(seed),
    )
    labels, label_times = rng.integers(-1, 2, 80), transfers.times + rng.integers(0, 4, 80)
    graph = create_transfer_graph(transfers, labels=labels, label_times=label_times)
    table = cs.compute_temporal_features(graph, ROW_TRANSFER_FAMILIES, windows=WINDOW)
    payments, fraud_times = list_payments(transfers), np.where(labels == 1, label_times, np.nan)
    statistics = features.list_transfer_statistics(graph, [WINDOW], ROW_TRANSFER_FAMILIES)
    assert {statistic.family for statistic in statistics} == set(ROW_TRANSFER_FAMILIES)
    for statistic in statistics:
        expected = np.full(80, np.nan)
        for last in (p for p in payments if p.time >= 0):
            expected[last.row] = compute_row_reference(payments, statistic, last, fraud_times)
        np.testing.assert_allclose(
            table[statistic.column], expected, 1e-6, err_msg=statistic.column
        )


def test_camouflage_features_permuted_rows_and_accounts_are_bit_identical():
    rng, transfers = np.random.default_rng(0), make_transfers(0, count=3000, account_count=12)
    transfers = replace(transfers, amounts=rng.choice(rng.lognormal(0, 9, 50), 3000))
    accounts, shuffled = (
        rng.permutation(12).astype(np.int32),
        select_rows(transfers, rng.permutation(3000)),
    )
    shuffled = replace(
        shuffled, sources=accounts[shuffled.sources], targets=accounts[shuffled.targets]
    )
    actual, expected = (compute_transfer_table(t, windows=None) for t in (shuffled, transfers))
    np.testing.assert_array_equal(actual.iloc[accounts], expected)


def test_compute_temporal_features_later_transfers_change_no_earlier_value():
    rng = np.random.default_rng(0)
    transfers = make_transfers(1, count=2000, are_nodes=True)
    transfers, labels = (
        replace(transfers, amounts=rng.lognormal(0, 9, 2000)),
        rng.integers(0, 2, 2000),
    )
    rows = rng.permutation(np.flatnonzero(transfers.times + rng.random(2000) < 12.5))
    expected, actual = (
        cs.compute_temporal_features(
            create_transfer_graph(select_rows(transfers, r), labels=labels[r]),
            ROW_TRANSFER_FAMILIES,
            windows=WINDOW,
        )
        for r in (slice(None), rows)
    )
    np.testing.assert_array_equal(actual, expected.iloc[rows])


def test_camouflage_features_threads_change_no_value(monkeypatch):
    transfers = make_transfers(0, count=2000, account_count=100)
    expected = compute_transfer_table(transfers)
    monkeypatch.setattr("camostats.parallel.threads._choose_thread_count", lambda _: 3)
    pd.testing.assert_frame_equal(compute_transfer_table(transfers), expected, check_exact=True)


def test_camouflage_features_hub_counts_cycles_up_to_cap():
    middles = np.arange(2, 102, dtype=np.int32)  # 0 → middle → 1, and finally 1 → 0
    sources, targets = np.r_[0 * middles, middles, 1], np.r_[middles, 0 * middles + 1, 0]
    transfers = Transfers(np.int32(sources), np.int32(targets), 102, times=np.arange(201.0))
    table = compute_transfer_table(transfers, "cycles", windows=1000)
    assert table["cycles_3_pay_1000"].iloc[0] == MAX_FOLLOWED_TRANSFERS


@pytest.mark.parametrize(("hub_count", "expected"), [(1, 1), (2, 0)])
def test_camouflage_features_triangle_with_hubs_counts_up_to_one(hub_count, expected):
    leaves = range(3, 3 + MAX_TRIANGLE_DEGREE)
    pairs = np.int32([(0, 1), (1, 2), (2, 0), *product(range(hub_count), leaves)])
    table = compute_transfer_table(Transfers(*pairs.T.copy(), leaves.stop), "triangles")
    assert table["triangles_pay"].iloc[:3].tolist() == [expected] * 3


@pytest.mark.parametrize("field", ["times", "amounts"])
def test_camouflage_features_missing_field_omits_its_families(field):
    table = compute_transfer_table(replace(make_transfers(0), **{field: None}), windows=None)
    assert table.filter(like="pass_through").columns.empty
    assert table.filter(like="amount").columns.empty == (field == "amounts")
    assert table.filter(like="fan").columns.empty == (field == "times")


@pytest.mark.parametrize("are_nodes", [False, True])
def test_camouflage_features_only_self_transfers_count_nothing(are_nodes):
    transfers = make_transfers(0, are_nodes=are_nodes)
    accounts = transfers.sources.clip(0)
    table = compute_transfer_table(replace(transfers, sources=accounts, targets=accounts))
    assert table.shape[1] and not table.fillna(0).any(axis=None)


def test_camouflage_features_exposure_follows_direction_and_is_out_of_fold():
    transfers, labels = make_transfers(0, count=300, account_count=40), np.arange(40) % 2
    graph = create_transfer_graph(transfers, labels=labels)
    table, payments = (
        cs.camouflage_features(graph, "degree", known=range(30)),
        list_payments(transfers),
    )
    prior = features.Prior.fit(graph, np.where(np.arange(40) < 30, labels, -1))
    for direction, strength in zip(("in", "out"), prior.partner_strengths["pay"], strict=True):
        partners = set(list_partners(select_payments(payments, 35, direction), direction))
        known = labels[[partner for partner in partners if partner < 30]]
        expected = (known.sum() - len(known) / 2) / (len(known) + strength)
        assert table[f"fraud_exposure_{direction}_pay"].iloc[35] == pytest.approx(expected)
    flipped = graph.replace(labels=np.where(np.arange(40) == 0, 1, labels))
    evidence = [
        features.compute_out_of_fold_evidence(g, np.arange(30), 5) for g in (graph, flipped)
    ]
    np.testing.assert_array_equal(evidence[0][0], evidence[1][0])
