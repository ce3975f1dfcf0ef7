"""The Scene: the one lazy `xarray.Dataset` that every reader gives.

Variables:
    Rrs (band, row, column): Remote-sensing reflectance in 1/sr, NaN where the product has none.
    flag (row, column): `chla.flags.Flag` bits.
    latitude, longitude (row, column): Pixel centres in degrees.
    tie_latitude, tie_longitude (tie_row, tie_column): Rough positions of a few pixels, cheap to read.
    time: Start of the acquisition, UTC.
    processor_chla (row, column): The processor's own chlorophyll-a in mg m^-3, if the product has it.
The product's own flag variables come along under their own names.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr
from numpy.typing import DTypeLike
from xarray.backends import BackendArray
from xarray.core import indexing

from chla.bands import describe_bands
from chla.errors import ChlaError
from chla.flags import flag_attributes

PIXELS = ("row", "column")
PROCESSOR_CHLA = "processor_chla"
#: Reads the values at a slice of rows and a slice of columns.
Raster = Callable[[slice, slice], np.ndarray]
#: Reads several layers at once, by their keys, as shape (layers, rows, columns).
Stack = Callable[[Sequence[int], slice, slice], np.ndarray]

_BLOCK_PIXELS = 2_500_000  # 130 MB of Rrs at 13 bands.
_MAX_PIXELS = 200_000_000  # Ten full frames.


@dataclass(frozen=True)
class Header:
    """What a scene says of itself. These become the dataset's attributes.

    Attributes:
        extent: 'granule' for a product as it was issued, 'subset' for one that a user may have cut.
        time_from: 'file', 'option' or 'name'.
        caution: What a user should know of how the scene was read, as the end of a sentence.
    """

    product: str
    platform: str
    processor: str
    collection: str = ""
    timeliness: str = ""
    created: str = ""
    sensor: str = "OLCI"
    extent: str = "granule"
    time_from: str = "file"
    caution: str = ""


@dataclass(frozen=True)
class Geolocation:
    """Exact positions, and rough ones at the given rows and columns, in degrees."""

    latitude: Raster
    longitude: Raster
    tie_rows: np.ndarray
    tie_columns: np.ndarray
    tie_latitude: np.ndarray
    tie_longitude: np.ndarray


def every(size: int, step: int) -> np.ndarray:
    """Indices about `step` apart from the first to the last of `size`, both included."""
    return np.linspace(0, size - 1, -(-(size - 1) // step) + 1).round().astype(np.int64)


def make_scene(
    path: Path,
    header: Header,
    time: datetime,
    shape: tuple[int, int],
    chunks: tuple[int, int],
    bands: Collection[int],
    rrs: Stack,
    flag: Raster,
    product_flags: Mapping[str, xr.Variable],
    geolocation: Geolocation,
    chlorophyll: Raster | None = None,
) -> xr.Dataset:
    """Assemble a Scene. `time` is UTC, `rrs` is keyed by band in nm, and `chunks` is the file's tiling."""
    bands = sorted(bands)
    cube = _LazyCube(rrs, bands, shape, np.float32)
    ties = ("tie_row", "tie_column")
    own = {PROCESSOR_CHLA: lazy_variable(chlorophyll, shape, np.float32, {"units": "mg m-3"})} if chlorophyll else {}
    scene = xr.Dataset(
        {
            "Rrs": xr.Variable(("band", *PIXELS), indexing.LazilyIndexedArray(cube), {"units": "sr-1"}),
            "flag": lazy_variable(flag, shape, np.uint32, flag_attributes()),
            **product_flags,
            "tie_latitude": (ties, geolocation.tie_latitude),
            "tie_longitude": (ties, geolocation.tie_longitude),
            **own,
        },
        coords={
            "band": ("band", bands, {"units": "nm"}),
            "row": np.arange(shape[0]),
            "column": np.arange(shape[1]),
            "tie_row": geolocation.tie_rows,
            "tie_column": geolocation.tie_columns,
            "latitude": lazy_variable(geolocation.latitude, shape, np.float32, {"units": "degrees_north"}),
            "longitude": lazy_variable(geolocation.longitude, shape, np.float32, {"units": "degrees_east"}),
            "time": np.datetime64(time.replace(tzinfo=None), "ns"),
        },
        attrs=asdict(header),
    )
    scene.encoding.update(source=str(path), block=_block_shape(shape, chunks))
    return scene


