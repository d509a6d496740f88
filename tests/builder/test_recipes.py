import json
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from claims_tables import BUILD_OPTIONS, make_claims, predict_scores
from damage import choose_random_entry
from key_tables import PAIRS

import camostats as cs
import cofraud
from camostats.builder.recipes import Recipe

STORED_RECIPE = {
    "version": 2,
    "node": "id",
    "label": "y",
    "fraud_value": "F",
    "normal_value": "N",
    "any_fraud": False,
    "relations": {"same": {"k": "k"}, "near": {}, "similar": {}, "link": {}},
    "features": [
        {
            "name": "v_sum",
            "table": 0,
            "column": "v",
            "reading": "sum",
            "incoming": False,
            "currency": None,
        }
    ],
    "time": None,
    "amount": None,
    "label_delay": None,
    "label_time": None,
    "valid_from": None,
    "max_group": 5,
    "placeholders": {
        "missing": ["x"],
        "not_missing": ["none"],
        "infer": True,
        "decisions": {"k": {"0": True}},
    },
    "spelling": {
        "decimal": None,
        "date_order": "dmy",
        "habits": {"v": "."},
        "case_sensitive": ["k"],
        "time_zone": None,
    },
    "merges_rows": True,
    **dict.fromkeys(["source", "target", "relation", "negative", "currency", "unlisted", "name"]),
    "currencies": {},
}


def test_build_recipe_has_the_version_2_keys():
    table = pd.DataFrame({"id": [*"aab"], "y": [*"FFN"], "k": [*"pP0"], "v": "1.5"})
    options = {"node": "id", "label": "y", "fraud_value": "F", "same": "k", "features": "v:sum"}
    key_options = {"max_group": 5, "missing": "x", "not_missing": "none", "case_sensitive": "k"}
    assert cs.build(table, date_order="dmy", **options, **key_options).recipe == STORED_RECIPE
    assert Recipe.from_dict(STORED_RECIPE).to_dict() == STORED_RECIPE


@pytest.mark.parametrize(
    "changes",
    [
        {"node": 1},
        {"max_group": "5"},
        {"relations": {"equal": {"k": "k"}}},
        {"relations": {"same": {"k": 1}}},
        {"features": [{"name": "v", "table": -1, "column": "v", "reading": "sum"}]},
        {"features": [{"name": "v", "table": 0, "column": "v", "reading": "median"}]},
        {"placeholders": STORED_RECIPE["placeholders"] | {"decisions": {"k": {"0": "yes"}}}},
        {"spelling": STORED_RECIPE["spelling"] | {"decimal": ";"}},
        {"spelling": {}},
    ],
)
def test_from_dict_invalid_field_raises(changes):
    with pytest.raises(cs.CamostatsError, match="missing or invalid field"):
        Recipe.from_dict(STORED_RECIPE | changes)


def load_by_recipe(table, recipe, tmp_path):
    table.to_csv(tmp_path / "later.csv", index=False)
    return cs.load(tmp_path / "later.csv", recipe=recipe)


def test_load_short_table_reuses_placeholder_decisions(tmp_path):
    recipe = cs.build(pd.DataFrame({"k": PAIRS["counter"] + ["0"] * 500}), same="k").recipe
    later = load_by_recipe(pd.DataFrame({"k": ["0", "0", "1", "1"], "v": 1}), recipe, tmp_path)
    assert later["k"].n_edges == 1


def test_load_version_1_recipe_compares_keys_exactly(tmp_path):
    recipe = {
        **dict.fromkeys(("node", "label", "fraud_value", "normal_value", "time", "max_group")),
        "any_fraud": False,
        "relations": {"same": {"k": "k"}},
        "features": [{"name": "k", "table": 0, "column": "k", "reading": "category"}],
        "missing": ["x"],
        "spelling": {"decimal": None, "date_order": None, "habits": {}},
    }
    table = pd.DataFrame({"k": ["ab", "AB", "none", "none", "x", "x", "NULL", "NULL"], "v": 1})
    graph = load_by_recipe(table, recipe, tmp_path)
    assert graph["k"].degrees.tolist() == [0, 0, 1, 1, 0, 0, 0, 0]
    assert graph.features["k"].nunique() == 4


