"""Projected grids. Their cell edges are multiples of the cell size, so all dates stack."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyproj
import shapely
from affine import Affine

from chla.errors import ChlaError
from chla.geography import WGS84, on_sphere, transformer
from chla.lakes import Lake
from chla.scenes.windows import Window, tiles

_MAX_CELLS = 500_000_000  # A whole frame at 300 m is under 50 million.


@lru_cache(maxsize=256)
def projected_crs(name: str) -> pyproj.CRS:
    """The CRS of this name, which must be a projected one."""
    try:
        crs = pyproj.CRS.from_user_input(name)
    except pyproj.exceptions.CRSError:
        raise ChlaError(f"The CRS '{name}' is unknown. Give a code such as EPSG:2193.") from None
    if not crs.is_projected:
        raise ChlaError(f"The CRS '{name}' is not projected. Give one with eastings and northings, or none for UTM.")
    return crs


def metres_per_unit(crs: str) -> float:
    return projected_crs(crs).axis_info[0].unit_conversion_factor


@dataclass(frozen=True)
class Grid:
    """A north-up grid of square cells. `west`, `north` (its outer corner) and `cell` are in the CRS's unit."""

    crs: str
    west: float
    north: float
    cell: float
    shape: tuple[int, int]

    @classmethod
    def covering(cls, bounds: tuple[float, float, float, float], crs: str, metres: float, subject: str) -> "Grid":
        """The snapped grid around (west, south, east, north), with a cell to spare. `subject` is for messages."""
        cell = metres / metres_per_unit(crs)
        west, south, east, north = (edge / cell for edge in bounds)
        if not (east - west) * (north - south) <= _MAX_CELLS:
            raise ChlaError(
                f"{subject}: does not fit in {_MAX_CELLS:,} cells of {metres:g} m in {crs}. "
                "Give a coarser --resolution, a --crs meant for this region, or --lakes."
            )
        # A CRS whose edge cuts the region would stretch it around the globe.
        ends = on_sphere(*transformer(crs, WGS84).transform(bounds[::2], [(bounds[1] + bounds[3]) / 2] * 2))
        if np.linalg.norm(ends[0] - ends[1]) < 0.1 * (east - west) * metres:
            raise ChlaError(f"{subject}: is torn apart in {crs}. Give a --crs meant for this region, or none for UTM.")
        left, top = math.floor(west) - 1, math.ceil(north) + 1
        return cls(crs, left * cell, top * cell, cell, (top - math.floor(south) + 1, math.ceil(east) + 1 - left))

    @property
    def transform(self) -> Affine:
        return Affine(self.cell, 0, self.west, 0, -self.cell, self.north)

    @property
    def cell_metres(self) -> float:
        return self.cell * metres_per_unit(self.crs)

    def x(self, columns: np.ndarray) -> np.ndarray:
        """Eastings of cell centres."""
        return self.west + (columns + 0.5) * self.cell

    def y(self, rows: np.ndarray) -> np.ndarray:
        """Northings of cell centres."""
        return self.north - (rows + 0.5) * self.cell

    def degrees(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Longitudes and latitudes of cell centres, each of shape (rows, columns)."""
        return transformer(self.crs, WGS84).transform(*np.meshgrid(self.x(columns), self.y(rows)))


TILE = 512


@dataclass(frozen=True)
class Tile:
    """A window of a map: `values` is float32 of shape (layers, rows, columns), `flag` uint16."""

    window: Window
    values: np.ndarray
    flag: np.ndarray

    @property
    def is_blank(self) -> bool:
        """Whether no layer has a value. The last one has a value wherever any other does."""
        return bool(np.isnan(self.values[-1]).all())


def tile_windows(grid: Grid) -> list[Window]:
    return tiles(grid.shape, (TILE, TILE))


_NEAR_SHORE_M = 300.0  # A cell this near the outline may come from a pixel that is partly land.


@dataclass(frozen=True)
class Clip:
    """A lake and its offshore part, in a grid's CRS."""

    water: shapely.Geometry
    offshore: shapely.Geometry

    @classmethod
    def of(cls, lake: Lake, crs: str, metres: float) -> tuple["Clip", Grid]:
        """A lake's clip, and its grid of cells of this many metres."""
        water = lake.outline_in(crs)
        grid = Grid.covering(water.bounds, crs, metres, f"Lake '{lake.name}'")
        offshore = water.buffer(-_NEAR_SHORE_M / metres_per_unit(crs))
        if water.area < 4 * grid.cell**2:  # A pond may hold no cell's centre.
            water = water.buffer(0.71 * grid.cell)
        shapely.prepare([water, offshore])
        return cls(water, offshore), grid


FORMAT_VERSION = 1
#: How the `history` attribute of every map starts.
MADE_BY = "Made by chla"
#: What a writer yields. The file is finished when the writer's block ends.
TileSink = Callable[[Tile], None]


@dataclass(frozen=True)
class MapDescription:
    """A map's grid, UTC time, the attributes of each layer but `flag`, and the attributes of the whole.

    A map of a period, which starts at `time`, has an `end`.
    """

    grid: Grid
    time: np.datetime64
    layers: dict[str, dict[str, str]]
    attributes: dict[str, str]
    end: np.datetime64 | None = None
