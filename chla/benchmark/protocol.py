"""How a data set is split, and how a prediction is scored."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy.stats import rankdata

from chla.benchmark.datasets import Dataset
from chla.density import Prediction
from chla.density.scaling import FeatureScale, spread
from chla.density.schedules import MAX_NLL

Protocol = Literal["standard", "no-validation", "shift"]
METRICS = ("nll", "rmse", "coverage", "width", "crps")
_POOL_ROWS, _TEST_ROWS = 4000, 10_000


@dataclass(frozen=True)
class Split:
    """Row numbers. Only `labelled` and `validation` show an estimator their labels."""

    labelled: np.ndarray
    unlabelled: np.ndarray
    validation: np.ndarray
    test: np.ndarray


def _pool_rows(dataset: Dataset) -> int:
    """The rows that are not for testing. A small set keeps the paper's proportions, and tests on a quarter."""
    return min(_POOL_ROWS, 3 * len(dataset.y) // 4)


def most_labels(dataset: Dataset) -> int:
    return _pool_rows(dataset) - _pool_rows(dataset) // 4


def split(dataset: Dataset, labels: int, seed: int, protocol: Protocol = "standard") -> Split:
    """The paper's split. The test rows are the same for every seed."""
    count, pool_rows, training = len(dataset.y), _pool_rows(dataset), most_labels(dataset)
    order, test_rows = np.random.RandomState(0).permutation(count), min(count - pool_rows, _TEST_ROWS)
    test, pool = order[:test_rows], order[test_rows : test_rows + pool_rows]
    pool = pool[np.random.RandomState(seed).permutation(pool_rows)]
    if protocol != "shift":
        validation = pool[training:] if protocol == "standard" else pool[:0]
        return Split(pool[:labels], pool[labels:training], validation, test)
    part = pool[_one_half(dataset.X[pool], upper=seed % 2 == 1)]
    labelled = part[: min(labels, len(part) // 2)]
    unlabelled = pool[~np.isin(pool, labelled)][: training - labels]
    return Split(labelled, unlabelled, part[len(part) // 2 :], test)


def _one_half(X: np.ndarray, upper: bool) -> np.ndarray:
    """Rows on one side of the main axis of the features' ranks. Ranks keep outliers from setting the axis."""
    ranks = rankdata(X, axis=0) - (len(X) + 1) / 2
    axis = np.linalg.eigh(ranks.T @ ranks)[1][:, -1]
    position = ranks @ (axis * np.sign(axis[np.abs(axis).argmax()]))
    return (rankdata(position, "ordinal") > len(X) // 2) == upper


class Standardised:
    """A data set as estimators see it: X and y standardised over all its rows, as in the paper."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.x_scale = dataset, FeatureScale(dataset.X.mean(0), spread(dataset.X))
        self.y_offset, self.y_scale = float(dataset.y.mean()), float(dataset.y.std())

    def X(self, rows: np.ndarray) -> np.ndarray:
        return self.x_scale(self.dataset.X[rows])

    def y(self, rows: np.ndarray) -> np.ndarray:
        return (self.dataset.y[rows] - self.y_offset) / self.y_scale

    def fit_arguments(self, rows: Split, unlabelled: int | None = None) -> dict[str, Any]:
        return {
            "X": self.X(rows.labelled),
            "y": self.y(rows.labelled),
            "X_unlabelled": self.X(rows.unlabelled[:unlabelled]),
            "validation": (self.X(rows.validation), self.y(rows.validation)) if len(rows.validation) else None,
        }


def mean_nll(log_density: np.ndarray) -> float:
    """Each row's value is capped, and a row with no density at all gets the cap."""
    return float(np.fmin(-log_density, MAX_NLL).mean())


def scores(prediction: Prediction, y: np.ndarray, unit: float, deviation: float) -> dict[str, float]:
    """NLL in standardised y; coverage of central 95% intervals in %; the rest in the target's own units.

    Args:
        unit: One unit of `y` and of `prediction`, in the target's own units.
        deviation: The target's standard deviation, in those too.
    """
    lower, upper = prediction.quantile([[0.025], [0.975]])
    return {
        "nll": mean_nll(prediction.log_prob(y) + np.log(deviation / unit)),
        "rmse": unit * float(np.sqrt(np.mean((prediction.mean() - y) ** 2))),
        "coverage": 100 * float(np.mean((lower <= y) & (y <= upper))),
        "width": unit * float(np.mean(upper - lower)),
        "crps": unit * float(prediction.crps(y).mean()),
    }
