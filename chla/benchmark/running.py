"""Tuning, fitting and scoring the cases of a benchmark. Finished work is kept on disk, so that a run resumes."""

import json
import time
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from chla.benchmark.datasets import Dataset
from chla.benchmark.methods import METHODS, TRUTH
from chla.benchmark.protocol import BenchmarkTrial, Standardised, StudyEntry, mean_nll, scores, split
from chla.density import DensityEstimator, fit_together
from chla.density.device import resolve_device, torch_on_one_thread
from chla.files import digest, staged
from chla.parallel import core_count
from chla.progress import track
from chla.settings import BenchmarkSettings
from chla.version import __version__

_SECONDS_BEFORE_WORKERS = 3  # About what they take to start. A small or finished run needs none.
_SEEDS_AT_ONCE = 10  # Enough to fill a batch of tensors, and little to lose when a run is interrupted.

Record = dict[str, Any]


def run_entries(entries: Sequence[StudyEntry], folder: Path, settings: BenchmarkSettings, device: str) -> pd.DataFrame:
    """A row of scores for each entry and seed. What `folder` already holds is not run again."""
    datasets = {entry.trial.dataset for entry in entries}
    runners = {dataset: _DatasetRunner(dataset, folder, settings, device) for dataset in datasets}
    records: dict[StudyEntry, list[Record]] = {}
    groups = defaultdict(list)
    start = time.monotonic()
    for entry in entries:
        trial = entry.trial
        if time.monotonic() - start < _SECONDS_BEFORE_WORKERS:
            (records[entry],) = runners[trial.dataset].run([entry])
        else:  # Trials that share tuning or results go to one worker.
            groups[trial.dataset, trial.labels, trial.protocol].append(entry)

    tasks = [joblib.delayed(runners[dataset].run)(group) for (dataset, *_), group in groups.items()]
    workers = settings.workers or (core_count() if resolve_device(device).type == "cpu" else 1)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "A worker stopped")  # joblib replaces one that has grown, and loses nothing.
        results = joblib.Parallel(max(1, min(workers, len(tasks))), return_as="generator", batch_size=1)(tasks)
        for done, group in zip(track(results, "Benchmarking", len(tasks)), groups.values(), strict=True):
            records |= zip(group, done, strict=True)
    return pd.DataFrame([record for entry in entries for record in records[entry]])


@dataclass
class _DatasetRunner:
    dataset: Dataset
    folder: Path
    settings: BenchmarkSettings
    device: str

    def run(self, entries: Sequence[StudyEntry]) -> list[list[Record]]:
        with torch_on_one_thread():
            return [self._records(entry) for entry in entries]

    @cached_property
    def _data(self) -> Standardised:
        return Standardised(self.dataset)

    def _records(self, entry: StudyEntry) -> list[Record]:
        trial = entry.trial
        names = {"study": entry.study, "dataset": self.dataset.name, "labels": trial.labels, "level": entry.level}
        names["method"] = trial.method
        if trial.method == TRUTH:
            return [{**names, "seed": 0, **self._true_scores(trial), "tuned": ""}]
        tuned = self._tuned(replace(trial, unlabelled=None, gamma=None))
        if trial.gamma is not None:
            tuned["gamma"] = trial.gamma
        path = self._path("scores", trial, tuned)
        done = _load(path)
        while len(done) < entry.seeds:
            seeds = range(len(done), min(len(done) + _SEEDS_AT_ONCE, entry.seeds))
            done += self._scores(trial, tuned, seeds)
            _save(path, done)
        words = " ".join(f"{name}={value:.3g}" for name, value in tuned.items() if isinstance(value, int | float))
        return [{**names, "seed": seed, **done[seed], "tuned": words} for seed in range(entry.seeds)]

    def _scores(self, trial: BenchmarkTrial, tuned: Record, seeds: Sequence[int]) -> list[Record]:
        start = time.process_time()
        estimators = self._fitted(trial, [(tuned, seed) for seed in seeds])
        seconds = round((time.process_time() - start) / len(seeds), 3)
        X, y = self._data.take(split(self.dataset, trial.labels, 0).test)
        unit = self._data.y_scale
        return [{**scores(each.predict_distribution(X), y, unit, unit), "seconds": seconds} for each in estimators]

    def _true_scores(self, trial: BenchmarkTrial) -> Record:
        assert self.dataset.truth
        test = split(self.dataset, trial.labels, 0).test
        truth = self.dataset.truth.predict_distribution(self.dataset.X[test])
        return scores(truth, self.dataset.y[test], 1.0, self._data.y_scale)

    def _tuned(self, trial: BenchmarkTrial) -> Record:
        """The settings with the best mean validation NLL."""
        method = METHODS[trial.method]
        fixed = self._tuned(replace(trial, method=method.builds_on)) if method.builds_on else {}
        choices = [fixed | choice for choice in method.choices(self.settings.full_grid)]
        if len(choices) == 1:
            return choices[0]
        path = self._path("tuning", trial, {}, choices)
        done = _load(path)
        for seed in range(len(done), self.settings.tuning_seeds):
            X, y = self._data.take(split(self.dataset, trial.labels, seed, trial.protocol).validation)
            estimators = self._fitted(trial, [(choice, seed) for choice in choices])
            done.append([mean_nll(each.predict_distribution(X).log_prob(y)) for each in estimators])
            _save(path, done)
        mean_by_choice = np.mean(done[: self.settings.tuning_seeds], 0)
        return choices[int(mean_by_choice.argmin())]

    def _fitted(self, trial: BenchmarkTrial, runs: Sequence[tuple[Record, int]]) -> list[DensityEstimator]:
        """One for each pair of settings and seed. The seed alone chooses the rows, whatever the method."""
        estimators = [_estimator(trial.method, settings, seed=seed, device=self.device) for settings, seed in runs]
        splits = [split(self.dataset, trial.labels, seed, trial.protocol) for _, seed in runs]
        fit_together(estimators, [self._data.fit_arguments(rows, trial.unlabelled) for rows in splits])
        return estimators

    def _path(self, kind: str, trial: BenchmarkTrial, settings: Record, *more: object) -> Path:
        """Named by all that a result depends on, so that none outlives its data or settings."""
        estimator = _estimator(trial.method, settings)
        rows = [self.dataset.fingerprint, trial.labels, trial.protocol, trial.unlabelled]
        key = [kind, *rows, type(estimator).__name__, estimator.get_params(), *more]
        return self.folder / f"{digest(__version__, key)}.json"


def _estimator(method: str, settings: Record, **where_taken: Any) -> DensityEstimator:
    estimator = METHODS[method].make()
    taken = {name: value for name, value in where_taken.items() if name in estimator.get_params()}
    return estimator.set_params(**settings, **taken)


def _load(path: Path) -> list:
    """A result for each seed so far."""
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return []


def _save(path: Path, results: list) -> None:
    with staged(path) as scratch:
        scratch.write_text(json.dumps(results), encoding="utf-8")
