"""Finding cloud, ice, glint and land at Level 1, and shores and scum at both.

Unless a name says `rhot`, reflectance here is Rayleigh-corrected: that of the surface, plus haze.
"""

from collections.abc import Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from chla.arrays import Array, library_of
from chla.atmosphere import Air, rayleigh_corrected
from chla.bands import CONDITIONS, rhot_names, rrs_names
from chla.flags import Flag, has, is_clear
from chla.gpu import batches, fetch, turn_with
from chla.parallel import in_threads_if_large

_BANDS = (412, 490, 560, 665, 709, 754, 865, 1020)
#: What `screen` needs. It also uses whichever of `chla.bands.CONDITIONS` it is given.
SCREEN_INPUTS = tuple(rhot_names(_BANDS))

_CLOUD_VEIL = 0.075  # The whiteness from which haze is called cloud.
_THICK_CLOUD_VEIL = 0.15  # From which cloud has a wider edge, and a shadow.
_ICE_VEIL = 0.1
_MIXED_INFRARED = 0.1  # The rise from the visible to 1020 nm of a pixel that is about half land.
_LAND_INFRARED = 0.2
_SHADOW_DIMMING = 0.008  # At 412 nm, against the water around.
_SHADOW_LIMIT = 0.03  # Water that is brighter than this at 412 nm lies in the sun.
_THICK_EDGE_PIXELS = 2
_SHADOW_PIXELS = 8  # How far a cloud 2.4 km high casts its shadow, with the sun at 45 degrees.
#: A pixel's flag depends on no pixel that is further away than this.
SCREEN_REACH = _SHADOW_PIXELS + _THICK_EDGE_PIXELS

_USUAL_WIND_M_S = 5.0

_RRS_INPUTS = rrs_names((665, 709, 754))
_TOA_BANDS = (490, 665, 709, 754, 865, 1020)
#: The inputs of the surface bloom tests. Either those of Rrs or those of the top of the atmosphere are enough.
BLOOM_INPUTS = (*_RRS_INPUTS, *rhot_names(_TOA_BANDS))
#: How far, in pixels, `with_neighbours` looks.
REACH = 5

# Marks a bloom-like spectrum that shore vegetation could also explain, until its neighbours are known.
_LEAFY = np.uint32(1 << 23)
_THICK = np.uint32(1 << 22)  # Likewise marks thick cloud.
_HIDDEN = Flag.CLOUD | Flag.NO_REFLECTANCE | Flag.BAD_MEASUREMENT | Flag.ICE


def screen(inputs: Mapping[str, np.ndarray], flag: np.ndarray, device: str = "cpu") -> np.ndarray:
    """A window's flags, with all that the top of the atmosphere shows added.

    Args:
        inputs: `SCREEN_INPUTS` and any conditions, each of shape (rows, columns).
        flag: What the product says. Pixels of land or with a bad measurement keep their flags.
        device: Where each pixel's own spectrum is tested.
    """
    wanted = ~has(flag, Flag.LAND | Flag.BAD_MEASUREMENT)
    if not wanted.any():
        return flag
    plain_cloud = _plain_cloud(inputs)
    found, violet = _test_pixels(inputs, wanted & ~plain_cloud, device)
    found |= (wanted & plain_cloud) * Flag.CLOUD.bits
    water = wanted & is_clear(found)
    thick_cloud = plain_cloud | ((found & _THICK) != 0)
    leafy = (found & _LEAFY) != 0

    flag = flag | (found & ~(_THICK | _LEAFY))
    bloom = joined_blooms(has(found, Flag.POSSIBLE_SURFACE_BLOOM), leafy, near_shore=grown(has(flag, Flag.LAND)))
    flag[bloom] |= Flag.POSSIBLE_SURFACE_BLOOM.bits
    edge = water & (grown(has(found, Flag.CLOUD)) | grown(thick_cloud, _THICK_EDGE_PIXELS))
    flag[edge] |= (Flag.CLOUD | Flag.CLOUD_EDGE).bits
    shadow = _shadows(violet, water & ~edge, thick_cloud, knows_angles="sza" in inputs)
    flag[shadow] |= (Flag.CLOUD | Flag.CLOUD_SHADOW).bits
    return flag


def _test_pixels(inputs: Mapping[str, np.ndarray], wanted: np.ndarray, device: str) -> tuple[np.ndarray, np.ndarray]:
    """What the wanted pixels' own spectra show, and their reflectance at 412 nm. Both have shape (rows, columns)."""
    flat = {name: np.ravel(inputs[name]) for name in (*SCREEN_INPUTS, *CONDITIONS) if name in inputs}
    found = np.zeros(wanted.size, np.uint32)
    violet = np.zeros(wanted.size, np.float32)
    pixels = np.flatnonzero(wanted)

    def classify(rows: slice) -> None:
        where = pixels[rows]
        with turn_with(np.stack([values.take(where, mode="clip") for values in flat.values()]), device) as values:
            batch = dict(zip(flat, values, strict=True))
            air = Air.of(batch)
            reflectance = dict(zip(_BANDS, air.rayleigh_corrected(batch, _BANDS), strict=True))
            own_flag = _classify(reflectance, air.glint(_USUAL_WIND_M_S))
        found[where] = fetch(own_flag)
        violet[where] = fetch(reflectance[412])

    in_threads_if_large(classify, batches(len(pixels), device), len(pixels))
    return found.reshape(wanted.shape), violet.reshape(wanted.shape)


