"""From matchups and pixels to a regional model, and the held-out evidence on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from chla.bands import bands_in
from chla.density.device import torch_on_one_thread
from chla.errors import ChlaError
from chla.model.card import MIN_SAMPLES, ModelCard
from chla.model.correction import Region
from chla.model.lake_index import REGION_REACH_M, is_everywhere, region_cells
from chla.model.model import Model
from chla.model.network import GlobalNetworks
from chla.model.training_spectra import TrainingSpectra
from chla.settings import CalibrationSettings
from chla.training.candidates import Fitter
from chla.training.label_checks import Agreement, agreement_of, are_alike, check_units
from chla.training.labels import Labels
from chla.training.rivals import GLOBAL_MODEL, rival_errors
from chla.training.scores import Evidence, HeldOut, standard_errors_ahead
from chla.training.validation import CLEAR_LEAD, CrossValidation, Question, questions
from chla.version import __version__

#: The names, among the rivals, of this model when it has less to go on.
WITHOUT_PIXELS = "This model without the pixels"
FROM_LEVEL_1 = "This model from Level 1 alone"
_SAMPLES_TO_PRESUME = 25
_SAMPLES_FROM_SCRATCH = 30
_ROWS_TO_SIZE_SAMPLED_SCENES = 50
_ROUND_NUMBERS = np.outer(10.0 ** np.arange(-9, 10), [1, 2, 5]).ravel()


@dataclass(frozen=True)
class Pixels:
    """What unlabelled pixels bring.

    Attributes:
        count: How many there are.
        adapted: The global networks, fine-tuned on them with WLR. None if that was not possible.
        inputs: Some of them, by input name, for networks that start from scratch.
        statements: What came of adapting, in sentences.
    """

    count: int = 0
    adapted: GlobalNetworks | None = None
    inputs: pd.DataFrame = field(default_factory=pd.DataFrame)
    statements: Sequence[str] = ()


@dataclass(frozen=True)
class Calibration:
    """A model, the evidence on each question that the rows can answer, and notes on stray labels."""

    model: Model
    evidence: list[Evidence]
    agreement: Agreement
    notes: list[str]


def calibrate_model(
    start: Model,
    labels: Labels,
    settings: CalibrationSettings,
    pixels: Pixels | None = None,
    device: str = "cpu",
    scored: bool = True,
) -> Calibration:
    """Calibrate the global model, and validate the result.

    Args:
        start: The global model, on the CPU.
        device: Where any network is trained. The result is on the CPU.
        scored: Whether to gather the evidence. That takes most of the time, and does not change the estimates.
    """
    pixels = pixels or Pixels()
    rrs_bands = bands_in(labels.inputs, "Rrs")
    everything = np.arange(len(labels.rows))
    with torch_on_one_thread():
        plain, *adapted = _attempts(start.networks, labels, pixels, settings, device)
        witness = plain.fitter.reading(everything)
        uncorrected = HeldOut(labels.rows, labels.rows.samples, witness.distribution)
        is_familiar = witness.strangeness.numpy() < 1
        notes = [] if settings.trust_labels else check_units(labels, uncorrected.distribution, is_familiar)
        best = _better_of(plain, *adapted)
        region, sampled_scenes = best.region()
        variants = {WITHOUT_PIXELS: plain} if best is not plain else {}
        if rrs_bands and bands_in(labels.inputs, "rhot") and region.changes_estimates:
            level_1 = _better_of(*_attempts(start.networks, labels.without_rrs(), pixels, settings, device))
            variants[FROM_LEVEL_1] = level_1
            region = replace(region, level_1=level_1.region()[0])
        evidence = best.evidence(uncorrected, variants) if scored else []

    uses_pixels = best.uses_pixels or (FROM_LEVEL_1 in variants and variants[FROM_LEVEL_1].uses_pixels)
    scores = {f"{each.subject} (held-out {each.held_out_by})": each.held_out.scores() for each in evidence}
    for each in evidence:
        if FROM_LEVEL_1 in each.other_models:
            scores[f"{each.subject}, from Level 1 alone"] = each.other_models[FROM_LEVEL_1].scores()
    is_changed = region.changes_estimates or region.widening > 1
    known_lakes = [lake for lake, is_kept in zip(labels.lakes, labels.has_own_offset, strict=True) if is_kept]
    opening = "Trained from scratch on" if settings.from_scratch else "Calibrated on"
    opening = opening if is_changed else "Checked against"
    card = ModelCard(
        origin="calibrated" if is_changed else "global",
        bands=tuple(rrs_bands) if region.changes_estimates and rrs_bands else start.card.bands,
        inputs=labels.inputs,
        processor=labels.processor,
        simulated=bool(labels.matchups["simulated"].any()),
        labelled_rows=len(labels.rows),
        unlabelled_rows=pixels.count if uses_pixels else 0,
        chla_range=_usual_range(labels) if region.corrects else start.card.chla_range,
        statements=(
            _provenance(labels, pixels.count if uses_pixels else 0, opening),
            *_on_pixels(pixels, uses_pixels, has_candidate=bool(adapted) or settings.from_scratch),
            *_decisions(region, labels, best),
            *_overlap(start, labels),
        ),
        scores=scores,
        lakes=tuple(known_lakes) if region.knows_lakes else (),
        region_cells=region_cells(labels.matchups["lon"], labels.matchups["lat"]) if is_changed else (),
        months=labels.months.dropna().agg(["min", "max"]).dropna().tolist(),
        sampled_scenes=sampled_scenes,
        seed=settings.seed,
        software=f"chla {__version__}",
        credits=f"Credits of the global model. {start.card.credits}",
    )
    spectra = TrainingSpectra.of(labels.matchups[["chla", "chla_below_limit", *labels.inputs]])
    model = Model(start.networks, region, card, spectra if settings.keep_spectra else None)
    return Calibration(model, evidence, best.agreement, notes)


class _Attempt:
    """The calibration of one set of networks: a cross-validation for each question, told what lead it needs."""

    def __init__(self, fitter: Fitter, is_adapted: bool, trust_labels: bool) -> None:
        self.fitter = fitter
        self.is_adapted = is_adapted
        self.validations = [CrossValidation(fitter, question) for question in questions(fitter.labels)]
        self._known = next((each for each in self.validations if each.question.knows_lakes), None)
        self._new = next((each for each in self.validations if not each.question.knows_lakes), None)
        rows = fitter.labels.rows
        if fitter.from_scratch and (rows.sample_count < _SAMPLES_FROM_SCRATCH or not self.validations[0].can_test):
            raise ChlaError(
                f"{fitter.labels.source}: has {rows.sample_count} distinct usable samples, and a new network needs "
                f"{_SAMPLES_FROM_SCRATCH}, from several dates or lakes. Leave out --from-scratch."
            )
        trials = [trial.held_out for trial in map(CrossValidation.best_trial, self.validations) if trial]
        uncorrected = fitter.reading(np.arange(len(rows))).distribution.log_median.numpy()
        self.agreement = agreement_of([(rows, uncorrected), *((trial.rows, trial.knots[2]) for trial in trials)])
        self._set_leads(Agreement.CLEAR if trust_labels else self.agreement)
        if trust_labels and self.agreement is Agreement.NONE:
            self.agreement = Agreement.UNSURE

    def _set_leads(self, agreement: Agreement) -> None:
        labels = self.fitter.labels
        count = labels.rows.sample_count
        # A few samples must prove a correction. More get it unless they speak against it: the priors keep it small,
        # and a bar would let through just those that were lucky.
        lead = CLEAR_LEAD * (1 + MIN_SAMPLES / count) if count < _SAMPLES_TO_PRESUME else -CLEAR_LEAD
        if self.fitter.from_scratch:
            lead = -np.inf
        # Labels in the wrong order beat the global model too, by teaching it to ignore the spectra. That is harmless
        # only at the sampled water itself, and only if that is one lake or all alike.
        is_harmless = agreement is Agreement.UNSURE and (len(labels.lakes) == 1 or are_alike(labels.rows))
        for validation in self.validations:
            is_allowed = agreement is Agreement.CLEAR or (is_harmless and validation.question.knows_lakes)
            validation.needed_lead = lead if is_allowed else np.inf
            validation.may_widen = agreement is not Agreement.NONE
        if self._known and self._new and agreement is Agreement.CLEAR:
            # Once either question shows that the region differs from the world, the other needs less proof.
            if self._known.chosen():
                self._new.needed_lead = min(lead, -CLEAR_LEAD)
            elif self._new.chosen():
                self._known.needed_lead = -np.inf

    @property
    def uses_pixels(self) -> bool:
        trials = [validation.chosen() for validation in self.validations]
        return self.is_adapted or any(trial.method.gamma for trial in trials if trial)

    def losses(self) -> np.ndarray:
        """Each row's quantile loss under the correction that would apply to it, from folds that left it out."""
        rows = self.fitter.labels.rows
        losses = HeldOut(rows, rows.samples, self.fitter.reading(np.arange(len(rows))).distribution).losses
        for validation in reversed(self.validations):
            trial = validation.chosen()
            if trial:
                losses[trial.positions] = trial.held_out.losses
        return losses

    def region(self) -> tuple[Region, tuple[str, ...]]:
        """The corrections from all rows, and the names of the scenes that get intervals of their own."""
        labels = self.fitter.labels
        known = self._known.correction() if self._known else None
        if known:
            known = replace(known, posterior=known.posterior.of_lakes(np.flatnonzero(labels.has_own_offset)))
        scenes, stretch = self._sampled_scenes()
        region = Region(
            known_lakes=known,
            new_lakes=self._new.correction() if self._new else None,
            widening=self.fitter.widening(np.arange(len(labels.rows))) if self.validations[0].may_widen else 1.0,
            sampled_stretch=stretch,
            networks=self.fitter.networks if self.is_adapted else None,
        )
        return region, scenes

    def _sampled_scenes(self) -> tuple[tuple[str, ...], tuple[float, float]]:
        """The scenes that have several samples, and the stretch for them that holding out single samples gives."""
        labels = self.fitter.labels
        trial = self._known.chosen() if self._known and self._known.question.held_out == "dates" else None
        scenes = labels.matchups["scene"]
        counts = pd.Series(labels.rows.samples).groupby(scenes).transform("nunique")
        is_sampled = ((counts >= MIN_SAMPLES) & (scenes != "")).to_numpy()
        if trial is None or is_sampled[trial.positions].sum() < _ROWS_TO_SIZE_SAMPLED_SCENES:
            return (), trial.stretch if trial else (1.0, 1.0)
        by_sample = CrossValidation(self.fitter, Question("samples", labels.rows.samples))
        return tuple(sorted(set(scenes[is_sampled]))), by_sample.stretch_among(trial.method, is_sampled)

    def evidence(self, uncorrected: HeldOut, variants: Mapping[str, "_Attempt"]) -> list[Evidence]:
        """On each question that has a measured row, beside the global model's reading of all rows and other rivals."""
        gathered = []
        for number, validation in enumerate(self.validations):
            question = validation.question
            rows, held_out = validation.scored()
            others = {GLOBAL_MODEL: held_out.with_(uncorrected.distribution.take(rows))}
            others |= {name: variant.validations[number].scored()[1] for name, variant in variants.items()}
            rivals = rival_errors(self.fitter.labels, validation.fold, question.knows_lakes)
            rivals = {name: errors[rows] for name, errors in rivals.items()}
            if not held_out.rows.censored.all():
                gathered.append(Evidence(question.subject, question.held_out, rows, held_out, others, rivals))
        return gathered


