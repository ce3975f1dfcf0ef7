"""The fitted function from reflectance to a distribution of chlorophyll-a."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from chla.arrays import Array, library_of
from chla.bands import MIN_BANDS, MODEL_BANDS, bands_in
from chla.lognormal import PiecewiseLognormal
from chla.model.features import RrsFeatures, ToaFeatures
from chla.model.mixture import MergedEnsemble, knots_of
from chla.spectra import IN_SITU

_NEWTON_TOLERANCE = 0.1  # In ln(chl). What is left after so short a step is some twenty times less.
_IGNORANCE = 2.0  # The spread of ln(chl) over the world's lakes: all that can be said of a spectrum like no other.


@dataclass(frozen=True)
class Reading:
    """What was made of some spectra.

    Attributes:
        features: Shape (features, rows).
        strangeness: Shape (rows,). 0 for a spectrum like those learned from, rising to 1.
    """

    features: Array
    distribution: PiecewiseLognormal
    strangeness: Array

    def take(self, rows: Array) -> "Reading":
        return Reading(self.features[:, rows], self.distribution.take(rows), self.strangeness[rows])


def strangeness(distance: Array, familiar: float) -> Array:
    """0 up to the familiar distance, and 1 from 1.5 times that."""
    return (distance * (2 / familiar) - 2).clip(0, 1)


@dataclass(frozen=True)
class SpectralNetwork:
    """An ensemble over standardised ln(chl), and the error that it cannot see for itself.

    A network that was trained with some inputs masked has one more input for each, which is 1 where that is absent.

    Attributes:
        tensors: Those of an `Ensemble`.
        added_error: A standard deviation in ln(chl), added in quadrature.
        spread_factor: Then multiplies every spread.
        familiar_radius: Features further from zero are unfamiliar.
    """

    features: RrsFeatures | ToaFeatures
    tensors: dict[str, np.ndarray]
    min_scale: float
    log_chla_mean: float
    log_chla_deviation: float
    added_error: float = 0.0
    spread_factor: float = 1.0
    familiar_radius: float = 1e6

    def at(self, names: Sequence[str]) -> "Retriever":
        return Retriever(self, names)

    def sized(self, added_error: float = 0.0, spread_factor: float = 1.0) -> "SpectralNetwork":
        return replace(self, added_error=added_error, spread_factor=spread_factor)

    @property
    def components(self) -> int:
        return self.tensors["skip"].shape[1] // 3


class Retriever:
    """A network, ready for rows with one set of inputs. Its mask is then constant, and is folded into its biases."""

    def __init__(self, network: SpectralNetwork, names: Sequence[str]) -> None:
        self.network = network
        self.read = network.features.reader(names)
        self.tensors = tensors = dict(network.tensors)
        count = len(network.features.mean)
        if tensors["skip"].shape[-1] > count:
            absent = np.array([[name not in names] for name in network.features.inputs], np.float32)
            last_layer = len(tensors) // 2 - 1
            for weight, bias in (("weights.0", "biases.0"), ("skip", f"biases.{last_layer}")):
                tensors[bias] = tensors[bias] + tensors[weight][..., count:] @ absent
                tensors[weight] = tensors[weight][..., :count]
        self.ensemble = MergedEnsemble(tensors, network.min_scale)

    def __call__(self, values: Array) -> Reading:
        """From inputs of shape (inputs, rows)."""
        network = self.network
        features = self.read(values)
        knots = knots_of(*self.ensemble.mixture(features), _NEWTON_TOLERANCE / network.log_chla_deviation)
        own = PiecewiseLognormal.through(knots * network.log_chla_deviation + network.log_chla_mean)
        radius = library_of(values).einsum("ij,ij->j", features, features) ** 0.5
        strange = strangeness(radius, network.familiar_radius)
        sized = own.widened(1.0, network.added_error).widened(network.spread_factor, _IGNORANCE * strange)
        return Reading(features, sized, strange)


@dataclass(frozen=True)
class RetrieverPair:
    """Two estimates as one: from a processor's Rrs, whose bands come first, and from the top of the atmosphere.

    They err differently, so their mean beats both. Each counts by the inverse of its own variance.

    Attributes:
        correlation: Of their errors.
    """

    from_rrs: Retriever
    from_toa: Retriever
    rrs_bands: int
    correlation: float

    def __call__(self, values: Array) -> Reading:
        """From inputs of shape (inputs, rows). The features are those of both, then the gap between their medians."""
        first = self.from_rrs(values[: self.rrs_bands])
        second = self.from_toa(values[self.rrs_bands :])
        first_deviation = first.distribution.deviation()
        second_deviation = second.distribution.deviation()
        share = first_deviation**2 / (first_deviation**2 + second_deviation**2)
        mean = first.distribution.towards(second.distribution, share)
        # The mean of two quantiles is right only for errors that are wholly shared.
        first_part = (1 - share) * first_deviation
        second_part = share * second_deviation
        cancelling = 2 * (1 - self.correlation) * first_part * second_part / (first_part + second_part) ** 2
        narrowed = PiecewiseLognormal(mean.log_median, mean.spreads * (1 - cancelling) ** 0.5)
        disagreement = first.distribution.log_median - second.distribution.log_median
        library = library_of(values)
        features = library.concatenate([first.features, second.features, disagreement[None]])
        return Reading(features, narrowed, library.minimum(first.strangeness, second.strangeness))


@dataclass(frozen=True)
class GlobalNetworks:
    """A network for each kind of spectrum. Models made before chla read Level 1 have no `toa`.

    Attributes:
        satellite: For a processor's Rrs.
        field: For Rrs that was measured at the water.
        toa: For the top of the atmosphere.
        error_correlation: Between the errors of `satellite` and `toa` at one pixel.
    """

    satellite: SpectralNetwork
    field: SpectralNetwork
    toa: SpectralNetwork | None = None
    error_correlation: float | None = None

    def inputs_among(self, available: Collection[str], processor: str = "") -> list[str]:
        """Those of some inputs that the networks can use, in their own order. None of a kind with too few bands."""
        networks = [self.field] if processor == IN_SITU else [self.satellite, self.toa]
        usable = []
        for network in filter(None, networks):
            own = [name for name in network.features.inputs if name in available]
            water_bands = {*bands_in(own, "Rrs"), *bands_in(own, "rhot")} & set(MODEL_BANDS)
            if len(water_bands) >= MIN_BANDS:
                usable += own
        return usable

    def at(self, names: Sequence[str], processor: str = "") -> Retriever | RetrieverPair:
        """Ready for the inputs that `inputs_among` gave."""
        rrs_bands = len(bands_in(names, "Rrs"))
        of_rrs = self.field if processor == IN_SITU else self.satellite
        if self.toa is None or rrs_bands == len(names):
            return of_rrs.at(names)
        from_toa = self.toa.at(names[rrs_bands:])
        if not rrs_bands:
            return from_toa
        return RetrieverPair(of_rrs.at(names[:rrs_bands]), from_toa, rrs_bands, self.error_correlation or 0.0)
