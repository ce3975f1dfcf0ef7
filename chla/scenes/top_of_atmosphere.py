"""Reflectance at the top of the atmosphere, and the angles, air and gases through which it was seen."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from itertools import chain

import numpy as np

from chla.atmosphere import BAND_CONSTANTS
from chla.bands import CONDITIONS, LEVEL1_BANDS
from chla.parallel import in_threads_if_large
from chla.scenes.datasets import RawDataset, refuse_rounded
from chla.scenes.positions import TiePoints, tie_lattice
from chla.scenes.rasters import Raster, RawArray, Window, decoded_bands, files_kept_open, tiles
from chla.scenes.search import UnusableSceneError

# As EUMETSAT and SNAP, Sentinel Hub, ACOLITE and POLYMER, and l2gen call them. Azimuths look away from the pixel.
_NAMES = {
    "sza": ("SZA", "sza", "solz"),
    "vza": ("OZA", "VZA", "vza", "senz"),
    "sun_azimuth": ("SAA", "saa", "sola"),
    "view_azimuth": ("OAA", "VAA", "vaa", "sena"),
    "raa": ("raa",),
    "ozone": ("total_ozone", "TOTAL_COLUMN_OZONE"),
    "water_vapour": ("total_columnar_water_vapour", "TOTAL_COLUMN_WATER_VAPOUR"),
    "sea_level_pressure": ("sea_level_pressure",),
    "altitude": ("altitude",),
}
# The two bands that give the spectrum's slope at each. No pair spans a gas's absorption or the red edge's foot.
_SLOPE_BANDS = {
    400: (400, 412), 412: (400, 443), 443: (412, 490), 490: (443, 510), 510: (490, 560), 560: (510, 620),
    620: (560, 665), 665: (620, 674), 674: (665, 681), 681: (674, 709), 709: (681, 754), 754: (754, 779),
    779: (754, 865), 865: (779, 885), 885: (865, 885),
}  # fmt: skip
_MAX_SMILE_NM = 3.0  # Real detectors lie within about 1.5 nm of their band's centre.
_MAX_SUN_ZENITH = 85.0
_LOWEST_LAKE_M = -450.0  # Anything lower is the sea bed.
_STRIP_PIXELS = 1 << 16  # The passes over a strip find it in the processor's cache.


class ToaReflectance:
    """Gives some bands in a window, shape (bands, rows, columns), from radiance or from reflectance.

    Each of OLCI's detectors sees a slightly different wavelength, the smile. Where the product states them, values
    are moved to the band's centre along the slope between neighbouring bands.
    """

    def __init__(
        self, dataset: RawDataset, bands: Mapping[int, RawArray], is_radiance: bool, sun_zenith: Raster | None
    ) -> None:
        first = next(iter(bands.values()))
        self._bands = bands
        self._sun_zenith = sun_zenith if is_radiance else None
        self._flux = _DetectorValues(dataset, "solar_flux", first.shape)
        self._wavelength = _DetectorValues(dataset, "lambda0", first.shape)
        if is_radiance and not (sun_zenith and bands.keys() <= set(self._flux.bands)):
            refuse_rounded(dataset.source, first)
            lacking = "the solar flux" if sun_zenith else "the sun's angle at its pixels"
            remedy = "Give the whole product, or a subset from SNAP with its solar_flux bands and tie-point grids."
            raise UnusableSceneError(dataset.source, f"is Level-1 radiance without {lacking}", remedy)

    def __call__(self, bands: Sequence[int], window: Window) -> np.ndarray:
        smiling = [band for band in _SLOPE_BANDS if band in bands and band in self._wavelength.bands]
        pairs = {band: _SLOPE_BANDS[band] for band in smiling if self._bands.keys() >= set(_SLOPE_BANDS[band])}
        needed = list(dict.fromkeys(chain(bands, *pairs.values())))
        with files_kept_open():
            rhot = decoded_bands(self._bands, needed, window)
            if self._sun_zenith:
                _divide_by_sunlight(rhot, self._sun_zenith(window), *self._flux.read(needed, window))
            if pairs:
                _correct_smile(dict(zip(needed, rhot, strict=True)), pairs, *self._wavelength.read(list(pairs), window))
        return rhot[: len(bands)] if len(set(bands)) == len(bands) else rhot[[needed.index(band) for band in bands]]


def _divide_by_sunlight(radiance: np.ndarray, sun_zenith: np.ndarray, flux: np.ndarray, detector: np.ndarray) -> None:
    """pi L / (F cos SZA), in place. The flux F is that of the day's distance from the sun already."""
    flux[flux <= 0] = np.nan

    def divide(strip: Window) -> None:
        slant = math.pi / np.cos(sun_zenith[strip] * (math.pi / 180))
        slant[sun_zenith[strip] >= _MAX_SUN_ZENITH] = np.nan
        for values, band_flux in zip(radiance[:, *strip], flux, strict=True):
            values *= slant
            values /= band_flux.take(detector[strip], mode="clip")

    _in_strips(divide, detector)


