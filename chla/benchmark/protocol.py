"""How a data set is split, how a prediction is scored, and which trials each study needs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from scipy.stats import rankdata

from chla.benchmark.datasets import Dataset, simulated
from chla.benchmark.methods import METHODS, TRUTH
from chla.density import Prediction
from chla.density.scaling import FeatureScale
from chla.density.schedules import MAX_NLL
from chla.settings import BenchmarkSettings

Protocol = Literal["standard", "no-validation", "shift"]
METRICS = ("nll", "rmse", "coverage", "width", "crps")
_POOL_ROWS = 4000
_TEST_ROWS = 10_000


@dataclass(frozen=True)
class RowSplit:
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


def split(dataset: Dataset, labels: int, seed: int, protocol: Protocol = "standard") -> RowSplit:
    """The paper's split. The test rows are the same for every seed."""
    pool_rows = _pool_rows(dataset)
    test_rows = min(len(dataset.y) - pool_rows, _TEST_ROWS)
    training = most_labels(dataset)
    order = np.random.RandomState(0).permutation(len(dataset.y))
    test = order[:test_rows]
    pool = order[test_rows : test_rows + pool_rows]
    pool = pool[np.random.RandomState(seed).permutation(pool_rows)]
    if protocol != "shift":
        validation = pool[training:] if protocol == "standard" else pool[:0]
        return RowSplit(pool[:labels], pool[labels:training], validation, test)
    part = pool[_one_half(dataset.X[pool], upper=seed % 2 == 1)]
    labelled = part[: min(labels, len(part) // 2)]
    unlabelled = pool[~np.isin(pool, labelled)][: training - labels]
    return RowSplit(labelled, unlabelled, part[len(part) // 2 :], test)


def _one_half(X: np.ndarray, upper: bool) -> np.ndarray:
    """Rows on one side of the main axis of the features' ranks. Ranks keep outliers from setting the axis."""
    ranks = rankdata(X, axis=0) - (len(X) + 1) / 2
    axis = np.linalg.eigh(ranks.T @ ranks)[1][:, -1]
    position = ranks @ (axis * np.sign(axis[np.abs(axis).argmax()]))
    return (rankdata(position, "ordinal") > len(X) // 2) == upper


class Standardised:
    """A data set as estimators see it: X and y standardised over all its rows, as in the paper."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.y_scale = float(dataset.y.std())
        self._x_scale = FeatureScale.of(dataset.X)
        self._y_offset = float(dataset.y.mean())

    def take(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """X and y."""
        return self._x_scale(self.dataset.X[rows]), (self.dataset.y[rows] - self._y_offset) / self.y_scale

    def fit_arguments(self, rows: RowSplit, unlabelled: int | None = None) -> dict[str, Any]:
        X, y = self.take(rows.labelled)
        X_unlabelled, _ = self.take(rows.unlabelled[:unlabelled])
        validation = self.take(rows.validation) if len(rows.validation) else None
        return {"X": X, "y": y, "X_unlabelled": X_unlabelled, "validation": validation}


def mean_nll(log_density: np.ndarray) -> float:
    """Each row's value is capped, and a row with no density at all gets the cap."""
    return float(np.fmin(-log_density, MAX_NLL).mean())


def scores(prediction: Prediction, y: np.ndarray, unit: float, deviation: float) -> dict[str, float]:
    """NLL in standardised y; coverage of central 95% intervals in %; the rest in the target's own units.

    Args:
        unit: One unit of `y` and of `prediction`, in the target's own units.
        deviation: The target's standard deviation, in those too.
    """
    lower, upper = prediction.quantile([0.025, 0.975])
    return {
        "nll": mean_nll(prediction.log_prob(y) + np.log(deviation / unit)),
        "rmse": unit * float(np.sqrt(np.mean((prediction.mean() - y) ** 2))),
        "coverage": 100 * float(np.mean((lower <= y) & (y <= upper))),
        "width": unit * float(np.mean(upper - lower)),
        "crps": unit * float(prediction.crps(y).mean()),
    }


_DEFAULTS = ("wmdn", "mdn")
_DIMENSIONS = (1, 4, 16, 64, 256)
_UNLABELLED = (0, 100, 1000)
_GAMMAS = (0.01, 0.1, 1.0, 10.0, 100.0)


@dataclass(frozen=True)
class BenchmarkTrial:
    """A method on a data set. `unlabelled` (a count of rows) and `gamma` replace the usual ones."""

    dataset: Dataset
    labels: int
    method: str
    protocol: Protocol = "standard"
    unlabelled: int | None = None
    gamma: float | None = None


@dataclass(frozen=True)
class StudyEntry:
    """A trial in a study, at `level` of what the study varies."""

    study: str
    trial: BenchmarkTrial
    seeds: int
    level: float | None = None


def label_counts(dataset: Dataset, settings: BenchmarkSettings) -> list[int]:
    """Those asked for, in rising order. A set that is too small for one gives all that it can."""
    return sorted({min(count, most_labels(dataset)) for count in settings.labels})


def entries(datasets: Sequence[Dataset], settings: BenchmarkSettings) -> list[StudyEntry]:
    """Every study's entries. All but `main` and `no-validation` use the fewest labels that were asked for."""
    found: list[StudyEntry] = []
    for study in dict.fromkeys(settings.study):
        if study == "dimension":
            for features in _DIMENSIONS:
                found += _with_and_without(study, simulated(features), settings, features)
        for dataset in datasets:
            found += _study(study, dataset, settings)
    return list(dict.fromkeys(found))


def _study(study: str, dataset: Dataset, settings: BenchmarkSettings) -> Iterator[StudyEntry]:
    counts = label_counts(dataset, settings)
    if study == "main":
        methods = [*settings.method, TRUTH] if dataset.truth else settings.method
        for labels in counts:
            for method in methods:
                seeds = settings.seeds if method in _DEFAULTS else settings.baseline_seeds or settings.seeds
                yield StudyEntry(study, BenchmarkTrial(dataset, labels, method), 1 if method == TRUTH else seeds)
    elif study == "no-validation":
        yield from (
            StudyEntry(study, BenchmarkTrial(dataset, labels, "wmdn", "no-validation"), settings.seeds)
            for labels in counts
        )
    elif study == "shift":
        labels = min(counts[0], most_labels(dataset) // 3)  # Half of the rows give both labels and validation.
        yield from (
            StudyEntry(study, BenchmarkTrial(dataset, labels, method, "shift"), settings.seeds) for method in _DEFAULTS
        )
    elif study == "unlabelled":
        most = most_labels(dataset) - counts[0]
        for count in (count for count in _UNLABELLED if count < most):
            for entry in _with_and_without(study, dataset, settings, count):
                yield replace(entry, trial=replace(entry.trial, unlabelled=count))
        yield from _with_and_without(study, dataset, settings, most)
    elif study == "gamma":
        for gamma in _GAMMAS:
            for entry in _with_and_without(study, dataset, settings, gamma):
                yield replace(entry, trial=replace(entry.trial, gamma=gamma)) if _has_wlr(entry.trial.method) else entry


def _with_and_without(study: str, dataset: Dataset, settings: BenchmarkSettings, level: float) -> Iterator[StudyEntry]:
    """Each chosen method that has WLR, or else the default WMDN, beside its twin without."""
    labels = label_counts(dataset, settings)[0]
    seeds = settings.baseline_seeds or settings.seeds
    for method in [name for name in settings.method if _has_wlr(name)] or ["wmdn"]:
        for name in str(METHODS[method].without_wlr), method:
            yield StudyEntry(study, BenchmarkTrial(dataset, labels, name), seeds, level)


def _has_wlr(method: str) -> bool:
    return METHODS[method].without_wlr is not None
