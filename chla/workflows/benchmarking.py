"""Estimators against data sets, to tables and a page. Finished work is kept on disk, so that a run resumes."""

import json
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from chla.benchmark.datasets import INSTALL_EXTRA, PUBLIC_SETS, Dataset, named_sets, read_dataset
from chla.benchmark.protocol import METHODS, TRUTH, BenchmarkTrial, label_counts, mean_nll, plan_trials, scores
from chla.density import DensityEstimator, fit_together, resolve_device, torch_on_one_thread
from chla.errors import ChlaError
from chla.files import BENCHMARK_PAGE, SCORES, digest, staged
from chla.outcome import Outcome
from chla.parallel import core_count
from chla.progress import track
from chla.report.benchmark import findings, scores_in_text, summarise, write_benchmark_page
from chla.settings import BenchmarkSettings, FileSettings
from chla.tables.table import write_table
from chla.version import __version__

_SECONDS_BEFORE_WORKERS = 3  # About what they take to start. A small or finished run needs none.
_SEEDS_AT_ONCE = 10  # Enough to fill a batch of tensors, and little to lose when a run is interrupted.

Record = dict[str, Any]


def run_benchmark(
    table: str | Path | None = None,
    *,
    out: str | Path = "benchmark",
    data: str | Path | None = None,
    settings: BenchmarkSettings | None = None,
    sheet: FileSettings | None = None,
    device: str = "auto",
) -> Outcome:
    """Write `summary.csv`, `runs.csv` and `benchmark.html` into the folder `out`. A rerun there resumes.

    Args:
        table: Any table with the column `settings.target`.
        data: A folder of NAME.npz files, each with arrays X and y. With no table, folder or
            `settings.set`, the data are simulated.
    """
    out = Path(out)
    settings = settings or BenchmarkSettings()
    resolve_device(device)
    files = [out / name for name in ("summary.csv", "runs.csv", "benchmark.html")]
    summary_path, runs_path, page_path = files
    SCORES.check(summary_path, table)
    SCORES.check(runs_path, table)
    BENCHMARK_PAGE.check(page_path, table)
    if "ngboost" in settings.method and not find_spec("ngboost"):
        raise ChlaError(f"The method ngboost needs a package of that name. {INSTALL_EXTRA}")
    if (table is None) != (settings.target is None):
        raise ChlaError("A table and --target go together. Give both, or neither.")
    if settings.ignore and not table:
        raise ChlaError("--ignore names columns of a table. Give one, with --target.")
    datasets: list[Dataset] = []
    notes: list[str] = []
    if table and settings.target:
        own, notes = read_dataset(Path(table), settings.target, settings.ignore, sheet or FileSettings())
        datasets.append(own)
    if data or settings.set or not table:
        datasets += named_sets(settings.set, Path(data) if data else None, out / "data")
    if len({dataset.name for dataset in datasets}) < len(datasets):
        raise ChlaError(f"{table}: has the name of another set in this run. Rename the file.")
    for dataset in datasets:
        most = label_counts(dataset, settings)[-1]
        if most < max(settings.labels):
            notes.append(f"{dataset.name} has rows for only {most} labels, so larger counts are cut to that.")
        if dataset.name in PUBLIC_SETS and not dataset.is_published:
            notes.append(f"{dataset.name} differs in size from the paper's file, so it is not compared with the paper.")
        if dataset.truth:
            notes.append(f"{dataset.name} is simulated data.")
    runs = Runner(out / "progress", settings, device).run(plan_trials(datasets, settings))
    summary = summarise(runs, [dataset.name for dataset in datasets if dataset.is_published])
    found = findings(summary, runs)
    write_table(summary.drop(columns="is_published"), summary_path, SCORES)
    write_table(runs, runs_path, SCORES)
    write_benchmark_page(page_path, summary, found, notes)
    return Outcome(files, [*notes, *scores_in_text(summary), *found, f"Results: {', '.join(map(str, files))}"])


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
            test = trial.split(0)["test"]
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
        X, y = trial.dataset.standardised(trial.split(0)["test"])
        unit = trial.dataset.y.std()
        return [{**scores(each.predict_distribution(X), y, unit, unit), "seconds": seconds} for each in estimators]

    def _tuned(self, trial: BenchmarkTrial) -> Record:
        """The settings with the best mean validation NLL."""
        method = METHODS[trial.method]
        fixed = self._tuned(replace(trial, method=method.without_wlr)) if method.without_wlr else {}
        grid = {**method.coarse, **method.full} if self.settings.full_grid else method.coarse
        choices = [fixed | dict(zip(grid, values, strict=True)) for values in product(*grid.values())]

        def validation_nll(seeds: range) -> list[list[float]]:
            X, y = trial.fit_arguments(seeds.start)["validation"]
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
