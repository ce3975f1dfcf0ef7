"""Batches of one-dimensional distributions, as differentiable tensors."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import torch
from numpy.polynomial.hermite_e import hermegauss
from torch import Tensor
from torch.special import ndtri

LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)
_hermite_nodes = cache(hermegauss)


def normal_cdf(z: Tensor) -> Tensor:
    """The standard normal CDF. erfc keeps the small lower tail that 1 + erf rounds to 0."""
    return 0.5 * torch.erfc(z * -math.sqrt(0.5))


def normal_mean(function: Callable[[float], Tensor], nodes: int = 24) -> Tensor:
    """The mean of a function of a standard normal z, by Gauss-Hermite quadrature."""
    scores, weights = _hermite_nodes(nodes)
    return torch.stack([share * function(z) for z, share in zip(scores, weights / weights.sum(), strict=True)]).sum(0)


def per_component(values: Tensor) -> Tensor:
    """Make room for the components' dimension, just before the rows."""
    return torch.atleast_1d(values).unsqueeze(-2)


class Distribution(ABC):
    """One distribution for each element of a batch. Arguments broadcast against the batch's shape."""

    @abstractmethod
    def log_prob(self, y: Tensor) -> Tensor:
        """Log density at y."""

    @abstractmethod
    def cdf(self, y: Tensor) -> Tensor:
        """Probability of a value at most y."""

    @abstractmethod
    def bracket(self, level: Tensor) -> tuple[Tensor, Tensor]:
        """Values that enclose the quantile. Where it has a closed form, that twice."""

    @abstractmethod
    def expectation(self, function: Callable[[Tensor], Tensor]) -> Tensor:
        """The mean of a smooth function of y, by quadrature that is exact for y itself."""

    def mean(self) -> Tensor:
        """Expected value."""
        return self.expectation(lambda y: y)

    def quantile(self, level: Tensor, max_steps: int = 100) -> Tensor:
        """Invert the CDF at levels strictly between 0 and 1, by Newton's method inside a shrinking bracket."""
        target = ndtri(level)
        low, high = self.bracket(level)
        y = 0.5 * (low + high)
        moved = high - low
        tolerance = torch.finfo(y.dtype).eps ** (2 / 3) * (y.abs() + moved)
        for step in range(max_steps):
            # As a normal score the CDF is nearly a straight line, so Newton needs few steps.
            score = ndtri(self.cdf(y).clamp(max=1))
            gradient = torch.exp(self.log_prob(y) + 0.5 * score * score + LOG_ROOT_TWO_PI)
            low = torch.where(score < target, y, low)
            high = torch.where(score < target, high, y)
            newton = y - (score - target) / gradient
            trusted = (newton >= low) & (newton <= high) & gradient.isfinite()
            if step >= 3:  # Newton can cycle between modes: bisect unless its steps keep shrinking.
                trusted &= (newton - y).abs() <= torch.maximum(0.5 * moved, tolerance)
            following = torch.where(trusted, newton, 0.5 * (low + high))
            moved = (following - y).abs()
            y = following
            if step >= 3 and not (moved > tolerance).any():
                break
        return y


@dataclass(frozen=True)
class Blend(Distribution):
    """Mixtures, of batch shape (..., rows), of any distributions of batch shape (..., parts, rows)."""

    log_weight: Tensor
    parts: Distribution

    def log_prob(self, y: Tensor) -> Tensor:
        return torch.logsumexp(self.log_weight + self.parts.log_prob(per_component(y)), -2)

    def cdf(self, y: Tensor) -> Tensor:
        return (self.log_weight.exp() * self.parts.cdf(per_component(y))).sum(-2)

    def bracket(self, level: Tensor) -> tuple[Tensor, Tensor]:
        low, high = self.parts.bracket(per_component(level))
        return low.amin(-2), high.amax(-2)

    def expectation(self, function: Callable[[Tensor], Tensor]) -> Tensor:
        def of_parts(y: Tensor) -> Tensor:  # `function` may differ along this batch, which has no parts.
            return function(y.movedim(-2, 0)).movedim(0, -2)

        return (self.log_weight.exp() * self.parts.expectation(of_parts)).sum(-2)


@dataclass(frozen=True)
class Gaussian(Distribution):
    """Normal distributions."""

    loc: Tensor
    scale: Tensor

    def log_prob(self, y: Tensor) -> Tensor:
        z = (y - self.loc) / self.scale
        return torch.addcmul(-LOG_ROOT_TWO_PI - self.scale.log(), z, z, value=-0.5)

    def cdf(self, y: Tensor) -> Tensor:
        return normal_cdf((y - self.loc) / self.scale)

    def bracket(self, level: Tensor) -> tuple[Tensor, Tensor]:
        return (self.loc + self.scale * ndtri(level),) * 2

    def expectation(self, function: Callable[[Tensor], Tensor]) -> Tensor:
        return normal_mean(lambda z: function(self.loc + z * self.scale))


class GaussianMixture(Blend):
    """Mixtures of Gaussians, of batch shape (..., rows).

    Each parameter has shape (..., components, rows): with rows last, every operation runs along memory.
    """

    def __init__(self, log_weight: Tensor, loc: Tensor, scale: Tensor) -> None:
        super().__init__(log_weight, Gaussian(loc, scale))
        self.loc = loc
        self.scale = scale

    def mean(self) -> Tensor:
        return (self.log_weight.exp() * self.loc).sum(-2)

    def variance(self) -> Tensor:
        offset = self.loc - per_component(self.mean())
        return (self.log_weight.exp() * (offset**2 + self.scale**2)).sum(-2)

    def cdf_integral(self, y: Tensor) -> Tensor:
        """The area under the CDF, from minus infinity to y."""
        z = (per_component(y) - self.loc) / self.scale
        z_near = z.clamp(-10, 10)  # Further out, erfc and exp give slow subnormal numbers.
        density = torch.exp(-0.5 * z_near * z_near - LOG_ROOT_TWO_PI)
        return (self.log_weight.exp() * self.scale * (z * normal_cdf(z_near) + density)).sum(-2)
