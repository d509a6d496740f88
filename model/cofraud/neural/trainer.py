"""The detector class of all neural methods. A method supplies only its network."""

import copy
import logging
import time
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from math import ceil
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from camostats.core import Graph, Relation
from camostats.errors import CamostatsError
from camostats.parallel import get_available_memory, require_memory, track_progress
from camostats.stats import Ranking
from cofraud.base import Detector, EarlyStopping, Encoding, Split, defer_interrupt, seed_generators
from cofraud.neural.batches import Batch
from cofraud.neural.losses import make_criterion
from cofraud.neural.network import Network, compute_log_odds
from cofraud.neural.sampler import MAX_BATCHES_PER_EPOCH, NeighbourSampler, get_neighbour_limit
from cofraud.neural.settings import NeuralSettings
from cofraud.reasons import Evidence, describe_feature

log = logging.getLogger("camostats")

Step = tuple[Tensor, Batch]

_MAX_FULL_BATCH_NODES = 300_000  # on larger graphs, a sampled step is much faster than a full one
_AUTOMATIC_BATCH_SIZE = 512
_VALIDATION_SAMPLE_SIZE = 2_000  # per class, when training on sampled batches
_MIN_STALLED_EPOCHS = 5
_EVIDENCE_NEIGHBOUR_COUNT = 25  # per relation and hop; sufficient to rank the causes


