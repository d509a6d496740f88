"""COFRAUD: signed attention within relations, attention across them, and relation fusion.

In the equations, h is the nodes' state, with a vector per relation, and e is the relations' state.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from camostats.core import Graph
from cofraud import neural
from cofraud.base import declare_range
from cofraud.neural import Block, init_glorot, select_targets


@dataclass(frozen=True)
class CofraudSettings(neural.AttentionSettings):
    """The settings of COFRAUD and its ablations.

    Parameters
    ----------
    dropout_until : int
        With n training nodes, `dropout` is multiplied by √(`dropout_until` / n) if n is larger.
        Dropout reduces overfitting on a small training set, but causes underfitting on a large one.
    relation_width : int
        The size of a relation's state.
    """

    learning_rate: float = 0.02
    weight_decay: float = 1e-5
    dropout: float = 0.5
    dropout_until: int = declare_range(4000, 1, 10**10)
    relation_width: int = declare_range(16, 1, 1024)


class Layer(nn.Module):
    """One intra-relation and one inter-relation step. Per relation r and head::

        z[v]     = W_node h[v, r],   (a, b) = W_attention[r] e[r]
        m[v]     = Σ_u tanh(a · z[v] + b · z[u]) z[u] / √(d_r(v) d_r(u))
        g[v, r]  = λ ReLU(m[v]) + (1 − λ) W_align h[v, r]
        h'[v, r] = Σ_s softmax_s(LeakyReLU(q[r] · g[v, s])) g[v, s]
        e'[r]    = W_relation[r] e[r] + b_relation[r]

    h has shape (sources, relations, width), or (sources, 1, width) in the first layer, where all
    relations have the same state. e has shape (relations, relation_size).
    """

    renamed_attributes: ClassVar = {"share_logit": "mixing_logit"}

    def __init__(self, n_relations: int, relation_size: int, settings: CofraudSettings) -> None:
        super().__init__()
        width = settings.width
        self.head_shape = settings.heads, width // settings.heads
        self.node, self.align = init_glorot(width, width), init_glorot(width, width)
        self.attention = init_glorot(n_relations, 2 * width, relation_size)
        self.mixing_logit = nn.Parameter(torch.zeros(()))
        self.queries = init_glorot(n_relations, *self.head_shape)
        self.relation = init_glorot(n_relations, settings.relation_width, relation_size)
        self.relation_bias = nn.Parameter(torch.zeros(n_relations, settings.relation_width))

    def forward(self, h: Tensor, e: Tensor, blocks: Sequence[Block]) -> Tensor:
        z = (h @ self.node).unflatten(-1, self.head_shape)
        residual = (select_targets(h, blocks[0]) @ self.align).unflatten(-1, self.head_shape)
        attention = _project_relations(self.attention, e).unflatten(-1, (2, *self.head_shape))
        messages = self.aggregate_neighbours(z, attention, blocks)
        return self.combine_relations(messages, residual).flatten(2)

    def aggregate_neighbours(self, z: Tensor, attention: Tensor, blocks: Sequence[Block]) -> Tensor:
        """Compute m, the intra-relation step."""
        return neural.aggregate_signed(z, attention, blocks)

    def combine_relations(self, messages: Tensor, residual: Tensor) -> Tensor:
        """Compute h', the inter-relation step."""
        return neural.exchange_states(messages, residual, self.mixing_logit.sigmoid(), self.queries)

    def update_relation_states(self, e: Tensor) -> Tensor:
        """Compute e'."""
        return _project_relations(self.relation, e) + self.relation_bias


class Fusion(nn.Module):
    """Relation fusion and the linear classifier. Per head::

        γ[v, r]   = softmax_r(LeakyReLU((V[r] h[v, r]) · (U[r] e[r])))
        output[v] = Σ_r γ[v, r] V[r] h[v, r]

    V[r] h is only multiplied by three vectors, U[r] e[r] and the classifier's two rows, so V[r] is
    applied to those vectors instead of to every node.
    """

    def __init__(self, n_relations: int, settings: CofraudSettings) -> None:
        super().__init__()
        self.head_shape = settings.heads, settings.width // settings.heads
        self.node = init_glorot(n_relations, settings.width, settings.width)
        self.relation = init_glorot(n_relations, settings.width, settings.relation_width)
        self.classifier = nn.Linear(settings.width, 2)

    def forward(self, h: Tensor, e: Tensor) -> Tensor:
        weights, logits = self.score_relations(h, e)
        return (weights * logits).sum((0, 2)).T + self.classifier.bias

    def score_relations(self, h: Tensor, e: Tensor) -> tuple[Tensor, Tensor]:
        """Return γ and each relation's logits, with shapes (relations, 1 and 2, heads, nodes)."""
        keys = _project_relations(self.relation, e)[:, None]
        vectors = torch.cat([keys, self.classifier.weight.expand(len(e), -1, -1)], dim=1)
        operands = vectors.unflatten(2, self.head_shape), self.node.unflatten(1, self.head_shape)
        projected = torch.einsum("rkhd,rhdw->rkhw", *operands)
        # A single block-diagonal product avoids copying h, and makes the node axis contiguous.
        products = torch.block_diag(*projected.flatten(1, 2)) @ h.flatten(1).T
        scores, logits = products.unflatten(0, projected.shape[:3]).split([1, 2], dim=1)
        return nn.functional.leaky_relu(scores, neural.NEGATIVE_SLOPE).softmax(dim=0), logits


