"""Heads turn a network's raw outputs into a distribution over standardised y."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor
from torch.nn.functional import softplus

from chla.density.distributions import Blend, Distribution, Gaussian, GaussianMixture
from chla.density.families import AsymmetricLaplace, Binned, RadialFlow

_HISTOGRAM_REACH = 3.5  # Standard deviations of y.


class Head(ABC):
    """All that training and WLR know about a family of distributions."""

    #: Inputs that the head adds to the features.
    extra_inputs: ClassVar[int] = 0

    @abstractmethod
    def initial_outputs(self) -> Tensor:
        """The network's outputs, shape (outputs,), for a broad distribution."""

    @abstractmethod
    def distribution(self, outputs: Tensor, spread: Tensor | float = 1.0) -> Distribution:
        """Distributions of batch shape (..., rows), from raw outputs of shape (..., outputs, rows).

        `spread` widens them. It broadcasts against the outputs, with size 1 in the last two dimensions.
        """

    def outputs(self, network: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
        """Raw outputs (members, outputs, rows), from x of shape (members, features, rows)."""
        return network(x)


@dataclass(frozen=True)
class MixtureHead(Head):
    """A mixture of Gaussians. `min_scale` stops spikes on repeated labels."""

    components: int
    min_scale: float
    exponential: bool = False

    def initial_outputs(self) -> Tensor:
        zeros = torch.zeros(self.components)
        spread = (torch.arange(self.components) - (self.components - 1) / 2) / self.components
        return torch.cat([zeros, spread, zeros])

    def distribution(self, outputs: Tensor, spread: Tensor | float = 1.0) -> GaussianMixture:
        logit, loc, raw_scale = outputs.chunk(3, -2)
        # softplus grows linearly, so a far outlier cannot overflow the scale as it can with exp.
        scale = (raw_scale.clamp(-20, 20).exp() if self.exponential else softplus(raw_scale)) + self.min_scale
        return GaussianMixture(logit.log_softmax(-2), loc, _widened(scale, spread))

    def pooled(self, outputs: Tensor) -> GaussianMixture:
        """The equal mixture of an ensemble's distributions, from shape (members, outputs, rows)."""
        each = self.distribution(outputs)
        log_weight = each.log_weight - math.log(len(outputs))
        return GaussianMixture(log_weight.flatten(0, 1), each.loc.flatten(0, 1), each.scale.flatten(0, 1))


@dataclass(frozen=True)
class UmalHead(Head):
    """The mean of asymmetric Laplacians at evenly spaced levels tau, which the network takes as an input."""

    levels: int
    min_scale: float
    extra_inputs: ClassVar[int] = 1

    def initial_outputs(self) -> Tensor:
        return torch.tensor([0.0, -1.5])

    def distribution(self, outputs: Tensor, spread: Tensor | float = 1.0) -> Blend:
        loc, raw_scale = outputs.chunk(2, -2)
        tau = self._tau(outputs)
        parts = AsymmetricLaplace(loc, _widened(softplus(raw_scale) + self.min_scale, spread), tau)
        return Blend(torch.full_like(tau, -math.log(self.levels)), parts)

    def outputs(self, network: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
        rows = x.shape[-1]
        tau = (self._tau(x) - 0.5).expand(-1, rows).flatten().expand(len(x), 1, -1)
        outputs = network(torch.cat([x.repeat(1, 1, self.levels), tau * 12**0.5], 1))
        return outputs.unflatten(-1, (self.levels, rows)).flatten(1, 2)

    def _tau(self, like: Tensor) -> Tensor:
        return (torch.arange(self.levels, dtype=like.dtype, device=like.device)[:, None] + 0.5) / self.levels


@dataclass(frozen=True)
class HistogramHead(Head):
    """A probability for each of `bins` equal bins, and for the two tails."""

    bins: int

    def initial_outputs(self) -> Tensor:
        return -0.25 * torch.linspace(-_HISTOGRAM_REACH, _HISTOGRAM_REACH, self.bins + 2) ** 2

    def distribution(self, outputs: Tensor, spread: Tensor | float = 1.0) -> Binned:
        return Binned((outputs / spread**2).log_softmax(-2), _HISTOGRAM_REACH)


@dataclass(frozen=True)
class FlowHead(Head):
    """A normalising flow of `flows` radial steps."""

    flows: int
    min_scale: float

    def initial_outputs(self) -> Tensor:
        return torch.cat([torch.zeros(2), torch.linspace(-1, 1, self.flows), torch.zeros(2 * self.flows)])

    def distribution(self, outputs: Tensor, spread: Tensor | float = 1.0) -> RadialFlow:
        loc, raw_scale, centre, raw_width, raw_peak = outputs.split([1, 1, *[self.flows] * 3], -2)
        scale = _widened(softplus(raw_scale) + self.min_scale, spread)
        peak = torch.exp(3 * torch.tanh(raw_peak / 3))  # Bounded, so that no flow can spike on a repeated label.
        return RadialFlow(loc.squeeze(-2), scale.squeeze(-2), centre, softplus(raw_width) + 0.05, peak)


@dataclass(frozen=True)
class PointHead(Head):
    """A Gaussian of fixed width, whose negative log-likelihood is the squared error plus a constant."""

    def initial_outputs(self) -> Tensor:
        return torch.zeros(1)

    def distribution(self, outputs: Tensor, spread: Tensor | float = 1.0) -> Gaussian:
        return Gaussian(outputs.squeeze(-2), (torch.full_like(outputs, 0.5**0.5) * spread).squeeze(-2))


def _widened(scale: Tensor, spread: Tensor | float) -> Tensor:
    return scale if isinstance(spread, float) and spread == 1 else scale * spread
