"""What users stored must open, whole, in every release.

Each folder in `stored` was written by a release from simulated data: job_format_1 and the models of format 1 by 0.1.0
(their predictions are in model/test_model.py), job_of_0_2 by 0.2.0, and the models of format 2 by 0.3.0.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rasterio

import chla
from chla.workflows.job import read_config

STORED = Path(__file__).parent / "stored"


@pytest.fixture(params=["job_format_1", "job_of_0_2"])
def stored(request, tmp_path):
    return shutil.copytree(STORED / request.param, tmp_path / "job")


@pytest.mark.parametrize("suffix", [".tif", ".nc"])
def test_a_map_gives_the_values_that_gdal_reads(stored, suffix):
    with rasterio.open(next(stored.glob("maps/*/*.tif"))) as raster:
        layers = dict(zip(raster.descriptions, raster.read(), strict=True))

    cube = chla.open_maps(next(stored.glob(f"maps/*/*{suffix}"))).isel(time=0)

    assert np.isfinite(layers["chla_median"]).sum() == 330
    for name, values in layers.items():
        np.testing.assert_array_equal(cube[name], values)


def test_a_composite_is_listed_beside_its_map(stored):
    chla.make_catalogue([stored / "maps", stored / "composites"], stored / "stac")

    assert len(list(stored.glob("stac/**/*month_2024-07.json"))) == 1


def test_configs_keep_their_settings(tmp_path):
    (tmp_path / "benchmark.toml").write_text("out = 'o'\n[benchmark]\njobs = 3")  # As 0.1.0 called `workers`.

    first = read_config(STORED / "job_format_1/job.toml")
    second = read_config(STORED / "job_of_0_2/job.toml")

    assert (first.reading.reject_flag, first.match.max_hours, first.map.threshold) == (("ADJAC",), 12, (10, 30))
    assert (second.series.trophic, second.composite[0].format, second.page.stale_days) == ("oecd", ("geotiff",), 5)
    assert read_config(tmp_path / "benchmark.toml").benchmark.workers == 3


def test_a_job_runs_again_in_its_folder_and_replaces_what_it_wrote(stored, scene_path):
    shutil.copytree(scene_path, stored / "scenes" / scene_path.name)

    chla.run(stored / "job.toml")

    model = chla.load_model(stored / "model.safetensors")
    assert model.card.labelled_rows == len(pd.read_csv(stored / "matchups.csv"))
    (path,) = stored.glob("maps/*/*.tif")
    with rasterio.open(path) as raster:
        assert "p_above_30" in raster.descriptions and raster.tags()["model"] == model.fingerprint


def test_the_series_of_a_map_of_0_2_is_the_one_that_was_stored_with_it(tmp_path):
    job = STORED / "job_of_0_2"
    settings = chla.SeriesSettings(threshold=[10, 30], trophic="oecd")

    chla.series(job / "maps", tmp_path / "series.csv", job / "lake.geojson", settings=settings)

    (new,) = pd.read_csv(tmp_path / "series.csv").itertuples()
    (old,) = pd.read_csv(job / "series.csv").itertuples()
    assert (new.lake, new.time, new.cells, new.model) == (old.lake, old.time, old.cells, old.model)
    for name in "chla_median", "chla_lower", "chla_upper":  # Releases differ a little in how cells share errors.
        assert getattr(new, name) == pytest.approx(getattr(old, name), rel=0.05)


def test_a_folder_of_whole_scenes_of_0_2_keeps_its_grid(scene_path, tmp_path):
    folder = shutil.copytree(STORED / "job_of_0_2/whole", tmp_path / "whole")
    (old,) = folder.glob("*.tif")
    with rasterio.open(old) as raster:
        grid = raster.crs, raster.transform, raster.shape

    assert "1 map written" in str(chla.map_scenes(scene_path, folder))

    with rasterio.open(old) as raster:
        assert (raster.crs, raster.transform, raster.shape) == grid and list(folder.glob("*.tif")) == [old]


def test_a_model_of_0_2_gives_the_values_that_were_stored_with_it():
    model = chla.load_model(STORED / "job_of_0_2/model.safetensors", "cpu")
    rows = pd.read_csv(STORED / "job_of_0_2/predictions.csv")

    result = model.predict_spectra(rows)

    assert (model.fingerprint, model.card.labelled_rows) == ("39469b6aed03", 40)
    for name in ("chla_median", "chla_lower", "chla_upper", "p_above_12", "flag"):
        np.testing.assert_allclose(result[name], rows[name], rtol=2e-3, atol=1e-6)


def test_models_keep_the_fingerprints_that_their_maps_record(model, model_with_spectra):
    assert (model.fingerprint, model_with_spectra.fingerprint) == ("26a356821ddf", "b8eb27369c23")


@pytest.mark.parametrize(("origin", "fingerprint"), [("calibrated", "c362ce688a55"), ("adapted", "9529c2a83859")])
def test_a_level_1_model_of_format_2_gives_the_values_that_were_stored_with_it(origin, fingerprint):
    """The simulated rows are of sampled lakes, of another, far away, and with a blank band."""
    model = chla.load_model(STORED / f"{origin}_model_format_2.safetensors", "cpu")
    rows = pd.read_csv(STORED / "predictions_format_2.csv").query("origin == @origin")

    result = model.predict_spectra(rows)

    assert (model.card.origin, model.fingerprint) == (origin, fingerprint)
    for name in ("chla_median", "chla_lower", "chla_upper", "p_above_12", "flag"):
        np.testing.assert_allclose(result[name], rows[name], rtol=2e-3, atol=1e-6)
