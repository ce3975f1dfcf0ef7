import os
import subprocess
import sys
import warnings
from pathlib import Path
from xml.etree import ElementTree

import geopandas
import numpy as np
import pytest
import rasterio
import rasterio.features
import rioxarray  # noqa: F401
import shapely
import xarray as xr
from matplotlib import colormaps
from matplotlib.colors import LogNorm, to_rgb
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from pyproj import Transformer
from rio_cogeo.cogeo import cog_validate
from scipy.spatial import KDTree

import chla
from chla import ChlaError, Flag, MapSettings
from chla.flags import has

BOTH = ["geotiff", "netcdf"]
LAYERS = ("chla_median", "chla_lower", "chla_upper", "p_above_12", "p_above_24")


def read(path):
    with rasterio.open(path) as raster:
        return dict(zip(raster.descriptions, raster.read(), strict=True)), raster.transform, raster.crs


@pytest.fixture(scope="module", params=["simulated", "real"])
def mapped(request, model, tmp_path_factory):
    """A scene and its three files. The simulated one is fine enough to need tiles and overviews."""
    is_real = request.param == "real"
    path = request.getfixturevalue("north_sea" if is_real else "scene_path")
    settings = MapSettings(format=BOTH, resolution=None if is_real else 40)
    return path, *chla.map_scenes(path, tmp_path_factory.mktemp("map"), model, settings=settings).files


def test_cells_hold_the_estimate_of_their_nearest_pixel(mapped, model):
    path, tif, *_ = mapped
    swath = model.predict(chla.open_scene(path)).compute()
    layers, transform, crs = read(tif)
    to_grid = Transformer.from_crs(4326, crs.to_wkt(), always_xy=True)
    pixels = np.stack(
        to_grid.transform(*(swath[name].values.ravel().astype(float) for name in ("longitude", "latitude"))), -1
    )

    rows, columns = np.nonzero(layers["flag"] != Flag.OUTSIDE_SWATH)
    distance, index = KDTree(pixels).query(np.stack(transform @ (columns + 0.5, rows + 0.5), -1), k=2)

    plain = distance[:, 1] - distance[:, 0] > 25  # Not all but tied between two pixels.
    assert distance[:, 0].max() < 215 and plain.mean() > 0.75
    del layers["display"]
    for name, layer in layers.items():
        assert_allclose(layer[rows, columns][plain], swath[name].values.ravel()[index[plain, 0]], rtol=1e-3, atol=1e-7)
    inside = rasterio.features.geometry_mask(
        [shapely.MultiPoint(pixels).convex_hull.buffer(-50)], layers["flag"].shape, transform, invert=True
    )
    assert not (layers["flag"][inside] == Flag.OUTSIDE_SWATH).any()


def test_gdal_and_xarray_read_the_same_map_from_both_formats(mapped):
    _, tif, netcdf, _ = mapped
    layers, transform, crs = read(tif)

    dataset = xr.load_dataset(netcdf, decode_coords="all")

    assert tuple(layers)[:5] == LAYERS and set(dataset.data_vars) == set(layers)
    for name, layer in layers.items():
        assert_array_equal(dataset[name][0], layer)
    assert dataset["flag"].dtype == np.uint32 and dataset.rio.transform() == transform and dataset.rio.crs == crs
    with rasterio.open(f"netcdf:{netcdf}:chla_median") as raster:
        assert raster.transform == transform and raster.crs == crs
        assert_array_equal(raster.read(1), layers["chla_median"])


def test_standard_checkers_pass(mapped):
    _, tif, netcdf, _ = mapped
    checker = [Path(sys.executable).with_name("compliance-checker"), "--test=cf:1.11", "--criteria=strict", netcdf]

    assert cog_validate(tif, strict=True) == (True, [], [])
    report = subprocess.run(checker, capture_output=True, text=True)
    assert report.returncode == 0, report.stdout


def test_maps_say_what_they_are(mapped, model):
    path, tif, netcdf, png = mapped
    time = chla.open_scene(path)["time"].values.astype("datetime64[s]")

    with rasterio.open(tif) as raster:
        tags, units = raster.tags(), raster.units

    assert (tags["source"], tags["model"], tags["time_coverage_start"]) == (path.name, model.fingerprint, f"{time}Z")
    assert units[:4] == ("mg m-3",) * 3 + ("1",) and "imulated data" in tags["title"]
    assert xr.load_dataset(netcdf)["time"].values == [time]
    assert len(Image.open(png).crop((20, 92, 660, 600)).getcolors()) > 20


def test_the_stored_parameters_give_back_the_bounds(mapped):
    layers, *_ = read(mapped[1])

    upper = layers["chla_median"] * np.exp(layers["spread_above"] + 0.64485 * layers["spread_far_above"])

    assert_allclose(layers["chla_upper"], upper.clip(max=60_000), rtol=5e-3)


def test_lake_maps_are_clipped_and_all_dates_stack(quickstart, simulated):
    lake = geopandas.read_file(simulated / "lakes.geojson").head(1)
    maps = [read(path) for path in sorted((quickstart / "maps/Simulated_Lake_A").glob("*.tif"))]
    layers, transform, crs = maps[0]
    outline, flag = lake.to_crs(crs).geometry[0], layers["flag"].astype(np.uint32)

    def inside(shape):
        return rasterio.features.geometry_mask([shape], flag.shape, transform, invert=True)

    assert len(maps) == 12 and {(each[1], each[0]["flag"].shape) for each in maps} == {(transform, flag.shape)}
    assert (crs.to_epsg(), transform.a, transform.c % 300, transform.f % 300) == (32634, 300, 0, 0)
    assert_array_equal(flag != Flag.OUTSIDE_LAKE, inside(outline))
    assert_array_equal(np.isfinite(layers["chla_median"]), flag < 128)
    assert has(flag, Flag.NEAR_SHORE)[inside(outline.difference(outline.buffer(-290)))].all()
    assert not has(flag, Flag.NEAR_SHORE)[inside(outline.buffer(-800))].any()


