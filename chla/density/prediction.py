"""Predicted distributions for NumPy users."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.polynomial.legendre import leggauss
from numpy.typing import ArrayLike
from torch import Tensor

from chla.density.distributions import Distribution, Gaussian
from chla.density.scaling import Scale

# Rows, and values for each, that are handled at once: few enough for intermediate tensors to stay in the cache.
_CHUNK_ROWS = 1024
_CHUNK_VALUES = 4
_CRPS_REACH = 4.0  # sinh of this is 27 half-widths of the central 80% interval.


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
        """The continuous ranked probability score of one y for each row, by quadrature. Lower is better.

        It is the squared area between the CDF and a step at y, so unlike NLL it gains little from a spike.
        """
        low, high = self._apply(lambda chunk, q: chunk.quantile(q, max_steps=4), np.array([[0.1], [0.9]]))
        centre = self._scale.restore((low + high) / 2)
        width = self._scale.deviation * np.maximum(high - low, 1e-12) / 2
        # On a sinh axis, few nodes serve both the body and long tails. The stretches end where the integrand bends.
        step = np.arcsinh((np.asarray(y, dtype=np.float64) - centre) / width)
        reach = np.maximum(_CRPS_REACH, np.abs(step))
        ends = np.sort(np.stack(np.broadcast_arrays(-reach, -1.2, step, 1.2, reach)), 0)
        nodes, weights = (values[:, None, None] for values in leggauss(10))
        half = np.diff(ends, axis=0) / 2
        axis = ends[:-1] + half * (1 + nodes)
        gap = self.cdf(centre + width * np.sinh(axis)) - (axis > step)
        return width * (weights * half * np.cosh(axis) * gap**2).sum((0, 1))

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