def _attempts(
    networks: GlobalNetworks, labels: Labels, pixels: Pixels, settings: CalibrationSettings, device: str
) -> list[_Attempt]:
    """That of the global networks; then that of the adapted ones, if they read these inputs differently."""
    unlabelled = pixels.inputs.reindex(columns=labels.inputs).dropna().to_numpy(float)
    options = (labels, unlabelled, settings.from_scratch, settings.seed, device)
    fitters = [Fitter(networks, *options)]
    if pixels.adapted and not settings.from_scratch:
        fitters.append(Fitter(pixels.adapted, *options))
        medians = [fitter.reading(np.arange(len(labels.rows))).distribution.log_median for fitter in fitters]
        if medians[0].equal(medians[1]):
            fitters.pop()
    return [_Attempt(fitter, fitter.networks is not networks, settings.trust_labels) for fitter in fitters]


def _better_of(plain: _Attempt, adapted: _Attempt | None = None) -> _Attempt:
    """Adapting has passed its own check, which needs no labels. So it stands unless the samples speak against it."""
    if adapted is None or (plain.agreement is Agreement.NONE and adapted.agreement is not Agreement.CLEAR):
        return plain
    lead = standard_errors_ahead(plain.losses() - adapted.losses(), plain.validations[0].question.groups)
    return adapted if lead > -CLEAR_LEAD else plain


