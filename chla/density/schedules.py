"""A schedule says what each step minimises, and when to stop. A round is the steps between two checks."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from chla.density.batch import Candidate, GraphBatch, MemberRows, random_indices
from chla.density.distributions import GaussianMixture
from chla.density.optimiser import BatchedAdam
from chla.density.wlr import mixture_wasserstein_1, summed_cdf, wasserstein_penalty

#: A candidate's checks so far, as (steps taken, validation NLL).
History = list[tuple[int, float]]

MAX_NLL = 20.0  # One wild label must not decide a score.
_STEPS_IN_EPOCH = 10
_EPOCHS_IN_ROUND = 10


@dataclass(frozen=True)
class Schedule(ABC):
    """What the training loop asks of a way to train. The penalty of WLR is W1 to the `power`."""

    max_steps: int
    power: float
    beta2: ClassVar[float] = 0.999
    #: Whether a candidate keeps its best averaged weights, or its last current ones.
    keeps_best: ClassVar[bool] = False

    @abstractmethod
    def losses(self, optimiser: BatchedAdam, round_: int) -> Iterator[Tensor]:
        """Each step's loss, shape (members,). The weights move between one and the next."""

    def stops_early(self, history: History) -> bool:
        """Whether a candidate should stop before `max_steps`."""
        return False

    def batch_key(self, candidate: Candidate) -> tuple:
        """Candidates with one key can share tensors."""
        return candidate.shape

    def rate_factor(self, step: int) -> float:
        """Multiplies the learning rate. The first step is 1."""
        return 1.0

    def averaging(self, step: int) -> float:
        """The share of the newest weights in the running average."""
        return 0.0


class _LabelLoss:
    """The loss on batches of labelled rows, under one round's noise and dropout."""

    def __init__(self, optimiser: BatchedAdam, round_: int, steps: int, batch_size: int) -> None:
        batch = optimiser.batch
        self._optimiser = optimiser
        if batch.settings.keys() & {"input_noise", "target_noise"}:
            self._noise = batch.random("standard_normal", "noise", round_, steps, batch.features + 1, batch_size)
        if "dropout" in batch.settings:
            self._uniform = batch.random("random", "dropout", round_, steps, optimiser.last_width, batch_size)

    def __call__(self, tensors: dict[str, Tensor], rows: MemberRows, step: int) -> Tensor:
        """Each row's negative log-likelihood plus its member's sparsity penalty, shape (members, rows)."""
        optimiser = self._optimiser
        settings = optimiser.batch.settings
        y = rows.y
        noise = dropout = None
        if "input_noise" in settings:
            noise = settings["input_noise"][..., None] * self._noise[step][:, :-1]
        if "target_noise" in settings:
            y = y + settings["target_noise"] * self._noise[step][:, -1]
        if "dropout" in settings:
            share = settings["dropout"][..., None]
            dropout = self._uniform[step].ge_(share).div_(1 - share)
        distribution = optimiser.head.distribution(optimiser.outputs(tensors, rows.x, noise, dropout))
        loss = -optimiser.batch.log_likelihood(distribution, y, rows.censored)
        if "sparsity" in settings:
            loss = loss + settings["sparsity"] * optimiser.group_lasso(tensors)
        return loss


@dataclass(frozen=True)
class _RandomSteps(Schedule):
    """Each step takes random labelled rows and random edges."""

    batch_size: int
    edges_per_step: int
    beta2: ClassVar[float] = 0.99

    def losses(self, optimiser: BatchedAdam, round_: int) -> Iterator[Tensor]:
        batch = optimiser.batch
        steps = min(self._round_length(optimiser.steps), self.max_steps - optimiser.steps)
        row_draws = batch.random("random", "rows", round_, steps, self.batch_size)
        graphs = batch.graphs if "gamma" in batch.settings else None
        if graphs:
            edge_draws = batch.random("random", "edges", round_, steps, self.edges_per_step + 1)
        label_loss = _LabelLoss(optimiser, round_, steps, self.batch_size)
        for step in range(steps):
            tensors = optimiser.named(optimiser.current)
            rows = batch.training_rows(random_indices(row_draws[step], batch.training_count))
            loss = (label_loss(tensors, rows, step) * rows.weights).mean(1)
            if graphs:
                loss = loss + batch.settings["gamma"][:, 0] * self._penalty(
                    optimiser, tensors, graphs, edge_draws[step]
                )
            yield loss

    @abstractmethod
    def _round_length(self, steps_taken: int) -> int: ...

    @abstractmethod
    def _penalty(self, optimiser: BatchedAdam, tensors: dict[str, Tensor], graphs: GraphBatch, draws: Tensor) -> Tensor:
        """WLR's penalty, shape (members,), from uniform numbers of shape (members, 1 + edges_per_step)."""


