"""How a data set is split, how a prediction is scored, and which trials each study needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import rankdata

from chla.benchmark.datasets import Dataset, simulated
from chla.benchmark.methods import METHODS, TRUTH
from chla.density import Prediction
from chla.density.batch import MAX_NLL
from chla.settings import BenchmarkSettings

METRICS = ("nll", "rmse", "coverage", "width", "crps")
_POOL_ROWS = 4000
_TEST_ROWS = 10_000
_DIMENSIONS = (1, 4, 16, 64, 256)
_UNLABELLED = (0, 100, 1000)
_GAMMAS = (0.01, 0.1, 1.0, 10.0, 100.0)


class RowSplit(NamedTuple):
    """Row numbers. Only `labelled` and `validation` show an estimator their labels."""

    labelled: np.ndarray
    unlabelled: np.ndarray
    validation: np.ndarray
    test: np.ndarray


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

    def split(self, seed: int) -> RowSplit:
        """The paper's split. The seed alone chooses the rows, whatever the method, and the test rows never change."""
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
        return RowSplit(labelled, pool[~np.isin(pool, labelled)][: self.unlabelled], validation, test)

    def fit_arguments(self, seed: int) -> dict[str, Any]:
        rows = self.split(seed)
        X, y = self.dataset.standardised(rows.labelled)
        X_unlabelled, _ = self.dataset.standardised(rows.unlabelled)
        validation = self.dataset.standardised(rows.validation) if len(rows.validation) else None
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
