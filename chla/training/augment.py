"""Training examples: field and simulated spectra, spoilt, and with bands masked."""

from collections.abc import Callable

import numpy as np
import torch

from chla.bands import MODEL_BANDS, rrs_names
from chla.model.features import RrsFeatures, as_columns
from chla.simulation.optics import LAND_REFLECTANCE, Water, remote_sensing_reflectance
from chla.spectra import MIN_BANDS
from chla.training.labels import Observations

Spoiling = Callable[[np.ndarray, np.random.Generator], np.ndarray]

_SIMULATED_SHARE = 0.2
_LABEL_NOISE = 0.1  # In ln(chl). Each label is drawn hundreds of times, and must not be learned by heart.
_MASKED_SHARE = 0.45
_ROWS_PER_MASK = 250


def spoilt_spectra(
    field: Observations, count: int, spoil: Spoiling, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rrs of shape (count, model bands), its ln(chl), and whether each row is simulated."""
    # A lake with a hundred spectra counts ten times as much as a lake with one.
    weights = np.bincount(field.lakes)[field.lakes] ** -0.5
    drawn, simulated = rng.choice(len(field), count, p=weights / weights.sum()), rng.random(count) < _SIMULATED_SHARE
    rrs, log_chla = field.inputs[drawn], field.log_chla[drawn]
    water = _any_water(int(simulated.sum()), rng)
    rrs[simulated], log_chla[simulated] = remote_sensing_reflectance(water)[: len(MODEL_BANDS)].T, np.log(water.chla)
    return spoil(rrs, rng), log_chla + rng.normal(0, _LABEL_NOISE, count), simulated


def masked_inputs(rrs: np.ndarray, features: RrsFeatures, rng: np.random.Generator) -> torch.Tensor:
    """Shape (rows, 2 x model bands): features from some of each row's bands, then a 1 for each absent band."""
    parts = []
    for start in range(0, len(rrs), _ROWS_PER_MASK):
        present = _some_bands(rng) if rng.random() < _MASKED_SHARE else np.ones(len(MODEL_BANDS), bool)
        x = features.reader(rrs_names(np.array(MODEL_BANDS)[present].tolist()))(
            as_columns(rrs[start : start + _ROWS_PER_MASK, present])
        )
        parts.append(torch.cat([x.T, torch.as_tensor(~present).expand(x.shape[1], -1)], 1))
    return torch.cat(parts)


def _some_bands(rng: np.random.Generator) -> np.ndarray:
    """A run of neighbouring bands or all of them, with some dropped: as exports and other sensors have them."""
    index = np.arange(len(MODEL_BANDS))
    while True:
        first, last = np.sort(rng.integers(-3, len(index) + 3, 2)) if rng.random() < 0.6 else (0, len(index))
        present = (index >= first) & (index <= last) & (rng.random(len(index)) < rng.uniform(0.2, 1.3))
        if MIN_BANDS <= present.sum() < len(index):
            return present


def _any_water(count: int, rng: np.random.Generator) -> Water:
    """From the clearest lakes to dense blooms, with sediment and colour that follow the algae only loosely."""

    def around(median: float, spread: float) -> np.ndarray:
        return rng.lognormal(np.log(median), spread, count)

    chla = around(6, 1.9).clip(0.1, 1000)
    dominance = chla / (chla + 40)
    return Water(
        chla=chla,
        phycocyanin=chla * dominance * around(0.5, 0.9),
        cdom=np.sqrt(chla) * around(0.16, 0.9),
        cdom_slope=around(0.016, 0.15),
        minerals=np.sqrt(chla) * around(0.6, 1.1),
        absorption=around(1, 0.35),
        backscattering=around(1, 0.5),
        fluorescence=(1 - dominance) * around(0.7, 0.8),
        scum=np.zeros(count),
    )


_NM = np.array(MODEL_BANDS, float)
_LAND = LAND_REFLECTANCE[: len(_NM), 0] / np.pi


def with_field_errors(rrs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Gains that differ between teams and instruments, and a little reflected sky."""
    rows = len(rrs)
    gain = rng.normal(0, 0.5, (rows, 1)) + 0.1 * _smooth(rows, 150, rng) + rng.normal(0, 0.014, rrs.shape)
    return (rrs + rng.normal(0, 0.03, (rows, 1)) * rrs.mean(1, keepdims=True)) * np.exp(gain)


def with_satellite_errors(rrs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Gains and offsets, smooth and band by band, some days far worse than others; and now and then a shore's light."""
    rows = len(rrs)
    severity = rng.lognormal(0, 0.3, (rows, 1))
    gain = 0.3 * _smooth(rows, 150, rng) + 0.08 * _smooth(rows, 30, rng) + rng.normal(0, 0.07, rrs.shape)
    offset = (
        rng.normal(0, 0.002, (rows, 1)) * (443 / _NM) ** rng.uniform(1, 5, (rows, 1))  # Misjudged aerosol.
        + 0.001 * _smooth(rows, 80, rng) * (560 / _NM) ** 2
        + rng.normal(0, 0.0003, (rows, 1))  # Glint and thin cloud.
        + rng.normal(0, 0.00004, rrs.shape)
    )
    # A processor takes part of the shore's light for aerosol, and removes it from every band.
    shore = rng.lognormal(np.log(0.012), 1, (rows, 1)) * (_LAND - rng.random((rows, 1)) * _LAND[_NM == 560])
    spoilt = rrs * np.exp(rng.normal(0, 0.7, (rows, 1)) + severity * gain) + severity * offset
    return spoilt + (rng.random((rows, 1)) < 0.02) * shore


def _smooth(rows: int, reach_nm: float, rng: np.random.Generator) -> np.ndarray:
    """Standard normal curves whose values are alike over about `reach_nm`."""
    covariance = np.exp(-0.5 * ((_NM[:, None] - _NM) / reach_nm) ** 2) + 1e-6 * np.eye(len(_NM))
    return rng.standard_normal((rows, len(_NM))) @ np.linalg.cholesky(covariance).T
