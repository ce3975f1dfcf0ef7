"""Held-out evidence in plain sentences."""

from dataclasses import dataclass

import numpy as np

from chla.training.calibrate import Answer
from chla.training.rivals import GLOBAL_MODEL
from chla.training.scores import LEVEL, HeldOut, error_scores, standard_errors_ahead

BETTER, LEVEL_WITH, WORSE = "better", "no clear difference", "worse"
_CLEAR = 1.645  # Standard errors. Chance gives such a lead one time in twenty.
_FEW_SAMPLES = 30


@dataclass(frozen=True)
class Comparison:
    """A rival's scores on the rows where it gave an estimate, and how the model does against it there."""

    name: str
    rows: int
    mdsa: float
    bias: float
    rmse: float
    outcome: str


def comparisons(answer: Answer) -> list[Comparison]:
    """Against each rival, by squared error in ln(chl)."""
    ours, groups = answer.held_out.errors, answer.held_out.groups
    return [
        Comparison(
            name, int(np.isfinite(theirs).sum()), **error_scores(theirs), outcome=outcome(theirs**2 - ours**2, groups)
        )
        for name, theirs in answer.rival_errors.items()
    ]


def outcome(gains: np.ndarray, groups: np.ndarray) -> str:
    """Whether gains are clearly positive, clearly negative, or neither."""
    lead = standard_errors_ahead(gains, groups)
    return BETTER if lead > _CLEAR else WORSE if lead < -_CLEAR else LEVEL_WITH


def verdict(answer: Answer) -> list[str]:
    """How wrong a typical pixel is, whether the intervals hold, and what the model beats."""
    scores, rivals = answer.held_out.scores(), comparisons(answer)
    factor = 1 + scores.mdsa / 100
    sentences = [
        f"A typical estimate is off by {scores.mdsa:.0f}%: where the map says 10 mg m⁻³, half of samples lie between "
        f"{10 / factor:.2g} and {10 * factor:,.0f}.",
        _on_intervals(answer.held_out),
    ]
    if answer.choice.recipe is None:
        sentences.append("The samples do not support a correction here, so this is the global model.")
        rivals = [rival for rival in rivals if rival.name != GLOBAL_MODEL]
    for result, opening in (
        (BETTER, "It beats"),
        (LEVEL_WITH, "It is not clearly different from"),
        (WORSE, "It is worse than"),
    ):
        if names := [_in_a_sentence(rival.name) for rival in rivals if rival.outcome == result]:
            sentences.append(f"{opening} {', '.join(names[:-1])}{' and ' * (len(names) > 1)}{names[-1]}.")
    if (count := answer.held_out.rows.sample_count) < _FEW_SAMPLES:
        sentences.append(f"With only {count} samples to check against, all of this is rough.")
    return sentences


def _on_intervals(held_out: HeldOut) -> str:
    scores, count = held_out.scores(), held_out.independent_rows
    chance = _CLEAR * np.sqrt(LEVEL * (1 - LEVEL) / count)
    if scores.coverage < LEVEL - chance:
        opening = "The 90% intervals are too narrow"
    elif scores.coverage > LEVEL + chance:
        opening = "The 90% intervals hold, with room to spare"
    elif abs(scores.coverage - LEVEL) > 0.05 or count < 10:
        opening = "There are too few independent samples to tell whether the 90% intervals hold"
    else:
        opening = "The 90% intervals hold"
    return (
        f"{opening}: they contain {scores.coverage:.0%} of held-out rows. The upper bound is typically "
        f"{scores.width:.3g} times the lower."
    )


def _in_a_sentence(name: str) -> str:
    name, refitted = name.removesuffix(", refitted"), name.endswith(", refitted")
    return "refitted " * refitted + (name if name.isupper() or name == "Gons" else name[0].lower() + name[1:])
