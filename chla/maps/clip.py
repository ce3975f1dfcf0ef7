"""A lake on its own grid."""

from dataclasses import dataclass

import shapely

from chla.lakes import Lake
from chla.maps.grid import Grid, metres_per_unit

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
