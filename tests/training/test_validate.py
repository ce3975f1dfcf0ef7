"""`chla validate`, on simulated pixels with made-up labels."""

import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import chla


@pytest.fixture(scope="module")
def first_year(region):
    return region(48, shift=1.0, lakes=3).assign(processor="simulated")


@pytest.fixture(scope="module")
def model_file(first_year, tmp_path_factory):
    return chla.calibrate(first_year, tmp_path_factory.mktemp("validate") / "lakes.safetensors").files[0]


def next_year(region, shift):
    table = region(45, seed=1, shift=shift, lakes=3).assign(processor="simulated")
    return table.assign(date=table["date"] + pd.Timedelta(days=366))


def test_the_better_model_is_named_and_rows_that_it_learned_from_are_not_scored(
    cli, region, first_year, model_file, tmp_path
):
    new = next_year(region, shift=1.0)
    first_year.iloc[::2].to_csv(tmp_path / "old.csv", index=False)
    new.to_csv(tmp_path / "new.csv", index=False)
    models = ["--model", "global", "--model", model_file]

    said = cli("validate", tmp_path / "old.csv", tmp_path / "new.csv", *models, "--out", tmp_path / "check.html")

    rows = pd.read_csv(tmp_path / "check.csv").query("model == 'lakes.safetensors'")
    assert rows["trained_on"].tolist() == ["yes"] * 24 + ["no"] * 45
    expected = chla.load_model(model_file).predict_spectra(new, "simulated", lake=new["lake"])["chla_median"]
    assert_allclose(rows["chla_median"][24:], expected, rtol=1e-4)
    error = np.expm1(np.log(expected / new["chla"]).abs().median())
    for text in said, (tmp_path / "check.html").read_text("utf-8"):
        assert re.findall(r"(?:Use|Do not use) (\w+)", text) == ["lakes"]
    assert f"lakes.safetensors is better than the global model: typically off by {error:.0%}" in said
    assert "very unlikely to be chance" in said and "lakes.safetensors shows no drift" in said


def test_a_shift_since_the_calibration_is_called_drift(region, model_file, tmp_path):
    outcome = chla.validate(next_year(region, shift=2.0), tmp_path / "check.html", model_file)

    ratio = re.search(r"lakes.safetensors has drifted: a typical estimate is (\S+) times", str(outcome))[1]
    assert '"advice">lakes.safetensors has drifted' in outcome.files[0].read_text("utf-8")
    assert float(ratio) == pytest.approx(np.exp(-1), abs=0.1)
    assert str(outcome).index("has drifted") < str(outcome).index("Do not use")


def test_another_processors_errors_are_not_called_drift(region, model_file, tmp_path):
    said = str(chla.validate(next_year(region, 1.0).assign(processor="polymer"), tmp_path / "check.html", model_file))

    assert "not polymer" in said and "depart from what lakes.safetensors expects" in said and "has drifted" not in said


def test_a_shared_model_is_not_praised_for_rows_of_its_own_period(first_year, model_file, tmp_path):
    shared = shutil.copy(model_file, tmp_path)

    outcome = chla.validate(first_year, tmp_path / "check.html", shared)

    assert set(pd.read_csv(outcome.files[1])["trained_on"]) == {"perhaps"}
    assert "Do not use these samples to judge lakes.safetensors" in str(outcome)


def test_another_stations_equal_value_on_the_same_day_is_a_new_sample(first_year, tmp_path):
    old = first_year.assign(lon=20.0, lat=46.0)
    model = chla.calibrate(old, tmp_path / "m.safetensors").files[0]
    # Other pixels: of the same stations, of some without a position, and of others 1.6 km away.
    new = old.head(3).assign(Rrs_560=1.01 * old["Rrs_560"], lon=[20.001, None, 20], lat=[46, None, 46.015])

    outcome = chla.validate(new, tmp_path / "check.html", model)

    assert pd.read_csv(outcome.files[1])["trained_on"].tolist() == ["yes", "yes", "no"]


def test_an_older_model_knows_its_rows_by_the_spectra_that_it_holds(model_with_spectra, model_path, tmp_path):
    table = pd.read_csv(model_path.with_name("job_format_1") / "matchups.csv")
    table.loc[0, ["chla", "Rrs_560"]] *= 1.1

    outcome = chla.validate(table, tmp_path / "check.html", model_with_spectra)

    assert pd.read_csv(outcome.files[1])["trained_on"].tolist() == ["no"] + ["yes"] * (len(table) - 1)


def test_the_table_is_not_overwritten_by_the_rows_of_its_check(first_year, tmp_path):
    first_year.to_csv(tmp_path / "check.csv")

    with pytest.raises(chla.ChlaError, match="is an input"):
        chla.validate(tmp_path / "check.csv", tmp_path / "check.html")


def test_a_bare_table_checks_an_older_model_that_cannot_tell_its_rows(region, model, tmp_path):
    table = region(3).drop(columns=["lake", "date"])

    outcome = chla.validate(
        table, tmp_path / "check.html", model, settings=chla.ValidationSettings(processor="simulated")
    )

    assert set(pd.read_csv(outcome.files[1])["trained_on"]) == {"unknown"}
    assert "3 measured samples are too few" in str(outcome) and "cannot be told" in str(outcome)


def test_calibrating_on_samples_alone_and_checking_do_not_load_torch(first_year, tmp_path):
    first_year.to_csv(tmp_path / "t.csv")
    code = """import sys, chla
chla.calibrate("t.csv", "m.safetensors", device="cpu")
chla.validate("t.csv", "check.html", "m.safetensors", device="cpu")
assert not {"torch", "scipy.stats"} & set(sys.modules)"""

    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
