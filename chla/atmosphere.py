"""Taking the known part of the atmosphere, its gases and air molecules, out of top-of-atmosphere reflectance.

Haze, glint and light from the shore stay in. The formulas take NumPy arrays or torch tensors, of any one shape.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from chla.arrays import Array, library_of

SEA_LEVEL_PRESSURE = 1013.25  # hPa.
#: What stands in for a condition that is not known: a mid-latitude morning, as OLCI sees it.
USUAL_CONDITIONS = {"sza": 45.0, "vza": 25.0, "raa": 90.0, "pressure": 990.0, "ozone": 0.0066, "water_vapour": 20.0}
_MAX_SZA = 87.0  # Nearer to the horizon, the path through flat air would grow without end.
_OZONE_IN_ATM_CM = 1 / 0.021414  # Per kg m^-2.
_VAPOUR_IN_CM = 0.1  # Likewise.


class BandConstants(NamedTuple):
    """Averaged over a band of Sentinel-3A.

    Attributes:
        rayleigh: Optical thickness of air at sea level (Bodhaine et al. 1999).
        ozone: Absorption per atm-cm (SeaDAS).
        vapour: With `vapour_power`, the absorption by U cm along the path is vapour * U ** vapour_power. Fitted to 6S.
    """

    centre_nm: float
    rayleigh: float
    ozone: float
    vapour: float
    vapour_power: float


BAND_CONSTANTS = {
    400: BandConstants(400.3, 0.35951, 0.00000, 0.0, 1.0),
    412: BandConstants(411.85, 0.31923, 0.00023, 0.0, 1.0),
    443: BandConstants(442.96, 0.23609, 0.00290, 0.0, 1.0),
    490: BandConstants(490.49, 0.15516, 0.02066, 0.0, 1.0),
    510: BandConstants(510.47, 0.13173, 0.04129, 0.0, 1.0),
    560: BandConstants(560.45, 0.08992, 0.10580, 0.0, 1.0),
    620: BandConstants(620.41, 0.05944, 0.10850, 0.0, 1.0),
    665: BandConstants(665.27, 0.04477, 0.05005, 0.000232, 0.975),
    674: BandConstants(674.03, 0.04246, 0.04095, 0.0, 1.0),
    681: BandConstants(681.57, 0.04058, 0.03507, 0.00016, 0.986),
    709: BandConstants(709.11, 0.03457, 0.01887, 0.00684, 0.933),
    754: BandConstants(754.18, 0.02694, 0.00874, 0.0, 1.0),
    761: BandConstants(761.73, 0.02588, 0.00671, 0.0, 1.0),
    764: BandConstants(764.82, 0.02545, 0.00692, 0.0, 1.0),
    768: BandConstants(767.92, 0.02504, 0.00675, 0.0, 1.0),
    779: BandConstants(779.26, 0.02361, 0.00770, 0.000425, 0.902),
    865: BandConstants(865.43, 0.01547, 0.00216, 0.000261, 0.961),
    885: BandConstants(884.31, 0.01417, 0.00123, 0.00142, 0.939),
    900: BandConstants(899.31, 0.01324, 0.00151, 0.149, 0.563),
    940: BandConstants(938.97, 0.01113, 0.00071, 0.64, 0.485),
    1020: BandConstants(1015.8, 0.00812, 0.00008, 0.00281, 0.925),
}


@dataclass(frozen=True)
class Air:
    """The clean air between the sun, a pixel and the satellite.

    Attributes:
        air_mass: The length of the way down and up, in vertical paths.
        scattering_cosine: Of the angle by which sunlight turns towards the satellite. -1 is straight back.
        mirror_cosine: Of the angle between the view and the sun's mirror image. 1 looks into the glint.
        thickness: The pressure as a share of sea level's.
        ozone_path: In atm-cm along the way.
        log_vapour_path: ln of cm along the way. Its powers are then quick to take.
    """

    sun_cosine: Array
    view_cosine: Array
    air_mass: Array
    scattering_cosine: Array
    mirror_cosine: Array
    thickness: Array
    ozone_path: Array
    log_vapour_path: Array

    @classmethod
    def of(cls, inputs: Mapping[str, Array]) -> "Air":
        """From those of `chla.bands.CONDITIONS` that are among the inputs. The others take their usual values."""
        conditions = {name: inputs.get(name, usual) for name, usual in USUAL_CONDITIONS.items()}
        if not isinstance(conditions["sza"], float):
            conditions["sza"] = conditions["sza"].clip(None, _MAX_SZA)
        sun, view, azimuth = (conditions[name] * (math.pi / 180) for name in ("sza", "vza", "raa"))
        sun_cosine = _apply("cos", sun)
        view_cosine = _apply("cos", view)
        vertical = sun_cosine * view_cosine
        sideways = _apply("sin", sun) * _apply("sin", view) * _apply("cos", azimuth)
        air_mass = 1 / sun_cosine + 1 / view_cosine
        return cls(
            sun_cosine,
            view_cosine,
            air_mass,
            scattering_cosine=-vertical - sideways,
            mirror_cosine=vertical - sideways,
            thickness=conditions["pressure"] / SEA_LEVEL_PRESSURE,
            ozone_path=conditions["ozone"] * _OZONE_IN_ATM_CM * air_mass,
            log_vapour_path=_apply("log", conditions["water_vapour"] * _VAPOUR_IN_CM * air_mass + 1e-20),
        )

    def gas_transmittance(self, band: int) -> Array:
        """Through ozone and water vapour, down and up. Oxygen is left out, so 761 to 768 nm are not served."""
        constants = BAND_CONSTANTS[band]
        exponent = -constants.ozone * self.ozone_path
        if constants.vapour:
            exponent = exponent - constants.vapour * _apply("exp", constants.vapour_power * self.log_vapour_path)
        return _apply("exp", exponent)

    def glint(self, wind_m_s: Array) -> Array:
        """The reflectance of the sun's image in waves, each of which mirrors 2.2% of the light (Cox and Munk 1954)."""
        slope_variance = 0.003 + 0.00512 * wind_m_s
        tilt_secant_squared = 2 * (1 - self.scattering_cosine) / (self.sun_cosine + self.view_cosine) ** 2
        share_of_waves = _apply("exp", (1 - tilt_secant_squared) / slope_variance) / slope_variance
        return 0.022 * share_of_waves * tilt_secant_squared**2 / (4 * self.sun_cosine * self.view_cosine)

    def rayleigh_corrected(self, inputs: Mapping[str, Array], bands: Sequence[int]) -> list[Array]:
        """Each band's `rhot_<nm>` without gases and scattering by air: the surface's reflectance, plus haze.

        The air's own reflectance is a fit to polarised radiative transfer over flat water, for the sun within 73
        degrees of the zenith. It is typically right to 0.002 at 443 nm, and to 0.0003 at 665 nm.
        """
        phase = 0.63 + 0.7 * self.scattering_cosine**2 + 0.062 * self.mirror_cosine**2 + 0.0734 * self.air_mass
        scattered_once = self.thickness * phase / (4 * self.sun_cosine * self.view_cosine)
        scattered_again = scattered_once * self.thickness * (1.374 - 0.0874 * self.air_mass)
        half_path = self.thickness * self.air_mass / 2
        corrected = []
        for band in bands:
            rayleigh = BAND_CONSTANTS[band].rayleigh
            reflectance = inputs[f"rhot_{band}"] / self.gas_transmittance(band)
            reflectance *= 1 + rayleigh * half_path
            reflectance -= rayleigh * (scattered_once + rayleigh * scattered_again)
            corrected.append(reflectance)
        return corrected


def rayleigh_corrected(inputs: Mapping[str, Array], bands: Sequence[int]) -> list[Array]:
    """`Air.rayleigh_corrected`, of inputs whose conditions may have blanks. Those take their usual values."""
    library = library_of(next(iter(inputs.values())))
    conditions = {
        name: library.where(library.isnan(inputs[name]), usual, inputs[name])
        for name, usual in USUAL_CONDITIONS.items()
        if name in inputs
    }
    return Air.of(conditions).rayleigh_corrected(inputs, bands)


def _apply(function: str, values: Array) -> Array:
    """A plain number stays one, so that it never widens the float32 arrays that it meets."""
    return getattr(math if isinstance(values, float) else library_of(values), function)(values)
