"""Strong estimators from outside the paper. Both get the same validation rows as the networks."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from chla.density import DensityEstimator, Prediction
from chla.density.estimator import FitArguments
from chla.density.scaling import spread


@dataclass(kw_only=True, eq=False)
class GaussianProcess(DensityEstimator):
    """An exact process with a Matern 5/2 kernel and a length for each of the standardised features.

    Adam climbs the marginal likelihood. Validation rows choose where to stop, and rescale the variance.

    Attributes:
        log_parameters_: The lengths, then the deviations of signal and noise.
    """

    steps: int = 80

    def _fit(self, rows: FitArguments) -> None:
        self.y_offset_, self.y_scale_, self.widening_ = rows.y.mean(), float(spread(rows.y)), 1.0
        self.x_, self.y_ = torch.as_tensor(rows.X), torch.as_tensor((rows.y - self.y_offset_) / self.y_scale_)
        features = rows.X.shape[1]
        current = self.x_.new_tensor([np.log(features) / 2] * features + [0.0, -1.0], requires_grad=True)
        optimiser, checks = torch.optim.Adam([current], 0.15), []
        for step in range(1, self.steps + 1):
            covariance = self._covariance(current)
            inverse = torch.cholesky_inverse(torch.linalg.cholesky(covariance.detach()))
            weights = inverse @ self.y_
            optimiser.zero_grad()
            covariance.backward(0.5 * (inverse - weights[:, None] * weights))
            optimiser.step()
            self.log_parameters_ = current.detach().clone()
            if rows.validation and step % 10 == 0:
                mean, deviation = self._moments(rows.validation[0])
                widening = np.sqrt(np.mean(((rows.validation[1] - mean) / deviation) ** 2))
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
        return self.y_offset_ + self.y_scale_ * mean.numpy(), self.y_scale_ * variance.sqrt().numpy()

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

    def _fit(self, rows: FitArguments) -> None:
        from ngboost import NGBRegressor

        X_validation, y_validation = rows.validation or (None, None)
        self.model_ = NGBRegressor(n_estimators=1000, learning_rate=0.03, verbose=False, random_state=self.seed)
        self.model_.set_params(Base__random_state=self.seed)
        self.model_.fit(rows.X, rows.y, X_validation, y_validation, early_stopping_rounds=30)

    def _predict(self, X: np.ndarray) -> Prediction:
        best = self.model_.best_val_loss_itr
        parameters = self.model_.pred_dist(X, max_iter=None if best is None else best + 1).params
        return Prediction.gaussian(parameters["loc"], parameters["scale"])
