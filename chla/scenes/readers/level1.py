"""Level 1: EFR and ERR products, SNAP's subsets of them, and any other bands at the top of the atmosphere."""

from collections.abc import Mapping

import xarray as xr

from chla.bands import LEVEL1_BANDS, LEVEL2_BANDS, TOA_BANDS
from chla.flags import Flag
from chla.scenes.datasets import central_values, text_of
from chla.scenes.readers.assembly import Layout
from chla.scenes.readers.bands import NM, by_band, numbered, only_olci_has, raster_shape, toa_bands, wavelengths
from chla.scenes.readers.identity import origin_of
from chla.scenes.readers.masks import MaskRules
from chla.scenes.scene import LEVEL_1, UnusableSceneError, source_of

# EUMETSAT writes saturated@Oa06, and SNAP saturated_Oa06. Since April 2023 a saturated band has no value instead.
_SATURATED = [
    f"saturated{mark}Oa{index:02d}" for mark in "@_" for index in LEVEL1_BANDS if LEVEL1_BANDS[index] in TOA_BANDS
]
# Cloud, ice and glint are left to the screen: `bright` and `sun-glint_risk` are only rough guesses at them.
_MASK = MaskRules(
    variables=["quality_flags"],
    raises={
        "land": Flag.LAND,
        "partially_saturated": Flag.DOUBTFUL_REFLECTANCE,
        **dict.fromkeys(["invalid", "cosmetic", "dubious", *_SATURATED], Flag.BAD_MEASUREMENT),
    },
    bits={"land": 31, "fresh_inland_water": 29, "invalid": 25, "cosmetic": 24, "dubious": 21},
    not_land=["fresh_inland_water"],
)


def level1_layout(dataset: xr.Dataset) -> Layout | None:
    if radiances := numbered(dataset, r"Oa(\d\d)_radiance"):
        bands = by_band(radiances, LEVEL1_BANDS)
        return Layout(LEVEL_1, {}, "rhot", True, _MASK, toa_bands=bands, is_radiance=True)
    if bands := toa_bands(dataset):
        is_olci = "rtoa_21" in dataset.variables or only_olci_has(wavelengths(dataset, rf"(?:rhot_|Rtoa_?){NM}"))
        return reflectance_layout(dataset, bands, is_olci)
    names, is_olci = olci_numbered(dataset)
    if not names:
        return None
    if text_of(dataset, "reader").startswith("olci_l1"):
        cause = "is satpy's Level 1, whose reflectance leaves out the sun's angle"
        raise UnusableSceneError(source_of(dataset), cause, "Give the .SEN3 product itself.")
    return reflectance_layout(dataset, by_band(names, LEVEL1_BANDS), is_olci)


def reflectance_layout(dataset: xr.Dataset, bands: Mapping[int, str], is_olci: bool) -> Layout:
    """For bands, by nm, that are said to hold reflectance at the top of the atmosphere."""
    is_certain = "quality_flags" in dataset.variables
    return Layout(LEVEL_1, {}, "rhot", is_olci, _MASK, is_certain=is_certain, zero_is_fill=True, toa_bands=bands)


def olci_numbered(dataset: xr.Dataset) -> tuple[dict[int, str], bool]:
    """Bands by number, and whether they prove the sensor.

    SNAP calls them `Oa06_reflectance`, satpy `Oa06`, and Sentinel Hub and openEO `B06`, at either level.
    """
    if names := numbered(dataset, r"Oa(\d\d)(?:_reflectance)?"):
        return names, True
    names = numbered(dataset, r"B(\d\d)")
    return names, max(names, default=0) > 15  # Sentinel-2's and MERIS's numbers stop before that.


def is_level_1(dataset: xr.Dataset, names: Mapping[int, str]) -> bool:
    """Whether numbered bands without Level-2 flags show that they are at the top of the atmosphere."""
    says_so = text_of(dataset, "product_type", "reader").startswith(("OL_1", "olci_l1"))
    if says_so or "quality_flags" in dataset.variables or origin_of(dataset).level == "1":
        return True
    # Level 2 has no values in the bands that gases absorb.
    absorbed = [name for index, name in names.items() if index in LEVEL1_BANDS and index not in LEVEL2_BANDS]
    if not absorbed:
        return False
    raster_shape(dataset, absorbed[0])
    return len(central_values(dataset.variables[absorbed[0]])) > 0
