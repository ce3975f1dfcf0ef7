"""EUMETSAT's products, and subsets and exports of them: EFR and ERR at Level 1, and WFR and WRR at Level 2."""

from collections.abc import Mapping

import xarray as xr

from chla.bands import LEVEL1_BANDS, LEVEL2_BANDS, LEVEL_1, TOA_BANDS
from chla.flags import Flag
from chla.scenes.datasets import central_values, text_of
from chla.scenes.readers.bands import TOA_NAME, Layout, by_band, numbered, only_olci_has, toa_bands, wavelengths
from chla.scenes.readers.identity import origin_of
from chla.scenes.readers.masks import MaskRules
from chla.scenes.scene import UnusableSceneError, check_shape, source_of
from chla.scenes.storage.safe import quantity_of
from chla.settings import Quantity

# EUMETSAT writes saturated@Oa06, and SNAP saturated_Oa06. Since April 2023 a saturated band has no value instead.
_SATURATED = [f"saturated{mark}Oa{n:02d}" for mark in "@_" for n, band in LEVEL1_BANDS.items() if band in TOA_BANDS]
# Cloud, ice and glint are left to the screen: `bright` and `sun-glint_risk` are only rough guesses at them.
_LEVEL_1_MASK = MaskRules(
    variables=["quality_flags"],
    raises={
        "land": Flag.LAND,
        "partially_saturated": Flag.DOUBTFUL_REFLECTANCE,
        **dict.fromkeys(["invalid", "cosmetic", "dubious", *_SATURATED], Flag.BAD_MEASUREMENT),
    },
    bits={"land": 31, "fresh_inland_water": 29, "invalid": 25, "cosmetic": 24, "dubious": 21},
    not_land=["fresh_inland_water"],
)

_WQSF = ("WQSF", "wqsf", "WQSF_lsb", "WQSF_msb")  # SNAP splits the 64 bits in two.
_WATER = ("WATER", "INLAND_WATER")
# EUMETSAT's recommended mask, except that ADJAC and negative bands only warn: they cover whole small lakes.
_RAISES = {
    "LAND": Flag.LAND,
    "SNOW_ICE": Flag.ICE,
    "HIGHGLINT": Flag.GLINT,
    **dict.fromkeys(["CLOUD", "CLOUD_AMBIGUOUS", "CLOUD_MARGIN", "CLOUD_SHADOW"], Flag.CLOUD),
    **dict.fromkeys(["INVALID", "COSMETIC", "SATURATED", "SUSPECT", "HISOLZEN"], Flag.BAD_MEASUREMENT),
    **dict.fromkeys(["AC_FAIL", "WHITECAPS"], Flag.NO_REFLECTANCE),
    **dict.fromkeys(["ADJAC", *(f"RWNEG_O{band}" for band in range(2, 9))], Flag.DOUBTFUL_REFLECTANCE),
}
_RAISES_004 = _RAISES | {"UNCORR_GLINT": Flag.GLINT, "HIGHGLINT": Flag.DOUBTFUL_REFLECTANCE}


def level_1_layout(dataset: xr.Dataset) -> Layout | None:
    """Radiance, or anyone's reflectance at the top of the atmosphere."""
    if radiances := numbered(dataset, r"Oa(\d\d)_radiance"):
        return Layout(LEVEL_1, by_band(radiances, LEVEL1_BANDS), "radiance", True, _LEVEL_1_MASK)
    if bands := toa_bands(dataset):
        is_olci = "rtoa_21" in dataset.variables or only_olci_has(wavelengths(dataset, TOA_NAME))
        return rhot_layout(dataset, bands, is_olci)
    names, is_olci = _olci_numbered(dataset)
    if names and text_of(dataset, "reader").startswith("olci_l1"):
        cause = "is satpy's Level 1, whose reflectance leaves out the sun's angle"
        raise UnusableSceneError(source_of(dataset), cause, "Give the .SEN3 product itself.")
    return rhot_layout(dataset, by_band(names, LEVEL1_BANDS), is_olci) if names else None


def rhot_layout(dataset: xr.Dataset, bands: Mapping[int, str], is_olci: bool) -> Layout:
    is_certain = "quality_flags" in dataset.variables
    return Layout(LEVEL_1, bands, "rhot", is_olci, _LEVEL_1_MASK, is_certain, zero_is_fill=True)


def level_2_layout(dataset: xr.Dataset) -> Layout | None:
    """What the bands hold depends on the collection or, if that is unknown, on their units."""
    names, is_olci = _olci_numbered(dataset)
    flags = [dataset.variables[name] for name in _WQSF if name in dataset.variables]
    if not names or (not flags and _shows_level_1(dataset, names)):
        return None
    collection = origin_of(dataset).collection
    if not collection and any("UNCORR_GLINT" in str(variable.attrs.get("flag_meanings")) for variable in flags):
        collection = "004"
    bands = [dataset.variables[names[number]] for number in sorted(names)]
    quantity = quantity_of(source_of(dataset), collection, bands) if collection else _quantity_by_units(bands[0])
    raises = _RAISES_004 if collection == "004" else _RAISES
    mask = MaskRules(_WQSF, raises, not_land=_WATER, required=_WATER, otherwise=Flag.LAND)
    return Layout("eumetsat", by_band(names), quantity, is_olci, mask, bool(flags), chlorophyll=["CHL_NN", "chl_nn"])


def _quantity_by_units(band: xr.Variable) -> Quantity | None:
    units = str(band.attrs.get("units", "")).strip().lower()
    if "sr" in units:
        return "rrs"
    return "rho_w" if units in ("dl", "dimensionless") else None


def _olci_numbered(dataset: xr.Dataset) -> tuple[dict[int, str], bool]:
    """SNAP's `Oa06_reflectance`, satpy's `Oa06` or Sentinel Hub's `B06` by number, and whether they prove OLCI."""
    if names := numbered(dataset, r"Oa(\d\d)(?:_reflectance)?"):
        return names, True
    names = numbered(dataset, r"B(\d\d)")
    return names, max(names, default=0) > 15  # Sentinel-2's and MERIS's numbers stop before that.


def _shows_level_1(dataset: xr.Dataset, names: Mapping[int, str]) -> bool:
    says_so = text_of(dataset, "product_type", "reader").startswith(("OL_1", "olci_l1"))
    if says_so or "quality_flags" in dataset.variables or origin_of(dataset).level == "1":
        return True
    # Level 2 has no values in the bands that gases absorb.
    absorbed = [name for number, name in names.items() if number in LEVEL1_BANDS and number not in LEVEL2_BANDS]
    if not absorbed:
        return False
    band = dataset.variables[absorbed[0]]
    check_shape(source_of(dataset), band.shape)
    return len(central_values(band)) > 0
