"""One question, asked of held-out rows: which correction to use, how wide its intervals must be, and how it scores."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd
import torch

from chla.density.folds import grouped_folds
from chla.lognormal import PiecewiseLognormal
from chla.model.correction import Correction
from chla.model.features import as_columns
from chla.training.candidates import Learner, Recipe
from chla.training.labels import Labels
from chla.training.regression import LAKE_WIDTH
from chla.training.scores import HeldOut, joined, standard_errors_ahead

_MIN_GROUPS = 3  # Scoring a choice leaves out two.
_MAX_FOLD_ROWS = 6000  # Validation makes many fits. Fewer rows than the final fit has can only overstate its errors.
#: A change must lead by this many standard errors.
EVIDENCE = 1.0
_SUBJECTS = {"dates": "New dates at sampled lakes", "samples": "New samples", "lakes": "Lakes without samples"}
# When all samples are of one or two days, held-out ones share their haze. The other days' is taken to be this share
# of the global model's spread.
_UNSEEN_HAZE = 0.5
# A handful of samples earn a correction mostly by being lucky. Over their number, this is another such share.
_LUCK = 3.0
_SHARE_PRIOR = 0.6, 0.3  # Mean and standard deviation.


@dataclass(frozen=True)
class Question:
    """What is held out, as a group number for each row. Holding out lakes asks about new lakes; else known ones."""

    held_out: Literal["dates", "samples", "lakes"]
    groups: np.ndarray
    unmeasured: float = 0.0

    @property
    def is_of_known_lakes(self) -> bool:
        return self.held_out != "lakes"

    @property
    def subject(self) -> str:
        return _SUBJECTS[self.held_out]

    @property
    def title(self) -> str:
        return f"{self.subject} (held-out {self.held_out})"


def questions(labels: Labels) -> list[Question]:
    """The questions that these rows can answer: one of known lakes, and one of new lakes, at most."""
    rows, asked = labels.rows, []

    def revisited(groups: np.ndarray) -> bool:
        """Whether enough groups have a measured row of a lake that another group has too."""
        visits = np.bincount(np.unique(np.column_stack([rows.lakes, groups]), axis=0)[:, 0])
        return len(set(groups[(visits[rows.lakes] > 1) & ~rows.censored])) >= _MIN_GROUPS

    if labels.is_dated and revisited(rows.date_groups):
        asked.append(Question("dates", rows.date_groups))
    elif revisited(rows.samples):
        asked.append(Question("samples", rows.samples, _UNSEEN_HAZE * labels.is_dated))
    if len(set(rows.lake_groups[~rows.censored])) >= _MIN_GROUPS:
        asked.append(Question("lakes", rows.lake_groups))
    return asked


@dataclass(frozen=True)
class Choice:
    """What held-out rows say to do. `recipe` is None if they do not support a change."""

    recipe: Recipe | None
    share: float = 1.0
    stretch: tuple[float, float] = (1.0, 1.0)
    familiar_distance: float = 1e6


class Study:
    """Grouped cross-validation. A fit is named by the folds that it leaves out.

    Leaving out each fold in turn makes the choices. To score them, each pair of folds is left out too, so that the
    choices applied to one fold owe nothing to it. `bar` is the lead over the global model, in standard errors, that a
    correction needs.
    """

    def __init__(self, learner: Learner, question: Question, rng: np.random.Generator, bar: float) -> None:
        self.learner, self.question, self.bar = learner, question, bar
        self.fold = grouped_folds(question.groups, learner.folds, rng)
        self.folds = sorted(set(self.fold.tolist()))
        self._order = rng.permutation(len(self.fold))
        self._fits: dict[tuple[Recipe, frozenset[int]], Correction] = {}

    def final(self, choice: Choice) -> Correction | None:
        """The chosen correction, fitted to all rows."""
        return self._finished(self._fit(choice.recipe, frozenset()), choice) if choice.recipe else None

    def choose(self, without: frozenset[int] = frozenset(), use_pixels: bool = True) -> Choice:
        """Choose from the held-out errors of all folds but some."""
        tests = {without | {fold}: self.test_rows(fold, without) for fold in self.folds if fold not in without}
        tests = {left_out: rows for left_out, rows in tests.items() if len(rows)}
        if not tests:
            return Choice(self.learner.recipes[0] if self.bar < 0 else None)
        trials = {recipe: self._trial(recipe, tests) for recipe in self.learner.recipes if not recipe.gamma}
        if use_pixels:
            plain = _simplest_good(trials)
            alike = [recipe for recipe in self.learner.recipes if recipe.own_network == plain.own_network]
            trials = {recipe: trials.get(recipe) or self._trial(recipe, tests) for recipe in alike}
        choice, held_out = trials[_simplest_good(trials)]
        rows = np.sort(np.concatenate(list(tests.values())))
        unchanged = held_out.with_(self._global(rows).widened(self._widening(without)))
        return choice if _lead(held_out, unchanged) > self.bar else Choice(None)

    def scored(self, use_pixels: bool = True) -> tuple[np.ndarray, HeldOut]:
        """The rows that answer the question, each predicted by a fit and choices that did not see it."""
        parts, tests = [], []
        for fold in self.folds:
            if len(rows := self.test_rows(fold)):
                without = frozenset({fold})
                choice, widening = self.choose(without, use_pixels), self._widening(without)
                if choice.recipe is None:
                    parts.append(self._global(rows).widened(widening))
                else:
                    correction = self._finished(self._fit(choice.recipe, without), choice)
                    rrs, lakes = self._inputs(rows)
                    parts.append(correction(rrs, self.learner.reading(rows), widening, lakes).distribution)
                tests.append(rows)
        rows = np.sort(np.concatenate(tests))
        return rows, self._held_out(rows, joined(parts, tests))

    def stretch_among(self, recipe: Recipe, wanted: np.ndarray) -> tuple[float, float]:
        """The stretch that the held-out errors of some rows call for."""
        tests = {frozenset({fold}): self.test_rows(fold) for fold in self.folds}
        tests = {left_out: rows[wanted[rows]] for left_out, rows in tests.items() if wanted[rows].any()}
        return self._trial(recipe, tests)[0].stretch

    def test_rows(self, fold: int, without: frozenset[int] = frozenset()) -> np.ndarray:
        """A fold's rows; for a question of known lakes, those whose lake is in the folds that remain."""
        lakes, training = self.learner.labels.rows.lakes, ~np.isin(self.fold, [fold, *without])
        asked = np.isin(lakes, lakes[training]) if self.question.is_of_known_lakes else training.any()
        return np.flatnonzero((self.fold == fold) & asked)

    def _trial(self, recipe: Recipe, tests: dict[frozenset[int], np.ndarray]) -> tuple[Choice, HeldOut]:
        parts, distances = [], []
        for left_out, rows in tests.items():
            rrs, lakes = self._inputs(rows)
            part, distance = self._fit(recipe, left_out).unchecked(rrs, self.learner.reading(rows), lakes)
            parts.append(part)
            distances.append(distance)
        rows = np.sort(np.concatenate(list(tests.values())))
        held_out, share = self._held_out(rows, joined(parts, list(tests.values()))), 1.0
        if not self.question.is_of_known_lakes and not self.learner.from_scratch:
            unchanged, corrected = self._global(rows), held_out.distribution
            share = _share_that_carries_over(held_out, held_out.with_(unchanged))
            median = unchanged.log_median.lerp(corrected.log_median, share)
            held_out = held_out.with_(PiecewiseLognormal(median, corrected.spreads))
        # A little more than all but the oddest twentieth of real new spectra lie from the training rows.
        familiar_distance = 1.2 * float(np.quantile(torch.cat(distances), 0.95)) + 0.1
        choice = Choice(recipe, share, held_out.stretch(), familiar_distance)
        return choice, held_out.with_(held_out.distribution.stretched(*choice.stretch))

    def _fit(self, recipe: Recipe, left_out: frozenset[int]) -> Correction:
        if (recipe, left_out) not in self._fits:
            # Networks train far faster together, so all fits that leave out as many folds are made at once.
            sets = [frozenset(folds) for folds in combinations(self.folds, len(left_out))]
            most = _MAX_FOLD_ROWS if left_out else None
            rows = [self._order[~np.isin(self.fold[self._order], list(folds))][:most] for folds in sets]
            fits = self.learner.fit(rows, self.question.is_of_known_lakes, recipe)
            self._fits |= {(recipe, folds): fit for folds, fit in zip(sets, fits, strict=True)}
        return self._fits[recipe, left_out]

    def _finished(self, correction: Correction, choice: Choice) -> Correction:
        unmeasured = float(np.hypot(self.question.unmeasured, _LUCK / self.learner.labels.rows.sample_count))
        return replace(
            correction,
            share=choice.share,
            stretch=choice.stretch,
            familiar_distance=choice.familiar_distance,
            unmeasured=unmeasured,
        )

    def _widening(self, without: frozenset[int]) -> float:
        return self.learner.widening(np.flatnonzero(~np.isin(self.fold, list(without))))

    def _inputs(self, rows: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        observations = self.learner.labels.rows
        return as_columns(observations.rrs[rows]), torch.as_tensor(observations.lakes[rows], dtype=torch.int64)

    def _global(self, rows: np.ndarray) -> PiecewiseLognormal:
        return self.learner.reading(rows).distribution

    def _held_out(self, rows: np.ndarray, distribution: PiecewiseLognormal) -> HeldOut:
        return HeldOut(self.learner.labels.rows.take(rows), self.question.groups[rows], distribution)


def _simplest_good(trials: dict[Recipe, tuple[Choice, HeldOut]]) -> Recipe:
    """The first recipe, unless the best is ahead of it by more than chance."""
    first, best = next(iter(trials)), min(trials, key=lambda recipe: trials[recipe][1].losses.mean())
    return best if _lead(trials[best][1], trials[first][1]) > EVIDENCE else first


def _share_that_carries_over(corrected: HeldOut, unchanged: HeldOut) -> float:
    """How much of a correction holds at other lakes: a Bayesian regression over the held-out lakes' means."""
    rows = pd.DataFrame({"needed": -unchanged.errors, "made": corrected.errors - unchanged.errors})
    needed, made = rows.groupby(corrected.groups).mean().dropna().to_numpy().T
    usual = (LAKE_WIDTH * float(unchanged.distribution.deviation().median())) ** 2
    scatter = (np.square(needed - made).sum() + usual) / (len(made) + 1)
    prior_mean, prior_precision = _SHARE_PRIOR[0], _SHARE_PRIOR[1] ** -2
    return float(
        np.clip(
            (made @ needed / scatter + prior_mean * prior_precision) / (made @ made / scatter + prior_precision), 0, 1
        )
    )


def _lead(one: HeldOut, other: HeldOut) -> float:
    return standard_errors_ahead(other.losses - one.losses, one.groups)
