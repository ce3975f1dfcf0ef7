"""Estimates for a scene, still on its swath: lazily for the Python API, and in memory for maps."""

import threading
from contextlib import closing
from dataclasses import replace
from functools import partial
from uuid import uuid4

import numpy as np
import torch
import xarray as xr

from chla.density.device import torch_on_one_thread
from chla.flags import flag_attributes, is_clear
from chla.lakes import Lake
from chla.model.estimator import Estimator
from chla.parallel import in_threads, one_ahead
from chla.progress import track
from chla.scenes.scene import PIXELS
from chla.scenes.screen import REACH, with_neighbours
from chla.scenes.windows import Patch, Window, blocks, input_names, read_patch, tiles

# Half precision rounds by at most 0.05%. It halves a frame's memory, and its files compress better.
_STORED = torch.float16
_STRIP_PIXELS = 1 << 18  # A thread's share of a block.


class Swath:
    """Estimates, which take memory only for the pixels that have one. Other arrays have shape (rows, columns)."""

    def __init__(self, layers: int, flag: np.ndarray, longitude: np.ndarray, latitude: np.ndarray) -> None:
        self.layers, self.flag, self.longitude, self.latitude = layers, flag, longitude, latitude
        # Each pixel's entry is its column of the table. Column 0 is blank, and unused ones are never paged in.
        self._table, self._entries = np.empty((layers, flag.size + 1), np.float16), np.zeros(flag.shape, np.int32)
        self._table[:, 0], self._used, self._growing = np.nan, 1, threading.Lock()

    def put(self, window: Window, values: np.ndarray, flag: np.ndarray) -> None:
        """Keep what `Estimator.of_patch` gave for a window. Threads may do so at once."""
        with self._growing:
            start = self._used
            stop = self._used = start + values.shape[1]
        self._table[:, start:stop], self.flag[window] = values, flag
        self._entries[window][is_clear(flag)] = np.arange(start, stop, dtype=np.int32)

    def take(self, index: np.ndarray, blank: np.ndarray) -> np.ndarray:
        """Layers, in float32, at flat pixel indices of any shape. NaN where `blank`, or without an estimate."""
        entries = self._entries.take(index)
        entries[blank] = 0
        # torch widens half precision four times faster than NumPy.
        return torch.from_numpy(self._table.take(entries, axis=1)).float().numpy()


def patch_estimates(patch: Patch, estimator: Estimator, lake: Lake | None = None) -> Swath:
    """Estimates for a window that is already in memory, around `lake` if there is one."""
    number = estimator.lake_index.of_outline(lake) if lake else None
    values, flag = estimator.of_patch(patch, number, _STORED)
    swath = Swath(len(values), np.empty_like(flag), patch.longitude, patch.latitude)
    swath.put(Window(slice(None), slice(None)), values, with_neighbours(flag))
    return swath


def scene_estimates(scene: xr.Dataset, estimator: Estimator) -> Swath:
    """Estimates for a whole scene, on all cores. The next block is read meanwhile."""
    estimator = _in_scene(estimator, scene)
    shape = (scene.sizes["row"], scene.sizes["column"])
    swath = Swath(len(estimator.layers), *(np.empty(shape, dtype) for dtype in (np.uint32, np.float32, np.float32)))

    def fill(block: Window, patch: Patch, strip: Window) -> None:
        top = block.rows.start
        window = Window(slice(top + strip.rows.start, top + strip.rows.stop), block.columns)
        part = patch.cut(strip)
        swath.longitude[window] = part.longitude
        swath.latitude[window] = part.latitude
        swath.put(window, *estimator.of_patch(part, dtype=_STORED))

    windows = blocks(scene)
    patches = one_ahead(partial(read_patch, scene, estimator.inputs_to_read(input_names(scene))), windows)
    with torch_on_one_thread(), closing(patches):
        for block in track(windows, "Estimating"):
            width = block.shape[1]
            strips = tiles(block.shape, (max(1, _STRIP_PIXELS // width), width))
            list(in_threads(partial(fill, block, next(patches)), strips))
    swath.flag = with_neighbours(swath.flag)
    return swath


def lazy_estimates(scene: xr.Dataset, estimator: Estimator) -> xr.Dataset:
    """Estimates as dask arrays. Nothing is read until values are wanted."""
    import dask.array  # Maps do without it, and it takes a tenth of a second to load.

    names = estimator.inputs_to_read(input_names(scene))
    layers = estimator.layers

    def estimate(ready: Estimator, block_info: dict) -> np.ndarray:
        """A block's layers, then its flags."""
        _, rows, columns = block_info[None]["array-location"]
        values, flag = ready.of_patch(read_patch(scene, names, Window(slice(*rows), slice(*columns))))
        stack = np.full((len(values) + 1, *flag.shape), np.nan, np.float32)
        stack[:-1, is_clear(flag)] = values
        stack[-1] = flag
        return stack

    windows = blocks(scene)
    heights = tuple(window.shape[0] for window in windows if window.columns.start == 0)
    widths = tuple(window.shape[1] for window in windows if window.rows.start == 0)
    chunks = ((len(layers) + 1,), heights, widths)
    ready = dask.delayed(lambda: _in_scene(estimator, scene), pure=False)()
    name = f"estimate-{uuid4().hex}"  # Or dask would name the task by pickling the scene.
    stack = dask.array.map_blocks(estimate, ready, chunks=chunks, meta=np.empty((0, 0, 0), np.float32), name=name)
    depth = tuple(min(REACH, size) for size in scene["flag"].shape)
    flag = stack[-1].astype(np.uint32).map_overlap(with_neighbours, depth, "none", meta=np.empty((0, 0), np.uint32))
    variables = {name: (PIXELS, stack[index], attrs) for index, (name, attrs) in enumerate(layers.items())}
    variables["flag"] = (PIXELS, flag.rechunk(chunks[1:]), flag_attributes())
    return xr.Dataset(variables, scene["flag"].coords, scene.attrs)


def _in_scene(estimator: Estimator, scene: xr.Dataset) -> Estimator:
    if not estimator.tells_lakes_apart:
        return estimator
    return replace(estimator, lake_index=estimator.lake_index.in_scene(scene))
