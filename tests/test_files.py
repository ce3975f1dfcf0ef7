"""No output replaces a file that is the user's, and none leaves litter."""

import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import chla
from chla import ChlaError
from chla.files import ESTIMATES, MATCHUPS, SERIES, Output
from chla.tables.table import write_table
from tests.machine import nearly_full_disk

STORED = Path(__file__).parent / "stored/job_format_1"
TRENDS = Output("a table of trends", is_table=True)


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def write(path, value, kind=TRENDS):
    write_table(pd.DataFrame({"chla": [value]}), path, kind)


def test_an_untouched_table_is_replaced_and_an_edited_one_is_not(tmp_path):
    table = tmp_path / "first" / "t.csv"
    write(table, 1)
    write(table, 2)
    table = shutil.copytree(table.parent, tmp_path / "copy", copy_function=shutil.copy) / "t.csv"
    write(table, 3)
    assert table.read_bytes() == b"chla\n3\n"
    status = table.stat()
    table.write_text("chla\n4\n")
    os.utime(table, ns=(status.st_atime_ns, status.st_mtime_ns))

    with pytest.raises(ChlaError, match=r"t\.csv: has been changed since chla wrote it"):
        write(table, 5)

    assert table.read_text() == "chla\n4\n" and names_in(table.parent) == [".t.csv.chla", "t.csv"]


def test_a_table_that_is_saved_while_the_job_runs_stays(tmp_path):
    write(tmp_path / "t.csv", 1)

    with pytest.raises(ChlaError, match="has been changed"), TRENDS.writing(tmp_path / "t.csv") as scratch:
        scratch.write_text("new")
        (tmp_path / "t.csv").write_text("mine")

    assert (tmp_path / "t.csv").read_text() == "mine"


def test_one_kind_of_table_does_not_replace_another(tmp_path):
    write(tmp_path / "t.csv", 1, SERIES)

    with pytest.raises(ChlaError, match="is not a table of estimates"):
        write(tmp_path / "t.csv", 2, ESTIMATES)


def test_a_table_without_a_receipt_is_kept_under_another_name(tmp_path, caplog):
    table = Path(shutil.copy(STORED / "matchups.csv", tmp_path))
    old = table.read_bytes()
    (tmp_path / "matchups.earlier1.csv").write_text("mine")

    write(table, 1, MATCHUPS)
    write(table, 2, MATCHUPS)

    kept = {path.name: path.read_bytes() for path in tmp_path.glob("*earlier*")}
    assert kept == {"matchups.earlier1.csv": b"mine", "matchups.earlier2.csv": old}
    assert "matchups.earlier2.csv" in caplog.text
    (tmp_path / "matchups.earlier2.csv").replace(table)
    with pytest.raises(ChlaError, match="has been changed"):
        write(table, 3, MATCHUPS)


def test_edited_matchups_stop_match_and_a_job(cli, simulated, scene_path, tmp_path):
    table = tmp_path / "matchups.csv"
    command = ["match", simulated / "samples.csv", scene_path, "--out", table]
    cli(*command)
    cli(*command)
    edited = "".join(table.read_text().splitlines(keepends=True)[:-1])
    table.write_text(edited)
    (tmp_path / "job.toml").write_text(f"scenes = '{scene_path}'\nsamples = '{simulated / 'samples.csv'}'\nout = '.'")

    assert "has been changed since" in cli(*command, status=1)
    assert "give it as `table`" in cli("run", tmp_path / "job.toml", status=1)
    assert table.read_text() == edited


def test_what_a_killed_write_left_goes_with_the_next_but_a_running_ones_stays(tmp_path):
    script = (
        "import sys, pathlib, chla.files\n"
        "with chla.files.SERIES.writing(pathlib.Path(sys.argv[1])):\n"
        "    print(flush=True)\n"
        "    input()"
    )
    command = [sys.executable, "-c", script, tmp_path / "other.csv"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        write(tmp_path / "t.csv", 1)
        assert any(path.is_dir() for path in tmp_path.glob(".chla-*"))
        writer.kill()

    write(tmp_path / "t.csv", 2)

    assert names_in(tmp_path) == [".t.csv.chla", "t.csv"]


@pytest.mark.parametrize("room", [100, 8000])
def test_a_page_on_a_full_disk_gives_one_message(tmp_path, room):
    with nearly_full_disk(room), pytest.raises(ChlaError, match=os.strerror(errno.EFBIG)):
        chla.make_page(STORED / "maps", tmp_path / "page", STORED / "lake.geojson")
