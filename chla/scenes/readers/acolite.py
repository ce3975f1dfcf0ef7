"""ACOLITE's output: L2W with water reflectance, or L2R with the reflectance of every surface."""

from functools import partial

import numpy as np
import xarray as xr

from chla.flags import Flag
from chla.scenes.datasets import text_of, variable_of
from chla.scenes.rasters import Raster, decoded
from chla.scenes.readers.assembly import Layout
from chla.scenes.readers.bands import NM, only_olci_has, toa_bands, water_bands, wavelengths
from chla.scenes.readers.identity import origin_of
from chla.scenes.readers.masks import MaskRules
from chla.scenes.scene import UnusableSceneError, source_of
from chla.settings.scenes import Quantity

# Each flag's name in ACOLITE's settings, its default bit, and what it raises.
_FLAGS = {
    "non_water": ("swir", 0, Flag.LAND),
    "cirrus": ("cirrus", 1, Flag.CLOUD),
    "bright_toa": ("toa", 2, Flag.CLOUD),
    "negative": ("negative", 3, Flag.DOUBTFUL_REFLECTANCE),
    "out_of_scene": ("outofscene", 4, Flag.OUTSIDE_SWATH),
    "mixed": ("mixed", 5, Flag.BAD_MEASUREMENT),
    "terrain_shadow": ("dem_shadow", 6, Flag.BAD_MEASUREMENT),
}
# ACOLITE writes those that the user asks for. The red-edge ones are meant for lakes.
_CHLOROPHYLL = ("chl_re_gons", "chl_re_mishra", "chl_re_moses3b", "chl_oc3", "chl_oc2")
_MAX_WATER_INFRARED = 0.05  # ACOLITE's own limit for OLCI, at 1020 nm.
_MAX_CLEAR_GREEN = 0.3


def acolite_layout(dataset: xr.Dataset) -> Layout | None:
    """Names are matched with their case: ACOLITE's `rrs_` is below the surface, and its `Rrs_` above."""
    if not ("ACOLITE" in text_of(dataset, "generated_by").upper() or text_of(dataset, "acolite_file_type", "isodate")):
        return None
    rrs = wavelengths(dataset, rf"Rrs_{NM}")
    of_water = rrs or wavelengths(dataset, rf"rhow_{NM}")
    names = of_water or wavelengths(dataset, rf"rhos_{NM}")
    if not names:
        return None
    bits = {}
    for name, (setting, usual_bit, _) in _FLAGS.items():
        stated = text_of(dataset, f"flag_exponent_{setting}")
        bits[name] = int(stated) % 32 if stated.isdecimal() else usual_bit
    mask = MaskRules(
        variables=["l2_flags"],
        raises={name: flag for name, (_, _, flag) in _FLAGS.items()},
        bits=bits,
        not_land=["cirrus", "bright_toa"],  # Cloud fails the test for water too.
    )
    bands = water_bands(names)
    flags = None if of_water or "l2_flags" in dataset.variables else _test_for_water(dataset, bands)
    quantity: Quantity = "rrs" if rrs else "rho_w"
    processor = _processor(dataset)
    return Layout(processor, bands, quantity, only_olci_has(names), mask, flags=flags, chlorophyll=_CHLOROPHYLL)


def _processor(dataset: xr.Dataset) -> str:
    """ACOLITE also converts WFR products, as L2S, without correcting them again. An L2W may be made from that."""
    origin = origin_of(dataset)
    kind = text_of(dataset, "acolite_file_type")
    if not (kind == "L2S" or (kind and origin.level == "2")):
        return "acolite"
    if origin.collection >= "004":
        cause = f"is ACOLITE's copy of a WFR product of collection {origin.collection}, so a factor of pi is in doubt"
        raise UnusableSceneError(source_of(dataset), cause, "Give the WFR product itself.")
    return "eumetsat"


def _test_for_water(dataset: xr.Dataset, bands: dict[int, str]) -> Raster:
    infrared = toa_bands(dataset).get(1020) or bands.get(1020) or bands.get(865)
    if not infrared or 560 not in bands:
        cause = "has ACOLITE's rhos bands, but neither l2_flags nor the bands that tell water from land"
        remedy = "Run ACOLITE with l2w_parameters=Rrs_*, and give its L2W file."
        raise UnusableSceneError(source_of(dataset), cause, remedy)
    green = dataset.variables[bands[560]]
    return partial(_not_water, variable_of(dataset, infrared, green.shape), green)


def _not_water(infrared: xr.Variable, green: xr.Variable, rows: slice, columns: slice) -> np.ndarray:
    brightness = decoded(green, rows, columns)
    is_cloud = brightness > _MAX_CLEAR_GREEN
    is_land = decoded(infrared, rows, columns) > _MAX_WATER_INFRARED
    reasons = [Flag.CLOUD.bits, Flag.LAND.bits, Flag.NO_REFLECTANCE.bits]
    return np.select([is_cloud, is_land, np.isnan(brightness)], reasons, Flag.DOUBTFUL_REFLECTANCE.bits)
