"""Adapting the global networks to a user's pixels, without labels: a WMDN whose edges join the same water.

What differs between two looks at one water is partly their skies, and partly real change. WLR cannot tell which, and a
network that is free to follow it flattens blooms. So only the weights that lead straight from the sky's features to the
estimate may learn. The labels' place is taken by draws from the global network's own distributions: for the user's
pixels, which holds their level, and for simulated water, which holds what the archive has not shown.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd
import torch

from chla.atmosphere import USUAL_CONDITIONS
from chla.bands import CONDITIONS, MIN_BANDS
from chla.density import Examples, Graph, Hyperparameters, MixtureHead, train_ensemble
from chla.density.device import torch_on_one_thread
from chla.model.features import as_columns
from chla.model.network import GlobalNetworks, SpectralNetwork
from chla.progress import track
from chla.training.augment import masked_features, simulated_waters, with_atmosphere, with_processor_errors
from chla.training.ensembles import as_arrays, as_ensemble
from chla.training.labels import MIN_INPUT_SHARE
from chla.training.unlabelled import same_water

#: The strength of WLR, against the mean negative log-likelihood.
GAMMA = 10.0
#: Fewer pairs than this teach nothing that holds beyond them.
MIN_PAIRS = 30
_FEW_SKIES = 15  # The pixels of a day share a sky. With only this many pairs of days, WLR has half its strength.
_MAX_GAP = np.log(3)  # Looks that differ more than this saw a real change, a cloud or another place.
_MAX_SHARE_OF_CHANCE = 0.8  # Pairs that differ nearly as much as random ones are not the same water.
_MAX_DRIFT = 0.08  # In ln(chl). The archive's level may move this far, in its clearest, middle or greenest third.
_EXAMPLES = 20_000  # Of each kind.
_STEPS = 400


@dataclass(frozen=True)
class Adaptation:
    """What came of some unlabelled pixels.

    Attributes:
        networks: None if none was changed.
        inputs: Those that the changed networks read in most pixels.
        used: How many pixels changed them.
    """

    pixels: pd.DataFrame = field(default_factory=pd.DataFrame)
    networks: GlobalNetworks | None = None
    inputs: Sequence[str] = ()
    used: int = 0
    statements: Sequence[str] = ()


def adapt(networks: GlobalNetworks, pixels: pd.DataFrame, seed: int = 0, device: str = "cpu") -> Adaptation:
    """Fine-tune each satellite network whose inputs are among the columns of `chla.training.unlabelled`'s pixels."""
    kinds = {
        "satellite": ("a processor's Rrs", with_processor_errors),
        "toa": ("the top of the atmosphere", with_atmosphere),
    }
    adapted: dict = {}
    inputs = []
    most_pixels = 0
    statements = []
    for kind, (title, spoil) in kinds.items():
        network = getattr(networks, kind)
        names, own = _complete_rows(pixels, network)
        if not len(own):
            continue
        with torch_on_one_thread():
            new, used, outcome = _adapted(network, names, own, spoil, seed, device)
        statements.append(f"The network for {title} {outcome}.")
        if new:
            adapted[kind] = new
            inputs += names
            most_pixels = max(most_pixels, used)
    return Adaptation(pixels, replace(networks, **adapted) if adapted else None, inputs, most_pixels, statements)


def _complete_rows(pixels: pd.DataFrame, network: SpectralNetwork) -> tuple[list[str], pd.DataFrame]:
    """The network's inputs that most pixels have, and the pixels that have them all."""
    counts = pixels.reindex(columns=network.features.inputs).count()
    names = counts.index[(counts > 0) & (counts >= MIN_INPUT_SHARE * counts.max())].tolist()
    if len(set(names) - set(CONDITIONS)) < MIN_BANDS:
        return [], pixels[:0]
    return names, pixels.fillna(USUAL_CONDITIONS).dropna(subset=names).drop_duplicates([*names, "day"])


