import json


def test_synergy_json_has_gain_per_feature_set(cli):
    rows = json.loads(cli("synergy", "--json").stdout)["synergy"]
    assert [row["helps"] for row in rows[:3]] == [False, True, True] and rows[0]["gain"] is None
