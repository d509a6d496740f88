import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.stats import norm, rankdata, zscore

import camostats as cs
from camostats.suspicion import Reference, compute_signals

NODE_COUNT = 300


def make_graph(seed=0):
    rng = np.random.default_rng(seed)
    relations = {
        name: cs.EdgeRelation.from_edges(*rng.integers(NODE_COUNT, size=(2, count)), NODE_COUNT)
        for name, count in {"A": 900, "B": 400}.items()
    }
    features = pd.DataFrame(rng.normal(size=(NODE_COUNT, 3)).round(1), columns=list("xyz"))
    return cs.Graph(relations, features=features.assign(y=features["x"] + features["y"] / 4))


def centre_values(values):
    return np.nan_to_num(values - np.nanmean(values))


@pytest.mark.parametrize("seed", range(3))
def test_compute_signals_matches_dense_formulas(seed):
    graph = make_graph(seed)
    x = graph.features.to_numpy()
    u = zscore(norm.ppf((rankdata(x, axis=0) - 0.5) / NODE_COUNT))
    distances = np.diag(u @ np.linalg.solve(np.cov(u.T, bias=True) + 0.3 * np.eye(3), u.T))
    matrices = [relation.to_scipy().toarray() for relation in graph.relations.values()]
    degrees = np.array([a.sum(axis=1) for a in matrices])
    with np.errstate(invalid="ignore"):
        walks = [a / a.sum(axis=1, keepdims=True) for a in matrices]
    is_absent = (degrees == 0) & degrees.any(axis=0)
    expected = [
        np.log1p((zscore(x) / 2) ** 4).sum(axis=1) / 2,
        1.5 * np.log1p(distances / 3),
        np.mean([centre_values(np.log1p((u - w @ u) ** 2).mean(axis=1)) for w in walks], axis=0),
        np.log((1 + degrees) / (1 + degrees.mean(axis=1, keepdims=True))).max(axis=0),
        np.mean(
            [centre_values(np.log(d / (w @ d))) for w, d in zip(walks, degrees, strict=True)], 0
        ),
        4 * (is_absent * (degrees > 0).mean(axis=1, keepdims=True)).max(axis=0),
    ]
    for signal, values in zip(compute_signals(graph, Reference.fit(graph)), expected, strict=False):
        np.testing.assert_allclose(signal.values, centre_values(values), atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_compute_suspicion_score_ignores_labels_node_order_and_units(seed):
    graph, rng = make_graph(seed), np.random.default_rng(seed)
    order = rng.permutation(NODE_COUNT)
    changed = cs.Graph(
        {name: r.to_scipy()[order][:, order] for name, r in graph.relations.items()},
        rng.integers(2, size=NODE_COUNT),
        graph.features.to_numpy()[order] * 1024,
    )
    expected = cs.compute_suspicion_score(graph).to_numpy()[order]
    np.testing.assert_allclose(cs.compute_suspicion_score(changed), expected, atol=1e-5)


def test_compute_suspicion_score_missing_and_extreme_features_give_finite_scores():
    graph = make_graph()
    features = graph.features.assign(
        constant=1.0,
        empty=np.nan,
        extreme=np.resize([np.inf, -1e300, np.nan, 1e-300], NODE_COUNT),
        text=pd.Categorical([None] * NODE_COUNT, ["a"]),
    )
    assert np.isfinite(cs.compute_suspicion_score(graph.replace(features=features))).all()


@pytest.mark.parametrize(
    ("column", "reason"),
    [
        ([900.0] + [1.0, 2.0] * 149 + [1.0], "planted is 900 (above 99% of nodes)"),
        (pd.Categorical(["b"] + ["a"] * 299), "planted is b (rare)"),
    ],
)
def test_suspects_planted_value_is_the_reason(column, reason):
    graph = make_graph()
    features = graph.features.assign(planted=column)
    table = cs.suspects(cs.Graph({"A": graph["A"]}, features=features), 10)
    assert reason in table.loc[0, "reasons"]


def test_suspects_reports_both_high_and_low_degree():
    graph = make_graph().replace(features=None)
    matrix = graph["A"].to_scipy().toarray()
    matrix[0, 100:200] = matrix[100:200, 0] = 1
    matrix[1] = matrix[:, 1] = 0
    cycle = sp.csr_array(np.roll(np.eye(NODE_COUNT), 1, axis=1))
    table = cs.suspects(graph.replace(relations={"A": sp.csr_array(matrix), "B": cycle}), 5)
    assert f"{matrix[0].sum():.0f} A neighbours" in table.loc[0, "reasons"]
    assert table.loc[1, "reasons"].startswith("no A neighbour")


def test_suspects_planted_ring_ranks_first():
    rng = np.random.default_rng(0)
    keys = rng.integers(1500, size=(3, 2000))
    keys[:, :24] = 1500 + rng.integers(4, size=(3, 24))
    graph = cs.Graph({f"key{i}": cs.GroupRelation.from_keys(row) for i, row in enumerate(keys)})
    table = cs.suspects(graph, 24)
    assert np.mean(table.index < 24) > 0.9
    assert table["reasons"].str.contains("in a ring").mean() > 0.9
