import re
from dataclasses import replace

import numpy as np
import pyproj
import pytest
import rasterio
from affine import Affine
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.ndimage import distance_transform_cdt

import chla
from chla import ChlaError, Flag, SceneSettings
from chla.scenes.find import find_products
from tests.scenes import formats as f


def said(**changes):
    return SceneSettings(**{"scene_quantity": "rho_w", "scene_time": "2024-07-25T10:58+02:00", **changes})


@pytest.fixture(scope="module")
def band_files(gridded, tmp_path_factory):
    return f.write_band_files(tmp_path_factory.mktemp("bands"), gridded)


def test_what_the_files_do_not_say_is_asked_for_at_once(band_files):
    with pytest.raises(ChlaError, match=r"\*\.tiff: does not say.*reading.scene_quantity.*reading.scene_time"):
        chla.open_scene(band_files)

    rho_w, rrs = (chla.open_scene(band_files, said(scene_quantity=each)) for each in ("rho_w", "rrs"))

    assert_allclose(rrs["Rrs"], np.pi * rho_w["Rrs"], rtol=1e-6)
    assert rrs["time"] == np.datetime64("2024-07-25T08:58")


def test_a_files_own_word_beats_the_options(frame):
    scene = chla.open_scene(f.polymer(frame), said(scene_quantity="rrs", scene_time="2020-01-01"))

    assert_allclose(scene["Rrs"], frame.rho_w / np.pi, rtol=1e-6)
    assert scene["time"] == np.datetime64("2024-07-25T08:58:25")


def test_band_files_given_one_by_one_are_one_scene_marked_as_unscreened(band_files, gridded):
    (product,), notes, _ = find_products(sorted(band_files.iterdir()), said())

    beside_a_gap = distance_transform_cdt(gridded.usable, "chessboard") == 1
    expected = np.where(gridded.usable, Flag.DOUBTFUL_REFLECTANCE + beside_a_gap, Flag.NO_REFLECTANCE)
    assert_array_equal(product.open()["flag"], expected)
    assert_array_equal(product.open()["flag"][50:70, 40:60], expected[50:70, 40:60])
    assert len(product.inputs) == 16 and len(notes) == 1 and "no flags" in notes[0]


def test_many_dates_in_one_folder_take_their_times_from_their_names(gridded, tmp_path):
    for day in ("2024-07-25", "2024-07-28"):
        f.write_band_files(tmp_path, gridded, f"{day}-00_00_{day}-23_59_Sentinel-3_OLCI_L2_B{{:02d}}_(Raw).tiff")
    f.write_geotiff(tmp_path / "openEO_2024-08-01Z.tif", f.masked(gridded), gridded, f.B_NAMES)
    f.write_geotiff(tmp_path / "20240803T091500/response.tiff", f.masked(gridded), gridded, f.B_NAMES)

    products, *_ = find_products(tmp_path, said(scene_time="name"))

    # 10:00 solar time at 20 degrees east.
    expected = ["2024-07-25T08:40", "2024-07-28T08:40", "2024-08-01T08:40", "2024-08-03T09:15"]
    assert [str(product.time)[:16] for product in products] == expected
    with pytest.raises(ChlaError, match="one time, but 4 scenes"):
        find_products(tmp_path, said())


def test_a_stack_without_names_needs_its_bands_listed(gridded, tmp_path):
    path = f.write_geotiff(tmp_path / "response.tiff", np.r_[f.masked(gridded)[::-1], gridded.rho_w[:1]], gridded)

    for listed in (None, "1-12"):
        with pytest.raises(ChlaError, match=r"does not name its 17 bands.*reading.scene_bands"):
            chla.open_scene(path, said(scene_bands=listed))
    scene = chla.open_scene(path, said(scene_bands="21,18,17,16,12,11,10,9,8,7,6,5,4,3,2,B01,dataMask"))

    assert_allclose(scene["Rrs"], f.masked(gridded) / np.pi, rtol=1e-6)


def test_windows_of_an_interleaved_stack_read_alike_in_any_order(gridded, tmp_path):
    path = f.write_geotiff(tmp_path / "a.tif", f.masked(gridded), gridded, f.B_NAMES, interleave="pixel")
    whole, scene, rng = chla.open_scene(path, said()).load(), chla.open_scene(path, said()), np.random.default_rng(0)

    for _ in range(10):
        top, left = rng.integers(100, size=2)
        window = {"row": slice(top, top + 30), "column": slice(left, left + 30)}
        for name in rng.choice(["flag", "Rrs"], 2):
            assert_array_equal(scene[name].isel(window), whole[name].isel(window))


