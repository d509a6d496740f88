"""A detector's record of its training graph, and the matching of other graphs to it."""

import json
import logging
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Self

import numpy as np

from camostats.core import (
    FRAUD,
    UNKNOWN,
    Graph,
    View,
    match_ids,
    normalize_relation_name,
    to_string_index,
)
from camostats.errors import CamostatsError, format_list, make_choice_error
from cofraud.base.categories import CategoryCounts
from cofraud.base.identity import Signatures, has_counter_ids
from cofraud.base.serialization import Key, Serializable
from cofraud.base.splits import TEST, TRAIN, UNASSIGNED, Split
from cofraud.base.views import create_view, get_timing

log = logging.getLogger("camostats")

CANDIDATE_DESCRIPTIONS = {
    "unlabelled": "nodes without a label",
    "new": "nodes that the training graph did not have",
    "unseen": "nodes whose labels the model was not given",
    "unlisted": "nodes that are not known as fraud",
    "all": "nodes",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Provenance(Serializable):
    """The training graph's identity and schema, its split, and the labels of its training nodes."""

    name: Annotated[str, Key("name")]
    path: Annotated[str | None, Key("path")]
    load_options: Annotated[dict[str, Any], Key("load_options")]
    fingerprint: Annotated[str, Key("fingerprint")]
    structure_fingerprint: Annotated[str, Key("structure_fingerprint")]
    relations: Annotated[list[str], Key("relations")]
    features: Annotated[list[str], Key("features")]
    total_feature_count: Annotated[int, Key("n_features")]  # including the dropped features
    split: Split
    train_labels: Annotated[np.ndarray, Key("train_labels")]
    assigned_ids: list[str] | None  # of the nodes in the split; None for a graph without ids
    unassigned_ids: list[str] | None
    recipe: Annotated[dict[str, Any] | None, Key("recipe")] = None
    categories: CategoryCounts
    mean_degrees: Annotated[dict[str, float], Key("mean_degrees")] = field(default_factory=dict)
    missing_rates: Annotated[dict[str, float], Key("missing_shares")] = field(default_factory=dict)
    signatures: Signatures | None  # None if ids cannot be reused
    timing: Annotated[str | None, Key("timing")] = None  # see `cofraud.base.views`
    time_zone: Annotated[str | None, Key("time_zone")] = None
    assumes_normals: Annotated[bool, Key("assumes_normals")] = False  # see `base.fraud_only`
    id_policy: str = "auto"  # one of `ID_POLICIES`; not saved
    _match_cache: dict[str, Any] = field(default_factory=dict, init=False, repr=False)

    @staticmethod
    def from_graph(graph: Graph, split: Split, feature_names: list[str]) -> "Provenance":
        if timing := get_timing(graph, split):
            # An account that trained as normal and became fraud later was not given its label.
            is_outdated = (graph.get_known_labels(split.start) != graph.labels) & (
                split.parts != TEST
            )
            split = replace(
                split, parts=np.where(is_outdated, UNASSIGNED, split.parts).astype(np.int8)
            )
        features, is_assigned = graph.features[feature_names], split.parts != UNASSIGNED
        signatures = None
        if graph.ids is None or has_counter_ids(graph):
            signatures = Signatures.from_graph(
                graph.replace(features=features, copy=False), hashes_times=timing == "rows"
            )
        return Provenance(
            name=graph.name,
            **_identify_file(graph),
            structure_fingerprint=graph.structure_fingerprint,
            relations=list(graph.relations),
            features=feature_names,
            total_feature_count=graph.features.shape[1],
            split=split,
            train_labels=graph.labels[split.train],
            assigned_ids=None if graph.ids is None else graph.ids[is_assigned].tolist(),
            unassigned_ids=None if graph.ids is None else graph.ids[~is_assigned].tolist(),
            recipe=None if graph.recipe is None else dict(graph.recipe),
            categories=CategoryCounts.fit(features.iloc[split.train], graph.labels[split.train]),
            mean_degrees={name: float(r.degrees.mean()) for name, r in graph.relations.items()},
            missing_rates=features.isna().mean().to_dict(),
            signatures=signatures,
            timing=timing,
            time_zone=graph.time_zone,
        )

    def record_assumed_normals(self, source_graph: Graph) -> "Provenance":
        """Return a copy that identifies `source_graph`, to which training added normal labels."""
        return replace(self, **_identify_file(source_graph), assumes_normals=True)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "parts": self.split.parts,
            "until": self.split.until,
            # JSON, because torch takes five seconds to load a list of a million strings.
            "split_ids": json.dumps(self.assigned_ids),
            "other_ids": json.dumps(self.unassigned_ids),
            "category_counts": self.categories.counts,
            "signatures": self.signatures and self.signatures.to_dict(),
        }

    @classmethod
    def from_dict(cls, state: dict[str, Any], **values: Any) -> Self:
        """Invert `to_dict`. Version 3 added "signatures", and version 2 the other optional keys."""
        values["assigned_ids"], values["unassigned_ids"] = (
            json.loads(ids) if isinstance(ids, str) else ids  # version 1 stores a list
            for ids in (state["split_ids"], state.get("other_ids"))
        )
        values["split"] = Split(state["parts"], state["until"])
        values["categories"] = CategoryCounts(state.get("category_counts", {}))
        values["signatures"] = state.get("signatures") and Signatures.from_dict(state["signatures"])
        return super().from_dict(state, **values)

    def select_candidates(self, graph: Graph, among: str | None = None) -> tuple[np.ndarray, str]:
        """Return the rows of the candidate suspects, and their key in `CANDIDATE_DESCRIPTIONS`.

        `among` defaults to "unlisted" if the nodes not known as fraud count as normal, else to
        "unlabelled", and to "unseen" if there are no such nodes.
        """
        is_unseen = np.isin(self.match_split(graph).parts, (TEST, UNASSIGNED))
        masks = {
            "unlabelled": is_unseen & (graph.labels == UNKNOWN),
            "unseen": is_unseen,
            "unlisted": graph.labels != FRAUD,
            "all": np.ones(graph.n_nodes, dtype=bool),
        }
        if among is None and (
            self.assumes_normals or (graph.recipe or {}).get("unlisted") == "normal"
        ):
            among = "unlisted"
        if among == "new":
            if self.get_matching_rows(graph) is None:
                raise CamostatsError(
                    f"{graph.name} and {self.name} lack ids that identify the new nodes; "
                    "build with --node and train again, or use --among unlabelled"
                )
            masks["new"] = self.find_new_nodes(graph)
        among = among or ("unlabelled" if masks["unlabelled"].any() else "unseen")
        if among not in masks:
            raise make_choice_error("kind of nodes", among, CANDIDATE_DESCRIPTIONS)
        return np.flatnonzero(masks[among]), among

    def match_split(self, graph: Graph) -> Split:
        """Return the training split on the nodes of `graph`; new nodes are unassigned."""
        return Split(self._reindex_by_id(self.split.parts, graph, UNASSIGNED))

    def match_graph(self, graph: Graph, *, use_fresh_labels: bool = False) -> View:
        """Return the view of `graph` that the model scores, and each node's row in `graph`.

        The view has the training schema. Its labels are those of training, unless the model is
        timed, `use_fresh_labels` is true and `graph` has labels.
        """
        self._check_times(graph)
        if not (use_fresh_labels and self.timing and np.any(graph.labels != UNKNOWN)):
            labels = np.full(self._node_count, UNKNOWN, dtype=np.int8)
            labels[self.split.parts == TRAIN] = self.train_labels
            labels, label_times = self._reindex_by_id(labels, graph, UNKNOWN), graph.label_times
            if label_times is not None:  # training knew each of its labels, and no other
                known_times = np.where(
                    labels == FRAUD, np.fmin(label_times, self.split.start), label_times
                )
                label_times = np.where(labels == UNKNOWN, np.nan, known_times)
            graph = graph.replace(labels=labels, label_times=label_times)
        view, rows = create_view(graph, self.timing)
        return self.match_schema(view), rows

    def _check_times(self, graph: Graph) -> None:
        if self.timing != "rows":
            return
        if graph.times is None:
            log.warning(
                f"{graph.name} has no times, so each node is scored without earlier rows; add the "
                "time column, with which the model was trained"
            )
        elif (
            (graph.time_zone is None) != (self.time_zone is None)
            and graph.events is not None
            and not np.isnan(graph.times).all()
        ):
            kind = "dates" if self.time_zone else "plain numbers"
            raise CamostatsError(f"the times of {graph.name} must be {kind}, as in training")

    def find_new_nodes(self, graph: Graph) -> np.ndarray:
        """Return the mask of the nodes of `graph` that match no node of the training graph."""
        return self._reindex_by_id(np.zeros(self._node_count, np.int8), graph, 1) == 1

    def match_schema(self, graph: Graph) -> Graph:
        """Return `graph` with the relation, feature and category names of training."""
        by_key = {normalize_relation_name(name): r for name, r in graph.relations.items()}
        relations = {name: by_key.get(normalize_relation_name(name)) for name in self.relations}
        columns = list(graph.features.columns)
        # An exact name takes precedence over a normalised one.
        by_name = {_normalize_name(name): name for name in columns if name not in self.features}
        by_name |= {name: name for name in columns}
        features = {
            name: by_name.get(name, by_name.get(_normalize_name(name))) for name in self.features
        }
        for kind, matches in (("relations", relations), ("features", features)):
            if missing_names := [name for name, match in matches.items() if match is None]:
                raise CamostatsError(
                    f"the model was trained on another graph, {self.name}; "
                    f"{graph.name} lacks its {kind}: {format_list(missing_names)}; "
                    f"name the same {kind} when you build it"
                )
        is_unnamed = columns == [str(index) for index in range(len(columns))]
        if self.features and is_unnamed and self.total_feature_count != len(columns):
            raise CamostatsError(
                f"the model was trained on another graph, {self.name}, with "
                f"{self.total_feature_count} unnamed features; {graph.name} has {len(columns)}"
            )
        table = graph.features[list(features.values())].set_axis(self.features, axis="columns")
        table = self.categories.canonicalize_features(table, self._case_sensitive_columns)
        return graph.replace(relations=relations, features=table, copy=False)

    def _reindex_by_id(self, values: np.ndarray, graph: Graph, fill_value: int) -> np.ndarray:
        """Reindex `values` from the rows of the training graph to the rows of `graph`."""
        reindexed = np.full(graph.n_nodes, fill_value, dtype=np.int8)
        if (rows := self.get_matching_rows(graph)) is not None:
            reindexed[rows[rows >= 0]] = values[rows >= 0]
        return reindexed

    def get_matching_rows(self, graph: Graph) -> np.ndarray | None:
        """Return each training-graph node's row in `graph` or −1; None if that is ambiguous."""
        key = graph.structure_fingerprint
        if key == self.structure_fingerprint:
            return np.arange(self._node_count)
        entry = self._match_cache.get("last")  # read once: another thread may replace it
        if entry is None or entry[0] != key:
            self._match_cache["last"] = entry = key, self._match_nodes(graph)
        return entry[1]

    def _match_nodes(self, graph: Graph) -> np.ndarray | None:
        rows = np.full(self._node_count, -1)
        if self.id_policy == "new":
            return rows
        if self.assigned_ids is None or graph.ids is None:
            if self.id_policy == "same":
                return graph.locate(np.arange(self._node_count))
            if self.signatures is None:
                return None
            return self.signatures.match_content(self.match_schema(graph))
        ids = to_string_index([*self.assigned_ids, *(self.unassigned_ids or ())])
        ignore_case = (self.recipe or {}).get("node") not in self._case_sensitive_columns
        id_indices = match_ids(ids, graph.ids, ignore_case=ignore_case, distinct=True)
        id_rows = np.argsort(self.split.parts == UNASSIGNED, kind="stable")  # the row of each id
        rows[id_rows[id_indices[id_indices >= 0]]] = np.flatnonzero(id_indices >= 0)
        if self.signatures is None or self.id_policy == "same":
            return rows
        return self.signatures.verify_ids(self.match_schema(graph), rows)

    @property
    def _node_count(self) -> int:
        return len(self.split.parts)

    @property
    def _case_sensitive_columns(self) -> list[str]:
        return (self.recipe or {}).get("spelling", {}).get("case_sensitive") or []


def _identify_file(graph: Graph) -> dict[str, Any]:
    """Return the fields of `Provenance` with which `predict` loads and recognises `graph`."""
    return {
        "path": str(graph.source) if graph.source else None,
        "load_options": dict(graph.load_options),
        "fingerprint": graph.fingerprint,
    }


def _normalize_name(feature_name: str) -> str:
    return feature_name.strip().casefold()
