import csv
import re
from unittest import mock

import geopandas
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from pyproj import Geod
from scipy.ndimage import binary_erosion

import chla
from chla import ChlaError, Flag, MatchSettings
from chla.bands import rhot_names, rrs_names
from chla.samples.protocol import NEAR_SHORE, OUTSIDE, PATCHY, match_squares, squares_around
from chla.scenes import find
from chla.scenes.windows import Patch


def match_window(patch, position, pixel_size, settings):
    sample = pd.DataFrame([position], columns=["lon", "lat"])
    return match_squares([squares_around(patch, sample, None, pixel_size, settings.window)], settings).iloc[0]


def outcome(green=0.01, edge=0.004, infrared=0.004, flags=(), position=(0, 0), **settings):
    """Match against 9 x 9 pixels, 300 m apart on the equator. `flags` pairs an index with a flag."""
    longitude, latitude = np.meshgrid(*[np.arange(-4, 5) * 0.0027] * 2)
    rrs = np.stack([np.broadcast_to(value, (9, 9)) for value in [*[green] * 7, *[0.005] * 3, edge, *[infrared] * 2]])
    flag = np.zeros((9, 9), np.uint32)
    for index, value in flags:
        flag[index] = value
    return match_window(
        Patch(dict(zip(rrs_names(), rrs, strict=True)), flag, longitude, latitude),
        position,
        300,
        MatchSettings(**settings),
    )


def test_patchy_water_is_dropped_unless_it_is_a_bloom():
    patchy = np.tile([0.003, 0.02, 0.01], (9, 3))

    assert outcome(patchy).reason == PATCHY
    assert outcome(patchy, max_cv=1).reason == ""
    bloom = outcome(patchy, edge=0.009)
    assert_allclose([bloom[name] for name in rrs_names([560, 665, 709])], [0.01, 0.005, 0.009])


def test_half_the_window_must_be_clear():
    cloud = [(np.s_[3, :], Flag.CLOUD), ((4, 3), Flag.GLINT)]

    assert outcome(flags=cloud).valid_pixels == 5
    assert outcome(flags=[*cloud, ((5, 5), Flag.CLOUD)]).detail == "4 of 9: 1 glint, 4 cloud"


def test_pixels_beyond_the_edge_count_against_the_window():
    assert outcome(position=(0.0108, 0)).valid_pixels == 6
    assert outcome(position=(0.0108, 0.0108)).detail == "4 of 9: 5 beyond the edge"


def test_leaves_at_the_shore_are_no_bloom():
    patchy = np.tile([0.003, 0.02, 0.01], (9, 3))
    leafy = {"edge": 0.009, "infrared": 0.03}

    assert outcome(patchy, **leafy).reason == ""
    assert outcome(patchy, **leafy, flags=[(np.s_[:, 6:], Flag.LAND)]).reason == PATCHY
    assert outcome(patchy, **leafy, flags=[((4, 5), Flag.NEAR_SHORE)]).reason == PATCHY


