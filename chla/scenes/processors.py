"""The output of C2RCC, POLYMER, ACOLITE and l2gen, Scenes that were saved, and bands of an unknown processor."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

import numpy as np
import xarray as xr

from chla.bands import LEVEL1_BANDS, LEVEL2_BANDS, LEVEL_1, TOA_BANDS, band_at, green_of, nearest_bands
from chla.errors import ChlaError
from chla.flags import Flag
from chla.scenes.datasets import central_values, refuse_rounded, text_of, variable_of
from chla.scenes.identity import origin_of
from chla.scenes.masks import MaskRules
from chla.scenes.rasters import Raster, decoded, number
from chla.scenes.safe import quantity_of
from chla.scenes.scene import BARE_WAVELENGTH, COARSE_FLAG, UnusableSceneError, check_shape, source_of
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
