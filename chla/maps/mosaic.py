"""One map from several granules of an overpass. Only one granule's estimates are in memory at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import shapely

from chla.flags import Flag, has, is_clear
from chla.maps.grid import Clip, Grid, Tile, tile_windows
from chla.maps.resample import Footprint, NearestPixels
from chla.model.swath import Swath
from chla.parallel import in_threads
from chla.scenes.windows import Window

#: Granules overlap by this share of a pixel, or rounding would leave a cell on their seam to neither.
SEAM_SLACK = 0.02


@dataclass(frozen=True)
class Granule:
    """A granule of a mosaic. `is_best` says that no other is of a better version."""

    footprint: Footprint
    estimates: Callable[[], Swath]
    is_best: bool


def mosaic_bounds(granules: Sequence[Granule], crs: str) -> tuple[float, float, float, float]:
    """West, south, east and north of all their pixel centres."""
    west, south, east, north = zip(*(granule.footprint.bounds(crs) for granule in granules), strict=True)
    return min(west), min(south), max(east), max(north)


def mosaic_tiles(granules: Sequence[Granule], grid: Grid) -> Iterator[Tile]:
    """Tiles that cover the grid, in any order. One waits only while a granule that may reach it is to come."""
    windows = tile_windows(grid)
    reached_by = [
        [granule for granule in granules if granule.footprint.first_guesses(grid, window)] or [granules[0]]
        for window in windows
    ]
    waiting: dict[int, Tile] = {}
    for granule in granules:
        own = [index for index, reaching in enumerate(reached_by) if granule in reaching]
        for tile, index in zip(_tiles_of(granule, grid, [windows[index] for index in own]), own, strict=True):
            waiting[index] = filled(waiting[index], tile, granule.is_best) if index in waiting else tile
            if granule is reached_by[index][-1]:
                yield waiting.pop(index)


def filled(tile: Tile, other: Tile, is_as_good: bool) -> Tile:
    """`tile`, with the cells that only `other` saw. It is `tile` itself if there are none.

    Granules that were put on one grid lack reflectance where the next begins, so those cells are filled too.
    A worse version does not fill them: there, the better one has judged the pixel unusable.
    """
    taken = _unseen(tile.flag) & ~_unseen(other.flag)
    if is_as_good:
        taken |= _empty(tile.flag) & ~_empty(other.flag) & ~_unseen(other.flag)
    if not taken.any():
        return tile
    return Tile(tile.window, np.where(taken, other.values, tile.values), np.where(taken, other.flag, tile.flag))


def _tiles_of(granule: Granule, grid: Grid, windows: Sequence[Window]) -> Iterator[Tile]:
    swath = granule.estimates()
    yield from map_tiles(swath, NearestPixels(swath.longitude, swath.latitude, SEAM_SLACK), grid, windows)


def _unseen(flag: np.ndarray) -> np.ndarray:
    return has(flag, Flag.OUTSIDE_SWATH)


def _empty(flag: np.ndarray) -> np.ndarray:
    """Where the lack of a reflectance is the only reason for a blank."""
    return (flag >= Flag.NO_REFLECTANCE.bits) & (flag < Flag.BAD_MEASUREMENT.bits)


def map_tiles(
    swath: Swath, nearest: NearestPixels, grid: Grid, windows: Sequence[Window], clip: Clip | None = None
) -> Iterator[Tile]:
    """A tile for each window. Each cell takes its nearest pixel whole: averaging would make up values."""
    return in_threads(partial(_tile, swath, nearest, grid, clip), windows)


def _tile(swath: Swath, nearest: NearestPixels, grid: Grid, clip: Clip | None, window: Window) -> Tile:
    index = nearest.find(grid, window)
    flag = swath.flag.take(index)
    blank = index < 0
    flag[blank] = Flag.OUTSIDE_SWATH
    if clip:
        x, y = grid.x(np.r_[window.columns]), grid.y(np.r_[window.rows])[:, None]
        flag |= ~(shapely.contains_xy(clip.offshore, x, y) | blank) * Flag.NEAR_SHORE.bits
        outside = ~shapely.contains_xy(clip.water, x, y)
        flag[outside] = Flag.OUTSIDE_LAKE
        blank |= outside
    if not is_clear(flag).any():
        return Tile(window, np.broadcast_to(np.float32(np.nan), (swath.layers, *window.shape)), flag)
    return Tile(window, swath.take(index, blank), flag)
