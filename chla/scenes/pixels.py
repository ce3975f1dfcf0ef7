"""Pixel matrices: the clear spectra of many scenes, as unlabelled rows."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

import numpy as np
import xarray as xr

from chla.bands import MODEL_BANDS
from chla.flags import is_clear
from chla.lakes import Lake
from chla.scenes.scene import COARSE_FLAG, bands_of, lacking_bands, source_of
from chla.scenes.windows import blocks, lake_windows, read, read_inputs, read_patch, read_patches


def pixel_matrix(
    scenes: Iterable[xr.Dataset],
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
    sample = PixelSample(bands, lakes, max_pixels, seed, quantity)
    for scene in scenes:
        sample.add(scene)
    return sample.rrs


class PixelSample:
    """`pixel_matrix`, a scene at a time. A scene that raises adds nothing."""

    def __init__(
        self, bands: Sequence[int], lakes: Sequence[Lake] | None, max_pixels: int, seed: int, quantity: str = "Rrs"
    ) -> None:
        self.rrs = np.empty((0, len(bands)), np.float32)
        self._bands = bands
        self._quantity = quantity
        self._lakes = lakes
        self._most = max_pixels
        self._rng = np.random.default_rng(seed)
        # A pixel's rank is its place in its scene's random order. The lowest ranks overall are an even sample.
        self._ranks = np.empty(0)

    def add(self, scene: xr.Dataset) -> None:
        if missing := sorted(set(self._bands) - set(bands_of(scene, self._quantity))):
            raise lacking_bands(source_of(scene), missing, self._quantity)
        names = [f"{self._quantity}_{band}" for band in self._bands]
        own = self.rrs[:0]
        keys = np.empty(0)
        for bands, usable in _usable_pixels(scene, names, self._lakes):
            for values in bands:
                usable &= np.isfinite(values)
            rows, columns = np.nonzero(usable)
            picks, new_keys = _lowest(np.arange(len(rows)), self._rng.random(len(rows)), self._most)
            spectra = np.stack([values[rows[picks], columns[picks]] for values in bands], axis=1)
            own, keys = _lowest(np.concatenate([own, spectra]), np.r_[keys, new_keys], self._most)
        ranks = keys.argsort().argsort() + self._rng.random()
        self.rrs, self._ranks = _lowest(np.concatenate([self.rrs, own]), np.r_[self._ranks, ranks], self._most)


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
