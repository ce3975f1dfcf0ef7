"""What a series is about: a lake, or the water at a site such as a beach."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from chla.errors import ChlaError
from chla.files import digest
from chla.geography import EARTH_RADIUS_M, WGS84, metres_per_unit, on_sphere, position_label, transformer
from chla.lakes import Lake
from chla.maps.grid import Grid
from chla.maps.read import MapReader, check_one_lake, stacks_of
from chla.maps.stored import StoredMap
from chla.outcome import counted
from chla.samples.positions import has_positions, read_positions
from chla.settings import SheetSettings, SiteSettings
from chla.summaries.periods import local_zones
from chla.tables.reading import TableSource, read_table
from chla.tables.table import left_out_notes, listed
from chla.tables.vocabulary import ROLES, fits, plain

SEARCH_M = 2000.0  # Water further than this from a beach says little about it.
_ON_THE_BANK_M = 300.0  # Samples from a jetty may lie just outside an outline.
_SAME_SHORE_M = 50.0  # The outlines of a lake and of its basin may differ by this much.
_MAX_CELLS = 50_000_000  # The Caspian Sea's grid has 8 million at 300 m.
_NAME = (*ROLES["site"], "name|beach(?:name)?|intake(?:name)?", "id|code")
_POSITIONS = ("lat", "lon", "easting", "northing", "position")


class Area(NamedTuple):
    """A place and its surroundings on a grid. The masks have the grid's shape."""

    grid: Grid
    water: np.ndarray  # The cells of the place's lake. Without an outline, all cells.
    offshore: np.ndarray  # Those of them that are away from the outline.
    own: np.ndarray  # The place's own cells: all of a lake's, or those within a site's radius.
    east: np.ndarray  # How far east of the place each column is, in m, shape (1, columns).
    north: np.ndarray  # Likewise for each row, shape (rows, 1).


@dataclass(frozen=True, eq=False)
class Place:
    """A lake, or a site with the lake that it is in, if that is known. It lies within `radius` m of its position.

    Its `samples` are rows of a sample sheet, each with its local `day`, in time order.
    """

    lake: Lake | None
    site: str
    longitude: float
    latitude: float
    radius: float
    samples: list[Any] = field(default_factory=list)
    _areas: dict[tuple[str, float], Area] = field(default_factory=dict, repr=False)

    @classmethod
    def of_lake(cls, lake: Lake) -> "Place":
        west, south, east, north = lake.outline.bounds
        longitude, latitude = transformer(lake.crs, WGS84).transform((west + east) / 2, (south + north) / 2)
        return cls(lake, "", longitude, latitude, float(np.hypot(east - west, north - south)) / 2)

    @property
    def name(self) -> str:
        return self.site or self.lake_name

    @property
    def lake_name(self) -> str:
        return self.lake.name if self.lake else ""

    @cached_property
    def digest(self) -> str:
        outline = self.lake and self.lake.outline.wkb_hex
        return digest(self.lake_name, outline, self.site, self.longitude, self.latitude, self.radius)

    def area_on(self, crs: str, cell_metres: float) -> Area:
        """The place on the lattice of a map."""
        if (crs, cell_metres) in self._areas:
            return self._areas[crs, cell_metres]
        unit = metres_per_unit(crs)
        x0, y0 = transformer(WGS84, crs).transform(self.longitude, self.latitude)
        if self.lake and not self.site:
            bounds = self.lake.outline_in(crs).bounds
        else:
            reach = max(self.radius, SEARCH_M) / unit
            bounds = (x0 - reach, y0 - reach, x0 + reach, y0 + reach)
        grid = Grid.covering(bounds, crs, cell_metres, f"'{self.name}'")
        if np.prod(grid.shape) > _MAX_CELLS:
            raise ChlaError(f"'{self.name}': has over {_MAX_CELLS:,} cells. Map it with a coarser --resolution.")
        x, y = grid.centres()
        east = unit * (x[None] - x0)
        north = unit * (y[:, None] - y0)
        water = offshore = np.ones(grid.shape, bool)
        if self.lake:
            water, offshore = self.lake.cells(crs, x, y, grid.cell)
        own = water & (np.hypot(east, north) <= self.radius) if self.site else water
        if not own.any():  # A narrow arm may pass between the cells' centres.
            distance = np.hypot(east, north) + SEARCH_M * ~water
            own = distance == distance.min()
        return self._areas.setdefault((crs, cell_metres), Area(grid, water, offshore, own, east, north))

    def distance_to(self, longitude: np.ndarray, latitude: np.ndarray) -> np.ndarray:
        """In m, and 0 inside the place."""
        if self.lake and not self.site:
            return self.lake.shore_distance(longitude, latitude) * ~self.lake.contains(longitude, latitude)
        offsets = on_sphere(longitude, latitude) - on_sphere(self.longitude, self.latitude)
        return np.maximum(np.linalg.norm(offsets, axis=-1) - self.radius, 0)


