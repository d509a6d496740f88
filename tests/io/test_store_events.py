"""The entries that version 2 adds to a store."""

import json
import struct
import zlib

import numpy as np
import pandas as pd
import pytest
from fixture_paths import STORE_FIXTURE_PATH

import camostats as cs

FIXTURE_PATH = STORE_FIXTURE_PATH.with_name("store_v2.camo")
FIXTURE_FINGERPRINT = "83a60f4eff9658b8ab73894aec9a06a56892bc6fb3818dec78df71bbd8e93f56"


def build_fixture_graph():
    """Return the graph that `FIXTURE_PATH` stores."""
    events = {
        "id": list("abacbd"),
        "payee": ["b", None, "c", "a", "d", None],
        "device": ["x", "x", "y", "y", None, "x"],
        "note": ["rent due", "rent", "gift", "gift card", None, "card"],
        "paid": [f"2023-07-0{day} 12:00" for day in range(1, 6)] + [None],
        "amount": [10, 20.5, 30, np.nan, 50, 60],
        "fraud": [0, 0, 1, None, 0, 1],
        "disputed": [None, None, "2023-07-20", None, None, "2023-07-09"],
    }
    nodes = {"id": list("aab"), "since": ["2023-01-01", "2023-07-03", None], "limit": [1, 2, 3]}
    return cs.build(
        pd.DataFrame(events),
        nodes=pd.DataFrame(nodes),
        node="id",
        label="fraud",
        any_fraud=True,
        same="device",
        near="burst=device@paid:1d",
        similar="note:50%",
        link="payee",
        features=["amount:sum", "device", "device:distinct", "limit"],
        time="paid",
        time_zone="Europe/Paris",
        amount="amount",
        label_time="disputed",
        valid_from="since",
        max_group=5,
    )


@pytest.mark.parametrize("is_mapped", [False, True])
def test_store_round_trip_preserves_events(is_mapped, tmp_path, monkeypatch):
    if is_mapped:
        monkeypatch.setattr("camostats.io.store._MAX_IN_MEMORY_BYTES", 0)
    graph = build_fixture_graph()
    loaded = cs.load(*cs.save(graph, tmp_path / "g.camo"))
    assert loaded.timeline_fingerprint == graph.timeline_fingerprint
    assert loaded.recipe == graph.recipe
    for name in "relations", "features", "nodes_are_rows":
        assert getattr(loaded.events, name) == getattr(graph.events, name)
    for actual, expected in zip(loaded.events.tables, graph.events.tables, strict=True):
        pd.testing.assert_frame_equal(actual, expected)
    actual, expected = (g.get_snapshot("2023-07-04") for g in (loaded, graph))
    assert actual.timeline_fingerprint == expected.timeline_fingerprint


def test_load_version_2_fixture_returns_expected_graph():
    graph = cs.load(FIXTURE_PATH)
    assert graph.timeline_fingerprint == FIXTURE_FINGERPRINT
    assert (graph.time_zone, graph.labels.tolist()) == ("Europe/Paris", [1, 0, -1, 1])
    snapshot = graph.get_snapshot("2023-07-03")
    assert (list(snapshot.nodes), snapshot.labels.tolist()) == (["a", "b"], [0, 0])
    assert (snapshot.amounts.tolist(), snapshot.features["limit"].tolist()) == ([10, 20.5], [1, 3])
    assert [relation.n_edges for relation in snapshot.relations.values()] == [1, 1, 1, 1]


def test_load_version_1_fixture_has_snapshots_without_events():
    graph = cs.load(STORE_FIXTURE_PATH)
    assert (graph.events, graph.label_times, graph.amounts, graph.time_zone) == (None,) * 4
    expected = graph.subgraph(np.arange(300) < 100)
    assert graph.get_snapshot(100).fingerprint == expected.fingerprint


@pytest.mark.parametrize(
    ("key_path", "value"),
    [
        ("tables", []),
        ("tables.0.node", None),
        ("tables.0.node.length", 3),
        ("tables.0.time", None),
        ("tables.0.time.dtype", "<i8"),
        ("tables.0.amount.crc32", 1),
        ("relations", {}),
        ("relations.device.kind", "other"),
        ("relations.device.columns", ["amount"]),
        ("relations.device.max_group", "5"),
        ("relations.burst.ticks", "device"),
        ("relations.burst.quantity", [1, 0]),
        ("relations.note.quantity", [3, 1]),
        ("relations.payee.columns", []),
        ("features.device.function", "sum"),
        ("features.limit.function", "nunique"),
        ("features.limit.table", 2),
    ],
)
def test_load_damaged_event_entry_raises(key_path, value, tmp_path):
    content = FIXTURE_PATH.read_bytes()
    (offset,) = struct.unpack_from("<Q", content, 16)
    container = index = json.loads(content[offset:])
    *parent_keys, last_key = ["events", *key_path.split(".")]
    for key in parent_keys:
        container = container[int(key) if key.isdigit() else key]
    container[last_key] = value
    text = json.dumps(index).encode()
    header = content[:12] + struct.pack("<IQQ", zlib.crc32(text), offset, len(text))
    (tmp_path / "g.camo").write_bytes(header + content[32:offset] + text)
    with pytest.raises(cs.CamostatsError, match=r"g\.camo is truncated or damaged"):
        cs.load(tmp_path / "g.camo")
