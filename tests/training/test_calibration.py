"""Tables here are simulated pixels with made-up labels, so that the right answer is known."""

import re
from dataclasses import replace

import geopandas
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import chla
from chla import ChlaError
from chla.bands import TOA_BANDS, rhot_names
from chla.model.notes import what_it_reveals
from chla.training.calibrate import calibrate_model

SETTINGS = chla.CalibrationSettings()


def predicted(model, table, **where):
    return model.predict_spectra(table.filter(like="Rrs_"), "simulated", **where)


def errors(model, table, **where):
    return np.log(predicted(model, table, **where)["chla_median"] / table["chla"])


def coverage(model, table, **where):
    result = predicted(model, table, **where)
    return table["chla"].between(result["chla_lower"], result["chla_upper"]).mean()


def test_a_regional_bias_is_removed_and_intervals_and_probabilities_hold(region, calibrated):
    model, new = calibrated(region(180, shift=1.0)), region(2000, seed=1, shift=1.0)

    assert abs(errors(model, new, lake=new["lake"]).median()) < 0.1 and abs(errors(model, new).median()) < 0.1
    assert 0.86 < coverage(model, new, lake=new["lake"]) < 0.95
    # The samples' noise moves one calibration's middle band by about 0.05, so ten are pooled.
    models = [calibrated(region(180, seed, shift=1.0)) for seed in range(2, 12)]
    chance = np.concatenate([predicted(each, new, lake=new["lake"])["p_above_12"] for each in models])
    is_above = np.tile(new["chla"] > 12, len(models))
    for band in (chance < 0.2, (chance >= 0.2) & (chance <= 0.8), chance > 0.8):
        assert is_above[band].mean() == pytest.approx(chance[band].mean(), abs=0.08)


def test_five_samples_keep_the_intervals_honest(region, calibrated):
    new = region(500, seed=99, shift=0.5, noise=0.8)

    covered = [
        coverage(calibrated(region(5, seed, 0.5, 0.8, lakes=1 + seed % 5)), new, lake="Lake 0") for seed in range(10)
    ]

    assert np.mean(covered) > 0.87


def test_samples_that_agree_with_the_global_model_leave_it_as_it_is(bundled, region, calibrated):
    table = region(60, noise=0)
    result, z = predicted(bundled, table), np.random.default_rng(0).standard_normal(60)
    table["chla"] *= np.exp(z * np.where(z > 0, result["spread_above"], result["spread_below"]))

    few, many = calibrated(table.head(20)), calibrated(table)

    assert "the global model is kept" in " ".join(few.card.summary())
    assert_array_equal(predicted(few, table)["chla_median"], result["chla_median"])
    assert np.log(predicted(many, table)["chla_median"] / result["chla_median"]).abs().mean() < 0.25


def test_a_lakes_correction_needs_five_samples(region, calibrated):
    table, new = region(200, lakes=10), region(300, seed=1)
    table.loc[table["lake"].isin(["Lake 0", "Lake 1"]), "chla"] *= np.e
    table.loc[table["lake"] == "Lake 2", "chla"] *= np.e
    table = table[(table["lake"] != "Lake 1") | (table.index < 50)]
    table = table[(table["lake"] != "Lake 2") | (table.index < 40)]

    model = calibrated(table)

    many, five, four, none = (errors(model, new, lake=name).median() for name in ("Lake 0", "lake 1", "Lake 2", "X"))
    assert many == pytest.approx(1, abs=0.2) and five > none + 0.4 and four == none


def test_two_lakes_say_nothing_of_a_third(bundled, region, calibrated):
    table = region(60, shift=1.0, lakes=2)

    model = calibrated(table)

    assert abs(errors(model, table, lake="Lake 0").median()) < 0.2
    assert_allclose(errors(model, table, lake="Lake 9"), errors(bundled, table))


