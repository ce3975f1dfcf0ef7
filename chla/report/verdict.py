"""Held-out evidence as advice. Each sentence is made from the very figures that the page's tables show."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from chla.model.card import MIN_SAMPLES, Scores
from chla.model.model import Model
from chla.outcome import counted
from chla.training.label_checks import Agreement
from chla.training.labels import Labels
from chla.training.scores import (
    GLOBAL_MODEL,
    LAKE_MEDIAN,
    LEVEL,
    REGION_MEDIAN,
    Evidence,
    HeldOut,
    confidence_of_gain,
    error_scores,
)

_SURE = 0.95  # A difference is clear once it is this sure.
_SAMPLES_TO_JUDGE = 15
_SAMPLES_TO_JUDGE_A_LAKE = 6
_LAKES_TO_GENERALISE = 3
_WORST_ERROR = 100  # Typical error in %: a factor of 2.
_WORST_BIAS = 1.25
_MAX_NAMES = 15


class LakeMark(NamedTuple):
    """How a model does at one lake. `median_rmse` is that of the median of its other dates, if it has enough."""

    name: str
    mark: Literal["good", "poor", "too few samples"]
    fault: str
    held_out: HeldOut
    median_rmse: float | None


class Comparison(NamedTuple):
    """A rival's scores on the rows where it gave an estimate, and the `confidence` that the model's RMSE is lower."""

    scores: Scores
    confidence: float
    outcome: str  # 'the same estimates', 'beaten', 'not clearly beaten' or 'beats this model'.


@dataclass
class Verdict:
    """Where a model, which sentences call `name`, can be trusted. The last evidence speaks for unjudged lakes.

    `can_judge` is false if it may have been trained on the rows.
    """

    name: str
    model: Model
    labels: Labels
    evidence: Sequence[Evidence]
    agreement: Agreement
    can_judge: bool = True

    @cached_property
    def sample_count(self) -> int:
        return max((each.held_out.rows.measured_count for each in self.evidence), default=0)

    @cached_property
    def marks(self) -> list[LakeMark]:
        """For each lake with a measured row, from the first evidence that has it. The best sampled come first."""
        marks: dict[int, LakeMark] = {}
        for evidence in self.evidence if self.can_judge else []:
            rows = evidence.held_out.rows
            for lake, own in pd.Series(rows.lakes).groupby(rows.lakes).indices.items():
                if lake not in marks and not rows.censored[own].all():
                    marks[lake] = self._mark(lake, evidence, own)
        return sorted(marks.values(), key=lambda lake: (lake.median_rmse is None, -lake.held_out.rows.sample_count))

    def _mark(self, lake: int, evidence: Evidence, rows: np.ndarray) -> LakeMark:
        name = self.labels.lake_name(lake)
        held_out = evidence.held_out.take(rows)
        has_enough = self.sample_count >= _SAMPLES_TO_JUDGE
        is_revisited = self.labels.lakes[lake].dates > 1 or evidence.held_out_by == "samples"
        has_median = LAKE_MEDIAN in evidence.rival_errors and is_revisited
        if has_enough and has_median and held_out.rows.measured_count >= _SAMPLES_TO_JUDGE_A_LAKE:
            median_rmse = error_scores(evidence.rival_errors[LAKE_MEDIAN][rows])["rmse"]
            fault = "explains nothing" if self.agreement == "none" else _fault(held_out, median_rmse)
            return LakeMark(name, "poor" if fault else "good", fault, held_out, median_rmse)
        if has_enough and intervals(held_out) == "too narrow":  # A few samples can condemn, though they cannot approve.
            return LakeMark(name, "poor", _fault(held_out), held_out, None)
        return LakeMark(name, "too few samples", "", held_out, None)

    def advice(self, to_share: bool = False) -> list[str]:
        """Whether to use the model, and where. `to_share` leaves out lakes' errors, and lakes with few samples."""
        refusal = f"Do not use {self.name}"
        if not self.can_judge:
            return [f"Do not use these samples to judge {self.name}: too few are known to be new to every model."]
        if self.agreement == "none":
            return [
                f"{refusal}: the spectra explain nothing of these samples.",
                "Check that each value is beside its own date and position. Sorting one column alone mixes them.",
            ]
        if self.sample_count < _SAMPLES_TO_JUDGE:
            samples = "1 measured sample is" if self.sample_count == 1 else f"{self.sample_count} measured samples are"
            return [
                f"{refusal} for decisions on this evidence: {samples} too few to check it.",
                f"A check needs {_SAMPLES_TO_JUDGE} samples, and {_SAMPLES_TO_JUDGE_A_LAKE} at each lake that matters.",
            ]
        names: dict[str, list[str]] = {"good": [], "poor": [], "too few samples": []}
        for lake in self.marks:
            name = f"{lake.name} (it {lake.fault})" if lake.fault and not to_share else lake.name
            names[lake.mark].append("" if to_share and lake.held_out.rows.sample_count < MIN_SAMPLES else name)
        good, poor, thin = names.values()
        general_fault = self._general_fault()
        if not poor and not general_fault:
            sentences = [f"Use {self.name}."]
        elif good:
            sentences = [f"Use {self.name} at {listed(good)}."]
        elif not general_fault and len(thin) > len(poor):
            sentences = [f"Use {self.name} at the lakes that are not marked poor, as a guide."]
        elif poor:
            return [f"{refusal}: it is good at no lake that could be judged.", f"It is poor at {listed(poor)}."]
        else:
            return [f"{refusal}: no lake has samples enough to be judged alone, and {general_fault}."]
        if poor:
            sentences.append(f"Do not rely on it at {listed(poor)}.")
        if thin:
            sentences.append(f"There are too few samples to judge it at {listed(thin)}.")
        if general_fault:
            sentences.append(f"Do not rely on it at other lakes: {general_fault}.")
        elif self.evidence[-1].held_out_by == "lakes":
            error = self.evidence[-1].held_out.scores.mdsa
            sentences.append(f"At lakes without samples it is a guide, typically off by {error:.0f}%.")
        return sentences

    def _general_fault(self) -> str:
        """What is wrong with the model over many lakes, as a clause, or ''."""
        widest = self.evidence[-1]
        if len(set(widest.held_out.rows.lakes)) < _LAKES_TO_GENERALISE or widest.held_out_by in ("dates", "samples"):
            return f"it takes {_LAKES_TO_GENERALISE} lakes to test it in general"
        if fault := _fault(widest.held_out):
            return f"overall it {fault}"
        if fault := _fault(self.evidence[0].held_out):
            return f"over all sampled lakes it {fault}"
        median = comparisons(widest).get(REGION_MEDIAN)
        return "" if median and median.outcome == "beaten" else f"it does not clearly beat {REGION_MEDIAN}"


