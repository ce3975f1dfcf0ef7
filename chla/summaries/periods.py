"""Local days, the periods that they fall in, and the mean over a period, with the errors of `error_model.py`."""

import math
from collections.abc import Sequence
from datetime import date, datetime, timedelta, tzinfo
from typing import NamedTuple

import numpy as np
import pandas as pd

from chla.lognormal import PiecewiseLognormal
from chla.samples.times import fixed_zone, local_hours, zone_named
from chla.settings import Period
from chla.summaries.error_model import SPELL_DAYS, WaterEstimate, error_weights, narrowed

LEAST_SHARE_FOR_CLASS = 0.5  # Of a period's parts, which must have an observation.
# Standard deviations of ln(chl).
_BETWEEN_DATES = 0.4
_BETWEEN_SEASONS = 0.6
_PRIOR_DATES = 3  # The weight of _BETWEEN_DATES beside a period's own scatter.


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


class PeriodMean:
    """The mean over a period, for each of some cells. Its overpasses, seen or not, are added in time order.

    Cloud comes with the season, and so does chlorophyll. What was seen in a month therefore stands for that month's
    overpasses alone, as in stratified sampling.
    """

    def __init__(self, size: int, span: Span) -> None:
        self.overpasses = np.zeros(size, np.float32)
        self.observations = np.zeros(size, np.float32)
        self.peak = np.full(size, np.nan, np.float32)
        self._span = span
        self._mapped_parts = np.zeros(size, np.uint16)  # A bit for each part of the span.
        self._seen_parts = np.zeros(size, np.uint16)
        self._total = _Sums(size)
        self._month = _Sums(size)
        # Over the finished months:
        self._scatter = np.zeros(size, np.float32)  # Squares about each one's mean ln(chl).
        self._freedom = np.zeros(size, np.float32)  # Their degrees of freedom.
        self._sampling = np.zeros(size, np.float32)  # Sampling variance of the summed medians, per unit of ln(chl)'s.
        self._with_earlier = np.zeros(size, np.float32)  # Twice this month's covariance with them.
        self._day = -np.inf
        self._part = 0

    @property
    def share_mapped(self) -> np.ndarray:
        """The share of the span's parts that have an overpass."""
        return np.bitwise_count(self._mapped_parts) / np.float32(self._span.parts)

    @property
    def share_seen(self) -> np.ndarray:
        """The share of the span's parts that have an observation."""
        return np.bitwise_count(self._seen_parts) / np.float32(self._span.parts)

    def cover(self, day: date, covered: np.ndarray | bool = True) -> None:
        """Count an overpass on a local day, before adding what it saw."""
        part = self._span.part_of(day)
        is_new_month = part != self._part and self._span.days > 31
        if is_new_month and self._month.overpasses.any():
            self._finish_month()
        self._part = part
        self._mapped_parts |= np.uint16(1 << part) * covered
        self._month.overpasses += covered
        self.overpasses += covered

    def add(self, time: datetime, at: np.ndarray, water: WaterEstimate) -> None:
        """Add an observation of the cells with the numbers `at`."""
        month = self._month
        day = time.timestamp() / 86400
        for sums in month, self._total:
            sums.spell *= math.exp((self._day - day) / SPELL_DAYS)
        self._day = day
        quantiles = np.exp(water.estimates.knots())
        logs = water.estimates.log_median
        width = error_weights(quantiles)
        lasting = width * np.sqrt(water.lasting)
        spell = width * np.sqrt(water.spell)
        self.observations[at] += 1
        self._seen_parts[at] |= 1 << self._part
        self.peak[at] = np.fmax(self.peak[at], quantiles[2])
        self._with_earlier[at] += 2 * spell * self._total.spell[at]
        month.passing[at] += width**2 - lasting**2 + 2 * spell * month.spell[at]
        month.linear[:, at] += np.vstack([quantiles, np.ones_like(width), logs, logs**2, width, lasting, spell])

    def estimates(self) -> PiecewiseLognormal:
        """At the cells that have an observation. No overpass may be added afterwards."""
        self._finish_month()
        at = self.observations > 0
        total = self._total
        count = total.count[at]
        common = (total.lasting[at] ** 2 + total.passing[at]) / total.width[at] ** 2
        within = (self._scatter[at] + _PRIOR_DATES * _BETWEEN_DATES**2) / (self._freedom[at] + _PRIOR_DATES)
        sampling = within * self._sampling[at] / total.quantiles[2, at] ** 2
        # What was always hidden, or never mapped, may all lie at one end of the period's range.
        overall = np.maximum(np.sqrt(total.scatter()[at] / count), _BETWEEN_DATES)
        mapped = self.share_mapped[at]
        hidden = mapped * (1 - total.overpasses[at] / self.overpasses[at])
        beyond = np.maximum(overall, _BETWEEN_SEASONS) if self._span.parts == 12 else overall
        unseen = hidden * overall + (1 - mapped) * beyond
        return narrowed(total.quantiles[:, at] / count, common, sampling + unseen**2)

    def _finish_month(self) -> None:
        month = self._month
        total = self._total
        is_seen = month.count > 0
        count = np.maximum(month.count, 1)
        weight = is_seen * month.overpasses / count
        total.overpasses += is_seen * month.overpasses
        total.linear += weight * month.linear
        total.passing += weight**2 * month.passing + weight * self._with_earlier
        self._scatter += month.scatter()
        self._freedom += count - 1
        self._sampling += weight * (weight - 1) * month.quantiles[2] ** 2 / count
        self._month = _Sums(len(count))
        self._with_earlier[:] = 0


class _Sums:
    """Sums over observations, for each cell. Errors are scaled by their `error_weights`.

    Attributes:
        linear: The rows that a weight multiplies, which the next few attributes are views of.
        lasting: The part of the summed error that all dates share, as a standard deviation.
        spell: Likewise, the part that is still in the present spell.
        passing: The variance of all but the lasting part.
    """

    def __init__(self, size: int) -> None:
        self.linear = np.zeros((11, size), np.float32)
        self.quantiles = self.linear[:5]
        self.count, self.logs, self.log_squares, self.width, self.lasting, self.spell = self.linear[5:]
        self.overpasses = np.zeros(size, np.float32)
        self.passing = np.zeros(size, np.float32)

    def scatter(self) -> np.ndarray:
        """The sum of the squares of ln(median) about its mean."""
        return np.maximum(self.log_squares - self.logs**2 / np.maximum(self.count, 1), 0)
