"""The estimates of a scene in memory, still on its swath, from which a map takes its cells."""

import math
import threading
from functools import partial

import numpy as np
import xarray as xr

from chla.flags import is_clear_or_scum
from chla.indicators import colour_inputs, paint_blanks, rgb_of, true_colour
from chla.lakes import Lake
from chla.model.estimator import Estimator
from chla.parallel import in_threads, release_freed_memory
from chla.progress import track
from chla.scenes.screen import REACH, with_neighbours
from chla.scenes.windows import Patch, Window, every_nth, in_tiles, input_names, read_patch, tile_count, tiles

# Half precision rounds by at most 0.05%. It halves a frame's memory, and its files compress better.
_STORED = np.float16
_STRIP_ROWS = 128
_PICTURE_SIDE = 2500  # Pixels. Half of a frame's width.


class Swath:
    """Estimates, which take memory only for the pixels that have some. Other arrays have shape (rows, columns)."""

    def __init__(self, shape: tuple[int, ...], layers: int) -> None:
        self.layers = layers
        self.flag: np.ndarray = np.empty(shape, np.uint32)
        self._step = math.ceil(min(shape) / _PICTURE_SIDE)
        self._picture: np.ndarray = np.zeros(self.flag[:: self._step, :: self._step].shape, np.uint32)
        # Each pixel's entry is its row of the table. Row 0 is blank, and unused ones are never paged in.
        self._entries = np.empty(shape, np.int32)
        self._table = np.empty((self.flag.size + 1, layers), _STORED)
        self._table[0] = np.nan
        self._used = 1
        self._growing = threading.Lock()

    def fill(self, window: Window, patch: Patch, estimator: Estimator, lake: int | None = None) -> None:
        """Estimate a window. Threads may do so at once."""
        values, pixels, flag = estimator.of_patch(patch, lake)
        with self._growing:
            start = self._used
            self._used += len(pixels)
        # This rounds the tiniest values as half precision would. NumPy's own rounding of those is ten times as slow.
        values += 0.5
        values -= 0.5
        self._table[start : start + len(pixels)] = values.T
        entries = np.zeros(flag.shape, np.int32)
        entries.ravel()[pixels] = np.arange(start, start + len(pixels))
        self._entries[window] = entries
        self.flag[window] = flag
        source, target = every_nth(window, self._step)
        rgb_of(self._picture)[target] = true_colour(patch.cut(source).inputs, flag[source])

    def finished(self) -> "Swath":
        """Once every window is filled, add what depends on a pixel's neighbours."""

        def finish(strip: Window) -> np.ndarray:
            around = strip.grown(REACH, self.flag.shape)
            flag = with_neighbours(self.flag[around])[strip.within(around)]
            source, target = every_nth(strip, self._step)
            paint_blanks(rgb_of(self._picture)[target], flag[source])
            return flag

        strips = tiles(self.flag.shape, (_STRIP_ROWS, self.flag.shape[1]))
        # A strip is stored only once the next has read its edge.
        finished = in_threads(finish, strips)
        flag = next(finished)
        for strip in strips:
            next_flag = next(finished, flag)
            self.flag[strip] = flag
            flag = next_flag
        return self

    def take(self, index: np.ndarray, flag: np.ndarray) -> np.ndarray:
        """Layers, in float32, at flat pixel indices of any shape. NaN where their `flag` allows no value."""
        has_values = is_clear_or_scum(flag)
        if not has_values.any():  # As over land, where no layer need take memory.
            return np.broadcast_to(np.float32(np.nan), (self.layers, *index.shape))
        entries = self._entries.take(index) * has_values
        return np.moveaxis(self._table.take(entries, axis=0).astype(np.float32), -1, 0)

    def colours(self, index: np.ndarray) -> np.ndarray:
        """True colour at flat pixel indices, packed as `rgb_of` takes it. Black where the index is -1."""
        index = index.astype(np.int32)  # It divides three times faster.
        rows = index // self.flag.shape[1]
        columns = index - rows * self.flag.shape[1]
        thinned = rows // self._step * self._picture.shape[1] + columns // self._step
        return self._picture.take(thinned) * (index >= 0)


def inputs_for_map(scene: xr.Dataset, estimator: Estimator) -> list[str]:
    available = input_names(scene)
    return list(dict.fromkeys([*estimator.inputs_to_read(available), *colour_inputs(available)]))


def patch_estimates(patch: Patch, estimator: Estimator, lake: Lake) -> Swath:
    """Estimates for a window around a lake, which holds the `inputs_for_map`."""
    rows, columns = patch.flag.shape
    swath = Swath((rows, columns), len(estimator.layers(patch.inputs)))
    swath.fill(Window(slice(0, rows), slice(0, columns)), patch, estimator, estimator.lake_index.of_outline(lake))
    return swath.finished()


def scene_estimates(scene: xr.Dataset, estimator: Estimator) -> Swath:
    """Estimates for a whole scene, on all cores."""
    estimator = estimator.in_scene(scene)
    names = inputs_for_map(scene, estimator)
    swath = Swath((scene.sizes["row"], scene.sizes["column"]), len(estimator.layers(names)))
    read = partial(read_patch, scene, names, device=estimator.device, with_positions=estimator.tells_lakes_apart)
    filled = in_tiles(scene, lambda tile: swath.fill(tile, read(tile), estimator))
    list(track(filled, "Estimating", tile_count(scene)))
    release_freed_memory()  # That of the blocks, for the positions that are read next.
    return swath.finished()
