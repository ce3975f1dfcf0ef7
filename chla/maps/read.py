"""Reading maps: onto any grid, and the maps of one overpass as one.

rasterio and netCDF4 are called directly, as an archive has thousands of small maps: see benchmarks/map_libraries.py.
"""

from collections.abc import Sequence
from itertools import compress
from typing import Self

import numpy as np
import rasterio.features
import shapely

from chla.flags import Flag, has, is_clear
from chla.geography import projected, transformer, utm_zone
from chla.lakes import Lake
from chla.layers import CYANOBACTERIA_INDEX
from chla.maps.grid import NOT_COVERED, Grid, Tile
from chla.maps.stored import DISTRIBUTION_LAYERS, OpenMap, StoredMap, circle_around, gdal_settings, open_map, reading
from chla.scenes.windows import Window

_OPEN_FILES = 3


class MapReader:
    """Keeps the last few files open, so that the lakes of a whole scene share its cached blocks. For one thread."""

    def __enter__(self) -> Self:
        self._open: dict[StoredMap, OpenMap] = {}
        self._settings = gdal_settings()
        self._settings.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        for file in self._open.values():
            file.close()
        self._settings.__exit__()

    def read(self, stored: StoredMap, grid: Grid, layers: Sequence[str] = DISTRIBUTION_LAYERS) -> np.ndarray | None:
        """Shape (layers, rows, columns), of which the last must be `flag`. None if the map is elsewhere.

        Each cell takes the map's cell that holds its centre. A layer that the map lacks is NaN.
        """
        source = stored.grid
        if source == grid:
            return self._window(stored, layers, grid.whole)
        x, y = np.meshgrid(*grid.centres(), sparse=source.crs == grid.crs)
        if source.crs != grid.crs:
            x, y = np.nan_to_num(transformer(grid.crs, source.crs).transform(x, y), posinf=1e12)
        rows = np.floor((source.north - y) / source.cell).astype(np.intp)
        columns = np.floor((x - source.west) / source.cell).astype(np.intp)
        outside = (rows < 0) | (rows >= source.shape[0]) | (columns < 0) | (columns >= source.shape[1])
        if outside.all():
            return None
        rows = rows.clip(0, source.shape[0] - 1)
        columns = columns.clip(0, source.shape[1] - 1)
        window = Window(*(slice(int(index.min()), int(index.max()) + 1) for index in (rows, columns)))
        block = self._window(stored, layers, window)
        if part_of(source, window) == grid:
            return block
        index = (rows - window.rows.start) * window.shape[1] + columns - window.columns.start
        values = block.reshape(len(layers), -1).take(index, axis=1)
        np.copyto(values, np.nan, where=outside)
        values[-1][outside] = Flag.OUTSIDE_LAKE if stored["lake"] else Flag.OUTSIDE_SWATH
        return values

    def overpass(
        self,
        maps: Sequence[StoredMap],
        grid: Grid,
        wanted: np.ndarray | bool = True,
        layers: Sequence[str] = DISTRIBUTION_LAYERS,
    ) -> tuple[np.ndarray, list[StoredMap]]:
        """The layers of one overpass, and the maps that gave some wanted cell. `maps` are in order of merit.

        A cell comes from the first map that covers it. Where that one is blank, a possible bloom in any other stands.
        The cyanobacteria index comes from the best maps that have one.
        """
        mosaic: Tile | None = None
        used: list[StoredMap] = []
        for stored in maps:
            if mosaic and used and stored.grid == used[0].grid and stored["lake"] == used[0]["lake"]:
                is_blank = ~is_clear(mosaic.flag) & ~has(mosaic.flag, Flag.OUTSIDE_LAKE)
                if not (wanted & is_blank).any():
                    continue  # It could add nothing.
            values = self.read(stored, grid, layers)
            if values is None:
                continue
            own = Tile(grid.whole, values, flags_of(values))
            gives = wanted & ~has(own.flag, NOT_COVERED)
            if mosaic:
                before = mosaic.flag
                mosaic = _with_blooms(mosaic, own).filled_from(own)
                gives &= mosaic.flag != before
            else:
                mosaic = own
            if gives.any():
                used.append(stored)
        values = mosaic.values if mosaic else np.full((len(layers), *grid.shape), np.nan, np.float32)
        values[-1] = mosaic.flag if mosaic else Flag.OUTSIDE_SWATH
        with_index = [stored for stored in maps if CYANOBACTERIA_INDEX in stored.layers]
        if CYANOBACTERIA_INDEX in layers and 0 < len(with_index) < len(maps):
            index, _ = self.overpass(with_index, grid, wanted, [CYANOBACTERIA_INDEX, "flag"])
            values[layers.index(CYANOBACTERIA_INDEX)] = index[0]
        return values, used

    def lake_of(self, stored: StoredMap) -> Lake:
        """The lake of a map that was made with outlines. Its outline follows the edges of its cells."""
        flag = flags_of(self._window(stored, ["flag"], stored.grid.whole))
        water = ~has(flag, Flag.OUTSIDE_LAKE)
        shapes = rasterio.features.shapes(water.astype(np.uint8), water, transform=stored.grid.transform)
        outline = shapely.MultiPolygon([shapely.geometry.shape(shape) for shape, _ in shapes])
        longitude, latitude, _ = circle_around(stored.grid)
        zone = utm_zone(longitude, latitude)
        return Lake(stored["lake"], projected(outline, stored.grid.crs, zone), zone)

    def _window(self, stored: StoredMap, layers: Sequence[str], window: Window) -> np.ndarray:
        is_there = [name in stored.layers for name in layers]
        with reading(stored.path):
            if stored not in self._open:
                if len(self._open) == _OPEN_FILES:
                    self._open.pop(next(iter(self._open))).close()
                self._open[stored] = open_map(stored.path)
            found = self._open[stored].read(list(compress(layers, is_there)), window)
        if all(is_there):
            return found
        values = np.full((len(layers), *window.shape), np.nan, np.float32)
        values[is_there] = found
        return values


def part_of(grid: Grid, window: Window) -> Grid:
    west = grid.west + window.columns.start * grid.cell
    north = grid.north - window.rows.start * grid.cell
    return Grid(grid.crs, west, north, grid.cell, window.shape)


def flags_of(values: np.ndarray) -> np.ndarray:
    """The last layer as uint32. A GIS that clips a map puts NaN there too."""
    return np.where(np.isnan(values[-1]), Flag.OUTSIDE_SWATH.value, values[-1]).astype(np.uint32)


def _with_blooms(tile: Tile, other: Tile) -> Tile:
    """With the possible blooms that another map shows in this one's blank cells."""
    blooms = ~is_clear(tile.flag) & has(other.flag, Flag.POSSIBLE_SURFACE_BLOOM) & ~has(tile.flag, NOT_COVERED)
    return Tile(tile.window, tile.values, tile.flag | blooms * Flag.POSSIBLE_SURFACE_BLOOM.bits)
