import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import chla
from chla.bands import MODEL_BANDS
from chla.model.features import as_columns
from chla.model.notes import what_it_reveals
from chla.training import regression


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


def test_when_asked_calibration_keeps_each_label_and_its_limit_but_not_the_tables_order(region, calibrated, tmp_path):
    table = region(12)
    measured = table["chla"].to_numpy().copy()
    table["chla"], measured[3] = [*measured[:3], "<0.05", *measured[4:]], 0.05

    calibrated(table, keep_spectra=True).save(tmp_path / "m.safetensors")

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


def test_inspect_says_what_each_kind_of_model_gives_away(model_path, model_with_spectra, region, calibrated):
    assert "may give single samples away" in str(chla.inspect(model_path))
    assert "could find each sample's place and date" in what_it_reveals(model_with_spectra)
    assert "fewer than 5 samples" in what_it_reveals(calibrated(region(30, shift=1.0)))


def test_the_matchups_table_stands_in_for_kept_spectra(model, model_with_spectra, matchups):
    rrs = matchups.filter(like="Rrs_").iloc[3]

    given = model.with_samples(matchups)

    assert given.fingerprint == model.fingerprint
    assert_allclose(given.similar_spectra(rrs).astype(float), model_with_spectra.similar_spectra(rrs).astype(float))


def test_by_default_a_model_holds_no_samples_spectrum_value_or_position(bundled, region, calibrated, tmp_path):
    rng = np.random.default_rng(0)
    table = region(22, shift=1.0, lakes=5).assign(lat=rng.uniform(46, 46.1, 22), lon=rng.uniform(20, 20.1, 22))

    calibrated(table).save(tmp_path / "m.safetensors")

    model = chla.load_model(tmp_path / "m.safetensors")
    card = model.card
    assert model.training_spectra is None and not card.row_digests
    assert [lake.name for lake in card.lakes] == ["Lake 0", "Lake 1"]  # The others have four samples each.
    assert len(model.region.known_lakes.posterior.lake_offsets) == 2
    stated = np.array(re.findall(r"\d+\.\d+", " ".join(card.statements) + str(card.chla_range)), float)
    assert not np.isclose(stated[:, None], table["chla"].agg(["min", "max"]).to_numpy(), rtol=0.005).any()
    latitudes = np.concatenate([lake.sites for lake in card.lakes])[:, 1]
    assert_allclose(latitudes, latitudes.round(2))
    basis = model.region.known_lakes.basis
    reading = bundled.networks.at(card.inputs)(as_columns(table[list(card.inputs)].to_numpy()))
    _, distances = basis(reading.features, reading.distribution.log_median, reading.distribution.deviation())
    assert len(basis.prototypes) <= 22 // 5 and distances.min() > 0.1


def test_the_card_tells_no_single_samples_error_and_names_no_lake_with_few(region, tmp_path):
    table = region(40, lakes=4).assign(processor="simulated")
    table.loc[:1, "lake"] = "Secret Pond"
    table.loc[:1, "chla"] *= 20

    outcome = chla.calibrate(table, tmp_path / "m.safetensors")

    card = chla.load_model(outcome.files[0]).card
    assert "Do not rely on it at Secret Pond (it is typically off by" in str(outcome)
    assert "Do not rely on it at 1 lake that the report lists." in card.advice
    assert b"Secret Pond" not in outcome.files[0].read_bytes()
    for scores in card.scores.values():  # Each median is one row's own figure.
        assert all(float(f"{figure:.3g}") == figure for figure in (scores.mdsa, scores.bias, scores.width))


@pytest.mark.parametrize("count", [5, 20])
def test_the_weights_are_too_few_equations_to_solve_for_the_values(bundled, region, labelled, monkeypatch, count):
    """Whatever the labels, the weights of one step keep to a space with one dimension for every five samples."""
    monkeypatch.setattr(regression, "_ITERATIONS", 1)
    labels = labelled(region(count, lakes=1))
    reading = bundled.networks.at(labels.inputs)(as_columns(labels.rows.inputs))
    basis = regression.fit_basis(reading, labels.rows)
    draws = np.random.default_rng(0).normal(2, 1, (count + 2, count))

    weights = [
        regression.fit_posterior(basis, reading, replace(labels.rows, log_chla=y), 1, True).weights for y in draws
    ]

    assert np.linalg.matrix_rank(np.array(weights), tol=1e-5) == count // 5
