"""Candidates for training, and a batch of them as tensors whose first dimension is the member: rows, then weights."""

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from chla.density.distributions import Distribution
from chla.density.heads import Head
from chla.density.network import Ensemble, forward
from chla.density.wlr import Graph

MAX_NLL = 20.0  # One wild label must not decide a score.
_BETA1 = 0.9
_INPUT_WEIGHTS = ("weights.0", "skip")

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

    def log_likelihood(self, distribution: Distribution, rows: Tensor, noise: Tensor | float = 0.0) -> Tensor:
        censored = None if self._censored is None else self._censored.take(rows)
        return distribution.log_likelihood(self._y.take(rows) + noise, censored)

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

    def draw_indices(self, purpose: str, size: int, count: Tensor) -> Tensor:
        """Shape (members, size), under each member's `count`."""
        return (self.draw(purpose, size) * count).long().minimum(count - 1)

    @cached_property
    def graphs(self) -> "GraphBatch | None":
        graphs = [candidate.graph for candidate in self.candidates if candidate.graph]
        return GraphBatch(self, graphs) if graphs else None

    @cached_property
    def validation(self) -> tuple[Tensor, Tensor]:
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
        chosen = (uniform * self.edge_count).long().minimum(self.edge_count - 1)
        first, second = self.edges[self.candidate, chosen].unbind(-1)
        return self.features(first), self.features(second), self.weights[self.candidate, chosen]


def _take_rows(table: Tensor, indices: Tensor) -> Tensor:
    """Shape (members, columns, n), from a table (rows, columns) and indices (members, n)."""
    return table.index_select(0, indices.flatten()).view(*indices.shape, table.shape[1]).mT


