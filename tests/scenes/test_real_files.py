"""Real POLYMER and Sentinel Hub files, against their own libraries' values. C2RCC and WFR have files of their own."""

import netCDF4
import numpy as np
import pytest
import rasterio
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import chla
from chla import ChlaError, SceneSettings
from chla.bands import LEVEL2_BANDS, MODEL_BANDS
from chla.scenes.screen import bloom_like


def test_polymer_saved_by_snaps_band_maths(real_data):
    path = real_data / "scenes/polymer_brienz/oc3.nc"

    scene = chla.open_scene(path)

    assert (scene.processor, scene.platform, str(scene["time"].values)[:19]) == (
        "polymer",
        "S3B",
        "2022-05-21T09:48:53",
    )
    with netCDF4.Dataset(path) as file:
        assert_allclose(scene["Rrs"], [file[f"Rw{nm}"][:].filled(np.nan) / np.pi for nm in (665, 681, 709)], rtol=1e-6)
        assert_allclose([scene["longitude"], scene["latitude"]], np.meshgrid(file["lon"][:], file["lat"][:]), atol=4e-6)
    assert (scene["flag"] < 128).sum() == 237
    assert len(chla.pixel_matrix([scene], [665], chla.read_lakes(path.with_name("lake_brienz.geojson")))) == 202
    with pytest.raises(ChlaError, match=r"lacks the band at 400 nm \(Oa01\).*779 nm"):
        chla.pixel_matrix([scene], MODEL_BANDS)


def test_three_bands_of_another_processor_are_mapped_by_the_global_model(real_data, model, tmp_path):
    outcome = chla.map_scenes(real_data / "scenes/polymer_brienz/oc3.nc", tmp_path, model)

    assert len(outcome.files) and "not polymer" in str(outcome) and "without the bands at 400" in str(outcome)


def test_sentinel_hub_bands(real_data):
    folder = real_data / "scenes/sentinelhub_portodemouros"
    reading = SceneSettings(scene_quantity="rho_w", scene_time="2020-12-31T11:00")
    with pytest.raises(ChlaError, match=r"reading.scene_quantity.*reading.scene_time"):
        chla.open_scene(folder)
    with pytest.raises(ChlaError, match="gives one day"):
        chla.open_scene(folder, reading.model_copy(update={"scene_time": "name"}))

    scene = chla.open_scene(folder, reading)

    for number, band in LEVEL2_BANDS.items():
        with rasterio.open(folder / f"B{number:02d}.tiff") as raster:
            assert_allclose(scene["Rrs"].sel(band=band), raster.read(1) / np.pi, rtol=1e-6)
            x, y = raster.xy(*np.indices(raster.shape))
    assert_allclose([scene["longitude"].values.ravel(), scene["latitude"].values.ravel()], [x, y], atol=8e-6)
    clear = scene["flag"].values < 128
    assert clear.sum() == 4225 and (scene["Rrs"].values[:11, clear] < 0).any(0).sum() == 3881
    assert f"779 nm: {(scene['Rrs'].values[:13, clear] < 0).any(0).sum():,}" in str(
        chla.inspect(folder, reading=reading)
    )


def test_a_narrow_reservoirs_wooded_shores_are_no_blooms(real_data):
    reading = SceneSettings(scene_quantity="rho_w", scene_time="2020-12-31T11:00")
    scene = chla.open_scene(real_data / "scenes/sentinelhub_portodemouros", reading)

    flag = chla.load_model().predict(scene)["flag"].values

    assert bloom_like({f"Rrs_{band}": scene["Rrs"].sel(band=band).values for band in (665, 709, 754)}).sum() > 1000
    assert not (flag & chla.Flag.POSSIBLE_SURFACE_BLOOM).any()


def test_snaps_tie_points_give_the_positions_that_snap_itself_wrote(north_sea):
    dataset = xr.load_dataset(north_sea)

    scene = chla.open_scene(dataset.drop_vars(["lat", "lon"]))

    assert_allclose([scene["latitude"], scene["longitude"]], [dataset["lat"], dataset["lon"]], atol=2e-5)
    assert_array_equal(scene["flag"], chla.open_scene(north_sea)["flag"])


def test_acolites_real_layout_is_read_once_it_is_called_olci(real_data):
    """No real ACOLITE file of OLCI is at hand, so Sentinel-2's stands in for its names and attributes."""
    dataset = xr.load_dataset(next((real_data / "scenes/refuse").glob("*ACOLITE*")))

    scene = chla.open_scene(dataset.assign_attrs(sensor="S3A_OLCI"))

    assert_array_equal(scene["Rrs"].sel(band=560), dataset["Rrs_560"])
    assert scene.processor == "acolite" and scene["time"] == np.datetime64("2021-02-21T10:48:49.758931")
