import json

import pandas as pd
from feature_graphs import GRAPH, KNOWN_ROWS

import camostats as cs

EVIDENCE_SUBSTRING = "excess"


def test_features_label_evidence_requires_split(cli):
    graph = GRAPH.replace(ids=[f"{node:03}" for node in range(60)])
    cs.save(graph, "graph.camo")
    assert "from no labels" in cli("features", "graph.camo").stdout
    assert not pd.read_csv("features.csv").filter(like=EVIDENCE_SUBSTRING).shape[1]
    split = pd.DataFrame({"Node": graph.ids, "Split": [" Train", "test"] * 30})
    split.to_csv("split.csv", index=False)
    result = cli("features", "graph.camo", "--split", "split.csv", "-o", "f.parquet", "--json")
    table = pd.read_parquet("f.parquet").set_index("node").drop(columns="label")
    assert json.loads(result.stdout)["columns"] == list(table)
    expected = cs.camouflage_features(graph, known=graph.ids[KNOWN_ROWS])
    pd.testing.assert_frame_equal(table, expected, check_index_type=False)


def test_features_conflicting_or_missing_split_fails(cli):
    pd.DataFrame({"node": [3, 3], "split": ["train", "test"]}).to_csv("split.csv", index=False)
    assert "two subsets: 3" in cli("features", "--split", "split.csv", fails=True).stderr
    assert "stores no split" in cli("features", "--stored-split", fails=True).stderr


def test_features_transfers_writes_account_columns_for_window(cli):
    table = pd.DataFrame({"payer": ["a", "b"], "payee": ["b", "c"], "paid": [8, 6], "day": [1, 2]})
    cs.save(cs.build(table, source="payer", target="payee", amount="paid", time="day"), "g.camo")
    cli("features", "g.camo", "--family", "pass-through", "--window", "3")
    assert pd.read_csv("features.csv", index_col="node")["pass_through_transfers_3"]["b"] == 0.75
    assert ",".join(cs.features.TRANSFER_FAMILIES) in "".join(
        cli("features", "--help").stdout.split()
    )


def test_features_transfer_family_without_transfers_fails(cli):
    assert "--source and --target" in cli("features", "--family", "cycles", fails=True).stderr
