"""What a second run skips, redoes, replaces and leaves alone."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import geopandas
import pytest
import rasterio

import chla
from benchmarks.kills import contents
from chla import ChlaError, MapSettings, SceneSettings
from chla.errors import IncompleteError
from chla.scenes.netcdf import NetcdfFile
from tests.scenes import formats as f
from tests.scenes.granules import granule


def rewritten(out, *arguments, **options):
    """The names of the GeoTIFFs that a run makes or replaces."""
    before = {path: path.stat().st_mtime_ns for path in out.rglob("*.tif")}
    chla.map_scenes(*arguments[:1], out, *arguments[1:], **options)
    return sorted(path.stem for path in out.rglob("*.tif") if before.get(path) != path.stat().st_mtime_ns)


@pytest.fixture
def opened(monkeypatch):
    """The NetCDF files that are opened."""
    paths, original = [], NetcdfFile._opened
    monkeypatch.setattr(NetcdfFile, "_opened", lambda self: paths.append(self.path) or original(self))
    return paths


def test_a_rerun_with_nothing_new_imports_no_large_library(archive, lakes, out):
    first = chla.map_scenes(archive[0], out, lakes=lakes)
    command = [sys.executable, "-X", "importtime", "-m", "chla", "map", archive[0], "--lakes", lakes, "--out", out]

    log = subprocess.run(command, capture_output=True, text=True, check=True)

    assert "0 maps written, 2 up to date" in log.stdout and "This is the global model" in log.stdout
    assert "torch" not in log.stderr and "numpy" not in log.stderr
    assert chla.map_scenes(archive[0], out, lakes=lakes).files == first.files


def test_only_a_new_or_changed_scene_is_opened(archive, lakes, model, tmp_path, opened):
    out = archive[0].parent  # Even among the scenes, maps are not taken for input.
    late = archive[2].rename(tmp_path / archive[2].name)
    chla.map_scenes(out, out, model, lakes)
    late.rename(archive[2])

    for change, scene in ((lambda: None, archive[2]), (lambda: os.utime(archive[0] / "wqsf.nc"), archive[0])):
        change(), opened.clear()
        assert "2 maps written, 4 up to date" in str(chla.map_scenes(out, out, model, lakes))
        assert {path.parent for path in opened} == {scene}


def test_a_changed_model_setting_or_outline_redoes_what_it_outdates(archive, lakes, model, out, tmp_path):
    scene, outlines = archive[0], geopandas.read_file(lakes)
    both = rewritten(out, scene, None, lakes)

    assert rewritten(out, scene, model, lakes) == both and len(both) == 2
    assert rewritten(out, scene, model, lakes, MapSettings(threshold=5)) == both
    assert rewritten(out, scene, model, lakes, MapSettings(threshold=5, resolution=200)) == both
    assert rewritten(out, scene, model, lakes, reading=SceneSettings(reject_flag="ADJAC")) == both
    assert rewritten(out, scene, model, lakes) == both
    for east in (0.01, 0):
        changed = outlines.copy()
        changed.loc[0, "geometry"] = outlines.translate(east)[0]
        changed.to_file(lakes)
        assert rewritten(out, scene, model, lakes) == both[:1]
    chla.map_scenes(scene, tmp_path / "fresh", model, lakes)
    assert contents(out) == contents(tmp_path / "fresh")


def test_a_forgotten_model_is_pointed_out_once(archive, lakes, model, out):
    def said(*arguments):
        return [line for line in chla.map_scenes(archive[0], out, *arguments).messages if "has replaced" in line]

    assert said(model, lakes) == said(model, lakes, MapSettings(threshold=5)) == []
    assert said(None, lakes) == [
        "The global model has replaced 2 maps of the calibrated model. "
        "If that was not meant, run this again with their `model` to get them back."
    ]
    assert said(None, lakes) == []


def test_a_deleted_map_comes_back_and_a_moved_project_stays_up_to_date(archive, lakes, model, out, tmp_path):
    lost = chla.map_scenes(archive[0], out, model, lakes).files[0]
    lost.unlink()

    assert rewritten(out, archive[0], model, lakes) == [lost.stem]
    shutil.copytree(out, tmp_path / "copy", copy_function=shutil.copy)
    moved = archive[0].parent.rename(tmp_path / "moved") / archive[0].name
    assert "0 maps written, 2 up to date" in str(chla.map_scenes(moved, tmp_path / "copy", model, lakes))


def test_another_format_stays_while_it_is_true_and_goes_when_it_is_not(scene_path, model, out):
    for settings, suffixes in (
        (MapSettings(), ".jpg .png .qml .tif"),
        (MapSettings(format="netcdf"), ".jpg .nc .png .qml .tif"),
        (MapSettings(format="netcdf", interval=0.8), ".jpg .nc .png"),
    ):
        chla.map_scenes(scene_path, out, model, settings=settings)
        assert sorted(path.suffix for path in out.glob("2024*")) == suffixes.split()


@pytest.fixture(scope="module")
def pieces(scene_path, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pieces")
    cuts = {"north": (0, 60), "south": (60, 120), "provisional": (1, 120, "NR", 300)}
    return {name: granule(scene_path, folder / name, *cut) for name, cut in cuts.items()}


@pytest.mark.parametrize("by_lake", [False, True])
def test_granules_and_versions_that_come_one_by_one_end_as_if_they_came_together(
    pieces, simulated, model, tmp_path, by_lake
):
    lakes = simulated / "lakes.geojson" if by_lake else None
    chla.map_scenes(pieces.values(), tmp_path / "together", model, lakes)
    early = shutil.copytree(pieces["provisional"], tmp_path / "early")

    chla.map_scenes(early, tmp_path / "apart", model, lakes)
    assert list((tmp_path / "apart").rglob("*_NR.tif"))
    shutil.rmtree(early)
    for name in ("south", "north"):
        chla.map_scenes(pieces[name], tmp_path / "apart", model, lakes)

    assert contents(tmp_path / "apart", "*Z_*") == contents(tmp_path / "together", "*Z_*")


@pytest.mark.parametrize("deleted", ["north", "south"])
def test_deleting_a_scene_costs_no_map(pieces, model, out, tmp_path, deleted):
    for name in ("north", "south"):
        shutil.copytree(pieces[name], tmp_path / "in" / name)
    chla.map_scenes(tmp_path / "in", out, model)
    before = contents(out)

    shutil.rmtree(tmp_path / "in" / deleted)
    chla.map_scenes(tmp_path / "in", out, model)

    assert contents(out) == before


def test_a_corrected_time_moves_a_map_but_a_reused_file_name_does_not(scene_path, model, out, tmp_path):
    frame = f.Frame.of(scene_path).cut(slice(40, 70), slice(40, 70)).on_grid("EPSG:32634", 300)
    names = [f"Rw{nm}" for nm in f.POLYMER_NM]

    for day, brighter in (("01", 1), ("02", None), ("03", 1.1)):
        if brighter:
            f.write_geotiff(tmp_path / "latest.tif", frame.rho_w * brighter, frame, names)
        chla.map_scenes(tmp_path / "latest.tif", out, model, reading=SceneSettings(scene_time=f"2024-07-{day}"))

    assert sorted(path.name[:8] for path in out.glob("*.tif")) == ["20240702", "20240703"]


def test_files_that_chla_did_not_write_stay_as_they_are(archive, model, out):
    edited, _, replaced, _, styled, _ = chla.map_scenes(archive, out, model).files
    with rasterio.open(edited, "r+", ignore_cog_layout_break="yes") as raster:
        raster.update_tags(checked_by="me")
    replaced.write_text("mine")
    styled.with_suffix(".qml").write_text("my style")
    mine = {path: path.read_bytes() for path in (edited, replaced, styled.with_suffix(".qml"))}

    with pytest.raises(IncompleteError) as raised:
        chla.map_scenes(archive, out, model, settings=MapSettings(threshold=5))

    assert [Path(line.partition(": is in the way")[0]) for line in raised.value.failures] == [edited, replaced]
    assert {path: path.read_bytes() for path in mine} == mine and raised.value.outcome.files[0] == styled
    with rasterio.open(styled) as raster:
        assert "p_above_5" in raster.descriptions


def test_a_damaged_ledger_is_named_and_the_maps_are_taken_up_again_without_it(scene_path, model, out):
    settings, ledger = MapSettings(format=["geotiff", "netcdf"]), out / ".chla/ledger.sqlite"
    files = chla.map_scenes(scene_path, out, model, settings=settings).files
    with closing(sqlite3.connect(ledger)) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(ChlaError, match="newer chla"):
        chla.map_scenes(scene_path, out, model)
    ledger.write_bytes(b"x" * 5000)
    with pytest.raises(ChlaError, match="Delete its folder"):
        chla.map_scenes(scene_path, out, model)

    shutil.rmtree(ledger.parent)

    assert chla.map_scenes(scene_path, out, model, settings=settings).files == files


def test_a_scene_that_misses_the_lakes_has_no_band_read(archive, lakes, model, out, opened):
    geopandas.read_file(lakes).translate(5).to_file(lakes)

    outcome = chla.map_scenes(archive, out, model, lakes)

    assert "and 2 more: covers none of the lakes" in str(outcome) and not outcome.files
    assert opened and not any(path.name.startswith("Oa") for path in opened)
