"""What a network sees of its inputs: a few dozen decorrelated numbers, with absent bands filled in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from chla.atmosphere import BAND_CONSTANTS, Air
from chla.bands import CONDITIONS, bands_in, rhot_names, rrs_names

#: Features are cut off here, in standard deviations, so that no spectrum can drive a network far out.
BOUND = 5.0
#: Gives features (features, rows) from float32 inputs (inputs, rows).
FeatureReader = Callable[[Tensor], Tensor]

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
    mean: Tensor
    covariance: Tensor

    @classmethod
    def of(cls, rrs: np.ndarray, bands: Sequence[int]) -> "RrsFeatures":
        """From spectra of shape (rows, bands)."""
        logs = soft_log(torch.as_tensor(rrs.T, dtype=torch.float64))
        return cls(tuple(bands), logs.mean(1), torch.cov(logs))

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
        offset = -matrix @ self.mean.cpu()[present, None]
        matrix, offset = (part.to(self.mean.device, torch.float32) for part in (matrix, offset))
        return lambda rrs: (matrix @ soft_log(rrs)).add_(offset).clamp_(-BOUND, BOUND)


@dataclass(frozen=True)
class ToaFeatures:
    """Line heights and levels of Rayleigh-corrected reflectance, and the geometry that it was seen in.

    Attributes:
        band_mean: Of that reflectance, shape (bands,). With `band_covariance`, it fills absent bands.
        mean: Of the features before they are decorrelated, shape (features,). Likewise `covariance`.
    """

    bands: tuple[int, ...]
    band_mean: Tensor
    band_covariance: Tensor
    mean: Tensor
    covariance: Tensor

    @classmethod
    def of(cls, values: np.ndarray, bands: Sequence[int]) -> "ToaFeatures":
        """From rows of `rhot` at each band, then every condition."""
        names = [*rhot_names(bands), *CONDITIONS]
        corrected, geometry = _corrected(names, torch.as_tensor(values.T, dtype=torch.float64))
        raw = torch.cat([_asinh(_shape_matrix(bands) @ corrected), geometry])
        return cls(tuple(bands), corrected.mean(1), torch.cov(corrected), raw.mean(1), torch.cov(raw))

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
        band_mean = self.band_mean.cpu()[:, None]
        filling = _filling(_with_noise(self.band_covariance, _SENSOR_VARIANCE), present)
        shapes = _shape_matrix(self.bands)
        whitening = _whitening(_with_noise(self.covariance, _NOISE))
        device = self.mean.device
        shape_matrix = (shapes @ filling).to(device, torch.float32)
        shape_offset = (shapes @ (band_mean - filling @ band_mean[present])).to(device, torch.float32)
        matrix = whitening.to(device, torch.float32)
        offset = (-whitening @ self.mean.cpu()[:, None]).to(device, torch.float32)

        def read(values: Tensor) -> Tensor:
            corrected, geometry = _corrected(names, values)
            raw = torch.cat([_asinh((shape_matrix @ corrected).add_(shape_offset)), geometry])
            return (matrix @ raw).add_(offset).clamp_(-BOUND, BOUND)

        return read


def soft_log(rrs: Tensor) -> Tensor:
    """ln(2 Rrs) for shape (bands, rows), but linear near zero, so that negative bands stay usable."""
    knee = rrs.abs().mean(0).mul_(_KNEE).add_(_DARKEST)
    return torch.addcmul(knee.square_(), rrs, rrs).sqrt_().add_(rrs).log_()


def as_columns(values: np.ndarray) -> Tensor:
    """Inputs of shape (rows, inputs) as networks take them: float32, shape (inputs, rows)."""
    return torch.from_numpy(np.array(values.T, np.float32, order="C"))


def _corrected(names: Sequence[str], values: Tensor) -> tuple[Tensor, Tensor]:
    """Rayleigh-corrected reflectance (bands, rows), and three numbers for the geometry (3, rows)."""
    inputs = dict(zip(names, values, strict=True))
    air = Air.of(inputs)
    corrected = torch.stack(air.rayleigh_corrected(inputs, bands_in(names, "rhot")))
    geometry = values.new_empty(3, values.shape[1])
    geometry[0] = 2 / air.air_mass
    geometry[1] = air.scattering_cosine
    geometry[2] = air.mirror_cosine
    return corrected, geometry


def _shape_matrix(bands: Sequence[int]) -> Tensor:
    """Takes reflectance at all the bands to line heights and levels, each in units of its knee."""
    unit = dict(zip(bands, torch.eye(len(bands), dtype=torch.float64), strict=True))
    heights = []
    for left, middle, right in _LINE_HEIGHTS:
        start, centre, end = (BAND_CONSTANTS[band].centre_nm for band in (left, middle, right))
        baseline = unit[left].lerp(unit[right], (centre - start) / (end - start))
        heights.append((unit[middle] - baseline) / _HEIGHT_KNEE)
    return torch.stack([*heights, *(unit[band] / _LEVEL_KNEE for band in _LEVELS)])


def _asinh(values: Tensor) -> Tensor:
    """Several times as fast as torch's own on a CPU, which does not use vector instructions."""
    size = values.abs()
    return (values * values).add_(1).sqrt_().add_(size).log_().copysign_(values)


def _with_noise(covariance: Tensor, variance: float) -> Tensor:
    """On the CPU: CUDA's solvers are slow to load, and fail if two threads load them at once."""
    return covariance.cpu() + variance * torch.eye(len(covariance))


def _whitening(covariance: Tensor) -> Tensor:
    variance, axes = torch.linalg.eigh(covariance)
    return axes / variance.sqrt() @ axes.T


def _filling(covariance: Tensor, present: list[int]) -> Tensor:
    """The regression of every band on those present, shape (bands, present)."""
    return torch.linalg.solve(covariance[present][:, present], covariance[present]).T
