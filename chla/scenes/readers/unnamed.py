"""Bands named by wavelength, from a processor that the source does not show: `Rrs_560`, `RRS412_5`, `560 nm`."""

import re
from functools import partial

import numpy as np
import xarray as xr

from chla.flags import Flag
from chla.scenes.datasets import text_of
from chla.scenes.names import BARE_WAVELENGTH
from chla.scenes.rasters import decoded
from chla.scenes.readers.assembly import Layout
from chla.scenes.readers.bands import NM, only_olci_has, toa_bands, water_bands, wavelengths
from chla.scenes.readers.masks import MaskRules
from chla.scenes.scene import COARSE_FLAG, LEVEL_1, UnusableSceneError, source_of
from chla.settings.scenes import Quantity

# Lower-case rrs is above the surface to some and below it to others.
_PATTERNS: dict[str, Quantity | None] = {
    rf"(?:Rrs|RRS)_?{NM}": "rrs",
    rf"rhow_?{NM}": "rho_w",
    rf"rrs_?{NM}": None,
    BARE_WAVELENGTH.pattern: None,
}
_SAVED_SCENE = MaskRules(["flag"], {bit.label: bit for bit in Flag})


def saved_scene_layout(dataset: xr.Dataset) -> Layout | None:
    """A Scene that was saved with `to_netcdf`, or reshaped in xarray, keeps its flags and its processor."""
    flag = dataset.variables.get("flag")
    if flag is None or "no_reflectance" not in str(flag.attrs.get("flag_meanings")):
        return None
    if names := wavelengths(dataset, rf"Rrs_{NM}"):
        stated = text_of(dataset, "processor")
        processor = stated if re.fullmatch(r"[\w-]+", stated) and stated != LEVEL_1 else "unknown"
        return Layout(processor, water_bands(names), "rrs", True, _SAVED_SCENE)
    if bands := toa_bands(dataset):
        flags = partial(_before_screening, dataset.variables.get(COARSE_FLAG, flag), flag)
        return Layout(LEVEL_1, {}, "rhot", True, flags=flags, toa_bands=bands)
    return None


def _before_screening(coarse_flag: xr.Variable, flag: xr.Variable, rows: slice, columns: slice) -> np.ndarray:
    """A Level-1 scene is screened again, so that outlines can outrank its land. What the user masked stays masked."""
    coarse, final = (np.nan_to_num(decoded(each, rows, columns)).astype(np.uint32) for each in (coarse_flag, flag))
    return coarse | (final & Flag.MASKED_BY_USER.bits)


def unnamed_layout(dataset: xr.Dataset) -> Layout | None:
    for pattern, quantity in _PATTERNS.items():
        if names := wavelengths(dataset, pattern):
            if "l2_flags" in dataset.variables:
                cause = "has l2_flags, but does not say whether they are ACOLITE's or l2gen's, whose bits differ"
                raise UnusableSceneError(source_of(dataset), cause, "Give the NetCDF file that the processor wrote.")
            return Layout("unknown", water_bands(names), quantity, only_olci_has(names), is_certain=False)
    return None
