"""A benchmark's summary as tables: on a page, and in the terminal."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from chla.benchmark.methods import TRUTH
from chla.benchmark.summary import GAIN
from chla.files import BENCHMARK_PAGE
from chla.report.benchmark_figures import METRIC_NAMES, gains_by_level, scores_by_labels
from chla.report.html import write_page
from chla.version import __version__

_STUDIES = {
    "no-validation": ("No validation set", "The estimator gets its labels and nothing more."),
    "shift": ("Shift", "Labels come from one half of feature space; unlabelled and test rows, from all of it."),
    "dimension": ("Feature dimension", "On simulated mixtures of five Gaussians."),
    "unlabelled": ("Unlabelled rows", "WLR always links the labelled rows too."),
    "gamma": ("Gamma", "One strength is forced, where validation would otherwise choose."),
}
_RANKED = ("nll", "rmse", "crps")
_CURVES = ("dimension", "unlabelled", "gamma")


@dataclass(frozen=True)
class _Entry:
    text: str
    published: str = ""
    is_best: bool = False


@dataclass(frozen=True)
class _Table:
    title: str
    columns: list[str]
    rows: dict[tuple[str, int], list[_Entry]]
    figure: str = ""


def write_benchmark_page(path: Path, summary: pd.DataFrame, findings: list[str], notes: list[str]) -> None:
    main = summary[(summary["study"] == "main") & (summary["metric"] != GAIN)]
    tables = [
        _table(METRIC_NAMES[str(metric)], part, part["method"], scores_by_labels(part), ranked=metric in _RANKED)
        for metric, part in main.groupby("metric", sort=False)
    ]
    if len(gains := summary[(summary["study"] == "main") & (summary["metric"] == GAIN)]):
        tables.append(_table(METRIC_NAMES[GAIN], gains, gains["method"]))
    studies = [(*_STUDIES[name], _study(name, summary[summary["study"] == name])) for name in _STUDIES]
    seeds = summary[summary["method"] != TRUTH].groupby("method", sort=False)["seeds"].max()
    write_page(
        path,
        BENCHMARK_PAGE,
        "benchmark.html",
        version=__version__,
        findings=findings,
        notes=notes,
        seeds=", ".join(f"{method} {count}" for method, count in seeds.items()),
        tables=tables,
        studies=[study for study in studies if study[2]],
    )


def scores_in_text(summary: pd.DataFrame) -> list[str]:
    """The main study's mean NLL, as lines for a terminal."""
    nll = summary[(summary["study"] == "main") & (summary["metric"] == "nll")]
    if nll.empty:
        return []
    table = nll.pivot_table("mean", ["dataset", "labels"], "method", sort=False).reset_index()
    return [f"{METRIC_NAMES['nll']}:", table.to_string(index=False, float_format="{:.2f}".format)]


def _study(name: str, summary: pd.DataFrame) -> _Table | None:
    if summary.empty:
        return None
    if name not in _CURVES:
        shown = summary[summary["metric"].isin(["nll", "coverage", "crps", GAIN])]
        return _table("", shown, shown["method"] + " " + shown["metric"].str.replace(GAIN, "gain"))
    gains = summary[summary["metric"] == GAIN]
    columns = gains["method"] + ("" if name == "dimension" else " " + gains["level"].map("{:g}".format))
    return _table("", gains, columns, gains_by_level(gains, _STUDIES[name][0]))


def _table(title: str, cells: pd.DataFrame, column: pd.Series, figure: str = "", ranked: bool = False) -> _Table:
    columns, rows = list(column.unique()), {}
    for (dataset, labels), row in cells.assign(column=column).groupby(["dataset", "labels"], sort=False):
        best = row["mean"][row["method"] != TRUTH].min() if ranked else np.nan
        entries = {
            cell["column"]: _Entry(
                _with_error(cell["mean"], cell["se"]) or "failed",
                "" if np.isnan(cell["published"]) else f"{cell['published']:g} ± {cell['published_se']:g}",
                cell["mean"] == best,
            )
            for cell in row.to_dict("records")
        }
        rows[dataset, labels] = [entries.get(name, _Entry("")) for name in columns]
    return _Table(title, columns, rows, figure)


def _with_error(mean: float, error: float) -> str:
    if np.isnan(mean):
        return ""
    size = abs(mean)
    style = ".1e" if size >= 1e6 or 0 < size < 1e-4 else f".{sum(size < limit for limit in (100, 10, 1, 0.01))}f"
    return f"{mean:{style}}" + ("" if np.isnan(error) else f" ± {error:{style}}")
