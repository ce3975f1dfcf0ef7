"""One question, asked of held-out rows: which correction to use, how wide its intervals must be, and how it scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from chla.arrays import grouped_folds
from chla.bands import bands_in
from chla.lognormal import PiecewiseLognormal
from chla.model.correction import Correction
from chla.model.features import as_columns
from chla.model.lake_index import is_far, region_cells
from chla.model.network import GlobalNetworks, Reading
from chla.settings import CalibrationSettings
from chla.spectra import IN_SITU
from chla.training.labels import Labels, Observations
from chla.training.regression import LAKE_WIDTH, fit_basis, fit_posterior
from chla.training.scores import HeldOut, standard_errors_ahead

#: A change must lead by this many standard errors.
CLEAR_LEAD = 1.0
_MIN_GROUPS = 3  # The fewest dates or lakes that can test a correction. Scoring a choice leaves out two.
# With fewer, the regression alone does as well, and its doubt is known in closed form. With so many, a network does
# not give their values away either. On 520 simulated samples it learned a sixth of each one's own noise, and the
# regression a tenth. Solving its weights for the values, given the very spectra, cut its error on them by an eighth.
_SAMPLES_TO_TRAIN_ON = 500
_MAX_FOLD_ROWS = 6000  # Validation makes many fits. Fewer rows than the final fit has can only overstate its errors.
# Shares of the global model's spread that are added for what validation cannot see.
_UNSEEN_HAZE = 0.5  # That of other days, when all samples are of one or two.
_LUCK = 3.0  # Divided by the number of samples. A handful earn a correction mostly by being lucky.
# The prior of the share of a correction that holds at other lakes.
_SHARE_MEAN = 0.6
_SHARE_DEVIATION = 0.3

#: Whether a network is first trained on the samples, and corrected in place of the given one.
Method = Literal["regression", "training", "training with WLR"]
#: Names a fit, by the folds that it leaves out.
LeftOut = frozenset[int]


def questions(labels: Labels) -> dict[str, np.ndarray]:
    """The groups to hold out: 'dates' or 'samples' to ask about sampled lakes, then 'lakes' to ask about others."""
    rows = labels.rows
    can_answer = labels.has_own_offset[rows.lakes] & ~rows.censored

    def is_revisited(groups: np.ndarray) -> bool:
        """Whether enough groups have a measured row of a lake that another group has too."""
        visits = pd.Series(groups).groupby(rows.lakes).transform("nunique").to_numpy()
        return len(set(groups[can_answer & (visits > 1)])) >= _MIN_GROUPS

    asked = {}
    if labels.is_dated and is_revisited(rows.date_groups):
        asked["dates"] = rows.date_groups
    elif is_revisited(rows.samples):
        asked["samples"] = rows.samples
    if len(labels.lakes) > 1 or not asked:
        asked["lakes"] = rows.lake_groups
    return asked


@dataclass
class Fitter:
    """Corrects the global or the adapted `networks`. The `pixels` are for WLR in networks that start from scratch."""

    networks: GlobalNetworks
    labels: Labels
    pixels: pd.DataFrame
    settings: CalibrationSettings
    device: str

    def __post_init__(self) -> None:
        rows = self.labels.rows
        self.reading = self.networks.at(self.labels.inputs, self.labels.processor)(as_columns(rows.inputs))
        self.uncorrected = HeldOut(rows, rows.samples, self.reading.distribution)
        self._complete_pixels = self.pixels.reindex(columns=self.labels.inputs).dropna()
        self.methods: list[Method] = ["regression"]  # Those worth trying, the simpler first.
        if self.settings.from_scratch:
            self.methods = ["training", "training with WLR"] if len(self._complete_pixels) > 1 else ["training"]
        elif rows.sample_count >= _SAMPLES_TO_TRAIN_ON:
            self.methods.append("training")

    def arguments(self, positions: np.ndarray) -> tuple[np.ndarray, Sequence[str], Reading, np.ndarray]:
        """What a `Correction` takes of some rows."""
        rows = self.labels.rows.take(positions)
        return as_columns(rows.inputs), self.labels.inputs, self.reading.take(positions), rows.lakes

    def fit(self, sets: Sequence[Observations], knows_lakes: bool, method: Method) -> list[Correction]:
        """A correction from each set of rows, for the sampled lakes or for others."""
        inputs = self.labels.inputs
        trained = [None] * len(sets) if method == "regression" else self._trained(sets, method)
        corrections = []
        for rows, networks in zip(sets, trained, strict=True):
            reading = networks.at(inputs)(as_columns(rows.inputs)) if networks else self.reading.take(rows.positions)
            basis = fit_basis(reading, rows)
            posterior = fit_posterior(basis, reading, rows, len(self.labels.lakes), knows_lakes)
            corrections.append(Correction(tuple(bands_in(inputs, "Rrs")), networks, basis, posterior))
        return corrections

    def _trained(self, sets: Sequence[Observations], method: Method) -> Sequence[GlobalNetworks | None]:
        from chla.training.finetune import trained_on_samples  # torch is slow to import.

        inputs = self.labels.inputs
        pixels = self._complete_pixels if method == "training with WLR" else None
        of_rrs = self.networks.field if self.labels.processor == IN_SITU else self.networks.satellite
        results = [self.networks] * len(sets)
        for kind, start, quantity in (("satellite", of_rrs, "Rrs"), ("toa", self.networks.toa, "rhot")):
            if start and bands_in(inputs, quantity):
                trained: list = trained_on_samples(start, inputs, sets, pixels, self.settings, self.device)
                results = [replace(old, **{kind: new}) for old, new in zip(results, trained, strict=True)]
        return results


class Trial(NamedTuple):
    """How a method did on held-out rows. `sizes` are the attributes of a `Correction` that they call for."""

    method: Method
    held_out: HeldOut
    sizes: dict


class CrossValidation:
    """Grouped and nested folds.

    Leaving out each fold in turn makes the choices. To score them, each pair of folds is left out too, so that the
    choices applied to one fold owe nothing to it. A method's `without` names the folds that it must not see.
    """

    def __init__(self, fitter: Fitter, question: str, groups: np.ndarray) -> None:
        rng = np.random.default_rng(fitter.settings.seed)
        self.needed_lead = CLEAR_LEAD  # Of a correction over the uncorrected networks, in standard errors.
        self.may_widen = True  # Whether their intervals may be widened where it does not lead.
        self.knows_lakes = question != "lakes"
        self.can_test = len(set(groups[~fitter.labels.rows.censored])) >= _MIN_GROUPS
        self.uncorrected = HeldOut(fitter.labels.rows, groups, fitter.reading.distribution)
        self.fold = grouped_folds(groups, 5 if fitter.methods == ["regression"] else 4, rng)
        self._fitter = fitter
        self._labels = fitter.labels
        self._unseen_haze = _UNSEEN_HAZE if question == "samples" and fitter.labels.is_dated else 0.0
        self._folds = set(self.fold.tolist())
        self._order = rng.permutation(len(groups))
        self._fits: dict[tuple[Method, LeftOut], Correction] = {}
        self._best: dict[LeftOut, Trial | None] = {}

    def best_trial(self, without: LeftOut = frozenset()) -> Trial | None:
        """Of the simpler method, unless the other leads it clearly. None if no row can tell."""
        if without in self._best:
            return self._best[without]
        tests = {without | {fold}: self._test_rows(fold, without)[1] for fold in sorted(self._folds - without)}
        tests = {left_out: rows for left_out, rows in tests.items() if len(rows) and self.can_test}
        best = None
        for method in self._fitter.methods if tests else []:
            trial = self._trial(method, tests)
            if best is None or _lead(trial.held_out, best.held_out) > CLEAR_LEAD:
                best = trial
        self._best[without] = best
        return best

    def chosen(self, without: LeftOut = frozenset()) -> Trial | None:
        """The best trial, if it leads by enough."""
        trial = self.best_trial(without)
        if trial is None:
            return None
        uncorrected = self.uncorrected.take(trial.held_out.rows.positions).widened(self.widening(without))
        return trial if _lead(trial.held_out, uncorrected) > self.needed_lead else None

    def correction(self, without: LeftOut = frozenset()) -> Correction | None:
        trial = self.chosen(without)
        if trial is None:
            return None
        unmeasured = float(np.hypot(self._unseen_haze, _LUCK / self._labels.rows.sample_count))
        return replace(self._fit(trial.method, without), unmeasured=unmeasured, **trial.sizes)

    def widening(self, without: LeftOut = frozenset()) -> float:
        """The factor that the uncorrected intervals need, if they miss too often for chance; else 1."""
        seen = self._fitter.uncorrected.take(self._training_rows(without))
        if len(seen.rows) and self.may_widen and seen.chance_of_so_many_misses() < 0.1:
            return max(seen.stretch()[1], 1.0)
        return 1.0

    def scored(self) -> HeldOut:
        """The rows that answer the question, each estimated by a fit and choices that did not see it."""
        parts = []
        for fold in self._folds:
            without = frozenset({fold})
            rows, near = self._test_rows(fold, without)
            widening = self.widening(without)
            correction = self.correction(without) if len(near) else None
            if correction:
                parts.append((near, correction(*self._fitter.arguments(near), widening).distribution))
                rows = np.setdiff1d(rows, near)
            parts.append((rows, self.uncorrected.distribution.take(rows).widened(widening)))
        return HeldOut.of_folds(self._labels.rows, self.uncorrected.groups, parts)

    def _training_rows(self, left_out: LeftOut) -> np.ndarray:
        return self._order[~np.isin(self.fold[self._order], list(left_out))]

    def _test_rows(self, fold: int, without: LeftOut) -> tuple[np.ndarray, np.ndarray]:
        """The rows of a fold that answer the question, and those of them that the remaining folds would correct."""
        rows = np.flatnonzero(self.fold == fold)
        training = self._training_rows(without | {fold})
        if not self.knows_lakes:
            lon, lat = self._labels.matchups[["lon", "lat"]].to_numpy().T
            sampled_cells = region_cells(lon[training], lat[training])
            return rows, rows[~is_far(lon[rows], lat[rows], sampled_cells)]
        lakes = self._labels.rows.lakes
        known = rows[np.isin(lakes[rows], lakes[training]) & self._labels.has_own_offset[lakes[rows]]]
        return known, known

    def _trial(self, method: Method, tests: dict[LeftOut, np.ndarray]) -> Trial:
        parts = []
        distances = []
        for left_out, rows in tests.items():
            distribution, distance = self._fit(method, left_out).unchecked(*self._fitter.arguments(rows))
            parts.append((rows, distribution))
            distances.append(distance)
        held_out = HeldOut.of_folds(self._labels.rows, self.uncorrected.groups, parts)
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
            names = [frozenset(folds) for folds in combinations(sorted(self._folds), len(left_out))]
            most = _MAX_FOLD_ROWS if left_out else None
            sets = [self._labels.rows.take(self._training_rows(name)[:most]) for name in names]
            fits = self._fitter.fit(sets, self.knows_lakes, method)
            self._fits |= {(method, name): fit for name, fit in zip(names, fits, strict=True)}
        return self._fits[method, left_out]


def _lead(ours: HeldOut, theirs: HeldOut) -> float:
    return standard_errors_ahead(theirs.losses - ours.losses, ours.groups)


def _share_that_carries_over(corrected: HeldOut, uncorrected: HeldOut) -> float:
    """How much of a correction holds at other lakes: a Bayesian regression over the held-out lakes' means."""
    shifts = pd.DataFrame({"needed": -uncorrected.errors, "made": corrected.errors - uncorrected.errors})
    needed, made = shifts.groupby(corrected.groups).mean().dropna().to_numpy().T
    usual_variance = (LAKE_WIDTH * np.median(uncorrected.distribution.deviation())) ** 2
    scatter = (np.square(needed - made).sum() + usual_variance) / (len(made) + 1)
    precision = made @ made / scatter + _SHARE_DEVIATION**-2
    share = (made @ needed / scatter + _SHARE_MEAN * _SHARE_DEVIATION**-2) / precision
    return round(float(np.clip(share, 0, 1)), 2)
