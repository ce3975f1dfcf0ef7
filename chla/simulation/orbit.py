"""Where, when and from what angles OLCI sees the region: a circular sun-synchronous orbit round a spherical Earth."""

import math
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from chla.settings import SimulationSettings

EARTH_RADIUS_KM = 6371.0
#: The simulator counts time in days since this instant, as OLCI's time stamps do in microseconds.
EPOCH = datetime(2000, 1, 1, tzinfo=UTC)
_LAST_YEAR = 2024
_SCENES_PER_SEASON = 60

ORBITS_PER_CYCLE = 385
ORBIT_DAYS = 27 / ORBITS_PER_CYCLE
_ALTITUDE_KM = 814.5
_INCLINATION = np.radians(98.65)
_ASCENDING_NODE_HOUR = 22.0  # Mean solar time; the descending node is at 10:00.

# At full resolution. The instrument leans west, away from the sun, so nadir is right of centre.
_FULL_COLUMNS = 4865
_NADIR_COLUMN = 3616
DETECTORS = 3700
ROW_MICROSECONDS = 44001
ALONG_M = 294
ACROSS_M = 270


def to_day(time: datetime) -> float:
    """Days since `EPOCH`."""
    return (time - EPOCH) / timedelta(days=1)


def to_time(day: float) -> datetime:
    """The UTC time that lies `day` days after `EPOCH`."""
    return EPOCH + timedelta(days=day)


def to_vector(latitude: ArrayLike, longitude: ArrayLike) -> np.ndarray:
    """Earth-fixed unit vectors, shape (..., 3), from degrees."""
    north, east = np.broadcast_arrays(np.radians(latitude), np.radians(longitude))
    return np.stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], axis=-1)


