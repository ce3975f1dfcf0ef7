"""Training the global model. Examples never run out, so there is a fixed schedule and no early stopping."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import torch

from chla.bands import MODEL_BANDS, TOA_BANDS, bands_in, rrs_names
from chla.density import Ensemble, Examples, Hyperparameters, MixtureHead, train_ensemble
from chla.density.base import grouped_folds
from chla.density.device import torch_on_one_thread
from chla.errors import ChlaError
from chla.lognormal import distribution_of
from chla.model.card import ModelCard
from chla.model.correction import NEW_LAKE, Region
from chla.model.features import RrsFeatures, ToaFeatures, as_columns
from chla.model.lake_index import LakeIndex
from chla.model.model import Model
from chla.model.network import GlobalNetworks, SpectralNetwork
from chla.progress import track
from chla.spectra import IN_SITU
from chla.training.augment import Waters, masked_features, with_atmosphere, with_field_errors, with_processor_errors
from chla.training.ensembles import as_arrays
from chla.training.labels import Labels, Observations
from chla.training.scores import LEVEL, HeldOut
from chla.version import __version__

METHOD_CREDIT = "Method: Graffeuille, Koh, Wicker and Lehmann, AAAI 2022."
_HEAD = MixtureHead(components=2, min_scale=0.05)
_HIDDEN = (64, 32)  # Small, because these networks map. Larger ones were no more accurate at unseen sites.
_MEMBERS = 2  # For each set of training rows.
_LOG_CHLA_MEAN = 2.5
_LOG_CHLA_DEVIATION = 1.5
_SIMULATED = 2.0  # An input that marks simulated rows, so that the simulator's bias is learned apart, then dropped.
#: In ln(chl). A pixel is not the bottle that was filled in it, and real skies hold more than simulated ones.
_ADDED_ERRORS = [tenths / 10 for tenths in range(3, 11)]
_SPREAD_FACTORS = [twentieths / 20 for twentieths in range(16, 41)]  # A network's own doubt is never cut by much.
_USUAL_CORRELATION = 0.5  # Of the errors from Rrs and from the top of the atmosphere, if no matchups have both.
_FOLDS = 5
_MIN_LAKES = 5
_MIN_TRAINING_BANDS = 9


@dataclass(frozen=True)
class TrainingPlan:
    """How one network is trained. `spoil` turns clean Rrs into its inputs, and `features` is fitted to those."""

    spoil: Callable[[np.ndarray, np.random.Generator], np.ndarray]
    features: Callable[[np.ndarray], RrsFeatures | ToaFeatures]
    masked_share: float
    examples: int
    steps: int
    batch_size: int
    weight_decay: float


_OF_RRS = partial(RrsFeatures.of, bands=MODEL_BANDS)
PLANS = {
    "satellite": TrainingPlan(with_processor_errors, _OF_RRS, 0.45, 500_000, 8000, 256, 0.1),
    "toa": TrainingPlan(with_atmosphere, partial(ToaFeatures.of, bands=TOA_BANDS), 0.15, 800_000, 10_000, 512, 0.05),
    "field": TrainingPlan(with_field_errors, _OF_RRS, 0.45, 100_000, 4000, 128, 0.25),
}


def train_global_model(field: Labels, matchups: Labels, credits: str, seed: int = 0) -> Model:
    """Train on field spectra and simulation. The satellite matchups only size the intervals."""
    spectra = training_rows(field)
    independent = matchups.rows.take(_at_other_lakes(matchups, field))
    for labels, rows in ((field, spectra), (matchups, independent)):
        if len(set(rows.lake_groups)) < _MIN_LAKES:
            raise ChlaError(f"{labels.source}: has under {_MIN_LAKES} lakes that the other table lacks. Add lakes.")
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
        credits=f"{METHOD_CREDIT} {credits}".strip(),
    )
    waters = Waters(spectra.inputs, spectra.log_chla, spectra.lakes).completed()
    with torch_on_one_thread():
        satellite = _train([waters], PLANS["satellite"], seed)
        toa = _train([waters], PLANS["toa"], seed)
        in_situ, field_errors = train_field_network(spectra, card, seed)
    unsized = GlobalNetworks(satellite, in_situ, toa)
    held_out = held_out_matchups(unsized, independent, matchups.inputs, seed)
    held_out["Field spectra"] = HeldOut.joined(
        [field_errors.take(test).widened(field_errors.take(rest).stretch()[1]) for rest, test in _folds(spectra, seed)]
    )
    scores = {f"{kind} (held-out lakes)": errors.scores() for kind, errors in held_out.items()}
    return Model(_sized(unsized, independent, matchups.inputs), Region(), card.model_copy(update={"scores": scores}))


def training_rows(field: Labels) -> Observations:
    """The measured rows that have most bands. Every band must be in some of them."""
    rows = field.rows
    is_present = np.isfinite(rows.inputs)
    is_usable = ~rows.censored & (is_present.sum(1) >= _MIN_TRAINING_BANDS)
    if list(field.inputs) != rrs_names() or is_present[is_usable].sum(0).min() < 2 * len(MODEL_BANDS):
        raise ChlaError(f"{field.source}: has too few spectra with each of the 13 bands from 400 to 779 nm. Add some.")
    return rows.take(is_usable)


def train_field_network(field: Observations, card: ModelCard, seed: int) -> tuple[SpectralNetwork, HeldOut]:
    """The network for field spectra, and the unwidened predictions that sized its intervals.

    Each of five groups of members leaves out a fifth of the lakes, and is judged on those.
    """
    waters = Waters(field.inputs, field.log_chla, field.lakes).completed()
    folds = _folds(field, seed)
    network = _train([waters.take(rest) for rest, _ in folds], PLANS["field"], seed)
    parts = []
    for number, (_, test) in enumerate(folds):
        members = slice(number * _MEMBERS, (number + 1) * _MEMBERS)
        unaware = replace(network, tensors={name: tensor[members] for name, tensor in network.tensors.items()})
        model = Model(GlobalNetworks(unaware, unaware), Region(), card)
        rows = field.take(test)
        parts.append(HeldOut(rows, rows.samples, distribution_of(model.predict_spectra(rows.inputs, IN_SITU))))
    held_out = HeldOut.joined(parts)
    return replace(network, spread_factor=held_out.stretch()[1]), held_out


def _sized(networks: GlobalNetworks, matchups: Observations, inputs: Sequence[str]) -> GlobalNetworks:
    """With the widths of the satellite networks, and the correlation of their errors, that some matchups call for."""
    assert networks.toa
    bare = replace(networks, satellite=networks.satellite.sized(), toa=networks.toa.sized())
    # Matchups of one kind alone size both networks.
    errors = [_predicted(bare, matchups, inputs, names) for names in _input_sets(inputs).values()][:2]
    widths = [_best_widths(each) for each in errors]
    correlation = _USUAL_CORRELATION
    if len(errors) == 2:  # About zero, and not about their means: a shared bias does not cancel.
        first, second = (np.nan_to_num(each.errors) for each in errors)
        correlation = round(float(first @ second / np.sqrt((first @ first) * (second @ second))), 2)
    satellite = networks.satellite.sized(*widths[0])
    return GlobalNetworks(satellite, networks.field, networks.toa.sized(*widths[-1]), max(correlation, 0.0))


def _best_widths(errors: HeldOut) -> tuple[float, float]:
    """The added error and the factor with the least quantile loss, of those whose 90% intervals hold."""

    def rank(widths: tuple[float, float]) -> tuple[float, float]:
        widened = errors.widened(1.0, widths[0]).widened(widths[1])
        return max(LEVEL - widened.coverage(), 0), float(widened.losses.mean())

    return min(product(_ADDED_ERRORS, _SPREAD_FACTORS), key=rank)


def held_out_matchups(
    networks: GlobalNetworks, matchups: Observations, inputs: Sequence[str], seed: int
) -> dict[str, HeldOut]:
    """Predictions from each kind of input. Each fifth of the lakes gets the widths that the rest call for."""
    folds = [(_sized(networks, matchups.take(rest), inputs), test) for rest, test in _folds(matchups, seed)]
    return {
        kind: HeldOut.joined([_predicted(unaware, matchups.take(test), inputs, names) for unaware, test in folds])
        for kind, names in _input_sets(inputs).items()
    }


def _train(sets: Sequence[Waters], plan: TrainingPlan, seed: int) -> SpectralNetwork:
    """An ensemble with some members for each set of waters."""
    rng = np.random.default_rng(seed)
    drawn = [waters.draw(plan.examples, rng) for waters in sets]
    rrs, log_chla, is_simulated = (np.concatenate(parts) for parts in zip(*drawn, strict=True))
    values = plan.spoil(rrs, rng)
    features = plan.features(values)
    x = np.column_stack([masked_features(values, features, plan.masked_share, rng), _SIMULATED * is_simulated])
    examples = Examples(x, (log_chla - _LOG_CHLA_MEAN) / _LOG_CHLA_DEVIATION)
    member_rows = list(np.arange(len(x)).reshape(len(sets), -1).repeat(_MEMBERS, axis=0))
    generator = torch.Generator().manual_seed(seed)
    start = Ensemble.random(len(member_rows), x.shape[1], _HIDDEN, _HEAD.initial_outputs(), generator)
    ensemble = train_ensemble(
        start,
        _HEAD,
        examples,
        Hyperparameters(learning_rate=0.01, weight_decay=plan.weight_decay),
        steps=plan.steps,
        batch_size=plan.batch_size,
        member_rows=member_rows,
        seed=seed,
        progress=partial(track, description="Training"),
    )
    tensors = as_arrays(ensemble)
    for name in ("weights.0", "skip"):
        tensors[name] = tensors[name][..., :-1]
    radius = float(np.quantile(np.linalg.norm(x[:, : len(features.mean)], axis=1), 0.999))
    return SpectralNetwork(
        features, tensors, _HEAD.min_scale, _LOG_CHLA_MEAN, _LOG_CHLA_DEVIATION, familiar_radius=radius
    )


def _input_sets(inputs: Sequence[str]) -> dict[str, list[str]]:
    """The ways in which some inputs can be used, by name."""
    rrs = rrs_names(bands_in(inputs, "Rrs"))
    top = [name for name in inputs if name not in rrs]
    sets = {"A processor's Rrs": rrs, "The top of the atmosphere": top, "Both": list(inputs) if rrs and top else []}
    return {kind: names for kind, names in sets.items() if names}


def _predicted(networks: GlobalNetworks, rows: Observations, inputs: Sequence[str], names: list[str]) -> HeldOut:
    values = pd.DataFrame(rows.inputs, columns=inputs)[names].to_numpy()
    return HeldOut(rows, rows.lake_groups, networks.at(names)(as_columns(values)).distribution)


def _at_other_lakes(matchups: Labels, field: Labels) -> np.ndarray:
    """Whether each matchup is of a lake that has no field spectrum."""
    places = (matchups.matchups[name].to_numpy() for name in ("lake", "lon", "lat"))
    seen = LakeIndex(field.lakes).of_rows(*places) != NEW_LAKE
    return ~np.isin(matchups.rows.lake_groups, matchups.rows.lake_groups[seen])


def _folds(rows: Observations, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """The training rows and the test rows of each fold of lakes."""
    fold = grouped_folds(rows.lake_groups, _FOLDS, np.random.default_rng(seed))
    return [(np.flatnonzero(fold != number), np.flatnonzero(fold == number)) for number in np.unique(fold)]
