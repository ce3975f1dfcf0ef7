"""Faults that users of other tools have met with grids, encodings, threads and memory."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pyproj
import pytest
import rasterio
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import chla
from chla import Flag, MapSettings
from chla.maps.swath import scene_estimates
from tests.scenes import formats as f

BOTH = MapSettings(format=["geotiff", "netcdf"])


@pytest.fixture(scope="module")
def frame(scene_path):
    return f.Frame.of(scene_path)


def test_a_marked_pixel_lands_in_its_own_place_in_both_formats_and_flag_0_stays_a_value(frame, model, tmp_path):
    dataset = f.polymer(frame)
    dataset["bitmask"][30, 100] = 512
    longitude, latitude = frame.longitude[30, 100], frame.latitude[30, 100]

    tif, netcdf, _ = chla.map_scenes(
        dataset, tmp_path, model, settings=BOTH.model_copy(update={"resolution": 100})
    ).files

    with rasterio.open(tif) as raster:
        flag, expected = raster.read(raster.count, masked=True), pyproj.Proj(raster.crs.to_wkt())(longitude, latitude)
        marked = np.nonzero(flag.data.astype(int) & Flag.MASKED_BY_USER.value)
        assert np.isnan(raster.nodata) and not np.ma.is_masked(flag) and (flag == 0).any()
        in_tif = np.mean(raster.xy(*marked), axis=1)
    other = xr.load_dataset(netcdf)
    assert_array_equal(other["flag"][0], flag)
    assert_allclose([other["x"][marked[1]].mean(), other["y"][marked[0]].mean()], in_tif)
    assert np.hypot(*(in_tif - expected)) < 50


def test_joined_scenes_do_not_inherit_the_first_ones_packing(frame, tmp_path):
    packed = chla.open_scene(xr.open_dataset(f.write_netcdf(tmp_path / "a.nc", f.wfr_subset(frame))))
    beyond = chla.open_scene(f.polymer(replace(frame, rho_w=frame.rho_w * 400)))

    xr.concat([packed["Rrs"], beyond["Rrs"]], "time", coords="different", compat="equals").to_netcdf(tmp_path / "b.nc")

    assert_array_equal(xr.load_dataarray(tmp_path / "b.nc")[1], beyond["Rrs"])


def test_negative_reflectance_is_kept_mapped_and_counted(frame, model):
    dataset = f.polymer(frame)
    dataset["Rw400"] = -abs(dataset["Rw400"]) - 1e-4

    result = model.predict(chla.open_scene(dataset))

    assert np.isfinite(result["chla_median"].values[frame.usable]).all()
    assert_allclose(chla.open_scene(dataset)["Rrs"].sel(band=400), dataset["Rw400"] / np.pi, rtol=1e-6)


def test_inspect_counts_what_each_product_flag_takes(frame, scene_path):
    off_land = frame.has("WATER INLAND_WATER") | ~frame.has("LAND")

    text = str(chla.inspect(scene_path))

    assert f"Pixels: {frame.usable.sum():,} clear" in text
    for name, star in (("CLOUD", "*"), ("CLOUD_MARGIN", "*"), ("INLAND_WATER", "")):
        assert f" {name}{star} {(frame.has(name) & off_land).sum():,}" in text


@pytest.mark.parametrize("kind", ["netcdf", "geotiff"])
def test_many_threads_may_read_one_file(frame, tmp_path, kind):
    gridded = replace(frame, crs="EPSG:32634", transform=rasterio.Affine(300, 0, 4e5, 0, -300, 51e5))
    path = (
        f.write_netcdf(tmp_path / "a.nc", f.polymer(frame), compress=True)
        if kind == "netcdf"
        else f.write_geotiff(tmp_path / "a.tif", frame.rho_w, gridded, [f"Rw{nm}" for nm in f.POLYMER_NM])
    )
    scene = chla.open_scene(path, chla.SceneSettings(scene_time="2024-07-25"))

    with ThreadPoolExecutor(8) as pool:
        strips = list(pool.map(lambda top: scene["Rrs"][:, top : top + 3].values, range(0, 120, 3)))

    assert_allclose(np.concatenate(strips, axis=1), frame.rho_w / np.pi, rtol=1e-6)


def test_no_input_stays_open_and_a_map_that_is_open_can_be_replaced(frame, model, tmp_path):
    path = f.write_netcdf(tmp_path / "a.nc", f.polymer(frame))
    scene = chla.open_scene(path)
    model.predict(scene).to_netcdf(tmp_path / "swath.nc")
    first = chla.map_scenes(path, tmp_path / "maps", model, settings=BOTH).files[1]

    with xr.open_dataset(first) as old:
        f.write_netcdf(path, f.polymer(replace(frame, rho_w=frame.rho_w * 2)))  # HDF5 refuses a file that is open.
        assert chla.map_scenes(path, tmp_path / "maps", model, settings=BOTH).files[1] == first
        before = old["chla_median"].values

    assert not np.allclose(xr.load_dataset(first)["chla_median"], before, equal_nan=True)


def test_a_batch_lets_go_of_each_scene_and_its_estimates(frame, model, tmp_path, monkeypatch):
    days = [replace(frame, time=frame.time + timedelta(days=day)) for day in range(5)]
    paths = [f.write_netcdf(tmp_path / f"{day}.nc", f.polymer(each)) for day, each in enumerate(days)]
    earlier, still_held = [], []

    def watched(scene, estimator):
        gc.collect()
        # A thread may not yet have let go of the very last one.
        still_held.extend(each() for pair in earlier[:-1] for each in pair)
        swath = scene_estimates(scene, estimator)
        earlier.append([weakref.ref(scene), weakref.ref(swath)])
        return swath

    monkeypatch.setattr("chla.archive.job.scene_estimates", watched)
    chla.map_scenes(paths, tmp_path / "maps", model, workers=1)

    assert [each is None for each in still_held] == [True] * 12
