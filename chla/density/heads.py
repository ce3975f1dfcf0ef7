"""Heads turn a network's raw outputs into a distribution over standardised y. The non-Gaussian ones come first."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor
from torch.nn.functional import softplus

from chla.density.distributions import Blend, Distribution, Gaussian, GaussianMixture, per_component

_REACH = 3.5  # Of a histogram's bins, in standard deviations of y.


@dataclass(frozen=True)
class AsymmetricLaplace(Distribution):
    """Two exponential tails that meet at `loc`, with probability `tau` below it."""

    loc: Tensor
    scale: Tensor
    tau: Tensor

    def log_prob(self, y: Tensor) -> Tensor:
        z = (y - self.loc) / self.scale
        return (self.tau * (1 - self.tau)).log() - self.scale.log() - self.tau * z + z.clamp(max=0)

    def cdf(self, y: Tensor) -> Tensor:
        z = (y - self.loc) / self.scale
        tail = torch.exp(z.clamp(max=0) - self.tau * z)
        return torch.where(z < 0, self.tau * tail, 1 - (1 - self.tau) * tail)

    def bracket(self, level: Tensor) -> tuple[Tensor, Tensor]:
        below = (level / self.tau).log() / (1 - self.tau)
        above = -((1 - level) / (1 - self.tau)).log() / self.tau
        return (self.loc + self.scale * torch.where(level < self.tau, below, above),) * 2

    def mean(self) -> Tensor:
        return self.loc + self.scale * (1 - 2 * self.tau) / (self.tau * (1 - self.tau))


class Binned(Distribution):
    """Equal bins between two exponential tails of unit length. `log_mass` has shape (..., 1 + bins + 1, rows)."""

    def __init__(self, log_mass: Tensor) -> None:
        self.log_mass = log_mass
        self._bins = log_mass.shape[-2] - 2
        self._width = 2 * _REACH / self._bins

    def log_prob(self, y: Tensor) -> Tensor:
        beyond = (y.abs() - _REACH).clamp(min=0)
        width = torch.where((y < -_REACH) | (y >= _REACH), 1.0, torch.full_like(y, self._width))
        return _picked(self.log_mass, self._slot(y)) - beyond - width.log()

    def cdf(self, y: Tensor) -> Tensor:
        mass = self.log_mass.exp()
        slot = self._slot(y)
        tail = torch.exp(-(y.abs() - _REACH).clamp(min=0))
        inside = (y + _REACH) / self._width - (slot - 1)
        share_above = torch.where(slot == 0, 1 - tail, torch.where(slot > self._bins, tail, 1 - inside))
        return _picked(mass.cumsum(-2), slot) - share_above * _picked(mass, slot)

    def bracket(self, level: Tensor) -> tuple[Tensor, Tensor]:
        mass = self.log_mass.exp()
        total = mass.cumsum(-2)
        slot = (total < per_component(level)).sum(-2).clamp(max=self._bins + 1)
        share_above = (_picked(total, slot) - level) / _picked(mass, slot)
        inside = (slot - share_above) * self._width - _REACH
        below = (level / mass[..., 0, :]).log() - _REACH
        above = _REACH - ((1 - level) / mass[..., -1, :]).log()
        return (torch.where(slot == 0, below, torch.where(slot > self._bins, above, inside)),) * 2

    def _slot(self, y: Tensor) -> Tensor:
        return ((y + _REACH) / self._width + 1).clamp(0, self._bins + 1).long()


def _picked(values: Tensor, slot: Tensor) -> Tensor:
    """From shape (..., slots, rows), each row's value at `slot`."""
    index = per_component(slot)
    batch = torch.broadcast_shapes(values.shape[:-2], index.shape[:-2])
    return values.expand(*batch, -1, -1).gather(-2, index.expand(*batch, 1, values.shape[-1])).squeeze(-2)


class Transform(ABC):
    """A rising map of y."""

    @abstractmethod
    def forward(self, y: Tensor) -> tuple[Tensor, Tensor]:
        """The mapped values, and the logarithm of the slope."""

    @abstractmethod
    def inverse(self, mapped: Tensor) -> Tensor: ...


