"""From a product's own flags, looked up by name, to chla's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import partial

import numpy as np
import xarray as xr

from chla.errors import ChlaError
from chla.flags import Flag, is_clear
from chla.scenes.scene import lazy_variable
from chla.scenes.storage.source import Variable
from chla.settings import SceneSettings


@dataclass(frozen=True)
class MaskRules:
    """A processor's flags.

    Attributes:
        variables: The names of the variables that may hold them.
        raises: The chla flag that each product flag raises. Names that a product lacks are passed over.
        bits: Bit numbers by flag name, for flags that a variable does not declare itself.
        not_land: A rule for `Flag.LAND` gives way to these: lakes are often marked as land too.
        required: A pixel needs one of these. Without any, and with no other reason, it gets `otherwise`.
    """

    variables: Sequence[str] = ()
    raises: Mapping[str, Flag] = field(default_factory=dict)
    bits: Mapping[str, int] = field(default_factory=dict)
    not_land: Sequence[str] = ()
    required: Sequence[str] = ()
    otherwise: Flag = Flag.NO_REFLECTANCE


class ProductMask:
    """A processor's rules and the user's changes, applied to one or more flag variables of one source."""

    def __init__(self, variables: Sequence[Variable], rules: MaskRules, settings: SceneSettings) -> None:
        self.variables, self.rules, self.source = variables, rules, variables[0].source
        self.masks = [_masks_by_name(variable, rules.bits) for variable in variables]
        self.raises = dict(rules.raises)
        for name in settings.keep_flag:
            if (name := self._spelling(name)) in self.raises:
                self.raises[name] = Flag.DOUBTFUL_REFLECTANCE
        for name in map(self._spelling, settings.reject_flag):
            if self.raises.get(name, 0) < Flag.MASKED_BY_USER:
                self.raises[name] = Flag.MASKED_BY_USER
        if rules.required and not any(name in masks for name in rules.required for masks in self.masks):
            raise ChlaError(
                f"{self.source.path}: has no flag {' or '.join(rules.required)}, so water cannot be told from "
                "the rest. Download or export the product again with its flags."
            )

    def __call__(self, rows: slice, columns: slice) -> np.ndarray:
        """chla's flags in a window, as uint32."""
        stored = self.source.read(self.variables, (rows, columns))
        # Flags come in long runs, so each run is worked out once.
        flat = [_integers(variable, values).ravel() for variable, values in zip(self.variables, stored, strict=True)]
        changes = np.zeros(flat[0].size, bool)
        changes[0] = True
        for values in flat:
            changes[1:] |= values[1:] != values[:-1]
        starts = np.flatnonzero(changes)
        runs = [values[starts] for values in flat]
        flag = np.zeros(len(starts), np.uint32)
        for raised in set(self.raises.values()):
            where = self._any(runs, [name for name, rule in self.raises.items() if rule is raised])
            if raised is Flag.LAND:
                where &= ~self._any(runs, self.rules.not_land)
            flag |= where * raised.bits
        if self.rules.required:
            # No flag at all is the fill around a swath that was put on a grid.
            flag |= np.logical_and.reduce([values == 0 for values in runs]) * Flag.NO_REFLECTANCE.bits
            flag |= (is_clear(flag) & ~self._any(runs, self.rules.required)) * self.rules.otherwise.bits
        return np.repeat(flag, np.diff(starts, append=flat[0].size)).reshape(stored[0].shape)

    def product_flags(self) -> dict[str, xr.Variable]:
        """The flag variables as integers. Their `rejected` attribute lists the flags that blank a pixel."""
        blanking = [name for name, rule in self.raises.items() if rule >= Flag.MASKED_BY_USER and rule is not Flag.LAND]
        return {
            variable.name: lazy_variable(
                partial(_read_integers, variable),
                (variable.shape[0], variable.shape[1]),
                _integer_type(variable),
                {
                    "flag_meanings": " ".join(masks),
                    "flag_masks": np.array(list(masks.values())),
                    "rejected": " ".join(name for name in masks if name in blanking),
                },
            )
            for variable, masks in zip(self.variables, self.masks, strict=True)
            if variable.name != "flag"
        }

    def _any(self, stored: list[np.ndarray], names: Sequence[str]) -> np.ndarray:
        found = np.zeros(stored[0].shape, bool)
        for values, masks in zip(stored, self.masks, strict=True):
            if bits := [masks[name] for name in names if name in masks]:
                found |= (values & np.bitwise_or.reduce(bits)) != 0
        return found

    def _spelling(self, name: str) -> str:
        known = {flag.lower(): flag for names in [self.rules.raises, *self.masks] for flag in names}
        if name.lower() not in known:
            close = get_close_matches(name.lower(), known, n=1)
            remedy = f"Did you mean {known[close[0]]}?" if close else f"It has: {' '.join(known.values())}."
            raise ChlaError(f"{self.source.path}: has no flag called {name}. {remedy}")
        return known[name.lower()]


def _masks_by_name(variable: Variable, usual_bits: Mapping[str, int]) -> dict[str, np.integer]:
    meanings = variable.attributes.get("flag_meanings", "")
    names = meanings.split() if isinstance(meanings, str) else [str(name) for name in np.atleast_1d(meanings)]
    masks, dtype = np.atleast_1d(variable.attributes.get("flag_masks", [])), _integer_type(variable)
    if len(names) != len(masks) or not (names or usual_bits) or {masks.dtype.kind, dtype.kind} - set("iuf"):
        raise ChlaError(
            f"{variable.source.path}: {variable.name} is not an integer variable with matching flag_masks and "
            "flag_meanings. Use the product as its processor wrote it."
        )
    declared = dict(zip(names, masks.astype(dtype), strict=True))
    usual = {name: np.uint64(1 << bit).astype(dtype) for name, bit in usual_bits.items()}
    return {name: mask for name, mask in usual.items() if mask not in declared.values()} | declared


def _integer_type(variable: Variable) -> np.dtype:
    return np.dtype(np.int64) if variable.dtype.kind == "f" else variable.dtype.newbyteorder("=")


def _read_integers(variable: Variable, rows: slice, columns: slice) -> np.ndarray:
    return _integers(variable, variable.stored(rows, columns))


def _integers(variable: Variable, stored: np.ndarray) -> np.ndarray:
    """Flags as integers. A GeoTIFF stack, or xarray's decoding, may have made floats of them."""
    if stored.dtype.kind != "f":
        return stored.astype(_integer_type(variable), copy=False)
    known = np.where(np.isnan(stored) | (stored == variable.number("_FillValue")), 0, stored)
    if (np.abs(known) > 2.0 ** (np.finfo(stored.dtype).nmant + 1)).any() or (known != np.rint(known)).any():
        raise ChlaError(
            f"{variable.source.path}: {variable.name} has lost flags, as it was made {stored.dtype} or averaged. "
            "Keep it an integer (in xarray, open with mask_and_scale=False), and resample by nearest neighbour."
        )
    return known.astype(np.int64)
