"""Reflectance at the top of the atmosphere, and the angles, air and gases through which it was seen."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import chain

import numpy as np
import xarray as xr

from chla.atmosphere import BAND_CONSTANTS
from chla.bands import CONDITIONS, LEVEL1_BANDS
from chla.parallel import in_threads_if_large
from chla.scenes.datasets import refuse_rounded, variable_of
from chla.scenes.positions import Geolocation, TiePoints, has_stale_tie_points, tie_lattice
from chla.scenes.processors import by_band, numbered
from chla.scenes.rasters import Raster, decode_bands, decoded, files_kept_open
from chla.scenes.scene import UnusableSceneError, source_of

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
_ALL_BANDS = list(LEVEL1_BANDS.values())
_MAX_SMILE_NM = 3.0  # Real detectors lie within about 1.5 nm of their band's centre.
_MAX_SUN_ZENITH = 85.0
_LOWEST_LAKE_M = -450.0  # Anything lower is the sea bed.
_STRIP_PIXELS = 1 << 14  # All bands of so many fit in the CPU's cache.
_Detectors = np.ndarray | None


class ToaReflectance:
    """A `Stack` of reflectance at the top of the atmosphere, from radiance or from reflectance.

    Each of OLCI's detectors sees a slightly different wavelength, the smile. Where the product states them, values
    are moved to the band's centre along the slope between neighbouring bands.
    """

    def __init__(
        self, dataset: xr.Dataset, bands: Mapping[int, xr.Variable], is_radiance: bool, sun_zenith: Raster | None
    ) -> None:
        first = next(iter(bands.values()))
        self._bands = bands
        self._sun_zenith = sun_zenith if is_radiance else None
        self._flux = _DetectorValues(dataset, "solar_flux", first.shape)
        self._wavelength = _DetectorValues(dataset, "lambda0", first.shape)
        if is_radiance and not (sun_zenith and self._flux.bands >= bands.keys()):
            refuse_rounded(source_of(dataset), first)
            lacking = "the solar flux" if sun_zenith else "the sun's angle at its pixels"
            remedy = "Give the whole product, or a subset from SNAP with its solar_flux bands and tie-point grids."
            raise UnusableSceneError(source_of(dataset), f"is Level-1 radiance without {lacking}", remedy)

    def __call__(self, bands: Sequence[int], rows: slice, columns: slice, out: np.ndarray) -> None:
        smiling = [band for band in _SLOPE_BANDS if band in bands and band in self._wavelength.bands]
        pairs = {band: _SLOPE_BANDS[band] for band in smiling if self._bands.keys() >= set(_SLOPE_BANDS[band])}
        needed = list(dict.fromkeys(chain(bands, *pairs.values())))
        rhot = out if needed == list(bands) else np.empty((len(needed), *out.shape[1:]), np.float32)
        with files_kept_open():
            decode_bands(self._bands, 1.0, needed, rows, columns, rhot)
            if self._sun_zenith:
                _divide_by_sunlight(rhot, self._sun_zenith(rows, columns), *self._flux.read(needed, rows, columns))
            if pairs:
                layers = dict(zip(needed, rhot, strict=True))
                _correct_smile(layers, pairs, *self._wavelength.read(list(pairs), rows, columns))
        if rhot is not out:
            out[...] = rhot[[needed.index(band) for band in bands]]


def _divide_by_sunlight(radiance: np.ndarray, sun_zenith: np.ndarray, flux: np.ndarray, detectors: _Detectors) -> None:
    """pi L / (F cos SZA), in place. The flux F is that of the day's distance from the sun already."""
    flux[flux <= 0] = np.nan

    def divide(strip: slice, sunlight: np.ndarray) -> None:
        zenith = np.where(sun_zenith[strip] < _MAX_SUN_ZENITH, sun_zenith[strip], np.nan)
        radiance[:, strip] *= math.pi / np.cos(np.radians(zenith))
        radiance[:, strip] /= sunlight

    _in_strips(divide, flux, detectors)


def _correct_smile(
    rhot: Mapping[int, np.ndarray], pairs: Mapping[int, tuple[int, int]], wavelength: np.ndarray, detectors: _Detectors
) -> None:
    """In place. `wavelength` becomes the way to each band's centre, as a share of that between its `pairs`."""
    for values, (band, (lower, upper)) in zip(wavelength, pairs.items(), strict=True):
        shift = BAND_CONSTANTS[band].centre_nm - values
        span = BAND_CONSTANTS[upper].centre_nm - BAND_CONSTANTS[lower].centre_nm
        values[...] = np.where(np.abs(shift) < _MAX_SMILE_NM, shift / span, 0)

    def correct(strip: slice, changes: np.ndarray) -> None:
        for change, (lower, upper) in zip(changes, pairs.values(), strict=True):
            change *= rhot[upper][strip] - rhot[lower][strip]
        np.copyto(changes, 0, where=np.isnan(changes))  # A band keeps its value if its neighbour has none.
        for change, band in zip(changes, pairs, strict=True):
            rhot[band][strip] += change

    _in_strips(correct, wavelength, detectors)


