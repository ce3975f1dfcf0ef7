"""What a network sees of its inputs: a few dozen decorrelated numbers, with absent bands filled in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from chla.arrays import Array, beside, library_of, product
from chla.atmosphere import BAND_CONSTANTS, Air
from chla.bands import CONDITIONS, bands_in, rhot_names, rrs_names

#: Features are cut off here, in standard deviations, so that no spectrum can drive a network far out.
BOUND = 5.0
#: Gives features (features, rows) from float32 inputs (inputs, rows).
FeatureReader = Callable[[Array], Array]

_KNEE = 0.1  # Of a spectrum's mean absolute Rrs.
_DARKEST = 1e-6  # 1/sr. Keeps an all-zero spectrum finite.
_NOISE = 0.002  # A direction with less variance than this is mostly noise, and is not stretched fully.

# A line height is a band less the straight line between two others. Haze and glint are smooth, and nearly cancel in it.
_LINE_HEIGHTS = (
    (400, 412, 443), (412, 443, 490), (443, 490, 560), (490, 510, 560), (443, 560, 665), (490, 560, 620),
    (560, 620, 665), (620, 665, 681), (665, 674, 681), (665, 681, 709), (620, 665, 709), (681, 709, 754),
    (665, 709, 865), (709, 754, 865), (665, 779, 865), (779, 865, 1020), (865, 885, 1020), (885, 900, 1020),
)  # fmt: skip
_LEVELS = (412, 490, 560, 665, 709, 865, 1020)
_SKY_BANDS = (400, 412, 865, 885, 900, 1020)  # Lakes are dark there, whatever their chlorophyll.
_HEIGHT_KNEE = 0.001  # Reflectance. Features are linear below their knee, and logarithmic above it.
_LEVEL_KNEE = 0.01
_SENSOR_VARIANCE = 1e-8  # Of reflectance.


@dataclass(frozen=True)
class RrsFeatures:
    """The logarithms of a processor's bands. `mean` (bands,) and `covariance` are those of their `soft_log`."""

    bands: tuple[int, ...]
    mean: np.ndarray
    covariance: np.ndarray

    @classmethod
    def of(cls, rrs: np.ndarray, bands: Sequence[int]) -> "RrsFeatures":
        """From spectra of shape (rows, bands)."""
        logs = soft_log(rrs.T.astype(float))
        return cls(tuple(bands), logs.mean(1), np.cov(logs))

    @property
    def inputs(self) -> list[str]:
        return rrs_names(self.bands)

    @property
    def of_sky(self) -> list[bool]:
        """Whether each feature tells more of the atmospheric correction than of the water."""
        return [band in _SKY_BANDS for band in self.bands]

    def reader(self, names: Sequence[str]) -> FeatureReader:
        """For some of `inputs`. Each absent band takes its expected value, given the others."""
        present = [self.inputs.index(name) for name in names]
        covariance = _with_noise(self.covariance, _NOISE)
        matrix = _whitening(covariance) @ _filling(covariance, present)
        whitened = affine(matrix, -matrix @ self.mean[present])
        return lambda rrs: whitened(soft_log(rrs)).clip(-BOUND, BOUND)


@dataclass(frozen=True)
class ToaFeatures:
    """Line heights and levels of Rayleigh-corrected reflectance, and the geometry that it was seen in.

    Attributes:
        band_mean: Of that reflectance, shape (bands,). With `band_covariance`, it fills absent bands.
        mean: Of the features before they are decorrelated, shape (features,). Likewise `covariance`.
    """

    bands: tuple[int, ...]
    band_mean: np.ndarray
    band_covariance: np.ndarray
    mean: np.ndarray
    covariance: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, bands: Sequence[int]) -> "ToaFeatures":
        """From rows of `rhot` at each band, then every condition."""
        names = [*rhot_names(bands), *CONDITIONS]
        corrected, geometry = _corrected(names, values.T.astype(float))
        raw = np.concatenate([_asinh(_shape_matrix(bands) @ corrected), geometry])
        return cls(tuple(bands), corrected.mean(1), np.cov(corrected), raw.mean(1), np.cov(raw))

    @property
    def inputs(self) -> list[str]:
        return [*rhot_names(self.bands), *CONDITIONS]

    @property
    def of_sky(self) -> list[bool]:
        """Whether each feature tells more of the sky than of the water. The last three are the geometry."""
        heights = [middle in _SKY_BANDS for _, middle, _ in _LINE_HEIGHTS]
        return [*heights, *(band in _SKY_BANDS for band in _LEVELS), True, True, True]

    def reader(self, names: Sequence[str]) -> FeatureReader:
        """For some of `inputs`. Absent bands take their expected values, and absent conditions their usual ones."""
        present = [self.bands.index(band) for band in bands_in(names, "rhot")]
        filling = _filling(_with_noise(self.band_covariance, _SENSOR_VARIANCE), present)
        shapes = _shape_matrix(self.bands)
        shaped = affine(shapes @ filling, shapes @ (self.band_mean - filling @ self.band_mean[present]))
        whitening = _whitening(_with_noise(self.covariance, _NOISE))
        whitened = affine(whitening, -whitening @ self.mean)

        def read(values: Array) -> Array:
            corrected, geometry = _corrected(names, values)
            raw = library_of(values).concatenate([_asinh(shaped(corrected)), geometry])
            return whitened(raw).clip(-BOUND, BOUND)

        return read


