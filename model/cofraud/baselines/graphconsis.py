"""GraphConsis: context embeddings, consistency sampling, and attention over the relations.

The sampler draws a neighbour u of v with probability ∝ exp(−‖h[v] − h[u]‖).

It uses systematic sampling with replacement. The reference implementation for one target v is::

    probabilities = (-(h[neighbours] - h[v]).norm(dim=1)).softmax(0)
    probabilities[probabilities <= 0.001] = 0
    quantiles = (torch.arange(sample_size) + offset) / sample_size
    cumulative = probabilities.cumsum(0) / probabilities.sum()
    sample = neighbours[torch.searchsorted(cumulative, quantiles, right=True)]
"""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from camostats.core import Graph, Relation
from cofraud import neural
from cofraud.base import Split, declare_range
from cofraud.baselines.aggregation import aggregate_mean
from cofraud.neural import Block, NeighbourSampler, init_glorot, select_targets, simd

_MAX_CANDIDATE_NEIGHBOURS = 128
_MIN_PROBABILITY = 0.001
_VECTOR_WIDTH = 32


@dataclass(frozen=True)
class GraphConsisSettings(neural.NeuralSettings):
    """The settings of GraphConsis.

    Parameters
    ----------
    width : int
        The output size of each projection U and V. A node's state has twice this size.
    context : int
        The size of each node's trained context embedding.
    draws : int
        The number of neighbours that each layer except the last samples per relation.
    last_draws : int
        The number of neighbours that the last layer samples per relation.
    """

    dropout: float = 0.0
    weight_decay: float = 5e-3
    context: int = declare_range(32, 1, 1024)
    draws: int = declare_range(25, 1, 1024)
    last_draws: int = declare_range(10, 1, 1024)


class ConsisNetwork(neural.Network):
    """The network of `GraphConsis`.

    Between layers, the state is H(0), which determines the sampling, followed by each relation's H.
    `context_rows` maps each node to its row of C. Row 0 is zero, for nodes absent from training.
    """

    def __init__(
        self, n_nodes: int, n_features: int, n_relations: int, settings: GraphConsisSettings
    ) -> None:
        super().__init__()
        self.depth, self.state_size = settings.layers, 2 * settings.width
        self.sample_sizes = [settings.draws] * (settings.layers - 1) + [settings.last_draws]
        self.context = nn.Embedding(n_nodes + 1, settings.context, padding_idx=0)
        nn.init.xavier_uniform_(self.context.weight[1:])
        self.context_rows = np.arange(1, n_nodes + 1)
        self.input_size = settings.context + n_features
        sizes = [self.input_size] + [self.state_size] * (settings.layers - 1)
        self.maps = nn.ParameterList(init_glorot(n_relations, 2, n, settings.width) for n in sizes)
        self.relations = init_glorot(n_relations, self.state_size)
        self.attention = init_glorot(2, self.state_size)
        self.dropout = neural.Dropout(settings.dropout)
        self.classifier = nn.Linear(2 * self.state_size, 2)
        nn.init.xavier_uniform_(self.classifier.weight)
        nn.init.zeros_(self.classifier.bias)

    def embed(self, x: Tensor, nodes: np.ndarray) -> Tensor:
        rows = torch.from_numpy(self.context_rows[nodes]).to(x.device)
        return torch.cat([self.context(rows), x], dim=1)

    def layer(self, index: int, state: Tensor, blocks: Sequence[Block]) -> Tensor:
        sizes = [self.input_size] + [self.state_size] * len(blocks)
        h0, *states = state.split(sizes, dim=1) if index else [state] * len(sizes)
        shape, outputs = (len(blocks), blocks[0].n_targets), []
        offsets = (torch.rand(shape) if self.training else torch.full(shape, 0.5)).numpy()
        samples = sample_consistent_neighbours(h0, blocks, self.sample_sizes[index], offsets)
        for h, block, (u, v) in zip(states, samples, self.maps[index], strict=True):
            outputs += [select_targets(h, block) @ u, aggregate_mean(h @ v, block)]
        if index + 1 < len(self.maps):
            outputs = [select_targets(h0.detach(), blocks[0]), *map(torch.relu_, outputs)]
        return torch.cat(outputs, dim=1)

    def logits(self, state: Tensor) -> Tensor:
        states = state.unflatten(1, (-1, self.state_size))
        weights = states @ self.attention[0] + self.relations @ self.attention[1]
        fused = torch.cat([(weights[..., None] * states).sum(1), weights @ self.relations], dim=1)
        return self.classifier(self.dropout(nn.functional.normalize(fused)))


