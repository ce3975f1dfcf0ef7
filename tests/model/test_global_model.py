from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose

import chla
from chla import ChlaError
from chla.bands import MODEL_BANDS, rrs_names
from chla.model.features import RrsFeatures, as_columns, soft_log
from chla.model.model import BUNDLED
from chla.training.augment import completed, simulated_waters, with_atmosphere, with_processor_errors
from chla.training.finetune import as_ensemble
from chla.workflows.pretraining import PLANS, field_labels, train_global_model


def log_width(result):
    return np.log(result["chla_upper"] / result["chla_lower"])


def test_the_bundled_model_is_small_and_credits_its_data(bundled):
    assert BUNDLED.stat().st_size < 2_000_000 and "GLORIA" in bundled.card.credits


def test_absent_bands_are_filled_by_regression_on_the_rest(lake_spectra):
    features, logs = RrsFeatures.of(lake_spectra, MODEL_BANDS), soft_log(as_columns(lake_spectra)).T.astype(float)
    covariance, mean = np.cov(logs.T) + 0.002 * np.eye(13), logs.mean(0)
    own = soft_log(as_columns(lake_spectra[:, 2:8])).T

    filled = (own - mean[2:8]) @ np.linalg.solve(covariance[2:8, 2:8], covariance[2:8])

    left, variances, right = np.linalg.svd(covariance)
    whitened = filled @ (left / np.sqrt(variances)) @ right
    found = features.reader(rrs_names(MODEL_BANDS[2:8]))(as_columns(lake_spectra[:, 2:8])).T
    assert_allclose(found, whitened.clip(-5, 5), atol=1e-3)


def test_folding_the_mask_into_the_biases_changes_nothing(bundled):
    bands, x = (490, 560, 665, 709), torch.randn(13, 5, generator=torch.Generator().manual_seed(0))
    absent = torch.tensor([[float(band not in bands)] * 5 for band in MODEL_BANDS])

    with torch.no_grad():
        unfolded = as_ensemble(bundled.networks.satellite.tensors)(torch.cat([x, absent]))

    assert_allclose(bundled.networks.satellite.at(rrs_names(bands)).ensemble.outputs(x.numpy()), unfolded, atol=1e-5)


@pytest.mark.parametrize("bands", [(665, 681, 709), (443, 490, 560), (490, 560, 620, 665, 754)])
def test_fewer_bands_give_an_estimate_with_wider_intervals(bundled, lake_spectra, bands):
    present = np.isin(MODEL_BANDS, bands)

    few, blanked = (
        bundled.predict_spectra(lake_spectra[:, present], bands=bands),
        np.where(present, lake_spectra, np.nan),
    )

    assert log_width(few).mean() > 1.05 * log_width(bundled.predict_spectra(lake_spectra)).mean()
    assert_allclose(bundled.predict_spectra(blanked), few, rtol=1e-4, atol=1e-6)
    with pytest.raises(ChlaError, match="has 2 of OLCI's bands"):
        bundled.predict_spectra(lake_spectra[:, :2], bands=MODEL_BANDS[:2])


def test_spectra_count_as_satellite_ones_unless_said_to_be_in_situ(cli, region, tmp_path):
    region(50).to_csv(tmp_path / "t.csv", index=False)
    region(50).assign(processor="C2RCC").to_csv(tmp_path / "named.csv", index=False)

    cli("predict", tmp_path / "t.csv", "--out", tmp_path / "satellite.csv")
    cli("predict", tmp_path / "t.csv", "--in-situ", "--out", tmp_path / "field.csv")

    satellite, field = (log_width(pd.read_csv(tmp_path / f"{name}.csv")).median() for name in ("satellite", "field"))
    assert satellite > 1.3 * field
    assert "Leave out --in-situ" in cli(
        "predict", tmp_path / "named.csv", "--in-situ", "--out", tmp_path / "x", status=1
    )


