import json

import pandas as pd
import pytest
from key_tables import count_edges

import camostats as cs


def test_build_binary_ids_and_keys_become_hexadecimal(get_edge_set):
    table = pd.DataFrame({"id": [b"\xff", b"\0", b"a"], "k": [b"\xfe", b"\xfe", None]})
    assert get_edge_set(cs.build(table, node="id", same="k"), "k") == {("00", "ff")}


def test_build_conflicting_labels_raise_unless_any_fraud():
    table = pd.DataFrame({"id": list("aaabbc"), "k": 1, "y": [1, 0, 0, 0, None, None]})
    with pytest.raises(cs.CamostatsError, match=r"a \(1 fraud, 2 normal\)"):
        cs.build(table, node="id", label="y", same="k")
    graph = cs.build(table, node="id", label="y", same="k", any_fraud=True)
    assert graph.labels.tolist() == [1, 0, -1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs a relation"),
        ({"same": "A=nope"}, "unknown column 'nope'; choose from: k, t"),
        ({"same": ["A=k", "a=t"]}, "must be unique, got A, a"),
        ({"same": "A,B=k"}, "without commas"),
        ({"near": "A=k:7d"}, "expected @"),
        ({"near": "A=k@t"}, "colon and a number"),
        ({"near": "A=k@t:7m"}, "unit 'm'"),
        ({"near": "A=k@t:7d"}, "604800 for seconds"),
        ({"similar": "A=k:0.05"}, "percentage"),
        ({"similar": "A=k:0"}, "neighbour count >= 1"),
        ({"similar": "A=k:101%"}, "percentage"),
        ({"link": "A=k"}, "--node"),
        ({"same": "k", "fraud_value": 1}, "need --label"),
        ({"same": "k+t", "label": "T"}, "t is the label"),
    ],
)
def test_build_invalid_options_raise(options, message):
    with pytest.raises(cs.CamostatsError, match=message):
        cs.build(pd.DataFrame({"k": ["x", "x"], "t": [1, 2]}), **options)


@pytest.mark.parametrize(
    ("name", "options", "fraud_count", "edge_counts"),
    [
        ("yelpchi_reviews", "--label label", 6677, {"user": 49_315, "rsr_group": 3_402_743}),
        (
            "vehicle_claims",
            "--node PolicyNumber --label FraudFound_P",
            923,
            {"RepNumber": 7_435_139, "Make+PolicyType": 6_538_331},
        ),
        (
            "transactions_simulated",
            "--label Labels --fraud-value 1 --normal-value 0",
            5256,
            {
                "Source": 2_505_048,
                "Target": 242_633_470,
                "Location": 1_298_725_838,
                "Type": 423_221_537,
            },
        ),
    ],
)
def test_build_public_tables_match_known_edge_counts(
    cli, data_directory, name, options, fraud_count, edge_counts
):
    keys = [f"--same={key}" for key in edge_counts]
    table = data_directory / f"{name}.csv.gz"
    summary = json.loads(
        cli("build", table, "-o", "g.camo", "--json", *options.split(), *keys).stdout
    )
    assert summary["fraud"] == fraud_count
    actual_counts = [relation["edges"] for relation in summary["relations"].values()]
    assert actual_counts == list(edge_counts.values())
    assert {relation.kind for relation in cs.load("g.camo").relations.values()} == {"groups"}


def test_build_keys_and_categories_ignore_case_by_default():
    table = pd.DataFrame(
        {
            "k": ["ann@x.org", "ANN@X.ORG", "Straße", "STRASSE"],
            "c": ["Theft", "THEFT", "Theft", "b"],
        }
    )
    graph = cs.build(table, same="k", features="c")
    assert (graph["k"].n_edges, graph.features["c"].tolist()) == (2, ["Theft"] * 3 + ["b"])
    exact = cs.build(table, same="k", features="c", case_sensitive=["K", "c"])
    assert (exact["k"].n_edges, exact.features["c"].nunique()) == (0, 3)


def test_build_float_suffix_is_ignored_except_in_decimal_codes():
    assert count_edges(["4410", "4410.0", "4410", "4410.0"]) == 6
    assert count_edges(["250", "250.0", "250.1"]) == 0


def test_build_encoding_applies_to_both_tables(tmp_path):
    (tmp_path / "t.csv").write_text("id,k\nЮлия,1\nИя,1\n", "koi8_r")
    (tmp_path / "nodes.csv").write_text("id,age\nИя,50\nЮлия,30\n", "koi8_r")
    graph = cs.build(
        tmp_path / "t.csv", node="id", same="k", nodes=tmp_path / "nodes.csv", encoding="koi8_r"
    )
    assert graph.features["age"].to_dict() == {"Юлия": 30, "Ия": 50}
