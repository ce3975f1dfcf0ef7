"""Where a model's sampled lakes are, so that each one's correction applies there and nowhere else."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import scipy
import shapely
import xarray as xr
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from chla.flags import is_clear
from chla.geography import WGS84, on_sphere, wrapped
from chla.lakes import Lake
from chla.model.card import KnownLake
from chla.model.correction import FAR_AWAY, NEW_LAKE
from chla.scenes.positions import SwathLocator
from chla.scenes.windows import read_patches, window_around

#: One name this far apart, in m, is two lakes. It is also how far a correction follows open water from a sample.
NAMESAKE_M = 50_000.0
#: Further than this from every sample, in m, other water and air are to be expected, and no calibration applies.
REGION_REACH_M = 500_000.0
_SITE_REACH_M = 1000.0
_CELL_DEGREES = 0.01  # Of latitude: 1.1 km.
_CELL_RADIUS_M = 800.0
_SHORE_M = 400.0
_SAME_PIXEL_M = 50.0
_DEGREE_M = 111_000.0


def name_key(name: str) -> str:
    """A lake's name without letter case or extra spaces."""
    return " ".join(name.casefold().split())


def is_everywhere(lakes: tuple[KnownLake, ...]) -> bool:
    """Whether these are the one lake of a table that gave no names and no positions."""
    return len(lakes) == 1 and not lakes[0].name and not lakes[0].sites


def lake_by_outline(name: str, lake: Lake) -> KnownLake:
    """A lake known by its outline: simplified, grown to take in the shore's pixels, and with no seam at 180 degrees."""
    grown = lake.coarse_outline.simplify(50).buffer(_SHORE_M, 2).simplify(100).segmentize(5000)
    outline = Lake(name, grown, lake.crs).outline_in(WGS84)
    start = shapely.get_coordinates(outline)[0, 0]
    unbroken = shapely.transform(outline, lambda x, y: (start + wrapped(x - start), y), interleaved=False)
    middle = Lake(name, lake.outline.representative_point(), lake.crs).outline_in(WGS84)
    sites = shapely.get_coordinates(middle).round(4).tolist()
    return KnownLake(name=name, sites=sites, outline=shapely.to_wkt(unbroken, rounding_precision=4))


def lake_by_cells(name: str, longitude: np.ndarray, latitude: np.ndarray) -> KnownLake:
    """A lake known by the cells, at least 1 km wide, that hold its samples. Positions may be NaN."""
    is_placed = np.isfinite(longitude)
    rows = np.rint(latitude[is_placed] / _CELL_DEGREES) * _CELL_DEGREES
    widths = _CELL_DEGREES / np.cos(np.radians(rows)).clip(0.01)
    columns = np.rint(longitude[is_placed] / widths) * widths
    sites = np.unique(np.column_stack([wrapped(columns), rows]).round(4), axis=0)
    return KnownLake(name=name, sites=sites.tolist(), site_error=_CELL_RADIUS_M)


def region_cells(longitude: ArrayLike, latitude: ArrayLike) -> tuple[tuple[int, int], ...]:
    """The distinct positions in whole degrees, of those that are not NaN."""
    positions = np.column_stack([np.rint(longitude), np.rint(latitude)])
    cells = np.unique(positions[np.isfinite(positions).all(1)], axis=0)
    return tuple((int(east), int(north)) for east, north in cells)


