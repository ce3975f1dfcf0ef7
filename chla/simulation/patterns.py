"""Smooth random patterns that can be read at any place and time.

Scenes, samples and the truth all read the same patterns, so they agree without sharing a grid.
"""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import map_coordinates

_TILE_CELLS = 512
_CELLS_PER_PATCH = 24
# Size and weight of a pattern's two layers. The squared weights sum to 1, and the sizes' uneven ratio
# hides the tile's period.
_LAYERS = ((1.0, 0.92), (0.37, 0.392))


@cache
def _tile() -> np.ndarray:
    """A periodic Gaussian field with mean 0, variance 1 and a power-law spectrum."""
    white = np.random.default_rng(0).standard_normal((_TILE_CELLS, _TILE_CELLS))
    frequency = np.hypot(np.fft.fftfreq(_TILE_CELLS)[:, None], np.fft.rfftfreq(_TILE_CELLS))
    amplitude = (1 + (2 * _CELLS_PER_PATCH * frequency) ** 2) ** -1.25 * np.exp(-((4 * frequency) ** 2))
    tile = np.fft.irfft2(np.fft.rfft2(white) * amplitude)
    return ((tile - tile.mean()) / tile.std()).astype(np.float32)


class Pattern:
    """A standard normal field with patches about `patch_km` wide. Its two layers drift apart, so it changes shape."""

    def __init__(self, rng: np.random.Generator, patch_km: float, drift_km_per_day: float = 0.0) -> None:
        self.patch_km = patch_km
        self.drift_km_per_day = drift_km_per_day
        self.origins = rng.uniform(0, _TILE_CELLS, (len(_LAYERS), 2))
        self.angles = rng.uniform(0, 2 * np.pi, len(_LAYERS))

    def __call__(self, x: ArrayLike, y: ArrayLike, day: ArrayLike = 0.0) -> np.ndarray:
        """Values at places in km and times in days, broadcast together; at least one-dimensional."""
        x, y, day = np.atleast_1d(x, y, day)
        total = np.zeros(np.broadcast_shapes(x.shape, y.shape, day.shape), np.float32)
        travel = self.drift_km_per_day * day
        for (size, weight), origin, angle in zip(_LAYERS, self.origins, self.angles, strict=True):
            cells = _CELLS_PER_PATCH / (size * self.patch_km)
            cos = cells * np.cos(angle)
            sin = cells * np.sin(angle)
            # Drifting askew to the tile's axes keeps a pattern from coming back.
            u = cos * x + (sin * y + (origin[0] + 0.851 * cells * travel))
            v = cos * y - (sin * x - (origin[1] + 0.526 * cells * travel))
            total += weight * map_coordinates(_tile(), [u, v], order=1, mode="grid-wrap")
        return total
