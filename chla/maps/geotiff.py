"""Maps as Cloud Optimised GeoTIFF."""

import math
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from uuid import uuid4

import numpy as np
import rasterio
import rasterio.shutil
from rasterio.enums import Resampling
from rasterio.io import DatasetWriter, MemoryFile
from rasterio.windows import Window

from chla.flags import Flag, flag_attributes
from chla.maps.description import MapDescription, TileSink
from chla.maps.tiles import TILE, Tile
from chla.parallel import thread_count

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


def geotiff_attributes(path: Path) -> dict[str, str]:
    with rasterio.open(path, driver="GTiff") as raster:
        return raster.tags()