class CofraudNetwork(neural.Network):
    """A linear input layer, `settings.layers` instances of `layer`, and `fusion`."""

    def __init__(
        self,
        n_features: int,
        n_relations: int,
        settings: CofraudSettings,
        layer: type[Layer] = Layer,
        fusion: type[Fusion] = Fusion,
    ) -> None:
        super().__init__()
        self.depth, self.n_relations = settings.layers, n_relations
        self.input = nn.Linear(n_features, settings.width)
        self.dropout = neural.Dropout(settings.dropout)
        sizes = [n_relations] + [settings.relation_width] * (settings.layers - 1)
        self.layers = nn.ModuleList(layer(n_relations, size, settings) for size in sizes)
        self.fusion = fusion(n_relations, settings)

    def embed(self, x: Tensor, nodes: np.ndarray) -> Tensor:
        return self.input(x)[:, None]

    def layer(self, index: int, state: Tensor, blocks: Sequence[Block]) -> Tensor:
        return self.layers[index](self.dropout(state), self._embed_relations(index), blocks)

    def logits(self, state: Tensor) -> Tensor:
        return self.fusion(self.dropout(state), self._embed_relations(len(self.layers)))

    def compute_relation_weights(self, state: Tensor) -> Tensor:
        """Return γ averaged over the heads, of shape (nodes, relations)."""
        weights, _ = self.fusion.score_relations(state, self._embed_relations(len(self.layers)))
        return weights.mean((1, 2)).T

    def _embed_relations(self, layer_count: int) -> Tensor:
        """Return e after `layer_count` layers, starting from one-hot vectors."""
        e = torch.eye(self.n_relations).to(self.input.weight)
        for layer in list(self.layers)[:layer_count]:
            assert isinstance(layer, Layer)
            e = layer.update_relation_states(e)
        return e


class COFRAUD(neural.NeuralDetector):
    """The graph network of "Correlating Fraud Detection" (IJCAI 2023).

    A node v has a state h[v, r] in each relation r, and each relation has a state e[r]. A layer
    aggregates the neighbours u in each relation with signed attention, so that a dissimilar
    neighbour can be subtracted, and then applies attention across the relations s::

        z[v]     = W_node h[v, r],   (a, b) = W_attention[r] e[r]
        m[v]     = Σ_u tanh(a · z[v] + b · z[u]) z[u] / √(d_r(v) d_r(u))
        g[v, r]  = λ ReLU(m[v]) + (1 − λ) W_align h[v, r]
        h'[v, r] = Σ_s softmax_s(LeakyReLU(q[r] · g[v, s])) g[v, s]
        e'[r]    = W_relation[r] e[r] + b_relation[r]

    After the last layer, the relations are fused, and a linear layer classifies the output::

        γ[v, r]   = softmax_r(LeakyReLU((V[r] h[v, r]) · (U[r] e[r])))
        output[v] = Σ_r γ[v, r] V[r] h[v, r]

    d_r is the degree in relation r. For a node without neighbours in r, m is zero. With a single
    relation, both softmax weights are 1.

    Examples
    --------
    >>> import camostats as cs
    >>> import cofraud
    >>> graph = cs.synthetic(300)
    >>> detector = cofraud.COFRAUD(epochs=5, seed=0).fit(graph)
    >>> detector.predict_proba(graph).shape
    (300,)
    >>> detector.relation_weights(graph).shape
    (300, 3)
    """

    method = "cofraud"
    Settings = CofraudSettings
    network: CofraudNetwork

    def build(self, n_features: int, n_relations: int) -> CofraudNetwork:
        return CofraudNetwork(n_features, n_relations, self.settings)

    def prepare_network(self, n_train: int) -> None:
        self.network.dropout.p *= min(1.0, self.settings.dropout_until / n_train) ** 0.5

    def relation_weights(self, graph: Graph) -> pd.DataFrame:
        """Compute each node's fusion weights γ, averaged over the attention heads.

        Parameters
        ----------
        graph : Graph
            A graph with the features and relations of the training graph.

        Returns
        -------
        pandas.DataFrame
            One row per node and one column per relation. Each row sums to 1.
        """
        (matched, rows), network = self._match_graph(graph), self.network
        weights = self._call_hook(
            lambda: self.create_sampler(matched).predict_layerwise(
                network, network.compute_relation_weights
            )
        )
        values = weights.numpy()[np.argsort(rows)]
        return pd.DataFrame(values, index=graph.nodes, columns=list(matched.relations))


def _project_relations(matrices: Tensor, e: Tensor) -> Tensor:
    """Return `matrices[r] @ e[r]` for every relation r."""
    return (matrices @ e[..., None])[..., 0]
