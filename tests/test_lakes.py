import re
import zipfile

import geopandas
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod

import chla
from chla import ChlaError
from chla.files import file_stem


def write(path, geometry, crs=4326, **options):
    geopandas.GeoDataFrame({"Name": ["a"]}, geometry=[geometry], crs=crs).to_file(path, **options)
    return path


@pytest.mark.parametrize(("west", "east"), [(8.0, 8.1), (179.95, -179.95)])
def test_area_is_the_geodesic_one_even_across_180_degrees(tmp_path, west, east):
    outline = shapely.Polygon([(west, -17), (east, -17), (east, -16.9), (west, -16.9)])

    (lake,) = chla.read_lakes(write(tmp_path / "l.gpkg", outline))

    assert lake.outline.area == pytest.approx(Geod(ellps="WGS84").geometry_area_perimeter(outline)[0], rel=0.003)


def test_northing_first_coordinates_land_in_new_zealand(tmp_path):
    (lake,) = chla.read_lakes(write(tmp_path / "l.gpkg", shapely.Point(1625350, 5504853).buffer(500), 2193))

    assert lake.contains(173.29965, -40.60675)
    assert lake.shore_distance(173.29965, -40.60675) == pytest.approx(500, abs=3)


def test_what_is_not_one_layer_of_lakes_is_explained(tmp_path):
    for layer in ("catchments", "lakes"):
        write(tmp_path / "two.gpkg", shapely.box(8, 47, 8.1, 47.1), layer=layer)
    cases = {
        tmp_path / "two.gpkg": "several layers",
        write(tmp_path / "point.gpkg", shapely.Point(8, 47)): "not a polygon",
        write(tmp_path / "metres.geojson", shapely.box(4e5, 5e6, 4e5 + 99, 5e6 + 99)): "do not fit the file's CRS",
    }

    for path, message in cases.items():
        with pytest.raises(ChlaError, match=message):
            chla.read_lakes(path)
    assert len(chla.read_lakes(f"{tmp_path / 'two.gpkg'}|layername=lakes")) == 1


def write_many(path, shapes, crs=4326, **columns):
    geopandas.GeoDataFrame(columns, geometry=shapes, crs=4326).to_crs(crs).to_file(path)
    return path


@pytest.mark.parametrize("crs", [4326, 3857])
@pytest.mark.parametrize("features", [1, 2])
def test_a_cut_at_180_degrees_is_no_shore(tmp_path, crs, features):
    halves = [shapely.box(179.95, -17, 180, -16.9), shapely.box(-180, -17, -179.95, -16.9)]
    shapes = halves if features == 2 else [shapely.MultiPolygon(halves)]

    (lake,) = chla.read_lakes(write_many(tmp_path / "l.gpkg", shapes, crs, name=["a"] * features))

    assert lake.contains([179.99, -179.99], [-16.95] * 2).all()
    assert lake.shore_distance(179.999, -16.95) > 5000


def test_islands_parts_twists_and_closed_lines(tmp_path):
    square = shapely.box(8, 47, 8.1, 47.1)
    shapes = {
        "island": square.difference(shapely.box(8.025, 47.025, 8.075, 47.075)),
        "parts": shapely.MultiPolygon([square, shapely.box(8.2, 47, 8.3, 47.1)]),
        "twist": shapely.Polygon([(8, 47), (8.1, 47.1), (8.1, 47), (8, 47.1)]),
        "line": shapely.LineString(square.exterior),
        "mixed": shapely.GeometryCollection([shapely.Point(8, 47), shapely.force_3d(square, 400)]),
        "": None,
    }

    lakes = chla.read_lakes(write_many(tmp_path / "l.geojson", list(shapes.values()), name=list(shapes)))

    area = abs(Geod(ellps="WGS84").geometry_area_perimeter(square)[0])
    assert [lake.outline.area / area for lake in lakes] == pytest.approx([0.75, 2, 0.5, 1, 1], rel=0.003)
    assert not lakes[0].contains(8.05, 47.05)


