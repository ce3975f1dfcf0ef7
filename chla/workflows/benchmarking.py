"""Estimators against data sets, to tables and a page."""

from importlib.util import find_spec
from pathlib import Path

from chla.benchmark.datasets import INSTALL_EXTRA, PUBLIC_SETS, Dataset, named_sets, read_dataset
from chla.benchmark.protocol import label_counts, plan_trials
from chla.benchmark.running import Runner
from chla.benchmark.summary import findings, summarise
from chla.density.device import resolve_device
from chla.errors import ChlaError
from chla.files import BENCHMARK_PAGE, SCORES
from chla.outcome import Outcome
from chla.report.benchmark import scores_in_text, write_benchmark_page
from chla.settings import BenchmarkSettings, FileSettings
from chla.tables.table import write_table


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
    notes += [note for dataset in datasets for note in _caveats(dataset, settings)]
    runs = Runner(out / "progress", settings, device).run(plan_trials(datasets, settings))
    summary = summarise(runs, [dataset.name for dataset in datasets if dataset.is_published])
    found = findings(summary, runs)
    write_table(summary.drop(columns="is_published"), summary_path, SCORES)
    write_table(runs, runs_path, SCORES)
    write_benchmark_page(page_path, summary, found, notes)
    return Outcome(files, [*notes, *scores_in_text(summary), *found, f"Results: {', '.join(map(str, files))}"])


def _caveats(dataset: Dataset, settings: BenchmarkSettings) -> list[str]:
    notes = [f"{dataset.name} is simulated data."] if dataset.truth else []
    if dataset.name in PUBLIC_SETS and not dataset.is_published:
        rows, features = PUBLIC_SETS[dataset.name].shape
        notes.append(
            f"{dataset.name} is not the paper's file of {rows:,} rows and {features} features, "
            "so it is not compared with the published figures."
        )
    most = label_counts(dataset, settings)[-1]
    if most < max(settings.labels):
        notes.append(f"{dataset.name} has rows for only {most} labels, so larger counts are cut to that.")
    return notes
