"""One question, asked of held-out rows: which correction to use, how wide its intervals must be, and how it scores."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd
import torch

from chla.density.base import grouped_folds
from chla.lognormal import PiecewiseLognormal
from chla.model.correction import Correction
from chla.model.features import as_columns
from chla.model.lake_index import is_far, region_cells
from chla.training.candidates import Fitter, Method
from chla.training.labels import Labels
from chla.training.regression import LAKE_WIDTH
from chla.training.scores import HeldOut, in_numpy, joined

#: A change must lead by this many standard errors.
CLEAR_LEAD = 1.0
#: The fewest dates or lakes that can test a correction. Scoring a choice leaves out two.
MIN_GROUPS = 3
_MAX_FOLD_ROWS = 6000  # Validation makes many fits. Fewer rows than the final fit has can only overstate its errors.
_SUBJECTS = {"dates": "New dates at sampled lakes", "samples": "New samples", "lakes": "Lakes without samples"}
# When all samples are of one or two days, held-out ones share their haze. The other days' is taken to be this share
# of the global model's spread.
_UNSEEN_HAZE = 0.5
# A handful of samples earn a correction mostly by being lucky. Over their number, this is another such share.
_LUCK = 3.0
# The prior of the share of a correction that holds at other lakes.
_SHARE_MEAN = 0.6
_SHARE_DEVIATION = 0.3

#: Names a fit, by the folds that it leaves out.
LeftOut = frozenset[int]


@dataclass(frozen=True)
class Question:
    """What is held out, as a group number for each row. Holding out lakes asks about new lakes; else known ones.

    Attributes:
        unmeasured: The error that these groups cannot show, as a share of the global model's spread.
    """

    held_out: Literal["dates", "samples", "lakes"]
    groups: np.ndarray
    unmeasured: float = 0.0

    @property
    def knows_lakes(self) -> bool:
        return self.held_out != "lakes"

    @property
    def subject(self) -> str:
        return _SUBJECTS[self.held_out]


def questions(labels: Labels) -> list[Question]:
    """One question of known lakes, if the rows can answer it. Then one of new lakes, unless a known lake is alone."""
    rows = labels.rows
    can_answer = labels.has_own_offset[rows.lakes] & ~rows.censored

    def is_revisited(groups: np.ndarray) -> bool:
        """Whether enough groups have a measured row of a lake that another group has too."""
        visits = pd.Series(groups).groupby(rows.lakes).transform("nunique").to_numpy()
        return len(set(groups[can_answer & (visits > 1)])) >= MIN_GROUPS

    asked = []
    if labels.is_dated and is_revisited(rows.date_groups):
        asked.append(Question("dates", rows.date_groups))
    elif is_revisited(rows.samples):
        asked.append(Question("samples", rows.samples, _UNSEEN_HAZE if labels.is_dated else 0.0))
    if len(labels.lakes) > 1 or not asked:
        asked.append(Question("lakes", rows.lake_groups))
    return asked


@dataclass(frozen=True)
class Trial:
    """How a method did on held-out rows, and the `Correction`'s attributes that they call for."""

    method: Method
    positions: np.ndarray
    held_out: HeldOut
    share: float
    stretch: tuple[float, float]
    familiar_distance: float


