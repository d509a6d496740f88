"""The results of a case study as formatted tables, for the terminal and the report."""

import numpy as np
import pandas as pd

from camostats.io import TextTable
from camostats.plots import MIN_BIN_SIZE, format_numbers, get_display_factor
from camostats.stats import format_cell, format_p_value
from cofraud.casestudy.results import StudyResults

CLAIMS_CAPTION = "Is less fraud caught in a statistic's lowest quantile?"


def format_summary(study: StudyResults) -> pd.DataFrame:
    """Return each model's outcome counts and formatted rates."""
    summary = study.summary
    counts = summary[["model", "caught", "missed", "false_alarms", "cleared"]]
    return counts.rename(columns={"false_alarms": "false alarms"}).assign(**_format_rates(summary))


def format_quantile_rates(study: StudyResults) -> pd.DataFrame:
    """Return the formatted rates by quantile of the featured statistics."""
    rates = mask_small_quantiles(_select_featured(study, study.rates))
    table = rates[["statistic", "model"]].assign(fraud=rates["n_fraud"], normal=rates["n_normal"])
    table.insert(1, "values", format_value_ranges(study, rates))
    table = table.assign(statistic=_get_titles(study, rates), **_format_rates(rates))
    return table if len(study.models) > 1 else table.drop(columns="model")


def format_claims(study: StudyResults) -> pd.DataFrame:
    """Return the formatted tests of the lowest quantile of the featured statistics."""
    claims = _select_featured(study, study.claims)
    table = pd.DataFrame({"statistic": _get_titles(study, claims), "model": claims["model"]})
    for header, group in (("caught in lowest", "lowest"), ("caught above", "higher")):
        table[header] = [
            f"{rate:.0%} of {count:,}" if count else "–"
            for rate, count in zip(claims[f"detection_{group}"], claims[f"n_{group}"], strict=True)
        ]
    table["lowest against above"] = _format_verdicts(claims["verdict"], claims["p_value"])
    if len(study.models) == 1:
        return table.drop(columns="model")
    verdicts = _format_verdicts(claims["first_verdict"], claims["first_p_value"])
    table.insert(5, _get_baseline_header(study), verdicts, allow_duplicates=True)
    return table


def build_text_tables(study: StudyResults, *, include_rates: bool) -> list[TextTable]:
    """Return the summary, optionally the rates by quantile, and the claims."""
    tables = {study.description: format_summary(study)}
    if include_rates:
        has_pagerank = any(entry.family == "pagerank" for entry in study.definitions.values())
        caption = "Rates by quantile" + " (PageRank in multiples of the average)" * has_pagerank
        tables[caption] = format_quantile_rates(study)
    tables[CLAIMS_CAPTION] = format_claims(study)
    return [_to_text_table(study, caption, table) for caption, table in tables.items()]


def format_value_ranges(study: StudyResults, rates: pd.DataFrame) -> list[str]:
    """Return the range of values, in display units, of each row of `rates`."""
    labels = []
    for column, *bounds in rates[["statistic", "from", "to"]].itertuples(index=False):
        low, high = get_display_factor(study.graph, study.get_statistic(column)) * np.array(bounds)
        if np.isnan(low):
            labels.append("undefined")
        elif high == study.get_isolated_value(column):
            labels.append("isolated")
        else:
            separator = " to " if low < 0 else "–"
            labels.append(separator.join(dict.fromkeys(_format_bounds(low, high))))
    return labels


def mask_small_quantiles(rates: pd.DataFrame) -> pd.DataFrame:
    """Return `rates` with NaN for each rate, and interval, of fewer than `MIN_BIN_SIZE` nodes."""
    rates = rates.copy()
    for name, count_column in (("detection", "n_fraud"), ("false_alarm", "n_normal")):
        columns = [f"{name}_rate", f"{name}_low", f"{name}_high"]
        rates.loc[rates[count_column] < MIN_BIN_SIZE, columns] = np.nan
    return rates


def _format_bounds(*bounds: float) -> list[str]:
    """Format `bounds` to two decimals or two digits, unless that would make them equal."""
    rounded = [round(bound, 2) if abs(bound) >= 0.1 else float(f"{bound:.2g}") for bound in bounds]
    return format_numbers(rounded if len(set(rounded)) == len(set(bounds)) else bounds)


def _get_baseline_header(study: StudyResults) -> str:
    return f"lowest against {next(iter(study.models))}"


def _to_text_table(study: StudyResults, caption: str, table: pd.DataFrame) -> TextTable:
    headers = "statistic", "values", "model", "lowest against above", _get_baseline_header(study)
    left = np.flatnonzero(table.columns.isin(headers)).tolist()
    cells = table.map(format_cell)
    cells.iloc[cells.iloc[:, 0].duplicated().to_numpy(), 0] = ""
    return TextTable(caption, list(table.columns), cells.to_numpy().tolist(), left)


def _select_featured(study: StudyResults, table: pd.DataFrame) -> pd.DataFrame:
    featured = [column for columns in study.featured.values() for column in columns]
    return table[table["statistic"].isin(featured)]


def _get_titles(study: StudyResults, table: pd.DataFrame) -> list[str]:
    return [study.get_statistic(column).title for column in table["statistic"]]


def _format_rates(table: pd.DataFrame) -> dict[str, list[str]]:
    columns = {}
    for header, name, digits in (("detection", "detection", 0), ("false-alarm", "false_alarm", 1)):
        percentages = 100 * table[[f"{name}_rate", f"{name}_low", f"{name}_high"]].to_numpy()
        columns[f"{header} rate (95% interval)"] = [
            "–" if np.isnan(rate) else f"{rate:.{digits}f}% ({low:.{digits}f}–{high:.{digits}f})"
            for rate, low, high in percentages
        ]
    return columns


def _format_verdicts(verdicts: pd.Series, p_values: pd.Series) -> list[str]:
    return [
        verdict if np.isnan(p) else f"{verdict} (p {'' if p < 0.001 else '= '}{format_p_value(p)})"
        for verdict, p in zip(verdicts, p_values, strict=True)
    ]
