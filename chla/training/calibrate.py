"""From matchups and pixels to a regional model, and the held-out evidence on it."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from chla.density.device import torch_on_one_thread
from chla.errors import ChlaError
from chla.model.card import ModelCard
from chla.model.correction import Region
from chla.model.lake_index import is_everywhere
from chla.model.model import Model
from chla.model.training_spectra import TrainingSpectra
from chla.training.candidates import Learner
from chla.training.labels import MIN_SAMPLES, Labels
from chla.training.rivals import GLOBAL_MODEL, OWN_CHLOROPHYLL, processor_estimates, rival_estimates
from chla.training.scores import HeldOut
from chla.training.validation import EVIDENCE, Choice, Question, Study, questions
from chla.version import __version__

_SAMPLES_FROM_SCRATCH = 30
_SAMPLES_TO_KNOW_A_SCENE = 5
_ROWS_TO_SIZE_SAMPLED_SCENES = 50


@dataclass(frozen=True)
class Answer:
    """The evidence on one question. Nothing that predicted a row was trained on it, or chosen by it.

    Attributes:
        rows: The labelled rows that answer the question. The other arrays follow them.
        choice: What the model that was saved does.
        without_pixels: The same validation with no unlabelled pixels, if there were any.
        rival_errors: ln(estimate / measured) by rival, NaN where it gave no estimate or the label is censored.
    """

    question: Question
    choice: Choice
    rows: np.ndarray
    held_out: HeldOut
    unchanged: HeldOut
    without_pixels: HeldOut | None
    rival_errors: dict[str, np.ndarray]


def calibrate_model(
    start: Model,
    labels: Labels,
    unlabelled: np.ndarray,
    seed: int = 0,
    from_scratch: bool = False,
    device: str = "cpu",
    scored: bool = True,
) -> tuple[Model, list[Answer]]:
    """Calibrate the global model, and validate the result.

    Args:
        start: The global model, on the CPU.
        unlabelled: Rrs, shape (any, the labels' bands).
        device: Where any network is trained. The result is on the CPU.
        scored: Whether to score the result. That takes most of the time, and does not change it.
    """
    if not (asked := questions(labels)):
        raise ChlaError(
            f"{labels.table.path}: has too few separate lakes, and too few samples of any one, to check a calibration. "
            "Add samples, or map with the global model."
        )
    if from_scratch and labels.rows.sample_count < _SAMPLES_FROM_SCRATCH:
        raise ChlaError(
            f"{labels.table.path}: has {labels.rows.sample_count} distinct usable samples, and a new network needs "
            f"{_SAMPLES_FROM_SCRATCH}. Leave out --from-scratch."
        )
    with torch_on_one_thread():
        learner = Learner(
            start.networks.field if labels.processor == "in-situ" else start.networks.satellite,
            labels,
            unlabelled,
            from_scratch,
            seed,
            device,
        )
        # The standard error of a few samples is itself unsure, so they must lead by more.
        bar = -np.inf if from_scratch else EVIDENCE * (1 + MIN_SAMPLES / labels.rows.sample_count)
        studies = [Study(learner, question, np.random.default_rng(seed), bar) for question in asked]
        if len(studies) == 2 and not from_scratch:
            # Once either question shows that the region differs from the world, the other gets its correction too.
            # A few lakes can seldom prove as much by themselves, so theirs is withheld only if clearly worse.
            known, new = studies
            if known.choose().recipe:
                new.bar = -2 * EVIDENCE
            elif new.choose().recipe:
                known.bar = -np.inf
        pairs = [(study, study.choose()) for study in studies]
        corrections = {study.question.is_of_known_lakes: study.final(choice) for study, choice in pairs}
        region = Region(corrections.get(True), corrections.get(False), learner.widening(np.arange(len(labels.rows))))
        sampled_scenes, stretch = _sampled_scenes(*pairs[0], seed)
        region = replace(region, sampled_stretch=stretch)
        answers = [_answer(study, choice) for study, choice in pairs] if scored else []
    pixels, chla = len(learner.graph.rrs) if learner.graph else 0, np.exp(labels.rows.log_chla).round(6)
    card = ModelCard(
        origin="calibrated" if region.corrects or region.widening > 1 else "global",
        bands=labels.bands if region.corrects else start.card.bands,
        processor=labels.processor,
        labelled_rows=len(labels.rows),
        unlabelled_rows=pixels,
        chla_range=(chla.min(), chla.max()) if region.corrects else start.card.chla_range,
        statements=(
            _provenance(labels, pixels, from_scratch),
            *_decisions(region, labels, asked),
            *_overlap(start, labels, from_scratch),
        ),
        scores={answer.question.title: answer.held_out.scores() for answer in answers},
        lakes=labels.lakes if region.known_lakes else (),
        sampled_scenes=sampled_scenes,
        seed=seed,
        software=f"chla {__version__}",
        credits=f"Credits of the global model. {start.card.credits}",
    )
    spectra = TrainingSpectra.of(labels.bands, labels.rows.rrs, chla, labels.rows.censored)
    return Model(start.networks, region, card, spectra), answers


def _sampled_scenes(dates: Study, choice: Choice, seed: int) -> tuple[tuple[str, ...], tuple[float, float]]:
    """The scenes that have several samples, and the stretch for them that holding out single samples gives."""
    labels = dates.learner.labels
    scenes = labels.table.text(labels.table.find(["scene"])).to_numpy(str)
    counts = pd.Series(labels.rows.samples).groupby(scenes).nunique()
    names = tuple(name for name, count in counts.items() if name and count >= _SAMPLES_TO_KNOW_A_SCENE)
    rows = np.isin(scenes, names) & np.isin(
        np.arange(len(scenes)), np.concatenate([*map(dates.test_rows, dates.folds)])
    )
    if dates.question.held_out != "dates" or not choice.recipe or rows.sum() < _ROWS_TO_SIZE_SAMPLED_SCENES:
        return (), (1.0, 1.0)
    study = Study(dates.learner, Question("samples", labels.rows.samples), np.random.default_rng(seed), dates.bar)
    return names, study.stretch_among(choice.recipe, rows)


def _decisions(region: Region, labels: Labels, asked: list[Question]) -> list[str]:
    """What the model does, and why, in sentences."""
    widened = f", with intervals {region.widening:.2f} times as wide in ln chl" if region.widening > 1 else ""
    if not region.corrects:
        return [f"The samples do not support a correction, so the global model is kept{widened}."]
    if not region.known_lakes:
        return ["All lakes get the region's correction. Too few were sampled twice to give any its own."]
    if region.new_lakes:
        return ["Each sampled lake gets its own correction, and other lakes the region's."]
    if is_everywhere(labels.lakes):
        return ["The table tells no lakes apart, so one correction applies everywhere, untested on other lakes."]
    is_tested = any(not question.is_of_known_lakes for question in asked)
    why = (
        "the samples do not support a correction there"
        if is_tested
        else "it takes three lakes to test a correction there"
    )
    return [f"Each sampled lake gets its own correction. Other lakes keep the global model{widened}, as {why}."]


def _provenance(labels: Labels, pixels: int, from_scratch: bool) -> str:
    rows, chla = labels.rows, np.exp(labels.rows.log_chla)
    censored = f"; {rows.censored.sum():,} rows below a detection limit" if rows.censored.any() else ""
    return (
        f"{'Trained from scratch' if from_scratch else 'Calibrated'} on {rows.sample_count:,} samples of "
        f"{labels.table.path.name} ({chla.min():.3g} to {chla.max():.4g} mg m^-3{censored}) and {pixels:,} unlabelled "
        f"spectra. Processor: {labels.processor}. Bands: {', '.join(map(str, labels.bands))} nm."
    )


def _overlap(start: Model, labels: Labels, from_scratch: bool) -> list[str]:
    if not (count := np.isin(labels.digests(), start.card.row_digests).sum()):
        return []
    flattered = "its scores" if from_scratch else "these scores and intervals"
    return [f"The global model was trained on {count:,} of these rows, which flatters {flattered}."]


def _answer(study: Study, choice: Choice) -> Answer:
    labels, (rows, held_out) = study.learner.labels, study.scored()
    estimates: dict[str, np.ndarray] = {}
    for fold in study.folds:
        if len(test := study.test_rows(fold)):
            for name, values in rival_estimates(labels, np.flatnonzero(study.fold != fold), test).items():
                estimates.setdefault(name, np.full(len(labels.rows), np.nan))[test] = values
    if (own := processor_estimates(labels)) is not None:
        estimates = {OWN_CHLOROPHYLL: own, **estimates}
    unchanged = held_out.with_(study.learner.reading(rows).distribution)
    measured = np.where(held_out.rows.censored, np.nan, held_out.rows.log_chla)
    errors = {GLOBAL_MODEL: unchanged.errors} | {name: values[rows] - measured for name, values in estimates.items()}
    errors = {name: values for name, values in errors.items() if np.isfinite(values).any()}
    without_pixels = study.scored(use_pixels=False)[1] if study.learner.graph else None
    return Answer(study.question, choice, rows, held_out, unchanged, without_pixels, errors)
