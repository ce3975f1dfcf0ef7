"""OLCI's bands, and the bio-optical model that leads from what is in the water to its reflectance.

The constants are averaged over Sentinel-3A's spectral responses (ESA).

Credits:
    Water absorption: Röttgers 2016 (WOPP, version 3), with Mason et al. 2016 up to 510 nm.
    Water backscattering: half the scattering of Smith and Baker 1981, as tabulated by NASA.
    Phytoplankton absorption A * chl^E: Bricaud et al. 1998. Their table ends at 700 nm; past it,
    A falls by a factor of e every 10 nm and E is held.

The other columns are this simulator's own: Gaussian peaks at 620 nm (sd 27 nm) for phycocyanin and at
685 nm (sd 10.6 nm) for fluorescence, and typical reflectances of dense scum and a green shore.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from chla.bands import LEVEL2_BANDS


class OlciBand(NamedTuple):
    """A band of the instrument, and the gases that absorb in it."""

    centre_nm: float  # Nominal.
    width_nm: float
    mean_nm: float  # Measured.
    solar_flux: float  # In mW/m2/nm, at the Earth's mean distance.
    radiance_step: float  # Of Level 1's packing.
    ozone: float  # Absorption per atm-cm (SeaDAS).
    vapour: float  # U cm along the path absorb vapour * U ** vapour_power. Fitted to 6S.
    vapour_power: float
    oxygen: float  # Absorption by one air mass, roughly. It grows as the root of the path.


# fmt: off
OLCI_BANDS = (
    OlciBand(400,     15,   400.3,  1490, 0.013946, 0.0000, 0.0,      1.0,   0),
    OlciBand(412.5,   10,   411.85, 1703, 0.013387, 0.0002, 0.0,      1.0,   0),
    OlciBand(442.5,   10,   442.96, 1875, 0.012148, 0.0029, 0.0,      1.0,   0),
    OlciBand(490,     10,   490.49, 1930, 0.011520, 0.0207, 0.0,      1.0,   0),
    OlciBand(510,     10,   510.47, 1927, 0.010095, 0.0413, 0.0,      1.0,   0),
    OlciBand(560,     10,   560.45, 1801, 0.012354, 0.1058, 0.0,      1.0,   0),
    OlciBand(620,     10,   620.41, 1650, 0.008792, 0.1085, 0.0,      1.0,   0),
    OlciBand(665,     10,   665.27, 1531, 0.008765, 0.0500, 0.000232, 0.975, 0),
    OlciBand(673.75,  7.5,  674.03, 1497, 0.009510, 0.0410, 0.0,      1.0,   0),
    OlciBand(681.25,  7.5,  681.57, 1471, 0.007734, 0.0351, 0.00016,  0.986, 0),
    OlciBand(708.75,  10,   709.11, 1406, 0.006755, 0.0189, 0.00684,  0.933, 0),
    OlciBand(753.75,  7.5,  754.18, 1266, 0.007200, 0.0087, 0.0,      1.0,   0),
    OlciBand(761.25,  2.5,  761.73, 1249, 0.007497, 0.0067, 0.0,      1.0,   0.77),
    OlciBand(764.375, 3.75, 764.82, 1243, 0.008651, 0.0069, 0.0,      1.0,   0.42),
    OlciBand(767.5,   2.5,  767.92, 1228, 0.005268, 0.0068, 0.0,      1.0,   0.055),
    OlciBand(778.75,  15,   779.26, 1175, 0.005303, 0.0077, 0.000425, 0.902, 0),
    OlciBand(865,     20,   865.43, 959,  0.004930, 0.0022, 0.000261, 0.961, 0),
    OlciBand(885,     10,   884.31, 932,  0.005500, 0.0012, 0.00142,  0.939, 0),
    OlciBand(900,     10,   899.31, 896,  0.005028, 0.0015, 0.149,    0.563, 0),
    OlciBand(940,     20,   938.97, 827,  0.003264, 0.0007, 0.64,     0.485, 0),
    OlciBand(1020,    40,   1015.8, 700,  0.003241, 0.0001, 0.00281,  0.925, 0),
)
# At the Level-2 bands.
_TABLE = np.array([
    # nm     a water   bb water  A        E      phyco  fluor  scum   land
    (400.3,  0.002236, 0.00377,  0.02484, 0.688, 0.000, 0.000, 0.022, 0.025),
    (411.8,  0.002726, 0.00333,  0.02951, 0.680, 0.000, 0.000, 0.021, 0.027),
    (443.0,  0.006049, 0.00244,  0.03691, 0.615, 0.000, 0.000, 0.021, 0.032),
    (490.5,  0.01499,  0.00158,  0.02505, 0.609, 0.000, 0.000, 0.032, 0.040),
    (510.5,  0.03352,  0.00133,  0.01602, 0.724, 0.000, 0.000, 0.050, 0.048),
    (560.5,  0.06414,  0.000892, 0.00564, 0.938, 0.090, 0.000, 0.115, 0.078),
    (620.4,  0.2760,   0.000578, 0.00609, 0.869, 0.994, 0.000, 0.048, 0.060),
    (665.3,  0.4282,   0.000430, 0.01434, 0.820, 0.248, 0.194, 0.037, 0.050),
    (674.0,  0.4489,   0.000407, 0.01791, 0.815, 0.137, 0.586, 0.030, 0.049),
    (681.6,  0.4725,   0.000388, 0.01455, 0.843, 0.075, 0.930, 0.032, 0.051),
    (709.1,  0.8336,   0.000328, 0.00104, 1.029, 0.005, 0.088, 0.180, 0.125),
    (754.2,  2.622,    0.000252, 0.00001, 1.029, 0.000, 0.000, 0.270, 0.290),
    (779.3,  2.287,    0.000220, 0.00000, 1.029, 0.000, 0.000, 0.275, 0.310),
    (865.4,  5.167,    0.000141, 0.00000, 1.029, 0.000, 0.000, 0.245, 0.335),
    (884.3,  6.002,    0.000129, 0.00000, 1.029, 0.000, 0.000, 0.235, 0.338),
    (1015.8, 30.79,    0.000072, 0.00000, 1.029, 0.000, 0.000, 0.130, 0.340),
], np.float32)
# fmt: on

# Each has shape (bands, 1), to broadcast against pixels. Absorption and backscattering are in 1/m, and A at 1 mg/m3.
WAVELENGTH, WATER_ABSORPTION, WATER_BACKSCATTERING, BRICAUD_A, BRICAUD_E = _TABLE.T[:5, :, None]
PHYCOCYANIN_SHAPE, FLUORESCENCE_SHAPE, SCUM_REFLECTANCE, LAND_REFLECTANCE = _TABLE.T[5:, :, None]
SOIL_REFLECTANCE = np.interp(WAVELENGTH, [400, 680, 1020], [0.04, 0.15, 0.28]).astype(np.float32)
_BAND_ROW = {band: row for row, band in enumerate(LEVEL2_BANDS.values())}
# Bricaud's ocean fit makes each unit of chlorophyll absorb ever less as the water gets richer. Lakes
# do not follow it far, so specific absorption stays at its value for this concentration in mg/m3.
_PACKAGING_LIMIT = 5.0


@dataclass(frozen=True)
class Water:
    """What is in the water. Each field has shape (pixels,), or (1,) if it is the same everywhere."""

    chla: np.ndarray  # mg/m3
    phycocyanin: np.ndarray  # mg/m3
    cdom: np.ndarray  # Absorption at 443 nm, 1/m.
    cdom_slope: np.ndarray  # 1/nm
    minerals: np.ndarray  # g/m3
    # Three traits of the algae, as multiples of the typical value per unit of chlorophyll.
    absorption: np.ndarray
    backscattering: np.ndarray
    fluorescence: np.ndarray
    scum: np.ndarray  # Share of the surface covered.


def remote_sensing_reflectance(water: Water) -> np.ndarray:
    """Rrs in 1/sr of optically deep water under no atmosphere, shape (bands, pixels)."""
    specific = 1.3 * BRICAUD_A * np.minimum(water.chla, _PACKAGING_LIMIT) ** (BRICAUD_E - 1)
    algae = specific * (water.chla * water.absorption)
    absorption = (
        WATER_ABSORPTION
        + algae
        + 0.006 * PHYCOCYANIN_SHAPE * water.phycocyanin
        + np.exp(-water.cdom_slope * (WAVELENGTH - 443)) * water.cdom
        + 0.045 * np.exp(-0.011 * (WAVELENGTH - 443)) * water.minerals
    )
    backscattering = (
        WATER_BACKSCATTERING
        + 0.0032 * (560 / WAVELENGTH) ** 0.6 * (water.chla**0.85 * water.backscattering)
        + 0.012 * (560 / WAVELENGTH) ** 0.9 * water.minerals
    )
    albedo = backscattering / (absorption + backscattering)
    below_surface = albedo * (0.089 + 0.125 * albedo)
    elastic = 0.52 * below_surface / (1 - 1.7 * below_surface)

    # Algae re-emit part of the blue light they catch; the water dims it on the way in and out.
    caught = algae[_BAND_ROW[443]] / (absorption[_BAND_ROW[490]] + absorption[_BAND_ROW[681]])
    emitted = 0.0012 * FLUORESCENCE_SHAPE * (caught * water.fluorescence)
    return (elastic + emitted) * (1 - water.scum) + SCUM_REFLECTANCE / np.pi * water.scum
