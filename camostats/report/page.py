"""The content of the HTML report: verdicts, figures, synergy, audit and suspects."""

import re
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import camostats
from camostats import errors
from camostats.core import FRAUD, LABEL_NAMES, NORMAL, Graph
from camostats.datasets import log_cleaning
from camostats.features import overlap, pagerank
from camostats.io import write_text
from camostats.parallel import track_progress
from camostats.plots import degree_figure, distribution_figure, effects_figure, sort_by_strength
from camostats.report.content import Section, Table
from camostats.report.rendering import render_page
from camostats.stats import MIN_CLASS_SIZE, compare_with_reasons, synergy_table
from camostats.stats.audit import audit
from camostats.stats.synergy import synergy
from camostats.suspicion import suspects as rank_suspects

_MAX_SUSPECTS = 5_000
_MAX_STATISTICS_PER_FIGURE = 6
_MAX_EXPANDED_VERDICTS = 15
_SUSPECT_COLUMNS = ("rank", "score", "group", "reasons")
_INTRODUCTIONS = {
    "Alienation": "Overlap counts the neighbours that a node keeps from one relation to another. "
    "Fraudsters who deal with different nodes in each relation have less of it.",
    "Marginalization": "PageRank measures how central a node is in a relation. Fraudsters who "
    "stay at the edge have less of it.",
}
_SUSPICION_NOTE = (
    "The nodes whose features and links are most unusual; a score of 0 is typical. Labels play no "
    "part, so a high score is a lead to check, not evidence of fraud."
)


def write_report(
    graph: Graph,
    path: str | PathLike[str] = "report.html",
    *,
    measure: str = "paper",
    damping: float = 0.85,
    top: int = 200,
    suspects: pd.DataFrame | None = None,
    suspects_note: str = "",
    summary: str = "",
    sections: Sequence[Section] = (),
    settings: Mapping[str, Any] | None = None,
    warnings: Sequence[str] = (),
) -> Path:
    """Write the verdicts, figures, audit and suspects of a graph as one offline HTML file.

    The synergy table is included if each class has at least 10 nodes. The file contains the ids
    and labels of the suspects. All text is escaped.

    Parameters
    ----------
    graph : Graph
        The graph to analyse.
    path : str or path-like, default "report.html"
        The output file, with the suffix `.html` or `.htm`.
    measure : str, default "paper"
        The overlap measure, as in `overlap`.
    damping : float, default 0.85
        The damping factor, as in `pagerank`.
    top : int, default 200
        The number of suspects by `compute_suspicion_score`, at most 5,000.
    suspects : pandas.DataFrame, optional
        At most 5,000 rows, indexed by node, to list instead of the `top` suspects.
    suspects_note : str, optional
        The paragraph that describes `suspects`.
    summary : str, optional
        A sentence about the suspects, displayed above the verdicts with a link to them.
    sections : sequence of Section, optional
        Additional sections, which follow the suspects.
    settings : mapping, optional
        Additional settings to record with the graph's fingerprint.
    warnings : sequence of str, optional
        Additional warnings, displayed after those of the graph and those logged during the call.

    Returns
    -------
    pathlib.Path
        `path`.

    Examples
    --------
    >>> import camostats as cs
    >>> path = cs.write_report(cs.synthetic(100, n_relations=1), top=5)
    >>> "<h2>Verdicts</h2>" in path.read_text("utf-8")
    True
    """
    check_report_path(path)
    if (suspect_count := top if suspects is None else len(suspects)) > _MAX_SUSPECTS:
        raise errors.CamostatsError(
            f"a report lists at most {_MAX_SUSPECTS:,} suspects, got {suspect_count:,}; "
            "for more, write a table with `camostats suspects -o`"
        )
    with errors.collect_warnings() as logged_warnings, track_progress("Report", 5) as advance:
        comparison, statistic_sections = _compare_statistics(graph, measure, damping)
        advance()
        if min(np.sum(graph.labels == label) for label in (FRAUD, NORMAL)) >= MIN_CLASS_SIZE:
            statistic_sections.append(_build_synergy_section(graph))
        advance()
        findings = audit(graph)
        advance()
        if suspects is None:
            suspects, suspects_note = _rank_by_suspicion(graph, top), _SUSPICION_NOTE
        advance()
        has_effects = comparison["effect"].notna().any()
        statistic_settings = {"overlap measure": measure, "PageRank damping": damping}
        page = render_page(
            graph=graph.summary(),
            warnings=_merge_warnings(graph, [*logged_warnings, *warnings]),
            summary=summary,
            headline=format_headline(comparison),
            verdicts=sort_by_strength(comparison).to_dict("records"),
            expanded_count=_MAX_EXPANDED_VERDICTS,
            effects_figure=effects_figure(graph, comparison) if has_effects else None,
            before_audit=statistic_sections,
            audit=findings.to_dict("records"),
            after_audit=[_build_suspects_section(graph, suspects, suspects_note), *sections],
            fingerprint=graph.fingerprint,
            version=camostats.__version__,
            settings=statistic_settings | _redact_load_options(graph) | dict(settings or {}),
        )
    write_text(page, path)
    return Path(path)


