"""Estimates beside measurements that played no part in them: their scores, the widths that they need, and rivals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import bdtr, ndtr, ndtri, stdtr

from chla.lognormal import KNOT_SCORES, PiecewiseLognormal
from chla.model.card import Scores
from chla.training.labels import Labels, Observations

#: Of the central interval that is scored.
LEVEL = 0.9
GLOBAL_MODEL = "the global model"
LAKE_MEDIAN = "each lake's median"
REGION_MEDIAN = "the median of all samples"
#: The numbers of some rows, and their distributions.
Fold = tuple[np.ndarray, PiecewiseLognormal]

_GROUP_CORRELATION = 0.15  # Of misses within a lake or a date. It sets how many independent rows a group is worth.
_PRIOR_ROWS = 5.0  # The model's own width counts as this many independent rows.
_ROWS_FOR_SHAPE = 100.0
_SAMPLES_PER_COEFFICIENT = 10
_OFFSET_PRIOR_ROWS = 2.0  # A rival's offset for a lake is shrunk as if it had this many more rows, with no error.


class HeldOut:
    """A distribution for each of some observations. Rows with one number in `groups` share their errors."""

    def __init__(self, rows: Observations, groups: np.ndarray, distribution: PiecewiseLognormal) -> None:
        self.rows = rows
        self.groups = groups
        self.log_median = np.asarray(distribution.log_median, float)
        self.distribution = PiecewiseLognormal(self.log_median, np.asarray(distribution.spreads, float))

    @classmethod
    def of_folds(cls, rows: Observations, groups: np.ndarray, folds: Sequence[Fold]) -> "HeldOut":
        """Those of the rows that some fold has estimated, in their own order."""
        numbers = np.concatenate([numbers for numbers, _ in folds])
        distribution = PiecewiseLognormal.joined(distribution for _, distribution in folds)
        return cls(rows.take(numbers), groups[numbers], distribution).take(np.argsort(numbers))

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

    @cached_property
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

    def coverage(self, level: float = LEVEL) -> float:
        return float(np.mean(np.abs(self.normal_scores) <= ndtri(0.5 + level / 2)))

    def chance_of_so_many_misses(self) -> float:
        """How often right intervals would miss at least as often as these."""
        count = max(round(self.independent_rows), 1)
        return float(bdtr(round(self.coverage() * count), count, LEVEL))

    def forecasts(self, threshold: float) -> pd.DataFrame:
        """The `chance` of exceeding a threshold in mg m^-3, and whether it was `exceeded`, where that is known."""
        exceeded = self.rows.log_chla > np.log(threshold)
        forecasts = pd.DataFrame({"chance": self.distribution.exceedance(threshold), "exceeded": exceeded})
        return forecasts[~(self.rows.censored & exceeded)]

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


@dataclass(frozen=True)
class Evidence:
    """A model's estimates of some labelled rows, and its rivals'. Nothing that estimated a row had seen it.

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


def rival_errors(labels: Labels, fold: np.ndarray, knows_lakes: bool, refit: bool = True) -> dict[str, np.ndarray]:
    """ln(estimate / measured) of every row by each rival, which is fitted to the other folds as chla is.

    Args:
        knows_lakes: Whether rivals are told each row's lake.
        refit: Whether to include the band algorithms.
    """
    rows = labels.rows
    own = labels.matchups["processor_chla"].to_numpy(float)
    estimates = {"the processor's own chlorophyll": np.log(np.where(own > 0, own, np.nan))}
    indices = band_indices(labels.matchups[list(labels.inputs)]) if refit else {}
    for number in np.unique(fold) if np.ptp(fold) else []:
        is_test = fold == number
        seen = np.where(is_test, np.nan, rows.log_chla)
        fitted = {REGION_MEDIAN: np.full(len(rows), np.nanmedian(seen))}
        if knows_lakes:
            lake_medians = pd.Series(seen).groupby(rows.lakes).transform("median")
            fitted[LAKE_MEDIAN] = lake_medians.fillna(np.nanmedian(seen)).to_numpy()
        for name, (index, degree) in indices.items():
            fitted[f"refitted {name}"] = refitted(index, degree, seen, rows.lakes if knows_lakes else None)
        for name, values in fitted.items():
            estimates.setdefault(name, np.full(len(rows), np.nan))[is_test] = values[is_test]
    measured = np.where(rows.censored, np.nan, rows.log_chla)
    return {name: values - measured for name, values in estimates.items()}


