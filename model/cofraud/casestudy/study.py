"""The case study: the errors of fitted detectors as a function of the camouflage statistics."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from camostats import plots
from camostats.core import UNKNOWN, Graph
from camostats.errors import CamostatsError
from camostats.features import (
    Columns,
    Statistic,
    compute_statistic_table,
    get_numeric_column,
    overlap,
    pagerank,
    resolve_statistic,
    select_pairs,
)
from camostats.io import TextTable
from cofraud.casestudy.results import Predictions, StudyResults
from cofraud.casestudy.tables import build_text_tables

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from cofraud.base import Detector


class CaseStudy(StudyResults):
    """The predictions of one or more detectors for their test nodes. `case_study` creates it.

    The results are the DataFrames `summary`, `rates`, `claims` and `nodes`.

    Parameters
    ----------
    graph : Graph
        The training graph.
    rows : numpy.ndarray
        The indices of the studied nodes.
    statistics : pandas.DataFrame
        Their statistics, with a row per entry of `rows`.
    models : mapping of str to Predictions
        Each model's `scores` and `flagged` for those nodes, its `threshold` and its `decision`.
    quantiles : int
        The maximum number of quantiles per statistic.
    definitions : mapping of str to Statistic
        The family and relations of each column of `statistics`.
    groups : mapping of str to list of str
        The columns that are drawn against each other, by the name in the file stem.

    Examples
    --------
    >>> import camostats as cs
    >>> import cofraud
    >>> graph = cs.synthetic(200, n_relations=1)
    >>> study = cofraud.case_study(graph, cofraud.COFRAUD(epochs=2).fit(graph))
    >>> list(study.nodes.columns)
    ['pagerank_UPU', 'score_cofraud', 'outcome_cofraud']
    """

    def figures(self) -> dict[str, "Figure"]:
        """Draw every figure of the study.

        Returns
        -------
        dict of str to matplotlib.figure.Figure
            By file stem: `casestudy_GROUP` and `casestudy_GROUP_rates`, `casestudy_GROUP_3d` if the
            group has exactly three statistics, and `casestudy_scores`. The groups are `overlap` and
            `pagerank`, or `statistics` if that argument of `case_study` was given.
        """
        # Deferred, because these modules import matplotlib.
        from cofraud.casestudy.rate_plots import draw_rates_figure
        from cofraud.casestudy.scatter import draw_3d_figure, draw_pairwise_figure

        figures = {}
        for group, columns in self.featured.items():
            total = len(self.groups[group])
            note = f" Shown: the {len(columns)} of {total:,} statistics that differ most by class."
            note = note if total > len(columns) else ""
            if total == 3:
                figures[f"casestudy_{group}_3d"] = draw_3d_figure(self, columns)
            figures[f"casestudy_{group}"] = draw_pairwise_figure(self, columns, note)
            figures[f"casestudy_{group}_rates"] = draw_rates_figure(self, columns, note)
        thresholds = pd.Series({name: model.threshold for name, model in self.models.items()})
        figures["casestudy_scores"] = plots.scores_figure(
            self.graph.labels[self.rows],
            {name: model.scores for name, model in self.models.items()},
            source=self.graph.name,
            thresholds=thresholds.dropna().to_dict(),  # the rule "cost=C" has NaN
            caption=self.description,
        )
        return figures

    def save_figures(
        self, folder: str | PathLike[str], figure_format: str = "png", *, bare: bool = False
    ) -> list[Path]:
        """Write `figures` to a directory.

        Parameters
        ----------
        folder : str or path-like
            The output directory, which is created if it is missing.
        figure_format : {"png", "pdf", "svg"}, default "png"
            The file format and suffix.
        bare : bool, default False
            Crop each title and caption.

        Returns
        -------
        list of pathlib.Path
            The written files.
        """
        return plots.save_figures(self.figures(), folder, figure_format, bare=bare)

    def tables(self, *, rates: bool = True) -> list[TextTable]:
        """Format `summary`, `rates` and `claims` for display.

        Parameters
        ----------
        rates : bool, default True
            Include the table of rates by quantile.

        Returns
        -------
        list of TextTable
            The tables, for the `featured` statistics.
        """
        return build_text_tables(self, include_rates=rates)

    def _repr_html_(self) -> str:
        return "".join(table.to_html() for table in self.tables(rates=False))

    def __repr__(self) -> str:
        return f"<CaseStudy of {self.graph.name}: {self.description}>"


def case_study(
    graph: Graph,
    detectors: "Detector | Sequence[Detector] | Mapping[str, Detector]",
    *,
    statistics: Columns | None = None,
    pairs: Iterable[Sequence[str]] | None = None,
    relations: Iterable[str] | None = None,
    measure: str = "paper",
    quantiles: int = 4,
) -> CaseStudy:
    """Relate the errors of fitted detectors to the statistics of their test nodes.

    The study covers the labelled test nodes that no detector trained or validated on.

    Parameters
    ----------
    graph : Graph
        The graph that the detectors were trained on.
    detectors : Detector, sequence of Detector, or mapping of str to Detector
        The fitted detectors, named by the keys of a mapping or else by method. The first is the
        baseline for the rest.
    statistics : str, pandas.Series, pandas.DataFrame, or an iterable of those, optional
        The axes, as in `camostats.compute_statistic_table`: statistics of the profile, features, or
        your own columns. Infinite values count as undefined. Default: the overlaps and PageRanks
        that `pairs`, `relations` and `measure` select.
    pairs : iterable of pairs of str, optional
        The relation pairs of the overlaps. Default: all pairs.
    relations : iterable of str, optional
        The relations of the PageRanks. Default: all relations.
    measure : str, default "paper"
        The overlap measure, as in `camostats.overlap`.
    quantiles : int, default 4
        The number of quantiles per statistic, at least 2. Ties can reduce it.

    Returns
    -------
    CaseStudy
        The outcomes, the rates by quantile, their tests and the figures.

    Notes
    -----
    Intervals are Wilson's, at 95%. Fisher's exact test compares detection in the lowest quantile
    with the higher ones, and McNemar's exact test compares it with the first detector. A test needs
    5 fraud nodes on each side. Counts of fraud nodes are first divided by the design effect of
    their rings, and p-values are multiplied by the number of statistics tested.

    Examples
    --------
    >>> import camostats as cs
    >>> import cofraud
    >>> graph = cs.synthetic(200, n_relations=1)
    >>> study = cofraud.case_study(graph, {"short": cofraud.COFRAUD(epochs=2).fit(graph)})
    >>> study.summary["model"].tolist()
    ['short']
    >>> detector = cofraud.COFRAUD(epochs=2).fit(graph)
    >>> list(cofraud.case_study(graph, detector, statistics=["clustering_UPU", "x0"]).statistics)
    ['clustering_UPU', 'x0']
    """
    detectors = _assign_names(detectors)
    if not detectors:
        raise CamostatsError("detectors is empty, expected at least one fitted detector")
    if quantiles < 2:
        raise CamostatsError(f"quantiles must be at least 2, got {quantiles}")
    if statistics is not None and (pairs or relations or measure != "paper"):
        raise CamostatsError(
            "statistics cannot be combined with pairs, relations or measure; "
            "list each column in statistics, such as overlap_R_S or pagerank_R"
        )
    for detector in detectors.values():
        detector.require_training_graph(graph)
    rows = _select_held_out_rows(graph, list(detectors.values()))
    if statistics is None:
        table, definitions = _compute_paper_statistics(graph, rows, pairs, relations, measure)
        groups = {
            family: [column for column, entry in definitions.items() if entry.family == family]
            for family in ("overlap", "pagerank")
        }
    else:
        table = _compute_chosen_statistics(graph, rows, statistics)
        definitions = {column: resolve_statistic(graph, column) for column in table.columns}
        groups = {"statistics": list(definitions)}
    table.attrs["measure"] = measure
    models = {}
    for name, detector in detectors.items():
        scores, is_flagged = detector.predict_held_out(graph, rows)
        models[name] = Predictions(
            scores, is_flagged, detector.threshold, detector.decision, detector.describe_threshold()
        )
    return CaseStudy(graph, rows, table, models, quantiles, definitions, groups)


def _compute_paper_statistics(
    graph: Graph,
    rows: np.ndarray,
    pairs: Iterable[Sequence[str]] | None,
    relations: Iterable[str] | None,
    measure: str,
) -> tuple[pd.DataFrame, dict[str, Statistic]]:
    """Return the overlaps and PageRanks of `rows`, and the definition of each column."""
    overlaps = select_pairs(graph, pairs) if pairs or len(graph.relations) > 1 else []
    # Compute one pair at a time, so that only its studied rows stay in memory.
    tables = [overlap(graph, [pair.relations], measure=measure).iloc[rows] for pair in overlaps]
    table = pd.concat([*tables, pagerank(graph, relations).iloc[rows]], axis=1)
    candidates = [*overlaps, *(Statistic("pagerank", (name,)) for name in graph.relations)]
    by_column = {statistic.column: statistic for statistic in candidates}
    return table, {column: by_column[column] for column in table.columns}


def _compute_chosen_statistics(graph: Graph, rows: np.ndarray, statistics: Columns) -> pd.DataFrame:
    """Return the values of `statistics` for `rows` as floats, with NaN in place of infinities."""
    table = compute_statistic_table(graph, statistics).iloc[rows]
    if not len(table.columns):
        raise CamostatsError("statistics is empty, expected at least one numeric column")
    if reserved := [column for column in table.columns if column in ("node", "label")]:
        raise CamostatsError(f"statistics has a column named {reserved[0]}, which is reserved")
    columns = {column: get_numeric_column(table, column) for column in table.columns}
    return pd.DataFrame(columns, table.index).replace([np.inf, -np.inf], np.nan)


def _assign_names(
    detectors: "Detector | Sequence[Detector] | Mapping[str, Detector]",
) -> dict[str, "Detector"]:
    if isinstance(detectors, Mapping):
        return dict(detectors)
    detectors = detectors if isinstance(detectors, Sequence) else [detectors]
    methods = [detector.method for detector in detectors]
    return {
        f"{method} {index + 1}" if methods.count(method) > 1 else method: detectors[index]
        for index, method in enumerate(methods)
    }


def _select_held_out_rows(graph: Graph, detectors: list["Detector"]) -> np.ndarray:
    is_held_out = np.zeros(graph.n_nodes, dtype=bool)
    for detector in detectors:
        is_held_out[detector.split.test] = True
    for detector in detectors:
        is_held_out[detector.split.train] = is_held_out[detector.split.validation] = False
    rows = np.flatnonzero(is_held_out & (graph.labels != UNKNOWN))
    if not len(rows):
        raise CamostatsError(
            "no labelled test node is left that no model trained or validated on; "
            "train the models on one split that has test nodes"
        )
    return rows
