"""chla's flags from a product's own, which are looked up by name, and from the gaps in its bands."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cache, partial
from importlib.resources import files

import numpy as np
import xarray as xr

from chla.errors import ChlaError
from chla.flags import Flag, is_clear
from chla.scenes.datasets import RawDataset
from chla.scenes.rasters import Raster, RawArray, Window
from chla.scenes.scene import LazyArray
from chla.scenes.screen import grown
from chla.settings import SceneSettings


@dataclass(frozen=True)
class Conventions:
    """How a processor writes its flags and its chlorophyll-a. Whatever a product lacks of them is passed over."""

    variables: Sequence[str] = ()  # Of flags.
    raises: Mapping[str, Flag] = field(default_factory=dict)  # The chla flag that each product flag raises.
    bits: Mapping[str, int] = field(default_factory=dict)  # For flags that a variable does not declare itself.
    bit_attributes: Mapping[str, str] = field(default_factory=dict)  # Where a file may state other bits.
    not_land: Sequence[str] = ()  # A rule for `Flag.LAND` gives way to these: lakes are often marked as land too.
    required: Sequence[str] = ()  # A pixel needs one of these.
    otherwise: str = "no_reflectance"  # What it gets without any, and with no other reason.
    land_is_coarse: bool = False  # Whether land comes from a map, not the image, so that a lake's outline outranks it.
    zero_is_fill: bool = False  # For a processor that writes 0 where it did not run.
    chlorophyll: Sequence[str] = ()  # In order of preference.


@cache
def conventions_of(name: str) -> Conventions:
    """A table of `processors.toml`."""
    table = tomllib.loads(files("chla.scenes").joinpath("processors.toml").read_text("utf-8"))[name]
    base = conventions_of(table.pop("like")) if "like" in table else Conventions()
    raises = {meaning: Flag[label.upper()] for label, meanings in table.pop("raises").items() for meaning in meanings}
    return replace(base, raises={**base.raises, **raises}, **table)


class ProductMask:
    """A processor's rules and the user's changes, applied to a dataset's flags. As a `Raster` it gives chla's flags."""

    def __init__(self, dataset: RawDataset, shape: tuple[int, ...], rules: Conventions, reading: SceneSettings) -> None:
        self._source = dataset.source
        self._rules = rules
        self._variables = {name: dataset.array(name, shape) for name in rules.variables if name in dataset}
        stated_bits = {meaning: dataset.text(attribute) for meaning, attribute in rules.bit_attributes.items()}
        bits = {**rules.bits, **{meaning: int(bit) % 32 for meaning, bit in stated_bits.items() if bit.isdecimal()}}
        self._masks = {name: self._masks_by_meaning(name, bits) for name in self._variables}
        self._raises = dict(rules.raises)
        for meaning in map(self._spelling, reading.keep_flag):
            if meaning in self._raises:
                self._raises[meaning] = Flag.DOUBTFUL_REFLECTANCE
        for meaning in map(self._spelling, reading.reject_flag):
            self._raises[meaning] = max(self._raises.get(meaning, Flag.MASKED_BY_USER), Flag.MASKED_BY_USER)
        if rules.required and not any(masks.keys() & rules.required for masks in self._masks.values()):
            raise ChlaError(
                f"{self._source}: has no flag {' or '.join(rules.required)}, so water cannot be told from "
                "the rest. Download or export the product again with its flags."
            )

    def __call__(self, window: Window) -> np.ndarray:
        pixels = {name: self._integers(name, window).ravel() for name in self._variables}
        # Flags come in long runs, so each run is worked out once.
        changes = np.logical_or.reduce([values[1:] != values[:-1] for values in pixels.values()])
        starts = np.r_[0, np.flatnonzero(changes) + 1]
        runs = {name: values[starts] for name, values in pixels.items()}

        def has_any(meanings: Sequence[str]) -> np.ndarray:
            found = np.zeros(len(starts), bool)
            for name, masks in self._masks.items():
                if wanted := [masks[meaning] for meaning in meanings if meaning in masks]:
                    found |= (runs[name] & np.bitwise_or.reduce(wanted)) != 0
            return found

        flag = np.zeros(len(starts), np.uint32)
        for raised in set(self._raises.values()):
            where = has_any([meaning for meaning, rule in self._raises.items() if rule is raised])
            if raised is Flag.LAND:
                where &= ~has_any(self._rules.not_land)
            flag |= where * raised.bits
        if self._rules.required:
            is_fill = np.logical_and.reduce([values == 0 for values in runs.values()])  # As around a swath on a grid.
            flag |= is_fill * Flag.NO_REFLECTANCE.bits
            is_unexplained = is_clear(flag) & ~has_any(self._rules.required)
            flag |= is_unexplained * Flag[self._rules.otherwise.upper()].bits
        return np.repeat(flag, np.diff(starts, append=changes.size + 1)).reshape(window.shape)

    def product_flags(self) -> dict[str, xr.Variable]:
        """The flag variables as integers. Their `rejected` attribute lists the flags that blank a pixel."""
        blanking = [name for name, flag in self._raises.items() if flag >= Flag.MASKED_BY_USER and flag != Flag.LAND]
        variables = {}
        for name, masks in self._masks.items():
            attrs = {
                "flag_meanings": " ".join(masks),
                "flag_masks": np.array(list(masks.values())),
                "rejected": " ".join(meaning for meaning in masks if meaning in blanking),
            }
            values = LazyArray(partial(self._integers, name), self._variables[name].shape, self._integer_type(name))
            variables[name] = values.variable(attrs)
        return variables

    def _spelling(self, meaning: str) -> str:
        known = {name.lower(): name for names in [self._rules.raises, *self._masks.values()] for name in names}
        if meaning.lower() not in known:
            close = get_close_matches(meaning.lower(), known, n=1)
            remedy = f"Did you mean {known[close[0]]}?" if close else f"It has: {' '.join(known.values())}."
            raise ChlaError(f"{self._source}: has no flag called {meaning}. {remedy}")
        return known[meaning.lower()]

    def _masks_by_meaning(self, name: str, bits: Mapping[str, int]) -> dict[str, np.integer]:
        attrs = self._variables[name].attrs
        stated = attrs.get("flag_meanings", "")
        meanings = stated.split() if isinstance(stated, str) else [str(each) for each in np.atleast_1d(stated)]
        masks = np.atleast_1d(attrs.get("flag_masks", []))
        dtype = self._integer_type(name)
        are_numbers = masks.dtype.kind in "iuf" and dtype.kind in "iu"
        if len(meanings) != len(masks) or not (meanings or bits) or not are_numbers:
            raise ChlaError(
                f"{self._source}: {name} is not an integer variable with matching flag_masks and "
                "flag_meanings. Use the product as its processor wrote it."
            )
        declared = dict(zip(meanings, masks.astype(dtype), strict=True))
        usual = {meaning: np.uint64(1 << bit).astype(dtype) for meaning, bit in bits.items()}
        return {meaning: mask for meaning, mask in usual.items() if mask not in declared.values()} | declared

    def _integer_type(self, name: str) -> np.dtype:
        dtype = self._variables[name].dtype
        return np.dtype(np.int64) if dtype.kind == "f" else dtype.newbyteorder("=")

    def _integers(self, name: str, window: Window) -> np.ndarray:
        """Flags as integers. A GeoTIFF stack, or xarray's decoding, may have made floats of them."""
        variable = self._variables[name]
        values = variable.packed(window)
        if values.dtype.kind == "f":
            values = np.where(np.isnan(values) | (values == variable.number("_FillValue")), 0, values)
            largest_exact = 2.0 ** (np.finfo(values.dtype).nmant + 1)
            if (np.abs(values) > largest_exact).any() or (values != np.rint(values)).any():
                raise ChlaError(
                    f"{self._source}: {name} has lost flags, as it was made {values.dtype} or averaged. Keep it an "
                    "integer (from SNAP, export NetCDF; in xarray, open with mask_and_scale=False), and resample by "
                    "nearest neighbour."
                )
        return values.astype(self._integer_type(name), copy=False)


def no_flags(window: Window) -> np.ndarray:
    return np.zeros(window.shape, np.uint32)


def with_gaps(mask: Raster, green: RawArray, window: Window) -> np.ndarray:
    """A mask's flags, with those pixels blanked that it leaves clear although they have no value."""
    flag = mask(window)
    flag[is_clear(flag) & _gaps(green, window)] |= Flag.NO_REFLECTANCE.bits
    return flag


def from_gaps(green: RawArray, cell_metres: float, window: Window) -> np.ndarray:
    """Flags of a scene that has none. Any gap may be land, so water within an OLCI pixel of one is near shore."""
    reach = int(np.clip(round(300 / max(cell_metres, 1)), 1, 30))
    around = window.grown(reach, green.shape)
    gaps = _gaps(green, around)
    cautions = grown(gaps, reach) * Flag.NEAR_SHORE.bits | Flag.DOUBTFUL_REFLECTANCE.bits
    return np.where(gaps, Flag.NO_REFLECTANCE.bits, cautions)[window.within(around)]


def _gaps(green: RawArray, window: Window) -> np.ndarray:
    values = green.decoded(window)
    return np.isnan(values) | (values == 0)  # No water is black in the green, and services fill gaps with 0.
