"""Candidates for training, and a batch of them as tensors whose first dimension is the member."""

import math
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from chla.density.distributions import Distribution
from chla.density.network import Ensemble
from chla.density.wlr import Graph


@dataclass(frozen=True)
class Hyperparameters:
    """The settings in which the candidates of one batch may differ. `NeuralEstimator` describes each."""

    learning_rate: float
    weight_decay: float = 0.0
    l1: float = 0.0
    l2: float = 0.0
    sparsity: float = 0.0
    dropout: float = 0.0
    input_noise: float = 0.0
    target_noise: float = 0.0
    relevance_rate: float = 0.0
    initial_gain: float = 1.0
    whitening: float = 0.0
    warp: float = 0.0
    gamma: float = 0.0


@dataclass(frozen=True, eq=False)
class Examples:
    """Labelled rows, scaled as the networks see them.

    Attributes:
        x: Shape (rows, features).
        y: Shape (rows,).
        censored: True where y is only an upper limit, shape (rows,).
        weights: How much each row counts, shape (rows,). Only their ratios matter.
    """

    x: np.ndarray
    y: np.ndarray
    censored: np.ndarray | bool = False
    weights: np.ndarray | float = 1.0


@dataclass(frozen=True, eq=False)
class Candidate:
    """Networks that share their settings and stop together: one member's validation rows are too few to stop by.

    Attributes:
        training: For each member, the indices of the examples that it learns from.
        seed: Candidates with one seed get the same rows and noise, so that they differ by their settings alone.
        graph: Its nodes are scaled as the examples are.
        validation: For each member, the indices of the examples that judge it; or one array for all; or none.
        bins: Evenly spaced values of y at which WLR compares CDFs, if the schedule needs them.
        trainable: By the name of a tensor, 1 where its weights may change and 0 elsewhere. By default all may.
    """

    recipe: Hyperparameters
    start: Ensemble
    examples: Examples
    training: Sequence[np.ndarray]
    seed: int
    graph: Graph | None = None
    validation: Sequence[np.ndarray] = ()
    bins: np.ndarray = field(default_factory=lambda: np.empty(0))
    trainable: Mapping[str, Tensor] | None = None

    @property
    def shape(self) -> tuple:
        """Candidates of one shape can share tensors."""
        weights = tuple((name, tensor.shape) for name, tensor in self.start.state_dict().items())
        return weights, self.start.activation, len(self.validation), self.graph is None, len(self.bins)


class MemberRows(NamedTuple):
    """Some examples for each member. x has shape (members, features, rows); the rest, (members, rows)."""

    x: Tensor
    y: Tensor
    censored: Tensor
    weights: Tensor


class RandomDraws:
    """Random numbers for each step. They are stored once for each seed, and given to every member that has it."""

    def __init__(self, values: Tensor, slot_of_member: Tensor) -> None:
        self._values = values
        self._slot_of_member = slot_of_member

    def __getitem__(self, step: int) -> Tensor:
        return self._values[step].index_select(0, self._slot_of_member)


class CandidateBatch:
    """The examples, settings and random numbers of candidates of one shape."""

    def __init__(self, candidates: Sequence[Candidate], device: torch.device) -> None:
        self.candidates = candidates
        self.device = device
        self.members_each = candidates[0].start.members
        examples = [candidate.examples for candidate in candidates]
        self.features = examples[0].x.shape[1]
        self._has_censored = any(np.any(each.censored) for each in examples)
        self._x = self.tensor(np.concatenate([each.x for each in examples]))
        labels = [np.column_stack(np.broadcast_arrays(each.y, each.censored, each.weights)) for each in examples]
        self._labels = self.tensor(np.concatenate(labels))
        self._training, self.training_count = self.padded([candidate.training for candidate in candidates])
        self.most_training_rows = self._training.shape[1]

        self._seeds, seed_numbers = np.unique([candidate.seed for candidate in candidates], return_inverse=True)
        slots = seed_numbers[:, None] * self.members_each + np.arange(self.members_each)
        self._slot_of_member = self.tensor(slots.ravel())

        #: Each hyperparameter that is not zero for all, shape (members, 1).
        self.settings: dict[str, Tensor] = {}
        for name in vars(candidates[0].recipe):
            values = [float(getattr(candidate.recipe, name)) for candidate in candidates]
            if any(values):
                self.settings[name] = self.per_member(values)[:, None]

    def tensor(self, values: ArrayLike) -> Tensor:
        """On the batch's device, as float32 or int64."""
        array = np.asarray(values)
        dtype = np.float32 if array.dtype.kind == "f" else np.int64
        return torch.as_tensor(np.require(array, dtype, ["C", "W"])).to(self.device)

    def per_member(self, per_candidate: ArrayLike) -> Tensor:
        return self.tensor(np.repeat(per_candidate, self.members_each, 0))

    def padded(self, row_sets: Sequence[Sequence[np.ndarray]]) -> tuple[Tensor, Tensor]:
        """Each candidate's sets of rows as one index tensor (members, longest), and their lengths (members, 1)."""
        indices = []
        first_row = 0
        for candidate, sets in zip(self.candidates, row_sets, strict=True):
            indices += [first_row + sets[member % len(sets)] for member in range(self.members_each)]
            first_row += len(candidate.examples.y)
        lengths = np.array([len(rows) for rows in indices])
        padded = np.stack([np.resize(rows, lengths.max()) for rows in indices])
        return self.tensor(padded), self.tensor(lengths[:, None])

    def rows(self, indices: Tensor) -> MemberRows:
        """The examples at indices from `padded`."""
        return MemberRows(_take_rows(self._x, indices), *_take_rows(self._labels, indices).unbind(1))

    def training_rows(self, positions: Tensor) -> MemberRows:
        """From positions among each member's own training rows, shape (members, rows)."""
        return self.rows(self._training.gather(1, positions))

    def random(self, kind: str, purpose: str, round_: int, steps: int, *shape: int) -> RandomDraws:
        """'random' (uniform) or 'standard_normal' numbers of shape (members, *shape) for each step.

        They depend on a candidate's seed alone, not on the other candidates or the device.
        """
        draws = []
        for seed in self._seeds:
            rng = np.random.default_rng([seed, zlib.crc32(purpose.encode()), round_])
            draws.append(getattr(rng, kind)((steps, self.members_each, *shape), np.float32))
        return RandomDraws(self.tensor(np.concatenate(draws, 1)), self._slot_of_member)

    def log_likelihood(self, distribution: Distribution, y: Tensor, censored: Tensor) -> Tensor:
        """Of each label. That of an upper limit is the probability below it."""
        log_density = distribution.log_prob(y)
        if not self._has_censored:
            return log_density
        log_below = (distribution.cdf(y) + 1e-30).log()
        return torch.where(censored > 0, log_below, log_density)

    @cached_property
    def validation(self) -> "ValidationRows":
        return ValidationRows(self)

    @cached_property
    def graphs(self) -> "GraphBatch | None":
        graphs = [candidate.graph for candidate in self.candidates if candidate.graph]
        return GraphBatch(self, graphs) if graphs else None


