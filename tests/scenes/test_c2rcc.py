import netCDF4
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import chla
from chla import ChlaError, Flag
from tests.scenes import formats as f

VALID, CLOUD_RISK = -(2**31), 8


def write_c2rcc(path, prefix="rhow", numbers=(*range(1, 13), 16, 17, 18, 21), **attrs):
    """A made-up export on a latitude-longitude grid, without IdePix or wavelengths."""
    flags = np.array([[VALID, VALID | CLOUD_RISK], [0, VALID], [VALID, VALID]], np.int32)
    meanings = {"flag_meanings": "Cloud_risk Valid_PE", "flag_masks": np.array([CLOUD_RISK, VALID], np.int32)}
    bands = {f"{prefix}_{n}": (("lat", "lon"), np.where(flags, 0.001 * n, 0).astype("f4")) for n in numbers}
    dataset = xr.Dataset(
        {**bands, "c2rcc_flags": (("lat", "lon"), flags, meanings)},
        {"lat": [47.006, 47.003, 47.0], "lon": [8.0, 8.004]},
        {"start_date": "05-MAY-2021 09:30:00.5", **attrs},
    )
    dataset.to_netcdf(path)
    return path


def test_water_reflectance_is_divided_by_pi_and_zero_is_no_value(tmp_path):
    scene = chla.open_scene(write_c2rcc(tmp_path / "a.nc"))

    assert_allclose(scene["Rrs"].sel(band=779)[:2, 0], [0.016 / np.pi, np.nan], rtol=1e-6)
    assert scene["flag"].values.tolist() == [[0, Flag.CLOUD], [Flag.NO_REFLECTANCE, 0], [0, 0]]
    assert_allclose([scene["latitude"][2, 1], scene["longitude"][2, 1]], [47.0, 8.004])
    assert scene["time"] == np.datetime64("2021-05-05T09:30:00.5")


def test_a_stated_missing_value_holds_beside_zero(tmp_path):
    dataset = xr.load_dataset(write_c2rcc(tmp_path / "a.nc"))
    dataset["rhow_16"][0, 0] = 9999
    dataset["rhow_16"].attrs["missing_value"] = 9999

    assert np.isnan(chla.open_scene(dataset)["Rrs"].sel(band=779)[:2, 0]).all()


def test_a_date_among_the_data_is_not_the_scenes_time(tmp_path):
    dataset = xr.load_dataset(write_c2rcc(tmp_path / "a.nc")).assign(processed=np.datetime64("2023-01-02T03", "ns"))

    assert chla.open_scene(dataset)["time"] == np.datetime64("2021-05-05T09:30:00.5")


def test_a_square_scene_with_one_array_transposed_is_refused(tmp_path):
    square = xr.load_dataset(write_c2rcc(tmp_path / "a.nc")).isel(lat=slice(2))

    with pytest.raises(ChlaError, match=r"c2rcc_flags has the axes \('lon', 'lat'\)"):
        chla.open_scene(square.assign(c2rcc_flags=square["c2rcc_flags"].T))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"numbers": range(1, 11)}, "cannot be identified"),
        ({"product_type": "C2RCC_MERIS"}, "MERIS"),
        ({"start_date": "soon"}, "start_date"),
    ],
)
def test_other_sensors_and_unknown_times_are_refused(tmp_path, changes, message):
    with pytest.raises(ChlaError, match=message):
        chla.open_scene(write_c2rcc(tmp_path / "a.nc", **changes))


def test_real_scene_gives_its_clear_spectra_undivided(north_sea):
    scene = chla.open_scene(north_sea)

    clear = scene["flag"].values < 128
    assert clear.sum() == 2641
    with netCDF4.Dataset(north_sea) as file:
        assert_array_equal(scene["Rrs"].sel(band=560), file["rrs_6"][:])
    assert np.median(chla.pixel_matrix([scene], [560])) == pytest.approx(0.00164, abs=1e-5)
    assert str(scene["time"].values).startswith("2017-04-15T10:01:35")


def test_real_scenes_without_a_clear_pixel_say_so(north_sea):
    assert str(chla.inspect(north_sea.parent)).count("no clear pixel") == 2


@pytest.mark.parametrize(("pattern", "message"), [("*ACOLITE*", "Sentinel-2"), ("*C2RCC*", "Sentinel-2")])
def test_real_files_of_other_kinds_are_refused_by_name(real_data, pattern, message):
    with pytest.raises(ChlaError, match=f"{message}.*chla needs OLCI's bands"):
        chla.open_scene(next((real_data / "scenes/refuse").glob(pattern)))


def test_only_level_1s_own_land_gives_way_to_inland_water(frame):
    """IdePix has spared the lakes already, so its land inside one is shore."""
    dataset = f.c2rcc(frame)
    inland = np.full(frame.wqsf.shape, 2**31 + 2**29, "u4")
    dataset["quality_flags"] = f.flag_variable(inland, {"land": 2**31, "fresh_inland_water": 2**29})
    dataset["pixel_classif_flags"].values[frame.usable] = 1024

    with_idepix = chla.open_scene(dataset)["flag"].values
    without_idepix = chla.open_scene(dataset.drop_vars("pixel_classif_flags"))["flag"].values

    assert (with_idepix[frame.usable] == Flag.LAND).all() and (without_idepix[frame.usable] == 0).all()
