"""Which maps show the same overpass, and which of them to believe."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import timedelta

from chla.maps.stored import StoredMap
from chla.scenes.names import DATE_ONLY

# A reduced-resolution product starts up to 44 minutes before its frames, and the next orbit comes after 101.
_SAME_ORBIT = timedelta(minutes=50)
_SAME_SATELLITE = timedelta(minutes=20)  # The other one passes 39 minutes away.
_SAME_MORNING = timedelta(hours=3)
_UNNAMED = "S3"


class Repeats:
    """Groups maps by overpass. The order of merit is set once for an archive, so that it is the same on all dates."""

    def __init__(self, archive: Sequence[StoredMap]) -> None:
        self._uses = Counter(stored["processor"] for stored in archive)
        by_age = sorted(archive, key=lambda stored: stored.written)
        self._last_used = {stored["model"]: stored.written for stored in by_age}

    def overpasses(self, maps: Iterable[StoredMap]) -> list[list[StoredMap]]:
        """The maps of one place by overpass, in time order, and the best of each overpass first."""
        groups: list[list[StoredMap]] = []
        for stored in sorted(maps, key=lambda stored: stored.time):
            # Two satellites on two orbits are the most that one morning holds.
            same = (group for group in reversed(groups[-4:]) if all(_same_overpass(stored, other) for other in group))
            if group := next(same, None):
                group.append(stored)
            else:
                groups.append([stored])
        return [_without_twins(sorted(group, key=self._merit, reverse=True)) for group in groups]

    def _merit(self, stored: StoredMap) -> tuple:
        is_calibrated = stored["model_origin"] == "calibrated" and stored["model_processor"] == stored["processor"]
        return (
            "_RR" not in stored.path.stem[len(stored["lake"]) :],
            is_calibrated,
            "NR" not in stored["timeliness"],
            not stored["comment"],
            self._uses[stored["processor"]],
            stored["processor"],
            stored["collection"],
            self._last_used[stored["model"]],
            stored["model"],
            bool(stored["lake"]),
            stored.written,
            stored.path,
        )


def _same_overpass(one: StoredMap, other: StoredMap) -> bool:
    platforms, apart = {one["platform"], other["platform"]}, abs(one.time - other.time)
    if len(platforms - {_UNNAMED}) > 1:
        return False
    if DATE_ONLY in one["comment"] + other["comment"]:
        return apart < _SAME_MORNING
    return apart < (_SAME_SATELLITE if _UNNAMED in platforms else _SAME_ORBIT)


def _without_twins(maps: list[StoredMap]) -> list[StoredMap]:
    """Without the second format of a map, which could add nothing."""
    first: dict[tuple, StoredMap] = {}
    for stored in maps:
        first.setdefault((stored.path.with_suffix(""), stored["source"], stored["model"]), stored)
    return list(first.values())