@dataclass(frozen=True)
class Transformed(Distribution):
    """The distribution of y, given that of `transform.forward(y)`."""

    mapped: Distribution
    transform: Transform

    def log_prob(self, y: Tensor) -> Tensor:
        mapped, log_slope = self.transform.forward(y)
        return self.mapped.log_prob(mapped) + log_slope

    def cdf(self, y: Tensor) -> Tensor:
        return self.mapped.cdf(self.transform.forward(y)[0])

    def bracket(self, level: Tensor) -> tuple[Tensor, Tensor]:
        low, high = self.mapped.bracket(level)
        return self.transform.inverse(low), self.transform.inverse(high)


@dataclass(frozen=True)
class RadialFlow(Transform):
    """A shift, a scale and a chain of radial flows (Trippe and Turner 2018).

    Each of `flows` is (centre, width, peak): it has slope `peak` at its centre, and slope 1 a few widths away.
    """

    loc: Tensor
    scale: Tensor
    flows: list[tuple[Tensor, Tensor, Tensor]]

    def forward(self, y: Tensor) -> tuple[Tensor, Tensor]:
        z = (y - self.loc) / self.scale
        slope = 1 / self.scale
        for centre, width, peak in self.flows:
            nearness = width / (width + (z - centre).abs())
            z = z + (peak - 1) * nearness * (z - centre)
            slope = slope * (1 + (peak - 1) * nearness**2)
        return z, slope.log()

    def inverse(self, mapped: Tensor) -> Tensor:
        for centre, width, peak in reversed(self.flows):
            gap = mapped - centre
            half = (gap.abs() - width * peak) / 2  # The distance before the flow solves a quadratic.
            mapped = centre + gap.sign() * (half + (half**2 + gap.abs() * width).sqrt())
        return self.loc + self.scale * mapped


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

        `spread` widens them. It broadcasts against the outputs, with size 1 in the last dimension but one.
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
        return GaussianMixture(logit.log_softmax(-2), loc, scale * spread)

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
        parts = AsymmetricLaplace(loc, (softplus(raw_scale) + self.min_scale) * spread, tau)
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
        return -0.25 * torch.linspace(-_REACH, _REACH, self.bins + 2) ** 2

    def distribution(self, outputs: Tensor, spread: Tensor | float = 1.0) -> Binned:
        return Binned((outputs / spread**2).log_softmax(-2))


@dataclass(frozen=True)
class FlowHead(Head):
    """A normalising flow of `flows` radial steps."""

    flows: int
    min_scale: float

    def initial_outputs(self) -> Tensor:
        return torch.cat([torch.zeros(2), torch.linspace(-1, 1, self.flows), torch.zeros(2 * self.flows)])

    def distribution(self, outputs: Tensor, spread: Tensor | float = 1.0) -> Transformed:
        loc, raw_scale, centre, raw_width, raw_peak = outputs.split([1, 1, *[self.flows] * 3], -2)
        scale = (softplus(raw_scale) + self.min_scale) * spread
        peak = torch.exp(3 * torch.tanh(raw_peak / 3))  # Bounded, so that no flow can spike on a repeated label.
        width = softplus(raw_width) + 0.05
        flows = list(zip(centre.unbind(-2), width.unbind(-2), peak.unbind(-2), strict=True))
        normal = Gaussian(outputs.new_zeros(()), outputs.new_ones(()))
        return Transformed(normal, RadialFlow(loc.squeeze(-2), scale.squeeze(-2), flows))


@dataclass(frozen=True)
class PointHead(Head):
    """A Gaussian of fixed width, whose negative log-likelihood is the squared error plus a constant."""

    def initial_outputs(self) -> Tensor:
        return torch.zeros(1)

    def distribution(self, outputs: Tensor, spread: Tensor | float = 1.0) -> Gaussian:
        return Gaussian(outputs.squeeze(-2), (torch.full_like(outputs, 0.5**0.5) * spread).squeeze(-2))