def _usual_range(labels: Labels) -> tuple[float, float]:
    """The means of the five poorest and the five richest samples, rounded outwards so that they tell no value."""
    chla = np.sort(labels.rows.by_sample(np.exp(labels.rows.log_chla)))
    means = [chla[:MIN_SAMPLES].mean(), chla[-MIN_SAMPLES:].mean()]
    above_least, above_most = np.searchsorted(_ROUND_NUMBERS, means).clip(1, len(_ROUND_NUMBERS) - 1)
    return float(f"{_ROUND_NUMBERS[above_least - 1]:g}"), float(f"{_ROUND_NUMBERS[above_most]:g}")


def _provenance(labels: Labels, pixel_count: int, opening: str) -> str:
    rows = labels.rows
    censored = f", with {rows.censored.sum():,} rows below a detection limit" if rows.censored.any() else ""
    unlabelled = f", and on {pixel_count:,} unlabelled pixels" if pixel_count else ""
    kinds = {"Rrs": f"{labels.processor} Rrs", "rhot": "the top of the atmosphere"}
    inputs = [
        f"{kind} at {', '.join(map(str, bands_in(labels.inputs, quantity)))} nm"
        for quantity, kind in kinds.items()
        if bands_in(labels.inputs, quantity)
    ]
    return (
        f"{opening} {rows.sample_count:,} samples of "
        f"{labels.title}{censored}{unlabelled}. Inputs: {', and '.join(inputs)}."
    )


