"""Telling which scenes or maps show one overpass, from their times and satellites alone."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

R = TypeVar("R")

_SAME_ORBIT_S = 50 * 60  # The sunlit half of an orbit takes 44 minutes, and the next orbit comes after 101.
_SAME_SATELLITE_S = 20 * 60  # The other one passes 39 minutes away.
_SAME_MORNING_S = 3 * 3600
_UNNAMED_PLATFORM = "S3"


class Acquisition(NamedTuple):
    """When a scene was taken, in seconds since 1970, and by which satellite. A time is guessed from a bare date."""

    time: float
    platform: str
    time_is_guessed: bool

    def is_same_overpass(self, other: "Acquisition") -> bool:
        platforms = {self.platform, other.platform}
        if len(platforms - {_UNNAMED_PLATFORM}) > 1:  # In 2018 the two flew 30 seconds apart.
            return False
        seconds_apart = abs(self.time - other.time)
        if self.time_is_guessed or other.time_is_guessed:
            return seconds_apart < _SAME_MORNING_S
        return seconds_apart < (_SAME_SATELLITE_S if _UNNAMED_PLATFORM in platforms else _SAME_ORBIT_S)


def by_overpass(items: Iterable[R], acquisition_of: Callable[[R], Acquisition]) -> list[list[R]]:
    """Scenes or maps in groups, in time order."""
    groups: list[tuple[set[Acquisition], list[R]]] = []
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
