"""Accuracy on later rows: back-tests under published protocols, and what `train` reports."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score

import camostats as cs
import cofraud
from benchmarks.harness import find_public_data, print_table

_SEEDS = range(3)
_METHODS = ("camoboost", "cofraud", "xgb")
# By file: the options of `build`, and those of `run_backtest`.
PROTOCOLS = {
    "cards.parquet": (
        {"node": "TRANSACTION_ID", "label": "TX_FRAUD", "same": ["CUSTOMER_ID", "TERMINAL_ID"]}
        | {"time": "TX_DATETIME", "amount": "TX_AMOUNT", "label_delay": "7d"},
        {"start_time": "2018-08-08", "end_time": "2018-08-15"},
    ),
    "transactions_simulated.csv.gz": (
        {"label": "Labels", "fraud_value": 1, "normal_value": 0, "time": "Time", "amount": "Amount"}
        | {"same": ["Source", "Target", "Location", "Type"], "label_delay": 2000},
        {"start_time": 48_495},
    ),
    "bitcoin_otc_ratings.csv.gz": (
        {"node": "id", "label": "label", "same": ["rater_id", "rated_id"], "time": "time"}
        | {"label_delay": "30d"},
        {"start_time": "2013-01-01", "end_time": "2013-04-01", "period": "1mo"},
    ),
    "ecommerce.csv.gz": (
        {"node": "id", "label": "label", "same": "device_id", "time": "time"}
        | {"amount": "purchase_value"},
        {},
    ),
}


def select_handbook_rows(table: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    """Omit each day the cards with a fraud from 25 July to 8 days before (Le Borgne et al.)."""
    table = table.assign(day=table["TX_DATETIME"].dt.floor("D"))
    frauds = table[(table["TX_FRAUD"] == 1) & (table["day"] >= "2018-07-25")]
    first_fraud_days = frauds.groupby("CUSTOMER_ID")["day"].min()
    rows = scores.assign(TRANSACTION_ID=scores["node"].astype(int)).merge(table)
    is_blocked = rows["CUSTOMER_ID"].map(first_fraud_days) <= rows["day"] - pd.Timedelta(days=8)
    return rows[~is_blocked]


def compute_card_precision(rows: pd.DataFrame, card_count: int = 100) -> float:
    """Return the mean daily fraud rate of the top cards, without those found on earlier days."""
    found_cards, precisions = set(), []
    for _, day_rows in rows.groupby("day"):
        cards = day_rows.groupby("CUSTOMER_ID")[["score", "TX_FRAUD"]].max()
        top_cards = cards[~cards.index.isin(found_cards)].nlargest(card_count, "score")
        found_cards.update(top_cards.index[top_cards["TX_FRAUD"] == 1])
        precisions.append(top_cards["TX_FRAUD"].mean())
    return float(np.mean(precisions))


def measure_backtests(name: str, graph: cs.Graph, options: dict) -> Iterator[list[str]]:
    table = pd.read_parquet(find_public_data(name)) if name == "cards.parquet" else None
    results = []
    for seed in _SEEDS:
        scores = cofraud.run_backtest(graph, _METHODS, seed=seed, **options).scores.dropna()
        for method, rows in scores.groupby("method", sort=False):
            rows = rows if table is None else select_handbook_rows(table, rows)
            arrays = rows["label"].to_numpy(int), rows["score"]
            card_precision = np.nan if table is None else compute_card_precision(rows)
            metrics = roc_auc_score(*arrays), average_precision_score(*arrays), card_precision
            results.append([method, len(rows), arrays[0].sum(), *metrics])
    for (method, *counts), runs in pd.DataFrame(results).groupby([0, 1, 2], sort=False):
        cells = [f"{runs[column].mean():.3f} ± {runs[column].std():.3f}" for column in (3, 4, 5)]
        yield [
            name.partition(".")[0],
            method,
            *(f"{count:,}" for count in counts),
            *cells[:2],
            cells[2] * (table is not None),
        ]


def compare_with_training(name: str, graph: cs.Graph) -> list[str]:
    reported = cofraud.CamoBoost().fit(graph).metrics["test"]["ap"]
    backtest = cofraud.run_backtest(graph).overall["ap"][0]
    return [name.partition(".")[0], f"{reported:.4f}", f"{backtest:.4f}"]


def main() -> None:
    paths = {name: path for name in PROTOCOLS if (path := find_public_data(name))}
    graphs = {name: cs.build(path, **PROTOCOLS[name][0]) for name, path in paths.items()}
    header = ["data", "method", "rows", "fraud", "AUC", "AP", "card precision at 100"]
    rows = (
        row
        for name, graph in graphs.items()
        for row in measure_backtests(name, graph, PROTOCOLS[name][1])
    )
    print_table(f"Back-tests, mean ± standard deviation over {len(_SEEDS)} seeds", header, rows)
    rows = (compare_with_training(name, graph) for name, graph in graphs.items())
    print_table("CamoBoost's average precision", ["data", "train", "backtest"], rows)
