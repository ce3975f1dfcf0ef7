"""From matchups and pixels to a regional model, and the held-out evidence on it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from chla.bands import bands_in
from chla.errors import ChlaError
from chla.model.card import MIN_SAMPLES, Scores, TrainingSpectra
from chla.model.correction import Region
from chla.model.lake_index import REGION_REACH_M, is_everywhere, region_cells
from chla.model.model import Model
from chla.model.network import GlobalNetworks
from chla.parallel import one_blas_thread
from chla.settings import CalibrationSettings
from chla.training.label_checks import ALIKE, Agreement, agreement_of, check_units
from chla.training.labels import Labels
from chla.training.scores import GLOBAL_MODEL, Evidence, HeldOut, rival_errors, standard_errors_ahead
from chla.training.unlabelled import Adaptation
from chla.training.validation import CLEAR_LEAD, CrossValidation, Fitter, questions

_FROM_LEVEL_1 = "this model from Level 1 alone"
_SUBJECTS = {"dates": "New dates at sampled lakes", "samples": "New samples", "lakes": "Lakes without samples"}
_SAMPLES_TO_PRESUME = 25
_SAMPLES_FROM_SCRATCH = 30
_ROUND_NUMBERS = [float(f"{digit}e{power}") for power in range(-9, 10) for digit in (1, 2, 5)]


class Calibration(NamedTuple):
    model: Model
    evidence: list[Evidence]
    agreement: Agreement
    notes: list[str]


def calibrate_model(
    start: Model,
    labels: Labels,
    settings: CalibrationSettings,
    adaptation: Adaptation | None = None,
    device: str = "cpu",
    scored: bool = True,
) -> Calibration:
    """Calibrate the global model, `start`. Gathering the evidence takes most of the time, unless `scored` is false."""
    adaptation = adaptation or Adaptation(pd.DataFrame())
    rrs_bands = bands_in(labels.inputs, "Rrs")
    with one_blas_thread():
        fitter = Fitter(start.networks, labels, adaptation.pixels, settings, device)
        is_familiar = fitter.reading.strangeness < 1
        notes = [] if settings.trust_labels else check_units(labels, fitter.uncorrected.distribution, is_familiar)
        plain = _Candidate(fitter)
        best = plain.or_adapted(adaptation.networks)
        region = best.region()
        variants = {"this model without the pixels": plain} if best is not plain else {}
        if rrs_bands and bands_in(labels.inputs, "rhot") and region.corrects:
            level_1 = _Candidate(replace(fitter, labels=labels.without_rrs())).or_adapted(adaptation.networks)
            variants[_FROM_LEVEL_1] = level_1
            region = replace(region, level_1=level_1.region())
        evidence = best.evidence(fitter.uncorrected, variants) if scored else []

    is_changed = region.corrects or region.networks or region.widening > 1
    uses_pixels = best.uses_pixels or variants.get(_FROM_LEVEL_1, best).uses_pixels
    pixel_count = (adaptation.used or len(adaptation.pixels)) if uses_pixels else 0
    opening = "Trained from scratch on" if settings.from_scratch else "Calibrated on"
    statements = [
        _provenance(labels, pixel_count, opening if is_changed else "Checked against"),
        *_on_pixels(adaptation, uses_pixels, settings.from_scratch),
        best.decision(region),
    ]
    overlap = np.isin(labels.digests(), start.card.row_digests).sum()
    if overlap:
        statements.append(f"The global model was trained on {overlap:,} of these rows, which flatters the scores.")
    learned_from = [labels.matchups, adaptation.pixels] if uses_pixels else [labels.matchups]
    own_lakes = [labels.lakes[number] for number in np.flatnonzero(labels.has_own_offset)]
    months = sorted(labels.matchups["month"].dropna())
    card = start.card.derived(
        origin="calibrated" if is_changed else "global",
        bands=rrs_bands if region.corrects and rrs_bands else start.card.bands,
        inputs=labels.inputs,
        processor=labels.processor,
        simulated=any(rows["simulated"].any() for rows in learned_from),
        labelled_rows=len(labels.rows),
        unlabelled_rows=pixel_count,
        chla_range=_usual_range(labels) if region.corrects else start.card.chla_range,
        statements=statements,
        scores=_card_scores(evidence),
        lakes=own_lakes if region.knows_lakes else [],
        region_cells=region_cells(labels.matchups["lon"], labels.matchups["lat"]) if is_changed else (),
        months=months[:1] + months[-1:],
        seed=settings.seed,
    )
    spectra = TrainingSpectra.of(labels.matchups, labels.inputs) if settings.keep_spectra else None
    return Calibration(Model(start.networks, region, card, spectra), evidence, best.agreement, notes)


class _Candidate:
    """The calibration of one set of networks: a cross-validation for each question, told what lead it needs.

    `known` asks about the sampled lakes, and `new` about others. Either is None if the table cannot ask it.
    """

    def __init__(self, fitter: Fitter, is_adapted: bool = False) -> None:
        labels = fitter.labels
        settings = fitter.settings
        self.fitter = fitter
        self.is_adapted = is_adapted
        self.validations = {name: CrossValidation(fitter, name, groups) for name, groups in questions(labels).items()}
        self.known = self.validations.get("dates") or self.validations.get("samples")
        self.new = self.validations.get("lakes")
        self._first = next(iter(self.validations.values()))
        if settings.from_scratch and (labels.rows.sample_count < _SAMPLES_FROM_SCRATCH or not self._first.can_test):
            raise ChlaError(
                f"{labels.source}: has {labels.rows.sample_count} distinct usable samples, and a new network needs "
                f"{_SAMPLES_FROM_SCRATCH}, from several dates or lakes. Leave out --from-scratch."
            )
        self.agreement = agreement_of(fitter.uncorrected)
        trials = filter(None, [validation.best_trial() for validation in self.validations.values()])
        if any(agreement_of(trial.held_out) == "clear" for trial in trials):
            self.agreement = "clear"
        if settings.trust_labels and self.agreement == "none":
            self.agreement = "unsure"
        self._set_leads("clear" if settings.trust_labels else self.agreement)
        self.trials = list(filter(None, [validation.chosen() for validation in self.validations.values()]))
        self.uses_pixels = is_adapted or any(trial.method == "training with WLR" for trial in self.trials)

    def _set_leads(self, agreement: Agreement) -> None:
        labels = self.fitter.labels
        count = labels.rows.sample_count
        # A few samples must prove a correction. More get it unless they speak against it: the priors keep it small,
        # and a bar would let through just those that were lucky.
        lead = CLEAR_LEAD * (1 + MIN_SAMPLES / count) if count < _SAMPLES_TO_PRESUME else -CLEAR_LEAD
        if self.fitter.settings.from_scratch:
            lead = -np.inf
        # Labels in the wrong order beat the global model too, by teaching it to ignore the spectra. That is harmless
        # only at the sampled water itself, and only if that is one lake or all alike.
        is_harmless = agreement == "unsure" and (len(labels.lakes) == 1 or labels.rows.log_chla.std() < ALIKE)
        for validation in self.validations.values():
            is_allowed = agreement == "clear" or (is_harmless and validation.knows_lakes)
            validation.needed_lead = lead if is_allowed else np.inf
            validation.may_widen = agreement != "none"
        if self.known and self.new and agreement == "clear":
            # Once either question shows that the region differs from the world, the other needs less proof.
            if self.known.chosen():
                self.new.needed_lead = min(lead, -CLEAR_LEAD)
            elif self.new.chosen():
                self.known.needed_lead = -np.inf

    def or_adapted(self, networks: GlobalNetworks | None) -> "_Candidate":
        """Adapting has passed a check that needs no labels, so it stands unless the samples speak against it."""
        fitter = replace(self.fitter, networks=networks or self.fitter.networks)
        if np.array_equal(fitter.uncorrected.log_median, self.fitter.uncorrected.log_median):
            return self  # No network for these inputs was adapted.
        adapted = _Candidate(fitter, is_adapted=True)
        if "none" in (self.agreement, adapted.agreement) and adapted.agreement != "clear":
            return self
        lead = standard_errors_ahead(self._losses() - adapted._losses(), self._first.uncorrected.groups)
        return adapted if lead > -CLEAR_LEAD else self

    def _losses(self) -> np.ndarray:
        """Each row's quantile loss under the correction that would apply to it, from folds that left it out."""
        losses = self.fitter.uncorrected.losses
        for trial in reversed(self.trials):
            losses[trial.held_out.rows.positions] = trial.held_out.losses
        return losses

    def region(self) -> Region:
        """The corrections from all rows."""
        known = self.known.correction() if self.known else None
        if known:
            own_lakes = np.flatnonzero(self.fitter.labels.has_own_offset)
            known = replace(known, posterior=known.posterior.of_lakes(own_lakes))
        new = self.new.correction() if self.new else None
        return Region(known, new, self._first.widening(), networks=self.fitter.networks if self.is_adapted else None)

    def evidence(self, global_model: HeldOut, variants: Mapping[str, "_Candidate"]) -> list[Evidence]:
        """On each question that has a measured row, beside the global model's reading of all rows and other rivals."""
        gathered = []
        for question, validation in self.validations.items():
            held_out = validation.scored()
            positions = held_out.rows.positions
            others = {GLOBAL_MODEL: global_model.take(positions)}
            others |= {name: variant.validations[question].scored() for name, variant in variants.items()}
            rivals = rival_errors(self.fitter.labels, validation.fold, validation.knows_lakes)
            rivals = {name: errors[positions] for name, errors in rivals.items()}
            if held_out.rows.measured_count:
                gathered.append(Evidence(_SUBJECTS[question], question, held_out, others, rivals))
        return gathered

    def decision(self, region: Region) -> str:
        """What the model does, and why."""
        labels = self.fitter.labels
        if self.agreement == "none":
            return "The spectra explain nothing of these samples, so the global model is kept, with no correction."
        uncorrected = "the adapted network" if region.networks else "the global model"
        widened = f", with intervals {region.widening:.2f} times as wide in ln chl" if region.widening > 1 else ""
        if not region.corrects:
            return f"The samples do not support a correction, so {uncorrected} is kept{widened}."
        own = f"Each lake with {MIN_SAMPLES} samples or more gets its own correction"
        why = "the samples do not support" if self.new and self.new.can_test else "it takes three lakes to test"
        if is_everywhere(labels.lakes):
            decision = "The table tells no lakes apart, so one correction applies everywhere, untested on other lakes."
        elif not region.known_lakes:
            decision = "All lakes get the region's correction. None was sampled often enough to get its own."
        elif region.new_lakes:
            decision = f"{own}, and other lakes the region's."
        else:
            decision = f"{own}. Other lakes keep {uncorrected}{widened}, as {why} a correction there."
        if region.holds_trained_network:
            decision += " The correction includes a network that was trained on the samples."
        if labels.matchups["lon"].count():
            decision += f" Over {REGION_REACH_M / 1000:.0f} km from the samples, the global model applies."
        return decision


