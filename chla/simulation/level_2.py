"""The images of a Level-2 product: water reflectance with a processor's errors, its flags and its chlorophyll."""

from typing import Any

import numpy as np
from scipy.ndimage import maximum_filter

from chla.bands import LEVEL2_BANDS
from chla.simulation.optics import LAND_REFLECTANCE, WAVELENGTH
from chla.simulation.product import PackedVariable, SimulatedProduct, write_flags, write_positions
from chla.simulation.region import LAND, SEA
from chla.simulation.scene import Scene, Strip, cloud_veil

_CLOUD_MARGIN_PIXELS = 2
_SCUM_FAILS = 0.4  # The cover from which the correction fails.
_SCUM_AS_CLOUD = 0.65  # The cover that is bright enough to pass for cloud.
_ERROR_AT_SEA = 0.35  # The correction was made for the sea, and does better there.
# As water reflectance. A correction anchors its aerosol in the near infrared, so its error grows towards the blue.
_AEROSOL_ERROR = 0.0045 * (443 / WAVELENGTH) ** 3.5
_FLAT_ERROR = 0.0005
_NOISE = 0.00012 + 0.0004 * (400 / WAVELENGTH) ** 4
_SHORE_LIGHT = (LAND_REFLECTANCE - 0.035) * (754 / WAVELENGTH)  # Land outshines water mostly in the near infrared.
_SHORE_REACH_KM = 0.6


def _bits_from(first: int, names: str) -> dict[str, int]:
    return {name: bit for bit, name in enumerate(names.split(), start=first)}


_QUALITY = "TIDAL COSMETIC SUSPECT HISOLZEN SATURATED MEGLINT HIGHGLINT WHITECAPS ADJAC WV_FAIL PAR_FAIL AC_FAIL"
_COMMON = (
    _bits_from(0, "INVALID WATER LAND CLOUD SNOW_ICE INLAND_WATER")
    | _bits_from(23, "CLOUD_AMBIGUOUS CLOUD_MARGIN")
    | _bits_from(40, " ".join(f"RWNEG_O{number}" for number in LEVEL2_BANDS))
)
_NEW_IN_004 = {"TURBID_ATM": 22, "BRDF_OOR": 30, "CLOUD_SHADOW": 31, "UNCORR_GLINT": 34}
_BITS = {
    "002": _COMMON | _bits_from(6, f"{_QUALITY} OC4ME_FAIL OCNN_FAIL"),
    "003": _COMMON | _bits_from(6, f"COASTLINE {_QUALITY} OC4ME_FAIL OCNN_FAIL") | {"TURBID_ATM": 22},
    "004": _COMMON | _bits_from(6, f"COASTLINE {_QUALITY} CHLOR_A_FAIL OCNN_FAIL") | _NEW_IN_004,
}


def _packing(scale: float, offset: float, units: str) -> dict[str, Any]:
    return {"scale_factor": np.float32(scale), "add_offset": np.float32(offset), "units": units}


