"""From estimates on a swath to the tiles of a map."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import shapely

from chla.flags import Flag, is_clear
from chla.maps.clip import Clip
from chla.maps.grid import Grid
from chla.maps.nearest import NearestPixels
from chla.maps.tiles import Tile
from chla.model.swath import Swath
from chla.parallel import in_threads
from chla.scenes.windows import Window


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
