"""The one training loop, and the ways to run it. Members, candidates and whole fits train as batched tensors."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from chla.density.batch import MAX_NLL, Batch, BatchedNetworks, Candidate, Examples, GraphBatch, Hyperparameters
from chla.density.heads import Head, MixtureHead
from chla.density.network import Ensemble, resolve_device
from chla.density.wlr import Graph, mixture_wasserstein_1, summed_cdf, wasserstein_penalty

_MAX_MEMBERS = 128  # Beyond this, a batch outgrows the cache and gains nothing.
_STEPS_IN_EPOCH = 10
_STEPS_IN_ROUND = 50


@dataclass(frozen=True)
class Trainer(ABC):
    """Trains in rounds of steps, with a check after each. `NeuralEstimator` describes the settings.

    Attributes:
        spreads: A candidate is judged at the best of these factors on its width, so that it can go on
            improving its mean after it has grown too sure of itself.
        keeps_best: Whether a candidate keeps its best averaged weights, or its last current ones.
    """

    head: Head
    device: torch.device
    max_steps: int
    batch_size: int
    edges_per_step: int
    power: float = 2.0
    spreads: tuple[float, ...] = (1.0,)
    keeps_best: ClassVar[bool] = False

    def train(self, candidates: Sequence[Candidate]) -> None:
        """Train in as few batches as shapes allow. One candidate's result does not depend on the others."""
        by_shape = defaultdict(list)
        for candidate in candidates:
            by_shape[self._shape(candidate)].append(candidate)
        for alike in by_shape.values():
            batches = math.ceil(len(alike) * alike[0].ensemble.members / _MAX_MEMBERS)
            size = math.ceil(len(alike) / batches)
            for first in range(0, len(alike), size):
                self._train_batch(Batch(alike[first : first + size], self.device))

    @torch.enable_grad()
    def _train_batch(self, batch: Batch) -> None:
        networks = BatchedNetworks(batch, self.head)
        for round_ in count():
            self.run_round(networks, round_)
            unfinished = []
            for number, nll in enumerate(self.validation_nll(networks).tolist()):
                candidate = networks.batch.candidates[number]
                is_best = all(nll < earlier for _, earlier in candidate.history)
                candidate.history.append((networks.steps, nll))
                candidate.on_check(networks.steps, nll)
                is_finished = networks.steps >= self.max_steps or self._stops_early(candidate)
                if is_best if self.keeps_best else is_finished:
                    candidate.ensemble = networks.ensemble(number, averaged=self.keeps_best)
                if not is_finished:
                    unfinished.append(number)
            if not unfinished:
                return
            if len(unfinished) < len(networks.batch.candidates):
                networks.keep(unfinished)

    @torch.no_grad()
    def validation_nll(self, networks: BatchedNetworks) -> Tensor:
        """Each candidate's mean NLL at the best of `spreads`, or NaN with no validation rows."""
        batch = networks.batch
        if not batch.candidates[0].validation:
            return torch.full((len(batch.candidates),), math.nan)
        rows, count = batch.validation
        outputs = networks.outputs(batch.x(rows).contiguous(), averaged=self.keeps_best)
        values = torch.stack([batch.log_likelihood(self.head.distribution(outputs, s), rows) for s in self.spreads])
        is_padding = torch.arange(rows.shape[1], device=self.device) >= count
        values = values.nan_to_num(-1e4, neginf=-1e4).masked_fill(is_padding, math.nan)
        by_candidate = values.unflatten(1, (-1, batch.members_each))
        if len(batch.candidates[0].validation) > 1:
            log_likelihood = by_candidate.flatten(2)
        else:  # Rows that all of a candidate's members held out judge their mixture.
            log_likelihood = by_candidate.logsumexp(2) - math.log(batch.members_each)
        return -log_likelihood.clamp(min=-MAX_NLL).nanmean(-1).amax(0)

    @abstractmethod
    def run_round(self, networks: BatchedNetworks, round_: int) -> None:
        """Take the steps up to the next check."""

    @abstractmethod
    def _penalty(self, networks: BatchedNetworks, graphs: GraphBatch) -> Tensor:
        """WLR's mean of weight x W1^power, shape (members,)."""

    def _stops_early(self, candidate: Candidate) -> bool:
        return False

    def _shape(self, candidate: Candidate) -> tuple:
        """Candidates of one shape can share tensors."""
        weights = [(name, tensor.shape) for name, tensor in candidate.ensemble.state_dict().items()]
        graph = len(candidate.bins) if candidate.graph else None
        return *weights, candidate.ensemble.activation, len(candidate.validation), graph

    def _random_losses(self, networks: BatchedNetworks, round_: int, steps: int) -> Iterator[Tensor]:
        """Each step's loss on random labelled rows and edges, shape (members,)."""
        batch = networks.batch
        steps = min(steps, self.max_steps - networks.steps)
        batch.begin_round(round_, steps)
        for _ in range(steps):
            positions = batch.draw_indices("rows", self.batch_size, batch.training_count)
            loss = networks.label_loss(batch.training.gather(1, positions)).mean(1)
            if batch.graphs:
                loss = loss + batch.settings["gamma"][:, 0] * self._penalty(networks, batch.graphs)
            yield loss


