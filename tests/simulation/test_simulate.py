import zipfile

import pytest
from pydantic import ValidationError

from chla import SimulationSettings, simulate
from chla.errors import ChlaError


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_seed_fixes_every_byte(small_run):
    first, again, other = (contents(small_run(seed=seed, zipped=True).folder) for seed in (1, 1, 2))

    assert first == again
    assert not set(first.values()) & set(other.values())


def test_a_zip_holds_the_product_folder_uncompressed(small_run):
    plain = small_run().folder / "scenes"
    (path,) = (small_run(zipped=True).folder / "scenes").iterdir()

    with zipfile.ZipFile(path) as archive:
        assert {member.compress_type for member in archive.infolist()} == {zipfile.ZIP_STORED}
        members = {name: archive.read(name) for name in archive.namelist()}
    assert members == {name.as_posix(): data for name, data in contents(plain).items()}


@pytest.mark.parametrize("out", [".", "notes.txt"])
def test_existing_files_are_left_alone(tmp_path, out):
    (tmp_path / "notes.txt").write_text("mine")

    with pytest.raises(ChlaError, match="not an empty folder"):
        simulate(tmp_path / out)

    assert list(contents(tmp_path).values()) == [b"mine"]


def test_a_lake_larger_than_the_frame_is_refused_and_nothing_is_written(tmp_path):
    with pytest.raises(ChlaError, match="lake of 80 km does not fit"):
        simulate(tmp_path / "out", SimulationSettings(lake_size_km=80))

    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    "bad", [{"cloud": 1.1}, {"latitude": float("nan")}, {"clouds": 0}, {"product": "WRR", "columns": 2000}]
)
def test_impossible_settings_are_refused(bad):
    with pytest.raises(ValidationError):
        SimulationSettings(**bad)


def test_the_smallest_frame_holds_the_default_lakes(small_run):
    (product,) = small_run(rows=16, columns=16, lakes=5, samples=0).products

    assert product.truth("lake").shape == (16, 16)
    assert product.flag("INLAND_WATER").any()


def test_the_default_run_is_small(default_run):
    assert sum(map(len, contents(default_run.folder).values())) < 6e6
