"""Write four simulated exports of a payments company, in which chains of mules pass money on."""

from itertools import pairwise

import numpy as np
import pandas as pd

USER_COUNT, TRANSFER_COUNT, LOGIN_COUNT, CHAIN_COUNT, CHAIN_LENGTH = 4000, 30_000, 9000, 60, 4
DAY_COUNT = 180


def to_dates(days):
    return (pd.Timestamp("2026-01-01") + pd.to_timedelta(np.asarray(days), "D")).round("s")


rng = np.random.default_rng(0)
users = np.array([f"u{index:04}" for index in range(USER_COUNT)])
senders, receivers = rng.choice(users, (2, TRANSFER_COUNT))
amounts, days = rng.lognormal(4.5, 1.3, TRANSFER_COUNT), rng.uniform(0, DAY_COUNT, TRANSFER_COUNT)
transfers = list(zip(senders, receivers, amounts, days, strict=True))
logins = [  # two users share each household's device
    (users[index], f"d{index // 2}", rng.uniform(0, DAY_COUNT))
    for index in rng.integers(USER_COUNT, size=LOGIN_COUNT)
]
reports = []
for number, mules in enumerate(rng.choice(users, (CHAIN_COUNT, CHAIN_LENGTH), replace=False)):
    day, amount = rng.uniform(0, DAY_COUNT - 2), rng.lognormal(7.5, 0.7)
    path = [rng.choice(users), *mules, rng.choice(users)]
    for sender, receiver in pairwise(path):
        transfers.append((sender, receiver, amount, day))
        day, amount = day + rng.uniform(0, 0.15), amount * rng.uniform(0.93, 1)
    logins += [(mule, f"d{USER_COUNT + number}", day) for mule in mules if rng.random() < 0.4]
    reports += [(mule, day + rng.uniform(10, 60)) for mule in mules]

tables = {
    "transfers": pd.DataFrame(transfers, columns=["sender", "receiver", "amount", "sent_at"]),
    "logins": pd.DataFrame(logins, columns=["user", "device_id", "seen_at"]),
    "reports": pd.DataFrame(reports, columns=["user_id", "filed_at"]),
}
for name, table in tables.items():
    time = table.columns[-1]
    table = table[table[time] < DAY_COUNT].sort_values(time).round({"amount": 2})
    table.assign(**{time: to_dates(table[time])}).to_csv(f"{name}.csv", index=False)
ages, plans = rng.integers(18, 80, USER_COUNT), rng.choice(["free", "plus"], USER_COUNT)
pd.DataFrame({"user_id": users, "age": ages, "plan": plans}).to_csv("users.csv", index=False)
