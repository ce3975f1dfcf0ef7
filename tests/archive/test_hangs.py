"""Scenes that never answer."""

import os
import signal
import threading
from contextlib import contextmanager

import pytest

import chla
from chla import ChlaError, SceneSettings
from chla.archive import job
from chla.errors import IncompleteError
from chla.parallel import within_time
from chla.scenes.netcdf import NETCDF_LOCK
from chla.scenes.search import StuckError, read_in_time

fcntl = pytest.importorskip("fcntl")


@contextmanager
def never_opening(path):
    """While a lease is held on a file, opening it blocks, as on a dead mount."""
    usual = signal.signal(signal.SIGIO, signal.SIG_IGN)
    with path.open("r+b") as file:
        try:
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        except (AttributeError, OSError):
            pytest.skip("needs file leases")
        yield
    signal.signal(signal.SIGIO, usual)


@pytest.mark.parametrize("command", ["map", "match", "inspect"])
def test_a_pipe_in_place_of_a_band_is_listed_and_the_rest_is_done(cli, archive, simulated, tmp_path, command):
    band = archive[0] / "Oa08_reflectance.nc"
    band.unlink()
    os.mkfifo(band)
    samples = [simulated / "samples.csv"] if command == "match" else []
    out = [] if command == "inspect" else ["--out", tmp_path / "result.csv"]

    output = cli(command, *samples, *archive[:2], *out, status=1)

    assert f"{band}: is a pipe" in output
    assert {"map": "1 map written", "match": "against 1 scene", "inspect": "Pixels:"}[command] in output


def test_a_file_that_never_opens_fails_after_the_time_limit_and_another_limit_redoes_nothing(archive, model, out):
    chla.map_scenes(archive[1], out, model)

    with never_opening(archive[0] / "wqsf.nc"), pytest.raises(IncompleteError) as raised:
        chla.map_scenes(archive[:2], out, model, reading=SceneSettings(scene_timeout=0.5))

    assert raised.value.failures[0].startswith(f"{archive[0]}: gave no answer within 0.5 s")
    assert "0 maps written, 1 up to date" in str(raised.value.outcome)


def test_a_scene_that_stops_answering_midway_costs_only_itself(archive, model, out, monkeypatch):
    def estimates(scene, estimator, original=job.scene_estimates):
        while scene.attrs["product"] == archive[0].name:
            threading.Event().wait(0.01)
        return original(scene, estimator)

    monkeypatch.setattr(job, "scene_estimates", estimates)

    with pytest.raises(IncompleteError, match=f"{archive[0].name}: gave no answer within 2 s") as raised:
        chla.map_scenes(archive[:2], out, model, reading=SceneSettings(scene_timeout=2))

    assert "1 map written" in str(raised.value.outcome)


def test_a_read_that_is_stuck_inside_the_netcdf_library_is_told_from_one_that_is_not():
    release = threading.Event()

    def stuck():
        with NETCDF_LOCK:
            release.wait()

    try:
        with pytest.raises(ChlaError, match="no answer") as raised:
            read_in_time("a.nc", 0.05, release.wait)
        assert not isinstance(raised.value, StuckError)
        with pytest.raises(StuckError):
            read_in_time("a.nc", 0.5, stuck)
    finally:
        release.set()
    within_time(30, NETCDF_LOCK.acquire)  # Stopping the threads has not left it taken.
    NETCDF_LOCK.release()


def test_ctrl_c_ends_the_wait_and_the_work():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job starts with it ignored.
    ended = threading.Event()

    def work():
        try:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            while True:
                ended.wait(0.01)
        finally:
            ended.set()

    with pytest.raises(KeyboardInterrupt):
        within_time(60, work)

    assert ended.is_set()
