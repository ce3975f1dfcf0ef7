"""Hard geography: overpasses in pieces and in versions, the antimeridian, high latitudes and UTM zones."""

from dataclasses import replace
from datetime import timedelta

import geopandas
import numpy as np
import pyproj
import pytest
import rasterio
import rasterio.features
import shapely
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree

import chla
from chla import Flag, MapSettings
from chla.scenes.find import find_products
from chla.scenes.product import overpasses_of
from tests.scenes import formats as f
from tests.scenes.granules import ROW_TIME, granule


def maps_of(scenes, out, model, lakes=None, **settings):
    """Each map's median, flags and transform, by its name."""
    maps = {}
    for path in chla.map_scenes(scenes, out, model, lakes, MapSettings(**settings)).files[::2]:
        with rasterio.open(path) as raster:
            maps[path.stem] = raster.read(1), raster.read(raster.count).astype(np.uint16), raster.transform
    return maps


def assert_same_map(ours, theirs):
    assert ours[2] == theirs[2]
    assert_array_equal(ours[1] == Flag.OUTSIDE_SWATH, theirs[1] == Flag.OUTSIDE_SWATH)
    # A cell on a seam is all but equally near a pixel of each granule.
    assert np.isclose(ours[0], theirs[0], rtol=2e-3, equal_nan=True).mean() > 0.997


@pytest.fixture(scope="module")
def pieces(scene_path, tmp_path_factory):
    """Three final granules, of which two share a row as real frames may, and a provisional version of all."""
    folder = tmp_path_factory.mktemp("pieces")
    cuts = {"north": (0, 45), "middle": (45, 75), "south": (74, 120), "provisional": (1, 120, "NR", 300)}
    return {name: granule(scene_path, folder / name, *cut) for name, cut in cuts.items()}


def test_granules_and_versions_of_an_overpass_give_the_one_map_of_the_whole(pieces, scene_path, model, tmp_path):
    (whole,) = maps_of(scene_path, tmp_path / "whole", model, resolution=60).items()

    (joined,) = maps_of(pieces.values(), tmp_path / "joined", model, resolution=60).items()

    assert joined[0] == whole[0] == "20240725T085825Z_S3A_simulated" and min(whole[1][0].shape) > 512
    seen, was_seen = (each[1][1] != Flag.OUTSIDE_SWATH for each in (joined, whole))
    assert joined[1][2] == whole[1][2] and seen[was_seen].all() and (seen & ~was_seen).mean() < 0.001
    assert np.isclose(joined[1][0], whole[1][0], rtol=2e-3, equal_nan=True).mean() > 0.999


def test_a_lake_on_a_seam_gets_one_complete_map(pieces, scene_path, simulated, model, tmp_path):
    lakes = simulated / "lakes.geojson"
    whole = maps_of(scene_path, tmp_path / "whole", model, lakes)

    joined = maps_of(pieces.values(), tmp_path / "joined", model, lakes)

    sources = [rasterio.open(path).tags()["source"] for path in (tmp_path / "joined").rglob("*.tif")]
    assert len(joined) == len(whole) == 5 and any(", " in source for source in sources)
    for name, ours in joined.items():
        assert_same_map(ours, next(theirs for other, theirs in whole.items() if other[:16] == name[:16]))


def test_a_provisional_version_fills_only_what_no_final_one_saw(pieces, simulated, model, tmp_path):
    final, early = (
        maps_of(pieces[name], tmp_path / name, model, simulated / "lakes.geojson") for name in ("north", "provisional")
    )

    mixed = maps_of([pieces["provisional"], pieces["north"]], tmp_path / "m", model, simulated / "lakes.geojson")

    final, early = ({name[:16]: each for name, each in maps.items()} for maps in (final, early))
    split = 0
    for name, (median, _, _) in mixed.items():
        expected, flag = early[name[:16]][0], np.full(median.shape, Flag.OUTSIDE_SWATH)
        if name[:16] in final:
            values, flag, _ = final[name[:16]]
            split += (flag == Flag.OUTSIDE_SWATH).any() and not np.allclose(values[flag < 128], expected[flag < 128])
            expected = np.where(flag == Flag.OUTSIDE_SWATH, expected, values)
        assert np.isclose(median, expected, rtol=2e-3, equal_nan=True).mean() > 0.99
        assert name.endswith("_NR") == (flag == Flag.OUTSIDE_SWATH).any()
    assert split


def test_granules_that_were_put_on_one_grid_fill_each_others_gaps(scene_path, model, tmp_path):
    whole = f.Frame.of(scene_path).on_grid("EPSG:32634", 300)
    north = np.arange(len(whole.wqsf))[:, None] < 70
    halves = [
        replace(
            whole,
            wqsf=whole.wqsf * seen,
            rho_w=np.where(seen, whole.rho_w, np.nan),
            time=whole.time + timedelta(minutes=late),
        )
        for seen, late in ((north, 0), (~north, 3))
    ]

    (joined,) = maps_of([f.with_axes(f.c2rcc(half), half) for half in halves], tmp_path / "a", model).values()

    assert_same_map(joined, *maps_of(f.with_axes(f.c2rcc(whole), whole), tmp_path / "b", model).values())


