"""A region's correction of a network: a Bayesian regression of its errors, with an offset for each sampled lake."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from chla.arrays import Array, beside, in_cached_parts, library_of, product
from chla.lognormal import PiecewiseLognormal
from chla.model.network import GlobalNetworks, Reading, SpectralNetwork, strangeness

#: The terms of a `Basis` start with a constant, the network's median and its ln spread.
LEADING_TERMS = 3
#: No spectrum's noise is more than this far, in ln, from the region's usual share of the network's spread.
NOISE_RANGE = 1.0
#: The lake number of a place that has no correction of its own.
NEW_LAKE = -1
#: That of one so far from every sample that the calibration does not apply.
FAR_AWAY = -2
_ROWS_IN_CACHE = 4096


@dataclass(frozen=True)
class Basis:
    """The terms of the regression: three leading ones, the features, and a Gaussian bump on each prototype.

    Attributes:
        matrix: With `offset`, maps (median, ln spread, features) to the terms before the bumps.
        prototypes: Means of clusters of samples, shape (clusters, features), after that map.
        reach: The standard deviation of a bump.
    """

    matrix: np.ndarray
    offset: np.ndarray
    prototypes: np.ndarray
    reach: float

    def __call__(self, features: Array, log_median: Array, deviation: Array) -> tuple[Array, Array]:
        """Terms (terms, rows), and each row's distance from the nearest prototype."""
        library = library_of(features)
        linear = product(self.matrix, library.vstack([log_median, library.log(deviation), features]))
        linear += beside(linear, self.offset)
        x = linear[LEADING_TERMS:]
        log_bumps = product(self._exponents, library.vstack([linear[0], library.einsum("ij,ij->j", x, x), x]))
        distance = (-2 * self.reach**2 * library.amax(log_bumps, 0)).clip(0, np.inf) ** 0.5
        bumps = library.exp(log_bumps.clip(-20, 1))  # Far smaller ones would be subnormal numbers, which are slow.
        return library.vstack([linear, bumps]), distance

    @cached_property
    def _exponents(self) -> np.ndarray:
        """Maps (1, |x|^2, x) to the logarithm of each bump, in one product."""
        squares = np.square(self.prototypes).sum(1)
        return np.column_stack([squares, np.ones_like(squares), -2 * self.prototypes]) / (-2 * self.reach**2)


@dataclass(frozen=True)
class Posterior:
    """What the samples say of the shift in ln(chl), and of the noise around it.

    Attributes:
        weights: The shift is weights @ terms. Shape (terms,).
        quadratic: Its variance is terms @ quadratic @ terms. Shape (terms, terms).
        noise: ln(noise / the network's spread) is noise @ the first terms.
        lake_offsets: Added to the shift. Shape (lakes,); empty for a correction of new lakes.
        lake_noise: Added to the noise's logarithm. Shape (lakes,).
        lake_terms: A lake's row @ terms is added to the variance. Shape (lakes, terms).
    """

    weights: np.ndarray
    quadratic: np.ndarray
    noise: np.ndarray
    lake_offsets: np.ndarray
    lake_noise: np.ndarray
    lake_terms: np.ndarray

    def __call__(self, terms: Array, deviation: Array, lakes: Array) -> tuple[Array, Array]:
        """The shift, and the standard deviation of a new sample about it."""
        library = library_of(terms)
        products = product(self._stacked, terms)
        shift = products[0]
        unusual = products[1].clip(-NOISE_RANGE, NOISE_RANGE)
        doubt = library.einsum("ij,ij->j", products[2:], terms)
        if len(self.lake_offsets):
            shift += beside(terms, self.lake_offsets)[lakes]
            unusual += beside(terms, self.lake_noise)[lakes]
            doubt += library.einsum("ji,ij->j", beside(terms, self.lake_terms)[lakes], terms)
        noise = library.exp(unusual + float(self.noise[0])) * deviation
        return shift, (doubt.clip(0, np.inf) + noise**2) ** 0.5

    def of_lakes(self, numbers: np.ndarray) -> "Posterior":
        """With only some of the lakes, numbered afresh."""
        own = {name: getattr(self, name)[numbers] for name in ("lake_offsets", "lake_noise", "lake_terms")}
        return replace(self, **own)

    @cached_property
    def _stacked(self) -> np.ndarray:
        """All that multiplies the terms, so that they are read once. The noise's constant is added later."""
        noise = np.pad(self.noise[1:], (1, len(self.weights) - len(self.noise)))
        return np.vstack([self.weights, noise, self.quadratic])


