"""NASA's Level-2 files, from l2gen."""

import xarray as xr

from chla.flags import Flag
from chla.scenes.datasets import text_of
from chla.scenes.readers.assembly import Layout
from chla.scenes.readers.bands import NM, only_olci_has, toa_bands, water_bands, wavelengths
from chla.scenes.readers.masks import MaskRules
from chla.scenes.scene import UnusableSceneError, source_of

# Stray light only warns, as EUMETSAT's adjacency does: it covers whole small lakes.
_MASK = MaskRules(
    variables=["l2_flags"],
    raises={
        "LAND": Flag.LAND,
        "CLDICE": Flag.CLOUD,
        "SEAICE": Flag.ICE,
        "HIGLINT": Flag.GLINT,
        "ATMFAIL": Flag.NO_REFLECTANCE,
        **dict.fromkeys(["HILT", "HISATZEN", "HISOLZEN", "NAVFAIL"], Flag.BAD_MEASUREMENT),
        **dict.fromkeys(["STRAYLIGHT", "ATMWARN", "LOWLW", "MAXAERITER", "NAVWARN"], Flag.DOUBTFUL_REFLECTANCE),
    },
    bits={
        "ATMFAIL": 0, "LAND": 1, "HIGLINT": 3, "HILT": 4, "HISATZEN": 5, "STRAYLIGHT": 8, "CLDICE": 9, "HISOLZEN": 12,
        "NAVFAIL": 25,
    },
)  # fmt: skip


def l2gen_layout(dataset: xr.Dataset) -> Layout | None:
    """Its `rhos_` bands have lost only the air's own scattering, unlike ACOLITE's, and are never used."""
    if "l2_flags" not in dataset.variables:
        return None
    meanings = str(dataset.variables["l2_flags"].attrs.get("flag_meanings"))
    if "ATMFAIL" not in meanings and not text_of(dataset, "instrument"):
        return None
    names = wavelengths(dataset, rf"Rrs_{NM}")
    if not names and toa_bands(dataset):
        return None
    if not names:
        remedy = "Give the OC file of the granule, or run l2gen with Rrs_nnn in l2prod."
        raise UnusableSceneError(source_of(dataset), "is l2gen output without Rrs", remedy)
    return Layout("l2gen", water_bands(names), "rrs", only_olci_has(names), _MASK, chlorophyll=["chlor_a"])
