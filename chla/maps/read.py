"""Reading maps onto any grid, and the maps of one overpass as one."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Self

import numpy as np

from chla.flags import Flag, has, is_clear
from chla.geography import transformer
from chla.maps.grid import Grid
from chla.maps.stored import DISTRIBUTION_LAYERS, READ_ERRORS, Raster, StoredMap, damaged, gdal_settings, open_raster
from chla.scenes.windows import Window

#: The flags of cells that a map says nothing about.
NOT_COVERED = Flag.OUTSIDE_SWATH | Flag.OUTSIDE_LAKE
_OPEN_FILES = 3


class MapReader:
    """Keeps the last few files open, so that the lakes of a whole scene share its cached blocks. For one thread."""

    def __enter__(self) -> Self:
        self._open: dict[StoredMap, tuple[ExitStack, Raster]] = {}
        self._settings = gdal_settings()
        self._settings.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        for closing, _raster in self._open.values():
            closing.close()
        self._settings.__exit__()

    def read(self, stored: StoredMap, grid: Grid, layers: Sequence[str] = DISTRIBUTION_LAYERS) -> np.ndarray | None:
        """Shape (layers, rows, columns), of which the last must be `flag`. None if the map is elsewhere.

        Each cell takes the map's cell that holds its centre.
        """
        source = stored.grid
        x, y = grid.x(np.arange(grid.shape[1]))[None], grid.y(np.arange(grid.shape[0]))[:, None]
        if source.crs != grid.crs:
            x, y = np.broadcast_arrays(x, y)
            x, y = transformer(grid.crs, source.crs).transform(x, y)
        rows, columns = np.floor((source.north - y) / source.cell), np.floor((x - source.west) / source.cell)
        if (source.crs, source.cell) == (grid.crs, grid.cell):
            return self._shifted(stored, layers, grid.shape, (int(rows[0, 0]), int(columns[0, 0])))
        inside = (rows >= 0) & (rows < source.shape[0]) & (columns >= 0) & (columns < source.shape[1])
        if not inside.any():
            return None
        rows, columns = (np.broadcast_to(index, grid.shape)[inside].astype(np.intp) for index in (rows, columns))
        window = Window(*(slice(int(index.min()), int(index.max()) + 1) for index in (rows, columns)))
        block, values = self._window(stored, layers, window), _blank(len(layers), grid.shape, _beyond(stored))
        values[:, inside] = block[:, rows - window.rows.start, columns - window.columns.start]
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
        """
        merged, used = _blank(len(layers), grid.shape, Flag.OUTSIDE_SWATH), list[StoredMap]()
        flag = merged[-1].astype(np.uint32)
        for stored in maps:
            is_same_outline = used and (stored.grid, stored["lake"]) == (used[0].grid, used[0]["lake"])
            if is_same_outline and not (wanted & ~is_clear(flag) & ~has(flag, Flag.OUTSIDE_LAKE)).any():
                continue  # It could add nothing.
            if (values := self.read(stored, grid, layers)) is None:
                continue
            own = flags_of(values)
            if len(maps) == 1:  # As for nearly all overpasses.
                values[-1] = own
                return values, [stored] if (wanted & ~has(own, NOT_COVERED)).any() else []
            taken = has(flag, NOT_COVERED) & ~has(own, Flag.OUTSIDE_SWATH)
            blooms = ~is_clear(flag) & ~has(flag, Flag.POSSIBLE_SURFACE_BLOOM) & has(own, Flag.POSSIBLE_SURFACE_BLOOM)
            np.copyto(merged, values, where=taken)
            flag = np.where(taken, own, flag | blooms * Flag.POSSIBLE_SURFACE_BLOOM.bits)
            if (wanted & (taken | blooms) & ~has(own, NOT_COVERED)).any():
                used.append(stored)
        merged[-1] = flag
        return merged, used

    def _shifted(
        self, stored: StoredMap, layers: Sequence[str], shape: tuple[int, int], corner: tuple[int, int]
    ) -> np.ndarray | None:
        """A block of the map's own cells, which starts at a row and column that may lie outside it."""
        starts, stops = np.maximum(corner, 0), np.minimum(np.add(corner, shape), stored.grid.shape)
        if (stops <= starts).any():
            return None
        block = self._window(stored, layers, Window(*map(slice, starts.tolist(), stops.tolist())))
        if block.shape[1:] == shape:
            return block
        values = _blank(len(layers), shape, _beyond(stored))
        values[:, *map(slice, starts - corner, stops - corner)] = block
        return values

    def _window(self, stored: StoredMap, layers: Sequence[str], window: Window) -> np.ndarray:
        try:
            if stored not in self._open:
                if len(self._open) == _OPEN_FILES:
                    self._open.pop(next(iter(self._open)))[0].close()
                closing = ExitStack()
                self._open[stored] = closing, closing.enter_context(open_raster(stored.path))
            return self._open[stored][1].read(layers, window)
        except READ_ERRORS as error:
            raise damaged(stored.path, error) from error


def part_of(grid: Grid, window: Window) -> Grid:
    west, north = grid.west + window.columns.start * grid.cell, grid.north - window.rows.start * grid.cell
    return Grid(grid.crs, west, north, grid.cell, window.shape)


def flags_of(values: np.ndarray) -> np.ndarray:
    """The last layer as uint32. A GIS that clips a map puts NaN there too."""
    return np.nan_to_num(values[-1], nan=Flag.OUTSIDE_SWATH.value).astype(np.uint32)


def _beyond(stored: StoredMap) -> Flag:
    return Flag.OUTSIDE_LAKE if stored["lake"] else Flag.OUTSIDE_SWATH


def _blank(count: int, shape: tuple[int, ...], reason: Flag) -> np.ndarray:
    values = np.full((count, *shape), np.nan, np.float32)
    values[-1] = reason.value
    return values
