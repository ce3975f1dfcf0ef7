"""Where a model's sampled lakes are, so that each one's correction applies there and nowhere else."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import scipy
import shapely
import xarray as xr
from scipy.spatial import KDTree

from chla.flags import is_clear
from chla.geography import WGS84, on_sphere, wrapped
from chla.lakes import Lake
from chla.model.card import KnownLake
from chla.model.correction import NEW_LAKE
from chla.scenes.locator import SwathLocator
from chla.scenes.windows import read_patches, window_around

#: One name this far apart, in m, is two lakes. It is also how far a correction follows open water from a sample.
NAMESAKE_M = 50_000.0
_SITE_REACH_M = 1000.0
_SHORE_M = 400.0
_SAME_PIXEL_M = 50.0
_DEGREE_M = 111_000.0


def name_key(name: str) -> str:
    """A lake's name without letter case or extra spaces."""
    return " ".join(name.casefold().split())


def is_everywhere(lakes: tuple[KnownLake, ...]) -> bool:
    """Whether these are the one lake of a table that gave no names and no positions."""
    return len(lakes) == 1 and not lakes[0].name and not lakes[0].sites


def outline_text(lake: Lake) -> str:
    """An outline as WKT in degrees, with no seam at 180, simplified, and grown to take in the shore's pixels."""
    outline = Lake(
        lake.name, lake.coarse_outline.simplify(50).buffer(_SHORE_M, 2).simplify(100).segmentize(5000), lake.crs
    ).outline_in(WGS84)
    start = shapely.get_coordinates(outline)[0, 0]
    whole = shapely.transform(outline, lambda x, y: (start + wrapped(x - start), y), interleaved=False)
    return shapely.to_wkt(whole, rounding_precision=4)


