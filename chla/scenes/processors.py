"""Recognising a dataset's processor, and finding its bands by name. `processors.toml` has each one's flags."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from chla.bands import LEVEL1_BANDS, LEVEL2_BANDS, LEVEL_1, band_at, nearest_bands
from chla.flags import Flag
from chla.scenes.datasets import RawDataset, central_values
from chla.scenes.identity import quantity_of
from chla.scenes.masks import Conventions, conventions_of
from chla.scenes.rasters import Raster, RawArray, Window
from chla.scenes.scene import BARE_WAVELENGTH, COARSE_FLAG
from chla.scenes.search import NotASceneError, UnusableSceneError, check_shape
from chla.settings import Quantity

_NM = r"(\d{3,4}(?:[._]\d+)?)"  # How a wavelength is written in a band's name: 412, 412.5 or 412_5.
_TOA_NAME = rf"(?:rhot_|Rtoa_?){_NM}"
_SPECTRAL = re.compile(r"(rrs|rho[a-z_]*|rw|rtoa|lt|rbrr|radiance|reflec[a-z]*)_?B?\d+\w*|Oa\d\d\w*|B\d\d?", re.I)
# Lower-case rrs is above the surface to some and below it to others.
_QUANTITY_BY_NAME: dict[str, Quantity | None] = {
    rf"(?:Rrs|RRS)_?{_NM}": "rrs",
    rf"rhow_?{_NM}": "rho_w",
    rf"rrs_?{_NM}": None,
    BARE_WAVELENGTH.pattern: None,
}
_ONLY_OLCI = {400, 674, 1020}  # MERIS has all of OLCI's other bands.
_MAX_WATER_INFRARED = 0.05  # ACOLITE's own limit for OLCI, at 1020 nm.
_MAX_CLEAR_GREEN = 0.3


@dataclass(frozen=True)
class Layout:
    """Where a dataset's bands and flags are."""

    processor: str
    bands: Mapping[int, str]  # Their names, by band in nm.
    quantity: Quantity | Literal["radiance"] | None  # None if the dataset does not say.
    is_olci: bool  # Whether the bands themselves prove the sensor.
    conventions: Conventions
    is_certain: bool = True  # Whether the dataset proves its processor. If not, it may not even be corrected.
    flags: Raster | None = None  # Gives chla's flags, for a dataset that has none of the processor's.


def layout_of(dataset: RawDataset, said_quantity: Quantity | None) -> Layout:
    """Raises with what the dataset is instead, if it holds no bands that chla can use."""
    # In this order, as a processor's output may carry its input's bands along.
    for processor in (_saved_scene, _c2rcc, _polymer, _acolite, _l2gen, _eumetsat, _unknown, _level_1):
        if layout := processor(dataset):
            if not layout.bands:
                raise UnusableSceneError(dataset.source, "has none of OLCI's bands")
            is_said_to_be_rhot = not layout.quantity and said_quantity == "rhot"
            return _rhot(dataset, layout.bands, layout.is_olci) if is_said_to_be_rhot else layout
    if spectral := list(filter(_SPECTRAL.fullmatch, dataset.arrays)):
        raise UnusableSceneError(dataset.source, f"has bands such as {spectral[0]}, but none that chla can use")
    raise NotASceneError(dataset.source)


def toa_bands(dataset: RawDataset) -> dict[int, str]:
    """The names of reflectance at the top of the atmosphere, by band: C2RCC's, POLYMER's, ACOLITE's or l2gen's."""
    of_c2rcc = dataset.numbered(r"rtoa_(\d\d?)", LEVEL1_BANDS)
    return of_c2rcc or nearest_bands(_wavelengths(dataset, _TOA_NAME), LEVEL1_BANDS.values())


def _wavelengths(dataset: RawDataset, pattern: str) -> dict[float, str]:
    """The names that match `pattern`, by wavelength in nm: the band's own attribute, or else the pattern's group."""
    found = {}
    for in_name, name in dataset.matching(pattern).items():
        stated = dataset.arrays[name].number("wavelength", "radiation_wavelength") or 0
        found[stated if stated > 300 else float(in_name.replace("_", "."))] = name
    return found


def _only_olci_has(names: Mapping[float, str]) -> bool:
    return bool(_ONLY_OLCI & nearest_bands(names).keys()) and all(band_at(nm) for nm in names if nm < 750)


def _by_wavelength(processor: str, names: Mapping[float, str], quantity: Quantity | None) -> Layout:
    conventions = Conventions() if processor == "unknown" else conventions_of(processor)
    return Layout(processor, nearest_bands(names), quantity, _only_olci_has(names), conventions, processor != "unknown")


