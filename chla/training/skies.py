"""Water as OLCI sees it from the top of the atmosphere: through haze and gases, beside a shore, with glint and noise.

The skies were solved once by polarised radiative transfer, in `benchmarks/make_skies.py`. Spectra have shape
(rows, bands), at `TOA_BANDS` unless they are said to be Rrs.
"""

from functools import cache
from pathlib import Path

import numpy as np

from chla.atmosphere import BAND_CONSTANTS, Air
from chla.bands import CONDITIONS, MODEL_BANDS, TOA_BANDS

TABLE = Path(__file__).with_name("skies.npz")

_NM = np.array(TOA_BANDS, float)
_RAYLEIGH = np.array([BAND_CONSTANTS[band].rayleigh for band in TOA_BANDS])
#: Water's absorption at 779 nm over that at each later band, from 865 to 1020 nm.
_INFRARED_CLARITY = np.array([0.53, 0.46, 0.40, 0.085])
#: Tables of weak lines lack vapour's continuum, so it may absorb up to this many times more than they say.
_VAPOUR_DOUBT = np.select([_NM == 709, _NM == 900], [0.8, 0.0], 4.0)
# Level 1 reads high by EUMETSAT's vicarious gains of 2022, for Sentinel-3A and 3B. Some processors have applied them.
_GAINS = np.array([
    [9755, 9741, 9749, 9689, 9718, 9757, 9800, 9783, 9786, 9791, 9801, 9855, 9877, 9860, 9866, 9870, 9132],
    [9946, 9901, 9922, 9862, 9890, 9911, 9977, 9968, 9972, 9980, 9978, 10016, 10026, 10000, 10009, 10000, 9406],
    [10000] * len(TOA_BANDS),
]) / 10000  # fmt: skip
_GAIN_SHARES = (0.45, 0.35, 0.2)


def seen_from_space(rrs: np.ndarray, rng: np.random.Generator, has_shore: bool = True) -> np.ndarray:
    """For Rrs at the model's bands, rows of `rhot` at each band and then every condition."""
    rows = len(rrs)
    chosen = rng.integers(len(_table()["path"]), size=rows)
    sky = {name: values[chosen] for name, values in _table().items() if name != "shores"}
    sky["ozone"] = rng.lognormal(np.log(0.0066), 0.13, rows)
    sky["water_vapour"] = rng.lognormal(np.log(18), 0.55, rows).clip(1, 65)
    air = Air.of(sky)
    thickness = _RAYLEIGH * air.thickness[:, None] + sky["haze"]

    water = _water_reflectance(rrs, rng)
    pixel, surroundings = _beside_shore(water, rng) if has_shore else (water, water)
    direct_share = np.exp(-thickness / air.view_cosine[:, None]) / sky["upward"]
    seen = direct_share * pixel + (1 - direct_share) * surroundings
    from_surface = sky["transmittance"] * seen / (1 - sky["spherical_albedo"] * surroundings)
    from_surface += _glint(air, rng)[:, None] * np.exp(-(thickness - 0.3 * sky["haze"]) * air.air_mass[:, None])
    thin_cloud = _sometimes(0.3, rng.lognormal(np.log(0.004), 1.1, rows).clip(0, 0.06), rng)
    from_sky = sky["path"] * np.exp(0.01 * smooth_curves(rows, _NM, 200, rng)) + thin_cloud[:, None]

    # Vapour lies low, so light that the sky scatters has met only part of it: more of it under haze than in clean air.
    vapour_share = 0.2 + 0.4 * (sky["haze"] / thickness)[:, -3]
    vapour_share *= rng.lognormal(0, 0.3, rows)
    vapour = sky["water_vapour"] * rng.lognormal(0, 0.2, rows)
    strength = 1 + _VAPOUR_DOUBT * rng.random(from_sky.shape)
    rhot = from_surface * _through_gases(sky, vapour, strength)
    rhot += from_sky * _through_gases(sky, vapour * vapour_share, strength)
    return np.column_stack([_measured(rhot, rng), *(sky[name] for name in CONDITIONS)])


def smooth_curves(rows: int, wavelengths: np.ndarray, reach_nm: float, rng: np.random.Generator) -> np.ndarray:
    """Standard normal curves whose values are alike over about `reach_nm`."""
    covariance = np.exp(-0.5 * ((wavelengths[:, None] - wavelengths) / reach_nm) ** 2)
    root = np.linalg.cholesky(covariance + 1e-6 * np.eye(len(wavelengths)))
    return rng.standard_normal((rows, len(wavelengths))) @ root.T


@cache
def _table() -> dict[str, np.ndarray]:
    with np.load(TABLE) as file:
        return {name: values.astype(np.float32) for name, values in file.items()}


def _water_reflectance(rrs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Beyond 779 nm only water absorbs, so reflectance falls by a known curve, except where algae float on it."""
    last = rrs[:, [MODEL_BANDS.index(779)]].clip(0, 0.15)
    scattering = last / (0.16 - last)
    scattering = scattering * _INFRARED_CLARITY * (779 / _NM[len(MODEL_BANDS) :]) ** rng.uniform(0, 1, last.shape)
    submerged = 0.16 * scattering / (1 + scattering)
    edge = rrs[:, [MODEL_BANDS.index(709)]].clip(1e-4, None)
    floating = (last / edge - 0.5).clip(0, 0.9) * rng.random(last.shape)
    return np.pi * np.column_stack([rrs, submerged + floating * (last - submerged)])


def _beside_shore(water: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The pixel, which may hold some land, and the surroundings whose light the air scatters into it."""
    rows = len(water)
    land_around = _sometimes(0.85, rng.random(rows) ** 1.2, rng)
    land_within = _sometimes(0.5 * land_around, 0.7 * rng.random(rows) ** 2, rng)
    snow = _sometimes(0.03, rng.uniform(0, 0.5, rows), rng)[:, None] * (1 - 0.3 * ((_NM - 400) / 620) ** 3)
    pixel = water + land_within[:, None] * (random_land(rows, rng) - water)
    surroundings = water + land_around[:, None] * (random_land(rows, rng) + snow - water)
    return pixel, surroundings


def random_land(rows: int, rng: np.random.Generator) -> np.ndarray:
    shores = _table()["shores"]
    first, second = shores[rng.integers(len(shores), size=(2, rows))]
    mixed = first + rng.random((rows, 1)) * (second - first)
    return mixed * np.exp(rng.normal(-0.15, 0.25, (rows, 1)) + 0.08 * smooth_curves(rows, _NM, 60, rng))


def _glint(air: Air, rng: np.random.Generator) -> np.ndarray:
    """Under a random wind. Brighter glint than this is screened out."""
    glint = air.glint(wind_m_s=rng.gamma(3, 1.2, len(air.air_mass)))
    return np.minimum(glint, rng.uniform(0, 0.12, len(glint)))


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
    gains = _GAINS[rng.choice(len(_GAINS), rows, p=_GAIN_SHARES)]
    doubt = np.select([_NM == 900, _NM == 1020], [0.03, 0.05], 0.004)
    error = 0.01 * smooth_curves(rows, _NM, 200, rng) + doubt * rng.standard_normal(rhot.shape)
    stray_light = rng.exponential(0.001, (rows, 1)) * (_NM == 1020)
    return rhot / gains * np.exp(error) + stray_light + rng.normal(0, 0.00008, rhot.shape)


def _sometimes(share: np.ndarray | float, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The values in a random share of the rows, and 0 in the rest."""
    return values * (rng.random(len(values)) < share)