class BatchedNetworks:
    """Current and averaged weights, shape (members, parameters). torch's optimisers cannot vary a rate by row."""

    def __init__(self, batch: Batch, head: Head) -> None:
        start = Ensemble.joined([candidate.ensemble for candidate in batch.candidates])
        self.batch = batch
        self.steps = 0
        self._head = head
        self._activation = start.activation
        self._last_width = start.weights[-1].shape[-1]

        # Biases go last, so that the penalised weights are one slice.
        weights = {name: tensor for name, tensor in start.state_dict().items() if not name.startswith("biases")}
        tensors = weights | start.state_dict() | {"relevance": torch.zeros(start.members, batch.features, 1)}
        self._penalised = slice(sum(tensor[0].numel() for tensor in weights.values()))
        self._shapes = {name: tensor.shape[1:] for name, tensor in tensors.items()}
        current = torch.cat([tensor.flatten(1).to(batch.device) for tensor in tensors.values()], 1)
        self._hold(current, current.clone(), torch.zeros_like(current), torch.zeros_like(current))
        self._trainable: Tensor | float = 1.0
        if masks := batch.candidates[0].trainable:
            whole = [masks.get(name, torch.zeros(1)).expand(shape).flatten() for name, shape in self._shapes.items()]
            self._trainable = torch.cat(whole).to(batch.device)

    def outputs(
        self, x: Tensor, noise: Tensor | None = None, dropout: Tensor | None = None, averaged: bool = False
    ) -> Tensor:
        """Raw outputs from x of shape (members, features, rows). `noise` has x's shape."""
        tensors = self._named(self._average) if averaged else self._tensors
        if "relevance_rate" in self.batch.settings:
            x = x * self._gains(tensors)
        if noise is not None:
            x = x + noise
        return self._head.outputs(partial(forward, tensors, activation=self._activation, dropout=dropout), x)

    def label_loss(self, rows: Tensor) -> Tensor:
        """Each row's NLL under fresh noise and dropout, plus its member's group lasso. Shape (members, rows)."""
        batch = self.batch
        settings = batch.settings
        x_noise = dropout = None
        y_noise: Tensor | float = 0.0
        if settings.keys() & {"input_noise", "target_noise"}:
            noise = batch.draw("noise", batch.features + 1, rows.shape[1], normal=True)
        if "input_noise" in settings:
            x_noise = settings["input_noise"][..., None] * noise[:, :-1]
        if "target_noise" in settings:
            y_noise = settings["target_noise"] * noise[:, -1]
        if "dropout" in settings:
            share = settings["dropout"][..., None]
            dropout = batch.draw("dropout", self._last_width, rows.shape[1]).ge_(share).div_(1 - share)
        distribution = self._head.distribution(self.outputs(batch.x(rows), x_noise, dropout))
        loss = -batch.log_likelihood(distribution, rows, y_noise)
        if "sparsity" not in settings:
            return loss
        leaving = torch.cat([self._tensors[name] for name in _INPUT_WEIGHTS if name in self._tensors], 1)
        lengths = (leaving.square().sum(1)[:, : batch.features] + 1e-8).sqrt()
        return loss + settings["sparsity"] * lengths.sum(1, keepdim=True)

    def step(self, loss: Tensor, beta2: float = 0.999, rate_factor: float = 1.0, averaging: float = 0.0) -> None:
        """One step of AdamW on each member's loss. The new weights get the share `averaging` of the average."""
        (gradient,) = torch.autograd.grad(loss.sum(), self._current)
        self.steps += 1
        settings = self.batch.settings
        rate = settings["learning_rate"] * (rate_factor * self._trainable)
        current = self._current.detach()
        weights = current[:, self._penalised]
        if "l1" in settings:
            gradient[:, self._penalised].addcmul_(weights.sign(), settings["l1"])
        if "l2" in settings:
            gradient[:, self._penalised].addcmul_(weights, settings["l2"], value=2)
        if "weight_decay" in settings:
            weights.mul_(1 - rate[:, self._penalised] * settings["weight_decay"])

        self._first_moment.lerp_(gradient, 1 - _BETA1)
        self._second_moment.mul_(beta2).addcmul_(gradient, gradient, value=1 - beta2)
        # This floor keeps the squares of vanishing gradients from becoming slow subnormal numbers.
        self._second_moment.clamp_(min=1e-30)
        first_bias = 1 - _BETA1**self.steps
        second_bias = (1 - beta2**self.steps) ** 0.5
        root = torch.sqrt(self._second_moment, out=gradient).add_(1e-8 * second_bias)
        current.addcdiv_(self._first_moment, root.div_(rate), value=-second_bias / first_bias)
        if averaging:
            self._average.lerp_(current, averaging)
        self._tensors = self._named(self._current)

    def ensemble(self, candidate: int, averaged: bool) -> Ensemble:
        """A copy of one candidate's networks, with the features' gains folded into their weights."""
        tensors = self._named(self._average if averaged else self._current.detach())
        if "relevance_rate" in self.batch.settings:
            gains = torch.nn.functional.pad(self._gains(tensors).mT, (0, self._head.extra_inputs), value=1.0)
            tensors |= {name: tensors[name] * gains for name in _INPUT_WEIGHTS if name in tensors}
        del tensors["relevance"]
        members = slice(candidate * self.batch.members_each, (candidate + 1) * self.batch.members_each)
        copies = {name: tensor[members].clone() for name, tensor in tensors.items()}
        return Ensemble(copies, self._activation).requires_grad_(False)

    def keep(self, candidates: list[int]) -> None:
        """Drop all other candidates, so that those that have finished cost nothing."""
        each = self.batch.members_each
        members = self.batch.tensor([candidate * each + member for candidate in candidates for member in range(each)])
        self.batch = Batch([self.batch.candidates[number] for number in candidates], self.batch.device)
        state = self._current.detach(), self._average, self._first_moment, self._second_moment
        self._hold(*(matrix[members] for matrix in state))

    def _hold(self, current: Tensor, average: Tensor, first_moment: Tensor, second_moment: Tensor) -> None:
        self._current = current.requires_grad_()
        self._average = average
        self._first_moment = first_moment
        self._second_moment = second_moment
        self._tensors = self._named(current)

    def _named(self, matrix: Tensor) -> dict[str, Tensor]:
        """Views of a matrix, named as in an `Ensemble`."""
        parts = matrix.split([shape.numel() for shape in self._shapes.values()], 1)
        return {name: part.view(-1, *shape) for (name, shape), part in zip(self._shapes.items(), parts, strict=True)}

    def _gains(self, tensors: dict[str, Tensor]) -> Tensor:
        """A learned gain on each feature. Their mean square is 1, so features compete to rise above the noise."""
        rate = self.batch.settings["relevance_rate"][..., None]
        log_share = (tensors["relevance"] * (2 * rate)).log_softmax(1)
        return (0.5 * log_share.clamp(min=-20)).exp() * self.batch.features**0.5
