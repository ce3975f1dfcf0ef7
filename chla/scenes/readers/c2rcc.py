"""C2RCC's output for OLCI, as SNAP saves it."""

import xarray as xr

from chla.bands import LEVEL2_BANDS, band_at
from chla.flags import Flag
from chla.scenes.rasters import number
from chla.scenes.readers.assembly import Layout
from chla.scenes.readers.bands import by_band, numbered, toa_bands
from chla.scenes.readers.masks import MaskRules
from chla.scenes.scene import UnusableSceneError, source_of
from chla.settings.scenes import Quantity

_RAISES = {
    "IDEPIX_SNOW_ICE": Flag.ICE,
    **dict.fromkeys(["IDEPIX_CLOUD", "IDEPIX_CLOUD_BUFFER", "IDEPIX_CLOUD_SHADOW"], Flag.CLOUD),
    **dict.fromkeys(["IDEPIX_INVALID", "IDEPIX_MOUNTAIN_SHADOW", "invalid"], Flag.BAD_MEASUREMENT),
    **dict.fromkeys(["Rtosa_OOS", "Rtosa_OOR", "Rhow_OOR"], Flag.DOUBTFUL_REFLECTANCE),
}
_WITH_IDEPIX = _RAISES | {"IDEPIX_LAND": Flag.LAND}
# Cloud_risk also takes much clear water, but without IdePix nothing else catches most of the cloud.
_WITHOUT_IDEPIX = _RAISES | {"land": Flag.LAND, "Cloud_risk": Flag.CLOUD}


def c2rcc_layout(dataset: xr.Dataset) -> Layout | None:
    """Only C2RCC numbers its bands so. The product type tells nothing, as SNAP's band maths renames it."""
    rrs = numbered(dataset, r"rrs_(\d\d?)")
    names = rrs or numbered(dataset, r"rhow_(\d\d?)")
    has_own_flags = "c2rcc_flags" in dataset.variables
    if not names:
        if has_own_flags and not toa_bands(dataset):
            remedy = "Run C2RCC again with its angle-dependent reflectances among the outputs."
            raise UnusableSceneError(source_of(dataset), "is C2RCC output without rrs_N or rhow_N bands", remedy)
        return None
    stated = {
        index: number(dataset.variables[name], "wavelength", "radiation_wavelength") for index, name in names.items()
    }
    for index, wavelength in stated.items():
        # Real files label band 21 as 940 nm, and no other sensor of C2RCC's has that many bands.
        if index not in LEVEL2_BANDS or (wavelength and index < 21 and band_at(wavelength) != LEVEL2_BANDS[index]):
            raise UnusableSceneError(source_of(dataset), f"{names[index]} cannot be identified as OLCI's band {index}")
    has_idepix = "pixel_classif_flags" in dataset.variables
    mask = MaskRules(
        variables=("c2rcc_flags", "pixel_classif_flags", "quality_flags") if has_own_flags or has_idepix else (),
        raises=_WITH_IDEPIX if has_idepix else _WITHOUT_IDEPIX,
        # IdePix spares lakes itself. What it calls land inside one is shore, which it has not tested for cloud.
        not_land=[] if has_idepix else ["fresh_inland_water"],
        required=["Valid_PE"] if has_own_flags else [],
    )
    is_olci = max(names) > 15 or all(stated.values())  # MERIS numbers its bands alike, at other wavelengths, up to 15.
    quantity: Quantity = "rrs" if rrs else "rho_w"
    return Layout("c2rcc", by_band(names), quantity, is_olci, mask, zero_is_fill=True, chlorophyll=["conc_chl"])