def test_values_below_a_detection_limit_are_not_taken_for_the_limit(region, calibrated):
    table, new = region(240, shift=-1.0), region(1000, seed=1, shift=-1.0)
    limit = table["chla"].quantile(0.4)
    censored = table.assign(chla=np.where(table["chla"] < limit, f"<{limit}", table["chla"].astype(str)))

    bias = [
        errors(calibrated(each), new, lake=new["lake"])[new["chla"] < limit].median()
        for each in (censored, table.assign(chla=table["chla"].clip(lower=limit)))
    ]

    assert abs(bias[0]) < 0.2 and bias[1] > 0.4


def test_one_wild_label_does_not_bend_the_fit(region, calibrated):
    table = region(60, shift=1.0)
    wild = table.assign(chla=table["chla"].mask(table.index == 0, table["chla"] / 1000))

    gaps = errors(calibrated(wild), table, lake=table["lake"]) - errors(calibrated(table), table, lake=table["lake"])

    assert gaps.abs().max() < 0.25


def test_a_rows_label_has_no_part_in_its_own_validation(bundled, region, labelled):
    table = region(48, shift=1.0)
    changed = table.assign(chla=table["chla"].mask(table.index == 0, 20 * table["chla"]))

    before, after = (calibrate_model(bundled, labelled(each), SETTINGS).evidence for each in (table, changed))

    for one, other in zip(before, after, strict=True):
        assert_array_equal(one.held_out.knots[:, 0], other.held_out.knots[:, 0])
        assert not np.allclose(one.held_out.knots, other.held_out.knots)
    assert [each.held_out_by for each in before] == ["dates", "lakes"]


@pytest.mark.parametrize("seed", range(12))
def test_any_table_from_five_rows_calibrates_or_is_refused_clearly(bundled, region, labelled, seed):
    """Few rows, few lakes and dates, repeated spectra and values, and detection limits, in random mixes."""
    rng = np.random.default_rng(seed)
    count = 5 if seed % 2 else rng.integers(6, 14)
    table = region(count, seed, shift=rng.normal(), noise=rng.choice([0, 1])).drop(columns=["lake", "date"])
    for column in ("lake", "date", "site", "lat", "lon"):
        if rng.random() < 0.7:
            table[column] = rng.integers(1, rng.integers(2, 7), count) if seed > 1 else np.arange(count) % 3 + 1
    if seed % 3 == 2:
        table["chla"] = rng.choice(["4", "4", "4", "4.5", "<2"], count)
    if seed % 4 == 3:
        table.iloc[:, :13] = np.outer(1 + 1e-6 * np.arange(count), table.iloc[0, :13].astype(float)).astype("f4")

    try:
        calibration = calibrate_model(bundled, labelled(table), SETTINGS)
    except ChlaError as error:
        assert seed % 3 == 2 and re.search("calibration needs 5|--trust-labels", str(error))
        return

    result = predicted(calibration.model, table, lake="1")
    assert (result["chla_lower"] < result["chla_upper"]).all() and calibration.model.card.scores


def test_several_tables_and_frames_calibrate_as_their_union_does(region, tmp_path):
    table = region(40, shift=1.0).assign(processor="simulated", lat=46.0, lon=20.0)
    table.iloc[:25].to_csv(tmp_path / "a.csv", index=False, sep=";", decimal=",")
    rest = table.iloc[25:].rename(columns={"chla": "Chlorophyll a (ug/L)"})
    rest = geopandas.GeoDataFrame(rest, geometry=geopandas.points_from_xy(rest["lon"], rest["lat"]), crs=4326)

    parts = chla.calibrate([tmp_path / "a.csv", rest], tmp_path / "parts.safetensors")
    chla.calibrate(table, tmp_path / "whole.safetensors")

    one, other = (chla.load_model(tmp_path / f"{name}.safetensors") for name in ("parts", "whole"))
    assert_allclose(errors(one, table, lake=table["lake"]), errors(other, table, lake=table["lake"]), atol=1e-4)
    held_out = pd.read_csv(parts.files[2]).query("held_out == 'dates'")
    assert held_out["table"].value_counts().tolist() == [25, 15]
    rmse = np.sqrt((np.log(held_out["chla_median"] / held_out["chla"]) ** 2).mean())
    assert rmse == pytest.approx(next(iter(one.card.scores.values())).rmse, abs=0.005)