def _in_strips(work: Callable[[slice, np.ndarray], None], values: np.ndarray, detectors: _Detectors) -> None:
    """Give `work` a few rows at a time, and what `_DetectorValues` has read for them, shape (bands, rows, columns)."""
    rows, columns = values.shape[1:] if detectors is None else detectors.shape
    height = max(1, _STRIP_PIXELS // columns)

    def work_from(top: int) -> None:
        strip = slice(top, top + height)
        work(strip, values[:, strip] if detectors is None else values.take(detectors[strip], axis=1, mode="clip"))

    in_threads_if_large(work_from, range(0, rows, height), rows * columns)


class _DetectorValues:
    """What differs by band and detector. EUMETSAT gives a table and each pixel's detector, and SNAP a raster a band."""

    def __init__(self, dataset: xr.Dataset, name: str, shape: tuple[int, ...]) -> None:
        names = by_band(numbered(dataset, rf"{name}_band_(\d\d?)"), LEVEL1_BANDS)
        self._rasters = {band: variable_of(dataset, raster, shape) for band, raster in names.items()}
        self._table = None
        table = dataset.variables.get(name)
        if table is not None and table.shape[:-1] == (len(_ALL_BANDS),) and "detector_index" in dataset.variables:
            self._table = table, variable_of(dataset, "detector_index", shape)
        self.bands = set(_ALL_BANDS if self._table else names)

    def read(self, bands: Sequence[int], rows: slice, columns: slice) -> tuple[np.ndarray, _Detectors]:
        """A table of shape (bands, detectors), and each pixel's column of it; or else rasters, and None."""
        if not self._table:
            rasters = np.empty((len(bands), rows.stop - rows.start, columns.stop - columns.start), np.float32)
            decode_bands(self._rasters, 1.0, bands, rows, columns, rasters)
            return rasters, None
        table, detector_index = self._table
        by_detector = decoded(table)[[_ALL_BANDS.index(band) for band in bands]]
        # Fill, and any other number that is no detector's, is clipped to a column of NaN at either end.
        detectors = np.nan_to_num(detector_index[rows, columns].values, nan=-1).astype(np.int32) + 1
        return np.pad(by_detector, ((0, 0), (1, 1)), constant_values=np.nan), detectors


def conditions_in(dataset: xr.Dataset, positions: Geolocation, shape: tuple[int, ...]) -> dict[str, Raster]:
    """Those of `chla.bands.CONDITIONS` that a dataset gives."""
    trusts_tie_points = not has_stale_tie_points(dataset, positions, shape)
    found: dict[str, xr.Variable] = {}
    for quantity, names in _NAMES.items():
        candidates = [dataset.variables[name] for name in names if name in dataset.variables]
        for variable in candidates:
            if variable.shape == shape or (trusts_tie_points and tie_lattice(variable, shape)):
                found.setdefault(quantity, variable)
    for name, units in CONDITIONS.items():  # Others use these names too, in other units.
        namesake = dataset.variables.get(name)
        if namesake is not None and namesake.shape == shape and namesake.attrs.get("units") == units:
            found.setdefault(name, namesake)

    def raster(name: str) -> Raster:
        return _at_pixels(partial(decoded, found[name]), found[name], shape)

    conditions = {name: raster(name) for name in CONDITIONS if name in found}
    angles = [found[name] for name in ("sun_azimuth", "view_azimuth", "vza") if name in found]
    if len(angles) == 3 and len({angle.shape for angle in angles}) == 1:
        conditions["raa"] = partial(_relative_azimuth, _at_pixels(partial(_view_direction, angles), angles[0], shape))
    # Without the altitude no pressure is given, as that of the sea is an eighth too high for a lake at 1,000 m.
    if "sea_level_pressure" in found and "altitude" in found:
        conditions["pressure"] = partial(_pressure, raster("sea_level_pressure"), raster("altitude"))
    return conditions


def _at_pixels(read: Callable[..., np.ndarray], grid: xr.Variable, shape: tuple[int, ...]) -> Raster:
    """`read` gives a window of what lies on `grid`, or all of it. If that is of tie points, they are interpolated."""
    lattice = None if grid.shape == shape else tie_lattice(grid, shape)
    return TiePoints(*lattice, read) if lattice else read


def _view_direction(angles: Sequence[xr.Variable], *window: slice) -> np.ndarray:
    """The direction to the satellite, shape (2, rows, columns): its parts towards the sun, and across.

    This is what is interpolated, as azimuths jump at 180 degrees and the satellite's flips where it is overhead.
    """
    sun_azimuth, view_azimuth, view_zenith = (np.radians(decoded(angle, *window)) for angle in angles)
    difference = view_azimuth - sun_azimuth
    length = np.sin(view_zenith) + 1e-6  # Even straight overhead it keeps its azimuth.
    return np.stack([length * np.cos(difference), length * np.sin(difference)])


def _relative_azimuth(view_direction: Raster, rows: slice, columns: slice) -> np.ndarray:
    towards, across = view_direction(rows, columns)
    return np.degrees(np.arctan2(np.abs(across), towards))


def _pressure(at_sea_level: Raster, altitude: Raster, rows: slice, columns: slice) -> np.ndarray:
    """In hPa at the pixel's altitude, by the standard atmosphere."""
    height = altitude(rows, columns)
    height[~(height > _LOWEST_LAKE_M)] = 0
    return at_sea_level(rows, columns) * (1 - 0.0065 / 288.15 * height) ** 5.255