def _fault(held_out: HeldOut, median_rmse: float = np.inf) -> str:
    """The first thing that is wrong with some estimates, or ''."""
    scores = held_out.scores
    if round(scores.mdsa) > _WORST_ERROR:
        return f"is typically off by {scores.mdsa:.0f}%"
    if round(scores.rmse, 2) >= round(median_rmse, 2):
        return "does no better than the lake's own median"
    return f"has intervals that hold only {scores.coverage:.0%} of rows" if intervals(held_out) == "too narrow" else ""


def intervals(held_out: HeldOut) -> Literal["too narrow", "unproven", "hold"]:
    if held_out.chance_of_so_many_misses() < 1 - _SURE and held_out.coverage() < LEVEL - 0.04:
        return "too narrow"
    return "unproven" if held_out.independent_rows < 10 or held_out.coverage() < LEVEL - 0.05 else "hold"


def bias(scores: Scores) -> Literal["low", "high", "about right"]:
    if scores.ratio < 1 / _WORST_BIAS:
        return "low"
    return "high" if scores.ratio > _WORST_BIAS else "about right"


def listed(names: Sequence[str]) -> str:
    """Blank names of lakes, and those beyond the most that a sentence can bear, are only counted."""
    shown = [name for name in names if name][:_MAX_NAMES]
    if len(shown) < len(names):
        shown.append(f"{counted(len(names) - len(shown), 'lake')} that the report lists")
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def comparisons(evidence: Evidence) -> dict[str, Comparison]:
    """Against each rival that gave an estimate. A lead must be sure in RMSE, and not reversed in typical error."""
    held_out = evidence.held_out
    ours = held_out.scores
    errors = {name: other.errors for name, other in evidence.other_models.items()} | dict(evidence.rival_errors)
    results = {}
    for name, theirs in errors.items():
        rows = int(np.isfinite(theirs).sum())
        if not rows:
            continue
        other = evidence.other_models.get(name)
        scores = other.scores if other else ours.model_copy(update={"rows": rows, **error_scores(theirs)})
        confidence = confidence_of_gain(theirs**2 - held_out.errors**2, held_out.groups)
        gaps = np.array([round(scores.mdsa) - round(ours.mdsa), round(scores.rmse, 2) - round(ours.rmse, 2)])
        if np.array_equal(theirs, held_out.errors, equal_nan=True):
            outcome = "the same estimates"
        elif confidence > _SURE and gaps.min() >= 0 and gaps.any():
            outcome = "beaten"
        elif confidence < 1 - _SURE and gaps.max() <= 0 and gaps.any():
            outcome = "beats this model"
        else:
            outcome = "not clearly beaten"
        results[name] = Comparison(scores, confidence, outcome)
    return results


