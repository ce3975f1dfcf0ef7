"""POLYMER's output, of version 4 (`Rw560`, `bitmask`) or 5 (`rho_w_560`, `flags`)."""

import xarray as xr

from chla.flags import Flag
from chla.scenes.readers.assembly import Layout
from chla.scenes.readers.bands import NM, only_olci_has, water_bands, wavelengths
from chla.scenes.readers.masks import MaskRules

# POLYMER's own advice is to reject the ten lowest bits.
_FLAGS = {
    "LAND": (0, Flag.LAND),
    "CLOUD_BASE": (1, Flag.CLOUD),
    "L1_INVALID": (2, Flag.BAD_MEASUREMENT),
    "NEGATIVE_BB": (3, Flag.NO_REFLECTANCE),
    "OUT_OF_BOUNDS": (4, Flag.NO_REFLECTANCE),
    "EXCEPTION": (5, Flag.NO_REFLECTANCE),
    "THICK_AEROSOL": (6, Flag.NO_REFLECTANCE),
    "HIGH_AIR_MASS": (7, Flag.BAD_MEASUREMENT),
    "EXTERNAL_MASK": (9, Flag.MASKED_BY_USER),
    "INCONSISTENCY": (11, Flag.DOUBTFUL_REFLECTANCE),
}
_MASK = MaskRules(
    variables=("bitmask", "flags"),
    raises={name: flag for name, (_, flag) in _FLAGS.items()},
    bits={name: bit for name, (bit, _) in _FLAGS.items()} | {"CASE2": 10},
    land_is_coarse=True,  # It may be Level 1's `land`, which lakes carry too.
)


def polymer_layout(dataset: xr.Dataset) -> Layout | None:
    """Both versions hold water reflectance."""
    names = wavelengths(dataset, rf"(?:Rw|rho_w_){NM}")
    if not names:
        return None
    return Layout("polymer", water_bands(names), "rho_w", only_olci_has(names), _MASK, chlorophyll=["logchl"])
