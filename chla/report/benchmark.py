"""A benchmark's scores as means beside the published figures, as sentences, and as a page."""

import math
from collections.abc import Collection, Iterator
from functools import partial
from importlib.resources import files
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

from chla.benchmark.protocol import METHODS, METRICS, TRUTH
from chla.files import BENCHMARK_PAGE
from chla.report.html import drawn, write_page
from chla.version import __version__

#: The gain in NLL from WLR, paired by seed with the same method without it.
GAIN = "wlr_gain"
_CASE = ["study", "dataset", "labels", "level", "method"]
_STUDY_WORDS = {"main": "", "no-validation": " with no validation set", "shift": " under shift"}
_RIVALS = {"gp": "a Gaussian process", "ngboost": "NGBoost", "wmdn-paper": "the paper preset"}
_PALETTE = [matplotlib.colormaps["tab20"](number) for number in (*range(0, 20, 2), *range(1, 20, 2))]
_COLOURS = {TRUTH: "black", **dict(zip(METHODS, _PALETTE, strict=False))}


def summarise(runs: pd.DataFrame, published_sets: Collection[str]) -> pd.DataFrame:
    """A row for each case and metric, with `mean`, `se`, `seeds`, `rank`, and any `published` and `published_se`."""
    without_wlr = {name: method.without_wlr for name, method in METHODS.items()}
    twins = runs[[*_CASE, "seed"]].assign(method=runs["method"].map(without_wlr).fillna(""))
    gains = twins.merge(runs, how="left")["nll"].to_numpy() - runs["nll"]
    values = runs.assign(**{GAIN: gains}).melt([*_CASE, "tuned"], [*METRICS, GAIN], "metric")
    values = values[(values["metric"] != GAIN) | values["value"].notna()]
    groups = values.groupby([*_CASE, "tuned", "metric"], dropna=False, sort=False)["value"]
    # A fit that broke down must show as a blank, not drop out of its case's mean.
    summary = groups.agg(mean=partial(pd.Series.mean, skipna=False), se=partial(pd.Series.sem, skipna=False))
    summary = summary.assign(seeds=groups.size()).reset_index()
    summary["is_published"] = summary["dataset"].isin(published_sets)
    summary = summary.merge(published().assign(study="main", is_published=True), how="left")
    return summary.merge(_ranks(runs).assign(study="main"), how="left")


def published() -> pd.DataFrame:
    """The paper's `published` and `published_se`, by `dataset`, `method`, `metric` and `labels`."""
    wide = pd.read_csv(str(files("chla.benchmark") / "published.txt"), sep=" ", comment="#")
    long = pd.wide_to_long(wide, ["mean", "se"], ["dataset", "method", "metric"], "labels", "_")
    return long.rename(columns={"mean": "published", "se": "published_se"}).reset_index()


def findings(summary: pd.DataFrame, runs: pd.DataFrame) -> list[str]:
    """The first says which method won. Each is given only where the run holds what it needs."""
    parts = [_winner(summary), _against_rivals(runs), _against_the_paper(summary), _wmdn_by_study(summary)]
    return [sentence for part in parts for sentence in part]


def is_reproduced(cases: pd.DataFrame) -> pd.Series:
    """Whether each mean NLL is within 0.05, or two standard errors of the difference, of the published one."""
    allowed = np.fmax(0.05, 2 * np.hypot(cases["se"], cases["published_se"]))
    return (cases["mean"] - cases["published"]).abs() <= allowed


def _paired_scores(runs: pd.DataFrame, metric: str) -> Iterator[tuple[tuple, pd.DataFrame]]:
    """For each set and label count of the main study, a row for each seed and a column for each method that worked.

    A seed chooses the labelled rows, so methods are compared only on seeds that all of them ran.
    """
    main = runs[(runs["study"] == "main") & (runs["method"] != TRUTH)]
    for case, rows in main.groupby(["dataset", "labels"], sort=False):
        shared_seeds = rows.groupby("method")["seed"].max().min() + 1
        scores = rows.pivot(index="seed", columns="method", values=metric)
        yield case, scores.head(shared_seeds).dropna(axis="columns")


def _is_clearly_lower(first: pd.Series, second: pd.Series) -> bool:
    """By a paired t-test at the 5% level. One seed has no standard error, and so decides nothing."""
    gap = second - first
    return bool(gap.mean() > stats.t.ppf(0.975, len(gap) - 1) * gap.sem())


