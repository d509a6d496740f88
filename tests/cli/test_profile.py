import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import camostats as cs


def test_profile_json_has_comparisons_synergy_relations_and_means(cli):
    result = json.loads(cli("profile", "--json").stdout)
    assert result["comparisons"][3]["family"] == "alienation" and result["drift"] is None
    assert {"first", "second", "effect_low", "effect_high"} <= set(result["synergy"][0])
    assert [row["relation"] for row in result["relations"]] == ["UPU", "USU", "UVU"]
    assert sum("alienation" in row["means"] for row in result["means"]) > 60


def test_profile_with_period_writes_tables_and_figures(cli):
    cs.save(cs.synthetic(600, n_relations=2).replace(times=np.arange(600)), "g.camo")
    cli("profile", "g.camo", "--period", 300, "-o", "p.csv", "--per-node", "n.csv", "--plot")
    rows, nodes = pd.read_csv("p.csv"), pd.read_csv("n.csv")
    assert rows["period"].fillna(-1).value_counts().to_dict() == {-1: 17, 0: 17, 300: 17}
    assert nodes["uses_alienation"].notna().equals(nodes["label"] == 1)
    assert {path.stem for path in Path("figures").glob("*.png")} == {"profile", "profile_drift"}
    cli("profile", "g.camo", "--period", 300, "-o", "p.tex")
    assert Path("p.tex").read_text().count(r"\toprule") >= 3


def test_profile_compares_columns_of_a_file_matched_on_another(cli, graph):
    cs.save(graph, "g.camo")
    groups = np.where(np.random.default_rng(0).random(500) < 0.2 + 0.6 * graph.labels, "a", "b")
    risks = np.random.default_rng(1).random(500) + (groups == "a")
    table = pd.DataFrame({"node": graph.nodes, "risk": risks, "group": groups})
    table[::-1].to_csv("own.csv", index=False, sep=";", decimal=",")
    for options, expected in ([], "higher"), (["--match", "group"], "degree-explained"):
        result = cli("profile", "g.camo", "--statistic-file", "own.csv", *options, "--json")
        row = json.loads(result.stdout)["comparisons"][-1]
        assert (row["family"], row["statistic"], row["verdict"]) == ("custom", "risk", expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--period", "30d"], "--time"), (["--statistic", "x99"], "unknown statistic 'x99'")],
)
def test_profile_invalid_option_names_remedy(cli, arguments, message):
    assert message in cli("profile", *arguments, fails=True).stderr
