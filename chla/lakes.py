"""Lake outlines: reading them as people draw them, and finding what lies in them.

A surveyed shore may have a million vertices. It is kept exact, and only ever asked questions that an index answers.
Buffering or intersecting one takes gigabytes: use `Lake.coarse_outline` for that.
"""

import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Union

import numpy as np
import shapely
from numpy.typing import ArrayLike
from pyproj import CRS

from chla.errors import ChlaError
from chla.files import digest, file_stem
from chla.geography import WGS84, metres_per_unit, position_label, projected, transformer, utm_zone, wrapped
from chla.tables.formats import check_archive, check_features
from chla.tables.table import as_text, listed
from chla.tables.vocabulary import normalised, tidy

if TYPE_CHECKING:
    import geopandas

#: A file of outlines, or the outlines themselves.
Outlines = Union[str, Path, "geopandas.GeoDataFrame"]
LAYER = "|layername="  # As QGIS writes a layer's source.
NEAR_SHORE_M = 300.0  # A cell this near the outline may come from a pixel that is partly land.

_MANY_VERTICES = 5000
_BLOCK = 4  # Cells a side. One test clears a whole block of open water.
_NAME_COLUMNS = (
    "lakename|lake",
    "name",
    "gnisname|waterbody(name)?|wbname|(res|reservoir)name|name(en|text)|nom|nombre|nome|naam|namn|navn|nimi|seename",
)


@dataclass(frozen=True, eq=False)  # Lakes key dictionaries, and hashing an outline reads every vertex.
class Lake:
    """A named outline, in metres in the lake's own UTM zone."""

    name: str
    outline: shapely.Geometry
    crs: str
    _known_cells: dict = field(default_factory=dict, init=False, repr=False)

    @property
    def place_name(self) -> str:
        """The name followed by the lake's position, which tells it from its namesakes."""
        centre = self.outline.centroid
        suffix = f" at {position_label(*transformer(self.crs, WGS84).transform(centre.x, centre.y))}"
        return (self.name or "lake").removesuffix(suffix) + suffix

    def outline_in(self, crs: str) -> shapely.Geometry:
        """The outline in another CRS."""
        return projected(self.outline, self.crs, crs)

    def contains(self, longitude: ArrayLike, latitude: ArrayLike) -> np.ndarray:
        """Whether each position is in the lake."""
        return shapely.contains_xy(self.outline, *transformer(WGS84, self.crs).transform(longitude, latitude))

    def shore_distance(self, longitude: ArrayLike, latitude: ArrayLike) -> np.ndarray:
        """Distance in m from each position to the nearest shore, an island's included."""
        points = shapely.points(*transformer(WGS84, self.crs).transform(longitude, latitude))
        shapely.prepare(self._shore)
        return shapely.length(shapely.shortest_line(self._shore, points))  # `distance` does not use the index.

    def cells(self, crs: str, x: np.ndarray, y: np.ndarray, cell: float) -> tuple[np.ndarray, np.ndarray]:
        """Which cells of a grid are the lake's, and which of those are over `NEAR_SHORE_M` from its shore.

        The centres `x` and `y` and the size of a `cell` are in the CRS's unit. The two masks have the shape
        (rows, columns). They are kept for the next date, so must not be changed.
        """
        key = (crs, x[0], y[0], len(x), len(y), cell)
        if key not in self._known_cells:
            outline = self.outline_in(crs)
            shore = self._shore if crs == self.crs else outline.boundary
            water = shapely.contains_xy(outline, x, y[:, None])
            offshore = water & ~_cells_near(shore, x, y, cell, water, NEAR_SHORE_M / metres_per_unit(crs))
            if outline.area < 4 * cell**2:  # A pond may hold no cell's centre.
                water |= _cells_near(shore, x, y, cell, ~water, 0.71 * cell)
            self._known_cells[key] = water, offshore
        return self._known_cells[key]

    @cached_property
    def footprint(self) -> tuple[np.ndarray, np.ndarray]:
        """Longitudes and latitudes of points spread over the lake's bounding box."""
        west, south, east, north = self.outline.bounds
        x, y = np.meshgrid(np.linspace(west, east, 7), np.linspace(south, north, 7))
        return transformer(self.crs, WGS84).transform(x.ravel(), y.ravel())

    @cached_property
    def coarse_outline(self) -> shapely.Geometry:
        """An outline that is cheap to buffer. A detailed one is traced in squares of 200 m, or more in a vast lake."""
        if shapely.get_num_coordinates(self.outline) <= _MANY_VERTICES:
            return self.outline
        west, south, east, north = self.outline.bounds
        side = max(200.0, np.sqrt((east - west) * (north - south)) / 500)
        x = np.arange(west, east + side, side)
        y = np.arange(south, north + side, side)
        is_wet = shapely.contains_xy(self.outline, x, y[:, None])
        columns, rows = np.rint((shapely.get_coordinates(self.outline) - (west, south)) / side).astype(int).T
        is_wet[rows, columns] = True
        # Each run of wet squares along a row is one rectangle.
        rows, ends = np.nonzero(np.diff(is_wet, prepend=False, append=False))
        rectangles = shapely.box(ends[::2], rows[::2], ends[1::2], rows[::2] + 1)
        return shapely.transform(shapely.union_all(rectangles), lambda corners: (corners - 0.5) * side + (west, south))

    @cached_property
    def _shore(self) -> shapely.Geometry:
        return self.outline.boundary