def _ranks(runs: pd.DataFrame) -> pd.DataFrame:
    """'best' for a method that is clearly ahead of all others, or else 'tied' for each that might be."""
    ranks = []
    for metric in "nll", "rmse", "crps":
        for case, scores in _paired_scores(runs, metric):
            if len(scores.columns) > 1:
                lowest = scores[scores.mean().idxmin()]
                leaders = [method for method in scores if not _is_clearly_lower(lowest, scores[method])]
                ranks += [(*case, metric, method, "tied" if len(leaders) > 1 else "best") for method in leaders]
    return pd.DataFrame(ranks, columns=["dataset", "labels", "metric", "method", "rank"])


def _cases(summary: pd.DataFrame, method: str, metric: str, study: str = "main") -> pd.DataFrame:
    chosen = (summary["method"] == method) & (summary["metric"] == metric) & (summary["study"] == study)
    return summary[chosen].set_index(["dataset", "labels"])


def _tally(passed: pd.Series) -> str:
    misses = ", ".join(f"{name} at {labels}" for name, labels in passed.index[~passed])
    return f"{passed.sum()} of {len(passed)} cases" + (f" (not {misses})." if misses else ".")


def _winner(summary: pd.DataFrame) -> list[str]:
    leaders = summary[(summary["metric"] == "nll") & summary["rank"].notna()]
    if leaders["seeds"].min() == 1:
        return ["One seed cannot show which method is best. Give --seeds 3 or more."]
    cases = leaders.groupby(["dataset", "labels"])["method"]
    outcomes = cases.agg(lambda methods: " and ".join(methods) + (" tie for best" if len(methods) > 1 else " is best"))
    counts = [f"{outcome} in {count} of {len(outcomes)} cases" for outcome, count in outcomes.value_counts().items()]
    verdict = outcomes.iloc[0] if len(outcomes) == 1 else "; ".join(counts)
    return [f"By negative log-likelihood, {verdict}."] if counts else []


def _against_rivals(runs: pd.DataFrame) -> Iterator[str]:
    for rival, name in _RIVALS.items():
        pair = runs[runs["method"].isin(["wmdn", rival])]
        cases = [scores for _, scores in _paired_scores(pair, "crps") if len(scores.columns) == 2 and len(scores) > 1]
        if cases:
            wins = sum(_is_clearly_lower(scores["wmdn"], scores[rival]) for scores in cases)
            losses = sum(_is_clearly_lower(scores[rival], scores["wmdn"]) for scores in cases)
            ties = len(cases) - wins - losses
            yield f"By CRPS against {name}, wmdn wins {wins}, ties {ties} and loses {losses}."


def _against_the_paper(summary: pd.DataFrame) -> Iterator[str]:
    for method in "mdn-paper", "wmdn-paper":
        cases = _cases(summary, method, "nll").dropna(subset="published")
        if len(cases):
            within = _tally(is_reproduced(cases))
            yield f"{method} is within 0.05 or two standard errors of the published NLL in {within}"

    theirs = published().query("method == 'wmdn-paper'").set_index(["metric", "dataset", "labels"])["published"]
    comparable = summary[summary["is_published"]]
    for metric in "nll", "rmse":
        ours, paper = _cases(comparable, "wmdn", metric)["mean"].align(theirs[metric], "inner")
        if len(ours):
            yield f"wmdn has a lower {metric.upper()} than the published WMDN in {_tally(ours < paper)}"
    ours = _cases(comparable, "wmdn", "nll")["mean"]
    for few, many in (100, 300), (300, 1000):
        if names := [name for name, labels in ours.index if labels == few]:
            new = ours[:, few][names].mean()
            old = theirs["nll"][:, many][names].mean()
            yield f"Its mean NLL at {few} labels is {new:.3f}; the paper's on those sets at {many} is {old:.3f}."


def _wmdn_by_study(summary: pd.DataFrame) -> Iterator[str]:
    for study, words in _STUDY_WORDS.items():
        coverage = _cases(summary, "wmdn", "coverage", study)["mean"]
        if len(coverage):
            yield f"wmdn's 95% intervals cover {coverage.min():.1f} to {coverage.max():.1f}%{words}."
        gains = _cases(summary, "wmdn", GAIN, study)["mean"].groupby("labels").mean()
        if len(gains):
            means = ", ".join(f"{gain:+.3f} at {labels}" for labels, gain in gains.items())
            yield f"WLR's mean gain in NLL{words} is {means} labels."


