"""The fitted function from Rrs to a distribution of chlorophyll-a."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from chla.density.device import constant
from chla.density.distributions import GaussianMixture
from chla.density.heads import MixtureHead
from chla.density.network import Ensemble, forward, merged
from chla.lognormal import KNOT_SCORES, PiecewiseLognormal
from chla.model.features import FeatureReader, Features

#: On a CPU, the hidden layers of this many rows stay in the second-level cache.
ROWS_IN_CACHE = 2048
_NEWTON_TOLERANCE = 0.1  # In ln(chl). What is left after so short a step is some twenty times less.
_IGNORANCE = 2.0  # The spread of ln(chl) over the world's lakes: all that can be said of a spectrum like no other.


@dataclass(frozen=True)
class Reading:
    """What was made of some spectra.

    Attributes:
        features: Shape (features, rows).
        strangeness: Shape (rows,). 0 for a spectrum like those learned from, rising to 1.
    """

    features: Tensor
    distribution: PiecewiseLognormal
    strangeness: Tensor

    def take(self, rows: Tensor) -> "Reading":
        return Reading(self.features[:, rows], self.distribution.take(rows), self.strangeness[rows])


def strangeness(distance: Tensor, familiar: float) -> Tensor:
    """0 up to the familiar distance, and 1 from 1.5 times that."""
    return (distance / familiar).sub_(1).mul_(2).clamp_(0, 1)


@dataclass(frozen=True)
class SpectralNetwork:
    """An ensemble over standardised ln(chl), and the error that it cannot see for itself.

    A network that was trained with bands masked has one more input for each band, which is 1 where that is absent.

    Attributes:
        tensors: Those of an `Ensemble`.
        added_error: A standard deviation in ln(chl), added in quadrature.
        spread_factor: Then multiplies every spread.
        familiar_radius: Features further from zero are unfamiliar.
    """

    features: Features
    tensors: dict[str, Tensor]
    min_scale: float
    log_chla_mean: float
    log_chla_deviation: float
    added_error: float = 0.0
    spread_factor: float = 1.0
    familiar_radius: float = 1e6

    def at(self, bands: Sequence[int]) -> "Retriever":
        """The network for spectra with these bands. Inputs that are then constant are folded into its biases."""
        tensors, count = dict(self.tensors), len(self.features.bands)
        if tensors["skip"].shape[-1] > count:
            absent = tensors["skip"].new_tensor([[band not in bands] for band in self.features.bands])
            for weight, bias in (("weights.0", "biases.0"), ("skip", f"biases.{len(tensors) // 2 - 1}")):
                tensors[bias] = tensors[bias] + tensors[weight][..., count:] @ absent
                tensors[weight] = tensors[weight][..., :count].contiguous()
        head = MixtureHead(tensors["skip"].shape[1] // 3, self.min_scale)
        return Retriever(self, self.features.reader(bands), tensors, head)


@dataclass(frozen=True)
class Retriever:
    """A network, ready for one set of bands."""

    network: SpectralNetwork
    read: FeatureReader
    tensors: dict[str, Tensor]
    head: MixtureHead

    @property
    def ensemble(self) -> Ensemble:
        return Ensemble(self.tensors).requires_grad_(False)

    @torch.no_grad()
    def __call__(self, rrs: Tensor) -> Reading:
        """From Rrs of shape (bands, rows)."""
        network, x = self.network, self.read(rrs)
        scores = constant(KNOT_SCORES, x)[:, None]
        knots = self.mixture(x).central_quantiles(scores, _NEWTON_TOLERANCE / network.log_chla_deviation)
        own = PiecewiseLognormal.through(knots.mul_(network.log_chla_deviation).add_(network.log_chla_mean))
        strange = strangeness(x.square().sum(0).sqrt_(), network.familiar_radius)
        sized = own.widened(1.0, network.added_error).widened(network.spread_factor, _IGNORANCE * strange)
        return Reading(x, sized, strange)

    def mixture(self, x: Tensor) -> GaussianMixture:
        """The whole ensemble's mixture over standardised ln(chl), from features of shape (features, rows)."""
        x = torch.cat([x, x.new_ones(1, x.shape[1])])
        if x.is_cpu:
            outputs = torch.cat([forward(self._merged, part) for part in x.split(ROWS_IN_CACHE, 1)], -1)
        else:
            outputs = forward(self._merged, x)
        return self.head.pooled(outputs[0].unflatten(0, self.tensors["skip"].shape[:2]))

    @cached_property
    def _merged(self) -> dict[str, Tensor]:
        return merged(self.tensors)
