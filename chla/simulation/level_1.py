"""The images of a Level-1 product: what the air does to the water's light, and how OLCI's detectors measure it.

The formulas are simple, and share nothing with the radiative transfer that the global model learns from.
"""

import numpy as np

from chla.bands import LEVEL1_BANDS
from chla.simulation.optics import OLCI_BANDS, SPECTRA, WAVELENGTH
from chla.simulation.orbit import DETECTORS, to_time
from chla.simulation.region import LAND, SEA, Pattern
from chla.simulation.scene import SimulatedScene, Strip, cloud_veil

_NM = OLCI_BANDS["mean_nm"].astype(np.float32)  # Like every spectrum here, it has shape (bands, 1).
_AIR_SCALE_HEIGHT_M = 8400.0
_INLAND_ALTITUDE_M = 250
_SOIL = np.interp(WAVELENGTH, [400, 680, 1020], [0.04, 0.15, 0.28]).astype(np.float32)
_FIELDS = Pattern(np.random.default_rng(0), patch_km=6.0)  # Where the land is bare.
# Interpolates spectra from the Level-2 bands to all 21.
_TO_ALL_BANDS = np.hstack([np.interp(_NM, WAVELENGTH[:, 0], row) for row in np.eye(len(WAVELENGTH))], dtype=np.float32)
_NOISE = 0.00005 + 0.00015 * (400 / _NM) ** 3  # In reflectance.
# Land has no noise and coarse steps of radiance, which halves the files' size.
_LAND_STEP = 256 * OLCI_BANDS["radiance_step"].astype(np.float32)
# Sentinel-3A reads brighter than Sentinel-3B (Lamquin et al. 2020).
_GAIN = {"A": 1.026 - 1.3e-5 * _NM, "B": np.ones_like(_NM)}
# How far each detector's bands lie from their centres: a bow in each of five cameras, with steps between.
_BOW_NM = 0.45 * (np.linspace(-1, 1, DETECTORS // 5) ** 2 - 1 / 3)
_SMILE_NM = np.add.outer([0.35, -0.2, 0.0, 0.25, -0.4], _BOW_NM).ravel().round(1).astype(np.float32)


class Level1:
    """One day's air, and what the detectors measure through it."""

    def __init__(self, scene: SimulatedScene) -> None:
        (rng,) = scene.rng.spawn(1)
        self.pressure = rng.normal(1015, 6)  # At sea level, in hPa.
        self.ozone = rng.uniform(0.0058, 0.008)  # kg/m2
        self.water_vapour = rng.uniform(8, 38)  # kg/m2
        self.haze_thickness = rng.lognormal(np.log(0.12), 0.55)  # The aerosol's typical optical thickness at 550 nm.
        self.angstrom = rng.uniform(0.5, 1.7)  # The power by which that falls with wavelength.
        self.haze_albedo = rng.uniform(0.88, 0.98)
        self.haze = Pattern(rng, 20.0)
        self.cloud_height_km = rng.uniform(1, 3)
        # The Earth is nearest to the sun on 3 January, and the sun dims by about 0.1% per nm.
        day_of_year = to_time(float(scene.swath.day(0))).timetuple().tm_yday
        nearness = 1 + 0.0334 * np.cos(2 * np.pi * (day_of_year - 3) / 365.25)
        self.flux = (OLCI_BANDS["solar_flux"] * nearness * (1 - 0.001 * _SMILE_NM)).astype(np.float32)

    def files(self, strip: Strip) -> dict[str, dict]:
        """The variables of each file."""
        scene = strip.scene
        # Below 3 degrees a flat atmosphere would give no end of light.
        sun_cosine = np.maximum(strip.at_pixels(np.vecdot(strip.up, strip.sun)), 0.05)
        azimuth = np.radians(strip.azimuth(strip.sun))
        shadow_km = self.cloud_height_km * np.sqrt(1 - sun_cosine**2) / sun_cosine
        sunward_x = strip.x + shadow_km * strip.at_pixels(np.sin(azimuth))
        sunward_y = strip.y + shadow_km * strip.at_pixels(np.cos(azimuth))
        cloud = _cloud_reflectance(scene.cloud_depth(strip.x, strip.y))
        sunward_cloud = _cloud_reflectance(scene.cloud_depth(sunward_x, sunward_y))
        # The share of the light that a shadow takes away, where no cloud hides it.
        shadow = 0.8 * np.clip((sunward_cloud - cloud) / 0.3, 0, 1) * np.clip(1 - cloud / 0.1, 0, 1)
        altitude = np.where(strip.surface == SEA, 0, _INLAND_ALTITUDE_M).astype(np.float32)
        reflectance, transmittance = self._through_the_air(strip, sun_cosine, cloud, shadow, altitude)

        detector = scene.swath.detectors()
        is_land = strip.surface == LAND
        reflectance += np.gradient(reflectance, _NM[:, 0], axis=0) * _SMILE_NM[detector]
        reflectance *= transmittance * _GAIN[scene.overpass.satellite][..., None]
        reflectance[:, ~is_land] += _NOISE * scene.rng.standard_normal((len(_NM), (~is_land).sum()), np.float32)
        radiance = reflectance * self.flux[:, None, detector] * (sun_cosine / np.pi)
        radiance[:, is_land] = _LAND_STEP * np.rint(radiance[:, is_land] / _LAND_STEP)
        # Off nadir a detector sees more than a pixel, so the next column's measurement is used again.
        source_column = np.searchsorted(detector, detector, side="right") - 1
        radiance = np.where(strip.is_unseen, np.nan, radiance[:, :, source_column])

        # The product's water mask has cells of 500 m, and lies beside the true shore.
        mask = scene.region.surface(0.5 * np.rint(strip.x / 0.5) + 0.2, 0.5 * np.rint(strip.y / 0.5) - 0.2)
        flags = {
            "land": mask != SEA,
            "fresh_inland_water": mask > LAND,
            "bright": reflectance[1] > 0.4,
            "duplicated": source_column != strip.columns,
            "sun-glint_risk": (mask != LAND) & (strip.glint > 0.005),
        }
        names = [f"Oa{number:02d}_radiance" for number in LEVEL1_BANDS]
        return {
            **{name: {name: values} for name, values in zip(names, radiance, strict=True)},
            "qualityFlags": {"quality_flags": flags},
            "geo_coordinates": {"altitude": altitude},
            "instrument_data": {
                "detector_index": np.where(strip.is_unseen, -1, detector),
                "lambda0": _NM + _SMILE_NM,
                "FWHM": OLCI_BANDS["width_nm"],
                "solar_flux": self.flux,
            },
            "tie_meteo": {
                "sea_level_pressure": self.pressure,
                "total_ozone": self.ozone,
                "total_columnar_water_vapour": round(self.water_vapour / 4) * 4,  # A forecast is rough.
                "horizontal_wind": [scene.wind_m_s, 0],
            },
            "truth": {"cloud": cloud, "shadow": shadow},
        }

    def _through_the_air(
        self, strip: Strip, sun_cosine: np.ndarray, cloud: np.ndarray, shadow: np.ndarray, altitude: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Reflectance at the top before gases absorb, and the share that they let through: (bands, rows, columns)."""
        is_water = strip.surface != LAND
        bare = np.clip(0.25 + 0.2 * _FIELDS(strip.x, strip.y), 0, 1)
        land = SPECTRA["land"][..., None] * (1 - bare) + _SOIL[..., None] * bare
        surface = np.where(is_water, strip.reflectance, land)
        # Half of the light that the air scatters into view comes from within a kilometre, the rest from further off.
        offshore_km = np.nan_to_num(strip.offshore_km).astype(np.float32)
        land_around = 0.35 * np.exp(-offshore_km / 0.8) + 0.3 * np.exp(-offshore_km / 6)
        surroundings = np.tensordot(_TO_ALL_BANDS, surface + land_around * (land - surface), 1)
        surface = np.tensordot(_TO_ALL_BANDS, surface, 1)

        view_cosine = strip.at_pixels(np.vecdot(strip.up, strip.sensor))
        scattering_cosine = strip.at_pixels(-np.vecdot(strip.sun, strip.sensor))  # -1 is straight back to the sun.
        air_mass = 1 / sun_cosine + 1 / view_cosine
        air_above = self.pressure / 1013.25 * np.exp(-altitude / _AIR_SCALE_HEIGHT_M)
        share_below_cloud = -float(np.expm1(-1000 * self.cloud_height_km / _AIR_SCALE_HEIGHT_M))
        # Water mirrors about 2% of the sky, on the way in and on the way out.
        air_brightness = (1 - share_below_cloud * shadow) * np.where(is_water, np.float32(1.04), 1)
        haze_thickness = self.haze_thickness * np.exp(0.25 * self.haze(strip.x, strip.y))
        # Henyey and Greenstein's phase function, with two asymmetries g.
        forwards, backwards = ((1 - g**2) / (1 + g**2 - 2 * g * scattering_cosine) ** 1.5 for g in (0.68, -0.55))
        haze_phase = 0.97 * forwards + 0.03 * backwards
        haze_brightness = self.haze_albedo * (1 - shadow) * haze_phase / (4 * sun_cosine * view_cosine)
        glint = strip.glint * is_water * (1 - shadow) * (1 - cloud) ** 4
        ozone_atm_cm = air_mass * (self.ozone / 0.021414)
        vapour_cm = air_mass * (self.water_vapour / 10)

        top = np.empty_like(surface)
        absorption = np.empty_like(surface)
        for index in range(len(top)):
            band = {name: column[index].item() for name, column in OLCI_BANDS.items()}
            microns = band["mean_nm"] / 1000
            # The optical thickness of air is from Hansen and Travis 1974.
            air = air_above * (0.008569 * microns**-4 * (1 + 0.0113 * microns**-2 + 0.00013 * microns**-4))
            haze = haze_thickness * (0.55 / microns) ** self.angstrom
            white = cloud * (0.9 if microns > 1 else 1.0)  # Droplets begin to absorb.
            ground = surface[index] * (1 - shadow), surroundings[index]
            seen, around = (white + (1 - white) ** 2 * below / (1 - white * below) for below in ground)
            # Half of what air scatters goes on forwards, and most of what haze does.
            lost = air / 2 + haze * (1 - 0.87 * self.haze_albedo)
            down = 1 / (1 + lost / sun_cosine)
            up = 1 / (1 + lost / view_cosine)
            straight_up = np.exp(-(air + haze) / view_cosine)
            sky_albedo = 0.75 * air / (1 + 0.75 * air) + 0.2 * haze
            from_ground = down * (straight_up * seen + (up - straight_up) * around) / (1 - sky_albedo * around)
            from_air = air_brightness * rayleigh_reflectance(air, sun_cosine, view_cosine, scattering_cosine)
            from_haze = haze_brightness * haze * np.exp(-air * air_mass / 3)
            top[index] = from_ground + from_air + from_haze + glint * np.exp(-(air + haze) * air_mass)
            by_vapour = band["vapour"] * vapour_cm ** band["vapour_power"]
            absorption[index] = band["ozone"] * ozone_atm_cm + by_vapour + band["oxygen"] * np.sqrt(air_mass)
        return top, np.exp(-absorption)


def rayleigh_reflectance(
    thickness: np.ndarray, sun: np.ndarray, view: np.ndarray, scattering: np.ndarray
) -> np.ndarray:
    """Of air over a black surface, from three cosines. Single scattering is exact, and the rest fitted to sasktran2."""
    caught_down = -np.expm1(-thickness / sun)
    caught_up = -np.expm1(-thickness / view)
    caught = caught_down + caught_up - caught_down * caught_up
    once = (0.76 + 0.72 * scattering**2) * caught / (4 * (sun + view))
    again = 0.32 - 0.048 * np.log(thickness) + 0.2 * scattering**2 - 0.116 * sun * view
    return once + again * caught_down * caught_up


def _cloud_reflectance(depth: np.ndarray) -> np.ndarray:
    """0.1 at a cloud's edge, and 0.8 deep inside."""
    return 0.1 * cloud_veil(depth) ** 2 - 0.7 * np.expm1(-np.maximum(depth, 0) / 0.5)