def _cells_near(
    shore: shapely.Geometry, x: np.ndarray, y: np.ndarray, cell: float, among: np.ndarray, distance: float
) -> np.ndarray:
    """Those of some cells, shape (rows, columns), whose centre is within a distance of the shore."""
    shapely.prepare(shore)
    corners = shapely.points(*np.meshgrid(x[::_BLOCK], y[::_BLOCK]))
    is_block_near = shapely.dwithin(shore, corners, distance + np.sqrt(2) * (_BLOCK - 1) * cell)
    is_near = among & is_block_near.repeat(_BLOCK, 0).repeat(_BLOCK, 1)[: len(y), : len(x)]
    rows, columns = np.nonzero(is_near)
    is_near[rows, columns] = shapely.dwithin(shore, shapely.points(x[columns], y[rows]), distance)
    return is_near


def lake_numbers(lon: np.ndarray, lat: np.ndarray, lakes: Sequence[Lake]) -> np.ndarray:
    """The index of the lake at each position in degrees, or -1. Of nested outlines, the largest wins."""
    found = np.full(len(lon), -1)
    by_latitude = np.argsort(lat)
    latitudes = lat[by_latitude]
    for number, lake in sorted(enumerate(lakes), key=lambda pair: pair[1].outline.area):
        box_lon, box_lat = lake.footprint
        start, stop = np.searchsorted(latitudes, [box_lat.min() - 0.1, box_lat.max() + 0.1])
        near = by_latitude[start:stop]
        width = np.abs(wrapped(box_lon - box_lon[0])).max()
        near = near[np.abs(wrapped(lon[near] - box_lon[0])) <= width + 0.1]
        found[near[lake.contains(lon[near], lat[near])]] = number
    return found


def outline_file(source: str | Path) -> Path:
    """The file of outlines, without any choice of layer."""
    return Path(str(source).partition(LAYER)[0])


