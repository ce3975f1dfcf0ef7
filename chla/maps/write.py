"""Maps as Cloud Optimised GeoTIFF."""

import math
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from uuid import uuid4

import netCDF4
import numpy as np
import rasterio
import rasterio.shutil
from rasterio.enums import Resampling
from rasterio.io import DatasetWriter, MemoryFile
from rasterio.windows import Window

from chla.files import COMPOSITE, staged
from chla.flags import Flag, count_values, flag_attributes, tally
from chla.locks import NETCDF_LOCK
from chla.maps import GEOTIFF, NETCDF, QUICK_LOOK, STYLE, suffixes_of
from chla.maps.colours import qgis_style
from chla.maps.grid import TILE, MapDescription, Tile, TileSink, metres_per_unit, projected_crs
from chla.maps.quicklook import quicklook_writer
from chla.parallel import thread_count
from chla.progress import track

_CACHE_BYTES = 64 << 20  # GDAL's default is a share of all the machine's memory.


@contextmanager
def geotiff_writer(path: Path, description: MapDescription) -> Iterator[TileSink]:
    """One float32 band for each layer, then `flag`. NaN is nodata.

    GDAL makes a COG only by copying a whole raster, so tiles go to a draft first. Both are in memory, because GDAL
    does not always report a full disk.
    """
    grid, flag = description.grid, flag_attributes() | {"flag_masks": " ".join(str(bit.value) for bit in Flag)}
    layers: dict[str, dict] = {**description.layers, "flag": flag}
    halvings = max(0, math.ceil(math.log2(max(grid.shape) / TILE)))
    side = TILE // 2 if halvings else 16 * math.ceil(max(grid.shape) / 16)
    layout = {"driver": "GTiff", "tiled": True, "blockxsize": side, "blockysize": side, "bigtiff": "if_safer"}
    layout["num_threads"] = thread_count() if halvings else 1  # One block cannot be shared between threads.
    profile = {
        "count": len(layers), "dtype": "float32", "nodata": np.nan, "crs": grid.crs, "transform": grid.transform,
        "interleave": "band", "sparse_ok": True, "compress": "zstd" if halvings else "none", "zstd_level": 1, **layout,
    }  # fmt: skip

    def write(tile: Tile) -> None:
        is_blank = tile.is_blank
        for step, raster in rasters.items():
            cells = tile.flag[::step, ::step].astype(np.float32)
            window = Window(tile.window.columns.start // step, tile.window.rows.start // step, *cells.shape[::-1])
            raster.write(cells, len(layers), window=window)
            if not is_blank:  # A block that is never written reads as nodata.
                raster.write(tile.values[:, ::step, ::step], list(range(1, len(layers))), window=window)

    # GDAL finds a raster's overviews in its namesake with .ovr added. They take every other cell, as a mean of flags
    # or of quantiles would be neither. Taking the first from the tiles saves reading the draft back.
    folder = uuid4().hex
    with (
        rasterio.Env(GDAL_CACHEMAX=_CACHE_BYTES, GDAL_PAM_ENABLED=False, GDAL_DISABLE_READDIR_ON_OPEN=False),
        MemoryFile(dirname=folder, filename="draft.tif") as draft,
        MemoryFile(dirname=folder, filename="draft.tif.ovr") as halved,
        MemoryFile() as cog,
    ):
        with ExitStack() as stack:
            rasters = {}
            for step, file in [(1, draft), (2, halved)] if halvings else [(1, draft)]:
                height, width = (math.ceil(size / step) for size in grid.shape)
                rasters[step] = stack.enter_context(file.open(width=width, height=height, **profile))
            _describe(rasters[1], description.attributes, layers)
            yield write
            if halvings > 1:
                rasters[2].build_overviews([2**halving for halving in range(1, halvings)], Resampling.nearest)
        # This is what GDAL's COG driver ends with, but that refuses the small blocks that suit a small lake.
        rasterio.shutil.copy(
            draft.name, cog.name, copy_src_overviews=True, interleave="pixel", compress="deflate", zlevel=1, **layout
        )
        with path.open("wb") as file:
            shutil.copyfileobj(cog, file)


def _describe(raster: DatasetWriter, attributes: Mapping[str, str], layers: Mapping[str, Mapping]) -> None:
    raster.update_tags(**attributes)
    for band, (name, own) in enumerate(layers.items(), 1):
        raster.set_band_description(band, name)
        raster.set_band_unit(band, own.get("units", ""))
        raster.update_tags(band, **own)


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


_WRITERS = {GEOTIFF: geotiff_writer, NETCDF: netcdf_writer, QUICK_LOOK: quicklook_writer}


def write_map(
    stem: Path, formats: Sequence[str], description: MapDescription, tiles: Iterable[Tile]
) -> tuple[list[Path], dict[str, int]]:
    """Write a map, its quick look and its style. No file gets its name until all are complete.

    Returns:
        The map's files and quick look, and the count of cells by what their flags say.
    """
    paths = [stem.with_name(stem.name + suffix) for suffix in suffixes_of(formats)]
    for path in paths:
        COMPOSITE.check_replaceable(path)
    with ExitStack() as stack:
        counts = write_files(
            {path.suffix: stack.enter_context(COMPOSITE.writing(path)) for path in paths}, description, tiles
        )
        if "geotiff" in formats and not (style := stem.with_name(stem.name + STYLE)).exists():
            stack.enter_context(staged(style)).write_bytes(qgis_style())
    return paths, counts


def write_files(paths: Mapping[str, Path], description: MapDescription, tiles: Iterable[Tile]) -> dict[str, int]:
    """Write each suffix's format straight to its path, and count the cells by what their flags say."""
    histogram = Counter[int]()
    with ExitStack() as stack:
        sinks = [stack.enter_context(_WRITERS[suffix](path, description)) for suffix, path in paths.items()]
        for tile in track(tiles, "Gridding", math.prod(math.ceil(size / TILE) for size in description.grid.shape)):
            histogram += count_values(tile.flag)
            for sink in sinks:
                sink(tile)
    return tally(histogram)