@dataclass(frozen=True)
class Atlas:
    """Finds lake numbers, which index `lakes`. A model whose table told no lakes apart has one, which is everywhere.

    Attributes:
        waters: Rows of (longitude, latitude, lake number) for pixels that `in_scene` has joined to a lake.
    """

    lakes: tuple[KnownLake, ...]
    waters: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))

    def at(self, longitude: np.ndarray, latitude: np.ndarray) -> np.ndarray:
        """The lake at each position, of any shape: by outline where there is one, else by nearness to a sample."""
        lon, lat = longitude.ravel(), latitude.ravel()
        numbers = np.full(lon.shape, self._elsewhere)
        self._mark_near(numbers, lon, lat, self._sites[~self._is_outlined], _SITE_REACH_M)
        self._mark_near(numbers, lon, lat, self.waters, _SAME_PIXEL_M)
        if self._outlines:
            south_first = np.argsort(lat)
            rising = lat[south_first]
            for number, outline in self._outlines.items():
                west, south, east, north = outline.bounds
                rows = south_first[slice(*np.searchsorted(rising, np.array([south, north], rising.dtype)))]
                x = (west + east) / 2 + wrapped(lon[rows] - (west + east) / 2)
                if len(rows):  # contains_xy builds an index inside the geometry, which threads must not share.
                    numbers[rows[shapely.contains_xy(copy(outline), x, lat[rows])]] = number
        return numbers.reshape(longitude.shape)

    def of_rows(self, names: Iterable[str], longitude: np.ndarray, latitude: np.ndarray) -> np.ndarray:
        """The lake of each row of a table: by name unless the position contradicts it, else by position."""
        numbers, keys = self.at(longitude, latitude), np.array([name_key(name) for name in names], str)
        order = np.argsort(keys)
        for key, namesakes in self._by_name.items():
            rows = order[np.searchsorted(keys, key, "left", order) : np.searchsorted(keys, key, "right", order)]
            placed = np.isfinite(longitude[rows] + latitude[rows])
            if len(namesakes) == 1:
                numbers[rows[~placed | (not self.lakes[namesakes[0]].sites)]] = namesakes[0]
            sites = self._sites[np.isin(self._sites[:, 2], namesakes)] if placed.any() else self._sites[:0]
            found = numbers[rows]
            self._mark_near(found, longitude[rows], latitude[rows], sites, NAMESAKE_M)
            numbers[rows] = found
        # A pond with a name of its own is not the sampled lake next door.
        named = np.array([bool(lake.name) and not lake.outline for lake in self.lakes] + [False])[numbers]
        return np.where(named & (keys != "") & ~np.isin(keys, list(self._by_name)), NEW_LAKE, numbers)

    def of_outline(self, lake: Lake) -> int | None:
        """The sampled lake that an outline stands for, or None if positions must decide."""
        near = self._sites[_near_box(self._sites[:, 0], self._sites[:, 1], np.column_stack(lake.footprint), 1000)]
        inside = near[lake.contains(near[:, 0], near[:, 1])]
        if len(numbers := np.unique(inside[:, 2])):
            return int(numbers[0]) if len(numbers) == 1 else None
        for number in self._by_name.get(name_key(lake.name), []):
            if not self.lakes[number].sites or number in near[:, 2]:  # Samples from a jetty may lie just outside.
                return number
        return None if self._outlines else self._elsewhere

    def in_scene(self, scene: xr.Dataset) -> "Atlas":
        """With the clear water of a scene that joins the samples of lakes that have no outline."""
        sites = self._sites[~self._is_outlined]
        if not len(sites):
            return self
        locator = SwathLocator.of(scene)
        pixels, reach = locator.locate(sites[:, 0], sites[:, 1])[0], NAMESAKE_M / locator.pixel_size
        windows = {}
        for number in np.unique(sites[:, 2]):
            own = pixels[sites[:, 2] == number]
            if window := window_around(scene, locator, np.concatenate([own - reach, own + reach])):
                windows[number] = window
        waters = [self.waters]
        for number, patch in read_patches(scene, [], windows):
            bodies = scipy.ndimage.label(is_clear(patch.flag))[0]
            bodies, lon, lat = (layer[bodies > 0] for layer in (bodies, patch.longitude, patch.latitude))
            near = np.flatnonzero(_near_box(lon, lat, sites[sites[:, 2] == number], _SITE_REACH_M))
            if len(near):
                tree, own = KDTree(on_sphere(lon[near], lat[near])), sites[sites[:, 2] == number]
                distance, nearest = tree.query(on_sphere(own[:, 0], own[:, 1]))
                joined = np.isin(bodies, bodies[near[nearest[distance < 1.5 * locator.pixel_size]]])
                waters.append(np.column_stack([lon[joined], lat[joined], np.full(joined.sum(), number)]))
        return Atlas(self.lakes, self._shared_out(np.concatenate(waters), sites))

    @staticmethod
    def _shared_out(waters: np.ndarray, sites: np.ndarray) -> np.ndarray:
        """Water that joins several sampled lakes goes to the one with the nearest sample."""
        distance = np.empty(len(waters))
        for number in np.unique(waters[:, 2]):
            own, rows = sites[sites[:, 2] == number], waters[:, 2] == number
            distance[rows] = KDTree(on_sphere(*own.T[:2])).query(on_sphere(*waters[rows].T[:2]))[0]
        nearest_first = waters[np.argsort(distance)[: (distance < NAMESAKE_M).sum()]]
        return nearest_first[np.unique(nearest_first[:, 0] + 1j * nearest_first[:, 1], return_index=True)[1]]

    @staticmethod
    def _mark_near(numbers: np.ndarray, lon: np.ndarray, lat: np.ndarray, points: np.ndarray, reach: float) -> None:
        """Give positions within `reach` m of one of the points (longitude, latitude, number) its number."""
        if len(points) and len(rows := np.flatnonzero(_near_box(lon, lat, points, reach))):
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
        numbers: dict[str, list[int]] = {}
        for number, lake in enumerate(self.lakes):
            if lake.name:
                numbers.setdefault(name_key(lake.name), []).append(number)
        return numbers


def _near_box(lon: np.ndarray, lat: np.ndarray, points: np.ndarray, reach: float) -> np.ndarray:
    """Whether positions are within `reach` m of the box around points (longitude, latitude, ...)."""
    south, north = points[:, 1].min() - reach / _DEGREE_M, points[:, 1].max() + reach / _DEGREE_M
    slack = reach / _DEGREE_M / np.cos(np.radians(min(max(-south, north), 89.9)))
    east = wrapped(points[:, 0] - points[0, 0])
    middle, half = points[0, 0] + (east.min() + east.max()) / 2, np.ptp(east) / 2 + slack
    return (lat >= south) & (lat <= north) & (np.abs(wrapped(lon - float(middle))) <= half)