def lazy_variable(raster: Raster, shape: tuple[int, int], dtype: DTypeLike, attrs: Mapping[str, object]) -> xr.Variable:
    """A (row, column) variable that reads only the window that is asked for."""
    cube = _LazyCube(partial(_only_layer, raster), [0], shape, dtype)
    return xr.Variable(("layer", *PIXELS), indexing.LazilyIndexedArray(cube), attrs)[0]


def _only_layer(raster: Raster, _: Sequence[int], rows: slice, columns: slice) -> np.ndarray:
    return raster(rows, columns)[None]


def is_scene(dataset: xr.Dataset) -> bool:
    """Whether a dataset is a Scene already."""
    return {"Rrs", "flag"} <= dataset.variables.keys() and "band" in dataset["Rrs"].dims


def check_shape(path: Path, shape: tuple[int, int]) -> None:
    """Refuse a raster too small to locate pixels in, or too large to be OLCI."""
    if min(shape) < 2 or shape[0] * shape[1] > _MAX_PIXELS:
        raise ChlaError(
            f"{path}: has {shape[0]} x {shape[1]} pixels. Give a scene of at least 2 x 2 and at most "
            f"{_MAX_PIXELS:,} pixels."
        )


def source_of(scene: xr.Dataset) -> str:
    """What to call a scene in a message."""
    return str(scene.encoding.get("source") or scene.attrs.get("product", "scene"))


def values_of(scene: xr.Dataset, name: str) -> np.ndarray:
    """All of a small variable. `scene[name]` would spend longer on gathering its coordinates."""
    return scene.variables[name].values


def require_bands(scene: xr.Dataset, bands: Sequence[int]) -> None:
    """Raise unless the scene has all these bands."""
    if missing := sorted(set(bands) - set(values_of(scene, "band").tolist())):
        raise ChlaError(
            f"{source_of(scene)}: lacks the band at {describe_bands(missing)}. "
            "Download or export the product again with all its bands."
        )


def block_shape(scene: xr.Dataset) -> tuple[int, int]:
    """Rows and columns that are best read together."""
    shape = (scene.sizes["row"], scene.sizes["column"])
    return scene.encoding.get("block") or _block_shape(shape, (1, shape[1]))


def _block_shape(shape: tuple[int, int], chunks: tuple[int, int]) -> tuple[int, int]:
    """Whole file chunks where they fit in memory, so that none is decompressed twice."""
    columns = min(shape[1], chunks[1] * max(1, _BLOCK_PIXELS // (chunks[0] * chunks[1])))
    rows = max(1, _BLOCK_PIXELS // columns)
    if chunks[0] <= 2 * rows:
        rows = chunks[0] * max(1, rows // chunks[0])
    return min(shape[0], rows), columns


class _LazyCube(BackendArray):
    """A stack of rasters behind xarray's interface for lazy arrays."""

    def __init__(self, stack: Stack, keys: Sequence[int], shape: tuple[int, int], dtype: DTypeLike) -> None:
        self.stack, self.keys, self.shape, self.dtype = stack, keys, (len(keys), *shape), np.dtype(dtype)

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER, self._read)

    def _read(self, key: tuple) -> np.ndarray:
        layers, rows, columns = (
            np.atleast_1d(np.arange(size)[part]) for size, part in zip(self.shape, key, strict=True)
        )
        if len(layers) and len(rows) and len(columns):
            window = (slice(int(axis.min()), int(axis.max()) + 1) for axis in (rows, columns))
            values = self.stack([self.keys[layer] for layer in layers], *window)
            if (np.diff(rows) != 1).any() or (np.diff(columns) != 1).any():
                values = values[:, (rows - rows.min())[:, None], columns - columns.min()]
            values = np.require(values, self.dtype, ["C", "W"])
        else:
            values = np.empty((len(layers), len(rows), len(columns)), self.dtype)
        return values[tuple(0 if isinstance(part, int | np.integer) else slice(None) for part in key)]
