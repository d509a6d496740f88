"""Redraw the figures of the README and the docs.

    CAMOSTATS_TEST_DATA=path/to/data python -m figures.redraw

The 900-user Amazon sample is by Zhang et al. (2021), from the graph of McAuley and Leskovec
(2013) and Dou et al. (2020). The simulated card payments are by Le Borgne et al. (2022).
"""

import os
import sys
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

import camostats as cs
import cofraud
from benchmarks.rings_data import TableSettings, generate_accounts
from camostats import plots
from camostats.plots import encode_png

_EXPLAINED_NODE = 802


def draw_backtest(path: Path) -> Figure:
    keys = {"card": "CUSTOMER_ID", "terminal": "TERMINAL_ID"}
    columns = {"label": "TX_FRAUD", "time": "TX_DATETIME", "amount": "TX_AMOUNT"}
    graph = cs.build(path, node="TRANSACTION_ID", same=keys, label_delay="7d", **columns)
    times = {"start_time": "2018-08-01", "end_time": "2018-08-29", "period": "7d"}
    return cofraud.run_backtest(graph, ["camoboost", "xgb"], **times).draw_figure()


def draw_ring() -> Figure:
    table = generate_accounts(TableSettings(ring_count=1, ring_sizes=(20, 20)), 0)[0]
    table.columns = keys = ["device", "card", "phone", "address", "email"]
    graph = cs.build(table.where(table >= 0).astype("Int64"), same=keys, features=[])
    return plots.ring_figure(cs.find_rings(graph.replace(name="generated accounts"))[0])


def main() -> None:
    if not (directory := os.environ.get("CAMOSTATS_TEST_DATA")):
        sys.exit("set CAMOSTATS_TEST_DATA to the directory of amazon_sample.mat")
    graph = cs.load(Path(directory, "amazon_sample.mat"))
    overlaps, ranks = cs.overlap(graph), cs.pagerank(graph)
    overlap_comparison, rank_comparison = cs.compare(graph, overlaps), cs.compare(graph, ranks)
    study_figures = cofraud.case_study(graph, cofraud.COFRAUD(seed=0).fit(graph)).figures()
    figures = {
        "overlap": plots.distribution_figure(graph, overlaps, overlap_comparison),
        "pagerank": plots.distribution_figure(graph, ranks, rank_comparison),
        "overlap_compact": plots.distribution_figure(graph, overlaps, compact=True),
        "pagerank_degree": plots.degree_figure(graph, ranks, rank_comparison),
        "effects": plots.effects_figure(graph, pd.concat([overlap_comparison, rank_comparison])),
        "profile": plots.profile_figure(cs.compute_profile(graph)),
        "casestudy_overlap": study_figures["casestudy_overlap"],
        "casestudy_overlap_3d": study_figures["casestudy_overlap_3d"],
        "casestudy_pagerank_3d": study_figures["casestudy_pagerank_3d"],
        "casestudy_pagerank_rates": study_figures["casestudy_pagerank_rates"],
        "neighbourhood": plots.neighbourhood_figure(cs.explain(graph, _EXPLAINED_NODE)),
    }
    figures = {f"amazon_{name}": figure for name, figure in figures.items()}
    figures["cards_backtest"] = draw_backtest(Path(directory, "cards.parquet"))
    purchases = Path(directory, "ecommerce.csv.gz")
    graph = cs.build(purchases, node="id", label="label", same="device_id", time="time")
    figures["ecommerce_drift"] = plots.drift_figure(cs.compute_profile(graph, period="2mo"))
    figures["generated_ring"] = draw_ring()
    for name, figure in figures.items():
        path = Path(__file__).with_name(f"{name}.png")
        path.write_bytes(encode_png(figure, dpi=160))
        print(f"Wrote {path}")


if __name__ == "__main__":
    main()
