import os
import subprocess
import sys
from dataclasses import replace

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
import xarray as xr
from numpy.testing import assert_allclose
from scipy import stats

import chla
from chla import ChlaError, Flag

BLOOM = Flag.POSSIBLE_SURFACE_BLOOM


def test_a_row_gives_the_offshore_mean_with_its_shares_and_classes(archive, patch):
    median = np.pad(patch(5, 10, 30)[1:-1, 1:-1], 1, constant_values=900)
    archive.add("2024-07-01", median, spread=0.05, collection="003")

    (row,) = archive.series(threshold=[20, 7.5]).to_dict("records")

    assert row["chla_lower"] < row["chla_median"] == pytest.approx(20, rel=0.002)
    assert_allclose([row["share_above_20"], row["share_above_7_5"], row["p_above_20"]], [0.5, 1, 0.5], atol=0.01)
    assert (row["status"], row["trophic_class"], row["p_eutrophic"]) == ("seen", "eutrophic", 1)
    assert (row["cells"], row["share_seen"], row["bloom_area_km2"]) == (64, 1, 0)
    assert (row["time"], row["processor"], row["model"]) == ("2024-07-01T09:00:00Z", "eumetsat", "m1")


@pytest.mark.parametrize(("scheme", "limits"), [("carlson", [2.6, 7.2, 55.5]), ("tli", [0.82, 2, 5, 12, 31])])
def test_probabilities_agree_with_the_rows_own_interval(archive, scheme, limits):
    archive.add("2024-07-01", 6, spread=1.0)

    row = archive.series(trophic=scheme, interval=0.8).iloc[0]

    expected = stats.lognorm(np.log(row["chla_upper"] / row["chla_median"]) / 1.2816, scale=row["chla_median"])
    assert_allclose(row.filter(regex="^p_.*trophic").tolist(), np.diff(expected.cdf([0, *limits, np.inf])), atol=0.002)
    assert row["p_above_12"] == pytest.approx(expected.sf(12), abs=0.002)


def test_cloud_widens_the_interval_and_then_withholds_the_estimate(archive, patch):
    for day, rows in enumerate([0, 6, 8, 10], 1):
        archive.add(f"2024-07-0{day}", 2, patch(rows, Flag.CLOUD), spread=0.2)
    archive.add("2024-07-09", 2, Flag.OUTSIDE_SWATH)

    rows = archive.series()

    assert rows["status"].tolist() == ["seen", "seen", "barely seen", "not seen"]
    assert rows["share_seen"].tolist() == [1, 0.375, 0.125, 0] and set(rows["hidden_by"][1:]) == {"cloud"}
    assert rows["chla_upper"][1] > 1.1 * rows["chla_upper"][0]
    assert rows.loc[2:, "chla_median":"p_hypereutrophic"].isna().all(axis=None)


@pytest.mark.parametrize("scum", [BLOOM | Flag.CLOUD, BLOOM | Flag.BAD_MEASUREMENT, BLOOM])
def test_scum_that_is_masked_or_underestimated_does_not_read_as_clean(archive, patch, scum):
    archive.add("2024-07-01", 2)
    archive.add("2024-07-02", 2, patch(5, scum))

    clean, worst = archive.series().to_dict("records")
    month = archive.series(period="month").iloc[0]

    assert worst["status"] == month["status"] == "possible surface bloom" and worst["bloom_area_km2"] == 4.5
    assert worst["p_above_12"] > 0.9 > 0.01 > clean["p_above_12"] and worst["share_above_12"] > 0.45
    assert (
        worst["caution"] == "scum_guessed"
        and month["bloom_frequency"] == 0.5
        and month["chla_peak"] == worst["chla_median"]
    )


def test_scum_on_the_shore_of_a_clouded_lake_is_reported(archive, patch):
    archive.add("2024-07-01", 200, patch(1, BLOOM | Flag.NEAR_SHORE, Flag.CLOUD))

    assert archive.series().loc[0, ["status", "bloom_area_km2"]].tolist() == ["possible surface bloom", 0.9]


