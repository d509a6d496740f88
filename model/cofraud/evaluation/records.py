"""The cache of finished runs, one file each, from which an evaluation or a back-test resumes."""

import hashlib
import json
import sys
from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

import camostats
from camostats.core import Graph
from camostats.io import write_atomically, write_text
from cofraud.base import Detector, Split, get_qualified_name


class RunRecord:
    """The cache entry of one detector, graph and split. Without `directory`, nothing is cached.

    `scored_graph` is the graph of the test metrics, if it is not the training graph.
    """

    def __init__(
        self,
        directory: str | PathLike[str] | None,
        graph: Graph,
        detector: Detector,
        split: Split,
        *,
        scored_graph: Graph | None = None,
    ) -> None:
        split_hash = hashlib.sha256(split.parts.tobytes())
        if split.until is not None and graph.times is not None:
            split_hash.update(f"{split.until} {split.end} {graph.timeline_fingerprint}".encode())
        self._cache_key = {
            "version": camostats.__version__,
            "graph": graph.fingerprint,
            "relations": list(graph.relations),  # the fingerprint omits their order
            "detector": get_qualified_name(type(detector)),
            "settings": detector.get_params(),
            "split": split_hash.hexdigest(),
        }
        if scored_graph is not None:
            self._cache_key["scored_graph"] = scored_graph.fingerprint
        if source_digests := _hash_plugin_sources(type(detector)):
            self._cache_key["code"] = source_digests
        digest = hashlib.sha256(json.dumps(self._cache_key, sort_keys=True).encode()).hexdigest()
        file_name = f"{type(detector).__name__.lower()}-{digest[:20]}.json"
        self._path = None if directory is None else Path(directory, file_name)

    def read_results(self) -> dict[str, Any] | None:
        """Return the cached results, or None if the file is missing or corrupt."""
        if self._path is None:
            return None
        try:
            return dict(json.loads(self._path.read_bytes())["results"])
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None

    def write_results(self, results: dict[str, Any]) -> None:
        if self._path is not None:
            write_text(json.dumps(self._cache_key | {"results": results}, indent=1), self._path)

    def read_arrays(self) -> dict[str, np.ndarray] | None:
        """Return the cached scores of a back-test, or None if the file is missing or corrupt."""
        if self._path is None:
            return None
        try:
            with np.load(self._path.with_suffix(".npz"), allow_pickle=False) as arrays:
                return {name: arrays[name] for name in ("score", "prediction")}
        except (FileNotFoundError, ValueError, KeyError, EOFError, BadZipFile):
            return None

    def write_arrays(self, arrays: dict[str, Any]) -> None:
        if self._path is not None:
            with write_atomically(self._path.with_suffix(".npz")) as path, path.open("wb") as file:
                np.savez(file, **arrays)


def _hash_plugin_sources(detector_class: type[Detector]) -> list[str]:
    """Hash the source files of a user-defined method, which the version number does not cover."""
    names = {base.__module__ for base in detector_class.__mro__ if issubclass(base, Detector)}
    modules = (sys.modules.get(name) for name in sorted(names) if not name.startswith("cofraud."))
    paths = (Path(getattr(module, "__file__", None) or "") for module in modules)
    return [hashlib.sha256(path.read_bytes()).hexdigest() for path in paths if path.is_file()]
