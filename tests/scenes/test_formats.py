"""One simulated scene gives one map, in whatever format it comes."""

import pickle
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
import rasterio
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import chla
from chla import ChlaError, Flag, SceneSettings
from chla.scenes.find import find_products
from tests.scenes import formats as f

SAID = SceneSettings(scene_quantity="rho_w", scene_time="2024-07-25T08:58:25", scene_processor="simulated")


def saved_scene(path, frame):
    chla.open_scene(f.polymer(frame)).to_netcdf(path)
    return path


def packed_stack(path, frame):
    packed = np.nan_to_num(np.rint((f.masked(frame) + 0.2) / 1.83111e-5), nan=65535).astype("u2")
    return f.write_geotiff(path, packed, frame, f.B_NAMES, (1.83111e-5, -0.2), nodata=65535)


# Each is written under a name that says nothing.
ON_SWATH = {
    "c2rcc netcdf": lambda path, frame: f.write_netcdf(path, f.c2rcc(frame, "rrs")),
    "c2rcc dimap": lambda path, frame: f.write_dimap(path, f.c2rcc(frame), frame),
    "wfr subset netcdf": lambda path, frame: f.write_netcdf(path, f.wfr_subset(frame)),
    "wfr subset dimap": lambda path, frame: f.write_dimap(path, f.wfr_subset(frame), frame),
    "polymer 4": lambda path, frame: f.write_netcdf(path, f.polymer(frame)),
    "polymer 5": lambda path, frame: f.write_netcdf(path, f.polymer(frame, 5)),
    "acolite Rrs": lambda path, frame: f.write_netcdf(path, f.acolite(frame)),
    "acolite rhow": lambda path, frame: f.write_netcdf(path, f.acolite(frame, "rhow")),
    "acolite rhos": lambda path, frame: f.write_netcdf(path, f.acolite(frame, "rhos")),
    "l2gen": lambda path, frame: f.write_netcdf(path, f.l2gen(frame)),
    "l2gen cube": lambda path, frame: f.write_netcdf(path, f.l2gen(frame, as_cube=True)),
    "satpy": lambda path, frame: f.satpy(frame).chunk(y=50),
    "saved scene": saved_scene,
}
ON_GRID = {
    "c2rcc dimap grid": lambda path, frame: f.write_dimap(path, f.c2rcc(frame), frame),
    "acolite grid": lambda path, frame: f.write_netcdf(path, f.with_axes(f.acolite(frame), frame)),
    "transposed dataset": lambda path, frame: f.with_axes(f.polymer(frame), frame).transpose("x", "y"),
    "band files": f.write_band_files,
    "stack": lambda path, frame: f.write_geotiff(path, f.masked(frame), frame, f.B_NAMES),
    "packed stack": packed_stack,
}


def layers_of(scenes, out, model, **options):
    with rasterio.open(chla.map_scenes(scenes, out, model, **options).files[0]) as raster:
        return dict(zip(raster.descriptions, raster.read(), strict=True)), raster.transform, raster.tags()


@pytest.fixture(scope="module")
def original(scene_path, model, tmp_path_factory):
    # Under another name, as a model of format 1 treats the scenes that it was calibrated on apart.
    return layers_of(
        chla.open_scene(scene_path).assign_attrs(product="unseen"), tmp_path_factory.mktemp("original"), model
    )


@pytest.mark.parametrize("kind", ON_SWATH)
def test_a_swath_in_any_format_gives_the_same_map(kind, frame, original, model, tmp_path):
    layers, transform, tags = layers_of(ON_SWATH[kind](tmp_path / "scene.bin", frame), tmp_path / "maps", model)

    assert transform == original[1] and np.isfinite(layers["chla_median"]).sum() > 1000
    assert all(tags[name] == original[2][name] for name in ("time_coverage_start", "platform", "title"))
    for name in ("chla_median", "chla_lower", "chla_upper"):
        # l2gen packs Rrs in steps of its own. The others differ only by the rounding of a map.
        assert_allclose(layers[name], original[0][name], rtol=0.1 if "l2gen" in kind else 2e-3)
        assert np.nanmedian(np.abs(layers[name] / original[0][name] - 1)) < 2e-3
    for reason in (Flag.LAND, Flag.CLOUD):
        assert (layers["flag"].astype(int) & reason).any()


