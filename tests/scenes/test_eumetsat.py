import re
import shutil
import zipfile

import netCDF4
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import chla
from chla import ChlaError, Flag, SceneSettings
from chla.bands import LEVEL2_BANDS
from chla.scenes.find import find_products
from chla.scenes.netcdf import NetcdfFile


def edit_manifest(product, old, new):
    manifest = product / "xfdumanifest.xml"
    assert old in manifest.read_text()
    manifest.write_text(manifest.read_text().replace(old, new))


def set_flags(product, pixels):
    """Give the first pixels of row 0 these lists of WQSF flags."""
    with netCDF4.Dataset(product / "wqsf.nc", "a") as file:
        masks = dict(zip(file["WQSF"].flag_meanings.split(), file["WQSF"].flag_masks.tolist(), strict=True))
        file["WQSF"][0, : len(pixels)] = np.array([sum(masks[name] for name in names) for names in pixels], np.uint64)


@pytest.mark.parametrize(
    ("collection", "product", "divisor"), [("002", "WFR", np.pi), ("003", "WRR", np.pi), ("004", "WFR", 1)]
)
def test_every_value_is_netcdf4s_own_decoding(tmp_path, collection, product, divisor):
    settings = chla.SimulationSettings(scenes=1, rows=40, columns=50, lakes=1, collection=collection, product=product)
    chla.simulate(tmp_path / "s", settings)
    path = next((tmp_path / "s/scenes").iterdir())

    scene = chla.open_scene(path)

    for number, band in LEVEL2_BANDS.items():
        with netCDF4.Dataset(path / f"Oa{number:02d}_reflectance.nc") as file:
            expected = file[f"Oa{number:02d}_reflectance"][:].filled(np.nan) / divisor
        assert np.isfinite(expected).any()
        assert_allclose(scene["Rrs"].sel(band=band), expected, atol=3e-8)
    with netCDF4.Dataset(path / "geo_coordinates.nc") as file:
        assert_allclose(scene["latitude"], file["latitude"][:], atol=4e-6)
        assert_allclose(scene["longitude"], file["longitude"][:], atol=4e-6)
        assert scene["time"] == np.datetime64(file.start_time.rstrip("Z"))


def test_lakes_survive_and_reasons_are_named(scene_copy):
    lake = ["LAND", "INLAND_WATER"]
    cases = {
        (*lake,): 0,
        ("WATER", "RWNEG_O21"): 0,
        (*lake, "ADJAC", "RWNEG_O3"): Flag.DOUBTFUL_REFLECTANCE,
        ("LAND",): Flag.LAND,
        ("CLOUD",): Flag.CLOUD,
        ("WATER", "RWNEG_O21", "INVALID"): Flag.BAD_MEASUREMENT,  # float64 would lose the low bit.
        (*lake, "HIGHGLINT", "SNOW_ICE"): Flag.GLINT | Flag.ICE,
    }
    set_flags(scene_copy, list(cases))

    assert chla.open_scene(scene_copy)["flag"][0, : len(cases)].values.tolist() == list(cases.values())


def test_users_change_the_mask_by_flag_name(scene_copy):
    set_flags(scene_copy, [["WATER", "ADJAC"], ["WATER", "CLOUD_MARGIN"]])

    scene = chla.open_scene(scene_copy, SceneSettings(reject_flag="adjac", keep_flag="CLOUD_MARGIN"))

    assert scene["flag"][0, :2].values.tolist() == [Flag.MASKED_BY_USER, Flag.DOUBTFUL_REFLECTANCE]
    with pytest.raises(ChlaError, match="Did you mean ADJAC"):
        chla.open_scene(scene_copy, SceneSettings(reject_flag="ADJACC"))


def test_only_the_window_that_is_asked_for_is_read(scene_path, monkeypatch):
    whole = chla.open_scene(scene_path).load()
    reads = []
    read = NetcdfFile._read
    monkeypatch.setattr(NetcdfFile, "_read", lambda file, *what: reads.append(what) or read(file, *what))

    part = chla.open_scene(scene_path)["Rrs"].sel(band=560)[50:60, 70:75].values

    assert [what for what in reads if what[0].startswith("Oa")] == [("Oa06_reflectance", np.s_[50:60, 70:75])]
    assert_array_equal(part, whole["Rrs"].sel(band=560)[50:60, 70:75])


@pytest.mark.parametrize("key", [{"row": 7}, {"row": slice(None, None, -3), "column": [90, 3]}, {"row": slice(5, 5)}])
def test_lazy_indexing_agrees_with_indexing_in_memory(scene_path, key):
    xr.testing.assert_equal(chla.open_scene(scene_path).isel(key).load(), chla.open_scene(scene_path).load().isel(key))


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_zip_reads_like_its_folder(scene_path, tmp_path, compression):
    with zipfile.ZipFile(tmp_path / "renamed.zip", "w", compression) as archive:
        archive.writestr("browse.jpg", "")
        for member in scene_path.iterdir():
            archive.write(member, f"{scene_path.name}/{member.name}")

    xr.testing.assert_identical(chla.open_scene(tmp_path / "renamed.zip"), chla.open_scene(scene_path))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Collection>003", "Collection>005", "collection 005"),
        ("Collection>003", "Collection>004", "factor of pi"),
        ("OL_2_WFR___<", "OL_1_EFR___<", "lacks qualityFlags.nc"),
        ("OL_2_WFR___<", "OL_2_LFR___<", "OL_2_LFR"),
        ("rows>120", "rows>121", "Files of different products"),
    ],
)
def test_what_cannot_be_trusted_is_refused(scene_copy, old, new, message):
    edit_manifest(scene_copy, old, new)

    with pytest.raises(ChlaError, match=message):
        chla.open_scene(scene_copy).load()


def test_one_granule_counts_once_in_its_final_version(scene_copy, scene_path):
    early = shutil.copytree(scene_path, scene_copy.with_name("z_early.SEN3"))
    edit_manifest(early, "timeliness>NT", "timeliness>NR")

    products, notes, _ = find_products([scene_copy.parent, scene_copy])

    assert [product.path for product in products] == [scene_copy]
    assert any("z_early" in note for note in notes)


@pytest.mark.parametrize(
    ("collection", "described", "missing"),
    [
        ("002", "S3A, 2020-10-06 01:25:47", "lacks wqsf.nc"),
        ("003", "S3A, 2021-06-04 00:10:15", "no variable WQSF"),
        ("004", "S3B, 2026-03-01 23:45:55", "lacks wqsf.nc"),
    ],
)
def test_real_manifests_are_understood(real_data, collection, described, missing):
    path = next((real_data / "scenes/wfr_headers_only").glob(f"*_{collection}.SEN3"))

    with pytest.raises(ChlaError, match=f"{re.escape(missing)}.*{described} UTC, collection {collection}.*4091 x 4865"):
        chla.open_scene(path)