def circles_near(
    places: Sequence[Place], longitude: ArrayLike, latitude: ArrayLike, radius: np.ndarray | float
) -> Iterator[tuple[Place, np.ndarray]]:
    """Each place that some of these circles may touch, with their numbers. Radii are in m."""
    centres = on_sphere(longitude, latitude)
    for place in places:
        squared_distance = 2 * (EARTH_RADIUS_M**2 - centres @ on_sphere(place.longitude, place.latitude))
        near = np.flatnonzero(squared_distance < (1.1 * (place.radius + radius)) ** 2)
        if len(near):
            yield place, near


def _points_near(places: Sequence[Place], points: pd.DataFrame, margin: float) -> Iterator[tuple[float, Place, int]]:
    """The distance in m, the place and the point's number, wherever a point is within `margin` m of a place."""
    longitude, latitude = points[["lon", "lat"]].to_numpy(float).T
    # Far from its zone a projection gives nonsense, so the globe is asked first.
    for place, near in circles_near(places, longitude, latitude, margin):
        distances = place.distance_to(longitude[near], latitude[near])
        for index in np.flatnonzero(distances <= margin):
            yield distances[index], place, near[index]


def _add_samples(places: Sequence[Place], source: TableSource, settings: SheetSettings) -> tuple[int, list[str]]:
    """Give each place its water samples. Returns how many lie in no place, and notes."""
    from chla.samples.sheet import read_sheet  # A series without samples starts sooner.

    sheet = read_sheet(source, settings)
    sheet.require_samples()
    table = sheet.usable.sort_values("time", kind="stable")[["time", "lon", "lat", "site", "chla", "chla_below_limit"]]
    zones = local_zones(table[["lon", "lat"]].to_numpy().tolist(), None)
    days = [time.astimezone(zone).date() for time, zone in zip(table["time"], zones, strict=True)]
    rows = list(table.assign(day=days).itertuples(index=False))
    astray = {number: row.site or position_label(row.lon, row.lat) for number, row in enumerate(rows)}
    near = list(_points_near(places, table, _ON_THE_BANK_M))
    # A sample is of its nearest lake, and not of a neighbour across a strip of land.
    to_lakes: dict[int, dict[Lake | None, float]] = defaultdict(dict)
    for distance, place, number in near:
        if not place.site:
            to_lakes[number][place.lake] = distance
    for _, place, number in near:
        nearest = min(to_lakes[number].values(), default=np.inf)
        if not place.lake or to_lakes[number].get(place.lake, np.inf) <= nearest + _SAME_SHORE_M:
            place.samples.append(rows[number])
            astray.pop(number, None)
    names = listed(sorted(set(astray.values())))
    note = f"{counted(len(astray), 'sample')} in no lake or site, and so left out: {names}."
    return len(astray), [*sheet.notes, note] if astray else sheet.notes


def least_cells(cell_metres: float) -> int:
    """The fewest cells that must come from more than one pixel. Gridding may put a 300 m pixel in two 300 m cells."""
    return max(3, int(np.ceil((500 / cell_metres) ** 2)))


def describe_lakes(lakes: Sequence[Lake]) -> list[str]:
    """A line on each lake, which says whether OLCI's 300 m cells can estimate it."""
    least = least_cells(300)
    lines = []
    small = 0
    for lake in lakes:
        cells = int(Place.of_lake(lake).area_on(lake.crs, 300).offshore.sum())
        area_km2 = lake.outline.area / 1e6
        line = f"{lake.name}: {area_km2:,.2f} km², mapped in {lake.crs}, {counted(cells, 'shore-free cell')}"
        if cells < least:
            line += ": too small or narrow"
            small += 1
        elif cells < 3 * least:  # Each overpass also sets aside the pixels that it finds next to land.
            line += ": may be too small in some overpasses"
        lines.append(line)
    if small:
        lines.append(
            f"Too small or narrow: {small:,} of {len(lakes):,}. A lake needs {least} cells over 300 m from any shore. "
            "With fewer it is mapped and watched for scum, but gets no mean and no class."
        )
    return lines


