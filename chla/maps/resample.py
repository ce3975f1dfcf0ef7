"""The nearest swath pixel to each cell of a grid.

A search tree over a frame's 20 million pixels would cost more than all other work. Instead a coarse
lattice gives each cell a first guess, and the guess walks over the swath's own positions until it is the
nearest. That follows terrain correction, which no smooth model of the swath would.
benchmarks/map_libraries.py times it against pyresample.
"""

import math

import numpy as np

from chla.geography import EARTH_RADIUS_M, WGS84, transformer, wrapped
from chla.maps.grid import Grid
from chla.scenes.positions import SwathLocator
from chla.scenes.scene import every
from chla.scenes.windows import Window

_LATTICE_M = 5000.0  # Over this distance, degrees are linear in eastings and northings to a few metres.
_MAX_MOVES = 3
_SEAM_SLACK = 0.02  # Pixels. Granules overlap by this, or rounding would leave a cell on their seam to neither.
_AROUND = [(down, right) for down in (-1, 0, 1) for right in range(-2, 3) if 0 < abs(down) + abs(right) <= 2]
_MAX_GAP = 3.0  # Pixels. Steep terrain stretches gaps to about this; a cell further from all is unseen.
_MAX_FIRST_ERROR = 40  # Pixels.


class Footprint:
    """Roughly where a swath lies, from its positions in degrees, each of shape (rows, columns). It is small."""

    def __init__(self, longitude: np.ndarray, latitude: np.ndarray) -> None:
        self.shape = longitude.shape
        rows, columns = (every(size, min(32, max(size // 8, 1))) for size in self.shape)
        lattice = np.ix_(rows, columns)
        self._locator = SwathLocator(rows, columns, longitude[lattice], latitude[lattice])
        # The lattice stands in where pixels on the edges have no position.
        self._outline = [
            np.concatenate([degrees[lattice], degrees[[0, -1]], degrees[:, [0, -1]]], axis=None)
            for degrees in (longitude, latitude)
        ]

    def bounds(self, crs: str) -> tuple[float, float, float, float]:
        """West, south, east and north of the pixel centres."""
        longitude, latitude = self._outline
        known = np.isfinite(longitude + latitude)
        x, y = transformer(WGS84, crs).transform(longitude[known], latitude[known])
        return x.min(), y.min(), x.max(), y.max()

    def first_guesses(self, grid: Grid, window: Window) -> tuple[np.ndarray, ...] | None:
        """Longitudes and latitudes of a lattice of a window's cells, then what `SwathLocator.locate` says of them.

        None if the swath is far from them all.
        """
        step = _lattice_step(grid)
        longitude, latitude = grid.degrees(*(np.arange(axis.start, axis.stop + step, step) for axis in window))
        if not self._locator.pixel_size or not np.isfinite(longitude + latitude).all():
            return None
        guess, per_metre = self._locator.locate(longitude, latitude)
        # Fine pixels make a small scene, which could lie between the lattice's nodes.
        reach = np.array(self.shape) / 2 + _MAX_FIRST_ERROR + step * grid.cell_metres / self._locator.pixel_size
        is_near = (np.abs(guess - np.array(self.shape) / 2) < reach).all(-1).any()
        return (longitude, latitude, guess, per_metre) if is_near else None


class NearestPixels:
    """For a swath with these positions in degrees, each of shape (rows, columns), alone or `in_mosaic`."""

    def __init__(self, longitude: np.ndarray, latitude: np.ndarray, in_mosaic: bool = False) -> None:
        self.shape = longitude.shape
        self.footprint = Footprint(longitude, latitude)
        self._slack = _SEAM_SLACK * in_mosaic
        self._longitude = longitude.ravel()
        self._latitude = latitude.ravel()

    def find(self, grid: Grid, window: Window) -> np.ndarray:
        """The flat index of the nearest pixel to each cell in a window of a grid, or -1 off the swath."""
        guesses = self.footprint.first_guesses(grid, window)
        if not guesses:
            return np.full(window.shape, -1, np.intp)
        longitude, latitude, guess, per_metre = guesses
        per_degree = per_metre @ _metres_per_degree(longitude, latitude)
        longitude = longitude[0, 0] + wrapped(longitude - longitude[0, 0])
        fields = np.dstack([longitude, latitude, guess, per_degree.reshape(*latitude.shape, 4)])
        at_cells = _interpolated(np.moveaxis(fields, -1, 0), _lattice_step(grid), window.shape)
        longitudes, latitudes, rows, columns, *slopes = at_cells
        return self._walk(rows, columns, [longitudes, latitudes, *slopes]).reshape(window.shape)

    def _walk(self, rows: np.ndarray, columns: np.ndarray, cells: list[np.ndarray]) -> np.ndarray:
        """Move each guess towards its cell, keeping the nearest pixel met. Most guesses need no move."""
        best, gap, beyond, rows, columns, moving = self._visit(rows, columns, *cells)
        active = np.flatnonzero(moving)

        def try_pixels(active: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> list[np.ndarray]:
            index, new_gap, new_beyond, *onward = self._visit(rows, columns, *(part[active] for part in cells))
            nearer = np.flatnonzero(new_gap < gap[active])
            for kept, new in ((best, index), (gap, new_gap), (beyond, new_beyond)):
                kept[active[nearer]] = new[nearer]
            return onward

        for _ in range(_MAX_MOVES):
            rows, columns, moving = try_pixels(active, rows[moving], columns[moving])
            active = active[moving]
        # On slopes, and where pixels repeat a position, moves overshoot to and fro. Look all around instead.
        rows, columns = np.divmod(best[active], self.shape[1])
        for down, right in _AROUND if len(active) else ():
            try_pixels(active, rows + down, columns + right)
        best[beyond | ~(gap < _MAX_GAP**2)] = -1
        return best

    def _visit(
        self, rows: np.ndarray, columns: np.ndarray, longitude: np.ndarray, latitude: np.ndarray, *slopes: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """Look at the pixel nearest to each fractional (row, column).

        Returns:
            Its flat index; its squared distance from the cell, in pixels; whether the cell lies beyond the
            swath's edge from it; a better row and column; and whether those are in another pixel.
        """
        row, column = self._pixel_at(rows, columns)
        index = row.astype(np.intp) * self.shape[1] + column.astype(np.intp)
        east = wrapped(longitude - self._longitude.take(index))
        north = latitude - self._latitude.take(index)
        down = slopes[0] * east + slopes[1] * north
        right = slopes[2] * east + slopes[3] * north
        rows = row + down
        columns = column + right
        on_row, on_column = self._pixel_at(rows, columns)
        beyond = np.maximum(np.abs(rows - on_row), np.abs(columns - on_column)) > 0.5 + self._slack
        moving = np.abs(on_row - row) + np.abs(on_column - column) > 0
        return index, down * down + right * right, beyond, rows, columns, moving

    def _pixel_at(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.rint(rows).clip(0, self.shape[0] - 1), np.rint(columns).clip(0, self.shape[1] - 1)


def _lattice_step(grid: Grid) -> int:
    return max(1, int(_LATTICE_M / grid.cell_metres))


def _metres_per_degree(longitude: np.ndarray, latitude: np.ndarray) -> np.ndarray:
    """Earth-centred displacement for a degree east and a degree north, shape (..., 3, 2)."""
    lon, lat = np.radians([longitude, latitude])
    east = np.stack([-np.sin(lon) * np.cos(lat), np.cos(lon) * np.cos(lat), np.zeros_like(lon)], -1)
    north = np.stack([-np.cos(lon) * np.sin(lat), -np.sin(lon) * np.sin(lat), np.cos(lat)], -1)
    return math.radians(EARTH_RADIUS_M) * np.stack([east, north], -1)


def _interpolated(fields: np.ndarray, step: int, shape: tuple[int, int]) -> np.ndarray:
    """Values at every cell, shape (fields, cells), from values `step` cells apart, shape (fields, m, n)."""
    nodes: np.ndarray = fields.astype(np.float32)
    fraction = np.arange(step, dtype=np.float32)[:, None] / step
    for size in reversed(shape):
        nodes = np.ascontiguousarray(nodes.mT)
        between = fraction * np.diff(nodes, axis=1)[:, :, None]
        between += nodes[:, :-1, None]
        nodes = between.reshape(len(nodes), -1, nodes.shape[-1])[:, :size]
    return nodes.reshape(len(nodes), -1)
