"""What the air does to the water's light on its way to the satellite.

The formulas are simple, and share nothing with the radiative transfer that the global model learns from.
"""

from typing import NamedTuple

import numpy as np

from chla.simulation.optics import OLCI_BANDS, WAVELENGTH
from chla.simulation.patterns import Pattern

#: Of all 21 bands, in nm. Like every spectrum here, it has shape (bands, 1).
LEVEL_1_WAVELENGTH = np.array([[band.mean_nm] for band in OLCI_BANDS], np.float32)
_AIR_SCALE_HEIGHT_M = 8400.0


class Sunlight(NamedTuple):
    """How light reaches and leaves each pixel. Every field has shape (rows, columns)."""

    sun_cosine: np.ndarray
    view_cosine: np.ndarray
    scattering_cosine: np.ndarray  # -1 is straight back towards the sun.
    glint: np.ndarray  # The reflectance that waves would have.
    cloud: np.ndarray  # The reflectance of the cloud overhead.
    sunward_cloud: np.ndarray  # And that of the cloud which shades the pixel.

    @property
    def air_mass(self) -> np.ndarray:
        """The way down and up, in vertical paths."""
        return 1 / self.sun_cosine + 1 / self.view_cosine

    @property
    def shadow(self) -> np.ndarray:
        """The share of the light that a shadow takes away, where no cloud hides it."""
        return 0.8 * np.clip((self.sunward_cloud - self.cloud) / 0.3, 0, 1) * np.clip(1 - self.cloud / 0.1, 0, 1)


class Atmosphere:
    """One day's air."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.pressure = rng.normal(1015, 6)  # At sea level, in hPa.
        self.ozone = rng.uniform(0.0058, 0.008)  # kg/m2
        self.water_vapour = rng.uniform(8, 38)  # kg/m2
        self.haze_thickness = rng.lognormal(np.log(0.12), 0.55)  # The aerosol's typical optical thickness at 550 nm.
        self.angstrom = rng.uniform(0.5, 1.7)  # The power by which that falls with wavelength.
        self.haze_albedo = rng.uniform(0.88, 0.98)
        self.haze = Pattern(rng, 20.0)
        self.cloud_height_km = rng.uniform(1, 3)

    def reflectance_at_top(
        self,
        surface: np.ndarray,
        surroundings: np.ndarray,
        light: Sunlight,
        haze_thickness: np.ndarray,
        altitude: np.ndarray,
        is_water: np.ndarray,
    ) -> np.ndarray:
        """Reflectance before gases absorb, from that of the pixels and their surroundings (bands, rows, columns).

        The other arrays have shape (rows, columns). Altitude is in m, and haze is the optical thickness at 550 nm.
        """
        air_above = self.pressure / 1013.25 * np.exp(-altitude / _AIR_SCALE_HEIGHT_M)
        air_mass = light.air_mass
        sunlit = 1 - light.shadow
        share_below_cloud = -float(np.expm1(-1000 * self.cloud_height_km / _AIR_SCALE_HEIGHT_M))
        # Water mirrors about 2% of the sky, on the way in and on the way out.
        air_brightness = (1 - share_below_cloud * light.shadow) * np.where(is_water, np.float32(1.04), 1)
        haze_phase = 0.97 * _phase_function(0.68, light) + 0.03 * _phase_function(-0.55, light)
        haze_brightness = self.haze_albedo * sunlit * haze_phase / (4 * light.sun_cosine * light.view_cosine)
        glint = light.glint * is_water * sunlit * (1 - light.cloud) ** 4

        top = np.empty_like(surface)
        for index, band in enumerate(OLCI_BANDS):
            microns = band.mean_nm / 1000
            # The optical thickness of air is from Hansen and Travis 1974.
            air = air_above * (0.008569 * microns**-4 * (1 + 0.0113 * microns**-2 + 0.00013 * microns**-4))
            haze = haze_thickness * (0.55 / microns) ** self.angstrom
            cloud = light.cloud * (0.9 if microns > 1 else 1.0)  # Droplets begin to absorb.
            seen = _under_cloud(surface[index] * sunlit, cloud)
            around = _under_cloud(surroundings[index], cloud)
            # Half of what air scatters goes on forwards, and most of what haze does.
            lost = air / 2 + haze * (1 - 0.87 * self.haze_albedo)
            down = 1 / (1 + lost / light.sun_cosine)
            up = 1 / (1 + lost / light.view_cosine)
            straight_up = np.exp(-(air + haze) / light.view_cosine)
            sky_albedo = 0.75 * air / (1 + 0.75 * air) + 0.2 * haze
            from_ground = down * (straight_up * seen + (up - straight_up) * around) / (1 - sky_albedo * around)
            from_air = air_brightness * rayleigh_reflectance(air, light)
            from_haze = haze_brightness * haze * np.exp(-air * air_mass / 3)
            top[index] = from_ground + from_air + from_haze + glint * np.exp(-(air + haze) * air_mass)
        return top

    def gas_transmittance(self, light: Sunlight) -> np.ndarray:
        """Through ozone, water vapour and oxygen, down and up. Shape (bands, rows, columns)."""
        ozone_atm_cm = light.air_mass * (self.ozone / 0.021414)
        vapour_cm = light.air_mass * (self.water_vapour / 10)
        oxygen = np.sqrt(light.air_mass)
        absorption = [
            band.ozone * ozone_atm_cm + band.vapour * vapour_cm**band.vapour_power + band.oxygen * oxygen
            for band in OLCI_BANDS
        ]
        return np.exp(-np.array(absorption))


def rayleigh_reflectance(thickness: np.ndarray, light: Sunlight) -> np.ndarray:
    """Of air over a black surface. Single scattering is exact, and the rest is fitted to polarised transfer."""
    squared_cosine = light.scattering_cosine**2
    caught_down = -np.expm1(-thickness / light.sun_cosine)
    caught_up = -np.expm1(-thickness / light.view_cosine)
    caught = caught_down + caught_up - caught_down * caught_up
    once = (0.76 + 0.72 * squared_cosine) * caught / (4 * (light.sun_cosine + light.view_cosine))
    again = 0.32 - 0.048 * np.log(thickness) + 0.2 * squared_cosine - 0.116 * light.sun_cosine * light.view_cosine
    return once + again * caught_down * caught_up


def _phase_function(asymmetry: float, light: Sunlight) -> np.ndarray:
    """Henyey and Greenstein's."""
    return (1 - asymmetry**2) / (1 + asymmetry**2 - 2 * asymmetry * light.scattering_cosine) ** 1.5


def _under_cloud(ground: np.ndarray, cloud: np.ndarray) -> np.ndarray:
    """The reflectance of a cloud and the ground together."""
    return cloud + (1 - cloud) ** 2 * ground / (1 - cloud * ground)


class CorrectionErrors:
    """What the correction leaves in one Level-2 scene: a share for the whole scene, and one that varies over it."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.gain = np.exp(rng.normal(0, 0.06) + rng.normal(0, 0.08) * np.log(WAVELENGTH / 560)).astype(np.float32)
        self.wind_m_s = rng.uniform(2, 7)
        self.shore_light = rng.uniform(0.008, 0.025)  # The share that reaches a pixel at the waterline.
        # The error of the aerosol, and the one that is equal in all bands, in about standard deviations.
        self.aerosol_bias = rng.normal(-0.2, 0.7)
        self.flat_bias = rng.normal(0.2, 0.7)
        self.aerosol = Pattern(rng, 15.0)
        self.flat = Pattern(rng, 8.0)