@dataclass(frozen=True)
class OneCycle(_RandomSteps):
    """A fixed number of steps, for Gaussian mixtures. The rate rises over the first tenth, then falls as a cosine."""

    STEPS_IN_ROUND: ClassVar[int] = 50

    def rate_factor(self, step: int) -> float:
        peak = math.ceil(0.1 * self.max_steps)
        if step <= peak:
            return step / peak
        fallen = (step - peak) / (self.max_steps + 1 - peak)
        return (1 + math.cos(math.pi * fallen)) / 2

    def _round_length(self, steps_taken: int) -> int:
        return self.STEPS_IN_ROUND

    def _penalty(self, optimiser: BatchedAdam, tensors: dict[str, Tensor], graphs: GraphBatch, draws: Tensor) -> Tensor:
        first_x, second_x, edge_weights = graphs.draw_edges(draws[:, 1:])
        outputs = optimiser.outputs(tensors, torch.cat([first_x, second_x], -1))
        first, second = map(optimiser.head.distribution, outputs.chunk(2, -1))
        assert isinstance(first, GaussianMixture) and isinstance(second, GaussianMixture)
        # The floor keeps the slope finite at a power under 1, where both ends agree.
        distance = mixture_wasserstein_1(first, second).clamp(min=1e-6)
        return (edge_weights * distance**self.power).mean(1)


