"""Batches of one-dimensional distributions as differentiable tensors, and `Prediction`, their face for NumPy users."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.polynomial.legendre import leggauss
from numpy.typing import ArrayLike
from torch import Tensor
from torch.special import ndtri

LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)
# Rows, and values for each, that are handled at once: few enough for intermediate tensors to stay in the cache.
_CHUNK_ROWS = 1024
_CHUNK_VALUES = 4


def per_component(values: Tensor) -> Tensor:
    """Make room for the components' dimension, just before the rows."""
    return values.unsqueeze(-2) if values.ndim else values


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

    def log_likelihood(self, y: Tensor, censored: Tensor | None) -> Tensor:
        """The log density, or where y is only an upper limit the log probability below it."""
        log_density = self.log_prob(y)
        return log_density if censored is None else torch.where(censored, (self.cdf(y) + 1e-30).log(), log_density)

    def mean(self) -> Tensor:
        """Expected value."""
        anywhere = torch.stack(self.bracket(torch.tensor(0.5))).mean(0).detach()
        return anywhere - self.area_from_step(anywhere, power=1)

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
            if 3 <= step < max_steps - 1 and not (moved > tolerance).any():
                break
        return y

    def area_from_step(self, y: Tensor, power: int) -> Tensor:
        """The integral of (CDF - a step from 0 to 1 at y)^power, by quadrature."""
        with torch.no_grad():
            low, high = (self.quantile(torch.tensor(level), max_steps=4) for level in (0.1, 0.9))
        centre = (low + high) / 2
        width = (high - low).clamp(min=1e-12) / 2
        # On a sinh axis, few nodes serve both the body and long tails. The stretches end where the integrand bends.
        step = torch.arcsinh((y - centre) / width)
        reach = step.abs().clamp(min=4)
        shoulder = torch.full_like(step, 1.2)
        ends = torch.stack([-reach, -shoulder, step, shoulder, reach]).sort(0).values
        half = ends.diff(dim=0) / 2
        area = torch.zeros_like(step)
        for node, weight in zip(*leggauss(10), strict=True):
            axis = ends[:-1] + half * (1 + node)
            gap = self.cdf(centre + width * axis.sinh()) - (axis > step).to(axis.dtype)
            area = area + (weight * half * axis.cosh() * gap**power).sum(0)
        return width * area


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

    def mean(self) -> Tensor:
        return (self.log_weight.exp() * self.parts.mean()).sum(-2)


@dataclass(frozen=True)
class Gaussian(Distribution):
    """Normal distributions."""

    loc: Tensor
    scale: Tensor

    def log_prob(self, y: Tensor) -> Tensor:
        z = (y - self.loc) / self.scale
        return torch.addcmul(-LOG_ROOT_TWO_PI - self.scale.log(), z, z, value=-0.5)

    def cdf(self, y: Tensor) -> Tensor:
        # erfc keeps the small lower tail that 1 + erf rounds to 0.
        return 0.5 * torch.erfc((self.loc - y) / (self.scale * math.sqrt(2)))

    def bracket(self, level: Tensor) -> tuple[Tensor, Tensor]:
        return (self.loc + self.scale * ndtri(level),) * 2

    def mean(self) -> Tensor:
        return self.loc


class GaussianMixture(Blend):
    """Mixtures of Gaussians, of batch shape (..., rows).

    Each parameter has shape (..., components, rows): with rows last, every operation runs along memory.
    """

    def __init__(self, log_weight: Tensor, loc: Tensor, scale: Tensor) -> None:
        super().__init__(log_weight, Gaussian(loc, scale))
        self.loc = loc
        self.scale = scale

    def variance(self) -> Tensor:
        offset = self.loc - per_component(self.mean())
        return (self.log_weight.exp() * (offset**2 + self.scale**2)).sum(-2)

    def cdf_integral(self, y: Tensor) -> Tensor:
        """The area under the CDF, from minus infinity to y."""
        z = (per_component(y) - self.loc) / self.scale
        z_near = z.clamp(-10, 10)  # Further out, erfc and exp give slow subnormal numbers.
        density = torch.exp(-0.5 * z_near * z_near - LOG_ROOT_TWO_PI)
        below = 0.5 * torch.erfc(z_near * -math.sqrt(0.5))
        return (self.log_weight.exp() * self.scale * (z * below + density)).sum(-2)


