"""Reflectance at the top of the atmosphere, and the angles, air and gases through which it was seen."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial

import numpy as np
import xarray as xr

from chla.atmosphere import BAND_CONSTANTS
from chla.bands import CONDITIONS, LEVEL1_BANDS
from chla.scenes.datasets import is_rounded, rounded_radiance, variable_of
from chla.scenes.rasters import Raster, decode_bands, decoded, files_kept_open
from chla.scenes.readers.bands import by_band, numbered
from chla.scenes.readers.positions import Geolocation, TiePoints, has_stale_tie_points, tie_lattice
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
_MAX_SMILE_NM = 3.0  # Real detectors lie within about 1.5 nm of their band's centre.
_MAX_SUN_ZENITH = 85.0
_LOWEST_LAKE_M = -450.0  # Anything lower is the sea bed.
_STRIP_PIXELS = 1 << 14  # All bands of so many fit in the CPU's cache.


class ToaReflectance:
    """A `Stack` of reflectance at the top of the atmosphere, from radiance or from reflectance.

    Each of OLCI's detectors sees a slightly different wavelength, the smile. Where the product states them, values
    are moved to the band's centre along the slope between neighbouring bands.

    Args:
        sun_zenith: In degrees, if the bands hold radiance.
    """

    def __init__(self, dataset: xr.Dataset, bands: Mapping[int, xr.Variable], sun_zenith: Raster | None) -> None:
        self._bands = bands
        self._sun_zenith = sun_zenith
        shape = next(iter(bands.values())).shape
        self._flux = _DetectorValues(dataset, "solar_flux", shape)
        self._wavelength = _DetectorValues(dataset, "lambda0", shape)
        self._slope_bands = {
            band: pair
            for band, pair in _SLOPE_BANDS.items()
            if self._wavelength.has([band]) and bands.keys() >= set(pair)
        }

    @classmethod
    def of_radiance(
        cls, dataset: xr.Dataset, bands: Mapping[int, xr.Variable], conditions: Mapping[str, Raster]
    ) -> "ToaReflectance":
        """Raises unless the dataset has what turns radiance into reflectance."""
        reflectance = cls(dataset, bands, conditions.get("sza"))
        if "sza" in conditions and reflectance._flux.has(list(bands)):
            return reflectance
        if is_rounded(next(iter(bands.values()))):
            raise rounded_radiance(source_of(dataset))
        lacking = "the solar flux" if "sza" in conditions else "the sun's angle at its pixels"
        raise UnusableSceneError(
            source_of(dataset),
            f"is Level-1 radiance without {lacking}",
            "Give the product itself, or a subset from SNAP that keeps its solar_flux bands and tie-point grids.",
        )

    def __call__(self, bands: Sequence[int], rows: slice, columns: slice, out: np.ndarray) -> None:
        neighbours = [other for band in bands for other in self._slope_bands.get(band, ())]
        needed = list(dict.fromkeys([*bands, *neighbours]))
        rhot = out if needed == list(bands) else np.empty((len(needed), *out.shape[1:]), np.float32)
        with files_kept_open():
            decode_bands(self._bands, 1.0, needed, rows, columns, rhot)
            if self._sun_zenith:
                self._divide_by_sunlight(rhot, needed, self._sun_zenith(rows, columns), rows, columns)
            self._correct_smile(rhot, needed, rows, columns)
        if rhot is not out:
            out[...] = rhot[[needed.index(band) for band in bands]]

    def _divide_by_sunlight(
        self, radiance: np.ndarray, bands: list[int], sun_zenith: np.ndarray, rows: slice, columns: slice
    ) -> None:
        """pi L / (F cos SZA), in place. The flux F is that of the day's distance from the sun already."""
        flux = self._flux.reader(bands, rows, columns, _where_positive)
        for strip in _strips(radiance):
            zenith = np.where(sun_zenith[strip] < _MAX_SUN_ZENITH, sun_zenith[strip], np.nan)
            radiance[:, strip] *= math.pi / np.cos(np.radians(zenith))
            radiance[:, strip] /= flux(strip)

    def _correct_smile(self, rhot: np.ndarray, bands: list[int], rows: slice, columns: slice) -> None:
        pairs = {band: self._slope_bands[band] for band in bands if band in self._slope_bands}
        pairs = {band: pair for band, pair in pairs.items() if set(pair) <= set(bands)}
        if not pairs:
            return
        layers = [[bands.index(each) for each in (band, *pair)] for band, pair in pairs.items()]
        share = self._wavelength.reader(list(pairs), rows, columns, partial(_share_of_slope, pairs))
        for strip in _strips(rhot):
            values = rhot[:, strip]
            change = share(strip)
            for index, (_, lower, upper) in enumerate(layers):
                change[index] *= values[upper] - values[lower]
            np.copyto(change, 0, where=np.isnan(change))  # A band keeps its value if its neighbour has none.
            for index, (layer, _, _) in enumerate(layers):
                values[layer] += change[index]


