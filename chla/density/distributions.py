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
_LINEAR = 1.5976
_CUBIC = 0.070566 / _LINEAR**3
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

    def central_quantiles(self, scores: Tensor, tolerance: float) -> Tensor:
        """Quantiles, shape (levels, rows), of a batch of shape (rows,), some eight times faster than `quantile`.

        Most mixtures are so nearly Gaussian that one Newton step from the Gaussian of equal moments
        lands far closer than the step's own length. Other rows take more steps, then `quantile`.

        Args:
            scores: The levels as normal scores within about 3 of zero, shape (levels, 1).
            tolerance: A row is finished after a step shorter than this, in the units of y.
        """
        weight = self.log_weight.exp()
        mean = (weight * self.loc).sum(0)
        deviation = (weight * ((self.loc - mean) ** 2 + self.scale**2)).sum(0).sqrt()
        slope = _LINEAR / self.scale
        parts = weight, slope, (self.loc * slope).neg_()
        y = mean + scores * deviation
        moved = _newton_step(y, scores, *parts)
        rows = torch.nonzero(~(moved < tolerance))[:, 0]
        for _ in range(3):
            some = y.index_select(1, rows)
            moved = _newton_step(some, scores, *(part.index_select(1, rows) for part in parts))
            y.index_copy_(1, rows, some)
            rows = rows[~(moved < tolerance)]
            if not len(rows):
                return y
        hard = GaussianMixture(self.log_weight[:, rows], self.loc[:, rows], self.scale[:, rows])
        return y.index_copy_(1, rows, hard.quantile(normal_cdf(scores)))


def _newton_step(y: Tensor, scores: Tensor, weight: Tensor, slope: Tensor, intercept: Tensor) -> Tensor:
    """Move y (levels, rows) in place towards the quantiles at `scores`. Returns each row's longest move.

    With u = 1.5976 z, sigmoid(u + c u^3) is within 0.0002 of the normal CDF, and gives its density too, at a third
    of the cost of erf and exp. `slope` and `intercept` take y to each component's u.
    """
    u = torch.addcmul(intercept, y[:, None], slope)
    square = u.square()
    below = u.addcmul_(u, square, value=_CUBIC).sigmoid_()
    scaled = weight * slope
    # sigmoid_backward multiplies by the sigmoid's derivative, in one pass.
    densities = torch.ops.aten.sigmoid_backward(torch.addcmul(scaled, square, scaled, value=3 * _CUBIC), below)
    half_score = below.mul_(weight).sum(1).mul_(2).sub_(1).erfinv_()
    gradient = densities.sum(1).mul_(half_score.square().exp_()).mul_(math.sqrt(math.pi))
    move = (scores * math.sqrt(0.5) - half_score).div_(gradient)
    y += move
    return move.abs_().amax(0)
