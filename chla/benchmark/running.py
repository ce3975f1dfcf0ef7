"""Tuning, fitting and scoring the trials of a benchmark. Finished work is kept on disk, so that a run resumes."""

import json
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from chla.benchmark.methods import METHODS, TRUTH
from chla.benchmark.protocol import BenchmarkTrial, mean_nll, scores
from chla.density import DensityEstimator, fit_together, resolve_device, torch_on_one_thread
from chla.files import digest, staged
from chla.parallel import core_count
from chla.progress import track
from chla.settings import BenchmarkSettings
from chla.version import __version__

_SECONDS_BEFORE_WORKERS = 3  # About what they take to start. A small or finished run needs none.
_SEEDS_AT_ONCE = 10  # Enough to fill a batch of tensors, and little to lose when a run is interrupted.

Record = dict[str, Any]


@dataclass(frozen=True)
class Runner:
    """Runs what `folder` does not already hold."""

    folder: Path
    settings: BenchmarkSettings
    device: str

    def run(self, trials: Sequence[BenchmarkTrial]) -> pd.DataFrame:
        """A row of scores for each trial and seed."""
        records: dict[BenchmarkTrial, list[Record]] = {}
        groups = defaultdict(list)
        start = time.monotonic()
        for trial in trials:
            if time.monotonic() - start < _SECONDS_BEFORE_WORKERS:
                (records[trial],) = self._run_group([trial])
            else:  # Trials that share tuning or results go to one worker.
                groups[trial.dataset, trial.labels, trial.protocol].append(trial)

        tasks = [joblib.delayed(self._run_group)(group) for group in groups.values()]
        workers = self.settings.workers or (core_count() if resolve_device(self.device).type == "cpu" else 1)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "A worker stopped")  # joblib replaces it, and loses nothing.
            results = joblib.Parallel(max(1, min(workers, len(tasks))), return_as="generator", batch_size=1)(tasks)
            for done, group in zip(track(results, "Benchmarking", len(tasks)), groups.values(), strict=True):
                records |= zip(group, done, strict=True)
        return pd.DataFrame([record for trial in trials for record in records[trial]])

    def _run_group(self, trials: Sequence[BenchmarkTrial]) -> list[list[Record]]:
        with torch_on_one_thread():
            return [self._records(trial) for trial in trials]

    def _records(self, trial: BenchmarkTrial) -> list[Record]:
        dataset = trial.dataset
        tuned = {}
        if trial.method == TRUTH and dataset.truth:
            test = trial.split(0).test
            results = [scores(dataset.truth.predict_distribution(dataset.X[test]), dataset.y[test], 1, dataset.y.std())]
        else:
            tuned = self._tuned(replace(trial, study=trial.protocol, seeds=self.settings.tuning_seeds))
            if trial.study == "gamma" and METHODS[trial.method].without_wlr:
                tuned["gamma"] = trial.level
            results = self._resumed(trial, [tuned], partial(self._test_scores, trial, tuned), _SEEDS_AT_ONCE)
        case = {"study": trial.study, "dataset": dataset.name, "labels": trial.labels, "level": trial.level}
        words = " ".join(f"{name}={value:.3g}" for name, value in tuned.items() if isinstance(value, int | float))
        return [
            {**case, "method": trial.method, "seed": seed, **each, "tuned": words} for seed, each in enumerate(results)
        ]

    def _test_scores(self, trial: BenchmarkTrial, tuned: Record, seeds: range) -> list[Record]:
        start = time.process_time()
        estimators = self._fitted(trial, [tuned], seeds)
        seconds = round((time.process_time() - start) / len(seeds), 3)
        X, y = trial.dataset.standardised(trial.split(0).test)
        unit = trial.dataset.y.std()
        return [{**scores(each.predict_distribution(X), y, unit, unit), "seconds": seconds} for each in estimators]

    def _tuned(self, trial: BenchmarkTrial) -> Record:
        """The settings with the best mean validation NLL."""
        method = METHODS[trial.method]
        fixed = self._tuned(replace(trial, method=method.builds_on)) if method.builds_on else {}
        grid = method.full if self.settings.full_grid else method.coarse
        choices = [fixed | dict(zip(grid, values, strict=True)) for values in product(*grid.values())]

        def validation_nll(seeds: range) -> list[list[float]]:
            X, y = trial.dataset.standardised(trial.split(seeds.start).validation)
            estimators = self._fitted(trial, choices, seeds)
            return [[mean_nll(each.predict_distribution(X).log_prob(y)) for each in estimators]]

        if len(choices) == 1:
            return choices[0]
        return choices[np.mean(self._resumed(trial, choices, validation_nll, seeds_at_once=1), 0).argmin()]

    def _fitted(self, trial: BenchmarkTrial, choices: Sequence[Record], seeds: range) -> list[DensityEstimator]:
        """One for each choice of settings and each seed."""
        estimators = []
        for choice, seed in product(choices, seeds):
            estimator = METHODS[trial.method].make()
            own = {name: value for name, value in (("seed", seed), ("device", self.device)) if hasattr(estimator, name)}
            estimators.append(estimator.set_params(**choice, **own))
        fit_together(estimators, [trial.fit_arguments(seed) for seed in seeds] * len(choices))
        return estimators

    def _resumed(
        self, trial: BenchmarkTrial, choices: list[Record], compute: Callable[[range], list], seeds_at_once: int
    ) -> list:
        """A result for each seed. Its file is named by all that it depends on, so that it never outlives that."""
        estimator = METHODS[trial.method].make()
        rows = [trial.dataset.fingerprint, trial.labels, trial.protocol, trial.unlabelled]
        settings = [estimator.get_params() | choice for choice in choices]
        path = self.folder / f"{digest(__version__, rows, type(estimator).__name__, settings)}.json"
        try:
            done = json.loads(path.read_text(encoding="utf-8"))
        except (OSError, ValueError):
            done = []
        while len(done) < trial.seeds:
            done += compute(range(len(done), min(len(done) + seeds_at_once, trial.seeds)))
            with staged(path) as scratch:
                scratch.write_text(json.dumps(done), encoding="utf-8")
        return done[: trial.seeds]