def _classify(reflectance: Mapping[int, Array], glint: Array) -> Array:
    """Each pixel's flag, from its reflectance by band and the glint that its angles would give."""
    library = library_of(reflectance[490])
    visible = library.minimum(reflectance[490], reflectance[665])
    # Cloud is white, while silt and algae are greener than they are blue. That much is the water's own light.
    own_colour = (reflectance[560] - reflectance[490]).clip(0, np.inf)
    veil = library.minimum(visible, reflectance[865]) - own_colour
    # Water and ice darken towards 1020 nm, cloud hardly does, and land brightens.
    cloud_veil = library.minimum(veil, reflectance[1020] / 0.9)
    infrared_rise = (reflectance[1020] - visible).clip(0, np.inf)

    is_mixed = infrared_rise > _MIXED_INFRARED
    is_bright_land = is_mixed & (infrared_rise > veil)
    is_cloud = (cloud_veil > _CLOUD_VEIL + infrared_rise / 4) & ~is_bright_land
    is_bloom = bloom_like_through_haze(reflectance) & (cloud_veil < _THICK_CLOUD_VEIL)
    tests = {  # The first that holds decides.
        Flag.BAD_MEASUREMENT.bits: ~library.isfinite(sum(reflectance.values())),
        _LEAFY: is_bloom & (reflectance[754] > reflectance[709]),
        Flag.POSSIBLE_SURFACE_BLOOM.bits: is_bloom,
        Flag.ICE.bits: (veil > _ICE_VEIL) & (reflectance[1020] < 0.8 * reflectance[865]),
        Flag.GLINT.bits: is_cloud & (glint > 0.02) & (cloud_veil < _CLOUD_VEIL + 2 * glint),
        Flag.CLOUD.bits | _THICK: is_cloud & (cloud_veil > _THICK_CLOUD_VEIL),
        Flag.CLOUD.bits: is_cloud,
        Flag.LAND.bits: infrared_rise > _LAND_INFRARED,
        (Flag.LAND | Flag.MIXED_PIXEL).bits: is_mixed,
    }
    flag = library.zeros_like(veil, dtype=library.int32)
    for bits, holds in reversed(tests.items()):
        flag = library.where(holds, int(bits), flag)
    return flag


def _plain_cloud(inputs: Mapping[str, np.ndarray]) -> np.ndarray:
    """Cloud so bright that it shows without any correction, over land too."""
    is_white = (inputs["rhot_412"] > 0.33) & (inputs["rhot_665"] > 0.25)
    is_soil = inputs["rhot_665"] > 1.2 * inputs["rhot_490"]
    is_snow = inputs["rhot_1020"] < 0.8 * inputs["rhot_865"]
    return is_white & ~is_soil & ~is_snow


def _shadows(violet: np.ndarray, water: np.ndarray, thick_cloud: np.ndarray, knows_angles: bool) -> np.ndarray:
    """Water near thick cloud that is darker at 412 nm than the water around it, or than air over black water.

    At 412 nm nearly all the light comes from the air, so a shadow shows there whatever the water's own colour.
    """
    shadow = water & (violet < _SHADOW_LIMIT) & grown(thick_cloud, _SHADOW_PIXELS)
    if shadow.any():
        padded = np.pad(np.where(water, violet, np.nan), _SHADOW_PIXELS, constant_values=np.nan)
        squares = sliding_window_view(padded, (2 * _SHADOW_PIXELS + 1,) * 2)
        step = _SHADOW_PIXELS // 2  # Five by five pixels stand for the square.
        around = np.nanmean(squares[:, :, ::step, ::step][shadow], axis=(1, 2))
        shadow[shadow] = violet[shadow] < np.maximum(around - _SHADOW_DIMMING, 0 if knows_angles else -np.inf)
    return shadow


def bloom_like(inputs: Mapping[str, Array]) -> Array:
    """Whether spectra have the near-infrared glow of algae at the surface, by each test that the inputs allow.

    The inputs are NumPy arrays or torch tensors of one shape, which the result has too.
    """
    found = _bloom_like_rrs(inputs)
    if set(rhot_names(_TOA_BANDS)) <= set(inputs):
        corrected = rayleigh_corrected(inputs, _TOA_BANDS)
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
    """Blooms, with the leafy and hidden pixels that join them. Away from the shore, leafy pixels count alone.

    One pixel may be a boat or a fault, and Level 1 may repeat it. So a bloom spreads only from a patch of three.
    """
    bloom = bloom | (leafy & ~near_shore)
    if bloom.any():
        around = sliding_window_view(np.pad(bloom | leafy, 1), (3, 3))
        spread = bloom.copy()
        spread[bloom] = around[bloom].sum(axis=(1, 2)) >= 3
        passable = bloom | leafy | hidden
        for _ in range(REACH - 1):
            spread = grown(spread) & passable
        bloom |= spread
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
