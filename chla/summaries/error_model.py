"""The distribution of a mean of cells or of dates, whose errors are largely shared.

A cell's error, as a normal score, has a part that its lake keeps over all dates, a part that lasts for a spell of
weather and water, and a part that is new on each date. Of the last two, some is the cell's own and the rest the lake's.

If errors were wholly shared, each quantile of a mean would be the mean of the quantiles. That sum is the starting
point. It is then narrowed to the share that is really common, keeping its expected value, and widened for the part
that was not seen.
"""

import math
from collections.abc import Sequence
from datetime import date, datetime
from typing import NamedTuple

import numpy as np

from chla.flags import Flag, has
from chla.lognormal import PiecewiseLognormal
from chla.summaries.periods import Span

# Shares of the variance. On New Zealand's matchups (benchmarks/shared_errors.py), errors months apart correlate by 0.2
# to 0.4, and errors weeks apart by 0.6. Each lake there has one site, so _LAKE_WIDE is from simulation alone.
_LASTING = 0.6  # Of the whole, at a lake that the model has no samples of.
_LASTING_FLOOR = 0.2  # No number of samples removes this much.
_LAKE_WIDE = 0.6  # Of the part that does not last.
_SPELL = 0.5  # Of the part that does not last, between two overpasses on one day.
_SPELL_DAYS = 60.0
_PATCH_KM2 = 5.0  # A cell's own error is shared over about this much water.
# Standard deviations of ln(chl).
SAMPLE_NOISE = 0.2  # Between a sample and its pixel's water.
_UNSEEN_PART = 0.3  # Between the means of the seen and unseen parts of a lake.
_PER_KM = 0.3  # Between a site and the water that stands for it, for each km between them.
_BETWEEN_DATES = 0.4
_BETWEEN_SEASONS = 0.6
_PRIOR_DATES = 3  # The weight of _BETWEEN_DATES beside a period's own scatter.


class WaterEstimate(NamedTuple):
    """What one overpass says of the water of some cells, or of their mean. Shapes are (cells,).

    Attributes:
        lasting: The share of each error's variance that all dates have in common.
        spell: The share that fades over the following weeks. The rest is new on each date.
    """

    estimates: PiecewiseLognormal
    lasting: np.ndarray
    spell: np.ndarray

    @classmethod
    def at_cells(cls, cells: PiecewiseLognormal, flag: np.ndarray, sampled_dates: float) -> "WaterEstimate":
        """From a map's cells, and the number of dates on which its model's samples cover their lake."""
        # Each sampling date measures the lasting part once, so it shrinks as a normal prior's variance does. The
        # samples say nothing of spectra that they do not resemble.
        learned = max(1 / (1 / _LASTING + sampled_dates), _LASTING_FLOOR)
        unlike = has(flag, Flag.UNFAMILIAR_SPECTRUM | Flag.OTHER_PROCESSOR | Flag.FAR_FROM_SAMPLES)
        lasting = np.where(unlike, np.float32(_LASTING), np.float32(learned))
        # A map's intervals are sized on samples, so they hold noise that is not the water's.
        variance = np.square((cells.spreads[1] + cells.spreads[2]) / 2)
        of_water = 1 - SAMPLE_NOISE**2 / np.maximum(variance, 2 * SAMPLE_NOISE**2)
        # Land brightens the same cells on every date, and intervals are sized away from it. Nothing narrows those.
        by_shore = has(flag, Flag.NEAR_SHORE)
        lasting[by_shore] = of_water[by_shore] = 1
        water = PiecewiseLognormal(cells.log_median, cells.spreads * np.sqrt(of_water))
        return cls(water, lasting, _SPELL * (1 - lasting))

    @classmethod
    def unpacked(cls, means: Sequence[Sequence[float] | None]) -> "WaterEstimate":
        """Several packed means as one estimate of shape (means,). None stands for a blank."""
        numbers = np.array([mean or [np.nan] * 7 for mean in means]).T
        return cls(PiecewiseLognormal(numbers[0], numbers[1:5]), numbers[5], numbers[6])

    def packed(self) -> list[float]:
        """A single mean as seven plain numbers."""
        return np.concatenate(
            [self.estimates.log_median, self.estimates.spreads[:, 0], self.lasting, self.spell]
        ).tolist()

    def change_score(self, earlier: "WaterEstimate", days: float) -> float:
        """The change in a single mean's ln(chl), in standard deviations of the errors that the dates do not share."""
        now = self.estimates.deviation()
        then = earlier.estimates.deviation()
        in_spell = np.sqrt(self.spell * earlier.spell) * math.exp(-days / _SPELL_DAYS)
        correlation = np.sqrt(self.lasting * earlier.lasting) + in_spell
        variance = now**2 + then**2 - 2 * correlation * now * then
        return ((self.estimates.log_median - earlier.estimates.log_median) / np.sqrt(variance + 1e-9)).item()

    def area_mean(self, guessed: np.ndarray, area_km2: float, share_seen: float, distance_m: float) -> "WaterEstimate":
        """The mean over a lake or site, shape (1,). These cells are the seen part of it, or of water some way off."""
        lasting = self.lasting.mean(dtype=np.float64)
        own = (1 - lasting) * (1 - _LAKE_WIDE)
        common = 1 - own + own / min(len(guessed), 1 + area_km2 / _PATCH_KM2)
        quantiles = np.exp(self.estimates.knots(), dtype=np.float64)
        # A guess at hidden scum errs independently of the retrieval.
        width = _width(quantiles)
        guess = width[guessed].sum() / width.sum()
        unseen_variance = ((1 - share_seen) * _UNSEEN_PART) ** 2 + (_PER_KM * distance_m / 1000) ** 2
        remaining = common * (guess**2 + (1 - guess) ** 2)
        mean = _narrowed(quantiles.mean(1, keepdims=True), remaining, unseen_variance)
        # Cloud and patches of algae move, so no other date shares that error.
        of_retrieval = 1 - unseen_variance / mean.spreads[1:3].mean(0) ** 2
        return WaterEstimate(mean, of_retrieval * lasting / common, of_retrieval * _SPELL * (1 - lasting / common))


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

    @property
    def is_well_seen(self) -> np.ndarray:
        """Whether the observations are spread widely enough to class the whole period."""
        return self.share_seen >= 0.5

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
            sums.spell *= math.exp((self._day - day) / _SPELL_DAYS)
        self._day = day
        quantiles = np.exp(water.estimates.knots())
        logs = water.estimates.log_median
        width = _width(quantiles)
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
        return _narrowed(total.quantiles[:, at] / count, common, sampling + unseen**2)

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
    """Sums over observations, for each cell. Errors are scaled by their `_width`.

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


def _width(quantiles: np.ndarray) -> np.ndarray:
    """Of the 68% interval in mg m^-3: the weight of each error in a mean."""
    return quantiles[3] - quantiles[1] + 1e-9


def _narrowed(sums: np.ndarray, common: np.ndarray | float, unseen_variance: np.ndarray | float) -> PiecewiseLognormal:
    """From the means of the five quantiles, shape (5, ...), and the share of the variance that averaging leaves."""
    shared = PiecewiseLognormal.through(np.log(sums))
    deviation = shared.spreads[1:3].mean(0)
    # The mean of many independent log-normals tends to their expected value, which lies above their median.
    log_median = shared.log_median + (1 - common) * deviation**2 / 2
    return PiecewiseLognormal(log_median, np.sqrt(common * shared.spreads**2 + unseen_variance))
