import numpy as np
import pandas as pd
import pytest

import camostats as cs

DAYS = np.arange(6000) // 60


def run_audit(fraud_rates=0.1, days=DAYS, seed=0, order=slice(None), **options):
    """Return the findings by check, for rows that are fraud with probability `fraud_rates`."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"day": days, "y": rng.random(len(days)) < fraud_rates})
    table = table.assign(k=rng.integers(900, size=len(days))).iloc[order]
    options = {"label_delay": 3, "features": []} | options
    return cs.audit(cs.build(table, same="k", label="y", time="day", **options)).set_index("check")


def list_warnings(findings):
    return [check for check in findings.query("severity == 'warning'").index if check != "cliques"]


@pytest.mark.parametrize("fraud_rate", [0.01, 0.3])
@pytest.mark.parametrize("seed", range(4))
def test_audit_constant_fraud_rate_has_no_warning(seed, fraud_rate):
    assert list_warnings(run_audit(fraud_rate, seed=seed)) == []


@pytest.mark.parametrize("days", [np.zeros(6000), np.full(6000, np.nan), DAYS // 50])
def test_audit_few_distinct_times_has_no_warning(days):
    assert list_warnings(run_audit(days=days)) == []


def test_audit_undated_fraud_warns_with_auc():
    is_fraud = np.arange(6000) % 10 == 0
    days = np.where(np.arange(6000) % 20 == 0, np.nan, DAYS)
    finding = run_audit(is_fraud, days).loc["missing time predicts label"]
    assert (finding["severity"], finding["value"]) == ("warning", 0.75)
    assert "AUC 0.75" in finding["finding"]


def test_audit_undated_nodes_of_both_classes_adds_note():
    findings = run_audit(days=np.where(np.arange(6000) % 20 == 0, np.nan, DAYS))
    assert findings.loc["undated nodes", ["severity", "value"]].tolist() == ["note", 300]
    assert list_warnings(findings) == []


@pytest.mark.parametrize(("label_delay", "expected"), [(None, ["no label delay"]), (0, [])])
def test_audit_label_delay_warns_only_if_unspecified(label_delay, expected):
    assert list_warnings(run_audit(label_delay=label_delay)) == expected


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_audit_early_fraud_burst_warns_of_drift_but_not_row_order(order):
    findings = run_audit(np.where(DAYS < 20, 0.4, 0.05), order=order)
    assert list_warnings(findings) == ["fraud rate drift"]
    assert "from 0 to 18 " in findings.loc["fraud rate drift", "finding"]


def test_audit_latest_rows_without_fraud_warns_of_immature_labels():
    findings = run_audit(np.where(DAYS < 80, 0.1, 0.002))
    assert list_warnings(findings) == ["immature labels"]
    assert findings.loc["immature labels", "finding"].startswith("From 80,")


def test_audit_timed_rows_sorted_by_label_warns_of_row_order():
    is_fraud = np.arange(6000) % 10 == 0
    findings = run_audit(is_fraud, order=np.argsort(is_fraud, kind="stable"))
    assert "splits by time" in findings.loc["row order", "advice"]


@pytest.mark.parametrize("has_times", [False, True])
def test_audit_advice_names_random_split_only_with_times(has_times):
    nodes = np.arange(1000)
    labels = np.where(nodes < 800, nodes // 4 % 5 == 0, -1)
    graph = cs.Graph(
        {"device": cs.GroupRelation.from_keys(nodes // 4)},
        labels,
        pd.DataFrame({"version": nodes // 4}),
        times=nodes if has_times else None,
    )
    advice = cs.audit(graph).set_index("check")["advice"]
    advice = advice[["label agreement", "unlabelled nodes differ", "duplicate features"]]
    assert advice.str.contains("--random-split").tolist() == [has_times] * 3


def test_audit_ecommerce_warns_of_drift_in_january(data_directory):
    options = {"same": "device_id", "label": "label", "time": "time", "features": []}
    findings = cs.audit(cs.build(data_directory / "ecommerce.csv.gz", **options)).set_index("check")
    assert "from 2015-01-01" in findings.loc["fraud rate drift", "finding"]
    assert not {"row order", "immature labels"} & set(findings.index)
