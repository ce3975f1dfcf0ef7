from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import chla
from chla.bands import MODEL_BANDS


@pytest.fixture(scope="module")
def matchups(model_path):
    return pd.read_csv(model_path.with_name("job_format_1") / "matchups.csv")


def test_a_stored_model_gives_back_the_matchups_that_it_was_calibrated_on(model_with_spectra, matchups):
    for rrs, measured in zip(matchups.filter(like="Rrs_").to_numpy(), matchups["chla"], strict=True):
        similar = model_with_spectra.similar_spectra(rrs)

        same = similar[similar["difference"] < 1e-5]
        assert np.isclose(same["chla"], measured).any() and similar["difference"].is_monotonic_increasing
        assert_allclose(same.filter(like="Rrs_").iloc[0], rrs, rtol=1e-6)


def test_the_difference_is_in_ln_rrs_over_the_bands_that_both_have(model_with_spectra, matchups):
    rrs = 1.01 * matchups.filter(like="Rrs_").to_numpy()[0]
    rrs[1] = np.nan

    nearest = model_with_spectra.similar_spectra([0.5, *rrs[::-1]], [865, *MODEL_BANDS[::-1]], count=1)

    assert nearest["difference"].tolist() == pytest.approx([np.log(1.01)], rel=0.01)
    assert model_with_spectra.similar_spectra(rrs[:3], MODEL_BANDS[:3]).empty


def test_calibration_keeps_each_label_and_its_limit_but_not_the_tables_order(region, calibrated, tmp_path):
    table = region(12)
    measured = table["chla"].to_numpy().copy()
    table["chla"], measured[3] = [*measured[:3], "<0.05", *measured[4:]], 0.05

    calibrated(table).save(tmp_path / "m.safetensors")

    kept = chla.load_model(tmp_path / "m.safetensors").training_spectra
    assert_allclose(kept.chla, np.sort(measured), rtol=1e-5)
    assert_allclose(kept.rrs, table.filter(like="Rrs_").to_numpy()[measured.argsort()], rtol=1e-5)
    assert kept.below_limit.tolist() == [True] + [False] * 11


def test_a_model_without_them_is_the_same_model_and_says_that_it_has_none(model_with_spectra, tmp_path):
    replace(model_with_spectra, training_spectra=None).save(tmp_path / "m.safetensors")

    bare = chla.load_model(tmp_path / "m.safetensors")

    assert bare.fingerprint == model_with_spectra.fingerprint
    with pytest.raises(chla.ChlaError, match="holds no training spectra"):
        bare.similar_spectra([0.01] * 13)
