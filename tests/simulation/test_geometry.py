from xml.etree import ElementTree

import geopandas as gpd
import netCDF4
import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose, assert_array_equal
from pyproj import Geod

from chla.simulation.orbit import SimulatedSwath, sun_direction, to_degrees

WGS84 = Geod(ellps="WGS84")


@pytest.mark.parametrize(("kind", "binning", "step"), [("WFR", 1, 64), ("WRR", 4, 16)])
def test_pixel_spacing_and_tie_points(small_run, kind, binning, step):
    (product,) = small_run(product=kind, columns=70).products
    lon, lat = product.position()

    heading, _, along = WGS84.inv(lon[:-1], lat[:-1], lon[1:], lat[1:])
    sideways, _, across = WGS84.inv(lon[:, :-1], lat[:, :-1], lon[:, 1:], lat[:, 1:])
    assert_allclose(along, 294 * binning, rtol=0.015)
    assert_allclose(across, 270 * binning, rtol=0.005)
    assert 185 < heading.mean() % 360 < 200
    assert (heading.mean() - sideways.mean()) % 360 == pytest.approx(90, abs=0.5)

    with netCDF4.Dataset(product.folder / "tie_geo_coordinates.nc") as file:
        assert (file.ac_subsampling_factor, file.al_subsampling_factor) == (step, 1)
        assert file["latitude"].dimensions == ("tie_rows", "tie_columns")
        ties = file["longitude"][:]
    assert_allclose(ties[:, :-1], lon[:, ::step], atol=1.5e-6)
    assert (ties[:, -1] >= lon[:, -1]).all()


@pytest.mark.parametrize("collection", ["002", "004"])
def test_a_full_frame_has_the_footprint_and_time_of_a_real_one(real_data, collection):
    root = ElementTree.parse(next(real_data.glob(f"scenes/wfr_headers_only/*_{collection}.SEN3/*.xml")))
    ring = np.array(root.findtext(".//{*}posList").split(), float).reshape(-1, 2)[:, ::-1]
    real = shapely.Polygon(ring)
    start = (np.datetime64(root.findtext(".//{*}startTime")[:-1]) - np.datetime64("2000")) / np.timedelta64(1, "D")
    centre = real.centroid

    swath = SimulatedSwath(centre.y, centre.x, int(start + centre.x / 360), 2432, (4091, 4865), 1)

    ours = shapely.Polygon(np.column_stack(to_degrees(swath.rim())[::-1]))
    assert (ours & real).area / (ours | real).area > 0.97
    assert abs(swath.day(0) - start) * 1440 < 3


def test_the_sun_stands_where_the_almanac_puts_it():
    # Noon UTC at the June solstice of 2024, and on 3 November, when the sun is 16.4 minutes early.
    noon = (np.array(["2024-06-20T12", "2024-11-03T12"], "M8") - np.datetime64("2000")) / np.timedelta64(1, "D")

    latitude, longitude = to_degrees(sun_direction(noon))

    assert latitude[0] == pytest.approx(23.44, abs=0.05)
    assert longitude[1] == pytest.approx(-16.4 / 4, abs=0.1)


@pytest.mark.parametrize(("latitude", "longitude"), [(70, 25), (-38, -72), (-17, 180)])
def test_lakes_stay_put_in_morning_light_while_the_swath_moves(small_run, latitude, longitude):
    run = small_run(scenes=2, latitude=latitude, longitude=longitude, lakes=1, lake_size_km=7)
    (lake,) = gpd.read_file(run.folder / "lakes.geojson").geometry

    assert lake.is_valid
    assert lake.geom_type == ("MultiPolygon" if longitude == 180 else "Polygon")
    for product in run.products:
        lon, lat = product.position()
        hour = (product.time() - np.datetime64("2000")) / np.timedelta64(1, "h") + longitude / 15
        assert WGS84.inv(lon[20, 24], lat[20, 24], longitude, latitude)[2] < 1000
        assert_array_equal(shapely.contains_xy(lake, lon, lat), product.flag("INLAND_WATER"))
        assert 8.5 < hour % 24 < 11.7
        assert product.read("tie_geometries", "SZA").max() < 65
    first, second = (product.position() for product in run.products)
    assert WGS84.inv(*first, *second)[2].max() > 50


def test_the_largest_lake_has_the_asked_length_and_an_island(small_run):
    lakes = gpd.read_file(small_run(lake_size_km=6).folder / "lakes.geojson")
    largest = lakes.to_crs(lakes.estimate_utm_crs()).geometry[0]
    shore = shapely.get_coordinates(largest)

    assert list(lakes["name"]) == ["Simulated Lake A", "Simulated Lake B"]
    assert np.linalg.norm(shore - shore[:, None], axis=-1).max() == pytest.approx(6000, rel=0.005)
    assert len(largest.interiors) == 1