def _correct_smile(
    rhot: Mapping[int, np.ndarray], pairs: Mapping[int, tuple[int, int]], wavelength: np.ndarray, detector: np.ndarray
) -> None:
    """In place. `wavelength` becomes the way to each band's centre, as a share of that between its `pairs`."""
    for values, (band, (lower, upper)) in zip(wavelength, pairs.items(), strict=True):
        shift = BAND_CONSTANTS[band].centre_nm - values
        span = BAND_CONSTANTS[upper].centre_nm - BAND_CONSTANTS[lower].centre_nm
        values[...] = np.where(np.abs(shift) < _MAX_SMILE_NM, shift / span, 0)

    def correct(strip: Window) -> None:
        changes = [rhot[upper][strip] - rhot[lower][strip] for lower, upper in pairs.values()]
        for band, change, share in zip(pairs, changes, wavelength, strict=True):
            change *= share.take(detector[strip], mode="clip")
            np.copyto(change, 0, where=np.isnan(change))  # A band keeps its value if its neighbour has none.
            rhot[band][strip] += change

    _in_strips(correct, detector)


def _in_strips(work: Callable[[Window], None], raster: np.ndarray) -> None:
    width = raster.shape[1]
    in_threads_if_large(work, tiles(raster.shape, (math.ceil(_STRIP_PIXELS / width), width)), raster.size)


class _DetectorValues:
    """What differs by band and detector. EUMETSAT gives a table and each pixel's detector, and SNAP a raster a band."""

    def __init__(self, dataset: RawDataset, name: str, shape: tuple[int, ...]) -> None:
        rasters = dataset.numbered(rf"{name}_band_(\d\d?)", LEVEL1_BANDS)
        self._rasters = {band: dataset.array(raster, shape) for band, raster in rasters.items()}
        self._detector = None
        self.bands = list(rasters)
        table = dataset.arrays.get(name)
        if table is not None and table.shape[:-1] == (len(LEVEL1_BANDS),) and "detector_index" in dataset:
            self._stored_table = table
            self._detector = dataset.array("detector_index", shape)
            self.bands = list(LEVEL1_BANDS.values())

    @cached_property
    def _table(self) -> np.ndarray:
        """Fill, and any other number that is no detector's, is clipped to a column of NaN at either end."""
        return np.pad(self._stored_table.decoded(), ((0, 0), (1, 1)), constant_values=np.nan)

    def read(self, bands: Sequence[int], window: Window) -> tuple[np.ndarray, np.ndarray]:
        """A table with a row for each band, and each pixel's column of it, shape (rows, columns)."""
        if self._detector is None:
            table = decoded_bands(self._rasters, bands, window).reshape(len(bands), -1)
            return table, np.arange(table.shape[1]).reshape(window.shape)
        detector = np.nan_to_num(self._detector.packed(window), nan=-1) + 1
        return self._table[[self.bands.index(band) for band in bands]], detector.astype(np.intp)


def conditions_in(dataset: RawDataset, shape: tuple[int, ...], trusts_tie_points: bool) -> dict[str, Raster]:
    """Those of `chla.bands.CONDITIONS` that a dataset gives."""
    found: dict[str, RawArray] = {}
    for quantity, names in _NAMES.items():
        for variable in (dataset.arrays[name] for name in names if name in dataset):
            if variable.shape == shape or (trusts_tie_points and tie_lattice(variable, shape)):
                found.setdefault(quantity, variable)
    for name, units in CONDITIONS.items():  # Others use these names too, in other units.
        namesake = dataset.arrays.get(name)
        if namesake is not None and namesake.shape == shape and namesake.attrs.get("units") == units:
            found.setdefault(name, namesake)

    rasters = {name: _at_pixels(variable.decoded, variable, shape) for name, variable in found.items()}
    angles = [found[name] for name in ("sun_azimuth", "view_azimuth", "vza") if name in found]
    if len(angles) == 3 and len({angle.shape for angle in angles}) == 1:
        rasters["raa"] = partial(_relative_azimuth, _at_pixels(partial(_view_direction, angles), angles[0], shape))
    # Without the altitude no pressure is given, as that of the sea is an eighth too high for a lake at 1,000 m.
    if "sea_level_pressure" in found and "altitude" in found:
        rasters["pressure"] = partial(_pressure, rasters["sea_level_pressure"], rasters["altitude"])
    return {name: rasters[name] for name in CONDITIONS if name in rasters}


def _at_pixels(read: Callable[..., np.ndarray], grid: RawArray, shape: tuple[int, ...]) -> Raster:
    """`read` gives a window of what lies on `grid`, or all of it. If that is of tie points, they are interpolated."""
    lattice = None if grid.shape == shape else tie_lattice(grid, shape)
    return TiePoints(*lattice, read) if lattice else read


def _view_direction(angles: Sequence[RawArray], window: Window | None = None) -> np.ndarray:
    """The direction to the satellite, shape (2, rows, columns): its parts towards the sun, and across.

    This is what is interpolated, as azimuths jump at 180 degrees and the satellite's flips where it is overhead.
    """
    sun_azimuth, view_azimuth, view_zenith = (np.radians(angle.decoded(window)) for angle in angles)
    difference = view_azimuth - sun_azimuth
    length = np.sin(view_zenith) + 1e-6  # Even straight overhead it keeps its azimuth.
    return np.stack([length * np.cos(difference), length * np.sin(difference)])


def _relative_azimuth(view_direction: Raster, window: Window) -> np.ndarray:
    towards, across = view_direction(window)
    length = np.sqrt(towards * towards + across * across + 1e-30)
    return np.arccos(towards / length) * (180 / math.pi)  # `arctan2` takes three times as long.


def _pressure(at_sea_level: Raster, altitude: Raster, window: Window) -> np.ndarray:
    """In hPa at the pixel's altitude, by the standard atmosphere."""
    height = altitude(window)
    height[~(height > _LOWEST_LAKE_M)] = 0
    return at_sea_level(window) * (1 - 0.0065 / 288.15 * height) ** 5.255
