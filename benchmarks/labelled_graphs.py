"""The public labelled graphs of the label-free and the few-label benchmarks."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import camostats as cs
from benchmarks.harness import find_public_data

_TRANSFERS = {"source": "sender", "target": "receiver", "amount": "amount", "time": "time"}
# Name → the file, and the options of `cs.load` or `cs.build`.
SOURCES: dict[str, tuple[str, dict[str, Any]]] = {
    "amazon_sample": ("amazon_sample.mat", {}),
    "amazon_upu": ("amazon_upu.mat", {"unlabelled_prefix": 2295}),
    "fdcompcn": ("fdcompcn.mat", {}),
    "yelpchi_structure": ("yelpchi_structure.mat", {}),
    "tolokers": ("tolokers.npz", {}),
    "reddit": ("reddit.pt.zip", {}),
    "amlsim": ("amlsim_transfers.csv.gz", _TRANSFERS | {"label": "label"}),
    "ethereum": ("ethereum_transfers.csv.gz", _TRANSFERS | {"label": "label"}),
    "ecommerce": (
        "ecommerce.csv.gz",
        {"node": "id", "label": "label", "same": "device_id", "time": "time"}
        | {"amount": "purchase_value"},
    ),
    "vehicle_claims": (
        "vehicle_claims.csv.gz",
        {"node": "PolicyNumber", "label": "FraudFound_P", "same": ["RepNumber", "Make+PolicyType"]},
    ),
    "transactions_simulated": (
        "transactions_simulated.csv.gz",
        {"label": "Labels", "fraud_value": 1, "normal_value": 0, "time": "Time", "amount": "Amount"}
        | {"same": ["Source", "Target", "Location", "Type"]},
    ),
    "bitcoin_otc_ratings": (
        "bitcoin_otc_ratings.csv.gz",
        {"node": "id", "label": "label", "same": ["rater_id", "rated_id"], "time": "time"},
    ),
}


def load_labelled_graphs(names: Iterable[str]) -> Iterator[tuple[str, cs.Graph]]:
    """Yield each of the graphs `names` whose file is present."""
    for name in names:
        file_name, options = SOURCES[name]
        if not (path := find_public_data(file_name)):
            continue
        if "source" in options:
            options = options | {"nodes": path.with_name(f"{name}_accounts.csv.gz")}
        default_reader = cs.build if "label" in options else cs.load
        reader: Any = {"tolokers": _read_tolokers, "reddit": _read_reddit}.get(name, default_reader)
        yield name, reader(path, **options)


def _read_tolokers(path: Path) -> cs.Graph:
    arrays = np.load(path)
    labels, masks = arrays["node_labels"], [arrays[f"{s}_masks"] for s in ("train", "val", "test")]
    sources, targets = arrays["edges"].T
    relation = cs.EdgeRelation.from_edges(sources, targets, len(labels))
    splits = np.select(masks, [0, 1, 2], -1).T
    return cs.Graph({"task": relation}, labels, arrays["node_features"], split=splits)


def _read_reddit(path: Path) -> cs.Graph:
    import torch
    from torch_geometric.data import data, storage

    classes = [data.Data, data.DataEdgeAttr, data.DataTensorAttr, storage.GlobalStorage]
    with zipfile.ZipFile(path) as archive, torch.serialization.safe_globals(classes):
        graph = torch.load(io.BytesIO(archive.read("reddit.pt")), weights_only=True)
    sources, targets = graph.edge_index.numpy()
    relation = cs.EdgeRelation.from_edges(sources, targets, len(graph.y))
    return cs.Graph({"post": relation}, graph.y.numpy().astype(int), graph.x.numpy())
