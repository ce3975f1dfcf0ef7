"""Training the global networks further: on a user's pixels, or on their samples. Only this needs torch.

Pixels have no labels, so they train a WMDN whose edges join two looks at the same water. What differs between those is
partly their skies, and partly real change. WLR cannot tell which, and a network that is free to follow it flattens
blooms. So only the weights that lead straight from the sky's features to the estimate may learn. The labels' place is
taken by draws from the network's own distributions: for the pixels, which holds their level, and for simulated water,
which holds what the archive has not shown.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import torch

from chla import density
from chla.atmosphere import USUAL_CONDITIONS
from chla.bands import CONDITIONS, MIN_BANDS
from chla.model.features import as_columns
from chla.model.network import GlobalNetworks, SpectralNetwork
from chla.progress import track
from chla.settings import CalibrationSettings
from chla.training.augment import masked_features, simulated_waters, with_atmosphere, with_processor_errors
from chla.training.labels import MIN_INPUT_SHARE, Observations
from chla.training.unlabelled import Adaptation, same_water

_GAMMA = 10.0  # The strength of WLR, against the mean negative log-likelihood.
_MIN_PAIRS = 30  # Fewer teach nothing that holds beyond them.
_FEW_SKIES = 15  # The pixels of a day share a sky. With only this many pairs of days, WLR has half its strength.
_MAX_GAP = np.log(3)  # Looks that differ more than this saw a real change, a cloud or another place.
_MAX_SHARE_OF_CHANCE = 0.8  # Pairs that differ nearly as much as random ones are not the same water.
_MAX_DRIFT = 0.08  # In ln(chl). The archive's level may move this far, in its clearest, middle or greenest third.
_EXAMPLES = 20_000  # Of each kind.
_MAX_MEMBERS = 4  # A region's network maps too, so it must stay small.
_GRAPH_ROWS = 3000  # As in the paper. The graph is much of a fit's cost, and validation makes many fits.


def adapt(networks: GlobalNetworks, pixels: pd.DataFrame, seed: int = 0, device: str = "cpu") -> Adaptation:
    """Adapt each satellite network whose inputs most of the pixels have."""
    adaptation = Adaptation(pixels)
    changed: dict = {}
    for kind, title, spoil in (
        ("satellite", "a processor's Rrs", with_processor_errors),
        ("toa", "the top of the atmosphere", with_atmosphere),
    ):
        network = getattr(networks, kind)
        counts = pixels.reindex(columns=network.features.inputs).count()
        names = counts.index[(counts > 0) & (counts >= MIN_INPUT_SHARE * counts.max())].tolist()
        complete = pixels.fillna(USUAL_CONDITIONS).dropna(subset=names)
        if len(set(names) - set(CONDITIONS)) < MIN_BANDS or complete.empty:
            continue
        distinct = complete.drop_duplicates([*names, "day"])
        adapted, used, outcome = _adapted(network, names, distinct, spoil, seed, device)
        adaptation.statements.append(f"The network for {title} {outcome}.")
        if used:
            changed[kind] = adapted
            adaptation.networks = replace(networks, **changed)
            adaptation.inputs += names
            adaptation.used = max(adaptation.used, used)
    if len(pixels) and not adaptation.statements:
        adaptation.statements.append(f"They have fewer than {MIN_BANDS} of the bands that the model takes.")
    return adaptation


@density.torch_on_one_thread()
def _adapted(
    network: SpectralNetwork, names: list[str], pixels: pd.DataFrame, spoil: Callable, seed: int, device: str
) -> tuple[SpectralNetwork, int, str]:
    """The new network, the number of pixels that changed it, and the end of a sentence on that."""
    rng = np.random.default_rng(seed)
    values = as_columns(pixels[names].to_numpy())
    before = network.at(names)(values)
    medians = before.distribution.log_median
    pairs, weights = same_water(pixels)
    gaps = _gaps(medians, pairs)
    is_sound = (before.strangeness == 0)[pairs].all(1) & (gaps < _MAX_GAP)
    reason = _why_not(gaps, _gaps(rng.permutation(medians), pairs), is_sound.sum())
    if reason:
        return network, 0, f"was not adapted. {reason}"
    pairs = pairs[is_sound]
    weights = weights[is_sound]
    skies = len(np.unique(np.floor(pixels["day"].to_numpy())[pairs], axis=0))

    absent = np.array([name not in names for name in network.features.inputs], np.float32)
    nodes = np.column_stack([before.features.T, np.tile(absent, (len(pixels), 1))])
    clean_rrs, _ = simulated_waters(_EXAMPLES, rng)
    simulated = masked_features(spoil(clean_rrs, rng), network.features, 0.15, rng)
    x = np.concatenate([nodes[rng.integers(len(nodes), size=_EXAMPLES)], simulated])
    head = density.MixtureHead(network.components, network.min_scale)
    with torch.no_grad():
        mixture = head.pooled(as_ensemble(network.tensors)(torch.from_numpy(as_columns(x))))
        own_draws = mixture.quantile(torch.tensor(rng.uniform(0.001, 0.999, len(x)), dtype=torch.float32))
    # The outputs are the components' weights, then their means, then their scales.
    is_mean = torch.tensor([0.0, 1.0, 0.0]).repeat_interleave(network.components)[:, None]
    is_of_sky = torch.tensor(network.features.of_sky + [False] * len(absent))
    last_biases = f"biases.{len(network.tensors) // 2 - 1}"
    ensemble = density.train_ensemble(
        as_ensemble(network.tensors),
        head,
        density.Examples(x, own_draws.numpy()),
        density.Hyperparameters(learning_rate=0.003, weight_decay=0.0, gamma=_GAMMA * skies / (skies + _FEW_SKIES)),
        steps=400,
        batch_size=512,
        graph=density.Graph(nodes, pairs, weights / weights.mean()),
        edges_per_step=256,
        trainable={"skip": is_mean * is_of_sky, last_biases: is_mean},
        seed=seed,
        device=device,
        progress=partial(track, description="Adapting"),
    )
    learned = as_arrays(ensemble)

    # Only samples can justify a change of level, so what was learned is scaled back until there is little.
    change = replace(network, tensors=learned).at(names)(values).distribution.log_median - medians
    drift = max(abs(change[rows].mean()) for rows in np.array_split(np.argsort(medians), 3))
    share = float(_MAX_DRIFT / max(drift, _MAX_DRIFT))
    tensors = {name: tensor + share * (learned[name] - tensor) for name, tensor in network.tensors.items()}
    used = len(np.unique(pairs))
    was = np.sqrt(np.average(_gaps(medians, pairs) ** 2, weights=weights))
    now = np.sqrt(np.average(_gaps(medians + share * change, pairs) ** 2, weights=weights))
    outcome = (
        f"was adapted to {used:,} pixels, in {len(pairs):,} pairs of looks at the same water. Those pairs differed by "
        f"{np.expm1(was):.0%} before, and by {np.expm1(now):.0%} after"
    )
    return replace(network, tensors=tensors), used, outcome


def _gaps(medians: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    return np.abs(medians[pairs[:, 0]] - medians[pairs[:, 1]])


def _why_not(gaps: np.ndarray, random_gaps: np.ndarray, sound_count: int) -> str:
    """Why pairs of looks cannot be learned from, or ''. Wrong pairs would ruin a network."""
    need = f"That takes {_MIN_PAIRS} pairs of looks at one place within six days"
    remedy = "Check the pixels' dates, positions and cloud mask. Samples can correct what pixels cannot"
    if len(gaps) < _MIN_PAIRS:
        return f"{need}, and the pixels gave {len(gaps)}. Give more scenes, or a table with dates and places"
    if sound_count < _MIN_PAIRS:
        return f"{need}. All but {sound_count} differ over threefold, or have an unfamiliar spectrum. {remedy}"
    if np.median(gaps) <= _MAX_SHARE_OF_CHANCE * np.median(random_gaps):
        return ""
    return (
        f"Two looks at one place typically differ by {np.expm1(np.median(gaps)):.0%}, and looks at any two places by "
        f"{np.expm1(np.median(random_gaps)):.0%}. So either the sky's errors are as large as the differences between "
        f"these waters, or the looks are not of the same water, and learning from those would spoil the maps. {remedy}"
    )


@density.torch_on_one_thread()
def trained_on_samples(
    start: SpectralNetwork,
    inputs: Sequence[str],
    sets: Sequence[Observations],
    pixels: pd.DataFrame | None,
    settings: CalibrationSettings,
    device: str,
) -> list[SpectralNetwork]:
    """A network like `start` for each set of rows, with WLR on any pixels. `inputs` names the rows' columns."""
    columns = [number for number, name in enumerate(inputs) if name in start.features.inputs]
    retriever = start.at([inputs[number] for number in columns])
    blank = start.sized()
    if settings.from_scratch:
        blank = replace(blank, min_scale=0.02)
        options: dict = {"members": _MAX_MEMBERS, "hidden": (32, 16), "components": 2, "dropout": 0.1}
    else:
        step = math.ceil(len(start.tensors["skip"]) / _MAX_MEMBERS)
        members = as_ensemble({name: tensor[::step] for name, tensor in retriever.tensors.items()})
        options = {"start": members, "components": start.components}
        options |= {"learning_rate": 0.003, "weight_decay": 0.1, "input_noise": 0.03}
    options |= {"scaling": "none", "min_scale": blank.min_scale, "seed": settings.seed, "device": device}
    options |= {"gamma": 0.0 if pixels is None else 3.0, "graph_rows": _GRAPH_ROWS, "relevance_graph": False}
    unlabelled = None
    if pixels is not None:
        drawn = pixels.sample(min(len(pixels), _GRAPH_ROWS), random_state=settings.seed)
        unlabelled = retriever.read(as_columns(drawn.to_numpy()[:, columns])).T

    estimators = []
    arguments = []
    for rows in sets:
        steps = int(np.clip(len(rows) // 10, 1500, 6000))
        estimators.append(density.WMDN.preset("single", max_steps=steps, **options))
        x = retriever.read(as_columns(rows.inputs[:, columns])).T
        y = (rows.log_chla - start.log_chla_mean) / start.log_chla_deviation
        groups = rows.date_groups if len(set(rows.date_groups)) >= 5 else rows.samples  # They judge when to stop.
        arguments.append({"X": x, "y": y, "X_unlabelled": unlabelled, "groups": groups, "censored": rows.censored})
    density.fit_together(estimators, arguments)
    return [replace(blank, tensors=as_arrays(estimator.committee_.ensemble)) for estimator in estimators]


def as_ensemble(tensors: dict[str, np.ndarray]) -> density.Ensemble:
    return density.Ensemble({name: torch.tensor(tensor) for name, tensor in tensors.items()})


def as_arrays(ensemble: density.Ensemble) -> dict[str, np.ndarray]:
    return {name: tensor.to("cpu", torch.float32).numpy() for name, tensor in ensemble.state_dict().items()}