def test_renamed_band_files_are_known_by_their_descriptions(gridded, tmp_path):
    for name, letter, values in zip(f.B_NAMES, "qwertyuiopasdfgh", f.masked(gridded), strict=True):
        f.write_geotiff(tmp_path / f"{letter}.tif", values[None], gridded, [name])

    assert_allclose(chla.open_scene(tmp_path, said())["Rrs"], f.masked(gridded) / np.pi, rtol=1e-6)


@pytest.mark.parametrize(("stored", "declared"), [(-9999, -9999), (-3.4e38, -3.4e38), (-3.4028235e38, -3.4e38)])
def test_nodata_is_never_a_value(gridded, tmp_path, stored, declared):
    values = np.nan_to_num(f.masked(gridded), nan=stored)

    scene = chla.open_scene(f.write_geotiff(tmp_path / "a.tif", values, gridded, f.B_NAMES, nodata=declared), said())

    assert_array_equal(np.isfinite(scene["Rrs"]).all("band"), gridded.usable)


@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        ("EPSG:2193", Affine(300, 0, 1625200, 0, -300, 5505003)),  # Northing first.
        ("EPSG:2056", Affine(30, 0, 2683289, 0, -30, 1247941)),
        ("EPSG:32660", Affine(300, 0, 650000, 0, -300, 7250000)),  # Across 180 degrees.
        ("EPSG:3413", Affine(290, 70, -300000, 70, -290, -650000)),  # Turned, at 83 degrees north.
        ("EPSG:4326", Affine(0.004, 0, 179.8, 0, -0.003, -16.7)),
    ],
)
def test_every_cell_lies_where_gdal_and_proj_put_its_centre(gridded, tmp_path, crs, transform):
    path = f.write_geotiff(tmp_path / "a.tif", gridded.rho_w, replace(gridded, crs=crs, transform=transform), f.B_NAMES)
    with rasterio.open(path) as raster:
        x, y = raster.xy(*np.indices(raster.shape))
    expected = pyproj.Transformer.from_crs(crs, 4326, always_xy=True).transform(x, y)

    scene = chla.open_scene(path, said())

    found = [scene[name].values.ravel() for name in ("longitude", "latitude")]
    assert pyproj.Geod(ellps="WGS84").inv(*found, *expected)[2].max() < 6 and np.abs(found[0]).max() <= 180
    known = {"EPSG:2193": (173.29965, -40.60675), "EPSG:2056": (8.5417, 47.3769)}
    if crs in known:
        assert_allclose([found[0][0], found[1][0]], known[crs], atol=5e-5)


def test_bands_on_different_grids_are_refused(gridded, tmp_path):
    f.write_band_files(tmp_path, gridded)
    shifted = replace(gridded, transform=Affine.translation(300, 0) @ gridded.transform)
    f.write_geotiff(tmp_path / "B11.tiff", gridded.rho_w[:1], shifted)

    with pytest.raises(ChlaError, match=r"B11\.tiff lies on another grid"):
        chla.open_scene(tmp_path, said())


def test_the_question_of_pi_names_what_each_collection_holds(band_files):
    with pytest.raises(ChlaError, match="rho_w up to collection 003, and rrs from 004"):
        chla.open_scene(band_files, said(scene_quantity=None, scene_time="2026-06-01"))


def test_snaps_export_is_unpacked_by_the_header_inside_it(gridded, tmp_path):
    subset = f.wfr_subset(gridded).drop_vars(["WQSF_lsb", "WQSF_msb"])
    header = f.write_dimap(tmp_path / "header.dim", subset, gridded).read_text()
    packed = Image.fromarray(subset["Oa06_reflectance"].values.view("u2").astype("f4"))
    only_green = re.sub("<Spectral_Band_Info><BAND_INDEX>(?!5<).*?</Spectral_Band_Info>", "", header)
    west, north = gridded.transform @ (0, 0)
    # GDAL cannot write SNAP's tag, so Pillow writes the GeoTIFF's own too: cell size, corner and CRS.
    tags = {65000: only_green, 33550: (300.0, 300.0, 0.0), 33922: (0.0, 0.0, 0.0, west, north, 0.0)}
    packed.save(tmp_path / "export.tif", tiffinfo=tags | {34735: (1, 1, 0, 2, 1024, 0, 1, 1, 3072, 0, 1, 32634)})

    scene = chla.open_scene(tmp_path / "export.tif")

    assert_allclose(scene["Rrs"].sel(band=560), gridded.rho_w[5] / np.pi, atol=1e-6)
    assert scene["time"] == np.datetime64(gridded.time)
