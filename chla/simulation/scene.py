"""What one overpass sees, strip by strip, before any product is made of it: the water, the clouds and the angles."""

import numpy as np
import shapely

from chla.simulation.optics import SPECTRA, WAVELENGTH, remote_sensing_reflectance
from chla.simulation.orbit import ORBIT_RADIUS, PlannedOverpass, east_and_north, sun_direction, unit
from chla.simulation.region import LAND, Pattern, SimulatedRegion


class SimulatedScene:
    """The weather of one overpass, and the errors that a correction for it would leave. Both levels share it."""

    def __init__(self, region: SimulatedRegion, overpass: PlannedOverpass, rng: np.random.Generator) -> None:
        self.region = region
        self.overpass = overpass
        self.swath = overpass.swath
        self.rng = rng
        self.gain = np.exp(rng.normal(0, 0.06) + rng.normal(0, 0.08) * np.log(WAVELENGTH / 560)).astype(np.float32)
        self.wind_m_s = rng.uniform(2, 7)
        self.shore_light = rng.uniform(0.008, 0.025)  # The share that reaches a pixel at the waterline.
        # The error of the aerosol, and the one that is equal in all bands, in about standard deviations: each has a
        # part for the whole scene, and one that varies over it.
        self.aerosol_bias = rng.normal(-0.2, 0.7)
        self.flat_bias = rng.normal(0.2, 0.7)
        self.aerosol_error = Pattern(rng, 15.0)
        self.flat_error = Pattern(rng, 8.0)
        # The clearest overpass takes the best of several skies, so that even one scene shows the largest lake.
        skies = [self._draw_clouds(overpass.cloud) for _ in range(12 if overpass.is_clearest else 1)]
        shore = shapely.get_coordinates(region.lakes[0].polygon).T
        self._clouds, self._cloud_edge = min(skies, key=lambda sky: np.mean(sky[0](*shore) > sky[1]))

    def cloud_depth(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """How far places in km are inside a cloud, in standard deviations of its pattern. Negative outside."""
        return self._clouds(x, y) - self._cloud_edge

    def _draw_clouds(self, share: float) -> tuple[Pattern, float]:
        """A pattern, and the level that it exceeds over `share` of the frame. A larger frame has larger clouds."""
        side_km = np.sqrt(self.swath.rows * self.swath.columns) * self.swath.pixel_km
        pattern = Pattern(self.rng, patch_km=float(np.clip(side_km / 4, 3, 45)))
        if share in (0, 1):
            return pattern, -np.inf if share else np.inf
        rows, columns = (np.arange(0, size, 1 + size // 300) for size in (self.swath.rows, self.swath.columns))
        values = pattern(*self.region.plane.project(self.swath.ground(rows, columns)))
        return pattern, float(np.quantile(values, 1 - share))


def cloud_veil(depth: np.ndarray) -> np.ndarray:
    """Thin cloud, from 0 in the clear to 1 at a cloud's edge and inside it."""
    return np.clip(1 + depth / 0.15, 0, 1)


class Strip:
    """Consecutive rows of a scene. Arrays have shape (rows, columns), and those of water are NaN on land."""

    def __init__(self, scene: SimulatedScene, rows: np.ndarray) -> None:
        swath = scene.swath
        self.scene = scene
        self.rows = rows
        self.columns = np.arange(swath.columns)
        self.ground = swath.ground(rows, self.columns)  # Unit vectors, with a last axis of 3.
        self.x, self.y = scene.region.plane.project(self.ground)
        # Three directions, as unit vectors at the tie points.
        self.up = swath.ground(rows, swath.tie_columns)
        self.sun = np.broadcast_to(sun_direction(swath.day(rows))[:, None], self.up.shape)
        self.sensor = unit(swath.nadir(rows)[:, None] * ORBIT_RADIUS - self.up)
        self.glint = self._glint()
        # The ragged edges of the frame, which no detector covers.
        edge_width = 0.004 * swath.columns * (1 + 0.5 * np.sin(rows[:, None] / 40))
        self.is_unseen = (self.columns < edge_width) | (self.columns[::-1] < edge_width)
        self.surface = scene.region.surface(self.x, self.y)
        self.offshore_km = np.full(self.x.shape, np.nan)
        self.chla = np.full(self.x.shape, np.nan, np.float32)  # mg/m3
        self.scum = np.full(self.x.shape, np.nan, np.float32)  # Share of the surface covered.
        self.reflectance = np.full((len(WAVELENGTH), *self.x.shape), np.nan, np.float32)  # rho_w at the Level-2 bands.
        day = swath.day(np.array([(swath.rows - 1) / 2]))
        for code in np.unique(self.surface[self.surface != LAND]):
            inside = self.surface == code
            offshore_km, water = scene.region.water(code, self.x[inside], self.y[inside], day)
            # A pixel centred on the waterline is half land.
            land = np.maximum(0.5 - offshore_km / swath.pixel_km, 0).astype(np.float32)
            from_water = remote_sensing_reflectance(water) * (np.pi * (1 - land))
            self.reflectance[:, inside] = from_water + SPECTRA["land"] * land
            self.offshore_km[inside] = offshore_km
            self.chla[inside] = water.chla
            self.scum[inside] = water.scum

    def zenith(self, direction: np.ndarray) -> np.ndarray:
        """Degrees from the vertical."""
        return np.degrees(np.arccos(np.clip(np.vecdot(self.up, direction), -1, 1)))

    def azimuth(self, direction: np.ndarray) -> np.ndarray:
        """Degrees clockwise from north, -180 to 180."""
        east, north = east_and_north(self.up)
        return np.degrees(np.arctan2(np.vecdot(east, direction), np.vecdot(north, direction)))

    def at_pixels(self, at_ties: np.ndarray) -> np.ndarray:
        return np.array([np.interp(self.columns, self.scene.swath.tie_columns, row) for row in at_ties], np.float32)

    def _glint(self) -> np.ndarray:
        """The reflectance of sunlight mirrored by waves whose slopes are Gaussian (Cox and Munk)."""
        slope_variance = 0.003 + 0.00512 * self.scene.wind_m_s
        cos_tilt = np.maximum(np.vecdot(self.up, unit(self.sun + self.sensor)), 0.05)
        cos_sun = np.maximum(np.vecdot(self.up, self.sun), 0.05)
        cos_view = np.vecdot(self.up, self.sensor)
        facets = np.exp((1 - cos_tilt**-2) / slope_variance) / slope_variance
        return self.at_pixels(0.021 * facets / (4 * cos_sun * cos_view * cos_tilt**4))
