"""The estimators that have no network."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy  # It loads `optimize`, which is slow to import, on first use.
import torch
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from torch import Tensor

from chla.density.base import DensityEstimator, FitArguments, sample
from chla.density.distributions import GaussianMixture, Prediction, Scale

_CROSS_VALIDATED_ROWS = 1000


@dataclass(kw_only=True, eq=False)
class LinearGaussian(DensityEstimator):
    """Maximum likelihood for a Gaussian whose mean is linear in x: `coef_`, `intercept_` and `scale_`."""

    def _fit(self, data: FitArguments) -> None:
        x_scale = Scale.of(data.X)
        standardised_slopes, *_ = np.linalg.lstsq(x_scale(data.X), data.y - data.y.mean())
        self.coef_ = standardised_slopes / x_scale.deviation
        self.intercept_ = data.y.mean() - x_scale.mean @ self.coef_
        self.scale_ = float(np.std(data.y - data.X @ self.coef_))

    def _predict(self, X: np.ndarray) -> Prediction:
        return Prediction.gaussian(X @ self.coef_ + self.intercept_, self.scale_)


@dataclass(kw_only=True, eq=False)
class ConditionalKDE(DensityEstimator):
    """A Gaussian kernel estimate of p(x, y) over that of p(x). A prediction costs time in step with the labels.

    Args:
        bandwidth: 'silverman' for his rule of thumb, or 'cv' for the best leave-one-out likelihood of y.

    Attributes:
        bandwidths_: Of x and of y, in their standard deviations.
    """

    bandwidth: Literal["silverman", "cv"] = "cv"
    seed: int = 0

    def _fit(self, data: FitArguments) -> None:
        if self.bandwidth not in ("silverman", "cv"):
            raise ValueError("bandwidth must be 'silverman' or 'cv'.")
        self.x_scale_ = Scale.of(data.X)
        self.y_scale_ = Scale.of(data.y)
        self.z_ = self.x_scale_(data.X)
        self.y_ = self.y_scale_(data.y)
        dimensions = data.X.shape[1] + 1
        self.bandwidths_ = np.full(2, (4 / (dimensions + 2) / len(data.y)) ** (1 / (dimensions + 4)))
        if self.bandwidth == "cv":
            self.bandwidths_ = self._cross_validated()

    def _cross_validated(self) -> np.ndarray:
        held = sample(np.arange(len(self.y_)), _CROSS_VALIDATED_ROWS, np.random.default_rng(self.seed))
        x_gaps = cdist(self.z_[held], self.z_, "sqeuclidean")
        x_gaps[np.arange(len(held)), held] = np.inf
        y_gaps = (self.y_[held, None] - self.y_) ** 2

        def nll(log_widths: np.ndarray) -> float:
            x_width, y_width = np.exp(log_widths)
            near = x_gaps / (-2 * x_width**2)
            return np.mean(logsumexp(near, 1) - logsumexp(near - y_gaps / (2 * y_width**2), 1)) + log_widths[1]

        # The lower bound keeps repeated labels from becoming spikes.
        best = scipy.optimize.minimize(nll, np.log(self.bandwidths_), bounds=[(-4, 3)] * 2, tol=1e-4)
        return np.exp(best.x)

    def _predict(self, X: np.ndarray) -> Prediction:
        known = torch.tensor(self.z_)
        loc = torch.tensor(self.y_)[:, None]

        def mixture(z: Tensor) -> GaussianMixture:
            near = -0.5 * (torch.cdist(known, z.T) / self.bandwidths_[0]) ** 2
            return GaussianMixture(near.log_softmax(0), loc, loc.new_full((1, 1), self.bandwidths_[1]))

        return Prediction(mixture, torch.as_tensor(self.x_scale_(X)), self.y_scale_)


class _NearestNeighbours:
    """The mean label of the k nearest rows in Minkowski distance."""

    def __init__(self, z: np.ndarray, y: np.ndarray, k: int, order: float) -> None:
        self.y = y
        self._k = k
        self._order = order
        self._tree = KDTree(z)

    def __call__(self, z: np.ndarray, skip: int = 0) -> np.ndarray:
        _, near = self._nearest(z, skip)
        return self.y[near].mean(1)

    def add(self, z: np.ndarray, y: float) -> None:
        self._tree = KDTree(np.vstack([self._tree.data, z]))
        self.y = np.append(self.y, y)

    def gains(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's label, and how much adding it would lower the squared error of its labelled neighbours."""
        distance, near = self._nearest(z)
        label = self.y[near].mean(1)
        rows, place = np.unique(near, return_inverse=True)
        reach, theirs = (values[place.reshape(near.shape)] for values in self._nearest(self._tree.data[rows]))
        error = self.y[near] - self.y[theirs].mean(2)
        # The new row takes the place of a neighbour's furthest neighbour, if it is nearer.
        change = (distance < reach[..., -1]) * (label[:, None] - self.y[theirs[..., -1]]) / self._k
        return label, (error**2 - (error - change) ** 2).sum(1)

    def _nearest(self, z: np.ndarray, skip: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Distances and indices, each of shape (rows, k)."""
        return self._tree.query(z, k=range(1 + skip, self._k + 1 + skip), p=self._order)


@dataclass(kw_only=True, eq=False)
class CoREG(DensityEstimator):
    """Two nearest-neighbour regressors that label rows for each other (Zhou and Li 2005).

    It predicts a point. Its distribution is a Gaussian as wide as the validation or leave-one-out error.

    Args:
        neighbours: k of both regressors.
        orders: Their Minkowski orders.
        rounds: In each, either regressor may label one row for the other.
        pool: Unlabelled rows that a round chooses from.
    """

    neighbours: int = 5
    orders: tuple[float, float] = (2, 5)
    rounds: int = 100
    pool: int = 100
    seed: int = 0

    def _fit(self, data: FitArguments) -> None:
        rng = np.random.default_rng(self.seed)
        unlabelled = sample(data.unlabelled, self.rounds * self.pool, rng)
        self.x_scale_ = Scale.of(np.concatenate([data.X, unlabelled]))
        z = self.x_scale_(data.X)
        waiting = self.x_scale_(unlabelled)
        k = min(self.neighbours, len(data.y) - 1)
        self.regressors_ = [_NearestNeighbours(z, data.y, k, order) for order in self.orders]
        error = data.y - np.mean([regressor(z, skip=1) for regressor in self.regressors_], 0)
        for _ in range(self.rounds):
            offers = []
            for pupil, teacher in zip(self.regressors_[::-1], self.regressors_, strict=True):
                if not len(waiting):
                    break
                pool = sample(np.arange(len(waiting)), self.pool, rng)
                label, gain = teacher.gains(waiting[pool])
                best = gain.argmax()
                if gain[best] > 0:
                    offers.append((pupil, waiting[pool[best]], label[best]))
                    waiting = np.delete(waiting, pool[best], 0)
            if not offers:
                break
            for pupil, row, value in offers:
                pupil.add(row, value)
        if data.validation:
            error = data.validation[1] - self._points(data.validation[0])
        self.scale_ = float(np.sqrt(np.mean(error**2)))

    def _points(self, X: np.ndarray) -> np.ndarray:
        return np.mean([regressor(self.x_scale_(X)) for regressor in self.regressors_], 0)

    def _predict(self, X: np.ndarray) -> Prediction:
        return Prediction.gaussian(self._points(X), self.scale_)
