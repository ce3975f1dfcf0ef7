"""Writing a map as Cloud Optimised GeoTIFF, CF NetCDF and a quick look, from one pass over its tiles."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import netCDF4
import numpy as np

from chla.files import COMPOSITE, scratch_beside
from chla.flags import count_values, flag_attributes, tally
from chla.geography import metres_per_unit
from chla.maps.colours import DISPLAY, display_layer, put_style
from chla.maps.geotiff import geotiff_writer
from chla.maps.grid import TILE, MapDescription, Tile, TileSink, projected_crs, tile_windows
from chla.maps.quicklook import quicklook_writer, true_colour_writer
from chla.maps.suffixes import GEOTIFF, NETCDF, QUICK_LOOK, STYLE, TRUE_COLOUR, suffixes_of
from chla.progress import track
from chla.scenes.netcdf import NETCDF_LOCK

_TIME_UNITS = {
    "units": "seconds since 1970-01-01 00:00:00",
    "calendar": "standard",
    "units_metadata": "leap_seconds: none",
}


def write_files(paths: Mapping[str, Path], description: MapDescription, tiles: Iterable[Tile]) -> dict[str, int]:
    """Write each suffix's format straight to its path, and count the cells by what their flags say."""
    writers = {
        GEOTIFF: geotiff_writer,
        NETCDF: netcdf_writer,
        QUICK_LOOK: quicklook_writer,
        TRUE_COLOUR: true_colour_writer,
    }
    histogram = Counter[int]()
    with ExitStack() as stack:
        sinks = [stack.enter_context(writers[suffix](path, description)) for suffix, path in paths.items()]
        for tile in track(tiles, "Gridding", len(tile_windows(description.grid))):
            histogram += count_values(tile.flag)
            for sink in sinks:
                sink(tile)
    return tally(histogram)


def write_map(stem: Path, formats: Sequence[str], description: MapDescription, tiles: Iterable[Tile]) -> list[Path]:
    """Write a composite and its quick look, which are returned, and its style. No file is named until all are whole."""
    paths = {suffix: Path(f"{stem}{suffix}") for suffix in suffixes_of(formats)}
    for path in paths.values():
        COMPOSITE.check_replaceable(path)
    with scratch_beside(next(iter(paths.values()))) as folder:
        drafts = {suffix: folder / f"draft{suffix}" for suffix in paths}
        write_files(drafts, description, tiles)
        if GEOTIFF in paths:
            put_style(Path(f"{stem}{STYLE}"), len(description.layers), folder)
        for suffix, draft in drafts.items():
            COMPOSITE.put(draft, paths[suffix])
    return list(paths.values())


@contextmanager
def netcdf_writer(path: Path, description: MapDescription) -> Iterator[TileSink]:
    """One (time, y, x) variable for each layer and for `flag`, with one time, so that dates concatenate."""

    def write(tile: Tile) -> None:
        layers = [*tile.values, display_layer(tile.values[0], tile.flag), tile.flag]
        for name, values in zip([*description.layers, *DISPLAY, "flag"], layers, strict=True):
            if not np.isnan(values).all():  # A chunk that is never written reads as fill.
                with _netcdf_library():
                    dataset[name][0, *tile.window] = values

    with _netcdf_library():
        dataset = netCDF4.Dataset(path, "w")
    try:
        with _netcdf_library():
            _define_axes(dataset, description)
            _define_layers(dataset, description)
        yield write
    finally:
        with _netcdf_library():
            dataset.close()


@contextmanager
def _netcdf_library() -> Iterator[None]:
    try:
        with NETCDF_LOCK:
            yield
    except RuntimeError as error:  # How netCDF4 reports a full disk.
        raise OSError(str(error)) from error


def _define_axes(dataset: netCDF4.Dataset, description: MapDescription) -> None:
    grid = description.grid
    # xarray then takes `crs` for a coordinate, and keeps one when it joins dates.
    dataset.setncatts({"Conventions": "CF-1.11", "coordinates": "crs", **description.attributes})
    unit = metres_per_unit(grid.crs)
    length = "m" if unit == 1 else f"{unit} m"
    x, y = grid.centres()
    axes = {
        "time": (np.array([_seconds(description.time)]), {"standard_name": "time", "axis": "T", **_TIME_UNITS}),
        "y": (y, {"standard_name": "projection_y_coordinate", "axis": "Y", "units": length}),
        "x": (x, {"standard_name": "projection_x_coordinate", "axis": "X", "units": length}),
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
        bounds[0] = [_seconds(description.time), _seconds(description.end)]
    dataset.createVariable("crs", "i4").setncatts(projected_crs(grid.crs).to_cf())


def _define_layers(dataset: netCDF4.Dataset, description: MapDescription) -> None:
    chunks = (1, *(min(TILE, size) for size in description.grid.shape))
    for name, attributes in {**description.layers, **DISPLAY, "flag": flag_attributes()}.items():
        kind = "u4" if name == "flag" else "f4"
        fill = False if name == "flag" else np.nan
        layer = dataset.createVariable(
            name, kind, ("time", "y", "x"), "zlib", complevel=1, chunksizes=chunks, fill_value=fill
        )
        layer.set_var_chunk_cache(size=1)  # Tiles are whole chunks, so a cache would only hold memory.
        layer.setncatts({**attributes, "grid_mapping": "crs"})
    dataset["chla_median"].ancillary_variables = " ".join([*list(description.layers)[1:], *DISPLAY, "flag"])
    dataset.set_auto_maskandscale(False)


def _seconds(time: np.datetime64) -> int:
    return int((time - np.datetime64("1970-01-01")) // np.timedelta64(1, "s"))