def _card_scores(evidence: Sequence[Evidence]) -> dict[str, Scores]:
    scores = {f"{each.subject} (held-out {each.held_out_by})": each.held_out.scores for each in evidence}
    for each in evidence:
        if _FROM_LEVEL_1 in each.other_models:
            scores[f"{each.subject}, from Level 1 alone"] = each.other_models[_FROM_LEVEL_1].scores
    return {question: own.rounded() for question, own in scores.items()}


def _usual_range(labels: Labels) -> tuple[float, float]:
    """The means of the five poorest and the five richest samples, rounded outwards so that they tell no value."""
    chla = np.sort(labels.rows.by_sample(np.exp(labels.rows.log_chla)))
    means = [chla[:MIN_SAMPLES].mean(), chla[-MIN_SAMPLES:].mean()]
    above_least, above_most = np.searchsorted(_ROUND_NUMBERS, means).clip(1, len(_ROUND_NUMBERS) - 1)
    return _ROUND_NUMBERS[above_least - 1], _ROUND_NUMBERS[above_most]


def _provenance(labels: Labels, pixel_count: int, opening: str) -> str:
    rows = labels.rows
    censored = f", with {rows.censored.sum():,} rows below a detection limit" if rows.censored.any() else ""
    unlabelled = f", and on {pixel_count:,} unlabelled pixels" if pixel_count else ""
    inputs = []
    for quantity, kind in (("Rrs", f"{labels.processor} Rrs"), ("rhot", "the top of the atmosphere")):
        if bands := bands_in(labels.inputs, quantity):
            inputs.append(f"{kind} at {', '.join(map(str, bands))} nm")
    samples = f"{rows.sample_count:,} samples of {labels.title}{censored}"
    return f"{opening} {samples}{unlabelled}. Inputs: {', and '.join(inputs)}."


def _on_pixels(adaptation: Adaptation, uses_pixels: bool, from_scratch: bool) -> list[str]:
    if uses_pixels:
        choice = "What was learned from the unlabelled pixels is used, as it did no harm on held-out samples."
        return [choice, *adaptation.statements]
    if adaptation.networks or (from_scratch and len(adaptation.pixels)):
        return ["The unlabelled pixels did not change the model, as learning from them did not help."]
    return ["The unlabelled pixels did not change the model.", *adaptation.statements] if len(adaptation.pixels) else []
