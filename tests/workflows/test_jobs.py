"""Config files that go on to series, composites and pages."""

import shutil

import pandas as pd
import pytest
import rasterio

import chla
from chla.workflows.job import read_config


@pytest.fixture
def job(simulated, scene_copy, model_path, tmp_path):
    """Writes a config for the folder `in`, which holds one scene."""
    shutil.copy(simulated / "lakes.geojson", tmp_path)

    def write(sections):
        keys = f"scenes = 'in'\nlakes = 'lakes.geojson'\nmodel = '{model_path}'\nout = 'o'"
        (tmp_path / "job.toml").write_text(f"{keys}\n{sections}")
        return tmp_path / "job.toml"

    return write


def test_the_daily_example_adds_each_days_scene_to_every_summary(simulated, scene_copy, tmp_path):
    example = (simulated.parent / "configs/daily.toml").read_text().replace("../sample_scenes/scenes", "in")
    (config := tmp_path / "daily.toml").write_text(example.replace("../sample_scenes", simulated.as_posix()))
    chla.run(config, out := tmp_path / "o")
    shutil.rmtree(scene_copy)
    shutil.copytree(new := next((simulated / "scenes").glob("*_20240823T0*")), scene_copy.with_name(new.name))

    outcome = chla.run(config, out)

    assert "5 maps written" in str(outcome) and str(outcome).count("come from simulated data") == 1
    chla.series(out / "maps", tmp_path / "series.csv", simulated / "lakes.geojson")
    assert (out / "series.csv").read_text() == (tmp_path / "series.csv").read_text()
    assert len(pd.read_csv(out / "series.csv")) == 10 and len(list(out.glob("composites/*/*.tif"))) == 10
    assert out / "page/index.html" in outcome.files


def test_sections_follow_the_maps_thresholds_and_read_paths_beside_the_file(job, simulated, tmp_path):
    site = pd.read_csv(simulated / "samples.csv").loc[0]
    (tmp_path / "beaches.csv").write_text(f"site,lat,lon\nPlage é,{site.lat},{site.lon}\n", encoding="cp1252")
    series = "[series]\nsites = 'beaches.csv'\nencoding = 'cp1252'"

    chla.run(job(f"[map]\nthreshold = 7\n{series}\n[[composite]]\nthreshold = 9\n[[composite]]\nperiod = 'year'"))

    table = pd.read_csv(tmp_path / "o/series.csv")
    assert table.filter(regex="^p_above").columns.tolist() == ["p_above_7"] and "Plage é" in set(table["site"])
    layers = set()
    for path in tmp_path.glob("o/composites/*_A/*.tif"):
        with rasterio.open(path) as raster:
            layers.add(tuple(name for name in raster.descriptions if name.startswith("p_above")))
    assert layers == {("p_above_7",), ("p_above_9",)}


def test_a_summary_that_fails_does_not_stop_the_others(job, cli, tmp_path):
    output = cli("run", job("[series]\nsites = 'absent.csv'\n[page]"), status=1)

    assert "5 maps written" in output and "absent.csv" in output.splitlines()[-1]
    assert (tmp_path / "o/page/index.html").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[series]", r"\[series\] needs 'lakes'"),
        ("[serie]", "Did you mean 'series', above"),
        ("[page]\ntreshold = 5", r"Did you mean 'threshold', under \[page\]"),
        ("interval = 0.5", r"Did you mean 'interval', under \[map\]"),
        ("[composite]\nperiod = 'fortnight'", "composite.period: Input should be 'day'"),
        ("[[composite]]\nzzz = 1", "use one of: threshold, interval, trophic"),
    ],
)
def test_a_bad_section_is_explained(tmp_path, text, message):
    (tmp_path / "job.toml").write_text(f"scenes = 's'\nout = 'o'\n{text}")

    with pytest.raises(chla.ChlaError, match=message):
        read_config(tmp_path / "job.toml")
