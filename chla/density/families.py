"""Distributions other than Gaussian ones, each with its CDF and quantiles in closed form."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from numpy.polynomial.laguerre import laggauss
from torch import Tensor
from torch.special import ndtri

from chla.density.distributions import LOG_ROOT_TWO_PI, Distribution, normal_cdf, normal_mean, per_component


def _over_exponential(function: Callable[[Tensor], Tensor], start: Tensor, length: Tensor) -> Tensor:
    """The mean of function(start + length * e), where e is a standard exponential variable."""
    return torch.stack([weight * function(start + e * length) for e, weight in zip(*laggauss(12), strict=True)]).sum(0)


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

    def expectation(self, function: Callable[[Tensor], Tensor]) -> Tensor:
        below = _over_exponential(function, self.loc, -self.scale / (1 - self.tau))
        return self.tau * below + (1 - self.tau) * _over_exponential(function, self.loc, self.scale / self.tau)


@dataclass(frozen=True)
class Binned(Distribution):
    """Histograms with equal bins from `-reach` to `reach`, and an exponential tail of unit length on each side.

    Attributes:
        log_mass: Shape (..., bins + 2, rows): the lower tail, the bins, then the upper tail.
    """

    log_mass: Tensor
    reach: float

    def log_prob(self, y: Tensor) -> Tensor:
        beyond = (y.abs() - self.reach).clamp(min=0)
        width = torch.where((y < -self.reach) | (y >= self.reach), 1.0, torch.full_like(y, self._width))
        return _picked(self.log_mass, self._slot(y)) - beyond - width.log()

    def cdf(self, y: Tensor) -> Tensor:
        mass = self.log_mass.exp()
        slot = self._slot(y)
        tail = torch.exp(-(y.abs() - self.reach).clamp(min=0))
        inside = (y + self.reach) / self._width - (slot - 1)
        share_above = torch.where(slot == 0, 1 - tail, torch.where(slot > self._bins, tail, 1 - inside))
        return _picked(mass.cumsum(-2), slot) - share_above * _picked(mass, slot)

    def bracket(self, level: Tensor) -> tuple[Tensor, Tensor]:
        mass = self.log_mass.exp()
        total = mass.cumsum(-2)
        slot = (total < per_component(level)).sum(-2).clamp(max=self._bins + 1)
        share_above = (_picked(total, slot) - level) / _picked(mass, slot)
        inside = (slot - share_above) * self._width - self.reach
        below = (level / mass[..., 0, :]).log() - self.reach
        above = self.reach - ((1 - level) / mass[..., -1, :]).log()
        return (torch.where(slot == 0, below, torch.where(slot > self._bins, above, inside)),) * 2

    def expectation(self, function: Callable[[Tensor], Tensor]) -> Tensor:
        one = torch.ones_like(self.log_mass[..., 0, :])
        inside = [function(one * ((slot + 0.5) * self._width - self.reach)) for slot in range(self._bins)]
        below, above = (_over_exponential(function, side * self.reach, side) for side in (-one, one))
        return (self.log_mass.exp() * torch.stack([below, *inside, above], -2)).sum(-2)

    @property
    def _bins(self) -> int:
        return self.log_mass.shape[-2] - 2

    @property
    def _width(self) -> float:
        return 2 * self.reach / self._bins

    def _slot(self, y: Tensor) -> Tensor:
        return ((y + self.reach) / self._width + 1).clamp(0, self._bins + 1).long()


def _picked(values: Tensor, slot: Tensor) -> Tensor:
    """From shape (..., slots, rows), each row's value at `slot`."""
    index = per_component(slot)
    batch = torch.broadcast_shapes(values.shape[:-2], index.shape[:-2])
    return values.expand(*batch, -1, -1).gather(-2, index.expand(*batch, 1, values.shape[-1])).squeeze(-2)


@dataclass(frozen=True)
class RadialFlow(Distribution):
    """y becomes a standard normal by a shift, a scale and a chain of radial flows (Trippe and Turner 2018).

    Each flow has slope `peak` at its `centre`, and returns to slope 1 over about `width`. Those three have
    shape (..., flows, rows); `loc` and `scale` have the batch's.
    """

    loc: Tensor
    scale: Tensor
    centre: Tensor
    width: Tensor
    peak: Tensor

    def log_prob(self, y: Tensor) -> Tensor:
        z, slope = self._to_normal(y)
        return slope.log() - 0.5 * z * z - LOG_ROOT_TWO_PI

    def cdf(self, y: Tensor) -> Tensor:
        return normal_cdf(self._to_normal(y)[0])

    def bracket(self, level: Tensor) -> tuple[Tensor, Tensor]:
        return (self._from_normal(ndtri(level)),) * 2

    def expectation(self, function: Callable[[Tensor], Tensor]) -> Tensor:
        return normal_mean(lambda z: function(self._from_normal(z)), 100)

    def _flows(self) -> list[tuple[Tensor, ...]]:
        return list(zip(self.centre.unbind(-2), self.width.unbind(-2), self.peak.unbind(-2), strict=True))

    def _to_normal(self, y: Tensor) -> tuple[Tensor, Tensor]:
        z = (y - self.loc) / self.scale
        slope = 1 / self.scale
        for centre, width, peak in self._flows():
            nearness = width / (width + (z - centre).abs())
            z = z + (peak - 1) * nearness * (z - centre)
            slope = slope * (1 + (peak - 1) * nearness**2)
        return z, slope

    def _from_normal(self, score: Tensor | float) -> Tensor:
        z = score + torch.zeros_like(self.loc)
        for centre, width, peak in reversed(self._flows()):
            gap = z - centre
            half = (gap.abs() - width * peak) / 2  # The distance before the flow solves a quadratic.
            z = centre + gap.sign() * (half + (half**2 + gap.abs() * width).sqrt())
        return self.loc + self.scale * z