@dataclass(frozen=True)
class Scale:
    """Standardises labels (rows,) or features (rows, features). Beyond `squash` deviations, values grow as logs."""

    mean: np.ndarray | float = 0.0
    deviation: np.ndarray | float = 1.0
    squash: float | None = None

    @classmethod
    def of(cls, values: np.ndarray, squash: float | None = None) -> "Scale":
        return cls(values.mean(0), np.where(np.ptp(values, axis=0) > 0, values.std(0), 1.0), squash)

    def __call__(self, values: ArrayLike) -> np.ndarray:
        z = (np.asarray(values, np.float64) - self.mean) / self.deviation
        return self.squash * np.arcsinh(z / self.squash) if self.squash else z

    def restore(self, z: np.ndarray) -> np.ndarray:
        """The inverse, where nothing was squashed."""
        return self.mean + self.deviation * z


class Prediction:
    """One distribution for each row, in the units of y.

    Each method's argument broadcasts against shape (rows,): a number, one value for each row, or shape
    (n, 1) for n values at every row.
    """

    @torch.no_grad()
    def __init__(self, distribution: Callable[[Tensor], Distribution], x: Tensor, y_scale: Scale | None = None) -> None:
        """From x (rows, features), and what turns (features, some rows) into float64 distributions of `y_scale(y)`."""
        self._chunks = [distribution(rows.T) for rows in x.split(_CHUNK_ROWS)]
        self._rows = len(x)
        self._device = x.device
        self._scale = y_scale or Scale()

    @classmethod
    def gaussian(cls, mean: np.ndarray, deviation: np.ndarray | float) -> "Prediction":
        """A normal distribution for each row."""
        parameters = np.column_stack(np.broadcast_arrays(mean, np.maximum(deviation, 1e-12)))
        return cls(lambda rows: Gaussian(*rows), torch.as_tensor(parameters, dtype=torch.float64))

    def __len__(self) -> int:
        return self._rows

    def log_prob(self, y: ArrayLike) -> np.ndarray:
        """Log density at y."""
        return self._apply(lambda chunk, z: chunk.log_prob(z), self._scale(y)) - np.log(self._scale.deviation)

    def cdf(self, y: ArrayLike) -> np.ndarray:
        """Probability of a value at most y."""
        return self._apply(lambda chunk, z: chunk.cdf(z), self._scale(y)).clip(0, 1)

    def quantile(self, level: ArrayLike) -> np.ndarray:
        """The value whose CDF is `level`, for levels strictly between 0 and 1.

        A list such as [0.05, 0.95] gives shape (levels, rows). An array of shape (rows,), such as `cdf` gives, is
        one level for each row.
        """
        is_one_for_each_row = getattr(level, "shape", None) == (self._rows,)
        level = np.asarray(level, dtype=np.float64)
        if level.ndim == 1 and not is_one_for_each_row:
            level = level[:, None]
        if not ((level > 0) & (level < 1)).all():
            raise ValueError("Quantile levels must lie strictly between 0 and 1.")
        return self._scale.restore(self._apply(lambda chunk, q: chunk.quantile(q), level))

    def mean(self) -> np.ndarray:
        """Expected value."""
        return self._scale.restore(torch.cat([chunk.mean() for chunk in self._chunks]).cpu().numpy())

    def crps(self, y: ArrayLike) -> np.ndarray:
        """The continuous ranked probability score. Lower is better, and unlike NLL it gains little from a spike."""
        return self._scale.deviation * self._apply(lambda chunk, z: chunk.area_from_step(z, power=2), self._scale(y))

    def _apply(self, method: Callable[[Distribution, Tensor], Tensor], values: np.ndarray) -> np.ndarray:
        values = np.broadcast_to(values, np.broadcast_shapes(values.shape, (self._rows,)))
        if not values.size:
            return values.copy()
        tensor = torch.tensor(values, device=self._device).reshape(-1, values.shape[-1])
        parts = tensor.split(_CHUNK_ROWS, -1) if self._rows > 1 else [tensor]
        results = [
            torch.cat([method(chunk, some) for some in part.split(_CHUNK_VALUES)])
            for chunk, part in zip(self._chunks, parts, strict=True)
        ]
        return torch.cat(results, -1).cpu().numpy().reshape(values.shape)