def has_drifted(held_out: HeldOut) -> bool:
    """Whether new samples are surely off centre, or outside their intervals more often than those promise."""
    scores = held_out.scores
    is_sure = confidence_of_gain(np.sign(scores.bias) * held_out.errors, held_out.groups) > (1 + _SURE) / 2
    return (is_sure and bias(scores) != "about right") or intervals(held_out) == "too narrow"


def on_drift(name: str, held_out: HeldOut, is_calibrated: bool) -> str:
    scores = held_out.scores
    if has_drifted(held_out) and is_calibrated:
        finding = f"{as_subject(name)} has drifted"
    elif has_drifted(held_out):
        finding = f"These waters depart from what {name} expects"
    elif bias(scores) != "about right" or held_out.rows.measured_count < _SAMPLES_TO_JUDGE:
        finding = f"These samples cannot tell whether {name} has drifted"
    else:
        finding = f"{as_subject(name)} shows no drift over all lakes"
    return (
        f"{finding}: a typical estimate is {scores.ratio:.2f} times the measured value, and the 90% intervals contain "
        f"{scores.coverage:.0%} of rows."
    )


def on_the_best(name: str, evidence: Evidence) -> list[str]:
    """How surely a model, which has the least RMSE, is better than each of the others."""
    ours = evidence.held_out.scores
    rivals = comparisons(evidence)
    sentences = []
    for other in evidence.other_models:
        theirs, confidence, outcome = rivals[other]
        relation = "is better than" if outcome == "beaten" else "is not clearly better than"
        sentences.append(
            f"{as_subject(name)} {relation} {other}: typically off by {ours.mdsa:.0f}% against {theirs.mdsa:.0f}%, "
            f"with an RMSE of {ours.rmse:.2f} against {theirs.rmse:.2f}."
        )
        if outcome == "beaten":
            sentences[-1] += f" This is {'very ' * (confidence > 0.99)}unlikely to be chance."
    return sentences


def as_subject(name: str) -> str:
    """A model's name at the start of a sentence. That of a file keeps its case."""
    return name.replace(GLOBAL_MODEL, GLOBAL_MODEL.capitalize())
