"""Bad scenes, kills, full disks and two runs at once."""

import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import chla
from benchmarks.kills import contents
from chla import MapSettings
from chla.archive.ledger import open_ledger
from chla.errors import IncompleteError, MachineError
from tests.machine import nearly_full_disk
from tests.scenes.granules import granule

BOTH = MapSettings(format=["geotiff", "netcdf"])


def cut_off(path):
    path.write_bytes(path.read_bytes()[:3000])


def test_bad_scenes_are_listed_the_rest_are_mapped_and_a_repair_is_noticed(cli, archive, lakes, out, simulated):
    folder = archive[0].parent
    cut_off(archive[0] / "wqsf.nc")
    cut_off(archive[1] / "Oa11_reflectance.nc")
    (folder / "half.zip").write_bytes(b"PK\x03\x04 and no more")

    output = cli("map", folder, "--lakes", lakes, "--out", out, status=1)

    assert "2 maps written" in output and "3 failures" in output
    for cause in ("wqsf.nc: cannot be read", "Oa11_reflectance.nc: cannot be read", "half.zip: the zip is cut off"):
        assert cause in output
    (folder / "half.zip").unlink()
    for scene in archive[:2]:
        shutil.copytree(simulated / "scenes" / scene.name, scene, dirs_exist_ok=True)
    assert "4 maps written, 2 up to date" in cli("map", folder, "--lakes", lakes, "--out", out)


def test_a_bad_granule_leaves_the_rest_of_its_overpass(scene_path, model, out, tmp_path):
    north, south = (granule(scene_path, tmp_path / str(top), top, top + 60) for top in (0, 60))
    cut_off(south / "Oa08_reflectance.nc")
    chla.map_scenes(north, tmp_path / "north", model)

    with pytest.raises(IncompleteError, match="Oa08_reflectance"):
        chla.map_scenes([north, south], out, model)

    assert contents(out, "*.tif") == contents(tmp_path / "north", "*.tif")


def killed_at(step, job):
    """Run a job in a child that dies, without tidying up, before its nth change to a folder. True if it died."""
    if not (child := os.fork()):
        steps = itertools.count()
        for name in ("replace", "unlink"):

            def change(*arguments, original=getattr(Path, name), **options):  # noqa: B008
                return os._exit(9) if next(steps) == step else original(*arguments, **options)

            setattr(Path, name, change)
        try:
            job()
        finally:
            os._exit(0)
    return os.waitpid(child, 0)[1] != 0


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_kill_at_any_step_leaves_all_old_or_all_new_files_and_a_rerun_finishes(scene_path, model, tmp_path):
    scene, changed = granule(scene_path, tmp_path / "in", 40, 60), BOTH.model_copy(update={"interval": 0.8})
    chla.map_scenes(scene, tmp_path / "old", model, settings=BOTH)
    chla.map_scenes(scene, tmp_path / "new", model, settings=changed)
    old, new = contents(tmp_path / "old"), contents(tmp_path / "new")

    for step in itertools.count():
        out = shutil.copytree(tmp_path / "old", tmp_path / str(step))
        if not killed_at(step, lambda out=out: chla.map_scenes(scene, out, model, settings=changed, workers=1)):
            break
        assert contents(out).items() <= old.items() or contents(out).items() <= new.items()
        chla.map_scenes(scene, out, model, settings=changed)
        assert contents(out) == new and os.listdir(out / ".chla") == ["ledger.sqlite"]  # noqa: PTH208
    assert step >= 8


@pytest.mark.parametrize(("kind", "resolution"), [("geotiff", 70), ("netcdf", 150)])
def test_a_disk_that_fills_at_any_size_spoils_no_map(scene_path, model, tmp_path, kind, resolution):
    settings = MapSettings(format=kind, resolution=resolution)
    size = chla.map_scenes(scene_path, tmp_path / "whole", model, settings=settings).files[0].stat().st_size

    for room in (size // 2, size - 1):
        with nearly_full_disk(room), pytest.raises(MachineError, match="free disk space"):
            chla.map_scenes(scene_path, tmp_path / "maps", model, settings=settings)
        assert not (tmp_path / "maps").exists()
    with nearly_full_disk(3 * size):
        chla.map_scenes(scene_path, tmp_path / "maps", model, settings=settings)

    assert contents(tmp_path / "maps") == contents(tmp_path / "whole")


def test_a_second_run_on_the_folder_is_turned_away(scene_path, out):
    with open_ledger(out, [".tif"]) as first:
        second = subprocess.run(
            [sys.executable, "-m", "chla", "map", scene_path, "--out", out], capture_output=True, text=True
        )

        assert second.returncode == 1 and "another run is mapping into this folder" in second.stderr
        assert first.work.is_dir() and not contents(out)


def test_a_stray_word_is_refused_before_any_map_is_replaced(cli, archive, lakes, out):
    cli("map", archive[0], "--lakes", lakes, "--out", out)
    before = contents(out)

    output = cli("map", archive[0], "--lakes", lakes, "--out", out, "--threshold", 12, 24, status=1)

    assert "24: no such file" in output and contents(out) == before
