"""Adapting without labels, on simulated archives whose truth is known."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import chla
from chla.atmosphere import Air
from chla.bands import CONDITIONS, rhot_names
from chla.scenes.find import find_products
from chla.simulation.optics import Water, remote_sensing_reflectance
from chla.spectra import read_spectra
from chla.training import finetune as adapting
from chla.training.augment import seen_from_space
from chla.training.calibrate import calibrate_model
from chla.training.labels import labels_of
from chla.training.unlabelled import Adaptation, same_water, scene_pixels

INPUTS = [*rhot_names(), *CONDITIONS]
SETTINGS = chla.CalibrationSettings()


def seen(chlorophyll, seed):
    """Waters that differ only in chlorophyll, each under a random sky."""
    like = np.ones(len(chlorophyll))
    water = Water(
        chlorophyll, 0.2 * chlorophyll, 0.5 * like, 0.016 * like, 2 * like, like, like, 0.5 * like, scum=0 * like
    )
    rhot = seen_from_space(remote_sensing_reflectance(water)[:13].T, np.random.default_rng(seed), has_shore=False)
    return pd.DataFrame(rhot, columns=INPUTS)


def archive(seed, tripling=0.0):
    """150 lakes, each seen on four days, and the true ln(chl). A share of them triple every three days."""
    rng = np.random.default_rng(seed)
    lake, day = np.divmod(np.arange(600), 4)
    growth = np.log(3) / 3 * (rng.random(150) < tripling)
    log_chla = rng.uniform(1.5, 3.5, 150)[lake] + growth[lake] * (day - 1.5)
    dates = pd.Timestamp("2024-05-01") + pd.to_timedelta(lake + day, "D")
    return seen(np.exp(log_chla), seed).assign(lake=[f"Lake {number}" for number in lake], scene_date=dates), log_chla


def with_unknown_fault(table):
    """An error at 709 nm that follows the viewing geometry, and that the global model has never met."""
    scattering = Air.of({name: table[name].to_numpy() for name in CONDITIONS}).scattering_cosine
    return table.assign(rhot_709=table["rhot_709"] * (1 + 0.125 * (scattering - scattering.mean())))


def rmse(model, table, log_chla):
    return np.sqrt(np.mean((np.log(model.predict_spectra(table)["chla_median"]) - log_chla) ** 2))


@pytest.fixture
def adapted(tmp_path, monkeypatch):
    monkeypatch.setattr(adapting, "_EXAMPLES", 4000)

    def model(table):
        chla.calibrate(None, tmp_path / "m.safetensors", table, device="cpu")
        return chla.load_model(tmp_path / "m.safetensors", "cpu")

    return model


def test_pairs_in_time_remove_an_error_of_the_sky_at_other_lakes_too(bundled, adapted):
    model = adapted(with_unknown_fault(archive(0)[0]).assign(simulated=True))

    other, truth = archive(1)
    other = with_unknown_fault(other)
    assert rmse(model, other, truth) < rmse(bundled, other, truth) - 0.05
    assert (model.card.origin, model.card.labelled_rows) == ("adapted", 0) and model.card.is_simulated


def test_a_bloom_that_triples_in_three_days_keeps_its_rise(bundled, adapted):
    model = adapted(archive(0, tripling=0.6)[0])

    before, after = (seen(np.full(400, level), seed=2) for level in (12.0, 36.0))
    rises = [
        np.log(each.predict_spectra(after)["chla_median"] / each.predict_spectra(before)["chla_median"]).mean()
        for each in (bundled, model)
    ]
    assert model.card.origin == "adapted" and rises[1] > 0.9 * rises[0] and rises[1] > 0.8 * np.log(3)


@pytest.mark.parametrize("fault", ["cloud leaks", "misplaced pixels"])
def test_a_spoilt_archive_leaves_the_model_no_worse(bundled, adapted, fault):
    table, rng = archive(0)[0], np.random.default_rng(0)
    if fault == "cloud leaks":
        table[rhot_names()] += (rng.random((len(table), 1)) < 0.4) * rng.uniform(0.02, 0.3, (len(table), 1))
    else:
        table[INPUTS] = rng.permutation(table[INPUTS].to_numpy())

    clean, truth = archive(1)
    assert rmse(adapted(table), clean, truth) < rmse(bundled, clean, truth) + 0.01


def test_pixels_that_are_never_seen_twice_change_nothing_and_say_so(bundled, adapted):
    table = archive(0)[0][::4]

    model = adapted(table)

    assert "did not change the model" in model.card.statements[0] and model.card.origin == "global"
    assert_allclose(model.predict_spectra(table), bundled.predict_spectra(table))


def test_an_archive_whose_errors_hide_its_waters_is_told_why(adapted):
    table = archive(0)[0]
    wild = table.assign(rhot_709=table["rhot_709"] * np.resize([0.05, 20], len(table))).head(32)

    hazy, wild, short = (
        adapted(each).card for each in (with_unknown_fault(with_unknown_fault(table)), wild, table[:8])
    )

    assert hazy.origin == wild.origin == short.origin == "global"
    assert re.search(r"differ by \d+%, and looks at any two places by \d+%.*sky's errors", hazy.statements[1])
    assert "differ over threefold, or have an unfamiliar spectrum" in wild.statements[1]
    assert "the pixels gave 12. Give more scenes" in short.statements[1]


@pytest.mark.parametrize("absent", ["scene_date", "lake", "rhot_|sza"])
def test_a_table_without_dates_places_or_values_gives_the_global_model(adapted, absent):
    table = archive(0)[0]

    model = adapted(table.assign(**dict.fromkeys(table.filter(regex=absent), np.nan)))

    assert "did not change the model" in model.card.statements[0] and model.card.origin == "global"


def test_an_adapted_model_takes_any_bands_and_rrs_too_as_the_global_one_does(bundled, region):
    model = chla.load_model(Path(__file__).parents[1] / "stored/adapted_model_format_2.safetensors", "cpu")
    top = archive(0)[0][INPUTS].head(50).drop(columns=["rhot_400", "rhot_900"])
    rrs = region(50).filter(like="Rrs_")

    alone, both, water = (model.predict_spectra(table, "polymer") for table in (top, top.join(rrs), rrs))

    assert not np.allclose(alone["chla_median"], bundled.predict_spectra(top)["chla_median"], rtol=0.001)
    assert np.log(both["chla_median"] / alone["chla_median"]).abs().median() > 0.1
    assert not (both["flag"] & chla.Flag.OTHER_PROCESSOR.value).any()
    its_global_model = replace(bundled, networks=model.networks)
    assert_allclose(water["chla_median"], its_global_model.predict_spectra(rrs)["chla_median"])


def test_only_one_place_on_nearby_days_is_the_same_water():
    rows = [(20, 0, "A", ""), (20.002, 0, "A", ""), (20, 0, "B", ""), (20, 3, "C", ""), (20, 11, "D", "")]
    rows += [(20.1, 0, "A", ""), (np.nan, 0, "A", "Mud"), (np.nan, 6, "E", " mud"), (np.nan, 0, "A", "Clear")]
    pixels = pd.DataFrame(rows, columns=["lon", "day", "scene", "lake"]).assign(lat=lambda each: each["lon"] * 0 + 46)

    pairs, weights = same_water(pixels)

    assert pairs.tolist() == [[0, 1], [0, 2], [0, 3], [1, 2], [1, 3], [2, 3], [6, 7]]
    assert_allclose(weights, [0.25, 1, np.exp(-0.5), 1, np.exp(-0.5), np.exp(-0.5), np.exp(-1)])


def test_a_few_pixels_of_each_level_1_scene_still_pair_up_and_adapt_a_model_that_maps(bundled, cli, tmp_path):
    settings = chla.SimulationSettings(level=1, scenes=4, interval_days=2, rows=50, columns=50, lakes=2, cloud=0.05)
    chla.simulate(tmp_path / "s", settings)
    scenes = sorted((tmp_path / "s/scenes").iterdir())

    products = find_products(scenes, None)[0]
    pixels = pd.concat([scene_pixels(each, bundled.networks, [], 20, 0) for each in products], ignore_index=True)
    said = cli("calibrate", "--unlabelled", tmp_path / "s/scenes", "--out", tmp_path / "m.safetensors")

    days = pixels["day"].to_numpy()[same_water(pixels)[0]]
    assert len(pixels) == 80 and (days[:, 0] != days[:, 1]).sum() > 80
    assert "was adapted to" in said
    assert "1 map written" in cli("map", scenes[0], "--model", tmp_path / "m.safetensors", "--out", tmp_path / "maps")


def test_with_a_few_samples_the_pixels_gain_through_wlr_and_the_card_says_so(bundled, tmp_path, monkeypatch):
    monkeypatch.setattr(adapting, "_EXAMPLES", 4000)
    table, log_chla = archive(0)
    table = with_unknown_fault(table)
    samples = table.assign(chla=np.exp(log_chla))[::101]

    outcome = chla.calibrate(samples, tmp_path / "m.safetensors", table.assign(simulated=True), device="cpu")

    model = chla.load_model(tmp_path / "m.safetensors", "cpu")
    other, truth = archive(1)
    other = with_unknown_fault(other)
    without_pixels = calibrate_model(
        bundled, labels_of([read_spectra(samples)], SETTINGS), SETTINGS, scored=False
    ).model
    assert rmse(model, other, truth) < rmse(without_pixels, other, truth) - 0.05
    assert model.card.is_simulated and not without_pixels.card.is_simulated
    assert "unlabelled pixels" in str(outcome) and "without the pixels" in outcome.files[1].read_text("utf-8")


def test_an_adapted_network_that_the_samples_speak_against_is_not_used_or_claimed(bundled, region, labelled):
    network = bundled.networks.satellite
    spoilt = replace(bundled.networks, satellite=replace(network, log_chla_deviation=-network.log_chla_deviation))

    model = calibrate_model(
        bundled, labelled(region(12)), SETTINGS, Adaptation(pd.DataFrame(), networks=spoilt, used=500), scored=False
    ).model

    assert model.region.networks is None and model.card.unlabelled_rows == 0
    assert "pixels did not change the model" in " ".join(model.card.statements)
