"""A region's correction of a network: a Bayesian regression of its errors, with an offset for each sampled lake."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from chla.lognormal import PiecewiseLognormal
from chla.model.network import ROWS_IN_CACHE, GlobalNetworks, Reading, SpectralNetwork, strangeness

#: The terms of a `Basis` start with a constant, the network's median and its ln spread.
LEADING_TERMS = 3
#: No spectrum's noise is more than this far, in ln, from the region's usual share of the network's spread.
NOISE_RANGE = 1.0
#: The lake number of a place that has no correction of its own.
NEW_LAKE = -1
#: That of one so far from every sample that the calibration does not apply.
FAR_AWAY = -2


@dataclass(frozen=True)
class Basis:
    """The terms of the regression: three leading ones, the features, and a Gaussian bump on each prototype.

    Attributes:
        matrix: With `offset`, maps (median, ln spread, features) to the terms before the bumps.
        prototypes: Means of clusters of samples, shape (clusters, features), after that map.
        reach: The standard deviation of a bump.
    """

    matrix: Tensor
    offset: Tensor
    prototypes: Tensor
    reach: float

    def __call__(self, features: Tensor, log_median: Tensor, deviation: Tensor) -> tuple[Tensor, Tensor]:
        """Terms (terms, rows), and each row's distance from the nearest prototype."""
        count = len(self.matrix)
        terms = features.new_empty(count + len(self.prototypes), len(log_median))
        linear = terms[:count]
        bumps = terms[count:]
        torch.mm(self.matrix, torch.cat([log_median[None], deviation.log()[None], features]), out=linear)
        x = linear.add_(self.offset)[LEADING_TERMS:]
        torch.mm(self._exponents, torch.cat([linear[:1], x.square().sum(0, keepdim=True), x]), out=bumps)
        distance = bumps.amax(0).clamp_(max=0).mul_(-2 * self.reach**2).sqrt_()
        bumps.clamp_(min=-20).exp_()  # Far smaller ones would be subnormal numbers, which are slow.
        return terms, distance

    @cached_property
    def _exponents(self) -> Tensor:
        """Maps (1, |x|^2, x) to the logarithm of each bump, in one product."""
        squares = self.prototypes.square().sum(1, keepdim=True)
        return torch.cat([squares, torch.ones_like(squares), -2 * self.prototypes], 1) / (-2 * self.reach**2)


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

    weights: Tensor
    quadratic: Tensor
    noise: Tensor
    lake_offsets: Tensor
    lake_noise: Tensor
    lake_terms: Tensor

    def __call__(self, terms: Tensor, deviation: Tensor, lakes: Tensor) -> tuple[Tensor, Tensor]:
        """The shift, and the standard deviation of a new sample about it."""
        products = self._stacked @ terms
        shift = products[0]
        unusual = products[1].clamp_(-NOISE_RANGE, NOISE_RANGE)
        slopes = products[2:]
        if len(self.lake_offsets):
            shift += self.lake_offsets[lakes]
            unusual += self.lake_noise[lakes]
            slopes += self.lake_terms.index_select(0, lakes).T
        noise = unusual.add_(self.noise[0]).exp_().mul_(deviation)
        doubt = slopes.mul_(terms).sum(0).clamp_(min=0)
        return shift, doubt.add_(noise.square_()).sqrt_()

    def of_lakes(self, numbers: np.ndarray) -> "Posterior":
        """With only some of the lakes, numbered afresh."""
        own = {name: getattr(self, name)[numbers] for name in ("lake_offsets", "lake_noise", "lake_terms")}
        return replace(self, **own)

    @cached_property
    def _stacked(self) -> Tensor:
        """All that multiplies the terms, so that they are read once. The noise's constant is added later."""
        noise = torch.nn.functional.pad(self.noise[1:], (1, len(self.weights) - len(self.noise)))
        return torch.vstack([self.weights, noise, self.quadratic])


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
        self, values: Tensor, names: Sequence[str], fallback: Reading, lakes: Tensor, widening: float
    ) -> Reading:
        """Corrected distributions. Unfamiliar spectra fall back on the uncorrected reading, widened."""
        distribution, distance = self.unchecked(values, names, fallback, lakes)
        median = fallback.distribution.log_median.lerp(distribution.log_median, self.share)
        distribution = PiecewiseLognormal(median, distribution.spreads).stretched(*self.stretch)
        if self.unmeasured:
            distribution = distribution.widened(1.0, self.unmeasured * fallback.distribution.deviation())
        strange = strangeness(distance, self.familiar_distance)
        faded = distribution.towards(fallback.distribution.widened(widening), strange)
        return Reading(fallback.features, faded, strange)

    def unchecked(
        self, values: Tensor, names: Sequence[str], fallback: Reading, lakes: Tensor
    ) -> tuple[PiecewiseLognormal, Tensor]:
        """The regression's own distributions, and each spectrum's distance from the nearest prototype."""
        base = self.network.at(names)(values) if self.network else fallback
        median = base.distribution.log_median
        deviation = base.distribution.deviation()
        step = 2 * ROWS_IN_CACHE if values.is_cpu else len(median)
        parts = []
        for start in range(0, len(median), step):
            rows = slice(start, start + step)
            terms, distance = self.basis(base.features[:, rows], median[rows], deviation[rows])
            parts.append(torch.stack([*self.posterior(terms, deviation[rows], lakes[rows]), distance]))
        shift, new_deviation, distance = torch.cat(parts, 1)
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

    def __call__(self, values: Tensor, names: Sequence[str], fallback: Reading, lakes: Tensor) -> Reading:
        """From inputs (names, rows), the networks' reading of them, and each row's lake number."""
        is_known = lakes >= 0
        if self.known_lakes and is_known.all():
            return self.known_lakes(values, names, fallback, lakes, self.widening)
        if self.new_lakes:
            result = self.new_lakes(values, names, fallback, lakes, self.widening)
        else:
            result = self.uncorrected(fallback)
        if self.known_lakes and is_known.any():
            rows = is_known.nonzero()[:, 0]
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
        median = fallback.distribution.log_median.clone()
        spreads = fallback.distribution.spreads * self.widening
        return Reading(fallback.features, PiecewiseLognormal(median, spreads), fallback.strangeness.clone())
