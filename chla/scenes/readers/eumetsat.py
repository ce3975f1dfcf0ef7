"""EUMETSAT's Level-2 water products, WFR (300 m) and WRR (1.2 km), and subsets and exports of them."""

import xarray as xr

from chla.flags import Flag
from chla.scenes.readers.assembly import Layout
from chla.scenes.readers.bands import by_band
from chla.scenes.readers.identity import origin_of
from chla.scenes.readers.level1 import is_level_1, olci_numbered
from chla.scenes.readers.masks import MaskRules
from chla.scenes.scene import source_of
from chla.scenes.storage.safe import check_units, quantity_of
from chla.settings.scenes import Quantity

_FLAG_VARIABLES = ("WQSF", "wqsf", "WQSF_lsb", "WQSF_msb")  # SNAP splits the 64 bits in two.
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


def eumetsat_layout(dataset: xr.Dataset) -> Layout | None:
    """What the bands hold depends on the collection or, if that is unknown, on their units."""
    names, is_olci = olci_numbered(dataset)
    flags = [dataset.variables[name] for name in _FLAG_VARIABLES if name in dataset.variables]
    if not names or (not flags and is_level_1(dataset, names)):
        return None
    collection = origin_of(dataset).collection
    if not collection and any("UNCORR_GLINT" in str(variable.attrs.get("flag_meanings")) for variable in flags):
        collection = "004"
    quantity = _quantity_in(dataset.variables[names[min(names)]])
    if collection:
        quantity = quantity_of(source_of(dataset), collection)
        for name in names.values():
            check_units(source_of(dataset), dataset.variables[name], collection)
    raises = _RAISES_004 if collection == "004" else _RAISES
    mask = MaskRules(_FLAG_VARIABLES, raises, not_land=_WATER, required=_WATER, otherwise=Flag.LAND)
    return Layout(
        "eumetsat", by_band(names), quantity, is_olci, mask, is_certain=bool(flags), chlorophyll=["CHL_NN", "chl_nn"]
    )


def _quantity_in(band: xr.Variable) -> Quantity | None:
    units = str(band.attrs.get("units", "")).strip().lower()
    if "sr" in units:
        return "rrs"
    return "rho_w" if units in ("dl", "dimensionless") else None
