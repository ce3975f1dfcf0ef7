"""Maps as CF NetCDF."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import netCDF4
import numpy as np

from chla.flags import flag_attributes
from chla.locks import NETCDF_LOCK
from chla.maps.description import MapDescription, TileSink
from chla.maps.grid import metres_per_unit, projected_crs
from chla.maps.tiles import TILE, Tile

_DIMENSIONS = ("time", "y", "x")


@contextmanager
def netcdf_writer(path: Path, description: MapDescription) -> Iterator[TileSink]:
    """One (time, y, x) variable for each layer and for `flag`, with one time, so that dates concatenate."""

    def write(tile: Tile) -> None:
        with _library():
            dataset["flag"][0, *tile.window] = tile.flag
            if not tile.is_blank:  # A chunk that is never written reads as fill.
                for name, values in zip(description.layers, tile.values, strict=True):
                    dataset[name][0, *tile.window] = values

    with _library():
        dataset = netCDF4.Dataset(path, "w")
    try:
        with _library():
            _define(dataset, description)
        yield write
    finally:
        with _library():
            dataset.close()


@contextmanager
def _library() -> Iterator[None]:
    try:
        with NETCDF_LOCK:
            yield
    except RuntimeError as error:  # How netCDF4 reports a full disk.
        raise OSError(str(error)) from error


def _define(dataset: netCDF4.Dataset, description: MapDescription) -> None:
    grid = description.grid
    # xarray then takes `crs` for a coordinate, and keeps one when it joins dates.
    dataset.setncatts({"Conventions": "CF-1.11", "coordinates": "crs", **description.attributes})
    unit = metres_per_unit(grid.crs)
    length = "m" if unit == 1 else f"{unit} m"
    time = {
        "units": "seconds since 1970-01-01 00:00:00",
        "calendar": "standard",
        "units_metadata": "leap_seconds: none",
    }
    axes = {
        "time": (np.array([_seconds(description.time)]), {"standard_name": "time", "axis": "T", **time}),
        "y": (
            grid.y(np.arange(grid.shape[0])),
            {"standard_name": "projection_y_coordinate", "axis": "Y", "units": length},
        ),
        "x": (
            grid.x(np.arange(grid.shape[1])),
            {"standard_name": "projection_x_coordinate", "axis": "X", "units": length},
        ),
    }
    for name, (values, attributes) in axes.items():
        dataset.createDimension(name, len(values))
        axis = dataset.createVariable(name, "f8", (name,))
        axis.setncatts(attributes)
        axis[:] = values
    if description.end is not None:
        dataset.createDimension("bounds", 2)
        dataset["time"].bounds = "time_bounds"
        bounds = dataset.createVariable("time_bounds", "f8", ("time", "bounds"))
        bounds[0] = _seconds(description.time), _seconds(description.end)
    dataset.createVariable("crs", "i4").setncatts(projected_crs(grid.crs).to_cf())

    chunks = (1, *(min(TILE, size) for size in grid.shape))
    for name, layer_attributes in {**description.layers, "flag": flag_attributes()}.items():
        kind, fill = ("u4", False) if name == "flag" else ("f4", np.nan)
        layer = dataset.createVariable(name, kind, _DIMENSIONS, "zlib", complevel=1, chunksizes=chunks, fill_value=fill)
        layer.set_var_chunk_cache(size=1)  # Tiles are whole chunks, so a cache would only hold memory.
        layer.setncatts({**layer_attributes, "grid_mapping": "crs"})
    dataset["chla_median"].ancillary_variables = " ".join([*list(description.layers)[1:], "flag"])
    dataset.set_auto_maskandscale(False)


def _seconds(time: np.datetime64) -> int:
    return int((time - np.datetime64("1970-01-01")) // np.timedelta64(1, "s"))


def netcdf_attributes(path: Path) -> dict[str, str]:
    with _library(), netCDF4.Dataset(path) as dataset:
        return vars(dataset)
