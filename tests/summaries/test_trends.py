"""Trends of simulated series, against an independent library and against their truth."""

import numpy as np
import pandas as pd
import pymannkendall
import pytest

import chla
from benchmarks.trends import record, trends_of


def trend_of(series, folder):
    return pd.read_csv(chla.trends(series, folder / "trends.csv").files[0]).iloc[0]


def monthly(values):
    days = pd.date_range("2016-01-01", periods=len(values), freq="MS") + pd.Timedelta(days=14)
    return pd.DataFrame({"lake": "Lake", "site": "", "date": days.strftime("%Y-%m-%d"), "chla_median": np.exp(values)})


@pytest.mark.parametrize("seed", range(7))
def test_slopes_and_verdicts_agree_with_pymannkendall(tmp_path, seed):
    rng = np.random.default_rng(seed)
    values = np.sin(np.arange(96) * np.pi / 6) + np.arange(96) * (2 * seed - 6) / 1500 + rng.normal(0, 0.2, 96)
    values += rng.normal(0, 0.1, 8).repeat(12)
    gappy = np.where(rng.random(96) < 0.2, np.nan, values)

    whole, with_gaps = (trend_of(monthly(each), tmp_path) for each in (values, gappy))

    for row, each in (whole, values), (with_gaps, gappy):
        slope = pymannkendall.seasonal_sens_slope(each, period=12).slope
        assert row["trend_percent_per_year"] == pytest.approx(100 * np.expm1(slope), abs=1e-3)
        assert row["trend_lower"] < row["trend_percent_per_year"] < row["trend_upper"]
    test = pymannkendall.correlated_seasonal_test(values, period=12)
    assert whole["trend"] == ("no clear trend" if test.p > 0.1 else "rising" if test.z > 0 else "falling")


def test_lasting_errors_seldom_read_as_a_trend_and_a_rise_is_mostly_found(tmp_path):
    level = trends_of(range(50), 0, tmp_path / "trends.csv")["trend"]
    rising = trends_of(range(50, 70), 0.1, tmp_path / "trends.csv")["trend"]

    assert (level != "no clear trend").mean() <= 0.2 and (rising == "rising").mean() >= 0.7


@pytest.mark.parametrize("version", ["platform", "processor", "collection", "model"])
def test_a_step_between_versions_is_no_trend(tmp_path, version):
    series = record(1, 0).assign(platform="S3A")
    is_new = series["date"] >= "2021"
    series[version] = np.where(is_new, "new", "old")
    stepped = series.assign(chla_median=series["chla_median"] * 3**is_new)

    assert trend_of(stepped, tmp_path).equals(trend_of(series, tmp_path))
    assert trend_of(stepped.drop(columns=version), tmp_path)["trend"] == "rising"


def test_cloud_that_moves_through_the_seasons_is_no_trend(tmp_path):
    months = np.arange(96)
    is_seen = np.abs(months % 12 - months // 12) <= 2
    values = np.where(is_seen, months % 12 / 3 + np.random.default_rng(0).normal(0, 0.05, 96), np.nan)

    assert abs(trend_of(monthly(values), tmp_path)["trend_percent_per_year"]) < 3


def test_too_few_years_say_so_and_a_resaved_series_gives_the_same(archive, cli, tmp_path):
    for year in range(2019, 2024):
        archive.add(f"{year}-07-20", 10 * 1.2 ** (year - 2019))
    out = tmp_path / "trends.csv"
    rows = archive.series()
    rows[1:].to_csv(tmp_path / "short.csv", index=False)
    resaved = rows.assign(date=pd.to_datetime(rows["date"]).dt.strftime("%d.%m.%Y"))
    resaved.to_csv(tmp_path / "excel.csv", index=False, sep=";", decimal=",")
    archive.series(period="month")

    for name in "excel.csv", "s.csv":
        assert "1 rising" in cli("trends", tmp_path / name, "--out", out)
        assert pd.read_csv(out)["trend_percent_per_year"][0] == pytest.approx(20, abs=0.1)
    assert "a trend needs 5" in cli("trends", tmp_path / "short.csv", "--out", out)
    assert pd.read_csv(out).loc[0, "trend_percent_per_year":"trend_upper"].isna().all()
    archive.series(period="year")
    assert "or by month" in cli("trends", tmp_path / "s.csv", "--out", out, status=1)


def test_a_spreadsheets_true_is_read_and_a_spoiled_median_is_refused(tmp_path):
    series = pd.DataFrame({"lake": "A", "site": "", "date": "2024-07-01", "chla_median": ["3", "", "NA"]})

    assert trend_of(series.assign(simulated="WAHR"), tmp_path)["simulated"]
    with pytest.raises(chla.ChlaError, match="'3-Mai' is not a number"):
        trend_of(series.replace("3", "3-Mai"), tmp_path)
