"""What one overpass sees, strip by strip, before any product is made of it: the water, the clouds and the angles."""

import numpy as np
import shapely

from chla.simulation.atmosphere import Atmosphere, CorrectionErrors, Sunlight
from chla.simulation.optics import LAND_REFLECTANCE, remote_sensing_reflectance
from chla.simulation.orbit import Directions, PlannedOverpass, SimulatedSwath
from chla.simulation.patterns import Pattern
from chla.simulation.region import LAND, SimulatedRegion

_STRIP_PIXELS = 250_000  # Bounds memory, whatever the frame's size.
_VEIL_DEPTH = 0.15  # How far below a cloud's edge its veil begins.


def cloud_veil(depth: np.ndarray) -> np.ndarray:
    """Thin cloud, from 0 in the clear to 1 at a cloud's edge and inside it."""
    return np.clip(1 + depth / _VEIL_DEPTH, 0, 1)


class Strip:
    """Consecutive rows of a scene. Arrays have shape (rows, columns), and those of water are NaN on land."""

    def __init__(self, region: SimulatedRegion, swath: SimulatedSwath, rows: slice) -> None:
        row = np.arange(rows.start, rows.stop)
        column = np.arange(swath.columns)
        self.rows = rows
        self.ground = swath.ground(row, column)  # Unit vectors, with a last axis of 3.
        self.x, self.y = region.plane.project(self.ground)
        self.directions = Directions(swath, row)
        # The ragged edges of the frame, which no detector covers.
        edge_width = 0.004 * swath.columns * (1 + 0.5 * np.sin(row[:, None] / 40))
        self.is_unseen = (column < edge_width) | (column[::-1] < edge_width)
        self.surface = region.surface(self.x, self.y)
        shape = self.surface.shape
        self.offshore_km = np.full(shape, np.nan)
        self.chla = np.full(shape, np.nan, np.float32)  # mg/m3
        self.scum = np.full(shape, np.nan, np.float32)  # Share of the surface covered.
        self.reflectance = np.full((len(LAND_REFLECTANCE), *shape), np.nan, np.float32)  # rho_w at the Level-2 bands.
        day = swath.day(np.array([(swath.rows - 1) / 2]))
        for code in np.unique(self.surface[self.surface != LAND]):
            inside = self.surface == code
            offshore_km, water = region.water(code, self.x[inside], self.y[inside], day)
            # A pixel centred on the waterline is half land.
            land = np.maximum(0.5 - offshore_km / swath.pixel_km, 0).astype(np.float32)
            from_water = remote_sensing_reflectance(water) * (np.pi * (1 - land))
            self.reflectance[:, inside] = from_water + LAND_REFLECTANCE * land
            self.offshore_km[inside] = offshore_km
            self.chla[inside] = water.chla
            self.scum[inside] = water.scum


class Scene:
    """The weather of one overpass, and the strips that follow from it. It is the same at both levels."""

    def __init__(self, region: SimulatedRegion, overpass: PlannedOverpass, rng: np.random.Generator) -> None:
        self.region = region
        self.swath = overpass.swath
        self.rng = rng
        self.atmosphere = Atmosphere(rng.spawn(1)[0])
        self.correction_errors = CorrectionErrors(rng)
        # The clearest overpass takes the best of several skies, so that even one scene shows the largest lake.
        skies = [self._draw_clouds(overpass.cloud) for _ in range(12 if overpass.clearest else 1)]
        shore = shapely.get_coordinates(region.lakes[0].polygon).T
        self._clouds, self._cloud_edge = min(skies, key=lambda sky: np.mean(sky[0](*shore) > sky[1]))

    def cloud_depth(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """How far places in km are inside a cloud, in standard deviations of its pattern. Negative outside."""
        return self._clouds(x, y) - self._cloud_edge

    def _draw_clouds(self, share: float) -> tuple[Pattern, float]:
        """A pattern, and the level that it exceeds over `share` of the frame. A larger frame has larger clouds."""
        swath = self.swath
        side_km = np.sqrt(swath.rows * swath.columns) * swath.pixel_km
        pattern = Pattern(self.rng, patch_km=float(np.clip(side_km / 4, 3, 45)))
        if share in (0, 1):
            return pattern, -np.inf if share else np.inf
        row = np.arange(0, swath.rows, 1 + swath.rows // 300)
        column = np.arange(0, swath.columns, 1 + swath.columns // 300)
        values = pattern(*self.region.plane.project(swath.ground(row, column)))
        return pattern, float(np.quantile(values, 1 - share))

    def rows_of_strips(self) -> list[slice]:
        height = _STRIP_PIXELS // self.swath.columns
        return [slice(top, min(top + height, self.swath.rows)) for top in range(0, self.swath.rows, height)]

    def sunlight(self, strip: Strip) -> Sunlight:
        """The angles of a strip's pixels, and the clouds between them, the sun and the satellite."""
        directions = strip.directions
        # Below 3 degrees a flat atmosphere would give no end of light.
        sun_cosine = np.maximum(directions.at_pixels(np.vecdot(directions.up, directions.sun)), 0.05)
        azimuth = np.radians(directions.azimuth(directions.sun))
        shadow_km = self.atmosphere.cloud_height_km * np.sqrt(1 - sun_cosine**2) / sun_cosine
        sunward_x = strip.x + shadow_km * directions.at_pixels(np.sin(azimuth))
        sunward_y = strip.y + shadow_km * directions.at_pixels(np.cos(azimuth))
        return Sunlight(
            sun_cosine,
            view_cosine=directions.at_pixels(np.vecdot(directions.up, directions.sensor)),
            scattering_cosine=directions.at_pixels(-np.vecdot(directions.sun, directions.sensor)),
            glint=directions.glint(self.correction_errors.wind_m_s),
            cloud=_cloud_reflectance(self.cloud_depth(strip.x, strip.y)),
            sunward_cloud=_cloud_reflectance(self.cloud_depth(sunward_x, sunward_y)),
        )


def _cloud_reflectance(depth: np.ndarray) -> np.ndarray:
    """0.1 at a cloud's edge, and 0.8 deep inside."""
    return 0.1 * cloud_veil(depth) ** 2 - 0.7 * np.expm1(-np.maximum(depth, 0) / 0.5)