def test_other_passes_satellites_and_places_are_not_joined(scene_path):
    one = f.Frame.of(scene_path).cut(slice(20), slice(20))
    others = [
        replace(one, time=one.time + timedelta(minutes=101)),
        replace(one, name=one.name.replace("S3A", "S3B"), time=one.time + timedelta(seconds=30)),
        replace(one, latitude=one.latitude - 5, time=one.time + timedelta(seconds=80)),
    ]

    overpasses = overpasses_of(find_products([f.polymer(each) for each in (one, *others)])[0])

    assert [[len(strip.granules) for strip in overpass.strips()] for overpass in overpasses] == [[1, 1], [1], [1]]


def test_a_copy_that_names_no_satellite_counts_once(scene_path):
    frame = f.Frame.of(scene_path)
    copies = [f.polymer(replace(frame, name=name)) for name in ("", frame.name.replace("SIM", "MAR"))]

    assert [product.attrs["platform"] for product in find_products(copies)[0]] == ["S3A"]


def test_real_subsets_of_two_granules_are_one_overpass_in_two_places(north_sea):
    overpasses = overpasses_of(find_products(north_sea.parent)[0])

    assert [[len(strip.granules) for strip in overpass.strips()] for overpass in overpasses] == [[1], [1, 1]]


def moved(frame, longitude, latitude):
    """A frame carried to another place on the globe with its shape unchanged."""
    here, there = (pyproj.Proj(proj="aeqd", lon_0=lon, lat_0=lat) for lon, lat in ((20, 46), (longitude, latitude)))
    longitudes, latitudes = there(*here(frame.longitude, frame.latitude), inverse=True)
    return replace(frame, longitude=longitudes, latitude=latitudes)


@pytest.mark.parametrize("place", [(180, -17), (-179.95, 68), (-71, 81.8), (30, 86), (164, -77.6), (24, 0)])
def test_anywhere_on_earth_a_split_scene_gives_a_small_complete_map(scene_path, model, tmp_path, place):
    frame = moved(f.Frame.of(scene_path), *place)
    halves = [frame.cut(slice(60)), frame.cut(slice(60, None), time=frame.time + 60 * ROW_TIME)]
    estimates = model.predict(chla.open_scene(f.polymer(frame)))["chla_median"].values.ravel()

    path = chla.map_scenes([f.polymer(half) for half in halves], tmp_path, model).files[0]

    with rasterio.open(path) as raster:
        median, flag, transform = raster.read(1), raster.read(raster.count), raster.transform
        to_grid = pyproj.Transformer.from_crs(4326, raster.crs.to_wkt(), always_xy=True)
        cells = np.stack(raster.xy(*np.indices(raster.shape)), -1)
    pixels = np.stack(to_grid.transform(frame.longitude.ravel(), frame.latitude.ravel()), -1)
    inside = rasterio.features.geometry_mask(
        [shapely.MultiPoint(pixels).convex_hull], flag.shape, transform, invert=True
    )
    distance, index = KDTree(pixels).query(cells, k=2)
    plain = inside.ravel() & (distance[:, 1] - distance[:, 0] > 25)
    assert max(flag.shape) < 200 and not (flag[inside] == Flag.OUTSIDE_SWATH).any()
    assert_allclose(median.ravel()[plain], estimates[index[plain, 0]], rtol=1e-3)


def test_scenes_in_two_utm_zones_stack_on_one_lattice(scene_path, model, tmp_path):
    frame = f.Frame.of(scene_path).cut(slice(40, 80), slice(40, 100))
    for day, longitude in enumerate((17.95, 18.05)):  # Zones 33 and 34 meet at 18 degrees east.
        scene = replace(moved(frame, longitude, 46), time=frame.time + timedelta(days=day))
        chla.map_scenes(f.polymer(scene), tmp_path, model)

    rasters = [rasterio.open(path) for path in tmp_path.glob("*.tif")]

    assert [(each.crs.to_epsg(), each.bounds.left % 300, each.bounds.top % 300) for each in rasters] == [
        (32633, 0, 0)
    ] * 2


def test_a_subset_around_a_lake_in_hills_gives_exactly_the_map_of_the_whole(scene_path, simulated, model, tmp_path):
    frame = f.Frame.of(scene_path)
    rows, columns = np.indices(frame.longitude.shape)
    frame = replace(frame, longitude=frame.longitude + 0.006 * np.sin(rows / 4) * np.sin(columns / 5))
    lake = geopandas.read_file(simulated / "lakes.geojson").iloc[[1]]
    rows, columns = np.nonzero(shapely.contains_xy(lake.envelope.iloc[0], frame.longitude, frame.latitude))
    subset = frame.cut(*(slice(max(axis.min() - 17, 0), axis.max() + 18) for axis in (rows, columns)))

    (whole,), (cut,) = (
        maps_of(f.polymer(each), tmp_path / name, model, lake).values() for name, each in [("a", frame), ("b", subset)]
    )

    assert np.isfinite(whole[0]).sum() > 500
    assert_array_equal(cut[1], whole[1])
    assert_allclose(cut[0], whole[0], rtol=2e-3)