@pytest.mark.parametrize("repeats", [(5, 5), (9, 9), (1, 3), (5, 11)])
def test_a_finer_export_has_the_window_of_the_sensors_own_pixels(repeats):
    green = np.random.default_rng(0).uniform(0.009, 0.011, (9, 9))
    axes = [(np.arange(9 * n) - 9 * n // 2) * 0.0026 / n for n in repeats]
    latitude, longitude = np.meshgrid(*axes, indexing="ij")
    rrs = np.broadcast_to(np.kron(green, np.ones(repeats)), (13, *latitude.shape))
    patch = Patch(dict(zip(rrs_names(), rrs, strict=True)), np.zeros(latitude.shape, np.uint32), longitude, latitude)

    match = match_window(patch, (0, 0), 290 / min(repeats), MatchSettings())

    assert match["Rrs_560"] == np.median(green[3:6, 3:6])
    assert (match.valid_pixels, match.cv) == (9, pytest.approx(green[3:6, 3:6].std() / green[3:6, 3:6].mean()))


def test_each_scene_is_opened_once(simulated, tmp_path, monkeypatch):
    opener = mock.Mock(wraps=find.scenes_at)
    monkeypatch.setattr(find, "scenes_at", opener)
    monkeypatch.delattr(find.Product, "open")
    scenes = sorted((simulated / "scenes").iterdir())[:3]

    chla.match(simulated / "samples.csv", scenes, tmp_path / "m.csv")

    assert [call.args[0] for call in opener.call_args_list] == scenes


def test_without_outlines_the_products_land_is_the_shore():
    assert outcome(flags=[(np.s_[:, 5:], Flag.LAND)]).reason == NEAR_SHORE
    assert outcome(flags=[(np.s_[:, 6:], Flag.LAND)]).shore_distance == pytest.approx(450, abs=2)
    assert outcome(position=(0.016, 0)).reason == OUTSIDE


def test_every_sample_is_matched_or_has_a_reason(quickstart, simulated):
    matched, unmatched = (pd.read_csv(quickstart / name) for name in ("matchups.csv", "matchups.unmatched.csv"))

    assert sorted([*matched["sample_id"], *unmatched["sample_id"]]) == sorted(
        pd.read_csv(simulated / "samples.csv")["sample_id"]
    )
    assert set(unmatched["reason"]) >= {"too few clear pixels", "too near the shore", "no scene within 24 h"}
    assert matched["shore_distance"].min() >= 300


def test_a_matchup_is_the_median_around_the_geodesically_nearest_pixel(quickstart, simulated):
    matched = pd.read_csv(quickstart / "matchups.csv").query("valid_pixels == 9")[::15]

    assert len(matched) > 5
    for row in matched.itertuples():
        product = simulated / "scenes" / row.scene
        geo, band = (xr.load_dataset(product / name) for name in ("geo_coordinates.nc", "Oa11_reflectance.nc"))
        lon, lat = geo["longitude"].values, geo["latitude"].values
        metres = Geod(ellps="WGS84").inv(lon, lat, np.full_like(lon, row.lon), np.full_like(lat, row.lat))[2]
        r, c = np.unravel_index(metres.argmin(), metres.shape)
        assert row.Rrs_709 == pytest.approx(
            np.median(band["Oa11_reflectance"][r - 1 : r + 2, c - 1 : c + 2]) / np.pi, abs=1e-7
        )
        own = 10 ** xr.load_dataset(product / "chl_nn.nc")["CHL_NN"][r - 1 : r + 2, c - 1 : c + 2]
        assert row.processor_chla == pytest.approx(float(own.median()), rel=1e-3)
        gap = (pd.Timestamp(band.start_time) - pd.Timestamp(row.time)).total_seconds() / 3600
        assert row.hours_apart == pytest.approx(gap, abs=0.01)


def test_bare_dates_count_whole_local_days(quickstart, simulated, tmp_path):
    known = pd.read_csv(quickstart / "matchups.csv").iloc[0]
    days = pd.Timestamp(known["scene_time"][:10]) + pd.to_timedelta([-2, -1, 0, 1, 2], "D")
    pd.DataFrame({"date": days, "lat": known["lat"], "lon": known["lon"], "chla": 5}).to_csv(tmp_path / "s.csv")

    chla.match(tmp_path / "s.csv", simulated / "scenes" / known["scene"], tmp_path / "m.csv")

    assert pd.read_csv(tmp_path / "m.csv")["hours_apart"].tolist() == [24, 0, -24]


@pytest.fixture(scope="module")
def known(simulated, scene_path, tmp_path_factory):
    """The matchups of one scene."""
    out = tmp_path_factory.mktemp("known") / "m.csv"
    chla.match(simulated / "samples.csv", scene_path, out, simulated / "lakes.geojson")
    return pd.read_csv(out)


def test_names_stay_text_and_limits_stay_limits(known, simulated, scene_path, tmp_path):
    names = ["=HYPERLINK(1)", 'O\'Neil "north", <b>', "../../Rotokākahi", "007", "@home"]
    lakes = geopandas.read_file(simulated / "lakes.geojson")
    lakes.assign(label="+" + lakes["name"]).to_file(tmp_path / "l.gpkg")
    known.loc[[0] * 5, ["time", "lat", "lon"]].assign(site=names, chla="<0.5").to_csv(tmp_path / "s.csv", index=False)

    chla.match(tmp_path / "s.csv", scene_path, tmp_path / "out/m.csv", tmp_path / "l.gpkg", lake_names="label")

    rows = list(csv.DictReader((tmp_path / "out/m.csv").read_text("utf-8").splitlines()))
    assert [row["site"] for row in rows] == ["'=HYPERLINK(1)", *names[1:4], "'@home"]
    assert {(row["lake"], row["chla"], row["chla_below_limit"]) for row in rows} == {
        (f"'+{known['lake'][0]}", "0.5", "True")
    }
    assert chla.read_samples(tmp_path / "out/m.csv")["site"].tolist() == names
    assert {path.name for path in tmp_path.rglob("[!.]*")} == {"l.gpkg", "s.csv", "out", "m.csv", "m.unmatched.csv"}


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda rows: rows.rename(columns={"lat": "lon", "lon": "lat"}), "swapped"),
        (lambda rows: rows.eval("lon = -lon"), "longitudes had the other sign"),
    ],
)
def test_swapped_or_unsigned_coordinates_are_pointed_out(known, scene_path, tmp_path, slip, message):
    slip(known[["time", "lat", "lon", "chla"]]).to_csv(tmp_path / "s.csv", index=False)

    with pytest.raises(ChlaError, match=message):
        chla.match(tmp_path / "s.csv", scene_path, tmp_path / "m.csv")


