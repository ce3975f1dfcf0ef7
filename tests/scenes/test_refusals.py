import os
import shutil
import struct
import subprocess
import sys
import zipfile
from dataclasses import replace

import netCDF4
import numpy as np
import pytest
import rasterio

import chla
from chla import ChlaError, SceneSettings
from chla.scenes.find import find_products
from tests.scenes import formats as f

SAID = SceneSettings(scene_quantity="rho_w", scene_time="2024-07-25")
RAYLEIGH = (0.13 * (400 / np.array(f.CENTRES, "f4")) ** 4)[:, None, None]


def only(dataset, *prefixes):
    return dataset[[name for name in dataset if name.startswith((*prefixes, "lat", "lon"))]]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda frame: f.polymer(frame).assign_attrs(sensor="MSI"), "Sentinel-2"),
        (lambda frame: f.acolite(frame).assign_attrs(sensor="L8_OLI"), "Landsat"),
        (lambda frame: f.l2gen(frame) | {"/": f.l2gen(frame)["/"].assign_attrs(instrument="MODIS")}, "sensor MODIS"),
        (lambda frame: only(f.acolite(frame), "rhot"), "Level 1 without 412, 490"),
        (lambda frame: only(f.c2rcc(frame), "rhown", "c2rcc"), "without rrs_N or rhow_N"),
        (
            lambda frame: f.l2gen(frame) | {"geophysical_data": only(f.l2gen(frame)["geophysical_data"], "l2")},
            "without Rrs",
        ),
        (lambda frame: f.polymer(frame).drop_vars("latitude"), "neither a latitude and longitude"),
        (lambda frame: only(f.polymer(frame), "Rw443", "Rw560").drop_attrs(), "reading.scene_sensor olci"),
        (lambda frame: f.wfr_subset(replace(frame, name="")), "reading.scene_quantity"),
        (lambda frame: f.wfr_subset(replace(frame, name=frame.name.replace("_003", "_005"))), "collection 005"),
        (lambda frame: f.polymer(frame).assign_attrs(start_time="0001-01-01 10:00"), "when no OLCI flew"),
    ],
)
def test_netcdf_that_cannot_be_used_is_named(frame, tmp_path, make, message):
    with pytest.raises(ChlaError, match=f"scene.nc: .*{message}"):
        chla.open_scene(f.write_netcdf(tmp_path / "scene.nc", make(frame.cut(slice(9), slice(9)))))


def test_a_subset_of_collection_004_is_not_divided_by_pi(frame):
    subset = f.wfr_subset(frame).assign_attrs(product_name=frame.name.replace("_003", "_004")).drop_vars("metadata")

    np.testing.assert_allclose(chla.open_scene(subset)["Rrs"], frame.rho_w, atol=1e-6)
    subset["Oa06_reflectance"].attrs["units"] = "dl"
    with pytest.raises(ChlaError, match="factor of pi"):
        chla.open_scene(subset)


@pytest.mark.parametrize(
    ("change", "names", "message"),
    [
        (lambda values: values + RAYLEIGH, f.B_NAMES, "top of the atmosphere.*reading.scene_quantity rhot"),
        (lambda values: values, [*f.B_NAMES[:12], "B13", *f.B_NAMES[13:]], "darker in the blue than air"),
        (
            lambda values: values,
            [name.replace("B", "Oa") + "_radiance" for name in f.B_NAMES],
            "Level-1 radiance without",
        ),
        (lambda values: values * 1e4, f.B_NAMES, "radiance or scaled"),
        (lambda values: np.nan_to_num(values * 1e4).astype("i2"), f.B_NAMES, "int16 with no scale"),
        (lambda values: values[:13], [*f.B_NAMES[:12], "B8A"], "Sentinel-2"),
        (lambda values: values[:4], f.B_NAMES[:4], "reading.scene_sensor"),
    ],
)
def test_band_rasters_that_are_not_olci_water_reflectance_are_named(gridded, tmp_path, change, names, message):
    with pytest.raises(ChlaError, match=message):
        chla.open_scene(f.write_geotiff(tmp_path / "a.tif", change(f.masked(gridded)), gridded, names), SAID)


def test_milky_glacial_water_is_not_taken_for_the_top_of_the_atmosphere(gridded, tmp_path):
    milky = np.interp(f.CENTRES, [400, 490, 560, 700, 1020], [0.09, 0.15, 0.16, 0.04, 0.001]).astype("f4")
    values = np.broadcast_to(milky[:, None, None], gridded.rho_w.shape)

    assert (chla.open_scene(f.write_geotiff(tmp_path / "a.tif", values, gridded, f.B_NAMES), SAID)["flag"] < 128).all()