def test_a_table_with_both_kinds_of_reflectance_serves_level_1_too(bundled, region, calibrated, simulated, tmp_path):
    scene = chla.open_scene(min((simulated / "level_1").glob("*.zip")))
    top = pd.DataFrame(chla.pixel_matrix([scene], TOA_BANDS, quantity="rhot", max_pixels=60), columns=rhot_names())
    table = region(60).join(top)
    table["chla"] = np.e * bundled.predict_spectra(top)["chla_median"]
    inputs = {"both": table, "rhot": top, "Rrs": table.filter(like="Rrs_")}

    def outcome(model, kind, processor):
        result = model.predict_spectra(inputs[kind], processor, lake=table["lake"])
        is_other = (result["flag"] & chla.Flag.OTHER_PROCESSOR.value).any()
        return "other" if is_other else round(np.log(result["chla_median"] / table["chla"]).abs().median() / 0.5)

    calibrated(table).save(tmp_path / "m.safetensors")
    both = chla.load_model(tmp_path / "m.safetensors")
    level_1 = calibrated(table.drop(columns=inputs["Rrs"].columns))

    assert outcome(both, "both", "simulated") == outcome(both, "both", "polymer") == outcome(both, "rhot", "") == 0
    assert outcome(level_1, "rhot", "") == outcome(level_1, "both", "polymer") == 0
    assert outcome(both, "Rrs", "polymer") == outcome(level_1, "Rrs", "simulated") == "other"
    with pytest.raises(ChlaError, match="whose rhot the model was calibrated with"):
        outcome(both, "Rrs", "simulated")
    assert outcome(both, "both", "in-situ") == outcome(level_1, "both", "in-situ") == "other"
    blank_band = both.predict_spectra(top.assign(rhot_665=top["rhot_665"].mask(top.index == 0)))["flag"][0]
    assert blank_band & (chla.Flag.UNFAMILIAR_SPECTRUM | chla.Flag.OTHER_PROCESSOR) == chla.Flag.UNFAMILIAR_SPECTRUM

    def notes(model, table):
        return str(chla.predict_table(table.assign(processor="polymer"), tmp_path / "p.csv", model))

    assert "without the bands" not in notes(level_1, table.drop(columns="Rrs_400"))  # It takes no Rrs.
    assert "flagged" not in notes(both, table) and "flagged" in notes(both, table.drop(columns="rhot_900"))
    assert "without the bands at 400 nm" in notes(bundled, top.drop(columns="rhot_400"))


def test_a_level_1_correction_of_new_lakes_alone_survives_the_file(region, calibrated, tmp_path):
    model = calibrated(region(30, shift=1.0, lakes=30))
    model = replace(model, region=replace(model.region, level_1=model.region))

    model.save(tmp_path / "m.safetensors")

    loaded = chla.load_model(tmp_path / "m.safetensors")
    assert loaded.region.level_1.new_lakes and not loaded.region.level_1.known_lakes
    assert loaded.fingerprint == model.fingerprint


def test_a_blank_band_gives_the_same_in_a_table_that_has_other_inputs_too(region, calibrated):
    """Maps read only the inputs that a calibration takes, so a table's others must not stand in."""
    table = region(40, shift=1.0)
    gappy = table.assign(Rrs_412=table["Rrs_412"].mask(table.index < 20))
    top = pd.DataFrame(0.12 * (400 / np.array(TOA_BANDS)) ** 2 * np.ones((40, 1)), columns=rhot_names())

    model = calibrated(table)

    alone, beside = (model.predict_spectra(each, "simulated")["chla_median"] for each in (gappy, gappy.join(top)))
    assert_allclose(beside, alone)


