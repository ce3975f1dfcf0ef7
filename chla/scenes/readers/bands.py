"""Finding a dataset's bands by name, and checking that they hold what is claimed."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import xarray as xr

from chla.bands import LEVEL1_BANDS, LEVEL2_BANDS, band_at, green_of, nearest_bands
from chla.errors import ChlaError
from chla.scenes.datasets import central_values, refuse_rounded, variable_of
from chla.scenes.rasters import Raster, number
from chla.scenes.readers.masks import MaskRules
from chla.scenes.scene import UnusableSceneError, check_shape, source_of
from chla.settings import Quantity

#: How a wavelength in nm is written in a band's name: 412, 412.5 or 412_5.
NM = r"(\d{3,4}(?:[._]\d+)?)"
TOA_NAME = rf"(?:rhot_|Rtoa_?){NM}"
_ONLY_OLCI = {400, 674, 1020}  # MERIS has all of OLCI's other bands.
_BLUE_OF_AIR = 0.07  # Air alone reflects more than this at 443 nm and below.


@dataclass(frozen=True)
class Layout:
    """Where a reader found a dataset's bands and flags."""

    processor: str
    bands: Mapping[int, str]  # Their names, by band in nm.
    quantity: Quantity | Literal["radiance"] | None  # None if the dataset does not say.
    is_olci: bool  # Whether the bands themselves prove the sensor.
    mask: MaskRules = field(default_factory=MaskRules)
    is_certain: bool = True  # Whether the dataset proves its processor. If not, it may not even be corrected.
    zero_is_fill: bool = False  # For a processor that writes 0 where it did not run.
    flags: Raster | None = None  # Gives chla's flags, for a dataset to which `mask` does not apply.
    chlorophyll: Sequence[str] = ()  # Names of the processor's own chlorophyll-a, in order of preference.


def numbered(dataset: xr.Dataset, pattern: str) -> dict[int, str]:
    """The names that match `pattern`, by the band number that is its one group."""
    matches = (re.fullmatch(pattern, str(name), re.ASCII) for name in dataset.variables)
    return {int(match[1]): match[0] for match in matches if match}


def wavelengths(dataset: xr.Dataset, pattern: str) -> dict[float, str]:
    """The names that match `pattern`, by wavelength in nm: the band's own attribute, or else the pattern's group."""
    found = {}
    for name, variable in dataset.variables.items():
        if match := re.fullmatch(pattern, str(name), re.ASCII):
            stated = number(variable, "wavelength", "radiation_wavelength") or 0
            found[stated if stated > 300 else float(match[1].replace("_", "."))] = match[0]
    return found


def by_band(names: Mapping[int, str], bands: Mapping[int, int] = LEVEL2_BANDS) -> dict[int, str]:
    """Names by band number, as names by band in nm. Numbers that `bands` lacks are left out."""
    return {bands[index]: name for index, name in names.items() if index in bands}


def toa_bands(dataset: xr.Dataset) -> dict[int, str]:
    """The names of reflectance at the top of the atmosphere, by band: C2RCC's, POLYMER's, ACOLITE's or l2gen's."""
    of_c2rcc = by_band(numbered(dataset, r"rtoa_(\d\d?)"), LEVEL1_BANDS)
    return of_c2rcc or nearest_bands(wavelengths(dataset, TOA_NAME), LEVEL1_BANDS.values())


def only_olci_has(names: Mapping[float, str]) -> bool:
    """Whether these wavelengths could be no other sensor's."""
    return bool(_ONLY_OLCI & nearest_bands(names).keys()) and all(band_at(nm) for nm in names if nm < 750)


def checked_bands(
    dataset: xr.Dataset, names: Mapping[int, str], zero_is_fill: bool, shape: tuple[int, ...] | None = None
) -> dict[int, xr.Variable]:
    """The variable of each band, from the shortest wavelength up. All have `shape`, or else that of the first."""
    bands = {}
    for band, name in sorted(names.items()):
        variable = variable_of(dataset, name, shape)
        shape = variable.shape
        check_shape(source_of(dataset), shape)
        is_packed = variable.dtype.kind in "iu" and number(variable, "scale_factor") not in (None, 1)
        if variable.dtype.kind != "f" and not is_packed:
            raise ChlaError(
                f"{source_of(dataset)}: {name} is {variable.dtype} with no scale, so its reflectance is unknown. "
                "Export the bands as 32-bit floats."
            )
        if zero_is_fill:
            variable = variable.copy(deep=False)
            variable.attrs["missing_value"] = 0
        bands[band] = variable
    return bands


def check_brightness(source: str, bands: Mapping[int, xr.Variable], is_toa: bool) -> None:
    """Raise if bands that nothing vouches for cannot be reflectance of the water, or at the top of the atmosphere.

    Air is bright in the blue, and less so in the green. Water that is as bright is brighter in the green.
    """
    green_band = bands[green_of(bands)]
    blue = central_values(bands[min(bands)])
    green = central_values(green_band)
    if not (len(blue) and len(green)):
        return
    if np.median(green) > 2:
        refuse_rounded(source, green_band)
        raise ChlaError(
            f"{source}: has values around {np.median(green):.3g} in the green, so it is radiance or scaled, not "
            "reflectance. Export reflectance with its scale applied or, from SNAP, as NetCDF."
        )
    if min(bands) > 443:
        return
    darkest_blue = np.percentile(blue, 1)
    shows_air = darkest_blue > 0.15 or darkest_blue > max(_BLUE_OF_AIR, np.percentile(green, 1))
    if shows_air and not is_toa:
        cause = "is too bright in the blue for water, like Level-1 reflectance at the top of the atmosphere"
        raise UnusableSceneError(source, cause, "If that is what it holds, give --scene-quantity rhot.")
    if is_toa and np.median(blue) < _BLUE_OF_AIR:
        cause = "is given as reflectance at the top of the atmosphere, but is darker in the blue than air alone"
        raise UnusableSceneError(source, cause, "If it is water reflectance, export only the bands that Level 2 has.")
