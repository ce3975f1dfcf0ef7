"""The colours of maps. One fixed log scale lets dates and lakes be compared."""

import math
from functools import cache

import matplotlib
import numpy as np

from chla.flags import Flag, has, is_clear

LOWEST, HIGHEST = 0.3, 300.0  # mg m^-3
TICKS = (0.3, 1, 3, 10, 30, 100, 300)
SHADES = 240
# The palette holds the scale's shades, then these.
PAPER, INK, LAND, CLOUD, FAILED, BLOOM = range(SHADES, SHADES + 6)
_PLAIN_COLOURS = [(255, 255, 255), (30, 30, 30), (236, 229, 212), (200, 204, 210), (130, 130, 130), (230, 30, 140)]
LEGEND = {"land": LAND, "cloud or ice": CLOUD, "other blank": FAILED, "possible surface bloom": BLOOM}


@cache
def palette() -> bytes:
    """Red, green and blue of each index."""
    shades = matplotlib.colormaps["viridis"](np.linspace(0, 1, SHADES), bytes=True)[:, :3]
    return np.vstack([shades, _PLAIN_COLOURS]).astype(np.uint8).tobytes()


def along_scale(chla: np.ndarray) -> np.ndarray:
    """From 0 to 1, for concentrations in mg m^-3."""
    return np.log(chla.clip(LOWEST, HIGHEST) / LOWEST) / math.log(HIGHEST / LOWEST)


def colour_indices(layer: np.ndarray, flag: np.ndarray) -> np.ndarray:
    """Each cell's index in the palette, as uint8: its concentration's shade, or the reason that it is blank."""
    shade = np.nan_to_num(along_scale(layer)) * (SHADES - 1)
    return np.select(
        [
            is_clear(flag),
            has(flag, Flag.OUTSIDE_SWATH),
            has(flag, Flag.LAND | Flag.OUTSIDE_LAKE),
            has(flag, Flag.CLOUD | Flag.ICE),
        ],
        [shade.round().astype(int), PAPER, LAND, CLOUD],
        FAILED,
    ).astype(np.uint8)