@pytest.mark.parametrize("kind", ON_GRID)
def test_a_grid_in_any_format_gives_the_same_map(kind, gridded, original, model, tmp_path):
    scene = ON_GRID[kind](tmp_path / "scene.bin", gridded)

    layers, transform, _ = layers_of(scene, tmp_path / "maps", model, reading=SAID)

    assert transform == original[1]
    ours, theirs = (each["chla_median"][:140, :150] for each in (layers, original[0]))
    either = np.isfinite(ours) | np.isfinite(theirs)
    # The grid was made by another search, which may choose the other of two equally near pixels.
    assert np.isclose(ours, theirs, rtol=2e-3)[either].mean() > 0.99


@pytest.mark.parametrize(
    ("dataset", "processor"),
    [
        (f.c2rcc, "c2rcc"),
        (f.wfr_subset, "eumetsat"),
        (f.polymer, "polymer"),
        (f.acolite, "acolite"),
        (f.l2gen, "l2gen"),
    ],
)
def test_processors_are_known_by_content_and_scenes_can_be_pickled(dataset, processor, frame, tmp_path):
    path = f.write_netcdf(tmp_path / "other.tif", dataset(replace(frame, name=frame.name.replace("SIM", "MAR"))))

    scene = pickle.loads(pickle.dumps(chla.open_scene(path)))

    assert (scene.processor, scene.platform, scene.timeliness) == (processor, "S3A", "NT")
    assert scene["band"].values.tolist() == list(f.POLYMER_NM)
    assert_array_equal(scene["flag"] < 128, frame.usable)
    assert_allclose(scene["Rrs"].values[:, frame.usable], frame.rho_w[:, frame.usable] / np.pi, atol=1.1e-6)


@pytest.mark.parametrize("as_file", [False, True])
def test_each_time_step_of_a_cube_is_a_scene(frame, model, tmp_path, as_file):
    first = frame.on_grid("EPSG:4326", 0.003)
    second = replace(first, time=first.time + timedelta(days=2), rho_w=first.rho_w * 2)
    cube = f.xcube([first, second])
    given = f.write_netcdf(tmp_path / "cube.nc", cube) if as_file else cube

    products, *_ = find_products(given)

    for product, step in zip(products, (first, second), strict=True):
        scene = product.open().isel(row=slice(None, None, -1))
        assert scene["time"] == np.datetime64(step.time)
        assert_allclose(scene["latitude"], step.latitude, atol=1e-5)
        assert_allclose(scene["Rrs"].values[:, step.usable], step.rho_w[:, step.usable] / np.pi, rtol=1e-6)
    xr.testing.assert_equal(chla.open_scene(cube.isel(time=1))["Rrs"], products[1].open()["Rrs"])
    xr.testing.assert_equal(chla.open_scene(cube)["Rrs"].isel(time=1), products[1].open()["Rrs"])
    if as_file:
        with pytest.raises(ChlaError, match="several scenes"):
            chla.open_scene(given)


@pytest.mark.parametrize("steps", [0, 2])
def test_a_time_axis_without_dates_is_refused_rather_than_cut_to_one_step(frame, steps):
    dataset = f.polymer(frame)
    cube = dataset.assign({name: dataset[name].expand_dims(time=steps) for name in dataset if name.startswith("Rw")})

    with pytest.raises(ChlaError, match="not a raster of rows and columns"):
        chla.open_scene(cube)


def test_a_grid_with_a_gap_in_its_axis_is_refused_rather_than_misplaced(gridded):
    dataset = f.with_axes(f.polymer(gridded), gridded)

    with pytest.raises(ChlaError, match="not evenly spaced"):
        chla.open_scene(dataset.isel(x=np.r_[:20, 90:110]))


def test_flags_that_xarray_made_floats_of_are_used_unless_bits_are_lost(frame):
    dataset = f.polymer(frame)
    assert_array_equal(
        chla.open_scene(dataset.assign(bitmask=dataset["bitmask"].astype("f4")))["flag"] < 128, frame.usable
    )

    lossy = f.satpy(replace(frame, wqsf=frame.wqsf | np.uint64(2**54)))
    with pytest.raises(ChlaError, match="mask_and_scale=False"):
        chla.open_scene(lossy.assign(wqsf=lossy["wqsf"].astype(float)))["flag"].load()


def test_samples_match_alike_in_another_format(frame, scene_path, simulated, tmp_path):
    scenes = {
        "wfr": scene_path,
        "dimap": f.write_dimap(tmp_path / "a.dim", f.c2rcc(frame), frame),
        "satpy": f.satpy(frame),
    }

    wfr, *others = (
        pd.read_csv(chla.match(simulated / "samples.csv", scene, tmp_path / f"{name}.csv").files[0]).filter(
            regex="Rrs|^chla$"
        )
        for name, scene in scenes.items()
    )

    assert len(wfr) > 3
    for other in others:
        assert_allclose(other, wfr, atol=1e-7)


