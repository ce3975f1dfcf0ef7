"""The distribution that maps and tables hold: a log-normal in four pieces.

ln(chl) is a piecewise linear function of a standard normal score z, with corners at z = -1, 0 and 1. The
median and the four slopes give any quantile or probability in closed form. They are set so that the
5, 16, 50, 84 and 95% quantiles are the network's own.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from chla.arrays import Array, erfc, library_of
from chla.layers import MAX_CHLA, SPREADS, named_thresholds
from chla.settings import LayerSettings, SummarySettings

_Z_95 = NormalDist().inv_cdf(0.95)
#: Normal scores of the quantiles that define the distribution.
KNOT_SCORES = (-_Z_95, -1.0, 0.0, 1.0, _Z_95)
_PIECE_WIDTHS = tuple(upper - lower for lower, upper in pairwise(KNOT_SCORES))
_MIN_SPREAD = 1e-3


@dataclass(frozen=True)
class PiecewiseLognormal:
    """A distribution of chlorophyll-a for each pixel or row, in NumPy arrays or in torch tensors.

    Attributes:
        log_median: ln of mg m^-3, of any shape.
        spreads: Standard deviations of ln(chl) where z < -1, -1 < z < 0, 0 < z < 1 and z > 1, stacked in front.
    """

    log_median: Array
    spreads: Array

    @classmethod
    def through(cls, knots: Array) -> "PiecewiseLognormal":
        """The distribution whose ln(chl) quantiles at `KNOT_SCORES` are `knots`, shape (5, ...)."""
        spreads = knots[1:] - knots[:-1]
        for piece, width in enumerate(_PIECE_WIDTHS):
            spreads[piece] /= width
        return cls(knots[2], spreads.clip(_MIN_SPREAD, None))

    @classmethod
    def joined(cls, parts: Iterable["PiecewiseLognormal | None"]) -> "PiecewiseLognormal":
        """NumPy distributions of shape (rows,), end to end. None stands for one blank row."""
        blank = cls(np.full(1, np.nan), np.full((4, 1), np.nan))
        present = [part or blank for part in parts]
        log_median = np.concatenate([part.log_median for part in present])
        return cls(log_median, np.concatenate([part.spreads for part in present], axis=1))

    def take(self, rows: Array) -> "PiecewiseLognormal":
        return PiecewiseLognormal(self.log_median[rows], self.spreads[:, rows])

    def quantile(self, level: ArrayLike) -> Array:
        """Chlorophyll-a in mg m^-3 that is not exceeded with probability `level`. A list adds a first dimension."""
        library = library_of(self.log_median)
        if np.ndim(level):
            return library.stack([self.quantile(each) for each in np.asarray(level)])
        log_chla = self._log_quantile(NormalDist().inv_cdf(float(np.asarray(level))))
        return library.exp(log_chla).clip(None, MAX_CHLA)

    def exceedance(self, thresholds: ArrayLike) -> Array:
        """The probability of more than `thresholds` mg m^-3. A list adds a first dimension."""
        if np.ndim(thresholds):
            return library_of(self.log_median).stack([self.exceedance(each) for each in np.asarray(thresholds)])
        # erfc keeps the small probabilities that 1 - CDF rounds to 0.
        return 0.5 * erfc(self.score(float(np.log(np.asarray(thresholds)))) * math.sqrt(0.5))

    def score(self, log_chla: Array | float) -> Array:
        """The normal score z of ln(chl), which broadcasts against `log_median`."""
        far_below, below, above, far_above = self.spreads
        gap = log_chla - self.log_median
        z = (gap / above).clip(0, 1)
        z += ((gap - above) / far_above).clip(0, None)
        z += (gap / below).clip(-1, 0)
        z += ((gap + below) / far_below).clip(None, 0)
        return z

    def figures(self, settings: LayerSettings | SummarySettings) -> dict[str, Array]:
        """The median, the interval and the probability of exceeding each threshold, under their layers' names."""
        tail = (1 - settings.interval) / 2
        levels = {"chla_median": 0.5, "chla_lower": tail, "chla_upper": 1 - tail}
        quantiles = {name: self.quantile(level) for name, level in levels.items()}
        chances = {f"p_{name}": self.exceedance(limit) for name, limit in named_thresholds(settings).items()}
        return quantiles | chances

    def knots(self) -> Array:
        """ln(chl) at `KNOT_SCORES`, shape (5, ...). The inverse of `through`."""
        knots = library_of(self.log_median).stack([self._log_quantile(z) for z in KNOT_SCORES])
        return knots.clip(None, math.log(MAX_CHLA))

    def deviation(self) -> Array:
        """The standard deviation of the normal distribution of ln(chl) with as wide a 90% interval."""
        far_below, below, above, far_above = self.spreads
        return (below + above + (_Z_95 - 1) * (far_below + far_above)) / (2 * _Z_95)

    def widened(self, factor: float, extra: Array | float = 0.0) -> "PiecewiseLognormal":
        """With spreads times `factor`, and an independent error of deviation `extra` in ln(chl) added."""
        spreads = self.spreads * factor
        if isinstance(extra, float) and extra == 0:
            return PiecewiseLognormal(self.log_median, spreads)
        spreads *= spreads
        spreads += extra * extra
        return PiecewiseLognormal(self.log_median, library_of(spreads).sqrt(spreads))

    def stretched(self, inner: float, whole: float) -> "PiecewiseLognormal":
        """With the 68% interval `inner` times as wide, and the 90% interval `whole` times."""
        library = library_of(self.spreads)
        middle = self.spreads[1:3]
        tails = self.spreads[::3]
        # The tails take up what the middle gives, or give what it takes, down to half their share.
        tails = library.maximum(whole * tails + (whole - inner) / (_Z_95 - 1) * middle, whole / 2 * tails)
        return PiecewiseLognormal(self.log_median, library.concatenate([tails[:1], inner * middle, tails[1:]]))

    def towards(self, other: "PiecewiseLognormal", share: Array | float) -> "PiecewiseLognormal":
        """Each row's quantiles moved by a share, from 0 to 1, of the way to the other's."""
        log_median = self.log_median + share * (other.log_median - self.log_median)
        return PiecewiseLognormal(log_median, self.spreads + share * (other.spreads - self.spreads))

    def _log_quantile(self, z: float) -> Array:
        if z == 0:
            return self.log_median
        inner, outer = self.spreads[2:] if z > 0 else (self.spreads[1], self.spreads[0])
        within_one = max(-1.0, min(z, 1.0))
        return self.log_median + (inner * within_one + outer * (z - within_one))


def distribution_of(layers: Any) -> PiecewiseLognormal:
    """The whole distribution of chlorophyll-a at each pixel or row, flattened, in NumPy. A blank one gives NaN.

    Args:
        layers: Any selection from a dataset or table that has `chla_median` and the four `spread_` layers.
    """
    median = np.asarray(layers["chla_median"], float).ravel()
    spreads = np.stack([np.asarray(layers[name], float).ravel() for name in SPREADS])
    return PiecewiseLognormal(np.log(median), spreads)
