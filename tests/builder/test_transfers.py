"""Tables of transfers: directions, amounts, composite ids and currencies."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import camostats as cs

BANK_TRANSFERS = """Timestamp,From Bank,Account,To Bank,Account,Paid,Flagged
2024/03/01 08:00,07,A1,08,B2,40.5,0
2024/03/01 09:00,08,B2,09,C3,39.5,1
2024/03/02 10:00,05,A1,09,C3,11.0,0
2024/03/02 12:00,09,C3,07,A1,20.0,1
"""
BANK_OPTIONS = {"source": "From Bank+Account", "target": "To Bank+Account.1"}
COLUMNS = {"source": "payer", "target": "payee", "amount": "paid"}


def make_transfers(seed, row_count=120, account_count=15):
    rng = np.random.default_rng(seed)
    payers, payees = rng.integers(account_count, size=(2, row_count))
    return pd.DataFrame(
        {
            "payer": [f"a{index}" for index in payers],
            "payee": [f"a{index}" for index in payees],
            "paid": rng.integers(1, 400, row_count) / 4,
            "day": rng.integers(1, 50, row_count),
        }
    )


def list_transfers(graph, name="transfers"):
    transfers, ids = graph[name].transfers, np.array(list(graph.ids))
    return Counter(
        zip(ids[transfers.sources], ids[transfers.targets], transfers.amounts, strict=True)
    )


def get_feature(graph, name):
    return dict(zip(graph.ids, graph.features[name], strict=True))


@pytest.mark.parametrize("seed", range(5))
def test_build_account_transfers_match_the_rows(seed):
    table = make_transfers(seed)
    graph = cs.build(table, **COLUMNS, time="day")
    assert list_transfers(graph) == Counter(table[[*COLUMNS.values()]].itertuples(index=False))
    pairs = {frozenset(pair) for pair in zip(table["payer"], table["payee"], strict=True)}
    assert graph["transfers"].n_edges == sum(len(pair) == 2 for pair in pairs)
    for direction, column in ("out", "payer"), ("in", "payee"):
        groups = table.groupby(column)["paid"]
        for name, expected in ("count", groups.size()), ("amount", groups.sum()):
            expected = expected.reindex(list(graph.ids), fill_value=0).to_dict()
            assert get_feature(graph, f"transfers_{direction}_{name}") == expected


@pytest.mark.parametrize("seed", range(5))
def test_get_snapshot_equals_a_build_from_earlier_transfers(seed):
    table = make_transfers(seed, 60, 25)
    snapshot = cs.build(table, **COLUMNS, time="day").get_snapshot(20)
    expected = cs.build(table[table["day"] < 20], **COLUMNS, time="day")
    assert list_transfers(snapshot) == list_transfers(expected)
    assert set(snapshot.ids) == set(expected.ids)
    for name in expected.features:
        assert get_feature(snapshot, name) == get_feature(expected, name)


def test_save_keeps_transfers(tmp_path):
    graph = cs.build(make_transfers(0), **COLUMNS, time="day", relation="pay")
    cs.save(graph, tmp_path / "g.camo")
    loaded = cs.load(tmp_path / "g.camo")
    assert list_transfers(loaded, "pay") == list_transfers(graph, "pay")
    np.testing.assert_array_equal(loaded["pay"].transfers.times, graph["pay"].transfers.times)


def test_build_with_node_links_transfers_that_share_an_account():
    table = pd.DataFrame({"tx": [*"uvw"], "payer": [*"aab"], "payee": [*"bcc"], "paid": [1, 2, 3]})
    graph = cs.build(table, node="tx", **COLUMNS)
    assert list(graph.ids) == [*"uvw"]
    assert graph["transfers_source"].degrees.tolist() == [1, 1, 0]
    assert graph["transfers_target"].degrees.tolist() == [0, 1, 1]
    transfers = graph["transfers_source"].transfers
    assert transfers.are_nodes
    assert transfers.targets[0] == transfers.sources[2]  # b receives u and pays w


def test_build_composite_ids_keep_accounts_of_different_banks_apart(tmp_path):
    (path := tmp_path / "t.csv").write_text(BANK_TRANSFERS)
    graph = cs.build(path, **BANK_OPTIONS, amount="Paid", label="Flagged", any_fraud=True)
    assert sorted(graph.ids) == ["05+A1", "07+A1", "08+B2", "09+C3"]
    assert graph["transfers"].n_edges == 4
    linked = cs.build(path, node="From Bank+Account", link="pay=To Bank+Account.1")
    assert (linked.n_nodes, linked["pay"].n_edges) == (4, 4)
    merged = cs.build(path, node="Account", link="pay=Account.1")
    assert (merged.n_nodes, merged["pay"].n_edges) == (3, 3)


def test_build_composite_ids_with_separators_stay_distinct():
    table = pd.DataFrame({"bank": ["a+b", "a"], "account": ["c", "b+c"], "key": "k1"})
    assert cs.build(table, node="bank+account", same="key").n_nodes == 2


def test_build_negative_amounts_form_their_own_relation(caplog):
    table = pd.DataFrame({"payer": [*"abc"], "payee": [*"bca"], "paid": [3, -2, 5]})
    graph = cs.build(table, **COLUMNS)
    assert list_transfers(graph) == {("a", "b", 3): 1, ("c", "a", 5): 1}
    assert list_transfers(graph, "transfers_negative") == {("b", "c", 2): 1}
    assert "negative paid" in caplog.text


@pytest.mark.parametrize(
    "columns",
    [
        {"paid": ["$70.00", "¥9000", "$20.00", "€5.00"]},
        {"paid": [70, 9000, 20, 5], "Currency": ["USD", "jpy", "usd", "EUR"]},
    ],
)
def test_build_sums_each_currency_separately(columns):
    table = pd.DataFrame({"payer": [*"ppqr"], "device": ["d1", "d1", "d1", "d2"], **columns})
    features = cs.build(table, node="payer", same="device", features="paid:sum").features
    assert features.to_dict("list") == {
        "paid_sum_USD": [70, 20, 0],
        "paid_sum_JPY": [9000, 0, 0],
        "paid_sum_EUR": [0, 0, 5],
    }


def test_build_transfer_totals_never_add_currencies():
    table = pd.DataFrame(
        {"payer": "a", "payee": [*"bbc"], "paid": [1, 200, 4], "unit": ["USD", "JPY", "USD"]}
    )
    graph = cs.build(table, **COLUMNS, currency="unit")
    totals = graph.features.filter(like="out_amount").iloc[0]
    assert sorted(totals) == [5, 200]


def test_build_whole_amounts_of_wei_are_a_feature(tmp_path):
    values = [(index * 7 % 19 + 1) * 5 * 10**16 for index in range(19)] + [3 * 10**19]
    rows = [f"t{index},w{index % 4},{value}" for index, value in enumerate(values)]
    for count in 19, 20:  # the last value exceeds int64
        (path := tmp_path / "t.csv").write_text("\n".join(["tx,sender,value", *rows[:count]]))
        graph = cs.build(path, node="tx", same="sender")
        np.testing.assert_allclose(graph.features["value"], np.array(values[:count], float), 1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"source": "payer"}, "--source needs --target"),
        ({"same": "payer", "relation": "pay"}, "--relation needs --source"),
        ({"source": "payer", "target": "receiver"}, "receiver"),
        ({**COLUMNS, "unlisted": "normal"}, "--unlisted needs --fraud-list"),
    ],
)
def test_build_invalid_transfer_options_raise(options, message):
    with pytest.raises(cs.CamostatsError, match=message):
        cs.build(make_transfers(0), **options)


def test_build_command_takes_the_transfer_options(cli):
    Path("t.csv").write_text(BANK_TRANSFERS)
    columns = "--source", BANK_OPTIONS["source"], "--target", BANK_OPTIONS["target"]
    cli("build", "t.csv", "-o", "g.camo", *columns, "--amount", "Paid", "--time", "Timestamp")
    assert sum(list_transfers(cs.load("g.camo")).values()) == 4