@dataclass(frozen=True)
class EarlyStopping(_RandomSteps):
    """A constant rate, until `patience` steps bring no gain in validation."""

    patience: int
    midpoint_weight: float
    keeps_best: ClassVar[bool] = True

    def stops_early(self, history: History) -> bool:
        best = math.inf
        last_gain = 0
        for step, nll in history:
            if nll < best - 2e-3:
                best = nll
                last_gain = step
        return history[-1][0] - last_gain >= self.patience

    def averaging(self, step: int) -> float:
        return max(0.02, 4 / (step + 4))

    def _round_length(self, steps_taken: int) -> int:
        # Few labels can be overfitted in tens of steps, so early checks are close together.
        return max(10, min(steps_taken // 4, 50))

    def _penalty(self, optimiser: BatchedAdam, tensors: dict[str, Tensor], graphs: GraphBatch, draws: Tensor) -> Tensor:
        first_x, second_x, edge_weights = graphs.draw_edges(draws[:, 1:])
        points = [first_x, second_x]
        if self.midpoint_weight:
            points.append((first_x + second_x) / 2)
        # Shifting the bins at random lets them see distributions that are narrower than their spacing.
        spacing = graphs.bins[1] - graphs.bins[0]
        bins = graphs.bins + (draws[:, :1] - 0.5) * spacing
        cdf = optimiser.distribution(tensors, torch.cat(points, -1)).cdf(bins)
        first, second, *middle = cdf.chunk(len(points), -1)
        penalty = wasserstein_penalty(first, second, edge_weights, bins, self.power)
        if middle:
            bend = wasserstein_penalty(middle[0], (first + second) / 2, edge_weights, bins, self.power)
            penalty = penalty + self.midpoint_weight * bend
        return penalty


@dataclass(frozen=True)
class PaperEpochs(Schedule):
    """The published schedule. An epoch is ten batches of labels, then one step on the penalty over all edges.

    Checks follow epochs 1, 11, 21 and so on. A candidate stops when its validation NLL exceeds the mean of the two
    checks before. As in the paper's program, a row whose NLL is over the cap teaches nothing.
    """

    def losses(self, optimiser: BatchedAdam, round_: int) -> Iterator[Tensor]:
        batch = optimiser.batch
        for step, (loss, share) in enumerate(self._label_losses(optimiser, round_), 1):
            yield loss * share
            if step % _STEPS_IN_EPOCH == 0 and batch.graphs and "gamma" in batch.settings:
                yield batch.settings["gamma"][:, 0] * self._penalty(optimiser, batch.graphs)

    def stops_early(self, history: History) -> bool:
        if len(history) < 3:
            return False
        earlier, previous, latest = (nll for _, nll in history[-3:])
        return not latest <= (earlier + previous) / 2

    def batch_key(self, candidate: Candidate) -> tuple:
        return *candidate.shape, max(map(len, candidate.training))  # The batch size follows the number of labels.

    def _label_losses(self, optimiser: BatchedAdam, round_: int) -> Iterator[tuple[Tensor, Tensor]]:
        """Each batch's mean loss, and its share of the labels."""
        batch = optimiser.batch
        count = batch.training_count
        size = math.ceil(batch.most_training_rows / _STEPS_IN_EPOCH)
        keys = batch.random("random", "order", round_, _EPOCHS_IN_ROUND, size * _STEPS_IN_EPOCH)
        label_loss = _LabelLoss(optimiser, round_, _EPOCHS_IN_ROUND * _STEPS_IN_EPOCH, size)
        for epoch in range(_EPOCHS_IN_ROUND if round_ else 1):
            order = keys[epoch].argsort(1)
            epoch_rows = batch.training_rows(order % count)
            is_real = (order < count).float().unflatten(1, (_STEPS_IN_EPOCH, size))
            real_rows = is_real.sum(2)
            divisors = real_rows.clamp(min=1).unbind(1)
            shares = (real_rows / count).unbind(1)
            for step, parts in enumerate(zip(*(values.split(size, -1) for values in epoch_rows), strict=True)):
                tensors = optimiser.named(optimiser.current)
                loss = label_loss(tensors, MemberRows(*parts), epoch * _STEPS_IN_EPOCH + step)
                yield (loss.clamp(max=MAX_NLL) * is_real[:, step]).sum(1) / divisors[step], shares[step]

    def _penalty(self, optimiser: BatchedAdam, graphs: GraphBatch) -> Tensor:
        candidate = graphs.candidate[:, 0]
        distribution = optimiser.distribution(optimiser.named(optimiser.current), graphs.nodes[candidate].mT)
        cdf = summed_cdf(distribution, graphs.bins)
        first, second = (cdf.gather(2, end.expand(len(cdf), -1, -1)) for end in graphs.edges[candidate].unbind(-1))
        without_padding = graphs.edges.shape[1] / graphs.edge_count
        return wasserstein_penalty(first, second, graphs.weights[candidate] * without_padding, graphs.bins, self.power)


@dataclass(frozen=True)
class MeanTeacherEpochs(PaperEpochs):
    """Each batch of labels also asks noisy rows to agree with the running average of the weights."""

    consistency: float
    ramp_epochs: int
    rows_per_step: int
    keeps_best: ClassVar[bool] = True

    def averaging(self, step: int) -> float:
        return 0.005

    def losses(self, optimiser: BatchedAdam, round_: int) -> Iterator[Tensor]:
        batch = optimiser.batch
        steps = _EPOCHS_IN_ROUND * _STEPS_IN_EPOCH
        node_draws = batch.random("random", "nodes", round_, steps, self.rows_per_step)
        noise = batch.random("standard_normal", "teacher", round_, steps, 2, batch.features, self.rows_per_step)
        noise_size = batch.settings["input_noise"][..., None, None] if "input_noise" in batch.settings else 0.0
        for step, (loss, _) in enumerate(self._label_losses(optimiser, round_)):
            if batch.graphs:
                x = batch.graphs.features(random_indices(node_draws[step], batch.graphs.node_count))
                student_noise, teacher_noise = (noise[step] * noise_size).unbind(1)
                student = optimiser.outputs(optimiser.named(optimiser.current), x, student_noise)
                teacher = optimiser.outputs(optimiser.named(optimiser.average), x, teacher_noise)
                ramp = min(1.0, (optimiser.steps + 1) / (self.ramp_epochs * _STEPS_IN_EPOCH))
                loss = loss + ramp * self.consistency * (student - teacher).square().mean((1, 2))
            yield loss
