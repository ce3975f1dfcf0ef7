"""Each place as each overpass saw it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import compress

import numpy as np

from chla.flags import Flag, has
from chla.geography import on_sphere
from chla.maps.grid import Grid
from chla.maps.read import MapReader, flags_of
from chla.maps.stacks import Repeats
from chla.maps.stored import StoredMap, circle_around
from chla.progress import track
from chla.summaries.places import Area, Place


@dataclass(frozen=True)
class View:
    """A place in one overpass.

    Attributes:
        values: The distribution layers on the area's grid.
        maps: Those that gave cells, best first.
        repeats: How many other maps of the overpass were at hand.
    """

    place: Place
    area: Area
    values: np.ndarray
    maps: list[StoredMap]
    repeats: int


def views_of(places: Sequence[Place], maps: Sequence[StoredMap]) -> Iterator[View]:
    """A view for each overpass that covers some of a place, in no set order."""
    with MapReader() as reader:
        repeats, maps_of = Repeats(maps), _maps_by_place(places, maps, reader)
        visits = [(group, place) for place in places for group in repeats.overpasses(maps_of[place])]
        # The lakes of one file, and of one block of it, are read together.
        visits.sort(key=lambda visit: (str(visit[0][0].path), round(visit[1].circle[1]), visit[1].circle[0]))
        for group, place in track(visits, "Summarising"):
            area = place.area_like(group[0].grid)
            values, used = reader.overpass(group, area.grid, area.water)
            if used:
                yield View(place, area, values, used, len(group) - len(used))


def _maps_by_place(
    places: Sequence[Place], maps: Sequence[StoredMap], reader: MapReader
) -> dict[Place, list[StoredMap]]:
    """The maps that may cover each place. Position decides, so outlines may be renamed or split after mapping."""
    circles = np.array([place.circle for place in places])
    centres = on_sphere(circles[:, 0], circles[:, 1])
    first = {(stored.grid, stored["lake"]): stored for stored in reversed(maps)}

    @cache
    def places_in(grid: Grid, lake: str) -> list[Place]:
        longitude, latitude, radius = circle_around(grid)
        apart = np.linalg.norm(centres - on_sphere(longitude, latitude), axis=1)
        near = compress(places, apart < 1.1 * (radius + circles[:, 2]))
        return [place for place in near if not lake or _shares_water(place, first[grid, lake], reader)]

    maps_of = defaultdict(list)
    for stored in maps:
        for place in places_in(stored.grid, stored["lake"]):
            maps_of[place].append(stored)
    return maps_of


def _shares_water(place: Place, lake_map: StoredMap, reader: MapReader) -> bool:
    """Whether a place has cells inside the outline that a map was clipped to."""
    area = place.area_like(lake_map.grid)
    values = reader.read(lake_map, area.grid, ["flag"])
    return values is not None and bool((area.water & ~has(flags_of(values), Flag.OUTSIDE_LAKE)).any())