class GraphConsis(neural.NeuralDetector):
    """GraphConsis (Liu et al., SIGIR 2020).

    C holds a trained context embedding per node, and t_r is a trained embedding of relation r. P
    averages neighbours u of v that are sampled with probability ∝ exp(−‖H(0)[v] − H(0)[u]‖). Per
    relation, and without ReLU in the last layer L::

        H(0) = [C, X]
        H(l) = ReLU([H(l−1) U, P H(l−1) V])
        E    = Σ_r (G_r a) G_r,   G_r = [H(L), t_r]

    A linear layer classifies the L2-normalised rows of E. A node that was absent from the training
    graph has a context of zeros.
    """

    method = "graphconsis"
    Settings = GraphConsisSettings
    network: ConsisNetwork

    def build(self, n_features: int, n_relations: int) -> ConsisNetwork:
        return ConsisNetwork(self._training_nodes["count"], n_features, n_relations, self.settings)

    def limit(self, relation: Relation) -> int:
        return _MAX_CANDIDATE_NEIGHBOURS

    def create_sampler(self, graph: Graph) -> NeighbourSampler:
        self.network.context_rows = self._find_training_rows(graph) + 1
        return super().create_sampler(graph)

    def _fit(self, graph: Graph, split: Split) -> None:
        self._training_nodes: dict[str, Any] = {
            "count": graph.n_nodes,
            "fingerprint": graph.structure_fingerprint,
            "ids": None if graph.ids is None else graph.ids.tolist(),
            "times": _hash_times(graph.times) if self.provenance.timing == "rows" else None,
        }
        super()._fit(graph, split)

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"seen": self._training_nodes}

    def _restore(self, state: dict[str, Any]) -> None:
        self._training_nodes = state["seen"]
        super()._restore(state)

    def _find_training_rows(self, graph: Graph) -> np.ndarray:
        """Return each node's row index in the training graph, or −1 if it was absent."""
        fingerprint, ids = self._training_nodes["fingerprint"], self._training_nodes["ids"]
        if graph.structure_fingerprint == fingerprint:
            return np.arange(graph.n_nodes)
        if graph.ids is not None and ids is not None:
            return pd.Index(ids).get_indexer(graph.ids)
        if times_hash := self._training_nodes.get("times"):  # the training rows come first
            rows, count = np.arange(graph.n_nodes), self._training_nodes["count"]
            if graph.times is not None and _hash_times(graph.times[:count]) == times_hash:
                return np.where(rows < count, rows, -1)
        elif self.split.until is not None and graph.times is not None:  # checkpoint version 1 or 2
            is_past = graph.times <= self.split.until
            if graph.subgraph(is_past).structure_fingerprint == fingerprint:
                return np.where(is_past, np.cumsum(is_past) - 1, -1)
        return np.full(graph.n_nodes, -1)


def _hash_times(times: Any) -> str:
    return hashlib.sha256(times.tobytes()).hexdigest()


def sample_consistent_neighbours(
    h: Tensor, blocks: Sequence[Block], sample_size: int, offsets: np.ndarray
) -> list[Block]:
    """Return `blocks` with `sample_size` sampled entries in each row that is not empty.

    `h` has shape (sources, features). `offsets`, in [0, 1), has shape (relations, targets).
    """
    padded = torch.nn.functional.pad(h.detach().float().cpu(), (0, -h.shape[1] % _VECTOR_WIDTH))
    vectors, samples = simd.as_vectors(padded.unflatten(1, (-1, _VECTOR_WIDTH))), []
    for block, row_offsets in zip(blocks, offsets, strict=True):
        indptr = sample_size * np.r_[0, np.cumsum(block.counts > 0)]
        indices, max_count = np.empty(indptr[-1], dtype=np.int32), block.counts.max(initial=0)
        _sample_rows(*block.chunked_csr, max_count, vectors, row_offsets, indptr, indices)
        samples.append(Block(indptr, indices, block.degrees))
    return samples


@simd.threaded_kernel
def _sample_rows(
    chunk_offsets: np.ndarray, indptr: np.ndarray, indices: np.ndarray, max_count: int,
    h: np.ndarray, row_offsets: np.ndarray, sample_indptr: np.ndarray, sample_indices: np.ndarray,
) -> None:  # fmt: skip
    """Fill `sample_indices`. `h` has shape (sources, segments) in vectors."""
    for chunk in numba.prange(len(chunk_offsets) - 1):
        weights = np.empty(max_count, np.float32)
        for row in range(chunk_offsets[chunk], chunk_offsets[chunk + 1]):
            start, count = indptr[row], indptr[row + 1] - indptr[row]
            min_distance, total, truncated_total = np.float32(np.inf), 0.0, 0.0
            for i in range(count):
                squared_distance = np.float32(0)
                for segment in range(h.shape[1]):
                    neighbour = simd.load(h, (indices[start + i], segment))
                    difference = simd.load(h, (row, segment)) - neighbour
                    squared_distance = squared_distance + simd.dot(difference, difference)
                weights[i] = math.sqrt(squared_distance)
                min_distance = min(min_distance, weights[i])
            for i in range(count):
                weights[i] = math.exp(min_distance - weights[i])  # shifted to prevent underflow
                total = total + weights[i]
            for i in range(count):
                weights[i] = weights[i] if weights[i] > _MIN_PROBABILITY * total else 0
                truncated_total = truncated_total + weights[i]
            sample_size = sample_indptr[row + 1] - sample_indptr[row]
            i, cumulative, stride = 0, 0.0, truncated_total / sample_size
            for draw in range(sample_size):
                quantile = (draw + row_offsets[row]) * stride
                while i + 1 < count and cumulative + weights[i] <= quantile:
                    i, cumulative = i + 1, cumulative + weights[i]
                sample_indices[sample_indptr[row] + draw] = indices[start + i]