def _strips(cube: np.ndarray) -> list[slice]:
    height = max(1, _STRIP_PIXELS // cube.shape[2])
    return [slice(top, top + height) for top in range(0, cube.shape[1], height)]


def _where_positive(flux: np.ndarray) -> None:
    flux[flux <= 0] = np.nan


def _share_of_slope(pairs: Mapping[int, tuple[int, int]], wavelength: np.ndarray) -> None:
    """Turn wavelengths into the way to the band's centre, as a share of that between its two neighbours."""
    for values, (band, (lower, upper)) in zip(wavelength, pairs.items(), strict=True):
        shift = BAND_CONSTANTS[band].centre_nm - values
        span = BAND_CONSTANTS[upper].centre_nm - BAND_CONSTANTS[lower].centre_nm
        values[...] = np.where(np.abs(shift) < _MAX_SMILE_NM, shift / span, 0)


class _DetectorValues:
    """What differs by band and detector. EUMETSAT gives a table and each pixel's detector, and SNAP a raster a band."""

    def __init__(self, dataset: xr.Dataset, name: str, shape: tuple[int, ...]) -> None:
        names = by_band(numbered(dataset, rf"{name}_band_(\d\d?)"), LEVEL1_BANDS)
        self._rasters = {band: variable_of(dataset, raster, shape) for band, raster in names.items()}
        self._table: tuple[xr.Variable, xr.Variable] | None = None
        if {name, "detector_index"} <= dataset.variables.keys():
            table = dataset.variables[name]
            if table.ndim == 2 and len(table) == len(LEVEL1_BANDS):
                self._table = table, variable_of(dataset, "detector_index", shape)

    def has(self, bands: Sequence[int]) -> bool:
        return bool(self._table) or self._rasters.keys() >= set(bands)

    def reader(
        self, bands: Sequence[int], rows: slice, columns: slice, convert: Callable[[np.ndarray], None]
    ) -> Callable[[slice], np.ndarray]:
        """Gives values, shape (bands, rows, columns), for a strip of a window. `convert` changes them in place."""
        if not self._table:
            rasters = np.empty((len(bands), rows.stop - rows.start, columns.stop - columns.start), np.float32)
            decode_bands(self._rasters, 1.0, bands, rows, columns, rasters)
            convert(rasters)
            return lambda strip: rasters[:, strip]
        table_variable, detector_index = self._table
        in_order = list(LEVEL1_BANDS.values())
        by_detector = decoded(table_variable)[[in_order.index(band) for band in bands]]
        convert(by_detector)
        # Fill, and any other number that is no detector's, lands on a column of NaN at either end.
        padded = np.pad(by_detector, ((0, 0), (1, 1)), constant_values=np.nan)
        detectors = np.nan_to_num(detector_index[rows, columns].values, nan=-1)
        return lambda strip: padded.take(detectors[strip].astype(np.intp) + 1, axis=1, mode="clip")


def conditions_in(dataset: xr.Dataset, positions: Geolocation, shape: tuple[int, int]) -> dict[str, Raster]:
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

    conditions = {name: _raster(found[name], shape) for name in CONDITIONS if name in found}
    geometry = [found[name] for name in ("sun_azimuth", "view_azimuth", "vza") if name in found]
    if len(geometry) == 3 and len({variable.shape for variable in geometry}) == 1:
        conditions["raa"] = _RelativeAzimuth(*geometry, shape=shape)
    # Without the altitude no pressure is given, as that of the sea is an eighth too high for a lake at 1,000 m.
    if "sea_level_pressure" in found and "altitude" in found:
        conditions["pressure"] = partial(
            _pressure, _raster(found["sea_level_pressure"], shape), _raster(found["altitude"], shape)
        )
    return {name: conditions[name] for name in CONDITIONS if name in conditions}


def _raster(variable: xr.Variable, shape: tuple[int, int]) -> Raster:
    return partial(decoded, variable) if variable.shape == shape else _TiePointRaster(variable, shape)


class _TiePointRaster:
    """A grid of tie points, which is read when it is first needed."""

    def __init__(self, grid: xr.Variable, shape: tuple[int, int]) -> None:
        self._grid = grid
        self._lattice = tie_lattice(grid, shape)

    def __call__(self, rows: slice, columns: slice) -> np.ndarray:
        return self._tie_points(rows, columns)

    @cached_property
    def _tie_points(self) -> TiePoints:
        assert self._lattice
        return TiePoints(*self._lattice, decoded(self._grid))


class _RelativeAzimuth:
    """The angle between the azimuths of the sun and the satellite, from 0 to 180 degrees.

    Azimuths jump at 180 degrees, and the satellite's flips where it is overhead. So between tie points it is the
    direction to the satellite that is interpolated, as a vector: its parts towards the sun and across.
    """

    def __init__(self, *angles: xr.Variable, shape: tuple[int, int]) -> None:
        self._angles = angles
        self._lattice = None if angles[0].shape == shape else tie_lattice(angles[0], shape)

    def __call__(self, rows: slice, columns: slice) -> np.ndarray:
        if self._lattice:
            towards, across = (part(rows, columns) for part in self._tie_points)
        else:
            towards, across = self._direction(rows, columns)
        return np.degrees(np.arctan2(np.abs(across), towards))

    @cached_property
    def _tie_points(self) -> list[TiePoints]:
        assert self._lattice
        return [TiePoints(*self._lattice, part) for part in self._direction()]

    def _direction(self, *window: slice) -> tuple[np.ndarray, np.ndarray]:
        sun_azimuth, view_azimuth, view_zenith = (np.radians(decoded(angle, *window)) for angle in self._angles)
        difference = view_azimuth - sun_azimuth
        length = np.sin(view_zenith) + 1e-6  # Even straight overhead it keeps its azimuth.
        return length * np.cos(difference), length * np.sin(difference)


def _pressure(at_sea_level: Raster, altitude: Raster, rows: slice, columns: slice) -> np.ndarray:
    """In hPa at the pixel's altitude, by the standard atmosphere."""
    height = altitude(rows, columns)
    height[~(height > _LOWEST_LAKE_M)] = 0
    return at_sea_level(rows, columns) * (1 - 0.0065 / 288.15 * height) ** 5.255
