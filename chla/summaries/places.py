"""What a series is about: a lake, or the water around a site."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import shapely

from chla.errors import ChlaError
from chla.geography import WGS84, on_sphere, transformer
from chla.lakes import Lake
from chla.maps.grid import Clip, Grid

_MAX_CELLS = 50_000_000  # The Caspian Sea's grid has 8 million at 300 m.
_ON_THE_BANK_M = 300.0  # Samples from a jetty may lie just outside an outline.


@dataclass(frozen=True)
class Area:
    """A place on a grid: its cells, and those of them that are away from the outline."""

    grid: Grid
    water: np.ndarray
    offshore: np.ndarray


@dataclass(frozen=True, eq=False)
class Place:
    """A lake, or a site with the lake that it is in, if that is known. `extent` is the outline of either."""

    extent: Lake
    lake: Lake | None
    site: str = ""
    _areas: dict[tuple[str, float], Area] = field(default_factory=dict, repr=False)

    @classmethod
    def of_lake(cls, lake: Lake) -> "Place":
        return cls(lake, lake)

    @property
    def name(self) -> str:
        return self.extent.name

    @property
    def lake_name(self) -> str:
        return self.lake.name if self.lake else ""

    @cached_property
    def circle(self) -> tuple[float, float, float]:
        """The longitude and latitude of its middle, and the distance in m within which it lies."""
        west, south, east, north = self.extent.outline.bounds
        middle = transformer(self.extent.crs, WGS84).transform((west + east) / 2, (south + north) / 2)
        return *middle, float(np.hypot(east - west, north - south)) / 2

    def area_like(self, other: Grid) -> Area:
        """The place on the lattice of a map."""
        if (key := (other.crs, other.cell_metres)) not in self._areas:
            clip, grid = Clip.of(self.extent, *key)
            if np.prod(grid.shape) > _MAX_CELLS:
                raise ChlaError(f"'{self.name}': has over {_MAX_CELLS:,} cells. Map it with a coarser --resolution.")
            x, y = grid.x(np.arange(grid.shape[1])), grid.y(np.arange(grid.shape[0]))[:, None]
            water = shapely.contains_xy(clip.water, x, y)
            if not water.any():  # A narrow arm may pass between the cells' centres.
                water = shapely.dwithin(clip.water, shapely.points(*np.broadcast_arrays(x, y)), 0.71 * grid.cell)
            # A site's rim is no shore. Only its lake's is.
            if self.site and self.lake:
                clip = Clip.of(self.lake, *key)[0]
            offshore = water & shapely.contains_xy(clip.offshore, x, y) if self.lake else water
            self._areas[key] = Area(grid, water, offshore)
        return self._areas[key]

    def holds(self, longitude: np.ndarray, latitude: np.ndarray, margin: float = _ON_THE_BANK_M) -> np.ndarray:
        """Whether each position is in the place, or within `margin` m of it."""
        *middle, radius = self.circle
        # Far from its zone a projection gives nonsense, so the globe is asked first.
        near = np.linalg.norm(on_sphere(longitude, latitude) - on_sphere(*middle), axis=-1) < 1.1 * radius + margin
        if near.any():
            near[near] = self.distance_to(longitude[near], latitude[near]) <= margin
        return near

    def distance_to(self, longitude: np.ndarray, latitude: np.ndarray) -> np.ndarray:
        """In m, and 0 inside the place."""
        points = shapely.points(*transformer(WGS84, self.extent.crs).transform(longitude, latitude))
        return shapely.distance(self.extent.outline, points)
