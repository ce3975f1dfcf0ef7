"""A batch's networks as one matrix with a row for each member: their outputs, their loss on labels, and Adam."""

from functools import partial

import torch
from torch import Tensor

from chla.density.batch import Batch
from chla.density.heads import Head
from chla.density.network import Ensemble, forward

_BETA1 = 0.9
_INPUT_WEIGHTS = ("weights.0", "skip")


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
        x_noise = y_noise = dropout = None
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
