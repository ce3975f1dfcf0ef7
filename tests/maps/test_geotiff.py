import numpy as np
import pytest
import rasterio
import tifffile
from numpy.testing import assert_array_equal
from rio_cogeo.cogeo import cog_validate

from chla import ChlaError
from chla.maps.geotiff import geotiff_writer
from chla.maps.grid import Grid, MapDescription, Tile, tile_windows
from chla.maps.write import write_map


@pytest.mark.parametrize("shape", [(1, 1), (17, 512), (513, 3), (1025, 1100), (40, 2600)])
def test_gdal_reads_back_tiles_that_came_in_any_order(tmp_path, shape, caplog):
    rng, grid = np.random.default_rng(0), Grid("EPSG:2193", 1.8e6, 5.8e6, 300, shape)
    values, flag = rng.random((2, *shape), np.float32), rng.integers(0, 1 << 19, shape, np.uint32) & ~np.uint32(4)
    values[:, :512, 512:2100] = np.nan
    description = MapDescription(grid, np.datetime64("2024"), {"a": {"units": "1"}, "b": {}}, {"lake": "Taupō <&>"})
    windows, path = tile_windows(grid), tmp_path / "map.tif"

    with geotiff_writer(path, description) as write:
        for window in (windows[index] for index in rng.permutation(len(windows))):
            write(Tile(window, values[:, *window], flag[window]))

    expected = np.concatenate([values, values[:1], flag[None]])
    with rasterio.open(path) as raster:
        assert_array_equal(raster.read(), expected)
        assert (raster.transform, raster.crs.to_epsg(), raster.tags()["lake"]) == (grid.transform, 2193, "Taupō <&>")
        assert raster.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        assert raster.descriptions == (
            "a",
            "b",
            "display",
            "flag",
        )
        levels = len(raster.overviews(1))
    for level in range(levels):
        with rasterio.open(path, overview_level=level) as overview:
            assert_array_equal(overview.read(), expected[:, :: 2 << level, :: 2 << level])
            assert np.isnan(overview.nodata)
    assert 256 < max(shape) / 2**levels <= 512 or max(shape) <= 256
    assert cog_validate(path, strict=True) == (True, [], []) and not caplog.records
    data = path.read_bytes()
    with tifffile.TiffFile(path) as tiff:  # What the header promises GDAL, which relies on it over a network.
        for start, size in zip(tiff.pages[0].dataoffsets, tiff.pages[0].databytecounts, strict=True):
            assert int.from_bytes(data[start - 4 : start], "little") == size
            assert data[start + size : start + size + 4] == data[start + size - 4 : start + size]


@pytest.mark.parametrize("suffix", [".tif", ".nc", ".png"])
def test_a_single_map_replaces_its_own_files_and_no_others(tmp_path, suffix):
    grid = Grid("EPSG:2193", 1.8e6, 5.8e6, 300, (4, 4))
    layers = {name: {} for name in ("chla_median", "chla_lower", "chla_upper")}
    attributes = dict.fromkeys(["title", "platform", "processor", "model"], "") | {"interval": "0.9"}
    description = MapDescription(grid, np.datetime64("2024-01-01"), layers, attributes | {"history": "Made by chla 1"})
    tiles = [Tile(tile_windows(grid)[0], np.ones((3, 4, 4), np.float32), np.zeros((4, 4), np.uint16))]
    for _ in range(2):
        write_map(tmp_path / "a", ["geotiff", "netcdf"], description, tiles)
    (tmp_path / f"a{suffix}").write_text("mine")

    with pytest.raises(ChlaError, match="has been changed since chla wrote it"):
        write_map(tmp_path / "a", ["geotiff", "netcdf"], description, tiles)

    assert (tmp_path / f"a{suffix}").read_text() == "mine"


def test_a_crs_that_a_geotiff_would_lose_is_refused(tmp_path):
    grid = Grid("+proj=eqearth +lon_0=10 +datum=WGS84", 0, 0, 300, (4, 4))
    description = MapDescription(grid, np.datetime64("2024"), {"a": {}}, {})

    with pytest.raises(ChlaError, match="A GeoTIFF cannot hold the CRS"), geotiff_writer(tmp_path / "a", description):
        pass
