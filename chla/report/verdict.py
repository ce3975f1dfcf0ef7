"""Held-out evidence as advice. Each sentence is made from the very figures that the page's tables show."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from chla.model.card import Scores
from chla.outcome import counted
from chla.training.label_checks import Agreement
from chla.training.labels import Labels
from chla.training.rivals import GLOBAL_MODEL, LAKE_MEDIAN, REGION_MEDIAN
from chla.training.scores import LEVEL, Evidence, HeldOut, confidence_of_gain, error_scores

# The marks of a lake, and the outcomes for a rival.
GOOD = "good"
POOR = "poor"
THIN = "too few samples"
BEATEN = "beaten"
TIED = "not clearly beaten"
AHEAD = "beats this model"
#: A difference is clear once it is this sure.
SURE = 0.95
_SAMPLES_TO_JUDGE = 15
_SAMPLES_TO_JUDGE_A_LAKE = 6
_LAKES_TO_GENERALISE = 3
_WORST_ERROR = 100  # Typical error in %: a factor of 2.
_DRIFT_RATIO = 1.25
_MAX_NAMES = 15


@dataclass(frozen=True)
class LakeMark:
    """How a model does at one lake.

    Attributes:
        fault: Why the mark is poor.
        median_rmse: That of the median of the lake's other dates, if the model knew the lake too.
    """

    name: str
    mark: str
    fault: str
    held_out: HeldOut
    median_rmse: float | None


def lake_marks(labels: Labels, evidence: Sequence[Evidence], agreement: Agreement) -> list[LakeMark]:
    """A mark for each lake with a measured row, from the first evidence that has it. The best sampled come first."""
    can_judge = not _are_too_few(evidence)
    marks: dict[int, LakeMark] = {}
    for each in evidence:
        rows = each.held_out.rows
        for lake, own in pd.Series(rows.lakes).groupby(rows.lakes).indices.items():
            if lake in marks or rows.censored[own].all():
                continue
            held_out = each.held_out.take(own)
            is_revisited = labels.lakes[lake].dates > 1 or each.held_out_by == "samples"
            has_median = LAKE_MEDIAN in each.rival_errors and is_revisited
            mark = LakeMark(labels.lake_name(lake), THIN, "", held_out, None)
            if can_judge and has_median and _measured(held_out) >= _SAMPLES_TO_JUDGE_A_LAKE:
                median_rmse = error_scores(each.rival_errors[LAKE_MEDIAN][own])["rmse"]
                fault = "explains nothing" if agreement is Agreement.NONE else _fault(held_out, median_rmse)
                mark = replace(mark, mark=POOR if fault else GOOD, fault=fault, median_rmse=median_rmse)
            elif can_judge and _are_too_narrow(held_out):  # A few samples can condemn, though they cannot approve.
                mark = replace(mark, mark=POOR, fault=_fault(held_out))
            marks[lake] = mark
    return sorted(marks.values(), key=lambda lake: (lake.median_rmse is None, -lake.held_out.rows.sample_count))


def advice(evidence: Sequence[Evidence], marks: Sequence[LakeMark], agreement: Agreement, model: str) -> list[str]:
    """Whether to use a model, and where. `model` is what to call it. The last evidence speaks for unjudged lakes."""
    if agreement is Agreement.NONE:
        return [
            f"Do not use {model}: the spectra explain nothing of these samples.",
            "Check that each value is beside its own date and position. Sorting one column alone mixes them.",
        ]
    if _are_too_few(evidence):
        count = max((_measured(each.held_out) for each in evidence), default=0)
        return [
            f"Do not use {model} for decisions on this evidence: {count} measured samples are too few to check it.",
            f"A check needs {_SAMPLES_TO_JUDGE} samples, and {_SAMPLES_TO_JUDGE_A_LAKE} at each lake that matters.",
        ]
    good = [lake.name for lake in marks if lake.mark == GOOD]
    poor = [f"{lake.name} (it {lake.fault})" if lake.fault else lake.name for lake in marks if lake.mark == POOR]
    thin = [lake.name for lake in marks if lake.mark == THIN]
    general_fault = _general_fault(evidence)
    if not poor and not general_fault:
        sentences = [f"Use {model}."]
    elif good:
        sentences = [f"Use {model} at {_listed(good)}."]
    elif not general_fault and len(thin) > len(poor):
        sentences = [f"Use {model} at the lakes that are not marked poor, as a guide."]
    elif poor:
        return [f"Do not use {model}: it is good at no lake that could be judged.", f"It is poor at {_listed(poor)}."]
    else:
        return [f"Do not use {model}: no lake has samples enough to be judged alone, and {general_fault}."]
    if poor:
        sentences.append(f"Do not rely on it at {_listed(poor)}.")
    if thin:
        sentences.append(f"There are too few samples to judge it at {_listed(thin)}.")
    if general_fault:
        sentences.append(f"Do not rely on it at other lakes: {general_fault}.")
    elif evidence[-1].held_out_by == "lakes":
        error = evidence[-1].held_out.scores().mdsa
        sentences.append(f"At lakes without samples it is a guide, typically off by {error:.0f}%.")
    return sentences


def _measured(held_out: HeldOut) -> int:
    return len(set(held_out.rows.samples[~held_out.rows.censored]))


def _are_too_few(evidence: Sequence[Evidence]) -> bool:
    return all(_measured(each.held_out) < _SAMPLES_TO_JUDGE for each in evidence)


def _fault(held_out: HeldOut, median_rmse: float = np.inf) -> str:
    """The first thing that is wrong with some estimates, or ''."""
    scores = held_out.scores()
    if round(scores.mdsa) > _WORST_ERROR:
        return f"is typically off by {scores.mdsa:.0f}%"
    if round(scores.rmse, 2) >= round(median_rmse, 2):
        return "does no better than the lake's own median"
    return f"has intervals that hold only {scores.coverage:.0%} of rows" if _are_too_narrow(held_out) else ""


def _general_fault(evidence: Sequence[Evidence]) -> str:
    """What is wrong with a model over many lakes, as a clause, or ''. The last evidence is of the most lakes."""
    widest = evidence[-1]
    if len(set(widest.held_out.rows.lakes)) < _LAKES_TO_GENERALISE or widest.held_out_by in ("dates", "samples"):
        return f"it takes {_LAKES_TO_GENERALISE} lakes to test it in general"
    if fault := _fault(widest.held_out):
        return f"overall it {fault}"
    if fault := _fault(evidence[0].held_out):
        return f"over all sampled lakes it {fault}"
    outcomes = {rival.name: rival.outcome for rival in comparisons(widest)}
    return "" if outcomes.get(REGION_MEDIAN) == BEATEN else "it does not clearly beat the median of all samples"


def _are_too_narrow(held_out: HeldOut) -> bool:
    return held_out.chance_of_so_many_misses() < 1 - SURE and held_out.coverage() < LEVEL - 0.04


def _listed(names: Sequence[str]) -> str:
    """Blank names, and those beyond the most that a sentence can bear, are only counted."""
    shown = [name for name in names if name][:_MAX_NAMES]
    if len(shown) < len(names):
        shown.append(f"{counted(len(names) - len(shown), 'lake')} that the report lists")
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


@dataclass(frozen=True)
class Comparison:
    """A rival's scores on the rows where it gave an estimate, and the `confidence` that the model's RMSE is lower."""

    name: str
    scores: Scores
    has_intervals: bool
    confidence: float
    outcome: str


def comparisons(evidence: Evidence) -> list[Comparison]:
    """Against each rival that gave an estimate. A lead must be sure in RMSE, and not reversed in typical error."""
    ours = evidence.held_out.scores()
    errors = {name: other.errors for name, other in evidence.other_models.items()} | dict(evidence.rival_errors)
    results = []
    for name, theirs in errors.items():
        rows = int(np.isfinite(theirs).sum())
        if not rows:
            continue
        other = evidence.other_models.get(name)
        scores = other.scores() if other else ours.model_copy(update={"rows": rows, **error_scores(theirs)})
        confidence = confidence_of_gain(theirs**2 - evidence.held_out.errors**2, evidence.held_out.groups)
        gaps = np.array([round(scores.mdsa) - round(ours.mdsa), round(scores.rmse, 2) - round(ours.rmse, 2)])
        outcome = TIED
        if confidence > SURE and gaps.min() >= 0 and gaps.any():
            outcome = BEATEN
        elif confidence < 1 - SURE and gaps.max() <= 0 and gaps.any():
            outcome = AHEAD
        results.append(Comparison(name, scores, other is not None, confidence, outcome))
    return results


def richness_classes(held_out: HeldOut, thresholds: Sequence[float]) -> dict[str, HeldOut]:
    """The measured rows above each threshold, and then the richest tenth, if there are enough to tell of."""
    rows = held_out.rows
    chla = np.where(rows.censored, 0, np.exp(rows.log_chla))
    limits = sorted(set(thresholds))
    richest_tenth = float(f"{np.quantile(chla, 0.9):.1g}")
    if richest_tenth > 1.5 * max(limits, default=0):
        limits.append(richest_tenth)
    above = {f"above {limit:g} mg m⁻³": np.flatnonzero(chla > limit * (1 + 1e-9)) for limit in limits}
    return {name: held_out.take(own) for name, own in above.items() if len(own) >= 3}


def findings(evidence: Evidence, thresholds: Sequence[float]) -> list[str]:
    """How wrong a typical estimate is, whether the intervals hold, how blooms read, and what the model beats."""
    held_out = evidence.held_out
    factor = 1 + held_out.scores().mdsa / 100
    sentences = [
        f"A typical estimate is off by {held_out.scores().mdsa:.0f}%: where the map says 10 mg m⁻³, half of samples "
        f"lie between {10 / factor:.2g} and {10 * factor:,.0f}.",
        _on_intervals(held_out),
        _on_blooms(held_out, thresholds),
    ]
    named = {GLOBAL_MODEL, *evidence.rival_errors}
    global_model = evidence.other_models.get(GLOBAL_MODEL)
    if global_model and np.array_equal(global_model.knots[2], held_out.knots[2]):
        sentences.append("These estimates are the global model's, with no correction.")
        named.remove(GLOBAL_MODEL)
    rivals = [rival for rival in comparisons(evidence) if rival.name in named]
    for outcome, opening in ((BEATEN, "It beats"), (TIED, "It does not clearly beat"), (AHEAD, "It is worse than")):
        names = [_in_a_sentence(rival.name) for rival in rivals if rival.outcome == outcome]
        if names:
            sentences.append(f"{opening} {_listed(names)}.")
    return sentences


def _on_intervals(held_out: HeldOut) -> str:
    scores = held_out.scores()
    if _are_too_narrow(held_out):
        opening = "The 90% intervals are too narrow"
    elif held_out.independent_rows < 10 or scores.coverage < LEVEL - 0.05:
        opening = "There are too few independent samples to tell whether the 90% intervals hold"
    else:
        opening = "Over all lakes, the 90% intervals hold" + ", with room to spare" * (scores.coverage > LEVEL + 0.05)
    return (
        f"{opening}: they contain {scores.coverage:.0%} of rows. The upper bound is typically {scores.width:.3g} times "
        "the lower."
    )


def _on_blooms(held_out: HeldOut, thresholds: Sequence[float]) -> str:
    classes = richness_classes(held_out, thresholds)
    if not classes:
        return "Too few samples are of blooms to tell how those read."
    name, richest = classes.popitem()
    scores = richest.scores()
    reading = "low" if scores.ratio < 1 / _DRIFT_RATIO else "high" if scores.ratio > _DRIFT_RATIO else "about right"
    return (
        f"The richest water reads {reading}: in the {scores.rows:,} rows {name}, a typical estimate is "
        f"{scores.ratio:.2f} times the measured value."
    )


def _in_a_sentence(name: str) -> str:
    if name.endswith(", refitted"):
        name = name.removesuffix(", refitted")
        return f"refitted {name if name.isupper() or name == 'Gons' else name.lower()}"
    return name[0].lower() + name[1:]


def alarms(held_out: HeldOut, threshold: float, chance: float) -> dict[str, int]:
    """How an alarm fares that sounds from this chance of exceeding a threshold."""
    forecast, exceeded = held_out.forecasts(threshold)
    sounded = forecast >= chance
    return {
        "Hits": int((sounded & exceeded).sum()),
        "Misses": int((~sounded & exceeded).sum()),
        "False alarms": int((sounded & ~exceeded).sum()),
        "Rightly quiet": int((~sounded & ~exceeded).sum()),
    }


def on_drift(held_out: HeldOut, is_calibrated: bool) -> str:
    """Whether new samples are centred on a model's estimates, and inside its intervals as often as it promises."""
    scores = held_out.scores()
    direction = np.sign(np.log(scores.ratio))
    is_sure = confidence_of_gain(direction * held_out.errors, held_out.groups) > (1 + SURE) / 2
    is_biased = not 1 / _DRIFT_RATIO <= scores.ratio <= _DRIFT_RATIO
    figures = (
        f"a typical estimate is {scores.ratio:.2f} times the measured value, and the 90% intervals contain "
        f"{scores.coverage:.0%} of rows."
    )
    if (is_biased and is_sure) or _are_too_narrow(held_out):
        opening = "The model has drifted" if is_calibrated else "These waters depart from what the model expects"
        return f"{opening}: {figures} Calibrate with these samples."
    if is_biased or _measured(held_out) < _SAMPLES_TO_JUDGE:
        return f"These samples cannot tell whether the model has drifted: {figures}"
    return f"The model shows no drift over all lakes: {figures}"


def on_the_best(name: str, evidence: Evidence) -> list[str]:
    """How surely a model, which has the least RMSE, is better than each of the others."""
    ours = evidence.held_out.scores()
    sentences = []
    for rival in comparisons(evidence):
        if rival.name in evidence.other_models:
            opening = f"{name} is better than" if rival.outcome == BEATEN else f"{name} is not clearly better than"
            sure = "over 99%" if rival.confidence > 0.99 else f"{rival.confidence:.0%}"
            sentences.append(
                f"{opening} {rival.name}: typically off by {ours.mdsa:.0f}% against {rival.scores.mdsa:.0f}%, with an "
                f"RMSE of {ours.rmse:.2f} against {rival.scores.rmse:.2f}. That its RMSE is the lower is {sure} sure."
            )
    return sentences
