"""Simulated data whose p(y | x) is known exactly."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from chla.density.base import FeatureColumns
from chla.density.distributions import Distribution, Gaussian, GaussianMixture, Prediction

_REACH = 3.0  # Of x, each side of zero.


class Simulator(ABC):
    """A source of (x, y), which answers as a perfect estimator would. By default x is uniform from -3 to 3."""

    features = 1

    def sample(self, rows: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """X of shape (rows, features) and y of shape (rows,)."""
        position, level = np.random.default_rng(seed).uniform(1e-12, 1, (rows, 2)).T
        X = _REACH * (2 * position[:, None] - 1)
        return X, self.predict_distribution(X).quantile(level)

    def predict_distribution(self, X: ArrayLike) -> Prediction:
        """The true p(y | x) at each row of X, shape (rows, features)."""
        return Prediction(self._conditional, self._rows(X))

    def marginal_density(self, X: ArrayLike) -> np.ndarray:
        """p(x), shape (rows,)."""
        return (self._rows(X)[:, 0].abs() <= _REACH).numpy() / (2 * _REACH)

    def joint_density(self, X: ArrayLike, y: ArrayLike) -> np.ndarray:
        """p(x, y). y has a value for each row, or shape (n, 1) for n values at every row."""
        return self.marginal_density(X) * np.exp(self.predict_distribution(X).log_prob(y))

    def _rows(self, X: ArrayLike) -> Tensor:
        columns = FeatureColumns(type(self).__name__, self.features)
        return torch.tensor(columns.read(X), dtype=torch.float64)

    @abstractmethod
    def _conditional(self, x: Tensor) -> Distribution:
        """From x of shape (features, rows)."""


class MixtureSimulator(Simulator):
    """(x, y) from an equal mixture of random Gaussians, whose `means` and `scales` have y's in the last column."""

    def __init__(self, features: int = 1, components: int = 5, seed: int = 0) -> None:
        rng = np.random.default_rng(seed)
        self.features = features
        self.means = rng.normal(0, 1.5, (components, features + 1))
        self.scales = rng.uniform(0.3, 1.0, self.means.shape)
        # Each feature says less as there are more, or high dimensions would only pull the components apart.
        self.means[:, :-1] /= features**0.25

    def sample(self, rows: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
        rng = np.random.default_rng(seed)
        component = rng.integers(len(self.means), size=rows)
        values = rng.normal(self.means[component], self.scales[component])
        return values[:, :-1], values[:, -1]

    def _conditional(self, x: Tensor) -> Distribution:
        """The components' y parts, each weighted by its density at x."""
        means = torch.as_tensor(self.means[:, -1:])
        scales = torch.as_tensor(self.scales[:, -1:])
        return GaussianMixture(self._log_densities(x).log_softmax(0), means, scales)

    def marginal_density(self, X: ArrayLike) -> np.ndarray:
        return self._log_densities(self._rows(X).T).exp().mean(0).numpy()

    def _log_densities(self, x: Tensor) -> Tensor:
        """Of x under each component, shape (components, rows)."""
        means = torch.as_tensor(self.means[:, :-1, None])
        scales = torch.as_tensor(self.scales[:, :-1, None])
        return Gaussian(means, scales).log_prob(x).sum(1)


class HeteroscedasticSimulator(Simulator):
    """A wave with growing noise: y is normal, with mean sin(1.5 x) and standard deviation 0.3 exp(x / 3)."""

    def _conditional(self, x: Tensor) -> Distribution:
        return Gaussian((1.5 * x[0]).sin(), 0.3 * (x[0] / 3).exp())


class SkewedSimulator(Simulator):
    """A rise with a long upper tail: y has a Gumbel distribution, with mode tanh(x) and scale 0.4 exp(x / 6)."""

    def _conditional(self, x: Tensor) -> Distribution:
        return Gumbel(x[0].tanh(), 0.4 * (x[0] / 6).exp())


class BimodalSimulator(Simulator):
    """A fork: y is equally likely to be 2 sigmoid(1.5 x) or minus that, with normal noise of deviation 0.3."""

    def _conditional(self, x: Tensor) -> Distribution:
        modes = x.new_tensor([[2.0], [-2.0]]) * (1.5 * x).sigmoid()
        return GaussianMixture(torch.zeros_like(modes).log_softmax(0), modes, x.new_full((1, 1), 0.3))


@dataclass(frozen=True)
class Gumbel(Distribution):
    """Gumbel distributions, whose long tail is the upper one."""

    mode: Tensor
    scale: Tensor

    def log_prob(self, y: Tensor) -> Tensor:
        z = (y - self.mode) / self.scale
        return -z - (-z).exp() - self.scale.log()

    def cdf(self, y: Tensor) -> Tensor:
        return ((self.mode - y) / self.scale).exp().neg().exp()

    def bracket(self, level: Tensor) -> tuple[Tensor, Tensor]:
        return (self.mode - self.scale * (-level.log()).log(),) * 2

    def mean(self) -> Tensor:
        return self.mode + np.euler_gamma * self.scale
