"""A synthetic payments table, its graphs of rows and of accounts, and quick detectors."""

from dataclasses import fields

import numpy as np
import pandas as pd

import camostats as cs
import cofraud
from cofraud.methods import get_detector_class

START = pd.Timestamp("2024-03-01")
CUTOFF = START + pd.Timedelta(days=40)


def make_payments(row_count=400, seed=0):
    """Return 60 days of payments in time order, with ties. Three shops have most of the fraud."""
    rng = np.random.default_rng(seed)
    times = START + pd.to_timedelta(6 * np.sort(rng.integers(240, size=row_count)), "h")
    shops = rng.integers(12, size=row_count)
    is_fraud = rng.random(row_count) < np.where(shops < 3, 0.7, 0.08)
    words = rng.choice(["gift", "rent", "food", "fuel", "book", "toy", "tax"], (row_count, 3))
    table = pd.DataFrame(
        {
            "payment": [f"p{row}" for row in range(row_count)],
            "parent": [f"p{rng.integers(row + 1)}" for row in range(row_count)],
            "card": [f"c{card}" for card in rng.integers(40, size=row_count)],
            "shop": [f"s{shop}" for shop in shops],
            "memo": [" ".join(row) for row in words],
            "channel": rng.choice(["web", "app", "till"], row_count),
            # Multiples of 1/256, whose sum does not depend on their order.
            "paid": np.ceil(rng.gamma(2, 20 * 256, row_count) * (1 + is_fraud)) / 256,
            "at": times,
            "confirmed": times + pd.to_timedelta(rng.integers(8, size=row_count), "D"),
            "fraud": is_fraud.astype(float),
        }
    )
    return table.assign(card=table["card"].mask(rng.random(row_count) < 0.05))


def make_account_events(row_count=700, seed=0):
    """Return payments with a `user`. Users arrive over time, and some become fraud later."""
    rng, table = np.random.default_rng(seed), make_payments(row_count, seed)
    users = rng.integers(np.linspace(80, 180, row_count).astype(int))
    is_fraud = (users % 3 == 0) & (rng.random(row_count) < 0.4)
    payees = [f"u{user}" for user in rng.permutation(users)]
    return table.assign(user=[f"u{user}" for user in users], payee=payees, fraud=is_fraud * 1.0)


def build_payments(table, **options):
    defaults = {
        "node": "payment",
        "label": "fraud",
        "same": ["card", "shop"],
        "features": ["paid", "channel"],
        "time": "at",
        "amount": "paid",
    }
    return cs.build(table, **defaults | options)


def build_accounts(table, **options):
    defaults = {"node": "user", "any_fraud": True, "same": "card", "link": "payee"}
    return build_payments(table, **defaults | options)


def create_quick_detector(method, **settings):
    names = {field.name for field in fields(get_detector_class(method).Settings)}
    counts = {name: count for name, count in {"epochs": 2, "trees": 8}.items() if name in names}
    return cofraud.create(method, **counts | settings)
