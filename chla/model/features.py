"""What a network sees of a spectrum: the logarithms of its bands, decorrelated, with absent bands filled in."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

#: Features are cut off here, in standard deviations, so that no spectrum can drive a network far out.
BOUND = 5.0
_KNEE = 0.1  # Of a spectrum's mean absolute Rrs.
_DARKEST = 1e-6  # 1/sr. Keeps an all-zero spectrum finite.
_NOISE = 0.002  # A direction with less variance than this is mostly noise, and is not stretched fully.


def soft_log(rrs: Tensor) -> Tensor:
    """ln(2 Rrs) for shape (bands, rows), but linear near zero, so that negative bands stay usable."""
    knee = rrs.abs().mean(0).mul_(_KNEE).add_(_DARKEST)
    return torch.addcmul(knee.square_(), rrs, rrs).sqrt_().add_(rrs).log_()


@dataclass(frozen=True)
class Features:
    """The `mean` (bands,) and `covariance` (bands, bands) of the `soft_log` of training spectra, in float64."""

    bands: tuple[int, ...]
    mean: Tensor
    covariance: Tensor

    @classmethod
    def of(cls, rrs: np.ndarray, bands: Sequence[int]) -> "Features":
        """From spectra of shape (rows, bands)."""
        logs = soft_log(torch.as_tensor(rrs.T, dtype=torch.float64))
        return cls(tuple(bands), logs.mean(1), torch.cov(logs))

    def reader(self, bands: Sequence[int]) -> "FeatureReader":
        """The map from Rrs at some of the bands. Each other band takes its expected value, given those."""
        present = [self.bands.index(band) for band in bands]
        # On the CPU: CUDA's solvers are slow to load, and fail if two threads load them at once.
        covariance, mean = self.covariance.cpu() + _NOISE * torch.eye(len(self.bands)), self.mean.cpu()
        variance, axes = torch.linalg.eigh(covariance)
        filling = torch.linalg.solve(covariance[present][:, present], covariance[present]).T
        matrix = axes / variance.sqrt() @ axes.T @ filling
        return FeatureReader(
            *(part.to(self.mean.device, torch.float32) for part in (matrix, -matrix @ mean[present, None]))
        )


@dataclass(frozen=True)
class FeatureReader:
    """An affine map of `soft_log`: `matrix` is (features, bands), `offset` (features, 1)."""

    matrix: Tensor
    offset: Tensor

    def __call__(self, rrs: Tensor) -> Tensor:
        """Shape (features, rows), from Rrs of shape (bands, rows)."""
        return (self.matrix @ soft_log(rrs)).add_(self.offset).clamp_(-BOUND, BOUND)


def as_columns(rrs: np.ndarray) -> Tensor:
    """Spectra of shape (rows, bands) as networks take them: float32, shape (bands, rows)."""
    return torch.from_numpy(np.array(rrs.T, np.float32, order="C"))
