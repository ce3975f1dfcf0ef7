"""The methods that can be compared, with two rivals from outside the paper, and the grids on which some are tuned."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from chla import density
from chla.density import DensityEstimator, Prediction
from chla.density.base import FitArguments
from chla.density.neural import GAMMAS
from chla.density.distributions import Scale

TuningGrid = Mapping[str, Sequence[Any]]

#: Scores the simulator's own p(y | x).
TRUTH = "truth"


@dataclass(kw_only=True, eq=False)
class GaussianProcess(DensityEstimator):
    """An exact process with a Matern 5/2 kernel and a length for each of the standardised features.

    Adam climbs the marginal likelihood. Validation rows choose where to stop, and rescale the variance.
    scikit-learn's process reaches the same optimum, but too slowly for a benchmark: see benchmarks/batching.py.
    `log_parameters_` are of the lengths, then of the deviations of signal and noise.
    """

    steps: int = 80

    def _fit(self, data: FitArguments) -> None:
        self.y_scale_ = Scale.of(data.y)
        self.x_ = torch.as_tensor(data.X)
        self.y_ = torch.as_tensor(self.y_scale_(data.y))
        self.widening_ = 1.0
        features = data.X.shape[1]
        current = self.x_.new_tensor([np.log(features) / 2] * features + [0.0, -1.0], requires_grad=True)
        optimiser = torch.optim.Adam([current], 0.15)
        checks = []
        for step in range(1, self.steps + 1):
            covariance = self._covariance(current)
            inverse = torch.cholesky_inverse(torch.linalg.cholesky(covariance.detach()))
            weights = inverse @ self.y_
            optimiser.zero_grad()
            covariance.backward(0.5 * (inverse - weights[:, None] * weights))
            optimiser.step()
            self.log_parameters_ = current.detach().clone()
            if data.validation and step % 10 == 0:
                mean, deviation = self._moments(data.validation[0])
                widening = np.sqrt(np.mean(((data.validation[1] - mean) / deviation) ** 2))
                checks.append((np.log(widening * deviation).mean(), step, widening, self.log_parameters_))
        if checks:
            _, _, self.widening_, self.log_parameters_ = min(checks)

    def _covariance(self, parameters: Tensor) -> Tensor:
        return _kernel(self.x_, self.x_, parameters) + _noise(parameters) * torch.eye(len(self.x_))

    def _moments(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        parameters = self.log_parameters_
        factor = torch.linalg.cholesky(self._covariance(parameters))
        cross = _kernel(self.x_, torch.as_tensor(X, dtype=torch.float64), parameters)
        solved = torch.linalg.solve_triangular(factor, torch.column_stack([self.y_, cross]), upper=False)
        variance = (2 * parameters[-2]).exp() + _noise(parameters) - solved[:, 1:].square().sum(0)
        mean = solved[:, 0] @ solved[:, 1:]
        return self.y_scale_.restore(mean.numpy()), self.y_scale_.deviation * variance.sqrt().numpy()

    def _predict(self, X: np.ndarray) -> Prediction:
        mean, deviation = self._moments(X)
        return Prediction.gaussian(mean, self.widening_ * deviation)


def _kernel(first: Tensor, second: Tensor, parameters: Tensor) -> Tensor:
    lengths = parameters[:-2].exp() / 5**0.5
    r = torch.cdist(first / lengths, second / lengths)
    return (1 + r * (1 + r / 3)) * (2 * parameters[-2] - r).exp()


def _noise(parameters: Tensor) -> Tensor:
    return (2 * parameters[-1]).exp() + 1e-6


@dataclass(kw_only=True, eq=False)
class NGBoost(DensityEstimator):
    """The ngboost package's Gaussian boosting (Duan et al. 2020), stopped by validation."""

    seed: int = 0

    def _fit(self, data: FitArguments) -> None:
        from ngboost import NGBRegressor

        X_validation, y_validation = data.validation or (None, None)
        self.model_ = NGBRegressor(n_estimators=1000, learning_rate=0.03, verbose=False, random_state=self.seed)
        self.model_.set_params(Base__random_state=self.seed)
        self.model_.fit(data.X, data.y, X_validation, y_validation, early_stopping_rounds=30)

    def _predict(self, X: np.ndarray) -> Prediction:
        best = self.model_.best_val_loss_itr
        parameters = self.model_.pred_dist(X, max_iter=None if best is None else best + 1).params
        return Prediction.gaussian(parameters["loc"], parameters["scale"])


