"""The images of a Level-2 product: water reflectance with random errors in place of an atmospheric correction."""

import numpy as np
from scipy.ndimage import maximum_filter

from chla.bands import LEVEL2_BANDS
from chla.simulation.optics import SPECTRA, WAVELENGTH
from chla.simulation.region import LAND, SEA
from chla.simulation.scene import Strip, cloud_veil

_CLOUD_MARGIN_PIXELS = 2
_SCUM_FAILS = 0.4  # The cover from which the correction fails.
_SCUM_AS_CLOUD = 0.65  # The cover that is bright enough to pass for cloud.
_ERROR_AT_SEA = 0.35  # The correction was made for the sea, and does better there.
# As water reflectance. A correction anchors its aerosol in the near infrared, so its error grows towards the blue.
_AEROSOL_ERROR = 0.0045 * (443 / WAVELENGTH) ** 3.5
_FLAT_ERROR = 0.0005
_NOISE = 0.00012 + 0.0004 * (400 / WAVELENGTH) ** 4
_SHORE_LIGHT = (SPECTRA["land"] - 0.035) * (754 / WAVELENGTH)  # Land outshines water mostly in the near infrared.
_SHORE_REACH_KM = 0.6


def level_2_files(collection: str, strip: Strip) -> dict[str, dict]:
    """The variables of each file."""
    scene = strip.scene
    margin = _CLOUD_MARGIN_PIXELS  # A cloud just outside the strip has its margin inside.
    wider = scene.swath.ground(np.arange(strip.rows[0] - margin, strip.rows[-1] + 1 + margin), strip.columns)
    depth = scene.cloud_depth(*scene.region.plane.project(wider))
    is_near_cloud = maximum_filter(depth > 0, size=2 * margin + 1)[margin:-margin]
    depth = depth[margin:-margin]
    veil = cloud_veil(depth)
    white = 12 * veil**2 + 60 * strip.glint  # Thin cloud, and the glint that the processor misses.
    adjacency = (scene.shore_light * np.exp(-strip.offshore_km / _SHORE_REACH_KM)).astype(np.float32)

    aerosol_error = np.full_like(strip.chla, np.nan)
    reflectance = np.full_like(strip.reflectance, np.nan)
    for code in (*range(1, strip.surface.max() + 1), SEA):
        inside = strip.surface == code
        size = _ERROR_AT_SEA if code == SEA else 1.0
        places = (strip.x[inside], strip.y[inside])
        aerosol_error[inside] = size * (scene.aerosol_bias + 0.7 * scene.aerosol_error(*places))
        observed = strip.reflectance[:, inside] * scene.gain
        # A processor mistakes the shore's infrared for aerosol, and so takes too much from the blue.
        observed += _AEROSOL_ERROR * (aerosol_error[inside] - 40 * adjacency[inside])
        observed += _FLAT_ERROR * (size * (scene.flat_bias + 0.7 * scene.flat_error(*places)) + white[inside])
        observed += _SHORE_LIGHT * adjacency[inside]
        observed += _NOISE * scene.rng.standard_normal(observed.shape, np.float32)
        reflectance[:, inside] = observed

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
        "HISOLZEN": strip.at_pixels(strip.zenith(strip.sun)) > 70,
        "MEGLINT": seen & (strip.glint > 0.005),
        "HIGHGLINT": seen & (strip.glint > 0.1),
        "ADJAC": seen & (adjacency > 0.012),
        "AC_FAIL": seen & ((strip.scum > _SCUM_FAILS) | (np.abs(aerosol_error) > 2.8)),
    }
    if collection == "004":
        flags["UNCORR_GLINT"] = flags["HIGHGLINT"]
        reflectance *= 1 / np.pi
    # A stand-in for the processor's neural network: noisy, and saturating in blooms.
    chla = strip.chla[seen]
    estimate = np.full_like(strip.chla, np.nan)
    estimate[seen] = 1.3 * chla / (1 + chla / 45) * scene.rng.lognormal(0, 0.3, len(chla))
    files: dict[str, dict] = {"wqsf": {"WQSF": flags}, "chl_nn": {"CHL_NN": np.log10(estimate)}}
    for number, values in zip(LEVEL2_BANDS, reflectance, strict=True):
        flags[f"RWNEG_O{number}"] = values < 0
        files[f"Oa{number:02d}_reflectance"] = {f"Oa{number:02d}_reflectance": values}
    return files