def scores_in_text(summary: pd.DataFrame) -> list[str]:
    """The main study's mean NLL, as lines for a terminal."""
    nll = summary[(summary["study"] == "main") & (summary["metric"] == "nll")]
    table = nll.pivot_table("mean", ["dataset", "labels"], "method", sort=False).reset_index()
    text = table.to_string(index=False, float_format="{:.2f}".format)
    return ["Negative log-likelihood, NLL (lower is better):", text] if len(nll) else []


def write_benchmark_page(path: Path, summary: pd.DataFrame, findings: list[str], notes: list[str]) -> None:
    """The page has a table for each metric of the main study, and one for each other study."""
    tables = {}
    for metric, scores in summary[summary["study"] == "main"].groupby("metric"):
        tables[metric] = _table(scores, scores["method"], "" if metric == GAIN else _figure(scores, "labels", "Labels"))
    for study, scores in summary[summary["study"] != "main"].groupby("study"):
        gains = scores[scores["metric"] == GAIN]
        if study in _STUDY_WORDS:
            shown = scores[~scores["metric"].isin(["rmse", "width"])]
            tables[study] = _table(shown, shown["method"] + " " + shown["metric"].str.replace(GAIN, "gain"))
        elif study == "dimension":  # Each level is a set of its own.
            tables[study] = _table(gains, gains["method"], _figure(gains.assign(dataset="simulated"), "level", study))
        else:
            columns = gains["method"] + gains["level"].map(" {:g}".format)
            tables[study] = _table(gains, columns, _figure(gains, "level", study))
    values = {"version": __version__, "findings": findings, "notes": notes, "summary": summary, "tables": tables}
    write_page(path, BENCHMARK_PAGE, "benchmark.html", with_error=_with_error, **values)


def _table(scores: pd.DataFrame, column: pd.Series, figure: str = "") -> dict:
    """For each set and label count, `rows` has the summary's row under each of `columns` that was run."""
    cases = scores.set_index(column.rename("column")).groupby(["dataset", "labels"], sort=False)
    return {"columns": column.unique(), "rows": {case: row.to_dict("index") for case, row in cases}, "figure": figure}


def _with_error(mean: float, error: float) -> str:
    if np.isnan(mean):
        return "failed"
    size = abs(mean)
    decimals = sum(size < limit for limit in (100, 10, 1, 0.01))
    style = ".1e" if size >= 1e6 or 0 < size < 1e-4 else f".{decimals}f"
    return f"{mean:{style}}" + ("" if np.isnan(error) else f" ± {error:{style}}")


@drawn
def _figure(scores: pd.DataFrame, x: str, label: str) -> Figure:
    """One metric, with a panel for each set. The values of x are evenly spaced, and methods stand side by side."""
    metric = scores["metric"].iloc[0]
    sets = scores.groupby("dataset", sort=False)
    columns = min(len(sets), 4)
    rows = math.ceil(len(sets) / columns)
    figure = Figure((10, 0.8 + 2.5 * rows), layout="constrained")
    for number, (name, part) in enumerate(sets, 1):
        axes = figure.add_subplot(rows, columns, number, title=str(name), xlabel=label.capitalize())
        tick, values = pd.factorize(part[x], sort=True)
        place, methods = pd.factorize(part["method"])
        placed = part.assign(position=tick + 0.5 * ((place + 0.5) / len(methods) - 0.5)).sort_values("position")
        for method, line in placed.groupby("method", sort=False):
            axes.errorbar(line["position"], line["mean"], line["se"], fmt="o-", ms=4, c=_COLOURS[method], label=method)
            if method == "wmdn-paper" and line["published"].notna().any():
                axes.plot(line["position"], line["published"], "k*--", linewidth=0.8, label="published WMDN")
        axes.set_xticks(range(len(values)), [f"{value:g}" for value in values], fontsize=8)
        axes.set_xlim(-0.5, len(values) - 0.5)
        if metric in ("coverage", GAIN):
            axes.axhline(0 if metric == GAIN else 95, color="grey", linewidth=0.8)
        elif metric != "nll" and part["mean"].max() > 10 * part["mean"].min() > 0:
            axes.set_yscale("log")
    figure.supylabel("NLL gained by WLR" if metric == GAIN else "", fontsize=10)
    lines = {name: line for axes in figure.axes for line, name in zip(*axes.get_legend_handles_labels(), strict=True)}
    figure.legend(lines.values(), lines.keys(), loc="outside upper center", ncols=6)
    return figure
