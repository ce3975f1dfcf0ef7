"""Which of a map's cells count, and the distribution of their mean, whose errors are largely shared.

A cell's error, as a normal score, has a part that its lake keeps over all dates, a part that lasts for a spell of
weather and water, and a part that is new on each date. Of the last two, some is the cell's own and the rest the lake's.

If errors were wholly shared, each quantile of a mean would be the mean of the quantiles. That sum is the starting
point. It is then narrowed to the share that is really common, keeping its expected value, and widened for the part
that was not seen. `periods.py` does the same over dates.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from chla.flags import Flag, has, is_clear
from chla.lognormal import PiecewiseLognormal

#: Each scheme's classes, and the mg m^-3 at which all but the last end.
TROPHIC_CLASSES = {
    "carlson": (("oligotrophic", "mesotrophic", "eutrophic", "hypereutrophic"), (2.6, 7.2, 55.5)),
    "oecd": (("ultraoligotrophic", "oligotrophic", "mesotrophic", "eutrophic", "hypereutrophic"), (1, 2.5, 8, 25)),
    "tli": (
        ("microtrophic", "oligotrophic", "mesotrophic", "eutrophic", "supertrophic", "hypertrophic"),
        (0.82, 2, 5, 12, 31),
    ),
}
# Of GLORIA's 87 bloom-like spectra, 95% are above the first, and 84% above the second. mg m^-3.
_LEAST_BLOOM = 22.0
_USUAL_BLOOM = 100.0
_BLOOM_SPREADS = (1.2, 1.2, 0.9, 0.9)  # Wide below, because the flag also spreads into real cloud.
_BLOOM_REACH = 4  # Cells.
_MOST_ABOVE_OTHERS = 2.0
# Factors between the ends of a 90% interval.
_VAGUE = 5.0  # Times that of the place's typical cell.
_WIDEST_WITH_CLASS = 100.0  # Wider than all of a scheme's limits together.
# Shares of the variance. On New Zealand's matchups (benchmarks/shared_errors.py), errors months apart correlate by 0.2
# to 0.4, and errors weeks apart by 0.6. Each lake there has one site, so _LAKE_WIDE is from simulation alone.
_LASTING = 0.6  # Of the whole, at a lake that the model has no samples of.
_LASTING_FLOOR = 0.2  # No number of samples removes this much.
_LAKE_WIDE = 0.6  # Of the part that does not last.
_SPELL = 0.5  # Of the part that does not last, between two overpasses on one day.
SPELL_DAYS = 60.0
_PATCH_KM2 = 5.0  # A cell's own error is shared over about this much water.
# Standard deviations of ln(chl).
SAMPLE_NOISE = 0.2  # Between a sample and its pixel's water.
_UNSEEN_PART = 0.3  # Between the means of the seen and unseen parts of a lake.
_PER_KM = 0.3  # Between a site and the water that stands for it, for each km between them.


def with_scum(
    layers: np.ndarray, flag: np.ndarray, bloom: np.ndarray, chosen: np.ndarray
) -> tuple[PiecewiseLognormal, np.ndarray]:
    """The estimates of the chosen cells, each clear or in a bloom, shape (cells,); and which of them are guessed.

    Leaving out scum that is masked, or believing a low estimate of it, would make a lake's worst day look clean.
    Such cells take what field spectra of blooms hold, or the third highest estimate nearby if that is more.

    Args:
        layers: The median and the four spreads, shape (5, rows, columns). The masks and `flag` have one's shape.
    """
    median = layers[0][chosen]
    spreads = layers[1:, chosen]
    is_guessed = bloom[chosen] & ~(median >= _LEAST_BLOOM)
    if is_guessed.any():
        side = 2 * _BLOOM_REACH + 1
        padded = np.pad(np.where(is_clear(flag) & (layers[0] > 0), layers[0], 0), _BLOOM_REACH)
        rows, columns = np.argwhere(chosen)[is_guessed].T
        nearby = sliding_window_view(padded, (side, side))[rows, columns].reshape(-1, side**2)
        median[is_guessed] = np.maximum(np.partition(nearby, -3)[:, -3], _USUAL_BLOOM)
        spreads[:, is_guessed] = np.reshape(_BLOOM_SPREADS, (4, 1))
    return PiecewiseLognormal(np.log(median), spreads), is_guessed


def without_wild_ones(
    cells: PiecewiseLognormal, bloom: np.ndarray, least: int
) -> tuple[PiecewiseLognormal, np.ndarray]:
    """The estimates that may go into a mean of these cells, and which of the cells gave them.

    A few long upper tails would be most of a mean. Outside a bloom, a cell is therefore left out if it is far vaguer
    than the typical one and might as well hold its water. And none counts for more than twice what `least` cells
    reach, so that only a real patch keeps its value.
    """
    knots = cells.knots()
    lower, _, median, _, upper = knots
    middle = len(median) // 2
    width = upper - lower
    is_vague = width > np.partition(width, middle)[middle] + math.log(_VAGUE)
    may_be_typical = lower < np.partition(median, middle)[middle]
    is_kept = bloom | ~(is_vague & may_be_typical)
    knots = knots[:, is_kept]
    rank = min(least, knots.shape[1] // 2 + 1)
    ceiling = np.partition(knots, -rank)[:, -rank, None] + math.log(_MOST_ABOVE_OTHERS)
    return PiecewiseLognormal.through(np.minimum(knots, ceiling)), is_kept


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
    def unpacked(cls, means: Iterable[Sequence[float] | None]) -> "WaterEstimate":
        """Several packed means as one estimate of shape (means,). None stands for a blank."""
        numbers = np.array([mean or [np.nan] * 7 for mean in means]).T
        return cls(PiecewiseLognormal(numbers[0], numbers[1:5]), numbers[5], numbers[6])

    def packed(self) -> list[float]:
        """A single mean as seven plain numbers, for a table or a cache."""
        parts = [self.estimates.log_median, self.estimates.spreads[:, 0], self.lasting, self.spell]
        return np.concatenate(parts).tolist()

    def change_score(self, days: float) -> float:
        """From the first of two means to the second, in standard deviations of the errors that they do not share."""
        then, now = self.estimates.deviation()
        correlation = np.sqrt(self.lasting.prod()) + np.sqrt(self.spell.prod()) * math.exp(-days / SPELL_DAYS)
        variance = now**2 + then**2 - 2 * correlation * now * then
        return np.diff(self.estimates.log_median).item() / math.sqrt(variance + 1e-9)

    def area_mean(self, guessed: np.ndarray, area_km2: float, share_seen: float, distance_m: float) -> "WaterEstimate":
        """The mean over a lake or site, shape (1,). These cells are the seen part of it, or of water some way off."""
        lasting = self.lasting.mean(dtype=np.float64)
        own = (1 - lasting) * (1 - _LAKE_WIDE)
        common = 1 - own + own / min(len(guessed), 1 + area_km2 / _PATCH_KM2)
        quantiles = np.exp(self.estimates.knots(), dtype=np.float64)
        # A guess at hidden scum errs independently of the retrieval.
        weights = error_weights(quantiles)
        guess = weights[guessed].sum() / weights.sum()
        unseen_variance = ((1 - share_seen) * _UNSEEN_PART) ** 2 + (_PER_KM * distance_m / 1000) ** 2
        remaining = common * (guess**2 + (1 - guess) ** 2)
        mean = narrowed(quantiles.mean(1, keepdims=True), remaining, unseen_variance)
        # Cloud and patches of algae move, so no other date shares that error.
        of_retrieval = 1 - unseen_variance / mean.spreads[1:3].mean(0) ** 2
        return WaterEstimate(mean, of_retrieval * lasting / common, of_retrieval * _SPELL * (1 - lasting / common))


def error_weights(quantiles: np.ndarray) -> np.ndarray:
    """How much each error counts in a mean: the width of its 68% interval in mg m^-3."""
    return quantiles[3] - quantiles[1] + 1e-9


def narrowed(means: np.ndarray, common: np.ndarray | float, unseen_variance: np.ndarray | float) -> PiecewiseLognormal:
    """From the means of the five quantiles, shape (5, ...), and the share of the variance that averaging leaves."""
    shared = PiecewiseLognormal.through(np.log(means))
    deviation = shared.spreads[1:3].mean(0)
    # The mean of many independent log-normals tends to their expected value, which lies above their median.
    log_median = shared.log_median + (1 - common) * deviation**2 / 2
    return PiecewiseLognormal(log_median, np.sqrt(common * shared.spreads**2 + unseen_variance))


def trophic_classes(estimates: PiecewiseLognormal, scheme: str, is_supported: np.ndarray) -> dict[str, np.ndarray]:
    """The likeliest `trophic_class`, counted from 1, and each `p_<class>`. NaN where unsupported, or too vague."""
    names, limits = TROPHIC_CLASSES[scheme]
    has_class = is_supported & (estimates.quantile(0.95) <= _WIDEST_WITH_CLASS * estimates.quantile(0.05))
    probabilities = -np.diff(estimates.exceedance(limits), axis=0, prepend=np.float32(1), append=np.float32(0))
    likeliest = np.where(has_class, probabilities.argmax(axis=0) + 1, np.nan)
    probabilities[:, ~has_class] = np.nan
    return {"trophic_class": likeliest} | {f"p_{name}": row for name, row in zip(names, probabilities, strict=True)}
