"""What reflectance shows without any model: the cyanobacteria index, and true colour."""

from collections.abc import Collection, Mapping

import numpy as np

from chla.arrays import Array, library_of
from chla.atmosphere import rayleigh_corrected
from chla.bands import CONDITIONS, bands_in, rhot_names, rrs_names
from chla.flags import Flag, has

_INDEX_BANDS = (443, 490, 560, 620, 665, 681, 709, 754, 865, 885)
_RED_GREEN_BLUE = (665, 560, 490)
_MAX_COLOUR_OFFSET_NM = 50
_HALF_BRIGHT = 0.08  # The reflectance that is drawn mid-grey. Water is far darker, and cloud far brighter.
#: For pixels without a reflectance, after grey. The last that applies is seen.
_PLAIN_COLOURS = {
    Flag.LAND: (150, 135, 110),
    Flag.CLOUD | Flag.ICE: (235, 235, 235),
    Flag.POSSIBLE_SURFACE_BLOOM: (230, 30, 140),
}


def index_inputs(available: Collection[str]) -> list[str]:
    """The inputs that the cyanobacteria index takes. Empty if a band is missing."""
    return _with_conditions(rhot_names(_INDEX_BANDS), available)


def cyanobacteria_index(inputs: Mapping[str, Array]) -> Array:
    """CIcyano, with the constants and tests of NASA's l2gen for OLCI, from `index_inputs` of any one shape.

    It is the depth of the trough at 681 nm, where other algae fluoresce and cyanobacteria hardly do (Wynne et al.
    2008), in water that also shows phycocyanin's absorption at 620 nm (Lunetta et al. 2015). Elsewhere it is 0.
    """
    rho = dict(zip(_INDEX_BANDS, rayleigh_corrected(inputs, _INDEX_BANDS), strict=True))
    rho[681] = 0.99 * rho[681]  # This and the factor below make OLCI's index agree with that of MERIS.
    index = -1.052 * _height(rho, 665, 681, 709)
    is_shore_light = _height(rho, 681, 709, 754) < 0  # Leaves raise 709 nm too, but 754 nm more.
    is_muddy = _height(rho, 560, 620, 665) > 0
    lacks_phycocyanin = _height(rho, 620, 665, 681) < 0
    is_detected = (index > 0) & ~(is_shore_light | is_muddy | lacks_phycocyanin | _is_clear_water(rho))
    return index * is_detected + 0 * sum(rho.values())  # NaN where any band is.


def _height(rho: Mapping[int, Array], before: int, band: int, after: int) -> Array:
    """How far a band lies above the straight line between two others."""
    return rho[band] - rho[before] - (rho[after] - rho[before]) * ((band - before) / (after - before))


def _is_clear_water(rho: Mapping[int, Array]) -> Array:
    """Water with little attenuation and no green peak, where a trough at 681 nm is an error."""
    library = library_of(rho[443])
    blue = (rho[443] + rho[490]) / 2 - rho[885]
    red = (rho[620] + rho[665]) / 2 - rho[885]
    attenuates_little = 0.7 * library.maximum(red, rho[709] - rho[885]) < 0.25 * blue
    is_dark_in_infrared = (rho[865] <= rho[490]) | (rho[865] <= rho[665]) | (rho[865] <= rho[709])
    is_clear = attenuates_little & is_dark_in_infrared & (_height(rho, 443, 560, 620) < 0.01)
    return library.where((blue > 0) & (red > 0), is_clear, rho[885] < 0.005)


def colour_inputs(available: Collection[str]) -> list[str]:
    """The inputs of a picture, red first. Rrs shows only the water, so it is the second choice."""
    at_the_top = _with_conditions(rhot_names(_RED_GREEN_BLUE), available)
    bands = bands_in(available, "Rrs")
    if at_the_top or not bands:
        return at_the_top
    nearest = {wanted: min(bands, key=lambda band: abs(band - wanted)) for wanted in _RED_GREEN_BLUE}
    has_colours = all(abs(band - wanted) <= _MAX_COLOUR_OFFSET_NM for wanted, band in nearest.items())
    return rrs_names(nearest.values()) if has_colours else []


def true_colour(inputs: Mapping[str, np.ndarray], flag: np.ndarray) -> np.ndarray:
    """Red, green and blue as uint8 of shape (rows, columns, 3), on one scale for all scenes. Only blanks are 0."""
    names = colour_inputs(inputs)
    if not names:
        return np.zeros((*flag.shape, 3), np.uint8)
    if bands_in(names, "rhot"):
        reflectance = np.stack(rayleigh_corrected(inputs, _RED_GREEN_BLUE))
    else:  # What a processor gives for the water under cloud or land means nothing.
        reflectance = np.pi * np.stack([inputs[name] for name in names])
        reflectance[:, has(flag, Flag.LAND | Flag.CLOUD | Flag.ICE)] = np.nan
    light = np.fmin(np.fmax(reflectance, 0), 2)
    colour = (1 + 254 * light / (light + _HALF_BRIGHT)).astype(np.uint8)
    return np.moveaxis(colour * np.isfinite(reflectance).all(0), 0, -1)


def paint_blanks(picture: np.ndarray, flag: np.ndarray) -> None:
    """Give the blanks of `true_colour` plain colours, which say what the final flags do."""
    is_blank = picture[..., 0] == 0
    kind = np.zeros(flag.shape, np.uint8)
    for number, reasons in enumerate(_PLAIN_COLOURS, 1):
        kind[has(flag, reasons)] = number
    plain = np.array([(110, 110, 110), *_PLAIN_COLOURS.values()], np.uint8)
    np.copyto(picture, plain.take(kind, axis=0), where=is_blank[..., None])


def rgb_of(packed: np.ndarray) -> np.ndarray:
    """A view of shape (rows, columns, 3) of colours that are packed as uint32, which is far quicker to resample."""
    return packed[..., None].view(np.uint8)[..., :3]


def _with_conditions(names: list[str], available: Collection[str]) -> list[str]:
    if not all(name in available for name in names):
        return []
    return [*names, *(name for name in CONDITIONS if name in available)]
