"""Projected grids. Their cell edges are multiples of the cell size, so all dates stack."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyproj
from affine import Affine

from chla.errors import ChlaError
from chla.geography import WGS84, on_sphere, transformer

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
