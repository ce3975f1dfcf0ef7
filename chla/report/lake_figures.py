"""The figures of the lakes' pages: where the marks of charts and of the overview go, and pictures of overpasses."""

import math
import os
import re
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from PIL import Image
from scipy import ndimage

from chla.cache import Cache
from chla.flags import Flag, has, is_clear
from chla.geography import EARTH_RADIUS_M, WGS84, middle_of, on_sphere, position_label, transformer, wrapped
from chla.lognormal import PiecewiseLognormal
from chla.maps import QUICK_LOOK
from chla.maps.colours import BLOOM, LAND, colour_indices, palette
from chla.maps.stored import StoredMap, true_colour
from chla.summaries.observations import Observation, Visit
from chla.summaries.places import Place, Sample
from chla.summaries.series import LONGEST_GAP
from chla.summaries.week import NormalSeason, Row

_MOST_CELLS = 160  # A side. Pictures of larger lakes show every nth cell.
_NORMAL_STEP = 10  # Days.
_OVERVIEW_ASPECT = 1.5


class Chart:
    """Local days across, in percent of any width, and mg m^-3 upward on a log scale, in pixels.

    The template draws the marks, as a matplotlib figure for each lake and year would take most of the pages' time.

    Attributes:
        rows: Those of a place's rows that lie on the chart. Likewise `samples`.
        normal: The 10 and 90% quantiles of earlier years, as the bounds of a row for every tenth day.
    """

    top = 22
    bottom = 232

    def __init__(
        self, first: date, last: date, rows: Sequence[Row], samples: Sequence[Sample], also_shown: Sequence[float]
    ) -> None:
        self.first = first
        self.days = (last - first).days + 1
        self.rows = [row for row in rows if first <= row["day"] <= last]
        self.samples = [sample for sample in samples if first <= sample.day <= last]
        self.normal: list[Row] = []
        if self.days <= 366:
            season = NormalSeason(rows)
            for day in [*(first + timedelta(number) for number in range(0, self.days - 1, _NORMAL_STEP)), last]:
                if len(usual := season.around(day)):
                    lower, median, upper = np.quantile(usual, [0.1, 0.5, 0.9])
                    self.normal.append({"day": day, "chla_lower": lower, "chla_median": median, "chla_upper": upper})
        # Over many years, single overpasses are drawn without their intervals.
        columns = ("chla_lower", "chla_upper") if self.days <= 366 else ("chla_median",)
        values = [row[name] for row in (*self.rows, *self.normal) for name in columns]
        values += [*also_shown, *(sample.chla for sample in self.samples)]
        values = [value for value in values if value > 0] or [1, 10]
        self._lowest = min(max(min(values), 0.03), 1000) / 1.3
        self._highest = max(min(max(values), 10_000) * 1.3, 3 * self._lowest)

    def x(self, day: date) -> float:
        return round(100 * ((day - self.first).days + 0.5) / self.days, 2)

    def y(self, chla: float) -> float:
        share = math.log(max(chla, self._lowest) / self._lowest) / math.log(self._highest / self._lowest)
        return round(self.bottom - (self.bottom - self.top) * min(share, 1), 1)

    def value_ticks(self) -> list[float]:
        steps = (1, 2, 5) if self._highest < 300 * self._lowest else (1, 3)
        ticks = (step * 10.0**power for power in range(-2, 5) for step in steps)
        return [tick for tick in ticks if self._lowest <= tick <= self._highest]

    def months(self) -> list[date]:
        """The first day of each."""
        days = (self.first + timedelta(number) for number in range(self.days))
        return [day for day in days if day.day == 1]

    def runs(self, rows: Sequence[Row]) -> list[list[Row]]:
        """The rows with an estimate, cut at long gaps."""
        runs: list[list[Row]] = []
        for row in (row for row in rows if row["chla_median"] > 0):
            if not runs or (row["day"] - runs[-1][-1]["day"]).days > LONGEST_GAP:
                runs.append([])
            runs[-1].append(row)
        return runs

    def points(self, rows: Sequence[Row], column: str) -> list[str]:
        return [f"{self.x(row['day'])},{self.y(row[column])}" for row in rows if row[column] > 0]


def overview(places: Sequence[Place]) -> dict[str, Any]:
    """A plain map with north up: each place's position in percent, the lakes' shores, and its width and middle."""
    longitude, latitude, radius = np.transpose([(one.longitude, one.latitude, one.radius) for one in places])
    middle = middle_of(on_sphere(longitude, latitude))

    def flat(longitude: np.ndarray, latitude: np.ndarray) -> np.ndarray:
        """In m to the east and south of the middle, shape (points, 2)."""
        east = wrapped(longitude - middle[0]) * math.cos(math.radians(middle[1]))
        return EARTH_RADIUS_M * np.radians(np.column_stack([east, middle[1] - latitude]))

    centres = flat(longitude, latitude)
    least = (centres - radius[:, None]).min(axis=0)
    most = (centres + radius[:, None]).max(axis=0)
    width = 1.15 * ((most - least) * (1, _OVERVIEW_ASPECT)).max()

    def percent(points: np.ndarray) -> list:
        return (50 + 100 * (points - (least + most) / 2) * (1, _OVERVIEW_ASPECT) / width).round(2).tolist()

    shores = []
    for lake in {place.lake for place in places if place.lake and not place.site and place.radius > width / 200}:
        for ring in shapely.get_rings(shapely.get_parts(lake.coarse_outline.simplify(width / 1000))):
            degrees = transformer(lake.crs, WGS84).transform(*shapely.get_coordinates(ring).T)
            shores.append("M" + " ".join(f"{x},{y}" for x, y in percent(flat(*degrees))) + "z")
    positions = dict(zip(places, percent(centres), strict=True))
    return {"positions": positions, "shores": sorted(shores), "km": width / 1000, "middle": position_label(*middle)}


