"""Pixel matrices: the clear spectra of many scenes, as unlabelled rows."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

import numpy as np
import xarray as xr

from chla.bands import LEVEL1_BANDS, MODEL_BANDS
from chla.errors import ChlaError
from chla.flags import is_clear
from chla.lakes import Lake
from chla.scenes.find import steps_of
from chla.scenes.scene import BAND_AXES, COARSE_FLAG, PIXELS
from chla.scenes.windows import blocks, lake_windows, read, read_inputs, read_patch, read_patches


def pixel_matrix(
    scenes: xr.Dataset | Iterable[xr.Dataset],
    bands: Sequence[int] = MODEL_BANDS,
    lakes: Sequence[Lake] | None = None,
    max_pixels: int = 50_000,
    seed: int = 0,
    quantity: Literal["Rrs", "rhot"] = "Rrs",
) -> np.ndarray:
    """Reflectance of clear pixels, shape (pixels, bands), inside `lakes` if there are any.

    Every scene gives the same number of random pixels, or all that it has, so that one clear day cannot
    drown the rest. Memory does not grow with the number of scenes.

    Args:
        quantity: Rrs in 1/sr, or rhot for the top of the atmosphere.
    """
    if quantity not in BAND_AXES or not set(bands) <= set(LEVEL1_BANDS.values()):
        known = ", ".join(map(str, LEVEL1_BANDS.values()))
        raise ChlaError(f"OLCI has no {quantity} at {list(bands)} nm. Give Rrs or rhot, and bands among {known}.")
    names = [f"{quantity}_{band}" for band in bands]
    rng = np.random.default_rng(seed)
    sample = np.empty((0, len(bands)), np.float32)
    ranks = np.empty(0)
    for scene in _each_time(scenes):
        own = sample[:0]
        keys = np.empty(0)
        for layers, usable in _usable_pixels(scene, names, lakes):
            for values in layers:
                usable &= np.isfinite(values)
            rows, columns = np.nonzero(usable)
            picks, new_keys = _lowest(np.arange(len(rows)), rng.random(len(rows)), max_pixels)
            spectra = np.stack([values[rows[picks], columns[picks]] for values in layers], axis=1)
            own, keys = _lowest(np.concatenate([own, spectra]), np.r_[keys, new_keys], max_pixels)
        # A pixel's rank is its place in its scene's random order. The lowest ranks overall are an even sample.
        own_ranks = keys.argsort().argsort() + rng.random()
        sample, ranks = _lowest(np.concatenate([sample, own]), np.r_[ranks, own_ranks], max_pixels)
    return sample


def _each_time(scenes: xr.Dataset | Iterable[xr.Dataset]) -> Iterator[xr.Dataset]:
    for scene in [scenes] if isinstance(scenes, xr.Dataset) else scenes:
        is_one_raster = "flag" in scene.variables and scene.variables["flag"].dims == PIXELS
        yield from [scene] if is_one_raster else steps_of(scene)


def _usable_pixels(
    scene: xr.Dataset, names: Sequence[str], lakes: Sequence[Lake] | None
) -> Iterator[tuple[list[np.ndarray], np.ndarray]]:
    """The bands of each window, and where they may be sampled."""
    if lakes:
        for lake, patch in read_patches(scene, names, lake_windows(scene, lakes), lakes):
            usable = is_clear(patch.flag)
            usable[usable] = lake.contains(patch.longitude[usable], patch.latitude[usable])
            yield list(patch.inputs.values()), usable
        return
    for block in blocks(scene):
        if COARSE_FLAG in scene.variables:  # Its flags are made from its bands, so both are read at once.
            patch = read_patch(scene, names, block)
            yield list(patch.inputs.values()), is_clear(patch.flag)
        elif (usable := is_clear(read(scene, "flag", block))).any():
            yield list(read_inputs(scene, names, block).values()), usable


def _lowest(rows: np.ndarray, keys: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    if len(keys) <= count:
        return rows, keys
    chosen = np.argpartition(keys, count)[:count]
    return rows[chosen], keys[chosen]
