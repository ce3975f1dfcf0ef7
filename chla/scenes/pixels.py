"""Pixel matrices: the clear spectra of many scenes, as unlabelled rows."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import xarray as xr

from chla.bands import MODEL_BANDS, rrs_names
from chla.flags import is_clear
from chla.lakes import Lake
from chla.scenes.scene import require_bands
from chla.scenes.windows import blocks, lake_windows, read, read_patches, read_rrs


def pixel_matrix(
    scenes: Iterable[xr.Dataset],
    bands: Sequence[int] = MODEL_BANDS,
    lakes: Sequence[Lake] | None = None,
    max_pixels: int = 50_000,
    seed: int = 0,
) -> np.ndarray:
    """Rrs in 1/sr of clear pixels, shape (pixels, bands), inside `lakes` if there are any.

    Every scene gives the same number of random pixels, or all that it has, so that one clear day cannot
    drown the rest. Memory does not grow with the number of scenes.
    """
    sample = PixelSample(bands, lakes, max_pixels, seed)
    for scene in scenes:
        sample.add(scene)
    return sample.rrs


class PixelSample:
    """`pixel_matrix`, a scene at a time. A scene that raises adds nothing."""

    def __init__(self, bands: Sequence[int], lakes: Sequence[Lake] | None, max_pixels: int, seed: int) -> None:
        self._bands, self._lakes, self._most, self._rng = bands, lakes, max_pixels, np.random.default_rng(seed)
        # A pixel's rank is its place in its scene's random order. The lowest ranks overall are an even sample.
        self.rrs, self._ranks = np.empty((0, len(bands)), np.float32), np.empty(0)

    def add(self, scene: xr.Dataset) -> None:
        require_bands(scene, self._bands)
        own, keys = self.rrs[:0], np.empty(0)
        for rrs, usable in _usable_pixels(scene, self._bands, self._lakes):
            rows, columns = np.nonzero(usable & np.isfinite(rrs).all(0))
            picks, new_keys = _lowest(np.arange(len(rows)), self._rng.random(len(rows)), self._most)
            spectra = rrs[:, rows[picks], columns[picks]].T
            own, keys = _lowest(np.concatenate([own, spectra]), np.r_[keys, new_keys], self._most)
        ranks = keys.argsort().argsort() + self._rng.random()
        self.rrs, self._ranks = _lowest(np.concatenate([self.rrs, own]), np.r_[self._ranks, ranks], self._most)


def _usable_pixels(
    scene: xr.Dataset, bands: Sequence[int], lakes: Sequence[Lake] | None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    if lakes:
        for lake, patch in read_patches(scene, rrs_names(bands), lake_windows(scene, lakes)):
            usable = is_clear(patch.flag)
            usable[usable] = lake.contains(patch.longitude[usable], patch.latitude[usable])
            yield np.stack(list(patch.inputs.values())), usable
        return
    for block in blocks(scene):
        usable = is_clear(read(scene, "flag", block))
        if usable.any():
            yield read_rrs(scene, bands, block), usable


def _lowest(rows: np.ndarray, keys: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    if len(keys) <= count:
        return rows, keys
    chosen = np.argpartition(keys, count)[:count]
    return rows[chosen], keys[chosen]
