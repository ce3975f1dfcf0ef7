"""chla's flags from a product's own, which are looked up by name, and from the gaps in its bands."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import partial

import numpy as np
import scipy
import xarray as xr

from chla.errors import ChlaError
from chla.flags import Flag, is_clear
from chla.scenes.datasets import variable_of
from chla.scenes.rasters import Raster, decoded, files_kept_open, lazy_variable, number
from chla.scenes.scene import COARSE_FLAG, PIXELS, source_of
from chla.scenes.windows import Window
from chla.settings import SceneSettings

_PIXEL_M = 300
_MAX_REACH = 30  # Cells.


@dataclass(frozen=True)
class MaskRules:
    """A processor's flags. Variables and flags that a product lacks are passed over."""

    variables: Sequence[str] = ()
    raises: Mapping[str, Flag] = field(default_factory=dict)  # The chla flag that each product flag raises.
    bits: Mapping[str, int] = field(default_factory=dict)  # For flags that a variable does not declare itself.
    not_land: Sequence[str] = ()  # A rule for `Flag.LAND` gives way to these: lakes are often marked as land too.
    required: Sequence[str] = ()  # A pixel needs one of these.
    otherwise: Flag = Flag.NO_REFLECTANCE  # What it gets without any, and with no other reason.
    land_is_coarse: bool = False  # Whether land comes from a map, not the image, so that a lake's outline outranks it.


class ProductMask:
    """A processor's rules and the user's changes, applied to those of the rules' variables that a dataset has."""

    def __init__(self, dataset: xr.Dataset, shape: tuple[int, ...], rules: MaskRules, settings: SceneSettings) -> None:
        self._source = source_of(dataset)
        self._rules = rules
        names = [name for name in rules.variables if name in dataset.variables]
        self._variables = {name: variable_of(dataset, name, shape) for name in names}
        self._masks = {name: self._masks_by_meaning(name) for name in names}
        self._raises = dict(rules.raises)
        for meaning in map(self._spelling, settings.keep_flag):
            if meaning in self._raises:
                self._raises[meaning] = Flag.DOUBTFUL_REFLECTANCE
        for meaning in map(self._spelling, settings.reject_flag):
            if self._raises.get(meaning, 0) < Flag.MASKED_BY_USER:
                self._raises[meaning] = Flag.MASKED_BY_USER
        if rules.required and not any(masks.keys() & rules.required for masks in self._masks.values()):
            raise ChlaError(
                f"{self._source}: has no flag {' or '.join(rules.required)}, so water cannot be told from "
                "the rest. Download or export the product again with its flags."
            )

    def __call__(self, rows: slice, columns: slice) -> np.ndarray:
        """chla's flags in a window, as uint32."""
        with files_kept_open():
            stored = {name: self._integers(name, rows, columns).ravel() for name in self._variables}
        # Flags come in long runs, so each run is worked out once.
        shape = Window(rows, columns).shape
        changes = np.zeros(shape[0] * shape[1], bool)
        changes[0] = True
        for values in stored.values():
            changes[1:] |= values[1:] != values[:-1]
        starts = np.flatnonzero(changes)
        runs = {name: values[starts] for name, values in stored.items()}
        lengths = np.diff(starts, append=changes.size)
        return np.repeat(self._flags(runs), lengths).reshape(shape)

    def product_flags(self) -> dict[str, xr.Variable]:
        """The flag variables as integers. Their `rejected` attribute lists the flags that blank a pixel."""
        blanking = [name for name, flag in self._raises.items() if flag >= Flag.MASKED_BY_USER and flag != Flag.LAND]
        variables = {}
        for name, masks in self._masks.items():
            if name not in ("flag", COARSE_FLAG):
                attrs = {
                    "flag_meanings": " ".join(masks),
                    "flag_masks": np.array(list(masks.values())),
                    "rejected": " ".join(meaning for meaning in masks if meaning in blanking),
                }
                sizes = dict(zip(PIXELS, self._variables[name].shape, strict=True))
                variables[name] = lazy_variable(partial(self._integers, name), sizes, self._integer_type(name), attrs)
        return variables

    def _flags(self, stored: Mapping[str, np.ndarray]) -> np.ndarray:
        rules = self._rules
        is_empty = np.logical_and.reduce([values == 0 for values in stored.values()])
        flag = np.zeros(is_empty.shape, np.uint32)
        for raised in set(self._raises.values()):
            where = self._has_any(stored, [meaning for meaning, rule in self._raises.items() if rule is raised])
            if raised is Flag.LAND:
                where &= ~self._has_any(stored, rules.not_land)
            flag |= where * raised.bits
        if rules.required:
            flag |= is_empty * Flag.NO_REFLECTANCE.bits  # The fill around a swath that was put on a grid.
            is_unexplained = is_clear(flag) & ~self._has_any(stored, rules.required)
            flag |= is_unexplained * rules.otherwise.bits
        return flag

    def _has_any(self, stored: Mapping[str, np.ndarray], meanings: Sequence[str]) -> np.ndarray:
        found = []
        for name, values in stored.items():
            masks = np.array([self._masks[name].get(meaning, 0) for meaning in meanings], values.dtype)
            found.append((values & np.bitwise_or.reduce(masks)) != 0)
        return np.logical_or.reduce(found)

    def _spelling(self, meaning: str) -> str:
        known = {name.lower(): name for names in [self._rules.raises, *self._masks.values()] for name in names}
        if meaning.lower() not in known:
            close = get_close_matches(meaning.lower(), known, n=1)
            remedy = f"Did you mean {known[close[0]]}?" if close else f"It has: {' '.join(known.values())}."
            raise ChlaError(f"{self._source}: has no flag called {meaning}. {remedy}")
        return known[meaning.lower()]

    def _masks_by_meaning(self, name: str) -> dict[str, np.integer]:
        attrs = self._variables[name].attrs
        stated = attrs.get("flag_meanings", "")
        meanings = stated.split() if isinstance(stated, str) else [str(each) for each in np.atleast_1d(stated)]
        masks = np.atleast_1d(attrs.get("flag_masks", []))
        dtype = self._integer_type(name)
        are_numbers = masks.dtype.kind in "iuf" and dtype.kind in "iu"
        if len(meanings) != len(masks) or not (meanings or self._rules.bits) or not are_numbers:
            raise ChlaError(
                f"{self._source}: {name} is not an integer variable with matching flag_masks and "
                "flag_meanings. Use the product as its processor wrote it."
            )
        declared = dict(zip(meanings, masks.astype(dtype), strict=True))
        usual = {meaning: np.uint64(1 << bit).astype(dtype) for meaning, bit in self._rules.bits.items()}
        return {meaning: mask for meaning, mask in usual.items() if mask not in declared.values()} | declared

    def _integer_type(self, name: str) -> np.dtype:
        dtype = self._variables[name].dtype
        return np.dtype(np.int64) if dtype.kind == "f" else dtype.newbyteorder("=")

    def _integers(self, name: str, rows: slice, columns: slice) -> np.ndarray:
        """Flags as integers. A GeoTIFF stack, or xarray's decoding, may have made floats of them."""
        variable = self._variables[name]
        stored = variable[rows, columns].values
        if stored.dtype.kind != "f":
            return stored.astype(self._integer_type(name), copy=False)
        known = np.where(np.isnan(stored) | (stored == number(variable, "_FillValue")), 0, stored)
        largest_exact = 2.0 ** (np.finfo(stored.dtype).nmant + 1)
        if (np.abs(known) > largest_exact).any() or (known != np.rint(known)).any():
            raise ChlaError(
                f"{self._source}: {name} has lost flags, as it was made {stored.dtype} or averaged. Keep it an "
                "integer (from SNAP, export NetCDF; in xarray, open with mask_and_scale=False), and resample by "
                "nearest neighbour."
            )
        return known.astype(np.int64)


