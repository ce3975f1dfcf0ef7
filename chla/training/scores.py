"""Predictions beside measurements that played no part in them: scores, and the widths that intervals need."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import bdtr, ndtr, ndtri, stdtr

from chla.lognormal import KNOT_SCORES, PiecewiseLognormal
from chla.model.card import Scores
from chla.training.labels import Observations

#: Of the central interval that is scored.
LEVEL = 0.9
_GROUP_CORRELATION = 0.15  # Of misses within a lake or a date. It sets how many independent rows a group is worth.
_PRIOR_ROWS = 5.0  # The model's own width counts as this many independent rows.
_ROWS_FOR_SHAPE = 100.0


@dataclass(frozen=True)
class HeldOut:
    """A distribution for each of some observations, kept in NumPy. Rows of one group share errors."""

    rows: Observations
    groups: np.ndarray
    distribution: PiecewiseLognormal

    def __post_init__(self) -> None:
        in_numpy = (
            np.asarray(part).astype(float) for part in (self.distribution.log_median, self.distribution.spreads)
        )
        object.__setattr__(self, "distribution", PiecewiseLognormal(*in_numpy))

    @classmethod
    def joined(cls, parts: Sequence["HeldOut"]) -> "HeldOut":
        """The predictions of several folds, in the table's order."""
        rows = Observations.joined([part.rows for part in parts])
        groups = np.concatenate([part.groups for part in parts])
        distribution = PiecewiseLognormal.joined(part.distribution for part in parts)
        return cls(rows, groups, distribution).take(np.argsort(rows.positions))

    def with_(self, distribution: PiecewiseLognormal) -> "HeldOut":
        return HeldOut(self.rows, self.groups, distribution)

    def widened(self, factor: float, extra: float = 0.0) -> "HeldOut":
        return self.with_(self.distribution.widened(factor, extra))

    def take(self, rows: np.ndarray) -> "HeldOut":
        return HeldOut(self.rows.take(rows), self.groups[rows], self.distribution.take(rows))

    @cached_property
    def knots(self) -> np.ndarray:
        """The 5, 16, 50, 84 and 95% quantiles of ln(chl), shape (5, rows)."""
        return self.distribution.knots()

    @cached_property
    def normal_scores(self) -> np.ndarray:
        """Each measurement's normal score. A censored one is drawn from the part below its limit."""
        z = self.distribution.score(self.rows.log_chla)
        drawn = ndtri(np.random.default_rng(0).uniform(0.01, 0.99, len(z)) * ndtr(z.clip(min=-6)))
        return np.where(self.rows.censored, np.minimum(drawn, z), z)

    @property
    def errors(self) -> np.ndarray:
        """ln(estimate / measured), NaN where the measurement is censored."""
        return np.where(self.rows.censored, np.nan, self.knots[2] - self.rows.log_chla)

    @property
    def losses(self) -> np.ndarray:
        """Each row's mean quantile loss. Below a detection limit, all values count as the limit."""
        measured = self.rows.log_chla
        gaps = measured - np.where(self.rows.censored, np.maximum(self.knots, measured), self.knots)
        levels = ndtr(KNOT_SCORES)[:, None]
        return (gaps * (levels - (gaps < 0))).mean(0)

    @property
    def independent_rows(self) -> float:
        sizes = np.bincount(self.groups, self.rows.shares)
        return float(sizes.sum() / (1 + _GROUP_CORRELATION * (sizes @ sizes / sizes.sum() - 1)))

    def coverage(self, level: float = LEVEL) -> float:
        return float(np.mean(np.abs(self.normal_scores) <= ndtri(0.5 + level / 2)))

    def forecasts(self, threshold: float) -> tuple[np.ndarray, np.ndarray]:
        """The chance of exceeding a threshold in mg m^-3, and whether it was, for the rows in which that is known."""
        exceeded = self.rows.log_chla > np.log(threshold)
        is_known = ~(self.rows.censored & exceeded)
        return self.distribution.exceedance(threshold)[is_known], exceeded[is_known]

    def chance_of_so_many_misses(self) -> float:
        """How often right intervals would miss at least as often as these."""
        count = max(round(self.independent_rows), 1)
        return float(bdtr(round(self.coverage() * count), count, LEVEL))

    def scores(self) -> Scores:
        """Errors and the interval score are of the rows that are not censored."""
        lower, upper = self.knots[[0, -1]]
        measured = self.rows.log_chla
        miss = np.maximum(lower - measured, 0) + np.maximum(measured - upper, 0)
        interval_scores = upper - lower + 2 / (1 - LEVEL) * miss
        return Scores(
            rows=len(measured),
            **error_scores(self.errors),
            coverage=self.coverage(),
            width=np.exp(np.median(upper - lower)),
            interval_score=interval_scores[~self.rows.censored].mean(),
        )

    def stretch(self) -> tuple[float, float]:
        """The factors on the 68% and 90% intervals that make them hold.

        Few independent rows raise the quantile that is taken, as in conformal prediction, and pull the factors
        towards 1. The middle of the distribution gets a factor of its own only from many.
        """
        count = self.independent_rows
        z = np.abs(self.normal_scores)
        cautious_level = min(LEVEL * (1 + 1 / count), 1.0)
        whole = np.quantile(z, cautious_level) / KNOT_SCORES[-1]
        whole = np.sqrt((count * whole**2 + _PRIOR_ROWS) / (count + _PRIOR_ROWS))
        shape = np.quantile(z, 2 * ndtr(1) - 1) * KNOT_SCORES[-1] / max(np.quantile(z, LEVEL), 1e-9)
        shape = 1 + (np.clip(shape, 0.6, 1.15) - 1) * count / (count + _ROWS_FOR_SHAPE)
        return round(float(shape * whole), 2), round(float(whole), 2)

    def widening(self) -> float:
        """The factor that these intervals need, if they miss too often for chance; else 1."""
        return max(self.stretch()[1], 1.0) if self.chance_of_so_many_misses() < 0.1 else 1.0

    def lead_over(self, other: "HeldOut") -> float:
        """In standard errors of the quantile loss, on the same rows."""
        return standard_errors_ahead(other.losses - self.losses, self.groups)


@dataclass(frozen=True)
class Evidence:
    """A model's predictions of some labelled rows, and its rivals'. Nothing that predicted a row had seen it.

    Attributes:
        subject: What the rows can tell, such as 'Lakes without samples'.
        held_out_by: What was kept apart with each row: 'dates', 'samples' or 'lakes'. Blank for a finished model.
        other_models: Rivals that give distributions, by name.
        rival_errors: ln(estimate / measured) of those that do not. NaN where there is none or the label is censored.
    """

    subject: str
    held_out_by: str
    held_out: HeldOut
    other_models: Mapping[str, HeldOut]
    rival_errors: Mapping[str, np.ndarray]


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
    is_known = np.isfinite(gains)
    gains = gains[is_known]
    names, group_of_row = np.unique(groups[is_known], return_inverse=True)
    if len(names) < 2:
        return 0.0
    deviations = np.bincount(group_of_row, gains - gains.mean())
    variance = deviations @ deviations * len(names) / (len(names) - 1)
    return float(gains.sum() / np.sqrt(variance + 1e-12))


def confidence_of_gain(gains: np.ndarray, groups: np.ndarray) -> float:
    """The probability that the true mean gain is positive, by Student's t over the groups."""
    group_count = len(np.unique(groups[np.isfinite(gains)]))
    return float(stdtr(max(group_count - 1, 1), standard_errors_ahead(gains, groups)))
