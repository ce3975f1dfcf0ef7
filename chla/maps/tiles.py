"""The pieces in which maps go to their writers."""

from dataclasses import dataclass

import numpy as np

from chla.maps.grid import Grid
from chla.scenes.windows import Window, tiles

TILE = 512


@dataclass(frozen=True)
class Tile:
    """A window of a map: `values` is float32 of shape (layers, rows, columns), `flag` uint16."""

    window: Window
    values: np.ndarray
    flag: np.ndarray

    @property
    def is_blank(self) -> bool:
        """Whether no layer has a value. The last one has a value wherever any other does."""
        return bool(np.isnan(self.values[-1]).all())


def tile_windows(grid: Grid) -> list[Window]:
    return tiles(grid.shape, (TILE, TILE))
