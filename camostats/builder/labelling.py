"""Read the labels of the rows of every table, and combine them to one label per node."""

from dataclasses import replace

import numpy as np
import pandas as pd

from camostats import io
from camostats.builder.columns import TypedColumns
from camostats.builder.recipes import Recipe
from camostats.builder.specs import split_time_columns
from camostats.core import FRAUD, NORMAL, UNKNOWN, normalize_name
from camostats.errors import CamostatsError


def add_labels(tables: list[TypedColumns], ids: pd.Index, recipe: Recipe) -> np.ndarray | None:
    """Add the column `label` to the tables that have labels, and return those of the nodes.

    A fraud list overrules the other labels. If its unlisted nodes are normal, a table with that
    label is appended to `tables`.
    """
    groups: dict[tuple[str, str | None, str | None], list[TypedColumns]] = {}
    for columns in (columns for columns in tables if columns.role != "frauds"):
        _reject_label_relations(columns)
        if (label := columns.recipe.label) is not None:
            groups.setdefault(
                (label, columns.recipe.fraud_value, columns.recipe.normal_value), []
            ).append(columns)
    for (label, fraud_value, normal_value), group in groups.items():
        coding = {
            "fraud_value": fraud_value,
            "normal_value": normal_value,
            "allow_absent_values": True,
        }
        for columns, source in zip(
            group, io.attach_labels([c.source for c in group], label, **coding), strict=True
        ):
            columns.source = source
            if source.labels is not None:
                columns.values["label"] = source.labels
    labels = None
    if groups:
        sources, any_fraud = [c.source for c in tables], any(c.recipe.any_fraud for c in tables)
        labels = io.aggregate_labels(sources, next(iter(groups))[0], ids, any_fraud=any_fraud)
    if tables[-1].role != "frauds":
        return labels
    fraud_list, labels = (
        tables[-1],
        np.full(len(ids), UNKNOWN, np.int8) if labels is None else labels,
    )
    fraud_list.values["label"] = np.full(len(fraud_list.frame), FRAUD, np.int8)
    if recipe.unlisted == "normal":  # a listed node too is normal until its report
        nodes = np.flatnonzero(labels == UNKNOWN).astype(np.int32)
        tables.append(
            unlisted := TypedColumns(pd.DataFrame(), "unlisted", replace(recipe, label=None), [])
        )
        unlisted.values = {"node": nodes, "label": np.full(len(nodes), NORMAL, np.int8)}
        labels[nodes] = NORMAL
    labels[fraud_list.values["node"]] = FRAUD
    return labels


def list_label_columns(label: str | None, label_time: str | None) -> list[str]:
    """List the names of the columns that would leak the label."""
    return [*filter(None, [label]), *split_time_columns(label_time)]


def _reject_label_relations(columns: TypedColumns) -> None:
    names = list_label_columns(columns.recipe.label, columns.recipe.label_time)
    for spec in columns.specs:
        for name in spec.source_columns:
            if normalize_name(name) in map(normalize_name, names):
                raise CamostatsError(
                    f"column {name} is the label or its time, and relation {spec.name} would leak "
                    "it; link by other columns"
                )