def _c2rcc(dataset: RawDataset) -> Layout | None:
    """Only C2RCC numbers its bands so. The product type tells nothing, as SNAP's band maths renames it."""
    rrs = dataset.numbered(r"rrs_(\d\d?)")
    names = rrs or dataset.numbered(r"rhow_(\d\d?)")
    if not names:
        if "c2rcc_flags" in dataset and not toa_bands(dataset):
            remedy = "Run C2RCC again with its angle-dependent reflectances among the outputs."
            raise UnusableSceneError(dataset.source, "is C2RCC output without rrs_N or rhow_N bands", remedy)
        return None
    stated = {index: dataset.arrays[names[index]].number("wavelength", "radiation_wavelength") for index in names}
    for index, wavelength in stated.items():
        # Real files label band 21 as 940 nm, and no other sensor of C2RCC's has that many bands.
        if index not in LEVEL2_BANDS or (wavelength and index < 21 and band_at(wavelength) != LEVEL2_BANDS[index]):
            raise UnusableSceneError(dataset.source, f"{names[index]} cannot be identified as OLCI's band {index}")
    has_idepix = "pixel_classif_flags" in dataset
    conventions = conventions_of("c2rcc-with-idepix" if has_idepix else "c2rcc-alone")
    if "c2rcc_flags" not in dataset:  # Level 1's flags alone would let all cloud pass.
        conventions = replace(conventions, required=(), variables=conventions.variables if has_idepix else ())
    is_olci = max(names) > 15 or all(stated.values())  # MERIS numbers its bands alike, at other wavelengths, up to 15.
    bands = {LEVEL2_BANDS[index]: name for index, name in names.items()}
    return Layout("c2rcc", bands, "rrs" if rrs else "rho_w", is_olci, conventions)


def _polymer(dataset: RawDataset) -> Layout | None:
    names = _wavelengths(dataset, rf"(?:Rw|rho_w_){_NM}")  # Versions 4 and 5.
    return _by_wavelength("polymer", names, "rho_w") if names else None


def _acolite(dataset: RawDataset) -> Layout | None:
    """L2W has water reflectance, and L2R that of every surface. Its `rrs_` is below the surface, and `Rrs_` above."""
    if not ("ACOLITE" in dataset.text("generated_by").upper() or dataset.text("acolite_file_type", "isodate")):
        return None
    rrs = _wavelengths(dataset, rf"Rrs_{_NM}")
    of_water = rrs or _wavelengths(dataset, rf"rhow_{_NM}")
    names = of_water or _wavelengths(dataset, rf"rhos_{_NM}")
    if not names:
        return None
    layout = _by_wavelength("acolite", names, "rrs" if rrs else "rho_w")
    if not (of_water or "l2_flags" in dataset):
        layout = replace(layout, flags=_test_for_water(dataset, layout.bands))
    # ACOLITE also converts WFR products, as L2S, without correcting them again. An L2W may be made from that.
    origin = dataset.origin
    kind = dataset.text("acolite_file_type")
    is_converted = kind == "L2S" or (kind and origin.level == "2")
    if is_converted and origin.collection >= "004":
        cause = f"is ACOLITE's copy of a WFR product of collection {origin.collection}, so a factor of pi is in doubt"
        raise UnusableSceneError(dataset.source, cause, "Give the WFR product itself.")
    return replace(layout, processor="eumetsat") if is_converted else layout


def _test_for_water(dataset: RawDataset, bands: Mapping[int, str]) -> Raster:
    infrared = toa_bands(dataset).get(1020) or bands.get(1020) or bands.get(865)
    if not infrared or 560 not in bands:
        cause = "has ACOLITE's rhos bands, but neither l2_flags nor the bands that tell water from land"
        remedy = "Run ACOLITE with l2w_parameters=Rrs_*, and give its L2W file."
        raise UnusableSceneError(dataset.source, cause, remedy)
    green = dataset.arrays[bands[560]]
    return partial(_not_water, dataset.array(infrared, green.shape), green)


def _not_water(infrared: RawArray, green: RawArray, window: Window) -> np.ndarray:
    brightness = green.decoded(window)
    tests = [brightness > _MAX_CLEAR_GREEN, infrared.decoded(window) > _MAX_WATER_INFRARED, np.isnan(brightness)]
    reasons = [Flag.CLOUD.bits, Flag.LAND.bits, Flag.NO_REFLECTANCE.bits]
    return np.select(tests, reasons, Flag.DOUBTFUL_REFLECTANCE.bits)


def _l2gen(dataset: RawDataset) -> Layout | None:
    """NASA's files. Their `rhos_` bands have lost only the air's own scattering, unlike ACOLITE's, and are not used."""
    flags = dataset.arrays.get("l2_flags")
    if flags is None or not ("ATMFAIL" in str(flags.attrs.get("flag_meanings")) or dataset.text("instrument")):
        return None
    if names := _wavelengths(dataset, rf"Rrs_{_NM}"):
        return _by_wavelength("l2gen", names, "rrs")
    if toa_bands(dataset):
        return None
    remedy = "Give the OC file of the granule, or run l2gen with Rrs_nnn in l2prod."
    raise UnusableSceneError(dataset.source, "is l2gen output without Rrs", remedy)