def write_level_2(product: SimulatedProduct, scene: Scene, strip: Strip) -> None:
    errors = scene.correction_errors
    depth, is_near_cloud = _clouds(scene, strip)
    veil = cloud_veil(depth)
    glint = strip.directions.glint(errors.wind_m_s)
    adjacency = (errors.shore_light * np.exp(-strip.offshore_km / _SHORE_REACH_KM)).astype(np.float32)
    # Thin cloud and the glint that the processor misses are both white.
    reflectance, aerosol_error = _corrected_reflectance(scene, strip, 12 * veil**2 + 60 * glint, adjacency)
    cloud = (depth > 0) | (strip.scum > _SCUM_AS_CLOUD)
    seen = (strip.surface != LAND) & ~cloud & ~strip.is_unseen
    reflectance[:, ~seen] = np.nan
    flags = {
        "WATER": strip.surface == SEA,
        "LAND": strip.surface != SEA,
        "INLAND_WATER": strip.surface > LAND,
        "CLOUD": cloud,
        "CLOUD_MARGIN": is_near_cloud & ~cloud,
        "CLOUD_AMBIGUOUS": (veil > 0.6) & ~cloud,
        "HISOLZEN": strip.directions.at_pixels(strip.directions.zenith(strip.directions.sun)) > 70,
        "MEGLINT": seen & (glint > 0.005),
        "HIGHGLINT": seen & (glint > 0.1),
        "ADJAC": seen & (adjacency > 0.012),
        "AC_FAIL": seen & ((strip.scum > _SCUM_FAILS) | (np.abs(aerosol_error) > 2.8)),
        **{f"RWNEG_O{number}": values < 0 for number, values in zip(LEVEL2_BANDS, reflectance, strict=True)},
    }
    packing = _packing(1.83111e-5, -0.2, "dl")
    if product.settings.collection == "004":
        flags["UNCORR_GLINT"] = flags["HIGHGLINT"]
        reflectance *= 1 / np.pi
        packing = _packing(6.86656e-6, -0.1, "sr-1")

    for number, values in zip(LEVEL2_BANDS, reflectance, strict=True):
        band = f"Oa{number:02d}"
        file = product.file(f"{band}_reflectance", f"Reflectance {band}")
        long_name = f"Reflectance for OLCI acquisition band {band}"
        PackedVariable(file, f"{band}_reflectance", "u2", 65535, **packing, long_name=long_name)[strip.rows] = values
    flags = {name: raised & ~strip.is_unseen for name, raised in flags.items()} | {"INVALID": strip.is_unseen}
    bits = dict(sorted(_BITS[product.settings.collection].items(), key=lambda bit: bit[1]))
    file = product.file("wqsf", "Classification, Quality and Science Flags")
    write_flags(file, "WQSF", "u8", bits, strip.rows, flags)

    # A stand-in for the processor's neural network: noisy, and saturating in blooms.
    chla = strip.chla[seen]
    estimate = np.full_like(strip.chla, np.nan)
    estimate[seen] = 1.3 * chla / (1 + chla / 45) * scene.rng.lognormal(0, 0.3, len(chla))
    file = product.file("chl_nn", "Neural Net Chlorophyll")
    PackedVariable(file, "CHL_NN", "u1", 255, **_packing(4 / 254, -2, "lg(re mg.m-3)"))[strip.rows] = np.log10(estimate)
    write_positions(product.file("geo_coordinates", "Geo Coordinates"), strip.rows, strip.ground)


def _corrected_reflectance(
    scene: Scene, strip: Strip, white: np.ndarray, adjacency: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Water reflectance as a processor reports it, and its aerosol's error. `adjacency` is the shore's light seen."""
    errors = scene.correction_errors
    aerosol_error = np.full_like(strip.chla, np.nan)
    reflectance = np.full_like(strip.reflectance, np.nan)
    for code in (*range(1, strip.surface.max() + 1), SEA):
        inside = strip.surface == code
        size = _ERROR_AT_SEA if code == SEA else 1.0
        places = (strip.x[inside], strip.y[inside])
        aerosol_error[inside] = size * (errors.aerosol_bias + 0.7 * errors.aerosol(*places))
        observed = strip.reflectance[:, inside] * errors.gain
        # A processor mistakes the shore's infrared for aerosol, and so takes too much from the blue.
        observed += _AEROSOL_ERROR * (aerosol_error[inside] - 40 * adjacency[inside])
        observed += _FLAT_ERROR * (size * (errors.flat_bias + 0.7 * errors.flat(*places)) + white[inside])
        observed += _SHORE_LIGHT * adjacency[inside]
        observed += _NOISE * scene.rng.standard_normal(observed.shape, np.float32)
        reflectance[:, inside] = observed
    return reflectance, aerosol_error


def _clouds(scene: Scene, strip: Strip) -> tuple[np.ndarray, np.ndarray]:
    """The clouds' depth, and where a cloud is close. It may lie just outside the strip."""
    margin = _CLOUD_MARGIN_PIXELS
    row = np.arange(strip.rows.start - margin, strip.rows.stop + margin)
    ground = scene.swath.ground(row, np.arange(scene.swath.columns))
    depth = scene.cloud_depth(*scene.region.plane.project(ground))
    is_near = maximum_filter(depth > 0, size=2 * margin + 1)
    return depth[margin:-margin], is_near[margin:-margin]
