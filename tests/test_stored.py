"""What users stored must open, whole, in every release. Format 1's predictions are in model/test_model.py."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rasterio

import chla
from chla.config import read_config


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).parent / "stored/job_format_1", tmp_path / "job")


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


def test_a_config_keeps_its_settings(stored):
    job = read_config(stored / "job.toml")

    assert (job.reading.reject_flag, job.match.max_hours, job.map.threshold) == (("ADJAC",), 12, (10, 30))


def test_matchups_calibrate_and_the_ledger_lets_its_maps_be_replaced(stored, scene_path):
    shutil.copytree(scene_path, stored / "scenes" / scene_path.name)

    chla.run(stored / "job.toml")

    assert chla.load_model(stored / "model.safetensors").card.labelled_rows == len(pd.read_csv(stored / "matchups.csv"))
    with rasterio.open(next(stored.glob("maps/*/*.tif"))) as raster:
        assert "p_above_30" in raster.descriptions


def test_models_keep_the_fingerprints_that_their_maps_record(model, model_with_spectra):
    assert (model.fingerprint, model_with_spectra.fingerprint) == ("26a356821ddf", "b8eb27369c23")


@pytest.mark.parametrize(("origin", "fingerprint"), [("calibrated", "c362ce688a55"), ("adapted", "9529c2a83859")])
def test_a_level_1_model_of_format_2_gives_the_values_that_were_stored_with_it(origin, fingerprint):
    """The simulated rows are of sampled lakes, of another, far away, and with a blank band."""
    folder = Path(__file__).parent / "stored"
    model = chla.load_model(folder / f"{origin}_model_format_2.safetensors", "cpu")
    rows = pd.read_csv(folder / "predictions_format_2.csv").query("origin == @origin")

    result = model.predict_spectra(rows)

    assert (model.card.origin, model.fingerprint) == (origin, fingerprint)
    for name in ("chla_median", "chla_lower", "chla_upper", "p_above_12", "flag"):
        np.testing.assert_allclose(result[name], rows[name], rtol=2e-3, atol=1e-6)
