"""Loading a command's inputs: the graph that DATA names, and the checkpoints of `--model`."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

import camostats as cs
import cofraud
from camostats import builder, io
from camostats.cli.paths import register_path
from camostats.errors import CamostatsError

log = logging.getLogger("camostats")

ID_POLICY_KEY = "camostats.id_policy"  # the value of `--ids` in `click.Context.meta`


@dataclass(frozen=True)
class GraphSource:
    """The DATA argument, and the keyword arguments of `cs.load` that were given as options."""

    path: Path | None
    options: dict[str, Any]

    def find_path(self) -> Path | None:
        """Return DATA, else `$CAMOSTATS_DATA`, else `amazon.mat` in the working directory."""
        if path := self.path or os.environ.get("CAMOSTATS_DATA"):
            return Path(path)
        matches = (entry for entry in Path().iterdir() if entry.name.lower() == "amazon.mat")
        return max(matches, default=None)

    def load_graph(self, recipe: Mapping[str, Any] | None = None) -> "cs.Graph":
        """Load the file of `find_path`, or else the synthetic graph, and log its name."""
        if (path := self.find_path()) is None:
            log.info("Graph: the built-in synthetic graph, as there is no DATA and no ./amazon.mat")
            return self.mask_labels(cs.synthetic())
        graph = cs.load(register_path(path, "input"), recipe=recipe, **self.options)
        # Without `--nodes`, the node table may be a sibling file or recorded in a checkpoint.
        paths = builder.list_tables(graph.load_options.get("nodes"))
        if path.suffix.lower() == ".toml":
            paths += builder.RecipeFile.read(path).list_paths()
        elif path.is_dir() and recipe and recipe.get("files"):
            paths += builder.RecipeFile.from_directory(path, recipe["files"]).list_paths()
        for input_path in paths:
            register_path(Path(input_path), "input")
        log.info(f"Graph: {path} ({graph.n_nodes:,} nodes)")
        return graph

    def mask_labels(self, graph: "cs.Graph") -> "cs.Graph":
        """Apply `--unlabelled-prefix` to a graph that was not read from a file."""
        return io.mask_label_prefix(graph, self.options.get("unlabelled_prefix", 0))


def load_graph_and_detectors(
    data: GraphSource,
    checkpoints: Sequence[Path],
    threshold: str | None = None,
    among: str | None = None,
) -> "tuple[cs.Graph, list[cofraud.Detector]]":
    """Load `checkpoints`, and DATA or else the training graph of the first checkpoint."""
    if not checkpoints:
        if threshold or among:
            raise click.UsageError("--threshold and --among require --model.")
        return data.load_graph(), []
    graph, detectors = load_unadjusted_detectors(data, checkpoints)
    return graph, [adjust_threshold(detector, graph, threshold, among) for detector in detectors]


def load_unadjusted_detectors(
    data: GraphSource, checkpoints: Sequence[Path]
) -> "tuple[cs.Graph, list[cofraud.Detector]]":
    """Return the graph of `load_graph_and_detectors`, and the detectors as they were saved."""
    id_policy = click.get_current_context().meta[ID_POLICY_KEY]
    detectors = [cofraud.load(path).with_id_policy(id_policy) for path in checkpoints]
    if not data.path:
        return _load_training_graph(data, detectors[0], checkpoints[0]), detectors
    provenance = detectors[0].provenance
    is_training_file = str(data.path.resolve()) == provenance.path
    options = (provenance.load_options if is_training_file else {}) | data.options
    return GraphSource(data.path, options).load_graph(provenance.recipe), detectors


def adjust_threshold(
    detector: "cofraud.Detector", graph: "cs.Graph", threshold: str | None, among: str | None
) -> "cofraud.Detector":
    """Apply `--threshold`, or else the detector's rule, to `graph`."""
    return detector.with_threshold(threshold or detector.settings.threshold, graph, among=among)


def _load_training_graph(
    data: GraphSource, detector: "cofraud.Detector", checkpoint: Path
) -> "cs.Graph":
    """Load the graph that `checkpoint` records. Raise if it is missing or has changed."""
    provenance = detector.provenance
    if provenance.path is None:
        graph = cs.synthetic()
        if graph.structure_fingerprint != provenance.structure_fingerprint:
            raise CamostatsError(
                f"{checkpoint} was trained on a graph in memory; pass that graph as DATA"
            )
        log.info(f"Graph: the built-in synthetic graph, on which {checkpoint} was trained")
        return data.mask_labels(graph)
    path, options = _resolve_path(provenance.path, checkpoint), dict(provenance.load_options)
    if not path.exists():
        raise CamostatsError(
            f"{checkpoint} was trained on {provenance.path}, which no longer exists; "
            "pass its new path as DATA"
        )
    if "nodes" in options:
        options["nodes"] = [
            _resolve_path(path, checkpoint) for path in builder.list_tables(options["nodes"])
        ]
    graph = GraphSource(path, options | data.options).load_graph(provenance.recipe)
    is_relabelled = graph.fingerprint != provenance.fingerprint and not data.options
    if is_relabelled or graph.structure_fingerprint != provenance.structure_fingerprint:
        raise CamostatsError(
            f"{path} has changed since {checkpoint} was trained; "
            "train again, or pass it as DATA to score its current contents"
        )
    return graph


def _resolve_path(recorded_path: str, checkpoint: Path) -> Path:
    """Return `recorded_path` if it exists, else its name in the directory of `checkpoint`."""
    path = Path(recorded_path)
    return path if path.exists() else checkpoint.parent / path.name
