"""Positions on the Earth. Pairs are always (longitude, latitude) or (easting, northing)."""

from functools import lru_cache
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike
from pyproj import CRS, Transformer
from shapely import affinity

EARTH_RADIUS_M = 6_371_000.0
WGS84 = "EPSG:4326"


@lru_cache(maxsize=256)
def transformer(source: str, target: str) -> Transformer:
    """A transformer between two CRSs, taking and giving x before y whatever their own axis order."""
    return Transformer.from_crs(source, target, always_xy=True)


@lru_cache(maxsize=256)
def metres_per_unit(crs: str) -> float:
    """The length of a projected CRS's unit."""
    return CRS.from_user_input(crs).axis_info[0].unit_conversion_factor


def projected(geometry: shapely.Geometry, source: str, target: str) -> shapely.Geometry:
    """A geometry in another CRS, prepared for many tests."""
    if source != target:
        geometry = shapely.transform(geometry, transformer(source, target).transform, interleaved=False)
    shapely.prepare(geometry)
    return geometry


def position_label(longitude: float, latitude: float) -> str:
    """A position to about 100 m, as '45.940N 19.880E'."""
    return f"{abs(latitude):.3f}{'S' if latitude < 0 else 'N'} {abs(longitude):.3f}{'W' if longitude < 0 else 'E'}"


def utm_zone(longitude: float, latitude: float) -> str:
    """The WGS 84 UTM zone of a position, as 'EPSG:32632'."""
    return f"EPSG:{(32601 if latitude >= 0 else 32701) + int((longitude + 180) % 360 // 6)}"


def wrapped(degrees: Any) -> Any:
    """An array or series of longitudes, or of differences of them, brought within 180 degrees of zero."""
    return degrees - 360 * np.rint(degrees / 360)


def on_sphere(longitude: ArrayLike, latitude: ArrayLike) -> np.ndarray:
    """Earth-centred positions in m, shape (..., 3). They have no seam at 180 degrees or the poles."""
    lon = np.radians(np.asarray(longitude, np.float64))  # Each step below is much slower on a pandas Series.
    lat = np.radians(np.asarray(latitude, np.float64))
    return EARTH_RADIUS_M * np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], -1)


def known_on_sphere(longitude: ArrayLike, latitude: ArrayLike) -> np.ndarray:
    """Like `on_sphere`, for the positions that are not NaN, as shape (points, 3)."""
    points = on_sphere(longitude, latitude).reshape(-1, 3)
    return points[np.isfinite(points).all(1)]


def middle_of(points: np.ndarray) -> tuple[float, float]:
    """Longitude and latitude of the middle of Earth-centred positions, shape (points, 3)."""
    x, y, z = points.mean(0)
    return float(np.degrees(np.arctan2(y, x))), float(np.degrees(np.arctan2(z, np.hypot(x, y))))


def distance_between(one: tuple[float, float], other: tuple[float, float]) -> float:
    """The straight distance in m between two positions."""
    return float(np.linalg.norm(on_sphere(*one) - on_sphere(*other)))


def cut_at_180(unbroken: shapely.Geometry) -> shapely.Polygon | shapely.MultiPolygon:
    """An outline in degrees, anticlockwise, and cut in two if it runs on beyond 180."""
    world = shapely.box(-180, -90, 180, 90)
    parts = shapely.get_parts([affinity.translate(unbroken, turn) & world for turn in (-360, 0, 360)])
    parts = [part for part in parts if part.area]
    return shapely.orient_polygons(parts[0] if len(parts) == 1 else shapely.MultiPolygon(parts))
