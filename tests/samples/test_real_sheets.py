"""Real sheets, against values taken from them with other readers."""

import csv
import re

import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import chla
from chla import ChlaError, SheetSettings


@pytest.fixture
def folder(real_data):
    return real_data / "samples"


def read(path, **settings):
    return chla.read_samples(path, SheetSettings(**settings))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("epa_nla_2012.csv", "has no dates"),
        ("bavaria_schliersee.csv", "settings.encoding cp1252"),
        ("noaa_lake_michigan.xlsx", "east or west.*settings.hemisphere NW"),
        ("villarrica_la_poza.xls", "no positions.*settings.position"),
        ("villarrica_pucon.xlsx", "no positions.*settings.position"),
    ],
)
def test_what_a_file_does_not_say_is_asked_for(folder, name, cause):
    with pytest.raises(ChlaError, match=cause):
        read(folder / name)


def test_lake_erie(folder):
    raw = pd.read_csv(folder / "glerl_lake_erie_2019.csv").query("Depth_category == 'Surface'").reset_index()
    local = pd.to_datetime(raw["Date"] + " " + raw["Time"], format="%m/%d/%y %H:%M")

    samples = read(folder / "glerl_lake_erie_2019.csv", timezone="America/Detroit")

    assert_allclose(samples["chla"], raw["Chla"])
    assert (samples["time"] == local.dt.tz_localize("America/Detroit")).all()
    assert_allclose(samples["lon"], raw["Long"].fillna(raw.groupby("Site")["Long"].transform("median")))


def test_the_national_assessment_once_it_has_dates(folder, tmp_path):
    raw = pd.read_csv(folder / "epa_nla_2012.csv")
    raw.assign(DATE_COL="2012-07-01").to_csv(tmp_path / "nla.csv", index=False, na_rep="NA")

    samples = read(tmp_path / "nla.csv", keep_replicates=True)

    expected = raw.query("CHLX_RESULT > 0")[["CHLX_RESULT", "INDEX_LAT_DD", "INDEX_LON_DD"]].dropna()
    assert_allclose(samples[["chla", "lat", "lon"]], expected)


def test_lake_michigan(folder):
    raw = pd.read_excel(folder / "noaa_lake_michigan.xlsx", engine="openpyxl").query("Year != 'Year'")
    alpha = raw[raw["Station"].str.strip().isin(["Alpha", "alpha", "M15"]) & ~(raw["Depth m"].astype(float) > 5)]
    alpha = alpha.dropna(subset="Chla ugl")

    samples = read(folder / "noaa_lake_michigan.xlsx", hemisphere="NW", max_depth=5, keep_replicates=True)

    there = samples[(samples["lat"] - (43 + 11.29 / 60)).abs() + (samples["lon"] + (86 + 20.64 / 60)).abs() < 1e-9]
    assert_allclose(there["chla"], alpha["Chla ugl"].astype(float))
    assert there["time"].dt.date.tolist() == pd.to_datetime(alpha[["Year", "Month", "Day"]]).dt.date.tolist()


def test_seabass(folder):
    names = ["year", "month", "day", "hour", "minute", "lat", "lon", "chla"]
    raw = pd.read_csv(folder / "seabass_chl_AL9807.sb", sep=r"\s+", skiprows=33, names=names)
    means = raw.groupby(pd.to_datetime(raw[names[:5]], utc=True), sort=False).mean()

    samples = read(folder / "seabass_chl_AL9807.sb")

    assert samples["time"].tolist() == means.index.tolist()
    assert_allclose(samples[names[5:]], means[names[5:]])


@pytest.mark.parametrize(
    ("name", "lake", "position"),
    [("schliersee", "Schliersee", (47.72, 11.86)), ("langbuergner_see", "Langbuergner See", (47.90, 12.35))],
)
def test_bavaria(folder, name, lake, position):
    path = folder / f"bavaria_{name}.csv"
    rows = csv.DictReader(path.read_text("latin-1").splitlines()[8:], delimiter=";")
    values = [(row["Datum"][:10], row[key]) for row in rows for key in row if key.startswith("Chloroph") and row[key]]

    samples = read(path, encoding="cp1252", detection_limit=1)

    assert samples["time"].dt.strftime("%Y-%m-%d").tolist() == [day for day, _ in values]
    assert samples["chla"].tolist() == [float(text.replace(",", ".")) or 1 for _, text in values]
    assert samples["chla_below_limit"].tolist() == [text == "0" for _, text in values]
    assert_allclose(samples[["lat", "lon"]].drop_duplicates(), [position], atol=0.01)
    assert set(samples["lake"]) == {lake}


def test_the_buoy_page(folder):
    cells = re.findall(r"<td[^>]*>([^<]*)", (folder / "villarrica_la_poza.xls").read_text("utf-8"))

    samples = read(folder / "villarrica_la_poza.xls", position="-39.28,-72.0")

    assert samples["time"].dt.strftime("%d/%m/%Y").tolist() == cells[1::20]
    assert samples["chla"].tolist() == [float(cell) for cell in cells[13::20]]


def test_the_buoy_workbook_whose_dates_excel_swapped(folder):
    path, settings = folder / "villarrica_pucon.xlsx", {"position": "-39.28,-72.0"}
    rows = openpyxl.load_workbook(path, data_only=True)["Hoja1"].iter_rows(min_row=3, values_only=True)
    rows = [(row[0], row[12]) for row in rows if row[12] is not None and row[12] > 0]

    samples = read(path, **settings)

    as_exported = [day if isinstance(day, str) else f"{day:%m/%d/%Y}" for day, _ in rows]
    assert samples["time"].dt.strftime("%d/%m/%Y").tolist() == as_exported
    assert_allclose(samples["chla"], [value for _, value in rows])
