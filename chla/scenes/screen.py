"""Finding cloud, ice, glint, land and scum at the top of the atmosphere. docs/screening.md explains each test.

Unless a name says `rhot`, reflectance here is Rayleigh-corrected: that of the surface, plus haze.
"""

import itertools
from collections.abc import Mapping
from enum import IntEnum

import numpy as np

from chla.atmosphere import Air
from chla.bands import CONDITIONS, rhot_names
from chla.flags import Flag, has
from chla.scenes.surface import bloom_like_through_haze, grown, joined_blooms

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

_SLOPE_VARIANCE = 0.003 + 0.00512 * 5  # Of waves in a wind of 5 m/s (Cox and Munk 1954).
_BATCH_PIXELS = 32768  # The arrays of a batch stay in the processor's cache.


class _Cover(IntEnum):
    """What a pixel's own spectrum shows. Where several tests hold, the highest wins."""

    UNTESTED = 0
    WATER = 1
    MIXED = 2
    LAND = 3
    THIN_CLOUD = 4
    THICK_CLOUD = 5
    GLINT = 6
    ICE = 7
    BLOOM = 8
    LEAFY_BLOOM = 9
    NO_VALUE = 10


_FLAG_BY_COVER = {
    _Cover.MIXED: Flag.LAND | Flag.MIXED_PIXEL,
    _Cover.LAND: Flag.LAND,
    _Cover.THIN_CLOUD: Flag.CLOUD,
    _Cover.THICK_CLOUD: Flag.CLOUD,
    _Cover.GLINT: Flag.GLINT,
    _Cover.ICE: Flag.ICE,
    _Cover.NO_VALUE: Flag.BAD_MEASUREMENT,
}
_FLAG_TABLE = np.array([_FLAG_BY_COVER.get(cover, 0) for cover in _Cover], np.uint32)


def screen(inputs: Mapping[str, np.ndarray], flag: np.ndarray) -> np.ndarray:
    """A window's flags, with all that the top of the atmosphere shows added.

    Args:
        inputs: `SCREEN_INPUTS` and any conditions, each of shape (rows, columns).
        flag: What the product says. Pixels of land or with a bad measurement keep their flags.
    """
    wanted = ~has(flag, Flag.LAND | Flag.BAD_MEASUREMENT)
    plain_cloud = _plain_cloud(inputs)
    cover, violet = _covers(inputs, wanted & ~plain_cloud)
    cover[wanted & plain_cloud] = _Cover.THICK_CLOUD
    flag = flag | _FLAG_TABLE.take(cover)
    land = has(flag, Flag.LAND)

    bloom = cover == _Cover.BLOOM.value
    leafy = cover == _Cover.LEAFY_BLOOM.value
    water = (cover == _Cover.WATER.value) | bloom | leafy
    flag[joined_blooms(bloom, leafy, near_shore=grown(land))] |= Flag.POSSIBLE_SURFACE_BLOOM.bits
    if not water.any():
        return flag

    thick_cloud = (cover == _Cover.THICK_CLOUD.value) | plain_cloud
    edge = water & (grown(cover == _Cover.THIN_CLOUD.value) | grown(thick_cloud, _THICK_EDGE_PIXELS))
    flag[edge] |= (Flag.CLOUD | Flag.CLOUD_EDGE).bits
    shadow = _shadows(violet, water & ~edge, thick_cloud, knows_angles="sza" in inputs)
    flag[shadow] |= (Flag.CLOUD | Flag.CLOUD_SHADOW).bits
    return flag


