"""Candidates for training, and a batch of them as tensors whose first dimension is the member."""

import math
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from chla.density.distributions import Distribution
from chla.density.heads import Head
from chla.density.network import Ensemble
from chla.density.wlr import Graph

#: A candidate's checks so far, as (steps taken, validation NLL).
History = list[tuple[int, float]]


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
    """Rows x (rows, features) and labels y (rows,), as networks see them. A `censored` label is an upper limit."""

    x: np.ndarray
    y: np.ndarray
    censored: np.ndarray | bool = False


@dataclass(eq=False)
class Candidate:
    """Networks that share their settings and stop together: one member's validation rows are too few to stop by.

    Attributes:
        ensemble: The first weights, which training replaces with those that it keeps.
        training: For each member, the indices of the examples that it learns from.
        seed: Candidates with one seed get the same rows and noise, so that they differ by their settings alone.
        on_check: Told of each entry of `history` as it is made.
        validation: For each member, the indices of the examples that judge it; or one array for all; or none.
        bins: Evenly spaced values of y at which WLR compares CDFs.
        trainable: By the name of a tensor, 1 where its weights may change and 0 elsewhere. By default all may.
    """

    recipe: Hyperparameters
    ensemble: Ensemble
    examples: Examples
    training: Sequence[np.ndarray]
    seed: int
    on_check: Callable[[int, float], object]
    graph: Graph | None = None
    validation: Sequence[np.ndarray] = ()
    bins: Sequence[float] = ()
    trainable: Mapping[str, Tensor] | None = None
    history: History = field(default_factory=list)


class Batch:
    """The examples, settings, graphs and random numbers of candidates of one shape.

    Examples are named by indices of shape (members, n). Those in `training` are repeated up to the longest member's
    count, and `training_count` says how many are real.
    """

    def __init__(self, candidates: Sequence[Candidate], device: torch.device) -> None:
        self.candidates = candidates
        self.device = device
        self.members_each = candidates[0].ensemble.members
        examples = [candidate.examples for candidate in candidates]
        self._x = self.tensor(np.concatenate([each.x for each in examples]))
        self._y = self.tensor(np.concatenate([each.y for each in examples])).float()
        censored = np.concatenate([np.broadcast_to(each.censored, len(each.y)) for each in examples])
        self._censored = self.tensor(censored).bool() if censored.any() else None
        self.features = self._x.shape[1]
        self.training, self.training_count = self._padded([candidate.training for candidate in candidates])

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

    def x(self, rows: Tensor) -> Tensor:
        """Shape (members, features, n)."""
        return _take_rows(self._x, rows)

    def log_likelihood(self, distribution: Distribution, rows: Tensor, noise: Tensor | None = None) -> Tensor:
        """Of each label plus its noise. That of an upper limit is the probability below it."""
        y = self._y.take(rows) if noise is None else self._y.take(rows) + noise
        log_density = distribution.log_prob(y)
        if self._censored is None:
            return log_density
        return torch.where(self._censored.take(rows), (distribution.cdf(y) + 1e-30).log(), log_density)

    def log_likelihood_and_cdf(self, distribution: Distribution, rows: Tensor) -> Tensor:
        return torch.stack([self.log_likelihood(distribution, rows), distribution.cdf(self._y.take(rows)).log()])

    @torch.no_grad()
    def held_out(
        self, head: Head, outputs: Callable[[Tensor], Tensor], spreads: Sequence[float], log_value: Callable
    ) -> Tensor:
        """One of the two methods above at the validation rows, shape (spreads, ..., candidates, rows), NaN-padded.

        Rows that all of a candidate's members held out judge their mixture.
        """
        rows, count = self._validation
        raw = outputs(self.x(rows).contiguous())
        values = torch.stack([log_value(head.distribution(raw, spread), rows) for spread in spreads])
        is_padding = torch.arange(rows.shape[1], device=self.device) >= count
        values = values.nan_to_num(-1e4, neginf=-1e4).masked_fill(is_padding, math.nan)
        by_candidate = values.unflatten(-2, (-1, self.members_each))
        if len(self.candidates[0].validation) > 1:
            return by_candidate.flatten(-2)
        return by_candidate.logsumexp(-2) - math.log(self.members_each)

    def begin_round(self, number: int, steps: int) -> None:
        """Allow `steps` draws for each purpose. Making them all at once spares a GPU from waiting at each step."""
        self._round = number
        self._steps = steps
        self._draws: dict[str, Iterator[Tensor]] = {}

    def draw(self, purpose: str, *shape: int, normal: bool = False) -> Tensor:
        """The next uniform or normal numbers, shape (members, *shape). They depend on a candidate's seed alone."""
        if purpose not in self._draws:
            blocks = []
            for seed in self._seeds:
                rng = np.random.default_rng([seed, zlib.crc32(purpose.encode()), self._round])
                method = rng.standard_normal if normal else rng.random
                blocks.append(method((self._steps, self.members_each, *shape), np.float32))
            self._draws[purpose] = iter(self.tensor(np.concatenate(blocks, 1)))
        return next(self._draws[purpose]).index_select(0, self._slot_of_member)

    @cached_property
    def graphs(self) -> "GraphBatch | None":
        graphs = [candidate.graph for candidate in self.candidates if candidate.graph]
        return GraphBatch(self, graphs) if graphs else None

    @cached_property
    def _validation(self) -> tuple[Tensor, Tensor]:
        return self._padded([candidate.validation for candidate in self.candidates])

    def _padded(self, row_sets: Sequence[Sequence[np.ndarray]]) -> tuple[Tensor, Tensor]:
        """Each candidate's sets of rows as one index tensor (members, longest), and their lengths (members, 1)."""
        indices = []
        first_row = 0
        for candidate, sets in zip(self.candidates, row_sets, strict=True):
            indices += [first_row + sets[member % len(sets)] for member in range(self.members_each)]
            first_row += len(candidate.examples.y)
        lengths = np.array([len(rows) for rows in indices])
        padded = np.stack([np.resize(rows, lengths.max()) for rows in indices])
        return self.tensor(padded), self.tensor(lengths[:, None])


class GraphBatch:
    """Each candidate's graph, padded with edges of no weight.

    Attributes:
        nodes: Shape (candidates, nodes, features).
        edges: Shape (candidates, edges, 2).
        weights: Shape (candidates, edges).
        candidate: That of each member, shape (members, 1). `node_count` and `edge_count` have that shape too.
        bins: Shape (bins, members, 1).
    """

    def __init__(self, batch: Batch, graphs: list[Graph]) -> None:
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
    return table.index_select(0, indices.flatten()).view(*indices.shape, table.shape[1]).mT
