"""The output of C2RCC, POLYMER, ACOLITE and l2gen, Scenes that were saved, and bands of an unknown processor."""

import re
from functools import partial

import numpy as np
import xarray as xr

from chla.bands import LEVEL2_BANDS, LEVEL_1, band_at, nearest_bands
from chla.flags import Flag
from chla.scenes.datasets import text_of, variable_of
from chla.scenes.rasters import Raster, decoded, number
from chla.scenes.readers.bands import NM, Layout, by_band, numbered, only_olci_has, toa_bands, wavelengths
from chla.scenes.readers.identity import origin_of
from chla.scenes.readers.masks import MaskRules
from chla.scenes.scene import BARE_WAVELENGTH, COARSE_FLAG, UnusableSceneError, source_of
from chla.settings import Quantity

_C2RCC_RAISES = {
    "IDEPIX_SNOW_ICE": Flag.ICE,
    **dict.fromkeys(["IDEPIX_CLOUD", "IDEPIX_CLOUD_BUFFER", "IDEPIX_CLOUD_SHADOW"], Flag.CLOUD),
    **dict.fromkeys(["IDEPIX_INVALID", "IDEPIX_MOUNTAIN_SHADOW", "invalid"], Flag.BAD_MEASUREMENT),
    **dict.fromkeys(["Rtosa_OOS", "Rtosa_OOR", "Rhow_OOR"], Flag.DOUBTFUL_REFLECTANCE),
}
# Each flag's bit, and what it raises. POLYMER's own advice is to reject the ten lowest bits.
_POLYMER_FLAGS = {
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
# Each flag's name in ACOLITE's settings, its default bit, and what it raises.
_ACOLITE_FLAGS = {
    "non_water": ("swir", 0, Flag.LAND),
    "cirrus": ("cirrus", 1, Flag.CLOUD),
    "bright_toa": ("toa", 2, Flag.CLOUD),
    "negative": ("negative", 3, Flag.DOUBTFUL_REFLECTANCE),
    "out_of_scene": ("outofscene", 4, Flag.OUTSIDE_SWATH),
    "mixed": ("mixed", 5, Flag.BAD_MEASUREMENT),
    "terrain_shadow": ("dem_shadow", 6, Flag.BAD_MEASUREMENT),
}
# ACOLITE writes those that the user asks for. The red-edge ones are meant for lakes.
_ACOLITE_CHLOROPHYLL = ("chl_re_gons", "chl_re_mishra", "chl_re_moses3b", "chl_oc3", "chl_oc2")
_MAX_WATER_INFRARED = 0.05  # ACOLITE's own limit for OLCI, at 1020 nm.
_MAX_CLEAR_GREEN = 0.3
# Stray light only warns, as EUMETSAT's adjacency does: it covers whole small lakes.
_L2GEN_RAISES = {
    "LAND": Flag.LAND,
    "CLDICE": Flag.CLOUD,
    "SEAICE": Flag.ICE,
    "HIGLINT": Flag.GLINT,
    "ATMFAIL": Flag.NO_REFLECTANCE,
    **dict.fromkeys(["HILT", "HISATZEN", "HISOLZEN", "NAVFAIL"], Flag.BAD_MEASUREMENT),
    **dict.fromkeys(["STRAYLIGHT", "ATMWARN", "LOWLW", "MAXAERITER", "NAVWARN"], Flag.DOUBTFUL_REFLECTANCE),
}
_L2GEN_BITS = {
    "ATMFAIL": 0, "LAND": 1, "HIGLINT": 3, "HILT": 4, "HISATZEN": 5, "STRAYLIGHT": 8, "CLDICE": 9, "HISOLZEN": 12,
    "NAVFAIL": 25,
}  # fmt: skip
# Lower-case rrs is above the surface to some and below it to others.
_QUANTITY_BY_NAME: dict[str, Quantity | None] = {
    rf"(?:Rrs|RRS)_?{NM}": "rrs",
    rf"rhow_?{NM}": "rho_w",
    rf"rrs_?{NM}": None,
    BARE_WAVELENGTH.pattern: None,
}


def c2rcc_layout(dataset: xr.Dataset) -> Layout | None:
    """Only C2RCC numbers its bands so. The product type tells nothing, as SNAP's band maths renames it."""
    variables = dataset.variables
    rrs = numbered(dataset, r"rrs_(\d\d?)")
    names = rrs or numbered(dataset, r"rhow_(\d\d?)")
    if not names:
        if "c2rcc_flags" in variables and not toa_bands(dataset):
            remedy = "Run C2RCC again with its angle-dependent reflectances among the outputs."
            raise UnusableSceneError(source_of(dataset), "is C2RCC output without rrs_N or rhow_N bands", remedy)
        return None
    stated = {index: number(variables[name], "wavelength", "radiation_wavelength") for index, name in names.items()}
    for index, wavelength in stated.items():
        # Real files label band 21 as 940 nm, and no other sensor of C2RCC's has that many bands.
        if index not in LEVEL2_BANDS or (wavelength and index < 21 and band_at(wavelength) != LEVEL2_BANDS[index]):
            raise UnusableSceneError(source_of(dataset), f"{names[index]} cannot be identified as OLCI's band {index}")
    flag_names = ("c2rcc_flags", "pixel_classif_flags", "quality_flags")
    required = ["Valid_PE"] if "c2rcc_flags" in variables else []
    if "pixel_classif_flags" in variables:
        # IdePix spares lakes itself. What it calls land inside one is shore, which it has not tested for cloud.
        mask = MaskRules(flag_names, _C2RCC_RAISES | {"IDEPIX_LAND": Flag.LAND}, required=required)
    else:
        # Cloud_risk also takes much clear water, but without IdePix nothing else catches most of the cloud.
        raises = _C2RCC_RAISES | {"land": Flag.LAND, "Cloud_risk": Flag.CLOUD}
        mask = MaskRules(flag_names if required else (), raises, not_land=["fresh_inland_water"], required=required)
    is_olci = max(names) > 15 or all(stated.values())  # MERIS numbers its bands alike, at other wavelengths, up to 15.
    quantity: Quantity = "rrs" if rrs else "rho_w"
    return Layout("c2rcc", by_band(names), quantity, is_olci, mask, zero_is_fill=True, chlorophyll=["conc_chl"])


def polymer_layout(dataset: xr.Dataset) -> Layout | None:
    """Version 4 has `Rw560` and `bitmask`, and version 5 `rho_w_560` and `flags`."""
    names = wavelengths(dataset, rf"(?:Rw|rho_w_){NM}")
    if not names:
        return None
    raises = {name: flag for name, (_, flag) in _POLYMER_FLAGS.items()}
    bits = {name: bit for name, (bit, _) in _POLYMER_FLAGS.items()} | {"CASE2": 10}
    # Its land may be Level 1's `land`, which lakes carry too.
    mask = MaskRules(("bitmask", "flags"), raises, bits, land_is_coarse=True)
    return Layout("polymer", nearest_bands(names), "rho_w", only_olci_has(names), mask, chlorophyll=["logchl"])


def acolite_layout(dataset: xr.Dataset) -> Layout | None:
    """L2W has water reflectance, and L2R that of every surface. Its `rrs_` is below the surface, and `Rrs_` above."""
    if not ("ACOLITE" in text_of(dataset, "generated_by").upper() or text_of(dataset, "acolite_file_type", "isodate")):
        return None
    rrs = wavelengths(dataset, rf"Rrs_{NM}")
    of_water = rrs or wavelengths(dataset, rf"rhow_{NM}")
    names = of_water or wavelengths(dataset, rf"rhos_{NM}")
    if not names:
        return None
    raises = {name: flag for name, (_, _, flag) in _ACOLITE_FLAGS.items()}
    bits = {}
    for name, (setting, usual_bit, _) in _ACOLITE_FLAGS.items():
        stated = text_of(dataset, f"flag_exponent_{setting}")
        bits[name] = int(stated) % 32 if stated.isdecimal() else usual_bit
    mask = MaskRules(["l2_flags"], raises, bits, not_land=["cirrus", "bright_toa"])  # Cloud fails its water test too.
    bands = nearest_bands(names)
    flags = None if of_water or "l2_flags" in dataset.variables else _test_for_water(dataset, bands)
    quantity: Quantity = "rrs" if rrs else "rho_w"
    processor = _processor_behind_acolite(dataset)
    return Layout(processor, bands, quantity, only_olci_has(names), mask, flags=flags, chlorophyll=_ACOLITE_CHLOROPHYLL)


def _processor_behind_acolite(dataset: xr.Dataset) -> str:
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


def l2gen_layout(dataset: xr.Dataset) -> Layout | None:
    """NASA's files. Their `rhos_` bands have lost only the air's own scattering, unlike ACOLITE's, and are not used."""
    flags = dataset.variables.get("l2_flags")
    if flags is None or not ("ATMFAIL" in str(flags.attrs.get("flag_meanings")) or text_of(dataset, "instrument")):
        return None
    if names := wavelengths(dataset, rf"Rrs_{NM}"):
        mask = MaskRules(["l2_flags"], _L2GEN_RAISES, _L2GEN_BITS)
        return Layout("l2gen", nearest_bands(names), "rrs", only_olci_has(names), mask, chlorophyll=["chlor_a"])
    if toa_bands(dataset):
        return None
    remedy = "Give the OC file of the granule, or run l2gen with Rrs_nnn in l2prod."
    raise UnusableSceneError(source_of(dataset), "is l2gen output without Rrs", remedy)


def saved_scene_layout(dataset: xr.Dataset) -> Layout | None:
    """A Scene that was saved with `to_netcdf`, or reshaped in xarray, keeps its flags and its processor."""
    flag = dataset.variables.get("flag")
    if flag is None or "no_reflectance" not in str(flag.attrs.get("flag_meanings")):
        return None
    if names := wavelengths(dataset, rf"Rrs_{NM}"):
        stated = text_of(dataset, "processor")
        processor = stated if re.fullmatch(r"[\w-]+", stated) and stated != LEVEL_1 else "unknown"
        return Layout(processor, nearest_bands(names), "rrs", True, MaskRules(["flag"], {f.label: f for f in Flag}))
    bands = toa_bands(dataset)
    flags = partial(_before_screening, dataset.variables.get(COARSE_FLAG, flag), flag)
    return Layout(LEVEL_1, bands, "rhot", True, flags=flags) if bands else None


def _before_screening(coarse_flag: xr.Variable, flag: xr.Variable, rows: slice, columns: slice) -> np.ndarray:
    """A Level-1 scene is screened again, so that outlines can outrank its land. What the user masked stays masked."""
    coarse, final = (np.nan_to_num(decoded(each, rows, columns)).astype(np.uint32) for each in (coarse_flag, flag))
    return coarse | (final & Flag.MASKED_BY_USER.bits)


def unknown_layout(dataset: xr.Dataset) -> Layout | None:
    """Bands named by wavelength, such as `Rrs_560`, `RRS412_5` or `560 nm`."""
    for pattern, quantity in _QUANTITY_BY_NAME.items():
        if names := wavelengths(dataset, pattern):
            if "l2_flags" in dataset.variables:
                cause = "has l2_flags, but does not say whether they are ACOLITE's or l2gen's, whose bits differ"
                raise UnusableSceneError(source_of(dataset), cause, "Give the NetCDF file that the processor wrote.")
            return Layout("unknown", nearest_bands(names), quantity, only_olci_has(names), is_certain=False)
    return None
