"""The union of a graph's relations, and the methods that use only that: GCN, GAT and GraphSAGE."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import ClassVar
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor, nn

from camostats.core import EdgeRelation, Graph, PastRelation, Relation
from cofraud import neural
from cofraud.baselines.aggregation import aggregate_cached, aggregate_mean, aggregate_symmetric
from cofraud.neural import Block, NeuralSettings, init_glorot, select_targets

# Maps a graph's first relation, which copies of the graph also hold, to the rest and their union.
_union_cache: WeakKeyDictionary[Relation, tuple[list[Relation], Relation]] = WeakKeyDictionary()


def merge_relations(graph: Graph) -> Relation:
    """Return the relation that links two nodes if any relation of `graph` does.

    A relation with a neighbour limit contributes only each node's fixed sample, which makes the
    result asymmetric.
    """
    first, *rest = relations = list(graph.relations.values())
    if not rest:
        return first
    if first not in _union_cache or _union_cache[first][0] != rest:
        matrices = (r.to_scipy(bool, limit=neural.get_neighbour_limit(r)) for r in relations)
        union = reduce(operator.add, matrices)
        merged: Relation = EdgeRelation(union.indptr, union.indices)
        if isinstance(first, PastRelation):
            merged = PastRelation.from_relation(merged, np.arange(graph.n_nodes), first.times)
        _union_cache[first] = rest, merged
    return _union_cache[first][1]


class UnionNetwork(neural.Network):
    """Layers on one relation, each followed by ReLU and dropout, and a linear classifier.

    `make_layer(n_inputs, width)` returns a module that is called with a state and a block.
    """

    def __init__(
        self, make_layer: Callable[[int, int], nn.Module], n_features: int, settings: NeuralSettings
    ) -> None:
        super().__init__()
        self.depth = settings.layers
        sizes = [n_features] + [settings.width] * (settings.layers - 1)
        self.layers = nn.ModuleList(make_layer(size, settings.width) for size in sizes)
        self.dropout = neural.Dropout(settings.dropout)
        self.classifier = nn.Linear(settings.width, 2)

    def layer(self, index: int, state: Tensor, blocks: Sequence[Block]) -> Tensor:
        return self.dropout(self.layers[index](state, blocks[0]).relu_())

    def logits(self, state: Tensor) -> Tensor:
        return self.classifier(state)


class UnionDetector(neural.NeuralDetector):
    """Base class of the detectors whose network receives only the union of the relations."""

    def relations(self, graph: Graph) -> dict[str, Relation]:
        if len(graph.relations) > 1:
            return {"any relation": merge_relations(graph)}
        return dict(graph.relations)


@dataclass(frozen=True)
class GCNSettings(NeuralSettings):
    """The settings of GCN."""

    dropout: float = 0.5
    learning_rate: float = 0.02
    weight_decay: float = 1e-5


class GCNLayer(nn.Linear):
    """One layer of `GCN`, without the activation."""

    def reset_parameters(self) -> None:
        nn.init.xavier_uniform_(self.weight)
        nn.init.zeros_(self.bias)

    def forward(self, h: Tensor, block: Block) -> Tensor:  # type: ignore[override]
        return super().forward(aggregate_cached(aggregate_symmetric, h, block))


class GCN(UnionDetector):
    """GCN (Kipf and Welling, ICLR 2017) on the union of the relations.

    With D holding the row sums of A + I, each layer computes::

        H' = ReLU(D^−½ (A + I) D^−½ H W + b)

    A linear layer classifies the last state.
    """

    method = "gcn"
    Settings = GCNSettings

    def build(self, n_features: int, n_relations: int) -> UnionNetwork:
        return UnionNetwork(GCNLayer, n_features, self.settings)


@dataclass(frozen=True)
class GATSettings(neural.AttentionSettings):
    """The settings of GAT."""

    dropout: float = 0.5


class GATLayer(nn.Module):
    """One layer of `GAT`, without the activation."""

    def __init__(self, n_inputs: int, width: int, heads: int) -> None:
        super().__init__()
        self.node = init_glorot(n_inputs, width)
        self.attention = init_glorot(2, heads, width // heads)
        self.bias = nn.Parameter(torch.zeros(width))

    def forward(self, h: Tensor, block: Block) -> Tensor:
        z = (h @ self.node).unflatten(1, self.attention.shape[1:])
        messages = neural.aggregate_softmax(z, self.attention, block, self_loops=True)
        return messages.flatten(1) + self.bias


class GAT(UnionDetector):
    """GAT (Veličković et al., ICLR 2018) on the union of the relations.

    With z = W h, and u ranging over v and its neighbours, each head of a layer computes::

        h'[v] = ReLU(Σ_u softmax_u(LeakyReLU(a · z[v] + b · z[u])) z[u] + bias)

    The heads are concatenated, and a linear layer classifies the last state.
    """

    method = "gat"
    Settings = GATSettings

    def build(self, n_features: int, n_relations: int) -> UnionNetwork:
        return UnionNetwork(partial(GATLayer, heads=self.settings.heads), n_features, self.settings)


@dataclass(frozen=True)
class GraphSAGESettings(NeuralSettings):
    """The settings of GraphSAGE."""

    dropout: float = 0.5
    weight_decay: float = 5e-3


class SAGELayer(nn.Module):
    """One layer of `GraphSAGE`, without the activation."""

    renamed_attributes: ClassVar = {"own": "root"}

    def __init__(self, n_inputs: int, width: int) -> None:
        super().__init__()
        self.root = nn.Linear(n_inputs, width, bias=False)
        self.neighbours = nn.Linear(n_inputs, width)

    def forward(self, h: Tensor, block: Block) -> Tensor:
        messages = self.neighbours(aggregate_cached(aggregate_mean, h, block))
        return torch.addmm(messages, select_targets(h, block), self.root.weight.T)


class GraphSAGE(UnionDetector):
    """GraphSAGE (Hamilton, Ying and Leskovec, NeurIPS 2017) on the union of the relations.

    With u ranging over the neighbours of v, each layer computes::

        h'[v] = ReLU(W_root h[v] + W_neighbours mean_u h[u] + b)

    A linear layer classifies the last state.
    """

    method = "graphsage"
    Settings = GraphSAGESettings

    def build(self, n_features: int, n_relations: int) -> UnionNetwork:
        return UnionNetwork(SAGELayer, n_features, self.settings)
