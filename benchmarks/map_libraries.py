"""chla's own map code against the libraries that could replace it, in CPU seconds on simulated rasters.

It needs pyresample and rioxarray, and takes about a minute.
"""

import math
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
import numpy as np
import rasterio
import rasterio.shutil
import rioxarray
import scipy.special
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from pyresample import geometry, kd_tree
from rasterio.io import MemoryFile

from benchmarks.rivals import cog_options
from chla.arrays import erfc
from chla.flags import Flag
from chla.layers import describe_layers
from chla.maps.geotiff import geotiff_writer
from chla.maps.grid import TILE, Grid, MapDescription, Tile, tile_windows
from chla.maps.quicklook import quicklook_writer
from chla.maps.read import MapReader
from chla.maps.resample import NearestPixels
from chla.maps.stored import DISTRIBUTION_LAYERS, find_maps
from chla.settings import LayerSettings

CRS = "EPSG:32634"
ATTRIBUTES = {
    **dict.fromkeys(["title", "platform", "processor", "model", "history"], "simulated"),
    **{"interval": "0.9", "chla_format_version": "1", "time_coverage_start": "2024-07-25T09:00:00Z"},
}


def compare(task: str, library: str, ours: Callable[[], object], theirs: Callable[[], object], repeats: int) -> None:
    """Print the least time of each. They take turns, so that a busy spell of the machine hits both."""
    least = {ours: np.inf, theirs: np.inf}
    for job in [ours, theirs] * repeats:
        start = time.process_time()
        job()
        least[job] = min(least[job], time.process_time() - start)
    print(f"{task}: chla {least[ours]:.3g} s, {library} {least[theirs]:.3g} s.")


def simulated_map(side: int) -> tuple[MapDescription, list[Tile]]:
    """A square map. Its western two fifths are water, with values in half precision as chla's are."""
    grid = Grid(CRS, 300_000, 5_400_000, 300, (side, side))
    layers = describe_layers(LayerSettings())
    values = np.random.default_rng(0).lognormal(1, 0.3, (len(layers), side, side)).astype("f2").astype("f4")
    flag = np.zeros(grid.shape, np.uint32)
    flag[:, 2 * side // 5 :] = Flag.LAND
    values[:, flag > 0] = np.nan
    tiles = [Tile(window, values[:, *window], flag[window]) for window in tile_windows(grid)]
    return MapDescription(grid, np.datetime64("2024-07-25"), layers, ATTRIBUTES), tiles


def write_with(writer: Callable, path: Path, description: MapDescription, tiles: list[Tile]) -> None:
    with writer(path, description) as write:
        for tile in tiles:
            write(tile)


def write_with_cog_driver(path: Path, description: MapDescription, tiles: list[Tile]) -> None:
    """The driver only copies a whole raster, so tiles go to a compressed draft in memory."""
    grid = description.grid
    profile = {"driver": "GTiff", "height": grid.shape[0], "width": grid.shape[1], "count": len(description.layers) + 2}
    profile |= {"dtype": "float32", "nodata": np.nan, "crs": grid.crs, "transform": grid.transform, "tiled": True}
    profile |= {"interleave": "band", "sparse_ok": True, "compress": "zstd", "zstd_level": 1}
    with rasterio.Env(GDAL_CACHEMAX=64 << 20), MemoryFile() as draft:
        with draft.open(**profile) as raster:
            for tile in tiles:
                window = rasterio.windows.Window.from_slices(*tile.window)
                raster.write(tile.flag.astype(np.float32), raster.count, window=window)
                if not np.isnan(tile.values).all():
                    raster.write(
                        np.concatenate([tile.values, tile.values[:1]]), list(range(1, raster.count)), window=window
                    )
        halvings = max(0, math.ceil(math.log2(max(grid.shape) / TILE)))
        rasterio.shutil.copy(draft.name, path, overview_count=halvings, **cog_options())


def draw_with_matplotlib(path: Path, tile: Tile) -> None:
    figure = Figure(figsize=(10, 8.4), dpi=100)
    panels = figure.subplot_mosaic([["median", "median", "lower"], ["median", "median", "upper"]])
    for (name, axes), layer in zip(panels.items(), tile.values, strict=False):
        image = axes.imshow(layer, norm=LogNorm(0.3, 300), interpolation="nearest")
        axes.set(title=name, xticks=[], yticks=[])
    figure.colorbar(image, ax=list(panels.values()), orientation="horizontal")
    figure.savefig(path, pil_kwargs={"compress_level": 1})


def read_with_chla(folder: Path) -> None:
    maps, _ = find_maps([folder])
    with MapReader() as reader:
        for stored in maps:
            reader.read(stored, stored.grid)


def read_with_rioxarray(folder: Path) -> None:
    with rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR", GTIFF_SRS_SOURCE="GEOKEYS"):
        for path in folder.iterdir():
            with rioxarray.open_rasterio(path) as raster:
                raster[[raster.attrs["long_name"].index(name) for name in DISTRIBUTION_LAYERS]].load()


def over_batches(function: Callable, batches: np.ndarray) -> None:
    for batch in batches:
        function(batch)


def resampling(side: int) -> None:
    rows, columns = np.mgrid[:side, :side]
    longitude = (18 + 0.0036 * columns - 0.0008 * rows).astype(np.float32)
    latitude = (49 - 0.0026 * rows - 0.0005 * columns).astype(np.float32)
    grid = Grid.covering(NearestPixels(longitude, latitude).footprint.bounds(CRS), CRS, 300, "swath")
    height, width = grid.shape
    extent = (grid.west, grid.north - height * grid.cell, grid.west + width * grid.cell, grid.north)
    area = geometry.AreaDefinition("map", "map", "map", CRS, width, height, extent)

    def ours() -> None:
        nearest = NearestPixels(longitude, latitude)
        for window in tile_windows(grid):
            nearest.find(grid, window)

    def theirs() -> None:
        kd_tree.get_neighbour_info(geometry.SwathDefinition(longitude, latitude), area, 900, neighbours=1)

    compare(f"Nearest pixels of a swath of {side} x {side}", "pyresample", ours, theirs, 1)


@click.command(help=__doc__)
@click.option("--side", default=2000, show_default=True, help="Of the large raster, in cells. A frame has some 5000.")
def main(side: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "map.tif")
        lake = simulated_map(40)
        for task, simulated, repeats in ("a large map", simulated_map(side), 2), ("a lake's map", lake, 20):
            ours = partial(write_with, geotiff_writer, path, *simulated)
            compare(
                f"Writing {task}", "GDAL's COG driver", ours, partial(write_with_cog_driver, path, *simulated), repeats
            )

        picture = path.with_suffix(".png")
        ours = partial(write_with, quicklook_writer, picture, *lake)
        compare("A lake's quick look", "matplotlib", ours, partial(draw_with_matplotlib, picture, lake[1][0]), 5)

        folder = Path(scratch, "maps")
        folder.mkdir()
        for number in range(300):
            write_with(geotiff_writer, folder / f"{number}.tif", *lake)
        compare(
            "Reading 300 maps", "rioxarray", partial(read_with_chla, folder), partial(read_with_rioxarray, folder), 2
        )
    resampling(side)
    batches = np.random.default_rng(0).normal(0, 2, (200, 32_768)).astype(np.float32)
    ours, theirs = (partial(over_batches, function, batches) for function in (erfc, scipy.special.erfc))
    compare("The probability of one threshold, for a frame", "SciPy", ours, theirs, 3)


if __name__ == "__main__":
    main()