def test_the_name_column_can_be_chosen(tmp_path):
    shapes = [shapely.box(8, 47, 8.1, 47.1), shapely.box(9, 47, 9.1, 47.1), shapely.box(10, 47, 10.1, 47.1)]
    path = write_many(tmp_path / "l.shp", shapes, 2056, Lake_name=["Mud", "mud", None], Hylak_id=[7.0, 12.0, None])
    with zipfile.ZipFile(tmp_path / "l.zip", "w") as archive:
        for suffix in (".shp", ".shx", ".dbf", ".prj"):
            archive.write(path.with_suffix(suffix), f"l{suffix}")

    assert [lake.name for lake in chla.read_lakes(tmp_path / "l.zip")] == [
        "Mud at 47.050N 8.050E",
        "mud at 47.050N 9.050E",
        "lake at 47.050N 10.050E",
    ]
    assert [lake.name for lake in chla.read_lakes(path, "hylak_id")] == ["7", "12", "lake at 47.050N 10.050E"]
    with pytest.raises(ChlaError, match=r'no column "id".*"Lake_name", "Hylak_id"'):
        chla.read_lakes(path, "id")


@given(st.text(max_size=300) | st.sampled_from(["../../etc", "..", "CON", "a/b\\c", "=1+1", "<b>", "Rotokākahi"]))
def test_any_name_gives_one_safe_file_name(name):
    stem = file_stem(name)

    assert re.fullmatch(r"\w[\w-]*", stem)
    assert len(stem.encode()) < 200
    assert stem.upper() != "CON"
    assert stem != file_stem(name + "/")


@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_vertex_that_is_no_number_is_named(tmp_path):
    (tmp_path / "l.geojson").write_text('{"type":"Polygon","coordinates":[[[8,47],[9,47],[NaN,48],[8,48],[8,47]]]}')

    with pytest.raises(ChlaError, match="not numbers"):
        chla.read_lakes(tmp_path / "l.geojson")


def test_no_name_depends_on_the_order_of_a_frames_rows():
    pool = shapely.Point(-70, -33).buffer(0.01)
    shapes = [pool, pool.buffer(0.02) - pool.buffer(0.01), *shapely.box([8, 9, 10], 47, [8.1, 9.1, 10.1], 47.1)]
    frame = geopandas.GeoDataFrame({"name": [None, None, "Mud", "Mud", "Blue"]}, geometry=shapes, crs=4326)

    names = [lake.name for lake in chla.read_lakes(frame)]

    assert len(set(names)) == 5 and names[0].startswith("lake at 33.000S 70.000W")
    assert [lake.name for lake in chla.read_lakes(frame[::-1].set_index("name"))] == names[::-1]
    with pytest.raises(ChlaError, match="lakes: has no coordinate reference system"):
        chla.read_lakes(geopandas.GeoSeries(shapes))


def test_a_rough_shore_keeps_its_exact_cells_and_distances():
    angle = np.linspace(0, 2 * np.pi, 20_000, endpoint=False)
    radius = 2000 + 300 * np.sin(5 * angle) + np.random.default_rng(0).uniform(0, 100, len(angle))
    shore = shapely.Polygon(np.c_[450_000 + radius * np.cos(angle), 5_100_000 + radius * np.sin(angle)])
    shore -= shapely.Point(450_020, 5_100_020).buffer(10)  # An islet between the cells' centres.
    x, y = 447_150 + 300 * np.arange(21), 5_102_850 - 300 * np.arange(19)

    (lake,) = chla.read_lakes(geopandas.GeoSeries([shore], crs=32634))
    water, offshore = lake.cells(lake.crs, x, y, 300)

    centres = shapely.points(*np.meshgrid(x, y))
    distance = shapely.distance(shore.boundary, centres)
    degrees = geopandas.GeoSeries(centres.ravel(), crs=32634).to_crs(4326)
    assert (water == shapely.contains(shore, centres)).all() and (offshore == water & (distance > 300)).all()
    assert lake.shore_distance(degrees.x, degrees.y) == pytest.approx(distance.ravel(), abs=0.01)
    assert shapely.get_num_coordinates(lake.coarse_outline) < 1000
    assert lake.coarse_outline.buffer(1).contains(shapely.multipoints(shore.exterior.coords))
    assert lake.coarse_outline.area == pytest.approx(shore.area, rel=0.25)