class NeuralDetector(Detector):
    """Base class of the detectors that train a `Network`.

    A subclass implements `build`. Training minimises `Network.loss` with Adam, and keeps the
    weights of the epoch with the best validation result. It stops after `epochs` epochs, on Ctrl-C,
    or once `patience` steps and at least 5 epochs have passed without a better result. The base
    class also provides feature encoding, batching, checkpoints and reasons.

    Attributes
    ----------
    network : Network
        The trained network, after `fit` or `cofraud.load`.

    Examples
    --------
    >>> import torch
    >>> import camostats as cs
    >>> from cofraud.neural.network import Network
    >>> from cofraud.neural.trainer import NeuralDetector
    >>> class LinearNetwork(Network):
    ...     depth = 0
    ...     def __init__(self, n_features):
    ...         super().__init__()
    ...         self.classifier = torch.nn.Linear(n_features, 2)
    ...     def logits(self, state):
    ...         return self.classifier(state)
    >>> class LinearDetector(NeuralDetector):
    ...     def build(self, n_features, n_relations):
    ...         return LinearNetwork(n_features)
    >>> graph = cs.synthetic(300)
    >>> LinearDetector(epochs=3).fit(graph).predict_proba(graph).shape
    (300,)
    """

    Settings: ClassVar[type[NeuralSettings]] = NeuralSettings
    network: Network

    @abstractmethod
    def build(self, n_features: int, n_relations: int) -> Network:
        """Construct the network. Both training and loading call this.

        Parameters
        ----------
        n_features : int
            The number of columns of the encoded features.
        n_relations : int
            The number of relations in the graph.

        Returns
        -------
        Network
            An untrained network.
        """

    def prepare_network(self, n_train: int) -> None:
        """Adjust `self.network` before training. The default does nothing.

        Parameters
        ----------
        n_train : int
            The number of training nodes.
        """

    def relations(self, graph: Graph) -> dict[str, Relation]:
        """Select the relations for which `Network.layer` receives a block.

        Parameters
        ----------
        graph : Graph
            The graph to train on or to score.

        Returns
        -------
        dict of str to Relation
            The relations by name; by default all of `graph`.
        """
        return dict(graph.relations)

    def limit(self, relation: Relation) -> int | None:
        """Choose the size of each node's fixed sample of neighbours, for training and scoring.

        Parameters
        ----------
        relation : Relation
            One of the relations that `relations` returns.

        Returns
        -------
        int or None
            The sample size, or None for all neighbours. The default is 8, the latest, for timed
            rows; 32 if `relation` has over 5 million edges and a mean degree over 128; else None.
        """
        return get_neighbour_limit(relation)

    def steps(
        self, sampler: NeighbourSampler, train: np.ndarray, labels: np.ndarray
    ) -> Callable[[], Iterator[Step]]:
        """Define the batches of an epoch.

        Parameters
        ----------
        sampler : NeighbourSampler
            The source of batches for the training graph.
        train : numpy.ndarray of int
            The row indices of the training nodes.
        labels : numpy.ndarray of int
            The labels of the nodes in `train`.

        Returns
        -------
        callable
            Called once per epoch, it yields a pair `(x, batch)` for each optimiser step.
        """
        batch_size, rng = self.training["batch_size"], np.random.default_rng(self.settings.seed)
        if not batch_size:
            full_batch = sampler.create_batch(train, self.network.depth)
            return lambda: iter([full_batch])

        def iterate_epoch() -> Iterator[Step]:
            node_count = min(len(train), batch_size * MAX_BATCHES_PER_EPOCH)
            nodes = rng.choice(train, node_count, replace=False)
            groups = sampler.split_epoch(nodes, batch_size, self.settings.neighbours, rng)
            for targets, batch_sampler in groups:
                yield batch_sampler.create_batch(targets, self.network.depth)

        return iterate_epoch

    def create_sampler(self, graph: Graph) -> NeighbourSampler:
        """Encode the features of `graph`, and combine them with its relations and their limits.

        Parameters
        ----------
        graph : Graph
            A graph with the features and relations of the training graph.

        Returns
        -------
        NeighbourSampler
            The source of the network's batches.
        """
        relations = list(self.relations(graph).values())
        limits = [self.limit(relation) for relation in relations]
        x, device = torch.from_numpy(self.encoding(graph)), next(self.network.parameters()).device
        return NeighbourSampler(x, relations, limits, self.settings.seed, device)

    def _fit(self, graph: Graph, split: Split) -> None:
        self.encoding = Encoding.fit(graph, split.train)
        device = _resolve_device(self.settings.device)
        # An accelerator's generators may not have existed when the base class seeded the CPU's.
        with seed_generators(self.settings.seed, device.type):
            self.network = self.build(self.encoding.width, len(graph.relations))
            self.network.to(device)
            self.prepare_network(len(split.train))
            self.training["batch_size"] = self._choose_batch_size(graph)
            self._train_network(self.create_sampler(graph), graph.labels, split)

    def _train_network(self, sampler: NeighbourSampler, labels: np.ndarray, split: Split) -> None:
        settings, network = self.settings, self.network
        iterate_epoch = self.steps(sampler, split.train, labels[split.train])
        compute_metric = self._make_validator(sampler, labels, split.validation)
        label_tensor = torch.tensor(labels, dtype=torch.int64, device=sampler.device)
        criterion = make_criterion(settings.loss, label_tensor[split.train])
        options = {"lr": settings.learning_rate, "weight_decay": settings.weight_decay}
        optimiser = torch.optim.Adam(network.parameters(), fused=True, **options)
        # `stopping` counts epochs, and `settings.patience` counts optimiser steps.
        stopping, stalled_step_count = EarlyStopping(_MIN_STALLED_EPOCHS), 0
        metric_name, durations = settings.select_by.upper(), []
        with (
            defer_interrupt() as is_interrupted,
            track_progress("Training", settings.epochs) as advance,
        ):
            for _ in range(settings.epochs):
                start_time = time.perf_counter()
                network.train()
                for x, batch in iterate_epoch():
                    target_labels = label_tensor[batch.nodes[: batch.n_targets]]
                    network.loss(x, batch, target_labels, criterion).backward()
                    optimiser.step()
                    optimiser.zero_grad()
                    stalled_step_count += 1
                network.end_epoch()
                if sampler.device.type != "cpu":  # the duration must include queued kernels
                    torch.accelerator.synchronize(sampler.device)
                durations.append(time.perf_counter() - start_time)
                if stopping.update(-compute_metric()):
                    best_weights, stalled_step_count = copy.deepcopy(network.state_dict()), 0
                advance(status=f"best validation {metric_name} {-stopping.best_loss:.3f}")
                has_stalled = stopping.should_stop and stalled_step_count >= settings.patience
                if has_stalled or is_interrupted():
                    break
            best_epoch = stopping.best_iteration
            if is_interrupted():
                log.warning(f"Interrupted: keeping epoch {best_epoch}, the best so far")
            self.training |= {
                "interrupted": is_interrupted(),
                "epochs": stopping.iteration_count,
                "best_epoch": best_epoch,
                "epoch_seconds": float(np.median(durations)),
            }
        network.load_state_dict(best_weights)

    def _make_validator(
        self, sampler: NeighbourSampler, labels: np.ndarray, nodes: np.ndarray
    ) -> Callable[[], float]:
        """Return a function that computes the metric `select_by` on the validation `nodes`."""
        batch_count = 1
        if batch_size := self.training["batch_size"]:
            rng = np.random.default_rng(self.settings.seed)
            by_class = (rng.permutation(nodes[labels[nodes] == label]) for label in (0, 1))
            nodes = np.concatenate([members[:_VALIDATION_SAMPLE_SIZE] for members in by_class])
            sampler = sampler.sample_neighbours(self.settings.neighbours, sampler.seed)
            batch_count = ceil(len(nodes) / batch_size)
        groups = np.array_split(nodes, batch_count)
        batches = [sampler.create_batch(targets, self.network.depth) for targets in groups]

        @torch.no_grad()
        def compute_metric() -> float:
            self.network.eval()
            log_odds = compute_log_odds(torch.cat([self.network(*batch) for batch in batches]))
            ranking = Ranking.from_scores(labels[nodes], np.nan_to_num(log_odds.cpu().numpy()))
            if self.settings.select_by == "auc":
                return ranking.compute_auc()
            return float(ranking.compute_macro_f1s()[ranking.find_cutoff(0.0)])

        return compute_metric

    def _choose_batch_size(self, graph: Graph) -> int:
        """Return the batch size, or 0 for a full batch. Raise if scoring would exceed memory."""
        feature_bytes = 4.0 * graph.n_nodes * self.encoding.width
        state_bytes = 4.0 * graph.n_nodes * len(graph.relations) * self.settings.width
        relations = graph.relations.values()
        entry_count = sum(np.clip(r.degrees, 0, self.limit(r)).sum() for r in relations)
        # Autograd retains about ten states per layer; training and validation each copy the edges.
        autograd_bytes = 10 * self.settings.layers * state_bytes
        full_bytes = 3 * feature_bytes + autograd_bytes + 20.0 * entry_count
        job = f"training {self.method} on {graph.n_nodes:,} nodes"
        if self.network.depth is None:
            require_memory(full_bytes, job, "use a method that trains on batches, such as cofraud")
            return 0
        require_memory(feature_bytes + 3 * state_bytes, job, "lower --width, or drop some features")
        if self.settings.batch_size or graph.n_nodes > _MAX_FULL_BATCH_NODES:
            return self.settings.batch_size or _AUTOMATIC_BATCH_SIZE
        if full_bytes > get_available_memory():
            log.warning(
                f"Full-batch training needs about {full_bytes / 1e9:.1f} GB, which exceeds the "
                f"available memory; training with batch_size={_AUTOMATIC_BATCH_SIZE} instead"
            )
            return _AUTOMATIC_BATCH_SIZE
        return 0

    def _log_odds(self, graph: Graph) -> np.ndarray:
        logits = self.create_sampler(graph).predict_layerwise(self.network, self.network.logits)
        return compute_log_odds(logits).numpy()

    def _evidence(self, graph: Graph, rows: np.ndarray) -> Evidence:
        """Return each feature's and relation's contribution to the log-odds of the nodes at `rows`.

        A feature contributes gradient × input. A relation contributes the decrease of the log-odds
        when its edges are removed.
        """
        network, sources = self.network.eval(), self.encoding.sources
        features, relations = self.encoding.get_source_table(graph), self.relations(graph)
        sampler = self.create_sampler(graph)
        sampler = sampler.sample_neighbours(_EVIDENCE_NEIGHBOUR_COUNT, sampler.seed)
        x, batch = sampler.create_batch(rows, network.depth, duplicate_targets=True)
        log_odds = compute_log_odds(network(x.requires_grad_(), batch))
        (gradient,) = torch.autograd.grad(log_odds.sum(), x)
        by_column = (gradient * x.detach())[: len(rows), : len(sources)].cpu().numpy()
        by_feature = pd.DataFrame(by_column.T).groupby(np.array(sources), sort=False).sum()
        weights = list(by_feature.to_numpy())
        with torch.no_grad():
            for index in range(len(relations)):
                hops = [[*h[:index], h[index].drop_edges(), *h[index + 1 :]] for h in batch.hops]
                ablated_log_odds = compute_log_odds(network(x, replace(batch, hops=hops)))
                weights.append((log_odds - ablated_log_odds).cpu().numpy())

        def describe_cause(node: int, cause: int) -> str:
            if cause < len(by_feature):
                return describe_feature(features[by_feature.index[cause]], rows[node])
            name = list(relations)[cause - len(by_feature)]
            degree = relations[name].degrees[rows[node]]
            return f"its {degree:,} neighbour{'' if degree == 1 else 's'} in {name}"

        return Evidence(np.column_stack(weights), describe_cause)

    def _state(self) -> dict[str, Any]:
        weights = {
            _get_stored_key(self.network, key): tensor.cpu().numpy()
            for key, tensor in self.network.state_dict().items()
        }
        return {"encoding": self.encoding.to_dict(), "weights": weights}

    def _restore(self, state: dict[str, Any]) -> None:
        self.encoding = Encoding.from_dict(state["encoding"])
        self.network = self.build(self.encoding.width, len(self.provenance.relations))
        keys = {_get_stored_key(self.network, key): key for key in self.network.state_dict()}
        weights = {
            keys.get(key, key): torch.tensor(array) for key, array in state["weights"].items()
        }
        self.network.load_state_dict(weights)


def _get_stored_key(module: object, key: str) -> str:
    """Return the checkpoint's name for the dotted `key` of `module.state_dict()`.

    A module class whose attributes were renamed declares `renamed_attributes`, a dictionary from
    stored names to current names, so that existing checkpoints remain readable.
    """
    name, _, subkey = key.partition(".")
    renamed = getattr(module, "renamed_attributes", {})
    stored = next((stored for stored, current in renamed.items() if current == name), name)
    return f"{stored}.{_get_stored_key(getattr(module, name, None), subkey)}" if subkey else stored


def _resolve_device(name: str) -> torch.device:
    try:
        tensor = torch.zeros(1, device=name)
        tensor.cpu()  # raises for "meta", whose tensors hold no data
    except (AssertionError, ImportError, RuntimeError):
        raise CamostatsError(f"device {name!r} is not available; use --device cpu") from None
    return tensor.device
