"""Opening the files that chla's writers make: their grid, their attributes and windows of their layers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import netCDF4
import numpy as np
import pyproj
import rasterio
import rasterio.windows
from rasterio.errors import RasterioError

from chla.locks import NETCDF_LOCK
from chla.maps.grid import Grid
from chla.scenes.windows import Window

#: What the libraries raise for a file that they cannot read.
READ_ERRORS = (OSError, RuntimeError, RasterioError)
_GDAL = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",  # Listing the folder at each opening would make time quadratic.
    "GTIFF_SRS_SOURCE": "GEOKEYS",  # Checking the file's CRS against the EPSG registry is a third of an opening.
    "GDAL_CACHEMAX": 128 << 20,
}


@dataclass(frozen=True)
class Raster:
    """An open file.

    Attributes:
        grid: Gives None if the file is not on a north-up, projected grid of square cells.
        read: From names of layers and a window to float32 of shape (layers, rows, columns).
        describe: From the name of a layer to its attributes.
    """

    attributes: dict[str, str]
    layers: tuple[str, ...]
    grid: Callable[[], Grid | None]
    read: Callable[[Sequence[str], Window], np.ndarray]
    describe: Callable[[str], dict[str, str]]


def is_raster(name: str) -> bool:
    return name.lower().endswith((".tif", ".tiff", ".nc"))


def gdal_settings() -> rasterio.Env:
    """Files are to be opened and read inside this."""
    return rasterio.Env(**_GDAL)


def open_raster(path: Path) -> AbstractContextManager[Raster]:
    return _netcdf(path) if path.suffix.lower() == ".nc" else _geotiff(path)


@contextmanager
def _geotiff(path: Path) -> Iterator[Raster]:
    def grid() -> Grid | None:
        cell, turn, west, _, step, north = file.transform[:6]
        is_square = file.crs and not turn and np.isclose(cell, -step)
        return _grid(file.crs.to_wkt(), west, north, cell, file.shape) if is_square else None

    def read(names: Sequence[str], window: Window) -> np.ndarray:
        bands = [layers.index(name) + 1 for name in names]
        return file.read(bands, window=rasterio.windows.Window.from_slices(*window), out_dtype="float32")

    # Not `with`: that would enter a GDAL environment of its own, and files are not closed in the order of opening.
    file = rasterio.open(path, driver="GTiff")
    try:
        layers = file.descriptions
        yield Raster(file.tags(), layers, grid, read, lambda name: file.tags(layers.index(name) + 1))
    finally:
        file.close()


@contextmanager
def _netcdf(path: Path) -> Iterator[Raster]:
    def grid() -> Grid | None:
        with NETCDF_LOCK:
            if not {"x", "y", "crs"} <= set(file.variables) or "crs_wkt" not in file["crs"].ncattrs():
                return None
            x, y, wkt = file["x"][:], file["y"][:], file["crs"].crs_wkt
        if min(x.size, y.size) < 2 or not np.allclose([*np.diff(x), *-np.diff(y)], cell := float(x[1] - x[0])):
            return None
        return _grid(wkt, float(x[0]) - cell / 2, float(y[0]) + cell / 2, cell, (len(y), len(x)))

    def read(names: Sequence[str], window: Window) -> np.ndarray:
        with NETCDF_LOCK:
            return np.array([file[name][0, *window] for name in names], np.float32)

    def describe(name: str) -> dict[str, str]:
        with NETCDF_LOCK:
            return {key: value for key, value in vars(file[name]).items() if isinstance(value, str)}

    with NETCDF_LOCK:
        file = netCDF4.Dataset(path)
    try:
        with NETCDF_LOCK:
            file.set_auto_maskandscale(False)
            attributes = {name: str(value) for name, value in vars(file).items()}
            layers = tuple(name for name, layer in file.variables.items() if layer.ndim == 3 and len(layer) == 1)
        yield Raster(attributes, layers, grid, read, describe)
    finally:
        with NETCDF_LOCK:
            file.close()


def _grid(wkt: str, west: float, north: float, cell: float, shape: tuple[int, int]) -> Grid | None:
    crs = _crs_name(wkt)
    # Rounding makes the two formats of one map agree.
    return Grid(crs, round(west, 4), round(north, 4), round(cell, 7), shape) if crs and cell > 0 else None


@lru_cache(maxsize=256)
def _crs_name(wkt: str) -> str | None:
    crs = pyproj.CRS.from_wkt(wkt)
    if not crs.is_projected:
        return None
    return ":".join(code) if (code := crs.to_authority(min_confidence=90)) else wkt
