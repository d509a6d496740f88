"""Checks for label leakage and other data problems."""

import pandas as pd

from camostats.core import Graph
from camostats.stats.audit.features import check_features
from camostats.stats.audit.findings import Finding
from camostats.stats.audit.labels import check_labels
from camostats.stats.audit.relations import check_relations
from camostats.stats.audit.times import check_times


def audit(graph: Graph) -> pd.DataFrame:
    """Check the labels, times, features and relations for problems that would bias results.

    Parameters
    ----------
    graph : Graph
        The graph. Checks that need labels ignore the unlabelled nodes.

    Returns
    -------
    pandas.DataFrame
        A row per finding, warnings first, with these columns:

        - `severity`: "warning" if it can distort results, "note" if it helps to interpret them
        - `check`: the name of the check
        - `subject`: the feature or relation, or "" if there is none
        - `value`: the number that the finding quotes
        - `finding`, `advice`: the problem and its remedy in plain English

    Examples
    --------
    >>> import camostats as cs
    >>> import pandas as pd
    >>> graph = cs.synthetic(500)
    >>> findings = cs.audit(graph.replace(features=pd.DataFrame({"refund": graph.labels})))
    >>> findings.loc[0, ["severity", "check", "subject"]].tolist()
    ['warning', 'feature predicts label', 'refund']
    """
    checks = check_labels, check_times, check_features, check_relations
    findings = [finding for check in checks for finding in check(graph)]
    findings.sort(key=lambda finding: finding.severity != "warning")
    return pd.DataFrame(findings, columns=list(Finding._fields)).astype({"value": float})
