"""Tables of spectra as people keep them, through predict and into labels."""

import numpy as np
import pandas as pd
import pyarrow.parquet
import pytest
from numpy.testing import assert_allclose

import chla
from chla.bands import MODEL_BANDS
from chla.settings import SourceSettings
from chla.spectra import read_spectra
from chla.training.labels import labels_of

RRS = [f"Rrs_{band}" for band in MODEL_BANDS]


@pytest.fixture
def table():
    rrs = np.random.default_rng(0).uniform(0.002, 0.004, (12, len(RRS)))
    return pd.DataFrame(rrs, columns=RRS).assign(site=list("abc") * 4, chla=np.arange(12) + 1.0)


@pytest.fixture
def predicted(tmp_path, model):
    def predict(table, processor="simulated"):
        table.to_csv(tmp_path / "t.csv", index=False)
        outcome = chla.predict_table(tmp_path / "t.csv", tmp_path / "p.csv", model, SourceSettings(processor=processor))
        return pd.read_csv(tmp_path / "p.csv"), str(outcome)

    return predict


@pytest.fixture
def labelled(tmp_path):
    def label(table, processor=None):
        table.to_csv(tmp_path / "t.csv", index=False)
        spectra = read_spectra(tmp_path / "t.csv")
        return labels_of([spectra], SourceSettings(processor=processor))

    return label


@pytest.mark.parametrize("prefix", ["rhow_", "Rw", "rho_w_"])
def test_water_reflectance_gives_the_estimates_of_rrs(table, predicted, prefix):
    reflectance = (table[RRS] * np.pi).rename(columns=lambda name: name.replace("Rrs_", prefix))

    assert_allclose(predicted(reflectance)[0]["chla_median"], predicted(table[RRS])[0]["chla_median"], rtol=1e-4)


def test_empty_rows_keep_their_place_and_fill_values_get_no_estimate(table, predicted):
    clean = predicted(table)[0]["chla_median"]
    table = table.reindex([0, 99, 1, 2, 3, 98])
    table.loc[1, RRS], table.loc[2, RRS] = 0, -1

    result, said = predicted(table.assign(processor=table["site"].mask(table["site"].notna(), "simulated")), None)

    assert_allclose(result["chla_median"], [clean[0], np.nan, np.nan, np.nan, clean[3]], rtol=1e-4)
    assert "name no processor" not in said


def test_parquet_gives_the_estimates_of_csv_and_keeps_its_types(table, predicted, model, tmp_path):
    times = pd.date_range("2024-05-01 10:00", periods=12, tz="Europe/Zurich")
    table = table.assign(time=times, tags=[list(range(2000))] * 12, kind=pd.Categorical(["=x"] * 12), ok=True)
    table.loc[3, "Rrs_400"] = np.nan
    table.set_axis(pd.RangeIndex(5, 17, name="number")).to_parquet(tmp_path / "t.parquet")
    from_csv = predicted(table)[0]

    for name in ("out.parquet", "out.csv"):
        chla.predict_table(tmp_path / "t.parquet", tmp_path / name, model, SourceSettings(processor="simulated"))

    result = pyarrow.parquet.read_table(tmp_path / "out.parquet")
    assert result.select(list(table)).equals(pyarrow.parquet.read_table(tmp_path / "t.parquet"))
    assert result["number"].to_pylist() == list(range(5, 17))
    assert pd.read_csv(tmp_path / "out.csv").loc[0, "tags"] == str(list(range(2000)))
    assert_allclose(pd.read_parquet(tmp_path / "out.parquet")["chla_median"], from_csv["chla_median"], rtol=1e-6)
    assert pd.read_csv(tmp_path / "out.csv").loc[0, ["time", "kind"]].tolist() == ["2024-05-01T10:00:00+02:00", "'=x"]
    assert "Table of 12 spectra" in str(chla.inspect(tmp_path / "t.parquet"))
    (tmp_path / "t.parquet").write_bytes((tmp_path / "t.parquet").read_bytes()[:500])
    with pytest.raises(chla.ChlaError, match="is damaged"):
        chla.inspect(tmp_path / "t.parquet")


def test_another_processor_needs_only_the_global_models_bands(table, predicted):
    fewer = table.drop(columns=RRS[:3])

    result, said = predicted(fewer, "polymer")

    assert (result["flag"] & chla.Flag.OTHER_PROCESSOR.value).all() and "without the bands at 400, 412, 443" in said
    with pytest.raises(chla.ChlaError, match="lacks the band at 400"):
        predicted(fewer)


def test_a_table_without_a_processor_is_told_the_option(table, predicted):
    assert "give source.processor simulated" in predicted(table, None)[1]


def test_a_product_name_stands_for_its_processor(table, labelled):
    assert labelled(table, "WFR").processor == "eumetsat"


@pytest.mark.parametrize("dates", [["date"], ["time"], ["time", "scene_time"]])
def test_samples_numbered_afresh_each_day_are_distinct(table, labelled, dates):
    days = np.repeat([f"2024-0{month}-01T10:00:00Z" for month in range(5, 9)], 3)

    labels = labelled(table.assign(sample_id=[1, 2, 3] * 4, **dict.fromkeys(dates, days)))

    assert labels.rows.sample_count == 12 and len(set(labels.rows.date_groups)) == 4


def test_one_sample_under_two_scenes_dates_is_one(table, labelled):
    twice = np.repeat(np.arange(6) + 1, 2)

    labels = labelled(table.assign(sample_id=twice, chla=twice, date=pd.date_range("2024-05-01", periods=12)))

    assert labels.rows.sample_count == 6


def test_a_blank_lake_column_leaves_the_sites_to_tell_lakes_apart(table, labelled):
    assert sorted(lake.name for lake in labelled(table.assign(lake="")).lakes) == ["a", "b", "c"]


@pytest.mark.parametrize(("depth", "matters"), [("", False), (0.5, False), (12, True)])
def test_an_unread_depth_is_mentioned_only_if_it_could_matter(table, labelled, depth, matters):
    assert any("No depth was read" in note for note in labelled(table.assign(depth=depth)).notes) == matters


def test_unlabelled_scenes_may_lack_a_band_and_the_spectra_stay_out(table, scene_copy, tmp_path):
    (scene_copy / "Oa12_reflectance.nc").unlink()
    table.assign(processor="simulated").to_csv(tmp_path / "t.csv", index=False)

    settings = chla.CalibrationSettings(omit_spectra=True)
    outcome = chla.calibrate(tmp_path / "t.csv", tmp_path / "m.safetensors", scene_copy, settings=settings)

    assert "unlabelled pixels" in str(outcome)
    assert "It holds no training spectra" in str(chla.inspect(outcome.files[0]))