def test_a_processors_output_folder_gives_its_best_file_and_says_what_was_left(frame, gridded, tmp_path):
    f.write_netcdf(tmp_path / "L1R.nc", only(f.acolite(frame), "rhot"))
    f.write_netcdf(tmp_path / "L2R.nc", f.acolite(frame, "rhos"))
    best = f.write_netcdf(tmp_path / "L2W.nc", f.acolite(frame))
    f.write_geotiff(tmp_path / "picture.tif", np.zeros((3, 4, 4), "u1"), gridded)
    (tmp_path / "log.txt").write_text("done")
    (tmp_path / "loop").symlink_to(tmp_path)

    products, notes, _ = find_products(tmp_path)

    assert [product.path for product in products] == [best]
    assert [note.split(":")[0][len(str(tmp_path)) + 1 :] for note in notes] == ["L1R.nc", "picture.tif", "L2R.nc"]


@pytest.mark.parametrize("kind", ["netcdf", "geotiff", "dimap"])
def test_a_cut_off_file_stops_the_job_and_is_named(frame, gridded, tmp_path, kind):
    path = {
        "netcdf": lambda: f.write_netcdf(tmp_path / "a.nc", f.polymer(frame)),
        "geotiff": lambda: f.write_geotiff(tmp_path / "a.tif", gridded.rho_w, gridded, f.B_NAMES),
        "dimap": lambda: f.write_dimap(tmp_path / "a.dim", f.c2rcc(frame), frame),
    }[kind]()
    whole = path.read_bytes()

    for size in (0, 100, len(whole) // 2):
        path.write_bytes(whole[:size])
        with pytest.raises(ChlaError, match=f"{path.name}.*damaged"):
            chla.open_scene(tmp_path, SAID).load()


def zip_with_zeros(path, product, name, mebibytes):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for member in product.iterdir():
            if member.name != name:
                archive.write(member, member.name)
        with archive.open(name, "w") as member:
            for _ in range(mebibytes):
                member.write(bytes(1 << 20))
    return path


def declare_size(path, size):
    """Change the size that a zip's directory gives for its last member."""
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.rindex(b"PK\x01\x02") + 24, size)
    path.write_bytes(data)
    return path


CAPPED = """
import resource, sys, chla
from chla.scenes.find import open_scene
import rasterio.crs; rasterio.crs.CRS.from_epsg(32634)
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (100 << 20),) * 2)
for path in sys.argv[1:]:
    try:
        open_scene(path).load()
    except chla.ChlaError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory through /proc")
def test_sizes_past_the_limits_are_refused_within_100_mib(scene_path, frame, gridded, tmp_path):
    with netCDF4.Dataset(tmp_path / "huge.nc", "w") as file:
        file.createDimension("side", 60_000)
        for name in ("Rw400", "latitude", "longitude"):
            file.createVariable(name, "f4", ("side", "side"), zlib=True)
    with rasterio.open(
        tmp_path / "B17.tif", "w", "GTiff", 60_000, 60_000, 1, gridded.crs, gridded.transform, "float32", sparse_ok=True
    ):
        pass
    dimap = f.write_dimap(tmp_path / "huge.dim", f.c2rcc(frame), frame)
    dimap.write_text(dimap.read_text().replace("<NCOLS>140", "<NCOLS>14000000"))
    manifest = shutil.copytree(scene_path, tmp_path / "huge.SEN3") / "xfdumanifest.xml"
    manifest.write_text(manifest.read_text().replace("rows>120", "rows>12000000"))
    cases = {
        tmp_path / "huge.nc": "at most 200,000,000 pixels",
        tmp_path / "B17.tif": "at most 200,000,000 pixels",
        dimap: "at most 200,000,000 pixels",
        manifest: "at most 200,000,000 pixels",
        declare_size(zip_with_zeros(tmp_path / "a.zip", scene_path, "wqsf.nc", 1), 513 << 20): "over 512 MiB",
        zip_with_zeros(tmp_path / "b.zip", scene_path, "xfdumanifest.xml", 33): "over 32 MiB",
        declare_size(zip_with_zeros(tmp_path / "c.zip", scene_path, "wqsf.nc", 130), 1000): "cut off or damaged",
    }

    # Otherwise glibc reserves 64 MiB of addresses for a new thread, in the runs where they happen to be aligned.
    one_heap = os.environ | {"MALLOC_ARENA_MAX": "1"}

    result = subprocess.run([sys.executable, "-c", CAPPED, *cases], capture_output=True, text=True, env=one_heap)

    assert result.returncode == 0, result.stderr
    for line, message in zip(result.stdout.splitlines(), cases.values(), strict=True):
        assert message in line
