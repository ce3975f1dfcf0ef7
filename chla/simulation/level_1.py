"""The images of a Level-1 product: radiance as OLCI's detectors measure it, with its flags and meteorology."""

from contextlib import ExitStack

import numpy as np

from chla.bands import LEVEL1_BANDS
from chla.simulation.atmosphere import LEVEL_1_WAVELENGTH, Sunlight
from chla.simulation.optics import LAND_REFLECTANCE, OLCI_BANDS, SOIL_REFLECTANCE, WAVELENGTH
from chla.simulation.orbit import DETECTORS
from chla.simulation.patterns import Pattern
from chla.simulation.product import FlagVariable, PackedVariable, PositionVariables, Product
from chla.simulation.region import LAND, SEA
from chla.simulation.scene import Scene, Strip, cloud_veil

_FLAG_NAMES = [
    *["land", "coastline", "fresh_inland_water", "tidal_region", "bright", "straylight_risk", "invalid", "cosmetic"],
    *["duplicated", "sun-glint_risk", "dubious"],
    *(f"saturated@Oa{number:02d}" for number in LEVEL1_BANDS),
]
_INLAND_ALTITUDE_M = 250
# The product's water mask is coarse, and lies beside the true shore.
_MASK_CELL_KM = 0.5
_MASK_SHIFT_KM = 0.2
_FIELDS = Pattern.draw(np.random.default_rng(0), patch_km=6.0)  # Where the land is bare.
# Interpolates spectra from the Level-2 bands to all 21.
_TO_ALL_BANDS = np.array(
    [np.interp(LEVEL_1_WAVELENGTH[:, 0], WAVELENGTH[:, 0], weights) for weights in np.eye(len(WAVELENGTH))], np.float32
).T
_NOISE = 0.00005 + 0.00015 * (400 / LEVEL_1_WAVELENGTH) ** 3  # In reflectance.
# Land has no noise and coarse steps of radiance, which halves the files' size.
_LAND_STEP = np.array([[256 * band.radiance_step] for band in OLCI_BANDS], np.float32)
#: Sentinel-3A reads brighter than Sentinel-3B (Lamquin et al. 2020).
_GAIN = {"A": 1.026 - 1.3e-5 * LEVEL_1_WAVELENGTH, "B": np.ones_like(LEVEL_1_WAVELENGTH)}


