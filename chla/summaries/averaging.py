"""The distribution of a mean of cells or of dates, whose errors are largely shared.

A cell's error, as a normal score, has a part that its lake keeps over all dates, a part that lasts for a spell of
weather and water, and a part that is new on each date. Of the last two, some is the cell's own and the rest the lake's.

If errors were wholly shared, each quantile of a mean would be the mean of the quantiles. That sum is the starting
point. It is then narrowed to the share that is really common, keeping its expected value, and widened for the part
that was not seen.
"""

import math
from datetime import datetime
from typing import NamedTuple

import numpy as np

from chla.flags import Flag, has
from chla.lognormal import PiecewiseLognormal

# Shares of the variance. docs/error-model.md says where each comes from.
_LASTING = 0.6  # Of the whole, at a lake that the model has no samples of.
_LASTING_FLOOR = 0.2  # No number of samples removes this much.
_LAKE_WIDE = 0.6  # Of the part that does not last.
_SPELL = 0.5  # Of the part that does not last, between two looks on one day.
_SPELL_DAYS = 60.0
_PATCH_KM2 = 5.0  # A cell's own error is shared over about this much water.
# Standard deviations of ln(chl).
SAMPLE_NOISE = 0.2  # Between a sample and its pixel's water.
_UNSEEN_PART = 0.3  # Between the means of the seen and unseen parts of a lake.
_BETWEEN_DATES = 0.4
_PRIOR_DATES = 3  # The weight of _BETWEEN_DATES beside a period's own scatter.


class Look(NamedTuple):
    """What one overpass says of the water of some cells, or of their mean. Shapes are (cells,).

    Attributes:
        lasting: The share of each error's variance that all dates have in common.
        spell: The share that fades over the following weeks. The rest is new on each date.
    """

    estimates: PiecewiseLognormal
    lasting: np.ndarray
    spell: np.ndarray

    @classmethod
    def at_cells(cls, cells: PiecewiseLognormal, flag: np.ndarray, sampled_dates: float) -> "Look":
        """From a map's cells, and the number of dates on which its model's samples cover their lake."""
        # Each sampling date measures the lasting part once, so it shrinks as a normal prior's variance does. The
        # samples say nothing of spectra that they do not resemble.
        learned = max(1 / (1 / _LASTING + sampled_dates), _LASTING_FLOOR)
        unlike = has(flag, Flag.UNFAMILIAR_SPECTRUM | Flag.OTHER_PROCESSOR)
        lasting = np.where(unlike, np.float32(_LASTING), np.float32(learned))
        # A map's intervals are sized on samples, so they hold noise that is not the water's.
        variance = np.square((cells.spreads[1] + cells.spreads[2]) / 2)
        of_water = 1 - SAMPLE_NOISE**2 / np.maximum(variance, 2 * SAMPLE_NOISE**2)
        # Land brightens the same cells on every date, and intervals are sized away from it. Nothing narrows those.
        by_shore = has(flag, Flag.NEAR_SHORE)
        lasting[by_shore] = of_water[by_shore] = 1
        return cls(
            PiecewiseLognormal(cells.log_median, cells.spreads * np.sqrt(of_water)), lasting, _SPELL * (1 - lasting)
        )

    @classmethod
    def unpacked(cls, numbers: np.ndarray) -> "Look":
        return cls(PiecewiseLognormal(numbers[0], numbers[1:5]), numbers[5], numbers[6])

    def packed(self) -> np.ndarray:
        """As one array of shape (7, cells), which takes a fifth of the memory of a single cell's look."""
        return np.vstack([self.estimates.log_median, self.estimates.spreads, self.lasting, self.spell])

    def area_mean(self, guessed: np.ndarray, area_km2: float, share_seen: float) -> "Look":
        """The mean over a lake or site, shape (1,), of which these cells are the seen part."""
        lasting = self.lasting.mean(dtype=np.float64)
        own = (1 - lasting) * (1 - _LAKE_WIDE)
        common = 1 - own + own / min(len(guessed), 1 + area_km2 / _PATCH_KM2)
        quantiles = np.exp(self.estimates.knots(), dtype=np.float64)
        # A guess at hidden scum errs independently of the retrieval.
        width = _width(quantiles)
        guess = width[guessed].sum() / width.sum()
        unseen_variance = ((1 - share_seen) * _UNSEEN_PART) ** 2
        mean = _narrowed(quantiles.mean(1, keepdims=True), common * (guess**2 + (1 - guess) ** 2), unseen_variance)
        # Cloud hides another part each time, so no other date shares that error.
        of_retrieval = 1 - unseen_variance / mean.spreads[1:3].mean(0) ** 2
        return Look(mean, of_retrieval * lasting / common, of_retrieval * _SPELL * (1 - lasting / common))


