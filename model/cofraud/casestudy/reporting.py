"""The suspects and sections that a detector adds to the report of `camostats.report`."""

from dataclasses import asdict
from os import PathLike
from pathlib import Path

import pandas as pd

from camostats.core import Graph
from camostats.errors import collect_warnings
from camostats.report import Section, Table
from camostats.report import write_report as write_graph_report
from cofraud.base import CANDIDATE_DESCRIPTIONS, COLUMN_TITLES, Detector, detect_drift
from cofraud.casestudy import tables
from cofraud.casestudy.study import CaseStudy, case_study


@collect_warnings()  # so that the report includes the warnings of the case study
def write_report(
    graph: Graph,
    detector: Detector,
    path: str | PathLike[str] = "report.html",
    *,
    top: int = 200,
    among: str | None = None,
    measure: str = "paper",
) -> Path:
    """Write the report of `camostats.write_report` with the suspects of a fitted detector.

    If `graph` is the training graph, the report includes the metrics and, if there are test nodes,
    the case study. Drift from the training graph is reported as warnings.

    Parameters
    ----------
    graph : Graph
        The graph to score.
    detector : Detector
        A fitted detector.
    path : str or path-like, default "report.html"
        The output file, with the suffix `.html` or `.htm`.
    top : int, default 200
        The number of suspects, at most 5,000.
    among : str, optional
        The nodes to rank, as in `Detector.top`.
    measure : str, default "paper"
        The overlap measure, as in `camostats.overlap`.

    Returns
    -------
    pathlib.Path
        `path`.

    Examples
    --------
    >>> import camostats as cs
    >>> import cofraud
    >>> graph = cs.synthetic(100, n_relations=1)
    >>> cofraud.write_report(graph, cofraud.COFRAUD(epochs=2).fit(graph), top=5).name
    'report.html'
    """
    is_training_graph = graph.structure_fingerprint == detector.provenance.structure_fingerprint
    sections = [_build_detector_section(detector, include_metrics=is_training_graph)]
    if is_training_graph and len(detector.split.test):
        sections.append(_build_study_section(case_study(graph, detector, measure=measure)))
    suspects = detector.top(graph, top, among=among)
    suspects = suspects.assign(flagged=suspects["prediction"].map({0: "no", 1: "yes"}))
    rows, among = detector.provenance.select_candidates(graph, among)
    candidates = CANDIDATE_DESCRIPTIONS[among]
    return write_graph_report(
        graph,
        path,
        measure=measure,
        suspects=suspects[["score", "flagged", "reasons"]],
        suspects_note=f"The highest scores among {candidates}. A score is the chance of fraud, "
        "and the reasons describe the model: neither is evidence of guilt.",
        summary=f"{detector.method} flags {detector.predict(graph)[rows].sum():,} of the "
        f"{len(rows):,} {candidates}.",
        sections=sections,
        settings={"method": detector.method} | asdict(detector.settings),
        warnings=detect_drift(detector, graph),
    )


def _build_detector_section(detector: Detector, *, include_metrics: bool) -> Section:
    text = (
        f"{detector.method} was trained on {len(detector.split.train):,} nodes of "
        f"{detector.provenance.name}, and flags {detector.describe_threshold()}."
    )
    if not include_metrics:
        return Section("Detector", text)
    metrics = pd.DataFrame(detector.metrics.values())[list(COLUMN_TITLES)]
    metrics.insert(0, "split", list(detector.metrics))
    return Section("Detector", text, [Table(metrics.rename(columns=COLUMN_TITLES))])


def _build_study_section(study: CaseStudy) -> Section:
    figures = study.figures()
    elements: list = [
        Table(tables.format_summary(study)),
        figures.pop("casestudy_scores"),
        Table(tables.format_claims(study), tables.CLAIMS_CAPTION),
        *figures.values(),
        Table(tables.format_quantile_rates(study), "Rates by quantile, as numbers", folded=True),
    ]
    return Section("Case study", study.description, elements)
