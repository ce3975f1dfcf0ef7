"""Make the table of atmospheres and shores that the global model is trained through.

    pip install sasktran2 prosail
    python -m benchmarks.make_skies

It takes a minute. sasktran2 solves polarised radiative transfer in a layer of air and haze under a layer of air.
PROSAIL gives the shores' canopies. Users need neither, as the table ships with chla.
"""

import numpy as np
import prosail
import sasktran2
from scipy.interpolate import CubicSpline

from chla.atmosphere import BAND_CONSTANTS, SEA_LEVEL_PRESSURE
from chla.bands import TOA_BANDS
from chla.training.augment import SKIES

ATMOSPHERES, VIEWS, SHORES = 800, 4, 400
SOLVED_BANDS = (400, 490, 620, 779, 1020)  # Scattering is smooth, so the other bands are interpolated.
ALBEDOS = np.array([0.0, 0.25, 0.5])
MOMENTS, LAYER_M = 48, 2000.0
AIR_BELOW = 0.22  # The share of the air that lies in the hazy layer.
ANISOTROPY = (1 - 0.0279) / (1 + 0.0279 / 2)  # From air's depolarisation.
CENTRES = np.array([BAND_CONSTANTS[band].centre_nm for band in TOA_BANDS])
RAYLEIGH = np.array([BAND_CONSTANTS[band].rayleigh for band in TOA_BANDS])
SOLVED = [TOA_BANDS.index(band) for band in SOLVED_BANDS]


def random_haze(rng):
    """Optical thickness (bands,), single-scattering albedo (bands,) and Legendre moments (moments, bands)."""
    log_wavelength = np.log(CENTRES / 550)
    exponent = rng.uniform(-0.1, 1.9)
    curvature = 0.25 * exponent * rng.uniform(-0.5, 1)
    thickness = min(rng.lognormal(np.log(0.1), 0.85), 1.0)
    thickness = thickness * np.exp(-exponent * log_wavelength - curvature * log_wavelength**2)
    absorbed = 0.16 * rng.random() ** 2 * np.exp(rng.uniform(-1.5, 0.6) * log_wavelength)
    # Two Henyey-Greenstein lobes. Small particles, with a high exponent, scatter less sharply in the infrared.
    forward = rng.uniform(0.73, 0.82) - exponent * (0.04 + 0.08 * log_wavelength)
    backward_share = rng.uniform(0, 0.04)
    order = np.arange(MOMENTS)[:, None]
    moments = (2 * order + 1) * ((1 - backward_share) * forward**order + backward_share * (-0.55) ** order)
    return thickness, 1 - absorbed, moments