@dataclass(frozen=True)
class Correction:
    """The answer to one question: chlorophyll-a at sampled lakes, or at new ones.

    Attributes:
        bands: Those of the Rrs that it was fitted to, in nm.
        network: The one that is corrected, if one was trained on the labels.
        share: How much of its departure from the uncorrected median is kept.
        stretch: Factors on the 68% and 90% intervals, from held-out errors.
        unmeasured: A share of the global spread, added in quadrature for errors that validation could not see.
        familiar_distance: Beyond this from every prototype, the correction fades.
    """

    bands: tuple[int, ...]
    network: SpectralNetwork | GlobalNetworks | None
    basis: Basis
    posterior: Posterior
    share: float = 1.0
    stretch: tuple[float, float] = (1.0, 1.0)
    unmeasured: float = 0.0
    familiar_distance: float = 1e6

    def __call__(
        self, values: Array, names: Sequence[str], fallback: Reading, lakes: Array, widening: float
    ) -> Reading:
        """Corrected distributions. Unfamiliar spectra fall back on the uncorrected reading, widened."""
        distribution, distance = self.unchecked(values, names, fallback, lakes)
        median = (1 - self.share) * fallback.distribution.log_median + self.share * distribution.log_median
        distribution = PiecewiseLognormal(median, distribution.spreads).stretched(*self.stretch)
        if self.unmeasured:
            distribution = distribution.widened(1.0, self.unmeasured * fallback.distribution.deviation())
        strange = strangeness(distance, self.familiar_distance)
        faded = distribution.towards(fallback.distribution.widened(widening), strange)
        return Reading(fallback.features, faded, strange)

    def unchecked(
        self, values: Array, names: Sequence[str], fallback: Reading, lakes: Array
    ) -> tuple[PiecewiseLognormal, Array]:
        """The regression's own distributions, and each spectrum's distance from the nearest prototype."""
        base = self.network.at(names)(values) if self.network else fallback
        median = base.distribution.log_median
        deviation = base.distribution.deviation()
        library = library_of(median)
        parts = []
        for rows in in_cached_parts(median, _ROWS_IN_CACHE):
            terms, distance = self.basis(base.features[:, rows], median[rows], deviation[rows])
            parts.append(library.stack([*self.posterior(terms, deviation[rows], lakes[rows]), distance]))
        shift, new_deviation, distance = library.concatenate(parts, 1)
        return PiecewiseLognormal(median + shift, base.distribution.spreads * (new_deviation / deviation)), distance


@dataclass(frozen=True)
class Region:
    """What calibration adds to the global model. A correction is None where the samples did not support one.

    Attributes:
        widening: At least 1. Multiplies the uncorrected spreads, if the samples found them too narrow.
        sampled_stretch: In format 1, stands in for the stretch at known lakes in the card's `sampled_scenes`.
        networks: The global ones, adapted to the region's pixels. Any correction is of these.
        level_1: For the top of the atmosphere alone, if the samples had that and Rrs.
    """

    known_lakes: Correction | None = None
    new_lakes: Correction | None = None
    widening: float = 1.0
    sampled_stretch: tuple[float, float] = (1.0, 1.0)
    networks: GlobalNetworks | None = None
    level_1: "Region | None" = None

    @property
    def corrects(self) -> bool:
        return bool(self.known_lakes or self.new_lakes)

    @property
    def knows_lakes(self) -> bool:
        return bool(self.known_lakes or (self.level_1 and self.level_1.known_lakes))

    @property
    def holds_trained_network(self) -> bool:
        """Whether a network was trained on the samples, which may then tell of single ones."""
        corrections = filter(None, [self.known_lakes, self.new_lakes])
        return any(each.network for each in corrections) or bool(self.level_1 and self.level_1.holds_trained_network)

    def __call__(self, values: Array, names: Sequence[str], fallback: Reading, lakes: Array) -> Reading:
        """From inputs (names, rows), the networks' reading of them, and each row's lake number."""
        is_known = lakes >= 0
        if self.known_lakes and is_known.all():
            return self.known_lakes(values, names, fallback, lakes, self.widening)
        if self.new_lakes:
            result = self.new_lakes(values, names, fallback, lakes, self.widening)
        else:
            result = self.uncorrected(fallback)
        if self.known_lakes and is_known.any():
            rows = library_of(lakes).where(is_known)[0]
            own = self.known_lakes(values[:, rows], names, fallback.take(rows), lakes[rows], self.widening)
            result.distribution.log_median[rows] = own.distribution.log_median
            result.distribution.spreads[:, rows] = own.distribution.spreads
            result.strangeness[rows] = own.strangeness
        return result

    def in_sampled_scene(self) -> "Region":
        known_lakes = self.known_lakes and replace(self.known_lakes, stretch=self.sampled_stretch)
        return replace(self, known_lakes=known_lakes)

    def uncorrected(self, fallback: Reading) -> Reading:
        """A copy of the networks' reading, widened."""
        own = fallback.distribution
        copied = PiecewiseLognormal(own.log_median * 1, own.spreads * self.widening)  # `* 1` copies in either library.
        return Reading(fallback.features, copied, fallback.strangeness * 1)