@pytest.mark.parametrize(
    "repeat",
    [
        {"suffix": ".nc", "median": 10},
        {"ending": "_NR", "timeliness": "NR", "time": "2024-07-01T09:02"},
        {"ending": "_RR", "time": "2024-07-01T08:25"},
        {"ending": "_c2rcc", "processor": "c2rcc"},
        {"ending": "_old", "model": "m0"},
        {
            "platform": "S3",
            "time": "2024-07-01T08:40",
            "comment": "The scene has a date without a time, so the overpass is put at 10:00 solar time.",
        },
        {"ending": "_scene", "whole": (20, 30)},
    ],
)
def test_an_overpass_counts_once_and_the_better_map_stands(archive, repeat):
    os.utime(archive.add(**{"time": "2024-07-01", "median": 99} | repeat), (1, 1))
    archive.add("2024-07-01", 10)
    archive.add("2024-07-01T09:39", 10, platform="S3B")

    rows = archive.series()

    assert rows["platform"].tolist() == ["S3A", "S3B"] and rows["chla_median"].nunique() == 1
    assert archive.series(period="week")["observations"].tolist() == [2]
    assert chla.open_maps(archive.maps, "Lake").sizes["time"] == 2


def test_a_calibrated_map_beats_a_newer_one_of_the_bundled_model(archive):
    os.utime(archive.add("2024-07-01", 10, model="own", model_origin="calibrated", model_processor="eumetsat"), (1, 1))
    archive.add("2024-07-01", 99, ending="_2")

    assert archive.series()["model"].tolist() == ["own"] and "count once" in str(archive.outcome)


def test_granules_mapped_apart_join_and_a_bloom_under_the_better_maps_cloud_stands(archive, patch):
    archive.add("2024-07-01T09:00", 10, patch(5, 0, Flag.OUTSIDE_SWATH), spread=0.01)
    archive.add("2024-07-01T09:03", 30, patch(5, Flag.OUTSIDE_SWATH), spread=0.01)
    archive.add("2024-07-02", 10, Flag.CLOUD)
    archive.add("2024-07-02", 200, patch(2, BLOOM), processor="c2rcc", ending="_c2rcc")

    rows = archive.series()

    assert rows.loc[0, ["chla_median", "share_seen"]].tolist() == [20, 1]
    assert rows["bloom_area_km2"].tolist() == [0, 1.8]


def test_basins_that_were_mapped_apart_on_one_grid_join(archive):
    upper = np.tri(10, dtype=int) * Flag.OUTSIDE_LAKE.value
    archive.add("2024-07-01", 10, upper, spread=0.01)
    archive.names = ["Lower basin"]
    archive.add("2024-07-01", 10, Flag.OUTSIDE_LAKE.value - upper, spread=0.01, ending="_lower")

    assert archive.outlines("Lake").series()["share_seen"].tolist() == [1]


def test_outlines_are_matched_by_position_and_names_stay_text(archive):
    archive.outlines("North", "South", "Far")
    archive.add("2024-07-01", 5, spread=0.01)
    archive.add("2024-07-01", 50, spread=0.01, lake=1)

    rows = archive.outlines("=1+1", 'Ōhau, "big"', "North").series()

    assert rows[["lake", "chla_median"]].values.tolist() == [["'=1+1", 5], ['Ōhau, "big"', 50]]
    assert 'No map covers: "North"' in str(archive.outcome)


def test_a_models_samples_narrow_only_their_own_lakes_interval(archive):
    archive.outlines("New", "Sampled")
    for lake in 0, 1:
        archive.add("2024-07-01", 10, lake=lake, sampled_dates=str(30 * lake))

    new, sampled = archive.series()["chla_upper"]

    assert sampled < 0.99 * new


def test_days_and_years_are_local(archive):
    archive = replace(archive, crs="EPSG:32760", north=5_700_000).outlines("Taupō")
    for time in "2023-06-29T21:30", "2023-06-30T21:30", "2024-06-29T21:30":
        archive.add(time, 4)

    assert archive.series()["date"].tolist() == ["2023-06-30", "2023-07-01", "2024-06-30"]
    assert archive.series(timezone="UTC")["date"][1] == "2023-06-30"
    years = archive.series(period="year", year_start=7)
    assert years[["period", "overpasses"]].values.tolist() == [["2022-07_2023-06", 1], ["2023-07_2024-06", 2]]


