"""What one overpass sees, strip by strip, before any product is made of it: the water, the clouds and the angles."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely

from chla.simulation.atmosphere import Atmosphere, CorrectionErrors
from chla.simulation.optics import LAND_REFLECTANCE, remote_sensing_reflectance
from chla.simulation.orbit import Directions, Overpass
from chla.simulation.patterns import Pattern
from chla.simulation.region import LAND, Region

_STRIP_PIXELS = 250_000  # Bounds memory, whatever the frame's size.
_VEIL_DEPTH = 0.15  # How far below a cloud's edge its veil begins.


@dataclass(frozen=True)
class Clouds:
    """Cloud wherever a pattern on the region's map exceeds a threshold."""

    pattern: Pattern
    threshold: float

    def depth(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """How far places in km are inside a cloud, in standard deviations of the pattern. Negative outside."""
        return self.pattern(x, y) - self.threshold


def cloud_veil(depth: np.ndarray) -> np.ndarray:
    """Thin cloud, from 0 in the clear to 1 at a cloud's edge and inside it."""
    return np.clip(1 + depth / _VEIL_DEPTH, 0, 1)


@dataclass(frozen=True)
class Strip:
    """Consecutive rows of a scene. Arrays have shape (rows, columns), and those of water are NaN on land."""

    rows: slice
    ground: np.ndarray  # Unit vectors, with a last axis of 3.
    x: np.ndarray  # On the region's map, in km.
    y: np.ndarray
    directions: Directions
    is_unseen: np.ndarray  # The ragged edges of the frame that no detector covers.
    surface: np.ndarray  # SEA, LAND or a lake's number.
    offshore_km: np.ndarray
    chla: np.ndarray  # mg/m3
    scum: np.ndarray  # Share of the surface covered.
    reflectance: np.ndarray  # rho_w, with the Level-2 bands first.


class Scene:
    """The weather of one overpass, and the strips that follow from it. It is the same at both levels."""

    def __init__(self, region: Region, overpass: Overpass, rng: np.random.Generator) -> None:
        self.region = region
        self.swath = overpass.swath
        self.rng = rng
        self.atmosphere = Atmosphere.draw(rng.spawn(1)[0])
        self.correction_errors = CorrectionErrors.draw(rng)
        # The clearest overpass takes the best of several skies, so that even one scene shows the largest lake.
        skies = [self._draw_clouds(overpass.cloud) for _ in range(12 if overpass.clearest else 1)]
        shore = shapely.get_coordinates(region.lakes[0].shore.polygon).T
        self.clouds = min(skies, key=lambda sky: np.mean(sky.depth(*shore) > 0))
        self._starts = range(0, self.swath.rows, _STRIP_PIXELS // self.swath.columns)

    def __len__(self) -> int:
        return len(self._starts)

    def __iter__(self) -> Iterator[Strip]:
        for start in self._starts:
            yield self._strip(start, min(start + self._starts.step, self.swath.rows))

    def _draw_clouds(self, share: float) -> Clouds:
        """Clouds over `share` of the frame. A larger frame has larger clouds."""
        swath = self.swath
        side_km = np.sqrt(swath.rows * swath.columns) * swath.pixel_km
        pattern = Pattern.draw(self.rng, patch_km=float(np.clip(side_km / 4, 3, 45)))
        if share in (0, 1):
            return Clouds(pattern, -np.inf if share else np.inf)
        row = np.arange(0, swath.rows, 1 + swath.rows // 300)
        column = np.arange(0, swath.columns, 1 + swath.columns // 300)
        values = pattern(*self.region.plane.project(swath.ground(row, column)))
        return Clouds(pattern, float(np.quantile(values, 1 - share)))

    def _strip(self, start: int, stop: int) -> Strip:
        swath = self.swath
        row = np.arange(start, stop)
        column = np.arange(swath.columns)
        ground = swath.ground(row, column)
        x, y = self.region.plane.project(ground)
        edge_width = 0.004 * swath.columns * (1 + 0.5 * np.sin(row[:, None] / 40))
        surface = self.region.surface(x, y)
        strip = Strip(
            slice(start, stop),
            ground,
            x,
            y,
            Directions.at_ties(swath, row),
            is_unseen=(column < edge_width) | (column[::-1] < edge_width),
            surface=surface,
            offshore_km=np.full(x.shape, np.nan),
            chla=np.full(x.shape, np.nan, np.float32),
            scum=np.full(x.shape, np.nan, np.float32),
            reflectance=np.full((len(LAND_REFLECTANCE), *x.shape), np.nan, np.float32),
        )
        day = swath.day(np.array([(swath.rows - 1) / 2]))
        for code in np.unique(surface[surface != LAND]):
            inside = surface == code
            offshore_km, water = self.region.water(code, x[inside], y[inside], day)
            # A pixel centred on the waterline is half land.
            land = np.maximum(0.5 - offshore_km / swath.pixel_km, 0).astype(np.float32)
            from_water = remote_sensing_reflectance(water) * (np.pi * (1 - land))
            strip.reflectance[:, inside] = from_water + LAND_REFLECTANCE * land
            strip.offshore_km[inside] = offshore_km
            strip.chla[inside] = water.chla
            strip.scum[inside] = water.scum
        return strip
