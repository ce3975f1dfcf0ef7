"""Where, when and from what angles OLCI sees the region: a circular sun-synchronous orbit round a spherical Earth.

Places and directions are Earth-fixed unit vectors, with a last axis of 3. Times are days since `EPOCH`.
"""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from chla.geography import on_sphere
from chla.settings import SimulationSettings

EARTH_RADIUS_KM = 6371.0
EPOCH = datetime(2000, 1, 1, tzinfo=UTC)  # That of OLCI's time stamps.
_LAST_YEAR = 2024
_SCENES_PER_SEASON = 60

ORBITS_PER_CYCLE = 385
ORBIT_DAYS = 27 / ORBITS_PER_CYCLE
ORBIT_RADIUS = 1 + 814.5 / EARTH_RADIUS_KM  # In radii of the Earth.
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
    return (time - EPOCH) / timedelta(days=1)


def to_time(day: float) -> datetime:
    return EPOCH + timedelta(days=day)


def to_degrees(vector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Latitude, then longitude."""
    latitude = np.arcsin(np.clip(vector[..., 2], -1, 1))
    return np.degrees(latitude), np.degrees(np.arctan2(vector[..., 1], vector[..., 0]))


def unit(vector: np.ndarray) -> np.ndarray:
    return vector / np.linalg.norm(vector, axis=-1, keepdims=True)


def east_and_north(up: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    east = unit(np.cross([0.0, 0.0, 1.0], up))
    return east, np.cross(up, east)


class Plane:
    """A stereographic map around a centre in degrees: x east and y north, in km. It has no seam at 180."""

    def __init__(self, latitude: float, longitude: float) -> None:
        self.longitude = longitude
        up = unit(on_sphere(longitude, latitude))
        self._axes = np.stack([*east_and_north(up), up])

    def project(self, vector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        east, north, up = np.einsum("ij,...j->i...", self._axes, vector)
        scale = 2 * EARTH_RADIUS_KM / (1 + up)
        return scale * east, scale * north

    def degrees(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Latitude and longitude of places on the map."""
        east = x / (2 * EARTH_RADIUS_KM)
        north = y / (2 * EARTH_RADIUS_KM)
        local = unit(np.stack([2 * east, 2 * north, 1 - east**2 - north**2], axis=-1))
        return to_degrees(local @ self._axes)


class SimulatedSwath:
    """A window of the descending pass whose middle sees a place from a `column` of the full swath (0 to 4864).

    Rows run south and columns east. `date` is the local solar one. `binning` is the full-resolution pixels along a
    pixel's side: 1 for WFR, 4 for WRR.
    """

    def __init__(
        self, latitude: float, longitude: float, date: int, column: float, shape: tuple[int, int], binning: int
    ) -> None:
        self.rows, self.columns = shape
        self.binning = binning
        self.pixel_km = binning * (ALONG_M + ACROSS_M) / 2000
        self.tie_step = 64 // binning
        self.tie_columns = np.arange(0, self.columns - 1 + self.tie_step, self.tie_step)  # To the edge, or past it.
        self._centre_offset_km = (column - _NADIR_COLUMN) * ACROSS_M / 1000  # East of the track.
        self.node_day = 0.0  # When the orbit began, at its ascending node.

        def centre_at(phase: float) -> tuple[np.ndarray, np.ndarray]:
            self._centre_phase = phase  # The share of the orbit that has been flown at the middle row.
            middle = (np.array([(size - 1) / 2]) for size in shape)
            return to_degrees(self.ground(*middle)[0, 0])

        phase = brentq(lambda phase: centre_at(phase)[0] - latitude, 0.25, 0.75)
        # The orbit is fixed to the sun, so a later start moves the whole track west by 360 degrees a day.
        delay = (centre_at(phase)[1] - longitude) / 360
        self.node_day = date + float(delay - np.floor(delay + phase * ORBIT_DAYS + longitude / 360))

    def day(self, row: np.ndarray | float) -> np.ndarray:
        return self.node_day + self._phase(row) * ORBIT_DAYS

    def nadir(self, row: np.ndarray) -> np.ndarray:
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
        angle = np.arctan2(np.sin(arc), ORBIT_RADIUS - np.cos(arc))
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
        return (self._centre_offset_km + across_km) / EARTH_RADIUS_KM

    def _phase(self, row: np.ndarray | float) -> np.ndarray:
        row_days = self.binning * ROW_MICROSECONDS / 86400e6
        return self._centre_phase + (np.asarray(row) - (self.rows - 1) / 2) * row_days / ORBIT_DAYS


def sun_direction(day: np.ndarray) -> np.ndarray:
    anomaly = np.radians(357.035 + 0.9856003 * day)
    mean_longitude = np.radians(279.967 + 0.9856474 * day)
    ecliptic = mean_longitude + np.radians(1.915) * np.sin(anomaly)
    tilt = np.radians(23.44)
    ascension = np.arctan2(np.cos(tilt) * np.sin(ecliptic), np.cos(ecliptic))
    declination = np.arcsin(np.sin(tilt) * np.sin(ecliptic))
    longitude = 180 - 360 * (day % 1) + np.degrees(ascension - mean_longitude)
    return unit(on_sphere(longitude, np.degrees(declination)))


class PlannedOverpass(NamedTuple):
    satellite: str  # "A" or "B"
    swath: SimulatedSwath
    cloud: float  # Share of the frame.
    is_clearest: bool


def midsummer(latitude: float, year: int = _LAST_YEAR) -> float:
    """The middle of the growing season."""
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
        swath = SimulatedSwath(latitude, longitude, date, column, shape, binning)
        overpasses.append(PlannedOverpass("AB"[index % 2], swath, float(clouds[index]), index == int(clouds.argmin())))
    return overpasses


def _dates(settings: SimulationSettings, rng: np.random.Generator) -> list[int]:
    """Distinct days spread over one or more growing seasons, which are shorter near the poles."""
    season_days = int(np.interp(abs(settings.latitude), [45, 75], [160, 70]))
    seasons = np.array_split(np.arange(settings.scenes), np.ceil(settings.scenes / _SCENES_PER_SEASON))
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