@dataclass(frozen=True)
class BenchmarkMethod:
    """How to make an estimator, and what validation may choose for it.

    Attributes:
        builds_on: A method whose tuned settings this one takes over.
        without_wlr: The method that differs only in that.
    """

    make: Callable[[], DensityEstimator]
    coarse: TuningGrid = field(default_factory=dict)
    full: TuningGrid = field(default_factory=dict)
    builds_on: str | None = None
    without_wlr: str | None = None


def _powers(first: float, last: float, step: float = 0.5) -> list[float]:
    return [10 ** (first + step * count) for count in range(round((last - first) / step) + 1)]


def _paper(estimator: type[density.NeuralEstimator]) -> Callable[[], DensityEstimator]:
    return partial(estimator.preset, "paper", scaling="none")  # The protocol has standardised the rows.


_ORDERS = [(2, 3), (2, 5), (3, 5)]
METHODS = {
    "wmdn": BenchmarkMethod(density.WMDN, without_wlr="mdn"),
    "mdn": BenchmarkMethod(density.MDN),
    "wmdn-paper": BenchmarkMethod(
        _paper(density.WMDN),
        {"gamma": _powers(-2, 1, 1), "bins": [10, 20]},
        {"gamma": _powers(-2, 2), "bins": [10, 20]},
        builds_on="mdn-paper",
        without_wlr="mdn-paper",
    ),
    "mdn-paper": BenchmarkMethod(
        _paper(density.MDN), {"learning_rate": _powers(-4.5, -2.5)}, {"learning_rate": _powers(-5, -2)}
    ),
    "umal-paper": BenchmarkMethod(
        _paper(density.UMAL), {"learning_rate": _powers(-3.5, -2.5, 1)}, {"learning_rate": _powers(-5, -2)}
    ),
    "coreg": BenchmarkMethod(
        density.CoREG, {"neighbours": [5, 10], "orders": [(2, 5)]}, {"neighbours": [5, 10], "orders": _ORDERS}
    ),
    # The published weight of 100 holds the student to its teacher's random start, so validation may lower it.
    "mean-teacher": BenchmarkMethod(
        _paper(density.MeanTeacher),
        {"learning_rate": _powers(-3, -2, 1), "consistency": [1.0, 10.0]},
        {"learning_rate": _powers(-4, -2), "consistency": [1.0, 10.0, 100.0], "input_noise": [0.1, 0.2, 0.4]},
    ),
    "gp": BenchmarkMethod(GaussianProcess),
    "ngboost": BenchmarkMethod(NGBoost),
    "umal": BenchmarkMethod(density.UMAL),
    "umal-wlr": BenchmarkMethod(partial(density.UMAL, gamma=GAMMAS), without_wlr="umal"),
    "histogram": BenchmarkMethod(density.Histogram),
    "histogram-wlr": BenchmarkMethod(partial(density.Histogram, gamma=GAMMAS), without_wlr="histogram"),
    "flow": BenchmarkMethod(density.Flow),
    "flow-wlr": BenchmarkMethod(partial(density.Flow, gamma=GAMMAS), without_wlr="flow"),
    "linear": BenchmarkMethod(density.LinearGaussian),
    "kde": BenchmarkMethod(density.ConditionalKDE),
    "kde-silverman": BenchmarkMethod(partial(density.ConditionalKDE, bandwidth="silverman")),
}