@pytest.mark.parametrize("whole", [None, (20, 20)])
@pytest.mark.parametrize("with_lakes", [True, False])
def test_sites_take_the_water_around_them(archive, patch, cli, whole, with_lakes):
    flag = np.pad(np.zeros((8, 8), int), 1, constant_values=Flag.NEAR_SHORE)
    archive.add("2024-07-01", np.where(flag, 900, patch(5, 40, 5)), flag, spread=0.01, whole=whole)
    points = {"Beach": (-0.9, 5), "Intake": (7, 5), "Intake ": (7, 5.1), "Elsewhere": (900, 900)}
    lines = ["{},{},{}".format(name, *archive.degrees(*cell)) for name, cell in points.items()]
    (sites := archive.root / "sites.csv").write_text("\n".join(["Name,Longitude,Latitude", *lines, "Lost,,"]))

    lakes = ["--lakes", archive.lakes] * with_lakes
    said = cli("series", archive.maps, *lakes, "--sites", sites, "--out", archive.root / "s.csv")

    rows = pd.read_csv(archive.root / "s.csv", keep_default_na=False).query("site != ''")
    assert rows[["site", "chla_median"]].values.tolist() == [["Beach", 40], ["Intake", 5]]
    assert rows["caution"].tolist() == ["", ""] and rows["distance_m"].astype(float).tolist() == [710, 0]
    assert rows["share_seen"].min() >= 0.5 and set(rows["lake"]) == {"Lake" * with_lakes}
    assert 'No map covers: "Elsewhere"' in said and "no position (line 6)" in said


def test_sites_may_be_a_layer_of_points_in_any_crs(archive):
    archive.add("2024-07-01", 7, spread=0.01)
    points = geopandas.points_from_xy([451_500], [5_098_500])
    geopandas.GeoDataFrame({"name": ["Buoy"]}, geometry=points, crs=archive.crs).to_file(archive.root / "p.gpkg")

    assert archive.series(archive.root / "p.gpkg").loc[1, ["site", "chla_median"]].tolist() == ["Buoy", 7]


def test_maps_made_with_outlines_need_none(simulated, scene_path, model, tmp_path):
    chla.map_scenes(scene_path, tmp_path / "maps", model, simulated / "lakes.geojson")

    chla.series(tmp_path / "maps", tmp_path / "given.csv", simulated / "lakes.geojson")
    chla.series(tmp_path / "maps", tmp_path / "traced.csv")

    assert (tmp_path / "traced.csv").read_text() == (tmp_path / "given.csv").read_text()


def test_without_outlines_a_renamed_lake_counts_once(archive):
    os.utime(archive.outlines("Old").add("2024-07-01", 5), (1, 1))
    archive.outlines("New").add("2024-07-02", 5)
    archive.lakes = None

    assert archive.series()["lake"].tolist() == ["New", "New"]


def test_the_index_is_the_mean_of_open_water_and_blank_in_older_maps(archive, patch):
    archive.add("2024-07-01", 5)
    archive.add("2024-07-02", 5, index=patch(5, 0.00024))
    archive.add("2024-07-03", 5, index=0)

    assert_allclose(archive.series()["cyanobacteria_index"], [np.nan, 0.00012, 0], rtol=1e-3)
    assert_allclose(archive.series(period="month")["cyanobacteria_index"], [0.00006], rtol=1e-3)


def test_a_years_row_has_its_index_bloom_and_samples(archive, patch, cli):
    days = {
        "03-01": 5,
        "04-01": 5,
        "05-01": 5,
        "06-24": 5,
        "06-30": 40,
        "07-04": patch(5, 60, 5),
        "07-06": 5,
        "08-01": 5,
    }
    for day, median in days.items():
        archive.add(f"2024-{day}", median, spread=0.05)
    archive.add("2024-06-27", 40, Flag.CLOUD)
    archive.add("2024-08-05", 5, patch(1, BLOOM | Flag.CLOUD))
    archive.add("2023-07-01", 5)
    archive.add("2022-07-01", 5, Flag.CLOUD)
    here = "{},{}".format(*archive.degrees(5, 5))
    (samples := archive.root / "samples.csv").write_text(
        f"date,lon,lat,chla\n2024-01-13,{here},9\n2024-07-01,{here},<2"
    )

    cli("series", archive.maps, "--period", "year", "--samples", samples, "--out", archive.root / "years.csv")

    hidden, clean, year = pd.read_csv(archive.root / "years.csv").to_dict("records")
    assert (year["bloom_start"], year["bloom_end"], year["bloom_extent_km2"]) == ("2024-06-30", "2024-08-05", 5.76)
    assert year["bloom_days"] == round(5 + 3 + 2.5) and clean["bloom_days"] == 0 and np.isnan(hidden["bloom_days"])
    assert (year["samples"], year["samples_mean"], clean["samples"]) == (2, 5, 0) and np.isnan(clean["trophic_index"])
    assert year["trophic_index"] == pytest.approx(9.81 * np.log(year["chla_median"]) + 30.6, abs=0.01)
    tlc = archive.series(period="year", trophic="tli")["trophic_index"][2]
    assert tlc == pytest.approx(2.22 + 2.54 * np.log10(year["chla_median"]), abs=0.001)


