"""Formatting of the names, numbers and titles that figures display."""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

from camostats.core import Graph
from camostats.features import Statistic, resolve_statistic


def escape_text(text: object, max_length: int | None = None) -> str:
    """Truncate `text` and escape `$`, which matplotlib would parse as mathtext."""
    return truncate_text(text, max_length).replace("$", r"\$")


def truncate_text(text: object, max_length: int | None = None) -> str:
    """Return `text` as one printable line, with its middle elided if it exceeds `max_length`."""
    line = "".join(character if character.isprintable() else " " for character in str(text))
    if max_length is not None and len(line) > max_length:
        return f"{line[: max_length // 2]}…{line[len(line) - (max_length - 1) // 2 :]}"
    return line


def format_compact_number(value: float) -> str:
    """Format `value` to three significant digits, such as 0.0123, 242, 12k or 3M."""
    if 0.9995e9 <= abs(value) < math.inf:
        return f"{value / 1e9:.3g}B" if abs(value) < 0.9995e12 else f"{value:.3g}"
    for magnitude, suffix in ((1e6, "M"), (1e3, "k")):
        if abs(value) >= magnitude * 0.9995:
            return f"{value / magnitude:.3g}{suffix}"
    return f"{value:.3g}" if math.isfinite(value) else "–"


def format_numbers(values: Sequence[float]) -> list[str]:
    """Format `values` with 3 digits, or as many as an error within 1% of their range needs."""
    finite = [value for value in values if math.isfinite(value)]
    tolerance = 0.01 * (max(finite, default=0) - min(finite, default=0)) or math.inf
    for digits in range(3, 18):
        if all(abs(float(f"{value:.{digits}g}") - value) <= tolerance for value in finite):
            break
    return [format_compact_number(v) if digits == 3 else f"{v:.{digits}g}" for v in values]


def format_title(statistic: Statistic, max_length: int, *, wrap: bool = True) -> str:
    """Return the escaped title of `statistic` in lines of `max_length`: two if `wrap`, else one."""
    if len(statistic.title) <= max_length or not statistic.relations:
        return escape_text(statistic.title, max_length)
    prefix = replace(statistic, relations=()).title
    if not wrap:
        name_length = max((max_length - len(prefix) - 2) // len(statistic.relations), 5)
        names = tuple(truncate_text(name, name_length) for name in statistic.relations)
        return escape_text(replace(statistic, relations=names).title, max_length)
    names = tuple(escape_text(name, max_length) for name in statistic.relations)
    return (
        " –\n".join(names) if len(names) > 1 else f"{escape_text(prefix, max_length)}\n{names[0]}"
    )


def get_common_family(graph: Graph, columns: Iterable[Hashable]) -> str:
    """Return the family of `columns`, or "statistics" if they have several or are the user's."""
    families = {resolve_statistic(graph, column).family for column in columns}
    return families.pop() if len(families) == 1 and families != {"custom"} else "statistics"


def get_family_title(graph: Graph, columns: Iterable[Hashable]) -> str:
    """Return the display name of `get_common_family`, such as "PageRank" or "Statistics"."""
    return Statistic(get_common_family(graph, columns)).title
