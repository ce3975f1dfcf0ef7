"""OLCI's bands, and the names of a model's inputs. A band is named by its nominal centre, in whole nanometres.

An input has one name in tables, in windows of scenes and in models: `Rrs_<nm>` for a processor's reflectance in 1/sr,
`rhot_<nm>` for reflectance at the top of the atmosphere, and the names in `CONDITIONS`.
"""

from collections.abc import Iterable, Mapping
from typing import TypeVar

Name = TypeVar("Name", str, int)

#: OLCI band number (the NN of OaNN) -> band name in nm.
LEVEL1_BANDS = {
    1: 400, 2: 412, 3: 443, 4: 490, 5: 510, 6: 560, 7: 620, 8: 665, 9: 674, 10: 681, 11: 709,
    12: 754, 13: 761, 14: 764, 15: 768, 16: 779, 17: 865, 18: 885, 19: 900, 20: 940, 21: 1020,
}  # fmt: skip
#: Level 2 leaves out the bands in which oxygen and water vapour absorb.
LEVEL2_BANDS = {number: band for number, band in LEVEL1_BANDS.items() if number not in (13, 14, 15, 19, 20)}

#: The bands of Rrs that models use. Few field spectra reach beyond 779 nm.
MODEL_BANDS = tuple(band for band in LEVEL2_BANDS.values() if band <= 779)
#: The fewest of them that give an estimate.
MIN_BANDS = 3
#: Those at the top of the atmosphere, where 865 to 1020 nm tell haze and shore, and 900 nm water vapour.
TOA_BANDS = tuple(sorted([*LEVEL2_BANDS.values(), 900]))

#: The processor of the top of the atmosphere. A calibration on it alone applies to any scene that has it.
LEVEL_1 = "level-1"

#: How a pixel was seen from the top of the atmosphere, with units. Each is optional. `raa` is 0 when the sun is behind
#: the satellite, and 180 when the satellite looks towards its glint. `pressure` is at the water's own altitude.
CONDITIONS = {
    "sza": "degree",
    "vza": "degree",
    "raa": "degree",
    "pressure": "hPa",
    "ozone": "kg m-2",
    "water_vapour": "kg m-2",
}

# Processors label a band up to 1.5 nm off its name (401, 682). Oa21's measured centre is 1016 nm.
_TOLERANCE_NM = dict.fromkeys(LEVEL1_BANDS.values(), 2.0) | {1020: 5.0}


def rrs_names(bands: Iterable[int] = MODEL_BANDS) -> list[str]:
    return [f"Rrs_{band}" for band in bands]


def rhot_names(bands: Iterable[int] = TOA_BANDS) -> list[str]:
    return [f"rhot_{band}" for band in bands]


def bands_in(names: Iterable[str], quantity: str) -> list[int]:
    """The bands, in nm, that some inputs' names give of one quantity: 'Rrs' or 'rhot'."""
    return [int(name.partition("_")[2]) for name in names if name.startswith(f"{quantity}_")]


def band_at(wavelength: float, among: Iterable[int] = LEVEL2_BANDS.values()) -> int | None:
    """The band centred at a wavelength in nm, or None if there is none."""
    nearest = min(among, key=lambda band: abs(band - wavelength))
    return nearest if abs(nearest - wavelength) <= _TOLERANCE_NM[nearest] else None


def nearest_bands(names: Mapping[float, Name], among: Iterable[int] = LEVEL2_BANDS.values()) -> dict[int, Name]:
    """Names or column numbers by wavelength, as the same by band. Other wavelengths are left out."""
    near = [(abs(band - nm), band, name) for nm, name in names.items() if (band := band_at(nm, among))]
    return {band: name for _, band, name in sorted(near, reverse=True)}


def green_of(bands: Iterable[int]) -> int:
    """The band nearest to 560 nm, where water is never black."""
    return min(bands, key=lambda band: abs(band - 560))


def describe_bands(bands: Iterable[int]) -> str:
    """Bands as a message shows them: '665 nm (Oa08), 709 nm (Oa11)'."""
    numbers = {band: number for number, band in LEVEL1_BANDS.items()}
    return ", ".join(f"{band} nm (Oa{numbers[band]:02d})" for band in bands)