def no_flags(rows: slice, columns: slice) -> np.ndarray:
    return np.zeros(Window(rows, columns).shape, np.uint32)


def with_gaps(mask: Raster, green: xr.Variable, rows: slice, columns: slice) -> np.ndarray:
    """A mask's flags, with those pixels blanked that it leaves clear although they have no value."""
    with files_kept_open():
        flag = mask(rows, columns)
        is_missed = is_clear(flag) & _gaps(green, rows, columns)
    flag[is_missed] |= Flag.NO_REFLECTANCE.bits
    return flag


def from_gaps(green: xr.Variable, cell_metres: float, rows: slice, columns: slice) -> np.ndarray:
    """Flags of a scene that has none. Any gap may be land, so water within an OLCI pixel of one is near shore."""
    reach = int(np.clip(round(_PIXEL_M / max(cell_metres, 1)), 1, _MAX_REACH))
    window = Window(rows, columns)
    around = window.grown(reach, green.shape)
    inside = window.within(around)
    gaps = _gaps(green, *around)
    near_gap = scipy.ndimage.maximum_filter(gaps, 2 * reach + 1)[inside]
    cautions = near_gap * Flag.NEAR_SHORE.bits | Flag.DOUBTFUL_REFLECTANCE.bits
    return np.where(gaps[inside], Flag.NO_REFLECTANCE.bits, cautions)


def _gaps(green: xr.Variable, rows: slice, columns: slice) -> np.ndarray:
    values = decoded(green, rows, columns)
    return np.isnan(values) | (values == 0)  # No water is black in the green, and services fill gaps with 0.
