"""The benchmark's protocol: the methods and their tuning grids, how a set is split, and each study's trials."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy.stats import rankdata

from chla import density
from chla.benchmark.datasets import Dataset, simulated
from chla.density import DensityEstimator, Prediction
from chla.density.base import FitArguments
from chla.density.batch import MAX_NLL
from chla.density.distributions import Gaussian, Scale
from chla.density.estimators import GAMMAS
from chla.density.network import Process
from chla.settings import BenchmarkSettings

TRUTH = "truth"  # The method that is the simulator's own p(y | x).
METRICS = ("nll", "rmse", "coverage", "width", "crps")
_POOL_ROWS = 4000
_TEST_ROWS = 10_000
_DIMENSIONS = (1, 4, 16, 64, 256)
_UNLABELLED = (0, 100, 1000)
_GAMMAS = (0.01, 0.1, 1.0, 10.0, 100.0)


@dataclass(kw_only=True, eq=False)
class GaussianProcess(DensityEstimator):
    """The WMDN's own kind of process alone, tuned on all the labels. scikit-learn's is too slow for a benchmark."""

    steps: int = 40

    def _fit(self, data: FitArguments) -> None:
        self.y_scale_ = Scale.of(data.y)
        validation = [data.validation[0], self.y_scale_(data.validation[1])] if data.validation else []
        x, y, *held_out = map(torch.tensor, [data.X, self.y_scale_(data.y), *validation])
        self.process_ = Process.tuned(x, y, held_out, len(y), self.steps)

    def _predict(self, X: np.ndarray) -> Prediction:
        return Prediction(lambda x: Gaussian(*self.process_(x.T)), torch.tensor(X).double(), self.y_scale_)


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
    """How to make an estimator, and what validation chooses from: a `coarse` grid, and what `full` widens.

    `without_wlr` is the method that differs only in that. This one takes over its tuned settings.
    """

    make: Callable[[], DensityEstimator]
    coarse: Mapping[str, Sequence] = field(default_factory=dict)
    full: Mapping[str, Sequence] = field(default_factory=dict)
    without_wlr: str | None = None


def _powers(first: float, last: float, step: float = 0.5) -> list[float]:
    return [10 ** (first + step * count) for count in range(round((last - first) / step) + 1)]


def _paper(estimator: type[density.NeuralEstimator]) -> Callable[[], DensityEstimator]:
    return partial(estimator.preset, "paper", scaling="none")  # The protocol has standardised the rows.


_ALL_RATES = {"learning_rate": _powers(-5, -2)}
METHODS = {
    "wmdn": BenchmarkMethod(density.WMDN, without_wlr="mdn"),
    "mdn": BenchmarkMethod(density.MDN),
    "wmdn-paper": BenchmarkMethod(
        _paper(density.WMDN), {"gamma": _powers(-2, 1, 1), "bins": [10, 20]}, {"gamma": _powers(-2, 2)}, "mdn-paper"
    ),
    "mdn-paper": BenchmarkMethod(_paper(density.MDN), {"learning_rate": _powers(-4.5, -2.5)}, _ALL_RATES),
    "umal-paper": BenchmarkMethod(_paper(density.UMAL), {"learning_rate": _powers(-3.5, -2.5, 1)}, _ALL_RATES),
    "coreg": BenchmarkMethod(density.CoREG, {"neighbours": [5, 10]}, {"orders": [(2, 3), (2, 5), (3, 5)]}),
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


@dataclass(frozen=True)
class BenchmarkTrial:
    """A method on a data set with some number of labels, at `level` of what its study varies."""

    study: str
    dataset: Dataset
    labels: int
    method: str
    seeds: int = 1
    level: float | None = None

    @property
    def protocol(self) -> str:
        """The study whose rows it takes."""
        return self.study if self.study in ("no-validation", "shift") else "main"

    @property
    def unlabelled(self) -> int:
        return int(self.level or 0) if self.study == "unlabelled" else _most_labels(self.dataset) - self.labels

    def split(self, seed: int) -> dict[str, np.ndarray]:
        """The paper's split, as row numbers. The seed alone chooses them, and the test rows never change."""
        rows = len(self.dataset.y)
        pool_rows = _pool_rows(self.dataset)
        test, rest = np.split(np.random.RandomState(0).permutation(rows), [min(rows - pool_rows, _TEST_ROWS)])
        pool = rest[np.random.RandomState(seed).permutation(pool_rows)]
        labelled = pool[: self.labels]
        validation = pool[:0] if self.study == "no-validation" else pool[_most_labels(self.dataset) :]
        if self.study == "shift":
            half = pool[_one_half(self.dataset.X[pool], upper=seed % 2 == 1)]
            may_be_labelled, validation = np.split(half, [len(half) // 2])
            labelled = may_be_labelled[: self.labels]
        unlabelled = pool[~np.isin(pool, labelled)][: self.unlabelled]
        return {"labelled": labelled, "unlabelled": unlabelled, "validation": validation, "test": test}

    def fit_arguments(self, seed: int) -> dict[str, Any]:
        rows = self.split(seed)
        X, y = self.dataset.standardised(rows["labelled"])
        X_unlabelled, _ = self.dataset.standardised(rows["unlabelled"])
        validation = self.dataset.standardised(rows["validation"]) if len(rows["validation"]) else None
        return {"X": X, "y": y, "X_unlabelled": X_unlabelled, "validation": validation}


def _pool_rows(dataset: Dataset) -> int:
    """The rows that are not for testing. A small set keeps the paper's proportions, and tests on a quarter."""
    return min(_POOL_ROWS, 3 * len(dataset.y) // 4)


def _most_labels(dataset: Dataset) -> int:
    return _pool_rows(dataset) - _pool_rows(dataset) // 4


def _one_half(X: np.ndarray, upper: bool) -> np.ndarray:
    """Rows on one side of the main axis of the features' ranks. Ranks keep outliers from setting the axis."""
    ranks = rankdata(X, axis=0) - (len(X) + 1) / 2
    axis = np.linalg.eigh(ranks.T @ ranks)[1][:, -1]
    position = ranks @ (axis * np.sign(axis[np.abs(axis).argmax()]))
    return (rankdata(position, "ordinal") > len(X) // 2) == upper


def mean_nll(log_density: np.ndarray) -> float:
    """Each row's value is capped, and a row with no density at all gets the cap."""
    return float(np.fmin(-log_density, MAX_NLL).mean())


def scores(prediction: Prediction, y: np.ndarray, unit: float, deviation: float) -> dict[str, float]:
    """NLL in standardised y; coverage of central 95% intervals in %; the rest in the target's own units.

    In those units, `unit` is one unit of y, and `deviation` is the target's standard deviation.
    """
    lower, upper = prediction.quantile([0.025, 0.975])
    return {
        "nll": mean_nll(prediction.log_prob(y) + np.log(deviation / unit)),
        "rmse": unit * float(np.sqrt(np.mean((prediction.mean() - y) ** 2))),
        "coverage": 100 * float(np.mean((lower <= y) & (y <= upper))),
        "width": unit * float(np.mean(upper - lower)),
        "crps": unit * float(prediction.crps(y).mean()),
    }


def label_counts(dataset: Dataset, settings: BenchmarkSettings) -> list[int]:
    """Those asked for, in rising order. A set that is too small for one gives all that it can."""
    return sorted({min(count, _most_labels(dataset)) for count in settings.labels})


def plan_trials(datasets: Sequence[Dataset], settings: BenchmarkSettings) -> list[BenchmarkTrial]:
    """Those of every study. All but `main` and `no-validation` use the fewest labels that were asked for."""
    trials = []
    for study in dict.fromkeys(settings.study):
        for dataset in map(simulated, _DIMENSIONS) if study == "dimension" else datasets:
            trials += _study(study, dataset, settings)
    return list(dict.fromkeys(trials))


def _study(study: str, dataset: Dataset, settings: BenchmarkSettings) -> list[BenchmarkTrial]:
    trial = partial(BenchmarkTrial, study, dataset)
    counts = label_counts(dataset, settings)
    fewer_seeds = settings.baseline_seeds or settings.seeds
    if study == "main":
        methods = [*settings.method, TRUTH] if dataset.truth else settings.method
        seeds = {"wmdn": settings.seeds, "mdn": settings.seeds, TRUTH: 1}
        return [trial(labels, method, seeds.get(method, fewer_seeds)) for labels in counts for method in methods]
    if study == "no-validation":
        return [trial(labels, "wmdn", settings.seeds) for labels in counts]
    if study == "shift":
        labels = min(counts[0], _most_labels(dataset) // 3)  # Half of the rows give both labels and validation.
        return [trial(labels, method, settings.seeds) for method in ("wmdn", "mdn")]

    # The paper's studies set each chosen method that has WLR, or else the default WMDN, beside its twin without.
    with_wlr = [name for name in settings.method if METHODS[name].without_wlr] or ["wmdn"]
    twins = [name for method in with_wlr for name in (str(METHODS[method].without_wlr), method)]
    most = _most_labels(dataset) - counts[0]
    unlabelled = [min(count, most) for count in (*_UNLABELLED, most)]
    levels: dict[str, Sequence] = {"dimension": [dataset.X.shape[1]], "unlabelled": unlabelled, "gamma": _GAMMAS}
    return [trial(counts[0], method, fewer_seeds, level) for level in levels[study] for method in twins]
