"""Lakes are known by their places, and maps by what they say of themselves."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import geopandas
import numpy as np
import pytest
import rasterio
import rasterio.features

import chla
from benchmarks.kills import contents
from chla import ChlaError, Flag, MapSettings
from chla.maps.read import MapReader
from chla.maps.stored import find_maps
from tests.scenes import formats as f

STORED = Path(__file__).parents[1] / "stored/job_format_1"


@pytest.fixture(scope="module")
def outlines(simulated):
    return geopandas.read_file(simulated / "lakes.geojson")[["geometry"]]


@pytest.fixture(scope="module")
def frame(scene_path):
    return f.Frame.of(scene_path).cut(slice(40, 80), slice(40, 80))


@pytest.mark.parametrize("name", [None, "Mud Lake"])
def test_namesakes_keep_their_own_maps_however_they_come_and_go(outlines, scene_path, model, out, name):
    lakes = outlines.assign(name=name)
    chla.map_scenes(scene_path, out, model, lakes.iloc[[0]])
    first = contents(out)
    chla.map_scenes(scene_path, out, model, lakes.iloc[[1]])
    both = contents(out)

    for rows in [1, 0], [1], [0]:
        assert f"0 maps written, {len(rows)} up" in str(chla.map_scenes(scene_path, out, model, lakes.iloc[rows]))

    assert len(list(out.rglob("*.tif"))) == 2 and first.items() < both.items() and contents(out) == both


def test_a_bay_does_not_replace_the_lake_whose_name_it_has(outlines, scene_path, model, out):
    lake = outlines.head(1).assign(name="Mud Lake").to_crs(32634)
    chla.map_scenes(scene_path, out, model, lake)
    whole = contents(out)

    chla.map_scenes(scene_path, out, model, lake.set_geometry(lake.representative_point().buffer(700)))

    assert whole.items() < contents(out).items()


def test_a_numbered_lake_of_an_older_folder_carries_on_under_its_name(outlines, scene_path, model, out):
    chla.map_scenes(scene_path, out, model, outlines.head(2).assign(name=["lake 1", "lake 2"]))
    before = contents(out)

    chla.map_scenes(scene_path, out, model, outlines.iloc[[1, 0]])

    assert contents(out) == before


def test_an_older_map_is_replaced_in_its_folder_and_gets_todays_style(scene_path, model, tmp_path):
    maps = shutil.copytree(STORED / "maps", tmp_path / "maps")
    (old,) = maps.glob("*/*.tif")

    new = chla.map_scenes(scene_path, maps, model, STORED / "lake.geojson").files[0]

    assert new == old and list(maps.glob("*/*.tif")) == [old] and "bloom" in old.with_suffix(".qml").read_text()


def test_a_lakes_map_tells_its_outline_and_its_sampled_dates_but_no_site(scene_path, model, out):
    outline = geopandas.read_file(STORED / "lake.geojson").to_crs(32634).geometry[0]
    paths = chla.map_scenes(scene_path, out, model, STORED / "lake.geojson", MapSettings(format="netcdf")).files
    paths += chla.map_scenes(scene_path, out / "whole", model).files
    sites = [f"{longitude}, {latitude}" for lake in model.card.lakes for longitude, latitude in lake.sites]

    new, old = (find_maps([path])[0][0] for path in (paths[0], STORED / "maps"))

    assert new.sampled_dates == old.sampled_dates == 11 and not old["sampled_sites"]
    assert any(site.encode() in old.path.read_bytes() for site in sites)
    assert not any(site in json.dumps(stored.attributes) for stored in find_maps([out])[0] for site in sites)
    for stored in new, old:
        with MapReader() as reader:
            lake = reader.lake_of(stored)
        cells = [
            rasterio.features.geometry_mask([shape], stored.grid.shape, stored.grid.transform)
            for shape in (lake.outline, outline)
        ]
        assert lake.name == "Simulated Lake E" and np.array_equal(*cells)


def test_a_reprocessed_file_is_mapped_although_the_first_still_exists(frame, model, out, tmp_path):
    paths = []
    for folder, gain in ("v1", 1), ("v2", 1.5):
        (tmp_path / folder).mkdir()
        paths.append(f.write_netcdf(tmp_path / folder / "s.nc", f.polymer(replace(frame, rho_w=frame.rho_w * gain))))
        chla.map_scenes(paths[-1], tmp_path / f"{folder} alone", model)

    for path in [*paths, paths[0]]:
        assert "1 map written" in str(chla.map_scenes(path, out, model))
        assert contents(out) == contents(tmp_path / f"{path.parent.name} alone")


def test_a_coarse_scene_does_not_coarsen_later_ones_and_renaming_it_does_not_promote_it(scene_path, model, out):
    fine = f.Frame.of(scene_path)
    coarse = fine.cut(slice(None, None, 4), slice(None, None, 4))
    paths = [chla.map_scenes(f.polymer(each), out, model).files[0] for each in (coarse, fine)]
    with rasterio.open(paths[0]) as first, rasterio.open(paths[1]) as second:
        assert (first.res, second.res) == ((1200, 1200), (300, 300))
        expected = second.read(1)
    chla.map_scenes(f.polymer(coarse), out, model, settings=MapSettings(resolution=300))

    paths[0].rename(out / "z.tif")
    paths[1].rename(out / "a_RR.tif")

    median = chla.open_maps(out)["chla_median"][0].values
    assert np.isin(expected[np.isfinite(expected)], median).all()


def test_an_older_folder_forgets_a_resolution_that_nobody_chose(frame, model, out):
    out.mkdir()
    regions = [{"crs": "EPSG:32633", "resolution": 1200, "centre": [20, 46]}]
    (out / "chla-grid.json").write_text(json.dumps({"format_version": 1, "regions": regions}))

    with rasterio.open(chla.map_scenes(f.polymer(frame), out, model).files[0]) as raster:
        assert (raster.crs.to_epsg(), raster.res) == (32633, (300, 300))


def test_maps_are_not_written_into_a_product(scene_copy):
    before = sorted(scene_copy.iterdir())

    with pytest.raises(ChlaError, match="is inside the product"):
        chla.map_scenes(scene_copy, scene_copy / "maps" / "2024")

    assert sorted(scene_copy.iterdir()) == before


def test_outlines_outrank_the_coarse_land_mask_of_a_level_1_scene(simulated, out):
    scene = sorted((simulated / "level_1").glob("*.zip"))[0]

    paths = chla.map_scenes(scene, out, lakes=simulated / "lakes.geojson").files[::2]

    for path in paths:
        with rasterio.open(path) as raster:
            flag = raster.read(raster.count)
            assert (flag == Flag.LAND).sum() < 0.2 * (flag != Flag.OUTSIDE_LAKE).sum()
            assert raster.tags()["simulated"] == "true"
    assert paths