def reflectance(sza, vza, raa, air, haze, haze_albedo, moments):
    """At the top of the atmosphere, shape (albedos, wavelengths, views), over each of `ALBEDOS`."""
    config = sasktran2.Config()
    config.num_stokes = 3
    config.num_streams = 8
    config.num_singlescatter_moments = MOMENTS
    config.delta_m_scaling = True
    config.multiple_scatter_source = sasktran2.MultipleScatterSource.DiscreteOrdinates
    sun = np.cos(np.radians(sza))
    # Single scattering is integrated between these levels, so each layer is split.
    levels = np.linspace(0, 2 * LAYER_M, 7)
    geometry = sasktran2.Geometry1D(
        sun, 0, 6372000, levels, sasktran2.InterpolationMethod.LowerInterpolation, sasktran2.GeometryType.PlaneParallel
    )
    rays = sasktran2.ViewingGeometry()
    for zenith, azimuth in zip(np.radians(vza), np.radians(180 - raa), strict=True):
        rays.add_ray(sasktran2.GroundViewingSolar(sun, azimuth, np.cos(zenith), 200_000))
    is_low = (levels < LAYER_M)[:, None]
    air, haze, haze_albedo, moments = (np.tile(each, len(ALBEDOS)) for each in (air, haze, haze_albedo, moments))
    by_air = air * np.where(is_low, AIR_BELOW, 1 - AIR_BELOW)
    by_haze = haze * haze_albedo * is_low
    air_share = by_air / (by_air + by_haze)
    atmosphere = sasktran2.Atmosphere(geometry, config, numwavel=len(air), calculate_derivatives=False)
    atmosphere.storage.total_extinction[:] = (by_air + haze * is_low) / LAYER_M
    atmosphere.storage.ssa[:] = (by_air + by_haze) / (by_air + haze * is_low)
    atmosphere.leg_coeff.a1[:] = (1 - air_share) * moments[:, None]
    atmosphere.leg_coeff.a1[0] += air_share
    atmosphere.leg_coeff.a1[2] += air_share * ANISOTROPY / 2
    atmosphere.leg_coeff.a2[2] = air_share * 3 * ANISOTROPY
    atmosphere.leg_coeff.b1[2] = air_share * np.sqrt(1.5) * ANISOTROPY
    atmosphere.surface.albedo[:] = np.repeat(ALBEDOS, len(air) // len(ALBEDOS))
    radiance = sasktran2.Engine(config, geometry, rays).calculate_radiance(atmosphere).radiance.values[..., 0]
    return (np.pi * radiance / sun).reshape(len(ALBEDOS), -1, len(vza))


def fresnel(zenith):
    """The reflectance of flat water, at a zenith angle in radians."""
    refracted = np.arcsin(np.sin(zenith) / 1.34)
    across = np.sin(zenith - refracted) / np.sin(zenith + refracted)
    along = np.tan(zenith - refracted) / np.tan(zenith + refracted)
    return (across**2 + along**2) / 2


def mirrored_sky(sza, vza, raa, air, haze, haze_albedo, moments):
    """Light that is scattered once and mirrored once by the water, shape (views, bands)."""
    sun, view, azimuth = np.radians(sza), np.radians(vza)[:, None], np.radians(raa)[:, None]
    cosine = np.cos(sun) * np.cos(view) - np.sin(sun) * np.sin(view) * np.cos(azimuth)
    haze_phase = np.polynomial.legendre.legvander(cosine[:, 0], MOMENTS - 1) @ moments
    scattered = air * (0.76 + 0.72 * cosine**2) + haze * haze_albedo * haze_phase.clip(0, 6)
    dimming = np.exp(-(air + haze) / 4 * (1 / np.cos(sun) + 1 / np.cos(view)))
    return (fresnel(sun) + fresnel(view)) * scattered * dimming / (4 * np.cos(sun) * np.cos(view))


def random_skies(rng):
    """One atmosphere and sun, from `VIEWS` directions."""
    sza, vza, raa = rng.uniform(18, 73), rng.uniform(0.5, 56, VIEWS), rng.uniform(0, 180, VIEWS)
    pressure = rng.normal(1013, 8) * np.exp(-min(rng.exponential(450), 4500) / 8400)
    air = RAYLEIGH * pressure / SEA_LEVEL_PRESSURE
    haze, haze_albedo, moments = random_haze(rng)
    # One more view, from the sun's own zenith angle, splits the transmittance into the ways down and up.
    solved = (each[..., SOLVED] for each in (air, haze, haze_albedo, moments))
    black, grey, bright = reflectance(sza, np.r_[vza, sza], np.r_[raa, 90], *solved)
    # Over albedo A, reflectance is path + transmittance * A / (1 - spherical_albedo * A).
    first, second = ALBEDOS[1] / (grey - black), ALBEDOS[2] / (bright - black)
    slope = (first - second) / (ALBEDOS[2] - ALBEDOS[1])
    transmittance = 1 / (first + slope * ALBEDOS[1])
    solved = {
        "path": black,
        "transmittance": transmittance,
        "upward": transmittance / np.sqrt(transmittance[:, -1:]),
        "spherical_albedo": slope * transmittance,
    }
    skies = {
        name: np.exp(CubicSpline(np.log(CENTRES[SOLVED]), np.log(values[:, :-1]))(np.log(CENTRES))).T
        for name, values in solved.items()
    }
    skies["path"] += mirrored_sky(sza, vza, raa, air, haze, haze_albedo, moments)
    angles = {"sza": np.full(VIEWS, sza), "vza": vza, "raa": raa, "pressure": np.full(VIEWS, pressure)}
    return skies | angles | {"haze": np.tile(haze, (VIEWS, 1))}


def random_shore(rng):
    """A canopy over soil, from bare or dry to lush, shape (bands,)."""
    chlorophyll = rng.uniform(12, 70)
    spectrum = prosail.run_prosail(
        n=rng.uniform(1.2, 2.2), cab=chlorophyll, car=chlorophyll * rng.uniform(0.15, 0.3), cbrown=rng.random() ** 4,
        cw=rng.uniform(0.005, 0.025), cm=rng.uniform(0.002, 0.012), lai=6 * rng.random() ** 1.3,
        lidfa=rng.uniform(35, 75), hspot=0.05, tts=rng.uniform(20, 65), tto=rng.uniform(0, 50), psi=rng.uniform(0, 180),
        rsoil=rng.uniform(0.4, 1.1), psoil=rng.random(), prospect_version="D",
    )  # fmt: skip
    return np.array([spectrum[round(centre) - 400 + np.arange(0, 9) - 4 * (centre > 405)].mean() for centre in CENTRES])


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    parts = [random_skies(rng) for _ in range(ATMOSPHERES)]
    table = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    table["shores"] = np.array([random_shore(rng) for _ in range(SHORES)])
    np.savez_compressed(SKIES, **{name: values.astype(np.float16) for name, values in table.items()})