def check_report_path(path: str | PathLike[str]) -> None:
    """Raise unless `path` has an HTML suffix, which prevents overwriting a data file."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise errors.CamostatsError(f"the report path must end in .html or .htm, got {path}")


def format_headline(comparison: pd.DataFrame) -> str:
    """Summarise the result of `compare_with_reasons` in one or two sentences."""
    titles = {
        verdict: errors.format_list(rows["title"], 4)
        for verdict, rows in sort_by_strength(comparison).groupby("verdict")
    }
    if titles.keys() == {"undetermined"}:
        return "There are too few labelled nodes to say whether fraudsters differ."
    clauses = [f"{name} on {titles[name]}" for name in ("lower", "higher") if name in titles]
    if clauses:
        text = f"At equal degree, fraudsters are {'; and '.join(clauses)}."
    else:
        text = "At equal degree, no statistic was found to set fraudsters apart."
    if "degree-explained" in titles:
        text += f" Degree explains the gap on {titles['degree-explained']}."
    return text


def _compare_statistics(
    graph: Graph, measure: str, damping: float
) -> tuple[pd.DataFrame, list[Section]]:
    """Compare each family separately, so that the adjusted p-values match those of its command."""
    tables = {"Alienation": overlap(graph, measure=measure)} if len(graph.relations) > 1 else {}
    tables["Marginalization"] = pagerank(graph, damping=damping)
    comparisons, sections = [], []
    for title, table in tables.items():
        comparisons.append(comparison := compare_with_reasons(graph, table))
        figures = [
            draw_figure(graph, table, comparison, most=_MAX_STATISTICS_PER_FIGURE)
            for draw_figure in (distribution_figure, degree_figure)
        ]
        sections.append(Section(title, _INTRODUCTIONS[title], figures))
    return pd.concat(comparisons, ignore_index=True), sections


def _rank_by_suspicion(graph: Graph, top: int) -> pd.DataFrame:
    headers = {f"degree_{name}": f"degree in {name}" for name in graph.relations}
    table = rank_suspects(graph, top=top)[[*_SUSPECT_COLUMNS, *headers]]
    return table.dropna(axis=1, how="all").rename(columns=headers)


def _build_synergy_section(graph: Graph) -> Section:
    steps = synergy(graph)
    text_table = synergy_table(graph, steps)
    table = pd.DataFrame(text_table.rows, columns=text_table.header)
    return Section("Synergy", " ".join(steps["sentence"]), [Table(table)])


def _build_suspects_section(graph: Graph, suspects: pd.DataFrame, note: str) -> Section:
    rows = graph.require_rows(suspects.index)
    keys = pd.DataFrame(
        {
            "rank": np.array(suspects.get("rank", range(1, len(rows) + 1))),
            "node": suspects.index.astype(str),
            "label": [LABEL_NAMES[label] for label in graph.labels[rows].tolist()],
        }
    )
    values = suspects.drop(columns=keys.columns, errors="ignore").reset_index(drop=True)
    return Section("Suspects", note, [Table(pd.concat([keys, values], axis=1), searchable=True)])


def _merge_warnings(graph: Graph, warnings: Sequence[str]) -> list[str]:
    """Return the graph's warnings and then `warnings`, without duplicates or input directories."""
    with errors.collect_warnings(silent=True) as cleaning_warnings:
        if not (graph.source and graph.source.suffix.lower() == ".camo"):  # as in `load`
            log_cleaning({name: relation.cleaning for name, relation in graph.relations.items()})
    messages = [*cleaning_warnings, *graph.notes, *warnings]
    for path in map(Path, filter(None, (graph.source, graph.load_options.get("nodes")))):
        directory = rf"({re.escape(str(path.parent))}|\S*)[/\\](?={re.escape(path.name)})"
        messages = [re.sub(directory, "", message) for message in messages]
    return list(dict.fromkeys(map(errors.escape_control_characters, messages)))


def _redact_load_options(graph: Graph) -> dict[str, Any]:
    """Return the graph's load options without directory names, because reports are shared."""
    options = dict(graph.load_options)
    if "nodes" in options:
        options["nodes"] = Path(options["nodes"]).name
    return options