@np.errstate(all="ignore")
def band_indices(inputs: pd.DataFrame) -> dict[str, tuple[np.ndarray, int]]:
    """The index of each band algorithm that the inputs allow, and the highest degree of its polynomial for ln(chl)."""
    absent = np.full(len(inputs), np.nan)
    rrs = {nm: np.asarray(inputs.get(f"Rrs_{nm}", absent)) for nm in (443, 490, 510, 560, 665, 709, 779)}
    rhot = {nm: np.asarray(inputs.get(f"rhot_{nm}", absent)) for nm in (681, 709, 754)}
    # O'Reilly and Werdell 2019; Mishra and Mishra 2012; and Gons's mg m^-3, with the constants of NASA's MDN code.
    oc4 = np.log10(np.max([rrs[443], rrs[490], rrs[510]], axis=0) / rrs[560])
    ndci = np.where(rrs[709] + rrs[665] > 0, (rrs[709] - rrs[665]) / (rrs[709] + rrs[665]), np.nan)
    infrared = np.pi * np.maximum(rrs[779], 0)
    backscattering = 1.61 * infrared / (0.082 - 0.6 * infrared)
    gons = (rrs[709] / rrs[665] * (0.70 + backscattering) - 0.40 - backscattering**1.063) / 0.016
    mci = rhot[709] - rhot[681] - (rhot[754] - rhot[681]) * (709 - 681) / (754 - 681)
    indices = {
        "OC4": (oc4, 4),
        "NDCI": (ndci, 2),
        "Gons": (np.where(rrs[665] > 0, np.arcsinh(gons / 5), np.nan), 2),  # A logarithm that keeps negative values.
        "red-edge ratio": (np.log(rrs[709] / rrs[665]), 2),
        "MCI": (np.arcsinh(mci / 0.002), 3),
    }
    return {name: (index, degree) for name, (index, degree) in indices.items() if np.isfinite(index).any()}


def refitted(index: np.ndarray, degree: int, log_chla: np.ndarray, lakes: np.ndarray | None = None) -> np.ndarray:
    """ln(chl) of every row, from a polynomial and any lakes' offsets that are fitted where `log_chla` is not NaN.

    The curve is not extrapolated, and an undefined index counts as the median one.
    """
    is_training = np.isfinite(log_chla)
    known = index[is_training & np.isfinite(index)]
    distinct = len(np.unique(known))
    if distinct < 3:
        return np.full(len(index), np.nanmedian(log_chla))
    x = np.where(np.isfinite(index), index, np.median(known)).clip(*np.quantile(known, [0.01, 0.99]))
    degree = int(np.clip(distinct // _SAMPLES_PER_COEFFICIENT, 1, degree))
    powers = np.vander((x - known.mean()) / known.std(), degree + 1)
    projection = np.linalg.pinv(powers[is_training])
    curve = powers @ (projection @ log_chla[is_training])
    if lakes is None:
        return curve
    counts = np.bincount(lakes, is_training)
    for _ in range(20):  # The curve and the offsets are fitted in turn.
        offsets = (np.bincount(lakes, np.nan_to_num(log_chla - curve)) / (counts + _OFFSET_PRIOR_ROWS))[lakes]
        curve = powers @ (projection @ (log_chla - offsets)[is_training])
    return curve + offsets
