"""Projected grids, and the tiles in which a map is made. Cell edges are multiples of the cell size, so dates stack."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyproj
from affine import Affine

from chla.errors import ChlaError
from chla.flags import Flag, has
from chla.geography import WGS84, metres_per_unit, on_sphere, transformer
from chla.scenes.rasters import Window, tiles

FORMAT_VERSION = 1
#: How the `history` attribute of every map starts.
MADE_BY = "Made by chla"
#: The flags of cells that a map says nothing about.
NOT_COVERED = Flag.OUTSIDE_SWATH | Flag.OUTSIDE_LAKE
MAX_CELLS = 500_000_000  # A whole frame at 300 m is under 50 million.
TILE = 512  # Cells a side.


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
        if not (east - west) * (north - south) <= MAX_CELLS:
            raise ChlaError(
                f"{subject}: does not fit in {MAX_CELLS:,} cells of {metres:g} m in {crs}. "
                "Give a coarser --resolution, a --crs meant for this region, or --lakes."
            )
        # A CRS whose edge cuts the region would stretch it around the globe.
        middle_northing = (bounds[1] + bounds[3]) / 2
        west_end, east_end = on_sphere(*transformer(crs, WGS84).transform(bounds[::2], [middle_northing] * 2))
        if np.linalg.norm(east_end - west_end) < 0.1 * (east - west) * metres:
            raise ChlaError(f"{subject}: is torn apart in {crs}. Give a --crs meant for this region, or none for UTM.")
        left = math.floor(west) - 1
        right = math.ceil(east) + 1
        top = math.ceil(north) + 1
        bottom = math.floor(south) - 1
        return cls(crs, left * cell, top * cell, cell, (top - bottom, right - left))

    @property
    def transform(self) -> Affine:
        return Affine(self.cell, 0, self.west, 0, -self.cell, self.north)

    @property
    def cell_metres(self) -> float:
        return self.cell * metres_per_unit(self.crs)

    @property
    def whole(self) -> Window:
        return Window(slice(0, self.shape[0]), slice(0, self.shape[1]))

    def x(self, columns: np.ndarray) -> np.ndarray:
        """Eastings of cell centres."""
        return self.west + (columns + 0.5) * self.cell

    def y(self, rows: np.ndarray) -> np.ndarray:
        """Northings of cell centres."""
        return self.north - (rows + 0.5) * self.cell

    def centres(self) -> tuple[np.ndarray, np.ndarray]:
        """The eastings of all columns, and the northings of all rows."""
        return self.x(np.arange(self.shape[1])), self.y(np.arange(self.shape[0]))

    def degrees(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Longitudes and latitudes of cell centres, each of shape (rows, columns)."""
        return transformer(self.crs, WGS84).transform(*np.meshgrid(self.x(columns), self.y(rows)))


@dataclass(frozen=True)
class Tile:
    """A window of a map: `values` is float32 of shape (layers, rows, columns), and `flag` is uint32.

    A new map's tiles have their true `colour`, packed as `rgb_of` takes it. It is 0 off the swath.
    """

    window: Window
    values: np.ndarray
    flag: np.ndarray
    colour: np.ndarray | None = None

    def filled_from(self, other: "Tile", is_as_good: bool = False) -> "Tile":
        """The mosaic of this tile and another view of the same overpass. It is `self` if that adds nothing.

        Args:
            is_as_good: Whether the other is of as good a version. It then also fills cells that merely lack a
                reflectance, as granules that were put on one grid do where the next begins. A worse version must
                not: there, the better one has judged the pixel unusable.
        """
        is_open = has(self.flag, NOT_COVERED) & (self.flag != other.flag)
        if is_as_good:
            is_open |= _lacks_only_reflectance(self.flag) & ~_lacks_only_reflectance(other.flag)
        taken = is_open & ~has(other.flag, Flag.OUTSIDE_SWATH)
        if not taken.any():
            return self
        values = np.where(taken, other.values, self.values)
        flag = np.where(taken, other.flag, self.flag)
        if self.colour is None or other.colour is None:
            return Tile(self.window, values, flag)
        return Tile(self.window, values, flag, np.where(taken | (self.colour == 0), other.colour, self.colour))


def _lacks_only_reflectance(flag: np.ndarray) -> np.ndarray:
    return (flag >= Flag.NO_REFLECTANCE.bits) & (flag < Flag.BAD_MEASUREMENT.bits)


def tile_windows(grid: Grid) -> list[Window]:
    return tiles(grid.shape, (TILE, TILE))


#: What a writer yields. The file is finished when the writer's block ends.
TileSink = Callable[[Tile], None]


@dataclass(frozen=True)
class MapDescription:
    """A map's grid, UTC time, the attributes of each layer but `flag`, and the attributes of the whole.

    The first three layers are the median and its bounds. A map of a period, which starts at `time`, has an `end`.
    """

    grid: Grid
    time: np.datetime64
    layers: dict[str, dict[str, str]]
    attributes: dict[str, str]
    end: np.datetime64 | None = None
