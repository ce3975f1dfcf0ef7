"""Training examples: field and simulated water, spoilt as instruments and processors spoil it, with inputs masked.

The errors are wide and of many shapes on purpose. A network that has met them all leans on what survives them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from chla.bands import CONDITIONS, MIN_BANDS, MODEL_BANDS, bands_in
from chla.model.features import RrsFeatures, ToaFeatures, as_columns
from chla.simulation.optics import Water, remote_sensing_reflectance
from chla.training.skies import random_land, seen_from_space, smooth_curves

_NM = np.array(MODEL_BANDS, float)
_SIMULATED_SHARE = 0.2
_LABEL_NOISE = 0.1  # In ln(chl). Each label is drawn hundreds of times, and must not be learned by heart.
_ROWS_PER_MASK = 250
_ANGLES = ("sza", "vza", "raa")


@dataclass(frozen=True)
class Waters:
    """Field spectra in 1/sr, shape (rows, model bands), with each one's ln(chl) and the number of its site."""

    rrs: np.ndarray
    log_chla: np.ndarray
    sites: np.ndarray

    def take(self, rows: np.ndarray) -> "Waters":
        return Waters(self.rrs[rows], self.log_chla[rows], self.sites[rows])

    def completed(self) -> "Waters":
        """With each blank band regressed on the bands that more rows have, in logarithms."""
        knee = 0.1 * np.nanmean(np.abs(self.rrs), axis=1, keepdims=True)
        logs = np.arcsinh(self.rrs / knee)
        known = [np.ones(len(logs)), np.log(knee[:, 0])]
        for band in np.argsort(np.isnan(logs).sum(0), kind="stable"):
            blank = np.isnan(logs[:, band])
            terms = np.column_stack(known)
            slopes = np.linalg.lstsq(terms[~blank], logs[~blank, band])[0]
            logs[blank, band] = terms[blank] @ slopes
            known.append(logs[:, band])
        return Waters(np.sinh(logs) * knee, self.log_chla, self.sites)

    def draw(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Rrs of shape (count, model bands), its ln(chl), and whether each row is simulated."""
        # A site with a hundred spectra counts ten times as much as a site with one.
        weights = np.bincount(self.sites)[self.sites] ** -0.5
        drawn = self.take(rng.choice(len(weights), count, p=weights / weights.sum()))
        is_simulated = rng.random(count) < _SIMULATED_SHARE
        drawn.rrs[is_simulated], drawn.log_chla[is_simulated] = simulated_waters(int(is_simulated.sum()), rng)
        return drawn.rrs, drawn.log_chla + rng.normal(0, _LABEL_NOISE, count), is_simulated


def simulated_waters(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Rrs and ln(chl), from the clearest lakes to dense blooms. Sediment and colour follow the algae only loosely."""

    def around(median: float, spread: float) -> np.ndarray:
        return rng.lognormal(np.log(median), spread, count)

    chla = around(6, 1.9).clip(0.1, 1000)
    dominance = chla / (chla + 40)
    water = Water(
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
    return remote_sensing_reflectance(water)[: len(MODEL_BANDS)].T, np.log(chla)


def stained(rrs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Most rows with more or less dissolved colour, which dims the blue and leaves chlorophyll as it was."""
    shape = (len(rrs), 1)
    added = (rng.lognormal(0.2, 0.7, shape) - 1).clip(-0.5, 6) * (rng.random(shape) < 0.6)  # Of absorption at 443 nm.
    absorption = np.exp(-rng.uniform(0.011, 0.018, shape) * (_NM - 443))
    # Reflectance is about inverse to absorption.
    share_of_absorption = added * absorption * rrs.clip(0) / rrs[:, _NM == 443].clip(2e-4)
    return rrs / (1 + share_of_absorption).clip(0.4)


def with_field_errors(rrs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Gains that differ between instruments, and a little reflected sky."""
    rows = len(rrs)
    gain = rng.normal(0, 0.5, (rows, 1)) + 0.1 * smooth_curves(rows, _NM, 150, rng)
    gain += rng.normal(0, 0.014, rrs.shape)
    reflected_sky = rng.normal(0, 0.03, (rows, 1)) * rrs.mean(1, keepdims=True)
    return (rrs + reflected_sky) * np.exp(gain)


def with_atmosphere(rrs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rows of `rhot` at each band, then every condition."""
    return seen_from_space(with_field_errors(stained(rrs, rng), rng), rng)


def with_processor_errors(rrs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Gains and offsets, smooth and band by band, some days far worse than others; and now and then a shore's light."""
    rows = len(rrs)
    rrs = np.where(rng.random((rows, 1)) < 0.65, _as_a_model_redraws(stained(rrs, rng), rng), rrs)
    severity = rng.lognormal(0, 0.3, (rows, 1))
    gain = 0.3 * smooth_curves(rows, _NM, 150, rng) + 0.08 * smooth_curves(rows, _NM, 30, rng)
    gain += rng.normal(0, 0.07, rrs.shape)
    misjudged_haze = rng.normal(0, 0.002, (rows, 1)) * (443 / _NM) ** rng.uniform(1, 5, (rows, 1))
    misjudged_haze += 0.001 * smooth_curves(rows, _NM, 80, rng) * (560 / _NM) ** 2
    glint = rng.normal(0, 0.0003, (rows, 1))
    offset = misjudged_haze + glint + rng.normal(0, 0.00004, rrs.shape)
    spoilt = rrs * np.exp(rng.normal(0, 0.7, (rows, 1)) + severity * gain) + severity * offset
    # A processor takes part of the shore's light for haze, and removes it from every band.
    land = random_land(rows, rng)[:, : len(_NM)] / np.pi
    shore = rng.lognormal(np.log(0.012), 1, (rows, 1)) * (land - rng.random((rows, 1)) * land[:, _NM == 560])
    return spoilt + (rng.random((rows, 1)) < 0.02) * shore


def _as_a_model_redraws(rrs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Processors that fit a model of water to a pixel blunt its peaks, and tilt a green lake towards the red."""
    shape = (len(rrs), 1)
    logs = np.log(rrs.clip(2e-5))
    blunted = logs + rng.uniform(0, 0.8, shape) * (logs @ _smoother(reach_nm=45).T - logs)
    richness = (rrs[:, _NM == 709] / rrs[:, _NM == 665].clip(1e-4) - 0.6).clip(0, 1)
    tilt = rng.normal(0, 0.3, shape) + rng.uniform(0, 1.2, shape) * richness
    return np.exp(blunted + tilt * np.tanh((_NM - 580) / 120))


def _smoother(reach_nm: float) -> np.ndarray:
    """The matrix that replaces each band by a straight line through its neighbours."""
    nearness = np.exp(-0.25 * ((_NM[:, None] - _NM) / reach_nm) ** 2)
    unit = np.eye(len(_NM))
    return np.array([np.polyfit(_NM - nm, unit, 1, w=weights)[1] for nm, weights in zip(_NM, nearness, strict=True)])


def masked_features(
    values: np.ndarray, features: RrsFeatures | ToaFeatures, masked_share: float, rng: np.random.Generator
) -> np.ndarray:
    """Features from some of each row's inputs, then a 1 for each absent input. `masked_share` of them lose bands."""
    parts = []
    for start in range(0, len(values), _ROWS_PER_MASK):
        present = _some_inputs(features.inputs, masked_share, rng)
        names = np.array(features.inputs)[present].tolist()
        x = features.reader(names)(as_columns(values[start : start + _ROWS_PER_MASK, present])).T
        parts.append(np.hstack([x, np.broadcast_to(~present, (len(x), len(present)))]))
    return np.concatenate(parts)


def _some_inputs(names: Sequence[str], masked_share: float, rng: np.random.Generator) -> np.ndarray:
    """Which inputs are present, as exports have them. Tables often lack conditions, and Level 1 never does."""
    bands = np.array([*bands_in(names, "Rrs"), *bands_in(names, "rhot")])
    kept = _some_bands(bands, rng) if rng.random() < masked_share else np.ones(len(bands), bool)
    conditions = [name for name in names if name in CONDITIONS]
    choices: tuple = (conditions, [], _ANGLES, [name for name in conditions if rng.random() < 0.5])
    given = choices[rng.choice(len(choices), p=(0.35, 0.35, 0.2, 0.1))]
    return np.r_[kept, np.isin(conditions, given)]


def _some_bands(bands: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A run of neighbouring bands or all of them, with some dropped."""
    index = np.arange(len(bands))
    while True:
        first, last = np.sort(rng.integers(-3, len(index) + 3, 2)) if rng.random() < 0.6 else (0, len(index))
        present = (index >= first) & (index <= last) & (rng.random(len(index)) < rng.uniform(0.2, 1.3))
        if np.isin(bands[present], MODEL_BANDS).sum() >= MIN_BANDS and not present.all():
            return present
