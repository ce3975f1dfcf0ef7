"""Level 1, from a small product that is written here with known reflectance, angles and smile."""

import os
import pickle
import shutil
from collections import Counter

import netCDF4
import numpy as np
import pytest
import shapely
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import chla
from chla import ChlaError, Flag, SceneSettings
from chla.atmosphere import BAND_CONSTANTS
from chla.bands import LEVEL1_BANDS, rhot_names
from chla.flags import has
from chla.geography import projected
from chla.lakes import Lake
from chla.scenes.find import find_products
from chla.scenes.netcdf import NetcdfFile
from chla.scenes.windows import Window, in_tiles, input_names, read_patch
from tests.scenes import formats as f
from tests.scenes import level1

SAID = SceneSettings(scene_time="2024-07-25T09:00")


@pytest.fixture(scope="module")
def efr(tmp_path_factory):
    return level1.write_product(tmp_path_factory.mktemp("level1"))


@pytest.fixture(scope="module")
def whole(efr):
    return chla.open_scene(efr).load()


def test_radiance_becomes_reflectance_at_each_bands_centre(whole):
    assert (whole.processor, whole.platform, whole.extent) == ("level-1", "S3B", "granule")
    assert "Rrs" not in whole and whole["toa_band"].values.tolist() == list(LEVEL1_BANDS.values())
    for band in (412, 443, 560, 665, 709, 779, 865):
        centre = BAND_CONSTANTS[band].centre_nm
        error = whole["rhot"].sel(toa_band=band).values[level1.CLEAR] - level1.over_water(centre)
        uncorrected = level1.over_water(centre + level1.SMILE_NM) - level1.over_water(centre)
        assert np.abs(error).max() < 0.25 * np.abs(uncorrected).max() + 5e-6  # Half a step of the packing.


def test_conditions_are_those_at_each_pixel(whole):
    truth = level1.angles(*np.indices(level1.SHAPE))
    turn = np.abs(truth["SAA"] - truth["OAA"]) % 360
    off_nadir = truth["OZA"] > 0.5

    assert_allclose(whole["sza"], truth["SZA"], atol=1e-4)
    assert_allclose(whole["vza"].values[:, :32], truth["OZA"][:, :32], atol=1e-4)
    # The sun's azimuth passes 180 degrees, and the satellite's flips between two tie points.
    assert_allclose(whole["raa"].values[off_nadir], np.minimum(turn, 360 - turn)[off_nadir], atol=1.0)
    assert_allclose(whole["pressure"], 898.75, atol=0.05)  # The standard atmosphere at 1,000 m.
    assert_allclose([whole["ozone"].mean(), whole["water_vapour"].mean()], [0.007, 18], rtol=1e-5)


def test_lakes_are_water_and_each_blank_has_its_reason(whole):
    flag = whole["flag"].values

    assert (flag[level1.CLEAR] == 0).all()
    assert (flag[level1.LAND] == Flag.LAND).all() and (flag[level1.POND] == Flag.LAND).all()
    assert (flag[level1.CLOUD] == Flag.CLOUD).all() and has(flag, Flag.CLOUD_EDGE).any()
    assert flag[level1.SATURATED] == flag[level1.NO_DETECTOR] == Flag.BAD_MEASUREMENT
    assert np.isnan(whole["rhot"].values[:, *level1.NO_DETECTOR]).all()


def test_any_window_gives_the_values_of_the_whole(efr, whole):
    scene = pickle.loads(pickle.dumps(chla.open_scene(efr)))
    rng = np.random.default_rng(0)

    for top, left in rng.integers(45, size=(6, 2)):
        window = Window(slice(top, top + 15), slice(left, left + 30))
        patch = read_patch(scene, ["rhot_681", "raa"], window)

        assert_array_equal(scene["flag"][window], whole["flag"][window])
        assert_array_equal(patch.flag, whole["flag"][window])
        assert_array_equal(patch.inputs["rhot_681"], whole["rhot"].sel(toa_band=681)[window])


