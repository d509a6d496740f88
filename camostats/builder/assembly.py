"""Parse tables into an `EventTable` by their recipes, and derive the graph from it."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from camostats import core, io
from camostats.builder import features as feature_specs
from camostats.builder.columns import TypedColumns
from camostats.builder.labelling import add_labels, list_label_columns
from camostats.builder.nodes import index_nodes, infer_row_merging
from camostats.builder.recipes import FeatureSpec, Recipe
from camostats.builder.relations import RuleFactory
from camostats.builder.specs import split_time_columns
from camostats.builder.timing import Timing, aggregate_table_times, warn_of_undated_nodes
from camostats.core import EventTable, FeatureRule, Graph, NodeIndex, RelationRule
from camostats.errors import CamostatsError, format_list

log = logging.getLogger("camostats")


def assemble_graph(tables: list[TypedColumns], recipe: Recipe) -> Graph:
    """Return the graph of `tables`: those of events, the nodes tables, and then any fraud list.

    `recipe` is that of the nodes tables and, without a recipe file, of the one table of events.
    """
    event_tables = [columns for columns in tables if columns.role == "events"]
    node_tables = [columns for columns in tables if columns.role == "nodes"]
    ids = index_nodes(tables)
    labels, timing = add_labels(tables, ids, recipe), Timing.add_times(tables)
    for columns in event_tables:
        _add_amounts(columns)
        merges_rows = columns.recipe.has_account_transfers or infer_row_merging(columns.source)
        columns.recipe = replace(columns.recipe, merges_rows=merges_rows)
    has_file = event_tables[0].recipe.name is not None
    feature_rules: dict[str, FeatureRule] = {}
    for columns in event_tables:
        group = {0: columns} | ({} if has_file else dict(enumerate(node_tables, 1)))
        columns.recipe = _add_features(columns.recipe, group, labels, feature_rules)
    if has_file:
        recipe = _add_features(recipe, dict(enumerate(node_tables, 1)), labels, feature_rules)
        merges_rows = any(columns.recipe.merges_rows for columns in event_tables)
        stored_recipe = replace(recipe, merges_rows=merges_rows).to_dict()
        stored_recipe["tables"] = [columns.recipe.to_dict() for columns in event_tables]
    relation_rules = _create_relation_rules([*event_tables, *node_tables])
    if not has_file:
        stored_recipe = event_tables[0].recipe.to_dict()
    nodes_are_rows = _are_nodes_rows(event_tables, len(ids))
    events = EventTable(
        _to_frames(tables),
        len(ids),
        relation_rules,
        feature_rules,
        nodes_are_rows,
        len(event_tables),
    )
    time_arguments: dict[str, Any] = {}
    if timing is not None:
        events, time_arguments = _add_label_times(events, tables, timing, labels)
        warn_of_undated_nodes(time_arguments["times"], ids, timing.column)
    relations = core.derive_relations(events)
    for name in (name for name, relation in relations.items() if not relation.n_edges):
        log.warning(f"{name} has no edges; check its columns")
    return Graph(
        relations,
        labels,
        core.derive_features(events),
        ids=None if tables[0].source.id_column is None else NodeIndex.from_ids(ids, validate=False),
        amounts=core.derive_amounts(events),
        events=events,
        copy=False,
        recipe=stored_recipe,
        **time_arguments,
    )


def _to_frames(tables: list[TypedColumns]) -> tuple[pd.DataFrame, ...]:
    return tuple(columns.to_frame() for columns in tables)


def _add_amounts(columns: TypedColumns) -> None:
    """Add the columns `amount` and `currency`, and record whether any amount is negative."""
    recipe = columns.recipe
    if recipe.amount is None:
        return
    amounts = io.parse_numbers(
        columns.frame[io.find_column(columns.frame, recipe.amount)], columns.options
    )
    columns.values["amount"] = amounts = np.where(np.isinf(amounts), np.nan, amounts).astype(
        np.float64, copy=False
    )
    if (currencies := columns.read_currencies(recipe.amount)) is not None:
        columns.values["currency"] = currencies
    count = np.count_nonzero(amounts < 0) if recipe.source else 0
    if recipe.has_negative_amounts is None:
        columns.recipe = recipe = replace(recipe, has_negative_amounts=bool(count))
    if count:
        has_relation = recipe.has_negative_amounts and recipe.has_account_transfers
        outcome = (
            f"form the relation {recipe.relation}_negative" if has_relation else "are no transfers"
        )
        log.warning(f"{count:,} rows have a negative {recipe.amount}, so they {outcome}")


def _add_features(
    recipe: Recipe,
    tables: dict[int, TypedColumns],
    labels: np.ndarray | None,
    rules: dict[str, FeatureRule],
) -> Recipe:
    """Add the features of `recipe` to `rules`, and return the recipe with all of them listed.

    `tables` is keyed by `FeatureSpec.table_index`.
    """
    features: dict[FeatureSpec, Any] = dict.fromkeys(recipe.features or ())
    if recipe.features is None:
        reserved = list_label_columns(recipe.label, recipe.label_time)
        for name in recipe.time, recipe.valid_from, recipe.node, recipe.source, recipe.target:
            reserved += [*split_time_columns(name), *(name or "").split("+")]
        for index, columns in tables.items():
            id_columns = str(columns.source.id_column).split("+")
            inferred = feature_specs.infer_table_features(
                columns, index, labels, reserved + id_columns
            )
            has_aggregates = not index and (recipe.name or recipe.has_account_transfers)
            features |= (
                feature_specs.add_aggregates(columns, inferred) if has_aggregates else inferred
            )
        if 0 in tables and feature_specs.needs_row_count(tables[0], features):
            features[feature_specs.ROW_COUNT] = None
    specs = []
    for feature, values in features.items():
        columns = tables[feature.table_index]
        is_resolved = feature.currency is not None or recipe.is_stored
        for spec in [feature] if is_resolved else feature_specs.split_by_currency(feature, columns):
            if spec.name in rules and rules[spec.name].table_index != columns.index:
                log.warning(
                    f"Several tables have the feature {spec.name}; that of the last is used"
                )
            rules[spec.name] = feature_specs.create_feature_rule(spec, columns, values)
            specs.append(spec)
    return replace(recipe, features=specs)


def _create_relation_rules(tables: list[TypedColumns]) -> dict[str, RelationRule]:
    rules = [rule for columns in tables for rule in RuleFactory(columns).create_rules()]
    if len({core.normalize_relation_name(name) for name, _ in rules}) < len(rules):
        names = format_list(name for name, _ in rules)
        raise CamostatsError(f"relation names must be unique, got {names}; rename one with NAME=")
    return dict(rules)


def _add_label_times(
    events: EventTable, tables: list[TypedColumns], timing: Timing, labels: np.ndarray | None
) -> tuple[EventTable, dict[str, Any]]:
    """Return `events` with the label times, and the time arguments of `Graph`."""
    if events.has_times:
        times = core.derive_times(events)
    else:
        timed_table = next(columns for columns in tables if "time" in columns.values)
        times = aggregate_table_times(timed_table, events.n_nodes)
    arrival_times = core.derive_arrival_times(events, times)
    labelled_tables = [columns for columns in tables if "label" in columns.values]
    for columns in labelled_tables or tables[:1]:
        timing.add_label_times(columns, arrival_times)
    events = replace(events, tables=_to_frames(tables))
    label_times = core.derive_label_times(events, labels)
    return events, {"times": times, "label_times": label_times, "time_zone": timing.time_zone}


def _are_nodes_rows(tables: list[TypedColumns], n_nodes: int) -> bool:
    """Return whether each node is one event, whose links name only rows that are not later."""
    timed_tables = [columns for columns in tables if "time" in columns.values]
    if len(timed_tables) > 1 or any(columns.recipe.merges_rows for columns in tables):
        return False
    for columns in (columns for columns in timed_tables if columns.link_columns):
        times, node_times = columns.values["time"], aggregate_table_times(columns, n_nodes)
        for targets in (columns.values[name] for name in columns.link_columns.values()):
            if not ((targets < 0) | (node_times[targets] <= times) | np.isnan(times)).all():
                return False
    return True