def mapped_lakes(maps: Sequence[StoredMap]) -> list[Lake]:
    """The lakes of the maps that were made with outlines, traced around the cells of each one's newest map."""
    newest_maps = []
    for stack in stacks_of(stored for stored in maps if stored["lake"]).values():
        check_one_lake(stack)
        newest_maps.append(max(stack, key=lambda stored: stored.written))
    lakes = {}
    with MapReader() as reader:
        for newest in sorted(newest_maps, key=lambda stored: stored.written):
            lake = reader.lake_of(newest)
            # The maps' flags know the true shore. The margin keeps the traced one's corners from adding to it.
            outline = lake.outline.buffer(newest.grid.cell_metres / 3, join_style="mitre")
            # A lake that was renamed has maps under both names. The newer one stands, and gets all the dates.
            lakes[lake.crs, lake.outline.wkb] = Lake(lake.name, outline, lake.crs)
    return sorted(lakes.values(), key=lambda lake: lake.name)


def read_places(
    lakes: Sequence[Lake], sites: TableSource | None, samples: TableSource | None, sheet: SheetSettings, radius: float
) -> tuple[list[Place], int, list[str]]:
    """The lakes, then the sites, with their samples; how many samples lie in no place; and notes on reading them."""
    if not lakes and sites is None:
        raise ChlaError("The maps are of whole scenes. Give outlines with --lakes, points with --sites, or both.")
    places = [Place.of_lake(lake) for lake in lakes]
    notes: list[str] = []
    if sites is not None:
        # Beside samples, the choices of worksheet and columns are theirs.
        for_sites = set(SiteSettings.model_fields) - (set() if samples is None else {"worksheet", "column"})
        rows, notes = _read_sites(sites, SheetSettings.model_validate(sheet.model_dump(include=for_sites)))
        rows = _distinct(rows, radius)
        # The nearest lake comes last, and so stands. Of a lake and its basin, the basin does.
        pairs = sorted(_points_near(places, rows, radius), key=lambda pair: (pair[0], pair[1].radius), reverse=True)
        lake_at = {number: place.lake for _, place, number in pairs}
        places += [Place(lake_at.get(row.Index), row.name, row.lon, row.lat, radius) for row in rows.itertuples()]
        if lakes and len(lake_at) < len(rows):
            notes.append(f"No outline is within {radius:g} m of: {listed(rows['name'].drop(list(lake_at)))}.")
    astray, sample_notes = (0, []) if samples is None else _add_samples(places, samples, sheet)
    return places, astray, notes + sample_notes


def _read_sites(sites: TableSource, settings: SheetSettings) -> tuple[pd.DataFrame, list[str]]:
    """The `name`, `lon` and `lat` of the rows that have a position, and notes."""
    chosen = {plain(pair.partition("=")[2]) for pair in settings.column} - {""}

    @cache
    def heads_a_position(cell: str) -> bool:
        return plain(cell) in chosen or any(fits(role, cell) for role in _POSITIONS)

    table = read_table(sites, lambda row: sum(map(heads_a_position, row)), "site, lat and lon", settings, "sites")
    if not has_positions(table):
        raise ChlaError(f"{table.source}: has no coordinates. Head them lat and lon, or name them with --column.")
    rows = read_positions(table, settings).assign(name=table.text(table.find("site", _NAME)))
    notes = [*table.notes, *(f"{table.source}: {note}" for note in left_out_notes(rows["reason"]))]
    rows = rows[rows["reason"] == ""]
    if rows.empty:
        raise ChlaError(f"{table.source}: has no site with a position. Give each a latitude and a longitude.")
    return rows[["name", "lon", "lat"]].drop_duplicates(), notes


def _distinct(rows: pd.DataFrame, radius: float) -> pd.DataFrame:
    """Each site once, though a sample sheet repeats it. Unnamed sites and namesakes are named by their position."""
    kept = []
    points_by_name: dict[str, list[np.ndarray]] = defaultdict(list)
    for row, point in zip(rows.itertuples(index=False), on_sphere(rows["lon"], rows["lat"]), strict=True):
        namesakes = points_by_name[row.name] if row.name else []
        if all(np.linalg.norm(point - other) >= radius for other in namesakes):
            namesakes.append(point)
            kept.append(row)
    names = [
        name if len(points_by_name[name]) == 1 else f"{name or 'site'} at {position_label(lon, lat)}"
        for name, lon, lat in kept
    ]
    return pd.DataFrame(kept).assign(name=names).drop_duplicates("name", ignore_index=True)