def test_samples_match_on_both_sides_of_180_degrees(tmp_path):
    chla.simulate(
        tmp_path / "s",
        chla.SimulationSettings(
            scenes=1, rows=60, columns=60, lakes=1, lake_size_km=14, samples=40, cloud=0, latitude=-17, longitude=180
        ),
    )
    sheet = pd.read_csv(tmp_path / "s/samples.csv")
    sheet.assign(lon=sheet["lon"] % 360).to_csv(tmp_path / "east.csv", index=False)

    for name in ("s/samples", "east"):
        chla.match(
            tmp_path / f"{name}.csv", tmp_path / "s/scenes", tmp_path / f"{name}.out", tmp_path / "s/lakes.geojson"
        )

    matched = pd.read_csv(tmp_path / "east.out")
    assert matched["lon"].min() < -179.9 < 179.9 < matched["lon"].max()
    assert "outside every lake outline" not in set(pd.read_csv(tmp_path / "east.unmatched.csv")["reason"])
    pd.testing.assert_frame_equal(matched, pd.read_csv(tmp_path / "s/samples.out"))


def test_a_scene_with_fewer_bands_matches_with_those(known, simulated, scene_path, tmp_path):
    scene = chla.open_scene(scene_path).sel(band=slice(400, 709))

    chla.match(simulated / "samples.csv", scene, tmp_path / "m.csv", simulated / "lakes.geojson")

    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "m.csv"), known.drop(columns=["Rrs_754", "Rrs_779"]))
    with pytest.raises(ChlaError, match="has 2 of OLCI's bands"):
        chla.match(simulated / "samples.csv", scene.sel(band=[665, 709]), tmp_path / "m.csv")


def test_real_c2rcc_matchups_have_its_own_chlorophyll(north_sea, tmp_path):
    file, clear = xr.load_dataset(north_sea), chla.open_scene(north_sea)["flag"].values < 128
    centres = np.argwhere(binary_erosion(clear, np.ones((3, 3))))[::200]
    positions = {name: file[name].values[*centres.T] for name in ("lat", "lon")}
    pd.DataFrame({"time": "2017-04-15T10:00Z", **positions, "chla": 3}).to_csv(tmp_path / "s.csv", index=False)

    chla.match(tmp_path / "s.csv", north_sea, tmp_path / "m.csv", settings=MatchSettings(max_cv=9))

    expected = [np.median(file["conc_chl"].values[r - 1 : r + 2, c - 1 : c + 2]) for r, c in centres]
    assert len(expected) > 5
    assert_allclose(pd.read_csv(tmp_path / "m.csv")["processor_chla"], expected, rtol=1e-3)


