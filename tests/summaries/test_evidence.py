"""No figure, class or status beyond what the cells can carry."""

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

import chla
from chla import Flag

BLOOM = Flag.POSSIBLE_SURFACE_BLOOM


def cells(value, rest, *where):
    grid = np.full((10, 10), rest, type(rest))
    grid[where] = value
    return grid


def points(archive, **positions):
    rows = [(name, *archive.degrees(*cell)) for name, cell in positions.items()]
    return pd.DataFrame(rows, columns=["site", "lon", "lat"])


@pytest.mark.parametrize("flag", [0, BLOOM, BLOOM | Flag.CLOUD])
def test_one_wild_pixel_decides_neither_the_mean_nor_the_status(archive, flag):
    # Gridding has put the pixel in two cells.
    archive.add("2024-07-01", cells(1703, 2.0, 4, slice(4, 6)), cells(flag, 0, 4, slice(4, 6)), spread=0.05)

    for period in None, "week":
        rows = archive.series(points(archive, Buoy=(4, 4)), period=period)

        assert rows["chla_median"].tolist() == pytest.approx([2, 2.2], rel=0.12)
        assert set(rows["status"]) == {"seen"} and set(rows["bloom_area_km2"]) == {0.18 * bool(flag)}


def test_a_small_patch_of_scum_shows_in_full(archive):
    patch = 4, slice(4, 7)
    archive.add("2024-07-01", cells(600, 2.0, *patch), cells(BLOOM, 0, *patch), spread=0.05)
    archive.add("2024-07-02", cells(1703, 2.0, 5, 5), cells(BLOOM | Flag.CLOUD, 0, *patch), spread=0.05)

    rows = archive.series()

    assert set(rows["status"]) == {"possible surface bloom"}
    assert rows["chla_median"][0] == pytest.approx((3 * 600 + 61 * 2) / 64, rel=0.01)
    # Hidden scum is guessed at 100, whatever one wild cell beside it reads.
    assert (3 * 100 + 61 * 2) / 64 < rows["chla_median"][1] < 12


def test_cells_that_could_hold_anything_do_not_make_a_clean_lake_green(archive, patch):
    spread = np.pad(patch(4, 2.8, 0.8), 1, constant_values=1)
    archive.add("2024-07-01", patch(4, 70, 2), spread=spread)

    row = archive.series().iloc[0]

    assert row["chla_median"] == pytest.approx(2, rel=0.1) and row["trophic_class"] == "oligotrophic"


def test_a_pond_and_its_beach_are_watched_for_scum_but_get_no_mean(archive, cli):
    archive.add("2024-07-01", 40, whole=(20, 20))
    archive.add("2024-07-02", 40, BLOOM, whole=(20, 20))
    pond = shapely.box(archive.west, archive.north - 900, archive.west + 900, archive.north)
    geopandas.GeoDataFrame({"name": ["Pond"]}, geometry=[pond], crs=archive.crs).to_file(archive.root / "pond.gpkg")
    assert "too small" not in cli("inspect", archive.lakes) and "64 shore-free" in cli("inspect", archive.lakes)
    archive.lakes = archive.root / "pond.gpkg"
    beach = points(archive, Beach=(-0.5, 1))

    rows = archive.series(beach)
    week = archive.series(beach, period="week")
    insisted = archive.series(beach, shore_cells=True)

    assert rows["status"].tolist() == ["too near the shore", "possible surface bloom"] * 2
    assert rows.loc[:, "chla_median":"p_hypereutrophic"].isna().all(axis=None)
    assert week["chla_median"].isna().all() and set(week["bloom_frequency"]) == {0.5}
    assert set(insisted["chla_median"].round()) == {40} and insisted["trophic_class"].isna().all()
    assert "1 shore-free cell: too small" in cli("inspect", archive.lakes)


def test_without_outlines_a_beach_is_not_read_from_the_next_lake(archive):
    flag = np.zeros((10, 10), int)
    flag[:4] = np.array([Flag.NEAR_SHORE, Flag.NEAR_SHORE, Flag.LAND, Flag.NEAR_SHORE])[:, None]
    archive.add("2024-07-01", 5, flag, whole=(20, 20))
    archive.lakes = None

    rows = archive.series(points(archive, North=(-0.5, 5), South=(3, 5)))

    assert rows["status"].tolist() == ["too near the shore", "seen"]


@pytest.mark.parametrize(
    ("period", "few", "more", "share"),
    [
        ("year", ["06-01", "06-21"], ["04-01", "05-01", "07-01", "08-01", "09-01"], 1 / 12),
        ("season", ["06-01", "06-21"], ["08-01"], 1 / 3),
        ("month", ["06-01", "06-09"], ["06-11"], 1 / 3),
    ],
)
def test_a_few_days_do_not_pass_for_a_long_period(archive, period, few, more, share):
    for day in few:
        archive.add(f"2024-{day}", 20, spread=0.2)
    day, row = archive.series().iloc[0], archive.series(period=period).iloc[0]
    for day_of_year in more:
        archive.add(f"2024-{day_of_year}", 20, spread=0.2)

    assert row["months_seen"] == "2024-06" and row["share_seen"] == pytest.approx(share, abs=1e-4)
    assert row["trophic_class":"p_hypereutrophic"].isna().all() and row["chla_upper"] > 1.25 * day["chla_upper"]
    assert archive.series(period=period)["trophic_class"].tolist() == ["eutrophic"]


def test_frames_serve_as_outlines_sites_and_samples(archive):
    archive.add("2024-07-01", 7, spread=0.01)
    lakes = geopandas.read_file(archive.lakes)
    sites = points(archive, A=(2, 2), B=(7, 7)).assign(site="Buoy")
    layer = geopandas.GeoDataFrame(sites[["site"]], geometry=geopandas.points_from_xy(sites.lon, sites.lat), crs=4326)
    samples = sites.assign(date=pd.Timestamp("2024-07-01"), chla=8.25)

    chla.series(archive.maps, archive.root / "s.csv", lakes, layer.to_crs(3857)[::-1].set_index("site"))
    chla.make_page(archive.maps, archive.root / "page", lakes, samples, sites=sites)

    names = ["Buoy at {1:.3f}N {0:.3f}E".format(*position) for position in zip(sites.lon, sites.lat, strict=True)]
    assert pd.read_csv(archive.root / "s.csv")["site"][1:].tolist() == names[::-1]
    assert pd.read_csv(archive.root / "page/series.csv")["site"][1:].tolist() == names
    assert "Last water samples: 8.25 at" in (archive.root / "page/lakes/Lake.html").read_text(encoding="utf-8")
    with pytest.raises(chla.ChlaError, match=r"^sites: .* sheet\.sample_crs"):
        archive.series(pd.DataFrame({"easting": [451_500], "northing": [5_098_500]}))