def _saved_scene(dataset: RawDataset) -> Layout | None:
    """A Scene that was saved with `to_netcdf`, or reshaped in xarray, keeps its flags and its processor."""
    flag = dataset.arrays.get("flag")
    if flag is None or "no_reflectance" not in str(flag.attrs.get("flag_meanings")):
        return None
    if names := _wavelengths(dataset, rf"Rrs_{_NM}"):
        stated = dataset.text("processor")
        processor = stated if re.fullmatch(r"[\w-]+", stated) and stated != LEVEL_1 else "unknown"
        return Layout(processor, nearest_bands(names), "rrs", True, Conventions(["flag"], {f.label: f for f in Flag}))
    bands = toa_bands(dataset)
    flags = partial(_before_screening, dataset.arrays.get(COARSE_FLAG, flag), flag)
    return Layout(LEVEL_1, bands, "rhot", True, Conventions(), flags=flags) if bands else None


def _before_screening(coarse_flag: RawArray, flag: RawArray, window: Window) -> np.ndarray:
    """A Level-1 scene is screened again, so that outlines can outrank its land. What the user masked stays masked."""
    coarse, final = (np.nan_to_num(each.decoded(window)).astype(np.uint32) for each in (coarse_flag, flag))
    return coarse | (final & Flag.MASKED_BY_USER.bits)


def _unknown(dataset: RawDataset) -> Layout | None:
    """Bands named by wavelength, such as `Rrs_560`, `RRS412_5` or `560 nm`."""
    for pattern, quantity in _QUANTITY_BY_NAME.items():
        if names := _wavelengths(dataset, pattern):
            if "l2_flags" in dataset:
                cause = "has l2_flags, but does not say whether they are ACOLITE's or l2gen's, whose bits differ"
                raise UnusableSceneError(dataset.source, cause, "Give the NetCDF file that the processor wrote.")
            return _by_wavelength("unknown", names, quantity)
    return None


def _eumetsat(dataset: RawDataset) -> Layout | None:
    """Level 2, and subsets and exports of it. What the bands hold depends on the collection, or else on their units."""
    names, is_olci = _olci_numbered(dataset)
    flags = [dataset.arrays[name] for name in conventions_of("eumetsat").variables if name in dataset]
    if not names or (not flags and _shows_level_1(dataset, names)):
        return None
    collection = dataset.origin.collection
    if not collection and any("UNCORR_GLINT" in str(variable.attrs.get("flag_meanings")) for variable in flags):
        collection = "004"
    quantity = quantity_of(dataset.source, collection, [dataset.arrays[name] for name in names.values()])
    bands = {band: name for band, name in names.items() if band in LEVEL2_BANDS.values()}
    conventions = conventions_of("eumetsat-004" if collection == "004" else "eumetsat")
    return Layout("eumetsat", bands, quantity, is_olci, conventions, is_certain=bool(flags))


def _level_1(dataset: RawDataset) -> Layout | None:
    """EUMETSAT's radiance, or anyone's reflectance at the top of the atmosphere."""
    if radiances := dataset.numbered(r"Oa(\d\d)_radiance", LEVEL1_BANDS):
        return Layout(LEVEL_1, radiances, "radiance", True, conventions_of(LEVEL_1))
    if bands := toa_bands(dataset):
        return _rhot(dataset, bands, "rtoa_21" in dataset or _only_olci_has(_wavelengths(dataset, _TOA_NAME)))
    names, is_olci = _olci_numbered(dataset)
    if names and dataset.text("reader").startswith("olci_l1"):
        cause = "is satpy's Level 1, whose reflectance leaves out the sun's angle"
        raise UnusableSceneError(dataset.source, cause, "Give the .SEN3 product itself.")
    return _rhot(dataset, names, is_olci) if names else None


def _rhot(dataset: RawDataset, bands: Mapping[int, str], is_olci: bool) -> Layout:
    conventions = replace(conventions_of(LEVEL_1), zero_is_fill=True)
    return Layout(LEVEL_1, bands, "rhot", is_olci, conventions, is_certain="quality_flags" in dataset)


def _olci_numbered(dataset: RawDataset) -> tuple[dict[int, str], bool]:
    """SNAP's `Oa06_reflectance`, satpy's `Oa06` or Sentinel Hub's `B06` by band, and whether they prove OLCI."""
    if names := dataset.numbered(r"Oa(\d\d)(?:_reflectance)?", LEVEL1_BANDS):
        return names, True
    names = dataset.numbered(r"B(\d\d)", LEVEL1_BANDS)
    return names, max(names, default=0) > LEVEL1_BANDS[15]  # Sentinel-2's and MERIS's numbers stop there.


def _shows_level_1(dataset: RawDataset, names: Mapping[int, str]) -> bool:
    says_so = dataset.text("product_type", "reader").startswith(("OL_1", "olci_l1"))
    if says_so or "quality_flags" in dataset or dataset.origin.level == "1":
        return True
    # Level 2 has no values in the bands that gases absorb.
    absorbed = [dataset.arrays[name] for band, name in names.items() if band not in LEVEL2_BANDS.values()]
    if absorbed:
        check_shape(dataset.source, absorbed[0].shape)
    return bool(absorbed) and len(central_values(absorbed[0])) > 0
