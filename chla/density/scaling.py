"""The forms in which a network sees features and labels."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from chla.density.distributions import Distribution

FEATURE_BOUND = 6.0  # Standard deviations. Beyond it the linear path would extrapolate without limit.
_SQUASH = 4.0  # Standard deviations beyond which a feature grows like a logarithm.
_WHITENING_FLOOR = 0.01  # Directions with less variance than this are mostly noise, and are not stretched fully.
_BENDS = 10 ** np.linspace(-2.5, 2.5, 26)


@dataclass(frozen=True)
class Scale:
    """Standardises labels (rows,) or features (rows, features). `squash` then pulls outliers in."""

    mean: np.ndarray | float = 0.0
    deviation: np.ndarray | float = 1.0
    squash: bool = False

    @classmethod
    def of(cls, values: np.ndarray, squash: bool = False) -> "Scale":
        return cls(values.mean(0), np.where(np.ptp(values, axis=0) > 0, values.std(0), 1.0), squash)

    def __call__(self, values: ArrayLike) -> np.ndarray:
        z = (np.asarray(values, np.float64) - self.mean) / self.deviation
        return _SQUASH * np.arcsinh(z / _SQUASH) if self.squash else z

    def restore(self, z: np.ndarray) -> np.ndarray:
        """The inverse, where nothing was squashed."""
        return self.mean + self.deviation * z


def whitening_matrix(z: np.ndarray, amount: float) -> np.ndarray:
    """The symmetric matrix that decorrelates standardised rows, fully at `amount` 1, keeping their total variance."""
    if amount == 0 or not z.var(0).any():
        return np.eye(z.shape[1])
    variance, axes = np.linalg.eigh(np.atleast_2d(np.cov(z.T)))
    stretch = (variance.clip(0) + _WHITENING_FLOOR) ** (-amount / 2)
    return axes * stretch @ axes.T / np.sqrt(np.mean(variance * stretch**2))


@dataclass(frozen=True)
class Warp:
    """A rising map of y that evens out skew: logarithmic over the labels' range, and straight beyond it.

    The straight ends keep the tails Gaussian, so a far outlier cannot blow up a mean. The fields broadcast against y.

    Attributes:
        curve: The slope at `low` over the slope at `low + span`, less 1.
    """

    low: Tensor
    span: Tensor
    curve: Tensor
    offset: Tensor
    scale: Tensor

    @classmethod
    def identity(cls) -> "Warp":
        return cls(*torch.tensor([0, 1, 1e-12, 0, 1], dtype=torch.float64))

    @classmethod
    def normalising(cls, labels: np.ndarray) -> "Warp":
        """The warp under which these labels are most likely to be standard normal."""
        if not np.ptp(labels):
            return cls.identity()
        y = torch.as_tensor(labels)
        warps = []
        for bend in _BENDS:
            unscaled = cls(y.min(), y.max() - y.min(), y.new_tensor(bend - 1), y.new_zeros(()), y.new_ones(()))
            warped = unscaled(y)
            warps.append(replace(unscaled, offset=warped.mean(), scale=warped.std(correction=0)))
        return max(warps, key=lambda warp: float(warp.log_slope(y).mean()))

    @classmethod
    def stacked(cls, warps: list["Warp"], device: torch.device) -> "Warp":
        """One warp with fields of shape (warps, 1)."""
        fields = torch.stack([torch.stack(list(vars(warp).values())) for warp in warps], 1)
        return cls(*fields[..., None].to(device))

    def __call__(self, y: Tensor) -> Tensor:
        position = (y - self.low) / self.span
        inside = position.clamp(0, 1)
        rise = self.curve * inside
        return (rise.log1p() / self.curve + (position - inside) / (1 + rise) - self.offset) / self.scale

    def log_slope(self, y: Tensor) -> Tensor:
        return -(self.curve * ((y - self.low) / self.span).clamp(0, 1)).log1p() - (self.span * self.scale).log()

    def inverse(self, warped: Tensor) -> Tensor:
        raw = warped * self.scale + self.offset
        inside = torch.minimum(raw.clamp(min=0), self.curve.log1p() / self.curve)
        rise = (self.curve * inside).expm1()
        return self.low + self.span * (rise / self.curve + (raw - inside) * (1 + rise))


@dataclass(frozen=True)
class Unwarped(Distribution):
    """The distribution of y, given that of `warp(y)`."""

    warped: Distribution
    warp: Warp

    def log_prob(self, y: Tensor) -> Tensor:
        return self.warped.log_prob(self.warp(y)) + self.warp.log_slope(y)

    def cdf(self, y: Tensor) -> Tensor:
        return self.warped.cdf(self.warp(y))

    def bracket(self, level: Tensor) -> tuple[Tensor, Tensor]:
        low, high = self.warped.bracket(level)
        return self.warp.inverse(low), self.warp.inverse(high)

    def expectation(self, function: Callable[[Tensor], Tensor]) -> Tensor:
        return self.warped.expectation(lambda warped: function(self.warp.inverse(warped)))
