import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import safetensors.torch
import torch
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import chla
from chla import ChlaError, Flag
from chla.bands import MODEL_BANDS, rrs_names
from chla.density.distributions import GaussianMixture
from chla.flags import has
from chla.maps.swath import scene_estimates
from chla.model.features import as_columns


@pytest.fixture(scope="module")
def pixels(scene_path):
    return chla.pixel_matrix([chla.open_scene(scene_path)])


def test_format_1_opens_and_gives_the_values_that_were_stored_with_it(model_path, tmp_path):
    chla.predict_table(model_path.with_name("predictions_format_1.csv"), tmp_path / "again.csv", model_path)

    table = pd.read_csv(tmp_path / "again.csv")
    for name in ("chla_median", "chla_lower", "chla_upper", "p_above_12", "flag"):
        assert_allclose(table[name], table[f"{name}_input"], rtol=2e-3, atol=1e-6)


def test_saving_keeps_every_number(model, tmp_path):
    model.save(tmp_path / "m.safetensors")

    again = chla.load_model(tmp_path / "m.safetensors")

    assert (again.fingerprint, again.card) == (model.fingerprint, model.card)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
        lambda data: data.replace(b"labelled_rows", b"labelled_raws"),
        lambda data: b"version https://git-lfs.github.com/spec/v1\n",
        lambda data: b"",
    ],
)
def test_a_damaged_model_is_named(model_path, tmp_path, damage):
    (tmp_path / "m.safetensors").write_bytes(damage(model_path.read_bytes()))

    with pytest.raises(ChlaError, match=r"m\.safetensors: is damaged"):
        chla.load_model(tmp_path / "m.safetensors")


def test_a_models_report_is_not_a_model(model_path, tmp_path):
    (tmp_path / "m.report.html").write_text("<!doctype html>")
    with pytest.raises(ChlaError, match=r"is not a model file. Give the \.safetensors file"):
        chla.load_model(tmp_path / "m.report.html")

    (tmp_path / "m.safetensors").touch()
    with pytest.raises(ChlaError, match=r"is not a model file. Give .*m\.safetensors\.$"):
        chla.load_model(tmp_path / "m.report.html")

    (tmp_path / "renamed.bin").write_bytes(model_path.read_bytes())
    assert chla.load_model(tmp_path / "renamed.bin").card.origin == "calibrated"


@pytest.mark.parametrize(
    ("metadata", "message"), [(None, "not a chla model"), ({"chla": json.dumps({"format_version": 99})}, "newer chla")]
)
def test_other_safetensors_files_are_named(tmp_path, metadata, message):
    safetensors.torch.save_file({"w": torch.zeros(1)}, tmp_path / "m.safetensors", metadata)

    with pytest.raises(ChlaError, match=message):
        chla.load_model(tmp_path / "m.safetensors")


@pytest.mark.parametrize("noise", [0, 0.01])
def test_fast_quantiles_are_the_ensembles_own_even_for_nonsense(model, pixels, noise):
    network, levels = (
        replace(model.networks.satellite, added_error=0.0, spread_factor=1.0, familiar_radius=1e6),
        [0.05, 0.5, 0.95],
    )
    rrs, retriever = (
        as_columns(pixels + np.random.default_rng(0).normal(0, noise, pixels.shape)),
        network.at(rrs_names()),
    )
    weight, mean, scale = map(torch.tensor, retriever.ensemble.mixture(retriever.read(rrs)))
    exact = GaussianMixture(weight.log(), mean, scale).quantile(torch.tensor(levels)[:, None]).numpy()

    fast = np.log(retriever(rrs).distribution.quantile(levels))

    assert (np.abs(fast - network.log_chla_mean - network.log_chla_deviation * exact) < 0.048).mean() > 0.995


def test_what_a_calibration_has_not_seen_gets_the_global_answer_and_a_flag(model, pixels):
    usual = np.median(pixels, axis=0)
    gap = np.where(np.array(MODEL_BANDS) == 412, np.nan, usual)
    rrs = np.stack([usual, usual[::-1] * [1, -1, 1, -1, 1, -1, 1, -1, 1, -1, 1, 0, 1], gap, usual * np.nan, usual + 5])

    own, other = (model.predict_spectra(rrs, processor) for processor in ("simulated", "c2rcc"))

    unfamiliar, blank = Flag.UNFAMILIAR_SPECTRUM, Flag.NO_REFLECTANCE
    plain = replace(chla.load_model(device="cpu"), networks=model.networks).predict_spectra(rrs)
    assert (own["flag"] & 0xFFDF).tolist() == [0, unfamiliar, unfamiliar, blank, blank]
    assert has(other["flag"].to_numpy()[:3], Flag.OTHER_PROCESSOR).all()
    assert_allclose(other.iloc[:, :-1], plain.iloc[:, :-1], rtol=1e-4)
    assert_allclose(own.iloc[1:, :-1], plain.iloc[1:, :-1], rtol=1e-4)
    assert own["spread_above"][0] < 0.6 * plain["spread_above"][0] and own.iloc[3:, :-1].isna().all(axis=None)


def test_estimates_near_the_richest_label_are_flagged(model, pixels):
    poor = replace(model, card=model.card.model_copy(update={"chla_range": (0.5, 10)}))

    result = poor.predict_spectra(pixels, "simulated")

    flagged = has(result["flag"].to_numpy(), Flag.BEYOND_CALIBRATED_RANGE)
    assert flagged[result["chla_median"] > 10].all() and not flagged[result["chla_upper"] < 5].any()


def test_a_selection_that_is_no_raster_is_explained(model, scene_path):
    with pytest.raises(ChlaError, match="select from the result"):
        model.predict(chla.open_scene(scene_path).isel(row=5))


def test_the_lazy_result_does_not_depend_on_blocks_and_is_what_maps_hold(model, scene_path):
    scene = chla.open_scene(scene_path)
    whole = model.predict(scene)
    scene.encoding["block"] = (57, 43)

    assert whole["chla_median"].chunks and whole["chla_median"].dims == ("row", "column")
    xr.testing.assert_allclose(model.predict(scene), whole, rtol=1e-3)
    swath = scene_estimates(scene, model.estimator(scene.attrs))
    assert_array_equal(swath.flag, whole["flag"])
    values = swath.take(np.arange(swath.flag.size).reshape(swath.flag.shape), swath.flag)
    assert_allclose(values[0], whole["chla_median"], rtol=1e-3)
    assert_array_equal(np.isfinite(values).all(0), swath.flag < 128)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_agrees_with_the_cpu(model, model_path, pixels):
    on_gpu = chla.load_model(model_path, "cuda").predict_spectra(pixels, "simulated")

    assert_allclose(on_gpu.iloc[:, :3], model.predict_spectra(pixels, "simulated").iloc[:, :3], rtol=5e-3)
