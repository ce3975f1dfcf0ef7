"""Each place as each overpass saw it: from the maps' cells to what is known of the place as a whole."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from chla.cache import Cache
from chla.errors import ChlaError
from chla.flags import Flag, has, is_clear
from chla.geography import on_sphere
from chla.layers import CYANOBACTERIA_INDEX, named_thresholds
from chla.maps.read import MapReader, flags_of
from chla.maps.stacks import Repeats
from chla.maps.stored import DISTRIBUTION_LAYERS, StoredMap, circle_around
from chla.progress import track
from chla.settings import SeriesSettings
from chla.summaries.error_model import WaterEstimate
from chla.summaries.evidence import WITH_DIAGONALS, Cells, bloom_patches, least_cells
from chla.summaries.periods import local_zones
from chla.summaries.places import SEARCH_M, Area, Place
from chla.tables.table import listed

BLOOM = "possible surface bloom"
SEEN = "seen"
ALL_SHORE = "too near the shore"
BARELY_SEEN = "barely seen"
NOT_SEEN = "not seen"
STATUSES = (BLOOM, SEEN, BARELY_SEEN, ALL_SHORE, NOT_SEEN)  # The most telling comes first.

_CAUTIONS = {bit.value: bit.label for bit in Flag if bit < Flag.MASKED_BY_USER and bit != Flag.POSSIBLE_SURFACE_BLOOM}
_CAUTION_SHARE = 0.25  # Of the cells in a mean.


@dataclass(frozen=True, eq=False, slots=True)
class Observation:
    """A place in one overpass.

    Attributes:
        key: A digest of the place, the maps and the settings.
        day: The local day.
        maps: Those that gave cells, best first.
        repeats: How many other maps of the overpass were at hand.
        packed_mean: `mean`, packed. An archive may have a million observations.
        shares_above: The expected share of the seen area above each threshold.
        area_km2: That seen area.
        distance_m: From a site to the middle of the water that stands for it.
        hidden_by: The commonest reason for a blank cell.
    """

    place: Place
    area: Area
    key: str
    day: date
    maps: list[StoredMap]
    repeats: int
    status: str
    packed_mean: list[float] | None
    shares_above: list[float]
    area_km2: float
    is_shore_free: bool
    distance_m: float
    bloom_area_km2: float
    cyanobacteria_index: float
    share_seen: float
    cells: int
    hidden_by: str
    caution: str

    @property
    def time(self) -> datetime:
        return self.maps[0].time

    @property
    def is_calibrated(self) -> bool:
        return self.maps[0]["model_origin"] == "calibrated"

    @property
    def mean(self) -> WaterEstimate | None:
        """Of the place's water, unless too little was seen."""
        return WaterEstimate.unpacked([self.packed_mean]) if self.packed_mean else None


@dataclass
class Visit:
    """The maps of one overpass at a place, best first. They are read only if a cached result will not do."""

    place: Place
    maps: list[StoredMap]
    reader: MapReader

    @property
    def area(self) -> Area:
        return self.place.area_on(self.maps[0].grid.crs, self.maps[0].grid.cell_metres)

    @cached_property
    def layers(self) -> tuple[np.ndarray, list[StoredMap]]:
        """The cyanobacteria index and the distribution layers, shape (7, rows, columns), and the maps used."""
        area = self.area
        return self.reader.overpass(self.maps, area.grid, area.own, (CYANOBACTERIA_INDEX, *DISTRIBUTION_LAYERS))