def test_outlines_in_a_northing_first_crs_give_the_same_map(simulated, scene_path, model, tmp_path):
    lake = geopandas.read_file(simulated / "lakes.geojson").head(1)
    for code in (4326, 3035):
        lake.to_crs(code).to_file(tmp_path / f"{code}.gpkg")

    one, other = (
        chla.map_scenes(scene_path, tmp_path / name, model, tmp_path / f"{name}.gpkg").files[0]
        for name in ("4326", "3035")
    )

    assert read(one)[1] == read(other)[1]
    assert_array_equal(read(one)[0]["chla_median"], read(other)[0]["chla_median"])


def test_a_lake_on_the_antimeridian_gets_a_small_complete_map(model, tmp_path):
    settings = chla.SimulationSettings(scenes=1, rows=50, columns=50, lakes=1, cloud=0, longitude=180, latitude=-17)
    chla.simulate(tmp_path / "s", settings)

    layers, *_ = read(
        chla.map_scenes(tmp_path / "s/scenes", tmp_path / "m", model, tmp_path / "s/lakes.geojson").files[0]
    )

    truth = xr.load_dataset(next((tmp_path / "s/truth").iterdir()))
    assert np.ptp(truth["longitude"].values[truth["lake"].values == 1]) > 359
    assert max(layers["flag"].shape) < 60 and not (layers["flag"] == Flag.OUTSIDE_SWATH).any()
    assert (layers["flag"] != Flag.OUTSIDE_LAKE).sum() == pytest.approx(
        0.882 * (truth["lake"].values == 1).sum(), rel=0.05
    )


def test_odd_names_stay_text_and_inside_the_folder(simulated, scene_path, model, tmp_path):
    names = ["../../evil", '=A1 <b>"Rotokākahi"</b>', "mud", "MUD", None]
    geopandas.read_file(simulated / "lakes.geojson").assign(name=names).to_file(tmp_path / "lakes.gpkg")

    files = chla.map_scenes(scene_path, tmp_path / "maps", model, tmp_path / "lakes.gpkg").files[::2]

    assert len({path.parent.name.casefold() for path in files}) == 5
    assert {path.resolve().parents[1] for path in files} == {(tmp_path / "maps").resolve()}
    with rasterio.open(files[1]) as raster:
        assert raster.tags()["lake"] == names[1]


def test_a_failure_midway_leaves_nothing(scene_path, model, tmp_path, monkeypatch):
    def full_disk(*arguments, **options):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)

    with pytest.raises(ChlaError, match="No space left"):
        chla.map_scenes(scene_path, tmp_path / "new/maps", model, settings=MapSettings(format=BOTH))
    assert list(tmp_path.iterdir()) == []


def test_a_lakes_netcdf_maps_open_as_one_time_cube(simulated, model, tmp_path):
    scenes = sorted((simulated / "scenes").iterdir())[4:7]
    geopandas.read_file(simulated / "lakes.geojson").head(1).to_file(tmp_path / "lake.gpkg")
    files = chla.map_scenes(scenes, tmp_path, model, tmp_path / "lake.gpkg", MapSettings(format=BOTH)).files
    times = sorted(chla.open_scene(scene)["time"].values.astype("datetime64[s]") for scene in scenes)

    with warnings.catch_warnings(action="error"), xr.open_mfdataset(f"{files[1].parent}/*.nc") as cube:
        assert cube["chla_median"].dims == ("time", "y", "x") and list(cube["time"].values) == times
        assert cube["flag"].dtype == np.uint32 and cube["crs"].shape == ()
        assert cube["chla_median"].rio.crs == read(files[0])[2]
        assert_array_equal(cube["chla_upper"], [read(path)[0]["chla_upper"] for path in files[::3]])


def test_the_qgis_style_shows_the_median_and_masked_scum_in_the_quick_looks_colours(scene_path, model, tmp_path):
    tif = chla.map_scenes(scene_path, tmp_path, model, settings=MapSettings(threshold=[5, 10, 20])).files[0]
    layers, *_ = read(tif)
    renderer = ElementTree.parse(tif.with_suffix(".qml")).find("pipe/rasterrenderer")
    values = [float(item.get("value")) for item in renderer.iter("item")]
    colours = np.array([to_rgb(item.get("color")) for item in renderer.iter("item")])

    # QGIS leaves NaN undrawn, and blends linearly between the stops, which it takes to be in order.
    band = list(layers.values())[int(renderer.get("band")) - 1]
    drawn = np.stack([np.interp(band, values, channel) for channel in colours.T], -1)

    flag = layers["flag"].astype(np.uint32)
    is_scum = has(flag, Flag.POSSIBLE_SURFACE_BLOOM) & (flag >= 128)
    assert renderer.get("type") == "singlebandpseudocolor" and values == sorted(values) and is_scum.sum() > 5
    assert (drawn[is_scum] == to_rgb(chla.MapColours().blanks["possible surface bloom"])).all()
    assert np.isnan(band[(flag >= 128) & ~is_scum]).all()
    expected = colormaps["viridis"](LogNorm(0.3, 300, clip=True)(layers["chla_median"][flag < 128]))
    assert_allclose(drawn[flag < 128], expected[:, :3], atol=0.04)


def test_a_crs_may_be_given_by_its_title(scene_path, model, tmp_path):
    files = chla.map_scenes(scene_path, tmp_path, model, settings=chla.MapSettings(crs="WGS 84 / UTM zone 33N")).files

    assert read(files[0])[2].to_epsg() == 32633
