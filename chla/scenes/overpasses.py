"""Overpasses: which scenes or maps show the same one, and which granules of it add something."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from chla.geography import distance_between
from chla.scenes.locator import SwathLocator, tie_points
from chla.scenes.product import Product
from chla.scenes.scene import DATE_ONLY

T = TypeVar("T")

# The sunlit half of an orbit takes 44 minutes, and the next orbit comes after 101.
_SAME_ORBIT_S = 50 * 60
_SAME_SATELLITE_S = 20 * 60  # The other one passes 39 minutes away.
_SAME_MORNING_S = 3 * 3600
_UNNAMED_PLATFORM = "S3"
_SAME_START = np.timedelta64(2, "s")
_EDGE_PIXELS = 3  # Versions of a granule are cut a row or two apart.
_LONGEST_MAP_M = 2_600_000  # Between the centres of three frames. A longer strip would leave any UTM zone far behind.


class Acquisition(NamedTuple):
    """When a scene was taken, in seconds since 1970, and by which satellite. A time is guessed from a bare date."""

    time: float
    platform: str
    time_is_guessed: bool

    @classmethod
    def of(cls, product: Product) -> "Acquisition":
        seconds = (product.time - np.datetime64("1970-01-01")) / np.timedelta64(1, "s")
        return cls(float(seconds), product.attrs["platform"], DATE_ONLY in product.attrs["caution"])

    def is_same_overpass(self, other: "Acquisition") -> bool:
        platforms = {self.platform, other.platform}
        if len(platforms - {_UNNAMED_PLATFORM}) > 1:  # In 2018 the two flew 30 seconds apart.
            return False
        seconds_apart = abs(self.time - other.time)
        if self.time_is_guessed or other.time_is_guessed:
            return seconds_apart < _SAME_MORNING_S
        return seconds_apart < (_SAME_SATELLITE_S if _UNNAMED_PLATFORM in platforms else _SAME_ORBIT_S)


def by_overpass(items: Iterable[T], acquisition_of: Callable[[T], Acquisition]) -> list[list[T]]:
    """Scenes or maps in groups, in time order."""
    groups: list[tuple[set[Acquisition], list[T]]] = []
    for item in sorted(items, key=acquisition_of):
        own = acquisition_of(item)
        # Two satellites on two orbits are the most that one morning holds.
        for acquisitions, members in reversed(groups[-4:]):
            if all(own.is_same_overpass(other) for other in acquisitions):
                acquisitions.add(own)
                members.append(item)
                break
        else:
            groups.append(({own}, [item]))
    return [members for _, members in groups]


@dataclass(frozen=True)
class Overpass:
    """Granules of one pass of one satellite, by one processor, best version first. It can be pickled."""

    granules: tuple[Product, ...]

    @classmethod
    def of(cls, granules: Iterable[Product]) -> "Overpass":
        in_order = sorted(granules, key=lambda granule: (granule.time, granule.path))
        return cls(tuple(sorted(in_order, key=lambda granule: granule.version, reverse=True)))

    @property
    def first(self) -> Product:
        """The granule that starts first."""
        return min(self.granules, key=lambda granule: granule.time)

    @property
    def centres(self) -> list[tuple[float, float]]:
        return [granule.centre for granule in self.granules]

    def strips(self) -> list["Overpass"]:
        """The parts that each make one map: granules that touch, up to three frames long."""
        strips: list[list[Product]] = []
        for granule in sorted(self.granules, key=lambda granule: granule.time):
            touched = [strip for strip in strips if joins(granule, strip)]
            strips = [strip for strip in strips if strip not in touched]
            strips.append([*(other for strip in touched for other in strip), granule])
        return [Overpass.of(strip) for strip in strips]


def overpasses_of(products: Iterable[Product]) -> list[Overpass]:
    """Products by overpass, in time order. Those of different processors or resolutions never share a mosaic."""
    by_kind = defaultdict(list)
    for product in products:
        by_kind[product.attrs["processor"], product.is_coarse].append(product)
    overpasses = [Overpass.of(group) for alike in by_kind.values() for group in by_overpass(alike, Acquisition.of)]
    return sorted(overpasses, key=lambda overpass: overpass.first.time)


def without_repeats(products: Iterable[Product]) -> tuple[list[Product], list[str]]:
    """The products that add something, in time order, and a note on each of the others."""
    kept: list[Product] = []
    notes = []
    for overpass in overpasses_of(products):
        chosen: list[Product] = []
        for product in sorted(overpass.granules, key=lambda granule: granule.merit, reverse=True):
            same = [other for other in chosen if _is_same_granule(product, other)]
            better = [other for other in chosen if other.version > product.version]
            if same:
                notes.append(f"{product.path}: passed over, as the same granule as {same[0].path.name}.")
            elif better and _is_covered(tie_points(product.open()), better):
                notes.append(f"{product.path}: passed over, as a later version of the overpass covers it.")
            else:
                chosen.append(product)
        kept += chosen
    return sorted(kept, key=lambda product: (product.time, product.path)), notes


def stand_in_for(gone: Product, others: Sequence[Product]) -> bool:
    """Whether others of its overpass show all that a product did, in as good a version. It need not exist any more."""
    as_good = [other for other in others if other.version >= gone.version]
    return any(_is_same_granule(gone, other) for other in as_good) or _is_covered(gone.points, as_good)


def joins(granule: Product, strip: Sequence[Product]) -> bool:
    """Whether a granule touches some of these, and is not too far from any."""
    apart = np.array([distance_between(granule.centre, other.centre) for other in strip])
    reach = granule.radius + np.array([other.radius + 2 * other.pixel_size for other in strip])
    return bool((apart < reach).any() and (apart < _LONGEST_MAP_M).all())


def _is_same_granule(product: Product, other: Product) -> bool:
    return bool(
        abs(product.time - other.time) < _SAME_START
        and np.allclose(product.shape, other.shape, rtol=0.01)
        # A version may start a few rows later, but two small subsets this close are different places.
        and distance_between(product.centre, other.centre) < 3 * min(product.shape) + 100
    )


def _is_covered(points: np.ndarray, others: Sequence[Product]) -> bool:
    """Whether the others reach all of a product's points, as final granules do of one that was cut differently."""
    is_inside = np.zeros(points.shape[1], bool)
    for other in others:
        pixels, _ = SwathLocator.of(other.open()).locate(*points)
        last_pixel = np.array(other.shape) - 1
        is_inside |= ((pixels > -_EDGE_PIXELS) & (pixels < last_pixel + _EDGE_PIXELS)).all(-1)
    return bool(others) and bool(is_inside.all())
