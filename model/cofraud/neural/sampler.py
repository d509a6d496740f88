"""Neighbour sampling: batches for training, and layer-wise inference on all nodes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np
import torch
from torch import Tensor

from camostats.core import PastRelation, Relation
from camostats.parallel import partition_rows, track_progress
from cofraud.neural.batches import Batch, gather_batch
from cofraud.neural.network import Network

MAX_BATCHES_PER_EPOCH = 20
# A relation that exceeds both thresholds is sampled, even in full-batch training and in scoring.
_DENSE_EDGE_COUNT, _DENSE_MEAN_DEGREE = 5_000_000, 128
_DENSE_SAMPLE_SIZE = 32
_LATEST_NEIGHBOUR_COUNT = 8
_MAX_ENTRIES_PER_RANGE = 10_000_000  # per range of nodes in layer-wise inference


def get_neighbour_limit(relation: Relation) -> int | None:
    """Return the neighbour sample size for `relation`, or None to use all edges."""
    if isinstance(relation, PastRelation):  # a constant, which no later row can change
        return _LATEST_NEIGHBOUR_COUNT
    max_edge_count = max(_DENSE_EDGE_COUNT, _DENSE_MEAN_DEGREE * relation.n_nodes / 2)
    return _DENSE_SAMPLE_SIZE if relation.n_edges > max_edge_count else None


@dataclass(frozen=True, eq=False)
class NeighbourSampler:
    """A graph's encoded features `x` and its `relations`, from which batches are built.

    Each node has a sample of at most `limits[r]` neighbours in relation r, determined by `seed`.
    `x` stays on the CPU, and batches are moved to `device`.
    """

    x: Tensor
    relations: Sequence[Relation]
    limits: Sequence[int | None]
    seed: int
    device: torch.device

    def count_entries(self) -> np.ndarray:
        """Return each node's number of sampled neighbours, summed over the relations."""
        pairs = zip(self.relations, self.limits, strict=True)
        return np.sum([np.clip(relation.degrees, 0, limit) for relation, limit in pairs], axis=0)

    def create_batch(
        self, targets: np.ndarray, depth: int | None, *, duplicate_targets: bool = False
    ) -> tuple[Tensor, Batch]:
        """Return the arguments of `Network.forward` for `targets`; see `gather_batch`."""
        arguments = self.relations, targets, depth, self.limits, self.seed
        batch = gather_batch(*arguments, duplicate_targets=duplicate_targets)
        return self.x.index_select(0, torch.from_numpy(batch.nodes)).to(self.device), batch

    def sample_neighbours(self, count: int, seed: int) -> "NeighbourSampler":
        """Return a sampler with at most `count` neighbours per relation, drawn with `seed`."""
        limits = [min(count, limit or count) for limit in self.limits]
        return replace(self, limits=limits, seed=seed)

    def split_epoch(
        self, nodes: np.ndarray, batch_size: int, neighbour_count: int, rng: np.random.Generator
    ) -> Iterator[tuple[np.ndarray, "NeighbourSampler"]]:
        """Yield at most `MAX_BATCHES_PER_EPOCH` groups of `nodes`, each with a new sampler."""
        nodes = nodes[: batch_size * MAX_BATCHES_PER_EPOCH]
        for targets in np.array_split(nodes, ceil(len(nodes) / batch_size)):
            yield targets, self.sample_neighbours(neighbour_count, int(rng.integers(2**31)))

    @torch.no_grad()
    def predict_layerwise(self, network: Network, head: Callable[[Tensor], Tensor]) -> Tensor:
        """Return `head` of every node's final state, computed by layer and by range of nodes."""
        network.eval()
        nodes, state = np.arange(len(self.x)), self.x
        offsets = np.r_[0, np.cumsum(self.count_entries() + 4 * len(self.relations))]
        range_count = 1 if network.depth is None else 1 + offsets[-1] // _MAX_ENTRIES_PER_RANGE
        ranges = partition_rows(offsets, range_count)
        last_step = 1 if network.depth is None else network.depth
        with track_progress("Scoring", (last_step + 1) * len(ranges)) as advance:
            for step in range(last_step + 1):
                for start, stop in ranges:
                    output = self._compute_state(network, step, state, nodes[start:stop])
                    output = head(output) if step == last_step else output
                    if start == 0:
                        next_state = torch.empty(len(nodes), *output.shape[1:])
                    next_state[start:stop] = output
                    advance()
                state = next_state
        return state

    def _compute_state(
        self, network: Network, step: int, state: Tensor, nodes: np.ndarray
    ) -> Tensor:
        """Return the state of the consecutive `nodes` after `step` layers; step 0 is `embed`."""
        if step == 0:
            return network.embed(state[nodes[0] : nodes[-1] + 1].to(self.device), nodes)
        batch = gather_batch(self.relations, nodes, 1, self.limits, self.seed)
        if len(nodes) < len(state):
            state = state.index_select(0, torch.from_numpy(batch.nodes))
        return network.layer(step - 1, state.to(self.device), batch.hops[0])
