"""The Scene: the one lazy `xarray.Dataset` that every reader gives. It has `Rrs`, `rhot` or both.

Variables:
    Rrs (band, row, column): Remote-sensing reflectance in 1/sr, NaN where the product has none.
    rhot (toa_band, row, column): Reflectance at the top of the atmosphere, without a unit.
    sza, vza and the other `chla.bands.CONDITIONS` (row, column): Those that the product gives with its `rhot`.
    flag (row, column): `chla.flags.Flag` bits.
    coarse_flag (row, column): At Level 1, the product's own word, before chla screens it.
    latitude, longitude (row, column): Pixel centres in degrees.
    tie_latitude, tie_longitude (tie_row, tie_column): Rough positions of a few pixels, cheap to read.
    time: Start of the acquisition, UTC.
    processor_chla (row, column): The processor's own chlorophyll-a in mg m^-3, if the product has it.
The product's own flag variables come along under their own names.

Attributes, all text:
    product, platform, sensor, processor: What it is.
    collection, timeliness, created: Of the Sentinel-3 product that it was made from, if that is known.
    extent: 'granule' for a product as it was issued, 'subset' for one that a user may have cut.
    time_from: 'file', 'option' or 'name'.
    caution: What a user should know of how the scene was read, as the end of a sentence.
    simulated: 'true' if it comes from `chla simulate`, and otherwise empty.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import DTypeLike
from xarray.backends import BackendArray
from xarray.core import indexing

from chla.scenes.rasters import Window

PIXELS = ("row", "column")
#: The dimension of bands, in nm, of each kind of reflectance.
BAND_AXES = {"Rrs": "band", "rhot": "toa_band"}
PROCESSOR_CHLA = "processor_chla"
COARSE_FLAG = "coarse_flag"
#: The caution of a scene whose name or option gave only a date.
DATE_ONLY = "a date without a time, so the overpass is put at 10:00 solar time"
#: A band that is known only by its wavelength in nm.
BARE_WAVELENGTH = re.compile(r"(\d{3,4}(?:\.\d+)?) ?(?:nm)?", re.ASCII)


def every(size: int, step: int) -> np.ndarray:
    """Indices about `step` apart from the first to the last of `size`, both included."""
    intervals = -(-(size - 1) // step)
    return np.linspace(0, size - 1, intervals + 1).round().astype(np.int64)


def is_scene(dataset: xr.Dataset) -> bool:
    """Whether a dataset has a Scene's reflectance and flags, however it has been cut, stacked or renamed since."""
    variables = dataset.variables
    has_bands = any(name in variables and axis in variables[name].dims for name, axis in BAND_AXES.items())
    return has_bands and "flag" in variables


def is_intact(scene: xr.Dataset) -> bool:
    """Whether a Scene is still as it was opened, or an unbroken rectangle of that."""
    variables = scene.variables
    needed = {*PIXELS, "tie_row", "tie_column", "tie_latitude", "tie_longitude", "latitude", "longitude", "time"}
    if not (needed <= variables.keys() and "extent" in scene.attrs):
        return False
    is_raster = variables["flag"].dims == PIXELS and variables["flag"].dtype == np.uint32
    return is_raster and all((np.diff(values_of(scene, axis)) == 1).all() for axis in PIXELS)


def source_of(scene: xr.Dataset) -> str:
    """What to call a scene in a message."""
    return str(scene.encoding.get("source") or scene.attrs.get("product", "scene"))


def values_of(scene: xr.Dataset, name: str) -> np.ndarray:
    """All of a small variable. `scene[name]` would spend longer on gathering its coordinates."""
    return scene.variables[name].values


def bands_of(scene: xr.Dataset, quantity: str) -> list[int]:
    """The bands, in nm, that a scene has of 'Rrs' or 'rhot'."""
    return values_of(scene, BAND_AXES[quantity]).tolist() if quantity in scene.variables else []


def shape_of(scene: xr.Dataset) -> tuple[int, int]:
    return scene.sizes["row"], scene.sizes["column"]


class LazyArray(BackendArray):
    """Values that come from `read`, which takes a `Window`. With `bands`, it first takes those that are wanted."""

    def __init__(self, read: Callable, shape: tuple[int, ...], dtype: DTypeLike, bands: Sequence[int] = ()) -> None:
        self.read = read
        self.shape = (len(bands), *shape) if bands else shape
        self.dtype = np.dtype(dtype)
        self.bands = bands

    def variable(self, attrs: Mapping[str, Any], *band_axis: str) -> xr.Variable:
        return xr.Variable((*band_axis, *PIXELS), indexing.LazilyIndexedArray(self), attrs)

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER, self._select)

    def _select(self, key: tuple) -> np.ndarray:
        wanted = [np.arange(size)[part] for size, part in zip(self.shape, key, strict=True)]
        shape = [indices.size for indices in wanted if indices.ndim]
        if 0 in shape:
            return np.empty(shape, self.dtype)
        window = Window(*(slice(int(indices.min()), int(indices.max()) + 1) for indices in wanted[-2:]))
        values = self.read([self.bands[index] for index in wanted[0].flat], window) if self.bands else self.read(window)
        for axis in (-2, -1):
            indices = wanted[axis].ravel()
            if (np.diff(indices) != 1).any():
                values = values.take(indices - window[axis].start, axis)
        return np.asarray(values, self.dtype).reshape(shape)
