"""Means and standard errors over seeds, beside the published figures, and what they show in sentences."""

from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from chla.benchmark.methods import METHODS, TRUTH
from chla.benchmark.protocol import METRICS

#: The gain in NLL from WLR, paired by seed with the same method without it.
GAIN = "wlr_gain"
_RANKED = ["nll", "rmse", "crps"]
_CASE = ["study", "dataset", "labels", "level", "method"]
_STUDY_WORDS = {"main": "", "no-validation": " with no validation set", "shift": " under shift"}
_RIVALS = {"gp": "a Gaussian process", "ngboost": "NGBoost", "wmdn-paper": "the paper preset"}


def summarise(runs: pd.DataFrame, published_sets: Collection[str]) -> pd.DataFrame:
    """A row for each case and metric, with `mean`, `se`, `seeds`, `rank`, and any `published` and `published_se`."""
    values = runs.assign(**{GAIN: _gains(runs)}).melt([*_CASE, "tuned"], [*METRICS, GAIN], "metric")
    values = values[(values["metric"] != GAIN) | values["value"].notna()]
    groups = values.groupby([*_CASE, "tuned", "metric"], dropna=False, sort=False)["value"]
    # A fit that broke down must show as a blank, not drop out of its case's mean.
    summary = groups.agg(
        mean=lambda each: each.mean(skipna=False), se=lambda each: each.sem(skipna=False), seeds="size"
    )
    summary = summary.reset_index()
    summary["is_published"] = summary["dataset"].isin(published_sets)
    summary = summary.merge(published().assign(study="main", is_published=True), how="left")
    return summary.merge(_ranks(runs).assign(study="main"), how="left")


def published() -> pd.DataFrame:
    """The paper's `published` and `published_se`, by `dataset`, `method`, `metric` and `labels`."""
    wide = pd.read_csv(Path(__file__).with_name("published.txt"), sep=" ", comment="#")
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


def _gains(runs: pd.DataFrame) -> pd.Series:
    without_wlr = {name: method.without_wlr for name, method in METHODS.items()}
    wanted = runs[[*_CASE, "seed"]].assign(method=runs["method"].map(without_wlr).fillna(""))
    nll_without = wanted.merge(runs, how="left")["nll"].set_axis(runs.index)
    return nll_without - runs["nll"]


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
    for metric in _RANKED:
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


def _winner(summary: pd.DataFrame) -> Iterator[str]:
    leaders = summary[(summary["metric"] == "nll") & summary["rank"].notna()]
    if leaders.empty:
        return
    if leaders["seeds"].min() == 1:
        yield "One seed cannot show which method is best. Give --seeds 3 or more."
        return
    cases = leaders.groupby(["dataset", "labels"])["method"]
    outcomes = cases.agg(lambda methods: " and ".join(methods) + (" tie for best" if len(methods) > 1 else " is best"))
    counts = [f"{outcome} in {count}" for outcome, count in outcomes.value_counts().items()]
    counts[0] += f" of {len(outcomes)} cases"
    yield f"By negative log-likelihood, {outcomes.iloc[0] if len(outcomes) == 1 else '; '.join(counts)}."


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
        gain = _cases(summary, "wmdn", GAIN, study)
        if gain.empty:
            continue
        by_labels = gain["mean"].groupby("labels").mean()
        means = ", ".join(f"{each:+.3f} at {labels}" for labels, each in by_labels.items())
        yield f"WLR's mean gain in NLL{words} is {means} labels."
        if gain["se"].notna().all():
            yield f"WLR loses no more than a standard error{words} in {_tally(gain['mean'] >= -gain['se'])}"
