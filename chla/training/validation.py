"""One question, asked of held-out rows: which correction to use, how wide its intervals must be, and how it scores."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd

from chla.density.base import grouped_folds
from chla.lognormal import PiecewiseLognormal
from chla.model.correction import Correction
from chla.model.lake_index import is_far, region_cells
from chla.training.fitter import Fitter, Method
from chla.training.labels import Labels
from chla.training.regression import LAKE_WIDTH
from chla.training.scores import HeldOut

#: A change must lead by this many standard errors.
CLEAR_LEAD = 1.0
_MIN_GROUPS = 3  # The fewest dates or lakes that can test a correction. Scoring a choice leaves out two.
_MAX_FOLD_ROWS = 6000  # Validation makes many fits. Fewer rows than the final fit has can only overstate its errors.
# When all samples are of one or two days, held-out ones share their haze. The other days' is taken to be this share
# of the global model's spread.
_UNSEEN_HAZE = 0.5
# A handful of samples earn a correction mostly by being lucky. Over their number, this is another such share.
_LUCK = 3.0
# The prior of the share of a correction that holds at other lakes.
_SHARE_MEAN = 0.6
_SHARE_DEVIATION = 0.3

#: What is held out. Holding out lakes asks about new lakes; the others ask about known ones.
Question = Literal["dates", "samples", "lakes"]
#: Names a fit, by the folds that it leaves out.
LeftOut = frozenset[int]


def questions(labels: Labels) -> dict[Question, np.ndarray]:
    """Each row's group, for a question of known lakes if the rows can answer one, and then for that of new lakes."""
    rows = labels.rows
    can_answer = labels.has_own_offset[rows.lakes] & ~rows.censored

    def is_revisited(groups: np.ndarray) -> bool:
        """Whether enough groups have a measured row of a lake that another group has too."""
        visits = pd.Series(groups).groupby(rows.lakes).transform("nunique").to_numpy()
        return len(set(groups[can_answer & (visits > 1)])) >= _MIN_GROUPS

    asked: dict[Question, np.ndarray] = {}
    if labels.is_dated and is_revisited(rows.date_groups):
        asked["dates"] = rows.date_groups
    elif is_revisited(rows.samples):
        asked["samples"] = rows.samples
    if len(labels.lakes) > 1 or not asked:
        asked["lakes"] = rows.lake_groups
    return asked


@dataclass(frozen=True)
class Trial:
    """How a method did on held-out rows. `sizes` are the attributes of a `Correction` that they call for."""

    method: Method
    held_out: HeldOut
    sizes: dict


