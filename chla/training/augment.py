"""Training examples: field and simulated water, spoilt as instruments and processors spoil it, with inputs masked.

The errors are wide and of many shapes on purpose. A network that has met them all leans on what survives them. Spectra
have shape (rows, bands). The skies were solved once by polarised radiative transfer, in `benchmarks/make_skies.py`.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from chla.atmosphere import BAND_CONSTANTS, Air
from chla.bands import CONDITIONS, MIN_BANDS, MODEL_BANDS, TOA_BANDS, bands_in
from chla.model.features import RrsFeatures, ToaFeatures, as_columns
from chla.simulation.optics import Water, remote_sensing_reflectance
from chla.training.labels import Observations

SKIES = Path(__file__).with_name("skies.npz")
_NM = np.array(MODEL_BANDS, float)
_TOA_NM = np.array(TOA_BANDS, float)
_SIMULATED_SHARE = 0.2
_LABEL_NOISE = 0.1  # In ln(chl). Each label is drawn hundreds of times, and must not be learned by heart.
_ROWS_PER_MASK = 250
_RAYLEIGH = np.array([BAND_CONSTANTS[band].rayleigh for band in TOA_BANDS])
#: Water's absorption at 779 nm over that at each later band, from 865 to 1020 nm.
_INFRARED_CLARITY = np.array([0.53, 0.46, 0.40, 0.085])
#: Tables of weak lines lack vapour's continuum, so it may absorb up to this many times more than they say.
_VAPOUR_DOUBT = np.select([_TOA_NM == 709, _TOA_NM == 900], [0.8, 0.0], 4.0)
# Level 1 reads high by EUMETSAT's vicarious gains of 2022, for Sentinel-3A and 3B. Some processors have applied them.
_GAINS = np.array([
    [9755, 9741, 9749, 9689, 9718, 9757, 9800, 9783, 9786, 9791, 9801, 9855, 9877, 9860, 9866, 9870, 9132],
    [9946, 9901, 9922, 9862, 9890, 9911, 9977, 9968, 9972, 9980, 9978, 10016, 10026, 10000, 10009, 10000, 9406],
    [10000] * len(TOA_BANDS),
]) / 10000  # fmt: skip


def completed(field: Observations) -> Observations:
    """Field spectra with each blank band regressed on the bands that more rows have, in logarithms."""
    knee = 0.1 * np.nanmean(np.abs(field.inputs), axis=1, keepdims=True)
    logs = np.arcsinh(field.inputs / knee)
    known = [np.ones(len(logs)), np.log(knee[:, 0])]
    for band in np.argsort(np.isnan(logs).sum(0), kind="stable"):
        blank = np.isnan(logs[:, band])
        terms = np.column_stack(known)
        slopes = np.linalg.lstsq(terms[~blank], logs[~blank, band])[0]
        logs[blank, band] = terms[blank] @ slopes
        known.append(logs[:, band])
    return replace(field, inputs=np.sinh(logs) * knee)


def drawn_waters(field: Observations, count: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Rrs of field and simulated water, its ln(chl), and whether each row is simulated."""
    weights = np.bincount(field.lakes)[field.lakes] ** -0.5  # A site with 100 spectra counts as 10 with one.
    drawn = field.take(rng.choice(len(weights), count, p=weights / weights.sum()))
    is_simulated = rng.random(count) < _SIMULATED_SHARE
    drawn.inputs[is_simulated], drawn.log_chla[is_simulated] = simulated_waters(int(is_simulated.sum()), rng)
    return drawn.inputs, drawn.log_chla + rng.normal(0, _LABEL_NOISE, count), is_simulated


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


