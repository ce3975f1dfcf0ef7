"""Estimates for a scene, still on its swath: lazily for the Python API, and in memory for maps."""

import threading
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

import dask
import numpy as np
import torch
import xarray as xr

from chla.density.device import torch_on_one_thread
from chla.errors import ChlaError
from chla.flags import Flag, flag_attributes, has, is_clear
from chla.lakes import Lake
from chla.model.correction import NEW_LAKE
from chla.model.estimator import Estimator
from chla.parallel import in_threads, one_ahead
from chla.progress import track
from chla.scenes.scene import PIXELS, block_shape, source_of
from chla.scenes.surface import REACH, with_neighbours
from chla.scenes.windows import Patch, Window, blocks, read, read_rrs, tiles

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
        """Keep what `Estimator.raster` gave for a window. Threads may do so at once."""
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


def patch_estimates(patch: Patch, bands: Sequence[int], estimator: Estimator, lake: Lake | None = None) -> Swath:
    """Estimates for a window that is already in memory, around `lake` if there is one."""
    number = estimator.atlas.of_outline(lake) if lake else None
    lakes = estimator.lakes_at(patch.longitude, patch.latitude, patch.flag) if number is None else number
    values, flag = estimator.raster(np.stack(list(patch.inputs.values())), bands, patch.flag, lakes, _STORED)
    swath = Swath(len(values), np.empty_like(flag), patch.longitude, patch.latitude)
    swath.put(Window(slice(None), slice(None)), values, with_neighbours(flag))
    return swath


def scene_estimates(scene: xr.Dataset, estimator: Estimator) -> Swath:
    """Estimates for a whole scene, on all cores. The next block is read meanwhile."""
    shape, estimator = (scene.sizes["row"], scene.sizes["column"]), _in_scene(estimator, scene)
    bands = estimator.bands_to_read(scene["band"].values.tolist())
    swath = Swath(len(estimator.layers), *(np.empty(shape, dtype) for dtype in (np.uint32, np.float32, np.float32)))

    def load(block: Window) -> np.ndarray | None:
        def position(name: str) -> None:
            getattr(swath, name)[block] = read(scene, name, block)

        list(in_threads(position, ["longitude", "latitude"]))
        swath.flag[block] = read(scene, "flag", block)
        return None if has(swath.flag[block], Flag.LAND).all() else read_rrs(scene, bands, block)

    def fill(block: Window, rrs: np.ndarray, strip: Window) -> None:
        top = block.rows.start
        window = Window(slice(top + strip.rows.start, top + strip.rows.stop), block.columns)
        lakes = estimator.lakes_at(swath.longitude[window], swath.latitude[window], swath.flag[window])
        swath.put(window, *estimator.raster(rrs[:, *strip], bands, swath.flag[window], lakes, _STORED))

    windows = blocks(scene)
    spectra = one_ahead(load, windows)
    with torch_on_one_thread(), closing(spectra):
        for block in track(windows, "Estimating"):
            if (rrs := next(spectra)) is not None:
                strips = tiles(block.shape, (max(1, _STRIP_PIXELS // block.shape[1]), block.shape[1]))
                list(in_threads(partial(fill, block, rrs), strips))
            del rrs  # Before the block after the next is read.
    swath.flag = with_neighbours(swath.flag)
    return swath


def lazy_estimates(scene: xr.Dataset, estimator: Estimator) -> xr.Dataset:
    """Estimates as dask arrays. Nothing is read until values are wanted."""
    if set(scene["flag"].dims) != set(PIXELS) or scene["flag"].dtype != np.uint32 or not scene["flag"].size:
        raise ChlaError(
            f"{source_of(scene)}: is no longer a raster of rows and columns with integer flags. "
            "Predict on the scene as it was opened, and select from the result."
        )
    bands, layers = estimator.bands_to_read(scene["band"].values.tolist()), estimator.layers

    def estimate(rrs: np.ndarray, flag: np.ndarray, ready: Estimator, *position: np.ndarray) -> np.ndarray:
        lakes = ready.lakes_at(position[0], position[1], flag) if position else NEW_LAKE
        values, flag = ready.raster(rrs, bands, flag, lakes)
        stack = np.full((len(values) + 1, *flag.shape), np.nan, np.float32)
        stack[:-1, is_clear(flag)], stack[-1] = values, flag
        return stack

    chunks = dict(zip(PIXELS, block_shape(scene), strict=True))
    rrs = scene["Rrs"].sel(band=bands).transpose("band", *PIXELS).variable.chunk({"band": -1, **chunks}).data
    names = ["flag", "longitude", "latitude"] if estimator.tells_lakes_apart else ["flag"]
    own_flag, *position = (scene[name].transpose(*PIXELS).variable.chunk(chunks).data for name in names)
    ready = dask.delayed(lambda: _in_scene(estimator, scene), pure=False)()
    stack = rrs.map_blocks(
        estimate,
        own_flag,
        ready,
        *position,
        chunks=((len(layers) + 1,), *rrs.chunks[1:]),
        meta=np.empty((0, 0, 0), np.float32),
    )
    depth = tuple(min(REACH, size) for size in own_flag.shape)
    flag = stack[-1].astype(np.uint32).map_overlap(with_neighbours, depth, "none", meta=np.empty((0, 0), np.uint32))
    variables = {name: (PIXELS, stack[index], attrs) for index, (name, attrs) in enumerate(layers.items())}
    variables["flag"] = (PIXELS, flag.rechunk(own_flag.chunks), flag_attributes())
    return xr.Dataset(variables, scene["flag"].coords, scene.attrs)


def _in_scene(estimator: Estimator, scene: xr.Dataset) -> Estimator:
    return replace(estimator, atlas=estimator.atlas.in_scene(scene)) if estimator.tells_lakes_apart else estimator