def _on_pixels(pixels: Pixels, uses_pixels: bool, has_candidate: bool) -> list[str]:
    if uses_pixels:
        choice = "The network that learned from the pixels is used, as held-out samples do not speak against it."
        return [choice, *pixels.statements]
    if has_candidate and pixels.count:
        return ["The unlabelled pixels did not change the model, as held-out samples do not favour what they teach."]
    return ["The unlabelled pixels did not change the model.", *pixels.statements] if pixels.count else []


def _decisions(region: Region, labels: Labels, attempt: _Attempt) -> list[str]:
    """What the model does, and why, in sentences."""
    if attempt.agreement is Agreement.NONE:
        return ["The spectra explain nothing of these samples, so the global model is kept, with no correction."]
    uncorrected = "the adapted network" if region.networks else "the global model"
    widened = f", with intervals {region.widening:.2f} times as wide in ln chl" if region.widening > 1 else ""
    if not region.corrects:
        return [f"The samples do not support a correction, so {uncorrected} is kept{widened}."]
    own = f"Each lake with {MIN_SAMPLES} samples or more gets its own correction"
    if is_everywhere(labels.lakes):
        decision = "The table tells no lakes apart, so one correction applies everywhere, untested on other lakes."
    elif not region.known_lakes:
        decision = "All lakes get the region's correction. None was sampled often enough to get its own."
    elif region.new_lakes:
        decision = f"{own}, and other lakes the region's."
    else:
        last = attempt.validations[-1]
        is_tested = last.can_test and not last.question.knows_lakes
        why = "the samples do not support" if is_tested else "it takes three lakes to test"
        decision = f"{own}. Other lakes keep {uncorrected}{widened}, as {why} a correction there."
    if labels.matchups["lon"].isna().all():
        return [decision]
    return [f"{decision} Over {REGION_REACH_M / 1000:.0f} km from the samples, the global model applies."]


def _overlap(start: Model, labels: Labels) -> list[str]:
    count = np.isin(labels.digests(), start.card.row_digests).sum()
    return [f"The global model was trained on {count:,} of these rows, which flatters the scores."] if count else []