def _smile_nm() -> np.ndarray:
    """How far each detector's bands lie from their centres: a bow in each of five cameras, with steps between."""
    across_camera = np.linspace(-1, 1, DETECTORS // 5)
    shifts = np.array([[0.35], [-0.2], [0.0], [0.25], [-0.4]]) + 0.45 * (across_camera**2 - 1 / 3)
    return shifts.ravel().round(1).astype(np.float32)


class Level1Writer:
    """Writes a scene's strips into files that `files` closes."""

    def __init__(self, product: Product, scene: Scene, files: ExitStack) -> None:
        self._scene = scene
        self._gain = _GAIN[product.satellite]
        self._detector = scene.swath.detectors()
        # Off nadir a detector sees more than a pixel, so the next column's measurement is used again.
        self._source_column = np.searchsorted(self._detector, self._detector, side="right") - 1
        self._bands = [
            PackedVariable(
                files.enter_context(product.create(f"Oa{number:02d}_radiance", f"Radiance Oa{number:02d}")),
                f"Oa{number:02d}_radiance",
                "u2",
                65535,
                scale_factor=np.float32(band.radiance_step),
                add_offset=np.float32(0),
                units="mW.m-2.sr-1.nm-1",
                long_name=f"TOA radiance for OLCI acquisition band Oa{number:02d}",
            )
            for number, band in enumerate(OLCI_BANDS, start=1)
        ]
        file = files.enter_context(product.create("qualityFlags", "Classification and Quality Flags"))
        self._flags = FlagVariable(file, "quality_flags", "u4", {name: 31 - i for i, name in enumerate(_FLAG_NAMES)})
        file = files.enter_context(product.create("geo_coordinates", "Geo Coordinates"))
        self._positions = PositionVariables(file)
        self._altitude = PackedVariable(file, "altitude", "i2", -32768, units="m")

        sizes = product.image_sizes | {"bands": len(OLCI_BANDS), "detectors": DETECTORS}
        file = files.enter_context(product.create("instrument_data", "Instrument", sizes))
        self._detector_index = PackedVariable(file, "detector_index", "i2", -1)
        smile_nm = _smile_nm()
        # The Earth is nearest to the sun on 3 January, and the sun dims by about 0.1% per nm.
        nearness = 1 + 0.0334 * np.cos(2 * np.pi * (product.start.timetuple().tm_yday - 3) / 365.25)
        mean_flux = np.array([[band.solar_flux] for band in OLCI_BANDS])
        flux = (mean_flux * nearness * (1 - 0.001 * smile_nm)).astype(np.float32)
        widths = np.array([[band.width_nm] for band in OLCI_BANDS])
        for name, values, units in (
            ("lambda0", LEVEL_1_WAVELENGTH + smile_nm, "nm"),
            ("FWHM", np.broadcast_to(widths, flux.shape), "nm"),
            ("solar_flux", flux, "mW.m-2.nm-1"),
        ):
            PackedVariable(file, name, "f4", -1, ("bands", "detectors"), units=units)[:] = values
        self._smile_nm = smile_nm[self._detector]
        self._solar_flux = flux[:, None, self._detector]
        self._write_meteorology(product)

    def _write_meteorology(self, product: Product) -> None:
        atmosphere = self._scene.atmosphere
        wind = self._scene.correction_errors.wind_m_s
        with product.create("tie_meteo", "Tie-Point Meteo", product.tie_sizes | {"wind_vectors": 2}) as file:
            for name, value, units in (
                ("sea_level_pressure", atmosphere.pressure, "hPa"),
                ("total_ozone", atmosphere.ozone, "kg.m-2"),
                # A forecast of vapour is only roughly right.
                ("total_columnar_water_vapour", round(atmosphere.water_vapour / 4) * 4, "kg.m-2"),
            ):
                PackedVariable(file, name, "f4", -1, units=units)[:] = np.array(value)
            variable = PackedVariable(file, "horizontal_wind", "f4", None, tuple(file.dimensions), units="m.s-1")
            variable[:] = np.array([wind, 0])

    def write(self, strip: Strip) -> None:
        altitude = np.where(strip.surface == SEA, 0, _INLAND_ALTITUDE_M).astype(np.float32)
        light = sunlight(self._scene, strip)
        reflectance = self._reflectance(strip, light, altitude)
        radiance = reflectance * self._solar_flux * (light.sun_cosine / np.pi)
        is_land = strip.surface == LAND
        radiance[:, is_land] = _LAND_STEP * np.rint(radiance[:, is_land] / _LAND_STEP)
        radiance = np.where(strip.is_unseen, np.nan, radiance[:, :, self._source_column])
        for variable, values in zip(self._bands, radiance, strict=True):
            variable[strip.rows] = values

        cell_x = _MASK_CELL_KM * np.rint(strip.x / _MASK_CELL_KM)
        cell_y = _MASK_CELL_KM * np.rint(strip.y / _MASK_CELL_KM)
        mask = self._scene.region.surface(cell_x + _MASK_SHIFT_KM, cell_y - _MASK_SHIFT_KM)
        flags = {
            "land": mask != SEA,
            "fresh_inland_water": mask > LAND,
            "bright": reflectance[1] > 0.4,
            "duplicated": self._source_column != np.arange(len(self._detector)),
            "sun-glint_risk": (mask != LAND) & (light.glint > 0.005),
        }
        flags = {name: raised & ~strip.is_unseen for name, raised in flags.items()}
        self._flags[strip.rows] = flags | {"invalid": strip.is_unseen}
        self._detector_index[strip.rows] = np.where(strip.is_unseen, -1, self._detector)
        self._positions[strip.rows] = strip.ground
        self._altitude[strip.rows] = altitude

    def _reflectance(self, strip: Strip, light: Sunlight, altitude: np.ndarray) -> np.ndarray:
        """What the detectors measure at the top of the atmosphere, shape (bands, rows, columns)."""
        is_water = strip.surface != LAND
        bare = np.clip(0.25 + 0.2 * _FIELDS(strip.x, strip.y), 0, 1)
        land = LAND_REFLECTANCE[..., None] * (1 - bare) + SOIL_REFLECTANCE[..., None] * bare
        surface = np.where(is_water, strip.reflectance, land)
        # Half of the light that the air scatters into view comes from within a kilometre, the rest from further off.
        offshore_km = np.nan_to_num(strip.offshore_km).astype(np.float32)
        land_around = 0.35 * np.exp(-offshore_km / 0.8) + 0.3 * np.exp(-offshore_km / 6)
        surroundings = surface + land_around * (land - surface)

        atmosphere = self._scene.atmosphere
        reflectance = atmosphere.reflectance_at_top(
            np.tensordot(_TO_ALL_BANDS, surface, 1),
            np.tensordot(_TO_ALL_BANDS, surroundings, 1),
            light,
            atmosphere.haze_thickness * np.exp(0.25 * atmosphere.haze(strip.x, strip.y)),
            altitude,
            is_water,
        )
        reflectance += np.gradient(reflectance, LEVEL_1_WAVELENGTH[:, 0], axis=0) * self._smile_nm
        reflectance *= atmosphere.gas_transmittance(light) * self._gain[..., None]
        reflectance[:, is_water] += _NOISE * self._scene.rng.standard_normal((len(_NOISE), is_water.sum()), np.float32)
        return reflectance


def sunlight(scene: Scene, strip: Strip) -> Sunlight:
    """The angles of a strip's pixels, and the clouds between them, the sun and the satellite."""
    directions = strip.directions
    # Below 3 degrees a flat atmosphere would give no end of light.
    sun_cosine = np.maximum(directions.at_pixels(np.vecdot(directions.up, directions.sun)), 0.05)
    azimuth = np.radians(directions.azimuth(directions.sun))
    shadow_km = scene.atmosphere.cloud_height_km * np.sqrt(1 - sun_cosine**2) / sun_cosine
    sunward_x = strip.x + shadow_km * directions.at_pixels(np.sin(azimuth))
    sunward_y = strip.y + shadow_km * directions.at_pixels(np.cos(azimuth))
    return Sunlight(
        sun_cosine,
        view_cosine=directions.at_pixels(np.vecdot(directions.up, directions.sensor)),
        scattering_cosine=directions.at_pixels(-np.vecdot(directions.sun, directions.sensor)),
        glint=directions.glint(scene.correction_errors.wind_m_s),
        cloud=_cloud_reflectance(scene.clouds.depth(strip.x, strip.y)),
        sunward_cloud=_cloud_reflectance(scene.clouds.depth(sunward_x, sunward_y)),
    )


def _cloud_reflectance(depth: np.ndarray) -> np.ndarray:
    """0.1 at a cloud's edge, and 0.8 deep inside."""
    return 0.1 * cloud_veil(depth) ** 2 - 0.7 * np.expm1(-np.maximum(depth, 0) / 0.5)
