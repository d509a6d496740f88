import pytest

import camostats as cs
from benchmarks import calibration
from benchmarks.calibration import NULL_SCENARIOS, PLANTED_SCENARIOS, SYNERGY_SCENARIOS


def test_profile_is_calibrated_where_a_plain_rank_test_is_not():
    names = ["0.4 times the degree", "10 rings of 20", "1 ring of 200", "whole cliques"]
    rows = [
        calibration.estimate_false_rates(NULL_SCENARIOS[name], 2000, range(5)) for name in names
    ]
    mean = sum(rows) / len(rows)
    assert max(mean["profile"], mean["compare"]) <= 0.07 and mean["coverage"] >= 0.9
    assert mean["rank_test"] > 0.5


@pytest.mark.parametrize("family", [name for name in PLANTED_SCENARIOS if "rings" not in name])
def test_profile_finds_each_planted_family(family):
    rates = calibration.estimate_power(PLANTED_SCENARIOS[family], 2000, range(2))
    assert abs(rates["effect"] - 0.5) == pytest.approx(0.15, abs=0.05)
    assert rates["detection_rate"] == 1


@pytest.mark.parametrize(("name", "expected"), [("together", 1), ("separately", 0)])
def test_profile_finds_synergy_only_if_means_are_planted_together(name, expected):
    scenario = SYNERGY_SCENARIOS[f"{name}, by half"]
    rates = calibration.estimate_synergy_rates(scenario, 2000, range(4))
    assert rates["planted"] == rates["any"] == expected


def test_compare_with_one_ring_qualifies_a_small_effect_and_finds_a_large_one():
    graph = cs.synthetic(alienation=0, marginalization=0, ring_share=1, community_size=200)
    noise = graph.features["x10"]
    comparison = cs.compare(graph, (noise + 0.2 * graph.labels).rename("small"))
    assert comparison.loc[0, ["verdict", "n_rings"]].tolist() == ["undetermined", 1]
    assert "form 1 ring," in comparison["sentence"][0]
    assert cs.compare(graph, noise + 2 * graph.labels)["verdict"][0] == "higher"