def test_a_single_declared_flag_works(frame):
    dataset = f.c2rcc(frame).drop_vars("pixel_classif_flags")
    dataset["c2rcc_flags"].attrs = {"flag_meanings": "Valid_PE", "flag_masks": np.int32(-(2**31))}

    assert_array_equal(chla.open_scene(dataset)["flag"] == 0, frame.usable)


def test_tie_points_locate_a_dimap_product_that_was_renamed(frame, tmp_path):
    f.write_dimap(tmp_path / "a.dim", f.c2rcc(frame), frame, tie_step=7)
    (tmp_path / "a.dim").rename(tmp_path / "b.dim")
    (tmp_path / "a.data").rename(tmp_path / "b.data")

    scene = chla.open_scene(tmp_path / "b.data")

    assert_allclose(scene["latitude"], frame.latitude, atol=1e-4)
    assert_allclose(scene["longitude"], frame.longitude, atol=1e-4)
    (tmp_path / "b.data/rhow_6.img").write_bytes(b"short")
    with pytest.raises(ChlaError, match=r"rhow_6\.img: is missing or cut off"):
        chla.open_scene(tmp_path / "b.dim").load()


@pytest.mark.parametrize(
    ("dataset", "variable", "cases"),
    [
        (f.polymer, "bitmask", {1024: 0, 2048: 8, 1: 8192, 2: 4096, 4: 512, 8: 256, 64: 256, 128: 512, 512: 128}),
        (f.acolite, "l2_flags", {0: 0, 8: 8, 1: 8192, 3: 4096, 5: 4096, 16: 16384, 32: 512, 64: 512}),
        (f.l2gen, "l2_flags", {4: 0, 256: 8, 1: 256, 2: 8192, 8: 1024, 32: 512, 512: 4096, 2**25: 512}),
    ],
)
def test_each_processors_bits_mean_what_its_makers_say(dataset, variable, cases, frame):
    made = dataset(frame)
    made = xr.merge(made.values(), combine_attrs="no_conflicts") if isinstance(made, dict) else made
    chosen = tuple(axis[: len(cases)] for axis in np.nonzero(frame.usable))
    made[variable].values[chosen] = list(cases)

    assert chla.open_scene(made)["flag"].values[chosen].tolist() == list(cases.values())


def test_a_sensor_spelt_out_and_polymers_own_time_are_understood(frame):
    dataset = f.polymer(frame, 5)
    dataset.attrs = {"sensor": "Ocean and Land Colour Instrument", "datetime": "2024-07-25T08:59:55.5"}

    assert chla.open_scene(dataset)["time"] == np.datetime64("2024-07-25T08:59:55.5")


def test_acolites_copy_of_a_wfr_product_is_eumetsats_correction(frame):
    name = frame.name.replace("SIM", "MAR")
    converted = f.acolite(frame, "rhow").assign_attrs(acolite_file_type="L2S", inputfile=name)

    assert chla.open_scene(converted).processor == "eumetsat"
    with pytest.raises(ChlaError, match="factor of pi"):
        chla.open_scene(converted.assign_attrs(inputfile=name.replace("_003", "_004")))


def test_an_outline_outranks_polymers_land(frame, simulated):
    dataset = f.polymer(frame)
    lakes = chla.read_lakes(simulated / "lakes.geojson")
    expected = chla.pixel_matrix([chla.open_scene(dataset)], [560], lakes)

    all_land = chla.open_scene(dataset.assign(bitmask=dataset["bitmask"] | np.int16(1)))

    assert len(expected) > 1000 and np.isin(expected, chla.pixel_matrix([all_land], [560], lakes)).all()


def test_a_scene_that_was_thinned_renamed_and_stacked_gives_a_scene_for_each_time(scene_path):
    scene = chla.open_scene(scene_path).load().isel(row=slice(None, None, 2), column=slice(None, None, -1))
    later = scene.assign_coords(time=scene["time"] + np.timedelta64(1, "D")).assign(Rrs=2 * scene["Rrs"])
    stack = xr.concat([scene, later], "time", data_vars=["Rrs", "flag"], coords="minimal", compat="override")
    own = stack.rename(row="y", column="x", time="date").transpose("y", "x", ...)

    products, *_ = find_products(own)

    assert chla.open_scene(own) is own
    for product, expected in zip(products, (scene, later), strict=True):
        assert product.time == expected["time"] and 380 < product.pixel_size < 420
        for name in ("Rrs", "flag", "latitude"):
            assert_array_equal(product.open()[name], expected[name])
