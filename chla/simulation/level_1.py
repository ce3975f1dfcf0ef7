"""The images of a Level-1 product: radiance as OLCI's detectors measure it, with its flags and meteorology."""

from typing import Any

import numpy as np

from chla.bands import LEVEL1_BANDS
from chla.simulation.atmosphere import LEVEL_1_WAVELENGTH, Sunlight
from chla.simulation.optics import LAND_REFLECTANCE, OLCI_BANDS, SOIL_REFLECTANCE, WAVELENGTH
from chla.simulation.orbit import DETECTORS
from chla.simulation.patterns import Pattern
from chla.simulation.product import PackedVariable, SimulatedProduct, write_flags, write_positions
from chla.simulation.region import LAND, SEA
from chla.simulation.scene import Scene, Strip

_FLAG_NAMES = [
    *["land", "coastline", "fresh_inland_water", "tidal_region", "bright", "straylight_risk", "invalid", "cosmetic"],
    *["duplicated", "sun-glint_risk", "dubious"],
    *(f"saturated@Oa{number:02d}" for number in LEVEL1_BANDS),
]
_FLAG_BITS = {name: 31 - place for place, name in enumerate(_FLAG_NAMES)}
_INLAND_ALTITUDE_M = 250
# The product's water mask is coarse, and lies beside the true shore.
_MASK_CELL_KM = 0.5
_MASK_SHIFT_KM = 0.2
_FIELDS = Pattern(np.random.default_rng(0), patch_km=6.0)  # Where the land is bare.
# Interpolates spectra from the Level-2 bands to all 21.
_TO_ALL_BANDS = np.array(
    [np.interp(LEVEL_1_WAVELENGTH[:, 0], WAVELENGTH[:, 0], weights) for weights in np.eye(len(WAVELENGTH))], np.float32
).T
_NOISE = 0.00005 + 0.00015 * (400 / LEVEL_1_WAVELENGTH) ** 3  # In reflectance.
# Land has no noise and coarse steps of radiance, which halves the files' size.
_LAND_STEP = np.array([[256 * band.radiance_step] for band in OLCI_BANDS], np.float32)
#: Sentinel-3A reads brighter than Sentinel-3B (Lamquin et al. 2020).
_GAIN = {"A": 1.026 - 1.3e-5 * LEVEL_1_WAVELENGTH, "B": np.ones_like(LEVEL_1_WAVELENGTH)}
# How far each detector's bands lie from their centres: a bow in each of five cameras, with steps between.
_BOW_NM = 0.45 * (np.linspace(-1, 1, DETECTORS // 5) ** 2 - 1 / 3)
_SMILE_NM = np.add.outer([0.35, -0.2, 0.0, 0.25, -0.4], _BOW_NM).ravel().round(1).astype(np.float32)


def write_level_1(product: SimulatedProduct, scene: Scene, strip: Strip) -> None:
    rows = strip.rows
    detector = scene.swath.detectors()
    # Off nadir a detector sees more than a pixel, so the next column's measurement is used again.
    source_column = np.searchsorted(detector, detector, side="right") - 1
    # The Earth is nearest to the sun on 3 January, and the sun dims by about 0.1% per nm.
    nearness = 1 + 0.0334 * np.cos(2 * np.pi * (product.start.timetuple().tm_yday - 3) / 365.25)
    mean_flux = np.array([[band.solar_flux] for band in OLCI_BANDS])
    flux = (mean_flux * nearness * (1 - 0.001 * _SMILE_NM)).astype(np.float32)
    altitude = np.where(strip.surface == SEA, 0, _INLAND_ALTITUDE_M).astype(np.float32)
    light = scene.sunlight(strip)
    reflectance = _measured_reflectance(scene, strip, light, altitude, _SMILE_NM[detector], _GAIN[product.satellite])

    radiance = reflectance * flux[:, None, detector] * (light.sun_cosine / np.pi)
    is_land = strip.surface == LAND
    radiance[:, is_land] = _LAND_STEP * np.rint(radiance[:, is_land] / _LAND_STEP)
    radiance = np.where(strip.is_unseen, np.nan, radiance[:, :, source_column])
    for number, band, values in zip(LEVEL1_BANDS, OLCI_BANDS, radiance, strict=True):
        name = f"Oa{number:02d}"
        attrs: dict[str, Any] = {"scale_factor": np.float32(band.radiance_step), "add_offset": np.float32(0)}
        attrs |= {"units": "mW.m-2.sr-1.nm-1", "long_name": f"TOA radiance for OLCI acquisition band {name}"}
        file = product.file(f"{name}_radiance", f"Radiance {name}")
        PackedVariable(file, f"{name}_radiance", "u2", 65535, **attrs)[rows] = values

    cell_x = _MASK_CELL_KM * np.rint(strip.x / _MASK_CELL_KM)
    cell_y = _MASK_CELL_KM * np.rint(strip.y / _MASK_CELL_KM)
    mask = scene.region.surface(cell_x + _MASK_SHIFT_KM, cell_y - _MASK_SHIFT_KM)
    flags = {
        "land": mask != SEA,
        "fresh_inland_water": mask > LAND,
        "bright": reflectance[1] > 0.4,
        "duplicated": source_column != np.arange(len(detector)),
        "sun-glint_risk": (mask != LAND) & (light.glint > 0.005),
    }
    flags = {name: raised & ~strip.is_unseen for name, raised in flags.items()} | {"invalid": strip.is_unseen}
    file = product.file("qualityFlags", "Classification and Quality Flags")
    write_flags(file, "quality_flags", "u4", _FLAG_BITS, rows, flags)
    file = product.file("geo_coordinates", "Geo Coordinates")
    write_positions(file, rows, strip.ground)
    PackedVariable(file, "altitude", "i2", -32768, units="m")[rows] = altitude

    sizes = product.image_sizes | {"bands": len(OLCI_BANDS), "detectors": DETECTORS}
    file = product.file("instrument_data", "Instrument", sizes)
    PackedVariable(file, "detector_index", "i2", -1)[rows] = np.where(strip.is_unseen, -1, detector)
    if rows.start == 0:
        widths = np.array([[band.width_nm] for band in OLCI_BANDS])
        for name, values, units in (
            ("lambda0", LEVEL_1_WAVELENGTH + _SMILE_NM, "nm"),
            ("FWHM", np.broadcast_to(widths, flux.shape), "nm"),
            ("solar_flux", flux, "mW.m-2.nm-1"),
        ):
            PackedVariable(file, name, "f4", -1, ("bands", "detectors"), units=units)[:] = values
        _write_meteorology(product, scene)


def _write_meteorology(product: SimulatedProduct, scene: Scene) -> None:
    atmosphere = scene.atmosphere
    file = product.file("tie_meteo", "Tie-Point Meteo", product.tie_sizes | {"wind_vectors": 2})
    for name, value, units in (
        ("sea_level_pressure", atmosphere.pressure, "hPa"),
        ("total_ozone", atmosphere.ozone, "kg.m-2"),
        ("total_columnar_water_vapour", round(atmosphere.water_vapour / 4) * 4, "kg.m-2"),  # A forecast is rough.
    ):
        PackedVariable(file, name, "f4", -1, units=units)[:] = np.array(value)
    wind = np.array([scene.correction_errors.wind_m_s, 0])
    PackedVariable(file, "horizontal_wind", "f4", None, tuple(file.dimensions), units="m.s-1")[:] = wind


def _measured_reflectance(
    scene: Scene, strip: Strip, light: Sunlight, altitude: np.ndarray, smile_nm: np.ndarray, gain: np.ndarray
) -> np.ndarray:
    """What the detectors measure at the top of the atmosphere, shape (bands, rows, columns)."""
    is_water = strip.surface != LAND
    bare = np.clip(0.25 + 0.2 * _FIELDS(strip.x, strip.y), 0, 1)
    land = LAND_REFLECTANCE[..., None] * (1 - bare) + SOIL_REFLECTANCE[..., None] * bare
    surface = np.where(is_water, strip.reflectance, land)
    # Half of the light that the air scatters into view comes from within a kilometre, the rest from further off.
    offshore_km = np.nan_to_num(strip.offshore_km).astype(np.float32)
    land_around = 0.35 * np.exp(-offshore_km / 0.8) + 0.3 * np.exp(-offshore_km / 6)
    surroundings = np.tensordot(_TO_ALL_BANDS, surface + land_around * (land - surface), 1)
    surface = np.tensordot(_TO_ALL_BANDS, surface, 1)

    atmosphere = scene.atmosphere
    haze_thickness = atmosphere.haze_thickness * np.exp(0.25 * atmosphere.haze(strip.x, strip.y))
    reflectance = atmosphere.reflectance_at_top(surface, surroundings, light, haze_thickness, altitude, is_water)
    reflectance += np.gradient(reflectance, LEVEL_1_WAVELENGTH[:, 0], axis=0) * smile_nm
    reflectance *= atmosphere.gas_transmittance(light) * gain[..., None]
    reflectance[:, is_water] += _NOISE * scene.rng.standard_normal((len(_NOISE), is_water.sum()), np.float32)
    return reflectance
