"""The one training loop. Members, candidates and whole fits train together as batched tensors."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np
import torch
from torch import Tensor

from chla.density.batch import Candidate, CandidateBatch, Examples, Hyperparameters
from chla.density.device import resolve_device
from chla.density.heads import Head, MixtureHead
from chla.density.network import Ensemble
from chla.density.optimiser import BatchedAdam
from chla.density.schedules import MAX_NLL, History, OneCycle, Schedule
from chla.density.wlr import Graph

_MAX_MEMBERS = 128  # Beyond this, a batch outgrows the cache and gains nothing.

#: Told of a candidate's steps so far and its validation NLL (NaN if it has no such rows), after each round.
Listener = Callable[[Candidate, int, float], object]


@dataclass
class TrainingResult:
    """A candidate's kept networks, and its checks."""

    ensemble: Ensemble
    history: History = field(default_factory=list)


@dataclass(frozen=True)
class Trainer:
    """What all candidates of a batch share.

    Attributes:
        spreads: A candidate is judged at the best of these factors on its width, so that it can go on
            improving its mean after it has grown too sure of itself.
    """

    head: Head
    schedule: Schedule
    device: torch.device
    spreads: tuple[float, ...] = (1.0,)

    def train(self, candidates: Sequence[Candidate], on_check: Listener) -> list[TrainingResult]:
        """Train in as few batches as shapes allow. One candidate's result does not depend on the others."""
        results = {candidate: TrainingResult(candidate.start) for candidate in candidates}
        by_shape = defaultdict(list)
        for candidate in candidates:
            by_shape[self.schedule.batch_key(candidate)].append(candidate)
        for alike in by_shape.values():
            batches = math.ceil(len(alike) * alike[0].start.members / _MAX_MEMBERS)
            size = math.ceil(len(alike) / batches)
            for first in range(0, len(alike), size):
                self._train_batch(CandidateBatch(alike[first : first + size], self.device), results, on_check)
        return list(results.values())

    @torch.enable_grad()
    def _train_batch(self, batch: CandidateBatch, results: dict[Candidate, TrainingResult], on_check: Listener) -> None:
        schedule = self.schedule
        optimiser = BatchedAdam(batch, self.head, schedule.beta2)
        for round_ in count():
            for loss in schedule.losses(optimiser, round_):
                step = optimiser.steps + 1
                optimiser.step(loss, schedule.rate_factor(step), schedule.averaging(step))

            weights = optimiser.average if schedule.keeps_best else optimiser.current
            unfinished = []
            for number, nll in enumerate(self.validation_nll(optimiser, weights).tolist()):
                candidate = optimiser.batch.candidates[number]
                result = results[candidate]
                is_best = all(nll < earlier for _, earlier in result.history)
                result.history.append((optimiser.steps, nll))
                on_check(candidate, optimiser.steps, nll)
                is_finished = optimiser.steps >= schedule.max_steps or schedule.stops_early(result.history)
                if is_best if schedule.keeps_best else is_finished:
                    result.ensemble = optimiser.ensemble(weights, number)
                if not is_finished:
                    unfinished.append(number)
            if not unfinished:
                return
            if len(unfinished) < len(optimiser.batch.candidates):
                optimiser.keep(unfinished)

    @torch.no_grad()
    def validation_nll(self, optimiser: BatchedAdam, weights: Tensor) -> Tensor:
        """Each candidate's mean NLL at the best of `spreads`, shape (candidates,)."""
        batch = optimiser.batch
        if not batch.candidates[0].validation:
            return torch.full((len(batch.candidates),), math.nan)
        rows = batch.validation.rows
        is_real = batch.validation.is_real
        outputs = optimiser.outputs(optimiser.named(weights), rows.x)
        scores = []
        for spread in self.spreads:
            likelihood = batch.log_likelihood(self.head.distribution(outputs, spread), rows.y, rows.censored)
            nll = -batch.validation.by_candidate(likelihood).clamp(min=-MAX_NLL)
            scores.append((nll * is_real).sum(1) / is_real.sum(1))
        return torch.stack(scores).amin(0)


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
    power: float = 2.0,
    trainable: Mapping[str, Tensor] | None = None,
    seed: int = 0,
    device: str | torch.device = "cpu",
    progress: Callable[[range], Iterable[int]] = iter,
) -> Ensemble:
    """Train a copy of `start` with AdamW for a fixed number of steps, and return it on the CPU.

    Each member minimises its weighted mean NLL, plus `recipe.gamma` times the mean over the graph's edges of
    weight x W1^power. Nothing is scaled or held back. The rate peaks at `recipe.learning_rate`, and ends near zero.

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
    if graph and not len(graph.edges):
        graph = None
    examples = replace(examples, weights=examples.weights / np.mean(examples.weights))
    candidate = Candidate(recipe, start, examples, member_rows, seed, graph, trainable=trainable)
    trainer = Trainer(head, OneCycle(steps, power, batch_size, edges_per_step), resolve_device(device))
    rounds = iter(progress(range(math.ceil(steps / OneCycle.STEPS_IN_ROUND))))
    next(rounds)
    (result,) = trainer.train([candidate], lambda *_: next(rounds, None))
    return result.ensemble.cpu()