def test_tiles_unpack_each_chunk_once_despite_the_screens_reach(efr, whole, monkeypatch):
    monkeypatch.setattr("chla.scenes.windows._BLOCK_PIXELS", level1.CHUNKS[0] * level1.CHUNKS[1])
    monkeypatch.setattr("chla.scenes.windows._TILE_SIDE", 30)
    reads = []
    read = NetcdfFile._read
    monkeypatch.setattr(NetcdfFile, "_read", lambda file, *what: reads.append(what) or read(file, *what))
    scene = chla.open_scene(efr)
    times_seen = np.zeros(level1.SHAPE, int)

    for tile, patch in in_tiles(scene, lambda tile: (tile, read_patch(scene, rhot_names(), tile))):
        assert_array_equal(patch.flag, whole["flag"][tile])
        assert_array_equal(patch.inputs["rhot_709"], whole["rhot"].sel(toa_band=709)[tile])
        times_seen[tile] += 1

    assert (times_seen == 1).all()
    for variable in ("Oa06_radiance", "detector_index", "quality_flags"):
        assert Counter(window.shape for name, window in reads if name == variable) == {level1.CHUNKS: 4}


def test_an_outline_outranks_the_coarse_mask_but_not_the_screen(efr, whole):
    rows, columns = level1.POND
    around = whole.isel(row=slice(rows.start - 2, rows.stop + 2), column=slice(columns.start - 2, columns.stop + 2))
    corners = shapely.multipoints(np.c_[around["longitude"].values.ravel(), around["latitude"].values.ravel()])
    lake = Lake("Pond", projected(corners.convex_hull, "EPSG:4326", "EPSG:32634"), "EPSG:32634")
    scene = chla.open_scene(efr)

    flag = read_patch(scene, [], Window(*map(slice, (0, 0), level1.SHAPE)), [lake]).flag

    assert (flag[level1.POND] == 0).all() and (flag[level1.LAND] == Flag.LAND).all()
    assert len(chla.pixel_matrix([scene], [560], [lake], quantity="rhot")) == flag[level1.POND].size


def test_a_zip_and_snaps_subset_read_like_the_folder(efr, whole, tmp_path):
    archive = shutil.make_archive(tmp_path / "a", "zip", efr.parent, efr.name)
    subset = f.write_netcdf(tmp_path / "subset.nc", level1.snap_subset(efr))

    xr.testing.assert_identical(chla.open_scene(archive), whole)
    for name in ("rhot", "flag", "raa", "pressure"):
        assert_allclose(chla.open_scene(subset)[name], whole[name], rtol=1e-6)


def test_what_else_a_real_product_holds_changes_nothing(efr, whole, tmp_path):
    product = shutil.copytree(efr, tmp_path / efr.name)
    shutil.copy(product / "Oa06_radiance.nc", product / "Oa06_radiance_unc.nc")
    (product / "removed_pixels.nc").write_text("never read")
    with netCDF4.Dataset(product / "instrument_data.nc", "a") as file:
        file.createVariable("relative_spectral_covariance", "f4", ("bands", "bands"))
    with netCDF4.Dataset(product / "tie_meteo.nc", "a") as file:
        file.createDimension("tie_pressure_levels", 25)
        file.createVariable("atmospheric_temperature_profile", "f4", tuple(file.dimensions))
    with netCDF4.Dataset(product / "tie_geometries.nc", "a") as file:
        for name, dtype in {"SZA": "u4", "OZA": "u4", "SAA": "i4", "OAA": "i4"}.items():
            file.renameVariable(name, f"unpacked_{name}")
            packed = file.createVariable(name, dtype, ("tie_rows", "tie_columns"))
            packed.scale_factor = 1e-6
            packed[:] = file[f"unpacked_{name}"][:]

    xr.testing.assert_allclose(chla.open_scene(product), whole, rtol=1e-5, atol=1e-6)


def test_since_april_2023_a_saturated_band_is_fill_and_only_one_that_matters_blanks_a_pixel(efr, tmp_path):
    product = shutil.copytree(efr, tmp_path / efr.name)
    with netCDF4.Dataset(product / "qualityFlags.nc", "a") as file:
        flags = file["quality_flags"]
        flags.flag_meanings = "partially_saturated saturated invalid fresh_inland_water land"
        flags.flag_masks = 2 ** np.array([19, 20, 25, 29, 31], "u4")
        flags[50, :3] |= 2 ** np.array([20, 20, 19], "u4")
    for column, name in enumerate(["Oa17_radiance", "Oa13_radiance"]):
        with netCDF4.Dataset(product / f"{name}.nc", "a") as file:
            file[name][50, column] = np.ma.masked

    flag = chla.open_scene(product)["flag"][50, :3].values

    assert flag.tolist() == [Flag.BAD_MEASUREMENT, 0, Flag.DOUBTFUL_REFLECTANCE]


