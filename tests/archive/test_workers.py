"""Worker processes and dask clusters give what one process gives."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import loky
import pytest

import chla
from benchmarks.kills import contents
from chla import ChlaError, MapSettings
from chla.archive.workers import Workers, _call
from chla.parallel import thread_count
from tests.archive.doomed import die_while_mapping, threads_or_death
from tests.machine import PATIENCE

BOTH = MapSettings(format=["geotiff", "netcdf"])
ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def job(simulated, model_path):
    return {"scenes": sorted((simulated / "scenes").iterdir())[:6], "model": model_path, "settings": BOTH}


@pytest.fixture(scope="module")
def alone(job, tmp_path_factory):
    out = tmp_path_factory.mktemp("alone")
    chla.map_scenes(out=out, workers=1, **job)
    return contents(out)


def test_a_script_without_a_main_guard_runs_once_and_its_workers_give_the_same_files(job, alone, out, tmp_path):
    (tmp_path / "script.py").write_text(
        "import sys, chla\n"
        "print('started')\n"
        "chla.map_scenes(sys.argv[3:], *sys.argv[1:3], settings=chla.MapSettings(format=['geotiff', 'netcdf']),"
        " workers=2)\n"
    )
    command = [sys.executable, tmp_path / "script.py", out, job["model"], *job["scenes"]]

    log = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PYTHONPATH": str(ROOT)})

    assert (log.returncode, log.stdout, log.stderr) == (0, "started\n", "") and contents(out) == alone


def test_one_scene_starts_no_process(scene_path, model, out, monkeypatch):
    monkeypatch.setattr(loky, "ProcessPoolExecutor", None)

    assert chla.map_scenes(scene_path, out, model, workers=2).files


def test_an_item_that_kills_or_blocks_its_worker_costs_only_itself_and_cores_are_shared_out(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")

    with Workers(tmp_path, cores=1) as workers:
        workers.start(1)
        results = dict(workers.run(threads_or_death, None, ["first", "fatal", "next"]))
        results.update(workers.run(threads_or_death, None, ["stuck", "last"]))

    assert results.pop("fatal") is None
    assert str(results.pop("stuck")).startswith("a.nc: gave no answer within 0.1 s")
    assert results == dict.fromkeys(["first", "next", "last"], (1, "1"))
    assert thread_count() == 2


def test_a_scene_that_crashes_while_it_is_checked_does_not_take_its_neighbours_along(archive, model, out, monkeypatch):
    def run_here(workers, function, shared, item, original=Workers.run_here):
        is_fatal = isinstance(item, list) and archive[1] in item
        return None if is_fatal else original(workers, function, shared, item)

    monkeypatch.setattr(Workers, "run_here", run_here)

    with pytest.raises(chla.IncompleteError) as raised:
        chla.map_scenes(archive, out, model)

    (failure,) = raised.value.failures
    assert failure.startswith(f"{archive[1]}: crashed") and "fewer `workers`" in failure
    assert "2 maps written" in str(raised.value.outcome)


def test_a_cluster_that_loses_a_worker_midway_gives_the_same_files(job, alone, out, tmp_path, monkeypatch):
    from distributed import Client

    monkeypatch.setattr("chla.archive.workers._CONNECT_SECONDS", PATIENCE)

    def dask(*arguments):
        common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        line = [sys.executable, "-m", "dask", *map(str, arguments), *common, "--scheduler-file", tmp_path / "at.json"]
        process = subprocess.Popen(line, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(ROOT)})
        stack.enter_context(process), stack.callback(process.kill)

    with ExitStack() as stack:
        dask("scheduler", "--port", 0)
        for number in range(2):
            dask("worker", "--nthreads", 1, "--no-nanny", "--name", number)
        client = Client(scheduler_file=tmp_path / "at.json", set_as_default=False, timeout=PATIENCE)
        stack.enter_context(client)
        client.wait_for_workers(2, PATIENCE)
        client.run(die_while_mapping, job["scenes"][3], tmp_path / "died")
        address = json.loads((tmp_path / "at.json").read_text())["address"]

        chla.map_scenes(out=out, scheduler=address, **job)

    assert (tmp_path / "died").exists() and contents(out) == alone


def test_a_worker_with_other_storage_or_another_version_says_so(tmp_path):
    with pytest.raises(ChlaError, match="a worker cannot see this folder"):
        _call(chla.__version__, str(tmp_path / "maps/.chla/work/a/b"), "0", b"")
    with pytest.raises(ChlaError, match="Install the same on all"):
        _call("0", str(tmp_path), "0", b"")


def test_a_scheduler_address_that_is_none_is_explained(cli, scene_path, out):
    assert "no dask scheduler answers" in cli("map", scene_path, "--out", out, "--scheduler", "no://", status=1)
    assert not out.exists()
