"""The paper's tables and figures, generated for any graph under the paper's protocol."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from importlib.resources import files
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from camostats.core import Graph
from camostats.errors import collect_warnings
from camostats.features import overlap, pagerank
from camostats.io import TEXT_SUFFIXES, TextTable, save_tables, write_table, write_text
from camostats.plots import distribution_figure, save_figures
from camostats.stats import compare
from cofraud.base import METRIC_TITLES, Detector, splits
from cofraud.casestudy import case_study, draw_3d_figure, draw_pairwise_figure
from cofraud.evaluation.figures import PAPER_METRICS, draw_ablation_figure, draw_timing_figure
from cofraud.evaluation.published import identify_benchmark, make_published_table
from cofraud.evaluation.results import Evaluation, describe_metric_cells, format_metric_cells
from cofraud.evaluation.runs import clone_detector, create_templates, evaluate, fit_detector

_COMPARED_METHODS = (
    *("cofraud", "gcn", "gat", "graphsage", "graphconsis", "care-gnn", "pc-gnn", "fraudre"),
    *("bwgnn", "bwgnn-homo", "mlp", "xgb", "xgb-graph"),
)
_ABLATION_METHODS = ("cofraud", "cofraud-no-intra", "cofraud-no-inter", "cofraud-no-fusion")
_TIMED_METHODS = ("cofraud", "fraudre", "bwgnn")
_WIDTHS, _LAYER_COUNTS = (16, 32, 64, 128), (1, 2)
_PROTOCOL_SETTINGS = {"select_by": "f1", "threshold": "argmax"}
_QUICK_SETTINGS = {"epochs": 25, "trees": 25}
_TIMED_EPOCHS = 15


@dataclass(frozen=True)
class Reproduction:
    """The result of `cofraud.reproduce`.

    Parameters
    ----------
    graph : str
        The name of the graph.
    notes : list of str
        The protocol, any deviations from it, and the warnings of the runs.
    tables : dict of str to TextTable
        `data`, `methods`, `shapes`, `ablations` and, for a full benchmark, `published`.
    figures : dict of str to matplotlib.figure.Figure
        The figures, by the stem of their file name.
    runs : pandas.DataFrame
        The `Evaluation.runs` of all studies, with the name of each in the column `study`.

    Examples
    --------
    >>> import pandas as pd
    >>> from cofraud.evaluation.paper import Reproduction
    >>> reproduction = Reproduction("example", [], {}, {}, pd.DataFrame({"auc": [0.9]}))
    >>> sorted(path.name for path in reproduction.save("reproduction"))
    ['index.html', 'runs.csv', 'tables.md', 'tables.tex']
    """

    graph: str
    notes: list[str]
    tables: dict[str, TextTable]
    figures: dict[str, Figure]
    runs: pd.DataFrame

    def save(
        self, folder: str | PathLike[str], figure_format: str = "png", *, bare: bool = False
    ) -> list[Path]:
        """Write the figures, `tables.md`, `tables.tex`, `runs.csv` and `index.html`.

        Parameters
        ----------
        folder : str or path-like
            The output directory. It is created if necessary.
        figure_format : {"png", "pdf", "svg"}, default "png"
            The file format of the figures.
        bare : bool, default False
            Omit the figures' titles and captions.

        Returns
        -------
        list of pathlib.Path
            The files written, with `index.html` last.
        """
        directory, tables = Path(folder), list(self.tables.values())
        runs_path, index_path = directory / "runs.csv", directory / "index.html"
        paths = save_figures(self.figures, directory, figure_format, bare=bare)
        paths += [save_tables(tables, directory / f"tables{suffix}") for suffix in TEXT_SUFFIXES]
        write_table(self.runs, runs_path)
        environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
        template = environment.from_string((files(__package__) / "index.html").read_text("utf-8"))
        write_text(template.render(reproduction=self, figure_format=figure_format), index_path)
        return [*paths, runs_path, index_path]


@collect_warnings()
def reproduce(
    graph: Graph,
    *,
    seeds: int | None = None,
    quick: bool = False,
    settings: Mapping[str, Any] | None = None,
    folder: str | PathLike[str] | None = None,
) -> Reproduction:
    """Generate the paper's Tables 1 to 3 and Figures 1, 2 and 5 to 8 for a graph.

    The protocol is the paper's: stratified splits, the epoch with the best validation macro F1,
    and decisions by argmax. A graph with one relation has no Figure 1 or 7. For the full Amazon
    and YelpChi graphs, one more table lists the published results.

    Parameters
    ----------
    graph : Graph
        A graph with fraud and normal labels.
    seeds : int, optional
        The number of splits per training ratio. The default is 5, or 1 if `quick`.
    quick : bool, default False
        Limit training to 25 epochs or trees. The result does not rank the methods.
    settings : mapping, optional
        Values that override the protocol's, in each method that has the setting.
    folder : str or path-like, optional
        The directory in which finished runs are cached, as in `evaluate`.

    Returns
    -------
    Reproduction
        The `tables`, `figures` and `runs`. Its `save` method writes them, with an index page.

    Examples
    --------
    Even a quick reproduction trains about 50 models.

    >>> import camostats as cs
    >>> import cofraud
    >>> reproduction = cofraud.reproduce(cs.synthetic(), quick=True)  # doctest: +SKIP
    >>> reproduction.save("reproduction")[-1].name  # doctest: +SKIP
    'index.html'
    """
    settings = dict(settings or {})
    templates = create_templates(
        [*_COMPARED_METHODS, *_ABLATION_METHODS],
        _PROTOCOL_SETTINGS | (_QUICK_SETTINGS if quick else {}) | settings,
    )
    compared = [templates[name] for name in _COMPARED_METHODS]
    shapes = {
        f"{width} × {layers}": clone_detector(templates["cofraud"], width=width, layers=layers)
        for layers, width in product(_LAYER_COUNTS, _WIDTHS)
    }
    timed = [
        clone_detector(templates[name], width=32, epochs=_TIMED_EPOCHS) for name in _TIMED_METHODS
    ]
    run_study = partial(
        evaluate, graph, seeds=seeds or (1 if quick else 5), split_by_time=False, folder=folder
    )
    studies = {
        "methods": run_study(compared, train_ratios=(0.1, 0.4)),
        "shapes": run_study(shapes),
        "ablations": run_study([templates[name] for name in _ABLATION_METHODS]),
        "timing": run_study(timed, train_ratios=(0.1, 0.2, 0.3, 0.4), seeds=1),
    }
    differences = studies["ablations"].tables()[-1]
    tables = {
        "data": _make_data_table(graph),
        "methods": _make_study_table("Table 2. Methods", "method", studies["methods"]),
        "shapes": _make_study_table(
            "Table 3. COFRAUD's shape", "width × layers", studies["shapes"]
        ),
        "ablations": replace(differences, caption=f"Figure 5 in numbers. {differences.caption}"),
    }
    if benchmark := identify_benchmark(graph):
        tables["published"] = make_published_table(benchmark, studies["methods"])
    figures = {
        **_draw_statistic_figures(graph),
        "figure5_ablations": draw_ablation_figure(studies["ablations"]),
        "figure6_timing": draw_timing_figure(studies["timing"]),
        **_draw_case_study_figures(graph, [templates["fraudre"], templates["cofraud"]]),
    }
    runs = pd.concat({name: study.runs for name, study in studies.items()}, names=["study"])
    notes = list(_describe_protocol(graph, quick, settings))
    with collect_warnings() as warnings:  # includes those that the decorator has collected
        notes += [f"Warning: {text}" for text in warnings]
    return Reproduction(graph.name, notes, tables, figures, runs.reset_index("study"))


def _describe_protocol(graph: Graph, quick: bool, settings: Mapping[str, Any]) -> Iterator[str]:
    yield (
        "The paper's protocol: stratified splits, with the nodes that do not train divided 1 : 2 "
        "into validation and test; the epoch chosen by validation macro F1; decisions by argmax. "
        "The last three methods of Table 2 are not in the paper, and the trees stop by their loss."
    )
    if settings:
        yield f"Changed here: {', '.join(f'{name} = {value}' for name, value in settings.items())}."
    if quick:
        yield "This is a preview. Training was cut short, so it does not rank the methods."
    if len(graph.relations) < 2:
        yield "With one relation there is no overlap, and so no Figure 1 or 7."


def _make_data_table(graph: Graph) -> TextTable:
    summary = graph.summary()
    rows = [
        [name, *(f"{counts[key]:,.0f}" for key in ("edges", "isolated", "median_degree"))]
        for name, counts in summary["relations"].items()
    ]
    caption = (
        "Table 1. {name}: {nodes:,} nodes ({fraud:,} fraud, {normal:,} normal, {unknown:,} "
        "unknown) and {features:,} features"
    ).format(**summary)
    return TextTable(caption, ["relation", "edges", "isolated", "median degree"], rows)


def _make_study_table(title: str, label_header: str, evaluation: Evaluation) -> TextTable:
    summary = evaluation.summary
    columns = {label_header: summary["method"].unique().tolist()}
    for (ratio, rows), metric in product(summary.groupby("train_ratio"), PAPER_METRICS):
        columns[f"{METRIC_TITLES[metric]}, {ratio:.0%}"] = format_metric_cells(rows, metric)
    caption = (
        f"{title} on {evaluation.graph}: test %, {describe_metric_cells(summary)}; "
        "each column names its training ratio"
    )
    return TextTable(caption, list(columns), list(zip(*columns.values(), strict=True)))


def _draw_statistic_figures(graph: Graph) -> dict[str, Figure]:
    def draw_figure(table: pd.DataFrame) -> Figure:
        return distribution_figure(graph, table, compare(graph, table))

    figures = {}
    if len(graph.relations) > 1:
        figures["figure1_overlap"] = draw_figure(overlap(graph, paper_filter=True))
    return figures | {"figure2_pagerank": draw_figure(pagerank(graph, paper_filter=True))}


def _draw_case_study_figures(graph: Graph, templates: list[Detector]) -> dict[str, Figure]:
    split = splits.split(graph, by_time=False)
    detectors = [fit_detector(clone_detector(template), graph, split) for template in templates]
    study, figures = case_study(graph, detectors), {}
    for figure_number, family in ((7, "overlap"), (8, "pagerank")):
        if columns := study.featured.get(family):
            draw_figure = draw_3d_figure if len(columns) == 3 else draw_pairwise_figure
            figures[f"figure{figure_number}_{family}_case"] = draw_figure(study, columns)
    return figures