def test_radiance_without_its_flux_or_with_stale_angles_is_refused(efr):
    subset = level1.snap_subset(efr)

    with pytest.raises(ChlaError, match="without the solar flux"):
        chla.open_scene(subset.drop_vars("solar_flux_band_6"))
    with pytest.raises(ChlaError, match="without the sun's angle"):
        chla.open_scene(subset.isel(x=slice(50, None)))


def test_a_saved_scene_and_a_users_own_mask_are_kept(efr, whole, tmp_path):
    edited = whole.copy(deep=True)
    edited["flag"].values[50, 70] |= np.uint32(Flag.MASKED_BY_USER)
    edited.to_netcdf(tmp_path / "saved.nc")
    everything = Window(*map(slice, (0, 0), level1.SHAPE))

    for scene in (edited, chla.open_scene(tmp_path / "saved.nc")):
        assert scene.processor == "level-1" and input_names(scene) == input_names(whole)
        assert_array_equal(read_patch(scene, [], everything).flag, edited["flag"])
        assert_array_equal(scene["rhot"], whole["rhot"])


def test_both_levels_of_one_overpass_stay_apart(efr, scene_path):
    products, _, failures = find_products([efr, scene_path])

    assert not failures and sorted(product.is_level_1 for product in products) == [False, True]
    assert "S3B OLCI, Level 1, collection 004" in str(chla.inspect(efr))
    assert "pressure 899 to 899 hPa" in str(chla.inspect(efr))


@pytest.mark.parametrize("absorbed_bands", [True, False])
def test_sentinel_hubs_bands_are_level_1_if_they_show_it_or_the_user_says_so(whole, gridded, tmp_path, absorbed_bands):
    for number, band in LEVEL1_BANDS.items():
        if absorbed_bands or number in f.NUMBERS:
            f.write_geotiff(tmp_path / f"B{number:02d}.tiff", whole["rhot"].sel(toa_band=[band]).values, gridded)
    f.write_geotiff(tmp_path / "SZA.tiff", whole["sza"].values[None], gridded)

    scene = chla.open_scene(tmp_path, SAID if absorbed_bands else SAID.model_copy(update={"scene_quantity": "rhot"}))

    assert scene.processor == "level-1" and input_names(scene)[-2:] == ["rhot_1020", "sza"]
    assert_array_equal(scene["rhot"].sel(toa_band=709), whole["rhot"].sel(toa_band=709))
    assert (scene["flag"].values[level1.CLEAR] == 0).all() and has(scene["flag"].values[level1.LAND], Flag.LAND).all()


@pytest.mark.parametrize(
    ("dataset", "bands", "angles"),
    [
        (f.c2rcc, [f"rtoa_{number}" for number in f.NUMBERS], {"SZA": 40, "OZA": 20, "SAA": 150, "OAA": -110}),
        (f.polymer, [f"Rtoa{nm}" for nm in f.POLYMER_NM], {"sza": 40, "vza": 20, "raa": 100, "ozone": 330}),
        (f.acolite, [f"rhot_{nm}" for nm in f.ACOLITE_NM], {"sza": 40, "vza": 20, "saa": 150, "vaa": 250}),
        (f.l2gen, [f"rhot_{nm}" for nm in f.POLYMER_NM], {"solz": 40, "senz": 20, "sola": 150, "sena": 50}),
    ],
)
def test_a_processors_own_top_of_the_atmosphere_comes_along_and_its_flags_stay(dataset, bands, angles, frame):
    made = dataset(frame)
    made = xr.merge(made.values(), combine_attrs="no_conflicts") if isinstance(made, dict) else made
    added = dict(zip(bands, level1.over_water(np.array(f.CENTRES)), strict=True)) | angles

    scene = chla.open_scene(made.assign({name: (f.YX, np.full(frame.wqsf.shape, added[name], "f4")) for name in added}))

    assert input_names(scene)[16:] == [*rhot_names(f.POLYMER_NM), "sza", "vza", "raa"]
    assert_allclose(scene["rhot"][:, 0, 0], level1.over_water(np.array(f.CENTRES)), rtol=1e-6)
    assert_allclose([scene[name][0, 0] for name in ("sza", "vza", "raa")], [40, 20, 100], rtol=1e-5)
    assert_array_equal(scene["flag"], chla.open_scene(made)["flag"])


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_in_place_of_a_band_is_refused_and_never_waited_for(efr, tmp_path):
    product = shutil.copytree(efr, tmp_path / efr.name)
    (product / "Oa08_radiance.nc").unlink()
    os.mkfifo(product / "Oa08_radiance.nc")

    with pytest.raises(ChlaError, match=r"Oa08_radiance\.nc: is a pipe"):
        chla.open_scene(product).load()