@dataclass(frozen=True, kw_only=True)
class EarlyStopping(Trainer):
    """Random rows and edges at a constant rate, until `patience` steps bring no gain in validation."""

    patience: int
    midpoint_weight: float
    keeps_best: ClassVar[bool] = True

    def run_round(self, networks: BatchedNetworks, round_: int) -> None:
        # Few labels can be overfitted in tens of steps, so early checks are close together.
        for loss in self._random_losses(networks, round_, max(10, min(networks.steps // 4, _STEPS_IN_ROUND))):
            networks.step(loss, beta2=0.99, averaging=max(0.02, 4 / (networks.steps + 5)))

    def _stops_early(self, candidate: Candidate) -> bool:
        best = math.inf
        last_gain = 0
        for step, nll in candidate.history:
            if nll < best - 2e-3:
                best = nll
                last_gain = step
        return candidate.history[-1][0] - last_gain >= self.patience

    def _penalty(self, networks: BatchedNetworks, graphs: GraphBatch) -> Tensor:
        uniform = networks.batch.draw("edges", 1 + self.edges_per_step)
        first_x, second_x, edge_weights = graphs.draw_edges(uniform[:, 1:])
        points = [first_x, second_x]
        if self.midpoint_weight:
            points.append((first_x + second_x) / 2)
        # Shifting the bins at random lets them see distributions that are narrower than their spacing.
        bins = graphs.bins + (uniform[:, :1] - 0.5) * (graphs.bins[1] - graphs.bins[0])
        cdf = self.head.distribution(networks.outputs(torch.cat(points, -1))).cdf(bins)
        first, second, *middle = cdf.chunk(len(points), -1)
        penalty = wasserstein_penalty(first, second, edge_weights, bins, self.power)
        if middle:
            bend = wasserstein_penalty(middle[0], (first + second) / 2, edge_weights, bins, self.power)
            penalty = penalty + self.midpoint_weight * bend
        return penalty


class PaperEpochs(Trainer):
    """The published schedule. An epoch is ten batches of labels, then one step on the penalty over all edges.

    Checks follow epochs 1, 11, 21 and so on. A candidate stops when its validation NLL exceeds the mean of the two
    checks before. As in the paper's program, a row whose NLL is over the cap teaches nothing.
    """

    def run_round(self, networks: BatchedNetworks, round_: int) -> None:
        batch = networks.batch
        for step, (loss, share) in enumerate(self._epoch_losses(networks, round_), 1):
            networks.step(loss * share)
            if step % _STEPS_IN_EPOCH == 0 and batch.graphs:
                networks.step(batch.settings["gamma"][:, 0] * self._penalty(networks, batch.graphs))

    def _stops_early(self, candidate: Candidate) -> bool:
        if len(candidate.history) < 3:
            return False
        earlier, previous, latest = (nll for _, nll in candidate.history[-3:])
        return not latest <= (earlier + previous) / 2

    def _shape(self, candidate: Candidate) -> tuple:
        return *super()._shape(candidate), max(map(len, candidate.training))  # The labels set the batch size.

    def _epoch_losses(self, networks: BatchedNetworks, round_: int) -> Iterator[tuple[Tensor, Tensor]]:
        """Each batch's mean loss, and its share of the labels."""
        batch = networks.batch
        epochs = 10 if round_ else 1
        size = math.ceil(batch.training.shape[1] / _STEPS_IN_EPOCH)
        batch.begin_round(round_, epochs * _STEPS_IN_EPOCH)
        for _ in range(epochs):
            order = batch.draw("order", size * _STEPS_IN_EPOCH).argsort(1)
            rows = batch.training.gather(1, order % batch.training_count).split(size, 1)
            is_real = (order < batch.training_count).float().unflatten(1, (_STEPS_IN_EPOCH, size))
            counts = is_real.sum(2)
            divisors = counts.clamp(min=1)
            shares = counts / batch.training_count
            for step_rows, mask, divisor, share in zip(rows, is_real.unbind(1), divisors.T, shares.T, strict=True):
                yield (networks.label_loss(step_rows).clamp(max=MAX_NLL) * mask).sum(1) / divisor, share

    def _penalty(self, networks: BatchedNetworks, graphs: GraphBatch) -> Tensor:
        candidate = graphs.candidate[:, 0]
        cdf = summed_cdf(self.head.distribution(networks.outputs(graphs.nodes[candidate].mT)), graphs.bins)
        first, second = (cdf.gather(2, end.expand(len(cdf), -1, -1)) for end in graphs.edges[candidate].unbind(-1))
        without_padding = graphs.edges.shape[1] / graphs.edge_count
        return wasserstein_penalty(first, second, graphs.weights[candidate] * without_padding, graphs.bins, self.power)


@dataclass(frozen=True, kw_only=True)
class MeanTeacherEpochs(PaperEpochs):
    """Each batch of labels also asks noisy rows to agree with the running average of the weights."""

    consistency: float
    ramp_epochs: int
    keeps_best: ClassVar[bool] = True

    def run_round(self, networks: BatchedNetworks, round_: int) -> None:
        batch = networks.batch
        noise_size = batch.settings["input_noise"][..., None, None] if "input_noise" in batch.settings else 0.0
        for loss, _ in self._epoch_losses(networks, round_):
            if batch.graphs:
                x = batch.graphs.features(batch.draw_indices("nodes", self.batch_size, batch.graphs.node_count))
                noise = noise_size * batch.draw("teacher", 2, batch.features, self.batch_size, normal=True)
                gap = networks.outputs(x, noise[:, 0]) - networks.outputs(x, noise[:, 1], averaged=True)
                ramp = (networks.steps + 1) / max(networks.steps + 1, self.ramp_epochs * _STEPS_IN_EPOCH)
                loss = loss + ramp * self.consistency * gap.square().mean((1, 2))
            networks.step(loss, averaging=0.005)


class OneCycle(Trainer):
    """A fixed number of steps, for Gaussian mixtures. The rate rises over the first tenth, then falls as a cosine."""

    head: MixtureHead

    def run_round(self, networks: BatchedNetworks, round_: int) -> None:
        peak = math.ceil(0.1 * self.max_steps)
        for loss in self._random_losses(networks, round_, _STEPS_IN_ROUND):
            step = networks.steps + 1
            fallen = (step - peak) / (self.max_steps + 1 - peak)
            rate_factor = step / peak if step <= peak else (1 + math.cos(math.pi * fallen)) / 2
            networks.step(loss, beta2=0.99, rate_factor=rate_factor)

    def _penalty(self, networks: BatchedNetworks, graphs: GraphBatch) -> Tensor:
        uniform = networks.batch.draw("edges", 1 + self.edges_per_step)
        first_x, second_x, edge_weights = graphs.draw_edges(uniform[:, 1:])
        outputs = networks.outputs(torch.cat([first_x, second_x], -1))
        distance = mixture_wasserstein_1(*map(self.head.distribution, outputs.chunk(2, -1)))
        return (edge_weights * distance**self.power).mean(1)


def train_ensemble(
    start: Ensemble,
    head: MixtureHead,
    examples: Examples,
    recipe: Hyperparameters,
    *,
    steps: int,
    batch_size: int = 256,
    member_rows: Sequence[np.ndarray] | None = None,
    graph: Graph | None = None,
    edges_per_step: int = 64,
    trainable: Mapping[str, Tensor] | None = None,
    seed: int = 0,
    device: str | torch.device = "cpu",
    progress: Callable[[range], Iterable[int]] = iter,
) -> Ensemble:
    """Train a copy of `start` with AdamW for a fixed number of steps, and return it on the CPU.

    Each member minimises its mean NLL, plus `recipe.gamma` times the mean over the graph's edges of
    weight x W1^2. Nothing is scaled or held back. The rate peaks at `recipe.learning_rate`, and ends near zero.

    Args:
        member_rows: For each member, the indices of the examples that it learns from. Default: all.
        graph: Its nodes are scaled as `examples.x` is.
        trainable: For some of `start`'s tensors, 1 where each member's weights learn and 0 elsewhere. The other
            tensors then learn nothing.
        progress: Wraps the range of rounds, as a progress bar does.
    """
    if steps < 1 or recipe.learning_rate <= 0:
        raise ValueError("steps and learning_rate must be above 0.")
    if member_rows is None:
        member_rows = [np.arange(len(examples.y))] * start.members
    if len(member_rows) != start.members or not all(map(len, member_rows)):
        raise ValueError(f"Each of the {start.members} members needs at least one example.")
    if graph and not (recipe.gamma and len(graph.edges)):
        graph = None
    rounds = iter(progress(range(math.ceil(steps / _STEPS_IN_ROUND))))
    next(rounds)
    candidate = Candidate(
        recipe, start, examples, member_rows, seed, lambda *_: next(rounds, None), graph, trainable=trainable
    )
    OneCycle(head, resolve_device(device), steps, batch_size, edges_per_step).train([candidate])
    return candidate.ensemble.cpu()
