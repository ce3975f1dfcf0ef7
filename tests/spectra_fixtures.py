"""Fixtures for the tests of models and of their training."""

import numpy as np
import pandas as pd
import pytest

import chla
from chla.bands import MODEL_BANDS
from chla.spectra import read_spectra
from chla.training.calibrate import calibrate_model
from chla.training.labels import labels_of

BANDS = [f"Rrs_{band}" for band in MODEL_BANDS]


@pytest.fixture(scope="session")
def bundled():
    return chla.load_model(device="cpu")


@pytest.fixture(scope="session")
def lake_spectra(simulated):
    scenes = map(chla.open_scene, sorted((simulated / "scenes").iterdir())[:4])
    spectra = chla.pixel_matrix(scenes, lakes=chla.read_lakes(simulated / "lakes.geojson"), max_pixels=4000)
    spectra.flags.writeable = False
    return spectra


@pytest.fixture(scope="session")
def region(bundled, lake_spectra):
    """Tables whose ln(chl) is the global model's median, plus `shift` and `noise` times a standard normal."""

    def table(rows, seed=0, shift=0.0, noise=0.3, lakes=6):
        rng, index = np.random.default_rng(seed), np.arange(rows)
        rrs = lake_spectra[rng.choice(len(lake_spectra), rows, replace=False)]
        log_chla = np.log(bundled.predict_spectra(rrs)["chla_median"]) + shift + noise * rng.standard_normal(rows)
        dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(index // lakes, "D")
        names = [f"Lake {number}" for number in index % lakes]
        return pd.DataFrame(rrs, columns=BANDS).assign(chla=np.exp(log_chla), lake=names, date=dates)

    return table


@pytest.fixture
def labelled(tmp_path):
    def labels(table, outlines=()):
        table.to_csv(tmp_path / "t.csv", index=False)
        spectra = read_spectra(tmp_path / "t.csv")
        return labels_of([spectra], chla.SourceSettings(processor="simulated"), outlines)

    return labels


@pytest.fixture
def calibrated(bundled, labelled):
    def model(table, outlines=(), **options):
        labels = labelled(table, outlines)
        return calibrate_model(bundled, labels, chla.CalibrationSettings(**options), scored=False).model

    return model
