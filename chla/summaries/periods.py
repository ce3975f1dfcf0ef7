"""Local days, and the periods that they fall in."""

from collections.abc import Sequence
from datetime import date, timedelta, tzinfo
from typing import NamedTuple

import pandas as pd

from chla.samples.times import fixed_zone, local_hours, zone_named
from chla.settings.summaries import Period


class Span(NamedTuple):
    """Local days from `start` to `last`, and a name for them that sorts by time."""

    start: date
    last: date
    label: str

    def month_of(self, day: date) -> int:
        """The day's month in a season or year. A shorter span is not divided, and gives 0."""
        return day.month if (self.last - self.start).days > 31 else 0


def local_zones(positions: Sequence[Sequence[float]], name: str | None) -> list[tzinfo]:
    """The zone at each position, which starts with longitude and latitude: the named one, or else by longitude."""
    longitude, latitude = (pd.Series([position[axis] for position in positions], dtype=float) for axis in (0, 1))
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
        return Span(start, start + timedelta(9) if start.day < 21 else span_of(day, "month").last, start.isoformat())
    length, first = {"month": (1, 1), "season": (3, 12), "year": (12, year_start)}[period]
    month = 12 * day.year + day.month - 1 - (day.month - first) % length
    start, after = (date(number // 12, number % 12 + 1, 1) for number in (month, month + length))
    last = after - timedelta(1)
    if period == "month":
        return Span(start, last, f"{start:%Y-%m}")
    is_calendar_year = period == "year" and year_start == 1
    return Span(start, last, str(start.year) if is_calendar_year else f"{start:%Y-%m}_{last:%Y-%m}")
