"""Maps as one lazy time cube."""

from uuid import uuid4

import dask.array
import numpy as np
import xarray as xr
from dask.array.core import normalize_chunks

from chla.errors import ChlaError
from chla.flags import flag_attributes
from chla.maps.grid import projected_crs
from chla.maps.rasters import gdal_settings, open_raster
from chla.maps.reader import MapReader, part_of
from chla.maps.repeats import Repeats
from chla.maps.stacks import Stack
from chla.maps.stored import simulated_label
from chla.scenes.windows import Window

_CHUNK = 1024  # Cells a side.


def time_cube(stack: Stack) -> xr.Dataset:
    """Dimensions (time, y, x), with each overpass once and the layers that all of the maps share."""
    stack.check_one_lake()
    overpasses, grid, first = Repeats(stack.maps).overpasses(stack.maps), stack.grid_for(stack.maps), stack.maps[0]
    if odd := next((stored for stored in stack.maps if stored["interval"] != first["interval"]), None):
        raise ChlaError(f"{odd.path}: has another --interval than {first.path}. Map them alike, or open them apart.")
    layers = [name for name in first.layers if name != "flag" and all(name in stored.layers for stored in stack.maps)]
    with gdal_settings(), open_raster(first.path) as raster:
        attributes = {name: raster.describe(name) for name in layers} | {"flag": flag_attributes()}
    names = list(attributes)

    def read(block_info: dict) -> np.ndarray:
        _, (step, _), rows, columns = block_info[None]["array-location"]
        with MapReader() as reader:
            part = part_of(grid, Window(slice(*rows), slice(*columns)))
            return reader.overpass(overpasses[step], part, layers=names)[0][:, None]

    chunks = normalize_chunks((-1, 1, _CHUNK, _CHUNK), (len(names), len(overpasses), *grid.shape))
    values = dask.array.map_blocks(read, chunks=chunks, meta=np.empty((0,) * 4, np.float32), name=f"maps-{uuid4()}")
    variables = {
        name: (("time", "y", "x"), layer.astype(np.uint32) if name == "flag" else layer, own | {"grid_mapping": "crs"})
        for (name, own), layer in zip(attributes.items(), values, strict=True)
    }
    best = [group[0] for group in overpasses]
    coordinates = {
        "time": np.array([stored.time.replace(tzinfo=None) for stored in best], "datetime64[ns]"),
        "y": grid.y(np.arange(grid.shape[0])),
        "x": grid.x(np.arange(grid.shape[1])),
        "crs": ((), 0, projected_crs(grid.crs).to_cf()),
        **{name: ("time", [stored[name] for stored in best]) for name in ("platform", "processor", "model")},
    }
    title = simulated_label(best) + "Chlorophyll-a"
    return xr.Dataset(variables, coordinates, {"title": title, "lake": stack.lake, "interval": first["interval"]})