def test_a_sample_counts_for_its_own_lake_and_basin_and_not_for_a_neighbour(archive):
    archive.add("2024-07-01", 10)
    edges = archive.west + np.array([[0, 1400], [0, 1400], [1600, 3000]])
    boxes = shapely.box(edges[:, 0], archive.north - np.array([3000, 1500, 3000]), edges[:, 1], archive.north)
    lakes = geopandas.GeoDataFrame({"name": ["West", "Basin", "East"]}, geometry=boxes, crs=archive.crs)
    sites = pd.DataFrame([("East beach", *archive.degrees(2, 5))], columns=["site", "lon", "lat"])
    samples = pd.DataFrame([archive.degrees(2, 4)], columns=["lon", "lat"]).assign(date="2024-07-01", chla=80.0)

    chla.series(archive.maps, archive.root / "s.csv", lakes, sites, chla.SeriesSettings(period="year"), samples=samples)

    assert pd.read_csv(archive.root / "s.csv")["samples"].tolist() == [1, 1, 0, 0]


def test_only_a_series_is_replaced(archive):
    archive.add("2024-07-01", 7)
    archive.series()
    archive.series(period="month").assign(notes="mine").to_csv(out := archive.root / "s.csv", index=False)

    with pytest.raises(ChlaError, match=r"s\.csv: has been changed"):
        archive.series()
    assert "mine" in out.read_text()


def test_other_files_are_passed_over_but_a_damaged_map_is_an_error(archive):
    path = archive.add("2024-07-01", 7)
    (archive.maps / "notes.tif").write_text("no image")
    xr.Dataset({"depth": ("x", [1.0])}).to_netcdf(archive.maps / "depth.nc")
    (archive.maps / "loop").symlink_to(archive.maps)
    assert len(archive.series()) == 1 and "depth.nc, and 1 more" in str(archive.outcome)

    for size in range(path.stat().st_size - 20, 0, -97):
        path.write_bytes(path.read_bytes()[:size])
        with pytest.raises(ChlaError, match=f"{path.name}: cannot be read"):
            archive.series()


def test_mistakes_get_one_sentence(archive, cli, simulated):
    archive.add("2024-07-01", 7, whole=(20, 20))
    out, lakes = ("--out", archive.root / "s.csv"), ("--lakes", archive.lakes)

    assert "--lakes" in cli("series", archive.maps, *out, status=1)
    assert "holds no map" in cli("series", simulated / "scenes", *lakes, *out, status=1)
    assert "Check the path" in cli("series", archive.root / "typo", *lakes, *out, status=1)
    assert "no map covers" in cli("series", archive.maps, "--lakes", simulated / "lakes.geojson", *out, status=1)
    assert "use a zone" in cli("series", archive.maps, *lakes, *out, "--timezone", "Mars", status=2)
    assert not out[1].exists()


def test_summaries_start_without_torch_or_xarray():
    code = "import chla, sys; chla.series, chla.make_page; sys.exit(bool({'torch', 'xarray'} & set(sys.modules)))"

    subprocess.run([sys.executable, "-c", code], check=True)


def test_simulated_scum_shows_and_whole_scenes_agree_with_lake_maps(simulated, scene_path, model, tmp_path):
    lakes, tables = simulated / "lakes.geojson", []
    for name, clip in ("lakes", lakes), ("whole", None):
        chla.map_scenes(scene_path, tmp_path / name, model, clip)
        chla.series(tmp_path / name, tmp_path / "s.csv", lakes)
        tables.append(pd.read_csv(tmp_path / "s.csv"))

    truth = xr.load_dataset(simulated / "truth" / f"{scene_path.stem}.nc").to_dataframe().query("lake > 0")
    truth, rows = truth.groupby("lake").agg({"scum": "max", "chla": "mean"}).reset_index(), tables[0]
    has_scum, is_clean = truth["scum"] > 0.4, truth["chla"] < 10
    assert set(rows["status"][has_scum]) == {"possible surface bloom"} and rows["simulated"].all()
    assert is_clean.any() and not rows["bloom_area_km2"][is_clean].any()
    assert_allclose(tables[1]["chla_median"], rows["chla_median"], rtol=0.1)
