"""A small picture of each view: its median, lower and upper bound side by side."""

import base64
import io
import math
from typing import IO, NamedTuple

import numpy as np
from PIL import Image

from chla.flags import Flag, has, is_clear
from chla.lognormal import PiecewiseLognormal
from chla.maps.colours import BLOOM, PAPER, colour_indices, palette
from chla.settings import SummarySettings
from chla.summaries.views import View

_MOST_CELLS = 160  # A side. Larger lakes show every nth cell.


class Picture(NamedTuple):
    """Where a PNG lies in the store, and one panel's width over its height."""

    start: int
    size: int
    aspect: float


class Thumbnails:
    """Pictures wait in a scratch file, so that memory does not grow with the archive."""

    def __init__(self, store: IO[bytes], settings: SummarySettings) -> None:
        self._store, tail = store, (1 - settings.interval) / 2
        self._levels = 0.5, tail, 1 - tail

    def add(self, view: View) -> Picture:
        step = math.ceil(max(view.area.grid.shape) / _MOST_CELLS)
        values, water = view.values[:, ::step, ::step], view.area.water[::step, ::step]
        flag, estimates = values[-1].astype(np.uint32), PiecewiseLognormal(np.log(values[0]), values[1:-1])
        is_bloom = has(view.values[-1].astype(np.uint32), Flag.POSSIBLE_SURFACE_BLOOM) & view.area.water
        blooms = _any_in_blocks(is_bloom, step)
        # Each cell is four dots. A bloom takes all four where it hides the water, and two where it has an estimate.
        dots = _doubled(blooms & ~is_clear(flag))
        dots[::2, ::2] = dots[1::2, 1::2] = blooms
        bounds = np.hstack([estimates.quantile(level) for level in self._levels])
        shades = np.where(np.tile(water, 3), colour_indices(bounds, np.tile(flag, 3)), PAPER)
        image = Image.fromarray(np.where(np.tile(dots, 3), BLOOM, _doubled(shades)).astype(np.uint8))
        image.putpalette(palette())
        start = self._store.seek(0, io.SEEK_END)
        image.save(self._store, "PNG")
        return Picture(start, self._store.tell() - start, flag.shape[1] / flag.shape[0])

    def address(self, picture: Picture) -> str:
        self._store.seek(picture.start)
        return "data:image/png;base64," + base64.b64encode(self._store.read(picture.size)).decode()


def _doubled(cells: np.ndarray) -> np.ndarray:
    return cells.repeat(2, 0).repeat(2, 1)


def _any_in_blocks(mask: np.ndarray, step: int) -> np.ndarray:
    """Thinning must not lose a small bloom."""
    for axis, size in enumerate(mask.shape):
        mask = np.logical_or.reduceat(mask, np.arange(0, size, step), axis)
    return mask