def observe(
    places: Sequence[Place],
    maps: Sequence[StoredMap],
    settings: SeriesSettings,
    cache: Cache,
    draw: Callable[[Observation, Visit], None] = lambda one, visit: None,
) -> list[Observation]:
    """Each place in each overpass that covers some of it, by place and then by time. Raises if there is none."""
    by_place: dict[Place, list[Observation]] = {place: [] for place in places}
    repeats = Repeats(maps)
    positions = [(place.longitude, place.latitude) for place in places]
    zones = dict(zip(places, local_zones(positions, settings.timezone), strict=True))
    with MapReader() as reader:
        maps_of = _maps_by_place(places, maps, reader)
        groups = [(group, place) for place in places for group in repeats.overpasses(maps_of[place])]
        # The lakes of one file, and of one block of it, are read together.
        groups.sort(key=lambda pair: (pair[0][0].state, round(pair[1].latitude), pair[1].longitude))
        for group, place in track(groups, "Summarising"):
            visit = Visit(place, group, reader)
            key = cache.key(place.digest, *(stored.state for stored in group))
            if facts := cache.value(key, partial(_facts, visit, settings)):
                used = [group[number] for number in facts.pop("used")]
                day = used[0].time.astimezone(zones[place]).date()
                by_place[place].append(Observation(place, visit.area, key, day, used, len(group) - len(used), **facts))
                draw(by_place[place][-1], visit)
    if not any(by_place.values()):
        names = listed(place.name for place in places)
        raise ChlaError(f"{names}: no map covers any of these places. Give the maps of their region.")
    return [one for own in by_place.values() for one in sorted(own, key=lambda one: one.time)]


def _maps_by_place(
    places: Sequence[Place], maps: Sequence[StoredMap], reader: MapReader
) -> dict[Place, list[StoredMap]]:
    """The maps that may cover each place. Position decides, so outlines may be renamed or split after mapping."""
    centres = KDTree(on_sphere([place.longitude for place in places], [place.latitude for place in places]))
    radii = np.array([place.radius for place in places])
    largest = radii.max()
    alike = defaultdict(list)
    for stored in maps:
        alike[stored.grid, stored["lake"]].append(stored)
    maps_of: dict[Place, list[StoredMap]] = defaultdict(list)
    for (grid, lake), members in alike.items():
        longitude, latitude, radius = circle_around(grid)
        centre = on_sphere(longitude, latitude)
        near = np.array(centres.query_ball_point(centre, 1.1 * (radius + largest)), int)
        apart = np.linalg.norm(centres.data[near] - centre, axis=1)
        for number in near[apart < 1.1 * (radius + radii[near])]:
            place = places[number]
            if lake in ("", place.lake_name) or _shares_water(place, members[0], reader):
                maps_of[place] += members
    return maps_of


def _shares_water(place: Place, lake_map: StoredMap, reader: MapReader) -> bool:
    """Whether a place has cells inside the outline that a map was clipped to."""
    area = place.area_on(lake_map.grid.crs, lake_map.grid.cell_metres)
    values = reader.read(lake_map, area.grid, ["flag"])
    return values is not None and bool((area.own & ~has(flags_of(values), Flag.OUTSIDE_LAKE)).any())


