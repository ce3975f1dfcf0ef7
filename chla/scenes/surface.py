"""Cautions that come from the water's surface and its surroundings: shores and surface blooms."""

from collections.abc import Mapping

import numpy as np

from chla.arrays import Array
from chla.atmosphere import Air
from chla.bands import rhot_names, rrs_names
from chla.flags import Flag, has

_RRS_INPUTS = rrs_names((665, 709, 754))
_TOA_BANDS = (490, 665, 709, 754, 865, 1020)
#: The inputs of the surface bloom tests. Either those of Rrs or those of the top of the atmosphere are enough.
BLOOM_INPUTS = (*_RRS_INPUTS, *rhot_names(_TOA_BANDS))
#: How far, in pixels, `with_neighbours` looks.
REACH = 5

# Marks a bloom-like spectrum that shore vegetation could also explain, until its neighbours are known.
_LEAFY = np.uint32(1 << 23)
_HIDDEN = Flag.CLOUD | Flag.NO_REFLECTANCE | Flag.BAD_MEASUREMENT | Flag.ICE


def bloom_like(inputs: Mapping[str, Array]) -> Array:
    """Whether spectra have the near-infrared glow of algae at the surface, by each test that the inputs allow.

    The inputs are NumPy arrays or torch tensors of one shape, which the result has too.
    """
    found = _bloom_like_rrs(inputs)
    if set(rhot_names(_TOA_BANDS)) <= set(inputs):
        corrected = Air.of(inputs).rayleigh_corrected(inputs, _TOA_BANDS)
        found = found | bloom_like_through_haze(dict(zip(_TOA_BANDS, corrected, strict=True)))
    return found


def _bloom_like_rrs(inputs: Mapping[str, Array]) -> Array:
    """In GLORIA this holds for three quarters of spectra above 300 mg m^-3. 95% of those it picks are above 22."""
    if not set(_RRS_INPUTS) <= set(inputs):
        return next(iter(inputs.values())) > np.inf  # All false, in the inputs' shape and library.
    red, edge, infrared = (inputs[name] for name in _RRS_INPUTS)
    return (infrared > 0.005) & (infrared > red) & (edge > 1.3 * red)


def bloom_like_through_haze(reflectance: Mapping[int, Array]) -> Array:
    """The same test on Rayleigh-corrected reflectance by band, which still holds haze and light from the shore.

    Leaves brighten from 754 to 865 nm and stay bright at 1020 nm. Algae lie in water, which absorbs ever more there.
    """
    red = reflectance[665]
    has_red_edge = (reflectance[709] > red + 0.02) & (reflectance[709] > 1.2 * red) & (reflectance[754] > red)
    infrared = reflectance[865]
    falls_to_1020 = (reflectance[1020] < 0.88 * infrared) & (reflectance[754] > 0.92 * infrared)
    is_wet = falls_to_1020 | (reflectance[754] > 1.08 * infrared)
    is_under_cloud = (reflectance[490] > 0.2) & (red > 0.2)
    return has_red_edge & is_wet & ~is_under_cloud


def mark_blooms(flag: np.ndarray, inputs: Mapping[str, np.ndarray]) -> None:
    """Mark water whose Rrs is bloom-like in `flag`, masked or not. `with_neighbours` must follow.

    Blooms at the top of the atmosphere need no marking here, because the screen has done it.
    """
    where = np.nonzero(_bloom_like_rrs(inputs) & ~has(flag, Flag.LAND))
    if len(where[0]):
        is_leafy = inputs["Rrs_754"][where] > inputs["Rrs_709"][where]
        flag[where] |= np.where(is_leafy, _LEAFY, Flag.POSSIBLE_SURFACE_BLOOM.bits)


def with_neighbours(flag: np.ndarray) -> np.ndarray:
    """Flags of a swath, with shores marked and blooms followed into the pixels that may hide them.

    Thick scum is bright, so processors call it cloud or fail on it. Masked water that joins a bloom is
    therefore a possible bloom too.
    """
    land = has(flag, Flag.LAND)
    near_shore = (grown(land) | has(flag, Flag.NEAR_SHORE)) & ~land
    leafy = (flag & _LEAFY) != 0
    hidden = has(flag, _HIDDEN) & ~land
    bloom = joined_blooms(has(flag, Flag.POSSIBLE_SURFACE_BLOOM), leafy, near_shore, hidden)
    return (flag & ~_LEAFY) | near_shore * Flag.NEAR_SHORE.bits | bloom * Flag.POSSIBLE_SURFACE_BLOOM.bits


def joined_blooms(
    bloom: np.ndarray, leafy: np.ndarray, near_shore: np.ndarray, hidden: np.ndarray | bool = False
) -> np.ndarray:
    """Blooms, with the leafy and hidden pixels that join them. Away from the shore, leafy pixels count alone."""
    bloom = bloom | (leafy & ~near_shore)
    if bloom.any():
        passable = bloom | leafy | hidden
        for _ in range(REACH - 1):
            bloom = grown(bloom) & passable
    return bloom


def grown(mask: np.ndarray, pixels: int = 1) -> np.ndarray:
    """Dilation by a square. Shifts are twenty times faster than SciPy's general filter."""
    for _ in range(pixels):
        tall = mask.copy()
        tall[1:] |= mask[:-1]
        tall[:-1] |= mask[1:]
        mask = tall.copy()
        mask[:, 1:] |= tall[:, :-1]
        mask[:, :-1] |= tall[:, 1:]
    return mask