def read_lakes(path: Outlines, name_column: str | None = None) -> list[Lake]:
    """Read polygons in any CRS, from a GeoDataFrame or any file that geopandas reads.

    'lakes.gpkg|layername=NAME' chooses a layer. Touching polygons of one name are one lake. Lakes without a name, and
    those that share one, are named by their position, so that no name depends on the order of the rows.
    """
    import geopandas  # Slow to import, and maps without outlines do not need it.

    if isinstance(path, str | Path):
        source = str(outline_file(path))
        features = _read_layer(outline_file(path), str(path).partition(LAYER)[2])
    else:
        source = "lakes"
        features = path.to_frame() if isinstance(path, geopandas.GeoSeries) else path
    if not isinstance(features, geopandas.GeoDataFrame) or features.active_geometry_name not in features:
        raise ChlaError(f"{source}: holds no shapes. Give a layer or a GeoDataFrame of polygons.")
    crs = features.crs
    if crs is None or not (crs.is_geographic or crs.is_projected):
        raise ChlaError(f"{source}: has no coordinate reference system. Assign one, in QGIS or with `set_crs`.")

    by_name = defaultdict(list)
    names = _names(source, features, name_column)
    for row, (name, shape) in enumerate(zip(names, features.geometry, strict=True), 1):
        if name or not (shape is None or shape.is_empty):  # Editing leaves empty rows behind.
            subject = f"{source}: '{name}'" if name else f"{source}: row {row}"
            by_name[name].append((row, _in_degrees(shape, crs, subject)))
    if not by_name:
        raise ChlaError(f"{source}: holds no lake. Give at least one polygon.")
    by_row = {}
    for name, parts in by_name.items():
        for row, outline in _joined(parts) if name and len(parts) > 1 else parts:
            inside = outline.representative_point()
            zone = utm_zone(inside.x, inside.y)
            by_row[row] = Lake(name, projected(outline, WGS84, zone), zone)
    return _told_apart([by_row[row] for row in sorted(by_row)])


def _read_layer(path: Path, layer: str) -> "geopandas.GeoDataFrame":
    import geopandas

    if not path.exists():
        raise ChlaError(f"{path}: no such file. Check the path of the lake outlines.")
    try:
        if path.suffix.lower() in (".zip", ".kmz"):
            with zipfile.ZipFile(path) as archive:
                check_archive(path, archive)
        layers = geopandas.list_layers(path).dropna()  # Tables without geometry drop out.
        names = layers["name"][~layers["geometry_type"].str.contains("Point|Line")].tolist() or layers["name"].tolist()
        if len(names) > 1 and not layer:
            raise ChlaError(f"{path}: has several layers ({listed(names)}). Choose one, as '{path}{LAYER}{names[0]}'.")
        features = geopandas.read_file(path, layer=layer or next(iter(names), None), on_invalid="fix")
        check_features(path, len(features))
        return features
    except (RuntimeError, ValueError, OSError, zipfile.BadZipFile) as error:
        raise ChlaError(f"{path}: cannot be read as outlines ({error}). Export them as GeoPackage.") from error


def _names(source: str, features: "geopandas.GeoDataFrame", name_column: str | None) -> list[str]:
    """Each row's name, or '' where it has none. A named index counts as a column."""
    table = features.drop(columns=features.geometry.name).rename(columns=str)
    if features.index.name and features.index.name not in table:
        table[str(features.index.name)] = features.index
    if name_column:
        found = [column for column in table if column.lower() == name_column.lower()]
        found.sort(key=lambda column: column != name_column)
        if not found:
            raise ChlaError(f'{source}: has no column "{name_column}". Take the names from: {listed(table, 40)}.')
    else:
        filled = [column for column in table if table[column].notna().any()]
        found = [column for usual in _NAME_COLUMNS for column in filled if re.fullmatch(usual, normalised(column))]
    if not found:
        return [""] * len(features)
    names = table[found[0]].astype(object).where(table[found[0]].notna(), "")
    return [tidy(re.sub(r"[\x00-\x1f]", " ", as_text(name))) for name in names]


