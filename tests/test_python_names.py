"""An error names the arguments of whichever function was called, and on the command line the options."""

import pickle

import pandas as pd
import pytest

import chla
from chla import ChlaError


def test_one_fault_is_worded_for_each_caller(tmp_path, cli):
    path = tmp_path / "a--encoding.csv"
    path.write_bytes("Rrs_560,Chl (µg/L)\n0.01,3\n".encode("cp1252"))

    with pytest.raises(ChlaError, match=r"a--encoding.csv: .* settings\.encoding cp1252"):
        chla.read_samples(path)
    with pytest.raises(chla.IncompleteError, match=r" settings\.encoding cp1252"):
        chla.inspect([path, path])
    with pytest.raises(ChlaError, match=r" sheet\.encoding cp1252"):
        chla.predict_table(path, tmp_path / "out.csv")
    assert " --encoding cp1252" in cli("predict", path, "--out", tmp_path / "out.csv", status=1)


def test_plain_arguments_and_a_models_methods(tmp_path):
    with pytest.raises(ChlaError, match="Give the `out` folder"):
        chla.series(tmp_path, tmp_path / "series.csv")
    with pytest.raises(ChlaError, match=r"TableSettings\.column chla="):
        chla.load_model().with_samples(pd.DataFrame({"Rrs_560": [0.01]}))


def test_an_error_gives_a_settings_values_and_class():
    samples = pd.DataFrame({"date": ["03/04/2021"], "lat": 47, "lon": 8, "chla": 3})

    with pytest.raises(ChlaError, match=r"settings\.date_order day-first or month-first") as raised:
        chla.read_samples(samples)

    assert raised.value.__notes__ == ["`settings` is a chla.SheetSettings(...)."]


def test_a_public_function_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(chla.read_samples)) is chla.read_samples


def test_an_outcomes_notes_and_failures_name_arguments_too(simulated, scene_path, tmp_path, cli):
    samples = pd.read_csv(simulated / "samples.csv")
    samples.assign(time=samples["time"].str[:16]).to_csv(tmp_path / "s.csv", index=False)

    outcome = chla.inspect(tmp_path / "s.csv")
    with pytest.raises(chla.IncompleteError) as raised:
        chla.match(tmp_path / "s.csv", [scene_path, simulated / "truth"], tmp_path / "m.csv")

    assert "--timezone" in cli("inspect", tmp_path / "s.csv")
    for each in outcome, raised.value.outcome:
        assert "settings.timezone" in str(each) and "--timezone" not in str(each)
