import numpy as np
import pytest
import torch
from dense_equations import ADJACENCIES, NODE_COUNT, assert_logits_match, make_perturbed_detector
from hypothesis import given
from hypothesis import strategies as st
from sparse_blocks import list_rows, make_block
from strategies import relations

import camostats as cs
import cofraud
from cofraud.baselines.graphconsis import sample_consistent_neighbours


def make_sampling_matrix(adjacency, h, sample_size):
    matrix = torch.zeros(NODE_COUNT, NODE_COUNT)
    for v in range(NODE_COUNT):
        if len(row := adjacency[v].nonzero()[:, 0]):
            probabilities = (-(h[row] - h[v]).norm(dim=1)).softmax(0)
            probabilities[probabilities <= 0.001] = 0
            quantiles = (torch.arange(sample_size) + 0.5) / sample_size
            for index in torch.searchsorted(
                probabilities.cumsum(0) / probabilities.sum(), quantiles
            ):
                matrix[v, row[index]] += 1 / sample_size
    return matrix


def test_graphconsis_matches_dense_equations():
    detector, network, x = make_perturbed_detector("graphconsis")
    h0, fused = torch.cat([network.context(torch.arange(1, NODE_COUNT + 1)), x], 1), 0
    for r, adjacency in enumerate(ADJACENCIES):
        (u1, v1), (u2, v2) = (maps[r] for maps in network.maps)
        p1, p2 = (make_sampling_matrix(adjacency, h0.detach(), size) for size in (25, 10))
        h1 = torch.cat([h0 @ u1, p1 @ h0 @ v1], 1).relu()
        h2 = torch.cat([h1 @ u2, p2 @ h1 @ v2], 1)
        g = torch.cat([h2, network.relations[r].expand(NODE_COUNT, -1)], 1)
        fused = fused + (g @ network.attention.flatten())[:, None] * g
    assert_logits_match(detector, network.classifier(fused / fused.norm(dim=1, keepdim=True)))


def test_graphconsis_context_is_matched_by_node_id():
    graph = cs.synthetic(200, fraud_rate=0.25).replace(ids=[f"user{v}" for v in range(200)])
    detector = cofraud.create("graphconsis", epochs=3).fit(graph)
    detector.create_sampler(
        graph.subgraph(np.arange(200) < 3).replace(ids=["new", "user7", "user0"])
    )
    assert detector.network.context_rows.tolist() == [0, 8, 1]
    detector.create_sampler(cs.synthetic(200, fraud_rate=0.25, seed=5))
    assert not detector.network.context_rows.any() and not detector.network.context.weight[0].any()


def test_graphconsis_split_by_time_keeps_contexts_of_past_nodes():
    graph = cs.synthetic(200, fraud_rate=0.25).replace(times=np.arange(200)[::-1])
    detector = cofraud.create("graphconsis", epochs=3).fit(
        graph, cofraud.split(graph, by_time=True)
    )
    detector.predict_proba(graph)
    assert detector.network.context_rows.tolist() == list(range(1, 121)) + [0] * 80


@given(relations(), st.sampled_from([0.2, 3.0, 300.0]))
def test_sample_consistent_neighbours_counts_match_probabilities(examples, scale):
    [(relation, neighbour_sets)] = examples
    rng = np.random.default_rng(0)
    h = scale * rng.normal(size=(len(neighbour_sets), 40))
    offsets = rng.random((1, len(neighbour_sets)), np.float32)
    [block] = sample_consistent_neighbours(torch.tensor(h), [make_block(relation)], 1000, offsets)
    for v, row in enumerate(list_rows(block)):
        assert len(row) == 1000 * bool(neighbour_sets[v]) and set(row) <= neighbour_sets[v]
        if neighbours := sorted(neighbour_sets[v]):
            distances = np.linalg.norm(h[neighbours] - h[v], axis=1)
            probabilities = torch.tensor(-distances).softmax(0).numpy()
            probabilities[probabilities <= 0.001] = 0
            counts = np.bincount(row, minlength=len(neighbour_sets))[neighbours]
            assert counts == pytest.approx(1000 * probabilities / probabilities.sum(), abs=1.1)
            assert not counts[probabilities == 0].any()
