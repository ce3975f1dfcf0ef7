"""Cautions that come from the water's surface and its surroundings: shores and surface blooms."""

from collections.abc import Sequence

import numpy as np

from chla.flags import Flag, has

#: Bands, in nm, of the surface bloom test.
BLOOM_BANDS = (665, 709, 754)
#: How far, in pixels, `with_neighbours` looks.
REACH = 5

# Marks a bloom-like spectrum that shore vegetation could also explain, until its neighbours are known.
_LEAFY = np.uint32(1 << 23)
_HIDDEN = Flag.CLOUD | Flag.NO_REFLECTANCE | Flag.BAD_MEASUREMENT | Flag.ICE


def bloom_like(rrs: np.ndarray, bands: Sequence[int]) -> np.ndarray:
    """Whether spectra, shape (bands, ...), have the near-infrared glow of algae at the surface.

    In GLORIA's field spectra this holds for three quarters of those above 300 mg m^-3, and 95% of those
    for which it holds are above 22. All false without `BLOOM_BANDS`.
    """
    if not set(BLOOM_BANDS) <= set(bands):
        return np.zeros(rrs.shape[1:], bool)
    red, edge, infrared = (rrs[list(bands).index(band)] for band in BLOOM_BANDS)
    return (infrared > 0.005) & (infrared > red) & (edge > 1.3 * red)


def mark_blooms(flag: np.ndarray, rrs: np.ndarray, bands: Sequence[int]) -> None:
    """Mark bloom-like water in `flag`, masked or not. `with_neighbours` must follow."""
    where = np.nonzero(bloom_like(rrs, bands) & ~has(flag, Flag.LAND))
    if len(where[0]):
        edge, infrared = (rrs[list(bands).index(band)][where] for band in BLOOM_BANDS[1:])
        flag[where] |= np.where(infrared > edge, _LEAFY, Flag.POSSIBLE_SURFACE_BLOOM.bits)


def with_neighbours(flag: np.ndarray) -> np.ndarray:
    """Flags of a swath, with shores marked and blooms followed into the pixels that may hide them.

    Thick scum is bright, so processors call it cloud or fail on it. Masked water that joins a bloom is
    therefore a possible bloom too. Leaf-like spectra count only away from land, or joined to a bloom.
    """
    land = has(flag, Flag.LAND)
    near_shore = (_grown(land) | has(flag, Flag.NEAR_SHORE)) & ~land
    leafy = (flag & _LEAFY) != 0
    bloom = has(flag, Flag.POSSIBLE_SURFACE_BLOOM) | (leafy & ~near_shore)
    if bloom.any():
        passable = bloom | leafy | (has(flag, _HIDDEN) & ~land)
        for _ in range(REACH - 1):
            bloom = _grown(bloom) & passable
    return (flag & ~_LEAFY) | near_shore * Flag.NEAR_SHORE.bits | bloom * Flag.POSSIBLE_SURFACE_BLOOM.bits


def _grown(mask: np.ndarray) -> np.ndarray:
    """Dilation by a 3 x 3 square; shifts are twenty times faster than SciPy's general filter."""
    tall = mask.copy()
    tall[1:] |= mask[:-1]
    tall[:-1] |= mask[1:]
    wide = tall.copy()
    wide[:, 1:] |= tall[:, :-1]
    wide[:, :-1] |= tall[:, 1:]
    return wide