def test_lake_brienz_is_estimated_from_three_bands(cli, bundled, real_data, tmp_path):
    path = real_data / "scenes/polymer_brienz/oc3.nc"
    scene = chla.open_scene(path)

    result = bundled.predict(scene).compute()

    clear = result["flag"].values < 128
    assert clear.sum() >= 200 and 0.3 < np.median(result["chla_median"].values[clear]) < 5  # It is oligotrophic.
    field = pd.read_csv(real_data / "insitu/gloria_olci.csv").query("chla < 3")
    all_bands = bundled.predict_spectra(field[[f"Rrs_{band}" for band in MODEL_BANDS]])
    assert np.median(log_width(result).values[clear]) > log_width(all_bands).median()
    assert "without the bands at 400, 412" in cli("map", path, "--out", tmp_path / "a")


def test_matchups_size_the_intervals_and_stay_out_of_the_weights(region, labelled, monkeypatch):
    field, matchups = labelled(region(100)), region(120, seed=1, lakes=12)
    for name, plan in PLANS.items():
        monkeypatch.setitem(PLANS, name, plan._replace(steps=30, examples=1000))
    noisier = matchups.assign(chla=matchups["chla"] ** 2)

    one, other = (train_global_model(field, labelled(each), "") for each in (matchups, noisier))

    assert all(
        np.array_equal(one.networks.satellite.tensors[name], tensor)
        for name, tensor in other.networks.satellite.tensors.items()
    )
    assert other.networks.satellite.spread_factor > 1.3 * one.networks.satellite.spread_factor
    assert "60 simulated matchups from 6 other lakes" in one.card.statements[1]


def test_the_global_models_own_rows_are_recognised_in_another_export(real_data, calibrated):
    table = pd.read_csv(real_data / "insitu/gloria_olci.csv").query("site == 'Lake Peipsi' and chla > 0")

    model = calibrated(table)

    assert f"was trained on {model.card.labelled_rows} of these rows" in " ".join(model.card.summary())


def test_water_reflectance_keeps_its_factor_of_pi_when_some_rows_are_chosen(region, tmp_path):
    table = region(40).assign(licence=["open", "closed"] * 20)
    as_rhow = table.assign(**(table[rrs_names()] * np.pi)).rename(columns=lambda name: name.replace("Rrs", "rhow"))
    as_rhow.to_csv(tmp_path / "t.csv", index=False)

    rows = field_labels(tmp_path / "t.csv", only="licence=open", without=["lake=Lake 0"]).rows

    assert_allclose(rows.inputs, table.query("licence == 'open' and lake != 'Lake 0'")[rrs_names()], rtol=1e-5)


def test_blank_bands_of_field_spectra_are_completed_from_the_others(region, labelled):
    rrs, _ = simulated_waters(600, np.random.default_rng(0))
    gappy = rrs.copy()
    gappy[::3, 0] = gappy[::4, -1] = np.nan

    filled = completed(replace(labelled(region(5)).rows, inputs=gappy)).inputs

    assert np.quantile(np.abs(filled / rrs - 1)[np.isnan(gappy)], 0.9) < 0.1


def test_both_inputs_beat_either_and_their_intervals_hold(bundled):
    rng = np.random.default_rng(1)
    rrs, log_chla = simulated_waters(3000, rng)
    top = pd.DataFrame(with_atmosphere(rrs, rng), columns=bundled.networks.toa.features.inputs)
    water = pd.DataFrame(with_processor_errors(rrs, rng), columns=rrs_names())

    results = [bundled.predict_spectra(table) for table in (top, water, top.join(water))]

    *alone, both = (np.std(np.log(result["chla_median"]) - log_chla) for result in results)
    assert both < min(alone) < 0.6 * np.std(log_chla)
    for result in results:
        assert np.mean((result["chla_lower"] < np.exp(log_chla)) & (np.exp(log_chla) < result["chla_upper"])) > 0.85


def test_a_model_from_before_level_1_says_so(model, simulated):
    with pytest.raises(ChlaError, match="Match and calibrate again"):
        model.predict(next((simulated / "level_1").iterdir()))