class ValidationRows:
    """The rows that judge each member. Those that all of a candidate's members held out judge their mixture.

    Attributes:
        is_real: False at the padding in what `by_candidate` gives, shape (candidates, rows).
    """

    def __init__(self, batch: CandidateBatch) -> None:
        indices, count = batch.padded([candidate.validation for candidate in batch.candidates])
        self.rows = MemberRows(*(values.contiguous() for values in batch.rows(indices)))
        self._members_each = batch.members_each
        self._are_shared = len(batch.candidates[0].validation) == 1
        is_real = torch.arange(indices.shape[1], device=batch.device) < count
        is_real = is_real.unflatten(0, (-1, batch.members_each))
        self.is_real = is_real[:, 0] if self._are_shared else is_real.flatten(1)

    def by_candidate(self, log_values: Tensor) -> Tensor:
        """Members' log densities or log probabilities at these rows, as each candidate's, shape (candidates, rows)."""
        finite = log_values.nan_to_num(-1e4, neginf=-1e4)
        grouped = finite.unflatten(0, (-1, self._members_each))
        return grouped.logsumexp(1) - math.log(self._members_each) if self._are_shared else grouped.flatten(1)


class GraphBatch:
    """Each candidate's graph, padded with edges of no weight.

    Attributes:
        nodes: Shape (candidates, nodes, features).
        edges: Shape (candidates, edges, 2).
        weights: Shape (candidates, edges).
        candidate: That of each member, shape (members, 1). `node_count` and `edge_count` have that shape too.
        bins: Shape (bins, members, 1).
    """

    def __init__(self, batch: CandidateBatch, graphs: list[Graph]) -> None:
        self.nodes = pad_sequence([batch.tensor(graph.nodes).float() for graph in graphs], batch_first=True)
        self.edges = pad_sequence([batch.tensor(graph.edges) for graph in graphs], batch_first=True)
        self.weights = pad_sequence([batch.tensor(graph.weights) for graph in graphs], batch_first=True)
        self.candidate = batch.per_member(np.arange(len(graphs))[:, None])
        self.node_count = batch.per_member([[len(graph.nodes)] for graph in graphs])
        self.edge_count = batch.per_member([[len(graph.edges)] for graph in graphs])
        self.bins = batch.per_member([candidate.bins for candidate in batch.candidates]).T[..., None]

    def features(self, nodes: Tensor) -> Tensor:
        """Shape (members, features, n), of the nodes at indices of shape (members, n)."""
        return _take_rows(self.nodes.flatten(0, 1), self.candidate * self.nodes.shape[1] + nodes)

    def draw_edges(self, uniform: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The features at both ends of random edges, and their weights, from uniform numbers of shape (members, n)."""
        chosen = random_indices(uniform, self.edge_count)
        first, second = self.edges[self.candidate, chosen].unbind(-1)
        return self.features(first), self.features(second), self.weights[self.candidate, chosen]


def random_indices(uniform: Tensor, count: Tensor) -> Tensor:
    """Uniform numbers in [0, 1) as indices under `count`."""
    return torch.minimum((uniform * count).long(), count - 1)


def _take_rows(table: Tensor, indices: Tensor) -> Tensor:
    """Shape (members, columns, n), from a table (rows, columns) and indices (members, n)."""
    return table.index_select(0, indices.flatten()).unflatten(0, indices.shape).mT