def from_above(green, edge=0.016):
    """Match against 3 x 3 pixels of Level 1, given as the water's reflectance, under a sky like the real one."""
    longitude, latitude = np.meshgrid(*[np.arange(-1, 2) * 0.0027] * 2)
    water_and_sky = {"rhot_560": 0.8 * green + 0.035, "rhot_665": 0.9 * 0.015 + 0.018, "rhot_709": 0.9 * edge + 0.014}
    inputs = {name: np.broadcast_to(value, (3, 3)) for name, value in water_and_sky.items()}
    patch = Patch(inputs | {"sza": np.full((3, 3), np.nan)}, np.zeros((3, 3), np.uint32), longitude, latitude)
    return match_window(patch, (0, 0), 300, MatchSettings())


def test_the_sky_hides_neither_patches_nor_blooms():
    patchy = np.array([0.005, 0.015, 0.025])  # With the sky, these vary by only 14%.

    assert from_above(patchy).reason == PATCHY
    assert from_above(patchy, edge=0.02)["rhot_560"] == pytest.approx(0.047)


def test_a_duplicated_pixel_counts_once():
    green = np.array([[0.020, 0.0200001, 0.023], [0.021, 0.021, 0.024], [0.022, 0.022, 0.025]])

    match = from_above(green)

    assert match.valid_pixels == 6
    assert match["rhot_560"] == pytest.approx(0.8 * 0.0225 + 0.035)


def test_level_1_gives_the_top_of_the_atmosphere_and_its_conditions(simulated, tmp_path):
    product = sorted((simulated / "level_1").iterdir())[0]

    chla.match(
        simulated / "samples.csv", product, tmp_path / "m.csv", simulated / "lakes.geojson", MatchSettings(window=1)
    )

    matched, scene = pd.read_csv(tmp_path / "m.csv"), chla.open_scene(product)
    assert list(matched.filter(regex="^(Rrs|rhot)_")) == rhot_names()
    assert set(matched["processor"]) == {"level-1"} and matched["simulated"].all()
    for row in matched.head(3).itertuples():
        apart = np.hypot((scene["longitude"] - row.lon) * np.cos(np.radians(row.lat)), scene["latitude"] - row.lat)
        pixel = scene.isel(apart.compute().argmin(...))
        assert_allclose([row.rhot_709, row.sza], [pixel["rhot"].sel(toa_band=709), pixel["sza"]], rtol=1e-6)


def test_a_geodataframe_gives_the_same_matchups_with_its_index(known, simulated, scene_path, tmp_path):
    samples = chla.read_samples(simulated / "samples.csv").rename(index="row {}".format)

    chla.match(samples, scene_path, tmp_path / "m.csv", geopandas.read_file(simulated / "lakes.geojson"))

    matched, unmatched = (pd.read_csv(tmp_path / name, index_col="index") for name in ("m.csv", "m.unmatched.csv"))
    pd.testing.assert_frame_equal(matched.reset_index(drop=True), known)
    assert pd.concat([matched, unmatched])["sample_id"].to_dict() == samples["sample_id"].to_dict()


def test_the_advice_for_small_lakes_keeps_as_many_samples_as_it_says(tmp_path):
    small = chla.SimulationSettings(scenes=1, rows=60, columns=60, lakes=8, lake_size_km=1.5, samples=60, cloud=0)
    chla.simulate(tmp_path, small)

    def run(**settings):
        inputs = tmp_path / "samples.csv", tmp_path / "scenes", tmp_path / "m.csv", tmp_path / "lakes.geojson"
        said = str(chla.match(*inputs, MatchSettings(**settings), at_least=0))
        return len(pd.read_csv(tmp_path / "m.csv")), said

    by_default, said = run()

    advice = re.search(r"cost (\d+) .* settings.window 1 settings.min_shore_distance 150 would recover (\d+)", said)
    lost, kept = map(int, advice.groups())
    assert run(window=1, min_shore_distance=150)[0] == by_default + kept
    assert run(window=1, min_shore_distance=0)[0] == by_default + lost
