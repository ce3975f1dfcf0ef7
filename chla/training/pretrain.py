"""The global model: its two networks, its error model and its card."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from chla.bands import MODEL_BANDS, rrs_names
from chla.density.device import torch_on_one_thread
from chla.density.folds import grouped_folds
from chla.density.heads import MixtureHead
from chla.density.network import Ensemble
from chla.errors import ChlaError
from chla.model.card import ModelCard
from chla.model.correction import NEW_LAKE, Region
from chla.model.features import RrsFeatures, as_columns
from chla.model.lake_index import LakeIndex
from chla.model.model import Model
from chla.model.network import GlobalNetworks, SpectralNetwork
from chla.progress import track
from chla.training.augment import Spoiling, masked_inputs, spoilt_spectra, with_field_errors, with_satellite_errors
from chla.training.labels import Labels, Observations
from chla.training.scores import HeldOut, joined
from chla.version import __version__

METHOD_CREDIT = "Method: Graffeuille, Koh, Wicker and Lehmann, AAAI 2022."
_MIN_LAKES = 5


_HEAD = MixtureHead(components=2, min_scale=0.05)
_LOG_CHLA_MEAN, _LOG_CHLA_DEVIATION = 2.5, 1.5
_LEARNING_RATE = 0.01
_SIMULATED = 2.0  # An input that marks simulated rows, so that the simulator's bias is learned apart, then dropped.
_FOLDS = 5
_MISMATCH = 0.3  # In ln(chl). However clear its spectrum, a pixel is not the bottle that was filled in it that day.


@dataclass(frozen=True)
class Plan:
    """How one network is trained. `members` is the number for each set of training rows."""

    spoil: Spoiling
    members: int
    hidden: tuple[int, ...]
    steps: int
    batch_size: int
    weight_decay: float
    examples: int


#: Small, because it maps.
SATELLITE = Plan(with_satellite_errors, 2, (64, 32), 4000, 256, 0.1, 400_000)
FIELD = Plan(with_field_errors, 2, (64, 32), 3000, 128, 0.25, 100_000)


def train_satellite_network(field: Observations, seed: int, plan: Plan = SATELLITE) -> SpectralNetwork:
    """The network for satellite spectra. Its `spread_factor` is still to be sized, on real matchups."""
    return replace(_train([field], plan, seed), added_error=_MISMATCH)


def train_field_network(field: Observations, seed: int, plan: Plan = FIELD) -> tuple[SpectralNetwork, HeldOut]:
    """The network for field spectra, and the unwidened predictions that sized its intervals.

    Each of five groups of members leaves out a fifth of the lakes, and is judged on those.
    """
    fold = grouped_folds(field.lake_groups, _FOLDS, np.random.default_rng(seed))
    tests = [np.flatnonzero(fold == number) for number in np.unique(fold)]
    network = _train([field.take(fold != fold[rows[0]]) for rows in tests], plan, seed)
    parts = []
    for number, rows in enumerate(tests):
        members = slice(number * plan.members, (number + 1) * plan.members)
        unaware = replace(network, tensors={name: tensor[members] for name, tensor in network.tensors.items()})
        parts.append(unaware.at(rrs_names(MODEL_BANDS))(as_columns(field.inputs[rows])).distribution)
    held_out = HeldOut(field, field.samples, joined(parts, tests))
    return replace(network, spread_factor=held_out.stretch()[1]), held_out


def _train(sets: Sequence[Observations], plan: Plan, seed: int) -> SpectralNetwork:
    rng, generator = np.random.default_rng(seed), torch.Generator().manual_seed(seed)
    drawn = [spoilt_spectra(rows, plan.examples, plan.spoil, rng) for rows in sets]
    rrs, log_chla, simulated = (np.concatenate(parts) for parts in zip(*drawn, strict=True))
    features = RrsFeatures.of(rrs, MODEL_BANDS)
    x = torch.cat([masked_inputs(rrs, features, rng), torch.as_tensor(_SIMULATED * simulated[:, None]).float()], 1)
    y = torch.as_tensor((log_chla - _LOG_CHLA_MEAN) / _LOG_CHLA_DEVIATION).float()
    first_row = plan.examples * torch.arange(len(sets)).repeat_interleave(plan.members)[:, None]
    ensemble = Ensemble.random(len(first_row), x.shape[1], plan.hidden, _HEAD.initial_outputs(), generator)
    optimiser = torch.optim.AdamW(ensemble.parameters(), weight_decay=plan.weight_decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _LEARNING_RATE, plan.steps, pct_start=0.1)
    for _ in track(range(plan.steps), "Training"):
        rows = first_row + torch.randint(plan.examples, (len(first_row), plan.batch_size), generator=generator)
        optimiser.zero_grad()
        _HEAD.distribution(ensemble(x[rows].mT)).log_prob(y[rows]).mean(1).sum().neg().backward()
        optimiser.step()
        schedule.step()
    tensors = dict(ensemble.state_dict())
    for name in ("weights.0", "skip"):
        tensors[name] = tensors[name][..., :-1].contiguous()
    radius = float(np.quantile(x[:, : len(MODEL_BANDS)].norm(dim=1), 0.999))
    return SpectralNetwork(
        features, tensors, _HEAD.min_scale, _LOG_CHLA_MEAN, _LOG_CHLA_DEVIATION, familiar_radius=radius
    )


def train_global_model(
    field: Labels, matchups: Labels, credits: str, seed: int = 0, plans: tuple[Plan, Plan] = (SATELLITE, FIELD)
) -> Model:
    """Train on field spectra and simulation. Satellite matchups set one number: the factor on satellite spreads."""
    spectra, independent = field.rows.take(~field.rows.censored), matchups.rows.take(unseen_rows(matchups, field))
    if list(field.inputs) != rrs_names():
        raise ChlaError(f"{field.source}: lacks some of the 13 bands from 400 to 779 nm. Give spectra with all.")
    for labels, rows in ((field, spectra), (matchups, independent)):
        if len(set(rows.lake_groups)) < _MIN_LAKES:
            raise ChlaError(f"{labels.source}: has under {_MIN_LAKES} lakes that the other table lacks. Add lakes.")
    with torch_on_one_thread():
        satellite = train_satellite_network(spectra, seed, plans[0])
        in_situ, field_errors = train_field_network(spectra, seed, plans[1])
    errors = satellite_errors(satellite, independent, matchups.inputs)
    satellite = replace(satellite, spread_factor=errors.stretch()[1])
    rng = np.random.default_rng(seed)
    card = ModelCard(
        origin="global",
        bands=MODEL_BANDS,
        labelled_rows=len(spectra),
        chla_range=np.exp([spectra.log_chla.min(), spectra.log_chla.max()]).round(6).tolist(),
        statements=(
            f"The global model: trained on {len(spectra):,} field spectra from {len(set(spectra.lakes))} waters "
            f"({field.title}) and on simulated ones, with simulated atmospheric error.",
            f"Its spreads for satellite spectra are multiplied by {satellite.spread_factor:.2f}, to fit "
            f"{len(independent):,} {matchups.processor} matchups from {len(set(independent.lakes))} other lakes "
            f"({matchups.title}).",
        ),
        scores={
            "Satellite spectra (held-out lakes)": _sized_on_other_lakes(errors, rng).scores(),
            "Field spectra (held-out lakes)": _sized_on_other_lakes(field_errors, rng).scores(),
        },
        row_digests=tuple(sorted(field.digests())),
        seed=seed,
        software=f"chla {__version__}",
        credits=f"{METHOD_CREDIT} {credits}".strip(),
    )
    return Model(GlobalNetworks(satellite, in_situ), Region(), card)


def unseen_rows(matchups: Labels, field: Labels) -> np.ndarray:
    """Whether each matchup is of a lake that has no field spectrum."""
    places = (matchups.matchups[name].to_numpy() for name in ("lake", "lon", "lat"))
    seen = LakeIndex(field.lakes).of_rows(*places) != NEW_LAKE
    return ~np.isin(matchups.rows.lake_groups, matchups.rows.lake_groups[seen])


def satellite_errors(network: SpectralNetwork, rows: Observations, names: Sequence[str]) -> HeldOut:
    """The network's own predictions of matchups, with no factor on its spreads."""
    bare = replace(network, spread_factor=1.0).at(names)
    return HeldOut(rows, rows.lake_groups, bare(as_columns(rows.inputs)).distribution)


def _sized_on_other_lakes(errors: HeldOut, rng: np.random.Generator) -> HeldOut:
    """Each fifth of the lakes, with the factor that the rest call for."""
    fold = grouped_folds(errors.rows.lake_groups, 5, rng)
    tests = {number: np.flatnonzero(fold == number) for number in np.unique(fold)}
    parts = [
        errors.take(test).distribution.widened(errors.take(np.flatnonzero(fold != number)).stretch()[1])
        for number, test in tests.items()
    ]
    return errors.with_(joined(parts, list(tests.values())))