def test_from_scratch_learns_what_the_global_model_would_contradict(region, calibrated, tmp_path):
    table, new = (each.assign(chla=30 / each["chla"]) for each in (region(120, lakes=1), region(500, 1, lakes=1)))

    calibrated(table, from_scratch=True, trust_labels=True).save(tmp_path / "m.safetensors")

    model = chla.load_model(tmp_path / "m.safetensors")
    assert model.region.known_lakes.network and errors(model, new, lake="Lake 0").abs().median() < 0.35
    assert coverage(model, new, lake="Lake 0") > 0.85
    said = str(chla.inspect(tmp_path / "m.safetensors"))
    assert "may tell something of single ones" in said and "fewer than 5 samples" not in said
    with pytest.raises(ChlaError, match="Leave out --from-scratch"):
        calibrated(table.head(10), from_scratch=True, trust_labels=True)


def test_real_matchups_of_later_dates_beat_the_processors_own(real_data, tmp_path):
    table = pd.read_csv(real_data / "insitu/nz_olci_matchups.csv").assign(processor="c2rcc")
    later = table["sample_date"] > table["sample_date"].sort_values().iloc[170]
    table[~later].to_csv(tmp_path / "earlier.csv", index=False)
    table[later].to_csv(tmp_path / "later.csv", index=False)

    chla.calibrate(tmp_path / "earlier.csv", tmp_path / "m.safetensors")
    chla.predict_table(tmp_path / "later.csv", tmp_path / "p.csv", tmp_path / "m.safetensors")

    result = pd.read_csv(tmp_path / "p.csv")
    ours, theirs = (
        np.sqrt((np.log(result[name] / result["chla"]) ** 2).mean()) for name in ("chla_median", "c2rcc_chla")
    )
    assert ours < 0.7 * theirs and result["chla"].between(result["chla_lower"], result["chla_upper"]).mean() > 0.8


def test_a_large_table_trains_the_network_on(region, calibrated, monkeypatch):
    """A ripple that is too fine for the regression's few bumps."""

    def rippled(rows, seed):
        table = region(rows, seed, noise=0.05, lakes=1)
        return table.assign(chla=table["chla"] * np.exp(np.sin(4 * np.log(table["chla"]))))

    model, new = calibrated(rippled(1500, 0)), rippled(500, 1)

    monkeypatch.setattr("chla.training.validation._SAMPLES_TO_TRAIN_ON", np.inf)
    tuned, plain = (errors(each, new, lake="Lake 0").std() for each in (model, calibrated(rippled(1500, 0))))
    assert tuned < 0.9 * plain
    assert "a network that was trained on the samples" in " ".join(model.card.statements)
    assert "may tell something of single ones" in what_it_reveals(model)
    assert 0.85 < coverage(model, new, lake="Lake 0") < 0.97


def test_beyond_the_range_starts_at_one_chance_in_four_of_exceeding_the_five_richest(region, calibrated):
    table = region(150, shift=1.0).query("chla < 45")
    assert 20 < table["chla"].nlargest(5).mean() < 50

    result = calibrated(table).predict_spectra(region(500, 1), "simulated", chla.LayerSettings(threshold=[50]))

    is_flagged = (result["flag"] & chla.Flag.BEYOND_CALIBRATED_RANGE.value) > 0
    assert is_flagged.any() and is_flagged.equals(result["p_above_50"] > 0.25)


def test_a_table_with_no_lakes_or_places_is_corrected_everywhere(region, calibrated):
    table = region(60, shift=1.0).drop(columns="lake")

    model = calibrated(table)

    assert abs(errors(model, table, longitude=5, latitude=5).median()) < 0.2
    assert "one correction applies everywhere" in " ".join(model.card.summary())
