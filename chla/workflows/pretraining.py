"""Training a global model. Examples never run out, so there is a fixed schedule and no early stopping."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from chla import density
from chla.arrays import grouped_folds
from chla.bands import MODEL_BANDS, TOA_BANDS, bands_in, rrs_names
from chla.errors import ChlaError
from chla.files import MODEL
from chla.lognormal import distribution_of
from chla.model.card import ModelCard
from chla.model.correction import NEW_LAKE, Region
from chla.model.features import RrsFeatures, ToaFeatures, as_columns
from chla.model.lake_index import LakeIndex
from chla.model.model import Model
from chla.model.network import GlobalNetworks, SpectralNetwork
from chla.outcome import Outcome
from chla.progress import track
from chla.settings import SourceSettings
from chla.spectra import IN_SITU, read_spectra
from chla.training import augment
from chla.training.finetune import as_arrays
from chla.training.labels import Labels, Observations, labels_of
from chla.training.scores import LEVEL, HeldOut
from chla.version import __version__

_HEAD = density.MixtureHead(components=2, min_scale=0.05)
_LOG_CHLA_MEAN = 2.5
_LOG_CHLA_DEVIATION = 1.5
_SIMULATED = 2.0  # An input that marks simulated rows, so that the simulator's bias is learned apart, then dropped.
#: In ln(chl). A pixel is not the bottle that was filled in it, and real skies hold more than simulated ones.
_ADDED_ERRORS = [tenths / 10 for tenths in range(3, 11)]
_SPREAD_FACTORS = [twentieths / 20 for twentieths in range(16, 41)]  # A network's own doubt is never cut by much.
_USUAL_CORRELATION = 0.5  # Of the errors from Rrs and from the top of the atmosphere, if no matchups have both.
_FOLDS = 5
_MIN_TRAINING_BANDS = 9


class TrainingPlan(NamedTuple):
    spoil: Callable[[np.ndarray, np.random.Generator], np.ndarray]  # Turns clean Rrs into a network's inputs.
    masked_share: float
    examples: int
    steps: int
    batch_size: int
    weight_decay: float
    # Small, because these networks map. Larger ones were no more accurate at unseen sites.
    hidden: tuple[int, ...] = (64, 32)
    members: int = 2  # For each set of training rows.


PLANS = {
    "satellite": TrainingPlan(augment.with_processor_errors, 0.45, 500_000, 8000, 1024, 0.1, (32, 24), 1),
    "toa": TrainingPlan(augment.with_atmosphere, 0.15, 800_000, 10_000, 512, 0.05),
    "field": TrainingPlan(augment.with_field_errors, 0.45, 100_000, 4000, 128, 0.25),
}


def train_global(
    field_spectra: str | Path,
    matchups: str | Path,
    out: str | Path,
    only: str | None = None,
    processor: str | None = None,
    credits: str = "",
    seed: int = 0,
    without: Sequence[str] = (),
) -> Outcome:
    """Train a global model on a table of field spectra, size its intervals on a table of matchups, and write it.

    `only` and `without` choose field spectra by 'COLUMN=VALUE'. `credits` for the data go in the model's card.
    """
    MODEL.check(Path(out), field_spectra, matchups)
    field = field_labels(field_spectra, only, without)
    satellite = labels_of([read_spectra(matchups)], SourceSettings(processor=processor))
    model = train_global_model(field, satellite, credits, seed)
    model.save(out)
    return Outcome([Path(out)], [*field.notes, *model.card.summary(), f"Model {model.fingerprint}: {out}"])


def field_labels(path: str | Path, only: str | None = None, without: Sequence[str] = ()) -> Labels:
    spectra = read_spectra(path)
    for condition in filter(None, [only, *without]):
        column, _, value = condition.partition("=")
        table = spectra.table
        if column not in table.cells or not (table.text(column) == value).any():
            raise ChlaError(f"{table.source}: has no row with {condition}. Write it as COLUMN=VALUE.")
        is_named = table.text(column) == value
        spectra = spectra.rows(~is_named if condition in without else is_named)
    return labels_of([spectra], SourceSettings(in_situ=True), to_fit=False)


def train_global_model(field: Labels, matchups: Labels, credits: str, seed: int = 0) -> Model:
    """Train on field spectra and simulation. The satellite matchups of other lakes only size the intervals."""
    spectra = training_rows(field)
    lake, lon, lat = (matchups.matchups[name].to_numpy() for name in ("lake", "lon", "lat"))
    seen_groups = matchups.rows.lake_groups[LakeIndex(field.lakes).of_rows(lake, lon, lat) != NEW_LAKE]
    independent = matchups.rows.take(~np.isin(matchups.rows.lake_groups, seen_groups))
    for labels, rows in ((field, spectra), (matchups, independent)):
        if len(set(rows.lake_groups)) < _FOLDS:
            raise ChlaError(f"{labels.source}: has under {_FOLDS} lakes that the other table lacks. Add lakes.")
    card = ModelCard(
        origin="global",
        bands=MODEL_BANDS,
        labelled_rows=len(spectra),
        chla_range=np.exp([spectra.log_chla.min(), spectra.log_chla.max()]).round(6).tolist(),
        statements=(
            f"The global model: trained on {len(spectra):,} field spectra from {len(set(spectra.lakes))} waters "
            f"({field.title}) and on simulated ones, seen through simulated atmospheres and processors.",
            f"Its intervals for satellite spectra were sized on {len(independent):,} {matchups.processor} matchups "
            f"from {len(set(independent.lakes))} other lakes ({matchups.title}).",
        ),
        scores={},
        row_digests=tuple(np.unique(field.digests()).tolist()),
        seed=seed,
        software=f"chla {__version__}",
        credits=f"Method: Graffeuille, Koh, Wicker and Lehmann, AAAI 2022. {credits}".strip(),
    )
    complete = [augment.completed(spectra)]
    in_situ, errors = train_field_network(spectra, card, seed)
    unsized = GlobalNetworks(_train("satellite", complete, seed), in_situ, _train("toa", complete, seed))
    held_out = held_out_matchups(unsized, independent, matchups.inputs, seed)
    parts = []
    for rest, test in _folds(spectra, seed):
        _, factor = errors.take(rest).stretch()
        parts.append((test, errors.distribution.take(test).widened(factor)))
    held_out["Field spectra"] = HeldOut.of_folds(spectra, spectra.samples, parts)
    scores = {f"{kind} (held-out lakes)": each.scores for kind, each in held_out.items()}
    return Model(_sized(unsized, independent, matchups.inputs), Region(), card.model_copy(update={"scores": scores}))


def training_rows(field: Labels) -> Observations:
    """The measured rows that have most bands. Every band must be in some of them."""
    is_present = np.isfinite(field.rows.inputs)
    is_usable = ~field.rows.censored & (is_present.sum(1) >= _MIN_TRAINING_BANDS)
    if list(field.inputs) != rrs_names() or is_present[is_usable].sum(0).min() < 2 * len(MODEL_BANDS):
        raise ChlaError(f"{field.source}: has too few spectra with each of the 13 bands from 400 to 779 nm. Add some.")
    return field.rows.take(is_usable)


def train_field_network(field: Observations, card: ModelCard, seed: int) -> tuple[SpectralNetwork, HeldOut]:
    """The network, and the estimates that sized its intervals, each by members that lack its lake."""
    complete = augment.completed(field)
    network = _train("field", [complete.take(rest) for rest, _ in _folds(field, seed)], seed)
    parts = []
    for number, (_, test) in enumerate(_folds(field, seed)):
        members = np.arange(len(network.tensors["skip"])).reshape(_FOLDS, -1)[number]
        unaware = replace(network, tensors={name: tensor[members] for name, tensor in network.tensors.items()})
        model = Model(GlobalNetworks(unaware, unaware), Region(), card)
        parts.append((test, distribution_of(model.predict_spectra(field.inputs[test], IN_SITU))))
    held_out = HeldOut.of_folds(field, field.samples, parts)
    return replace(network, spread_factor=held_out.stretch()[1]), held_out


@density.torch_on_one_thread()
def _train(kind: str, sets: Sequence[Observations], seed: int) -> SpectralNetwork:
    """An ensemble with some members for each set of field spectra."""
    plan = PLANS[kind]
    rng = np.random.default_rng(seed)
    drawn = [augment.drawn_waters(rows, plan.examples, rng) for rows in sets]
    rrs, log_chla, is_simulated = (np.concatenate(parts) for parts in zip(*drawn, strict=True))
    values = plan.spoil(rrs, rng)
    features = ToaFeatures.of(values, TOA_BANDS) if kind == "toa" else RrsFeatures.of(values, MODEL_BANDS)
    x = np.column_stack([augment.masked_features(values, features, plan.masked_share, rng), _SIMULATED * is_simulated])
    member_rows = list(np.arange(len(x)).reshape(len(sets), -1).repeat(plan.members, axis=0))
    generator = torch.Generator().manual_seed(seed)
    ensemble = density.train_ensemble(
        density.Ensemble.random(len(member_rows), x.shape[1], plan.hidden, _HEAD.initial_outputs(), generator),
        _HEAD,
        density.Examples(x, (log_chla - _LOG_CHLA_MEAN) / _LOG_CHLA_DEVIATION),
        density.Hyperparameters(learning_rate=0.01, weight_decay=plan.weight_decay),
        steps=plan.steps,
        batch_size=plan.batch_size,
        member_rows=member_rows,
        seed=seed,
        progress=partial(track, description="Training"),
    )
    tensors = as_arrays(ensemble)
    for name in ("weights.0", "skip"):  # Drops the input that marks simulated rows.
        tensors[name] = tensors[name][..., :-1]
    network = SpectralNetwork(features, tensors, _HEAD.min_scale, _LOG_CHLA_MEAN, _LOG_CHLA_DEVIATION)
    radii = np.linalg.norm(x[:, : len(features.mean)], axis=1)
    return replace(network, familiar_radius=np.quantile(radii, 0.999).item())


def held_out_matchups(
    networks: GlobalNetworks, rows: Observations, inputs: Sequence[str], seed: int
) -> dict[str, HeldOut]:
    """Estimates from each kind of input. Each fifth of the lakes gets the widths that the rest call for."""
    parts: dict[str, list] = {}
    for rest, test in _folds(rows, seed):
        sized = _sized(networks, rows.take(rest), inputs)
        for kind, held_out in _estimates(sized, rows.take(test), inputs).items():
            parts.setdefault(kind, []).append((test, held_out.distribution))
    return {kind: HeldOut.of_folds(rows, rows.lake_groups, folds) for kind, folds in parts.items()}


def _sized(networks: GlobalNetworks, rows: Observations, inputs: Sequence[str]) -> GlobalNetworks:
    """With the widths, and the correlation of errors, that some matchups call for. One kind of input sizes both."""
    assert networks.toa
    bare = replace(networks, satellite=networks.satellite.sized(), toa=networks.toa.sized())
    alone = list(_estimates(bare, rows, inputs).values())[:2]
    correlation = _USUAL_CORRELATION
    if len(alone) == 2:  # About zero, and not about their means: a shared bias does not cancel.
        first, second = (np.nan_to_num(each.errors) for each in alone)
        correlation = round(float(first @ second / np.sqrt((first @ first) * (second @ second))), 2)
    satellite = networks.satellite.sized(*_best_widths(alone[0]))
    toa = networks.toa.sized(*_best_widths(alone[-1]))
    return GlobalNetworks(satellite, networks.field, toa, max(correlation, 0.0))


def _best_widths(held_out: HeldOut) -> tuple[float, float]:
    """The added error and the factor with the least quantile loss, of those whose 90% intervals hold."""

    def rank(widths: tuple[float, float]) -> tuple[float, float]:
        widened = held_out.widened(1.0, widths[0]).widened(widths[1])
        return max(LEVEL - widened.coverage(), 0), float(widened.losses.mean())

    return min(product(_ADDED_ERRORS, _SPREAD_FACTORS), key=rank)


def _estimates(networks: GlobalNetworks, rows: Observations, inputs: Sequence[str]) -> dict[str, HeldOut]:
    """From each kind of input that the rows have, and then from both."""
    rrs_count = len(bands_in(inputs, "Rrs"))
    kinds = {"A processor's Rrs": slice(rrs_count), "The top of the atmosphere": slice(rrs_count, None)}
    kinds |= {"Both": slice(None)} if 0 < rrs_count < len(inputs) else {}
    values = as_columns(rows.inputs)
    readings = {kind: networks.at(inputs[own])(values[own]) for kind, own in kinds.items() if inputs[own]}
    return {kind: HeldOut(rows, rows.lake_groups, reading.distribution) for kind, reading in readings.items()}


def _folds(rows: Observations, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """The training rows and the test rows of each fold of lakes."""
    fold = grouped_folds(rows.lake_groups, _FOLDS, np.random.default_rng(seed))
    return [(np.flatnonzero(fold != number), np.flatnonzero(fold == number)) for number in np.unique(fold)]
