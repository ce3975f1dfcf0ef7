"""The weights of a batch of candidates as one matrix with a row for each member, and Adam with a rate for each row."""

from functools import partial

import torch
from torch import Tensor

from chla.density.batch import CandidateBatch
from chla.density.distributions import Distribution
from chla.density.heads import Head
from chla.density.network import Ensemble, forward

_BETA1 = 0.9
_INPUT_WEIGHTS = ("weights.0", "skip")


class BatchedAdam:
    """Current and averaged weights, shape (members, parameters). torch's optimisers cannot vary a rate by row."""

    def __init__(self, batch: CandidateBatch, head: Head, beta2: float) -> None:
        start = Ensemble.joined([candidate.start for candidate in batch.candidates])
        self.batch = batch
        self.head = head
        self.steps = 0
        self.last_width = start.weights[-1].shape[-1]
        self._activation = start.activation
        self._beta2 = beta2

        # Biases go last, so that the penalised weights are one slice.
        weights = {name: tensor for name, tensor in start.state_dict().items() if not name.startswith("biases")}
        tensors = weights | start.state_dict() | {"relevance": torch.zeros(start.members, batch.features, 1)}
        self._penalised = slice(sum(tensor[0].numel() for tensor in weights.values()))
        self._shapes = {name: tensor.shape[1:] for name, tensor in tensors.items()}
        self.current = torch.cat([tensor.flatten(1).to(batch.device) for tensor in tensors.values()], 1)
        self.average = self.current.clone()
        self._first_moment = torch.zeros_like(self.current)
        self._second_moment = torch.zeros_like(self.current)
        self.current.requires_grad_()
        self._trainable = None
        if masks := batch.candidates[0].trainable:
            whole = [masks.get(name, torch.zeros(1)).expand(shape).flatten() for name, shape in self._shapes.items()]
            self._trainable = torch.cat(whole).to(batch.device)

    def named(self, matrix: Tensor) -> dict[str, Tensor]:
        """Views of `current` or `average`, named as in an `Ensemble`."""
        parts = matrix.split([shape.numel() for shape in self._shapes.values()], 1)
        return {name: part.unflatten(1, shape) for (name, shape), part in zip(self._shapes.items(), parts, strict=True)}

    def outputs(
        self, tensors: dict[str, Tensor], x: Tensor, noise: Tensor | None = None, dropout: Tensor | None = None
    ) -> Tensor:
        """Raw outputs from x of shape (members, features, rows). `noise` has x's shape."""
        if "relevance_rate" in self.batch.settings:
            x = x * self._gains(tensors)
        if noise is not None:
            x = x + noise
        network = partial(forward, tensors, activation=self._activation, dropout=dropout)
        return self.head.outputs(network, x)

    def distribution(self, tensors: dict[str, Tensor], x: Tensor) -> Distribution:
        """Of batch shape (members, rows), with no noise or dropout."""
        return self.head.distribution(self.outputs(tensors, x))

    def group_lasso(self, tensors: dict[str, Tensor]) -> Tensor:
        """The sum over features of the length of the weights that leave each, shape (members, 1)."""
        leaving = torch.cat([tensors[name] for name in _INPUT_WEIGHTS if name in tensors], 1)
        squares = leaving.square().sum(1)[:, : self.batch.features]
        return (squares + 1e-8).sqrt().sum(1, keepdim=True)

    def step(self, loss: Tensor, rate_factor: float, averaging: float) -> None:
        """One step on each member's loss. The new weights get the share `averaging` of the average."""
        (gradient,) = torch.autograd.grad(loss.sum(), self.current)
        if self._trainable is not None:
            gradient *= self._trainable
        self.steps += 1
        settings = self.batch.settings
        rate = settings["learning_rate"] * rate_factor
        current = self.current.detach()
        weights = current[:, self._penalised]
        if "l1" in settings:
            gradient[:, self._penalised].addcmul_(weights.sign(), settings["l1"])
        if "l2" in settings:
            gradient[:, self._penalised].addcmul_(weights, settings["l2"], value=2)
        if "weight_decay" in settings:
            weights.mul_(1 - rate * settings["weight_decay"])

        self._first_moment.lerp_(gradient, 1 - _BETA1)
        self._second_moment.mul_(self._beta2).addcmul_(gradient, gradient, value=1 - self._beta2)
        # This floor keeps the squares of vanishing gradients from becoming slow subnormal numbers.
        self._second_moment.clamp_(min=1e-30)
        first_bias = 1 - _BETA1**self.steps
        second_bias = (1 - self._beta2**self.steps) ** 0.5
        root = torch.sqrt(self._second_moment, out=gradient).add_(1e-8 * second_bias)
        current.addcdiv_(self._first_moment, root.div_(rate), value=-second_bias / first_bias)
        if averaging:
            self.average.lerp_(current, averaging)

    def ensemble(self, matrix: Tensor, candidate: int) -> Ensemble:
        """A copy of one candidate's networks, with the features' gains folded into their weights."""
        tensors = self.named(matrix.detach())
        if "relevance_rate" in self.batch.settings:
            gains = torch.nn.functional.pad(self._gains(tensors).mT, (0, self.head.extra_inputs), value=1.0)
            tensors |= {name: tensors[name] * gains for name in _INPUT_WEIGHTS if name in tensors}
        del tensors["relevance"]
        members = slice(candidate * self.batch.members_each, (candidate + 1) * self.batch.members_each)
        copies = {name: tensor[members].clone() for name, tensor in tensors.items()}
        return Ensemble(copies, self._activation).requires_grad_(False)

    def keep(self, candidates: list[int]) -> None:
        """Drop all other candidates, so that those that have finished cost nothing."""
        each = self.batch.members_each
        members = self.batch.tensor([candidate * each + member for candidate in candidates for member in range(each)])
        self.batch = CandidateBatch([self.batch.candidates[number] for number in candidates], self.batch.device)
        self.current = self.current.detach()[members].requires_grad_()
        self.average = self.average[members]
        self._first_moment = self._first_moment[members]
        self._second_moment = self._second_moment[members]

    def _gains(self, tensors: dict[str, Tensor]) -> Tensor:
        """A learned gain on each feature. Their mean square is 1, so features compete to rise above the noise."""
        rate = self.batch.settings["relevance_rate"][..., None]
        log_share = (tensors["relevance"] * (2 * rate)).log_softmax(1)
        return (0.5 * log_share.clamp(min=-20)).exp() * self.batch.features**0.5
