"""Local days, and the periods that they fall in."""

from collections.abc import Sequence
from datetime import date, timedelta, tzinfo
from typing import NamedTuple

import pandas as pd

from chla.samples.times import fixed_zone, local_hours, zone_named
from chla.settings import Period


class Span(NamedTuple):
    """Local days from `start` to `last`, and a name for them that sorts by time."""

    start: date
    last: date
    label: str

    @property
    def days(self) -> int:
        return (self.last - self.start).days + 1

    @property
    def parts(self) -> int:
        """How many parts it has: the months of a season or year, or the thirds of a month. A shorter span is one."""
        return self.part_of(self.last) + 1

    def part_of(self, day: date) -> int:
        """The number of the part that holds a day, counted from 0."""
        if self.days > 31:
            return (day.month - self.start.month) % 12
        return min((day.day - 1) // 10, 2) if self.days >= 28 else 0


def local_zones(positions: Sequence[Sequence[float]], name: str | None) -> list[tzinfo]:
    """The zone at each position, which starts with longitude and latitude: the named one, or else by longitude."""
    longitude = pd.Series([position[0] for position in positions], dtype=float)
    latitude = pd.Series([position[1] for position in positions], dtype=float)
    return [(name and zone_named(name, hours)) or fixed_zone(hours) for hours in local_hours(longitude, latitude)]


def span_of(day: date, period: Period, year_start: int = 1) -> Span:
    """Weeks start on Monday; ten days on the 1st, 11th and 21st; and seasons in December, March, June and September."""
    if period == "day":
        return Span(day, day, day.isoformat())
    if period == "week":
        monday = day - timedelta(day.weekday())
        return Span(monday, monday + timedelta(6), f"{monday:%G-W%V}")
    if period == "ten-days":
        start = day.replace(day=min((day.day - 1) // 10, 2) * 10 + 1)
        last = start + timedelta(9) if start.day < 21 else span_of(day, "month").last
        return Span(start, last, start.isoformat())
    length, first = {"month": (1, 1), "season": (3, 12), "year": (12, year_start)}[period]
    month = 12 * day.year + day.month - 1 - (day.month - first) % length
    next_month = month + length
    start = date(month // 12, month % 12 + 1, 1)
    last = date(next_month // 12, next_month % 12 + 1, 1) - timedelta(1)
    if period == "month":
        return Span(start, last, f"{start:%Y-%m}")
    is_calendar_year = period == "year" and year_start == 1
    return Span(start, last, str(start.year) if is_calendar_year else f"{start:%Y-%m}_{last:%Y-%m}")
