"""The entry points of the builder: resolve and validate options, or restore a recipe."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from camostats import io
from camostats.builder import inputs
from camostats.builder.assembly import assemble_graph
from camostats.builder.inputs import Frames
from camostats.builder.recipe_files import RecipeFile, is_recipe_file, resolve_paths
from camostats.builder.specs import Specs
from camostats.core import Graph
from camostats.errors import CamostatsError, format_list

Table: TypeAlias = pd.DataFrame | str | PathLike[str]


def build(
    table: Table | Mapping[str, Any],
    *,
    node: str | None = None,
    source: str | None = None,
    target: str | None = None,
    relation: str | None = None,
    label: str | None = None,
    fraud_value: object = None,
    normal_value: object = None,
    any_fraud: bool = False,
    same: Specs = (),
    near: Specs = (),
    similar: Specs = (),
    link: Specs = (),
    features: Iterable[str] | None = None,
    nodes: Table | Sequence[Table] | None = None,
    fraud_list: Table | None = None,
    unlisted: str | None = None,
    time: str | None = None,
    time_zone: str | None = None,
    amount: str | None = None,
    currency: str | None = None,
    label_delay: str | float | timedelta | None = None,
    label_time: str | None = None,
    valid_from: str | None = None,
    max_group: int | None = None,
    missing: Iterable[str] = (),
    not_missing: Iterable[str] = (),
    case_sensitive: Iterable[str] = (),
    decimal: str | None = None,
    date_order: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Graph:
    """Build a graph from a table of reviews, payments, calls or claims.

    Relations come from `source` and `target`, or from `same`, `near`, `similar` and `link`. Each of
    those four takes a string `"NAME=SPEC"`, a list of such strings, or a mapping from name to
    specification. Without `NAME=`, the relation is named after its columns. Column names match
    regardless of letter case, spaces, dashes and underscores.

    Parameters
    ----------
    table : DataFrame, str, path-like or mapping
        The rows, or a file or directory that holds them. A `.toml` file or a mapping is a recipe,
        which joins several tables and holds all options: under "tables", a list with the "path" and
        the options of each table of events, and beside it `nodes`, `label` and the like.
    node : str, optional
        The node ids, as `COL[+COL]`. Rows with the same id are merged into one node, and nodes are
        ordered by first appearance. By default each row is a node.
    source, target : str, optional
        The paying and the receiving account of each row, as `COL[+COL]`. The nodes are then the
        accounts, and a row belongs to its source. With `node`, they are the transfers instead.
    relation : str, default "transfers"
        The name of the relation of `source` and `target`.
    label : str, optional
        The column of labels, in `table` or `nodes`. No relation or feature may use it.
    fraud_value, normal_value : object, optional
        The values of `label` for the two classes; all remaining values are unknown. Not needed
        for 1/0, true/false, yes/no and fraud/normal.
    any_fraud : bool, default False
        Label a node with both fraud and normal rows as fraud, instead of raising an error.
    same : str, list of str or dict, optional
        `COL[+COL]` links two nodes if a row of each has the same values in these columns.
    near : str, list of str or dict, optional
        `COL[+COL]@TIME:7d` also requires the rows' times to differ by at most the window. Its
        unit is `ms`, `s`, `min`, `h`, `d` or `w` for dates, and is omitted for numeric times.
        `@TIME:7d` links by time alone.
    similar : str, list of str or dict, optional
        `COL:5%` links the 5% of all pairs whose texts have the highest TF-IDF cosine, including
        ties. `COL:10` links each node to its 10 most similar nodes. Texts without a common word
        are never linked. The time is quadratic, and the limit is 500,000 texts.
    link : str, list of str or dict, optional
        `COL[+COL]` links the node of each row to the node with that id. Requires `node`.
    features : list of str, optional
        Columns, each with an optional suffix `:mean`, `:sum`, `:min`, `:max`, `:std`,
        `:distinct` or `:category`. Without a suffix, a node has the mean of its numbers or dates
        and the mode of its categories. The default is all columns except labels, columns that
        leak the label, ids, row numbers, dates and free text, plus the row count `rows` if any
        node has several rows.
    nodes : DataFrame, str, path-like, or a list of those, optional
        Further tables of labels, features and keys, joined by id. Requires `node` or `source`.
    fraud_list : DataFrame, str or path-like, optional
        A table of the ids that are fraud. It adds no features.
    unlisted : {"normal", "unknown"}, optional
        The label of the other nodes that have none. Default: "normal", unless `label` is given.
    time : str, optional
        The column of dates or numeric times, or two columns `DAY+CLOCK`. The rows may be in any
        order. The time of a node is the maximum over its rows.
    time_zone : str, optional
        The IANA time zone of the dates that have none, such as "America/New_York". Default: UTC.
    amount : str, optional
        The column of the money at risk in each row. The amount of a node is their sum.
    currency : str, optional
        The column of the amounts' currencies. Default: the one named like `currency`, or the signs
        in the cells. Each currency gets separate features, and a node's amount is in the main one.
    label_delay : str, float or datetime.timedelta, optional
        The time from a row until its label is known: such as "30d" for dates, and a plain number
        for numeric times. By default, a label is known immediately after its row.
    label_time : str, optional
        Instead of `label_delay`, the column of the times at which the labels became known. It may
        be empty for normal rows.
    valid_from : str, optional
        The column of `nodes` with the time from which each of its rows applies. A node gets the
        features of the latest row that applies at its time.
    max_group : int, optional
        Ignore the keys of `same` and `near` that more than `max_group` nodes have.
    missing : list of str, optional
        Additional values that mean "no value" in keys, links, texts and times. Placeholders such as
        `NULL`, `unknown` and `0.0.0.0` are detected by default.
    not_missing : list of str, optional
        Values to exclude from the detection of placeholders.
    case_sensitive : list of str, optional
        The columns of ids, keys or categories in which letter case is significant.
    decimal : {".", ","}, optional
        The decimal mark. Inferred by default.
    date_order : {"dmy", "mdy", "ymd"}, optional
        The field order of dates such as `01/02/24`. Inferred by default.
    sheet : str, optional
        The sheet to read if `table` is a workbook. The default is the largest.
    encoding : str, optional
        The character encoding of `table` and `nodes` if they are text files. Inferred by default.

    Returns
    -------
    Graph
        The graph. Its `recipe` records the options and the inferred formats, so that
        `load(path, recipe=graph.recipe)` builds a later table in the same way.

    Raises
    ------
    CamostatsError
        If a specification is invalid, a cell is invalid or ambiguous, the labels of a node
        conflict, or a relation would exceed the available memory.

    Examples
    --------
    >>> import pandas as pd
    >>> import camostats as cs
    >>> claims = pd.DataFrame(
    ...     {
    ...         "claim": ["a", "b", "c", "d"],
    ...         "agent": ["Ann", "Ann", "Ann", "Bob"],
    ...         "filed": ["2024-03-01", "2024-03-05", "2024-06-01", "2024-06-02"],
    ...         "fraud": ["yes", "no", None, "no"],
    ...     }
    ... )
    >>> graph = cs.build(
    ...     claims, node="claim", label="fraud", same="agent", near="week=agent@filed:7d"
    ... )
    >>> graph["agent"].n_edges, graph["week"].n_edges
    (3, 1)
    >>> graph.labels.tolist()
    [1, 0, -1, 0]
    """
    arguments = locals().copy()
    options = {key: v for key, v in arguments.items() if key != "table" and not _is_default(key, v)}
    if not is_recipe_file(table):
        file = RecipeFile(resolve_paths({"path": table, **options}, Path()), [])
    elif options:
        raise CamostatsError(f"a recipe holds all options, so move {format_list(options)} into it")
    else:
        file = RecipeFile.read(table)
    graph = _build_from_options(file)
    recipe = dict(graph.recipe or {})
    if is_recipe_file(table):
        recipe["files"] = file.describe_files()
    name = Path(table).name if isinstance(table, str | PathLike) else "table"
    return graph.replace(name=name, recipe=recipe)


def build_from_recipe(frames: Frames, stored_recipe: Mapping[str, Any]) -> Graph:
    """Build a graph from later tables, in the way that `stored_recipe` records."""
    stored_tables = stored_recipe.get("tables") or []
    if bool(stored_tables) != all(table.get("name") for table in stored_tables or [stored_recipe]):
        raise CamostatsError("the recipe has an invalid table name; build the graph again")
    if len(frames.events) != max(len(stored_tables), 1):
        names = format_list(table.get("name") for table in stored_tables) or "one table"
        raise CamostatsError(
            f"the graph was built from {names}, but {len(frames.events)} tables are given; pass a "
            "recipe file that names them, or a directory that holds files of the same names"
        )
    if stored_recipe.get("unlisted") == "normal" and frames.frauds is None:
        raise CamostatsError("the labels came from a fraud list; pass it with --fraud-list")
    recipe = inputs.adapt_recipe(
        stored_recipe, None if stored_tables else frames.events[0], frames.nodes
    )
    table_recipes = [
        inputs.adapt_recipe(stored, frame, [])
        for stored, frame in zip(stored_tables, frames.events, strict=False)
    ]
    graph = assemble_graph(inputs.pair_tables(frames, recipe, table_recipes), recipe)
    return graph.replace(recipe=stored_recipe)


def build_from_files(path: Path, stored_recipe: Mapping[str, Any]) -> Graph:
    """Apply `stored_recipe` to the files that a recipe file names, or to those in a directory."""
    file = (
        RecipeFile.from_directory(path, stored_recipe["files"])
        if path.is_dir()
        else RecipeFile.read(path)
    )
    names = [table["name"] for table in stored_recipe.get("tables") or ()]
    if sorted(names) == sorted(table["name"] for table in file.tables):  # else match by position
        file.tables.sort(key=lambda table: names.index(table["name"]))
    return build_from_recipe(file.load_frames(), stored_recipe)


def _build_from_options(file: RecipeFile) -> Graph:
    frames, options = file.load_frames(), dict(file.options)
    if frames.frauds is not None:
        options.setdefault("unlisted", "unknown" if "label" in options else "normal")
    for table in options, *file.tables:
        table["case_sensitive"] = inputs.find_case_sensitive_columns(
            frames, table.get("case_sensitive")
        )
    if not file.tables:
        inputs.validate_options(options, has_fraud_list=frames.frauds is not None)
        recipe = inputs.resolve_recipe(options, frames.events[0], frames.nodes)
        return assemble_graph(inputs.pair_tables(frames, recipe, []), recipe)
    # Inherited columns apply to the tables that have them.
    inherited: dict[str, str] = {
        key: options[key] for key in ("label", "time", "amount", "currency") if key in options
    }
    for key, name in inherited.items():
        if not any(io.has_time_columns(frame, name) for frame in (*frames.events, *frames.nodes)):
            raise CamostatsError(f"the recipe: no table has the column {name!r}, which {key} names")
    time = next((table["time"] for table in file.tables if "time" in table), None)
    inputs.validate_options({"time": time} | options, has_fraud_list=frames.frauds is not None)
    table_recipes = []
    for table, frame in zip(file.tables, frames.events, strict=True):
        absent = {
            key
            for key, name in inherited.items()
            if table[key] == name and not io.has_time_columns(frame, name)
        }
        with inputs.name_table_in_errors(table["name"]):
            inputs.validate_options(
                {"time": time} | table, has_fraud_list=frames.frauds is not None
            )
            table_recipes.append(inputs.resolve_recipe(_omit_keys(table, absent), frame, []))
    absent = {"time", "amount", "currency"}
    if not any(io.match_columns(frame, options.get("label", "")) for frame in frames.nodes):
        absent.add("label")
    options.setdefault("node", table_recipes[0].node or table_recipes[0].source)
    recipe = inputs.resolve_recipe(_omit_keys(options, absent), None, frames.nodes)
    return assemble_graph(inputs.pair_tables(frames, recipe, table_recipes), recipe)


def _omit_keys(options: Mapping[str, Any], keys: set[str]) -> dict[str, Any]:
    """Return `options` without `keys`, and without the label values if there is no label."""
    has_label = "label" in options and "label" not in keys
    keys = keys if has_label else keys | {"fraud_value", "normal_value"}
    return {key: value for key, value in options.items() if key not in keys}


def _is_default(key: str, value: object) -> bool:
    if key == "any_fraud":
        return not value
    return value is None or (key != "features" and isinstance(value, tuple) and not value)
