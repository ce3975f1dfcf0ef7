"""A benchmark's summary as tables and figures on a page, and as a table in the terminal."""

import math
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from chla.benchmark.methods import METHODS, TRUTH
from chla.benchmark.summary import GAIN
from chla.files import BENCHMARK_PAGE
from chla.report.html import drawn, write_page
from chla.version import __version__

_METRIC_NAMES = {
    "nll": "Negative log-likelihood, NLL (lower is better)",
    "rmse": "Root mean square error of the mean, RMSE (lower is better)",
    "coverage": "Coverage of 95% intervals, in %",
    "width": "Mean width of 95% intervals",
    "crps": "Continuous ranked probability score, CRPS (lower is better)",
    GAIN: "NLL gained by WLR",
}
_STUDIES = {
    "no-validation": ("No validation set", "The estimator gets its labels and nothing more."),
    "shift": ("Shift", "Labels come from one half of feature space; unlabelled and test rows, from all of it."),
    "dimension": ("Feature dimension", "On simulated mixtures of five Gaussians."),
    "unlabelled": ("Unlabelled rows", "WLR always links the labelled rows too."),
    "gamma": ("Gamma", "One strength is forced, where validation would otherwise choose."),
}
_PALETTE = [matplotlib.colormaps["tab20"](number) for number in (*range(0, 20, 2), *range(1, 20, 2))]
_COLOURS = {TRUTH: "black", **dict(zip(METHODS, _PALETTE, strict=False))}


def write_benchmark_page(path: Path, summary: pd.DataFrame, findings: list[str], notes: list[str]) -> None:
    tables = []
    by_metric = dict(list(summary[summary["study"] == "main"].groupby("metric")))
    for metric, title in _METRIC_NAMES.items():
        if metric in by_metric:
            scores = by_metric[metric]
            tables.append(_table(title, scores, scores["method"], "" if metric == GAIN else _scores_figure(scores)))
    tables += [_study(name, summary[summary["study"] == name]) for name in _STUDIES if name in set(summary["study"])]
    seeds = summary[summary["method"] != TRUTH].groupby("method", sort=False)["seeds"].max()
    write_page(
        path,
        BENCHMARK_PAGE,
        "benchmark.html",
        version=__version__,
        findings=findings,
        notes=notes,
        seeds=", ".join(f"{method} {count}" for method, count in seeds.items()),
        has_truth=TRUTH in set(summary["method"]),
        has_published=summary["published"].notna().any(),
        tables=tables,
        with_error=_with_error,
    )


def scores_in_text(summary: pd.DataFrame) -> list[str]:
    """The main study's mean NLL, as lines for a terminal."""
    nll = summary[(summary["study"] == "main") & (summary["metric"] == "nll")]
    if nll.empty:
        return []
    table = nll.pivot_table("mean", ["dataset", "labels"], "method", sort=False).reset_index()
    return [f"{_METRIC_NAMES['nll']}:", table.to_string(index=False, float_format="{:.2f}".format)]


def _study(name: str, summary: pd.DataFrame) -> dict:
    varied, explanation = _STUDIES[name]
    if name in ("no-validation", "shift"):
        shown = summary[summary["metric"].isin(["nll", "coverage", "crps", GAIN])]
        columns = shown["method"] + " " + shown["metric"].str.replace(GAIN, "gain")
        return _table(f"Study: {varied}", shown, columns, "", explanation)
    gains = summary[summary["metric"] == GAIN]
    columns = gains["method"] + ("" if name == "dimension" else " " + gains["level"].map("{:g}".format))
    return _table(f"Study: {varied}", gains, columns, _gains_figure(gains, varied), explanation)


def _table(title: str, scores: pd.DataFrame, column: pd.Series, figure: str, explanation: str = "") -> dict:
    """For each set and label count, `rows` has the summary's row under each of `columns` that was run."""
    cases = scores.set_index(column.rename("column")).groupby(["dataset", "labels"], sort=False)
    rows = {case: row.to_dict("index") for case, row in cases}
    return {"title": title, "columns": column.unique(), "rows": rows, "figure": figure, "explanation": explanation}


def _with_error(mean: float, error: float) -> str:
    if np.isnan(mean):
        return "failed"
    size = abs(mean)
    decimals = sum(size < limit for limit in (100, 10, 1, 0.01))
    style = ".1e" if size >= 1e6 or 0 < size < 1e-4 else f".{decimals}f"
    return f"{mean:{style}}" + ("" if np.isnan(error) else f" ± {error:{style}}")


@drawn
def _scores_figure(scores: pd.DataFrame) -> Figure:
    """One metric against the number of labels, with a panel for each set."""
    figure, panels = _panels(scores, "labels", "Labels")
    metric = scores["metric"].iloc[0]
    for axes, part in panels:
        paper = part[part["method"] == "wmdn-paper"].dropna(subset="published")
        if len(paper):
            axes.plot(paper["position"], paper["published"], "k*--", linewidth=0.8, label="published WMDN")
        if metric == "coverage":
            axes.axhline(95, color="grey", linewidth=0.8)
        elif metric != "nll" and part["mean"].max() > 10 * part["mean"].min() > 0:
            axes.set_yscale("log")
    return _with_legend(figure)


@drawn
def _gains_figure(gains: pd.DataFrame, varied: str) -> Figure:
    """The gain from WLR against what a study varies."""
    if gains.groupby("dataset")["level"].nunique().max() == 1:  # Each level is a set of its own.
        gains = gains.assign(dataset="simulated")
    figure, panels = _panels(gains, "level", varied)
    for axes, _ in panels:
        axes.axhline(0, color="grey", linewidth=0.8)
    figure.supylabel(_METRIC_NAMES[GAIN], fontsize=10)
    return _with_legend(figure)


def _panels(scores: pd.DataFrame, x: str, label: str) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]]]:
    """The values of x are evenly spaced. At each, the methods stand side by side so that none hides another."""
    sets = scores.groupby("dataset", sort=False)
    columns = min(len(sets), 4)
    rows = math.ceil(len(sets) / columns)
    figure = Figure((10, 0.8 + 2.5 * rows), layout="constrained")
    panels = []
    for number, (name, part) in enumerate(sets, 1):
        axes = figure.add_subplot(rows, columns, number, title=str(name), xlabel=label)
        tick, values = pd.factorize(part[x], sort=True)
        place, methods = pd.factorize(part["method"])
        placed = part.assign(position=tick + 0.5 * ((place + 0.5) / len(methods) - 0.5)).sort_values("position")
        for method, line in placed.groupby("method", sort=False):
            style = {"marker": "o", "markersize": 4, "color": _COLOURS[str(method)], "label": method}
            axes.errorbar(line["position"], line["mean"], line["se"], **style)
        axes.set_xticks(range(len(values)), [f"{value:g}" for value in values], fontsize=8)
        axes.set_xlim(-0.5, len(values) - 0.5)
        panels.append((axes, placed))
    return figure, panels


def _with_legend(figure: Figure) -> Figure:
    lines = {name: line for axes in figure.axes for line, name in zip(*axes.get_legend_handles_labels(), strict=True)}
    figure.legend(lines.values(), lines.keys(), loc="outside upper center", ncols=6)
    return figure
