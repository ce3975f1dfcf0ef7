"""From the estimates of an overpass's granules to the tiles of one map: a lake's, or a whole scene's."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from chla.flags import Flag, has
from chla.geography import wrapped
from chla.lakes import Lake
from chla.maps.grid import NOT_COVERED, Grid, Tile, tile_windows
from chla.maps.resample import NearestPixels
from chla.maps.swath import Swath
from chla.parallel import in_threads
from chla.scenes.product import Product
from chla.scenes.screen import REACH
from chla.scenes.windows import Patch, Window

_PIXEL_REACH_DEGREES = 0.01  # No cell is further from the centre of its pixel, even at reduced resolution.


class Mosaic:
    """A map in the making, clipped to `lake`. Each cell takes its nearest pixel: averaging would make up values.

    It has the first `layers` of each granule. Those must come best version first, and are `used` if they add anything.
    """

    def __init__(self, grid: Grid, layers: int, lake: Lake | None = None) -> None:
        self.grid = grid
        self.used: list[Product] = []
        self._layers = layers
        self._lake_cells = lake.cells(grid.crs, *grid.centres(), grid.cell) if lake else None
        self._unfinished: list[tuple[Window, Tile | None]] = [(window, None) for window in tile_windows(grid)]

    def add(
        self, product: Product, swath: Swath, nearest: NearestPixels, more_may_come: Callable[[Window], bool]
    ) -> Iterator[Tile]:
        """Yield the tiles that this granule finishes. Only those that a later one may reach stay in memory."""
        tiles = in_threads(partial(self._tile, swath, nearest), [window for window, _ in self._unfinished])
        for own in tiles:
            window, earlier = self._unfinished.pop(0)
            tile = earlier.filled_from(own, product.version == self.used[0].version) if earlier else own
            is_new = tile is not earlier and not has(tile.flag, NOT_COVERED).all()
            if is_new and product not in self.used:
                self.used.append(product)
            if more_may_come(window):
                self._unfinished.append((window, tile if is_new else earlier))
            else:
                yield tile

    def part_around(self, patch: Patch) -> Patch:
        """What the map needs of a patch. Near ties between pixels then fall alike for a subset and its product."""
        longitude, latitude = self.grid.degrees(*(np.linspace(0, size - 1, 9) for size in self.grid.shape))
        middle = float(longitude[4, 4])
        east_reach = _PIXEL_REACH_DEGREES / np.cos(np.radians(np.abs(latitude).max()))
        is_near = np.abs(wrapped(patch.longitude - middle)) < np.abs(wrapped(longitude - middle)).max() + east_reach
        is_near &= patch.latitude > latitude.min() - _PIXEL_REACH_DEGREES
        is_near &= patch.latitude < latitude.max() + _PIXEL_REACH_DEGREES
        if not is_near.any():
            return patch
        rows, columns = (np.flatnonzero(is_near.any(axis)) for axis in (1, 0))
        near = Window(slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1))
        return patch.cut(near.grown(REACH, is_near.shape))

    def _tile(self, swath: Swath, nearest: NearestPixels, window: Window) -> Tile:
        index = nearest.find(self.grid, window)
        flag = swath.flag.take(index)
        flag[index < 0] = Flag.OUTSIDE_SWATH
        if self._lake_cells:
            water, offshore = (cells[window] for cells in self._lake_cells)
            flag[~offshore & (index >= 0)] |= Flag.NEAR_SHORE.bits
            flag[~water] = Flag.OUTSIDE_LAKE
        return Tile(window, swath.take(index, flag)[: self._layers], flag, swath.colours(index))