def _told_apart(lakes: list[Lake]) -> list[Lake]:
    """With distinct names. They become folders, and some file systems ignore letter case."""
    uses = Counter(file_stem(lake.name).casefold() for lake in lakes)
    lakes = [
        lake if lake.name and uses[file_stem(lake.name).casefold()] == 1 else replace(lake, name=lake.place_name)
        for lake in lakes
    ]
    uses = Counter(lake.name.casefold() for lake in lakes)
    by_name = {}
    for lake in lakes:
        if uses[lake.name.casefold()] > 1:  # A ring and the pool in its middle, or one row twice.
            lake = replace(lake, name=f"{lake.name} {digest(lake.outline.wkb_hex)[:6]}")
        by_name[lake.name.casefold()] = lake
    return list(by_name.values())


def _in_degrees(shape: shapely.Geometry | None, crs: CRS, subject: str) -> shapely.Geometry:
    """A mended outline on WGS 84. One that crosses 180 degrees runs on beyond it."""
    if not np.isfinite(shapely.get_coordinates(shape)).all():
        raise ChlaError(f"{subject} has coordinates that are not numbers. Mend it in QGIS and export again.")
    parts = shapely.get_parts(shapely.get_parts(shapely.force_2d(shape)))
    areas = parts[shapely.get_dimensions(parts) == 2].tolist()
    if not areas:  # A shoreline is often drawn as a closed line.
        areas = [shapely.build_area(shapely.multilinestrings(parts[shapely.is_closed(parts)]))]
    outline = shapely.multipolygons(shapely.get_parts([area for area in areas if not area.is_empty]))
    if outline is not None:
        outline = _mended(_unbroken(outline) if crs.is_geographic else outline)
    if outline is None or not outline.area:
        raise ChlaError(f"{subject} is not a polygon. Give each lake as an area, not a point or line, or delete it.")
    # A long straight edge bends when it is projected. Rings are divided, as a polygon would be searched for twists.
    rings, part = shapely.get_rings(shapely.get_parts(outline), return_index=True)
    polygons = shapely.polygons(shapely.segmentize(rings, outline.length / 200), indices=part)
    outline = projected(shapely.multipolygons(polygons), crs.srs, WGS84)
    if not (np.abs(shapely.get_coordinates(outline)) <= (360, 90)).all():
        raise ChlaError(f"{subject} has coordinates that do not fit the file's CRS. Assign the right one.")
    return _mended(_unbroken(outline))


def _mended(outline: shapely.Geometry) -> shapely.Geometry:
    """Without twists or overlaps. A detailed shore keeps its twists: they are slow to find, and move no cell."""
    if shapely.get_num_coordinates(outline) > _MANY_VERTICES:
        parts = shapely.get_parts(outline)
        if len(parts) == 1 or shapely.STRtree(parts).query(parts, "intersects").shape[1] == len(parts):
            return outline
    return shapely.make_valid(outline, method="structure", keep_collapsed=False)


def _joined(parts: list[tuple[int, shapely.Geometry]]) -> Iterator[tuple[int, shapely.Geometry]]:
    """Unite the numbered outlines that touch, so that a border or map sheet across a lake is no shore."""
    shapes = _unbroken(np.array([shape for _, shape in parts]))
    first_rows = np.array([row for row, _ in parts])  # Of the group that each shape is in.
    for pair in shapely.STRtree(shapes).query(shapes, "intersects").T:
        first_rows[first_rows == first_rows[pair].max()] = first_rows[pair].min()
    for row in np.unique(first_rows):
        members = shapes[first_rows == row]
        if len(members) > 1:
            members = [shapely.union_all(shapely.make_valid(members, method="structure", keep_collapsed=False))]
        yield row, members[0]


def _unbroken(shapes: shapely.Geometry | np.ndarray) -> shapely.Geometry | np.ndarray:
    """With longitudes from 0 to 360, if the shapes lie on both sides of 180 degrees."""
    west, _, east, _ = shapely.total_bounds(shapes)
    if not (-180.001 <= west < -90 and 90 < east <= 180.001):
        return shapes
    # Rounded, so that the two sides of a cut meet exactly.
    return shapely.transform(shapes, lambda x, y: (np.round(x % 360, 7), np.round(y, 7)), interleaved=False)