class CrossValidation:
    """Grouped and nested folds.

    Leaving out each fold in turn makes the choices. To score them, each pair of folds is left out too, so that the
    choices applied to one fold owe nothing to it.

    Attributes:
        needed_lead: What a correction must lead the uncorrected networks by, in standard errors.
        may_widen: Whether their intervals may be widened where it does not.
    """

    def __init__(self, fitter: Fitter, question: Question, groups: np.ndarray) -> None:
        rng = np.random.default_rng(fitter.settings.seed)
        self.needed_lead = CLEAR_LEAD
        self.may_widen = True
        self.knows_lakes = question != "lakes"
        self.can_test = len(set(groups[~fitter.labels.rows.censored])) >= _MIN_GROUPS
        self.uncorrected = replace(fitter.uncorrected, groups=groups)
        self.fold = grouped_folds(groups, 5 if fitter.methods == [Method.REGRESSION] else 4, rng)
        self._fitter = fitter
        self._labels = fitter.labels
        self._unseen_haze = _UNSEEN_HAZE if question == "samples" and fitter.labels.is_dated else 0.0
        self._folds = sorted(set(self.fold.tolist()))
        self._order = rng.permutation(len(groups))
        self._fits: dict[tuple[Method, LeftOut], Correction] = {}
        self._best: dict[LeftOut, Trial | None] = {}

    def best_trial(self, without: LeftOut = frozenset()) -> Trial | None:
        """Of the simpler method, unless the other leads it clearly, in all folds but some. None if no row can tell."""
        if without not in self._best:
            best = None
            tests = self._tests(without)
            for method in self._fitter.methods if tests else []:
                trial = self._trial(method, tests)
                if best is None or trial.held_out.lead_over(best.held_out) > CLEAR_LEAD:
                    best = trial
            self._best[without] = best
        return self._best[without]

    def chosen(self, without: LeftOut = frozenset()) -> Trial | None:
        """The best trial, if it leads by enough."""
        trial = self.best_trial(without)
        if trial is None:
            return None
        uncorrected = self.uncorrected.take(trial.held_out.rows.positions).widened(self.widening(without))
        return trial if trial.held_out.lead_over(uncorrected) > self.needed_lead else None

    def correction(self, without: LeftOut = frozenset()) -> Correction | None:
        """The chosen correction, fitted to all folds but some."""
        trial = self.chosen(without)
        if trial is None:
            return None
        unmeasured = float(np.hypot(self._unseen_haze, _LUCK / self._labels.rows.sample_count))
        return replace(self._fit(trial.method, without), unmeasured=unmeasured, **trial.sizes)

    def widening(self, without: LeftOut = frozenset()) -> float:
        """The factor on the uncorrected spreads that all folds but some call for."""
        rows = self._training_rows(without)
        return self._fitter.uncorrected.take(rows).widening() if len(rows) and self.may_widen else 1.0

    def scored(self) -> HeldOut:
        """The rows that answer the question, each predicted by a fit and choices that did not see it."""
        parts = []
        for fold in self._folds:
            without = frozenset({fold})
            rows = self._asked_rows(fold, without)
            widening = self.widening(without)
            near = self._within_reach(rows, without)
            if len(near) and (correction := self.correction(without)):
                reading = correction(*self._fitter.arguments(near), widening)
                parts.append(self.uncorrected.take(near).with_(reading.distribution))
                rows = np.setdiff1d(rows, near)
            parts.append(self.uncorrected.take(rows).widened(widening))
        return HeldOut.joined(parts)

    def _tests(self, without: LeftOut) -> dict[LeftOut, np.ndarray]:
        """The rows that test each fit which leaves out one fold more."""
        tests = {}
        for fold in sorted(set(self._folds) - without) if self.can_test else []:
            left_out = without | {fold}
            rows = self._within_reach(self._asked_rows(fold, left_out), left_out)
            if len(rows):
                tests[left_out] = rows
        return tests

    def _training_rows(self, left_out: LeftOut) -> np.ndarray:
        return self._order[~np.isin(self.fold[self._order], list(left_out))]

    def _asked_rows(self, fold: int, left_out: LeftOut) -> np.ndarray:
        """A fold's rows. For a question of known lakes, those whose lake has an offset from the folds that remain."""
        lakes = self._labels.rows.lakes
        is_known = np.isin(lakes, lakes[self._training_rows(left_out)]) & self._labels.has_own_offset[lakes]
        return np.flatnonzero((self.fold == fold) & (is_known | (not self.knows_lakes)))

    def _within_reach(self, rows: np.ndarray, left_out: LeftOut) -> np.ndarray:
        """Those of some rows that a model of the other folds would correct."""
        if self.knows_lakes:
            return rows
        lon, lat = self._labels.matchups[["lon", "lat"]].to_numpy().T
        training = self._training_rows(left_out)
        return rows[~is_far(lon[rows], lat[rows], region_cells(lon[training], lat[training]))]

    def _trial(self, method: Method, tests: dict[LeftOut, np.ndarray]) -> Trial:
        parts = []
        distances = []
        for left_out, rows in tests.items():
            distribution, distance = self._fit(method, left_out).unchecked(*self._fitter.arguments(rows))
            parts.append(self.uncorrected.take(rows).with_(distribution))
            distances.append(distance)
        held_out = HeldOut.joined(parts)
        share = 1.0
        if not self.knows_lakes and not self._fitter.settings.from_scratch:
            uncorrected = self.uncorrected.take(held_out.rows.positions)
            share = _share_that_carries_over(held_out, uncorrected)
            median = uncorrected.distribution.towards(held_out.distribution, share).log_median
            held_out = held_out.with_(PiecewiseLognormal(median, held_out.distribution.spreads))
        # A little more than all but the oddest twentieth of real new spectra lie from the training rows.
        familiar_distance = round(1.2 * float(np.quantile(np.concatenate(distances), 0.95)) + 0.1, 2)
        stretch = held_out.stretch()
        sizes = {"share": share, "stretch": stretch, "familiar_distance": familiar_distance}
        return Trial(method, held_out.with_(held_out.distribution.stretched(*stretch)), sizes)

    def _fit(self, method: Method, left_out: LeftOut) -> Correction:
        if (method, left_out) not in self._fits:
            # Networks train far faster together, so all fits that leave out as many folds are made at once.
            names = [frozenset(folds) for folds in combinations(self._folds, len(left_out))]
            most = _MAX_FOLD_ROWS if left_out else None
            fits = self._fitter.fit([self._training_rows(name)[:most] for name in names], self.knows_lakes, method)
            self._fits |= {(method, name): fit for name, fit in zip(names, fits, strict=True)}
        return self._fits[method, left_out]


def _share_that_carries_over(corrected: HeldOut, uncorrected: HeldOut) -> float:
    """How much of a correction holds at other lakes: a Bayesian regression over the held-out lakes' means."""
    shifts = pd.DataFrame({"needed": -uncorrected.errors, "made": corrected.errors - uncorrected.errors})
    needed, made = shifts.groupby(corrected.groups).mean().dropna().to_numpy().T
    usual_variance = (LAKE_WIDTH * np.median(uncorrected.distribution.deviation())) ** 2
    scatter = (np.square(needed - made).sum() + usual_variance) / (len(made) + 1)
    precision = made @ made / scatter + _SHARE_DEVIATION**-2
    share = (made @ needed / scatter + _SHARE_MEAN * _SHARE_DEVIATION**-2) / precision
    return round(float(np.clip(share, 0, 1)), 2)
