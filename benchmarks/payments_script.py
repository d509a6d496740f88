"""The usual pandas and XGBoost script for card payments: `python payments_script.py CARDS OUT`."""

import sys

import pandas as pd
import xgboost

_DELAY_DAYS, _WINDOW_DAYS = 7, (1, 7, 30)


def sum_windows(table: pd.DataFrame, key: str, column: str, day_counts: list[int]) -> dict:
    """Return the count and the sum of `column` per key in each window, in the order of `table`."""
    by_key = table[[key, "TX_DATETIME", column]].sort_values(key, kind="stable")
    groups, results = by_key.groupby(key, sort=False), {}
    for days in day_counts:
        windows = groups.rolling(f"{days}D", on="TX_DATETIME", closed="left")[column]
        counts, sums = (values.fillna(0).to_numpy() for values in (windows.count(), windows.sum()))
        results[days] = pd.Series(counts, by_key.index), pd.Series(sums, by_key.index)
    return results


def score_payments(source: str, output: str) -> None:
    table = pd.read_parquet(source).sort_values("TX_DATETIME", ignore_index=True)
    times, features = table["TX_DATETIME"], table[["TX_AMOUNT"]].copy()
    features["weekend"], features["night"] = times.dt.day_of_week >= 5, times.dt.hour <= 6
    spending = sum_windows(table, "CUSTOMER_ID", "TX_AMOUNT", list(_WINDOW_DAYS))
    delayed_days = [_DELAY_DAYS + days for days in (0, *_WINDOW_DAYS)]
    risks = sum_windows(table, "TERMINAL_ID", "TX_FRAUD", delayed_days)
    for days in _WINDOW_DAYS:
        counts, sums = spending[days]
        features[f"count_{days}"], features[f"mean_{days}"] = counts, sums / counts
        counts, frauds = (risks[_DELAY_DAYS + days][i] - risks[_DELAY_DAYS][i] for i in (0, 1))
        features[f"labels_{days}"], features[f"risk_{days}"] = counts, frauds / counts
    is_known = times < times.quantile(0.6) - pd.Timedelta(days=_DELAY_DAYS)
    model = xgboost.XGBClassifier().fit(features[is_known], table["TX_FRAUD"][is_known])
    scores = table[["TRANSACTION_ID", "TX_FRAUD"]].assign(score=model.predict_proba(features)[:, 1])
    scores.to_csv(output, index=False)


if __name__ == "__main__":
    score_payments(*sys.argv[1:])