def _facts(visit: Visit, settings: SeriesSettings) -> dict[str, Any] | None:
    """The fields of an `Observation` that come from cells, and the numbers of the maps `used`. None if none is."""
    place = visit.place
    area = visit.area
    layers, maps = visit.layers
    if not maps:
        return None
    index = layers[0]
    values = layers[1:]
    least = least_cells(area.grid.cell_metres)
    cell_km2 = (area.grid.cell_metres / 1000) ** 2
    flag = values[-1].astype(np.uint32) | ~area.offshore * Flag.NEAR_SHORE.bits  # A whole scene knows no outline.
    wet = area.water & ~has(flag, Flag.LAND | Flag.OUTSIDE_LAKE)
    counted = _cells_for_site(place, area, flag, wet) if place.site else area.own & ~has(flag, Flag.NEAR_SHORE)
    is_shore_free = _count(counted) >= least
    if not is_shore_free:
        counted = area.own & wet if (area.own & wet).any() else area.own

    flagged = area.water & has(flag, Flag.POSSIBLE_SURFACE_BLOOM)
    bloom = bloom_patches(flagged, least)
    watched = area.own | counted  # With the shore, where scum gathers.
    cells = Cells.of(values, flag, bloom)
    known = counted & cells.known
    seen = counted & is_clear(flag)
    distance = _distance_to_middle(area, counted) if place.site and is_shore_free else np.nan
    if not (is_shore_free or settings.shore_cells):
        status = ALL_SHORE
    elif not known.any():
        status = NOT_SEEN
    else:
        status = BARELY_SEEN if _count(known) < settings.min_seen * _count(counted) else SEEN

    thresholds = named_thresholds(settings).values()
    shares_above = [np.nan] * len(thresholds)
    mean = None
    if status == SEEN:
        estimates, known = cells.without_wild_ones(known, least)
        shares_above = [float(estimates.exceedance(threshold).mean()) for threshold in thresholds]
        # In so small a lake, light from the land reaches every cell, and averaging does not remove it.
        is_small = np.count_nonzero(area.water & ~has(flag, Flag.NEAR_SHORE)) < 3 * least
        sampled_dates = min(stored.sampled_dates for stored in maps)
        water = WaterEstimate.at_cells(estimates, flag[known] | is_small * Flag.NEAR_SHORE.bits, sampled_dates)
        share_known = _count(known) / _count(counted)
        offset = 0 if np.isnan(distance) else distance
        mean = water.area_mean(cells.guessed[known], _count(known) * cell_km2, share_known, offset)
    indices = index[known & np.isfinite(index)]
    return {
        "used": [visit.maps.index(stored) for stored in maps],
        "status": BLOOM if (bloom & watched).any() else status,
        "packed_mean": mean.packed() if mean else None,
        "shares_above": shares_above,
        "area_km2": _count(known) * cell_km2,
        "is_shore_free": is_shore_free,
        "distance_m": round(distance, -1),
        "bloom_area_km2": _count(flagged & watched) * cell_km2,
        "cyanobacteria_index": float(indices.mean()) if mean and 2 * len(indices) > _count(known) else np.nan,
        "share_seen": _count(seen) / _count(counted),
        "cells": _count(seen),
        "hidden_by": _commonest_reason(flag[counted & ~seen]),
        "caution": _cautions(flag[known], cells.guessed[known]),
    }


def _count(cells: np.ndarray) -> int:
    return int(np.count_nonzero(cells))


def _cells_for_site(place: Place, area: Area, flag: np.ndarray, wet: np.ndarray) -> np.ndarray:
    """The shore-free cells within a site's radius or, where those are few, the nearest ones.

    They are chosen whether seen or not, so that cloud does not move a beach across its lake.
    """
    if not place.lake:  # The nearest open water may be another lake's.
        body, _ = ndimage.label(wet & ~has(flag, Flag.OUTSIDE_SWATH), WITH_DIAGONALS)
        wet = (body > 0) & np.isin(body, body[area.own])
    distance = np.hypot(area.east, area.north)
    shore_free = wet & ~has(flag, Flag.NEAR_SHORE)
    candidates = shore_free & (distance <= max(SEARCH_M, place.radius))
    wanted = least_cells(area.grid.cell_metres)
    if (area.own & ~shore_free).any():  # The very nearest cells still get some light from the land.
        wanted *= 3
    nearest = np.sort(distance[candidates])[:wanted]
    return candidates & (distance <= nearest.max(initial=place.radius))


def _distance_to_middle(area: Area, cells: np.ndarray) -> float:
    rows, columns = np.nonzero(cells)
    return float(np.hypot(area.east[0, columns].mean(), area.north[rows, 0].mean()))


def _cautions(flag: np.ndarray, guessed: np.ndarray) -> str:
    """The labels that apply to a good share of these cells."""
    present = int(np.bitwise_or.reduce(flag))
    applies = {"scum_guessed": guessed} | {label: flag & bit for bit, label in _CAUTIONS.items() if bit & present}
    return " ".join(label for label, cells in applies.items() if np.count_nonzero(cells) > _CAUTION_SHARE * len(flag))


def _commonest_reason(flag: np.ndarray) -> str:
    if not len(flag):
        return ""
    reasons = flag & (2 * Flag.OUTSIDE_LAKE.bits - 1)  # Higher bits only say more of a reason.
    highest_bits = np.frexp(reasons.astype(np.float32))[1] - 1
    return Flag(1 << int(np.bincount(highest_bits).argmax())).label
