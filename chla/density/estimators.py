"""The estimators. A neural one is a head on the one training loop, and takes WLR when `gamma` is above zero."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np
import scipy  # It loads `optimize`, which is slow to import, on first use.
import torch
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from torch import Tensor

from chla.density.base import DensityEstimator, FitArguments, sample
from chla.density.distributions import GaussianMixture, Prediction, Scale
from chla.density.heads import FlowHead, Head, HistogramHead, MixtureHead, PointHead, UmalHead
from chla.density.neural import NeuralEstimator, NeuralFit
from chla.density.train import MeanTeacherEpochs, Trainer

_CROSS_VALIDATED_ROWS = 1000
#: The strengths of WLR that a WMDN tries.
GAMMAS = (0.0, 1.0, 8.0)


@dataclass(kw_only=True, eq=False)
class MDN(NeuralEstimator):
    """Mixture density networks: `components` Gaussians over y. `NeuralEstimator` describes the other arguments."""

    components: int = 3
    processes: bool = True
    _OWN_PRESETS: ClassVar[Mapping[str, Mapping[str, Any]]] = {"paper": {"components": 5}}

    def _head(self) -> Head:
        return MixtureHead(self.components, self.min_scale, exponential=self.course == "epochs")


@dataclass(kw_only=True, eq=False)
class WMDN(MDN):
    """An MDN that also learns from unlabelled rows, by WLR: neighbours should get similar distributions."""

    gamma: float | Sequence[float] = GAMMAS
    _OWN_PRESETS: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "single": {"gamma": GAMMAS},
        "paper": {"components": 5, "gamma": 1.0},
    }


@dataclass(kw_only=True, eq=False)
class UMAL(NeuralEstimator):
    """Uncountable mixture of asymmetric Laplacians (Brando et al. 2019). Time grows in step with `levels`."""

    levels: int = 8
    _OWN_PRESETS: ClassVar[Mapping[str, Mapping[str, Any]]] = {"paper": {"levels": 100, "min_scale": 1e-4}}

    def _head(self) -> Head:
        return UmalHead(self.levels, self.min_scale)


@dataclass(kw_only=True, eq=False)
class Histogram(NeuralEstimator):
    """Networks that give a probability to each of `classes` equal ranges of y."""

    classes: int = 32

    def _head(self) -> Head:
        return HistogramHead(self.classes)


@dataclass(kw_only=True, eq=False)
class Flow(NeuralEstimator):
    """Networks that give a normalising flow of `flows` radial steps."""

    flows: int = 3

    def _head(self) -> Head:
        return FlowHead(self.flows, self.min_scale)


@dataclass(kw_only=True, eq=False)
class MeanTeacher(NeuralEstimator):
    """Squared error, plus agreement under `input_noise` with averaged weights (Tarvainen and Valpola 2017).

    It predicts a point. Its distribution is a Gaussian as wide as the validation error. `gamma` is 1 to use
    unlabelled rows and 0 not to. The agreement reaches the weight `consistency` after `ramp_epochs`.
    """

    consistency: float = 1.0
    ramp_epochs: int = 5
    learning_rate: float = 3e-3
    input_noise: float = 0.1
    gamma: float = 1.0
    weight_decay: float = 0.0
    sparsity: float = 0.0
    dropout: float = 0.0
    target_noise: float = 0.0
    relevance_rate: float = 0.0
    initial_gain: float = 1.0
    whitening: float = 0.0
    warp: bool = False
    hidden: tuple[int, ...] = (32, 32, 32)
    relevance_graph: bool = False
    blend: bool = False
    max_steps: int = 50_000
    _OWN_PRESETS: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "single": {"gamma": 1.0},
        "paper": {"gamma": 1.0, "input_noise": 0.1, "consistency": 100.0},
    }

    def _head(self) -> Head:
        return PointHead()

    def _trainer(self, *shared: Any) -> Trainer:
        return MeanTeacherEpochs(*shared, consistency=self.consistency, ramp_epochs=self.ramp_epochs)

    def _finish(self, fit: NeuralFit) -> None:
        super()._finish(fit)
        # The head's variance is a half, which makes its NLL the squared error plus ln(pi) / 2.
        squared_error = self.committee_.candidates[0].validation_nll - np.log(np.pi) / 2
        self.committee_ = replace(self.committee_, spreads=np.sqrt([2 * max(squared_error, 1e-6)]))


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

    `bandwidth` is 'silverman' for his rule of thumb, or 'cv' for the best leave-one-out likelihood of y. It gives
    `bandwidths_`, of x and of y, in their standard deviations.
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

    It predicts a point. Its distribution is a Gaussian as wide as the validation or leave-one-out error. The regressors
    differ in their Minkowski `orders`. In each of `rounds`, either may label the best row of a random `pool`.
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