def is_far(longitude: np.ndarray, latitude: np.ndarray, cells: tuple[tuple[int, int], ...]) -> np.ndarray:
    """Whether each position, in whole degrees, is beyond the reach of `region_cells`. No unknown position is."""
    is_placed = np.isfinite(longitude + latitude)
    result = np.zeros(longitude.shape, bool)
    if cells and is_placed.any():
        # Millions of pixels share a few whole degrees, so only those are measured.
        east = np.rint(longitude[is_placed]).astype(np.int32) % 360
        north = np.rint(latitude[is_placed]).astype(np.int32) + 90
        degree_of_pixel, degrees = pd.factorize(north * 360 + east)
        distances, _ = KDTree(on_sphere(*np.transpose(cells))).query(on_sphere(degrees % 360, degrees // 360 - 90))
        result[is_placed] = (distances > REGION_REACH_M)[degree_of_pixel]
    return result


@dataclass(frozen=True)
class LakeIndex:
    """Finds lake numbers, which index `lakes`. A model whose table told no lakes apart has one, which is everywhere.

    Attributes:
        cells: The model's `region_cells`.
        waters: Rows of (longitude, latitude, lake number) for pixels that `in_scene` has joined to a lake.
    """

    lakes: tuple[KnownLake, ...]
    cells: tuple[tuple[int, int], ...] = ()
    waters: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))

    def at(self, longitude: np.ndarray, latitude: np.ndarray) -> np.ndarray:
        """The lake at each position, of any shape: by outline where there is one, else by nearness to a site."""
        lon = longitude.ravel()
        lat = latitude.ravel()
        numbers = np.where(is_far(lon, lat, self.cells), FAR_AWAY, self._elsewhere)
        self._mark_near(numbers, lon, lat, self._sites[~self._is_outlined], _SITE_REACH_M)
        self._mark_near(numbers, lon, lat, self.waters, _SAME_PIXEL_M)
        if self._outlines:
            south_first = np.argsort(lat)
            rising = lat[south_first]
            for number, outline in self._outlines.items():
                west, south, east, north = outline.bounds
                start, stop = np.searchsorted(rising, np.array([south, north], rising.dtype))
                rows = south_first[start:stop]
                middle = (west + east) / 2
                x = middle + wrapped(lon[rows] - middle)
                if len(rows):  # contains_xy builds an index inside the geometry, which threads must not share.
                    numbers[rows[shapely.contains_xy(copy(outline), x, lat[rows])]] = number
        return numbers.reshape(longitude.shape)

    def of_rows(self, names: Iterable[str], longitude: np.ndarray, latitude: np.ndarray) -> np.ndarray:
        """The lake of each row of a table: by name unless the position contradicts it, else by position."""
        numbers = self.at(longitude, latitude)
        keys = np.array([name_key(name) for name in names], str)
        for key, rows in pd.Series(keys).groupby(keys).indices.items():
            if not (namesakes := self._by_name.get(key)):
                continue
            is_placed = np.isfinite(longitude[rows] + latitude[rows])
            found = numbers[rows]
            if len(namesakes) == 1:
                found[~is_placed | (not self.lakes[namesakes[0]].sites)] = namesakes[0]
            if is_placed.any():
                sites = self._sites[np.isin(self._sites[:, 2], namesakes)]
                self._mark_near(found, longitude[rows], latitude[rows], sites, NAMESAKE_M)
            numbers[rows] = found
        # A pond with a name of its own is not the sampled lake next door.
        known_by_name = [number for number, lake in enumerate(self.lakes) if lake.name and not lake.outline]
        has_other_name = (keys != "") & ~np.isin(keys, list(self._by_name))
        return np.where(np.isin(numbers, known_by_name) & has_other_name, NEW_LAKE, numbers)

    def of_outline(self, lake: Lake) -> int | None:
        """The lake number of all that an outline holds, or None if positions must decide."""
        lon, lat, _ = self._sites.T
        near = self._sites[_near_box(lon, lat, np.column_stack(lake.footprint), _SITE_REACH_M)]
        inside = np.unique(near[lake.contains(near[:, 0], near[:, 1]), 2])
        if len(inside) > 1:
            return None
        # A site may lie just outside its lake, or even in the next, so a name goes first.
        for number in self._by_name.get(name_key(lake.name), []):
            if number in near[:, 2] or not (self.lakes[number].sites or len(inside)):
                return number
        if len(inside):
            return int(inside[0])
        if self._outlines or any(self.lakes[int(number)].site_error for number in near[:, 2]):
            return None
        return FAR_AWAY if is_far(*lake.footprint, self.cells).all() else self._elsewhere

    def in_scene(self, scene: xr.Dataset) -> "LakeIndex":
        """With the clear water of a scene that joins the sites of lakes that have no outline."""
        sites = self._sites[~self._is_outlined]
        if not len(sites):
            return self
        locator = SwathLocator.of(scene)
        pixels = locator.locate(sites[:, 0], sites[:, 1])[0]
        reach = NAMESAKE_M / locator.pixel_size
        windows = {}
        for number in np.unique(sites[:, 2]):
            own = pixels[sites[:, 2] == number]
            if window := window_around(scene, locator, np.concatenate([own - reach, own + reach])):
                windows[number] = window
        waters = [self.waters]
        for number, patch in read_patches(scene, [], windows):
            own = sites[sites[:, 2] == number]
            is_water = is_clear(patch.flag)
            bodies = scipy.ndimage.label(is_water)[0][is_water]
            lon = patch.longitude[is_water]
            lat = patch.latitude[is_water]
            near = np.flatnonzero(_near_box(lon, lat, own, _SITE_REACH_M))
            if len(near):
                distance, nearest = KDTree(on_sphere(lon[near], lat[near])).query(on_sphere(own[:, 0], own[:, 1]))
                is_touching = distance < 1.5 * locator.pixel_size + self.lakes[int(number)].site_error
                joined = np.isin(bodies, bodies[near[nearest[is_touching]]])
                waters.append(np.column_stack([lon[joined], lat[joined], np.full(joined.sum(), number)]))
        return LakeIndex(self.lakes, self.cells, self._shared_out(np.concatenate(waters), sites))

    @staticmethod
    def _shared_out(waters: np.ndarray, sites: np.ndarray) -> np.ndarray:
        """Water that joins several sampled lakes goes to the one with the nearest site."""
        distance = np.empty(len(waters))
        for number in np.unique(waters[:, 2]):
            own = sites[sites[:, 2] == number]
            rows = waters[:, 2] == number
            distance[rows] = KDTree(on_sphere(*own.T[:2])).query(on_sphere(*waters[rows].T[:2]))[0]
        nearest_first = waters[np.argsort(distance)[: (distance < NAMESAKE_M).sum()]]
        _, first_of_pixel = np.unique(nearest_first[:, 0] + 1j * nearest_first[:, 1], return_index=True)
        return nearest_first[first_of_pixel]

    @staticmethod
    def _mark_near(numbers: np.ndarray, lon: np.ndarray, lat: np.ndarray, points: np.ndarray, reach: float) -> None:
        """Give positions within `reach` m of one of the points (longitude, latitude, number) its number."""
        rows = np.flatnonzero(_near_box(lon, lat, points, reach)) if len(points) else np.empty(0, int)
        if len(rows):
            tree = KDTree(on_sphere(points[:, 0], points[:, 1]), balanced_tree=False)
            distance, nearest = tree.query(on_sphere(lon[rows], lat[rows]), distance_upper_bound=reach)
            numbers[rows[distance <= reach]] = points[nearest[distance <= reach], 2]

    @property
    def _elsewhere(self) -> int:
        return 0 if is_everywhere(self.lakes) else NEW_LAKE

    @cached_property
    def _sites(self) -> np.ndarray:
        """Rows of (longitude, latitude, lake number)."""
        rows = [(*site, number) for number, lake in enumerate(self.lakes) for site in lake.sites]
        return np.array(rows).reshape(-1, 3)

    @cached_property
    def _is_outlined(self) -> np.ndarray:
        return np.isin(self._sites[:, 2], list(self._outlines))

    @cached_property
    def _outlines(self) -> dict[int, shapely.Geometry]:
        return {number: shapely.from_wkt(lake.outline) for number, lake in enumerate(self.lakes) if lake.outline}

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        keys = pd.Series([name_key(lake.name) for lake in self.lakes], dtype=str)
        return {key: numbers.tolist() for key, numbers in keys.groupby(keys).indices.items() if key}


def _near_box(lon: np.ndarray, lat: np.ndarray, points: np.ndarray, reach: float) -> np.ndarray:
    """Whether positions are within `reach` m of the box around points (longitude, latitude, ...)."""
    south = points[:, 1].min() - reach / _DEGREE_M
    north = points[:, 1].max() + reach / _DEGREE_M
    slack = reach / _DEGREE_M / np.cos(np.radians(min(max(-south, north), 89.9)))
    east = wrapped(points[:, 0] - points[0, 0])
    middle = float(points[0, 0] + (east.min() + east.max()) / 2)
    return (lat >= south) & (lat <= north) & (np.abs(wrapped(lon - middle)) <= np.ptp(east) / 2 + slack)