class Pictures:
    """The pictures in the pages' folder. Each is named by a digest of what it shows, so a rerun draws only new ones."""

    def __init__(self, pages: Path, interval: float, cache: Cache) -> None:
        self._pages = pages
        self._levels = [0.5, (1 - interval) / 2, (1 + interval) / 2]
        self._cache = cache
        self._wanted: set[str] = set()

    def of(self, one: Observation) -> tuple[str | None, str | None]:
        """Addresses in the pages' folder: of the median, lower and upper bound side by side, and of true colour."""
        estimates, colour = (name if name in self._wanted else None for name in self._names(one))
        return estimates, colour

    def add(self, one: Observation, visit: Visit) -> None:
        if one.cells or one.bloom_area_km2:
            estimates, colour = self._names(one)
            self._update(estimates, lambda: self._estimates(visit))
            self._update(colour, lambda: _true_colour(visit))

    def copy_of(self, composite: StoredMap) -> str | None:
        """The address of a copy of a composite's quick look."""
        original = composite.path.with_suffix(QUICK_LOOK)
        name = f"pictures/composites/{self._cache.key(composite.state)}.png"
        self._update(name, lambda: Image.open(original) if original.exists() else None)
        return name if name in self._wanted else None

    def remove_outdated(self) -> None:
        for folder in self._pages.glob("pictures/*/"):
            for name in os.listdir(folder):  # noqa: PTH208
                is_ours = re.fullmatch(r"[0-9a-f]{32}\.(png|jpg)", name)
                if is_ours and f"pictures/{folder.name}/{name}" not in self._wanted:
                    (folder / name).unlink()

    def _update(self, name: str, draw: Callable[[], Image.Image | None]) -> None:
        path = self._pages / name
        if not self._cache.is_current(path, name):
            if image := draw():
                path.parent.mkdir(parents=True, exist_ok=True)
                image.save(path, quality=90, subsampling=0)
            self._cache.record(path, name)
        if path.exists():
            self._wanted.add(name)

    def _names(self, one: Observation) -> list[str]:
        return [f"pictures/{one.day.year}/{one.key}.{suffix}" for suffix in ("png", "jpg")]

    def _estimates(self, visit: Visit) -> Image.Image:
        values = visit.layers[0][1:]
        water = visit.area.water
        step = math.ceil(max(water.shape) / _MOST_CELLS)
        blooms = water & has(values[-1].astype(np.uint32), Flag.POSSIBLE_SURFACE_BLOOM)
        for axis, size in enumerate(blooms.shape):  # Thinning must not lose a small bloom.
            blooms = np.logical_or.reduceat(blooms, np.arange(0, size, step), axis)
        values = values[:, ::step, ::step]
        flag = values[-1].astype(np.uint32)
        # Each cell is four dots. A bloom is filled where it hides the water, and outlined where it has an estimate.
        dots = _doubled(blooms)
        if blooms.any():
            dots &= _doubled(~is_clear(flag)) | ~ndimage.binary_erosion(dots)
        panels = np.hstack(PiecewiseLognormal(np.log(values[0]), values[1:-1]).quantile(self._levels))
        shades = np.where(np.tile(water[::step, ::step], 3), colour_indices(panels, np.tile(flag, 3)), LAND)
        image = Image.fromarray(np.where(np.tile(dots, 3), BLOOM, _doubled(shades)).astype(np.uint8))
        image.putpalette(palette())
        return image


def _true_colour(visit: Visit) -> Image.Image | None:
    """The part of the best map's picture that shows a place. It is black beyond the map."""
    stored = visit.layers[1][0]
    grid = visit.area.grid
    whole = _picture_of(stored)
    if whole is None or stored.grid.crs != grid.crs:
        return None
    rows, columns = grid.shape
    per_unit = whole.width / (stored.grid.shape[1] * stored.grid.cell)
    left = (grid.west - stored.grid.west) * per_unit
    top = (stored.grid.north - grid.north) * per_unit
    box = (left, top, left + columns * grid.cell * per_unit, top + rows * grid.cell * per_unit)
    step = math.ceil(max(grid.shape) / (2 * _MOST_CELLS))
    size = (math.ceil(columns / step), math.ceil(rows / step))
    return whole.transform(size, Image.Transform.EXTENT, box)


@lru_cache(maxsize=1)  # The lakes of a whole scene come one after another.
def _picture_of(stored: StoredMap) -> Image.Image | None:
    pixels = true_colour(stored)
    return None if pixels is None else Image.fromarray(pixels)


def _doubled(cells: np.ndarray) -> np.ndarray:
    return cells.repeat(2, 0).repeat(2, 1)