def _adapted(
    network: SpectralNetwork, names: list[str], pixels: pd.DataFrame, spoil: Callable, seed: int, device: str
) -> tuple[SpectralNetwork | None, int, str]:
    """The new network or None, the pixels that its edges join, and the end of a sentence."""
    values = as_columns(pixels[names].to_numpy())
    before = network.at(names)(values)
    medians = before.distribution.log_median
    pairs, weights = same_water(pixels)
    is_familiar = before.strangeness == 0
    is_sound = is_familiar[pairs].all(1) & (np.abs(_gaps(medians, pairs)) < _MAX_GAP)
    if is_sound.sum() < MIN_PAIRS:
        need = f"{MIN_PAIRS} pairs of looks at one place within six days, and the pixels gave {is_sound.sum()}"
        return None, 0, f"was not adapted, as that takes {need}"
    rng = np.random.default_rng(seed)
    by_chance = np.median(np.abs(_gaps(rng.permutation(medians), pairs)))
    if np.median(np.abs(_gaps(medians, pairs))) > _MAX_SHARE_OF_CHANCE * by_chance:
        return None, 0, "was not adapted, as looks at one place agree hardly better than looks at any two places"
    pairs = pairs[is_sound]
    weights = weights[is_sound]
    skies = len(np.unique(np.floor(pixels["day"].to_numpy())[pairs], axis=0))

    absent = np.array([name not in names for name in network.features.inputs], np.float32)
    nodes = np.column_stack([before.features.T, np.broadcast_to(absent, (len(pixels), len(absent)))])
    simulated = masked_features(spoil(simulated_waters(_EXAMPLES, rng)[0], rng), network.features, 0.15, rng)
    x = np.concatenate([nodes[rng.integers(len(nodes), size=_EXAMPLES)], simulated])
    ensemble = train_ensemble(
        as_ensemble(network.tensors),
        MixtureHead(network.components, network.min_scale),
        Examples(x, _own_draws(network, x, rng)),
        Hyperparameters(learning_rate=0.003, weight_decay=0.0, gamma=GAMMA * skies / (skies + _FEW_SKIES)),
        steps=_STEPS,
        batch_size=512,
        graph=Graph(nodes, pairs, weights / weights.mean()),
        edges_per_step=256,
        trainable=_sky_weights(network),
        seed=seed,
        device=device,
        progress=partial(track, description="Adapting"),
    )
    learned = replace(network, tensors=as_arrays(ensemble))

    # Only samples can justify a change of level, so what was learned is scaled back until there is little.
    change = learned.at(names)(values).distribution.log_median - medians
    drift = max(abs(change[rows].mean()) for rows in np.array_split(np.argsort(medians), 3))
    share = float(_MAX_DRIFT / max(drift, _MAX_DRIFT))
    tensors = {name: tensor + share * (learned.tensors[name] - tensor) for name, tensor in network.tensors.items()}
    after = medians + share * change
    used = len(np.unique(pairs))
    was, now = (np.expm1(np.sqrt(np.average(_gaps(each, pairs) ** 2, weights=weights))) for each in (medians, after))
    outcome = (
        f"was adapted to {used:,} pixels, in {len(pairs):,} pairs of looks at the same water. Those pairs differed by "
        f"{was:.0%} before, and by {now:.0%} after"
    )
    return replace(network, tensors=tensors), used, outcome


def _sky_weights(network: SpectralNetwork) -> dict[str, torch.Tensor]:
    """1 for the weights of the linear path from the sky's features to the mixture's means, and for their biases."""
    is_mean = torch.tensor([0.0, 1.0, 0.0]).repeat_interleave(network.components)[:, None]
    is_of_sky = torch.tensor(network.features.of_sky + [False] * len(network.features.inputs))
    return {"skip": is_mean * is_of_sky, f"biases.{len(network.tensors) // 2 - 1}": is_mean}


def _gaps(medians: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    return medians[pairs[:, 0]] - medians[pairs[:, 1]]


@torch.no_grad()
def _own_draws(network: SpectralNetwork, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A standardised ln(chl) for each row of network inputs, from the network's own distribution."""
    outputs = as_ensemble(network.tensors)(torch.from_numpy(as_columns(x)))
    mixture = MixtureHead(network.components, network.min_scale).pooled(outputs)
    return mixture.quantile(torch.from_numpy(rng.uniform(0.001, 0.999, len(x)).astype(np.float32))).numpy()