def _stained(rrs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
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
    gain = rng.normal(0, 0.5, (rows, 1)) + 0.1 * _smooth_curves(rows, _NM, 150, rng)
    gain += rng.normal(0, 0.014, rrs.shape)
    reflected_sky = rng.normal(0, 0.03, (rows, 1)) * rrs.mean(1, keepdims=True)
    return (rrs + reflected_sky) * np.exp(gain)


def with_atmosphere(rrs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rows of `rhot` at each band, then every condition."""
    return seen_from_space(with_field_errors(_stained(rrs, rng), rng), rng)


def with_processor_errors(rrs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Gains and offsets, smooth and band by band, some days far worse than others; and now and then a shore's light."""
    rows = len(rrs)
    rrs = np.where(rng.random((rows, 1)) < 0.65, _as_a_model_redraws(_stained(rrs, rng), rng), rrs)
    severity = rng.lognormal(0, 0.3, (rows, 1))
    gain = 0.3 * _smooth_curves(rows, _NM, 150, rng) + 0.08 * _smooth_curves(rows, _NM, 30, rng)
    gain += rng.normal(0, 0.07, rrs.shape)
    misjudged_haze = rng.normal(0, 0.002, (rows, 1)) * (443 / _NM) ** rng.uniform(1, 5, (rows, 1))
    misjudged_haze += 0.001 * _smooth_curves(rows, _NM, 80, rng) * (560 / _NM) ** 2
    glint = rng.normal(0, 0.0003, (rows, 1))
    offset = misjudged_haze + glint + rng.normal(0, 0.00004, rrs.shape)
    spoilt = rrs * np.exp(rng.normal(0, 0.7, (rows, 1)) + severity * gain) + severity * offset
    # A processor takes part of the shore's light for haze, and removes it from every band.
    land = _random_land(rows, rng)[:, : len(_NM)] / np.pi
    shore = rng.lognormal(np.log(0.012), 1, (rows, 1)) * (land - rng.random((rows, 1)) * land[:, _NM == 560])
    return spoilt + (rng.random((rows, 1)) < 0.02) * shore


def _as_a_model_redraws(rrs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Processors that fit a model of water to a pixel blunt its peaks, and tilt a green lake towards the red."""
    shape = (len(rrs), 1)
    logs = np.log(rrs.clip(2e-5))
    # The smoother replaces each band by a straight line through its neighbours, within about 45 nm.
    nearness = np.exp(-0.25 * ((_NM[:, None] - _NM) / 45) ** 2)
    smoother = [np.polyfit(_NM - nm, np.eye(len(_NM)), 1, w=near)[1] for nm, near in zip(_NM, nearness, strict=True)]
    blunted = logs + rng.uniform(0, 0.8, shape) * (logs @ np.transpose(smoother) - logs)
    richness = (rrs[:, _NM == 709] / rrs[:, _NM == 665].clip(1e-4) - 0.6).clip(0, 1)
    tilt = rng.normal(0, 0.3, shape) + rng.uniform(0, 1.2, shape) * richness
    return np.exp(blunted + tilt * np.tanh((_NM - 580) / 120))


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
    choices: tuple = (conditions, [], ("sza", "vza", "raa"), [name for name in conditions if rng.random() < 0.5])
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


def seen_from_space(rrs: np.ndarray, rng: np.random.Generator, has_shore: bool = True) -> np.ndarray:
    """For Rrs at the model's bands, rows of `rhot` at each band and then every condition."""
    rows = len(rrs)
    chosen = rng.integers(len(_skies()["path"]), size=rows)
    sky = {name: values[chosen] for name, values in _skies().items() if name != "shores"}
    sky["ozone"] = rng.lognormal(np.log(0.0066), 0.13, rows)
    sky["water_vapour"] = rng.lognormal(np.log(18), 0.55, rows).clip(1, 65)
    air = Air.of(sky)
    thickness = _RAYLEIGH * air.thickness[:, None] + sky["haze"]

    water = _water_reflectance(rrs, rng)
    pixel, surroundings = _beside_shore(water, rng) if has_shore else (water, water)
    direct_share = np.exp(-thickness / air.view_cosine[:, None]) / sky["upward"]
    seen = direct_share * pixel + (1 - direct_share) * surroundings
    from_surface = sky["transmittance"] * seen / (1 - sky["spherical_albedo"] * surroundings)
    glint = air.glint(wind_m_s=rng.gamma(3, 1.2, rows))
    glint = np.minimum(glint, rng.uniform(0, 0.12, rows))  # Brighter glint is screened out.
    from_surface += glint[:, None] * np.exp(-(thickness - 0.3 * sky["haze"]) * air.air_mass[:, None])
    thin_cloud = _sometimes(0.3, rng.lognormal(np.log(0.004), 1.1, rows).clip(0, 0.06), rng)
    from_sky = sky["path"] * np.exp(0.01 * _smooth_curves(rows, _TOA_NM, 200, rng)) + thin_cloud[:, None]

    # Vapour lies low, so light that the sky scatters has met only part of it: more of it under haze than in clean air.
    vapour_share = 0.2 + 0.4 * (sky["haze"] / thickness)[:, -3]
    vapour_share *= rng.lognormal(0, 0.3, rows)
    vapour = sky["water_vapour"] * rng.lognormal(0, 0.2, rows)
    strength = 1 + _VAPOUR_DOUBT * rng.random(from_sky.shape)
    rhot = from_surface * _through_gases(sky, vapour, strength)
    rhot += from_sky * _through_gases(sky, vapour * vapour_share, strength)
    return np.column_stack([_measured(rhot, rng), *(sky[name] for name in CONDITIONS)])


def _smooth_curves(rows: int, wavelengths: np.ndarray, reach_nm: float, rng: np.random.Generator) -> np.ndarray:
    """Standard normal curves whose values are alike over about `reach_nm`."""
    covariance = np.exp(-0.5 * ((wavelengths[:, None] - wavelengths) / reach_nm) ** 2)
    root = np.linalg.cholesky(covariance + 1e-6 * np.eye(len(wavelengths)))
    return rng.standard_normal((rows, len(wavelengths))) @ root.T


@cache
def _skies() -> dict[str, np.ndarray]:
    with np.load(SKIES) as file:
        return {name: values.astype(np.float32) for name, values in file.items()}


def _water_reflectance(rrs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Beyond 779 nm only water absorbs, so reflectance falls by a known curve, except where algae float on it."""
    last = rrs[:, [MODEL_BANDS.index(779)]].clip(0, 0.15)
    scattering = last / (0.16 - last)
    scattering = scattering * _INFRARED_CLARITY * (779 / _TOA_NM[len(MODEL_BANDS) :]) ** rng.uniform(0, 1, last.shape)
    submerged = 0.16 * scattering / (1 + scattering)
    edge = rrs[:, [MODEL_BANDS.index(709)]].clip(1e-4, None)
    floating = (last / edge - 0.5).clip(0, 0.9) * rng.random(last.shape)
    return np.pi * np.column_stack([rrs, submerged + floating * (last - submerged)])


def _beside_shore(water: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The pixel, which may hold some land, and the surroundings whose light the air scatters into it."""
    rows = len(water)
    land_around = _sometimes(0.85, rng.random(rows) ** 1.2, rng)
    land_within = _sometimes(0.5 * land_around, 0.7 * rng.random(rows) ** 2, rng)
    snow = _sometimes(0.03, rng.uniform(0, 0.5, rows), rng)[:, None] * (1 - 0.3 * ((_TOA_NM - 400) / 620) ** 3)
    pixel = water + land_within[:, None] * (_random_land(rows, rng) - water)
    surroundings = water + land_around[:, None] * (_random_land(rows, rng) + snow - water)
    return pixel, surroundings


def _random_land(rows: int, rng: np.random.Generator) -> np.ndarray:
    shores = _skies()["shores"]
    first, second = shores[rng.integers(len(shores), size=(2, rows))]
    mixed = first + rng.random((rows, 1)) * (second - first)
    return mixed * np.exp(rng.normal(-0.15, 0.25, (rows, 1)) + 0.08 * _smooth_curves(rows, _TOA_NM, 60, rng))


def _through_gases(sky: dict[str, np.ndarray], vapour: np.ndarray, strength: np.ndarray) -> np.ndarray:
    """The transmittance of the sky's ozone and of this vapour, whose absorption is times `strength` in each band."""
    dry = Air.of(sky | {"water_vapour": 0 * vapour})
    wet = Air.of(sky | {"water_vapour": vapour, "ozone": 0 * vapour})
    by_ozone = np.column_stack([dry.gas_transmittance(band) for band in TOA_BANDS])
    by_vapour = np.column_stack([wet.gas_transmittance(band) for band in TOA_BANDS])
    return by_ozone * by_vapour**strength


def _measured(rhot: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """With the sensor's gains, the errors of its calibration and smile, stray light and noise."""
    rows = len(rhot)
    gains = _GAINS[rng.choice(len(_GAINS), rows, p=(0.45, 0.35, 0.2))]
    doubt = np.select([_TOA_NM == 900, _TOA_NM == 1020], [0.03, 0.05], 0.004)
    error = 0.01 * _smooth_curves(rows, _TOA_NM, 200, rng) + doubt * rng.standard_normal(rhot.shape)
    stray_light = rng.exponential(0.001, (rows, 1)) * (_TOA_NM == 1020)
    return rhot / gains * np.exp(error) + stray_light + rng.normal(0, 0.00008, rhot.shape)


def _sometimes(share: np.ndarray | float, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The values in a random share of the rows, and 0 in the rest."""
    return values * (rng.random(len(values)) < share)