def affine(matrix: np.ndarray, offset: np.ndarray) -> Callable[[Array], Array]:
    """The function `matrix @ columns + offset`, in float32."""
    matrix = matrix.astype(np.float32)
    offset = offset.astype(np.float32).reshape(-1, 1)

    def apply(columns: Array) -> Array:
        result = product(matrix, columns)
        result += beside(columns, offset)
        return result

    return apply


def soft_log(rrs: Array) -> Array:
    """ln(2 Rrs) for shape (bands, rows), but linear near zero, so that negative bands stay usable."""
    knee = _KNEE * abs(rrs).mean(0) + _DARKEST
    return _log_beside_root(rrs, knee * knee)


def _asinh(values: Array) -> Array:
    """Five times as fast as NumPy's own, which does not use vector instructions."""
    return library_of(values).copysign(_log_beside_root(abs(values), 1.0), values)


def _log_beside_root(x: Array, square: Array | float) -> Array:
    """ln(x + sqrt(x^2 + square))."""
    library = library_of(x)
    result = x * x
    result += square
    library.sqrt(result, out=result)
    result += x
    return library.log(result, out=result)


def as_columns(values: np.ndarray) -> np.ndarray:
    """Inputs of shape (rows, inputs) as networks take them: float32, shape (inputs, rows)."""
    return np.array(values.T, np.float32, order="C")


def _corrected(names: Sequence[str], values: Array) -> tuple[Array, Array]:
    """Rayleigh-corrected reflectance (bands, rows), and three numbers for the geometry (3, rows)."""
    library = library_of(values)
    inputs = dict(zip(names, values, strict=True))
    air = Air.of(inputs)
    corrected = library.stack(air.rayleigh_corrected(inputs, bands_in(names, "rhot")))
    geometry = library.empty_like(values[:3])
    geometry[0] = 2 / air.air_mass
    geometry[1] = air.scattering_cosine
    geometry[2] = air.mirror_cosine
    return corrected, geometry


def _shape_matrix(bands: Sequence[int]) -> np.ndarray:
    """Takes reflectance at all the bands to line heights and levels, each in units of its knee."""
    unit = dict(zip(bands, np.eye(len(bands)), strict=True))
    heights = []
    for left, middle, right in _LINE_HEIGHTS:
        start, centre, end = (BAND_CONSTANTS[band].centre_nm for band in (left, middle, right))
        baseline = unit[left] + (unit[right] - unit[left]) * (centre - start) / (end - start)
        heights.append((unit[middle] - baseline) / _HEIGHT_KNEE)
    return np.stack([*heights, *(unit[band] / _LEVEL_KNEE for band in _LEVELS)])


def _with_noise(covariance: np.ndarray, variance: float) -> np.ndarray:
    return covariance + variance * np.eye(len(covariance))


def _whitening(covariance: np.ndarray) -> np.ndarray:
    variance, axes = np.linalg.eigh(covariance)
    return axes / np.sqrt(variance) @ axes.T


def _filling(covariance: np.ndarray, present: list[int]) -> np.ndarray:
    """The regression of every band on those present, shape (bands, present)."""
    return np.linalg.solve(covariance[present][:, present], covariance[present]).T
