"""Where a model's sampled lakes are, so that each one's correction applies there and nowhere else."""

from collections.abc import Iterable
from copy import copy
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import scipy
import shapely
from numpy.typing import ArrayLike

from chla.flags import is_clear
from chla.geography import on_sphere, wrapped
from chla.lakes import Lake
from chla.model.card import KnownLake
from chla.model.correction import FAR_AWAY, NEW_LAKE

if TYPE_CHECKING:
    import xarray as xr

#: One name this far apart, in m, is two lakes. It is also how far a correction follows open water from a sample.
NAMESAKE_M = 50_000.0
#: Further than this from every sample, in m, other water and air are to be expected, and no calibration applies.
REGION_REACH_M = 500_000.0
_SITE_REACH_M = 1000.0
_SAME_PIXEL_M = 50.0
_DEGREE_M = 111_000.0


def name_key(name: str) -> str:
    """A lake's name without letter case or extra spaces."""
    return " ".join(name.casefold().split())


def is_everywhere(lakes: tuple[KnownLake, ...]) -> bool:
    """Whether these are the one lake of a table that gave no names and no positions."""
    return len(lakes) == 1 and not lakes[0].name and not lakes[0].sites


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
        degree_of_pixel = north * 360 + east
        degrees = np.flatnonzero(np.bincount(degree_of_pixel))
        points = on_sphere(degrees % 360, degrees // 360 - 90)
        distances = np.min([np.linalg.norm(points - cell, axis=1) for cell in on_sphere(*np.transpose(cells))], axis=0)
        result[is_placed] = np.isin(degree_of_pixel, degrees[distances > REGION_REACH_M])
    return result


class LakeIndex:
    """Finds lake numbers, which index `lakes`. `cells` are the model's `region_cells`."""

    def __init__(self, lakes: tuple[KnownLake, ...], cells: tuple[tuple[int, int], ...] = ()) -> None:
        self.lakes = lakes
        self.cells = cells
        self._elsewhere = 0 if is_everywhere(lakes) else NEW_LAKE
        self._outlines = {number: shapely.from_wkt(lake.outline) for number, lake in enumerate(lakes) if lake.outline}
        self._by_name: dict[str, list[int]] = {}
        for number, lake in enumerate(lakes):
            if key := name_key(lake.name):
                self._by_name.setdefault(key, []).append(number)
        # These three have rows of (longitude, latitude, lake number). `in_scene` finds the waters.
        self._sites = np.reshape([(*site, number) for number, lake in enumerate(lakes) for site in lake.sites], (-1, 3))
        self._sites_without_outline = self._sites[~np.isin(self._sites[:, 2], list(self._outlines))]
        self._waters = np.empty((0, 3))

    def at(self, longitude: np.ndarray, latitude: np.ndarray) -> np.ndarray:
        """The lake at each position, of any shape: by outline where there is one, else by nearness to a site."""
        lon = longitude.ravel()
        lat = latitude.ravel()
        numbers = np.where(is_far(lon, lat, self.cells), FAR_AWAY, self._elsewhere)
        _mark_near(numbers, lon, lat, self._sites_without_outline, _SITE_REACH_M)
        _mark_near(numbers, lon, lat, self._waters, _SAME_PIXEL_M)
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
            sites = self._sites[np.isin(self._sites[:, 2], namesakes)]
            _mark_near(found, longitude[rows], latitude[rows], sites, NAMESAKE_M)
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

    def in_scene(self, scene: "xr.Dataset") -> "LakeIndex":
        """With the clear water of a scene that joins the sites of lakes that have no outline."""
        from chla.scenes.positions import SwathLocator  # These load xarray, which tables do without.
        from chla.scenes.windows import read_patches, window_around

        sites = self._sites_without_outline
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
        waters = [np.empty((0, 4))]  # The last column is the distance from the lake's sites.
        for number, patch in read_patches(scene, [], windows):
            own = sites[sites[:, 2] == number]
            is_water = is_clear(patch.flag)
            bodies = scipy.ndimage.label(is_water)[0][is_water]
            water = np.column_stack([patch.longitude[is_water], patch.latitude[is_water], np.full(len(bodies), number)])
            near = np.flatnonzero(_near_box(water[:, 0], water[:, 1], own, _SITE_REACH_M))
            if len(near):
                distance, nearest = _nearest(water[near], own[:, 0], own[:, 1])
                is_touching = distance < 1.5 * locator.pixel_size + self.lakes[int(number)].site_error
                sampled_bodies = bodies[near[nearest[is_touching]]]
                joined = water[np.isin(bodies, sampled_bodies)]
                waters.append(np.column_stack([joined, _nearest(own, joined[:, 0], joined[:, 1])[0]]))
        # Water that joins several sampled lakes goes to the one with the nearest site.
        found = np.concatenate(waters)
        found = found[found[:, 3] < NAMESAKE_M]
        nearest_first = found[np.argsort(found[:, 3], kind="stable"), :3]
        positions = nearest_first[:, 0] + 1j * nearest_first[:, 1]
        index = copy(self)
        index._waters = nearest_first[np.unique(positions, return_index=True)[1]]
        return index


def _nearest(points: np.ndarray, lon: np.ndarray, lat: np.ndarray, reach: float = np.inf) -> tuple[np.ndarray, ...]:
    """How far in m each position is from the nearest of some points (longitude, latitude, ...), and which that is."""
    tree = scipy.spatial.KDTree(on_sphere(points[:, 0], points[:, 1]), balanced_tree=False)
    return tree.query(on_sphere(lon, lat), distance_upper_bound=reach)


def _mark_near(numbers: np.ndarray, lon: np.ndarray, lat: np.ndarray, points: np.ndarray, reach: float) -> None:
    """Give positions within `reach` m of one of the points (longitude, latitude, number) its number."""
    rows = np.flatnonzero(_near_box(lon, lat, points, reach)) if len(points) else np.empty(0, int)
    if len(rows):
        distance, nearest = _nearest(points, lon[rows], lat[rows], reach)
        numbers[rows[distance <= reach]] = points[nearest[distance <= reach], 2]


def _near_box(lon: np.ndarray, lat: np.ndarray, points: np.ndarray, reach: float) -> np.ndarray:
    """Whether positions are within `reach` m of the box around points (longitude, latitude, ...)."""
    south = points[:, 1].min() - reach / _DEGREE_M
    north = points[:, 1].max() + reach / _DEGREE_M
    slack = reach / _DEGREE_M / np.cos(np.radians(min(max(-south, north), 89.9)))
    east = wrapped(points[:, 0] - points[0, 0])
    middle = float(points[0, 0] + (east.min() + east.max()) / 2)
    return (lat >= south) & (lat <= north) & (np.abs(wrapped(lon - middle)) <= np.ptp(east) / 2 + slack)