def to_degrees(vector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Latitude and longitude (-180 to 180) of unit vectors of shape (..., 3)."""
    latitude = np.arcsin(np.clip(vector[..., 2], -1, 1))
    return np.degrees(latitude), np.degrees(np.arctan2(vector[..., 1], vector[..., 0]))


def unit(vector: np.ndarray) -> np.ndarray:
    """Vectors of shape (..., 3), scaled to length 1."""
    return vector / np.linalg.norm(vector, axis=-1, keepdims=True)


def east_and_north(up: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The horizontal unit vectors at places of shape (..., 3)."""
    east = unit(np.cross([0.0, 0.0, 1.0], up))
    return east, np.cross(up, east)


class Plane:
    """A stereographic map around a centre in degrees: x east and y north, in km. It has no seam at 180."""

    def __init__(self, latitude: float, longitude: float) -> None:
        self.longitude = longitude
        up = to_vector(latitude, longitude)
        self._axes = np.stack([*east_and_north(up), up])

    def project(self, vector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """x and y of unit vectors of shape (..., 3)."""
        east, north, up = np.einsum("ij,...j->i...", self._axes, vector)
        scale = 2 * EARTH_RADIUS_KM / (1 + up)
        return scale * east, scale * north

    def degrees(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Latitude and longitude of places on the map."""
        east = x / (2 * EARTH_RADIUS_KM)
        north = y / (2 * EARTH_RADIUS_KM)
        local = unit(np.stack([2 * east, 2 * north, 1 - east**2 - north**2], axis=-1))
        return to_degrees(local @ self._axes)


@dataclass(frozen=True)
class SimulatedSwath:
    """A window of one descending pass. Rows run south and columns east."""

    rows: int
    columns: int
    binning: int  # Full-resolution pixels per pixel side: 1 for WFR, 4 for WRR.
    node_day: float  # When the orbit began, at its ascending node.
    centre_phase: float  # Share of the orbit flown at the middle row.
    centre_offset_km: float  # From the track to the middle column, east positive.

    @classmethod
    def over(
        cls, latitude: float, longitude: float, date: int, column: float, shape: tuple[int, int], binning: int
    ) -> Self:
        """The pass whose middle sees a place, in degrees, from a `column` of the full swath (0 to 4864).

        `date` is the local solar date, in days since the epoch.
        """
        trial = cls(*shape, binning, 0.0, 0.0, (column - _NADIR_COLUMN) * ACROSS_M / 1000)

        def centre(phase: float) -> tuple[float, float]:
            middle = (np.array([(size - 1) / 2]) for size in shape)
            north, east = to_degrees(replace(trial, centre_phase=phase).ground(*middle)[0, 0])
            return float(north), float(east)

        phase = brentq(lambda phase: centre(phase)[0] - latitude, 0.25, 0.75)
        # The orbit is fixed to the sun, so a later start moves the whole track west by 360 degrees a day.
        delay = (centre(phase)[1] - longitude) / 360
        delay -= np.floor(delay + phase * ORBIT_DAYS + longitude / 360)
        return replace(trial, node_day=date + float(delay), centre_phase=phase)

    @property
    def pixel_km(self) -> float:
        """Mean side of a pixel."""
        return self.binning * (ALONG_M + ACROSS_M) / 2000

    @property
    def tie_step(self) -> int:
        """Columns from one tie point to the next."""
        return 64 // self.binning

    @property
    def tie_columns(self) -> np.ndarray:
        """Columns of the tie points. The last lies at or past the window's edge."""
        return np.arange(0, self.columns - 1 + self.tie_step, self.tie_step)

    def day(self, row: np.ndarray | float) -> np.ndarray:
        """When rows were seen, in days since the epoch."""
        return self.node_day + self._phase(row) * ORBIT_DAYS

    def nadir(self, row: np.ndarray) -> np.ndarray:
        """Unit vectors under the satellite, shape (rows, 3)."""
        angle = 2 * np.pi * self._phase(row)
        node = 2 * np.pi * (_ASCENDING_NODE_HOUR / 24 - self.day(row) % 1)
        forward = np.cos(angle)
        sideways = np.sin(angle) * np.cos(_INCLINATION)
        x = forward * np.cos(node) - sideways * np.sin(node)
        y = forward * np.sin(node) + sideways * np.cos(node)
        return np.stack([x, y, np.sin(angle) * np.sin(_INCLINATION)], axis=-1)

    def ground(self, row: np.ndarray, column: np.ndarray) -> np.ndarray:
        """Unit vectors of pixel centres, shape (rows, columns, 3)."""
        nadir = self.nadir(row)
        # Yaw steering keeps each row square to the ground track, not to the orbit.
        left = unit(np.cross(nadir, self.nadir(row + 100) - self.nadir(row - 100)))
        arc = self._arc(column)[:, None]
        return nadir[:, None] * np.cos(arc) + left[:, None] * np.sin(arc)

    def detectors(self) -> np.ndarray:
        """The detector that sees each column. Detectors are evenly spread in angle, and columns on the ground."""
        edges = (np.array([0, _FULL_COLUMNS - 1]) - _NADIR_COLUMN) * ACROSS_M / 1000 / EARTH_RADIUS_KM
        arc = np.concatenate([edges, self._arc(np.arange(self.columns))])
        angle = np.arctan2(np.sin(arc), 1 + _ALTITUDE_KM / EARTH_RADIUS_KM - np.cos(arc))
        return np.rint(np.interp(angle[2:], angle[:2], [0, DETECTORS - 1])).astype(np.int16)

    def lattice(self, points: int) -> np.ndarray:
        """Unit vectors spread evenly from corner to corner, shape (points, points, 3)."""
        return self.ground(np.linspace(0, self.rows - 1, points), np.linspace(0, self.columns - 1, points))

    def rim(self) -> np.ndarray:
        """A closed anticlockwise ring of unit vectors around the window, shape (points, 3)."""
        grid = self.lattice(20)
        return np.concatenate([grid[-1, :-1], grid[:0:-1, -1], grid[0, :0:-1], grid[:, 0]])

    def _arc(self, column: np.ndarray) -> np.ndarray:
        """Radians along the ground from the track, east positive."""
        across_km = (column - (self.columns - 1) / 2) * self.binning * ACROSS_M / 1000
        return (self.centre_offset_km + across_km) / EARTH_RADIUS_KM

    def _phase(self, row: np.ndarray | float) -> np.ndarray:
        row_days = self.binning * ROW_MICROSECONDS / 86400e6
        return self.centre_phase + (np.asarray(row) - (self.rows - 1) / 2) * row_days / ORBIT_DAYS


def sun_direction(day: np.ndarray) -> np.ndarray:
    """Earth-fixed unit vectors to the sun, shape (..., 3), at times in days since the epoch."""
    anomaly = np.radians(357.035 + 0.9856003 * day)
    mean_longitude = np.radians(279.967 + 0.9856474 * day)
    ecliptic = mean_longitude + np.radians(1.915) * np.sin(anomaly)
    tilt = np.radians(23.44)
    ascension = np.arctan2(np.cos(tilt) * np.sin(ecliptic), np.cos(ecliptic))
    declination = np.arcsin(np.sin(tilt) * np.sin(ecliptic))
    return to_vector(np.degrees(declination), 180 - 360 * (day % 1) + np.degrees(ascension - mean_longitude))


class Directions:
    """Unit vectors at the tie points of some rows of a swath, each of shape (rows, tie columns, 3)."""

    def __init__(self, swath: SimulatedSwath, row: np.ndarray) -> None:
        self.swath = swath
        self.up = swath.ground(row, swath.tie_columns)
        self.sun = np.broadcast_to(sun_direction(swath.day(row))[:, None], self.up.shape)
        self.sensor = unit(swath.nadir(row)[:, None] * (1 + _ALTITUDE_KM / EARTH_RADIUS_KM) - self.up)

    def zenith(self, direction: np.ndarray) -> np.ndarray:
        """Degrees from the vertical."""
        return np.degrees(np.arccos(np.clip(np.vecdot(self.up, direction), -1, 1)))

    def azimuth(self, direction: np.ndarray) -> np.ndarray:
        """Degrees clockwise from north, -180 to 180."""
        east, north = east_and_north(self.up)
        return np.degrees(np.arctan2(np.vecdot(east, direction), np.vecdot(north, direction)))

    def glint(self, wind_m_s: float) -> np.ndarray:
        """Each pixel's reflectance of sunlight mirrored by waves whose slopes are Gaussian (Cox and Munk)."""
        slope_variance = 0.003 + 0.00512 * wind_m_s
        cos_tilt = np.maximum(np.vecdot(self.up, unit(self.sun + self.sensor)), 0.05)
        cos_sun = np.maximum(np.vecdot(self.up, self.sun), 0.05)
        cos_view = np.vecdot(self.up, self.sensor)
        facets = np.exp((1 - cos_tilt**-2) / slope_variance) / slope_variance
        return self.at_pixels(0.021 * facets / (4 * cos_sun * cos_view * cos_tilt**4))

    def at_pixels(self, values: np.ndarray) -> np.ndarray:
        """Interpolate from shape (rows, tie columns) to (rows, columns)."""
        columns = np.arange(self.swath.columns)
        return np.array([np.interp(columns, self.swath.tie_columns, row) for row in values], np.float32)


@dataclass(frozen=True)
class PlannedOverpass:
    """One scene to be."""

    satellite: str  # "A" or "B"
    swath: SimulatedSwath
    cloud: float  # Share of the frame.
    clearest: bool  # Whether this is the simulation's least cloudy overpass.


def midsummer(latitude: float, year: int = _LAST_YEAR) -> float:
    """The middle of the growing season, in days since the epoch."""
    return to_day(datetime(year, 7 if latitude >= 0 else 1, 20, tzinfo=UTC))


def plan_overpasses(settings: SimulationSettings, rng: np.random.Generator) -> list[PlannedOverpass]:
    """Overpasses in order of time, each centred close to the region's centre."""
    binning = 4 if settings.product == "WRR" else 1
    shape = (settings.rows, settings.columns)
    half_width = (settings.columns * binning - 1) / 2
    shift_km = min(0.025 * min(shape) * binning * ACROSS_M / 1000, 0.002 * EARTH_RADIUS_KM)
    plane = Plane(settings.latitude, settings.longitude)
    clouds = rng.permutation(_cloud_shares(settings.scenes, settings.cloud))
    overpasses = []
    for index, date in enumerate(_dates(settings, rng)):
        # Seen from another part of the swath, the region turns. East of these columns, glint would
        # often blank a small scene whole.
        column = min(max(rng.uniform(1300, 3200), half_width), _FULL_COLUMNS - 1 - half_width)
        latitude, longitude = map(float, plane.degrees(*rng.uniform(-shift_km, shift_km, 2)))
        # Keeping to the region's side of the date line keeps the local dates apart.
        longitude += 360 * round((settings.longitude - longitude) / 360)
        swath = SimulatedSwath.over(latitude, longitude, date, column, shape, binning)
        overpasses.append(PlannedOverpass("AB"[index % 2], swath, float(clouds[index]), index == int(clouds.argmin())))
    return overpasses


def _dates(settings: SimulationSettings, rng: np.random.Generator) -> list[int]:
    """Distinct days spread over one or more growing seasons, which are shorter near the poles."""
    season_days = int(np.interp(abs(settings.latitude), [45, 75], [160, 70]))
    seasons = np.array_split(np.arange(settings.scenes), math.ceil(settings.scenes / _SCENES_PER_SEASON))
    dates = []
    for year, scenes in enumerate(seasons, start=_LAST_YEAR + 1 - len(seasons)):
        length = min(season_days, len(scenes) * (settings.interval_days or season_days))
        days = int(midsummer(settings.latitude, year)) - length // 2 + np.arange(length)
        for stretch in np.array_split(days, len(scenes)):
            dates.append(int(stretch[int(rng.uniform(0.3, 0.7) * len(stretch))]))
    return dates


def _cloud_shares(count: int, mean: float) -> np.ndarray:
    """Shares from nearly clear to mostly cloudy, with exactly the given mean."""
    if not 1e-6 < mean < 1 - 1e-6:
        return np.full(count, float(round(mean)))
    ranks = (np.arange(count) + 0.5) / count
    return ranks ** brentq(lambda power: np.mean(ranks**power) - mean, 0, 1e6)
