"""Scenes that never answer."""

import os
import signal
import threading
import time
from contextlib import contextmanager
from queue import SimpleQueue

import pytest

import chla
from chla import ChlaError, SceneSettings, parallel
from chla.archive import job
from chla.errors import IncompleteError
from chla.parallel import within_time
from chla.scenes.netcdf import NETCDF_LOCK
from chla.scenes.search import StuckError, read_in_time
from tests.machine import PATIENCE, main_thread_waits, until

fcntl = pytest.importorskip("fcntl")


class Clock:
    """Stands still until a test moves it, so that sound work is never late, however busy the machine is."""

    def __init__(self):
        self.now = 0
        self.tick = 0  # What each look at it adds.
        self.sleep = time.sleep

    def monotonic(self):
        self.now += self.tick
        return self.now

    def skip(self, seconds):
        self.now += seconds


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(parallel, "time", Clock())
    monkeypatch.setattr(parallel, "_SECONDS_TO_STOP", PATIENCE)
    return parallel.time


@contextmanager
def never_opening(path, on_attempt):
    """While a lease is held on a file, opening it blocks, as on a dead mount. The holder is told by a signal."""
    usual = signal.signal(signal.SIGIO, lambda *_: on_attempt())
    try:
        with path.open("r+b") as file:
            try:
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
            except (AttributeError, OSError):
                pytest.skip("needs file leases")
            yield
    finally:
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


def test_a_file_that_never_opens_fails_in_time_and_another_limit_redoes_nothing(archive, model, out, clock):
    chla.map_scenes(archive[1], out, model)

    with never_opening(archive[0] / "wqsf.nc", lambda: clock.skip(0.6)), pytest.raises(IncompleteError) as raised:
        chla.map_scenes(archive[:2], out, model, reading=SceneSettings(scene_timeout=0.5))

    assert raised.value.failures[0].startswith(f"{archive[0]}: gave no answer within 0.5 s")
    assert "0 maps written, 1 up to date" in str(raised.value.outcome)


def test_a_scene_that_stops_answering_midway_costs_only_itself(archive, model, out, monkeypatch, clock):
    def estimates(scene, estimator, original=job.scene_estimates):
        if scene.attrs["product"] != archive[0].name:
            return original(scene, estimator)
        clock.skip(201)
        while True:
            time.sleep(0.01)

    monkeypatch.setattr(job, "scene_estimates", estimates)

    with pytest.raises(IncompleteError, match=f"{archive[0].name}: gave no answer within 200 s") as raised:
        chla.map_scenes(archive[:2], out, model, reading=SceneSettings(scene_timeout=200))

    assert "1 map written" in str(raised.value.outcome)


def test_a_read_that_is_stuck_inside_the_netcdf_library_is_told_from_one_that_is_not(clock):
    answers = SimpleQueue()

    def stuck_outside():
        clock.skip(1)
        answers.get()

    def stuck_inside():
        with NETCDF_LOCK:
            clock.tick = 0.3  # It runs on, through the wait for this lock too.
            answers.get()

    try:
        with pytest.raises(ChlaError, match="no answer") as raised:
            read_in_time("a.nc", 0.05, stuck_outside)
        assert not isinstance(raised.value, StuckError)
        with pytest.raises(StuckError):
            read_in_time("a.nc", 0.5, stuck_inside)
    finally:
        for _ in range(2):
            answers.put(None)
    within_time(PATIENCE, NETCDF_LOCK.acquire)  # Stopping the threads has not left it taken.
    NETCDF_LOCK.release()


def test_ctrl_c_ends_the_wait_and_the_work(clock):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job starts with it ignored.
    ended = threading.Event()

    def work():
        try:
            until(main_thread_waits)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            until(lambda: False)
        except SystemExit:  # How a thread is stopped.
            ended.set()

    with pytest.raises(KeyboardInterrupt):
        within_time(PATIENCE, work)

    assert ended.is_set()