@pytest.mark.parametrize(
    ("name", "water_pixels", "green", "infrared"),
    [("ppetest", 400, 0.0706, 0.0161), ("ppetest2", 1422, 0.0634, 0.0149)],
)
def test_real_subsets_of_an_estuary(real_data, name, water_pixels, green, infrared):
    scene = chla.open_scene(real_data / f"level_1/rio_de_la_plata_efr/{name}.nc")

    water = ~has(scene["coarse_flag"].values, Flag.LAND)
    assert water.sum() == water_pixels and str(scene["time"].values).startswith("2018-01-08T12:59")
    # The expected medians are without the smile's correction.
    assert_allclose(
        np.median(scene["rhot"].sel(toa_band=[560, 865]).values[:, water], 1), [green, infrared], rtol=0.005
    )
    assert (scene["flag"].values[water] < 128).mean() > 0.9
    assert 1015 < scene["pressure"].median() < 1021 and 23 < scene["raa"].mean() < 25


def test_a_real_frame_that_snap_thinned_out(real_data):
    path = next((real_data / "scenes/refuse").glob("*EFR*"))

    scene = chla.open_scene(path)

    with netCDF4.Dataset(path) as file:
        expected = np.pi * file["Oa21_radiance"][:] / file["solar_flux_band_21"][:] / np.cos(np.radians(file["SZA"][:]))
    assert_allclose(scene["rhot"].sel(toa_band=1020), expected.filled(np.nan), rtol=1e-5)
    assert all(has(scene["flag"].values, reason).any() for reason in (Flag.LAND, Flag.CLOUD, Flag.BAD_MEASUREMENT))


@pytest.mark.parametrize(
    ("day", "darkest"), [("0605", [0.107, 0.054]), ("0606", [0.166, 0.102]), ("0624", [0.069, 0.025])]
)
def test_real_pixels_of_a_high_reservoir(real_data, day, darkest):
    scene = chla.open_scene(level1.of_pixel_table(real_data / "level_1/roodeplaat_efr/pixels.csv", day))

    rhot = scene["rhot"].sel(toa_band=[560, 865]).values[:, 0]
    assert_allclose(rhot[:, rhot[1].argmin()], darkest, atol=0.0008)
    assert (scene["coarse_flag"][0] == 0).sum() == {"0605": 49, "0606": 13, "0624": 38}[day]
    assert day == "0605" or 875 < scene["pressure"].median() < 895


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("earth_engine_alps/*.tif", "Earth Engine's exports.*rounded"),
        ("l1_headers_only/*EFR*", "no variable quality_flags.*S3A, 2021-10-21 07:38:27 UTC.*3749 x 4865"),
        ("l1_headers_only/*ERR*", "lacks qualityFlags.nc.*S3B, 2021-08-31 20:01:4.*15070 x 1217"),
    ],
)
def test_real_files_that_cannot_be_used_are_refused_with_the_cause(real_data, pattern, message):
    paths = list((real_data / "level_1").glob(pattern))

    assert paths
    for path in paths:
        with pytest.raises(ChlaError, match=message):
            chla.open_scene(path, SceneSettings(scene_bands="17,21,8,6,4", scene_time="2023-06-25"))


def test_a_simulated_err_product_is_level_1_and_says_that_it_is_simulated(tmp_path):
    chla.simulate(
        tmp_path / "s", chla.SimulationSettings(level=1, product="WRR", scenes=1, rows=40, columns=50, lakes=1)
    )

    (product,), *_ = find_products(tmp_path / "s/scenes")

    assert product.is_level_1 and product.is_simulated and product.is_coarse
    assert (product.open()["flag"] < 128).any()
