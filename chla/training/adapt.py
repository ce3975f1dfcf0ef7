"""Adapting the global networks to a user's pixels, without labels: a WMDN whose edges join the same water.

What differs between two looks at one water is mostly their skies. WLR teaches a network to ignore that. Alone it would
end in one answer for every pixel, so the labels' place is taken by draws from the global network's own distributions:
for the user's pixels, which holds their level, and for simulated water, which holds what the archive has not shown.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import torch

from chla.atmosphere import USUAL_CONDITIONS
from chla.bands import CONDITIONS, MIN_BANDS
from chla.density import Ensemble, Examples, Graph, Hyperparameters, train_ensemble
from chla.density.device import torch_on_one_thread
from chla.model.features import as_columns
from chla.model.network import GlobalNetworks, SpectralNetwork
from chla.progress import track
from chla.training.augment import masked_features, simulated_waters, with_atmosphere, with_processor_errors
from chla.training.unlabelled import same_water

#: The strength of WLR, against the mean negative log-likelihood.
GAMMA = 12.0
#: Fewer pairs than this teach nothing that holds beyond them.
MIN_PAIRS = 30
_MAX_GAP = np.log(2.2)  # Looks that differ more than this saw a real change, a cloud or another place.
_MAX_DRIFT = 0.15  # In ln(chl). The archive's level may move this far, in its clearest, middle or greenest third.
_EXAMPLES = 40_000  # Of each kind.
_STEPS = 1200
_MIN_INPUT_SHARE = 0.8


@dataclass(frozen=True)
class Adaptation:
    """The adapted networks, or None if none was changed; how many pixels changed them; and sentences on why."""

    networks: GlobalNetworks | None
    pixels: int
    statements: list[str]


def adapt(networks: GlobalNetworks, pixels: pd.DataFrame, seed: int = 0, device: str = "cpu") -> Adaptation:
    """Fine-tune each satellite network whose inputs are among the columns of `chla.training.unlabelled`'s pixels."""
    kinds = {
        "satellite": ("a processor's Rrs", with_processor_errors),
        "toa": ("the top of the atmosphere", with_atmosphere),
    }
    adapted = {}
    most_pixels = 0
    statements = []
    for field, (title, spoil) in kinds.items():
        network = getattr(networks, field)
        names, own = _complete_rows(pixels, network)
        if not len(own):
            continue
        with torch_on_one_thread():
            new, used, outcome = _adapted(network, names, own, spoil, seed, device)
        statements.append(f"The network for {title} {outcome}.")
        if new:
            adapted[field] = new
            most_pixels = max(most_pixels, used)
    return Adaptation(replace(networks, **adapted) if adapted else None, most_pixels, statements)


def _complete_rows(pixels: pd.DataFrame, network: SpectralNetwork) -> tuple[list[str], pd.DataFrame]:
    """The network's inputs that most pixels have, and the pixels that have them all."""
    counts = pixels.reindex(columns=network.features.inputs).count()
    names = counts.index[(counts > 0) & (counts >= _MIN_INPUT_SHARE * counts.max())].tolist()
    if len(set(names) - set(CONDITIONS)) < MIN_BANDS:
        return [], pixels[:0]
    filled = pixels.fillna({name: usual for name, usual in USUAL_CONDITIONS.items() if name in names})
    return names, filled.dropna(subset=names).drop_duplicates([*names, "day"])


def _adapted(
    network: SpectralNetwork, names: list[str], pixels: pd.DataFrame, spoil: Callable, seed: int, device: str
) -> tuple[SpectralNetwork | None, int, str]:
    """The new network or None, the pixels that its edges join, and the end of a sentence."""
    values = as_columns(pixels[names].to_numpy())
    before = network.at(names)(values)
    medians = before.distribution.log_median.numpy()
    pairs, weights = same_water(pixels)
    is_familiar = before.strangeness.numpy() == 0
    is_sound = is_familiar[pairs].all(1) & (np.abs(_gaps(medians, pairs)) < _MAX_GAP)
    if is_sound.sum() < MIN_PAIRS:
        need = f"{MIN_PAIRS} pairs of looks at one place within six days, and the pixels gave {is_sound.sum()}"
        return None, 0, f"was not adapted, as that takes {need}"
    pairs = pairs[is_sound]
    weights = weights[is_sound]

    absent = np.array([name not in names for name in network.features.inputs], np.float32)
    nodes = np.column_stack([before.features.numpy().T, np.broadcast_to(absent, (len(pixels), len(absent)))])
    rng = np.random.default_rng(seed)
    simulated = masked_features(spoil(simulated_waters(_EXAMPLES, rng)[0], rng), network.features, 0.15, rng)
    x = np.concatenate([nodes[rng.integers(len(nodes), size=_EXAMPLES)], simulated])
    ensemble = train_ensemble(
        Ensemble(network.tensors),
        network.head,
        Examples(x, _own_draws(network, x, rng)),
        Hyperparameters(learning_rate=0.002, weight_decay=0.0, gamma=GAMMA),
        steps=_STEPS,
        batch_size=512,
        graph=Graph(nodes, pairs, weights / weights.mean()),
        edges_per_step=128,
        seed=seed,
        device=device,
        progress=partial(track, description="Adapting"),
    )
    new = replace(network, tensors=dict(ensemble.state_dict()))

    after = new.at(names)(values).distribution.log_median.numpy()
    thirds = np.array_split(np.argsort(medians), 3)
    if not all(abs(np.mean(after[rows] - medians[rows])) < _MAX_DRIFT for rows in thirds):
        return None, 0, "was not adapted, as that would have moved the pixels' level, which only samples can justify"
    used = len(np.unique(pairs))
    was, now = (np.expm1(np.sqrt(np.average(_gaps(each, pairs) ** 2, weights=weights))) for each in (medians, after))
    effect = f"Those pairs differed by {was:.0%} before, and by {now:.0%} after"
    return new, used, f"was adapted to {used:,} pixels, in {len(pairs):,} pairs of looks at the same water. {effect}"


def _gaps(medians: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    return medians[pairs[:, 0]] - medians[pairs[:, 1]]


@torch.no_grad()
def _own_draws(network: SpectralNetwork, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A standardised ln(chl) for each row of network inputs, from the network's own distribution."""
    mixture = network.head.pooled(Ensemble(network.tensors)(as_columns(x)))
    return mixture.quantile(torch.from_numpy(rng.uniform(0.001, 0.999, len(x)).astype(np.float32))).numpy()