class CrossValidation:
    """Grouped and nested folds.

    Leaving out each fold in turn makes the choices. To score them, each pair of folds is left out too, so that the
    choices applied to one fold owe nothing to it.

    Attributes:
        needed_lead: What a correction must lead the uncorrected networks by, in standard errors.
        may_widen: Whether their intervals may be widened where it does not.
    """

    def __init__(self, fitter: Fitter, question: Question) -> None:
        rng = np.random.default_rng(fitter.seed)
        self.fitter = fitter
        self.question = question
        self.needed_lead = CLEAR_LEAD
        self.may_widen = True
        self.fold = grouped_folds(question.groups, 4 if fitter.methods[-1].trains_network else 5, rng)
        self._labels = fitter.labels
        self._folds = sorted(set(self.fold.tolist()))
        self._order = rng.permutation(len(self.fold))
        self._fits: dict[tuple[Method, LeftOut], Correction] = {}
        self._best: dict[LeftOut, Trial | None] = {}

    @property
    def can_test(self) -> bool:
        return len(set(self.question.groups[~self._labels.rows.censored])) >= MIN_GROUPS

    def best_trial(self, without: LeftOut = frozenset()) -> Trial | None:
        """Of the simplest method, unless another leads it clearly, in all folds but some. None if no row can tell."""
        if without not in self._best:
            tests = self._tests(without)
            trials = [self._trial(method, tests) for method in self.fitter.methods if tests]
            best = min(trials, key=lambda trial: trial.held_out.losses.mean(), default=None)
            is_ahead = best and best.held_out.lead_over(trials[0].held_out) > CLEAR_LEAD
            self._best[without] = best if is_ahead or not trials else trials[0]
        return self._best[without]

    def chosen(self, without: LeftOut = frozenset()) -> Trial | None:
        """The best trial, if it leads by enough."""
        trial = self.best_trial(without)
        if trial is None:
            return None
        uncorrected = self._uncorrected(trial.positions).widened(self._widening(without))
        return trial if trial.held_out.lead_over(trial.held_out.with_(uncorrected)) > self.needed_lead else None

    def correction(self, without: LeftOut = frozenset()) -> Correction | None:
        """The chosen correction, fitted to all folds but some."""
        trial = self.chosen(without)
        if trial is None:
            return None
        return replace(
            self._fit(trial.method, without),
            share=trial.share,
            stretch=trial.stretch,
            familiar_distance=trial.familiar_distance,
            unmeasured=float(np.hypot(self.question.unmeasured, _LUCK / self._labels.rows.sample_count)),
        )

    def scored(self) -> tuple[np.ndarray, HeldOut]:
        """The rows that answer the question, each predicted by a fit and choices that did not see it."""
        parts = []
        tests = []
        for fold in self._folds:
            without = frozenset({fold})
            rows = self._asked_rows(fold, without)
            correction = self.correction(without) if len(rows) else None
            widening = self._widening(without)
            corrected = self._within_reach(rows, without) if correction else rows[:0]
            uncorrected = np.setdiff1d(rows, corrected)
            tests += [uncorrected]
            parts += [self._uncorrected(uncorrected).widened(widening)]
            if correction and len(corrected):
                values, lakes = self._inputs(corrected)
                reading = correction(values, self._labels.inputs, self.fitter.reading(corrected), widening, lakes)
                tests += [corrected]
                parts += [reading.distribution]
        rows = np.sort(np.concatenate(tests))
        return rows, self._held_out(rows, joined(parts, tests))

    def stretch_among(self, method: Method, is_wanted: np.ndarray) -> tuple[float, float]:
        """The stretch that the held-out errors of some rows call for."""
        tests = {left_out: rows[is_wanted[rows]] for left_out, rows in self._tests(frozenset()).items()}
        return self._trial(method, {left_out: rows for left_out, rows in tests.items() if len(rows)}).stretch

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
        rows = np.flatnonzero(self.fold == fold)
        if not self.question.knows_lakes:
            return rows
        lakes = self._labels.rows.lakes
        is_known = np.isin(lakes[rows], lakes[self._training_rows(left_out)])
        return rows[is_known & self._labels.has_own_offset[lakes[rows]]]

    def _within_reach(self, rows: np.ndarray, left_out: LeftOut) -> np.ndarray:
        """Those of some rows that a model of the other folds would correct."""
        if self.question.knows_lakes:
            return rows
        lon = self._labels.matchups["lon"].to_numpy()
        lat = self._labels.matchups["lat"].to_numpy()
        training = self._training_rows(left_out)
        return rows[~is_far(lon[rows], lat[rows], region_cells(lon[training], lat[training]))]

    def _trial(self, method: Method, tests: dict[LeftOut, np.ndarray]) -> Trial:
        parts = []
        distances = []
        for left_out, rows in tests.items():
            values, lakes = self._inputs(rows)
            fit = self._fit(method, left_out)
            part, distance = fit.unchecked(values, self._labels.inputs, self.fitter.reading(rows), lakes)
            parts.append(part)
            distances.append(distance)
        rows = np.sort(np.concatenate(list(tests.values())))
        held_out = self._held_out(rows, joined(parts, list(tests.values())))
        share = 1.0
        if not self.question.knows_lakes and not self.fitter.from_scratch:
            uncorrected = self._uncorrected(rows)
            share = _share_that_carries_over(held_out, held_out.with_(uncorrected))
            median = uncorrected.towards(held_out.distribution, share).log_median
            held_out = held_out.with_(PiecewiseLognormal(median, held_out.distribution.spreads))
        # A little more than all but the oddest twentieth of real new spectra lie from the training rows.
        familiar_distance = round(1.2 * float(np.quantile(torch.cat(distances), 0.95)) + 0.1, 2)
        stretch = held_out.stretch()
        held_out = held_out.with_(held_out.distribution.stretched(*stretch))
        return Trial(method, rows, held_out, share, stretch, familiar_distance)

    def _fit(self, method: Method, left_out: LeftOut) -> Correction:
        if (method, left_out) not in self._fits:
            # Networks train far faster together, so all fits that leave out as many folds are made at once.
            names = [frozenset(folds) for folds in combinations(self._folds, len(left_out))]
            most = _MAX_FOLD_ROWS if left_out else None
            row_sets = [self._training_rows(name)[:most] for name in names]
            fits = self.fitter.fit(row_sets, self.question.knows_lakes, method)
            self._fits |= {(method, name): fit for name, fit in zip(names, fits, strict=True)}
        return self._fits[method, left_out]

    def _widening(self, without: LeftOut) -> float:
        rows = self._training_rows(without)
        return self.fitter.widening(rows) if len(rows) and self.may_widen else 1.0

    def _inputs(self, rows: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        observations = self._labels.rows
        return as_columns(observations.inputs[rows]), torch.as_tensor(observations.lakes[rows], dtype=torch.int64)

    def _uncorrected(self, rows: np.ndarray) -> PiecewiseLognormal:
        return in_numpy(self.fitter.reading(rows).distribution)

    def _held_out(self, rows: np.ndarray, distribution: PiecewiseLognormal) -> HeldOut:
        return HeldOut(self._labels.rows.take(rows), self.question.groups[rows], distribution)


def _share_that_carries_over(corrected: HeldOut, uncorrected: HeldOut) -> float:
    """How much of a correction holds at other lakes: a Bayesian regression over the held-out lakes' means."""
    shifts = pd.DataFrame({"needed": -uncorrected.errors, "made": corrected.errors - uncorrected.errors})
    needed, made = shifts.groupby(corrected.groups).mean().dropna().to_numpy().T
    usual_variance = (LAKE_WIDTH * np.median(uncorrected.distribution.deviation())) ** 2
    scatter = (np.square(needed - made).sum() + usual_variance) / (len(made) + 1)
    precision = made @ made / scatter + _SHARE_DEVIATION**-2
    share = (made @ needed / scatter + _SHARE_MEAN * _SHARE_DEVIATION**-2) / precision
    return round(float(np.clip(share, 0, 1)), 2)
