"""Every command that reads an archive does the rest, and lists what failed."""

import shutil

import pandas as pd
import pytest

import chla

CUT_BAND, NO_FLAGS = "*_20240607T*", "*_20240703T0*"


@pytest.fixture(scope="module")
def archives(simulated, tmp_path_factory):
    """Two sound scenes; and the same beside one with a cut-off band, one without flags and a cut-off zip."""
    sound, mixed = (tmp_path_factory.mktemp(name) for name in ("sound", "mixed"))

    def copy(pattern, folder):
        scene = min((simulated / "scenes").glob(pattern))
        return shutil.copytree(scene, folder / scene.name)

    for folder in sound, mixed:
        copy("*_20240725T0*", folder), copy("*_20240823T0*", folder)
    band = copy(CUT_BAND, mixed) / "Oa11_reflectance.nc"
    band.write_bytes(band.read_bytes()[:9000])
    (copy(NO_FLAGS, mixed) / "wqsf.nc").unlink()
    (mixed / "partial.zip").write_bytes(b"PK\x03\x04 and no more")
    return sound, mixed


def assert_lists_each_once(failures):
    causes = ["Oa11_reflectance.nc: cannot be read", "lacks wqsf.nc", "partial.zip: the zip is cut off"]
    assert len(failures) == 3 and all(any(cause in failure for failure in failures) for cause in causes)


def test_match_gives_the_matchups_of_the_sound_scenes(archives, simulated, tmp_path):
    chla.match(simulated / "samples.csv", archives[0], tmp_path / "sound.csv")

    with pytest.raises(chla.IncompleteError) as raised:
        chla.match(simulated / "samples.csv", archives[1], tmp_path / "mixed.csv")

    assert_lists_each_once(raised.value.failures)
    assert raised.value.outcome.files[0].read_text() == (tmp_path / "sound.csv").read_text()


def test_calibrate_takes_the_pixels_of_the_sound_scenes(archives, simulated, tmp_path):
    table = tmp_path / "t.csv"
    chla.match(simulated / "samples.csv", archives[0], table)
    pd.read_csv(table).head(6).to_csv(table, index=False)

    with pytest.raises(chla.IncompleteError) as raised:
        chla.calibrate(table, tmp_path / "mixed.safetensors", archives[1])

    assert_lists_each_once(raised.value.failures)
    model, report, _ = raised.value.outcome.files
    sound = chla.calibrate(table, tmp_path / "sound.safetensors", archives[0]).files[0]
    assert chla.load_model(model).fingerprint == chla.load_model(sound).fingerprint
    assert "Left out 3 of the unlabelled scenes" in report.read_text(encoding="utf-8")

    for unlabelled, cause in (archives[1] / "partial.zip", "cut off"), ([archives[0], "mistyped"], "no such file"):
        with pytest.raises(chla.ChlaError, match=cause):
            chla.calibrate(table, tmp_path / "none.safetensors", unlabelled)
    assert not list(tmp_path.glob("none*"))


def test_inspect_describes_all_that_it_can(cli, archives, simulated):
    output = cli("inspect", "absent.csv", archives[1], simulated / "lakes.geojson", status=1)

    described, failures = output.split("Error: 4 failures:\n")
    assert described.count("120 x 140 pixels") == 2 and "Simulated Lake E" in described
    assert_lists_each_once(failures.splitlines()[1:])


def test_a_job_goes_through_every_step(archives, simulated, tmp_path):
    pd.read_csv(simulated / "samples.csv")[::2].to_csv(tmp_path / "s.csv")
    paths = f"scenes = '{archives[1]}'\nlakes = '{simulated / 'lakes.geojson'}'\nsamples = 's.csv'\nout = 'o'"
    (tmp_path / "job.toml").write_text(f"{paths}\n[series]")

    with pytest.raises(chla.IncompleteError) as raised:
        chla.run(tmp_path / "job.toml")

    assert_lists_each_once(raised.value.failures)
    assert len(pd.read_csv(tmp_path / "o/series.csv")) == 2 * 5


def test_match_opens_no_band_of_a_scene_that_no_sample_needs(archives, tmp_path):
    (tmp_path / "s.csv").write_text("date,lat,lon,chla\n2020-01-01,46,20,3\n")

    with pytest.raises(chla.ChlaError) as raised:
        chla.match(tmp_path / "s.csv", next(archives[1].glob(CUT_BAND)), tmp_path / "m.csv")

    assert "no sample matches" in str(raised.value) and "Oa11" not in str(raised.value)
