"""From estimates on a swath to the tiles of a map, and from the granules of an overpass to one map."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from chla.flags import Flag
from chla.lakes import Lake
from chla.maps.grid import Grid, Tile, tile_windows
from chla.maps.resample import Footprint, NearestPixels
from chla.model.swath import Swath
from chla.parallel import in_threads
from chla.scenes.windows import Window

#: Granules overlap by this share of a pixel, or rounding would leave a cell on their seam to neither.
SEAM_SLACK = 0.02


def map_tiles(
    swath: Swath, nearest: NearestPixels, grid: Grid, windows: Sequence[Window], lake: Lake | None = None
) -> Iterator[Tile]:
    """A tile for each window, clipped to `lake`. Each cell takes its nearest pixel: averaging would make up values."""
    lake_cells = lake.cells(grid.crs, *grid.centres(), grid.cell) if lake else None
    return in_threads(partial(_tile, swath, nearest, grid, lake_cells), windows)


def _tile(
    swath: Swath, nearest: NearestPixels, grid: Grid, lake_cells: tuple[np.ndarray, np.ndarray] | None, window: Window
) -> Tile:
    index = nearest.find(grid, window)
    flag = swath.flag.take(index)
    if lake_cells:
        water, offshore = lake_cells
        flag[~offshore[window]] |= Flag.NEAR_SHORE.bits
    flag[index < 0] = Flag.OUTSIDE_SWATH
    if lake_cells:
        flag[~water[window]] = Flag.OUTSIDE_LAKE
    return Tile(window, swath.take(index, flag), flag, swath.colours(index))


@dataclass(frozen=True)
class MosaicPart:
    """A granule of a mosaic. `is_best` says that no other is of a better version."""

    footprint: Footprint
    estimates: Callable[[], Swath]
    is_best: bool

    def tiles(self, grid: Grid, windows: Sequence[Window]) -> Iterator[Tile]:
        swath = self.estimates()
        yield from map_tiles(swath, NearestPixels(swath.longitude, swath.latitude, SEAM_SLACK), grid, windows)


def mosaic_bounds(parts: Sequence[MosaicPart], crs: str) -> tuple[float, float, float, float]:
    """West, south, east and north of all their pixel centres."""
    west, south, east, north = zip(*(part.footprint.bounds(crs) for part in parts), strict=True)
    return min(west), min(south), max(east), max(north)


def mosaic_tiles(parts: Sequence[MosaicPart], grid: Grid) -> Iterator[Tile]:
    """Tiles that cover the grid, in any order.

    Only one granule's estimates are in memory at a time, and a tile waits only while one that may reach it is to come.
    """
    windows = tile_windows(grid)
    reached_by = []
    for window in windows:
        reaching = [part for part in parts if part.footprint.first_guesses(grid, window)]
        reached_by.append(reaching or [parts[0]])
    waiting: dict[int, Tile] = {}
    for part in parts:
        own = [index for index, reaching in enumerate(reached_by) if part in reaching]
        for tile, index in zip(part.tiles(grid, [windows[index] for index in own]), own, strict=True):
            waiting[index] = waiting[index].filled_from(tile, part.is_best) if index in waiting else tile
            if part is reached_by[index][-1]:
                yield waiting.pop(index)