def _covers(inputs: Mapping[str, np.ndarray], wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The `_Cover` of the wanted pixels, and their reflectance at 412 nm. Both have shape (rows, columns)."""
    flat = {name: np.ravel(inputs[name]) for name in (*SCREEN_INPUTS, *CONDITIONS) if name in inputs}
    cover = np.zeros(wanted.size, np.uint8)
    violet = np.zeros(wanted.size, np.float32)
    pixels = np.flatnonzero(wanted)
    for start in range(0, len(pixels), _BATCH_PIXELS):
        where = pixels[start : start + _BATCH_PIXELS]
        batch = {name: values.take(where) for name, values in flat.items()}
        air = Air.of(batch)
        reflectance = dict(zip(_BANDS, air.rayleigh_corrected(batch, _BANDS), strict=True))
        cover[where] = _classify(reflectance, _glint(air))
        violet[where] = reflectance[412]
    return cover.reshape(wanted.shape), violet.reshape(wanted.shape)


def _classify(reflectance: Mapping[int, np.ndarray], glint: np.ndarray) -> np.ndarray:
    """Each pixel's `_Cover`, from its reflectance by band and the glint that its angles would give."""
    visible = np.minimum(reflectance[490], reflectance[665])
    # Cloud is white, while silt and algae are greener than they are blue. That much is the water's own light.
    own_colour = np.maximum(reflectance[560] - reflectance[490], 0)
    veil = np.minimum(visible, reflectance[865]) - own_colour
    # Water and ice darken towards 1020 nm, cloud hardly does, and land brightens.
    cloud_veil = np.minimum(veil, reflectance[1020] / 0.9)
    infrared_rise = np.maximum(reflectance[1020] - visible, 0)

    is_mixed = infrared_rise > _MIXED_INFRARED
    is_bright_land = is_mixed & (infrared_rise > veil)
    is_cloud = (cloud_veil > _CLOUD_VEIL + infrared_rise / 4) & ~is_bright_land
    is_bloom = bloom_like_through_haze(reflectance)
    tests = {
        _Cover.MIXED: is_mixed,
        _Cover.LAND: infrared_rise > _LAND_INFRARED,
        _Cover.THIN_CLOUD: is_cloud,
        _Cover.THICK_CLOUD: is_cloud & (cloud_veil > _THICK_CLOUD_VEIL),
        _Cover.GLINT: is_cloud & (glint > 0.02) & (cloud_veil < _CLOUD_VEIL + 2 * glint),
        _Cover.ICE: (veil > _ICE_VEIL) & (reflectance[1020] < 0.8 * reflectance[865]),
        _Cover.BLOOM: is_bloom & (cloud_veil < _THICK_CLOUD_VEIL),
        _Cover.NO_VALUE: ~np.isfinite(sum(reflectance.values())),
    }
    tests[_Cover.LEAFY_BLOOM] = tests[_Cover.BLOOM] & (reflectance[754] > reflectance[709])
    cover = np.full(veil.shape, _Cover.WATER, np.uint8)
    for kind, holds in tests.items():
        np.maximum(cover, holds * np.uint8(kind), out=cover)
    return cover


def _glint(air: Air) -> np.ndarray:
    """The reflectance of the sun's image in waves, each of which mirrors 2.2% of the light."""
    cosines = air.sun_cosine + air.view_cosine
    tilt_secant_squared = 2 * (1 - air.scattering_cosine) / cosines**2
    share_of_waves = np.exp((1 - tilt_secant_squared) / _SLOPE_VARIANCE) / _SLOPE_VARIANCE
    return 0.022 * share_of_waves * tilt_secant_squared**2 / (4 * air.sun_cosine * air.view_cosine)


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
        where = np.flatnonzero(shadow)
        around = _mean_around(np.where(water, violet, np.nan), where)
        darkest_in_sun = np.maximum(around - _SHADOW_DIMMING, 0 if knows_angles else -np.inf)
        shadow.flat[where] = violet.take(where) < darkest_in_sun
    return shadow


def _mean_around(values: np.ndarray, where: np.ndarray) -> np.ndarray:
    """The mean of the values that are not NaN, on a lattice of 5 x 5 pixels around each of some flat indexes."""
    padded = np.pad(values, _SHADOW_PIXELS, constant_values=np.nan)
    rows, columns = np.divmod(where, values.shape[1])
    corners = rows * padded.shape[1] + columns
    total = np.zeros(len(where), np.float32)
    count = np.zeros(len(where), np.uint8)
    for down, across in itertools.product(range(0, 2 * _SHADOW_PIXELS + 1, _SHADOW_PIXELS // 2), repeat=2):
        neighbours = padded.take(corners + (down * padded.shape[1] + across))
        is_known = ~np.isnan(neighbours)
        total += np.where(is_known, neighbours, 0)
        count += is_known
    return total / count