def test_predict_training_table_matches_its_store(cli, history):
    pd.testing.assert_frame_equal(
        predict_scores(cli, "claims.csv"), predict_scores(cli, "claims.camo")
    )


@pytest.mark.parametrize(
    "transform",
    [
        lambda table: table.drop(columns=["outcome", "day"]),
        lambda table: table.assign(outcome=["N"] + [None] * 4),
        lambda table: table.assign(cover=table["cover"].str.upper(), note="new"),
        lambda table: table.rename(columns=str.upper).iloc[:, ::-1],
    ],
)
def test_predict_small_batch_matches_the_combined_table(cli, history, transform):
    batch = make_claims(5, first=600)
    transform(batch).to_excel("batch.xlsx", index=False)
    pd.concat([history, batch]).to_csv("all.csv", index=False)
    # The xgb method uses no edges, so its scores are independent of the earlier rows.
    expected = predict_scores(cli, "all.csv")["score"].tail(5)
    pd.testing.assert_series_equal(predict_scores(cli, "batch.xlsx")["score"], expected)


def test_load_unique_ids_retains_the_row_count_feature(tmp_path):
    table = make_claims(100).assign(claim=np.arange(100) // 2)
    graph = cs.build(table, node="claim", same="agent", features=None)
    table[::2].to_csv(tmp_path / "later.csv", index=False)
    later = cs.load(tmp_path / "later.csv", recipe=graph.recipe)
    assert later.features.dtypes.astype(str).equals(graph.features.dtypes.astype(str))
    assert set(later.features["rows"]) == {1}


def test_load_edge_list_ignores_the_recipe(cli, history):
    cli("convert", "claims.camo", "edges.csv")
    graph = cs.load("edges.csv", recipe=cofraud.load("m.pt").recipe)
    assert graph["agent"].n_edges == cs.load("claims.camo")["agent"].n_edges


def build_and_reload(first, later, tmp_path, nodes=None, **options):
    """Return the graph of the CSV text `later`, built by the recipe of the CSV text `first`."""
    paths = tmp_path / "first.csv", tmp_path / "later.csv", nodes and tmp_path / "nodes.csv"
    for path, text in zip(paths, (first, later, nodes), strict=True):
        if path:
            path.write_text(text)
    recipe = cs.build(paths[0], node="id", same="k", nodes=paths[2], **options).recipe
    return cs.load(paths[1], nodes=paths[2], recipe=recipe)


def test_load_short_table_reuses_decimal_mark_and_date_order(tmp_path):
    first = "id;k;sum;day\na;x;1.234,50;25/03/2024\nb;x;8.298;01/02/2024\n"
    graph = build_and_reload(first, "id;k;sum;day\nb;x;8.298;01/02/2024\n", tmp_path, time="day")
    assert graph.features["sum"].tolist() == [8298]
    assert graph.times.tolist() == [pd.Timestamp("2024-02-01").timestamp()]
    graph = build_and_reload(first, "id,k,sum,day\nb,x,8.25,02/13/2024\n", tmp_path, time="day")
    assert graph.features["sum"].tolist() == [8.25]
    assert graph.times.tolist() == [pd.Timestamp("2024-02-13").timestamp()]


def test_load_similar_feature_names_resolve_to_their_source_columns(tmp_path):
    table, nodes = (
        "id,k,sum,Rows,p:max\na,x,1.5,7,2\na,x,2.5,7,4\nb,x,4,9,8\n",
        "id,Sum\na,5\nb,8\n",
    )
    graph = build_and_reload(table, table, tmp_path, nodes)
    assert graph.features.iloc[0, 1:].to_dict() == {
        "sum": 2,
        "Rows": 7,
        "p:max": 3,
        "Sum": 5,
        "rows": 2,
    }
    with pytest.raises(cs.CamostatsError, match="Sum came from a nodes table"):
        cs.load(tmp_path / "later.csv", recipe=graph.recipe)


def test_load_new_label_values_are_unknown(tmp_path):
    later = "id,k,y\na,x,0\nb,x,pending\n"
    graph = build_and_reload("id,k,y\na,x,0\nb,x,1\n", later, tmp_path, label="y", fraud_value=0)
    assert graph.labels.tolist() == [1, -1]
    assert cs.load(tmp_path / "first.csv", recipe=graph.recipe).labels.tolist() == [1, 0]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize(
    "features", [None, ["amount:sum", "make:distinct", "agent:category", "day"]]
)
def test_load_all_relation_and_feature_kinds_reproduce_the_fingerprint(tmp_path, suffix, features):
    table = make_claims(120).assign(claim=np.arange(120) // 2, next=np.arange(120) % 50)
    table["cover"] = pd.Categorical(
        table["cover"].replace({"Basic": "N/A", "Theft": "Thief\u2019s"})
    )
    table["text"] = table["make"] * 2 + " word" + table["agent"].astype(str)
    getattr(table, f"to_{suffix}")(path := tmp_path / f"t.{suffix}", index=False)
    relations = {"same": "make+agent", "near": "agent@day:9", "similar": "text:3", "link": "next"}
    coding = {"label": "outcome", "fraud_value": "F", "any_fraud": True}
    graph = cs.build(path, node="claim", features=features, max_group=8, **relations, **coding)
    cs.save(graph, tmp_path / "g.camo")
    assert (
        cs.load(path, recipe=cs.load(tmp_path / "g.camo").recipe).fingerprint == graph.fingerprint
    )
    assert graph.replace(features=None).recipe is None


def test_load_corrupted_recipe_succeeds_or_raises_camostats_error(tmp_path):
    make_claims(30).to_csv(path := tmp_path / "t.csv", index=False)
    coding = {"label": "outcome", "fraud_value": "F"}
    original = cs.build(
        path, node="claim", same="agent", near="@day:3", time="day", **coding
    ).recipe
    error_count = 0
    for seed in range(200):
        rng, recipe = random.Random(seed), json.loads(json.dumps(original))
        container, key = choose_random_entry(recipe, rng, 0.7)
        container[key] = rng.choice([None, -1, 0, 1, 0.5, "", "day", "sum", [], [1], {}, {"a": 1}])
        if seed % 10 == 0:
            del container[key]
        try:
            assert cs.load(path, recipe=recipe).fingerprint
        except cs.CamostatsError:
            error_count += 1
    assert 60 < error_count < 190


def test_predict_float_ids_and_total_row_leave_scores_unchanged(cli):
    table = make_claims(100).assign(claim=np.arange(100))
    table.to_csv("claims.csv", index=False)
    cli("build", "claims.csv", "-o", "claims.camo", *BUILD_OPTIONS)
    cli("train", "claims.camo", "--method", "xgb", "-o", "m.pt")
    Path("exported.csv").write_text(
        table.astype({"claim": float}).to_csv(index=False) + "Total,100\n"
    )
    assert (
        predict_scores(cli, "exported.csv").values.tolist()
        == predict_scores(cli, "claims.csv").values.tolist()
    )


def test_load_valid_key_that_becomes_dominant_adds_no_edges(tmp_path):
    keys = [str(1 + row // 2) for row in range(500)]
    recipe = cs.build(pd.DataFrame({"k": [*keys, "0"]}), same="k").recipe
    later = pd.DataFrame({"k": keys + ["0"] * 500, "v": 1})
    assert load_by_recipe(later, recipe, tmp_path)["k"].n_edges == 250


def test_load_exact_recipe_distinguishes_float_spellings(tmp_path):
    table = pd.DataFrame({"k": ["12", "12", "12.0", "12.0", "beta"], "v": 1})
    recipe = cs.build(table, same="k", features="k:category").recipe
    assert load_by_recipe(table, recipe, tmp_path)["k"].n_edges == 6
    recipe["spelling"]["case_sensitive"] = None  # as for version 1
    graph = load_by_recipe(table, recipe, tmp_path)
    assert (graph["k"].n_edges, graph.features["k"].nunique()) == (2, 3)
