"""The bio-optical model, which leads from what is in the water to its reflectance. Its tables credit their sources."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from chla.bands import LEVEL2_BANDS


def _columns(name: str, dtype: type) -> dict[str, np.ndarray]:
    """Each has shape (bands, 1), to broadcast against pixels."""
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
    names, *rows = csv.reader(line for line in lines if not line.startswith("#"))
    return dict(zip(names, np.array(rows, dtype).T[..., None], strict=True))


OLCI_BANDS = _columns("bands.csv", np.float64)
SPECTRA = _columns("spectra.csv", np.float32)  # At the Level-2 bands.
WAVELENGTH = SPECTRA["nm"]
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
    specific = 1.3 * SPECTRA["bricaud_a"] * np.minimum(water.chla, _PACKAGING_LIMIT) ** (SPECTRA["bricaud_e"] - 1)
    algae = specific * (water.chla * water.absorption)
    absorption = (
        SPECTRA["water_absorption"]
        + algae
        + 0.006 * SPECTRA["phycocyanin"] * water.phycocyanin
        + np.exp(-water.cdom_slope * (WAVELENGTH - 443)) * water.cdom
        + 0.045 * np.exp(-0.011 * (WAVELENGTH - 443)) * water.minerals
    )
    backscattering = (
        SPECTRA["water_backscattering"]
        + 0.0032 * (560 / WAVELENGTH) ** 0.6 * (water.chla**0.85 * water.backscattering)
        + 0.012 * (560 / WAVELENGTH) ** 0.9 * water.minerals
    )
    albedo = backscattering / (absorption + backscattering)
    below_surface = albedo * (0.089 + 0.125 * albedo)
    elastic = 0.52 * below_surface / (1 - 1.7 * below_surface)

    # Algae re-emit part of the blue light they catch; the water dims it on the way in and out.
    caught = algae[_BAND_ROW[443]] / (absorption[_BAND_ROW[490]] + absorption[_BAND_ROW[681]])
    emitted = 0.0012 * SPECTRA["fluorescence"] * (caught * water.fluorescence)
    return (elastic + emitted) * (1 - water.scum) + SPECTRA["scum"] / np.pi * water.scum