class PeriodMean:
    """The mean over a period's overpasses, seen or not, for each of some cells. They are added in time order.

    Cloud comes with the season, and so does chlorophyll. The looks of a month therefore stand for that month's
    overpasses alone, as in stratified sampling.
    """

    def __init__(self, size: int) -> None:
        self.overpasses, self.observations = np.zeros((2, size), np.float32)
        self.peak = np.full(size, np.nan, np.float32)
        self._total, self._month = _Sums(size), _Sums(size)
        # Over the finished months: squares about each one's mean ln(chl), their degrees of freedom, and the
        # variance that sampling would give the sum of the medians if ln(chl) had a variance of 1.
        self._scatter, self._freedom, self._sampling = np.zeros((3, size), np.float32)
        self._with_earlier = np.zeros(size, np.float32)  # Twice this month's covariance with the finished ones.
        self._day, self._month_number = -np.inf, 0

    def cover(self, month: int, covered: np.ndarray | bool = True) -> None:
        """Count an overpass, before adding any look of it. A short period gives the same `month` throughout."""
        if month != self._month_number and self._month.overpasses.any():
            self._finish_month()
        self._month_number = month
        self._month.overpasses += covered
        self.overpasses += covered

    def add(self, time: datetime, at: np.ndarray, look: Look) -> None:
        """Add a look at the cells with the numbers `at`."""
        month, day = self._month, time.timestamp() / 86400
        for sums in month, self._total:
            sums.spell *= math.exp((self._day - day) / _SPELL_DAYS)
        self._day = day
        quantiles, logs = np.exp(look.estimates.knots()), look.estimates.log_median
        width = _width(quantiles)
        lasting, spell = width * np.sqrt(look.lasting), width * np.sqrt(look.spell)
        self.observations[at] += 1
        self.peak[at] = np.fmax(self.peak[at], quantiles[2])
        self._with_earlier[at] += 2 * spell * self._total.spell[at]
        month.passing[at] += width**2 - lasting**2 + 2 * spell * month.spell[at]
        month.linear[:, at] += np.vstack([quantiles, np.ones_like(width), logs, logs**2, width, lasting, spell])

    def estimates(self) -> PiecewiseLognormal:
        """At the cells that have an observation. No overpass may be added afterwards."""
        self._finish_month()
        at, total = self.observations > 0, self._total
        count = total.count[at]
        common = (total.lasting[at] ** 2 + total.passing[at]) / total.width[at] ** 2
        within = (self._scatter[at] + _PRIOR_DATES * _BETWEEN_DATES**2) / (self._freedom[at] + _PRIOR_DATES)
        sampling = within * self._sampling[at] / total.quantiles[2, at] ** 2
        # Months that were never seen may all lie at one end of the seasons' range.
        overall = np.maximum(total.scatter()[at] / count, _BETWEEN_DATES**2)
        unseen_months = overall * (1 - total.overpasses[at] / self.overpasses[at]) ** 2
        return _narrowed(total.quantiles[:, at] / count, common, sampling + unseen_months)

    def _finish_month(self) -> None:
        month, total = self._month, self._total
        is_seen, count = month.count > 0, np.maximum(month.count, 1)
        weight = is_seen * month.overpasses / count
        total.overpasses += is_seen * month.overpasses
        total.linear += weight * month.linear
        total.passing += weight**2 * month.passing + weight * self._with_earlier
        self._scatter += month.scatter()
        self._freedom += count - 1
        self._sampling += weight * (weight - 1) * month.quantiles[2] ** 2 / count
        self._month, self._with_earlier[:] = _Sums(len(count)), 0


class _Sums:
    """Sums over looks, for each cell. Errors are scaled by their `_width`.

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
        self.overpasses, self.passing = np.zeros((2, size), np.float32)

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
