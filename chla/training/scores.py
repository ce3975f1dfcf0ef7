"""Predictions beside measurements that played no part in them: scores, and the widths that intervals need."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy.special import ndtr, ndtri
from scipy.stats import binom

from chla.lognormal import KNOT_SCORES, PiecewiseLognormal
from chla.model.card import Scores
from chla.training.labels import Observations

LEVEL = 0.9
_GROUP_CORRELATION = 0.15  # Of misses within a lake or a date. It sets how many independent rows a group is worth.
_PRIOR_ROWS = 5.0  # The model's own width counts as this many independent rows.
_ROWS_FOR_SHAPE = 100.0


@dataclass(frozen=True)
class HeldOut:
    """A distribution for each of some observations. Rows of one group share errors."""

    rows: Observations
    groups: np.ndarray
    distribution: PiecewiseLognormal

    def with_(self, distribution: PiecewiseLognormal) -> "HeldOut":
        return HeldOut(self.rows, self.groups, distribution)

    def take(self, rows: np.ndarray) -> "HeldOut":
        return HeldOut(self.rows.take(rows), self.groups[rows], self.distribution.take(torch.as_tensor(rows)))

    @cached_property
    def knots(self) -> np.ndarray:
        """The 5, 16, 50, 84 and 95% quantiles of ln(chl), shape (5, rows)."""
        return self.distribution.knots().double().numpy()

    @cached_property
    def normal_scores(self) -> np.ndarray:
        """Each measurement's normal score. A censored one is drawn from the part below its limit."""
        z = self.distribution.score(torch.as_tensor(self.rows.log_chla)).numpy()
        drawn = ndtri(np.random.default_rng(0).uniform(0.01, 0.99, len(z)) * ndtr(z.clip(min=-6)))
        return np.where(self.rows.censored, np.minimum(drawn, z), z)

    @property
    def errors(self) -> np.ndarray:
        """ln(estimate / measured), NaN where the measurement is censored."""
        return np.where(self.rows.censored, np.nan, self.knots[2] - self.rows.log_chla)

    @property
    def losses(self) -> np.ndarray:
        """Each row's mean quantile loss. Below a detection limit, all values count as the limit."""
        y = self.rows.log_chla
        gap = y - np.where(self.rows.censored, np.maximum(self.knots, y), self.knots)
        return (gap * (ndtr(KNOT_SCORES)[:, None] - (gap < 0))).mean(0)

    @property
    def independent_rows(self) -> float:
        sizes = np.bincount(self.groups, self.rows.shares)
        return float(sizes.sum() / (1 + _GROUP_CORRELATION * (sizes @ sizes / sizes.sum() - 1)))

    def coverage(self, level: float = LEVEL) -> float:
        return float(np.mean(np.abs(self.normal_scores) <= ndtri(0.5 + level / 2)))

    def scores(self) -> Scores:
        """Errors and the interval score are of the rows that are not censored."""
        (lower, *_, upper), y, measured = self.knots, self.rows.log_chla, ~self.rows.censored
        interval = upper - lower + 2 / (1 - LEVEL) * (np.maximum(lower - y, 0) + np.maximum(y - upper, 0))
        return Scores(
            rows=len(y),
            **error_scores(self.errors),
            coverage=self.coverage(),
            width=np.exp(np.median(upper - lower)),
            interval_score=interval[measured].mean(),
        )

    def stretch(self) -> tuple[float, float]:
        """The factors on the 68% and 90% intervals that make them hold.

        Few independent rows raise the quantile that is taken, as in conformal prediction, and pull the factors
        towards 1. The middle of the distribution gets a factor of its own only from many.
        """
        count, z = self.independent_rows, np.abs(self.normal_scores)
        whole = np.quantile(z, self._cautious_level()) / KNOT_SCORES[-1]
        whole = np.sqrt((count * whole**2 + _PRIOR_ROWS) / (count + _PRIOR_ROWS))
        shape = np.quantile(z, 2 * ndtr(1) - 1) * KNOT_SCORES[-1] / max(np.quantile(z, LEVEL), 1e-9)
        shape = 1 + (np.clip(shape, 0.6, 1.15) - 1) * count / (count + _ROWS_FOR_SHAPE)
        return float(shape * whole), float(whole)

    def widening(self) -> float:
        """The factor that these intervals need, if they miss too often for chance; else 1."""
        count = max(round(self.independent_rows), 1)
        too_many = binom.sf(round((1 - self.coverage()) * count) - 1, count, 1 - LEVEL) < 0.1
        return max(self.stretch()[1], 1.0) if too_many else 1.0

    def _cautious_level(self) -> float:
        return min(LEVEL * (1 + 1 / self.independent_rows), 1.0)


def joined(parts: Sequence[PiecewiseLognormal], rows: Sequence[np.ndarray]) -> PiecewiseLognormal:
    """The distributions of several folds, in the order of their row numbers."""
    medians, spreads = torch.cat([part.log_median for part in parts]), torch.cat([part.spreads for part in parts], 1)
    return PiecewiseLognormal(medians, spreads).take(torch.as_tensor(np.argsort(np.concatenate(rows))))


def error_scores(errors: np.ndarray) -> dict[str, float]:
    """MdSA and bias in %, and RMSE, of the finite values of ln(estimate / measured)."""
    errors = errors[np.isfinite(errors)]
    middle = np.median(errors)
    return {
        "mdsa": float(100 * np.expm1(np.median(np.abs(errors)))),
        "bias": float(100 * np.sign(middle) * np.expm1(abs(middle))),
        "rmse": float(np.sqrt(np.mean(errors**2))),
    }


def standard_errors_ahead(gains: np.ndarray, groups: np.ndarray) -> float:
    """The mean of the finite gains over its standard error, with each group counted as one piece of evidence."""
    known = np.isfinite(gains)
    gains, groups = gains[known], np.unique(groups[known], return_inverse=True)[1]
    if (count := groups.max(initial=0) + 1) < 2:
        return 0.0
    deviations = np.bincount(groups, gains - gains.mean())
    return float(gains.sum() / np.sqrt(deviations @ deviations * count / (count - 1) + 1e-12))
