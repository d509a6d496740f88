"""Recipe files that join several tables."""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import camostats as cs

RECIPE = """
nodes = "users.csv"
node = "user_id"
label = "is_fraud"

[[tables]]
path = "transfers.csv"
relation = "pay"
source = "sender"
target = "receiver"
amount = "amount"
time = "sent_at"

[[tables]]
path = "logins.csv"
node = "user"
same = { device = "device_id" }
time = "seen_at"
"""


def write_exports(directory, seed, user_count=200):
    """Write the recipe and its tables, and return the tables by name."""
    rng = np.random.default_rng(seed)
    users = np.array([f"u{index}" for index in range(user_count)])

    def draw_times(count):
        return pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(2000, size=count), "h")

    tables = {
        "users": {
            "user_id": users,
            "age": rng.integers(18, 70, user_count),
            "is_fraud": (rng.random(user_count) < 0.3).astype(int),
        },
        "transfers": {
            "sender": rng.choice(users, 600),
            "receiver": rng.choice(users, 600),
            "amount": rng.integers(1, 900, 600) / 2,
            "sent_at": draw_times(600),
        },
        "logins": {
            "user": rng.choice(users, 300),
            "device_id": [f"d{index}" for index in rng.integers(150, size=300)],
            "seconds": rng.integers(1, 90, 300) / 2,
            "seen_at": draw_times(300),
        },
    }
    directory.mkdir(exist_ok=True)
    (directory / "recipe.toml").write_text(RECIPE)
    tables = {name: pd.DataFrame(columns) for name, columns in tables.items()}
    for name, table in tables.items():
        table.to_csv(directory / f"{name}.csv", index=False)
    return tables


def count_device_pairs(logins):
    pairs = logins.merge(logins, on="device_id").query("user_x < user_y")
    return len(pairs[["user_x", "user_y"]].drop_duplicates())


@pytest.mark.parametrize("seed", range(3))
def test_build_recipe_joins_the_tables_by_id(tmp_path, seed):
    tables = write_exports(tmp_path, seed)
    graph = cs.build(tmp_path / "recipe.toml")
    ids, logins = list(graph.ids), tables["logins"]
    users = tables["users"].set_index("user_id").loc[ids]
    assert graph.labels.tolist() == users["is_fraud"].tolist()
    assert graph.features["age"].tolist() == users["age"].tolist()
    assert graph["device"].n_edges == count_device_pairs(logins)
    assert len(graph["pay"].transfers) == 600
    groups = logins.groupby("user")["seconds"]
    for name, expected in {
        "logins_count": groups.size().reindex(ids, fill_value=0),
        "logins_seconds": groups.mean().reindex(ids),
        "pay_in_amount": tables["transfers"]
        .groupby("receiver")["amount"]
        .sum()
        .reindex(ids, fill_value=0),
    }.items():
        np.testing.assert_allclose(graph.features[name], expected, 1e-6)


def test_build_mapping_with_data_frames_equals_the_file(tmp_path):
    tables, mapping = write_exports(tmp_path, 0), tomllib.loads(RECIPE)
    mapping["nodes"] = tables["users"]
    for table in mapping["tables"]:
        name = Path(table["path"]).stem
        table |= {"path": tables[name]} | ({} if "relation" in table else {"name": name})
    assert cs.build(mapping).fingerprint == cs.build(tmp_path / "recipe.toml").fingerprint


def test_get_snapshot_cuts_each_table_by_its_own_time(tmp_path):
    tables = write_exports(tmp_path, 0)
    snapshot = cs.build(tmp_path / "recipe.toml").get_snapshot("2024-02-01")
    logins = tables["logins"].query("seen_at < '2024-02-01'")
    assert snapshot["device"].n_edges == count_device_pairs(logins)
    assert snapshot.features["logins_count"].sum() == len(logins)
    assert len(snapshot["pay"].transfers) == (tables["transfers"]["sent_at"] < "2024-02-01").sum()


def test_predict_scores_later_exports_by_the_remembered_recipe(cli, tmp_path):
    write_exports(tmp_path / "january", 0)
    write_exports(tmp_path / "february", 1, 150)
    cli("build", "january/recipe.toml", "-o", "g.camo")
    cli("train", "g.camo", "--method", "xgb", "--random-split", "-o", "m.pt")
    scores = []
    for index, data in enumerate(["february", "february/recipe.toml"]):
        cli("predict", data, "--model", "m.pt", "-o", f"{index}.csv")
        scores.append(pd.read_csv(f"{index}.csv"))
    assert len(scores[0]) == 150
    pd.testing.assert_frame_equal(*scores)
    Path("february/logins.csv").unlink()
    assert "logins.csv" in cli("predict", "february", "--model", "m.pt", fails=True).stderr
    assert (
        "pay, logins"
        in cli("predict", "january/transfers.csv", "--model", "m.pt", fails=True).stderr
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("source =", "sourec =", r"table 1 .*transfers\.csv.*sourec.*source.*target"),
        ("label =", "lable =", r"the recipe.*lable.*label"),
        ('"sender"', '"payer"', r"table pay.*payer.*sender"),
        ('"device_id"', "3", r"logins\.csv.*same has an invalid type"),
        ('path = "logins.csv"', "", r"table 2 .* no path"),
        ('"is_fraud"', '"fraud"', r"no table has the column 'fraud'"),
        ('"pay"', "pay", r"not valid TOML.*line 8"),
    ],
)
def test_build_invalid_recipe_names_the_cause(tmp_path, old, new, message):
    write_exports(tmp_path, 0)
    (path := tmp_path / "recipe.toml").write_text(RECIPE.replace(old, new))
    with pytest.raises(cs.CamostatsError, match=message):
        cs.build(path)


def test_build_recipe_with_options_raises(tmp_path):
    with pytest.raises(cs.CamostatsError, match="move time into it"):
        cs.build(tmp_path / "recipe.toml", time="day")


def test_build_command_never_overwrites_a_table_of_the_recipe(cli, tmp_path):
    write_exports(tmp_path, 0)
    original = Path("users.csv").read_text()
    cli("build", "recipe.toml", "-o", "users.csv", fails=True)
    assert Path("users.csv").read_text() == original
